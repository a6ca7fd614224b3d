"""The search for a better model, against new people from the simulator."""

import json
import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import polars as pl
import pytest
from lightgbm import LGBMClassifier
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC, LinearSVC
from sklearn.tree import DecisionTreeClassifier
from xgboost import XGBClassifier

import evenhand as eh
from benchmarks.alternatives import FEATURES, WORLDS, simulate, truth
from evenhand.repairs.retraining.sample import Sample
from evenhand.report.alternatives import summary
from evenhand.spec.audit import AuditSpec

ROLES = {"group": "group", "outcome": "default", "features": FEATURES, "evidence": "predictive"}


def search(table, estimator=None, **options):
    return eh.alternatives(
        table, LogisticRegression() if estimator is None else estimator, **ROLES | options
    )


def best_of(found):
    return next(it for it in found.candidates if it.name == found.best.name)


@pytest.fixture(scope="module")
def loans():
    return simulate("forecast", 6_000, 0)


@pytest.fixture(scope="module")
def found(loans):
    return search(loans, adverse_rate=0.27)


@pytest.mark.parametrize("world", WORLDS)
def test_the_true_gap_is_under_two_points(world):
    found = search(simulate(world, 40_000, 0), **WORLDS[world])
    present = truth(world, found.models["present model"].decide, 50_000)[0]
    assert present > 0.06
    assert abs(truth(world, found.best.decide, 50_000)[0]) < 0.02
    assert found.candidates[0].low < present < found.candidates[0].high


def test_it_can_close_the_false_negative_gap_instead():
    found = search(
        simulate("diagnostic", 100_000, 0), evidence="diagnostic", error="false_negative"
    )
    risks = [found.best.decide(simulate("diagnostic", 50_000, 9, it, 1)).mean() for it in (1, 0)]
    assert abs(found.candidates[0].gap) > 0.1
    assert abs(risks[0] - risks[1]) < 0.025


def test_the_figures_are_those_of_the_models_handed_over_on_rows_that_did_not_fit_them(
    loans, found
):
    held = Sample.of(AuditSpec.of(loans, ROLES | {"system": LogisticRegression()})).share == 1
    rows, fitted = (
        loans[held],
        LogisticRegression().fit(loans[~held][FEATURES], loans.default[~held]),
    )
    assert found.models["present model"].estimator.coef_ == pytest.approx(fitted.coef_)
    before = found.models["present model"].decide(rows)
    for it in found.to_dict()["candidates"]:
        model = found.models[it["name"]]
        decided, scores = model.decide(rows), model.estimator.predict_proba(rows[FEATURES])[:, 1]
        assert (decided == (scores >= model.threshold)).all()
        own = (rows.group == 1).to_numpy()
        assert it["gap"] == pytest.approx(decided[own].mean() - decided[~own].mean())
        assert it["accuracy"] == pytest.approx((decided == rows.default).mean())
        assert it["auc"] == pytest.approx(roc_auc_score(rows.default, scores))
        assert it["adverse_rate"] == pytest.approx(0.27, abs=0.001)
        assert it["outcome_rate_approved"] == pytest.approx(rows.default[~decided].mean())
        assert it["groups"][1]["swapped_in"] == pytest.approx((before & ~decided)[own].mean())
        assert it["groups"][1]["swapped_out"] == pytest.approx((~before & decided)[own].mean())
        # The interval allows for the choice among the candidates.
        plain = np.sqrt(sum(decided[side].var() / side.sum() for side in (own, ~own)))
        assert it["high"] - it["low"] > 2 * 2.4 * plain


def test_a_candidate_can_be_audited_as_a_system(loans, found):
    asked = {"group": "group", "evidence": "predictive"}
    dropping = next(it for it in found.models.values() if it.constants)
    for model in (found.best, dropping):
        recorded = eh.audit(loans.assign(c=model.decide(loans)), decision="c", **asked)
        audit = eh.audit(loans, system=model, **asked)
        assert audit.gaps[0].estimate == pytest.approx(recorded.gaps[0].estimate)
        assert audit.subject.features == model.features


def test_the_input_that_carries_most_is_dropped_first(found):
    assert next(it.dropped for it in found.candidates if it.method == "dropped") == ("x0",)


