"""A plan carried out on a table: by adjustment, by a formula or by bounds, whichever holds."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

from evenhand.errors import OptionError
from evenhand.estimate.aipw import Aipw, fit_aipw, read_estimate
from evenhand.estimate.batch import Scorer
from evenhand.estimate.bounds import Bound, ecological_bounds, estimate_bounds, find_bounds
from evenhand.estimate.estimand import ADVERSE, EVERYONE, Estimand, Population, Response
from evenhand.estimate.formula import UncountableError, estimate_formula
from evenhand.estimate.measurement.recording import Assumed
from evenhand.estimate.measurement.restored import Restoration, bounded_risks
from evenhand.estimate.populations import comparable, in_groups
from evenhand.estimate.study import Study
from evenhand.graph.adjustment import Adjustment
from evenhand.graph.formula import Formula
from evenhand.graph.identify import Hedge, remedy
from evenhand.graph.plan import Plan
from evenhand.inference import findings as f
from evenhand.inference.contrasts import Comparisons, Risks, by_error
from evenhand.inference.estimate import Estimate
from evenhand.inference.findings import Finding
from evenhand.inference.influence import InfluenceSums
from evenhand.progress import track
from evenhand.schema.audit import Identification
from evenhand.table.cases import GROUP, OUTCOME
from evenhand.table.groups import MAX_GROUPS


@dataclass(frozen=True)
class Target:
    """Which risks are wanted."""

    comparisons: Comparisons
    population: Literal["everyone", "comparable"] | int = "everyone"
    """Everyone in the compared groups, comparable people, or the members of one group."""
    response: Response = ADVERSE
    assumed: Assumed | None = None
    """Of an outcome that is not recorded as it is."""
    solver: "Callable[[Study, Plan, Target, float], Solution] | None" = None
    """For one of a family of estimands, what solves it together with the rest."""

    def populations(self, study: Study, adjustment: Adjustment) -> list[Population]:
        """One for all the groups, or one for each pair of them."""
        covariates = study.keys(adjustment.stages[0].covariates if adjustment.stages else ())
        if adjustment.confounded_late(study.question.group):
            if self.population == "everyone":
                return [EVERYONE]
            raise OptionError(
                f"In this graph {study.question.outcome} bears on who is in each group, by way of "
                "something that also bears on the decision. Only the risk for everyone can then "
                "be found. Leave `population` out."
            )
        if self.population == "everyone":
            # People in none of the compared groups may be like nobody in them.
            has_others = len(study.dataset.cases.columns[GROUP].levels or ()) > study.groups
            if not (has_others and covariates):
                return [EVERYONE]
            return [in_groups(study.nuisances, covariates, range(study.groups))]
        if self.population != "comparable":
            return [in_groups(study.nuisances, covariates, [self.population])]
        pairs = self.comparisons.pairs if study.groups > 2 else np.array([[0, 1]])
        return [comparable(study.nuisances, covariates, pair) for pair in pairs]


@dataclass(frozen=True)
class Fit:
    """One population's estimators, under do(innocent) and then do(guilty), and their sums."""

    estimators: tuple[Aipw, ...]
    sums: tuple[Callable[[], InfluenceSums], ...]
    rows: int

    @property
    def population(self) -> Population:
        return self.estimators[0].estimand.population

    @cached_property
    def risks(self) -> Estimate:
        """Shape (errors, rows)."""
        return by_error(*(read_estimate(sums(), self.rows) for sums in self.sums))


