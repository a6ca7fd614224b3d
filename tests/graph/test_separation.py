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
        yield Graph(tuple(nodes), tuple(arrows)).dag, draw


def test_separation_agrees_with_networkx():
    answers = []
    for dag, draw in random_dags():
        nodes = draw.sample(list(dag), 9)
        some, others = {nodes[0]}, set(nodes[1:3])
        given = set(draw.sample(nodes, draw.randrange(5)))
        answers.append(nx.is_d_separator(dag, some - given, others - given, given))
        assert separated(dag, some, others, given) == answers[-1]
        assert separated(dag, others, some, given) == answers[-1]
    assert 100 < sum(answers) < 400


def test_ancestry_and_offspring_agree_with_networkx():
    for dag, _ in random_dags():
        assert ancestry(dag, "ab") == {*"ab", *nx.ancestors(dag, "a"), *nx.ancestors(dag, "b")}
        assert offspring(dag, "a") == {"a", *nx.descendants(dag, "a")}
