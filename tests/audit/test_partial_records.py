"""Blanks, selection, hidden causes and rival graphs."""

import numpy as np
import polars as pl
import pytest
from scipy.special import expit

import evenhand as eh
from benchmarks.worlds import World, true_risks
from tests.support.worlds import World as Discrete
from tests.support.worlds import random_world, world_of

COLUMNS = {"group": "A", "outcome": "Y", "decision": "C", "counts": "n", "reference": 0}
USUAL = {"Z": [], "A": ["Z"], "X": ["Z", "A"], "Y": ["Z", "A", "X"], "C": ["Z", "A", "X", "Y"]}


def blanked(table, column, chance_recorded):
    recorded = table.with_columns(pl.col("n") * chance_recorded)
    blank = table.with_columns(
        pl.col("n") * (1 - chance_recorded), pl.lit(None, pl.Int64).alias(column)
    )
    return pl.concat([recorded, blank])


def assert_exact(found, world):
    for risk in found.risks:
        assert risk.estimate == pytest.approx(world.risk(risk.group, risk.error), abs=1e-8)


def assert_within_bounds(found, world):
    for risk in found.risks:
        assert risk.low - 1e-9 <= world.risk(risk.group, risk.error) <= risk.high + 1e-9


def yes(*chances):
    return np.stack([1 - np.array(chances), chances], axis=-1)


@pytest.mark.parametrize("seed", range(40))
def test_blank_outcomes_are_weighted(seed):
    world = random_world(seed, hidden=seed % 2)
    table = blanked(world.population(), "Y", 0.2 + 0.5 * pl.col("C") + 0.1 * pl.col("A"))
    found = eh.audit(table, **COLUMNS, graph=world.graph)
    if found.basis == "bounded":
        assert_within_bounds(found, world)
    else:
        assert_exact(found, world)
    for risk in found.risks:
        guilty = int(risk.error == "false_negative")
        assert risk.observed == pytest.approx(
            world.chance({"C": 1 - guilty}, {"A": int(risk.group), "Y": guilty})
        )


def test_whatever_else_decided_who_was_verified():
    world = world_of({"A": [], "Y": ["A"], "S": ["A", "Y"], "C": ["S"]}, seed=1, states={"S": 3})
    table = blanked(world.population(), "Y", 0.1 + 0.4 * pl.col("S"))
    assert_exact(eh.audit(table, **COLUMNS, graph=world.graph, verified_by="S"), world)


def test_blank_outcomes_with_continuous_traits():
    world = World()
    table = world.table(40_000, 1, 0.5)
    recorded = np.random.default_rng(0).random(40_000) < expit(
        (2 * table["c"] + table["x0"] / 2 - 1).to_numpy()
    )
    found = eh.audit(
        table.with_columns(y=pl.when(pl.Series(recorded)).then("y")), **world.options(table)
    )
    for risk in found.risks:
        truth = true_risks(world, 0.5)[int(risk.error == "false_negative"), int(risk.group)]
        assert risk.estimate == pytest.approx(truth, abs=risk.high - risk.low)
        assert risk.high - risk.low < 0.06


@pytest.mark.parametrize("seen_after", [0, 1])
def test_outcomes_seen_after_one_decision_only_are_bounded(seen_after):
    world = world_of(USUAL, seed=5)
    table = blanked(world.population(), "Y", (pl.col("C") == seen_after).cast(float))
    found = eh.audit(table, **COLUMNS, graph=world.graph)
    assert found.basis == "bounded"
    assert {(risk.estimate, risk.observed) for risk in found.risks} == {(None, None)}
    assert found.principles["classification_parity"] == found.verdict == "inconclusive"
    assert_within_bounds(found, world)
    assert all(risk.high - risk.low < 1 for risk in found.risks)


def test_a_forecast_needs_no_outcomes():
    world = world_of({**USUAL, "C": ["Z", "X"]}, seed=5)
    table = blanked(world.population(), "Y", 1.0 - pl.col("C"))
    found = eh.audit(table, **COLUMNS, graph=world.graph)
    assert_exact(found, world)
    assert {risk.observed for risk in found.risks} == {None}
    assert_exact(eh.audit(table.drop("Y"), **COLUMNS, graph=world.graph, explain=True), world)
    with pytest.raises(eh.EvenhandError, match="'Y' has no column"):
        eh.audit(table.drop("Y"), **COLUMNS, graph=f"{world.graph}; Y -> C")
    without = COLUMNS | {"outcome": None}
    assert_exact(eh.audit(table, **without, evidence="predictive", confounders="Z"), world)


