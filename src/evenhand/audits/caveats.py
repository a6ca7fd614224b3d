"""What an audit of a table assumes, and what its reader should not miss."""

from collections.abc import Iterator

import numpy as np

from evenhand.audits.answer import Answer
from evenhand.audits.problem import Problem
from evenhand.errors import nearest
from evenhand.estimate.study import Study
from evenhand.graph.plan import Plan
from evenhand.inference import findings as f
from evenhand.inference.findings import Finding
from evenhand.schema.audit import Findings
from evenhand.table import DECISION, OUTCOME

NOTABLE_SHARE = 0.02
"""Of the population without positivity: enough to take up much of the default tolerance."""
NOTABLE_EXCESS = 0.005
"""Of blank decisions. Less widens no interval by more than half a point."""
_MOST_NAMED = 8


def assumptions(problem: Problem, plan: Plan, study: Study) -> Iterator[Finding]:
    spec = problem.spec
    question, roles, tally = problem.question, spec.roles, study.dataset.tally
    if by_lot := problem.spec.randomized:
        yield f.AssignedByLot(question)
    if roles:
        diagnostic = roles.evidence == "diagnostic"
        yield f.AssumedRoles(question, diagnostic, roles.confounders, roles.predictors, by_lot)
    else:
        yield f.Assumed("graph")
        if not plan.graph.selected:
            yield f.Assumed("no selection")
    if study.dataset.attrition:
        yield f.Assumed("attrition")
    if plan.facts.diagnostic_path:
        if not (spec.outcome_sensitivity or spec.outcome_specificity):
            yield f.OutcomeIsTruth(str(question.outcome))
        if tally.blank_outcome and not (study.outcomes_are_hidden or spec.unverified_odds):
            given = dict.fromkeys([question.group, *tally.blank_shares, question.decision])
            yield f.MissingAtRandom(str(question.outcome), tuple(given))


def notes(problem: Problem, study: Study, found: Answer | None = None) -> Iterator[Finding]:
    yield from map(f.ReadingNote, study.dataset.notes)
    outcome, blank = str(problem.question.outcome), study.dataset.tally.blank_outcome
    if study.outcomes_are_hidden:
        decision = str(study.dataset.decision) if study.dataset.decision else None
        yield f.NeverRecorded(outcome, blank, decision, _unverified_side(study))
    elif blank and not problem.spec.unverified_odds:
        yield f.BlankOutcomes(outcome, blank)
    if found:
        yield from _on_the_graph(problem, found.plan)
        yield from _on_overlap(found)
        if found.attrition and found.attrition.excess.max() >= NOTABLE_EXCESS:
            yield found.attrition.greatest()
        if found.attrition and (raking := found.attrition.raking):
            undecided = found.attrition.undecided
            columns = tuple(it.name for it in raking.margins)
            yield f.BlanksFollowConfounders(columns, undecided * (undecided >= NOTABLE_EXCESS))


def on_the_findings(record: Findings) -> Iterator[Finding]:
    """Results that are more often a slip in the question than a fact about the system."""
    largest = record.subject.groups[0]
    if sum(risk.observed_low or 0 for risk in record.risks if risk.group == largest) > 1:
        yield f.WorseThanChance(record.subject.decision, record.subject.outcome)


def _unverified_side(study: Study) -> bool | None:
    cases = study.dataset.cases
    for side in (False, True):
        if (among := cases[DECISION] == side).any() and np.isnan(cases[OUTCOME][among]).all():
            return side
    return None


def _on_the_graph(problem: Problem, plan: Plan) -> Iterator[Finding]:
    graph, question = plan.graph, plan.question
    if question.outcome and graph.path(question.decision, question.outcome):
        yield f.DecisionCausesOutcome(question)
    spare = [column for column in problem.table.columns if column not in graph.nodes]
    if absent := [node for node in graph.nodes if node in graph.measured - plan.available]:
        hints = {node: nearest(node, spare, cutoff=0.5) for node in absent[:_MOST_NAMED]}
        yield f.NodesWithoutColumn(hints, len(absent) - len(hints))
    if graph.selected:
        yield f.TableIsSelected(graph.selected)


def _on_overlap(found: Answer) -> Iterator[Finding]:
    if found.solution.obstacle:
        return
    risks = found.solution.risks
    shares = (risks.by_group.upper - risks.by_group.lower).max(axis=0)
    if worst := [group for group in np.argsort(-shares)[:3] if shares[group] > NOTABLE_SHARE]:
        yield f.PoorOverlap({risks.comparisons.groups[it]: float(shares[it]) for it in worst})
