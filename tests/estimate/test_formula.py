from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from evenhand.estimate.formula import UncountableError, estimate_formula
from evenhand.graph.formula import Formula
from evenhand.graph.graph import Question
from evenhand.graph.identify import identify
from evenhand.table.cases import Cases, Column
from tests.support.worlds import random_world, world_of

QUESTION = Question("A", "Y", "C")
FRONT_DOOR = {"U": [], "A": ["U"], "Y": ["A"], "M": ["A", "Y"], "C": ["M", "U"]}
NAPKIN = {"U": [], "V": [], "W": ["U", "V"], "Z": ["W"], "A": ["Z", "U"], "Y": [], "C": [*"AYV"]}


def cases_of(table):
    columns = {name: Column(table[name].cast(pl.Float64).to_numpy()) for name in table.columns}
    people = columns.pop("n").values
    return Cases(columns, people, people, people)


def formula_of(world):
    return identify(world.graph, ["C"], ["A", "Y"])


def rates_of(formula, cases, groups=2):
    return estimate_formula(
        formula, cases, {name: name for name in cases.columns}, QUESTION, groups
    )


def truth(world, y, groups=2):
    return np.array([world.chance({"C": 1}, do={"A": a, "Y": y}) for a in range(groups)])


def named(parents):
    return world_of(parents, seed=3, latent=sorted({"U", "V"} & set(parents)))


def identified_worlds(seeds):
    for seed in seeds:
        world = random_world(seed, others=2 + seed % 3, hidden=1 + seed % 4)
        if isinstance(formula := formula_of(world), Formula):
            yield world, formula


def test_population_counts_give_the_brute_force_value():
    checked = 0
    for world, formula in identified_worlds(range(400)):
        groups = world.tables["A"].shape[-1]
        for y, rates in enumerate(rates_of(formula, cases_of(world.population()), groups)):
            expected = np.tile(truth(world, y, groups), (3, 1))
            np.testing.assert_allclose([rates.lower, rates.point, rates.upper], expected, atol=1e-9)
        checked += 1
    assert checked > 200


@pytest.mark.parametrize("parents", [FRONT_DOOR, NAPKIN], ids=["front door", "napkin"])
def test_by_value_where_the_seen_rate_is_wrong(parents):
    world = named(parents)
    for table in world.tables.values():
        table **= 3
        table /= table.sum(axis=-1, keepdims=True)
    innocent, _ = rates_of(formula_of(world), cases_of(world.population()))
    np.testing.assert_allclose(innocent.point, truth(world, 0), atol=1e-12)
    seen = [world.chance({"C": 1}, {"A": a, "Y": 0}) for a in range(2)]
    assert np.abs(seen - innocent.point).max() > 0.001


def test_selected_records_give_everyones_risk_wherever_a_formula_is_offered():
    offered = 0
    for seed in range(150):
        base = random_world(seed, hidden=1, density=0.4)
        causes = np.random.default_rng(seed).choice(base.nodes, 1 + seed % 2, replace=False)
        world = world_of({**base.parents, "S": causes.tolist()}, seed, base.latent)
        formula = identify(replace(world.graph, selected=("S",)), ["C"], ["A", "Y"])
        if isinstance(formula, Formula):
            innocent, _ = rates_of(formula, cases_of(world.population().filter(S=1)))
            np.testing.assert_allclose(innocent.point, truth(world, 0), atol=1e-9)
            offered += 1
    assert offered > 20


@pytest.mark.parametrize("parents", [FRONT_DOOR, NAPKIN], ids=["front door", "napkin"])
@pytest.mark.parametrize("gaps", [False, True])
def test_the_variance_is_that_of_the_numerical_gradient(parents, gaps):
    world = named(parents)
    table = world.population(people=1e9)
    if gaps:
        hole = {"M": 1} if "M" in parents else {"W": 1, "Z": 1}
        table = table.remove(A=0, **hole)
    formula, cases = formula_of(world), cases_of(table)

    def ends(weight):
        rates = rates_of(formula, replace(cases, weight=weight))[0]
        return np.concatenate([rates.lower, rates.upper])

    steps = 100 * np.eye(len(cases))
    gradient = np.array([ends(cases.weight + it) - ends(cases.weight - it) for it in steps]) / 200
    expected = gradient.T @ (gradient * cases.people[:, None])
    found = rates_of(formula, cases)[0].covariance
    np.testing.assert_allclose(found * 1e9, expected * 1e9, atol=1e-4)