def test_a_few_who_are_never_verified_widen_the_interval():
    world = world_of(USUAL, seed=6)
    world.tables["Z"] = np.array([0.1, 0.9])
    never = (pl.col("Z") == 0) & (pl.col("X") == 1) & (pl.col("A") == 1) & (pl.col("C") == 0)
    found = eh.audit(
        blanked(world.population(), "Y", 1 - never.cast(float)), **COLUMNS, graph=world.graph
    )
    assert found.basis == "estimated"
    assert_within_bounds(found, world)


def test_an_outcome_that_the_decision_causes_is_pointed_out():
    world = world_of({"A": [], "C": ["A"], "Y": ["C"]}, seed=0)
    found = eh.audit(world.population(), **COLUMNS, graph=world.graph)
    assert "C itself influences Y" in " ".join(found.notes)


def test_blank_covariates_do_not_turn_no_gap_into_a_violation():
    parents = {"Z": [], "A": ["Z"], "Y": [], "C": ["Z"]}
    world = Discrete(
        parents,
        {"Z": np.full(2, 0.5), "A": yes(0.2, 0.8), "Y": np.full(2, 0.5), "C": yes(0.2, 0.8)},
    )
    found = eh.audit(
        blanked(world.population(), "Z", 0.7), **COLUMNS, evidence="diagnostic", confounders="Z"
    )
    assert found.gaps[0].estimate > 0.09
    assert found.gaps[0].low <= 0
    assert_within_bounds(found, world)
    assert found.blank_shares == pytest.approx({"Z": 0.3})
    assert (found.verdict, found.complete_rows.verdict) == ("inconclusive", "satisfied")


@pytest.mark.parametrize("seed", range(60))
def test_selected_records_give_the_truth_or_no_estimate(seed):
    world = random_world(seed, density=0.4)
    random = np.random.default_rng(seed)
    causes = random.choice(world.nodes, 1 + seed % 2, replace=False).tolist()
    table = world.population().with_columns(pl.col("n") * (0.1 + 0.2 * pl.sum_horizontal(causes)))
    graph = f"{world.graph}\n{{{' '.join(causes)}}} -> S; S [selected]"
    found = eh.audit(table, **COLUMNS, graph=graph)
    assert_within_bounds(found, world)
    if found.basis == "estimated":
        assert_exact(found, world)


def test_selection_on_the_group_and_outcome_alone_is_harmless():
    world = world_of({"A": [], "Y": ["A"], "C": ["A", "Y"]}, seed=1)
    table = world.population().with_columns(
        pl.col("n") * (0.1 + 0.3 * pl.col("A") + 0.5 * pl.col("Y"))
    )
    assert_exact(eh.audit(table, **COLUMNS, graph="A -> {Y C S}; Y -> {C S}; S [selected]"), world)


@pytest.mark.parametrize("mark", ["; tried [selected]", ""])
def test_the_biased_jury_does_not_pass_on_the_records_of_those_tried(mark):
    model = eh.example("biased-jury-and-prosecutor")
    tried = model.simulate(200_000, 0).filter(pl.col("tried").cast(pl.String) == "yes")
    found = eh.audit(
        tried, group="race", outcome="guilty", decision="convicted", graph=f"{model.graph}{mark}"
    )
    assert found.principles["classification_parity"] == "satisfied"
    assert (found.verdict, found.basis) == ("inconclusive", "bounded")
    assert "select" in found.identification.obstacle


def test_bounds_can_prove_a_violation_and_name_the_remedy():
    parents = {"U": [], "A": [], "Y": ["U"], "C": ["A", "Y", "U"]}
    decision = np.stack([yes([0.1, 0.2], [0.5, 0.6]), yes([0.7, 0.8], [0.8, 0.9])])
    world = Discrete(
        parents,
        {"U": np.full(2, 0.5), "A": np.full(2, 0.5), "Y": yes(0.05, 0.2), "C": decision},
        ("U",),
    )
    found = eh.audit(world.population(), **COLUMNS, graph=world.graph)
    assert (found.basis, found.verdict) == ("bounded", "violated")
    assert "U" in found.identification.remedy
    innocent = next(risk for risk in found.risks if risk.group == "1")
    floor = world.chance({"C": 1, "Y": 0}, do={"A": 1})
    assert (innocent.low, innocent.high) == pytest.approx((floor, floor + 0.125), abs=1e-5)


