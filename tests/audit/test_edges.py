"""Tables at the edge of what can be known: few verified outcomes, telling blanks, wild numbers."""

from itertools import product

import numpy as np
import polars as pl
import pytest
from scipy.stats import binomtest

import evenhand as eh
from evenhand.model import Linear, Table, Threshold

COLUMNS = {"group": "a", "outcome": "y", "decision": "c"}


def false_negatives(found, group):
    risks = found.to_dict()["risks"]
    return next(it for it in risks if (it["group"], it["error"]) == (group, "false_negative"))


def spot_checks(checked, missed):
    """Every flagged bag is opened, and `checked` of the 8,000 others. `missed` is by group."""
    cells = [
        (group, y, c, people)
        for group, found in missed.items()
        for y, c, people in [
            (1, 1, 800),
            (0, 1, 900),
            (1, 0, found),
            (0, 0, checked - found),
            (None, 0, 8000 - checked),
        ]
    ]
    return pl.DataFrame(cells, schema=["a", "y", "c", "n"], orient="row")


@pytest.mark.parametrize("way", ["counted", "learned", "formula"])
def test_spot_checks_that_find_nothing_do_not_prove_that_nothing_is_missed(way):
    table, options = spot_checks(40, {"p": 0, "q": 2}), {"evidence": "diagnostic", "counts": "n"}
    if way == "learned":
        table = table.select(pl.all().gather(np.repeat(np.arange(len(table)), table["n"])))
        table = table.with_columns(z=np.random.default_rng(0).normal(size=len(table)))
        options = {"evidence": "diagnostic", "confounders": "z"}
    if way == "formula":
        table = table.join(pl.DataFrame({"x": [0, 1]}), how="cross").with_columns(pl.col("n") / 2)
        options = {"graph": "a -> x -> c; a <-> c; y -> c", "counts": "n"}
    found = eh.audit(table, **COLUMNS, **options)
    hidden = 8000 * binomtest(0, 40).proportion_ci(method="wilson").high
    reach = 1 if way != "formula" else 0.5  # There, p's risk is a mean over both groups.
    assert found.to_dict()["identification"]["method"] != "bounds"
    assert false_negatives(found, "p")["high"] > reach * hidden / (hidden + 800)
    assert found.verdict == "inconclusive"
    assert found.to_dict()["principles"]["classification_parity"] == "inconclusive"


def test_many_spot_checks_are_as_precise_as_they_should_be():
    table = spot_checks(4000, {"p": 100, "q": 300})
    found = eh.audit(table, **COLUMNS, evidence="diagnostic", counts="n")
    risk = false_negatives(found, "p")
    # The delta method on 200 / (200 + 800), where the 200 are 100 counted twice.
    error = np.sqrt(0.8**2 * (400 - 200**2 / 8000) + 0.2**2 * 800) / 1000
    assert risk["estimate"] == pytest.approx(0.2)
    assert risk["high"] - risk["low"] == pytest.approx(2 * 1.96 * error, rel=0.05)
    assert found.verdict == "violated"


def test_a_huge_number_on_a_row_of_many_people():
    random = np.random.default_rng(0)
    a, y, c = random.integers(0, 2, (3, 200))
    table = pl.DataFrame({"a": a, "y": y, "c": c, "z": random.normal(size=200), "n": 1})
    table = table.with_columns(n=pl.Series([10**9] + [1] * 199))

    def gap(wild):
        changed = table.with_columns(table["z"].clone().scatter(0, wild))
        options = {"evidence": "diagnostic", "confounders": "z", "counts": "n"}
        return eh.audit(changed, **COLUMNS, **options).to_dict()["gaps"][0]["low"]

    assert gap(1e300) == pytest.approx(gap(1e100))


def test_blanks_that_follow_the_decision_do_not_make_a_violation():
    """No group is treated differently, but one's adverse files more often lack the covariate."""
    cells = []
    for z, a, y, c, blank in product((0, 1), repeat=5):
        chances = [0.5, 0.2 + 0.6 * z, 0.4, 0.2 + 0.3 * y + 0.2 * z, [0.05, 0.1 + 0.5 * a][c]]
        share = np.prod(np.where([z, a, y, c, blank], chances, 1 - np.array(chances)))
        cells.append((None if blank else z, a, y, c, 1e6 * share))
    table = pl.DataFrame(cells, schema=["z", "a", "y", "c", "n"], orient="row")
    found = eh.audit(table, **COLUMNS, evidence="diagnostic", confounders="z", counts="n")
    assert found.to_dict()["complete_rows"]["verdict"] == "violated"
    assert found.verdict == "inconclusive"
    assert "blank more often after one decision" in found.to_dict()["reason"]


