"""L, the law of the recorded outcome R and the decision C, in each group and given covariates h.

    L(r, c | a, h) = P(c | a, h) P(verified | c, a, h) P(r | verified, c, a, h)

Where the group is known only by its stand-ins D, these are fitted without it, and Bayes's rule puts
it back: L(r, c | a, h) is proportional to L(r, c | h) E[D_a | r, c, h]. So no learner meets a
negative weight, and one fit serves every assumption about the outcome.

C is the estimand's response. One that lies between 0 and 1, such as a rescaled score, counts as
that share of an adverse decision, so that its mean is a risk like any other.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from evenhand.arrays import Floats, divide
from evenhand.estimate.batch import Batch, sum_scores
from evenhand.estimate.estimand import Response
from evenhand.estimate.measurement.proxies import Membership
from evenhand.estimate.measurement.recording import Verification
from evenhand.estimate.measurement.stand_ins import VERIFICATION_WEIGHT_CAP, Measurement
from evenhand.estimate.nuisances import Nuisances
from evenhand.inference.estimate import Estimate, bonferroni_level
from evenhand.learners.cells import CellMeans, Setting
from evenhand.learners.fitter import Regression
from evenhand.table.cases import GROUP, Cases

REFUTATION_LEVEL = 0.99
"""For all of a table's tests together. To refuse a true assumption must be rare."""
_QUINTILES = (0.2, 0.4, 0.6, 0.8)
_LEAST_MEMBERSHIP = 1e-9


@dataclass(frozen=True, eq=False)
class _Constant:
    value: float

    def __call__(self, cases: Cases, settings: Sequence[Setting] = ({},)) -> Floats:
        return np.full((len(settings), len(cases)), self.value)


@dataclass(frozen=True, eq=False)
class Law:
    groups: int
    outcomes: Measurement | None
    """How R is read. None where the outcome plays no part, and everyone counts as innocent."""
    response: Response
    adverse: Regression
    verified: tuple[Regression, ...]
    guilty: tuple[Regression, ...]
    """These two for each decision."""
    memberships: tuple[Regression, ...] = ()
    """E[D_a | r, c, h], in the order of L's axes. Empty where the group is recorded."""
    verification: Verification | None = None

    @property
    def is_counted(self) -> bool:
        return isinstance(self.adverse, CellMeans)

    def __call__(self, batch: Batch) -> Floats:
        """L, shape (groups, 3, 2, cases)."""
        joint = self.joint(batch)
        return batch.cached(self, lambda: divide(joint, joint.sum(axis=(1, 2), keepdims=True)))

    def joint(self, batch: Batch) -> Floats:
        """L times P(a | h) where the group has stand-ins, and else L."""
        return batch.cached((self, "joint"), self._joint, batch)

    def _joint(self, batch: Batch) -> Floats:
        adverse = self.predict(batch, self.adverse)
        verified, guilty = (
            np.stack([self.predict(batch, it) for it in each], axis=1)
            for each in (self.verified, self.guilty)
        )
        law = np.stack([verified * (1 - guilty), verified * guilty, 1 - verified], axis=1)
        law *= np.stack([1 - adverse, adverse], axis=1)[:, None]
        if not self.memberships:
            return law
        shares = np.reshape([batch.predict(it) for it in self.memberships], (self.groups, 3, 2, -1))
        return np.asarray(law * np.maximum(shares, _LEAST_MEMBERSHIP))

    def predict(self, batch: Batch, regression: Regression) -> Floats:
        """In each group; or once for all, where the regression does not read the group."""
        each = [{GROUP: group} for group in range(self.groups)]
        return batch.predict(regression, ({},) if self.memberships else each)

    def own(self, batch: Batch) -> Floats:
        """I, shape (1, 3, 2, cases)."""
        return batch.cached((self, "own"), _indicators, self.outcomes, self.response, batch)

    def cell_sizes(self, batch: Batch) -> Floats | None:
        """The people like each case in each group, where they were counted."""
        if not isinstance(self.adverse, CellMeans) or self.memberships:
            return None
        each = [{GROUP: group} for group in range(self.groups)]
        cells = batch.cached((self, "cells"), self.adverse.cells.find, batch.cases, each)
        return np.asarray(self.adverse.sizes[cells])


def _indicators(outcomes: Measurement | None, response: Response, batch: Batch) -> Floats:
    ones = np.ones(len(batch.cases))
    known = [outcomes.outcome(batch, y) for y in (0, 1)] if outcomes else [ones, 0 * ones]
    records = np.array([*known, np.round(1 - known[0] - known[1])])
    adverse = response(batch)
    return np.asarray((records[:, None] * np.array([1 - adverse, adverse]))[None])


