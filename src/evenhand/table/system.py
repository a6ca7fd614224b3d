"""A model in hand: the columns that it reads, and its score for each row."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from importlib.util import find_spec
from typing import Any

import narwhals as nw
import numpy as np
import polars as pl

from evenhand.arrays import Floats
from evenhand.condition import Condition, meaning
from evenhand.errors import OptionError, SystemCallError, listed, unknown
from evenhand.table.features import Features
from evenhand.table.field import PADDING
from evenhand.table.source import Table

CELLS_AT_ONCE = 2_000_000
"""Of one call: 16 MB of numbers."""

_METHODS = ("predict_proba", "decision_function", "inplace_predict", "predict", "__call__")
_UNNAMED = re.compile(r"Column_[0-9]+")  # What LightGBM calls the columns of an array.


@dataclass(frozen=True)
class System:
    """A higher score is more adverse."""

    model: Any
    method: str
    adverse_class: int = 1
    """Which of a classifier's two classes is adverse."""

    @staticmethod
    def of(model: object, outcome: Condition | None = None) -> "System":
        if isinstance(model, str | bytes | os.PathLike):
            raise OptionError(
                "`system` is the fitted model itself, or a function. It is never read from a "
                "file, since opening a saved model can run any code: load it yourself."
            )
        method = _method(model)
        if method is None or isinstance(model, type):
            raise OptionError(
                f"`system` is a fitted estimator, or a function from a frame to scores, not "
                f"{model!r:.60}."
            )
        classes = getattr(model, "classes_", None)
        if classes is None:
            return System(model, method)
        return System(model, method, _adverse_class(list(map(str, classes)), outcome))

    @property
    def usual_threshold(self) -> float | None:
        """Where a classifier's own `predict` turns."""
        if hasattr(self.model, "best_threshold_") or hasattr(self.model, "threshold"):
            return None  # It has a cut-off of its own, which need not be on this score.
        return {"predict_proba": 0.5, "decision_function": 0.0}.get(self.method)

    def __call__(self, features: Features) -> Floats:
        """Shape (rows,), and NaN where it gives no score."""
        step = max(CELLS_AT_ONCE // len(features.names), 1)
        starts = range(0, len(features), step)
        return np.concatenate(
            [self._of_batch(features.take(slice(it, it + step))) for it in starts]
        )

    def _of_batch(self, features: Features) -> Floats:
        frame = features.frame
        if self.method != "__call__" and _reads_arrays(self.model):
            frame = frame.to_numpy()
        try:
            answer = getattr(self.model, self.method)(frame)
        except Exception as error:
            raise failure("The system", features, error) from error
        return self._as_scores(answer, len(features))

    def _as_scores(self, answer: Any, rows: int) -> Floats:
        if self.method == "predict" and hasattr(self.model, "classes_"):
            answer = np.asarray(answer) == self.model.classes_[self.adverse_class]
        try:
            scores = np.asarray(answer, dtype=np.float64)
        except (TypeError, ValueError):
            scores = np.zeros(0)
        if self.method == "predict_proba" and scores.shape == (rows, 2):
            return scores[:, self.adverse_class]
        if scores.shape not in ((rows,), (rows, 1)):
            raise SystemCallError(
                f"The system must give one number or truth value for each row, but for {rows:,} "
                f"rows it gave {' '.join(repr(answer).split()):.80}."
            )
        mirrored = self.method == "decision_function" and self.adverse_class == 0
        return scores.reshape(rows) * (-1 if mirrored else 1)


def prepared(model: object, features: Features, table: Table) -> Features:
    """The features in the kind of frame, and with the categories, that it was fitted on."""
    if _method(model) == "__call__" or find_spec("pandas") is None:
        return features
    categorical = _fitted_categories(model) | _labels_for_boosting(model, features)
    if isinstance(table.native, pl.DataFrame | pl.LazyFrame) and not categorical:
        return features
    frame = features.as_pandas().frame
    kinds = {name: "category" for at, name in enumerate(frame.columns) if at in categorical}
    return replace(features, frame=frame.astype(kinds) if kinds else frame)


def failure(who: str, features: Features, error: Exception) -> SystemCallError:
    return SystemCallError(
        f"{who} failed on the columns {listed(features.names, 4)}: "
        f"{type(error).__name__}: {' '.join(str(error).split())[:300]}"
    )


def feature_names(model: object, given: Sequence[str], table: Table) -> tuple[str, ...]:
    """The table's columns that a model reads, in the order in which it was fitted on them."""
    fitted = [_column_for(name, table) for name in _fitted_names(model)]
    if not (given or fitted):
        raise OptionError(
            "Name the columns that the model reads in `features`, in its own order. It does not "
            "say which they are, or has not been fitted."
        )
    for name in given or fitted:
        if name not in table.columns:
            raise OptionError(
                f"The model reads a feature. {unknown('column', name, table.columns)}"
            )
    if len(set(given)) < len(given):
        raise OptionError("`features` names a column twice.")
    if fitted and (strangers := [name for name in given if name not in fitted]):
        raise OptionError(
            f"`features` names {listed(strangers)}, but the model was fitted on {listed(fitted)}."
        )
    # Some libraries go by a column's place, and would not notice another order.
    return tuple(name for name in fitted or given if not given or name in given)


def _method(model: object) -> str | None:
    return next((it for it in _METHODS if callable(getattr(model, it, None))), None)


def _column_for(name: str, table: Table) -> str:
    """LightGBM writes a space in a name as an underscore."""
    name = name.strip(PADDING)
    spaced = (it for it in table.columns if it.replace(" ", "_") == name)
    return name if name in table.columns else next(spaced, name)


def _fitted_names(model: Any) -> list[str]:
    names = getattr(model, "feature_names_in_", getattr(model, "feature_names", None))
    if names is None and callable(getattr(model, "feature_name", None)):
        names = model.feature_name()
    names = [] if names is None else list(map(str, names))
    return [] if all(map(_UNNAMED.fullmatch, names)) else names


def _reads_arrays(model: object) -> bool:
    """scikit-learn warns of names that it was not fitted on."""
    return (
        type(model).__module__.startswith("sklearn.")
        and hasattr(model, "n_features_in_")
        and not hasattr(model, "feature_names_in_")
    )


def _labels_for_boosting(model: object, features: Features) -> set[int]:
    """The places of the columns of labels, which these libraries take only as categoricals."""
    if not type(model).__module__.startswith(("lightgbm.", "xgboost.")):
        return set()
    dtypes = nw.from_native(features.frame, eager_only=True).schema.values()
    return {at for at, it in enumerate(dtypes) if it in (nw.String, nw.Categorical, nw.Enum)}


def _fitted_categories(model: Any) -> set[int]:
    """The places of the columns that LightGBM or XGBoost was given as pandas categoricals."""
    booster = getattr(model, "booster_", model)
    if levels := getattr(booster, "pandas_categorical", None):
        places = booster.params.get("categorical_column", booster.params.get("categorical_feature"))
        return set(places) if isinstance(places, list) and len(places) == len(levels) else set()
    if hasattr(model, "get_booster") and hasattr(model, "n_features_in_"):
        booster = model.get_booster()
    kinds = getattr(booster, "feature_types", None) or ()
    return {place for place, kind in enumerate(kinds) if kind == "c"}


def _adverse_class(classes: Sequence[str], outcome: Condition | None) -> int:
    """That which means 1 or yes, or else that which the outcome names."""
    meanings = [meaning(label) for label in classes]
    if len(classes) == 2 and 1.0 in meanings and {0.0, -1.0} & set(meanings):
        return meanings.index(1.0)
    if len(classes) == 2 and outcome and outcome.operator in ("=", "!=") and outcome.values:
        named = [it in map(meaning, outcome.values) for it in meanings]
        if sum(named) == 1:
            return named.index(outcome.operator == "=")
    raise OptionError(
        f"The system's classes are {listed(classes)}, which does not show the adverse one. Name "
        "it in `outcome`, or give a function, such as `lambda x: model.predict_proba(x)[:, 0]`."
    )
