"""A question put to a model, with every name resolved."""

import itertools
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from evenhand.condition import JOINER, Condition, parse_condition
from evenhand.errors import LimitError, OptionError, listed
from evenhand.graph.facts import Facts, read_facts
from evenhand.graph.graph import Graph, Question
from evenhand.graph.paths import Arrow, offspring, separated
from evenhand.inference.contrasts import find_group
from evenhand.model.model import Model
from evenhand.model.node import (
    Nodes,
    Test,
    among,
    ancestors,
    constraints,
    find_node,
    find_state,
    settle,
    states_of,
)
from evenhand.model.worlds import ACTUAL, Claim, Setting, World

MAX_GROUPS = 200


@dataclass(frozen=True)
class Trial:
    """The model's nodes, with the interventions and the event that an audit compares."""

    nodes: Nodes
    traits: tuple[str, ...]
    """The nodes whose states make up a group."""
    groups: Mapping[str, Setting]
    outcome: str
    sides: tuple[int, int]
    """The outcome's innocent state, and its guilty one."""
    decision: Condition
    is_adverse: Test
    selected: Setting

    @property
    def question(self) -> Question:
        return Question(JOINER.join(self.traits), self.outcome, self.decision.name)

    def adverse(self, world: World = ACTUAL) -> Claim:
        return Claim(world, self.decision.name, self.is_adverse)

    def favourable(self, world: World = ACTUAL) -> Claim:
        return Claim(world, self.decision.name, lambda values: ~self.is_adverse(values))

    def world(self, group: Setting, side: int | None = None) -> World:
        """Everyone in this group and, if a side is given, with that outcome."""
        return World(group if side is None else {**group, self.outcome: side})

    @cached_property
    def idle_arrows(self) -> tuple[Arrow, ...]:
        """Arrows that change nothing, which the paper's minimality (footnote 10) rules out."""
        return tuple((p, name) for name, node in self.nodes.items() for p in node.idle_parents())

    @cached_property
    def graph(self) -> Graph:
        """Without idle arrows, and with one node for the group."""
        idle = set(self.idle_arrows)
        arrows = [(p, name) for name, node in self.nodes.items() for p in node.parents]
        graph = Graph(
            tuple(self.nodes),
            tuple(arrow for arrow in arrows if arrow not in idle),
            selected=tuple(dict.fromkeys([*self.selected, *constraints(self.nodes)])),
        )
        if len(self.traits) == 1:
            return graph
        # What lies between two traits cannot cause the pair, so it only goes together with it.
        between = offspring(graph.dag, self.traits).difference(self.traits)
        back = [(a, b) for a, b in graph.arrows if a in between and b in self.traits]
        kept = tuple(arrow for arrow in graph.arrows if arrow not in back)
        return replace(graph, arrows=kept, hidden=tuple(back)).merged(
            self.traits, self.question.group
        )

    @cached_property
    def influences(self) -> Graph:
        """The graph, with an arrow to the decision from each given node that is tied to it.

        To condition on a common effect lets each of its causes bear on the others (Berkson 1946).
        """
        question, given = self.question, constraints(self.nodes)
        if not given:
            return self.graph
        free = self.graph.cut(out_of=question.causes, into=question.causes)
        tied = [
            name
            for name in given
            if not separated(free, [name], [question.decision], given.keys() - {name})
        ]
        return self.graph.with_arrows_into(question.decision, tied)

    @cached_property
    def facts(self) -> Facts:
        facts = read_facts(self.influences, self.question)
        return replace(facts, seen_is_causal=False) if self.graph.hidden else facts


def in_states(setting: Setting, world: World = ACTUAL) -> list[Claim]:
    """The claims that these nodes are in these states."""
    return [Claim(world, name, among([state])) for name, state in setting.items()]


def resolve_question(
    model: Model,
    *,
    group: Sequence[str],
    outcome: str | None,
    decision: str,
    innocent: str | None = None,
    selected: Mapping[str, object] | None = None,
    groups: Iterable[object] | None = None,
    given: Sequence[str] = (),
) -> Trial:
    nodes = model.nodes_given(given)
    if outcome is None:
        raise OptionError("On a model, name the outcome too: the fact that the decision is about.")
    fact, verdict = (parse_condition(text, nodes, "node") for text in (outcome, decision))
    roles = [*group, fact.name, verdict.name]
    settings = _groups(nodes, group, groups)
    if len(set(roles)) < len(roles):
        raise OptionError(f"The group, outcome and decision must differ, not {listed(roles)}.")
    for name in constraints(nodes):
        if name in roles or verdict.name in ancestors(nodes, [name]):
            raise OptionError(
                f"`given` names {name!r}, which is the group, the outcome, the decision or an "
                "effect of the decision. To describe who is in the records, use `selected`."
            )
    verdict, is_adverse = settle(verdict, nodes[verdict.name])
    if (count := len(nodes[verdict.name].states)) and len(set(is_adverse(np.arange(count)))) < 2:
        raise OptionError(f"'{verdict}' must hold for some states of the node, and not for all.")
    chosen = {
        name: find_state(state, states_of(nodes, name), name)
        for name, state in (selected or {}).items()
    }
    sides = _sides(nodes, fact, innocent)
    return Trial(nodes, tuple(group), settings, fact.name, sides, verdict, is_adverse, chosen)


def _groups(
    nodes: Nodes, traits: Sequence[str], only: Iterable[object] | None
) -> dict[str, Setting]:
    states = [states_of(nodes, trait) for trait in traits]
    if math.prod(map(len, states)) > (MAX_GROUPS if only is None else 100 * MAX_GROUPS):
        raise LimitError(f"{listed(traits)} gives more than the limit of {MAX_GROUPS} groups.")
    labels = [JOINER.join(parts) for parts in itertools.product(*states)]
    cells = list(np.ndindex(*map(len, states)))
    kept = range(len(labels)) if only is None else sorted({find_group(g, labels) for g in only})
    if not 2 <= len(kept) <= MAX_GROUPS:
        raise OptionError(f"An audit compares 2 to {MAX_GROUPS} groups, not {len(kept)}.")
    return {labels[index]: dict(zip(traits, cells[index], strict=True)) for index in kept}


def _sides(nodes: Nodes, fact: Condition, innocent: str | None) -> tuple[int, int]:
    states = states_of(nodes, fact.name)
    both = (
        f"{fact.name!r} has the states {listed(states)}. Name one guilty state and one innocent "
        f'one, as in outcome="{fact.name} = {states[-1]}" and innocent="{states[0]}".'
    )
    if len(states) != 2 and (fact.operator is None or innocent is None):
        raise OptionError(both)
    named = None if innocent is None else find_state(innocent, states, fact.name)
    if fact.operator is None and named is not None:
        return named, 1 - named
    test = settle(fact, find_node(nodes, fact.name))[1]
    guilty = np.flatnonzero(test(np.arange(len(states)))).tolist()
    if len(guilty) != 1 or named == guilty[0]:
        raise OptionError(both)
    return 1 - guilty[0] if named is None else named, guilty[0]
