"""Clones of the user's estimator, fitted to other labels, weights or columns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import narwhals as nw
import numpy as np

from evenhand.arrays import Bools, Floats
from evenhand.errors import OptionError, SystemCallError, TableError, listed
from evenhand.estimate.pairs import systematic
from evenhand.table import ReadOptions, open_table
from evenhand.table.deciding import FoundRows
from evenhand.table.features import Features, numbered, read_features
from evenhand.table.system import System, failure, prepared


@dataclass(frozen=True)
class Retrained:
    """A fitted model and its threshold. The decision is adverse at or above it."""

    name: str
    estimator: Any
    """A fitted clone of the user's own, whose class 1 is the adverse outcome."""
    threshold: float
    columns: tuple[str, ...]
    """Those that `estimator` takes, in order."""
    constants: Mapping[str, object]
    """The dropped columns, at the one value that it was fitted on. It ignores them."""
    reading: ReadOptions

    @property
    def features(self) -> tuple[str, ...]:
        """The columns that it reads."""
        return tuple(name for name in self.columns if name not in self.constants)

    def decide(self, table: object) -> Bools:
        """True for each row of a file or frame that gets the adverse decision.

        Only `features` are read, and the same row always gets the same answer.
        """
        opened = numbered(open_table(table, replace(self.reading, categorical=())))
        if missing := [name for name in self.features if name not in opened.columns]:
            raise TableError(f"{opened.name} lacks {listed(missing)}, which the model reads.")
        opened, features = read_features(replace(opened, options=self.reading), self.features)
        if not len(features):
            return np.zeros(0, bool)
        features = prepared(self.estimator, features.holding(self.constants, self.columns), opened)
        scores = System.of(self.estimator)(features)
        if (blank := np.flatnonzero(np.isnan(scores))).size:
            rows = FoundRows(len(blank), tuple((blank[:5] + 1).tolist()))
            raise TableError(f"The model gives no score for {rows}.")
        return scores >= self.threshold

    # With these two it can be audited as a `system`.
    __call__ = decide
    feature_names_in_ = features


def check_estimator(estimator: object) -> None:
    scores = hasattr(estimator, "predict_proba") or hasattr(estimator, "decision_function")
    if isinstance(estimator, type) or not (scores and hasattr(estimator, "get_params")):
        raise OptionError(
            "`estimator` is a scikit-learn, LightGBM or XGBoost classifier, or a pipeline that "
            f"ends in one, with `predict_proba` or `decision_function`. {estimator!r:.60} is not."
        )


def constants_for(features: Features, names: Sequence[str]) -> dict[str, object]:
    """A dropped column stays, so that a pipeline that names it still works, but does not vary.

    A number is held at 0, where a linear model gives it no weight, and a label at its commonest.
    """
    frame = nw.from_native(features.frame, eager_only=True)
    columns = {name: frame[:, at] for at, name in enumerate(features.names) if name in names}
    return {
        name: 0 if it.dtype.is_numeric() else min(it.drop_nulls().mode().to_list(), default=None)
        for name, it in columns.items()
    }


def refit(estimator: Any, features: Features, labels: Bools, weight: Floats, seed: int) -> Any:
    """A clone, fitted under weights or, if it takes none, to rows resampled by them."""
    from evenhand.learners.custom import seeded_clone
    from evenhand.learners.weighing import weight_keyword

    if labels.all() or not labels.any():
        raise SystemCallError("Every row that it would be fitted to has the same label.")
    model = seeded_clone(estimator, seed)
    keyword = weight_keyword(model)
    if np.ptp(weight) == 0 and weight[0] == 1:
        keyword = None
    elif keyword is None:
        rows = np.sort(systematic(weight, len(weight), np.random.default_rng(seed)))
        features, labels = features.take(rows), labels[rows]
    try:
        return model.fit(
            features.frame, labels.astype(int), **({keyword: weight} if keyword else {})
        )
    except Exception as error:
        raise failure("Fitting the estimator", features, error) from error
