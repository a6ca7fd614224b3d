"""A plan carried out on a table: by adjustment, by a formula or by bounds, whichever holds."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from evenhand.estimate.batch import Scorer
from evenhand.estimate.bounds import bounded_rates, find_bounds
from evenhand.estimate.formula import UncountableError, formula_rates
from evenhand.estimate.sequential import Sequential, fit_sequential, read_rates
from evenhand.estimate.study import Study
from evenhand.graph.adjustment import Adjustment
from evenhand.graph.formula import Formula
from evenhand.graph.identify import Hedge, remedy
from evenhand.graph.plan import Plan
from evenhand.inference.influence import Sums
from evenhand.inference.rates import Rates
from evenhand.inference.tabulate import by_error
from evenhand.inference.verdict import Risks
from evenhand.progress import track
from evenhand.schema.audit import Identification
from evenhand.table.cases import OUTCOME
from evenhand.table.groups import MAX_GROUPS


@dataclass(frozen=True)
class Solution:
    """Everything comes in twos: under do(innocent), then under do(guilty)."""

    identification: Identification
    rates: tuple[Rates, ...]
    fitted: tuple[Sequential, ...] = ()
    sums: tuple[Sums, ...] = ()
    """These two come only with an adjustment."""

    @cached_property
    def risks(self) -> Risks:
        return by_error(*self.rates)


def columns_for(plan: Plan, blank_outcomes: bool) -> tuple[str, ...]:
    """The covariates that `solve` may read, those of the bounds that it may fall back on too."""
    needed = set(plan.covariates)
    for each in filter(None, (plan, plan.sceptical)):
        if blank_outcomes or not isinstance(each.route, Adjustment):
            for bound in find_bounds(each, outcome_can_be_set=not blank_outcomes):
                needed.update(bound.route.variables)
    needed -= {*plan.question.causes, plan.question.decision}
    return tuple(node for node in plan.graph.nodes if node in needed)


def solve(
    study: Study, plan: Plan, level: float, alongside: Sequence[Sequence[Scorer]] = ((), ())
) -> Solution:
    """`alongside` has, for each outcome, further scores to sum with those of the risk."""
    route, question = plan.route, plan.question
    if isinstance(route, Hedge):
        measure = remedy(plan.graph, [question.decision], plan.facts.acting)
        return _bounded(study, plan, level, route.obstacle, measure)
    if plan.facts.diagnostic_path and study.outcomes_are_hidden:
        obstacle = (
            f"{question.outcome} is recorded only after one decision, or only for some kinds of "
            "people, so nobody can stand in for the rest."
        )
        measure = f"Record {question.outcome} for a random sample of those who now go without it."
        return _bounded(study, plan, level, obstacle, measure)
    if adjusts_for_blank_outcomes(study, plan):
        obstacle = f"The risk must be adjusted for {question.outcome}, which is blank in some rows."
        return _bounded(study, plan, level, obstacle, f"Record {question.outcome} for everybody.")
    if not study.can_follow(route):
        obstacle = f"The risk sums over every group of {question.group}, and they are too many."
        measure = f"Merge the groups that are not compared, so that {MAX_GROUPS} or fewer remain."
        return _bounded(study, plan, level, obstacle, measure)
    columns = tuple(node for node in plan.covariates if node in route.variables)
    effect = f"P({question.decision} | do({', '.join(question.causes)})) = {route}"
    if isinstance(route, Adjustment):
        return _adjusted(study, route, Identification("adjustment", effect, columns), alongside)
    try:
        rates = _by_formula(study, route)
    except UncountableError as error:
        bounded = _bounded(study, plan, level, str(error), None)
        return replace(bounded, identification=replace(bounded.identification, formula=effect))
    return Solution(Identification("formula", effect, columns, "counted"), rates)


def adjusts_for_blank_outcomes(study: Study, plan: Plan) -> bool:
    """An outcome's blanks often follow the decision, so they cannot be a covariate's level."""
    return (
        isinstance(plan.route, Adjustment)
        and study.dataset.tally.blank_outcome > 0
        and any(plan.question.outcome in stage.covariates for stage in plan.route.stages)
    )


def _adjusted(
    study: Study,
    route: Adjustment,
    identification: Identification,
    alongside: Sequence[Sequence[Scorer]],
) -> Solution:
    fitted = tuple(
        fit_sequential(study, route, outcome) for outcome in track((0, 1), "Fitting the risks")
    )
    totals = study.total({y: [fitted[y], *alongside[y]] for y in (0, 1)})
    sums = (totals[0], totals[1])
    counted = study.fits.is_counted(study.keys(route.variables))
    return Solution(
        replace(identification, estimator="counted" if counted else "learned"),
        tuple(read_rates(each, study.groups) for each in sums),
        fitted,
        sums,
    )


def _by_formula(study: Study, formula: Formula) -> tuple[Rates, ...]:
    study = study.of_sample
    keys = {node: study.key(node) for node in (*formula.variables, *formula.do)}
    cases, verification = study.fits.cases, study.verification
    if (
        OUTCOME in keys.values()
        and verification.recorded
        and not verification.unverifiable(study.batch).any()
    ):
        batch = verification.cautious(study.batch)
        factor = verification.factor(batch)
        cases = batch.cases.reweighted(factor).take(factor > 0)
    return formula_rates(formula, cases, keys, study.question, study.groups)


def _bounded(
    study: Study, plan: Plan, level: float, obstacle: str, measure: str | None
) -> Solution:
    study = study.of_sample
    found = find_bounds(plan, outcome_can_be_set=not study.dataset.tally.blank_outcome)
    bounds = [bound for bound in found if study.can_follow(bound.route)]
    used = {node for bound in bounds for node in bound.route.variables}
    columns = tuple(
        node
        for node in study.dataset.tally.blank_shares
        if node in used and node == study.key(node)
    )
    return Solution(
        Identification("bounds", columns=columns, obstacle=obstacle, remedy=measure),
        tuple(bounded_rates(study, bounds, outcome, level) for outcome in (0, 1)),
    )
