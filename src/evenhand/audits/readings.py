"""The same records under another account of what causes what, at the least cost."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from evenhand.audits.answer import Answer, answer
from evenhand.audits.disclosure import Disclosure
from evenhand.audits.problem import Problem
from evenhand.estimate.screening import screened_shifts
from evenhand.estimate.solution import Target, columns_for
from evenhand.estimate.study import Study
from evenhand.graph.adjustment import Adjustment
from evenhand.graph.graph import Graph
from evenhand.graph.plan import Plan
from evenhand.graph.roles import Roles
from evenhand.inference import findings as f
from evenhand.inference.ranking import compared_group, ranked_pairs
from evenhand.inference.verdict import Judgement, PairVerdict
from evenhand.schema.audit import Gap, Rival, Turn, Verdict

MOST_REFITS = 20
MOST_UNASKED_REFITS = 3
REFITTED_COLUMNS = 100
"""Refits times covariates in an explained audit: each of 10 covariates, or the top 2 of 50."""
LEAST_SHIFT = 2.0
"""Standard errors. From an interval inside the tolerance to one outside it is about 4."""


@dataclass(frozen=True)
class Reading:
    answer: Answer
    judgement: Judgement
    """Without the pairs that are withheld."""

    @property
    def verdict(self) -> Verdict:
        return self.judgement.verdict

    def as_rival(self, name: str) -> Rival:
        return Rival(name, self.verdict, self.answer.gaps())

    def as_turn(
        self, assumption: Literal["evidence", "confounder", "arrow", "blanks"], column: str
    ) -> Turn:
        if (lead := leading_pair(self.judgement)) is None:
            return Turn(assumption, column, self.verdict, None)
        group = compared_group(lead, self.judgement.reference)
        (gap,) = (it for it in self.answer.gaps() if (it.group, it.error) == (group, lead.error))
        return Turn(assumption, column, self.verdict, gap.estimate, group, lead.error)


class Reader:
    """Answers from the cases and nuisances of the audit's own study, wherever they suffice."""

    def __init__(
        self, problem: Problem, study: Study, target: Target, disclosure: Disclosure, given: Answer
    ) -> None:
        self.problem, self.study, self.target, self.disclosure = problem, study, target, disclosure
        self.given = self._reading(given)
        self._readings = {_method(given.plan): self.given}

    def under(self, causes: Graph | Roles) -> Reading:
        plan = self.problem.plan_for(causes)
        if _method(plan) not in self._readings:
            self._readings[_method(plan)] = self._read(plan)
        return self._readings[_method(plan)]

    def _read(self, plan: Plan) -> Reading:
        study, spec = self.study, self.problem.spec
        if not study.has(columns_for(plan, bool(study.dataset.tally.blank_outcome))):
            study = self.problem.study_for(plan)
        if study.dataset.sample and spec.roles and not spec.explain:
            # A pass that holds on a large table's sample needs no further scan.
            trial = self._reading(answer(study.of_sample, plan, self.target, spec.standard()))
            if trial.verdict == self.given.verdict:
                return trial
        return self._reading(answer(study, plan, self.target, spec.standard()))

    def _reading(self, found: Answer) -> Reading:
        disclosure = self.disclosure.under(found.plan.facts.diagnostic_path is not None)
        return Reading(found, disclosure.judged(found.judgement))


def _method(plan: Plan) -> object:
    """Equal for plans that come to the same estimate."""
    route = plan.route if isinstance(plan.route, Adjustment) else plan.graph
    return route, plan.sceptical and _method(plan.sceptical)


def leading_pair(judgement: Judgement, comparable: Sequence[Gap] = ()) -> PairVerdict | None:
    """The pair with the reference that a finding is about. None if all of those are withheld."""
    shown = [pair for pair in judgement.pairs if not isinstance(pair.reason, f.TooFewToShow)]
    ranked = ranked_pairs(shown, judgement.reference, judgement.standard.errors, comparable)
    return next(iter(ranked.values()), None)


def worth_refitting(study: Study, plan: Plan, names: Sequence[str], explain: bool) -> list[str]:
    """The covariates to try one at a time, in their own order: all, or those that matter most."""
    names = [name for name in names if study.has([name])]
    is_learned = study.nuisances.fitter.is_cross_fitted
    most, least = MOST_REFITS, 0.0
    if is_learned and explain:
        most = min(max(REFITTED_COLUMNS // max(len(plan.covariates), 1), 2), MOST_REFITS)
    elif is_learned:
        most, least = MOST_UNASKED_REFITS, LEAST_SHIFT
    if len(names) <= (1 if least else most):
        return names
    every = list(dict.fromkeys([*names, *(it for it in plan.covariates if study.has([it]))]))
    shifts = screened_shifts(study, every, plan.facts.diagnostic_path is not None)
    chosen = [name for name, shift in shifts.items() if name in names and shift >= least][:most]
    return [name for name in names if name in chosen]


def leaving_out(plan: Plan, name: str) -> Plan:
    """The plan of an auditor who had missed a covariate."""
    assert isinstance(plan.route, Adjustment)
    stages = tuple(
        replace(stage, covariates=tuple(it for it in stage.covariates if it != name))
        for stage in plan.route.stages
    )
    return replace(plan, route=replace(plan.route, stages=stages))
