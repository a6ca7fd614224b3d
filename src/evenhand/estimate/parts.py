"""The three parts of a seen gap, which turn on M(a) = P(C=1 | do(A=a), Y=y).

    unmediated = gap in r      composition = gap in M - gap in r      confounding = seen - gap in M

M is the ratio P(C=1, Y=y | do(a)) / P(Y=y | do(a)) of two doubly robust estimates.
The numerator's outcome regression is the product P(C=1 | a, z) P(Y=y | C=1, a, z). Its first factor
has the rule's rough edges, which a forecast's risk has learned already. The second is smoother.
"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from evenhand.estimate.aipw import Aipw, aipw_score, fit_aipw
from evenhand.estimate.batch import Batch
from evenhand.estimate.estimand import ADVERSE, Estimand, Event, Population
from evenhand.estimate.measurement import Measurement
from evenhand.estimate.study import Study
from evenhand.graph.adjustment import Adjustment, find_adjustment
from evenhand.graph.plan import Plan
from evenhand.inference.estimate import Estimate
from evenhand.inference.influence import InfluenceSums, Scores
from evenhand.inference.tabulate import Component, split_seen_gap

MOST_UNSUPPORTED = 0.25
"""A convention: past this share without positivity, a part's interval would say nothing."""

_BOTH = "\0decision and outcome"


def adjustment_for_parts(plan: Plan) -> Adjustment | None:
    """M needs the outcome's own causes, which the risk may do without."""
    question = plan.question
    if question.outcome is None or question.outcome not in plan.available:
        return None
    graph = plan.graph.with_arrows_into(_BOTH, [question.outcome, question.decision])
    return find_adjustment(graph, [question.group], _BOTH, plan.available - {question.decision})


@dataclass(frozen=True)
class GroupEffects:
    """What intervening on the group alone does to the outcome and the decision."""

    guilty: Aipw
    adverse: Aipw
    guilty_if_adverse: Aipw
    """Only its regression is used."""
    measurement: Measurement
    groups: int

    @staticmethod
    def fit(study: Study, adjustment: Adjustment, population: Population) -> "GroupEffects":
        nuisances, interventions = study.nuisances, study.interventions(adjustment)
        guilt = Event(None, 1, None, nuisances.measurement)
        guilty, adverse = (
            fit_aipw(nuisances, Estimand(interventions, 0, response, population))
            for response in (guilt, ADVERSE)
        )
        target, among = guilt.as_recorded()(nuisances.training), ADVERSE(nuisances.training)
        regress = partial(nuisances.outcome_regression, target, reads_outcome=True, among=among)
        regressions = tuple(
            (nuisances.cached((GroupEffects, it), regress, (*it.history, it.key)),)
            for it in interventions
        )
        if_adverse = replace(guilty, regressions=regressions)
        return GroupEffects(guilty, adverse, if_adverse, nuisances.measurement, study.groups)

    def scores(self, outcome: int, batch: Batch) -> Scores:
        """To be summed with those of the risk under this outcome."""
        guilty, steps = self.guilty.score(batch), self.guilty.weights(batch)
        member = self.measurement.group(batch, self.groups)
        both = Event(1, outcome, None, self.measurement)(batch)
        factors = (it.predictions(batch)[:-1] for it in (self.adverse, self.guilty_if_adverse))
        joint = [m * (s if outcome else 1 - s) for m, s in zip(*factors, strict=True)]
        return {
            "adverse among actual": aipw_score([*joint, both[None]], [it.weight for it in steps]),
            "actual": guilty if outcome else steps[0].weight - guilty,
            "adverse among seen": member * both,
            "seen": member * self.measurement.outcome(batch, outcome),
            "trimmed": steps[-1].trimmed,
        }

    def total_effect(self, batch: Batch) -> Scores:
        """The scores of P(C=1 | do(group)), for `read_estimate`."""
        first, *_, last = self.adverse.weights(batch)
        return {
            "score": self.adverse.score(batch),
            "below": last.trimmed,
            "above": last.trimmed,
            "weight": last.weight,
            "population": first.weight * np.ones((1, len(batch.cases))),
        }


def read_parts(
    sums: InfluenceSums | None, risks: Estimate, outcome: int, reference: int, level: float
) -> dict[str, Component]:
    """Composition and confounding under one outcome: wider for want of positivity, or NaN.

    `risks` has the shape (errors, groups).
    """
    point, freedom = risks.point[outcome], risks.degrees_of_freedom[outcome]
    if sums is None or "actual" not in sums.blocks:
        return dict.fromkeys(["composition", "confounding"], Component(*[np.nan * point] * 2))
    trimmed = (sums.mean("trimmed") / sums.mean("actual")).value
    among_actual = sums.mean("adverse among actual") / sums.mean("actual")
    seen = sums.mean("adverse among seen") / sums.mean("seen")
    risk = sums.mean("score") / sums.mean("population")
    parts = split_seen_gap(
        risk[np.arange(len(point)) % len(risk.value)], among_actual, seen, reference
    )
    trimmed = np.where((trimmed <= MOST_UNSUPPORTED) & ~np.isnan(seen.value), trimmed, np.nan)
    unsupported = (risks.upper - risks.lower)[outcome] + 0 * point
    freedom = np.minimum(freedom, freedom[reference])
    return {
        name: Component.of(parts[name], level, freedom).widened(bias + bias[reference])
        for name, bias in (("composition", trimmed + unsupported), ("confounding", trimmed))
    }
