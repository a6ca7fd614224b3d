"""The inputs' shares, against Shapley values by enumeration and by simulation."""

from itertools import product

import numpy as np
import polars as pl
import pytest
from scipy.special import expit

import evenhand as eh
from benchmarks import inputs as worlds
from evenhand.estimate.pairs import Pairs

NAMES = ["x", "y", "z"]
RATES = {
    "a": {0: (0.2, 0.3, 0.5), 1: (0.5, 0.7, 0.5)},
    "b": {0: (0.4, 0.4, 0.5), 1: (0.9, 0.8, 0.5)},
}
SIZES = {("a", 0): 600_000, ("a", 1): 200_000, ("b", 0): 100_000, ("b", 1): 500_000}
ROLES = {"group": "group", "evidence": "predictive", "explain": True}


def rule(rows):
    return rows["x"] * rows["y"] + rows["z"] * rows["x"] * rows["town"] > 0


def chance(values, rates):
    return np.prod([rate if value else 1 - rate for value, rate in zip(values, rates, strict=True)])


@pytest.fixture(scope="module")
def counted():
    rows = [
        (group, town, *values, 0, round(size * chance(values, RATES[group][town])))
        for (group, town), size in SIZES.items()
        for values in product((0, 1), repeat=3)
    ]
    return pl.DataFrame(rows, ["group", "town", *NAMES, "ignored", "n"], orient="row")


@pytest.mark.parametrize(
    ("population", "towns"),
    [("everyone", (1, 1)), ("b", (1, 5)), ("comparable", (6 / 7, 10 / 7))],
)
def test_a_systems_shares_are_the_exact_shapley_values(counted, population, towns):
    def value(moved):
        total = 0
        for town, values in product((0, 1), product((0, 1), repeat=3)):
            rates = [RATES["b" if it in moved else "a"][town][at] for at, it in enumerate(NAMES)]
            decided = rule(dict(zip(NAMES, values, strict=True), town=town))
            total += towns[town] / sum(towns) * chance(values, rates) * decided
        return total

    options = {"system": rule, "features": [*NAMES, "town", "ignored"], "population": population}
    gap = eh.audit(counted, counts="n", confounders="town", **ROLES | options).gaps[0]
    for name, exact in worlds.shapley(value, NAMES).items():
        assert gap.inputs[name] == pytest.approx(exact, abs=0.003)
        assert 0 < np.ptp(gap.inputs_intervals[name]) < 0.01
    assert list(gap.inputs)[:3] == ["x", "y", "z"]
    assert sum(gap.inputs.values()) == pytest.approx(gap.estimate, abs=1e-12)
    for name in ("town", "ignored"):
        assert (gap.inputs[name], gap.inputs_intervals[name]) == (0, (0, 0))


@pytest.mark.parametrize("with_system", [True, False])
@pytest.mark.parametrize("world", worlds.WORLDS)
def test_the_shares_are_near_a_simulators_truth(world, with_system):
    found = worlds.audit(world, worlds.simulate(world, 12_000, 1), with_system)
    gap, tolerance = found.gaps[0], 0.04 if world == "clustered" else 0.02
    for name, true in worlds.truth(world, with_system, 100_000).items():
        assert gap.inputs[name] == pytest.approx(true, abs=tolerance)
    for each in found.gaps:
        sizes = np.abs([*each.inputs.values()])
        assert (np.diff(sizes) <= 0).all()
        assert sum(each.inputs.values()) == pytest.approx(each.estimate)


def test_what_clusters_add_to_the_gap_goes_to_the_input_in_which_they_differ():
    """Offices differ in debt alone, so all of the gap's added variance is that of its share."""
    table, added = worlds.simulate("clustered", 8_000, 0), 0
    for sign, world in ((1, "clustered"), (-1, "plain")):
        gap = worlds.audit(world, table, True).gaps[0]
        added += sign * np.array([np.ptp(gap.inputs_intervals["debt"]), gap.high - gap.low]) ** 2
    assert added[0] / added[1] == pytest.approx(1, abs=0.15)


def test_the_variance_over_all_pairs_is_that_of_two_samples():
    x, y = np.random.default_rng(0).normal(size=(2, 200))
    cases = np.array(list(product(range(200), range(200, 400)))).T
    values = (x[cases[0]] - y[cases[1] - 200])[None]
    variance = Pairs(cases, cases, np.ones(cases.shape[1])).variance(values)
    assert variance == pytest.approx((x.var() + y.var()) / 200, rel=0.01)


