"""Read the YAML that people write, and check it against a schema.

Scalars stay text until the schema gives them a type. So `1e-4` is a number where one is wanted,
and a noise family called `no` or `007` keeps its name.
"""

import dataclasses
import re
import typing
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import BaseModel, ConfigDict, ValidationError

from study.errors import BadInput, suggest

MAX_BYTES, MAX_DEPTH, MAX_VALUES = 256 * 1024, 20, 100_000
NULL = re.compile(r"~|null|Null|NULL|")


class Schema(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, validate_default=True
    )


S = TypeVar("S", bound=Schema)


def read(path: Path) -> dict[str, Any]:
    """The mapping in a file."""
    try:
        with path.open("rb") as file:
            text = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise BadInput(f"{path}: {error.strerror}") from None
    content = parse(text, str(path))
    if not isinstance(content, dict):
        raise BadInput(f"{path}: expected lines of `key: value`")
    return content


def parse(text: str | bytes, source: str) -> Any:
    """Nested dicts and lists of text and None."""
    if len(text) > MAX_BYTES:
        raise BadInput(f"{source}: larger than the limit of {MAX_BYTES // 1024} KB")
    budget = iter(range(MAX_VALUES))

    def convert(node: yaml.Node, depth: int) -> Any:
        if depth > MAX_DEPTH or next(budget, None) is None:
            raise RecursionError
        if isinstance(node, yaml.ScalarNode):
            return None if not node.style and NULL.fullmatch(node.value) else node.value
        if isinstance(node, yaml.SequenceNode):
            return [convert(item, depth + 1) for item in node.value]
        mapping = {}
        for key, value in node.value:
            if not isinstance(key.value, str) or key.value in mapping:
                fault = f"'{key.value}' is given twice" if key.id == "scalar" else "not a key"
                raise BadInput(f"{source}, line {key.start_mark.line + 1}: {fault}")
            mapping[key.value] = convert(value, depth + 1)
        return mapping

    try:
        root = yaml.compose(text, Loader=yaml.BaseLoader)
        return None if root is None else convert(root, 0)
    except RecursionError:
        raise BadInput(
            f"{source}: past the limit of {MAX_DEPTH} levels or {MAX_VALUES:,} values"
        ) from None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        pasted = "\xa0" in ((error.problem_mark and error.problem_mark.buffer) or "")
        hint = "; the text has a no-break space, which YAML does not count as one" if pasted else ""
        raise BadInput(f"{source}, line {line}: {error.problem}{hint}") from None
    except yaml.YAMLError:
        raise BadInput(f"{source}: not UTF-8 text; save it as UTF-8") from None


def check(schema: type[S], content: dict[str, Any], source: str) -> S:
    """The content as the schema's type, or a message that names each wrong key."""
    try:
        return schema.model_validate(content)
    except BadInput as error:  # from a part that has a schema of its own
        raise BadInput(f"{source}: {error}") from None
    except ValidationError as error:
        faults = []
        for fault in error.errors():
            *parents, last = [str(part) for part in fault["loc"]] or [""]
            problem = fault["msg"].removeprefix("Value error, ")
            if fault["type"] in ("extra_forbidden", "unexpected_keyword_argument"):
                problem = f"unknown key. {suggest(last, _keys(schema, parents))}"
            elif fault["type"] not in ("value_error", "missing"):
                problem += f", not {fault['input']!r}"
            faults.append(": ".join(filter(None, [source, ".".join([*parents, last]), problem])))
        raise BadInput("\n".join(faults)) from None


def _keys(kind: Any, path: list[str]) -> Iterator[str]:
    """The keys that a type allows at a path."""
    if dataclasses.is_dataclass(kind):
        fields = {field.name: field.type for field in dataclasses.fields(kind)}
    elif isinstance(kind, type) and issubclass(kind, BaseModel):
        fields = {name: field.annotation for name, field in kind.model_fields.items()}
    else:
        inside = path[1:] if typing.get_origin(kind) in (dict, list) else path
        for member in typing.get_args(kind):
            yield from _keys(member, inside)
        return
    yield from _keys(fields.get(path[0]), path[1:]) if path else fields


def as_list(value: Any) -> Any:
    """Lets one item stand for a list of one."""
    return value if isinstance(value, list | tuple) else [value]
