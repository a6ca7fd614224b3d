"""Any scikit-learn classifier or regressor in place of the default learner."""

from collections.abc import Sequence
from dataclasses import dataclass
from threading import Lock
from typing import Any

import numpy as np
from sklearn import config_context, get_config
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.utils.validation import has_fit_parameter

from evenhand.arrays import Floats
from evenhand.errors import OptionError
from evenhand.learners.cells import Setting
from evenhand.learners.folds import FOLD, FOLDS
from evenhand.table.cases import Cases

# Batches are scored side by side, which a user's learner may not bear.
_ONE_AT_A_TIME = Lock()


@dataclass(frozen=True, eq=False)
class Custom:
    """A user's estimator, cross-fitted on one-hot labels and standardized numbers."""

    given: Sequence[str]
    encoder: Any
    models: tuple[Any, ...]
    """For each fold, fitted without it; a number where the target did not vary."""
    config: dict[str, Any]
    """scikit-learn's settings at the fit. They are local to a thread, and others predict."""

    def __call__(self, cases: Cases, settings: Sequence[Setting] = ({},)) -> Floats:
        predictions = np.empty((len(settings), len(cases)))
        for row, setting in zip(predictions, settings, strict=True):
            held = {key: value for key, value in setting.items() if key in self.given}
            features = self.encoder.transform(_raw(cases.setting(held), self.given))
            for fold, model in enumerate(self.models):
                if (inside := cases[FOLD] == fold).any():
                    with _ONE_AT_A_TIME, config_context(**self.config):
                        row[inside] = _predict(model, features[inside])
        return np.clip(predictions, 0, 1)


def fit_custom(
    learner: Any, cases: Cases, given: Sequence[str], target: Floats, weight: Floats, seed: int
) -> Custom:
    """Refit a clone of `learner` without each fold. `target` and `weight` have shape (cases,)."""
    if isinstance(learner, type) or not all(
        hasattr(learner, name) for name in ("fit", "get_params")
    ):
        raise OptionError(
            f"learner is a scikit-learn estimator such as SVR(), not {learner!r:.60}."
        )
    labelled = np.array([cases.columns[key].levels is not None for key in given])
    encoder = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore", sparse_output=False), labelled),
        (
            make_pipeline(
                SimpleImputer(add_indicator=True, keep_empty_features=True), StandardScaler()
            ),
            ~labelled,
        ),
    ).set_output(transform="default")
    # With routing on, a pipeline would refuse weights that its author had not thought to request.
    config = get_config() | {"enable_metadata_routing": False}
    features = encoder.fit_transform(_raw(cases, given))
    outside = (cases[FOLD] != fold for fold in range(FOLDS))
    try:
        with config_context(**config):
            models = tuple(
                _fit(learner, features[rows], target[rows], weight[rows], seed) for rows in outside
            )
    except (ValueError, TypeError) as error:
        raise OptionError(f"The learner could not be fitted: {error}") from error
    return Custom(given, encoder, models, config)


def _raw(cases: Cases, given: Sequence[str]) -> Floats:
    return np.column_stack([cases[key] for key in given])


def _fit(learner: Any, features: Floats, target: Floats, weight: Floats, seed: int) -> Any:
    if len(target) == 0 or np.ptp(target) == 0:
        return float(target[0]) if len(target) else 0.5
    model = clone(learner)
    unseeded = (name for name, value in model.get_params().items() if value is None)
    model.set_params(**{name: seed for name in unseeded if name.endswith("random_state")})
    if hasattr(model, "predict_proba"):
        # A classifier learns a fraction as two weighted rows, one of each class.
        shares = np.array([weight * (1 - target), weight * target])
        label, row = np.nonzero(shares)
        features, target, weight = features[row], label.astype(np.float64), shares[label, row]
    elif hasattr(model, "decision_function"):
        raise OptionError("The learner is a classifier without predict_proba. Choose one with it.")
    last, route = (
        (model[-1], f"{model.steps[-1][0]}__") if isinstance(model, Pipeline) else (model, "")
    )
    if np.ptp(weight) < 1e-9:
        return model.fit(features, target)
    if has_fit_parameter(last, "sample_weight"):
        return model.fit(features, target, **{f"{route}sample_weight": weight})
    drawn = np.random.default_rng(seed).choice(len(weight), len(weight), p=weight / weight.sum())
    return (
        model.fit(features[drawn], target[drawn])
        if np.ptp(target[drawn])
        else float(target[drawn[0]])
    )


def _predict(model: Any, features: Floats) -> Any:
    if isinstance(model, float):
        return model
    return (
        model.predict_proba(features)[:, 1]
        if hasattr(model, "predict_proba")
        else model.predict(features)
    )
