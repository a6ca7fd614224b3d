"""Conditions that hold for everyone, such as the constraint node of a legal network.

They are evidence in the sense of a Bayesian network (Fenton and others 2016): every probability is
conditional on them, in every world. The engines read them from `Node.given`.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from evenhand.condition import parse_condition
from evenhand.errors import OptionError, listed
from evenhand.graph.graph import Graph
from evenhand.model.fact_finder import FactFinder
from evenhand.model.node import Mechanism, Node, Nodes, Test, ancestors, settle, within
from evenhand.model.probabilities import joint_or_simulated


def constrained(
    nodes: Nodes,
    mechanisms: Mapping[str, Mechanism],
    as_written: Iterable[Mapping[str, object]],
    given: Sequence[str],
) -> dict[str, Node]:
    """The nodes with the conditions marked, and each fact-finder bound afresh under them.

    `as_written` has the model's mechanisms and those of its structural groups. No fact-finder
    knows a condition that follows from a fact-finder's own verdict.
    """
    tests = _tests(nodes, given)
    finders = {n for each in as_written for n, it in each.items() if isinstance(it, FactFinder)}
    known = {n: test for n, test in tests.items() if finders.isdisjoint(ancestors(nodes, [n]))}
    bound = _marked(nodes, known, given)
    needs = ((cause, name) for name, it in mechanisms.items() for cause in it.reads(mechanisms))
    for name in Graph(tuple(mechanisms), tuple(needs)).order:
        if name in finders:
            with within("nodes", name):
                bound[name] = mechanisms[name].bind(bound)
    return bound if len(known) == len(tests) else _marked(bound, tests, given)


def _tests(nodes: Nodes, given: Sequence[str]) -> dict[str, Test]:
    by_node: dict[str, list[Test]] = {}
    for text in given:
        if not isinstance(text, str):
            raise OptionError('`given` is a condition such as "constraint != NA", or several.')
        condition = parse_condition(text, nodes, "node")
        by_node.setdefault(condition.name, []).append(settle(condition, nodes[condition.name])[1])
    return {name: _all_of(tests) for name, tests in by_node.items()}


def _all_of(tests: Sequence[Test]) -> Test:
    return lambda values: np.all([test(values) for test in tests], axis=0)


def _marked(nodes: Nodes, tests: Mapping[str, Test], given: Sequence[str]) -> dict[str, Node]:
    marked = {**nodes, **{name: replace(nodes[name], given=test) for name, test in tests.items()}}
    # Conditioning on an event of probability 0 makes any one node's distribution NaN.
    discrete = [name for name in tests if nodes[name].states]
    if discrete and np.isnan(joint_or_simulated(marked, discrete[:1])[0]).any():
        raise OptionError(f"In this model nobody has {listed(given)}, so it cannot be `given`.")
    return marked
