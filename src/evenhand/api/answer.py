"""One graph's answer on one table: the risks, and a verdict that nothing passes by assumption."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from evenhand.api.inquiry import Inquiry
from evenhand.estimate.batch import Scorer
from evenhand.estimate.risks import Solution, columns_for, solve
from evenhand.estimate.study import Study
from evenhand.graph.plan import Plan
from evenhand.inference.rates import Rates
from evenhand.inference.tabulate import by_error, find_group, gap_rows
from evenhand.inference.verdict import Judgement, Risks, judge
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


def read_for(inquiry: Inquiry, plan: Plan, also: Sequence[str] = ()) -> Study:
    study = inquiry.study([*columns_for(plan, blank_outcomes=False), *also])
    if study.dataset.tally.blank_outcome:
        needed = [*columns_for(plan, blank_outcomes=True), *also]
        if not all(key in study.dataset.cases.columns for key in study.keys(needed)):
            return inquiry.study(needed)
    return study


def reference_of(inquiry: Inquiry, study: Study) -> int:
    reference = inquiry.request.reference
    return 0 if reference is None else find_group(reference, study.dataset.groups)


def answer(
    study: Study,
    plan: Plan,
    standard: Standard,
    reference: int,
    alongside: Sequence[Sequence[Scorer]] = ((), ()),
) -> Answer:
    found = _answer(study, plan, standard, reference, alongside)
    shares = study.dataset.tally.blank_shares
    columns = {*found.solution.identification.columns, *found.tested.identification.columns}
    blank = [name for name in shares if name in columns and shares[name] > 0]
    if not blank:
        return found
    complete = study.of_complete_rows(blank)
    if complete is None:
        return replace(found, judgement=found.judgement.doubting("every row has a blank covariate"))
    again = _answer(complete, plan, standard, reference)
    judgement = _reconciled(found.judgement, again, study.dataset.groups)
    # Blanks that follow the decision bias both readings so far, and in the same direction.
    balanced = _answer(study.balanced_for_blanks(blank), plan, standard, reference)
    return replace(
        found,
        judgement=judgement.doubting(
            "that may come from covariates being blank more often after one decision",
            _leaning(balanced.tested, study.dataset.groups, standard).agrees_on,
        ),
        complete_rows=as_rival("rows without a blank covariate", again, study, standard, reference),
        readings=(again.solution.risks, balanced.solution.risks),
    )


def as_rival(name: str, found: Answer, study: Study, standard: Standard, reference: int) -> Rival:
    return Rival(name, found.judgement.verdict, _gaps(found, study, standard, reference))


def _gaps(found: Answer, study: Study, standard: Standard, reference: int) -> tuple[Gap, ...]:
    unseen = by_error(*[Rates.unknown(study.groups)] * 2)
    equal = found.plan.sceptical is not None
    return gap_rows(
        study.dataset.groups, reference, found.solution.risks, unseen, standard.level, equal=equal
    )


def _answer(
    study: Study,
    plan: Plan,
    standard: Standard,
    reference: int,
    alongside: Sequence[Sequence[Scorer]] = ((), ()),
) -> Answer:
    solution = solve(study, plan, standard.level, alongside)
    tested = solve(study, plan.sceptical, standard.level) if plan.sceptical else solution
    bounded = tested.identification.method == "bounds"
    doubt = "not identified, and its bounds allow both a gap and none" if bounded else ""
    judgement = judge(study.dataset.groups, tested.risks, standard, reference, doubt)
    if np.ptp(study.dataset.cases[DECISION]) == 0:
        judgement = judgement.doubting("everybody got the same decision, which shows nothing")
    if not plan.sceptical:
        return Answer(plan, solution, tested, judgement)
    refuted = judgement.verdict == "violated"
    doubted = judgement.doubting("the data refute the graph", lambda p: p.verdict == "satisfied")
    if doubted.verdict != "satisfied":
        arrow = f"{plan.question.group} -> {plan.question.decision}"
        finding = "refute it" if refuted else "fail to confirm it"
        said = f"The graph makes the gap 0, but the data {finding} once {arrow} is allowed."
        doubted = replace(doubted, reason=f"{said} {judgement.reason}")
    return Answer(plan, solution, tested, doubted, refuted)


def _leaning(solution: Solution, groups: Sequence[str], standard: Standard) -> Judgement:
    """The verdicts if these estimates had no sampling error."""
    certain = {error: rates.with_more_people(1e12) for error, rates in solution.risks.items()}
    return judge(groups, certain, standard)


def _reconciled(judgement: Judgement, complete: Answer, groups: Sequence[str]) -> Judgement:
    """Blanks leave some confounding, so a verdict stands only if the complete rows bear it out.

    A pass needs their pass. A violation needs at least their estimate outside the tolerance.
    """
    leaning = _leaning(complete.tested, groups, judgement.standard)
    return judgement.doubting(
        "the rows without a blank covariate do not bear that out",
        lambda pair: (complete.judgement if pair.verdict == "satisfied" else leaning).agrees_on(
            pair
        ),
    )
