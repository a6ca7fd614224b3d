"""Logistic regression whose blocks of coefficients choose their own ridge penalties.

The penalties maximize the marginal likelihood (MacKay 1992), so a useless block shrinks to nothing.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from evenhand.arrays import Floats, Ints, totals
from evenhand.learners.label_effects import LabelEffects

Design = NDArray[np.float32]
"""A row for each coefficient and a column for each case. The first row is the intercept."""

_PENALTIES = (0.01, 1e5)
_LEAST_DISPERSION = 0.05
_MOST_STEPS = 20
EASING = 5
_ROUNDING = 1e-5  # More than single precision loses, so that no matrix turns indefinite.


def logistic(logit: Floats) -> Floats:
    return np.asarray(1 / (1 + np.exp(-np.clip(logit, -30, 30))))


@dataclass
class Logistic:
    """A fit that can grow by blocks. Targets may be fractions."""

    target: Floats
    weight: Floats
    heaviness: Floats
    """Each case's sampling weight against the usual: a heavy case is noisier than it looks."""
    folds: list[slice]
    cluster: Ints | None = None
    """Each case's cluster, numbered from 0."""

    def __post_init__(self) -> None:
        mean = (self.weight @ self.target + 0.5) / (self.weight.sum() + 1)
        self.design: Design = np.ones((1, len(self.target)), np.float32)
        self.coefficients: Floats = np.log([mean / (1 - mean)])
        self.block: Ints = np.zeros(1, np.int64)
        self.penalties: Floats = np.array(_PENALTIES[:1])
        self.clumping: Floats = np.ones(1)
        self.labels: list[LabelEffects] = []
        self._evaluate(self._logit(self.coefficients))

    def add_labels(self, label: Ints, count: int) -> LabelEffects:
        """They are fitted with the blocks that are added next."""
        clumping = 1.0
        if self.cluster is not None:
            unit = np.unique(self.cluster * count + label, return_inverse=True)[1]
            clumping = self._clumped(self.score.astype(np.float64), unit)
        self.labels.append(LabelEffects(label, clumping, np.zeros(count)))
        return self.labels[-1]

    def add(self, blocks: list[Design]) -> None:
        sizes = [len(block) for block in blocks]
        self.design = np.concatenate([self.design, *blocks])
        self.coefficients = np.append(self.coefficients, np.zeros(sum(sizes)))
        numbers = np.arange(len(blocks)) + len(self.penalties)
        self.block = np.append(self.block, np.repeat(numbers, sizes))
        self.penalties = np.append(self.penalties, np.ones(len(blocks)))
        self.clumping = np.append(self.clumping, [self._clumping(it).mean() for it in blocks])
        for _ in range(_MOST_STEPS):
            if self._newton_step() + sum(map(self._label_step, self.labels)) < 3:
                break
        self.gram, self.slope = map(np.array, zip(*map(self._derivatives, self.folds), strict=True))

    def choose(self, candidates: Design, chance: float) -> list[int]:
        """The rows that add more than `chance` to the fit and to each other, by score tests."""
        weighted = candidates * self.curvature
        cross = (weighted @ self.design.T).astype(np.float64)
        penalty = self.penalties[self.block]
        explained = np.linalg.solve(self.gram.sum(axis=0) + np.diag(penalty), cross.T).T
        gram = weighted @ candidates.T - explained @ cross.T
        information = weighted * candidates
        floor = 1 + _ROUNDING * information.sum(axis=1)
        gram[np.diag_indices_from(gram)] += floor
        noisiness = np.maximum(information @ self.heaviness / (information.sum(axis=1) + 1e-9), 1)
        noisiness = noisiness * self._clumping(candidates)
        unused = self.slope.sum(axis=0) - penalty * self.coefficients
        score = candidates @ self.score - explained @ unused
        chosen: list[int] = []
        for _ in candidates:
            # Under half its floor, a row is already in the model and all that is left is rounding.
            left = np.where(np.diagonal(gram) > floor / 2, np.diagonal(gram), np.inf)
            statistics = score**2 / left / noisiness
            best = int(np.argmax(statistics))
            if statistics[best] < chance:
                break
            chosen.append(best)
            sweep = gram[best] / gram[best, best]
            score, gram = score - sweep * score[best], gram - np.outer(sweep, gram[best])
        return chosen

    def without_each_fold(self) -> Floats:
        """The coefficients without each fold, by one Newton step from the whole fit.

        The penalties are eased: a doubly robust estimate averages noise away, but not shrinkage.
        """
        penalty = np.maximum(self.penalties / EASING, _PENALTIES[0])[self.block]
        gram = self.gram.sum(axis=0) - self.gram + np.diag(penalty)
        slope = self.slope.sum(axis=0) - self.slope - penalty * self.coefficients
        return self.coefficients + np.linalg.solve(gram, slope[..., None])[..., 0]

    def _clumping(self, rows: Design) -> Floats:
        """The factor by which clusters add to the variance of each row's score."""
        if self.cluster is None:
            return np.ones(len(rows))
        factors = []
        for row in rows:
            information, score = row**2 * self.curvature, row * self.score
            # What all clusters share is a signal, and no part of the noise.
            noise = score - information * (score.sum() / (information.sum() + 1e-9))
            factors.append(self._clumped(noise.astype(np.float64), self.cluster))
        return np.array(factors)

    def _clumped(self, noise: Floats, unit: Ints) -> float:
        together, alone = totals(unit, noise), noise**2 @ (self.heaviness / self.weight)
        return max(float(together @ together / (alone + 1e-9)), 1.0)

    def _label_step(self, labels: LabelEffects) -> float:
        length = labels.step(
            self.score.astype(np.float64), self.curvature.astype(np.float64), EASING
        )
        self._evaluate(self._logit(self.coefficients))
        return length

    def _logit(self, coefficients: Floats) -> Floats:
        logit = (coefficients.astype(np.float32) @ self.design).astype(np.float64)
        return sum((it.effects[it.label] for it in self.labels), logit)

    def _evaluate(self, logit: Floats) -> None:
        self.logit, mean = logit, logistic(logit)
        residual, variance = self.target - mean, mean * (1 - mean)
        # A fraction is less noisy than a coin toss, and so says more.
        binary_excess = float(self.weight @ (self.target * (1 - self.target)))
        noise = float(self.weight @ residual**2)
        dispersion = max(noise / (noise + binary_excess + 1e-12), _LEAST_DISPERSION)
        self.information = self.weight / (dispersion if binary_excess else 1)
        self.score = (self.information * residual).astype(np.float32)
        self.curvature = (self.information * variance).astype(np.float32)

    def _derivatives(self, rows: slice) -> tuple[Floats, Floats]:
        scaled = self.design[:, rows] * np.sqrt(self.curvature[rows])
        gram = (scaled @ scaled.T).astype(np.float64)
        gram[np.diag_indices_from(gram)] *= 1 + _ROUNDING
        return gram, (self.design[:, rows] @ self.score[rows]).astype(np.float64)

    def _newton_step(self) -> float:
        """Returns the step's length, in squared standard errors."""
        gram, slope = self._derivatives(slice(None))
        for _ in range(3):
            penalty = self.penalties[self.block]
            covariance = np.linalg.inv(gram + np.diag(penalty))
            aim = covariance @ (gram @ self.coefficients + slope)
            used = np.bincount(self.block, 1 - penalty * np.diagonal(covariance))
            wanted = self.clumping * used / (np.bincount(self.block, aim**2) + 1e-12)
            self.penalties[1:] = np.clip(wanted, *_PENALTIES)[1:]

        def loss(coefficients: Floats, logit: Floats) -> float:
            softplus = np.maximum(logit, 0) + np.log1p(np.exp(-np.abs(logit)))
            return float(
                self.information @ (softplus - self.target * logit) + penalty @ coefficients**2 / 2
            )

        step, before = aim - self.coefficients, loss(self.coefficients, self.logit)
        length = float(step @ gram @ step)
        for _ in range(12):
            logit = self._logit(self.coefficients + step)
            if loss(self.coefficients + step, logit) <= before + 0.01:
                self.coefficients = self.coefficients + step
                self._evaluate(logit)
                return length
            step /= 2
        return 0.0
