import doctest
import pickle

import numpy as np
import polars as pl
import pytest
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.model_selection import GridSearchCV, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import evenhand as eh
import evenhand.sklearn
from evenhand.sklearn import EqualProtectionClassifier, equal_protection_scorer
from tests.repair.simulators import ROLES, simulate, true_risks


def inputs(table):
    return table.select("z", "x", g=1 * (pl.col("g") == "b"), test="score")


TABLE = simulate("curved", 30_000, seed=1)
X, Y = inputs(TABLE), TABLE["y"].to_numpy()


def classifier(estimator=None, **changes):
    settings = {"group": "g", "use_group": True, **ROLES} | changes
    return EqualProtectionClassifier(estimator or LogisticRegression(), **settings)


class WithMadeUpGroups(EqualProtectionClassifier):
    """scikit-learn's checks bring a few rows and no group, so each row stands in two groups."""

    def _repair(self, table, **options):
        # Many of their targets are noise, in which a score can only look reversed by chance.
        mirrored = table.with_columns(~pl.col("outcome"))
        if table.select(pl.corr(pl.col("score").rank(), "outcome")).item() < 0:
            table = pl.concat([table, mirrored])
        table = table.join(pl.DataFrame({"g": ["a", "b"], "n": [50, 50]}), how="cross")
        question = {"group": "g", "outcome": "outcome", "score": "score", "counts": "n"}
        return eh.repair(table, **question, evidence="diagnostic", use_group=False)


@parametrize_with_checks(
    [WithMadeUpGroups(LogisticRegression(), group=(), use_group=False)],
    expected_failed_checks=lambda _: {
        "check_sample_weight_equivalence_on_dense_data": "Repeated rows are split differently."
    },
)
def test_estimator_checks(estimator, check):
    check(estimator)


def test_a_pipeline_closes_the_true_gap():
    steps = make_pipeline(StandardScaler(), classifier()).set_output(transform="pandas")
    steps.fit(X.to_pandas(), Y)
    risks = true_risks(lambda table: steps.predict(inputs(table).to_pandas()), "curved")
    plain = LogisticRegression().fit(X, Y)
    assert np.ptp(risks) < 0.025 < np.ptp(true_risks(lambda t: plain.predict(inputs(t)), "curved"))
    assert steps.score(X.to_pandas(), Y) > 0.83
    assert list(steps[-1].estimator_.feature_names_in_) == ["z", "x", "test"]


def test_arrays_labels_and_margins_give_the_same_decisions():
    expected = classifier(RidgeClassifier()).fit(X, Y).predict(X)
    roles = {"group": "x2", "confounders": "x0", "predictors": "x1"}
    labels = np.array(["well", "ill"])
    found = classifier(RidgeClassifier(), **roles, pos_label="ill").fit(X.to_numpy(), labels[Y])
    assert np.mean(found.predict(X.to_numpy()) == labels[expected]) > 0.95


def test_without_the_group_a_prediction_does_not_depend_on_it():
    found = classifier(use_group=False, features="x").fit(X, Y)
    assert (found.predict(X) == found.predict(X.with_columns(g=1 - pl.col("g")))).all()


