import random
from itertools import combinations

import networkx as nx

from evenhand.graph.graph import Graph
from evenhand.graph.paths import ancestry, offspring, separated


def random_dags():
    draw = random.Random(0)
    for _ in range(500):
        nodes = draw.sample("abcdefghi", 9)
        arrows = [pair for pair in combinations(nodes, 2) if draw.random() < 0.25]
        graph, reference = Graph(tuple(nodes), tuple(arrows)), nx.DiGraph(arrows)
        reference.add_nodes_from(nodes)
        yield graph, reference, draw


def test_separation_agrees_with_networkx():
    answers = []
    for graph, reference, draw in random_dags():
        nodes = draw.sample(graph.nodes, 9)
        some, others = {nodes[0]}, set(nodes[1:3])
        given = set(draw.sample(nodes, draw.randrange(5)))
        answers.append(nx.is_d_separator(reference, some - given, others - given, given))
        assert separated(graph.dag, some, others, given) == answers[-1]
        assert separated(graph.dag, others, some, given) == answers[-1]
    assert 100 < sum(answers) < 400


def test_ancestry_offspring_and_order_agree_with_networkx():
    for graph, reference, _ in random_dags():
        above = {*"ab", *nx.ancestors(reference, "a"), *nx.ancestors(reference, "b")}
        assert ancestry(graph.dag, "ab") == above
        assert offspring(graph.dag, "a") == {"a", *nx.descendants(reference, "a")}
        assert graph.order == tuple(nx.lexicographical_topological_sort(reference))


def test_shortest_paths_agree_with_networkx():
    for graph, reference, _ in random_dags():
        reference.remove_node("b")
        steps = nx.single_source_shortest_path_length(reference, "a")
        for end in reference:
            path = graph.path("a", end, avoiding=["b"])
            assert (path and len(path) - 1) == steps.get(end)
            assert path is None or nx.is_path(reference, path)
