"""One graph's answer on one table: the risks, and a verdict that nothing passes by assumption."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from evenhand.audits.attrition import Attrition
from evenhand.estimate.batch import Scorer
from evenhand.estimate.raking import Raking
from evenhand.estimate.solution import Solution, Target, solve
from evenhand.estimate.study import Study
from evenhand.graph.plan import Plan
from evenhand.inference import findings as f
from evenhand.inference.contrasts import Risks
from evenhand.inference.tabulate import gap_rows
from evenhand.inference.verdict import Judgement, PairVerdict, judge
from evenhand.schema.audit import Gap, Standard
from evenhand.table import DECISION
from evenhand.table.levels import Stratum


@dataclass(frozen=True)
class Answer:
    plan: Plan
    solution: Solution
    tested: Solution
    """The solution that the verdict comes from."""
    judgement: Judgement
    refuted: bool = False
    """Whether the data show a gap that the graph rules out."""
    blanks: "Blanks | None" = None
    readings: tuple[Risks, ...] = ()
    """The risks under other treatments of blanks, which the intervals must cover too."""
    attrition: Attrition | None = None

    def gaps(self, seen: Risks | None = None) -> tuple[Gap, ...]:
        return gap_rows(
            self.solution.risks,
            self.judgement,
            self.judgement.standard.level,
            seen=seen,
            equal=self.plan.sceptical is not None,
            readings=self.readings,
        )


@dataclass(frozen=True)
class Blanks:
    """The readings of covariates whose blanks the system is not known to have seen."""

    columns: Sequence[str]
    as_level: Answer
    lost: Sequence[Answer]
    """On the complete rows, and on those weighted to stand for all."""
    complete: Study
    reconciled: Judgement


def answer(
    study: Study,
    plan: Plan,
    target: Target,
    standard: Standard,
    alongside: Sequence[Sequence[Scorer]] = ((), ()),
    stratum: Stratum | None = None,
) -> Answer:
    """`alongside` has, for each outcome, further scores to sum with those of the risk.

    `stratum` says whom the target is about, if only some of the table's people.
    """
    attrition = Attrition.of(study, plan, target, standard.level, stratum)
    found = _answer(study, plan, target, standard, attrition, alongside)
    if attrition and attrition.raking:
        raked = study.nuisances.cached(attrition.raking, _raked, study, attrition.raking)
        found = _despite_shift(found, _answer(raked, plan, target, standard, attrition))
    dataset = study.dataset
    columns = {*found.solution.identification.columns, *found.tested.identification.columns}
    undeclared = columns.difference(dataset.blank_as_level)
    blank = [name for name, it in dataset.tally.blank_shares.items() if it and name in undeclared]
    if not blank:
        return found
    complete, weighted = (study.of_complete_rows(blank, it) for it in (False, True))
    if complete is None or weighted is None:
        return replace(found, judgement=found.judgement.doubting(f.Doubt("no complete row")))
    lost = [_answer(it, plan, target, standard, attrition) for it in (complete, weighted)]
    judgement = _reconciled(found.judgement, lost)
    return replace(
        found,
        judgement=judgement,
        blanks=Blanks(blank, found, lost, complete, judgement),
        readings=(*(it.solution.risks for it in lost), *found.readings),
    )


def _answer(
    study: Study,
    plan: Plan,
    target: Target,
    standard: Standard,
    attrition: Attrition | None,
    alongside: Sequence[Sequence[Scorer]] = ((), ()),
) -> Answer:
    solution = solve(study, plan, target, standard.level, alongside)
    tested = solve(study, plan.sceptical, target, standard.level) if plan.sceptical else solution
    judgement = judge(tested.risks, standard, identified=tested.obstacle is None)
    if np.ptp(study.dataset.cases[DECISION]) == 0:
        judgement = judgement.doubting(f.Doubt("one decision"))
    readings: tuple[Risks, ...] = ()
    if attrition:
        judgement = attrition.judged(judgement, tested.risks)
        readings = (attrition.bounded(solution.risks),)
    found = Answer(plan, solution, tested, judgement, readings=readings, attrition=attrition)
    if not plan.sceptical:
        return found
    refuted = judgement.verdict == "violated"
    doubted = judgement.doubting(f.Doubt("graph refuted"), lambda p: p.verdict == "satisfied")
    if doubted.verdict != "satisfied":
        arrow = plan.question.group, plan.question.decision
        doubted = replace(doubted, reason=f.GraphUnconfirmed(arrow, refuted, judgement.reason))
    return replace(found, judgement=doubted, refuted=refuted)


def _raked(study: Study, raking: Raking) -> Study:
    return study.on(study.dataset.changed(raking))


def _despite_shift(found: Answer, raked: Answer) -> Answer:
    """A finding on those with a decision must hold when they are weighted to stand for all."""
    doubt = f.Doubt("blank decisions follow a confounder")
    judgement = found.judgement.doubting(doubt, raked.judgement.agrees_on)
    return replace(
        found,
        judgement=judgement.shown_only_if([raked.judgement]),
        refuted=found.refuted and raked.refuted,
        readings=(*found.readings, raked.solution.risks, *raked.readings),
    )


def _leaning(solution: Solution, standard: Standard) -> Judgement:
    """The verdicts if these estimates had no sampling error."""
    risks = solution.risks
    return judge(replace(risks, by_pair=risks.by_pair.with_more_people(1e12)), standard)


def _reconciled(as_level: Judgement, lost: Sequence[Answer]) -> Judgement:
    """The data cannot tell why a covariate is blank, so a verdict must hold under each reading.

    As a level, a blank is exact if the system saw it. If the value was lost later, the complete
    rows are right where the loss followed the covariates, and the weighted ones where it followed
    the decision. Each must agree in its estimate, and a pass needs the complete rows' pass too.
    """
    complete, weighted = (_leaning(it.tested, as_level.standard) for it in lost)

    def upheld(pair: PairVerdict) -> bool:
        return (lost[0].judgement if pair.verdict == "satisfied" else complete).agrees_on(pair)

    judgement = as_level.doubting(f.Doubt("complete rows"), upheld)
    judgement = judgement.doubting(f.Doubt("blanks follow the decision"), weighted.agrees_on)
    return judgement.shown_only_if([it.judgement for it in lost])
