"""A covariance matrix as standard deviations and correlations, and back.

Matrices have the shape (..., R, R), and standard deviations (..., R).
"""

import numpy as np

from evenhand.arrays import Floats, divide


def standard_deviations(covariance: Floats) -> Floats:
    return np.sqrt(np.maximum(covariance.diagonal(axis1=-2, axis2=-1), 0))


def correlation(covariance: Floats) -> Floats:
    """An estimate without variance counts as independent of the others."""
    deviation = standard_deviations(covariance)
    scaled = divide(covariance, deviation[..., None] * deviation[..., None, :], otherwise=0.0)
    return np.where(np.eye(deviation.shape[-1]), 1.0, scaled.clip(-1, 1))


def rescaled(covariance: Floats, deviation: Floats) -> Floats:
    """The covariance with the same correlations, and other standard deviations."""
    return np.asarray(correlation(covariance) * deviation[..., None] * deviation[..., None, :])