def test_the_best_reads_only_its_features_from_any_table(loans, found, tmp_path):
    decided, rows = found.best.decide(loans), loans[FEATURES[::-1]]
    rows.to_csv(tmp_path / "new.csv", index=False)
    for table in (rows, pl.from_pandas(rows), tmp_path / "new.csv"):
        assert (pickle.loads(pickle.dumps(found.best)).decide(table) == decided).all()
    assert found.models["without x0"].decide(rows.drop(columns="x0")).dtype == bool
    assert len(found.best.decide(rows[:0])) == 0
    with pytest.raises(eh.EvenhandError, match="lacks 'x3'"):
        found.best.decide(rows.drop(columns="x3"))


@pytest.mark.parametrize(
    "estimator",
    [
        LGBMClassifier(n_estimators=20, verbose=-1, n_jobs=1, subsample=0.5, subsample_freq=1),
        XGBClassifier(n_estimators=10, max_depth=3, n_jobs=1, enable_categorical=True),
        make_pipeline(
            make_column_transformer(
                (OneHotEncoder(handle_unknown="ignore"), ["region"]), (StandardScaler(), FEATURES)
            ),
            LinearSVC(),
        ),
        make_pipeline(make_column_transformer(("passthrough", FEATURES)), KNeighborsClassifier(40)),
    ],
    ids=["lightgbm", "xgboost", "pipeline", "without weights"],
)
def test_it_retrains_any_classifier_with_labels_among_its_features(loans, estimator):
    table = loans.assign(region=pd.Categorical(np.where(loans.x6 > 0, "west", "east")))
    options = {"features": [*FEATURES, "region"], "adverse_rate": 0.3, "max_gap": 0.03}
    settings, found = repr(estimator), search(table, estimator, **options)
    assert abs(best_of(found).gap) <= 0.03 < 0.15 < found.candidates[0].gap
    assert (type(found.best.estimator), repr(estimator)) == (type(estimator), settings)
    assert (found.best.decide(table.astype({"region": str})) == found.best.decide(table)).all()


def test_the_same_seed_gives_the_same_search(loans):
    tree = DecisionTreeClassifier(max_features=2, min_samples_leaf=50)
    assert search(loans, tree).to_dict() == search(loans, clone(tree)).to_dict()


def test_another_seed_holds_out_the_same_rows(loans, found):
    other = search(loans, adverse_rate=0.27, seed=5)
    assert (other.best.decide(loans) == found.best.decide(loans)).all()


def test_no_alternative_reads_the_group(loans):
    found = search(loans, features=[*FEATURES, "group"], max_gap=1)
    assert all("group" in it.dropped for it in found.candidates[1:])
    assert found.best.name != "present model"
    assert (found.best.decide(loans[FEATURES]) == found.best.decide(loans)).all()


def test_a_model_that_would_still_read_a_dropped_column_is_abandoned(loans):
    found = search(loans[:800], SVC())
    assert not any(it.dropped for it in found.candidates)
    assert "does not ignore a column" in found.to_html()


def test_it_says_so_if_nothing_beats_the_present_model(loans):
    found = search(loans, features=["x2", "x3"], max_gap=0.05)
    assert found.best.name == "present model"
    assert "Nothing that was tried beats the present model" in found.to_html()


def test_it_says_so_if_the_limit_is_not_met(loans):
    found = search(loans, max_gap=0)
    assert not best_of(found).within_max_gap
    assert "is within the limit of 0 points" in found.to_html()
    assert str(found).startswith("None of")


def test_three_groups_and_one_too_small_to_compare():
    table = simulate("forecast", 30_000, 0)
    label = np.where(table.index < 40, "few", np.where(table.group, "b", "a"))
    table["group"] = np.where((label == "a") & (table.x6 + table.x1 / 2 > 0.5), "c", label)
    found = search(table, max_gap=0.02)
    rates = pd.Series(found.best.decide(table)).groupby(table.group).mean()
    assert np.ptp(rates[["a", "b", "c"]]) < 0.035
    assert found.to_dict()["small_groups"] == ["few"]


