"""A second decision on the same people, and how its gap differs from the first's."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from evenhand.audits.analysis import Analysis
from evenhand.audits.families.shared import CachedProblem, FamilyAudit, difference_rows, readings
from evenhand.audits.withholding import shown_column
from evenhand.condition import parse_condition
from evenhand.errors import OptionError, TableError
from evenhand.estimate.families.versus import HasLabel, Versus, change
from evenhand.graph.graph import Graph
from evenhand.inference import findings as f
from evenhand.schema.families import SecondDecision
from evenhand.table import derived


@dataclass(frozen=True)
class Second:
    response: HasLabel
    column: str
    """The one that its condition tests."""


def with_second_decision(problem: CachedProblem) -> tuple[CachedProblem, Second | None]:
    """The problem with a column for the decision of `versus`, which every study then reads."""
    spec, table = problem.spec, problem.table
    if spec.versus is None:
        return problem, None
    test = parse_condition(spec.versus, table.columns)
    if test.name in (*problem.group_nodes, *problem.question.causes):
        raise OptionError(
            f"`versus` is a second decision, but {test.name!r} is the group or outcome."
        )
    table, meets = derived(table, test, spec.counts, spec.weights)
    second = Second(HasLabel(meets.name, meets.values[0]), test.name)
    return replace(problem, table=table, responses=(second.response,)), second


def with_versus(analysis: Analysis, problem: CachedProblem, second: Second) -> Analysis:
    key, record = second.response.key, analysis.record
    if (blank_share := record.blank_shares.get(key, 0.0)) == 1:
        raise TableError(
            f"Nobody has both decisions: {second.column!r} is blank in every row used."
        )
    for_both = partial(_for_both, problem, second.column)
    everyone = FamilyAudit.of(problem, for_both)
    audit = FamilyAudit.of(replace(problem, complete=(key,)), for_both) if blank_share else everyone
    audit.require_adjustment("versus", "the risks of both decisions to be")
    family = Versus(second.response)
    first, other = audit.answers(family, (0, 1))
    if np.ptp(second.response(audit.study.nuisances.training)) == 0:
        other = replace(other, judgement=other.judgement.doubting(f.Doubt("one decision")))

    changes = [change(members) for members in readings(family, 1, other)]
    rows = difference_rows(changes, other.solution.risks.comparisons, other.judgement.standard)
    label, verdict = second.response.label, other.judgement.verdict
    # The first decision's rate among everyone, less that among these, is that of those left out.
    whole = everyone.disclosure
    left_out = replace(whole, people=whole.people - audit.disclosure.people)
    first_gaps = audit.withheld(audit.gaps(first), left_out)
    total_withheld = audit.disclosure.hides(None)
    columns = (
        shown_column(it, audit.disclosure, total_withheld) if it.name == second.column else it
        for it in record.columns
    )
    return analysis.with_numbers(
        versus=audit.withheld(rows, left_out),
        second_decision=SecondDecision(label, verdict, audit.gaps(other), first_gaps, blank_share),
        # It was read like a covariate, but it is none.
        blank_shares={name: it for name, it in record.blank_shares.items() if name != key},
        columns=tuple(it for it in columns if (it.name, it.role) != (key, "covariate")),
    )


def _for_both(problem: CachedProblem, column: str, graph: Graph) -> Graph:
    """A graph whose adjustment serves both decisions.

    One that serves a node serves any function of its parents, so the second decision is made a
    parent of the first. If the graph lacks it, it is taken to have the first one's causes.
    """
    decision = problem.question.decision
    if column in graph.nodes and column != decision:
        if path := graph.path(decision, column):
            raise OptionError(
                "`versus` needs a decision that the first does not influence, but the graph has "
                f"{' -> '.join(path)}. Audit the second by itself."
            )
        graph = graph.with_arrows_into(decision, [column])
    return problem.allowing_a_gap(graph)