def wide(inputs, rows=4_000):
    """Only the last two, which sort last by name too, carry the gap."""
    random = np.random.default_rng(0)
    group, x = random.random(rows) < 0.4, random.normal(size=(rows, inputs))
    x[:, -2:] += np.outer(group, [0.5, 1])
    score = x[:, -2:].sum(axis=1) + x[:, :-2].sum(axis=1) / 20
    names = [f"x{place:03}" for place in range(inputs)]
    columns = {"group": group, "denied": random.random(rows) < expit(score)}
    return pl.DataFrame(x, names).with_columns(**columns), names


def test_of_a_hundred_inputs_the_largest_lead_and_the_smallest_are_pooled():
    table, names = wide(100)
    slopes = np.append(np.full(98, 0.05), [1, 1])
    options = {"system": lambda it: it.to_numpy() @ slopes, "threshold": 0, "features": names}
    found = eh.audit(table, **ROLES | options)
    gap, page = found.gaps[0], found.to_html()
    assert (len(gap.inputs), list(gap.inputs)[:2]) == (100, ["x099", "x098"])
    assert sum(gap.inputs.values()) == pytest.approx(gap.estimate)
    assert "the most runs through x099" in page
    assert "The 91 smallest" in found.figure("inputs").svg
    assert found.table("inputs").height == 100


def test_of_many_channels_the_smallest_are_pooled():
    table, names = wide(10, 2_000)
    arrows = f"group -> {{{' '.join(names)}}} -> denied; group -> denied; group -> outcome"
    found = eh.audit(
        table, group="group", decision="denied", outcome="outcome", graph=arrows, explain=True
    )
    assert {"x008", "x009"} <= set(found.gaps[0].channels)


def test_the_groups_own_share_is_the_direct_channel():
    table, names = wide(3)
    gap = eh.audit(table, decision="denied", predictors=names, **ROLES).gaps[0]
    assert gap.inputs["group"] == gap.channels["denied"]
    assert gap.inputs_intervals["group"] == gap.channels_intervals["denied"]


def test_a_system_that_reads_the_group_shows_it_as_an_input():
    table, _ = wide(3)
    options = {"system": lambda it: it["x000"] + it["group"], "threshold": 0.5}
    gap = eh.audit(table, features=["x000", "group"], **ROLES | options).gaps[0]
    assert gap.inputs["group"] == pytest.approx(0.383, abs=0.02)  # 2 Phi(0.5) - 1


def test_a_copy_of_a_predictor_leaves_both_shares_open():
    table, names = wide(3)
    table = table.with_columns(copy=pl.col("x002"))
    gap = eh.audit(table, decision="denied", predictors=[*names, "copy"], **ROLES).gaps[0]
    whole = gap.inputs["copy"] + gap.inputs["x002"]
    for name in ("copy", "x002"):
        low, high = gap.inputs_intervals[name]
        assert low < 0 < whole < high


def test_a_system_that_refuses_mixed_people_costs_only_the_shares():
    table = wide(3)[0].with_columns(copy=pl.col("x002"))

    def strict(rows):
        assert (rows["copy"] == rows["x002"]).all()
        return rows["copy"] > 0

    found = eh.audit(table, system=strict, features=["x002", "copy"], **ROLES)
    assert found.gaps[0].estimate > 0.3
    assert found.gaps[0].inputs is None
    assert "shares are unknown" in " ".join(found.notes)


def test_a_small_group_has_no_shares():
    table, names = wide(3)
    label = (
        pl.when(pl.int_range(pl.len()) < 6).then(pl.lit("few")).otherwise(pl.col("group").cast(str))
    )
    options = {"system": lambda it: it["x002"] + it["x001"] > 0, "features": names}
    found = eh.audit(table.with_columns(group=label), **ROLES | options)
    shares = {gap.group: set((gap.inputs or {}).values()) - {None} for gap in found.gaps}
    assert (len(shares["few"]), len(shares["true"])) == (0, 3)


@pytest.mark.parametrize("with_system", [True, False])
def test_blank_outcomes_are_weighted_for(with_system):
    table = worlds.simulate("diagnostic", 10_000, 2)
    checked = np.random.default_rng(0).random(len(table)) < 0.6 + 0.3 * table["group"].to_numpy()
    table = table.with_columns(default=pl.when(pl.Series(checked)).then("default"))
    gap = worlds.audit("diagnostic", table, with_system).gaps[0]
    for name, true in worlds.truth("diagnostic", with_system, 100_000).items():
        assert gap.inputs[name] == pytest.approx(true, abs=0.025)
