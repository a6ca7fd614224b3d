"""The Bayesian Interchange Format, version 0.15 (Cozman 1998), as today's tools write it."""

import itertools
import math
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from evenhand.arrays import Floats
from evenhand.errors import ModelError, OptionError, listed
from evenhand.model.formats.network import check_known
from evenhand.model.node import (
    LineError,
    Node,
    PlacedError,
    check_model_size,
    check_states,
    distributions,
    empty_table,
    find_state,
)

if TYPE_CHECKING:
    from evenhand.model.model import Model

# A comment matches without a group. Slashes stay in a word, as in Asy/Patch or a web address.
_TOKEN = re.compile(
    r"""//[^\n]*|/\*.*?(?:\*/|\Z)
    |([{}()\[\];,|] | "(?:[^"\\\n]|\\[^\n])*+"? | (?:[^\s{}()\[\];,|"/]++|(?<=:)//|/(?![/*]))++)""",
    re.VERBOSE | re.DOTALL,
)
_MARKS = frozenset("{}()[];,|")
_PLAIN = re.compile(r"[\w.+<>=-]+(/[\w.+<>=-]+)*")


class _Reader:
    """A cursor over the tokens. A fault is blamed on the statement that begins at `start`."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.tokens: list[str] = list(filter(None, _TOKEN.findall(text)))
        self.position = self.start = 0

    def line(self) -> int:
        matches = (match for match in _TOKEN.finditer(self.text) if match[1])
        match = next(itertools.islice(matches, self.start, None), None)
        return self.text.count("\n", 0, match.start() if match else len(self.text)) + 1

    def take(self, *allowed: str) -> str:
        token = self.tokens[self.position] if self.position < len(self.tokens) else ""
        word = token.lower()
        if word not in allowed:
            self.start = self.position
            found = listed([token]) if token else "the end of the file"
            raise ModelError(f"expected one of {listed(allowed)}, but found {found}.")
        self.position += 1
        return word

    def statement(self, *allowed: str) -> str:
        """The first word of the next statement that is not a property."""
        while True:
            self.start = self.position
            word = self.take(*allowed, "property")
            if word != "property":
                return word
            self.until(";")

    def until(self, mark: str) -> list[str]:
        try:
            end = self.tokens.index(mark, self.position)
        except ValueError:
            raise ModelError(f"a {mark!r} is missing.") from None
        tokens, self.position = self.tokens[self.position : end], end + 1
        return tokens


def read_bif(text: str) -> dict[str, Node]:
    reader = _Reader(text)
    try:
        return _nodes(reader)
    except (ModelError, OptionError) as error:
        raise LineError(str(error), reader.line()) from None


def _nodes(reader: _Reader) -> dict[str, Node]:
    states: dict[str, tuple[str, ...]] = {}
    declared: dict[str, int] = {}
    blocks = []
    while reader.position < len(reader.tokens):
        word, start = reader.statement("network", "variable", "probability"), reader.start
        heading = reader.until("{")
        if word == "variable":
            (name,) = _names(heading, 1)
            if name in states:
                raise ModelError(f"the variable {name!r} is declared twice.")
            states[name], declared[name] = _states(reader), start
        elif word == "probability":
            # Tables wait until every variable is known.
            blocks.append((start, heading, reader.position))
            while reader.statement("}", "(", "table", "default") != "}":
                reader.until(";")
        else:
            reader.statement("}")
    nodes, cells = {}, 0
    for reader.start, heading, reader.position in blocks:
        name, *parents = _family(heading, states)
        if name in nodes:
            raise ModelError(f"{name!r} has a second probability block.")
        table = _table(reader, name, {parent: states[parent] for parent in parents}, states[name])
        nodes[name] = Node(tuple(parents), states[name], table)
        check_model_size(cells := cells + table.size)
    if missing := [name for name in states if name not in nodes]:
        reader.start = declared[missing[0]]
        raise ModelError(f"{missing[0]!r} has no probability block.")
    return {name: nodes[name] for name in states}


def _names(tokens: Sequence[str], count: int | None = None) -> list[str]:
    """Names are parted by commas, or where there are none, by spaces."""
    words = [token for token in tokens if token != ","]
    if marks := _MARKS.intersection(words):
        raise ModelError(f"{min(marks)!r} is out of place. Put quotes round a name that holds it.")
    if len(words) != count and (count == 1 or len(words) < len(tokens)):
        runs = itertools.groupby(tokens, ",".__eq__)
        words = [" ".join(run) for comma, run in runs if not comma]
    if count is not None and len(words) != count:
        raise ModelError(f"expected {count} names, but found {listed(words) or 'none'}.")
    return [re.sub(r'\\(["\\])', r"\1", w[1:-1]) if w[0] == w[-1] == '"' else w for w in words]


def _states(reader: _Reader) -> tuple[str, ...]:
    for word in ("type", "discrete", "["):
        reader.statement(word)
    count = "".join(reader.until("]"))
    if not re.fullmatch("[0-9]{1,9}", count):
        raise ModelError(f"expected the number of states, but found {listed([count])}.")
    reader.take("{")
    states = tuple(_names(reader.until("}"), int(count)))
    check_states(states)
    while reader.statement(";", "}") != "}":
        pass
    return states


def _family(heading: list[str], states: dict[str, tuple[str, ...]]) -> list[str]:
    if heading[:1] + heading[-1:] != ["(", ")"] or len(heading) < 3:
        raise ModelError("expected a heading such as: probability ( node | parent, parent ) {")
    inner = heading[1:-1]
    whole = " ".join(inner)
    family = [whole] if whole in states else _names(["," if t == "|" else t for t in inner])
    check_known("variable", family, states)
    if not family or len(set(family)) < len(family):
        raise ModelError("the heading must name its node and each parent once.")
    return family


def _table(
    reader: _Reader, name: str, parents: dict[str, tuple[str, ...]], states: tuple[str, ...]
) -> Floats:
    axes, heading = list(parents.values()), reader.start
    table = empty_table(axes, states)
    rows: dict[tuple[int, ...], int] = {}
    flat, default = False, None
    while (word := reader.statement("}", "(", "table", "default")) != "}":
        if flat or (word == "table" and rows):
            raise ModelError(f"{name!r} has both a whole table and other rows.")
        if word == "(":
            labels = _names(reader.until(")"), len(parents))
            row = tuple(map(find_state, labels, axes, parents))
            if row in rows:
                raise ModelError(f"the row ({', '.join(labels)}) of {name!r} is given twice.")
            table[row], rows[row] = _numbers(reader, name, len(states)), reader.start
        elif word == "table":
            # The node's own state changes slowest, and its last parent's fastest.
            numbers = np.reshape(_numbers(reader, name, table.size), (len(states), -1))
            table[...], flat = numbers.T.reshape(table.shape), True
        else:
            default = _numbers(reader, name, len(states))
    if default:
        table = np.where(np.isnan(table), default, table)
    try:
        return distributions(table, axes)
    except PlacedError as error:
        reader.start = rows.get(tuple(map(find_state, error.place, axes, parents)), heading)
        where = f", row ({', '.join(error.place)})" if parents else ""
        order = " A flat table lists the node's first state for every row, then its second."
        raise ModelError(
            f"in {name!r}{where}: {error.problem}{order * (flat and bool(parents))}"
        ) from None


def _numbers(reader: _Reader, name: str, count: int) -> list[float]:
    words = [token for token in reader.until(";") if token != ","]
    try:
        numbers = list(map(float, words))
    except ValueError:
        numbers = []
    if len(numbers) != count or not math.isfinite(sum(numbers)):
        raise ModelError(f"{name!r} needs {count:,} numbers and a ';' here, not {listed(words)}.")
    return numbers


def write_bif(model: "Model") -> str:
    """The text for a model in which every node has a table."""
    states = {name: list(map(_quoted, node.states)) for name, node in model.nodes.items()}
    lines = ["network unknown {", "}"]
    for name, labels in states.items():
        kind = f"  type discrete [ {len(labels)} ] {{ {', '.join(labels)} }};"
        lines += [f"variable {_quoted(name)} {{", kind, "}"]
    for name, node in model.nodes.items():
        assert node.table is not None
        given = " | " + ", ".join(map(_quoted, node.parents)) if node.parents else ""
        lines.append(f"probability ( {_quoted(name)}{given} ) {{")
        rows = itertools.product(*(states[parent] for parent in node.parents))
        for row, probabilities in zip(rows, node.table.reshape(-1, len(node.states)), strict=True):
            lead = f"({', '.join(row)})" if row else "table"
            lines.append(f"  {lead} {', '.join(map(repr, probabilities.tolist()))};")
        lines.append("}")
    return "\n".join(lines) + "\n"


def _quoted(name: str) -> str:
    return name if _PLAIN.fullmatch(name) else '"' + re.sub(r'(["\\])', r"\\\1", name) + '"'
