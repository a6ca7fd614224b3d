"""One graph's answer on one table: the risks, and a verdict that nothing passes by assumption."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from evenhand.audits.attrition import Subpopulation, despite_attrition
from evenhand.estimate.batch import Scorer
from evenhand.estimate.solution import Solution, Target, solve
from evenhand.estimate.study import Study
from evenhand.graph.plan import Plan
from evenhand.inference import findings as f
from evenhand.inference.contrasts import Risks
from evenhand.inference.tabulate import gap_rows
from evenhand.inference.verdict import Judgement, PairVerdict, judge
from evenhand.schema.audit import Gap, Standard
from evenhand.table import DECISION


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
    """The risks under other treatments of blank covariates, which the intervals must cover too."""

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
    among: Subpopulation | None = None,
) -> Answer:
    """`alongside` has, for each outcome, further scores to sum with those of the risk.

    `among` says whom the target is about, if only some of the table's people.
    """
    found = _answer(study, plan, target, standard, among, alongside)
    dataset = study.dataset
    columns = {*found.solution.identification.columns, *found.tested.identification.columns}
    undeclared = columns.difference(dataset.blank_as_level)
    blank = [name for name, it in dataset.tally.blank_shares.items() if it and name in undeclared]
    if not blank:
        return found
    complete, weighted = (study.of_complete_rows(blank, it) for it in (False, True))
    if complete is None or weighted is None:
        return replace(found, judgement=found.judgement.doubting(f.Doubt("no complete row")))
    lost = [_answer(it, plan, target, standard, among) for it in (complete, weighted)]
    judgement = _reconciled(found.judgement, lost)
    return replace(
        found,
        judgement=judgement,
        blanks=Blanks(blank, found, lost, complete, judgement),
        readings=tuple(it.solution.risks for it in lost),
    )


def _answer(
    study: Study,
    plan: Plan,
    target: Target,
    standard: Standard,
    among: Subpopulation | None,
    alongside: Sequence[Sequence[Scorer]] = ((), ()),
) -> Answer:
    solution = solve(study, plan, target, standard.level, alongside)
    tested = solve(study, plan.sceptical, target, standard.level) if plan.sceptical else solution
    judgement = judge(tested.risks, standard, identified=tested.obstacle is None)
    if np.ptp(study.dataset.cases[DECISION]) == 0:
        judgement = judgement.doubting(f.Doubt("one decision"))
    judgement = despite_attrition(judgement, tested.risks, study.dataset, among)
    if not plan.sceptical:
        return Answer(plan, solution, tested, judgement)
    refuted = judgement.verdict == "violated"
    doubted = judgement.doubting(f.Doubt("graph refuted"), lambda p: p.verdict == "satisfied")
    if doubted.verdict != "satisfied":
        arrow = plan.question.group, plan.question.decision
        doubted = replace(doubted, reason=f.GraphUnconfirmed(arrow, refuted, judgement.reason))
    return Answer(plan, solution, tested, doubted, refuted)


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
    others = [it.judgement for it in lost]

    def is_shown(pair: PairVerdict) -> bool:
        same = (other.on(pair.group, pair.other, pair.error) for other in others)
        return pair.shown and all(it.shown and it.group == pair.group for it in same)

    pairs = tuple(replace(pair, shown=is_shown(pair)) for pair in judgement.pairs)
    return replace(judgement, pairs=pairs)
