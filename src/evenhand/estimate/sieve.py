"""A small additive basis, for the linear steps that stand beside a learner."""

from collections.abc import Sequence

import numpy as np

from evenhand.arrays import Floats, Ints, indicator
from evenhand.table.cases import Column

MOST_LEVELS = 24
"""The commonest labels get an indicator each, and the rest share one."""
ROWS_PER_FUNCTION = 25
"""Numbers get fewer knots where the basis would otherwise outgrow the rows by this ratio."""
MOST_KNOTS = 4


def sieve(columns: Sequence[Column], rows: float) -> tuple[Floats, Ints]:
    """Standardized functions, shape (functions, cases), and the column that each reads.

    A number has a linear spline with knots at quantiles, and an indicator of its blanks. `rows` is
    how many observations the functions will be fitted to.
    """
    knots = int(np.clip(rows / (ROWS_PER_FUNCTION * max(len(columns), 1)) - 1, 0, MOST_KNOTS))
    blocks = [
        _of_labels(it.values) if it.levels else _of_number(it.values, knots) for it in columns
    ]
    functions = np.concatenate(blocks)
    owner = np.repeat(np.arange(len(blocks)), [len(block) for block in blocks])
    varies = np.ptp(functions, axis=1) > 0
    functions = functions[varies]
    functions -= functions.mean(axis=1, keepdims=True)
    functions /= np.sqrt(np.einsum("ij,ij->i", functions, functions) / functions.shape[1])[:, None]
    return functions, owner[varies]


def ridge(basis: Floats, targets: Floats, weight: Floats) -> tuple[Floats, Floats]:
    """Intercepts, shape (targets, 1), and slopes, shape (targets, functions).

    The penalty is chosen by generalized cross-validation (Golub, Heath and Wahba 1979).
    """
    share, rows = weight / weight.sum(), np.count_nonzero(weight)
    means, centres = (targets @ share)[:, None], (basis @ share)[:, None]
    scaled, wanted = (basis - centres) * np.sqrt(share), (targets - means) * np.sqrt(share)
    spread, axes = np.linalg.eigh(scaled @ scaled.T)
    along = wanted @ scaled.T @ axes

    def risk(penalty: float) -> float:
        explained = (along**2 * (spread + 2 * penalty) / (spread + penalty) ** 2).sum()
        used = (spread / (spread + penalty)).sum() / rows
        return float(((wanted**2).sum() - explained) / max(1 - used, 1e-6) ** 2)

    slopes = along / (spread + min(np.logspace(-4, 1, 11), key=risk)) @ axes.T
    return means - slopes @ centres, slopes


def _of_labels(codes: Floats) -> Floats:
    codes = np.nan_to_num(codes + 1).astype(np.int64)
    counts = np.bincount(codes)
    common = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
    # The commonest is the baseline, unless the rest that share an indicator are.
    shown = common[:MOST_LEVELS] if len(common) > MOST_LEVELS else common[1:]
    return indicator(codes == shown[:, None])


def _of_number(values: Floats, knots: int) -> Floats:
    blank = np.isnan(values)
    if blank.all():
        return np.zeros((0, len(values)))
    known = values[~blank]
    # The outer edges keep an outlier from having all the leverage.
    edges = np.unique(np.quantile(known, np.linspace(0.005, 0.995, knots + 2), method="nearest"))
    edges = edges if len(edges) > 1 else np.array([known.min(), known.max()])
    pieces = np.clip(np.where(blank, edges[0], values), edges[:-1, None], edges[1:, None])
    return np.vstack([pieces, indicator(blank)]) if blank.any() else pieces