def test_a_void_across_two_covariates_does_not_let_a_gap_pass():
    random = np.random.default_rng(0)
    z, w = random.normal(size=(2, 50_000))
    void = z - w > 2  # Were these 7.9% all flagged, the false-positive gap would be 0.055.
    a, y = (random.random(50_000) < 0.5) & ~void, random.random(50_000) < 0.4
    c = random.random(50_000) < 0.3 + 0.3 * y
    table = pl.DataFrame({"a": a * 1, "y": y, "c": c, "z": z, "w": w})
    found = eh.audit(table, **COLUMNS, evidence="diagnostic", confounders=["z", "w"])
    assert found.verdict == "inconclusive"
    assert false_negatives(found, "1")["unsupported"] == pytest.approx(void.mean(), abs=0.02)
    assert false_negatives(found, "0")["unsupported"] == 0


def test_an_outcome_that_confounds_a_forecast_is_not_adjusted_for_with_its_blanks():
    cells = []
    for u, y, a, c in product((0, 1), repeat=4):
        chances = np.array([0.5, 0.1 + 0.8 * u, 0.2 + 0.6 * y, 0.1 + 0.4 * u + 0.2 * a])
        share = np.prod(np.where([u, y, a, c], chances, 1 - chances))
        cells.append((a, y if c else None, c, 1e6 * share))
    table = pl.DataFrame(cells, schema=["a", "y", "c", "n"], orient="row")
    options = {"graph": "y -> a -> c; y <-> c", "counts": "n", "group": "a", "outcome": "y"}
    found = eh.audit(table, decision="c", **options)
    assert found.verdict == "inconclusive"
    for group, truth in (("0", 0.7), ("1", 0.5)):
        assert false_negatives(found, group)["low"] < truth < false_negatives(found, group)["high"]
    with pytest.raises(eh.EvenhandError, match="must be adjusted for 'y'"):
        eh.repair(table, score="c", use_group=True, target_risk=0.3, **options)


def test_a_sum_that_equals_a_threshold_as_written_is_a_tie():
    nodes = {"a": Table({"p": 0.5, "q": 0.5}), "y": Table(0.5), "c": Threshold("x <= 0.3")}
    model = eh.Model(nodes | {"x": Linear({"y": 0.1, "a = q": 0.2}, noise=0)})
    found = eh.audit(model, group="a", outcome="y", decision="c")
    assert [risk.estimate for risk in found.risks] == [1, 1, 0, 0]


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_weights_whose_squares_cannot_be_held_are_refused(scale):
    table = pl.DataFrame({"a": [0, 0, 1, 1], "c": [0, 1, 0, 1], "w": scale})
    with pytest.raises(eh.EvenhandError, match="'w'"):
        eh.audit(table, group="a", decision="c", evidence="predictive", weights="w")


@pytest.mark.parametrize(("count", "method"), [(150, "formula"), (300, "bounds")])
def test_a_front_door_is_not_summed_over_groups_that_were_pooled(count, method):
    def chance(value, of_one):
        return of_one if value else 1 - of_one

    def adverse(a, m):
        return 0.1 + 0.2 * m + 0.6 * (a % 2)

    cells = [
        (a, y, m, c, 1e6 * chance(m, 0.1 + 0.8 * (a % 2)) * chance(c, adverse(a, m)))
        for a, y, m, c in product(range(count), *[(0, 1)] * 3)
    ]
    table = pl.DataFrame(cells, schema=["a", "y", "m", "c", "n"], orient="row")
    graph = "a -> m -> c; a <-> c; y -> c"
    found = eh.audit(table, **COLUMNS, graph=graph, counts="n", groups=[0, 1])
    assert found.identification.method == method
    for risk in found.risks[:2]:
        truth = 0.4 + 0.2 * (0.1 + 0.8 * int(risk.group))
        assert risk.low <= truth <= risk.high
        assert risk.estimate == (pytest.approx(truth) if method == "formula" else None)
