"""Hugin's NET language, as Hugin, bnlearn, gRain and aGrUM write it."""

import re
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING, cast

from lark import Lark, Token, Tree, UnexpectedInput

from evenhand.errors import ModelError, listed
from evenhand.model.formats.network import (
    FlatTable,
    by_name,
    flat_numbers,
    tabled_nodes,
    unsupported,
)
from evenhand.model.node import Node

if TYPE_CHECKING:
    from evenhand.model.model import Model

# Brackets in a value only help the eye, so a value is a flat run of words and strings.
_GRAMMAR = r"""
start: block*
block: heading family "{" attribute* "}"
heading: WORD+
family: ("(" WORD+ (BAR WORD*)? ")")?
attribute: WORD "=" VALUE ";"

BAR: "|"
WORD: /[^\s(){}|=;"%]+/
VALUE: /([^;{}"%]++|"([^"\\]|\\.)*+"|%[^\n]*+)++/
%ignore /\s+|%[^\n]*/
"""
_ITEM = re.compile(r'%[^\n]*|"((?:[^"\\]|\\.)*)"|([^\s()"%]+)')

Attributes = dict[str, list[str]]


@cache
def _parser() -> Lark:
    return Lark(_GRAMMAR, parser="lalr")


def read_net(text: str) -> dict[str, Node]:
    states, tables = [], []
    for heading, family, attributes in _blocks(text):
        match heading, family:
            case ["net"], []:
                pass
            case (["node", name] | ["discrete", "node", name], []):
                states.append((name, attributes.get("states", [])))
            case ["potential"], ([name, *parents]) if parents[:1] in ([], ["|"]):
                if "model_data" in attributes and "data" not in attributes:
                    raise unsupported(name, "expression")
                tables.append((name, FlatTable(parents[1:], attributes.get("data", []))))
            case [*kind, name], [] if kind:
                raise unsupported(name, " ".join(kind).removesuffix(" node"))
            case _:
                found = listed([" ".join(heading + family)])
                raise ModelError(f"expected `node a` or `potential (a | b c)`, but found {found}.")
    return tabled_nodes(by_name(states), by_name(tables))


def _blocks(text: str) -> Iterator[tuple[list[str], list[str], Attributes]]:
    """Each block's opening words, the words in its brackets, and its attributes."""
    try:
        blocks = _parser().parse(text).children
    except UnexpectedInput as error:
        raise ModelError(
            f"line {error.line}, column {error.column} does not follow the NET language. Evenhand "
            "reads `net`, `node` and `potential` blocks, but no classes."
        ) from None
    for block in cast(list[Tree[Token]], blocks):
        heading, family, *attributes = (
            list(map(str, part.children)) for part in cast(list[Tree[Token]], block.children)
        )
        yield heading, family, {key: _items(value) for key, value in attributes}


def _items(value: str) -> list[str]:
    return [
        match[2] or re.sub(r'\\(["\\])', r"\1", match[1])
        for match in _ITEM.finditer(value)
        if match.lastindex
    ]


def write_net(model: "Model") -> str:
    """The text for a model in which every node has a table."""
    if odd := [name for name in model.nodes if not re.fullmatch(r"\w+", name, re.ASCII)]:
        raise ModelError(
            f"A .net file names its nodes with letters, digits and _, so it cannot hold "
            f"{listed(odd)}. Save the model as .yaml or .bif."
        )
    lines = ["net", "{", "}"]
    for name, node in model.nodes.items():
        states = " ".join('"' + re.sub(r'(["\\])', r"\\\1", state) + '"' for state in node.states)
        lines += [f"node {name}", "{", f"  states = ( {states} );", "}"]
    for name, node in model.nodes.items():
        given = f" | {' '.join(node.parents)}" if node.parents else ""
        lines += [f"potential ( {name}{given} )", "{", f"  data = {_nested(node)};", "}"]
    return "\n".join(lines) + "\n"


def _nested(node: Node) -> str:
    """The table with a pair of brackets for each axis."""
    assert node.table is not None
    items = flat_numbers(node)
    for size in reversed(node.table.shape):
        items = [f"({' '.join(items[i : i + size])})" for i in range(0, len(items), size)]
    return items[0]
