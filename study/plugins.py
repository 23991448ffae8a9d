"""Users' own models, losses and degradations, named as `file.py:name` or `package.module:name`."""

import ast
import hashlib
import sys
from importlib import import_module, util
from pathlib import Path
from typing import Any

from study.errors import BadInput

_loaded: dict[str, str] = {}  # the digest of each plug-in's source when this process imported it


def is_plugin(name: str) -> bool:
    return ":" in name


def anchored(name: str, folder: Path) -> str:
    """The name with a relative file made absolute. Anything else comes back as it is."""
    place, _, attribute = name.rpartition(":")
    if not place.endswith(".py"):
        return name
    return f"{folder.absolute() / Path(place).expanduser()}:{attribute}"


def pin(name: str) -> str:
    """What stands for a plug-in in a key: its own name and a digest of its source, but no path."""
    digests = sorted(hashlib.sha256(path.read_bytes()).digest() for path in _sources(name))
    return f"{name.rpartition(':')[2]}@{hashlib.sha256(b''.join(digests)).hexdigest()[:20]}"


def load(name: str) -> Any:
    """The object, from its source as that is now."""
    place, _, attribute = name.rpartition(":")
    sources, current = _sources(name), pin(name).rpartition("@")[2]
    if _loaded.get(place, current) != current:
        for key, module in list(sys.modules.items()):
            if Path(vars(module).get("__file__") or "") in sources:
                del sys.modules[key]
    # Cached bytecode is matched by size and whole seconds, so it can outlive an edit.
    before, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    try:
        found = getattr(_import(place), attribute)
    except Exception as error:
        raise BadInput(f"plug-in {name}: {type(error).__name__}: {error}") from None
    finally:
        sys.dont_write_bytecode = before
    _loaded[place] = current
    return found


def _import(place: str) -> Any:
    if not place.endswith(".py"):
        return import_module(place)
    # Under a name of its own, so that `random.py` hides nothing.
    key = f"nytt_plugin_{hashlib.sha256(place.encode()).hexdigest()[:12]}"
    if key not in sys.modules:
        spec = util.spec_from_file_location(key, place)
        assert spec
        assert spec.loader
        if (folder := str(Path(place).parent)) not in sys.path:
            sys.path.append(folder)
        sys.modules[key] = module = util.module_from_spec(spec)
        try:
            spec.loader.exec_module(module)
        except BaseException:
            del sys.modules[key]
            raise
    return sys.modules[key]


def _sources(name: str) -> set[Path]:
    """A module's whole package, or a file and whatever it imports from beside it."""
    place = name.rpartition(":")[0]
    first = Path(place)
    if not place.endswith(".py"):
        top = place.split(".")[0]
        spec = util.find_spec(top) if top.isidentifier() else None
        if spec and spec.submodule_search_locations:
            return {p for root in spec.submodule_search_locations for p in Path(root).rglob("*.py")}
        first = Path((spec and spec.origin) or place)
    if not first.is_file():
        raise BadInput(f"plug-in {name}: there is no such file or module")
    found, waiting = set(), [first]
    while waiting:
        if (path := waiting.pop()) not in found:
            found.add(path)
            for module in _imported(path):
                waiting += first.parent.glob(f"{module}.py")
                waiting += first.parent.glob(f"{module}/**/*.py")
    return found


def _imported(path: Path) -> set[str]:
    try:
        nodes = list(ast.walk(ast.parse(path.read_bytes())))
    except (SyntaxError, ValueError) as error:
        raise BadInput(f"plug-in {path}: {error}") from None
    names = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    names += [node.module for node in nodes if isinstance(node, ast.ImportFrom) and node.module]
    return {name.split(".")[0] for name in names}
