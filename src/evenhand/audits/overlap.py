"""Where groups overlap poorly: who lacks a counterpart, and the gap among those who have one."""

from collections.abc import Callable
from dataclasses import replace

from evenhand.audits.answer import Answer, answer
from evenhand.condition import date_text
from evenhand.estimate.lacking import Unsupported, describe_unsupported
from evenhand.estimate.solution import Target, find_obstacle, solve
from evenhand.estimate.study import Study
from evenhand.graph.adjustment import Adjustment
from evenhand.graph.plan import Plan
from evenhand.schema.audit import ERRORS, Gap, Lack, Standard

_MOST_VALUES = 6


def among_comparable(
    study: Study, plan: Plan, target: Target, standard: Standard
) -> Callable[[], tuple[Gap, ...]]:
    """The gaps among comparable people, wherever there is a confounder to adjust for.

    Their scores join the next pass over the table, and the gaps are read when called for.
    """
    plans = [it for it in (plan, plan.sceptical) if it]
    route = plans[-1].route
    adjusted = all(
        isinstance(it.route, Adjustment)
        and not it.route.confounded_late(it.question.group)
        and (target.assumed or not find_obstacle(study, it))
        for it in plans
    )
    if not (adjusted and isinstance(route, Adjustment) and route.stages[0].covariates):
        return tuple
    if target.population != "comparable":
        comparisons = replace(target.comparisons, all_pairs=False)
        target = replace(target, comparisons=comparisons, population="comparable")
    for each in plans:
        solve(study, each, target, standard.level)
    return lambda: answer(study, plan, target, standard).gaps()


def lacking(study: Study, found: Answer) -> tuple[Lack, ...]:
    """Where each pair has its own population, those of the pairs with the reference."""
    groups, lacks = study.dataset.groups, dict[object, Lack]()
    dates = {it.name for it in study.dataset.columns if it.kind == "date"}
    for fit in found.tested.fits[: len(groups) - 1]:
        arms = range(len(groups)) if fit.population.arms is None else fit.population.arms
        for error, estimator in zip(ERRORS, fit.estimators, strict=True):
            for each in describe_unsupported(study.nuisances, estimator, len(arms)):
                values = _values(each, date_text if each.column in dates else "{:g}".format)
                lack = Lack(groups[arms[each.row]], error, each.column, values, each.share)
                lacks.setdefault((lack.group, error, each.column, values), lack)
    return tuple(lacks.values())


def _values(people: Unsupported, written: Callable[[float], str]) -> str:
    items = [*people.columns, *("blank" if label is None else label for label in people.labels)]
    for low, high in people.ranges:
        if low is None or high is None:
            bounds = [(low, "or more"), (high, "or less")]
            items += [f"{written(end)} {side}" for end, side in bounds if end is not None]
        else:
            items.append(written(low) if low == high else f"{written(low)} to {written(high)}")
    more = f" and {len(items) - _MOST_VALUES:,} more" * (len(items) > _MOST_VALUES)
    return "some combinations of " * bool(people.columns) + ", ".join(items[:_MOST_VALUES]) + more
