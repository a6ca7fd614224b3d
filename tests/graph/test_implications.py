from dataclasses import replace
from itertools import combinations

import numpy as np

from evenhand.graph.implications import (
    Separation,
    checkable,
    implications,
    likeliest_arrow,
    without_each_arrow,
)
from evenhand.graph.paths import separated
from evenhand.graph.reading import read_graph
from tests.support.worlds import random_world


def implied(text):
    graph = read_graph(text)
    return [(it.first, it.second, it.given) for it in implications(graph, checkable(graph))]


def test_small_graphs():
    assert implied("a -> b -> c") == [("a", "c", ("b",))]
    assert implied("a -> c <- b") == [("a", "b", ())]
    assert implied("a -> c <- b; c [selected]") == []
    assert implied("a -> u -> c; u [latent]") == []
    assert implied("a -> b -> c; b <-> c") == []


def test_a_node_is_tested_given_its_causes_so_that_an_interaction_shows():
    assert ("a", "c", ("b",)) in implied("b -> c; a")


def test_each_holds_in_the_joint_and_every_separable_pair_has_one():
    for seed in range(60):
        world = random_world(seed, hidden=seed % 3, density=0.4)
        graph = replace(world.graph, selected=("V0",) * (seed % 2))
        nodes, (states, chances) = checkable(graph), world.joint()
        found = implications(graph, nodes)
        for it in found:
            axes = (it.first, it.second, *it.given, *graph.selected)
            table = np.zeros((3,) * len(axes))
            np.add.at(table, tuple(states[node] for node in axes), chances)
            margins = table.sum(0, keepdims=True) * table.sum(1, keepdims=True)
            np.testing.assert_allclose(table * table.sum((0, 1)), margins, atol=1e-14)
        subsets = [given for size in range(5) for given in combinations(nodes, size)]
        separable = {
            frozenset((a, b))
            for a, b in combinations(nodes, 2)
            for given in subsets
            if not {a, b} & set(given) and separated(graph.dag, [a], [b], given + graph.selected)
        }
        assert {frozenset((it.first, it.second)) for it in found} == separable


def test_no_separator_is_sought_for_a_pair_that_has_none(monkeypatch):
    monkeypatch.delattr("evenhand.graph.implications._separate")
    chain = "; ".join(f"n{i} -> n{i + 1}; n{i} <-> n{min(i + 2, 199)}" for i in range(199))
    assert implied(chain) == []


def test_an_arrow_beside_a_hidden_cause_cannot_be_called_unneeded():
    graph = read_graph("a -> b -> c; a -> c; b <-> c")
    assert list(without_each_arrow(graph, graph.nodes)) == [Separation("a", "b", ())]


def test_the_likeliest_arrow_points_the_way_that_explains_most():
    refuted = [Separation("a", "c", ("b",)), Separation("a", "b", ())]
    assert likeliest_arrow(read_graph("b -> c; a"), refuted) == ("c", "a")
