from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import evenhand as eh
from evenhand.graph.graph import Graph
from evenhand.graph_check import testing as independence
from evenhand.graph_check.testing import holm
from tests.support.worlds import random_world, world_of

FORK = "z -> { a b }"


def checked(graph, columns, **options):
    return eh.check(graph, pl.DataFrame(columns), **options).graph_check


def coin(random, chances):
    return (random.random(len(chances)) < chances).astype(int)


def curved(random, rows, noise=1.0):
    z, first, second = random.normal(size=(3, rows))
    a, b = np.sin(3 * z) + z**2, np.abs(z) + np.cos(2 * z)
    return {"z": z, "a": a + noise * first, "b": b + noise * second}


def nearly_exact(random, rows):
    return curved(random, rows, noise=0.05)


def heavy_tails(random, rows):
    z, first, second = random.normal(size=(3, rows))
    return {"z": np.exp(z), "a": np.exp(z) * (1 + first), "b": np.exp(2 * z) + second}


def sparse(random, rows):
    z = random.integers(0, rows // 3, rows)
    chances = random.beta(0.3, 2, rows)[z]
    return {"z": [f"k{it}" for it in z], "a": coin(random, chances), "b": coin(random, chances)}


def rare_levels(random, rows):
    z = random.integers(0, 6, rows)
    b = random.choice(list("pqrs"), rows, p=[0.93, 0.05, 0.01, 0.01])
    return {"z": z, "a": coin(random, 0.01 + 0.005 * z), "b": b}


def blanks(random, rows):
    z = random.integers(0, 2, rows)
    a, b = (coin(random, 0.1 + 0.8 * z) for _ in "ab")
    hidden = coin(random, 0.2 + 0.3 * a)
    return {"z": np.where(hidden, np.nan, z), "a": a, "b": np.where(coin(random, a / 4), np.nan, b)}


def clustered(random, rows):
    z, site = random.integers(0, 3, rows), random.integers(0, 30, rows)
    a, b = (z + random.normal(size=30)[site] + random.normal(size=rows) for _ in "ab")
    return {"z": z, "a": a, "b": b, "cluster": site}


def weighted(random, rows):
    z = random.integers(0, 2, rows)
    a, b = (coin(random, 0.3 + 0.3 * z) for _ in "ab")
    drawn = np.where(a == b, 0.9, 0.15)
    table = pl.DataFrame({"z": z, "a": a, "b": b, "weights": 1 / drawn})
    return table.filter(random.random(rows) < drawn).to_dict()


@pytest.mark.parametrize(
    "make", [curved, nearly_exact, heavy_tails, sparse, rare_levels, blanks, clustered, weighted]
)
def test_a_true_graph_is_rejected_no_more_often_than_the_level(make):
    rejected = 0
    for seed in range(60):
        columns = make(np.random.default_rng(seed), 800)
        options = {name: name for name in ("cluster", "weights") if name in columns}
        (result,) = checked(FORK, columns, **options).independences
        assert result.p_value is not None
        rejected += result.rejected
    # More than 6 of 60 would occur 3% of the time at a true rate of 5%.
    assert rejected <= 6


@pytest.mark.parametrize("make", [weighted, clustered])
def test_those_tables_do_mislead_without_their_weights_or_clusters(make):
    tables = (make(np.random.default_rng(seed), 3000) for seed in range(10))
    assert sum(checked(FORK, table).independences[0].rejected for table in tables) >= 4


@pytest.mark.parametrize("make", [nearly_exact, heavy_tails])
def test_many_rows_do_not_turn_a_regressions_error_into_a_rejection(make):
    assert checked(FORK, make(np.random.default_rng(0), 40_000)).missing_arrow is None


def test_population_counts_accept_the_true_graph_and_find_a_removed_arrow():
    removed = found = 0
    for seed in range(30):
        world = random_world(seed, hidden=seed % 2, density=0.45)
        true = checked(world.graph, world.population(), counts="n")
        assert true.missing_arrow is None
        assert not true.unneeded_arrows
        if not world.latent and (arrows := world.graph.arrows):
            poorer = replace(world.graph, arrows=arrows[:-1])
            missing = checked(poorer, world.population(), counts="n").missing_arrow
            removed, found = removed + 1, found + (set(missing) == set(arrows[-1]))
    assert found == removed > 10


def test_the_effect_is_the_partial_correlation():
    random = np.random.default_rng(0)
    z, a, noise = random.normal(size=(3, 20_000))
    columns = {"z": z > 0, "a": a + (z > 0), "b": 0.3 * a + np.sqrt(0.91) * noise + (z > 0)}
    (result,) = checked(FORK, columns).independences
    assert result.effect == pytest.approx(0.3, abs=0.02)


@pytest.mark.parametrize("discrete", [True, False])
def test_a_pure_interaction_is_found(discrete):
    random = np.random.default_rng(0)
    z, a, noise = random.normal(size=(3, 3000))
    columns = {"z": z, "a": a, "b": 0.5 * a * z + noise}
    columns = {name: values > 0 for name, values in columns.items()} if discrete else columns
    assert checked("z -> b; a", columns).missing_arrow == ("a", "b")


def test_an_arrow_is_unneeded_only_where_the_data_could_have_shown_it():
    graph = FORK + "; a -> b"
    assert checked(graph, curved(np.random.default_rng(0), 5000)).unneeded_arrows == (("a", "b"),)
    assert checked(graph, curved(np.random.default_rng(0), 100)).unneeded_arrows == ()


def test_selection_is_conditioned_on():
    world = world_of({"a": [], "b": [], "s": ["a", "b"], "c": ["a"]}, seed=0)
    records = world.population().filter(s=1).drop("s")
    assert checked("a -> c; b", records, counts="n").missing_arrow
    result = checked("a -> {c s}; b -> s; s [selected]", records, counts="n")
    assert [(it.first, it.second, it.rejected) for it in result.independences] == [
        ("b", "c", False)
    ]


def test_what_cannot_be_tested_is_said():
    columns = curved(np.random.default_rng(0), 200)
    assert "for want of a column: 'w'" in checked(FORK + "; w -> a", columns).statement
    assert "cannot test it" in checked("z -> a", columns).statement
    few = {name: values[:20] for name, values in columns.items()}
    for table in (few, columns | {"a": np.ones(200)}, columns | {"b": np.full(200, np.nan)}):
        assert "left 1 independence untested" in checked(FORK, table).statement


def test_a_large_check_draws_people_and_still_finds_the_arrow(monkeypatch):
    monkeypatch.setattr(independence, "MAX_CASES_TIMES_FITS", 1)
    random = np.random.default_rng(0)
    columns = {"v0": random.integers(0, 2, 10_000)}
    for index in range(1, 40):
        planted = 0.25 * columns["v3"] if index == 30 else 0
        columns[f"v{index}"] = coin(random, 0.2 + 0.4 * columns[f"v{index - 1}"] + planted)
    chain = Graph(arrows=tuple((f"v{index}", f"v{index + 1}") for index in range(39)))
    result = checked(chain, columns)
    assert (result.missing_arrow, len(result.independences)) == (("v3", "v30"), 741)
    assert "a random" in result.statement
    assert result == checked(chain, columns)


def test_holm_by_hand():
    assert holm([0.04, 0.01, 0.03, 0.5]) == pytest.approx([0.09, 0.04, 0.09, 0.5])
