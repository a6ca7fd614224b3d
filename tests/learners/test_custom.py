"""A user's estimator in place of the default learner."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from sklearn import config_context
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from evenhand.learners.fitter import Fitter
from evenhand.table.cases import Cases, Column


def weighted_problem():
    random = np.random.default_rng(0)
    age, town, weight = random.normal(size=400), random.integers(0, 3, 400), random.random(400)
    columns = {"age": Column(age), "town": Column(town * 1.0, ("a", "b", "c"))}
    fitter = Fitter(Cases(columns, np.ones(400), weight, weight**2), counting=False)
    return fitter, (fitter.cases["age"] > random.logistic(size=400)) * 1.0


def test_weights_reach_the_last_step_of_a_nested_pipeline():
    fitter, target = weighted_problem()
    plain, nested = (
        fitter.mean(target, ["age", "town"], learner=learner)(fitter.cases)
        for learner in (LogisticRegression(), make_pipeline(make_pipeline(LogisticRegression())))
    )
    assert nested == pytest.approx(plain)


@pytest.mark.parametrize(
    "config",
    [
        {"transform_output": "pandas"},
        {"transform_output": "polars"},
        {"enable_metadata_routing": True},
    ],
    ids=str,
)
def test_global_settings_of_scikit_learn_change_nothing(config):
    fitter, target = weighted_problem()
    learner = make_pipeline(StandardScaler(), LogisticRegression())
    expected = fitter.mean(target, ["age", "town"], learner=learner)(fitter.cases)
    with config_context(**config):
        regression = fitter.mean(target, ["age", "town"], learner=learner)
        assert regression(fitter.cases) == pytest.approx(expected)
        with ThreadPoolExecutor(1) as other_thread:
            assert other_thread.submit(regression, fitter.cases).result() == pytest.approx(expected)
