"""Whose risk is meant, which pairs are judged, and what is said of an open verdict."""

import re
from itertools import product

import numpy as np
import polars as pl
import pytest

import evenhand as eh
from tests.support.worlds import world_of

ROLES = {"group": "A", "outcome": "Y", "decision": "C", "counts": "n", "evidence": "diagnostic"}
ROLES |= {"confounders": "Z", "predictors": "X", "reference": 0}
PARENTS = {"Z": [], "A": ["Z"], "X": ["A", "Z"], "Y": ["A", "X", "Z"], "C": ["A", "X", "Y", "Z"]}
FORECAST = {"group": "a", "decision": "c", "evidence": "predictive", "counts": "n"}


def true_gap(world, gap, tilt):
    """By enumeration. `tilt` maps P(A | z), of shape (z, groups), to each z's weight."""
    guilty, weight = int(gap.error == "false_negative"), world.tables["Z"] * tilt(world.tables["A"])
    risks = [
        [world.chance({"C": 1 - guilty}, {"Z": z}, {"A": int(a), "Y": guilty}) for z in range(3)]
        for a in (gap.group, gap.reference)
    ]
    return np.subtract(*risks) @ weight / weight.sum()


def overlap_weights(gap):
    a, b = int(gap.group), int(gap.reference)
    return lambda p: p[:, a] * p[:, b] / (p[:, a] + p[:, b])


@pytest.mark.parametrize(("seed", "groups"), [*product(range(3), (2, 4))])
def test_each_population_equals_enumeration(seed, groups):
    world = world_of(PARENTS, seed, states={"Z": 3, "A": groups})
    table = world.population()
    everyone = eh.audit(table, **ROLES)
    comparable = eh.audit(table, **ROLES, population="comparable", explain=True)
    assert len(comparable.pairs) == groups * (groups - 1)
    for gap in (*everyone.comparable, *comparable.gaps):
        assert gap.estimate == pytest.approx(true_gap(world, gap, overlap_weights(gap)))
        assert gap.risk - gap.reference_risk == pytest.approx(gap.estimate)
    for gap in comparable.gaps:
        assert sum(gap.channels.values()) == pytest.approx(gap.estimate)
        assert np.ptp(gap.channels_intervals["X"]) < 1e-4
    for gap in eh.audit(table, **ROLES, population=1).gaps:
        assert gap.estimate == pytest.approx(true_gap(world, gap, lambda p: p[:, 1]))
    for gap in eh.audit(table, **ROLES, groups=[0, 1]).gaps:
        assert gap.estimate == pytest.approx(true_gap(world, gap, lambda p: p[:, :2].sum(axis=1)))


@pytest.mark.parametrize("population", ["comparable", 1])
@pytest.mark.slow
def test_the_intervals_of_other_populations_cover(population):
    world = world_of(PARENTS, seed=5, states={"Z": 3})
    truth = eh.audit(world.population(), **ROLES, population=population).gaps[0].estimate
    tables = (world.sample(3000, seed) for seed in range(150))
    gaps = [eh.audit(table, **ROLES, population=population).gaps[0] for table in tables]
    assert np.mean([gap.low <= truth <= gap.high for gap in gaps]) >= 0.92
    spread = np.std([gap.estimate for gap in gaps])
    assert np.mean([gap.standard_error for gap in gaps]) == pytest.approx(spread, rel=0.2)


def counts(cells):
    """From (group, town, people, adverse rate)."""
    rows = [(a, z, c, n * (r if c else 1 - r)) for a, z, n, r in cells for c in (0, 1)]
    return pl.DataFrame(rows, schema=["a", "z", "c", "n"], orient="row")


def test_comparable_people_answer_where_everyone_cannot():
    table = counts([("p", "x", 9000, 0.4), ("q", "x", 9000, 0.2), ("q", "y", 30_000, 0.9)])
    found = eh.audit(table, **FORECAST, confounders="z")
    assert found.verdict == "inconclusive"
    assert (found.comparable[0].verdict, found.comparable[0].shown) == ("violated", True)
    chosen = eh.audit(table, **FORECAST, confounders="z", population="comparable")
    assert (chosen.verdict, chosen.gaps[0].estimate) == ("violated", pytest.approx(0.2))
    assert not eh.audit(table, **FORECAST).comparable


def test_rows_in_none_of_the_compared_groups_cost_nothing():
    own = [(a, z, 9000, 0.3) for a in "pq" for z in "xy"]
    found, alone = (
        eh.audit(counts(cells), **FORECAST, confounders="z", groups=["p", "q"])
        for cells in ([*own, ("r", "far", 50_000, 0.9), ("r", "x", 9000, 0.5)], own)
    )
    assert found.verdict == "satisfied"
    assert found.gaps[0].high == pytest.approx(alone.gaps[0].high, rel=0.01)


def test_against_the_reference_only():
    table = counts([("p", "x", 9e5, 0.5), ("q", "x", 8e5, 0.53), ("r", "x", 8e5, 0.47)])
    assert eh.audit(table, **FORECAST).verdict == "violated"
    found = eh.audit(table, **FORECAST, compare="reference")
    assert (found.verdict, len(found.pairs)) == ("satisfied", 4)