def test_a_total_less_the_groups_tells_nothing_of_a_few_others():
    table = simulate("forecast", 4000, 0)
    table["group"] = np.where(table.index < 8, "few", np.where(table.group, "b", "a"))
    present = search(table, max_gap=0.5).to_dict()["candidates"][0]
    people, rates = ([it[name] for it in present["groups"]] for name in ("people", "adverse_rate"))
    assert present["adverse_rate"] == pytest.approx(np.average(rates, weights=people), abs=1e-12)


def test_counts_stand_for_people_and_weights_for_a_population():
    table = simulate("forecast", 60_000, 0)
    names = ["x0", "x1", "x2", "x4"]
    table[names] = table[names].round()
    counted = table.groupby([*names, "group", "default"]).size().rename("n").reset_index()
    weighted = table.assign(w=np.where(table.x0 > 0, 1, 3)).query("w == 1 or index % 3 == 0")
    for rows, options in ((counted, {"counts": "n"}), (weighted, {"weights": "w"})):
        found = search(rows, features=names, max_gap=0.02, **options)
        rates = pd.Series(found.best.decide(table)).groupby(table.group).mean()
        assert abs(rates[1] - rates[0]) < 0.035
        present = found.models["present model"].decide(table) == table.default
        assert found.candidates[0].accuracy == pytest.approx(present.mean(), abs=0.012)


def test_a_cluster_is_never_on_both_sides(loans):
    # A deep tree would know the outcome of every held-out copy.
    table = pd.concat([loans[:1_500].assign(person=np.arange(1_500))] * 4)
    found = search(table, DecisionTreeClassifier(), cluster="person")
    assert found.candidates[0].accuracy < 0.75


def test_blank_outcomes_are_never_taken_for_good_ones(loans):
    found = search(loans.assign(default=loans.default.where(loans.index % 2 == 0)))
    assert found.candidates[0].adverse_rate == pytest.approx(0.38, abs=0.04)
    assert "3,000 rows have no outcome" in found.to_html()


def test_it_is_saved_as_a_page_or_as_figures(loans, tmp_path):
    loans.to_csv(tmp_path / "loans.csv", index=False)
    found = search(tmp_path / "loans.csv", labels={"favourable": "<b>lent to"}, where="age < 2")
    for name in ("search.html", "search.json"):
        found.save(tmp_path / name)
    page = (tmp_path / "search.html").read_text("utf-8")
    assert all(it.name in page for it in found.candidates)
    assert "&lt;b&gt;lent to" in page
    assert "where age &lt; 2" in page
    assert json.loads((tmp_path / "search.json").read_text("utf-8")) == found.to_dict()
    with pytest.raises(eh.EvenhandError, match=r"\.html or \.json"):
        found.save(tmp_path / "search.csv")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"estimator": LinearRegression()}, "classifier"),
        ({"estimator": LogisticRegression(C=-1)}, "Fitting the estimator failed"),
        ({"evidence": None}, "what causes what"),
        ({"features": None}, "Name the columns"),
        ({"adverse_rate": 27}, "between 0 and 1"),
        ({"adverse_rate": 0.2, "threshold": 0.2}, "not both"),
        ({"threshold": 2}, "the same for everybody"),
        ({"max_gap": -1}, "from 0 to 1"),
        ({"max_gaps": 1}, "Did you mean 'max_gap'"),
        ({"error": "both"}, "closes one gap"),
        ({"where": "age > 2.2"}, "needs 100 people"),
        ({"cluster": "copy"}, "too few clusters"),
        ({"evidence": None, "graph": "group -> default; group <-> system"}, "by adjustment"),
    ],
)
def test_bad_input_is_named(loans, options, message):
    with pytest.raises(eh.EvenhandError, match=message):
        search(loans.assign(copy=loans.group), **options)


def test_by_default_every_model_declines_the_same_share_as_the_present_one(loans):
    found = search(loans, threshold=0.25)
    assert found.models["present model"].threshold == 0.25
    rates = [it.adverse_rate for it in found.candidates]
    assert rates == pytest.approx([rates[0]] * len(rates), abs=0.001)
    assert "stays at about" in found.to_html()


