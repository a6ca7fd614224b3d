"""The mechanisms that are written as numbers. A model file names each by its first field."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from evenhand.arrays import Floats
from evenhand.condition import Condition, as_number, meaning, parse_condition
from evenhand.errors import ModelError
from evenhand.model.checked import Checked, Labels, Number, checked
from evenhand.model.node import (
    NO_YES,
    Mechanism,
    Node,
    Nodes,
    Values,
    check_labels,
    check_states,
    distributions,
    empty_table,
    find_state,
    from_rule,
    settle,
    states_of,
    within,
)


@dataclass(frozen=True)
class Table(Checked):
    """Probabilities, nested by the states of each parent in turn.

    A row is a list in the order of `states`, a mapping from states to probabilities or, for two
    states, the probability of the second. Without `states`, the first row names them if it is a
    mapping, and otherwise they are no and yes.
    """

    table: Any
    _: KW_ONLY
    parents: Labels = ()
    states: Labels = ()

    def reads(self, names: Collection[str]) -> tuple[str, ...]:
        check_labels(self.parents, "parent")
        return tuple(self.parents)

    def bind(self, nodes: Nodes) -> Node:
        axes = {parent: states_of(nodes, parent) for parent in self.parents}
        states = tuple(self.states) or self._implied_states()
        check_states(states)
        table = empty_table(list(axes.values()), states)
        with within("table"):
            _fill(table, self.table, list(axes.items()), states)
            return Node(tuple(axes), states, distributions(table, list(axes.values())))

    def _implied_states(self) -> tuple[str, ...]:
        row = self.table
        for _ in self.parents:
            row = next(iter(row.values()), None) if isinstance(row, Mapping) else None
        return tuple(map(str, row)) if isinstance(row, Mapping) else NO_YES


def _fill(
    table: Floats, rows: Any, axes: Sequence[tuple[str, Sequence[str]]], states: Sequence[str]
) -> None:
    if not axes:
        table[...] = _row(rows, states)
        return
    parent, labels = axes[0]
    if isinstance(rows, np.ndarray) and len(rows) == len(labels):
        rows = dict(zip(labels, rows, strict=True))
    if not isinstance(rows, Mapping):
        raise ModelError(f"expected an entry for each state of {parent!r}, such as {labels[0]!r}.")
    for position, (label, inner) in _by_state(rows, labels, parent).items():
        with within(label):
            _fill(table[position], inner, axes[1:], states)


def _by_state(
    entries: Mapping[Any, Any], states: Sequence[str], name: str
) -> dict[int, tuple[str, Any]]:
    found = {}
    for label, value in entries.items():
        with within(str(label)):
            position = find_state(label, states, name)
            if position in found:
                raise ModelError(f"the state {states[position]!r} is given twice.")
        found[position] = (str(label), value)
    return found


def _row(row: Any, states: Sequence[str]) -> list[float]:
    if isinstance(row, Mapping):
        given = {i: checked(Number, p, s) for i, (s, p) in _by_state(row, states, "own").items()}
        return [given.get(position, 0.0) for position in range(len(states))]
    if isinstance(row, list | tuple | np.ndarray):
        probabilities: list[float] = checked(list[Number], list(row))
    else:
        probability = checked(Number, row)
        if meaning(states[0]) == 1.0 and meaning(states[-1]) == 0.0:
            raise ModelError("one number is ambiguous where yes comes before no. Give both.")
        probabilities = [1 - probability, probability]
    if len(probabilities) != len(states):
        raise ModelError(f"expected a probability for each of {len(states)} states. See `states`.")
    return probabilities


@dataclass(frozen=True)
class Threshold(Checked):
    """Yes exactly where a condition such as `score >= 5` holds."""

    threshold: str
    _: KW_ONLY
    states: Labels = NO_YES

    def reads(self, names: Collection[str]) -> tuple[str, ...]:
        return (parse_condition(self.threshold, names, "node").name,)

    def bind(self, nodes: Nodes) -> Node:
        condition = parse_condition(self.threshold, nodes, "node")
        _, test = settle(condition, nodes[condition.name])
        states = _two(self.states)
        return from_rule(nodes, [condition.name], states, lambda on, _: binary(test(on[0])))


@dataclass(frozen=True)
class Linear(Checked):
    """A number: the intercept, plus weighted terms, plus normal noise of this standard deviation.

    A term is a node, a condition such as `race = black`, or a product such as `age * smoker`.
    """

    linear: Mapping[str, Number]
    _: KW_ONLY
    intercept: Number = 0.0
    noise: Annotated[Number, Field(ge=0)] = 0.0

    def reads(self, names: Collection[str]) -> tuple[str, ...]:
        return _named(self.linear, names)

    def bind(self, nodes: Nodes) -> Node:
        parents, total = _weighted_sum(self.linear, self.intercept, nodes)

        def rule(values: Sequence[Values], people: int) -> Floats:
            return np.stack([total(values, people), np.full(people, self.noise)]).T

        return Node(parents, (), rule=rule)


@dataclass(frozen=True)
class Logistic(Checked):
    """The log-odds of the second state are the intercept plus weighted terms, as in `Linear`."""

    logistic: Mapping[str, Number]
    _: KW_ONLY
    intercept: Number = 0.0
    states: Labels = NO_YES

    def reads(self, names: Collection[str]) -> tuple[str, ...]:
        return _named(self.logistic, names)

    def bind(self, nodes: Nodes) -> Node:
        parents, total = _weighted_sum(self.logistic, self.intercept, nodes)

        def rule(values: Sequence[Values], people: int) -> Floats:
            with np.errstate(over="ignore"):
                return binary(1 / (1 + np.exp(-total(values, people))))

        return from_rule(nodes, parents, _two(self.states), rule)


@dataclass(frozen=True)
class Changed(Checked):
    """In a structural group: the node's own linear or logistic mechanism, with new coefficients."""

    changed: Mapping[str, Number]
    _: KW_ONLY
    intercept: Number | None = None

    def applied_to(self, usual: Mechanism) -> Mechanism:
        if not isinstance(usual, Linear | Logistic):
            raise ModelError("only a linear or logistic node has coefficients to change.")
        intercept = usual.intercept if self.intercept is None else self.intercept
        if isinstance(usual, Linear):
            return replace(usual, linear=self._over(usual.linear), intercept=intercept)
        return replace(usual, logistic=self._over(usual.logistic), intercept=intercept)

    def _over(self, weights: Mapping[str, float]) -> dict[str, float]:
        if new := [term for term in self.changed if term not in weights]:
            raise ModelError(
                f"the node has no term {new[0]!r}. Spell it as there, or add it with weight 0."
            )
        return {**weights, **self.changed}


