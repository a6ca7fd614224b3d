"""Who has a counterpart in each arm of an intervention, where the propensity is learned.

A learner smooths over a region that an arm never enters, and the estimate would then extrapolate
into it without a sign. One rule finds such regions. People are put in order along an index: the
fitted propensity, each covariate, and any direction that `directions.py` proposes. A run of them
violates positivity if the arm holds under a quarter of the people expected there, beyond chance:

    sum over the run of  p~ (1 - 4 D / p)  >=  ln(arm's size x indices) + 6

D is the arm's indicator and p the out-of-fold propensity. Where p is right, the sum drifts down and
reaches t with probability about exp(-t) from each start (Karlin and Altschul 1990). p~ is p, raised
so that an empty run also counts once a single person in it would exceed the weight cap.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from evenhand.arrays import Bools, Floats, Ints, divide, totals
from evenhand.estimate.directions import Direction, sharpened
from evenhand.learners.basis import places
from evenhand.learners.fitter import Fitter
from evenhand.learners.smooth import bins_of
from evenhand.table.cases import GROUP, OUTCOME, Cases

SHORTFALL = 4
"""A propensity that is out by less than this factor is left to the outcome regression."""
MARGIN = 6.0
"""exp(-6) is a false alarm in one arm of 400. An audit of two groups scans six arms."""
THIN_LABEL, MOST_IN_THIN_LABELS = 3, 1 / 3
"""Labels of so few people show no effect of their own, so nothing can be carried over to an arm
that they lack, and the scan has no power. The world "400 categories" needs this at 500 rows."""
_BINS = 2048
_COARSE_BINS = 32
_MOST_RUNS = 64


@dataclass(frozen=True, eq=False)
class Region:
    """Where one arm lacks positivity: some bins of one index."""

    arm: int
    index: str | Direction | None
    """A covariate, a direction, or None for the fitted propensity."""
    edges: Floats | None
    """Between the index's bins. A covariate has its own."""
    lacking: Bools

    def holds(self, cases: Cases, propensity: Floats) -> Bools:
        if isinstance(self.index, str):
            return self.lacking[bins_of(cases, self.index)]
        assert self.edges is not None
        values = propensity if self.index is None else self.index(cases)
        return self.lacking[np.searchsorted(self.edges, values)]


@dataclass(frozen=True, eq=False)
class Positivity:
    arms: int
    regions: tuple[Region, ...]

    def holds(self, cases: Cases, propensity: Floats) -> Bools:
        """Shape (arms, cases). `propensity` has that shape, or one row for all the arms."""
        supported = np.broadcast_to(propensity > 0, (self.arms, len(cases))).copy()
        for region in self.regions:
            supported[region.arm] &= ~region.holds(cases, propensity[region.arm % len(propensity)])
        return supported


@dataclass(frozen=True, eq=False)
class Arm:
    """One arm of an intervention on the training cases. Arrays have the shape (cases,)."""

    propensity: Floats
    at_risk: Floats
    """The indicator of every earlier arm: who could be in this one."""
    treated: Floats
    """The indicator of this arm and every earlier one."""
    weight_cap: float
    directions: Sequence[Direction] = ()


def fit_positivity(fitter: Fitter, history: Sequence[str], arms: Sequence[Arm]) -> Positivity:
    covariates = [key for key in history if key not in (GROUP, OUTCOME)]
    regions = (
        region
        for place, arm in enumerate(arms)
        if arm.treated.any()
        for region in _Scan(fitter, place, arm, 1 + len(covariates)).regions(covariates)
    )
    return Positivity(len(arms), tuple(regions))


