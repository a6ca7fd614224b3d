"""Bounds on a risk that is not identified (Manski 1990), from each intervention that is.

Whoever already has the group and outcome in question shows their decision. So with `rest` for the
part that is not intervened on, the risk lies between P(C=1, rest | do) and 1 - P(C=0, rest | do).
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from evenhand.arrays import Floats, indicator
from evenhand.estimate.aipw import fit_aipw, read_estimate
from evenhand.estimate.batch import Batch
from evenhand.estimate.estimand import Estimand, Event
from evenhand.estimate.formula import UncountableError, estimate_formula
from evenhand.estimate.measurement.proxies import PROBABILITY, keys_of
from evenhand.estimate.study import Study
from evenhand.graph.adjustment import Adjustment
from evenhand.graph.formula import Formula
from evenhand.graph.graph import Question
from evenhand.graph.plan import Plan, Route, find_route
from evenhand.inference.estimate import Estimate
from evenhand.inference.influence import Scores
from evenhand.table.cases import Column

_EVENT = "\0event"


@dataclass(frozen=True)
class Bound:
    route: Route
    rest: tuple[str, ...]
    """The causes that are watched rather than set."""


def find_bounds(plan: Plan, outcome_can_be_set: bool) -> Iterator[Bound]:
    acting, question = plan.facts.acting, plan.question
    settable = [cause for cause in acting if outcome_can_be_set or cause == question.group]
    available = (
        plan.available - {question.decision} - (set() if outcome_can_be_set else {question.outcome})
    )
    for causes in ((), *combinations(settable, 1)):
        rest = tuple(cause for cause in acting if cause not in causes)
        graph = plan.graph.with_arrows_into(_EVENT, [question.decision, *rest])
        route = find_route(graph, causes, _EVENT, available)
        if isinstance(route, Adjustment | Formula):
            yield Bound(route, rest)


def estimate_bounds(study: Study, bounds: list[Bound], outcome: int, level: float) -> Estimate:
    """The tightest of the bounds, at each end and for each group."""
    lowers, uppers = [Estimate.unknown(study.groups)], [Estimate.unknown(study.groups)]
    for bound in bounds:
        try:
            ends = [_joint_probability(study, bound, decision, outcome) for decision in (1, 0)]
        except UncountableError:
            continue
        lowers.append(ends[0])
        uppers.append(ends[1])
    low, low_variance, low_size, low_freedom = _highest(lowers, level)
    spared, high_variance, high_size, high_freedom = _highest(uppers, level)
    # The ends come from separate sums, so take the correlation that widens a gap most.
    deviation = np.sqrt(np.concatenate([low_variance, high_variance])) * np.repeat(
        [1, -1], study.groups
    )
    lower, upper = np.sort([low, 1 - spared], axis=0)
    size, freedom = np.minimum(low_size, high_size), np.minimum(low_freedom, high_freedom)
    return Estimate(np.nan * lower, lower, upper, np.outer(deviation, deviation), size, freedom)


def ecological_bounds(study: Study, outcome: int | None) -> Estimate:
    """On P(C=1 | A=a, Y=outcome), from group probabilities b alone (Duncan and Davis 1953).

    With E_c the event that C=c and Y=outcome, P(A=a, E_c) is at least E[s (E_c + b - 1)] and at
    most E[t b + (1 - t) E_c], for any s and t that are 0 or 1 by b. They are tightest with
    s = 1[e + b > 1] and t = 1[b < e], where e = P(E_c | b); an error in e only loosens them.
    """
    nuisances = study.nuisances
    keys = keys_of(study.dataset.cases, PROBABILITY)[: study.groups]
    events = [Event(decision, outcome) for decision in (0, 1)]
    fitted = [[nuisances.fitter.mean(it(nuisances.training), [k]) for k in keys] for it in events]

    def scores(batch: Batch) -> Scores:
        b, found = np.array([batch.cases[key] for key in keys]), {}
        for decision, (event, regressions) in enumerate(zip(events, fitted, strict=True)):
            happened, e = event(batch), np.concatenate([batch.predict(it) for it in regressions])
            found[f"least {decision}"] = indicator(e + b > 1) * (happened + b - 1)
            found[f"most {decision}"] = np.where(b < e, b, happened)
        return found

    sums = study.sums(scores)()
    least, most = ([sums.mean(f"{end} {c}") for c in (0, 1)] for end in ("least", "most"))
    ends = least[1] / (least[1] + most[0]), most[1] / (most[1] + least[0])
    names = ["most 0", "most 1"]
    size, freedom = sums.effective_size(names), sums.degrees_of_freedom(names)
    return Estimate.of(ends[0], size, freedom, identified_set=ends).without_points(size >= 0)


def _highest(candidates: list[Estimate], level: float) -> Floats:
    """Each group's lower end, its variance, size and degrees of freedom, from the surest."""
    table = np.array([_lower_end(estimate) for estimate in candidates])
    surest = np.argmax(
        [
            estimate.limits(level).low + 1e-12 * (estimate.effective_size > 0)
            for estimate in candidates
        ],
        axis=0,
    )
    chosen: Floats = table[surest, :, np.arange(len(surest))].T
    return chosen


def _lower_end(estimate: Estimate) -> Floats:
    return np.array(
        [
            estimate.lower,
            np.diagonal(estimate.covariance)[: len(estimate.effective_size)],
            estimate.effective_size,
            estimate.degrees_of_freedom,
        ]
    )


def _joint_probability(study: Study, bound: Bound, decision: int, outcome: int) -> Estimate:
    """P(decision, rest | do) for each group. Only its lower end is of use."""
    event = Event(decision, outcome if study.question.outcome in bound.rest else None)
    if study.question.group not in bound.rest:
        return _estimate(study, bound.route, event, outcome)
    each = (
        _estimate(study, bound.route, replace(event, group=group), outcome)
        for group in range(study.groups)
    )
    lower, variance, size, freedom = np.array([_lower_end(estimate)[:, 0] for estimate in each]).T
    return Estimate(lower, lower, lower, np.diag(np.tile(variance, 2)), size, freedom)


def _estimate(study: Study, route: Route, event: Event, outcome: int) -> Estimate:
    if isinstance(route, Adjustment):
        estimand = Estimand(study.interventions(route), outcome, event)
        return read_estimate(study.sums(fit_aipw(study.nuisances, estimand))(), study.groups)
    cases = study.nuisances.training.cases
    cases = replace(
        cases,
        columns={**cases.columns, _EVENT: Column(event(study.nuisances.training), ("0", "1"))},
    )
    keys = {node: study.key(node) for node in (*route.variables, *study.question.causes, _EVENT)}
    question = Question(study.question.group, study.question.outcome, _EVENT)
    return estimate_formula(route, cases, keys, question, study.groups)[outcome]
