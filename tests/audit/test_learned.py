"""Continuous traits, in simulators whose truth is known."""

import numpy as np
import polars as pl
import pytest
from scipy.special import expit
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import SplineTransformer
from sklearn.svm import LinearSVC

import evenhand as eh
from benchmarks.worlds import ROUGH, TUNING, World, true_risks
from evenhand.table import sampling
from tests.support.spark import spark  # noqa: F401

pytestmark = pytest.mark.slow


def audit(world, rows, unfairness, seed=1, **options):
    table = world.table(rows, seed, unfairness)
    return eh.audit(table, **world.options(table) | options)


def forecast(table, confounders, **options):
    roles = {"evidence": "predictive", "confounders": confounders}
    return eh.audit(table, group="a", decision="c", **roles, **options)


def assert_near_truth(found, world, unfairness):
    """Within four standard errors, so that no seed is lucky or unlucky."""
    truth = true_risks(world, unfairness)
    for risk in found.risks:
        expected = truth[int(risk.error == "false_negative"), int(risk.group)]
        assert risk.estimate == pytest.approx(expected, abs=risk.high - risk.low)


def test_a_large_seen_gap_where_the_true_gap_is_zero():
    world = World(group=lambda z: 1.2 * z[0], decision=lambda z, x, y: 1.3 * z[0] + 1.5 * y - 0.8)
    found = audit(world, 50_000, 0.0)
    assert found.identification.estimator == "learned"
    assert found.gaps[0].observed > 0.2
    assert abs(found.gaps[0].estimate) < 0.02
    assert (found.verdict, found.principles["classification_parity"]) == ("satisfied", "violated")


def test_a_large_true_gap_where_the_seen_gap_is_zero():
    world = World(group=lambda z: -1.6 * z[0] - 0.5 * z[1])
    found = audit(world, 50_000, 1.0)
    assert abs(found.gaps[0].observed) < 0.03 < 0.15 < found.gaps[0].estimate
    assert found.verdict == "violated"
    assert_near_truth(found, world, 1.0)


@pytest.mark.parametrize("name", TUNING)
def test_the_default_learner_needs_no_tuning(name):
    found = audit(TUNING[name], 30_000, 0.5)
    assert_near_truth(found, TUNING[name], 0.5)
    assert any("overlap" in note for note in found.notes) == (name == "poor overlap")


@pytest.mark.parametrize("name", ROUGH)
def test_what_no_term_can_express_is_taken_up_cell_by_cell(name):
    world = ROUGH[name]
    gaps = [audit(world, 8000, 0.0, seed).gaps[0].estimate for seed in range(1, 5)]
    assert np.mean(gaps) == pytest.approx(0, abs=0.03)


def test_intervals_cover_on_small_tables():
    world = TUNING["curved effects"]
    truth = np.diff(true_risks(world, 0.5)[0])[0]
    gaps = [audit(world, 800, 0.5, seed).gaps[0] for seed in range(100)]
    assert np.mean([gap.low <= truth <= gap.high for gap in gaps]) >= 0.9
    spread = np.std([gap.estimate for gap in gaps])
    assert np.median([gap.high - gap.low for gap in gaps]) < 1.3 * 3.92 * spread


@pytest.mark.parametrize(
    "learner",
    [
        LogisticRegression(),
        LinearRegression(),
        KNeighborsClassifier(100),
        HistGradientBoostingClassifier(max_depth=2, max_iter=25),
        make_pipeline(SplineTransformer(), LogisticRegression(max_iter=1000)),
    ],
    ids=lambda learner: type(learner).__name__,
)
def test_any_scikit_learn_estimator(learner):
    world = TUNING["weights and clusters"]
    assert_near_truth(audit(world, 3000, 0.5, learner=learner), world, 0.5)


@pytest.mark.parametrize("learner", ["boosting", LogisticRegression, LinearSVC()])
def test_what_is_no_learner_is_refused(learner):
    with pytest.raises(eh.EvenhandError, match="learner"):
        audit(World(), 500, 0.5, learner=learner)


def test_the_records_alone_decide_the_result():
    world = World()
    table = world.table(2000, 1, 0.5)
    options = world.options(table)
    first = eh.audit(table, **options)
    assert eh.audit(table.reverse(), **options).risks == first.risks
    assert eh.audit(table, **options, explain=True).risks == first.risks
    assert eh.audit(table, **options, seed=1).risks == first.risks


