"""A group that is known only by its probabilities b, such as those of surname and area (BISG).

Suppose that b is calibrated, and that within an area it bears on the other columns only through the
group. Then E[f | b, area] = b . f_area, where f_area holds each group's mean of f there, so the
differences between groups show in how f varies with b within areas (McCartan and others 2024). With
pi the mean of b in a person's area,

    D = pi + S pinv(V) (b - pi),    S = mean(diag(pi) - pi pi'),    V = mean((b - pi)(b - pi)')

has sum E[D f | b] = sum E[1[A=a] f | b] wherever areas add to f_area without changing its
differences. Inverse propensities are not additive, so S and V are taken within strata of areas of
like make-up, where little is left to add. Everything is conditional on the b of the table. The
coefficients therefore have no sampling error to allow for, even in areas of one person.

Weighting by b itself shrinks the differences within areas by V / S (Chen and others 2019).
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from evenhand.arrays import Floats, Ints, divide
from evenhand.inference.influence import InfluenceSums
from evenhand.learners.cells import Setting
from evenhand.learners.fitter import Fitter, Regression
from evenhand.table.cases import Cases, Column
from evenhand.table.dataset import Dataset

STAND_IN, PROBABILITY = "\0stand-in ", "\0probability "
"""With a group's number, the keys of D and, where D will not do alone, of b."""

LEAST_INFORMATION = 1e-3
"""The least eigenvalue of V against S. Below it, a thousand people are not worth one."""
LEAST_STRATUM = 1_000
MOST_SPLITS = 5
DEAREST_SPLIT = 3.0
"""A stratum is halved while each half keeps `LEAST_STRATUM` people, and the stand-ins' variance
grows by less than this factor. Conventions, measured in `benchmarks/records.py`."""
_WINSOR = 4
"""Standard deviations. A wider range would squeeze the target below the learners' dispersion."""
_NOISE = 1e-9


def keys_of(cases: Cases, prefix: str = STAND_IN) -> tuple[str, ...]:
    return tuple(key for key in cases.columns if key.startswith(prefix))


def make_up_of(area: str) -> str:
    """With a group's number, the key of pi, where the area is a covariate."""
    return f"\0make-up of {area}\0"


def with_make_up(cases: Cases, covariates: Iterable[str]) -> tuple[str, ...]:
    """The covariates, with pi beside the area.

    pi is the propensity given the area, however few live there. A learner would shrink an area's
    label, and leave confounding behind.
    """
    return tuple(key for it in covariates for key in (it, *keys_of(cases, make_up_of(it))))


def is_informative(cases: Cases) -> bool:
    """Stand-ins add up to 1, unless the probabilities cannot tell the groups apart: then to 0."""
    keys = keys_of(cases)
    return not keys or any(cases[key].any() for key in keys)


def numbered(prefix: str, values: Floats) -> dict[str, Column]:
    return {f"{prefix}{group}": Column(row) for group, row in enumerate(values)}


def by_probabilities(dataset: Dataset) -> Dataset | None:
    """Where the area is not known, the table with b in the place of D.

    Taking all as one area credits the group with what its areas do, and b credits it with too
    little. Where areas disadvantage the same group as the system does, the two bracket the truth.
    """
    keys = keys_of(dataset.cases, PROBABILITY)

    def swapped(cases: Cases) -> Cases:
        weights = numbered(STAND_IN, np.array([cases[key] for key in keys]))
        return replace(cases, columns={**cases.columns, **weights})

    return dataset.changed(swapped) if keys and is_informative(dataset.cases) else None


def area_sums(probabilities: Floats, area: Ints, cases: Cases) -> InfluenceSums:
    """What `StandIns.fit` needs. `probabilities` has the shape (groups, cases)."""
    products = (probabilities[:, None] * probabilities).reshape(-1, len(cases))
    scores = {"b": probabilities, "bb": products}
    return InfluenceSums.of(scores, cases.weight, cases.weight_squares, area)


