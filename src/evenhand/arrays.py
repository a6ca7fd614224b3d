"""Array types, and the arithmetic that every layer needs."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]


@np.errstate(divide="ignore", invalid="ignore", over="ignore")
def divide(numerator: ArrayLike, denominator: ArrayLike, otherwise: float = np.nan) -> Floats:
    """Divide, giving `otherwise` where the denominator is zero."""
    quotient = np.asarray(np.divide(numerator, denominator))
    np.copyto(quotient, otherwise, where=np.equal(denominator, 0))
    return quotient


def indicator(where: Bools) -> Floats:
    return where.astype(np.float64)
