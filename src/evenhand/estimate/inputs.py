"""Each input's share of a gap: Shapley values of moving from one population to the other.

Draw X from the population under do(a), do(y), and X' from that of the reference, alike in their
confounders. With f the decision, the value of a set S of inputs is v(S) = E f(X_S, X'_rest). Walk
from X' to X one input at a time, in random order, and let psi_j be the change in f at input j's
step. Then E psi_j is its Shapley value (Castro, Gómez and Tejada 2009), and the steps add up to
t = f(X) - f(X'), whose mean is the gap.

The audit's doubly robust gap G is a better estimate than mean(t), and serves as a control variate:

    share_j = mean(psi_j) + c_j + b_j (G - mean(t) - sum c),      b_j = cov(psi_j, t) / var(t)

The b_j add up to 1, so the shares add up to G, and an input that f ignores keeps exactly 0. c_j is
0 where f is the system itself. Where a regression stands in for it, see `Correction`.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from evenhand.arrays import Floats, Ints, divide, one_thread
from evenhand.estimate.batch import sum_scores
from evenhand.estimate.pairs import Pairs
from evenhand.estimate.sieve import sieve
from evenhand.inference.estimate import critical_value
from evenhand.inference.tabulate import Component
from evenhand.table.cases import Cases

Decide = Callable[[Sequence[Ints], Ints], Floats]
"""f, for people who take each input from a case of its own, and all else from one further case."""

_CELLS_AT_ONCE = 2_000_000


def walk(decide: Decide, pairs: Pairs, inputs: int, random: np.random.Generator) -> Floats:
    """psi, shape (inputs, pairs). It takes `inputs` + 1 decisions for each pair.

    What is not an input stays as it is in one of the two people, chosen by lot.
    """
    steps, stages = [], np.arange(inputs + 1)[:, None]
    size = max(_CELLS_AT_ONCE // (inputs + 1) ** 2, 1)
    for start in range(0, pairs.cases.shape[1], size):
        own, other = pairs.cases[:, start : start + size]
        turn = np.argsort(random.random((inputs, len(own))), axis=0)
        sources = [np.where(stages > its, own, other).ravel() for its in turn]
        held = np.tile(np.where(random.random(len(own)) < 0.5, own, other), inputs + 1)
        changes = np.diff(decide(sources, held).reshape(inputs + 1, -1), axis=0)
        steps.append(np.take_along_axis(changes, turn, axis=0))
    return np.concatenate(steps, axis=1)


@dataclass(frozen=True)
class Correction:
    """What a fitted f leaves out of each share, and how much its own error adds to the variance.

    Regress the out-of-fold residuals e on an additive basis B, weighted by v = w_a + w_reference.
    With D_j the difference between the two populations in the means of input j's functions,

        c_j = mean(alpha_j e),      alpha_j = v D_j' E[v B B']^-1 B

    This is the debiasing term of Chernozhukov, Newey and Singh (2022), with the Riesz representer
    alpha_j projected on B. It restores what shrinkage took from an input's main effect.
    """

    value: Floats
    variance: Floats
    """Both of shape (inputs,)."""
    total_variance: float
    """That of the sum of `value`."""

    @staticmethod
    def none(inputs: int) -> "Correction":
        return Correction(np.zeros(inputs), np.zeros(inputs), 0.0)

    @staticmethod
    def of(
        cases: Cases, inputs: Sequence[str], held: Sequence[str], weights: Floats, residual: Floats
    ) -> "Correction":
        """`weights` has shape (2, cases). `residual` is NaN for a case outside the regression."""
        used = np.flatnonzero(weights.any(axis=0))
        cases, weights, residual = cases.take(used), weights[:, used], residual[used]
        v = np.maximum(weights, 0).sum(axis=0) * ~np.isnan(residual)
        shares = weights * cases.weight / (weights @ cases.weight)[:, None]
        size = (v @ cases.weight) ** 2 / (v**2 @ cases.weight_squares)
        basis, owner = sieve([cases.columns[key] for key in (*inputs, *held)], size)
        v = v / np.average(v, weights=cases.weight)
        with one_thread():
            shift = (basis @ (shares[0] - shares[1])) * (owner == np.c_[: len(inputs)])
            mass = v * cases.weight / cases.weight.sum()
            basis -= (basis @ mass)[:, None]
            spread, axes = np.linalg.eigh((basis * mass) @ basis.T)
            known, along = spread > 1e-9, shift @ axes
            alpha = ((along[:, known] / spread[known]) @ axes[:, known].T) @ basis * v
            scores = {"c": alpha * np.nan_to_num(residual)}
            c = sum_scores(scores, cases).mean("c")
        # Of inputs that always go together the data cannot tell which the decision reads. A
        # standardized function's effect on a probability is at most a half.
        confounded = (along[:, ~known] ** 2).sum(axis=1) / 4
        total = c.combined(np.ones((1, len(inputs)))).standard_error()[0] ** 2
        return Correction(c.value, c.standard_error() ** 2 + confounded, float(total))


def shares(
    steps: Floats,
    pairs: Pairs,
    correction: Correction,
    gap: Component,
    level: float,
    degrees_of_freedom: float,
) -> Component:
    """Shape (inputs,), from psi and one gap.

    G holds the noise of sum c, so the variance is

        var mean(psi_j - b_j t) + var c_j + b_j^2 (var G - var sum c) + 2 b_j cov(psi_j - b_j t, t)

    The covariance of the two means is 0 for independent pairs, but not where clusters differ in
    one input. It counts only where it adds.
    """
    total = steps.sum(axis=0)
    centred = total - total.mean()
    slopes = divide(steps @ centred, centred @ centred)
    if total.std() < 1e-12:
        moved = np.abs(steps).sum(axis=1)
        slopes = divide(moved, moved.sum(), otherwise=1 / len(steps))
    value = pairs.mean(steps) + correction.value
    t = float(critical_value(level, np.array([degrees_of_freedom]))[0])
    with_covariance = pairs.variance(steps) - slopes**2 * pairs.variance(total[None])
    variance = np.maximum(pairs.variance(steps - slopes[:, None] * total), with_covariance)
    variance += correction.variance
    from_gap = max(float(gap.margin) ** 2 - t**2 * correction.total_variance, 0.0)
    margin = np.sqrt(t**2 * variance + slopes**2 * from_gap)
    return Component(value + slopes * (gap.value - value.sum()), margin)


def hybrid_cases(cases: Cases, inputs: Sequence[str], sources: Sequence[Ints], held: Ints) -> Cases:
    """The people of a `Decide`, as cases."""
    rows, ones = dict(zip(inputs, sources, strict=True)), np.ones(len(held))
    columns = {
        key: replace(column, values=column.values[rows.get(key, held)])
        for key, column in cases.columns.items()
    }
    return Cases(columns, ones, ones, ones, None if cases.cluster is None else cases.cluster[held])
