"""A group that is known only by its probabilities."""

import numpy as np
import polars as pl
import pytest

import evenhand as eh
from evenhand.errors import EvenhandError
from evenhand.estimate.measurement import proxies
from evenhand.table import Cases
from tests.records.populations import ROLES, risks, table, true_risks, with_names

GUESSED = {"group_probabilities": {"a": "p_a", "b": "p_b"}, "decision": "c", "reference": "a"}
FORECAST = GUESSED | {"area": "area", "evidence": "predictive"}


@pytest.fixture(scope="module")
def people():
    return with_names(table(), 20_000)


def stand_ins(b, area):
    ones = np.ones(len(area))
    return proxies.StandIns.fit(proxies.area_sums(b, area, Cases({}, ones, ones, ones)))(b, area)


@pytest.mark.parametrize("areas", [1, 30, 4000])
def test_the_stand_ins_are_exact_given_the_probabilities(areas):
    random = np.random.default_rng(0)
    area = random.integers(areas, size=6000)
    b = random.dirichlet([1, 0.5, 2], 6000).T
    means = random.normal(size=areas)[area] + np.c_[[0.0, 1.0, -2.0]]
    expected = (b * means).sum(axis=0)
    assert stand_ins(b, area) @ expected == pytest.approx((b * means).sum(axis=1))
    assert b @ expected != pytest.approx((b * means).sum(axis=1), rel=0.1)


def test_strata_follow_a_gap_that_changes_with_the_make_up_of_areas(monkeypatch):
    random = np.random.default_rng(0)
    # Areas of two are too small to be weighted by what their own names tell.
    area = np.arange(40_000) // 2
    share = np.linspace(0.02, 0.98, 20_000)[area]
    b = random.beta(share, 1 - share) / 2 + share / 2
    b = np.array([1 - b, np.where(share < 0.5, b, (b + share) / 2)])
    b[0] = 1 - b[1]

    def error():
        return abs(stand_ins(b, area)[1] @ (b[1] * share) / (b[1] @ share) - 1)

    stratified = error()
    monkeypatch.setattr(proxies, "LEAST_STRATUM", np.inf)
    assert stratified < 0.01 < 0.05 < error()


def unevenly_named(dull, size, rows=100_000):
    """Areas of one make-up. Names tell much in half, and a gap of 0.2 lies in the other half."""
    random = np.random.default_rng(0)
    area = np.arange(rows) // size
    b = np.where(area % 2, random.choice(dull, rows), random.choice([0.03, 0.97], rows))
    c = random.random(rows) < 0.3 + 0.2 * (random.random(rows) < b) * (area % 2)
    return pl.DataFrame({"area": area, "p_a": 1 - b, "p_b": b, "c": c})


@pytest.mark.parametrize("size", [25, 1000])
def test_a_gap_where_names_tell_little_counts_in_full(size):
    found = eh.audit(unevenly_named([0.4, 0.6], size), **FORECAST)
    assert found.gaps[0].low < 0.1 < found.gaps[0].high < 0.17
    assert found.verdict != "satisfied"


def test_a_gap_where_names_tell_nothing_is_only_bounded():
    found = eh.audit(unevenly_named([0.5], 10), **FORECAST)
    assert (found.verdict, found.basis) == ("inconclusive", "bounded")
    assert found.gaps[0].low < 0.1 < found.gaps[0].high


def test_areas_count_in_full_where_only_two_of_the_groups_are_hard_to_tell_apart():
    random, area = np.random.default_rng(0), np.arange(8000) // 400
    b = random.dirichlet([0.3, 0.3, 0.3], len(area)).T
    b[:2] += 0.4 * (area % 2) * (b[1::-1] - b[:2])
    gap = 0.2 * (area % 2)
    assert stand_ins(b, area)[1] @ (b[1] * gap) == pytest.approx(b[1] @ gap, rel=0.02)


def test_chance_differences_between_small_areas_add_little_noise():
    random = np.random.default_rng(0)
    b, area = random.dirichlet([1, 1], 1500).T, np.arange(1500) // 5
    pi = b[1].reshape(-1, 5).mean(axis=1)[area]
    pooled = pi + (pi @ (1 - pi)) / ((b[1] - pi) ** 2).sum() * (b[1] - pi)
    assert stand_ins(b, area)[1].std() < 1.1 * pooled.std()


def test_one_heavy_person_is_not_an_area_where_names_tell_nothing(people):
    alone = pl.int_range(pl.len()) < 40
    area = pl.when(alone).then(100 + pl.int_range(pl.len())).otherwise("area")
    frame = people.with_columns(area=area, w=1 + 29 * alone)
    assert eh.audit(frame, **FORECAST, weights="w").gaps[0].estimate is not None


def test_both_risks_are_found_where_weighting_by_the_probabilities_fails():
    frame = with_names(table(sensitivity=(0.9, 0.6)), 200_000)
    stated = {"outcome_sensitivity": {"a": 0.9, "b": 0.6}}
    found = eh.audit(frame, **GUESSED, **ROLES, area="area", **stated)
    assert risks(found) == pytest.approx(true_risks(), abs=0.015)
    rates = {it.group: it.adverse_rate.estimate for it in found.observed}
    truth = dict(frame.group_by("g").agg(pl.col("c").mean()).rows())
    assert rates == pytest.approx(truth, abs=0.006)
    assert np.average(frame["c"], weights=frame["p_b"]) < truth["b"] - 0.04


