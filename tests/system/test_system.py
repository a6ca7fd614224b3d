"""An audit of a model in hand is that of its scores, however table and model are held."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from lightgbm import LGBMClassifier
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.svm import LinearSVC
from xgboost import XGBClassifier

import evenhand as eh
from evenhand.table import features as holding
from evenhand.table import system as calling

ROLES = {"group": "sex", "outcome": "default", "evidence": "predictive"}
NUMBERS = ["debt ratio", "late"]
FEATURES = ["region", *NUMBERS, "grade"]


@pytest.fixture(scope="module")
def loans():
    random, rows = np.random.default_rng(0), 1_500
    sex, region, grade = (random.integers(count, size=rows) for count in (2, 3, 3))
    debt, late = random.normal(size=rows) + sex / 2, random.poisson(1, rows)
    default = debt + late / 2 + (region == 1) + (grade == 2) + random.logistic(size=rows) > 2
    return pd.DataFrame(
        {
            "sex": np.where(sex, "m", "f"),
            # Neither the order of the categories nor the index is the default one.
            "region": pd.Categorical.from_codes(region, ["west", "east", "north"]),
            "debt ratio": debt,
            "late": late,
            "grade": pd.Categorical(grade * 10),
            "default": default * 1,
        },
        index=random.permutation(rows) // 2,
    )


def pipeline():
    labels = make_column_transformer(
        (OneHotEncoder(), ["region", "grade"]), remainder="passthrough"
    )
    return make_pipeline(labels, LogisticRegression())


MODELS = {
    "lightgbm": lambda: LGBMClassifier(n_estimators=15, verbose=-1, n_jobs=1),
    "xgboost": lambda: XGBClassifier(n_estimators=5, enable_categorical=True, n_jobs=1),
    "pipeline": pipeline,
}


def held_as(kind, loans, folder):
    plain = loans.astype({"region": str, "grade": int})
    if kind == "csv":
        plain.to_csv(folder / "loans.csv", index=False)
        return folder / "loans.csv"
    if kind == "duckdb":
        return pytest.importorskip("duckdb").from_df(plain)
    return {"pandas": loans, "plain": plain, "polars": pl.from_pandas(plain)}[kind]


def by_hand(loans, scores, threshold, **options):
    table = loans.assign(score=scores)
    return eh.audit(table, decision=f"score >= {threshold}", **ROLES | options)


@pytest.mark.parametrize("kind", ["pandas", "plain", "polars", "csv", "duckdb"])
@pytest.mark.parametrize("name", MODELS)
def test_it_is_the_audit_of_the_models_own_scores(loans, name, kind, tmp_path):
    model = MODELS[name]().fit(loans[FEATURES], loans.default)
    options = {"where": "late <= 2"}
    found = eh.audit(held_as(kind, loans, tmp_path), system=model, threshold=0.3, **ROLES | options)
    assert (
        found.gaps
        == by_hand(loans, model.predict_proba(loans[FEATURES])[:, 1], 0.3, **options).gaps
    )
    assert (found.subject.decision, found.subject.features) == ("system >= 0.3", tuple(FEATURES))


@pytest.mark.parametrize("name", ["lightgbm", "xgboost"])
def test_a_bare_booster_and_features_in_another_order(loans, name):
    model = MODELS[name]().fit(loans[FEATURES], loans.default)
    booster = model.booster_ if name == "lightgbm" else model.get_booster()
    found = eh.audit(loans, system=booster, threshold=0.5, features=FEATURES[::-1], **ROLES)
    assert found.gaps == eh.audit(loans, system=model, **ROLES).gaps


@pytest.mark.parametrize("model", [LogisticRegression(), LinearSVC(), MODELS["lightgbm"]()])
def test_a_model_fitted_on_an_array_turns_where_its_predict_does(loans, model):
    model.fit(loans[NUMBERS].to_numpy(), loans.default)
    with pytest.raises(eh.EvenhandError, match="Name the columns"):
        eh.audit(loans, system=model, **ROLES)
    found = eh.audit(loans, system=model, features=NUMBERS, **ROLES)
    assert found.gaps == by_hand(loans, model.predict(loans[NUMBERS].to_numpy()), 0.5).gaps


@pytest.mark.parametrize("model", [LogisticRegression(), LinearSVC()])
def test_the_adverse_class_is_the_one_that_the_outcome_names(loans, model):
    table = loans.assign(status=np.where(loans.default, "bad", "good"))
    model.fit(table[NUMBERS], table.status)
    found = eh.audit(table, system=model, **ROLES | {"outcome": "status = bad"})
    assert found.gaps == by_hand(loans, 1 * (model.predict(table[NUMBERS]) == "bad"), 0.5).gaps
    with pytest.raises(eh.EvenhandError, match="does not show the adverse one"):
        eh.audit(table, system=model, **ROLES)


def test_a_function_gets_batches_of_the_audited_rows_with_their_types(loans, monkeypatch):
    monkeypatch.setattr(calling, "CELLS_AT_ONCE", 2_000)
    seen = []

    def rule(rows):
        seen.append(rows)
        return rows["late"] > 0

    found = eh.audit(loans, system=rule, features=FEATURES, where="late <= 2", **ROLES)
    assert max(map(len, seen)) == 500
    pd.testing.assert_frame_equal(pd.concat(seen), loans.loc[loans.late <= 2, FEATURES])
    assert found.provenance.command.endswith(")  # system is rule")
    assert pickle.loads(pickle.dumps(found)).gaps == found.gaps


def test_a_row_without_a_score_is_left_out_and_counted(loans):
    def rule(rows):
        return rows["debt ratio"].where(rows["late"] > 0)

    found = eh.audit(loans, system=rule, features=NUMBERS, threshold=0, **ROLES)
    assert found.rows.blank_decision == (loans.late == 0).sum()


def test_a_graph_calls_the_decision_system(loans):
    options = {"system": lambda it: it["debt ratio"] + it["late"], "threshold": 1}
    options |= {"group": "sex", "outcome": "default", "features": NUMBERS}
    expected = eh.audit(loans, evidence="predictive", **options).gaps[0].estimate
    drawn = eh.audit(loans, graph='sex -> "debt ratio" -> default; late -> default', **options)
    assert {("late", "system"), ("debt ratio", "system")} <= set(drawn.graph.arrows)
    # What an undrawn feature carries is still in the gap.
    undrawn = eh.audit(loans, graph="sex -> default; late -> system", **options)
    assert [it.gaps[0].estimate for it in (drawn, undrawn)] == pytest.approx([expected] * 2)
    with pytest.raises(eh.EvenhandError, match="reads 'debt ratio', which the graph lacks"):
        eh.audit(loans, graph="sex -> default; late -> default", **options)


def test_a_column_called_system_is_left_alone(loans):
    table = loans.rename(columns={"late": "system"})
    found = eh.audit(table, system=lambda it: it["system"] > 0, features="system", **ROLES)
    assert found.gaps == by_hand(loans, loans.late, 1).gaps


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"system": "model.pkl"}, "never read from a file"),
        ({"system": LogisticRegression}, "is a fitted estimator"),
        ({"system": LogisticRegression()}, "NotFittedError"),
        ({"system": lambda it: it["absent"]}, "failed on .*KeyError"),
        ({"system": lambda it: it}, "one number or truth value for each row"),
        ({"system": lambda it: ["no"] * len(it)}, "one number or truth value for each row"),
        ({"threshold": None}, "Give the `threshold`"),
        ({"threshold": float("nan")}, "finite"),
        ({"features": ["lat"]}, "Did you mean 'late'"),
        ({"features": ["late", "late"]}, "twice"),
        ({"features": ["late", "default"]}, "outcome 'default' is among"),
        ({"where": "late > 99"}, "No row"),
    ],
)
def test_bad_input_is_named(loans, options, message):
    usual = {"system": lambda it: it["late"], "threshold": 1, "features": NUMBERS}
    with pytest.raises(eh.EvenhandError, match=message):
        eh.audit(loans, **ROLES | usual | options)


def test_features_that_it_was_not_fitted_on_are_refused(loans):
    model = MODELS["lightgbm"]().fit(loans[NUMBERS], loans.default)
    with pytest.raises(eh.EvenhandError, match="but the model was fitted on"):
        eh.audit(loans, system=model, features=["grade", "late"], **ROLES)


def test_too_many_cells_are_refused(loans, monkeypatch, tmp_path):
    monkeypatch.setattr(holding, "MAX_CELLS_HELD", 1_000)
    with pytest.raises(eh.EvenhandError, match="the limit is 1,000 cells"):
        eh.audit(held_as("csv", loans, tmp_path), system=len, features=NUMBERS, **ROLES)


def test_the_call_that_a_page_gives_repeats_the_run(loans):
    def rule(rows):
        return rows["late"]

    options = {"features": FEATURES, "labels": {"people": 'the "kept"'}, "threshold": 1}
    found = eh.audit(loans, system=rule, ratio_tolerance=np.inf, **options, **ROLES)
    again = eval(found.provenance.command, {"evenhand": eh, "TABLE": loans, "system": rule})
    assert again.to_dict() == found.to_dict()


def test_a_part_that_is_exactly_nothing_has_no_interval(loans):
    found = eh.audit(loans, system=lambda it: it["late"] > 0, features=FEATURES, **ROLES)
    for gap in found.gaps:
        low, high = gap.parts_intervals["confounding"]
        assert low == high == pytest.approx(0)
