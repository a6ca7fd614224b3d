"""Estimates that carry their influence values, so that arithmetic on them keeps a standard error.

Only sums and cross-products are kept. They add across batches, and across machines.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from evenhand.arrays import Floats, Ints, divide

Scores = Mapping[str, Floats]
"""Uncentred influence values by name, each with a row for each group and a column for each case."""

# A cluster counts by this power of its size. Theory's 2 is too wide beside the other allowances.
_STEEP = 1.3


@dataclass(frozen=True, eq=False)
class Sums:
    """Weighted sums of scores. The last row of scores is the constant 1."""

    blocks: Mapping[str, slice]
    totals: Floats
    products: Floats
    clusters: Ints | None
    cluster_totals: Floats | None

    @staticmethod
    def of(
        scores: Scores, weight: Floats, weight_squares: Floats, cluster: Ints | None = None
    ) -> "Sums":
        ends = np.cumsum([len(block) for block in scores.values()]).tolist()
        blocks = dict(zip(scores, map(slice, [0, *ends], ends), strict=False))
        rows = [row for block in scores.values() for row in block] + [np.ones(len(weight))]
        used = np.flatnonzero([row.any() for row in rows])
        values = np.array([rows[index] for index in used], dtype=np.float64)
        totals, products = np.zeros(len(rows)), np.zeros((len(rows), len(rows)))
        totals[used] = values @ weight
        clusters = cluster_totals = None
        if cluster is not None:
            clusters, by_cluster = _sum_by(cluster, values * weight)
            cluster_totals = np.zeros((len(rows), len(clusters)))
            cluster_totals[used] = by_cluster
        values *= np.sqrt(weight_squares)
        products[np.ix_(used, used)] = values @ values.T
        return Sums(blocks, totals, products, clusters, cluster_totals)

    def __add__(self, other: "Sums") -> "Sums":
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

    def __neg__(self) -> "Sums":
        by_cluster = None if self.cluster_totals is None else -self.cluster_totals
        return Sums(self.blocks, -self.totals, -self.products, self.clusters, by_cluster)

    @property
    def weight(self) -> float:
        return float(self.totals[-1])

    def mean(self, name: str) -> "Estimate":
        block = self.blocks[name]
        value = self.totals[block] / self.weight
        gradient = np.eye(len(value), len(self.totals), block.start)
        gradient[:, -1] = -value
        return Estimate(value, gradient / self.weight, self)

    def squares(self, name: str) -> Floats:
        """The sum of the squares of weight times score, as a share of the squared total weight."""
        return np.diagonal(self.products)[self.blocks[name]] / self.weight**2

    def size(self, names: str | Sequence[str], pooling: Floats | None = None) -> Floats:
        """Kish's effective number of people, where these scores add up to weights."""
        rows = self._rows(names, pooling)
        squares = ((rows @ self.products) * rows).sum(axis=1)
        return divide((rows @ self.totals) ** 2, squares, otherwise=0.0)

    def freedom(
        self,
        names: str | Sequence[str],
        pooling: Floats | None = None,
        of: "Estimate | None" = None,
    ) -> Floats:
        """The effective number of clusters less one, where these scores add up to weights.

        The more of an estimate's variance is due to clusters, the more the largest of them count
        (after Imbens and Kolesár 2016). Without the estimate, all of it is taken to be.
        """
        rows = self._rows(names, pooling)
        if self.cluster_totals is None:
            return np.full(len(rows), np.inf)
        sizes = rows @ self.cluster_totals
        plain, steep = (
            divide(it, it.sum(axis=1)[:, None], 0.0) for it in (sizes, np.abs(sizes) ** _STEEP)
        )
        own = divide(np.diag(of.independent()), np.diag(of.covariance()), 1.0)[:, None] if of else 0
        mixed = own * plain + (1 - own) * steep
        concentration = np.maximum((plain**2).sum(axis=1), (mixed**2).sum(axis=1))
        return np.maximum(divide(1, concentration, otherwise=0.0) - 1, 0)

    def _rows(self, names: str | Sequence[str], pooling: Floats | None = None) -> Floats:
        """The matrix that adds up some blocks, and then pools their groups."""
        blocks = [self.blocks[name] for name in ([names] if isinstance(names, str) else names)]
        rows: Floats = np.sum(
            [np.eye(b.stop - b.start, len(self.totals), b.start) for b in blocks], axis=0
        )
        return rows if pooling is None else pooling @ rows

    @cached_property
    def cluster_products(self) -> Floats | None:
        return None if self.cluster_totals is None else self.cluster_totals @ self.cluster_totals.T


def _sum_by(keys: Ints, values: Floats) -> tuple[Ints, Floats]:
    distinct, index = np.unique(keys, return_inverse=True)
    return distinct, np.array([np.bincount(index, row, len(distinct)) for row in values])


@dataclass(frozen=True, eq=False)
class Estimate:
    """Numbers, usually one for each group, with their gradient in the sums that they came from."""

    value: Floats
    gradient: Floats
    sums: Sums | None

    @staticmethod
    def exact(value: Floats) -> "Estimate":
        return Estimate(np.asarray(value, dtype=np.float64), np.zeros((len(value), 0)), None)

    @staticmethod
    def stack(parts: "list[Estimate]") -> "Estimate":
        value = np.concatenate([part.value for part in parts])
        return Estimate(value, np.concatenate([part.gradient for part in parts]), parts[0].sums)

    def __getitem__(self, index: Ints | list[int] | slice) -> "Estimate":
        return Estimate(self.value[index], self.gradient[index], self.sums)

    def __add__(self, other: "Estimate") -> "Estimate":
        return Estimate(self.value + other.value, self.gradient + other.gradient, self.sums)

    def __sub__(self, other: "Estimate") -> "Estimate":
        return Estimate(self.value - other.value, self.gradient - other.gradient, self.sums)

    def __truediv__(self, other: "Estimate") -> "Estimate":
        """A ratio by the delta method; NaN where the denominator is zero."""
        value = divide(self.value, other.value)
        slope = self.gradient - np.nan_to_num(value)[:, None] * other.gradient
        return Estimate(value, divide(slope, other.value[:, None], otherwise=0.0), self.sums)

    def complement(self) -> "Estimate":
        return Estimate(1 - self.value, -self.gradient, self.sums)

    def combined(self, weights: Floats) -> "Estimate":
        """One weighted sum of these numbers for each row of `weights`."""
        return Estimate(weights @ self.value, weights @ self.gradient, self.sums)

    def gap(self, reference: int) -> "Estimate":
        return self - self[[reference]]

    def independent(self) -> Floats:
        """The covariance if there were no clusters."""
        assert self.sums is not None
        return self.gradient @ self.sums.products @ self.gradient.T

    def covariance(self) -> Floats:
        """By cluster where there are clusters, but never below that of independent people."""
        if self.sums is None:
            return np.zeros((len(self.value),) * 2)
        independent = self.independent()
        if self.sums.cluster_products is None:
            return independent
        clustered = self.gradient @ self.sums.cluster_products @ self.gradient.T
        shortfall: Floats = np.diag(np.maximum(np.diagonal(independent - clustered), 0))
        return clustered + shortfall

    def standard_error(self) -> Floats:
        return np.sqrt(np.maximum(np.diagonal(self.covariance()), 0))
