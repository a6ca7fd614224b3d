"""The three parts of a seen gap, which turn on M = P(C=1 | do(group), outcome)."""

from dataclasses import dataclass

import numpy as np

from evenhand.estimate.batch import Batch
from evenhand.estimate.sequential import Event, Sequential, fit_sequential
from evenhand.estimate.study import Study
from evenhand.graph.adjustment import Adjustment, find_adjustment
from evenhand.graph.plan import Plan
from evenhand.inference.influence import Scores, Sums
from evenhand.inference.rates import Rates
from evenhand.inference.tabulate import Piece, split_seen_gap

_BOTH = "\0decision and outcome"
_MOST_WITHOUT_OVERLAP = 0.25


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

    guilty: Sequential
    adverse: tuple[Sequential, ...]
    """The adverse decision together with each outcome."""

    @staticmethod
    def fit(study: Study, adjustment: Adjustment) -> "GroupEffects":
        def effect(decision: int | None, outcome: int) -> Sequential:
            return fit_sequential(
                study, adjustment, 0, Event(decision, outcome, None, study.verification)
            )

        return GroupEffects(effect(None, 1), (effect(1, 0), effect(1, 1)))

    def scores(self, outcome: int, batch: Batch) -> Scores:
        """To be summed with those of the risk under this outcome."""
        guilty, members = self.guilty.influence(batch), batch.members(self.guilty.weighting.groups)
        event = self.adverse[outcome].event
        return {
            "adverse among actual": self.adverse[outcome].influence(batch),
            "actual": guilty if outcome else 1 - guilty,
            "adverse among seen": members * event(batch),
            "seen": members * event.verification.indicator(batch, outcome),
            "group lost": self.guilty.weighting(batch)[-1].lost,
        }

    def total_scores(self, batch: Batch) -> Scores:
        """Those of P(C=1 | do(group)), for `read_rates`."""
        weights = self.guilty.weighting(batch)[-1]
        total = self.adverse[0].influence(batch) + self.adverse[1].influence(batch)
        return {
            "risk": total,
            "below": weights.lost,
            "above": weights.lost,
            "weight": weights.weight,
        }


def read_parts(sums: Sums | None, rates: Rates, reference: int, level: float) -> dict[str, Piece]:
    """Composition and confounding under one outcome: wider for want of overlap, NaN if unknown."""
    if sums is None or "actual" not in sums.blocks:
        unknown = Piece(np.nan * rates.point, np.nan * rates.point)
        return {"composition": unknown, "confounding": unknown}
    lost = (sums.mean("group lost") / sums.mean("actual")).value
    among_actual = sums.mean("adverse among actual") / sums.mean("actual")
    seen = sums.mean("adverse among seen") / sums.mean("seen")
    risk = sums.mean("risk")
    parts = split_seen_gap(
        risk[np.arange(len(lost)) % len(risk.value)], among_actual, seen, reference
    )
    lost = np.where((lost <= _MOST_WITHOUT_OVERLAP) & ~np.isnan(seen.value), lost, np.nan)
    unsupported = np.where(np.isnan(rates.point), np.nan, rates.upper - rates.lower)
    freedom = np.minimum(rates.freedom, rates.freedom[reference])
    return {
        name: Piece.of(parts[name], level, freedom).widened(slack + slack[reference])
        for name, slack in (("composition", lost + unsupported), ("confounding", lost))
    }
