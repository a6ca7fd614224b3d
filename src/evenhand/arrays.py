"""Array types, and the arithmetic that every layer needs."""

from contextlib import AbstractContextManager
from functools import cache
from threading import Lock
from typing import Any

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


def totals(index: Ints, values: Floats, count: int = 0) -> Floats:
    """The sum of the values at each index, for `count` indices at least."""
    return np.asarray(np.bincount(index, values, count), np.float64)


class _SharedLimit:
    """The limit on BLAS threads is process-wide: the first in sets it, the last out lifts it."""

    def __init__(self) -> None:
        self.lock, self.holders = Lock(), 0
        self.limit: Any = None

    def __enter__(self) -> None:
        with self.lock:
            if not self.holders:
                self.limit = _thread_pools().limit(limits=1, user_api="blas")
            self.holders += 1

    def __exit__(self, *_: object) -> None:
        with self.lock:
            self.holders -= 1
            if not self.holders:
                self.limit.restore_original_limits()


_ONE_THREAD = _SharedLimit()


def one_thread() -> AbstractContextManager[None]:
    """Our matrices are too small to gain from threads, which stall when the cores are shared."""
    return _ONE_THREAD


@cache
def _thread_pools() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()
