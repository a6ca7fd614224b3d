"""The regressions behind every estimate: counted where cells are well filled, else learned."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from evenhand.arrays import Floats, Ints, divide, indicator
from evenhand.learners.basis import BINNED, Basis, make_basis
from evenhand.learners.cells import CellMeans, Cells, Setting, well_filled
from evenhand.learners.folds import Folds, with_columns
from evenhand.learners.smooth import Smooth, fit_smooth
from evenhand.table.cases import DECISION, GROUP, OUTCOME, Cases


class Regression(Protocol):
    def __call__(self, cases: Cases, settings: Sequence[Setting] = ({},)) -> Floats:
        """Predictions, shape (settings, cases). A setting holds the group or outcome fixed."""


@dataclass(frozen=True, eq=False)
class Probabilities:
    """A propensity model: one regression for each level of a coded variable, normalized."""

    levels: tuple[Regression, ...]
    """With two levels, only the second's."""
    kept: Floats
    """Each level's sampling fraction among the cases that were fitted, shape (levels,)."""

    @property
    def counted(self) -> bool:
        return isinstance(self.levels[0], CellMeans)

    def __call__(self, cases: Cases, setting: Setting) -> Floats:
        """p_l = (f_l / kept_l) / sum_k (f_k / kept_k), shape (levels, cases)."""
        fitted = np.concatenate([level(cases, [setting]) for level in self.levels])
        if len(fitted) < len(self.kept):
            fitted = np.concatenate([1 - fitted, fitted])
        fitted /= self.kept[:, None]
        return divide(fitted, fitted.sum(axis=0), otherwise=0.0)


@dataclass(frozen=True)
class Preparation:
    """Gives further cases the folds and bins that learned regressions read."""

    folds: Folds | None
    bases: Mapping[str, Basis]

    def __call__(self, cases: Cases) -> Cases:
        return cases if self.folds is None else self.binned(self.folds.assign(cases))

    def binned(self, cases: Cases) -> Cases:
        return with_columns(
            cases, {BINNED + key: b.bins(cases[key]) for key, b in self.bases.items()}
        )


class Fitter:
    """Fits regressions on `self.cases`, which are the given cases shared out over folds.

    `kept` is each group's sampling fraction, where the cases are a sample. Without `counting`,
    even well-filled cells are left to the learner.
    """

    def __init__(
        self, cases: Cases, seed: int = 0, kept: Floats | None = None, counting: bool = True
    ) -> None:
        self.seed, self.kept = seed, kept
        self.prepare = Preparation(None, {})
        self.counting = counting
        if not self.counting or not well_filled(cases, [k for k in cases.columns if k != DECISION]):
            bases = {key: make_basis(column, cases.people) for key, column in cases.columns.items()}
            folds, cases = Folds.draw(cases, seed)
            self.prepare = Preparation(folds, bases)
            cases = self.prepare.binned(cases)
        self.cases = cases
        self.scale = 1.0 if kept is None else 1 / kept[cases[GROUP].astype(int)]
        """How many of the table's people each of the cases' people stands for."""
        self._counted: dict[frozenset[str], bool] = {}
        self._cells: dict[tuple[str, ...], tuple[Cells, Ints]] = {}

    @property
    def is_cross_fitted(self) -> bool:
        return self.prepare.folds is not None

    @property
    def weight(self) -> Floats:
        """The cases' weights in the whole table."""
        return self.cases.weight * self.scale

    def is_counted(self, given: Sequence[str]) -> bool:
        if self.prepare.folds is None or set(given) <= {GROUP, OUTCOME}:
            return True
        if frozenset(given) not in self._counted:
            self._counted[frozenset(given)] = self.counting and well_filled(self.cases, given)
        return self._counted[frozenset(given)]

    def mean(
        self,
        target: Floats,
        given: Sequence[str],
        factor: Floats | float = 1.0,
        like: Sequence[Regression] = (),
        learner: object = None,
    ) -> Regression:
        """Regress a target in [0, 1] on some columns. `factor` multiplies the weights.

        `like` are regressions whose terms, between them, will do for this one.
        """
        factor = factor if GROUP in given else factor * self.scale
        return self._fit(target, given, factor, self.is_counted(given), like, learner)

    def probabilities(
        self,
        key: str,
        given: Sequence[str],
        factor: Floats | float = 1.0,
        like: Probabilities | None = None,
        learner: object = None,
    ) -> Probabilities:
        """P(`key` = each level | `given`). The other arguments are those of `mean`."""
        count = len(self.cases.columns[key].levels or ())
        # Groups are fitted as they were drawn, which keeps the precision of the small ones.
        as_drawn = key == GROUP and self.kept is not None
        factor = factor if key == GROUP or GROUP in given else factor * self.scale
        counted, models = self.is_counted([*given, key]), like.levels if like else ()
        levels = (
            self._fit(
                indicator(self.cases[key] == level),
                given,
                factor,
                counted,
                models[i : i + 1],
                learner,
            )
            for i, level in enumerate(range(count == 2, count))
        )
        return Probabilities(
            tuple(levels), self.kept if as_drawn and self.kept is not None else np.ones(count)
        )

    def _fit(
        self,
        target: Floats,
        given: Sequence[str],
        factor: Floats | float,
        counted: bool,
        like: Sequence[Regression],
        learner: object,
    ) -> Regression:
        weight, squares = self.cases.weight * factor, self.cases.weight_squares * factor**2
        if counted or not given or not weight.any():
            return self._count(target, given, weight, squares)
        used = weight > 0
        cases, target, weight = (
            self.cases if used.all() else self.cases.take(used),
            target[used],
            weight[used],
        )
        # Dividing by sum(w^2) / sum(w) makes the weights add up to the effective sample size.
        unit = squares.sum() / weight.sum()
        weight, relative_weight = weight / unit, squares[used] / weight / unit
        if learner is not None:
            from evenhand.learners.custom import fit_custom

            return fit_custom(learner, cases, given, target, weight, self.seed)
        bases = {key: self.prepare.bases[key] for key in given}
        models = [it for it in like if isinstance(it, Smooth)]
        return fit_smooth(bases, cases, target, weight, relative_weight, models)

    def _count(
        self, target: Floats, given: Sequence[str], weight: Floats, squares: Floats
    ) -> CellMeans:
        means: CellMeans | float = float(divide(weight @ target, weight.sum(), otherwise=0.5))
        causes = tuple(key for key in given if key in (GROUP, OUTCOME))
        for keys in dict.fromkeys([causes, tuple(given)]):
            if keys not in self._cells:
                self._cells[keys] = Cells.of(self.cases, keys)
            means = CellMeans.fit(*self._cells[keys], target, weight, squares, means)
        assert isinstance(means, CellMeans)
        return means