@dataclass(frozen=True)
class Solution:
    identification: Identification
    compute: Callable[[], Risks]
    fits: tuple[Fit, ...] = ()
    """Only with an adjustment."""
    obstacle: Finding | None = None
    """Only with bounds."""

    @cached_property
    def risks(self) -> Risks:
        """Computed when first read, so that several solutions can share a pass over the table."""
        return self.compute()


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
    study: Study,
    plan: Plan,
    target: Target,
    level: float,
    alongside: Sequence[Sequence[Scorer]] = ((), ()),
) -> Solution:
    """`alongside` has, for each outcome, further scores to sum with those of the risk."""
    comparisons = replace(target.comparisons, mirrored=not plan.facts.diagnostic_path)
    target = replace(target, comparisons=comparisons)
    if study.nuisances.measurement.proxies or (target.assumed and plan.facts.diagnostic_path):
        key = (_restored, (plan.sceptical or plan).route, target, level)
        return study.nuisances.cached(key, _restored, study, plan, target, level)
    route, question, obstacle = plan.route, plan.question, find_obstacle(study, plan)
    if (obstacle or isinstance(route, Formula)) and target.population != "everyone":
        raise OptionError(
            "`population` needs a risk that is found by adjustment, and this one is not. Leave "
            "that option out to see why."
        )
    if target.solver:
        return target.solver(study, plan, replace(target, solver=None), level)
    if obstacle or isinstance(route, Hedge):
        return _bounded(study, plan, target, level, obstacle)
    columns = tuple(node for node in plan.covariates if node in route.variables)
    effect = f"P({question.decision} | do({', '.join(question.causes)})) = {route}"
    if isinstance(route, Adjustment):
        fits = _adjusted(study, route, target, alongside)
        counted = study.nuisances.fitter.is_counted(study.keys(route.variables))
        return Solution(
            Identification("adjustment", effect, columns, "counted" if counted else "learned"),
            lambda: Risks.of(target.comparisons, [fit.risks for fit in fits]),
            fits,
        )
    try:
        risks = Risks.of(target.comparisons, [by_error(*_by_formula(study, route))])
    except UncountableError as error:
        bounded = _bounded(study, plan, target, level, f.FormulaUncountable(str(error)))
        return replace(bounded, identification=replace(bounded.identification, formula=effect))
    return Solution(Identification("formula", effect, columns, "counted"), lambda: risks)


def find_obstacle(study: Study, plan: Plan) -> Finding | None:
    """Why the risk can only be bounded, if so."""
    route, question = plan.route, plan.question
    if isinstance(route, Hedge):
        cure = remedy(plan.graph, [question.decision], plan.facts.acting)
        return f.HiddenCause(route.obstacle, cure)
    if plan.facts.diagnostic_path and study.outcomes_are_hidden:
        return f.OutcomesHidden(str(question.outcome))
    if adjusts_for_blank_outcomes(study, plan):
        return f.OutcomeIsBlankCovariate(str(question.outcome))
    return None if study.can_follow(route) else f.GroupsPooled(question.group, MAX_GROUPS)


def adjusts_for_blank_outcomes(study: Study, plan: Plan) -> bool:
    """An outcome's blanks often follow the decision, so they cannot be a covariate's level."""
    return (
        isinstance(plan.route, Adjustment)
        and study.dataset.tally.blank_outcome > 0
        and any(plan.question.outcome in stage.covariates for stage in plan.route.stages)
    )


def _adjusted(
    study: Study, route: Adjustment, target: Target, alongside: Sequence[Sequence[Scorer]]
) -> tuple[Fit, ...]:
    interventions, fits = study.interventions(route), []
    for population in track(target.populations(study, route), "Fitting the risks"):
        estimators = tuple(
            fit_aipw(study.nuisances, Estimand(interventions, y, target.response, population))
            for y in (0, 1)
        )
        sums = tuple(_sums(study, *each) for each in zip(estimators, alongside, strict=True))
        rows = study.groups if population.arms is None else len(population.arms)
        fits.append(Fit(estimators, sums, rows))
    return tuple(fits)


def _sums(study: Study, estimator: Aipw, more: Sequence[Scorer]) -> Callable[[], InfluenceSums]:
    """Scores are summed once, though a forecast's serve both outcomes, and rivals share many."""
    key = (estimator.weights, estimator.regressions, estimator.estimand.response, *more)
    return study.nuisances.cached(key, study.sums, estimator, *more)


