"""A score S as a family: the decisions S >= t at each cut-off t, and last the mean of S.

Counted regressions are fitted for each member. Learned ones are too dear for that. The cut-offs
are put in a few blocks of neighbours, and only each block's mean decision is learned. With m_k its
k-th regression, a cut-off of that block takes

    m_kt = logistic(a_g + b logit m_k)

fitted to m_(k+1)t under the weights w_k, with an intercept for each group g. The mean score takes
the sum of the m_kt, each times the step that the score makes at t. Every member keeps its own
response, so each is still doubly robust, and these shortcuts cost only precision where the
propensities are right.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from evenhand.arrays import Floats, Ints, divide, totals
from evenhand.estimate.aipw import Aipw, fit_aipw
from evenhand.estimate.batch import Batch
from evenhand.estimate.estimand import Response
from evenhand.estimate.families.family import Family, JointMembers, Members, jointly
from evenhand.estimate.nuisances import Nuisances
from evenhand.estimate.solution import Fit
from evenhand.estimate.study import Study
from evenhand.inference.contrasts import Comparisons
from evenhand.inference.family import Differences
from evenhand.learners.cells import CellMeans
from evenhand.learners.logistic import logistic
from evenhand.table.scale import Scale

BLOCKS = 3
"""Low, middle and high scores may each depend on the covariates in a way of their own."""
RIDGE = 0.1
"""Keeps the intercept of a group without events finite, at the price of a tenth of a person."""
_GRID = np.linspace(-9, 9, 361)
"""The logits to which a block's regression is rounded, so that a cut-off's is a look-up."""
_NEWTON_STEPS = 50


@dataclass(frozen=True)
class Passed:
    """The share of some cut-offs that the score reaches. With one, it is that decision."""

    scale: Scale
    cuts: tuple[float, ...]

    @property
    def key(self) -> str:
        return self.scale.name

    def __call__(self, batch: Batch) -> Floats:
        severity = batch.cached(self.scale, self.scale.severity, batch.cases)
        return np.searchsorted(self.cuts, severity, side="right") / len(self.cuts)

    def as_recorded(self) -> "Passed":
        return self


@dataclass(frozen=True)
class Rescaled:
    """The score's severity, with its least value as 0 and its greatest as 1."""

    scale: Scale
    least: float
    greatest: float

    def __call__(self, batch: Batch) -> Floats:
        severity = batch.cached(self.scale, self.scale.severity, batch.cases)
        return (severity - self.least) / (self.greatest - self.least)

    def as_recorded(self) -> "Rescaled":
        return self

    def in_own_unit(self, gaps: Differences) -> Differences:
        """For gaps of shape (errors, others). The second error's risks are complements."""
        unit = self.scale.sign * (self.greatest - self.least)
        return gaps.times(unit * np.array([[1.0], [-1.0]]))


@dataclass(frozen=True, eq=False)
class _DerivedAipw(Aipw):
    """An estimator whose regressions are worked out from those of others."""

    predict: Callable[[Batch], list[Floats]]

    @staticmethod
    def of(
        like: Aipw, response: Response, predict: Callable[[Batch], list[Floats]]
    ) -> "_DerivedAipw":
        estimand = replace(like.estimand, response=response)
        return _DerivedAipw(
            estimand, like.weights, like.regressions, predict, inflation=like.inflation
        )

    def predictions(self, batch: Batch) -> list[Floats]:
        regressions = batch.cached((self, "regressions"), self.predict, batch)
        return [
            *regressions,
            batch.cached(self.estimand.response, self.estimand.response, batch)[None],
        ]


class CutOffs(Family):
    def __init__(self, cuts: Sequence[float], mean: Rescaled) -> None:
        super().__init__()
        self.mean, self.whole = mean, Passed(mean.scale, tuple(cuts))
        parts = np.array_split(cuts, min(BLOCKS, len(cuts)))
        self.blocks = [Passed(mean.scale, tuple(part.tolist())) for part in parts]

    @property
    def response(self) -> Response:
        return self.blocks[0]

    def fit(self, study: Study, fits: Sequence[Fit], comparisons: Comparisons) -> Members:
        return jointly(study, fits, comparisons, partial(self._estimators, study.nuisances))

    def mean_gaps(self, members: Members) -> Differences:
        """In the score's unit, shape (errors, others).

        The floors for a rate do not suit a mean, so the sandwich has one of its own.
        """
        assert isinstance(members, JointMembers)
        gaps, last = members.gaps(-1), np.eye(len(members.risks))[-1]
        shortfall = _pooled_shortfall(members.residual_variances(-1), members.sizes(-1))
        return self.mean.in_own_unit(replace(gaps, variance=members.variance(last) + shortfall))

    def _estimators(self, nuisances: Nuisances, first: Aipw) -> list[Aipw]:
        def fitted(response: Response) -> Aipw:
            return fit_aipw(nuisances, replace(first.estimand, response=response))

        def decisions(block: Passed) -> list[Passed]:
            return [replace(block, cuts=(cut,)) for cut in block.cuts]

        if all(isinstance(each[0], CellMeans) for each in first.regressions[-1:]):
            return [*map(fitted, decisions(self.whole)), fitted(self.mean)]
        estimators: list[Aipw] = []
        for block in self.blocks:
            learned = fitted(block)
            estimators += (
                learned if it == block else _recalibrated(nuisances, learned, it)
                for it in decisions(block)
            )
        return [*estimators, self._mean_from(nuisances, estimators)]

    def _mean_from(self, nuisances: Nuisances, cut_offs: Sequence[Aipw]) -> Aipw:
        """The steps are those between the mean scores of neighbouring tiers."""
        batch, weight = nuisances.training, nuisances.fitter.weight
        tier = np.rint(self.whole(batch) * len(cut_offs)).astype(np.int64)
        count = len(cut_offs) + 1
        total, size = (totals(tier, it, count) for it in (weight * self.mean(batch), weight))
        means = np.maximum.accumulate(divide(total, size, otherwise=0.0))
        return _DerivedAipw.of(cut_offs[0], self.mean, partial(_summed, tuple(cut_offs), means))