def fit_law(
    nuisances: Nuisances,
    covariates: tuple[str, ...],
    outcomes: Measurement | None,
    response: Response,
) -> Law:
    key = (Law, covariates, outcomes, response)
    return nuisances.cached(key, _fit_law, nuisances, covariates, outcomes, response)


def _fit_law(
    nuisances: Nuisances,
    covariates: tuple[str, ...],
    outcomes: Measurement | None,
    response: Response,
) -> Law:
    fitter, batch, learners = nuisances.fitter, nuisances.training, nuisances.learners
    proxies, own = nuisances.measurement.proxies, _indicators(outcomes, response, batch)[0]
    given = covariates if proxies else (*covariates, GROUP)
    decided, blank = _indicators(None, response, batch)[0, 0], own[2].sum(axis=0)
    # Where blanks are weighted for, the models learn from the recorded outcomes and their weights.
    recorded = _indicators(outcomes and Measurement(), response, batch)[0]
    weight = outcomes.fitting_weight(batch) if outcomes else 1.0

    def regress(target: Floats, factor: Floats | float, learner: object) -> Regression:
        values = target[np.broadcast_to(factor, target.shape) > 0]
        if not len(values) or np.ptp(values) == 0:
            return _Constant(float(values.max(initial=0)))
        return fitter.mean(target, given, factor, learner=learner)

    kinds = [*(recorded[:2] * weight).reshape(4, -1), *own[2]]
    law = Law(
        nuisances.groups,
        outcomes,
        response,
        fitter.mean(decided[1], given, learner=learners.regression),
        tuple(regress(1 - blank, side, learners.propensity) for side in decided),
        tuple(
            regress(it, weight * side, learners.propensity)
            for it, side in zip(recorded[1], decided, strict=True)
        ),
        tuple(
            Membership.fit(fitter, batch.cases[key], given, kind, learners.propensity)
            for key in proxies[: nuisances.groups]
            for kind in kinds
        ),
    )
    return replace(law, verification=_verification(nuisances, law, own)) if blank.any() else law


def _verification(nuisances: Nuisances, law: Law, own: Floats) -> Verification:
    member = nuisances.measurement.group(nuisances.training, nuisances.groups)
    verified, everyone = own[:2].sum(axis=0), own.sum(axis=0)
    bare = Verification(not verified.any(axis=1).all(), 0.0)
    if law.is_counted:
        return bare
    part, whole = (nuisances.mean(member[:, None] * bare.pooled(it)) for it in (verified, everyone))
    usual = divide(part, whole, otherwise=0.0).clip(0, 1)
    return replace(bare, threshold=usual[..., None] / VERIFICATION_WEIGHT_CAP)


def least_accuracy(nuisances: Nuisances, law: Law, fewest: int) -> Floats:
    """The least specificity and sensitivity that the records allow, shape (2, groups).

    Among any kind of person, P(R=guilty) lies between 1 - specificity and the sensitivity. The
    kinds tried are those of each decision: all together, and by fifths of its probability. That
    ordering does not look at R, so it cannot seek out chance extremes. A kind of under `fewest`
    people is not tried, since the result would tell of them.
    """
    batch, scale = nuisances.training, nuisances.fitter.scale
    cases, own = batch.cases.reweighted(scale), law.own(batch)[0]
    member = nuisances.measurement.group(batch, nuisances.groups)
    adverse = law.predict(batch, law.adverse)
    cuts = np.quantile(adverse, _QUINTILES, axis=1, weights=cases.weight, method="inverted_cdf")
    fifth = (adverse > cuts[..., None]).sum(axis=0)
    kinds = [member, *(member * (fifth == place) for place in range(len(_QUINTILES) + 1))]
    level = bonferroni_level(REFUTATION_LEVEL, 2 * len(kinds) * nuisances.groups)
    least = np.zeros((2, nuisances.groups))
    for innocent, guilty in own[:2].swapaxes(0, 1):
        for kind in kinds:
            scores = {"guilty": kind * guilty, "verified": kind * (innocent + guilty)}
            sums = sum_scores(scores, cases)
            rate = sums.mean("guilty") / sums.mean("verified")
            size, freedom = sums.effective_size("verified"), sums.degrees_of_freedom("verified")
            limits = Estimate.of(rate, size, freedom).limits(level)
            least = np.maximum(least, (size >= fewest) * np.array([1 - limits.high, limits.low]))
    return least
