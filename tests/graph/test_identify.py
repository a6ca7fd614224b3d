import csv
import re
from dataclasses import replace

import pytest

from evenhand.errors import GraphError
from evenhand.graph.formula import Formula
from evenhand.graph.identify import Hedge, identify, remedy
from evenhand.graph.paths import separated
from evenhand.graph.reading import read_graph
from tests.support.shared import shared
from tests.support.worlds import random_world

FRONT_DOOR = "x -> m -> y; x <-> y"
NAPKIN = "w -> z -> x -> y; w <-> x; w <-> y"


def effect(text, do=("x",)):
    return identify(read_graph(text), ["y"], do)


def unconditional(graph, targets, do, given):
    """The query that a conditional one comes to (Shpitser and Pearl 2006, algorithm IDC)."""
    for node in given:
        rest = [other for other in given if other != node]
        if separated(graph.cut(into=do, out_of=[node]), targets, [node], do + rest):
            return unconditional(graph, targets, [*do, node], rest)
    return targets + given, do


def test_the_published_verdicts():
    with shared("data/graphs/identifiability.tsv").open() as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    assert len(rows) == 27
    for row in rows:
        graph = read_graph(row["edges"])
        parts = re.fullmatch(r"P\((.*) \| do\((.*?)\)(.*)\)", row["query"]).groups()
        query = unconditional(graph, *(re.findall(r"\w+", part) for part in parts))
        identified = isinstance(identify(graph, *query), Formula)
        assert identified == (row["source_verdict"] == "identifiable"), row["id"]


@pytest.mark.parametrize(
    ("text", "formula"),
    [
        ("x -> y", "P(y | x)"),
        ("z -> x -> m -> y <- w; y -> after", "P(y | x)"),
        ('"a b" -> {x y}; x -> y', 'sum["a b"] P("a b") P(y | "a b", x)'),
        (FRONT_DOOR, "sum[m] P(m | x) (sum[x'] P(x') P(y | x', m))"),
        (
            NAPKIN,
            "sum[z] P(z | x) (sum[w] P(w) P(x | w, z) P(y | w, z, x)) / (sum[w] P(w) P(x | w, z))",
        ),
    ],
)
def test_a_formula_is_written_simply_in_the_users_names(text, formula):
    assert str(effect(text)) == formula


def test_an_intervention_that_changes_nothing_is_dropped():
    formula = effect("a -> x -> y; a <-> x", do=("a", "x"))
    assert (formula.do, formula.variables) == (("x",), ("x", "y"))
    assert str(effect("y -> x")) == "P(y)"


def test_no_column_of_a_formula_can_be_spared():
    for seed in range(60):
        graph = random_world(seed, others=4, hidden=2).graph
        formula = identify(graph, ["C"], ["A", "Y"])
        if isinstance(formula, Formula):
            unused = graph.measured.difference(formula.variables, "AYC")
            for node in set(formula.variables) - set("AYC"):
                poorer = replace(graph, latent=(*graph.latent, *unused, node))
                assert isinstance(identify(poorer, ["C"], formula.do), Hedge)


def test_many_confounders_and_a_long_chain():
    chain = " -> ".join(f"m{index}" for index in range(300))
    confounders = " ".join(f"z{index}" for index in range(20))
    text = f"x -> {chain} -> y; {{{confounders}}} -> {{x y}}"
    assert effect(text).variables == ("m299", "x", "y")
    assert len(effect(f"{text}; x -> y").variables) == 22


def test_a_hedge_names_the_hidden_link():
    assert "(x <-> z <-> y)" in effect("x -> y <- z; x <-> z <-> y").obstacle


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("x -> y; u -> {x y}; v -> y; {u v} [latent]", "by measuring u."),
        ("x -> y; x <-> y", "measuring the hidden common cause of x and y (x <-> y)."),
        ("x -> y; {u v} -> {x y}; {u v} [latent]", "measuring u and v."),
        ("x -> y; y <- u -> v -> x; {u v} [latent]", "measuring u, or v."),
        ("x -> y -> s; s [selected]", "by records that include those whom s left out."),
        ("x -> y -> s; x <-> y; s [selected]", "(x <-> y), together with records"),
        (FRONT_DOOR, "Nothing more"),
    ],
)
def test_the_remedy_is_the_smallest(text, words):
    assert words in remedy(read_graph(text), ["y"], ["x"])


@pytest.mark.parametrize(
    ("text", "recovered"),
    [
        ("x -> y; x -> s", True),
        ("x -> y -> s", False),
        ("x -> m -> y; m -> s", False),
        ("x -> y; x -> s <- z -> y", False),
        ("x -> y; s <- z -> {x y}", False),
        ("x -> y; s <- z -> x", True),
        ("x -> y; z -> {x y}; s;", True),
        ("x -> s -> y", False),
        ("x -> y; s <-> y", False),
    ],
)
def test_selection(text, recovered):
    found = effect(f"{text}; s [selected]")
    assert isinstance(found, Formula) == recovered
    assert recovered or "cannot be recovered from the selected records" in found.obstacle


def test_the_nodes_of_the_question_need_columns():
    with pytest.raises(GraphError, match="'x' must have a column"):
        effect("x -> y; x [latent]")
