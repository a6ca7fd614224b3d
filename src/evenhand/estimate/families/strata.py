"""The levels v of a column V as a family: the populations h(z) 1[V = v].

V is among the first intervention's covariates, so a level's score is the audit's own, summed over
that level's cases alone. The cost is one sort, however many the levels.
"""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from evenhand.arrays import Bools, Floats, Ints, divide, totals
from evenhand.estimate.aipw import Aipw, read_estimate
from evenhand.estimate.batch import SCORES_AT_ONCE, Batch, Totals
from evenhand.estimate.families.family import Family, Members, distinct_estimators, locate
from evenhand.estimate.measurement import AS_RECORDED
from evenhand.estimate.nuisances import Nuisances
from evenhand.estimate.solution import Fit
from evenhand.estimate.study import Study
from evenhand.estimate.weights import HAJEK_RANGE, InverseWeights, Weights
from evenhand.inference.contrasts import Comparisons, Risks, by_error
from evenhand.inference.estimate import Estimate
from evenhand.inference.influence import InfluenceSums
from evenhand.table.cases import OUTCOME
from evenhand.table.levels import Levels, Stratum

_ROUNDING = 1e-6


@dataclass(frozen=True)
class StrataMembers(Members):
    people: Floats
    """Of each compared group in each level, shape (K, groups)."""
    is_thin: Bools
    """Where a group has some people behind a risk, but too few to show it."""


@dataclass(frozen=True, eq=False, kw_only=True)
class _Balanced(InverseWeights):
    """Weights with Hajek's scaling within each level: there too, sum w_k = sum w_(k-1) S_k.

    A learner shrinks a level's propensities and its gap towards those of the others. The product of
    these two errors would be a bias, which this scaling removes.
    """

    levels: Levels
    within: Sequence[Floats]
    """For k = 0 up to the number of interventions, each of shape (rows, K)."""

    @staticmethod
    def fit(nuisances: Nuisances, plain: InverseWeights, levels: Levels) -> "_Balanced":
        batch, count = nuisances.training, len(levels.labels) + 1
        index, scalings = _index(levels, batch), [np.ones((1, count))]

        def by_level(weight: Floats) -> Floats:
            return np.array([totals(index, row, count) for row in weight * nuisances.fitter.weight])

        for step in plain(batch)[1:]:
            scaling = divide(by_level(step.retained) * scalings[-1], by_level(step.weight), 1.0)
            scalings.append(scaling.clip(*HAJEK_RANGE))
        return _Balanced(**vars(plain), levels=levels, within=scalings)

    def _compute(self, batch: Batch) -> list[Weights]:
        first, *steps = super()._compute(batch)
        c = [it[:, _index(self.levels, batch)] for it in self.within]
        return [first] + [
            replace(
                it, weight=it.weight * now, retained=it.retained * last, trimmed=it.trimmed * last
            )
            for it, last, now in zip(steps, c, c[1:], strict=False)
        ]


class Strata(Family):
    """The last member is that of the blanks. A level that nobody has is a member all the same."""

    def __init__(self, levels: Levels) -> None:
        super().__init__()
        self.levels = levels

    def stratum(self, place: int) -> Stratum:
        return Stratum(self.levels, place)

    def fit(self, study: Study, fits: Sequence[Fit], comparisons: Comparisons) -> StrataMembers:
        estimators = {
            (place, outcome): replace(
                it, weights=_Balanced.fit(study.nuisances, it.weights, self.levels)
            )
            for place, fit in enumerate(fits)
            for outcome, it in enumerate(distinct_estimators(fit))
        }
        sums = _within_clusters(
            study.add_up(partial(_by_level, self.levels, estimators, study.groups))
        )
        count, last = len(self.levels.labels) + 1, max(outcome for _, outcome in estimators)
        arms = np.zeros((count, last + 1, study.groups))
        people = np.zeros((count, study.groups))
        for level in range(count):
            if heads := sums.get((level, "people")):
                arms[level] = heads.totals[heads.blocks["arms"]].reshape(last + 1, -1)
                people[level] = heads.totals[heads.blocks["groups"]]
        least = max(study.dataset.min_group_size, 1) - _ROUNDING

        def by_level(place: int, outcome: int) -> list[Estimate]:
            rows, own = fits[place].rows, (sums.get((v, place, outcome)) for v in range(count))
            found = [read_estimate(it, rows) if it else Estimate.unknown(rows) for it in own]
            sizes = estimators[place, outcome].estimand.rows(arms[:, outcome].T).T
            return [*map(_only, found, sizes >= least)]

        estimates = {key: by_level(*key) for key in estimators}

        def risks(level: int) -> Risks:
            each = ((estimates[p, 0][level], estimates[p, last][level]) for p in range(len(fits)))
            return Risks.of(comparisons, [by_error(*both) for both in each])

        def covariance(error: int, pair: int) -> Floats:
            place, rows = locate(fits, comparisons, pair)
            return _covariance([sums.get((v, place, error * last)) for v in range(count)], rows)

        is_thin = np.asarray(((arms > _ROUNDING) & (arms < least)).any(axis=1))
        return StrataMembers([*map(risks, range(count))], covariance, people.round(6), is_thin)