class _Scan:
    """The scan of one arm, on the cases at risk."""

    def __init__(self, fitter: Fitter, place: int, arm: Arm, indices: int) -> None:
        self.fitter, self.place, self.arm = fitter, place, arm
        self.rows = slice(None) if arm.at_risk.all() else np.flatnonzero(arm.at_risk)
        weight, squares = fitter.weight, fitter.cases.weight_squares * fitter.scale**2
        # In units of the arm's typical person, so that its total is its effective size.
        person = (arm.treated**2 @ squares) / (arm.treated @ weight)
        self.at_risk = (arm.at_risk * weight / person)[self.rows]
        self.treated = (arm.treated * weight / person)[self.rows]
        self.p, size = arm.propensity[self.rows], self.treated.sum()
        self.log_size = math.log(max(size, 1))
        self.critical = self.log_size + math.log(indices) + MARGIN
        threshold = size / self.at_risk.sum() / arm.weight_cap
        raised = np.maximum(self.p, threshold * self.critical)
        inverse = 1 / np.maximum(self.p, threshold)
        self.score = raised * (self.at_risk - SHORTFALL * self.treated * inverse)

    def regions(self, covariates: Sequence[str]) -> Iterator[Region]:
        for key in covariates:
            basis, bins = self.fitter.prepare.bases[key], bins_of(self.fitter.cases, key)[self.rows]
            # Each label is a run of its own.
            search = np.greater_equal if basis.edges is None else _all_runs
            lacking = self._lacking(bins, basis.size, search, self.critical)
            if basis.edges is None and self._labels_are_thin(key):
                lacking = totals(bins, self.treated, basis.size) == 0
            if lacking.any():
                yield Region(self.place, key, None, lacking)
        yield from self._along(None, self.p, self.critical)
        for rough in self.arm.directions:
            cases = self.fitter.cases.take(self.rows)
            direction = sharpened(rough, cases, self.at_risk, self.treated)
            # Each coefficient of a fitted direction is one more edge that was free to move.
            critical = self.critical + len(direction.columns) * self.log_size / 2
            yield from self._along(direction, direction(cases), critical)

    def _labels_are_thin(self, key: str) -> bool:
        people = totals(
            bins_of(self.fitter.cases, key), self.fitter.cases.people * self.fitter.scale
        )
        return bool(people[people <= THIN_LABEL].sum() > MOST_IN_THIN_LABELS * people.sum())

    def _along(self, index: Direction | None, values: Floats, critical: float) -> Iterator[Region]:
        edges = np.unique(np.sort(values)[:: -(-len(values) // _BINS)])
        bins, count = places(edges, values), len(edges) + 1
        search = _lowest_run if index is None else _all_runs
        if (lacking := self._lacking(bins, count, search, critical)).any():
            yield Region(self.place, index, edges, lacking)

    def _lacking(
        self, bins: Ints, count: int, search: Callable[[Floats, float], Bools], critical: float
    ) -> Bools:
        scores = totals(bins, self.score, count)
        lacking = search(scores, critical)
        if lacking.any() and self.fitter.cases.cluster is not None:
            near = bins if search is np.greater_equal else bins * _COARSE_BINS // count
            return search(scores, critical * self._design_effect(near))
        return lacking

    def _design_effect(self, near: Ints) -> float:
        """Kish's, of the arm's residuals, in the parts of clusters that are near on the index.

        One person's twelve visits leave a gap in an arm as easily as one visit does.
        """
        cases = self.fitter.cases
        assert cases.cluster is not None
        cluster = np.unique(cases.cluster[self.rows], return_inverse=True)[1]
        unit = np.unique(cluster * (near.max() + 1) + near, return_inverse=True)[1]
        residual = (self.arm.treated - self.arm.propensity * self.arm.at_risk)[self.rows]
        together = (totals(unit, residual * cases.weight[self.rows]) ** 2).sum()
        alone = residual**2 @ cases.weight_squares[self.rows]
        return max(float(divide(together, alone, otherwise=1.0)), 1.0)


def _all_runs(scores: Floats, least: float) -> Bools:
    """The last bin holds the blanks, if any, and is a run of its own."""
    lacking = scores >= least
    for start, stop in runs(scores[:-1], least):
        lacking[start:stop] = True
    return lacking


def _lowest_run(scores: Floats, least: float) -> Bools:
    """Along the propensity, only the run that starts at its low end, as in isotonic calibration.

    A prediction that leaves a person out is lower if that person is in the arm. So among people
    who are alike, its order puts the arm's members first, and the rest would look like a run.
    """
    cumulative = np.cumsum(scores)
    best = int(cumulative.argmax())
    return np.asarray((np.arange(len(scores)) <= best) & (cumulative[best] >= least))


def runs(scores: Floats, least: float) -> Iterator[tuple[int, int]]:
    """The slices whose sums are maximal and at least `least` (Ruzzo and Tompa 1999), best first."""
    pending, cumulative = [(0, len(scores))], np.append(0, np.cumsum(scores))
    for _ in range(_MOST_RUNS):
        if not pending:
            return
        first, last = pending.pop(0)
        part = cumulative[first : last + 1]
        rise = part - np.minimum.accumulate(part)
        # Of equal sums the longest is taken, so that a run reaches over bins that hold nobody.
        stop = len(rise) - 1 - int(rise[::-1].argmax())
        if rise[stop] >= least:
            start = int(part[: stop + 1].argmin())
            yield first + start, first + stop
            pending += [(first, first + start), (first + stop, last)]