def test_a_sure_gap_of_unsure_size_is_shown():
    found = eh.audit(counts([("p", "x", 5000, 0.45), ("q", "x", 4000, 0.5)]), **FORECAST)
    gap = found.gaps[0]
    assert (found.verdict, gap.shown) == ("inconclusive", True)
    assert gap.standard_error == pytest.approx(np.sqrt(0.2475 / 5000 + 0.25 / 4000), rel=1e-3)
    assert -np.log10(gap.p_value) == pytest.approx(5.63, abs=0.05)
    assert "times as many" not in found.reason


def test_shown_allows_for_the_comparisons_but_counts_a_forecast_once():
    cells = [("p", "x", 5000, 0.5), ("q", "x", 4000, 0.522)]
    gap = eh.audit(counts(cells), **FORECAST).gaps[0]
    assert 0.025 < gap.p_value < 0.05
    assert gap.shown
    assert not eh.audit(counts([*cells, ("r", "x", 3000, 0.5)]), **FORECAST).gaps[0].shown


@pytest.mark.parametrize(("groups", "rate"), [(2, 0.4), (2, 0.08), (6, 0.3)])
@pytest.mark.slow
def test_the_people_that_a_pass_needs_are_right_within_a_factor_of_two(groups, rate):
    def audit(people, random=None):
        rates = random.binomial(people, rate, groups) / people if random else [rate] * groups
        cells = [(str(group), "x", people, it) for group, it in enumerate(rates)]
        return eh.audit(counts(cells), **FORECAST)

    factor = float(re.search(r"about ([\d.]+) times as many", audit(300).reason)[1])
    random = np.random.default_rng(0)
    too_few, plenty = (
        np.mean([audit(int(300 * factor * by), random).verdict == "satisfied" for _ in range(40)])
        for by in (0.5, 2)
    )
    assert too_few < 0.8 < plenty


def seen_blanks():
    """The system is harsh on group q where z is blank, which is half of everyone."""
    cells = [
        (a, z, 20_000, 0.7 if (a, z) == ("q", None) else 0.3) for a in "pq" for z in ("x", None)
    ]
    return counts(cells)


def test_blanks_that_the_system_saw_are_a_level():
    found = eh.audit(seen_blanks(), **FORECAST, confounders="z", blank_as_level="z")
    assert (found.verdict, found.gaps[0].estimate) == ("violated", pytest.approx(0.2))
    assert found.gaps[0].low > 0.19


def test_undeclared_blanks_show_both_gaps_and_name_the_option():
    found = eh.audit(seen_blanks(), **FORECAST, confounders="z")
    turns = {it.reading: (it.verdict, it.estimate) for it in found.turns_on if it.column == "z"}
    assert (found.verdict, found.gaps[0].shown) == ("inconclusive", False)
    assert turns["level"] == ("violated", pytest.approx(0.2))
    assert turns["lost"] == ("satisfied", pytest.approx(0))
    assert "--blank-as-level" in str(found)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"confounders": "z", "population": "nobody"}, "everyone, comparable, or one of"),
        ({"blank_as_level": "z"}, "not a covariate"),
        ({"compare": "all"}, "pairs or reference"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(eh.EvenhandError, match=message):
        eh.audit(seen_blanks(), **FORECAST, **options)


def test_a_population_is_refused_where_the_risk_is_only_bounded():
    table = world_of(PARENTS, seed=0).population()
    options = {"graph": "Z -> A -> C; Y -> C; A <-> C", "counts": "n", "population": "comparable"}
    with pytest.raises(eh.EvenhandError, match="`population` needs"):
        eh.audit(table, group="A", outcome="Y", decision="C", **options)


@pytest.mark.parametrize("population", ["1", "comparable"])
def test_a_confounder_that_the_outcome_moves_leaves_only_everyone(population):
    """The gap is about 25 points among the members of group 1, and under 2 for everyone."""
    u = np.random.default_rng(0).random((4, 20_000))
    y = u[0] < 0.5
    x = u[1] < 0.05 + 0.01 * y
    a = u[2] < 0.01 + 0.9 * x
    table = pl.DataFrame({"y": y, "x": x, "a": a.astype(int), "c": u[3] < 0.4 + 0.3 * a * x})
    asked = {"group": "a", "outcome": "y", "decision": "c", "graph": "y -> x -> a; {x a y} -> c"}
    with pytest.raises(eh.EvenhandError, match="Only the risk for everyone"):
        eh.audit(table, **asked, population=population)
    assert eh.audit(table, **asked).comparable == ()


@pytest.mark.parametrize(
    "graph", ["g -> c; g <-> c; y -> c", "z -> g; z -> c; g -> c; y -> c; y <-> c"]
)
def test_people_in_no_compared_group_do_not_move_bounds(graph):
    random = np.random.default_rng(0)
    g = random.choice([*"abo"], 6000)
    z = random.random(6000) < np.where(g == "o", 0.9, 0.3)
    table = pl.DataFrame({"g": g, "z": z, "y": random.random(6000) < 0.1 + 0.4 * z})
    table = table.with_columns(c=random.random(6000) < 0.2 + 0.3 * z)
    asked = {"group": "g", "decision": "c", "outcome": "y", "graph": graph}
    found, alone = (
        eh.audit(table, groups=["a", "b"], **asked),
        eh.audit(table, where="g != o", **asked),
    )
    assert found.basis == "bounded"
    for one, other in zip(found.risks, alone.risks, strict=True):
        assert (one.low, one.high) == pytest.approx((other.low, other.high))
