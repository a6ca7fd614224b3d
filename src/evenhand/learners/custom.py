"""Any scikit-learn classifier or regressor in place of the default learner."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from threading import Lock
from typing import Any

import numpy as np
from sklearn import config_context, get_config
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler, TargetEncoder

from evenhand.arrays import Bools, Floats
from evenhand.errors import OptionError
from evenhand.learners.basis import BINNED, Basis
from evenhand.learners.cells import Setting
from evenhand.learners.folds import FOLD, FOLDS
from evenhand.learners.training import Training
from evenhand.learners.weighing import weight_keyword
from evenhand.table.cases import Cases

_MOST_INDICATORS = 256
"""For one column. More labels are target encoded, as their indicators would fill the memory."""

# Batches are scored side by side, which a user's learner may not bear.
_ONE_AT_A_TIME = Lock()


@dataclass(frozen=True, eq=False)
class Custom:
    """A user's estimator, cross-fitted on encoded labels and standardized numbers."""

    inputs: Sequence[str]
    by_fold: tuple[tuple[Any, Any] | float, ...]
    """The encoder and the model, fitted without the fold; a number if the target did not vary."""
    config: dict[str, Any]
    """scikit-learn's settings at the fit. They are local to a thread, and others predict."""

    def __call__(self, cases: Cases, settings: Sequence[Setting] = ({},)) -> Floats:
        predictions = np.empty((len(settings), len(cases)))
        for row, setting in zip(predictions, settings, strict=True):
            held = {key: value for key, value in setting.items() if key in self.inputs}
            raw = _raw(cases.setting(held), self.inputs)
            for fold, fitted in enumerate(self.by_fold):
                if (inside := cases[FOLD] == fold).any():
                    with _ONE_AT_A_TIME, config_context(**self.config):
                        row[inside] = _predict(fitted, raw[inside])
        return np.clip(predictions, 0, 1)


def fit_custom(learner: Any, bases: Mapping[str, Basis], training: Training, seed: int) -> Custom:
    """Refit a clone of `learner` without each fold. It reads what the default learner reads."""
    if isinstance(learner, type) or not all(
        hasattr(learner, name) for name in ("fit", "get_params")
    ):
        raise OptionError(
            f"learner is a scikit-learn estimator such as SVR(), not {learner!r:.60}."
        )
    # The table's own columns are read as they stand. Derived ones exist only as bins.
    inputs = [key if key in training.cases.columns else BINNED + key for key in bases]
    raw = _raw(training.cases, inputs)

    def fit(rows: Bools) -> tuple[Any, Any] | float:
        target, weight = training.target[rows], training.weight[rows]
        if len(target) < 2 or np.ptp(target) == 0:
            return float(target[0]) if len(target) else 0.5
        encoder = _encoder(bases, len(target))
        model = _fit(learner, encoder.fit_transform(raw[rows], target), target, weight, seed)
        return model if isinstance(model, float) else (encoder, model)

    # With routing on, a pipeline would refuse weights that its author had not thought to request.
    config = get_config() | {"enable_metadata_routing": False}
    try:
        with config_context(**config):
            by_fold = tuple(fit(training.cases[FOLD] != fold) for fold in range(FOLDS))
    except (ValueError, TypeError) as error:
        raise OptionError(f"The learner could not be fitted: {error}") from error
    return Custom(inputs, by_fold, config)


def seeded_clone(estimator: Any, seed: int) -> Any:
    """An unfitted copy, seeded wherever the user left that open."""
    model = clone(estimator)
    unset = (name for name, value in model.get_params().items() if value is None)
    model.set_params(**{name: seed for name in unset if name.endswith("random_state")})
    return model


def _encoder(bases: Mapping[str, Basis], rows: int) -> Any:
    labels = np.array([basis.size if basis.edges is None else 0 for basis in bases.values()])
    one_hot = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    folds = KFold(min(FOLDS, rows), shuffle=True, random_state=0)
    means = TargetEncoder(target_type="continuous", cv=folds)
    imputer = SimpleImputer(add_indicator=True, keep_empty_features=True)
    return make_column_transformer(
        (one_hot, (labels > 0) & (labels <= _MOST_INDICATORS)),
        (make_pipeline(imputer, StandardScaler()), labels == 0),
        (make_pipeline(means, StandardScaler()), labels > _MOST_INDICATORS),
    ).set_output(transform="default")


def _raw(cases: Cases, keys: Sequence[str]) -> Floats:
    return np.column_stack([cases[key] for key in keys])


def _fit(learner: Any, features: Floats, target: Floats, weight: Floats, seed: int) -> Any:
    model = seeded_clone(learner, seed)
    if hasattr(model, "predict_proba"):
        # A classifier learns a fraction as two weighted rows, one of each class.
        shares = np.array([weight * (1 - target), weight * target])
        label, row = np.nonzero(shares)
        features, target, weight = features[row], label.astype(np.float64), shares[label, row]
    elif hasattr(model, "decision_function"):
        raise OptionError("The learner is a classifier without predict_proba. Choose one with it.")
    if np.ptp(weight) < 1e-9:
        return model.fit(features, target)
    if keyword := weight_keyword(model):
        return model.fit(features, target, **{keyword: weight})
    drawn = np.random.default_rng(seed).choice(len(weight), len(weight), p=weight / weight.sum())
    return (
        model.fit(features[drawn], target[drawn])
        if np.ptp(target[drawn])
        else float(target[drawn[0]])
    )


def _predict(fitted: tuple[Any, Any] | float, raw: Floats) -> Any:
    if isinstance(fitted, float):
        return fitted
    encoder, model = fitted
    features = encoder.transform(raw)
    if hasattr(model, "predict_proba"):
        return model.predict_proba(features)[:, 1]
    return model.predict(features)