def restorations(
    study: Study, plan: Plan, target: Target
) -> list[list[tuple[Restoration, Population]]]:
    """For each population, what it takes to restore the risks under each reading of the group."""
    each = []
    for reading in filter(None, (study, study.by_probabilities)):
        assumed = target.assumed or Assumed.exact(study.groups)
        fit = Restoration.of(reading, plan, assumed, target.response)
        each.append([(fit, who) for who in target.populations(reading, fit.adjustment)])
    return [list(its) for its in zip(*each, strict=True)]


def _restored(study: Study, plan: Plan, target: Target, level: float) -> Solution:
    """With stand-ins. There is no single estimate where a range is assumed."""
    assumed, question = target.assumed or Assumed.exact(study.groups), plan.question
    fit = Restoration.of(study, plan, assumed, target.response)
    columns = tuple(node for node in plan.covariates if node in fit.adjustment.variables)
    if not study.tells_groups_apart:
        doubted = fit.sets_outcome and (target.assumed or study.dataset.tally.blank_outcome)
        risks = Risks.unknown(target.comparisons)
        if not (columns or doubted):
            ends = [ecological_bounds(study, y if fit.sets_outcome else None) for y in (0, 1)]
            risks = Risks.of(target.comparisons, [by_error(*ends)])
        return Solution(Identification("bounds"), lambda: risks, obstacle=f.GroupsIndistinct())
    each = [bounded_risks(its, assumed, level) for its in restorations(study, plan, target)]
    obstacle: Finding | None = None
    if fit.sets_outcome and study.outcomes_are_hidden and not assumed.odds:
        obstacle = f.OutcomesHidden(str(question.outcome))
    elif fit.sets_outcome and assumed.is_range:
        obstacle = f.RangeAssumed(str(question.outcome))

    def compute() -> Risks:
        unknown = np.array(obstacle is not None)
        return Risks.of(target.comparisons, [it().without_points(unknown) for it in each])

    effect = f"P({question.decision} | do({', '.join(question.causes)})) = {fit.adjustment}"
    estimator: Literal["counted", "learned"] = "counted" if fit.law.is_counted else "learned"
    return Solution(Identification("adjustment", effect, columns, estimator), compute, (), obstacle)


def _by_formula(study: Study, formula: Formula) -> tuple[Estimate, Estimate]:
    study = study.of_sample
    keys = {node: study.key(node) for node in (*formula.variables, *formula.do)}
    batch, measurement = study.nuisances.training, study.nuisances.measurement
    cases = batch.cases
    weighted = OUTCOME in keys.values() and measurement.missingness
    if weighted and not measurement.unverifiable(batch).any():
        batch = measurement.for_scoring(batch)
        factor = measurement.fitting_weight(batch)
        cases = batch.cases.reweighted(factor).take(factor > 0)
    return estimate_formula(formula, cases, keys, study.question, study.groups)


def _bounded(
    study: Study, plan: Plan, target: Target, level: float, obstacle: Finding | None
) -> Solution:
    study = study.of_sample
    found = find_bounds(plan, outcome_can_be_set=not study.dataset.tally.blank_outcome)
    bounds = [bound for bound in found if study.can_follow(bound.route)]
    if _may_keep_to_the_compared(plan, bounds):
        study = study.of_compared_groups
    used = {node for bound in bounds for node in bound.route.variables}
    columns = tuple(
        node
        for node in study.dataset.tally.blank_shares
        if node in used and node == study.key(node)
    )
    estimate = by_error(*(estimate_bounds(study, bounds, outcome, level) for outcome in (0, 1)))
    risks = Risks.of(target.comparisons, [estimate])
    return Solution(Identification("bounds", columns=columns), lambda: risks, obstacle=obstacle)


def _may_keep_to_the_compared(plan: Plan, bounds: Sequence[Bound]) -> bool:
    """An adjustment still holds given that A is one of some groups, unless Y bears on A."""
    group, outcome = plan.question.group, plan.question.outcome
    comes_first = outcome is None or not plan.graph.path(outcome, group)
    return comes_first and all(isinstance(it.route, Adjustment) for it in bounds)