@dataclass(frozen=True)
class _Areas:
    """With K groups, each array has a leading axis for the areas."""

    weight: Floats
    pi: Floats
    spread: Floats
    """The covariance of b within each, shape (areas, K, K)."""

    def coefficients(self, among: Ints) -> tuple[Floats, float]:
        """S pinv(V), and the sum of squares that it gives D - pi: infinite if V lacks S's rank."""
        weight, pi = self.weight[among], self.pi[among]
        s = np.diag(weight @ pi) - (weight * pi.T) @ pi
        v = np.tensordot(weight, self.spread[among], 1)
        size, axes = np.linalg.eigh(s)
        varies = size > _NOISE * weight.sum()
        root, whiten = (axes[:, varies] * size[varies] ** power for power in (0.5, -0.5))
        information = whiten.T @ v @ whiten
        if (np.linalg.eigvalsh(information) < LEAST_INFORMATION).any():
            return 0 * s, np.inf
        inverse = np.linalg.inv(information)
        return root @ inverse @ whiten.T, float(np.trace(root @ inverse @ root.T))

    def strata(self, among: Ints, splits: int = MOST_SPLITS) -> list[Ints]:
        """Halved at the median share of the group whose share varies most."""
        weight, angle = self.weight[among], np.arcsin(np.sqrt(self.pi[among].clip(0, 1)))
        centred = angle - np.average(angle, axis=0, weights=weight)
        # Rounding keeps the order of summation from breaking a tie.
        share = angle[:, (weight @ centred**2 / weight.sum()).round(9).argmax()].round(9)
        lower = share <= np.quantile(share, 0.5, weights=weight, method="inverted_cdf")
        halves = among[lower], among[~lower]
        if not splits or min(self.weight[half].sum() for half in halves) < LEAST_STRATUM:
            return [among]
        noise = sum(self.coefficients(half)[1] for half in halves)
        if noise >= DEAREST_SPLIT * self.coefficients(among)[1]:
            return [among]
        return [stratum for half in halves for stratum in self.strata(half, splits - 1)]


@dataclass(frozen=True)
class StandIns:
    areas: Ints
    pi: Floats
    """Shape (areas, K)."""
    stratum: Ints
    coefficients: Floats
    """S pinv(V), shape (strata, K, K)."""

    @staticmethod
    def fit(sums: InfluenceSums) -> "StandIns | None":
        """None where b varies too little within areas to tell the groups apart."""
        assert sums.clusters is not None
        assert sums.cluster_totals is not None
        weight = sums.cluster_totals[-1]
        pi, moments = (divide(sums.cluster_totals[sums.blocks[k]], weight).T for k in ("b", "bb"))
        spread = moments.reshape(*pi.shape, -1) - pi[:, None] * pi[..., None]
        # The weights then add up to the effective sample size (Kish 1965).
        areas = _Areas(weight * sums.weight / sums.products[-1, -1], pi, spread)
        everywhere = np.arange(len(weight))
        if np.isinf(areas.coefficients(everywhere)[1]):
            return None
        strata, stratum = areas.strata(everywhere), np.zeros(len(weight), np.int64)
        for number, among in enumerate(strata):
            stratum[among] = number
        coefficients = np.array([areas.coefficients(among)[0] for among in strata])
        return StandIns(sums.clusters, pi, stratum, coefficients)

    def make_up(self, area: Ints) -> Floats:
        """pi, shape (K, cases)."""
        return np.asarray(self.pi[np.searchsorted(self.areas, area)].T)

    def __call__(self, probabilities: Floats, area: Ints) -> Floats:
        """D, shape (K, cases)."""
        pi, stratum = self.make_up(area), self.stratum[np.searchsorted(self.areas, area)]
        stand_ins = pi.copy()
        for number, coefficients in enumerate(self.coefficients):
            among = stratum == number
            stand_ins[:, among] += coefficients @ (probabilities[:, among] - pi[:, among])
        return stand_ins


@dataclass(frozen=True, eq=False)
class Membership:
    """P(A=a | some columns), as the regression of D_a on them.

    A learner needs a target in [0, 1], so D_a is winsorized, scaled into it, and scaled back.
    """

    scaled: Regression
    offset: float
    width: float

    @staticmethod
    def fit(
        fitter: Fitter,
        stand_in: Floats,
        given: Sequence[str],
        factor: Floats | float,
        learner: object,
    ) -> "Membership":
        weight = fitter.weight * factor

        def mean(values: Floats) -> float:
            return float(divide(weight @ values, weight.sum(), otherwise=0.0))

        centre = mean(stand_in)
        reach = _WINSOR * mean((stand_in - centre) ** 2) ** 0.5
        low, high = max(stand_in.min(), centre - reach), min(stand_in.max(), centre + reach)
        scaled = divide(stand_in - low, high - low, otherwise=0.5).clip(0, 1)
        regression = fitter.mean(scaled, given, factor, learner=learner)
        return Membership(regression, centre - (high - low) * mean(scaled), high - low)

    def __call__(self, cases: Cases, settings: Sequence[Setting] = ({},)) -> Floats:
        return (self.offset + self.width * self.scaled(cases, settings)).clip(0, 1)
