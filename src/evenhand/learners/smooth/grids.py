"""What the learner's terms leave unexplained, taken up cell by cell in grids of the covariates.

Terms miss a cut-off on a ratio, a fast cycle, or what goes with each pair of two columns' labels.
If such a thing drove both the group and the decision, the estimate would be biased without a sign.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np

from evenhand.arrays import Floats, Ints, totals
from evenhand.learners.basis import Basis
from evenhand.learners.folds import FOLDS
from evenhand.learners.logistic import logistic
from evenhand.learners.smooth.label_effects import MAX_STEP
from evenhand.learners.smooth.penalized import UNDERSMOOTHING, PenalizedLogistic

Grid = Mapping[str, Ints]
"""For each of some columns, the part that each of its bins is in."""

MOST_COLUMNS = 12
_COLUMNS_IN_PAIRS = 6
_MOST_GRIDS = 4
"""These three bound the cost of the search."""
_CRITICAL_Z = 3.0
"""Standard errors: one-sided p = 0.001 for each of a few dozen grids."""
_FEWEST_A_CELL = 3
_LEAST_PENALTY = 0.3
"""Keeps a cell of three people who agree from a fitted mean beyond about 0.85."""


@dataclass(frozen=True, eq=False)
class CellEffects:
    grid: Grid
    effects: Floats
    """On the log odds: a row for each fold, fitted without it, and a column for each cell."""

    def __call__(self, bins: Mapping[str, Ints], fold: Ints) -> Floats:
        return self.effects[fold, _cells(self.grid, bins)]


def possible_grids(bases: Mapping[str, Basis], cases: int) -> Iterator[Grid]:
    """Coarse and fine, of one column, of two and of many. The columns come most important first."""
    keys, most = list(bases)[:MOST_COLUMNS], cases // _FEWEST_A_CELL
    side = math.isqrt(most // 4)
    wanted = [
        *(((key,), count) for key in keys if len(bases[key].curves) > 8 for count in (40, 320)),
        *(
            (pair, count)
            for pair in combinations(keys[:_COLUMNS_IN_PAIRS], 2)
            for count in (side // 3, side)
        ),
        *((tuple(keys), count) for count in (2, 3, 5) if len(keys) > 2),
    ]
    seen = set()
    for columns, count in wanted:
        grid: dict[str, Ints] = {}
        for key in columns:
            parts = bases[key].parts(max(count, 2))
            if _size(grid | {key: parts}) <= most:
                grid[key] = parts
        shape = frozenset((key, int(parts.max())) for key, parts in grid.items())
        if len(grid) >= min(len(columns), 2) and shape not in seen:
            seen.add(shape)
            yield grid


class GridSearch:
    """Adds cell effects to a fit whose coefficients, without each fold, are `by_fold`."""

    def __init__(
        self, bins: Mapping[str, Ints], fold: Ints, fit: PenalizedLogistic, by_fold: Floats
    ) -> None:
        self.bins, self.fold, self.fit, self.by_fold = bins, fold, fit, by_fold
        self.found: list[CellEffects] = []

    @cached_property
    def _logits(self) -> Floats:
        """Of every case, in the model without each fold."""
        return (self.by_fold.astype(np.float32) @ self.fit.design).astype(np.float64)

    def add_labels(self, penalties: Mapping[str, float], bases: Mapping[str, Basis]) -> None:
        """For the columns with many labels. Several are fitted twice, each given the rest."""
        effects: dict[str, CellEffects] = {}
        for key in [*penalties] * min(len(penalties), 2):
            if key in effects:
                self._logits[:] -= effects[key].effects.take(self.bins[key], axis=1)
            effects[key] = self._fitted({key: np.arange(bases[key].size)}, penalties[key])
        self.found += effects.values()

    def add_best(self, grids: Sequence[Grid]) -> None:
        """Forward selection of grids by a variance-component score test.

            Q = sum over cells c and folds k != l of U_ck U_cl,    penalty = (the same of H) / Q

        U and H are a cell's score and curvature in one fold. Q has mean 0 where cells have no
        effects, and the penalty is the moment estimate of 1 / their variance.
        """
        sizes = [FOLDS * _size(grid) for grid in grids]
        places = [_cells(grid, self.bins) + self.fold * _size(grid) for grid in grids]
        for _ in range(_MOST_GRIDS if grids else 0):
            score, curvature = self._derivatives()
            sums = [totals(at, score, size) for at, size in zip(places, sizes, strict=True)]
            statistics = [_across_folds(each) for each in sums]
            null_sd = [math.sqrt(2 * _across_folds(each**2) + 1e-9) for each in sums]
            best = int(np.argmax(np.divide(statistics, null_sd)))
            if statistics[best] < _CRITICAL_Z * null_sd[best]:
                return
            information = _across_folds(totals(places[best], curvature, sizes[best]))
            self.found.append(self._fitted(grids[best], information / statistics[best]))

    def _derivatives(self) -> tuple[Floats, Floats]:
        """Each case's score and curvature."""
        fit = self.fit
        logit = self._logits[self.fold, np.arange(len(self.fold))] if self.found else fit.logit
        mean = logistic(logit)
        return fit.precision * (fit.target - mean), fit.precision * mean * (1 - mean)

    def _fitted(self, grid: Grid, penalty: float) -> CellEffects:
        """Ridge-penalized cell effects without each fold, by three Newton steps from 0."""
        cell, effects = _cells(grid, self.bins), np.zeros((FOLDS, _size(grid)))
        penalty = max(penalty / UNDERSMOOTHING, _LEAST_PENALTY)
        for out, (logit, own) in enumerate(zip(self._logits, effects, strict=True)):
            weight = self.fit.precision * (self.fold != out)
            for _ in range(3):
                mean = logistic(logit + own[cell])
                gradient = totals(cell, weight * (self.fit.target - mean), len(own)) - penalty * own
                hessian = totals(cell, weight * mean * (1 - mean), len(own)) + penalty
                own += np.clip(gradient / hessian, -MAX_STEP, MAX_STEP)
            logit += own[cell]
        return CellEffects(grid, effects)


def _across_folds(sums: Floats) -> float:
    """The products of each cell's sums in different folds, which share no person or cluster."""
    by_cell = sums.reshape(FOLDS, -1).sum(axis=0)
    return max(float(by_cell @ by_cell - sums @ sums), 0.0)


def _size(grid: Grid) -> int:
    return math.prod(int(parts[-1]) + 1 for parts in grid.values())


def _cells(grid: Grid, bins: Mapping[str, Ints]) -> Ints:
    (key, parts), *others = grid.items()
    cell = parts.take(bins[key])
    for key, parts in others:
        cell = cell * (parts[-1] + 1) + parts.take(bins[key])
    return cell