@pytest.mark.parametrize("parents", [FRONT_DOOR, NAPKIN], ids=["front door", "napkin"])
@pytest.mark.parametrize("rows", [60, 3000])
def test_intervals_cover(parents, rows):
    world = named(parents)
    formula, true = formula_of(world), truth(world, 0)
    covered = []
    for seed in range(150):
        limits = rates_of(formula, cases_of(world.sample(rows, seed)))[0].limits(0.95)
        covered.append((limits.low <= true) & (true <= limits.high))
    assert 0.92 <= np.mean(covered) <= (0.985 if rows > 1000 else 1)


def test_where_a_kind_of_person_never_occurs_the_bounds_hold_the_truth():
    widened = 0
    for seed, (world, formula) in enumerate(identified_worlds(range(150))):
        random = np.random.default_rng(seed)
        for node in set(world.nodes) - {*world.latent, "C"}:
            table = world.tables[node]
            if table.ndim > 1:
                table[..., 0] *= random.random(table.shape[:-1]) > 0.35
                table /= table.sum(axis=-1, keepdims=True)
        rates = rates_of(formula, cases_of(world.population().filter(pl.col("n") > 0)))[0]
        true = truth(world, 0)
        assert (rates.lower - 1e-9 <= true).all(), str(formula)
        assert (true <= rates.upper + 1e-9).all(), str(formula)
        widened += (rates.upper - rates.lower > 1e-6).any()
    assert widened > 20


def test_cells_without_events_still_have_a_variance():
    world = named(FRONT_DOOR)
    cases = cases_of(world.sample(200, seed=0).with_columns(C=0))
    limits = rates_of(formula_of(world), cases)[0].limits(0.95)
    assert (limits.low == 0).all()
    assert (limits.high > 3 / 200).all()


def test_weights_do_not_multiply_the_sample_and_clusters_divide_it():
    world = named(FRONT_DOOR)
    formula, cases = formula_of(world), cases_of(world.sample(5000, seed=0))
    plain = rates_of(formula, cases)[0]
    scaled = replace(cases, weight=cases.weight * 7, weight_squares=cases.weight_squares * 49)
    np.testing.assert_allclose(rates_of(formula, scaled)[0].covariance, plain.covariance)
    clustered = rates_of(formula, replace(cases, cluster=np.arange(len(cases))))[0]
    assert (np.diagonal(clustered.covariance) > 10 * np.diagonal(plain.covariance)).all()


def test_a_blank_covariate_is_a_level_and_further_groups_stay_in_the_population():
    world = world_of(FRONT_DOOR, seed=1, latent=["U"], states={"A": 3, "M": 3})
    table = world.population().with_columns(pl.col("M").replace(2, None))
    innocent, _ = rates_of(formula_of(world), cases_of(table))
    np.testing.assert_allclose(innocent.point, truth(world, 0))


@pytest.mark.parametrize(
    ("change", "groups", "message"),
    [
        ({"M": pl.int_range(pl.len()) / 7}, 2, "'M', which holds 64 different numbers"),
        ({"Y": pl.col("Y").replace(1, None)}, 2, "'Y', which is blank"),
        ({}, 1000, "too many combinations"),
    ],
)
def test_what_cannot_be_counted_is_refused_by_name(change, groups, message):
    world = named(FRONT_DOOR)
    table = pl.concat([world.population()] * 4).with_columns(**change)
    with pytest.raises(UncountableError, match=message):
        rates_of(formula_of(world), cases_of(table), groups)
