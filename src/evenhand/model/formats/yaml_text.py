"""YAML as lists, mappings and text, with the line of every key.

No scalar is given a type here, so `no`, `007` and `1e-3` stay as they were written.
"""

from dataclasses import dataclass, field
from typing import Any

import yaml

from evenhand.errors import LimitError, listed
from evenhand.model.node import LineError

MAX_DEPTH = 40
MAX_VALUES = 500_000
"""Counted with every alias written out."""

Place = tuple[str, ...]

_Loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_HINTS = {
    "```": "Remove the lines with ```.",
    "\t": "Indent with spaces, not tabs.",
    "\xa0": "Replace the non-breaking spaces with plain ones.",
}


@dataclass
class Document:
    content: Any = None
    lines: dict[Place, int] = field(default_factory=dict)
    values: int = 0

    def line(self, place: Place) -> int:
        """The line of the last key on the way to a place that is in the text."""
        while place and place not in self.lines:
            place = place[:-1]
        return self.lines.get(place, 1)


def parse(text: str) -> Document:
    try:
        check_limits(text)
        root = yaml.compose(text, _Loader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        hint = next((f" {hint}" for mark, hint in _HINTS.items() if mark in text), "")
        raise LineError(f"this is not YAML: {error.problem}.{hint}", line) from None
    except (yaml.YAMLError, UnicodeError):
        odd = (i for i, c in enumerate(text) if not (c.isprintable() or c.isspace()))
        line = text.count("\n", 0, next(odd, 0)) + 1
        raise LineError("there is a character that YAML does not allow.", line) from None
    document = Document()
    document.content = None if root is None else _plain(root, (), document)
    return document


def check_limits(text: str) -> None:
    """On the stream of events, before anything recurses."""
    depth = values = 0
    for event in yaml.parse(text, _Loader):
        depth += isinstance(event, yaml.CollectionStartEvent)
        depth -= isinstance(event, yaml.CollectionEndEvent)
        values += isinstance(event, yaml.NodeEvent)
        _check(depth, values)


def _check(depth: int, values: int) -> None:
    if depth > MAX_DEPTH or values > MAX_VALUES:
        raise LimitError(
            f"A YAML model may be nested {MAX_DEPTH} deep and hold {MAX_VALUES:,} values, "
            "with its aliases written out. Use BIF for a large network."
        )


def _plain(node: yaml.Node, place: Place, document: Document) -> Any:
    document.values += 1
    _check(len(place), document.values)
    if isinstance(node, yaml.ScalarNode):
        return node.value
    if isinstance(node, yaml.SequenceNode):
        return [_plain(item, (*place, str(i)), document) for i, item in enumerate(node.value)]
    mapping = {}
    for key, value in node.value:
        line = key.start_mark.line + 1
        if not isinstance(key, yaml.ScalarNode):
            raise LineError("a key must be one name. Nest a table by one parent at a time.", line)
        if key.value in mapping:
            raise LineError(f"{listed([key.value])} is given twice.", line)
        document.lines[*place, key.value] = line
        mapping[key.value] = _plain(value, (*place, key.value), document)
    return mapping


class _Dumper(yaml.SafeDumper):
    """Quotes only what this reader would misread, and writes prose as a block."""

    yaml_implicit_resolvers: dict[Any, Any] = {}  # noqa: RUF012

    def ignore_aliases(self, data: Any) -> bool:
        return True

    def text(self, value: object) -> yaml.ScalarNode:
        style = "|" if "\n" in str(value) else None
        return self.represent_scalar(self.DEFAULT_SCALAR_TAG, str(value), style)


for _kind in (str, int, float):
    _Dumper.add_representer(_kind, _Dumper.text)


def dump(content: Any) -> str:
    options: dict[str, Any] = {"sort_keys": False, "allow_unicode": True, "width": 100}
    return str(yaml.dump(content, Dumper=_Dumper, default_flow_style=None, **options))
