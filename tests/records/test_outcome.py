"""A misrecorded outcome, and one that is known only for some, against enumerated worlds."""

import numpy as np
import polars as pl
import pytest

import evenhand as eh
from evenhand.errors import OptionError
from evenhand.estimate.measurement.recording import Recording, Verification
from tests.records.populations import audit, risks, table, true_risks, with_names
from tests.support.shared import shared

ERRS = {"sensitivity": (0.9, 0.6), "specificity": (0.97, 0.92)}
STATED = {
    "outcome_sensitivity": {"a": 0.9, "b": 0.6},
    "outcome_specificity": {"a": 0.97, "b": 0.92},
}


def if_flagged(c, y):
    return c


@pytest.mark.parametrize(
    ("world", "options"),
    [
        (ERRS, STATED),
        (ERRS | {"verified": lambda c, y: 0.3 + 0.5 * c}, STATED),
        # The odds ratio of y between the decisions is that of c between the outcomes.
        ({"verified": if_flagged}, {"unverified_odds": np.exp(-2)}),
        ({"verified": lambda c, y: 1 - c}, {"unverified_odds": np.exp(2)}),
        ({"verified": lambda c, y: 0.5 + 0.25 * y}, {"unverified_odds": 1 / 3}),
        (ERRS | {"verified": if_flagged}, STATED | {"unverified_odds": np.exp(-2)}),
    ],
)
def test_the_true_assumption_gives_the_true_risks(world, options):
    assert risks(audit(table(**world), **options)) == pytest.approx(true_risks(), abs=1e-6)
    assert risks(audit(table(**world))) != pytest.approx(true_risks(), abs=0.01)


@pytest.mark.parametrize("population", ["comparable", "b"])
def test_other_populations_are_restored_too(population):
    clean = audit(table(), population=population)
    restored = audit(table(**ERRS), population=population, **STATED)
    assert risks(restored) == pytest.approx(risks(clean), abs=1e-6)


def test_learned_nuisances_restore_the_risks():
    people = with_names(table(**ERRS, verified=if_flagged), 40_000)
    noise = np.random.default_rng(0).normal(0, 0.05, (2, len(people)))
    people = people.with_columns(z=people["z"] + noise[0], x=people["x"] + noise[1], n=1)
    found = audit(people, **STATED, unverified_odds=np.exp(-2))
    assert found.identification.estimator == "learned"
    assert risks(found) == pytest.approx(true_risks(), abs=0.025)


def test_a_perfect_record_changes_neither_estimate_nor_interval():
    plain, stated = (audit(table(people=2e4), **it) for it in ({}, {"outcome_sensitivity": 1}))
    assert risks(stated) == pytest.approx(risks(plain), abs=1e-9)
    assert risks(stated, "low") == pytest.approx(risks(plain, "low"), abs=3e-4)


@pytest.mark.parametrize("across", [False, True])
def test_the_stand_in_is_the_derivative_of_the_restored_law(across):
    random = np.random.default_rng(0)
    law, own = 0.5 + random.random((2, 3, 2, 5)) / 2, random.random((1, 3, 2, 5))
    recording = Recording(np.array([[0.95, 0.9], [0.8, 0.7]]), (0.3, 2.0), 1)

    def restored(step):
        return recording.restore(law + step * own, own, Verification(across, 0.0))

    slope = (restored(1e-6)[0] - restored(-1e-6)[0]) / 2e-6
    assert restored(0)[1] == pytest.approx(slope, abs=1e-7)


def test_the_standard_error_allows_for_the_odds_being_estimated():
    """The delta method, by moving one person at a time."""
    frame, options = table(verified=if_flagged, people=1e6), {"unverified_odds": 3}
    options |= {"confounders": (), "predictors": ()}
    frame = frame.group_by("g", "y", "c", maintain_order=True).sum()
    found, counts = audit(frame, **options).gaps[0], frame["n"].to_numpy()
    moved = (frame.with_columns(n=counts + it) for it in np.eye(len(frame), dtype=int))
    slopes = np.array([audit(it, **options).gaps[0].estimate - found.estimate for it in moved])
    assert found.standard_error == pytest.approx(np.sqrt(counts @ slopes**2), rel=0.002)


def test_unequal_recording_turns_a_gap_into_a_pass_and_the_audit_says_how_unequal():
    # The favoured group's unrecorded guilty raise its seen risk to the other's.
    frame = table(sensitivity=(0.42, 1), bias=0.25, people=1e6)
    found = audit(frame, error="false_positive", explain=True)
    assert found.verdict == "satisfied"
    assert (
        audit(frame, error="false_positive", outcome_sensitivity={"a": 0.42}).verdict == "violated"
    )
    (change,) = found.measurement.misrecording
    for shift, verdict in ((0, change.overall), (0.01, "satisfied")):
        stated = {change.group: change.accuracy + shift}
        assert audit(frame, error="false_positive", outcome_sensitivity=stated).verdict == verdict
    assert change.overall != "satisfied"
    assert f"The verdict would be {change.overall} if" in " ".join(str(found).split())


