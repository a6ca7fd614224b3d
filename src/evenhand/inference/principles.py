"""The five principles of the paper, as far as they turn on paths."""

from collections.abc import Collection, Iterator
from typing import Literal, NamedTuple

from evenhand.errors import OptionError
from evenhand.graph.facts import Facts
from evenhand.graph.graph import Graph, Question
from evenhand.graph.paths import Arrow, arrows_between
from evenhand.inference import findings as f
from evenhand.inference.findings import Finding
from evenhand.schema.audit import Verdict

PRINCIPLES = (
    "classification_parity",
    "counterfactual_fairness",
    "path_specific_fairness",
    "diagnostic_fairness",
    "causal_equal_protection",
)

# By whether some path avoids the outcome, whether some path passes it, and the verdict.
_PAPER_CASES: dict[tuple[bool, bool, Verdict], Literal["a", "b", "c", "d"]] = {
    (True, False, "violated"): "a",
    (False, True, "satisfied"): "b",
    (True, True, "violated"): "c",
    (True, True, "satisfied"): "d",
}


class Ruling(NamedTuple):
    verdict: Verdict
    reason: Finding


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
        return Ruling("satisfied", f.NoPath(question, "exists"))
    if objectionable is None:
        return Ruling("inconclusive", f.Undecidable("no objectionable arrows"))
    for tail, head in objectionable:
        if (tail, head) in used:
            path = (*(graph.path(group, tail) or ()), *(graph.path(head, decision) or ()))
            return Ruling("violated", f.PathFound(path, objectionable=(tail, head)))
    return Ruling("satisfied", f.NoPath(question, "is objectionable"))


def diagnostic_fairness(facts: Facts) -> Ruling:
    if facts.unmediated_path:
        return Ruling("violated", f.PathFound(tuple(facts.unmediated_path), facts.question.outcome))
    that: Literal["avoids the outcome", "exists"] = (
        "avoids the outcome" if facts.mediated else "exists"
    )
    return Ruling("satisfied", f.NoPath(facts.question, that))


def paper_case(facts: Facts, verdict: Verdict) -> Finding | None:
    """The case of the paper's section 5.2, given the verdict on causal equal protection."""
    letter = _PAPER_CASES.get((facts.unmediated_path is not None, facts.mediated, verdict))
    return f.PaperCase(letter) if letter else None


def consequences(facts: Facts) -> Iterator[Finding]:
    """What follows from the graph alone."""
    if not facts.unmediated_path:
        yield f.GapIsZero(facts.question, facts.mediated)
    if not facts.diagnostic_path:
        yield f.IsForecast(facts.question)
    # A forecast's risk ignores the outcome, and so is not estimated by the seen error rate.
    elif facts.seen_is_causal:
        yield f.SeenIsCausal()
