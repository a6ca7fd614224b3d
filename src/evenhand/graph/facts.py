"""What follows from the graph alone."""

from collections.abc import Collection
from dataclasses import dataclass

from evenhand.errors import OptionError
from evenhand.graph.graph import Graph, Question
from evenhand.graph.paths import ancestry, separated


@dataclass(frozen=True)
class Facts:
    """Each path is the evidence for a fact, or None where the graph has no such path."""

    question: Question
    unmediated_path: list[str] | None
    """From the group to the decision, past the outcome. Without one the gap is exactly 0."""
    diagnostic_path: list[str] | None
    """From the outcome to the decision, past the group. Without one the decision is a forecast."""
    mediated: bool
    """Whether some path from the group to the decision runs through the outcome."""
    seen_is_causal: bool

    @property
    def acting(self) -> tuple[str, ...]:
        """Those of the group and the outcome whose intervention can change the decision."""
        return tuple(path[0] for path in (self.unmediated_path, self.diagnostic_path) if path)


def read_facts(graph: Graph, question: Question) -> Facts:
    group, outcome, decision = question.group, question.outcome, question.decision
    graph.require(*question.causes, decision)
    unconfounded = separated(graph.cut(out_of=question.causes), [decision], question.causes)
    return Facts(
        question,
        unmediated_path=graph.path(group, decision, avoiding=question.causes[1:]),
        diagnostic_path=None
        if outcome is None
        else graph.path(outcome, decision, avoiding=[group]),
        mediated=bool(outcome and graph.path(group, outcome) and graph.path(outcome, decision)),
        seen_is_causal=outcome is not None and unconfounded and not graph.selected,
    )


def check_randomized(graph: Graph, group: Collection[str]) -> None:
    """Nothing causes what is assigned by lot. `group` names its nodes."""
    causes = [f"{a} -> {b}" for a, b in graph.arrows if b in group and a not in group]
    causes += [f"{a} <-> {b}" for a, b in graph.hidden if (a in group) != (b in group)]
    if causes:
        raise OptionError(
            f"`randomized` says that the group was assigned by lot, but the graph has {causes[0]}. "
            "Remove that arrow, or leave the option out."
        )


def channels_of(graph: Graph, question: Question) -> dict[str, bool]:
    """The head of each arrow out of the group, and whether it reaches the decision unmediated."""
    reaching = ancestry(graph.cut(into=question.causes), [question.decision])
    heads = set(graph.dag.children[question.group]) - {question.outcome}
    return {head: head in reaching for head in graph.order if head in heads}
