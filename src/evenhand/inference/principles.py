"""The five principles of the paper, as far as they turn on paths."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from evenhand.errors import OptionError
from evenhand.graph.facts import Facts, arrows_between
from evenhand.graph.graph import Arrow, Graph, Question
from evenhand.schema.audit import Verdict

PRINCIPLES = (
    "classification_parity",
    "counterfactual_fairness",
    "path_specific_fairness",
    "diagnostic_fairness",
    "causal_equal_protection",
)


class Ruling(NamedTuple):
    verdict: Verdict
    reason: str


def tabulate_rulings(rulings: Mapping[str, Ruling]) -> tuple[dict[str, Verdict], dict[str, str]]:
    """The fields `principles` and `principle_reasons`, in the paper's order."""
    return (
        {name: rulings[name].verdict for name in PRINCIPLES},
        {name: rulings[name].reason for name in PRINCIPLES},
    )


def path_specific_fairness(
    graph: Graph, question: Question, objectionable: Collection[Arrow] | None
) -> Ruling:
    group, decision = question.group, question.decision
    for tail, head in objectionable or ():
        graph.require(tail, head)
        if not graph.dag.has_edge(tail, head):
            raise OptionError(f"`objectionable` names {tail} -> {head}, which is not in the graph.")
    used = arrows_between(graph.dag, group, decision)
    if not used:
        return Ruling("satisfied", f"No path leads from {group} to {decision}.")
    if objectionable is None:
        return Ruling("inconclusive", "Say which arrows are objectionable, if any.")
    for tail, head in objectionable:
        if (tail, head) in used:
            path = [*(graph.path(group, tail) or ()), *(graph.path(head, decision) or ())]
            return Ruling(
                "violated", f"{' -> '.join(path)} uses the objectionable {tail} -> {head}."
            )
    return Ruling("satisfied", f"No path from {group} to {decision} uses an objectionable arrow.")


def diagnostic_fairness(facts: Facts) -> Ruling:
    group, decision = facts.question.group, facts.question.decision
    outcome = facts.question.outcome or "the outcome"
    if facts.unmediated_path:
        return Ruling("violated", f"{' -> '.join(facts.unmediated_path)} does not pass {outcome}.")
    if facts.mediated:
        return Ruling("satisfied", f"Every path from {group} to {decision} passes {outcome}.")
    return Ruling("satisfied", f"No path leads from {group} to {decision}.")


def paper_case(facts: Facts, verdict: Verdict) -> str | None:
    """The case of the paper's section 5.2, given the verdict on causal equal protection."""
    return {
        (True, False, "violated"): "(a) All influence bypasses the outcome, and is uneven.",
        (False, True, "satisfied"): "(b) All influence runs through the outcome.",
        (True, True, "violated"): "(c) Some influence bypasses the outcome, and is uneven.",
        (True, True, "satisfied"): "(d) Some influence bypasses the outcome, but evens out.",
    }.get((facts.unmediated_path is not None, facts.mediated, verdict))
