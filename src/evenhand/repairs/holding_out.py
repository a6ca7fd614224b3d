"""Share a table's people out among parts, so that what is fitted on some is judged on others."""

from collections.abc import Sequence

import numpy as np

from evenhand.arrays import Floats, Ints, indicator, totals

_STREAM = 0x4E1D0
"""Keeps the parts apart from the nuisances' folds, and from a table simulated with the seed."""
_GOLDEN = (np.sqrt(5) - 1) / 2


def share_out(
    sizes: Sequence[float],
    people: Ints,
    cluster: Ints | None,
    seed: int,
    alike: Sequence[Floats] = (),
) -> Floats:
    """The share of each row's people in each part, shape (parts, rows). `sizes` add up to 1.

    A cluster stays whole, and the parts get clusters of all sizes. Otherwise a row of several
    people is divided, and single rows are stratified by the keys `alike`, the first foremost.
    """
    random = np.random.default_rng([seed, _STREAM])
    if cluster is not None:
        index = np.unique(cluster, return_inverse=True)[1]
        rough_size = totals(index, people.astype(np.float64)) * random.uniform(
            1, 2, index.max() + 1
        )
        return _dealt(np.argsort(rough_size), sizes, random)[:, index]
    shares = (random.multinomial(people, sizes) / people[:, None]).T
    single = random.permutation(np.flatnonzero(people == 1))
    order = np.lexsort([it[single] for it in alike[::-1]]) if alike else np.arange(len(single))
    shares[:, single] = _dealt(order, sizes, random)
    return np.ascontiguousarray(shares)


def _dealt(order: Ints, sizes: Sequence[float], random: np.random.Generator) -> Floats:
    """Systematic sampling along `order`, as indicators of shape (parts, units).

    Multiples of the golden ratio fall evenly in any run (Knuth 1998, section 6.4), so each part
    has about its share of every stratum. By their ranks, it has its share of all to within one.
    The ranks start at random, which gives every unit the same chances.
    """
    count, part = len(order), np.empty(len(order), np.int64)
    turns = np.roll(np.argsort(np.arange(count) * _GOLDEN % 1), random.integers(max(count, 1)))
    part[order[turns]] = np.searchsorted(np.cumsum(sizes)[:-1] * count, np.arange(count) + 0.5)
    return indicator(part == np.arange(len(sizes))[:, None])