def _only(estimate: Estimate, known: Bools) -> Estimate:
    """With nothing known of the other risks."""
    ends = np.tile(known, 2)
    return replace(
        estimate,
        lower=estimate.lower * known,
        upper=np.where(known, estimate.upper, 1.0),
        covariance=estimate.covariance * np.outer(ends, ends),
        effective_size=estimate.effective_size * known,
    ).without_points(~known)


def _index(levels: Levels, batch: Batch) -> Ints:
    return batch.cached(levels, levels.index, batch.cases)


def _by_level(
    levels: Levels, estimators: Mapping[tuple[int, int], Aipw], groups: int, batch: Batch
) -> Totals:
    """Under (level, *key) each estimator's sums, and under (level, "people") its head counts."""
    cases, step = batch.cases, SCORES_AT_ONCE // groups
    order = np.argsort(_index(levels, batch), kind="stable")
    if len(cases) > step:
        parts = (Batch(cases.take(order[at : at + step])) for at in range(0, len(cases), step))
        return sum((_by_level(levels, estimators, groups, it) for it in parts), Totals({}))
    found, starts = np.unique(_index(levels, batch)[order], return_index=True)
    rows = dict(zip(found.tolist(), np.split(order, starts[1:]), strict=True))
    sums: dict[Hashable, InfluenceSums] = {}
    for key, estimator in estimators.items():
        scores = estimator(batch)
        for level, it in rows.items():
            own = {name: values[:, it] for name, values in scores.items()}
            cluster = None if cases.cluster is None else cases.cluster[it]
            weights = cases.weight[it], cases.weight_squares[it]
            sums[level, *key] = InfluenceSums.of(own, *weights, cluster)
    arms = np.concatenate(
        [_in_arm(it, groups, batch) for key, it in estimators.items() if not key[0]]
    )
    member = AS_RECORDED.group(batch, groups)
    for level, it in rows.items():
        heads, people = {"arms": arms[:, it], "groups": member[:, it]}, cases.people[it]
        sums[level, "people"] = InfluenceSums.of(heads, people, people)
    return Totals(sums)


def _in_arm(estimator: Aipw, groups: int, batch: Batch) -> Floats:
    """Who is recorded in each group, and with the outcome if it is set. Shape (groups, cases)."""
    estimand, measurement = estimator.estimand, estimator.weights.assignments[-1].measurement
    has_outcome = batch.cases[OUTCOME] == estimand.outcome if estimand.sets_outcome else True
    return np.asarray(measurement.group(batch, groups) * has_outcome)


def _within_clusters(totals: Totals) -> Mapping[Hashable, InfluenceSums]:
    """Where every level lies in one cluster, that cluster's effect is part of the level's own gap.

    What is left to chance is then which people the level holds, and they count as independent.
    """
    sums = totals.families
    if any(it.clusters is not None and len(it.clusters) > 1 for it in sums.values()):
        return sums
    return {key: replace(it, clusters=None, cluster_totals=None) for key, it in sums.items()}


def _covariance(by_level: Sequence[InfluenceSums | None], rows: list[int]) -> Floats:
    """sum_c u_c u_c', with u_cv the influence of cluster c on the gap of level v. Shape (K, K).

    Levels share no people, so without clusters it is diagonal.
    """
    variance, influences = np.zeros(len(by_level)), []
    for level, sums in enumerate(by_level):
        if sums is not None:
            risk = sums.mean("score") / sums.mean("population")
            gap = risk[rows[:1]] - risk[rows[1:]]
            variance[level] = gap.covariance().item()
            if sums.clusters is not None:
                influence = gap.gradient[0] @ sums.cluster_totals
                influences.append((influence, np.full(len(influence), level), sums.clusters))
    covariance = np.zeros((len(by_level),) * 2)
    if influences:
        from scipy.sparse import csr_array

        values, levels, clusters = map(np.concatenate, zip(*influences, strict=True))
        columns = np.unique(clusters, return_inverse=True)[1]
        u = csr_array((values, (levels, columns)), shape=(len(by_level), columns.max() + 1))
        covariance = (u @ u.T).toarray()
    np.fill_diagonal(covariance, variance)
    return covariance
