"""A node as the engines see it, whichever mechanism or file it came from."""

import math
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from evenhand.arrays import Bools, Floats, divide
from evenhand.condition import ORDERINGS, Condition
from evenhand.errors import EvenhandError, LimitError, ModelError, OptionError, listed, unknown

Values = NDArray[Any]
"""One value for each person: the position of a state, or a number where the node has no states."""
Rule = Callable[[Sequence[Values], int], Floats]
"""From the parents' values and the number of people to a row for each person: the probability of
each state, or a mean and a standard deviation."""
Test = Callable[[Values], Bools]
Nodes = Mapping[str, "Node"]

NO_YES = ("no", "yes")
MAX_STATES = 1_000
MAX_TABLE_CELLS = 1_000_000
MAX_MODEL_CELLS = 20_000_000
MAX_TABLE_PARENTS = 24
ROUNDING = 1e-12


class PlacedError(ModelError):
    """A fault that knows the keys that lead to it, so that a file can name its line."""

    def __init__(self, problem: str, *place: str) -> None:
        super().__init__(f"In {' > '.join(place)}: {problem}" if place else problem)
        self.problem, self.place = problem, place


class LineError(ModelError):
    """A fault at a known line of a model file."""

    def __init__(self, problem: str, line: int) -> None:
        super().__init__(problem)
        self.line = line


@contextmanager
def within(*place: str) -> Iterator[None]:
    """Say where in a model any fault inside the block lies."""
    place = tuple(key if key.isprintable() else repr(key) for key in place)
    try:
        yield
    except PlacedError as error:
        raise PlacedError(error.problem, *place, *error.place) from error.__cause__
    except LimitError as error:
        raise LimitError(f"In {' > '.join(place)}: {error}") from None
    except EvenhandError as error:
        raise PlacedError(str(error), *place) from error.__cause__


@runtime_checkable
class Mechanism(Protocol):
    """How a node follows from its parents."""

    def reads(self, names: Collection[str]) -> tuple[str, ...]:
        """Those of the model's nodes that must be settled before this one."""

    def bind(self, nodes: Nodes) -> "Node":
        """The node, given those that it reads and all their ancestors."""


@dataclass(frozen=True, eq=False)
class Node:
    """Has a `table`, with an axis for each parent and then its own, or else a `rule`."""

    parents: tuple[str, ...]
    states: tuple[str, ...]
    """Empty for a number."""
    table: Floats | None = None
    rule: Rule | None = None
    given: Test | None = None
    """What is known to hold of it for everyone. Every probability is conditional on that."""

    def reads(self, names: Collection[str]) -> tuple[str, ...]:
        return self.parents

    def bind(self, nodes: Nodes) -> "Node":
        return self

    def law(self, parents: Sequence[Values], people: int) -> Floats:
        """What a `Rule` gives."""
        if self.rule is not None:
            return self.rule(parents, people)
        assert self.table is not None
        return np.broadcast_to(self.table[tuple(parents)], (people, len(self.states)))

    def idle_parents(self) -> list[str]:
        """The parents on which the table does not depend."""
        table = self.table
        if table is None:
            return []
        spreads = (np.ptp(table, axis=axis).max() for axis in range(len(self.parents)))
        return [name for name, gap in zip(self.parents, spreads, strict=True) if gap <= ROUNDING]


def from_rule(nodes: Nodes, parents: Sequence[str], states: Sequence[str], rule: Rule) -> Node:
    """A node that follows a rule, written out as a table wherever that is possible."""
    shape = [*(len(nodes[parent].states) for parent in parents), len(states)]
    if not 0 < math.prod(shape) <= MAX_TABLE_CELLS or len(parents) > MAX_TABLE_PARENTS:
        return Node(tuple(parents), tuple(states), rule=rule)
    rows = math.prod(shape[:-1])
    grid = np.indices(shape[:-1]).reshape(len(parents), rows)
    return Node(tuple(parents), tuple(states), rule(list(grid), rows).reshape(shape))


def empty_table(parents: Sequence[Sequence[str]], states: Sequence[str]) -> Floats:
    """A table of NaN for these states of the parents and of the node."""
    shape = [*map(len, parents), len(states)]
    if math.prod(shape) > MAX_TABLE_CELLS or len(parents) > MAX_TABLE_PARENTS:
        raise LimitError(
            f"A table may have {MAX_TABLE_CELLS:,} cells and {MAX_TABLE_PARENTS} parents."
        )
    return np.full(shape, np.nan)