def test_a_formula_on_continuous_columns_falls_back_on_bounds_and_says_so():
    table = World().table(2000, 1, 0.5)
    found = eh.audit(
        table, group="a", outcome="y", decision="c", graph="a -> x0 -> c; a <-> c; y -> c"
    )
    assert found.basis == "bounded"
    assert "'x0'" in found.identification.obstacle


@pytest.mark.parametrize("cause", ["outcome", "group"])
@pytest.mark.parametrize("seed", range(10))
def test_sensitivity_bounds_hold_the_truth_at_the_hidden_causes_strength(cause, seed):
    node = {"outcome": "Y", "group": "A"}[cause]
    world = world_of(
        {"U": [], **USUAL, node: [*USUAL[node], "U"], "C": [*USUAL["C"], "U"]}, seed, latent=["U"]
    )
    base = np.random.default_rng(seed).normal(size=world.tables[node].shape[:-2])
    chance = expit(base[..., None] + np.log([1, 3]))
    world.tables[node] = np.stack([1 - chance, chance], axis=-1)
    found = eh.audit(
        world.population(),
        **COLUMNS,
        evidence="diagnostic",
        confounders="Z",
        predictors="X",
        explain=True,
    )
    curve = next(entry for entry in found.sensitivity if entry.cause_of == cause).curve
    points = [point for point in curve if point.strength == 3]
    assert len(points) == 2
    for point in points:
        assert point.low <= world.risk(1, point.error) - world.risk(0, point.error) <= point.high


def test_the_strength_that_undoes_a_verdict_by_hand():
    """Half are in each group, with risks .2 and .5; at G their bounds are 0.05 apart."""
    world = Discrete(
        {"A": [], "Y": [], "C": ["A"]},
        {"A": np.full(2, 0.5), "Y": np.full(2, 0.5), "C": yes(0.2, 0.5)},
    )
    found = eh.audit(
        world.population(), **COLUMNS, evidence="predictive", ratio_tolerance=float("inf")
    )
    outcome, group = found.sensitivity
    strength = group.strength
    assert outcome.strength is None
    assert (0.5 + 0.5 / strength) / 2 - (0.2 + 0.2 * strength) / 2 == pytest.approx(0.05, abs=0.003)


def figure_2a():
    tables = {"A": np.full(2, 0.5), "X": yes(0.2, 0.5), "Y": yes(0.1, 0.4), "C": yes(0.1, 0.8)}
    return Discrete({"A": [], "X": ["A"], "Y": ["X"], "C": ["X"]}, tables).population()


def test_a_predictor_mistaken_for_a_confounder_is_flagged():
    found = eh.audit(figure_2a(), **COLUMNS, evidence="predictive", confounders="X", explain=True)
    assert "A does not influence X" in " ".join(found.assumptions)
    assert (found.verdict, found.rivals.agree, found.rivals.deciding) == (
        "satisfied",
        False,
        ("X",),
    )
    assert (found.turns_on[0].column, found.turns_on[0].verdict) == ("X", "violated")


def test_rival_graphs_that_disagree_give_no_verdict():
    found = eh.audit(figure_2a(), **COLUMNS, graph=["A -> X -> {Y C}", "X -> {A Y C}"])
    assert [rival.verdict for rival in found.rivals.audits] == ["violated", "satisfied"]
    assert found.rivals.deciding == ("A -> X", "X -> A")
    assert found.verdict == found.principles["causal_equal_protection"] == "inconclusive"
    assert "+0.0 to +21.0" in found.reason


def test_doubtful_arrows():
    graph = "A -> X -> {Y C}; A -> Y; A <-> C"
    found = eh.audit(figure_2a(), **COLUMNS, graph=graph, doubtful="A -> Y")
    assert (found.rivals.agree, len(found.rivals.audits)) == (True, 2)
    found = eh.audit(figure_2a(), **COLUMNS, graph=graph, doubtful=[("A", "Y"), ("A", "X")])
    assert (found.verdict, found.rivals.deciding) == ("inconclusive", ("A -> X",))