@pytest.mark.parametrize("kind", ["range", "level"])
def test_a_kind_of_person_that_one_group_lacks_is_not_extrapolated(kind):
    random = np.random.default_rng(0)
    age, town = random.uniform(20, 80, 40_000), random.integers(0, 20, 40_000)
    lacking = age > 68 if kind == "range" else town < 4
    table = pl.DataFrame(
        {
            "age": age,
            "town": town.astype(str),
            "a": (random.random(40_000) < 0.5) & ~lacking,
            "c": random.random(40_000) < 0.5,
        }
    )
    found = forecast(table, ["age", "town"], categorical="town")
    assert max(risk.unsupported for risk in found.risks) == pytest.approx(0.2, abs=0.02)
    assert found.verdict == "inconclusive"
    assert "no overlap" in found.reason


@pytest.mark.parametrize(("width", "verdict"), [(0.25, "inconclusive"), (0, "satisfied")])
def test_a_narrow_void_across_two_covariates_is_not_passed_over(width, verdict):
    random = np.random.default_rng(0)
    first, second = random.normal(size=(2, 20_000))
    lacking = np.abs(first - second) < width
    member, adverse = random.random((2, 20_000)) < 0.5
    table = pl.DataFrame({"z0": first, "z1": second, "a": member & ~lacking, "c": adverse})
    found = forecast(table, ["z0", "z1"])
    unsupported = max(risk.unsupported for risk in found.risks)
    assert lacking.mean() <= unsupported <= 2 * lacking.mean()
    assert found.verdict == verdict
    assert any("overlap" in note for note in found.notes) == lacking.any()


def test_channels_of_continuous_evidence():
    def simulate(a_first, a_second, a_direct, z, noise):
        first = 0.8 * a_first + 0.4 * z + noise[0]
        second = -0.5 * a_second + 0.6 * first + noise[1]
        return first, second, expit(0.7 * first + 0.6 * second + 0.3 * a_direct + 0.3 * z - 0.5)

    random = np.random.default_rng(1)
    z, *noise = random.normal(size=(3, 40_000))
    a = random.random(40_000) < expit(0.7 * z)
    first, second, chance = simulate(a, a, a, z, noise)
    table = pl.DataFrame(
        {
            "z": z,
            "a": a * 1,
            "first": first,
            "second": second,
            "c": random.random(40_000) < chance,
            "y": noise[0] > 0,
        }
    )
    graph = "z -> {a first c}; a -> {first second c}; first -> {second c y}; second -> c"
    gap = eh.audit(
        table, group="a", outcome="y", decision="c", graph=graph, reference=0, explain=True
    ).gaps[0]
    values = np.reshape([simulate(*s, z, noise)[2].mean() for s in np.ndindex(2, 2, 2)], (2, 2, 2))
    for axis, name in enumerate(["first", "second", "c"]):
        truth = (np.diff(values, axis=axis).squeeze() * [[1 / 3, 1 / 6], [1 / 6, 1 / 3]]).sum()
        low, high = gap.channels_intervals[name]
        assert gap.channels[name] == pytest.approx(truth, abs=high - low)
        assert high - low < 0.04


@pytest.fixture
def small_samples(monkeypatch):
    monkeypatch.setattr(sampling, "sample_size", lambda rows: 10_000)


@pytest.mark.usefixtures("small_samples")
@pytest.mark.parametrize("name", ["rare group", "weights and clusters"])
def test_fitting_on_a_sample_loses_nothing_that_matters(name, monkeypatch):
    sampled = audit(TUNING[name], 40_000, 0.5)
    monkeypatch.undo()
    whole = audit(TUNING[name], 40_000, 0.5)
    assert sampled.risks != whole.risks
    for one, other in zip(sampled.risks, whole.risks, strict=True):
        assert one.observed == pytest.approx(other.observed, abs=1e-9)
        assert one.estimate == pytest.approx(other.estimate, abs=(other.high - other.low) / 4)
        assert one.high - one.low == pytest.approx(other.high - other.low, rel=0.25)


@pytest.mark.usefixtures("small_samples")
@pytest.mark.parametrize(
    ("name", "estimator"), [("small cells", "counted"), ("curved effects", "learned")]
)
def test_both_estimators_on_spark(spark, tmp_path, name, estimator):  # noqa: F811
    world = TUNING[name]
    table = world.table(30_000, 1, 0.5)
    table.write_parquet(tmp_path / "people.parquet")
    frame = spark.read.parquet(str(tmp_path / "people.parquet")).repartition(3)
    found, local = (eh.audit(source, **world.options(table)) for source in (frame, table))
    assert found.identification.estimator == estimator
    for one, other in zip(found.risks, local.risks, strict=True):
        slack = 1e-9 if estimator == "counted" else (other.high - other.low) / 4
        assert one.observed == pytest.approx(other.observed, abs=1e-9)
        assert (one.low, one.high) == pytest.approx((other.low, other.high), abs=slack)