def test_a_rise_in_the_adverse_rate_is_said_first(found):
    present, *others = found.candidates
    candidates = (replace(present, adverse_rate=0.2), *others)
    said = " ".join(summary(replace(found.search, candidates=candidates)).split())
    assert "raises the overall rate of adverse decisions, from 20.0% to 27.0%" in said[:160]


def test_inputs_are_dropped_in_the_order_of_an_audit():
    """The groups differ in the spread of `late`, and most in `idle`, which is of no use."""
    random, group = np.random.default_rng(0), np.arange(20_000) % 2
    late, debt, idle = random.normal(size=(3, 20_000))
    late, debt, idle = late * (1 + group), debt + 0.2 * group, idle + 2 * group
    default = 5 * (abs(late) > 1.5) + debt + random.logistic(size=20_000) > 2.5
    table = pd.DataFrame({"group": group, "idle": idle, "debt": debt, "late": late})
    table, roles = table.assign(default=default), ROLES | {"features": ["idle", "debt", "late"]}
    found = search(table, DecisionTreeClassifier(max_depth=4), **roles)
    audit = eh.audit(table, system=found.models["present model"].estimator, explain=True, **roles)
    first = next(it.dropped for it in found.candidates if it.method == "dropped")
    assert first == (next(iter(audit.gaps[0].inputs)),) == ("late",)


def test_a_wide_limit_is_used_and_not_overshot():
    table = simulate("forecast", 20_000, 0)
    wide, narrow = (search(table, max_gap=it).best.decide for it in (0.08, 0.01))
    (gap, accuracy), (_, less) = truth("forecast", wide), truth("forecast", narrow)
    assert 0.045 < gap < 0.09
    assert accuracy > less + 0.02


@pytest.mark.parametrize("inputs", [1, 2, 3])
@pytest.mark.parametrize(
    "estimator", [LogisticRegression(), DecisionTreeClassifier(max_leaf_nodes=30)], ids=repr
)
def test_a_gap_that_cannot_be_closed_turns_no_model_round(inputs, estimator):
    """Three groups differ in the first two inputs, which leaves little or nothing to decide by."""
    random = np.random.default_rng(0)
    group, x = random.integers(3, size=6_000), random.normal(size=(6_000, 3))
    x = (x + np.c_[group, 1.2 * (group == 1), 0 * group])[:, :inputs]
    default = x @ [1, 0.7, 0.7][:inputs] + random.logistic(size=6_000) > 1.8
    table = pd.DataFrame(x, columns=FEATURES[:inputs]).assign(group=group, default=default)
    found = search(table, estimator, features=FEATURES[:inputs])
    for model in found.models.values():
        assert np.corrcoef(model.decide(table), default)[0, 1] > 0.03
    assert best_of(found).accuracy > 0.5
    assert len(found.search.abandoned) < 3  # Few fits are spent on rules that are turned round.
    assert abs(best_of(found).gap) < (0.1 if inputs == 3 else 1)


def test_chance_gaps_between_groups_that_are_alike_are_not_paid_for():
    table = simulate("forecast", 30_000, 0)
    two, ten = (
        search(table.assign(group=it)) for it in (table.group, 5 * table.group + table.index % 5)
    )
    (gap, accuracy), (_, of_two) = (truth("forecast", it.best.decide) for it in (ten, two))
    assert abs(gap) < 0.04
    assert accuracy > of_two - 0.02


def test_past_its_limits_a_search_is_refused_and_an_audit_gives_no_shares(loans, monkeypatch):
    monkeypatch.setattr("evenhand.repairs.retraining.sample.MOST_CELLS", 6_000 * 9)
    with pytest.raises(eh.EvenhandError, match="Give a random sample"):
        search(loans)
    wide = pl.DataFrame(np.random.default_rng(0).normal(size=(300, 1_001)))
    table = wide.with_columns(group=np.arange(300) % 2, default=np.arange(300) // 150)
    with pytest.raises(eh.EvenhandError, match="at most 1,000 features"):
        search(table, features=wide.columns)
    roles = ROLES | {"features": wide.columns, "explain": True}
    audit = eh.audit(table, system=lambda it: it["column_0"] > 0, **roles)
    assert not audit.gaps[0].inputs
    assert "at most 1,000 inputs" in audit.to_json()