def distributions(table: Floats, parents: Sequence[Sequence[str]]) -> Floats:
    """The table with rounding undone. A row that is missing or no distribution is refused."""
    proper = np.asarray(((table >= 0) & (table <= 1)).all(axis=-1))
    cells = np.where(proper[..., None], table, 0)
    miss = np.abs(cells.sum(axis=-1) - 1)
    if miss.max() <= ROUNDING:
        return table
    # Three thirds at two decimals miss by 0.01; two halves cannot.
    in_hundredths = np.isclose(cells, cells.round(2), rtol=0, atol=ROUNDING).all(axis=-1)
    slack = np.minimum(np.count_nonzero(cells, axis=-1), 5) * 0.005 - 1e-9
    for index in np.argwhere(miss > np.where(in_hundredths, slack, 0.0011))[:1]:
        row = table[tuple(index)]
        place = [states[state] for states, state in zip(parents, index, strict=True)]
        if np.isnan(row).all():
            raise PlacedError("this row of probabilities is missing.", *place)
        fault = f"sum to {row.sum():.6g}, not 1" if proper[tuple(index)] else "must lie in 0 to 1"
        raise PlacedError(f"the probabilities {listed(row.tolist())} {fault}.", *place)
    return divide(table, table.sum(axis=-1, keepdims=True))


def check_labels(labels: Sequence[str], kind: str) -> None:
    """Names of nodes, states or parents must be printable and distinct."""
    seen = set()
    for label in labels:
        if not (isinstance(label, str) and label.strip() and label.isprintable()):
            raise ModelError(f"A {kind} needs a name of plain text, not {listed([label])}.")
        if label in seen:
            raise ModelError(f"The {kind} {listed([label])} is named twice.")
        seen.add(label)


def check_states(states: Sequence[str]) -> None:
    if len(states) > MAX_STATES:
        raise LimitError(f"A node may have {MAX_STATES:,} states, not {len(states):,}.")
    if not states:
        raise ModelError("A node needs at least one state.")
    check_labels(states, "state")


def find_node(nodes: Nodes, name: str) -> Node:
    if not isinstance(name, str) or name not in nodes:
        raise OptionError(unknown("node", str(name), nodes))
    return nodes[name]


def states_of(nodes: Nodes, name: str) -> tuple[str, ...]:
    """The states of a node that must have some."""
    if states := find_node(nodes, name).states:
        return states
    raise ModelError(
        f"{name!r} is a number, and a node with states is needed here. "
        f'Add one, such as "threshold: {name} >= 1", and name that.'
    )


def find_state(label: object, states: Sequence[str], name: str) -> int:
    """The position of a state, however a number or a yes was spelled."""
    if str(label) in states:
        return states.index(str(label))
    named = Condition(name, "=", (str(label),))
    alike = [position for position, state in enumerate(states) if named.holds(state)]
    if len(alike) != 1:
        raise OptionError(unknown(f"{name!r} state", str(label), states))
    return alike[0]


def among(positions: Iterable[int]) -> Test:
    chosen = list(positions)
    if len(chosen) == 1:
        return lambda values: np.asarray(values == chosen[0])
    return lambda values: np.isin(values, chosen)


def settle(condition: Condition, node: Node) -> tuple[Condition, Test]:
    """A condition with its adverse side named, and the test of a node's values for it."""
    if not node.states:
        if condition.operator not in ORDERINGS:
            raise OptionError(
                f'{condition.name!r} is a number. Compare it, as in "{condition.name} >= 1".'
            )
        compare, threshold = ORDERINGS[condition.operator], float(condition.values[0])
        # As written, 0.1 + 0.2 is 0.3; in binary it is just above.
        return condition, lambda values: compare(
            np.where(np.isclose(values, threshold, rtol=1e-12, atol=1e-15), threshold, values),
            threshold,
        )
    condition = condition.settle(node.states)
    if condition.operator == "=" and condition.values[0] in node.states:
        return condition, among([node.states.index(condition.values[0])])
    return condition, among(i for i, state in enumerate(node.states) if condition.holds(state))


def constraints(nodes: Nodes) -> dict[str, Test]:
    """What is given, by node."""
    return {name: node.given for name, node in nodes.items() if node.given}


def ancestors(nodes: Nodes, names: Iterable[str], stop_at: Collection[str] = ()) -> list[str]:
    """The nodes and their ancestors, causes first, without the parents of those in `stop_at`."""
    found: dict[str, None] = {}
    pending = [(name, False) for name in names]
    while pending:
        name, ready = pending.pop()
        if ready or name in stop_at:
            found[name] = None
        elif name not in found:
            pending.append((name, True))
            pending += [(parent, False) for parent in nodes[name].parents if parent not in found]
    return list(found)


def check_model_size(cells: int) -> None:
    if cells > MAX_MODEL_CELLS:
        raise LimitError(f"A model's tables may have {MAX_MODEL_CELLS:,} cells in all.")
