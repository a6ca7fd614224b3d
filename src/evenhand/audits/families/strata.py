"""The gap within each level of a column that the group does not influence."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from evenhand.audits.analysis import Analysis
from evenhand.audits.answer import Answer
from evenhand.audits.families.shared import CachedProblem, FamilyAudit, readings
from evenhand.condition import parse_condition
from evenhand.errors import OptionError
from evenhand.estimate.families.family import Members
from evenhand.estimate.families.strata import Strata, StrataMembers
from evenhand.graph.graph import Graph
from evenhand.inference import findings as f
from evenhand.inference.covariance import correlation
from evenhand.inference.estimate import Estimate
from evenhand.inference.family import Differences, equality_p_value, trend
from evenhand.schema.audit import ERRORS
from evenhand.schema.families import Heterogeneity, JudgedGap, LevelGap, Stratification
from evenhand.table import GROUP, Dataset, derived
from evenhand.table.levels import Levels, read_levels


@dataclass(frozen=True)
class Breakdown:
    levels: Levels
    column: str
    """The one behind the levels, which are a column of their own where `by` is a condition."""


def stratified(problem: CachedProblem) -> tuple[CachedProblem, Breakdown | None]:
    """The problem with the column of `by` checked and read. With roles, it is a confounder."""
    spec, table = problem.spec, problem.table
    if spec.by is None:
        return problem, None
    test = parse_condition(spec.by, table.columns)
    column = test.name
    _refuse_influenced(problem, column)
    if test.operator:
        table, test = derived(table, test, spec.counts, spec.weights)
    table, levels = read_levels(table, test.name, problem.layout, spec.seed)
    if spec.roles:
        problem = problem.with_options(
            confounders=tuple(dict.fromkeys([*spec.confounders, test.name]))
        )
    return replace(problem, table=table, levels=levels), Breakdown(levels, column)


def with_strata(analysis: Analysis, problem: CachedProblem, breakdown: Breakdown) -> Analysis:
    levels = breakdown.levels
    audit = FamilyAudit.of(problem, partial(_within_levels, problem, breakdown))
    audit.require_adjustment("by", f"the risk within each level of {levels.name!r} to be")
    family = Strata(levels)
    members = audit.members(family)
    assert isinstance(members, StrataMembers)
    places = _occupied(audit.study.dataset, levels, members)
    known = _stacked(members).effective_size.min(axis=-1) > 0
    tests = audit.effective_tests(members, lambda e, p: np.flatnonzero(known[:, e, p]).tolist())
    answers = audit.answers(family, places, tests)
    labels = tuple(map(levels.label, places))
    groups, aside = audit.study.dataset.groups, audit.study.dataset.set_aside
    is_thin = members.is_thin if aside is None else members.is_thin | aside.any(axis=1).T

    def people(place: int, gap: JudgedGap) -> float | None:
        """The other group's size follows from its interval, so the sum would give a thin one's."""
        pair = place, [groups.index(gap.group), groups.index(gap.reference)]
        return None if is_thin[pair].any() else float(members.people[pair].sum())

    lines = [
        [
            LevelGap(level=label, people=people(place, gap), **vars(gap))
            for label, place, gap in zip(labels, places, same, strict=True)
        ]
        for same in zip(*map(audit.gaps, answers), strict=True)
    ]
    verdicts = tuple(it.judgement.verdict for it in answers)
    each = [*readings(family, places[0], answers[0]), *_despite_attrition(members, places, answers)]
    if aside is not None:
        note = f.SetAside(levels.name, float(aside.sum()), problem.spec.min_group_size)
        analysis = analysis.with_notes([note])
    return analysis.with_numbers(
        by=Stratification(levels.name, levels.read_as, levels.ordered, labels, verdicts),
        strata=tuple(row for line in lines for row in line),
        heterogeneity=tuple(_heterogeneity(audit, levels, each, lines)),
    )


def _occupied(dataset: Dataset, levels: Levels, members: StrataMembers) -> list[int]:
    """The levels with anyone of the compared groups, be they set aside or without a decision."""
    occupied = members.people.sum(axis=1) > 0
    if dataset.set_aside is not None:
        occupied |= dataset.set_aside.any(axis=(0, 1))
    if dataset.attrition:
        cases = dataset.attrition.read((levels.name,)).cases
        occupied[levels.index(cases)[cases[GROUP] < len(dataset.groups)]] = True
    return np.flatnonzero(occupied).tolist()


def _despite_attrition(
    members: Members, places: Sequence[int], answers: Sequence[Answer]
) -> list[Members]:
    """Where decisions are blank, one more reading: each level bounded by its own excess."""
    risks = list(members.risks)
    for place, found in zip(places, answers, strict=True):
        if found.attrition is None:
            return []
        risks[place] = found.attrition.bounded(risks[place])
    return [replace(members, risks=risks)]


def _stacked(members: Members) -> Estimate:
    """Shape (levels, errors, pairs, 2)."""
    return Estimate.stack([risks.by_pair for risks in members.risks])


def _heterogeneity(
    audit: FamilyAudit, levels: Levels, each: Sequence[Members], lines: Sequence[Sequence[LevelGap]]
) -> Iterator[Heterogeneity]:
    """The levels differ only as surely as they do under every reading in `each`."""
    standard, others = audit.problem.spec.standard(), len(lines) // len(ERRORS)
    errors = len(standard.errors) if audit.plan.facts.diagnostic_path else 1
    alpha = (1 - standard.level) / (others * errors * standard.family)
    stacks = [_stacked(members) for members in each]
    differences = [Differences.of(stack) for stack in stacks]
    for place, line in enumerate(lines):
        error, pair = divmod(place, others)
        p_values, slopes, counts = [], [], []
        for members, stack, every in zip(each, stacks, differences, strict=True):
            gaps, r = every[:, error, pair], correlation(members.covariance(error, pair))
            usable = (stack.effective_size[:, error, pair] > 0).all(axis=-1)
            among = np.flatnonzero(usable & (gaps.degrees_of_freedom >= 1) & (gaps.variance > 0))
            counts.append(len(among))
            p_values.append(
                equality_p_value(gaps[among], r[np.ix_(among, among)]) if counts[-1] > 1 else 1.0
            )
            among = among[among < len(levels.labels)]  # A blank has no place in the order.
            if levels.ordered and len(among) > 2:
                slopes.append(trend(gaps[among], r[np.ix_(among, among)], among.astype(float)))
        has_trend = len(slopes) == len(each)
        trend_p_value = max(it.p_values().item() for it in slopes) if has_trend else None
        signs = {(row.low or 0) > 0 for row in line if row.shown}
        yield Heterogeneity(
            group=line[0].group,
            reference=line[0].reference,
            error=line[0].error,
            p_value=max(p_values) if counts[0] > 1 else None,
            levels=counts[0],
            shown=max(p_values) < alpha,
            opposite=len(signs) == 2,
            trend=slopes[0].point.item() if has_trend else None,
            trend_p_value=trend_p_value,
            trend_shown=trend_p_value is not None and trend_p_value < alpha,
        )


def _own_nodes(problem: CachedProblem) -> list[str]:
    return [
        *dict.fromkeys([*problem.group_nodes, *problem.question.causes, problem.question.decision])
    ]


def _refuse_influenced(problem: CachedProblem, column: str) -> None:
    """Who is in a level of such a column depends on the group, so a gap there is not causal."""
    start = "`by` needs a column that the group, the outcome and the decision do not influence, but"
    own = _own_nodes(problem)
    if column in own:
        raise OptionError(f"{start} {column!r} is one of those.")
    if column in problem.spec.predictors:
        raise OptionError(
            f"{start} {column!r} is among the `predictors`, which the group may influence. If it "
            "cannot, make it a confounder."
        )
    for graph in (it for it in problem.spec.graphs if column in it.nodes):
        if column not in graph.measured:
            raise OptionError(
                f"`by` names {column!r}, which the graph marks as latent or selected."
            )
        for node in own:
            if node in graph.nodes and (path := graph.path(node, column)):
                raise OptionError(f"{start} the graph has {' -> '.join(path)}.")


def _within_levels(problem: CachedProblem, breakdown: Breakdown, graph: Graph) -> Graph:
    """A graph with more arrows, so that whatever adjusts for it adjusts for the levels too.

    A column that the graph lacks may cause anything. One that it has keeps its causes, so that a
    path which it opens as a collider is closed again, or else found to be open. The group may
    influence the decision, since the question is where it does.
    """
    name, column = breakdown.levels.name, breakdown.column
    own = [node for node in _own_nodes(problem) if node in graph.nodes]
    heads = own if column in graph.nodes else [it for it in graph.nodes if it not in graph.selected]
    for head in heads:
        graph = graph.with_arrows_into(head, [name])
    if name != column and column in graph.nodes:
        graph = graph.with_arrows_into(name, [column])
    return problem.allowing_a_gap(graph)
