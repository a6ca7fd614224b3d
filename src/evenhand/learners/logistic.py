"""The logistic link."""

import numpy as np

from evenhand.arrays import Floats

_LARGEST_LOGIT = 30
"""Keeps probabilities strictly inside (0, 1) in double precision."""


def logistic(logit: Floats) -> Floats:
    """1 / (1 + exp(-logit)), elementwise."""
    return np.asarray(1 / (1 + np.exp(-np.clip(logit, -_LARGEST_LOGIT, _LARGEST_LOGIT))))
