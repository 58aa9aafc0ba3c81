"""Reads YAML as JSON's kinds of value, and remembers the line of each."""

import codecs
import re
from collections.abc import Iterable, Iterator
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import yaml

from toolbarn.problem import SetupError

# YAML 1.1 would make a date of 2027-01-05, false of `no`, 90 of 1:30 and 8 of 010. Here they all stay text.
PLAIN_SCALARS = {
    "null": r"~|null|Null|NULL|",
    "bool": r"true|True|TRUE|false|False|FALSE",
    "int": r"-?(0|[1-9][0-9]*)",
    "float": r"-?(0|[1-9][0-9]*)?\.[0-9]+([eE][-+]?[0-9]{1,3})?",
    "merge": r"<<",
}
TAG = "tag:yaml.org,2002:"


class Mistake(SetupError):
    def __init__(self, path: Path, line: int, problem: str) -> None:
        super().__init__(f"{path}, line {line}: {problem}")


class Block(dict[str, Any]):
    """A mapping that knows where it, and each of its keys, was written."""

    line: int
    lines: dict[str, int]


def read(path: Path) -> Any:
    try:
        text = _decode(path.read_bytes())
    except FileNotFoundError:
        raise SetupError(f"There is no {path}. Name a file with --config, or write one with --generate.") from None
    try:
        return yaml.load(text, _Loader)
    except yaml.MarkedYAMLError as error:
        raise _explained(path, text, error) from None
    except yaml.reader.ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        raise Mistake(path, line, f"YAML does not allow the character U+{error.character:04X}. Remove it.") from None


def line_at(document: Any, place: Iterable[str | int]) -> int:
    """The line of the innermost part of this place that the file has."""
    line: int = getattr(document, "line", 1)
    for part in place:
        if isinstance(document, Block) and isinstance(part, str) and part in document:
            line, document = document.lines[part], document[part]
        elif isinstance(document, list) and isinstance(part, int):
            document = document[part]
            line = getattr(document, "line", line)
    return line


def suggestion(name: str, known: Iterable[str]) -> str:
    near = get_close_matches(name.lower(), list(known), n=1)
    return f" Did you mean {near[0]}?" if near else ""


def _decode(raw: bytes) -> str:
    if raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return raw.decode("utf-16", "replace")
    try:
        return raw.decode("utf-8-sig")
    except UnicodeDecodeError:
        return raw.decode("cp1252", "replace")  # what Windows calls ANSI


def _explained(path: Path, text: str, error: yaml.MarkedYAMLError) -> Mistake:
    line = error.problem_mark.line + 1 if error.problem_mark else 1
    written = "".join(text.splitlines()[line - 1 : line])
    problem = str(error.problem).rstrip(".")
    if "\t" in written:
        problem += ". Use spaces, not tabs"
    elif "${" in written and "flow" in str(error.context):
        problem += '. Inside { } or [ ], put a variable in quotes: "${NAME}"'
    elif error.context_mark and error.context_mark.line + 1 != line:
        problem += f" ({error.context} that starts on line {error.context_mark.line + 1})"
    return Mistake(path, line, f"{problem}.")


class _Loader(yaml.SafeLoader):
    yaml_implicit_resolvers = {}  # noqa: RUF012 (PyYAML's way to start without the inherited ones)

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        node, seen = super().compose_mapping_node(anchor), set()
        for key, _ in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise yaml.MarkedYAMLError(problem="a key must be text; put it in quotes", problem_mark=key.start_mark)
            if key.value in seen:
                raise yaml.MarkedYAMLError(problem=f"{key.value} is given twice", problem_mark=key.start_mark)
            seen.add(key.value)
        return node

    def block(self, node: yaml.MappingNode) -> Iterator[Block]:
        self.flatten_mapping(node)
        block = Block((key.value, self.construct_object(value, deep=True)) for key, value in node.value)
        block.line = node.start_mark.line + 1
        block.lines = {key.value: key.start_mark.line + 1 for key, _ in node.value}
        yield block


_Loader.add_constructor(f"{TAG}map", _Loader.block)
for _kind, _pattern in PLAIN_SCALARS.items():
    _Loader.add_implicit_resolver(f"{TAG}{_kind}", re.compile(f"(?:{_pattern})$"), None)