def test_nothing_passes_on_less_than_the_whole_range():
    frame = table(bias=-0.15, people=1e6)
    options = {"error": "false_positive"}
    assert audit(frame, **options, outcome_sensitivity=1).verdict == "satisfied"
    found = audit(frame, **options, outcome_sensitivity=(0.75, 1))
    assert (found.verdict, found.basis, found.gaps[0].estimate) == ("inconclusive", "bounded", None)
    corners = [{"a": a, "b": b} for a in (0.75, 1) for b in (0.75, 1)]
    each = [audit(frame, **options, outcome_sensitivity=it).gaps[0] for it in corners]
    assert found.gaps[0].low == pytest.approx(min(it.low for it in each), abs=1e-4)
    assert found.gaps[0].high == pytest.approx(max(it.high for it in each), abs=1e-4)
    assert "75% to 100% in each group" in " ".join(str(found).split())
    assert not any("is the truth" in said for said in found.assumptions)


def test_the_refuted_part_of_a_range_is_dropped_and_said_to_be():
    found = audit(table(people=1e6), outcome_sensitivity=(0.1, 1))
    assert all(it.narrowed and 0.5 < it.sensitivity[0] < 0.8 for it in found.measurement.accuracy)
    assert "rule out the lower values" in " ".join(str(found).split())


def test_those_like_whom_nobody_was_verified_may_be_anything():
    frame = table(verified=if_flagged).with_columns(y=pl.when(pl.col("x") == 0).then("y"))
    found = audit(frame, unverified_odds=np.exp(-2))
    for key, truth in true_risks().items():
        assert risks(found, "low")[key] < truth < risks(found, "high")[key]
        assert risks(found, "high")[key] - risks(found, "low")[key] > 0.3


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"outcome_sensitivity": 0.3}, "refute `outcome_sensitivity` of 0.3 for 'a'"),
        ({"outcome_specificity": {"b": 0.7}}, "refute `outcome_specificity` of 0.7 for 'b'"),
        ({"outcome_sensitivity": {"c": 0.9}}, "In `outcome_sensitivity`"),
        ({"outcome_sensitivity": 0.9, "evidence": "predictive"}, "no effect on a forecast"),
        ({"unverified_odds": 1}, "recorded for everyone"),
        ({"unverified_odds": 1, "verified_by": "x"}, "cannot be combined with `verified_by`"),
    ],
)
def test_what_cannot_be_or_would_do_nothing_is_refused(options, message):
    with pytest.raises(OptionError, match=message):
        audit(table(people=1e5), **options)


def test_a_record_that_says_nothing_is_refused():
    frame = table(sensitivity=(0.5, 0.5), specificity=(0.5, 0.5), people=1e5)
    with pytest.raises(OptionError, match="add up to more than 1"):
        audit(frame, outcome_sensitivity=0.5, outcome_specificity=0.5)


def test_what_would_ignore_the_assumption_is_not_given():
    found = audit(table(**ERRS, people=1e5), **STATED, explain=True)
    assert set(found.gaps[0].channels.values()) == {None}
    assert found.gaps[0].parts["composition"] is None
    with pytest.raises(OptionError, match="as they are recorded"):
        found.influence()


def test_nothing_is_told_of_a_group_that_is_too_small_to_show():
    frame = table(verified=if_flagged, people=1e5)
    few = (
        frame.filter(pl.col("g") == "b")
        .head(6)
        .with_columns(g=pl.lit("few"), n=pl.lit(1, pl.Int64))
    )
    found = audit(pl.concat([frame, few]), unverified_odds=(0, 1), explain=True).measurement
    assert {point.group for point in found.odds_curve} == {"b"}
    assert "few" not in {it.group for it in found.misrecording}


def test_weapons_in_new_york(tmp_path):
    def stops(**options):
        return eh.audit(
            shared("data/studies/nypd_stops_2016.csv.gz"),
            group="race",
            groups=["Black", "White"],
            reference="White",
            decision="looked",
            outcome="weapon_seen",
            evidence="diagnostic",
            **options,
        )

    said = " ".join(str(stops(confounders=["sex", "city"])).split())
    assert "7.3% for Black and 10.5% for White" in said
    assert "--unverified-odds" in said

    black, white = (
        sorted(risks(stops(unverified_odds=k))["false_positive", group] for k in (0, 1))
        for group in ("Black", "White")
    )
    assert [black[0] - white[1], black[1] - white[0]] == pytest.approx([0.11, 0.15], abs=0.005)

    options = {"confounders": ["sex", "city"]}
    found = stops(**options, unverified_odds=(0, 1), explain=True)
    assert found.verdict == "violated"
    assert 0.05 < found.gaps[0].low < 0.11 < 0.15 < found.gaps[0].high < 0.18
    most = found.measurement.odds_limit.most
    assert stops(**options, unverified_odds=(0, 0.97 * most)).verdict == "violated"
    beyond = stops(**options, unverified_odds=(0, 1.03 * most))
    assert beyond.verdict == "inconclusive"
    assert beyond.measurement.odds_limit.most == pytest.approx(most, rel=0.05)
    assert "Verdict changes at" in found.figure("unverified_odds").svg
    found.save(tmp_path / "stops.json")
    assert eh.load_audit(tmp_path / "stops.json").measurement == found.measurement


def test_where_chance_keeps_it_open_the_advice_is_more_clusters():
    def advice(odds):
        found = eh.audit(
            shared("data/studies/nypd_stops_2016.csv.gz"),
            group="race",
            groups=["Black", "White"],
            decision="looked",
            outcome="weapon_seen",
            evidence="diagnostic",
            confounders=["sex", "pct"],
            cluster="pct",
            error="false_positive",
            unverified_odds=odds,
        )
        said = " ".join(str(found).split())
        return "further values of pct" in said, "for a random sample" in said

    assert advice((0, 1)) == (True, False)
    assert advice((0, 20)) == (True, True)