def test_noise_does_not_pass_for_a_strong_covariate():
    random = np.random.default_rng(0)
    age, town = random.integers(20, 70, 8000), random.integers(0, 2, 8000)
    a = random.random(8000) < expit(np.log(4) * (town - 0.5))
    table = pl.DataFrame(
        {"age": age, "town": town, "a": a, "c": random.random(8000) < 0.2 + 0.2 * a}
    )
    found = forecast(table, ["age", "town"], explain=True)
    assert found.sensitivity[1].measured == pytest.approx({"age": 1, "town": 2}, abs=0.15)


@pytest.mark.parametrize("kind", ["parity", "near copy"])
def test_a_column_that_the_rest_can_stand_in_for_is_not_strong(kind):
    random = np.random.default_rng(0)
    if kind == "parity":
        traits = random.integers(0, 2, (5, 10_000))
        pattern = traits[1:].sum(axis=0) % 2
    else:
        traits = random.normal(size=(2, 10_000)).T.dot([[1, 1], [0, 0.02]]).T
        pattern = traits[0] > 0.5
    a, c = random.random((2, 10_000)) < 0.5
    y = random.random(10_000) < 0.25 + 0.5 * pattern
    columns = {f"z{place}": trait for place, trait in enumerate(traits)}
    found = eh.audit(
        pl.DataFrame(columns | {"a": a, "y": y, "c": c}),
        group="a",
        outcome="y",
        decision="c",
        evidence="diagnostic",
        confounders=list(columns),
        explain=True,
    )
    assert found.sensitivity[0].measured["z0"] < 1.5


@pytest.mark.parametrize(("people", "copies"), [(2000, 12), (150, 100)])
def test_many_rows_for_each_person_say_what_one_would(people, copies):
    world = World()
    table = world.table(people, 1, 0.5).with_row_index("person")
    once, repeated = (
        eh.audit(rows, **world.options(table), cluster="person")
        for rows in (table, pl.concat([table] * copies))
    )
    assert repeated.identification.estimator == "learned"
    assert_near_truth(repeated, world, 0.5)
    for one, other in zip(once.risks, repeated.risks, strict=True):
        assert other.high - other.low == pytest.approx(one.high - one.low, rel=0.3)
        assert other.unsupported <= one.unsupported + 0.02


@pytest.mark.parametrize("many", ["groups", "towns"])
def test_many_labels_agree_with_the_truth(many):
    random = np.random.default_rng(0)
    groups, towns, rows = (80, 3, 40_000) if many == "groups" else (2, 900, 8000)
    town, age = random.integers(0, towns, rows), random.normal(size=rows)
    a = random.integers(0, groups, rows)
    a = np.where(random.random(rows) < 0.4 * (town % 3 == 0), 1, a)
    c = random.random(rows) < 0.2 + 0.2 * (a % 2) + 0.3 * (town % 3 == 0)
    found = forecast(
        pl.DataFrame({"a": a, "c": c, "town": town, "age": age}),
        ["town", "age"] if many == "groups" else "town",
        categorical="town",
    )
    assert found.identification.estimator == "learned"
    for risk in found.risks[:groups]:
        truth = 0.3 + 0.2 * (int(risk.group) % 2)
        assert risk.estimate == pytest.approx(truth, abs=risk.high - risk.low)


@pytest.mark.parametrize(("rows", "noted"), [(500, True), (8000, False)])
def test_labels_of_one_or_two_people_cannot_be_adjusted_for(rows, noted):
    found = audit(TUNING["400 categories"], rows, 0.0)
    assert any("overlap" in note for note in found.notes) == noted
    assert (min(risk.unsupported for risk in found.risks) > 0.2) == noted
    assert all(gap.low <= 0 <= gap.high for gap in found.gaps)


def test_very_many_channels_are_pooled():
    random = np.random.default_rng(0)
    a = random.integers(0, 2, 4000)
    traits = {f"x{index:02}": random.normal(0.1 * a) for index in range(12)}
    table = pl.DataFrame(
        {"a": a, "y": a[::-1], "c": sum(traits.values()) > random.logistic(size=4000), **traits}
    )
    found = eh.audit(
        table,
        group="a",
        outcome="y",
        decision="c",
        graph=f"y; a -> {{{' '.join(traits)}}} -> c",
        explain=True,
    )
    channels = found.gaps[0].channels
    assert sorted(name.count("x") for name in channels) == [1, 1, 1, 1, 8]
    assert sum(channels.values()) == pytest.approx(found.gaps[0].estimate)


@pytest.mark.usefixtures("small_samples")
def test_a_batch_without_a_complete_row():
    world = TUNING["weights and clusters"]
    table = world.table(120_000, 1, 0.5).with_columns(
        x1=pl.when(pl.int_range(pl.len()) > 60_000).then("x1")
    )
    found = eh.audit(table, **world.options(table))
    assert found.complete_rows.verdict == "violated"
    assert_near_truth(found, world, 0.5)