def binary(probability: Values) -> Floats:
    """Rows for two states, from the probability of the second."""
    second = np.asarray(probability, dtype=np.float64)
    return np.stack([1 - second, second]).T


def _two(states: Sequence[str]) -> Sequence[str]:
    check_states(states)
    if len(states) != 2 or (meaning(states[0]), meaning(states[1])) == (1.0, 0.0):
        raise ModelError("`states` must name two states, the one for no and then the one for yes.")
    return states


def _factors(term: str, names: Collection[str]) -> list[Condition]:
    parts = [term] if term in names else term.split(" * ")
    return [parse_condition(part, names, "node") for part in parts]


def _named(terms: Collection[str], names: Collection[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(part.name for term in terms for part in _factors(term, names)))


def _as_numbers(factor: Condition, node: Node) -> Callable[[Values], Values]:
    if factor.operator is None:
        if not node.states:
            return np.asarray
        numbers = [as_number(state) for state in node.states]
        if None not in numbers:
            return np.array(numbers).take
    return settle(factor, node)[1]


def _weighted_sum(
    weights: Mapping[str, float], intercept: float, nodes: Nodes
) -> tuple[tuple[str, ...], Callable[[Sequence[Values], int], Floats]]:
    """The parents, and the sum as a function of their values. A weight of 0 draws no arrow."""
    weights = {term: weight for term, weight in weights.items() if weight}
    parents = _named(weights, nodes)
    terms = [
        [(parents.index(f.name), _as_numbers(f, nodes[f.name])) for f in _factors(term, nodes)]
        for term in weights
    ]

    def total(values: Sequence[Values], people: int) -> Floats:
        result = np.full(people, intercept)
        with np.errstate(over="ignore", invalid="ignore"):
            for weight, factors in zip(weights.values(), terms, strict=True):
                product: Any = weight
                for position, number in factors:
                    product = product * number(values[position])
                result += product
        if not (np.abs(result) < 1e300).all():
            raise ModelError("A weighted sum is too large for a number. Use smaller weights.")
        return result

    return parents, total
