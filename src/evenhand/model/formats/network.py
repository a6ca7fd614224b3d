"""What XDSL, XMLBIF and NET share: each node's table is one flat list of numbers.

In all three the node's own state changes fastest and its first parent's slowest. That is NumPy's
row-major order for a `Node.table`, whose axes are the parents and then the node.
"""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from evenhand.errors import ModelError, listed, unknown
from evenhand.model.node import (
    Node,
    check_labels,
    check_model_size,
    check_states,
    distributions,
    empty_table,
    within,
)

MAX_NETWORK_CHARACTERS = 32_000_000

Part = TypeVar("Part")


class FlatTable(NamedTuple):
    parents: Sequence[str]
    numbers: Sequence[str] | Sequence[float]


def tabled_nodes(
    states: Mapping[str, Sequence[str]], tables: Mapping[str, FlatTable]
) -> dict[str, Node]:
    """The nodes of a network, from each one's states and table."""
    check_known("node", tables, states)
    for name, labels in states.items():
        with within(name):
            check_states(labels)
    nodes, cells = {}, 0
    for name, labels in states.items():
        with within(name):
            if name not in tables:
                raise ModelError("there is no table of probabilities.")
            parents, numbers = tables[name]
            check_labels(parents, "parent")
            check_known("node", parents, states)
            axes = [states[parent] for parent in parents]
            table = empty_table(axes, labels)
            check_model_size(cells := cells + table.size)
            table[...] = np.reshape(_floats(numbers, table.size), table.shape)
            nodes[name] = Node(tuple(parents), tuple(labels), distributions(table, axes))
    return nodes


def _floats(words: Sequence[str] | Sequence[float], count: int) -> list[float]:
    try:
        numbers = list(map(float, words))
    except ValueError:
        numbers = []
    if len(numbers) != count or not math.isfinite(sum(numbers)):
        raise ModelError(
            f"the table needs {count:,} numbers such as 0.25, with spaces between them, "
            f"not {listed(words) or 'none'}."
        )
    return numbers


def check_known(kind: str, names: Iterable[str], known: Collection[str]) -> None:
    for name in names:
        if name not in known:
            raise ModelError(unknown(kind, name, known))


def by_name(parts: Iterable[tuple[str, Part]]) -> dict[str, Part]:
    """A mapping in which no node silently replaces another of the same name."""
    pairs = list(parts)
    check_labels([name for name, _ in pairs], "node")
    return dict(pairs)


def unsupported(name: str, kind: str) -> ModelError:
    return ModelError(
        f"{listed([name])} is a node of the kind {listed([kind])}, which Evenhand does not read. "
        "Turn it into an ordinary chance node with a table of probabilities, or remove it."
    )


def flat_numbers(node: Node) -> list[str]:
    """A node's table in the files' order, with every digit."""
    assert node.table is not None
    return list(map(repr, node.table.ravel().tolist()))
