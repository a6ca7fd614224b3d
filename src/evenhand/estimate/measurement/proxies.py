"""A group that is known only by its probabilities b, such as those of surname and area (BISG).

Suppose that b is calibrated, and that within an area it bears on the other columns only through the
group. Then E[f | b, area] = b . f_area, where f_area holds each group's mean of f there, so the
differences between groups show in how f varies with b within areas (McCartan and others 2024). With
pi the mean of b in a person's area,

    D = pi + S pinv(V) (b - pi),    S = mean(diag(pi) - pi pi'),    V = mean((b - pi)(b - pi)')

has sum E[D f | b] = sum E[1[A=a] f | b] wherever areas add to f_area without changing its
differences. Inverse propensities are not additive, so S and V are taken within strata of areas of
like make-up, where little is left to add.

Where the differences do change, that regression weights each area's by its own V_area, and the gap
for everyone needs S_area. So b - pi is first multiplied by W = S_area inv(V_area), with V_area
shrunk as far as it is noise, and V becomes mean(W V_area). Any W that depends on b alone keeps the
identity above, for everything is conditional on the b of the table. The coefficients therefore have
no sampling error to allow for, even in areas of one person.

Weighting by b itself shrinks the differences within areas by V / S (Chen and others 2019).
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from evenhand.arrays import Floats, Ints, divide, indicator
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
LEAST_AREA = 10
MOST_UNINFORMED = 0.02
"""An area of `LEAST_AREA` people lacks `LEAST_INFORMATION` by more than chance, and no weight can
make up for it. Others stand for such areas up to this share of the trace of S. Conventions."""
_SHRINKAGE = 0.25
"""Of what empirical Bayes would give: the areas' noise averages out, and their bias does not."""
_WINSOR = 4
"""Standard deviations. A wider range would squeeze the target below the learners' dispersion."""
_NOISE = 1e-9
_RIDGE = 1e-6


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
    own_weight = divide(cases.weight_squares, cases.weight, otherwise=0.0)
    scores = {"b": probabilities, "bb": products, "weight": own_weight[None]}
    return InfluenceSums.of(scores, cases.weight, cases.weight_squares, area)


def _power(matrices: Floats, power: float) -> Floats:
    """Of symmetric matrices on the last two axes, within their range."""
    size, axes = np.linalg.eigh(matrices)
    return _composed(axes, (size > _NOISE) * size.clip(_NOISE) ** power)


def _composed(axes: Floats, size: Floats) -> Floats:
    """Symmetric matrices from their eigenvectors and eigenvalues."""
    return np.asarray(axes * size[..., None, :] @ axes.swapaxes(-1, -2))