def test_certain_probabilities_give_the_audit_of_the_known_group(people):
    sure = people.with_columns(p_a=(pl.col("g") == "a") * 1.0, p_b=(pl.col("g") == "b") * 1.0)
    known = eh.audit(sure, group="g", decision="c", reference="a", **ROLES)
    guessed = eh.audit(sure, **GUESSED, **ROLES, area="area")
    for field in ("estimate", "low", "high"):
        assert risks(guessed, field) == pytest.approx(risks(known, field), abs=0.003)


def test_without_an_area_the_interval_spans_both_readings(people):
    # Areas add to the risk, so one area overstates the gap, and the probabilities understate it.
    flagged = np.random.default_rng(1).random(len(people)) < (people["area"].to_numpy() + 8) / 40
    frame = people.with_columns(c=pl.max_horizontal("c", pl.Series(flagged).cast(int)))
    truth = dict(frame.group_by("g").agg(pl.col("c").mean()).rows())
    one_area = eh.audit(frame.with_columns(area=0), **FORECAST).gaps[0]
    weighted = np.diff([np.average(frame["c"], weights=frame[it]) for it in ("p_a", "p_b")])[0]
    found = eh.audit(frame, **FORECAST | {"area": None})
    gap, seen = found.gaps[0], {it.group: it.adverse_rate for it in found.observed}
    assert gap.low < weighted < truth["b"] - truth["a"] < one_area.estimate < gap.high
    assert (
        seen["b"].low < np.average(frame["c"], weights=frame["p_b"]) < truth["b"] < seen["b"].high
    )
    assert "No area was given" in " ".join(str(found).split())


def test_probabilities_that_are_constant_within_areas_give_only_bounds(people):
    flat = people.with_columns(pl.col("p_a", "p_b").mean().over("area"))
    found = eh.audit(flat, **FORECAST)
    assert (found.verdict, found.basis, found.gaps[0].estimate) == ("inconclusive", "bounded", None)
    areas = flat.group_by("area").agg(pl.col("p_b", "c").mean(), pl.len()).drop("area")
    b, c, n = areas.to_numpy().T
    by_hand = np.array([n @ np.maximum(b + c - 1, 0), n @ np.minimum(b, c)]) / (n @ b)
    ends = [risks(found, end)["false_positive", "b"] for end in ("low", "high")]
    assert ends == pytest.approx(by_hand, abs=0.03)
    assert all(line.adverse_rate is None for line in found.observed)
    adjusted = eh.audit(flat, **FORECAST, confounders="z").gaps[0]
    assert (adjusted.low, adjusted.high) == (-1, 1)


def test_small_areas_as_a_confounder_leave_no_confounding():
    random, rows = np.random.default_rng(0), 30_000
    area = random.integers(rows // 4, size=rows)
    share = random.beta(1, 1, rows // 4)[area]
    b = random.beta(share, 1 - share)
    member = random.random(rows) < b
    c = random.random(rows) < 0.1 + 0.7 * share + 0.1 * member
    frame = pl.DataFrame({"area": area, "p_a": 1 - b, "p_b": b, "c": c})
    options = {"confounders": "area", "categorical": "area", "population": "comparable"}
    assert eh.audit(frame, **FORECAST, **options).gaps[0].estimate == pytest.approx(0.1, abs=0.025)


def test_a_graph_calls_the_group_group(people):
    options = GUESSED | {"area": "area", "outcome": "y"}
    by_graph = eh.audit(people, **options, graph="group -> c; group -> y; y -> c")
    assert risks(by_graph) == risks(eh.audit(people, **options, evidence="diagnostic"))
    with pytest.raises(EvenhandError, match="call the group's node 'group'"):
        eh.audit(people, **options, graph="g -> c; y -> c")


def test_a_kind_of_person_who_is_never_in_a_group_does_not_pass(people):
    lacking = (pl.col("g") == "a") & (pl.int_range(pl.len()) % 3 == 0)
    coin = pl.Series(np.random.default_rng(2).integers(2, size=len(people)))
    frame = people.with_columns(z=lacking.cast(int), c=coin)
    assert eh.audit(frame, **FORECAST).verdict == "satisfied"
    assert eh.audit(frame, **FORECAST, confounders="z").verdict == "inconclusive"


def test_blank_rows_other_groups_and_counts(people):
    frame = people.with_columns(pl.col("p_a", "p_b").round(2))
    blank = frame.head(50).with_columns(p_a=pl.lit(None, float))
    plain, padded = (eh.audit(it, **FORECAST) for it in (frame, pl.concat([frame, blank])))
    counted = frame.group_by("c", "area", "p_a", "p_b").len()
    assert (padded.rows.blank_group, padded.rows.used) == (50, len(frame))
    assert risks(padded) == pytest.approx(risks(plain))
    assert risks(eh.audit(counted, **FORECAST, counts="len"), "low") == pytest.approx(
        risks(plain, "low"), abs=1e-4
    )
    cut = np.random.default_rng(0).choice([0.5, 1], len(frame))
    three = eh.audit(people.with_columns(pl.col("p_a", "p_b") * pl.Series(cut)), **FORECAST)
    assert three.measurement.group_probabilities.remainder == pytest.approx(0.25, abs=0.01)
    assert any("one further group" in said for said in three.assumptions)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"p_a": pl.col("p_a") * 100}, "per cent"),
        ({"p_a": -pl.col("p_a")}, "lies from 0 to 1"),
        ({"p_a": pl.col("p_b")}, "add up to"),
        ({"p_a": pl.col("g")}, "not probabilities"),
        ({"p_a": pl.lit(0.0)}, "0 in every row"),
        ({"p_a": pl.lit(None, float)}, "No row can be used"),
    ],
)
def test_columns_that_are_not_probabilities_are_refused(people, change, message):
    with pytest.raises(EvenhandError, match=message):
        eh.audit(people.head(500).with_columns(**change), **FORECAST)
