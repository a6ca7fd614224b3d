"""Why a table's gap is what it is: its parts, its channels, and whether the graph fits."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from evenhand.audits.analysis import Analysis
from evenhand.audits.answer import Answer
from evenhand.audits.inputs import with_inputs
from evenhand.audits.problem import Problem, with_evident_selection
from evenhand.errors import EvenhandError
from evenhand.estimate.channels import (
    MAX_CHANNELS,
    active_channels,
    estimate_channels,
    rough_sizes,
)
from evenhand.estimate.parts import GroupEffects, adjustment_for_parts, read_parts
from evenhand.estimate.solution import Target
from evenhand.estimate.study import Study
from evenhand.graph.adjustment import Adjustment
from evenhand.graph.channels import find_channels
from evenhand.graph.plan import Plan
from evenhand.inference import findings as f
from evenhand.inference.contrasts import DIFFERENCE, difference_limits
from evenhand.inference.findings import Finding
from evenhand.inference.shapley import MOST_EXACT_PLAYERS
from evenhand.inference.tabulate import Component, Decomposition

if TYPE_CHECKING:
    from evenhand.graph_check.testing import GraphTests

ROWS_READ_FOR_PARTS = 1_000_000
"""Past this, parts that were not asked for must not turn a count into a pass over every row."""


def study_with_parts(problem: Problem, plan: Plan) -> tuple[Study, GroupEffects | None]:
    """Read the table, with the further columns that the parts of the gap need."""
    spec, route = problem.spec, plan.route
    for_parts = adjustment_for_parts(plan) if isinstance(route, Adjustment) else None
    study = problem.study_for(plan)
    if for_parts is None or not isinstance(route, Adjustment) or spec.population != "everyone":
        return study, None
    if spec.has_stand_ins:
        return study, None
    if not study.has(for_parts.variables):
        if study.dataset.tally.read > ROWS_READ_FOR_PARTS and (spec.for_page or not spec.explain):
            return study, None
        study = problem.study_for(plan, also=for_parts.variables)
    given_blanks = (
        plan.question.outcome in for_parts.variables and study.dataset.tally.blank_outcome
    )
    if study.outcomes_are_hidden or given_blanks:
        return study, None
    (population,) = problem.target(study).populations(study, for_parts)
    return study, GroupEffects.fit(study, for_parts, population)


def explained(analysis: Analysis, problem: Problem, found: Answer, target: Target) -> Analysis:
    """With the parts of each gap and, if asked for, its channels and the check of the graph."""
    level, solution = problem.spec.level, found.solution
    gaps = [_whole_gap(found, outcome, level) for outcome in (0, 1)]
    reference, parts = target.comparisons.reference, []
    for outcome, gap in enumerate(gaps):
        sums = solution.fits[0].sums[outcome]() if solution.fits else None
        rest = read_parts(sums, solution.risks.by_group, outcome, reference, level)
        parts.append({"unmediated": gap, **rest})
    analysis = analysis.decomposed("parts", parts)
    if not problem.spec.explain:
        return analysis
    channels, cautions, study = _channels(problem, found.plan, target, gaps)
    analysis = analysis.decomposed("channels", channels).with_notes(cautions)
    analysis = with_inputs(analysis, problem, found.plan, target, gaps, channels, study)
    return replace(analysis, graph_tests=_graph_tests(problem))


def _whole_gap(found: Answer, outcome: int, level: float) -> Component:
    """Each group's gap in P(adverse), with 0 for the reference."""
    risks, others = found.solution.risks, found.solution.risks.comparisons.others
    value, margin = np.zeros((2, len(others) + 1))
    if not found.plan.sceptical:
        gap = risks.by_pair.point @ DIFFERENCE
        low, high = difference_limits(risks.by_pair, level)
        value[others] = (-1) ** outcome * gap[outcome, : len(others)]
        margin[others] = np.maximum(gap - low, high - gap)[outcome, : len(others)]
    return Component(value, margin)


def _channels(
    problem: Problem, plan: Plan, target: Target, gaps: Sequence[Component]
) -> tuple[Decomposition, list[Finding], Study | None]:
    """The last is the study that was fitted for them, if they needed one."""
    channels = find_channels(plan, together=problem.spec.predictors)
    cautions: list[Finding] = []
    if len(active := active_channels(channels)) > MAX_CHANNELS:
        indirect = [name for name in active if name != plan.question.decision]
        kept = _largest_first(problem, plan, target, indirect)[: MOST_EXACT_PLAYERS - 2]
        pooled = [name for name in indirect if name not in kept]
        channels = find_channels(plan, together=pooled)
        cautions.append(f.ChannelsPooled(len(active), len(pooled)))
    count, others = len(active_channels(channels)), target.comparisons.others
    study, populations = None, {}
    if count > 1 and problem.spec.has_stand_ins:
        cautions.append(f.ChannelsNeedRecords())
    elif count > 1 and channels.chain is None:
        cautions.append(f.ChannelsNotIdentified())
    elif count > 1 and channels.chain and not np.isnan([it.value[others] for it in gaps]).all():
        study = problem.study(channels.chain.variables).of_sample
        each = target.populations(study, channels.chain.adjustment)
        populations = {group: each[place % len(each)] for place, group in enumerate(others)}
        if count > MOST_EXACT_PLAYERS:
            cautions.append(f.ChannelOrdersSampled())
    reference, level = target.comparisons.reference, problem.spec.level
    return estimate_channels(study, channels, gaps, populations, reference, level), cautions, study


def _largest_first(problem: Problem, plan: Plan, target: Target, heads: list[str]) -> list[str]:
    """Channels, each named after a node that has a column, by their rough size."""
    confounders = problem.roles_of_covariates(plan)[0]
    study = problem.study([*confounders, *heads]).of_sample
    others = [*confounders, *(it for it in plan.facts.acting if it != plan.question.group)]
    sizes = rough_sizes(study, heads, others, target.comparisons.reference)
    return [heads[place] for place in np.argsort(-sizes, kind="stable")]


def _graph_tests(problem: Problem) -> "GraphTests | None":
    """Roles allow every arrow, so they imply nothing that could be tested."""
    from evenhand.graph_check.testing import GraphTests, check_graph

    spec, question = problem.spec, problem.question
    if spec.roles:
        return None
    causes = (*problem.group_nodes, *question.causes)
    graph = with_evident_selection(spec.graphs[0], causes, question.decision, problem.table)
    try:
        return check_graph(graph, problem.table, problem.layout, spec.level, spec.seed)
    except EvenhandError as error:
        # A column that only the check reads must not cost the whole audit.
        return GraphTests(failure=str(error))
