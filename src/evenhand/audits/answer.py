"""One graph's answer on one table: the risks, and a verdict that nothing passes by assumption."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from evenhand.estimate.batch import Scorer
from evenhand.estimate.solution import Solution, Target, solve
from evenhand.estimate.study import Study
from evenhand.graph.plan import Plan
from evenhand.inference import findings as f
from evenhand.inference.contrasts import Risks
from evenhand.inference.tabulate import gap_rows
from evenhand.inference.verdict import Judgement, PairVerdict, judge
from evenhand.schema.audit import Gap, Rival, Standard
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
    complete_rows: Rival | None = None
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

    def as_rival(self, name: str) -> Rival:
        return Rival(name, self.judgement.verdict, replace(self, readings=()).gaps())


def answer(
    study: Study,
    plan: Plan,
    target: Target,
    standard: Standard,
    alongside: Sequence[Sequence[Scorer]] = ((), ()),
) -> Answer:
    """`alongside` has, for each outcome, further scores to sum with those of the risk."""
    found = _answer(study, plan, target, standard, alongside)
    shares = study.dataset.tally.blank_shares
    columns = {*found.solution.identification.columns, *found.tested.identification.columns}
    blank = [name for name in shares if name in columns and shares[name] > 0]
    if not blank:
        return found
    complete = study.of_complete_rows(blank)
    if complete is None:
        return replace(found, judgement=found.judgement.doubting(f.Doubt("no complete row")))
    again = _answer(complete, plan, target, standard)
    judgement = _reconciled(found.judgement, again)
    # Blanks that follow the decision bias both readings so far, and in the same direction.
    balanced = _answer(study.balanced_for_blanks(blank), plan, target, standard)
    return replace(
        found,
        judgement=judgement.doubting(
            f.Doubt("blanks follow the decision"), _leaning(balanced.tested, standard).agrees_on
        ),
        complete_rows=again.as_rival("rows without a blank covariate"),
        readings=(again.solution.risks, balanced.solution.risks),
    )


def _answer(
    study: Study,
    plan: Plan,
    target: Target,
    standard: Standard,
    alongside: Sequence[Sequence[Scorer]] = ((), ()),
) -> Answer:
    solution = solve(study, plan, target, standard.level, alongside)
    tested = solve(study, plan.sceptical, target, standard.level) if plan.sceptical else solution
    judgement = judge(tested.risks, standard, identified=tested.obstacle is None)
    if np.ptp(study.dataset.cases[DECISION]) == 0:
        judgement = judgement.doubting(f.Doubt("one decision"))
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


def _reconciled(judgement: Judgement, complete: Answer) -> Judgement:
    """Blanks leave some confounding, so a verdict stands only if the complete rows bear it out.

    A pass needs their pass. A violation needs at least their estimate outside the tolerance.
    """
    leaning = _leaning(complete.tested, judgement.standard)

    def upheld(pair: PairVerdict) -> bool:
        return (complete.judgement if pair.verdict == "satisfied" else leaning).agrees_on(pair)

    return judgement.doubting(f.Doubt("complete rows"), upheld)
