"""Sums of influence values, and the delta method on them.

A score is an uncentred influence value, and an estimate is a smooth function of weighted means of
scores. Only the scores' sums and cross-products are kept, which add across batches and machines.

With case weights v_i, a vector of scores s_i that ends in the constant 1, and T = sum v_i s_i, a
statistic f(T) with gradient g has the linearization (sandwich) variance

    independent people    g (sum_i v_i^2 s_i s_i') g'
    clusters              g (sum_c T_c T_c') g',   where T_c sums v_i s_i over cluster c

Every f here is a function of ratios of T's entries, so g T = 0 and the scores need no centring.
A case may hold several people, so `v_i^2` is the sum of their squared sampling weights.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from evenhand.arrays import Floats, Ints, divide

Scores = Mapping[str, Floats]
"""Uncentred influence values by name, each of shape (rows, cases). A row is usually a group."""

CLUSTER_SIZE_POWER = 1.3
"""Where clusters carry the variance, one counts by this power of its size in the degrees of
freedom. Perfect correlation would give 2, which over-covers beside the other corrections. Chosen on
the world "uneven clusters"; `tests/inference/test_variance.py` needs it above 1."""


@dataclass(frozen=True, eq=False)
class InfluenceSums:
    """With S scores in all, the last of which is the constant 1."""

    blocks: Mapping[str, slice]
    """Where each named block of scores lies among the S."""
    totals: Floats
    """T, shape (S,)."""
    products: Floats
    """sum v_i^2 s_i s_i', shape (S, S)."""
    clusters: Ints | None
    cluster_totals: Floats | None
    """T_c, shape (S, clusters)."""

    @staticmethod
    def of(
        scores: Scores, weight: Floats, weight_squares: Floats, cluster: Ints | None = None
    ) -> "InfluenceSums":
        ends = np.cumsum([len(block) for block in scores.values()]).tolist()
        blocks = dict(zip(scores, map(slice, [0, *ends], ends), strict=False))
        stacked = [*scores.values(), np.ones((1, len(weight)))]
        # Many rows are all zero within a batch, and their products are the costly part.
        nonzero = [block.any(axis=1) for block in stacked]
        used, count = np.flatnonzero(np.concatenate(nonzero)), sum(map(len, stacked))
        kept = (it if rows.all() else it[rows] for it, rows in zip(stacked, nonzero, strict=True))
        values = np.concatenate(list(kept), dtype=np.float64)
        totals, products = np.zeros(count), np.zeros((count, count))
        totals[used] = values @ weight
        clusters = cluster_totals = None
        if cluster is not None:
            clusters, by_cluster = _sum_by(cluster, values * weight)
            cluster_totals = np.zeros((count, len(clusters)))
            cluster_totals[used] = by_cluster
        values *= np.sqrt(weight_squares)
        products[np.ix_(used, used)] = values @ values.T
        return InfluenceSums(blocks, totals, products, clusters, cluster_totals)

    def __add__(self, other: "InfluenceSums") -> "InfluenceSums":
        joined = replace(
            self, totals=self.totals + other.totals, products=self.products + other.products
        )
        if self.clusters is None or other.clusters is None:
            return joined
        assert self.cluster_totals is not None
        assert other.cluster_totals is not None
        clusters, totals = _sum_by(
            np.concatenate([self.clusters, other.clusters]),
            np.hstack([self.cluster_totals, other.cluster_totals]),
        )
        return replace(joined, clusters=clusters, cluster_totals=totals)

    def __neg__(self) -> "InfluenceSums":
        by_cluster = None if self.cluster_totals is None else -self.cluster_totals
        return InfluenceSums(self.blocks, -self.totals, -self.products, self.clusters, by_cluster)

    @property
    def weight(self) -> float:
        """sum v_i."""
        return float(self.totals[-1])

    def mean(self, name: str) -> "Statistic":
        """sum v_i s_i / sum v_i for each row of a block."""
        block = self.blocks[name]
        value = self.totals[block] / self.weight
        gradient = np.eye(len(value), len(self.totals), block.start)
        gradient[:, -1] = -value
        return Statistic(value, gradient / self.weight, self)

    def uncentred_variance(self, name: str) -> Floats:
        """sum (v_i s_i)^2 / (sum v_i)^2: the variance of the mean of scores whose mean is 0."""
        return np.diagonal(self.products)[self.blocks[name]] / self.weight**2

    def effective_size(self, names: str | Sequence[str], pooling: Floats | None = None) -> Floats:
        """(sum v_i w_i)^2 / sum (v_i w_i)^2 (Kish 1965), where the blocks add up to weights w.

        Each row of `pooling`, of shape (pooled, rows), adds some of the blocks' rows together.
        """
        rows = self._selector(names, pooling)
        squares = ((rows @ self.products) * rows).sum(axis=1)
        return divide((rows @ self.totals) ** 2, squares, otherwise=0.0)

    def degrees_of_freedom(
        self,
        names: str | Sequence[str],
        pooling: Floats | None = None,
        of: "Statistic | None" = None,
    ) -> Floats:
        """The effective number of clusters less one (after Imbens and Kolesár 2016); else infinite.

            1 / max(sum_c a_c^2, sum_c (r a_c + (1 - r) b_c)^2) - 1

        a_c is cluster c's share of the weights in the named blocks, and b_c its share of their
        sums to the `CLUSTER_SIZE_POWER`. r is the part of the variance of `of` that independent
        people would give, and 0 without a statistic.
        """
        rows = self._selector(names, pooling)
        if self.cluster_totals is None:
            return np.full(len(rows), np.inf)
        sizes = rows @ self.cluster_totals
        a, b = (
            divide(it, it.sum(axis=1)[:, None], 0.0)
            for it in (sizes, np.abs(sizes) ** CLUSTER_SIZE_POWER)
        )
        r = np.zeros(len(rows))
        if of:
            r = divide(np.diag(of.independent_covariance()), np.diag(of.covariance()), 1.0)
        mixed = r[:, None] * a + (1 - r[:, None]) * b
        concentration = np.maximum((a**2).sum(axis=1), (mixed**2).sum(axis=1))
        return np.maximum(divide(1, concentration, otherwise=0.0) - 1, 0)

    def _selector(self, names: str | Sequence[str], pooling: Floats | None) -> Floats:
        """The matrix, of shape (rows, S), that adds up some blocks and then pools their rows."""
        blocks = [self.blocks[name] for name in ([names] if isinstance(names, str) else names)]
        rows: Floats = np.sum(
            [np.eye(b.stop - b.start, len(self.totals), b.start) for b in blocks], axis=0
        )
        return rows if pooling is None else pooling @ rows

    @cached_property
    def cluster_products(self) -> Floats | None:
        """sum_c T_c T_c', shape (S, S)."""
        return None if self.cluster_totals is None else self.cluster_totals @ self.cluster_totals.T


