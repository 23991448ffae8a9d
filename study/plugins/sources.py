"""The files that decide what a plug-in does: the user code that it imports, and data it names."""

import ast
import inspect
import site
import sys
import sysconfig
from collections.abc import Iterator
from importlib import machinery, util
from itertools import islice
from pathlib import Path
from types import ModuleType
from typing import Any

from study.errors import BadInput
from study.paths import expand_home

INSTALLED = [
    Path(folder).resolve()
    for folder in (
        sysconfig.get_path("stdlib"),
        *site.getsitepackages(),
        site.getusersitepackages(),
        str(Path(__file__).parents[1]),  # our own stages have versions
    )
]
# A string in the code with one of these endings is taken for a file that the code reads.
DATA = (".py", ".npy", ".npz", ".pt", ".pth", ".ckpt", ".safetensors", ".onnx", ".yaml", ".toml")
MAX_FILES = 10_000  # in a folder that an option names


def is_installed(path: Path) -> bool:
    return any(path.is_relative_to(folder) for folder in INSTALLED)


def file_of(module: object) -> Path | None:
    name = getattr(module, "__dict__", {}).get("__file__")
    return Path(name).resolve() if isinstance(name, str) else None


def sources(module: ModuleType) -> dict[str, Path]:
    """By names that hold no folder. The module has been imported, so `sys.path` is as it needs."""
    if not (first := file_of(module)):
        return {}
    top = module.__name__.partition(".")[0]
    if is_installed(first) and top != "study":  # its own imports may be of any kind
        roots = [Path(root) for root in getattr(sys.modules[top], "__path__", [])]
        found = {str(p.relative_to(root)): p for root in roots for p in root.rglob("*.py")}
        return found or {"": first}

    found = {"": first}
    waiting = [(first, module.__package__ or "")]
    parents = [module.__package__] if module.__package__ else []
    while waiting:
        path, package = waiting.pop()
        for name, file in [*_read_by(path, package), *_modules(parents), *_held_by(module)]:
            if file not in found.values() and not is_installed(file):
                found[f"{len(found)} {name}"] = file
                if file.suffix == ".py":
                    is_package = file.name == "__init__.py"
                    waiting.append((file, name if is_package else name.rpartition(".")[0]))
    return found


def _read_by(path: Path, package: str) -> Iterator[tuple[str, Path]]:
    """From the syntax, so that an import inside a function counts before it has run."""
    try:
        nodes = list(ast.walk(ast.parse(path.read_bytes())))
    except (SyntaxError, ValueError) as error:
        raise BadInput(f"plug-in {path}: {error}") from None
    for node in nodes:
        if isinstance(node, ast.Import):
            yield from _modules([alias.name for alias in node.names])
        elif isinstance(node, ast.ImportFrom):
            above = package.rsplit(".", node.level - 1)[0] if node.level else ""
            base = ".".join(filter(None, [above, node.module]))
            yield from _modules([f"{base}.{alias.name}" for alias in node.names])
        elif isinstance(node, ast.Call) and "import" in ast.unparse(node.func):
            yield from _modules([str(a.value) for a in node.args if isinstance(a, ast.Constant)])
        elif isinstance(node, ast.Constant) and str(node.value).endswith(DATA):
            yield from ((file.stem, file) for file in named_files(node.value, path.parent))


def _modules(names: list[str]) -> Iterator[tuple[str, Path]]:
    """The files of modules and of their packages, found without running any."""
    for name in names:
        top, *inner = name.split(".")
        known = top.isidentifier() and getattr(sys.modules.get(top), "__spec__", True)
        spec = util.find_spec(top) if known else None
        reached = top
        while spec:
            if spec.has_location and spec.origin:
                yield reached, Path(spec.origin).resolve()
            if not (inner and spec.submodule_search_locations):
                break
            folders = list(spec.submodule_search_locations)
            reached += f".{inner[0]}"
            spec = machinery.PathFinder.find_spec(inner.pop(0), folders)


def _held_by(module: ModuleType) -> Iterator[tuple[str, Path]]:
    """Where its globals come from, since a name may be worked out as it is imported."""
    for value in list(vars(module).values()):
        is_code = inspect.isfunction(value) or inspect.isclass(value)
        owner = sys.modules.get(value.__module__) if is_code else value
        if isinstance(owner, ModuleType) and (file := file_of(owner)):
            yield owner.__name__, file


def named_files(value: Any, folder: Path) -> Iterator[Path]:
    """What the strings in a value name, from the working directory or from a plug-in's folder."""
    if isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from named_files(inner, folder)
    elif isinstance(value, str) and value.strip("./~ "):
        for path in dict.fromkeys(filter(None, (_existing(base, value) for base in ("", folder)))):
            files = list(islice(filter(Path.is_file, path.rglob("*")), MAX_FILES + 1))
            if len(files) > MAX_FILES:
                raise BadInput(f"{path}: a plug-in names it, and it has over {MAX_FILES:,} files")
            yield from [path] if path.is_file() else sorted(files)


def _existing(base: Path | str, text: str) -> Path | None:
    try:
        return Path(base, expand_home(text)).resolve(strict=True)
    except (OSError, ValueError, RuntimeError):  # most strings are no path at all
        return None
