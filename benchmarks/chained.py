"""The strongest peer for a learned risk: two DoubleML fits, chained by hand, on stock LightGBM."""

import warnings

import doubleml
import numpy as np
import polars as pl
from lightgbm import LGBMClassifier, LGBMRegressor

STOCK = {"verbose": -1, "n_jobs": 1, "random_state": 0}


def _as_numbers(column):
    """Text becomes indicators. DoubleML takes no blanks, so they go below every number."""
    if column.dtype == pl.String:
        return column.to_dummies().to_numpy().astype(float)
    return column.cast(pl.Float64).fill_null(column.min() - 1).to_numpy()


def chained_gap(table, options):
    """The false-positive gap. The first fit's score, for do(y = 0), is the second fit's outcome."""
    column = {name: _as_numbers(table[name]) for name in table.columns}
    confounders = [column[name] for name in options["confounders"]] or [np.zeros(len(table))]
    adverse = column["c"]
    np.random.seed(0)  # noqa: NPY002 (DoubleML draws its folds from the global state)
    with warnings.catch_warnings(action="ignore"):
        if options["evidence"] == "diagnostic":
            history = [*confounders, column["a"], *(column[name] for name in options["predictors"])]
            data = doubleml.DoubleMLData.from_arrays(np.column_stack(history), adverse, column["y"])
            first = doubleml.DoubleMLAPO(data, LGBMClassifier(**STOCK), LGBMClassifier(**STOCK), 0)
            adverse = first.fit().psi_elements["psi_b"].ravel()
        data = doubleml.DoubleMLData.from_arrays(np.column_stack(confounders), adverse, column["a"])
        weights = column[options["weights"]] if "weights" in options else np.ones(len(table))
        second = doubleml.DoubleMLIRM(data, LGBMRegressor(**STOCK), LGBMClassifier(**STOCK))
        return float(np.average(second.fit().psi_elements["psi_b"].ravel(), weights=weights))
