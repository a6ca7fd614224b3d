"""The regressions behind every estimate: counted where cells are well filled, else learned."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from evenhand.arrays import Floats, Ints, divide, indicator
from evenhand.learners.basis import BINNED, Basis, make_basis
from evenhand.learners.cells import CellMeans, Cells, Setting, well_filled
from evenhand.learners.folds import Folds, with_columns
from evenhand.learners.labels import ROLES, Derived, LabelColumns
from evenhand.learners.stacking import Stack, fit_stack
from evenhand.learners.training import Training
from evenhand.progress import track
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
        fitted = np.empty((len(self.kept), len(cases)))
        for row, level in zip(fitted[-len(self.levels) :], self.levels, strict=True):
            row[:] = level(cases, [setting])[0]
        if len(self.levels) < len(self.kept):
            fitted[0] = 1 - fitted[1]
        fitted /= self.kept[:, None]
        total = fitted.sum(axis=0)
        fitted /= np.where(total == 0, np.inf, total)
        return fitted


@dataclass(frozen=True)
class Preparation:
    """Gives further cases the folds and bins that learned regressions read."""

    folds: Folds | None
    bases: Mapping[str, Basis]
    """Of the cases' own columns."""
    derived: Mapping[str, Derived]

    def __call__(self, cases: Cases) -> Cases:
        return cases if self.folds is None else self.binned(self.folds.assign(cases))

    def binned(self, cases: Cases) -> Cases:
        labels = {it: it(cases) for it in {each.labelling for each in self.derived.values()}}
        bins = {key: basis.bins(cases[key]) for key, basis in self.bases.items()}
        bins |= {key: it.bins[labels[it.labelling]] for key, it in self.derived.items()}
        return with_columns(cases, {BINNED + key: values for key, values in bins.items()})

    def inputs(self, given: Sequence[str]) -> dict[str, Basis]:
        """What a regression on some columns reads: those, and what is derived from them alone."""
        return {key: self.bases[key] for key in given} | {
            key: it.basis
            for key, it in self.derived.items()
            if it.labelling.key in given and it.cause in (None, *given)
        }


class Fitter:
    """Fits regressions on `self.cases`, which are the given cases shared out over folds.

    `kept` is each group's sampling fraction, where the cases are a sample. Without `counting`,
    even well-filled cells are left to the learner. `seed` goes to a user's learner: the default
    one leaves nothing to chance. Predictions for `self.cases` are held out, unless counted.
    """

    def __init__(
        self, cases: Cases, seed: int = 0, kept: Floats | None = None, counting: bool = True
    ) -> None:
        self.seed, self.kept = seed, kept
        self.prepare = Preparation(None, {}, {})
        self.counting = counting
        self._labels = {key for key, it in cases.columns.items() if it.levels is not None}
        self._whole_clusters = False
        self.has_thin_labels = False
        """If so, the fits remove the labels' confounding among these cases, but not beyond them."""
        if not self.counting or not well_filled(cases, [k for k in cases.columns if k != DECISION]):
            bases = {key: make_basis(column, cases.people) for key, column in cases.columns.items()}
            labels = LabelColumns(cases)
            self._labels |= {it.key for it in labels.found}
            self._whole_clusters, self.has_thin_labels = labels.whole_clusters, labels.are_thin
            folds, cases = Folds.draw(cases, labels.whole_clusters)
            self.prepare = Preparation(folds, bases, labels.derived())
            cases = self.prepare.binned(cases)
        self.cases = cases
        self.scale = 1.0 if kept is None else 1 / kept[cases[GROUP].astype(int)]
        """How many of the table's people each of the cases' people stands for."""
        self._counted: dict[frozenset[str], bool] = {}
        self._cells: dict[tuple[str, ...], tuple[Cells, Ints]] = {}

    @property
    def is_cross_fitted(self) -> bool:
        return self.prepare.folds is not None

    @cached_property
    def weight(self) -> Floats:
        """The cases' weights in the whole table."""
        return self.cases.weight * self.scale

    def labels(self, given: Sequence[str]) -> tuple[str, ...]:
        """The covariates that are declared as labels, or are whole numbers found to act as such."""
        return tuple(key for key in given if key in self._labels and key not in ROLES)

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
        return self._fit(target, given, factor, self.is_counted(given), like, learner, True)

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
        fitted = track(range(count == 2, count), "Weighing the people")
        levels = (
            self._fit(
                indicator(self.cases[key] == level),
                given,
                factor,
                counted,
                models[i : i + 1],
                learner,
                undersmooth=False,
            )
            for i, level in enumerate(fitted)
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
        undersmooth: bool,
    ) -> Regression:
        weight, squares = self.cases.weight * factor, self.cases.weight_squares * factor**2
        if counted or not given or not weight.any():
            return self._count(target, given, weight, squares)
        training = Training.of(self.cases, target, weight, squares, self._whole_clusters)
        bases = self.prepare.inputs(given)
        if learner is not None:
            from evenhand.learners.custom import fit_custom

            return fit_custom(learner, bases, training, self.seed)
        return fit_stack(bases, training, [it for it in like if isinstance(it, Stack)], undersmooth)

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