@dataclass(frozen=True)
class _Areas:
    """With K groups, each array has a leading axis for the areas."""

    weight: Floats
    people: Floats
    """The effective sample size of each (Kish 1965)."""
    pi: Floats
    s: Floats
    v: Floats
    """The covariances of the group and of b within each, shape (areas, K, K)."""

    def pooled(self, among: Ints) -> tuple[Floats, Floats, Floats]:
        """A root of S and its inverse, of shape (K, rank), and the information: V against S."""
        weight = self.weight[among]
        s, v = (np.tensordot(weight, it[among], 1) for it in (self.s, self.v))
        size, axes = np.linalg.eigh(s)
        varies = size > _NOISE * weight.sum()
        root, whiten = (axes[:, varies] * size[varies] ** power for power in (0.5, -0.5))
        return root, whiten, whiten.T @ v @ whiten

    def noise(self, among: Ints) -> float:
        """The sum of squares that S pinv(V) gives D - pi: infinite if V lacks S's rank."""
        root, _, information = self.pooled(among)
        if (np.linalg.eigvalsh(information) < LEAST_INFORMATION).any():
            return np.inf
        return float(np.trace(root @ np.linalg.inv(information) @ root.T))

    def uninformed(self) -> float:
        """The share of the trace of S in areas and directions where b tells nothing."""
        large = self.people.round(6) >= LEAST_AREA
        s, whiten = self.s[large], _power(self.s[large], -0.5)
        information, axes = np.linalg.eigh(whiten @ self.v[large] @ whiten)
        lacking = _composed(axes, indicator(information < LEAST_INFORMATION))
        part = np.einsum("a,aij,aji", self.weight[large], s, lacking)
        return float(divide(part, np.einsum("a,aii", self.weight, self.s), otherwise=0.0))

    def coefficients(self, among: Ints) -> Floats:
        """S pinv(mean(W V_area)) W for each area of a stratum, shape (areas, K, K).

        V_area is shrunk towards what the stratum's information would give the area, by empirical
        Bayes on the logarithms of their ratio's eigenvalues (Efron and Morris 1975). With n people
        and rank m, those of a Wishart matrix have a variance of about (m + 1) / (n - 2 - m). The
        smallest areas, whose inv(V_area) has no finite mean, are thus shrunk all the way.
        """
        root, whiten, information = self.pooled(among)
        weight, rank = self.weight[among], len(information)
        if not rank:
            return np.zeros_like(self.s[among])
        s, v = (weight.sum() * whiten.T @ it[among] @ whiten for it in (self.s, self.v))
        # The ridge gives a ratio of 1 for a group that an area lacks.
        s = s + _RIDGE * np.eye(rank)
        scale = _power(information, -0.5) @ _power(s, -0.5)
        ratio, axes = np.linalg.eigh(scale @ (v + _RIDGE * information) @ scale.swapaxes(1, 2))
        logs = np.log(ratio.clip(LEAST_INFORMATION))
        precision = (self.people[among] - 2 - rank).clip(0) / (rank + 1)
        # Rare groups have heavy tails, so each direction counts by the variance that it holds.
        held = weight[:, None] * ((root @ np.linalg.solve(scale, axes)) ** 2).sum(axis=1)
        excess = precision @ (held * logs**2).sum(axis=1) - held[precision > 0].sum()
        between = max(float(divide(excess, precision @ held.sum(axis=1), otherwise=0.0)), 0)
        reliability = between * precision / (between * precision + _SHRINKAGE)
        w = s @ scale.swapaxes(1, 2) @ _composed(axes, np.exp(-reliability[:, None] * logs)) @ scale
        mean = np.average(w @ v, axis=0, weights=weight)
        return np.asarray(root @ np.linalg.inv(mean) @ w @ whiten.T)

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
        if sum(map(self.noise, halves)) >= DEAREST_SPLIT * self.noise(among):
            return [among]
        return [stratum for half in halves for stratum in self.strata(half, splits - 1)]


@dataclass(frozen=True)
class StandIns:
    areas: Ints
    pi: Floats
    """Shape (areas, K)."""
    coefficients: Floats
    """Of b - pi, shape (areas, K, K)."""

    @staticmethod
    def fit(sums: InfluenceSums) -> "StandIns | None":
        """None where b varies too little to tell the groups apart, in all areas or in many."""
        assert sums.clusters is not None
        assert sums.cluster_totals is not None
        weight = sums.cluster_totals[-1]
        pi, moments, own_weight = (
            divide(sums.cluster_totals[sums.blocks[it]], weight).T for it in ("b", "bb", "weight")
        )
        people = weight / own_weight[:, 0]
        squares = pi[:, None] * pi[..., None]
        s, v = pi[:, None] * np.eye(pi.shape[1]) - squares, moments.reshape(squares.shape) - squares
        # The weights then add up to the effective sample size (Kish 1965).
        areas = _Areas(weight * sums.weight / sums.products[-1, -1], people, pi, s, v)
        everywhere = np.arange(len(weight))
        if np.isinf(areas.noise(everywhere)) or areas.uninformed() > MOST_UNINFORMED:
            return None
        coefficients = np.zeros_like(s)
        for among in areas.strata(everywhere):
            coefficients[among] = areas.coefficients(among)
        return StandIns(sums.clusters, pi, coefficients)

    def make_up(self, area: Ints) -> Floats:
        """pi, shape (K, cases)."""
        return np.asarray(self.pi[np.searchsorted(self.areas, area)].T)

    def __call__(self, probabilities: Floats, area: Ints) -> Floats:
        """D, shape (K, cases)."""
        pi, place = self.make_up(area), np.searchsorted(self.areas, area)
        stand_ins = pi.copy()
        for group, deviation in enumerate(probabilities - pi):
            stand_ins += self.coefficients[place, :, group].T * deviation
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