def _sum_by(keys: Ints, values: Floats) -> tuple[Ints, Floats]:
    distinct, index = np.unique(keys, return_inverse=True)
    return distinct, np.array([np.bincount(index, row, len(distinct)) for row in values])


@dataclass(frozen=True, eq=False)
class Statistic:
    """Smooth functions of the sums. Arithmetic on them carries the gradient: the delta method."""

    value: Floats
    """f(T), shape (rows,)."""
    gradient: Floats
    """g, shape (rows, S)."""
    sums: InfluenceSums | None

    @staticmethod
    def exact(value: Floats) -> "Statistic":
        return Statistic(np.asarray(value, dtype=np.float64), np.zeros((len(value), 0)), None)

    @staticmethod
    def stack(parts: "list[Statistic]") -> "Statistic":
        value = np.concatenate([part.value for part in parts])
        return Statistic(value, np.concatenate([part.gradient for part in parts]), parts[0].sums)

    def __getitem__(self, index: Ints | list[int] | slice) -> "Statistic":
        return Statistic(self.value[index], self.gradient[index], self.sums)

    def __add__(self, other: "Statistic") -> "Statistic":
        return Statistic(self.value + other.value, self.gradient + other.gradient, self.sums)

    def __sub__(self, other: "Statistic") -> "Statistic":
        return Statistic(self.value - other.value, self.gradient - other.gradient, self.sums)

    def __truediv__(self, other: "Statistic") -> "Statistic":
        """d(a / b) = (da - (a / b) db) / b. NaN where b is zero."""
        value = divide(self.value, other.value)
        numerator = self.gradient - np.nan_to_num(value)[:, None] * other.gradient
        return Statistic(value, divide(numerator, other.value[:, None], otherwise=0.0), self.sums)

    def combined(self, weights: Floats) -> "Statistic":
        """One linear combination of the rows for each row of `weights`."""
        return Statistic(weights @ self.value, weights @ self.gradient, self.sums)

    def gap(self, reference: int) -> "Statistic":
        return self - self[[reference]]

    def independent_covariance(self) -> Floats:
        """Shape (rows, rows), as if there were no clusters."""
        assert self.sums is not None
        return self.gradient @ self.sums.products @ self.gradient.T

    def covariance(self) -> Floats:
        """Shape (rows, rows). Cluster-robust, with no variance below that of independent people.

        With few clusters the cluster-robust variance is often too small by chance alone.
        """
        if self.sums is None:
            return np.zeros((len(self.value),) * 2)
        independent = self.independent_covariance()
        if self.sums.cluster_products is None:
            return independent
        clustered = self.gradient @ self.sums.cluster_products @ self.gradient.T
        shortfall: Floats = np.diag(np.maximum(np.diagonal(independent - clustered), 0))
        return clustered + shortfall

    def standard_error(self) -> Floats:
        return np.sqrt(np.maximum(np.diagonal(self.covariance()), 0))
