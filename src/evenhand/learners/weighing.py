"""How row weights reach a user's estimator."""

from typing import Any

from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter


def weight_keyword(model: Any) -> str | None:
    """The keyword of `fit`, without metadata routing. None for an estimator that takes none."""
    if isinstance(model, Pipeline):
        name, last = model.steps[-1]
        keyword = weight_keyword(last)
        return keyword and f"{name}__{keyword}"
    return "sample_weight" if has_fit_parameter(model, "sample_weight") else None
