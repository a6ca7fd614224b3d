"""The value of a formula on a joint table, and its gradient in each conditional probability.

Every array has an axis for each variable, of length 1 where it does not depend on it, after a
first axis that holds the least value, a middle one and the greatest. They differ where nobody
meets a condition, so that a conditional may lie anywhere in [0, 1] (interval arithmetic). Gradients
are passed back from the result to the factors (reverse-mode differentiation).
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import reduce

import numpy as np

from evenhand.arrays import Floats, divide
from evenhand.graph.formula import Factor, Product, Sum, Term

LEAST, MIDDLE, GREATEST = range(3)

Gradients = dict[Factor, Floats]


@dataclass(frozen=True)
class Value:
    array: Floats
    backward: Callable[[Floats, Gradients], None]
    """Given the result's gradient in `array`, accumulates its gradient in each factor."""


@dataclass(frozen=True, eq=False)
class Joint:
    variables: tuple[str, ...]
    weight: Floats
    """Each cell's share of the total weight. The first axis has length 1."""
    weight_squares: Floats

    def axes(self, variables: Iterable[str]) -> tuple[int, ...]:
        return tuple(1 + self.variables.index(variable) for variable in variables)

    def margin(self, table: Floats, variables: Iterable[str]) -> Floats:
        return total_over(table, self.axes(set(self.variables).difference(variables)))

    def conditional(self, factor: Factor) -> Floats:
        """The factor's table: zero throughout where nobody meets its condition."""
        cells, given = self.margin(self.weight, factor.free), self.margin(self.weight, factor.given)
        return divide(cells, given, otherwise=0.0)

    def evaluate(self, terms: Product) -> Value:
        values = [self._term(term) for term in terms]

        def backward(gradient: Floats, gradients: Gradients) -> None:
            for value in values:
                others = (other.array for other in values if other is not value)
                value.backward(
                    _unbroadcast(reduce(np.multiply, others, gradient), value.array), gradients
                )

        return Value(reduce(np.multiply, (value.array for value in values)), backward)

    def _term(self, term: Term) -> Value:
        if isinstance(term, Factor):
            return self._factor(term)
        inner = self.evaluate(term.terms)
        if isinstance(term, Sum):
            return _sum(inner, self.axes(term.over))
        return _normalised(inner, *self.axes([term.head]))

    def _factor(self, factor: Factor) -> Value:
        table = self.conditional(factor)

        def backward(gradient: Floats, gradients: Gradients) -> None:
            gradients[factor] = gradients.get(factor, 0.0) + total_over(gradient, (0,))

        (axis,) = self.axes([factor.head])
        met = self.margin(self.weight, factor.given) > 0
        return Value(np.where(met, table, _unknown(table, axis)), backward)


def total_over(array: Floats, axes: tuple[int, ...]) -> Floats:
    return np.asarray(array.sum(axes, keepdims=True))


def _sum(inner: Value, axes: tuple[int, ...]) -> Value:
    total = total_over(inner.array, axes)

    # Each sum is a probability, but the greatest values of its terms cannot all occur at once.
    def backward(gradient: Floats, gradients: Gradients) -> None:
        inner.backward(np.broadcast_to(gradient * (total < 1 + 1e-9), inner.array.shape), gradients)

    return Value(np.minimum(total, 1), backward)


def _normalised(inner: Value, axis: int) -> Value:
    # A share is least where it is least itself and the others are greatest.
    own, opposite = inner.array, inner.array[::-1]
    total = own + _others(opposite, axis)
    share = divide(own, total, otherwise=0.0)

    def backward(gradient: Floats, gradients: Gradients) -> None:
        scaled = divide(gradient, total, otherwise=0.0)
        inner.backward(scaled * (1 - share) - _others(scaled * share, axis)[::-1], gradients)

    return Value(np.where(total > 0, share, _unknown(share, axis)), backward)


def _unknown(table: Floats, axis: int) -> Floats:
    """What stands for a distribution of which nothing is known."""
    return np.reshape([0, 1 / table.shape[axis], 1], (3,) + (1,) * (table.ndim - 1))


def _others(array: Floats, axis: int) -> Floats:
    return total_over(array, (axis,)) - array


def _unbroadcast(gradient: Floats, array: Floats) -> Floats:
    """Undo broadcasting: sum a gradient over the axes on which `array` does not depend."""
    return total_over(
        gradient, tuple(axis for axis, length in enumerate(array.shape) if length == 1)
    )
