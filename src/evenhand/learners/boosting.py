"""Boosted trees, for the decisions that are themselves made by trees or by lists of rules."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from evenhand.arrays import Bools, Floats, Ints, totals
from evenhand.learners.basis import Basis, bins_under
from evenhand.learners.cells import Setting
from evenhand.learners.folds import FOLD, FOLDS
from evenhand.learners.training import Training
from evenhand.table.cases import Cases

_SETTINGS = {
    "learning_rate": 0.2,
    "max_leaf_nodes": 16,
    "min_samples_leaf": 10,
    "l2_regularization": 1.0,
}
"""Larger steps and smaller trees than scikit-learn's own, for a third of the time."""
MOST_TREES, _PATIENCE = 150, 5
_TREE_BINS = 255
"""The most that scikit-learn takes. Binning here leaves nothing to its version or its seed."""


@dataclass(frozen=True, eq=False)
class Trees:
    """One boosted model."""

    features: Mapping[str, Floats]
    """For each column, the value that the trees read for each of its bins."""
    model: Any
    """A number where the target did not vary."""

    @property
    def count(self) -> int:
        return 1 if isinstance(self.model, float) else int(self.model.n_iter_)

    def __call__(self, cases: Cases, settings: Sequence[Setting] = ({},)) -> Floats:
        if isinstance(self.model, float):
            return np.full((len(settings), len(cases)), self.model)
        inputs = _inputs(self.features, cases, settings)
        if hasattr(self.model, "predict_proba"):
            predicted = self.model.predict_proba(inputs)[:, 1]
        else:
            predicted = np.clip(self.model.predict(inputs), 0, 1)
        return np.reshape(predicted, (len(settings), len(cases)))


@dataclass(frozen=True, eq=False)
class Boosted:
    by_fold: tuple[Trees, ...]
    """Each fitted without its fold."""

    def __call__(self, cases: Cases, settings: Sequence[Setting] = ({},)) -> Floats:
        predicted = np.empty((len(settings), len(cases)))
        for fold, trees in enumerate(self.by_fold):
            if (inside := cases[FOLD] == fold).any():
                predicted[:, inside] = trees(cases.take(inside), settings)
        return predicted


def fit_trees(
    bases: Mapping[str, Basis], training: Training, rows: Bools, stop: int | Bools
) -> Trees:
    """Fit on some `rows`. `stop` is the number of trees, or the rows whose loss decides it."""
    from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

    fitted, _ = training.take(rows).without_folds()
    cases, target, weight = fitted.cases, fitted.target, fitted.weight
    if not len(target) or np.ptp(target) == 0:
        return Trees({}, float(target[0]) if len(target) else 0.5)
    bins = bins_under(cases, bases, [{}])
    features = {key: _feature(basis, bins[key], target, weight) for key, basis in bases.items()}
    is_binary = not (training.target * (1 - training.target)).any()
    kind = HistGradientBoostingClassifier if is_binary else HistGradientBoostingRegressor
    validation = {}
    if isinstance(stop, int):
        model = kind(**_SETTINGS, max_iter=stop, early_stopping=False, random_state=0)
    else:
        model = kind(
            **_SETTINGS,
            max_iter=MOST_TREES,
            early_stopping=True,
            n_iter_no_change=_PATIENCE,
            tol=1e-5,
            random_state=0,
        )
        validation = {
            "X_val": _inputs(features, training.cases.take(stop), [{}]),
            "y_val": training.target[stop],
            "sample_weight_val": training.weight[stop],
        }
    weights = weight if np.ptp(weight) else None
    return Trees(features, model.fit(_inputs(features, cases, [{}]), target, weights, **validation))


def fit_boosted(bases: Mapping[str, Basis], training: Training, trees: int) -> Boosted:
    outside = (training.cases[FOLD] != fold for fold in range(FOLDS))
    return Boosted(tuple(fit_trees(bases, training, rows, trees) for rows in outside))


def _feature(basis: Basis, bins: Ints, target: Floats, weight: Floats) -> Floats:
    """Numbers keep their order, with blanks last. Labels are put in the order of their means.

    For a split of labels in two, that order holds the best one (Fisher 1958).
    """
    place = np.arange(basis.size)
    if basis.edges is None:
        excess = totals(bins, weight * (target - np.average(target, weights=weight)), basis.size)
        place = np.argsort(
            np.argsort(excess / (totals(bins, weight, basis.size) + 1), kind="stable")
        )
    if basis.size > _TREE_BINS:
        place = place * (_TREE_BINS - 1) // (basis.size - 1)
    return place.astype(np.float64)


def _inputs(features: Mapping[str, Floats], cases: Cases, settings: Sequence[Setting]) -> Floats:
    """Shape (settings * cases, columns)."""
    bins, shape = bins_under(cases, features, settings), (len(settings), len(cases))
    columns = (np.broadcast_to(values.take(bins[key]), shape) for key, values in features.items())
    return np.column_stack([column.ravel() for column in columns])