def _pooled_shortfall(variances: Floats, sizes: Floats) -> Floats:
    """What two arms' variances v, shape (..., 2), lack of the pooled s^2 (1 / n_1 + 1 / n_2).

    A small group often holds none of a skewed score's high values. Its mean and its variance are
    then both too low, and the gap looks sure. With n the effective sizes, s^2 = sum n^2 v / sum n.
    """
    pooled = divide((sizes**2 * variances).sum(axis=-1), sizes.prod(axis=-1), otherwise=0.0)
    return np.asarray(np.maximum(pooled - variances.sum(axis=-1), 0))


def _summed(cut_offs: Sequence[Aipw], means: Floats, batch: Batch) -> list[Floats]:
    by_step = zip(*(it.predictions(batch)[:-1] for it in cut_offs), strict=True)
    rises = np.diff(means)
    return [means[0] + sum(r * m for r, m in zip(rises, each, strict=True)) for each in by_step]


def _recalibrated(nuisances: Nuisances, block: Aipw, response: Response) -> Aipw:
    batch, fitter = nuisances.training, nuisances.fitter
    people = fitter.weight * fitter.cases.people.sum() / fitter.weight.sum()
    target, tables = batch.cached(response, response, batch)[None], []
    for step, cells in zip(block.weights(batch)[:0:-1], _cells(block, batch)[::-1], strict=True):
        weight = np.maximum(step.weight, 0) * people
        size, events = (
            totals(cells.ravel(), np.broadcast_to(it, cells.shape).ravel(), len(cells) * len(_GRID))
            for it in (weight, weight * target)
        )
        tables.append(
            _fit_logistic(size.reshape(len(cells), -1), events.reshape(len(cells), -1)).ravel()
        )
        target = tables[-1][cells]
    return _DerivedAipw.of(block, response, partial(_looked_up, block, tables[::-1]))


def _looked_up(block: Aipw, tables: Sequence[Floats], batch: Batch) -> list[Floats]:
    return [table[cells] for table, cells in zip(tables, _cells(block, batch), strict=True)]


def _cells(block: Aipw, batch: Batch) -> list[Ints]:
    """For each regression, shape (rows, cases): row * grid points + the nearest of them."""

    def compute() -> list[Ints]:
        rows, edges = np.arange(len(block.score(batch))), logistic((_GRID[1:] + _GRID[:-1]) / 2)
        regressions = block.predictions(batch)[:-1]
        return [np.searchsorted(edges, m) + len(_GRID) * rows[:, None] for m in regressions]

    return batch.cached((block, "cells"), compute)


def _fit_logistic(size: Floats, events: Floats) -> Floats:
    """logistic(a_g + b x) on the grid x, by penalized maximum likelihood. Shapes (rows, grid)."""

    def logits(theta: Floats) -> Floats:
        return np.asarray(theta[:-1, None] + theta[-1] * _GRID)

    def loss(theta: Floats) -> float:
        eta = logits(theta)
        return float((size * np.logaddexp(0, eta) - events * eta).sum() + RIDGE * theta @ theta / 2)

    theta = np.zeros(len(size) + 1)
    for _ in range(_NEWTON_STEPS):
        m = logistic(logits(theta))
        residual, curvature = size * m - events, size * m * (1 - m)
        gradient = np.append(residual.sum(axis=1), (residual @ _GRID).sum()) + RIDGE * theta
        hessian = np.diag(np.append(curvature.sum(axis=1), (curvature @ _GRID**2).sum()) + RIDGE)
        hessian[-1, :-1] = hessian[:-1, -1] = curvature @ _GRID
        step, before = np.linalg.solve(hessian, gradient), loss(theta)
        if gradient @ step < 1e-4:
            break
        while loss(theta - step) > before:
            step /= 2
        theta = theta - step
    return logistic(logits(theta))
