"""What an audit of a table assumes, and what its reader should not miss, as sentences."""

from collections.abc import Iterator

import numpy as np

from evenhand.api.answer import Answer
from evenhand.api.inquiry import Inquiry
from evenhand.errors import nearest
from evenhand.estimate.study import Study
from evenhand.graph.plan import Plan
from evenhand.schema.audit import Findings
from evenhand.table import DECISION, OUTCOME

NO_ASSUMPTION = (
    "No causal assumption was given, so these are only the seen rates. One statement would "
    "complete the audit: --evidence diagnostic if the decision rests, even in part, on something "
    "that the outcome causes, or --evidence predictive if it is a forecast (in Python, "
    'evidence="predictive"). Then add any confounders, or give a graph.'
)
_WORTH_A_NOTE = 0.02


def assumptions(inquiry: Inquiry, plan: Plan, study: Study) -> Iterator[str]:
    question = inquiry.question
    if inquiry.design.roles:
        yield from inquiry.design.roles.assumptions(question)
    else:
        yield "The graph is right: it leaves out no arrow and no common cause."
        if not plan.graph.selected:
            yield "Everyone exposed to the decision had the same chance to be in the table."
    if plan.facts.diagnostic_path:
        yield f"The recorded {question.outcome} is the truth."
        if study.dataset.tally.blank_outcome and not study.outcomes_are_hidden:
            known = dict.fromkeys(
                [question.group, *study.dataset.tally.blank_shares, question.decision]
            )
            yield f"Whether {question.outcome} was recorded depends only on {', '.join(known)}."


def notes(inquiry: Inquiry, study: Study, found: Answer | None) -> Iterator[str]:
    yield from study.dataset.notes
    outcome, tally = inquiry.question.outcome, study.dataset.tally
    blank = f"{outcome} is blank in {tally.blank_outcome:,} rows"
    if study.outcomes_are_hidden:
        yield (
            f"{blank}, and never recorded for {_never_recorded(study)}. "
            "The seen error rates cannot be known: without those rows they would mislead."
        )
    elif tally.blank_outcome:
        yield f"{blank}; the others are weighted to stand in for them."
    if found:
        yield from _on_the_graph(inquiry, found.plan)
        yield from _on_the_data(study, found)


def on_the_findings(inquiry: Inquiry, findings: Findings) -> Iterator[str]:
    """Results that are more often a slip in the question than a fact about the system."""
    subject, roles = findings.subject, inquiry.design.roles
    largest = [risk.observed_low or 0 for risk in findings.risks if risk.group == subject.groups[0]]
    if sum(largest) > 1:
        yield (
            f'"{subject.decision}" is rarer with "{subject.outcome}" than without it, so the '
            "decision does worse than chance. Check that both name the adverse side."
        )
    excused = findings.principles["classification_parity"] == "violated"
    if roles and roles.confounders and excused and findings.verdict == "satisfied":
        yield (
            f"The seen rates do differ. This pass holds only if {inquiry.question.group} has no "
            f"influence on {', '.join(roles.confounders)}. If it may have, name that a predictor."
        )
    elif roles and findings.rivals and not findings.rivals.agree:
        yield f"The verdict turns on calling {', '.join(findings.rivals.deciding)} a confounder."


def _never_recorded(study: Study) -> str:
    cases, decision = study.dataset.cases, study.dataset.decision or "the adverse decision"
    for side, word in enumerate(("without", "with")):
        if (among := cases[DECISION] == side).any() and np.isnan(cases[OUTCOME][among]).all():
            return f'those {word} "{decision}"'
    return "some kinds of people"


def _on_the_graph(inquiry: Inquiry, plan: Plan) -> Iterator[str]:
    graph, question = plan.graph, plan.question
    if question.outcome and graph.path(question.decision, question.outcome):
        yield (
            f"In the graph, {question.decision} itself influences {question.outcome}. The seen "
            "error rates judge the decision against an outcome that it helped to bring about."
        )
    spare = [column for column in inquiry.table.columns if column not in graph.nodes]
    absent = [node for node in graph.nodes if node in graph.measured - plan.available]
    if absent:
        hints = {node: nearest(node, spare, cutoff=0.5) for node in absent[:8]}
        named = ", ".join(
            f"{node} (nearest: {hint})" if hint else node for node, hint in hints.items()
        )
        more = f" and {len(absent) - len(hints)} more" if len(absent) > len(hints) else ""
        yield f"The table has no column for {named}{more}. The estimate needs none."
    if graph.selected:
        yield (
            f"The table is taken to hold only those selected by {', '.join(graph.selected)}. "
            "The seen rates are theirs; the risks are about everyone."
        )


def _on_the_data(study: Study, found: Answer) -> Iterator[str]:
    if found.solution.identification.method == "bounds":
        return
    slack = np.max([rates.upper - rates.lower for rates in found.solution.rates], axis=0)
    worst = [index for index in np.argsort(-slack)[:3] if slack[index] > _WORTH_A_NOTE]
    if worst:
        shares_said = ", ".join(
            f"{study.dataset.groups[index]} (up to {slack[index]:.0%})" for index in worst
        )
        yield (
            f"Poor overlap: part of the population has no comparable person in {shares_said}. "
            "Their risk could be anything, which widens the intervals."
        )