def test_a_cluster_stays_on_one_side():
    table = X.with_columns(person=np.arange(len(X)) // 3)
    fitting, tuning = classifier(options={"cluster": "person"})._split(table, Y, 0)
    assert not set(fitting // 3) & set(tuning // 3)


def test_the_scorer_prefers_the_best_model_that_meets_the_constraint():
    scoring = pickle.loads(pickle.dumps(equal_protection_scorer(group="g", **ROLES)))
    models = [LogisticRegression(), classifier(), DummyClassifier()]
    pipeline = make_pipeline(DummyClassifier())
    search = GridSearchCV(pipeline, {"dummyclassifier": models}, scoring=scoring, cv=2, refit=False)
    plain, repaired, idle = search.fit(X, Y).cv_results_["mean_test_score"]
    assert plain < -0.05
    assert idle == pytest.approx(1 - Y.mean(), abs=0.001)
    assert repaired > 0.83


def test_bad_input_is_named():
    with pytest.raises(eh.EvenhandError, match="no column 'race'"):
        classifier(group="race").fit(X, Y)
    with pytest.raises(eh.EvenhandError, match="has a column 'score'"):
        classifier().fit(X.rename({"test": "score"}), Y)
    with pytest.raises(eh.EvenhandError, match="what causes what"):
        equal_protection_scorer(group="g")


class Column(ClassifierMixin, BaseEstimator):
    """Decides as the column `said` does."""

    classes_ = np.array([0, 1])

    def predict(self, X):
        return X["said"].to_numpy()


def decisions(false_positive_rates, rows=8000):
    random = np.random.default_rng(0)
    g, y = random.integers(2, size=(2, rows))
    said = random.random(rows) < np.where(y, 0.9, np.take(false_positive_rates, g))
    return pl.DataFrame({"g": g, "said": 1 * said}), y


def test_the_scorer_measures_a_gap_that_the_graph_rules_out():
    scorer = equal_protection_scorer(group="g", graph="g -> outcome -> decision")
    assert scorer(Column(), *decisions([0.1, 0.7])) == pytest.approx(-0.6, abs=0.03)
    assert scorer(Column(), *decisions([0.1, 0.1])) == pytest.approx(0.9, abs=0.02)


@pytest.mark.parametrize("more", ["", "; g -> decision"])
def test_a_gap_that_is_only_bounded_scores_worst(more):
    graph = "g -> outcome -> decision; g <-> decision" + more
    assert equal_protection_scorer(group="g", graph=graph)(Column(), *decisions([0.1, 0.1])) == -1


def test_the_scorer_weighs_the_gap_and_the_metric():
    table, y = decisions([0.1, 0.1])
    said = table["said"].to_numpy()
    scorer = equal_protection_scorer(group="g", evidence="diagnostic")
    wrongly_in_one_group = (said > y) & (table["g"].to_numpy() == 1)
    # 0.1 * 9 / (0.1 * 9 + 0.9) is 0.5.
    found = scorer(Column(), table, y, sample_weight=1 + 8 * wrongly_in_one_group)
    assert found == pytest.approx(-0.4, abs=0.04)
    weights = 1 + 8 * (said < y)
    expected = np.average(said == y, weights=weights)
    assert scorer(Column(), table, y, sample_weight=weights) == pytest.approx(expected)


SMALL, SMALL_Y = X[:16_000], Y[:16_000]
WEIGHTS = 1.0 + 3 * SMALL_Y


def test_the_columns_of_the_sampling_design_are_no_features():
    table = SMALL.with_columns(w=WEIGHTS, person=np.arange(len(SMALL)) // 2)
    found = classifier(options={"weights": "w", "cluster": "person"}).fit(table, SMALL_Y)
    assert list(found.estimator_.feature_names_in_) == ["z", "x", "test"]
    assert (found.predict(table) == found.predict(table.with_columns(w=1.0, person=0))).all()
    counted = classifier(options={"counts": "n"}).fit(SMALL.with_columns(n=1), SMALL_Y)
    assert list(counted.estimator_.feature_names_in_) == ["z", "x", "test"]


def test_sample_weight_reaches_the_estimator_and_the_rule():
    plain = classifier().fit(SMALL, SMALL_Y)
    found = classifier().fit(SMALL, SMALL_Y, sample_weight=WEIGHTS)
    # Weighing the ill 4 times multiplies their odds by 4.
    shift = found.estimator_.intercept_ - plain.estimator_.intercept_
    assert shift == pytest.approx([np.log(4)], abs=0.15)
    assert found.predict(SMALL).mean() > plain.predict(SMALL).mean() + 0.05
    table = SMALL.with_columns(w=WEIGHTS)
    by_column = classifier(options={"weights": "w"})
    assert (by_column.fit(table, SMALL_Y).predict(table) == found.predict(SMALL)).all()
    with pytest.raises(eh.EvenhandError, match="not both"):
        by_column.fit(table, SMALL_Y, sample_weight=WEIGHTS)
    with pytest.warns(UserWarning, match="only the rule"):
        classifier(LinearDiscriminantAnalysis()).fit(SMALL, SMALL_Y, sample_weight=WEIGHTS)
    piped = classifier(make_pipeline(LogisticRegression())).fit(SMALL, SMALL_Y, WEIGHTS)
    assert piped.estimator_[-1].intercept_ == pytest.approx(found.estimator_.intercept_)


@pytest.mark.parametrize("state", [None, np.random.RandomState(0), np.int64(3)])
def test_any_random_state(state):
    assert classifier(random_state=state).fit(SMALL, SMALL_Y).score(SMALL, SMALL_Y) > 0.8


def test_routing_and_pandas_output_change_nothing():
    table = SMALL.to_pandas()
    scoring = equal_protection_scorer(group="g", **ROLES, max_gap=0.2)
    settings = {"scoring": scoring, "cv": [(np.arange(12_000), np.arange(12_000, 16_000))]}
    model = classifier().fit(table[:12_000], SMALL_Y[:12_000], sample_weight=WEIGHTS[:12_000])
    expected = scoring(model, table[12_000:], SMALL_Y[12_000:], sample_weight=WEIGHTS[12_000:])
    with config_context(enable_metadata_routing=True, transform_output="pandas"):
        inner = make_pipeline(LogisticRegression().set_fit_request(sample_weight=True))
        weights = {"sample_weight": WEIGHTS}
        steps = make_pipeline(classifier(inner))
        found = cross_validate(steps, table, SMALL_Y, **settings, params=weights)
    assert found["test_score"] == pytest.approx([expected])


def test_the_examples_in_the_docstrings():
    results = doctest.testmod(evenhand.sklearn)
    assert results.attempted > 0 == results.failed
