"""Ridge-penalized logistic regression, with one penalty for each block of coefficients.

    minimize  sum_i w_i [log(1 + exp(eta_i)) - t_i eta_i] / dispersion + sum_b penalty_b |b|^2 / 2

The targets t may be fractions (quasi-likelihood). Each penalty maximizes the marginal likelihood
(MacKay 1992), so a useless block shrinks to nothing.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from evenhand.arrays import Floats, Ints, totals
from evenhand.learners.logistic import logistic
from evenhand.learners.smooth.label_effects import LabelEffects

Design = NDArray[np.float32]
"""Shape (coefficients, cases): the transposed design matrix, or some of its rows."""

UNDERSMOOTHING = 5
"""The final penalties are the best ones for prediction, divided by this. A doubly robust estimate
averages noise away but not shrinkage. The worlds "30 weak confounders" and "400 categories" of the
simulation study need it."""

_PENALTY_RANGE = (0.01, 1e5)
"""A prior standard deviation of a standardized coefficient from 10 down to nothing."""
_MIN_DISPERSION = 0.05
"""A fraction that is fitted almost exactly counts for at most 20 binary observations."""
_MAX_STEPS, _MAX_HALVINGS = 20, 12
_CONVERGED = 3
"""A step's squared length in standard errors. One more step follows, for each fold."""
_JITTER = 1e-5
"""Relative, on the Hessian's diagonal: more than single precision loses, so it stays definite."""


@dataclass
class PenalizedLogistic:
    """A fit that starts from an intercept and grows by blocks. Arrays have shape (cases,)."""

    target: Floats
    weight: Floats
    """Scaled so that 1 is worth one observation."""
    relative_weight: Floats
    """Each case's sampling weight over the usual one: its score has that much more variance."""
    folds: list[slice]
    cluster: Ints | None = None
    """Numbered from 0."""

    def __post_init__(self) -> None:
        mean = (self.weight @ self.target + 0.5) / (self.weight.sum() + 1)
        self.design: Design = np.ones((1, len(self.target)), np.float32)
        self.coefficients: Floats = np.log([mean / (1 - mean)])
        self.block: Ints = np.zeros(1, np.int64)
        """Of each coefficient."""
        self.penalties: Floats = np.array(_PENALTY_RANGE[:1])
        self.design_effects: Floats = np.ones(1)
        """Of each block, like `penalties`."""
        self.labels: list[LabelEffects] = []
        self._evaluate(self._logit(self.coefficients))

    def add_labels(self, label: Ints, count: int) -> LabelEffects:
        """Random intercepts for `count` labels, which the next `add` fits."""
        design_effect = 1.0
        if self.cluster is not None:
            unit = np.unique(self.cluster * count + label, return_inverse=True)[1]
            design_effect = self._design_effect(self.score.astype(np.float64), unit)
        self.labels.append(LabelEffects(label, design_effect, np.zeros(count)))
        return self.labels[-1]

    def add(self, blocks: list[Design]) -> None:
        """Refit with more blocks, and keep each fold's Hessian and gradient at the optimum."""
        sizes = [len(block) for block in blocks]
        self.design = np.concatenate([self.design, *blocks])
        self.coefficients = np.append(self.coefficients, np.zeros(sum(sizes)))
        numbers = np.arange(len(blocks)) + len(self.penalties)
        self.block = np.append(self.block, np.repeat(numbers, sizes))
        self.penalties = np.append(self.penalties, np.ones(len(blocks)))
        self.design_effects = np.append(
            self.design_effects, [self._design_effects(block).mean() for block in blocks]
        )
        for _ in range(_MAX_STEPS):
            if self._newton_step() + sum(map(self._label_step, self.labels)) < _CONVERGED:
                break
        by_fold = zip(*map(self._derivatives, self.folds), strict=True)
        self.hessians, self.gradients = map(np.array, by_fold)

    def select(self, candidates: Design, critical_value: float) -> list[int]:
        """Forward selection among candidate rows by Rao's score test, without refitting.

            statistic = U^2 / (I * variance inflation)

        U and I are a candidate's score and information, after projecting out the model and the
        candidates already chosen. Sampling weights and clusters inflate the variance.
        """
        weighted = candidates * self.curvature
        cross = (weighted @ self.design.T).astype(np.float64)
        penalty = self.penalties[self.block]
        projection = np.linalg.solve(self.hessians.sum(axis=0) + np.diag(penalty), cross.T).T
        hessian = weighted @ candidates.T - projection @ cross.T
        information = weighted * candidates
        ridge = 1 + _JITTER * information.sum(axis=1)
        hessian[np.diag_indices_from(hessian)] += ridge
        inflation = information @ self.relative_weight / (information.sum(axis=1) + 1e-9)
        inflation = np.maximum(inflation, 1) * self._design_effects(candidates)
        gradient = self.gradients.sum(axis=0) - penalty * self.coefficients
        score = candidates @ self.score - projection @ gradient
        chosen: list[int] = []
        for _ in candidates:
            # Under half its ridge, a row is already in the model and all that is left is rounding.
            remaining = np.where(np.diagonal(hessian) > ridge / 2, np.diagonal(hessian), np.inf)
            statistics = score**2 / remaining / inflation
            best = int(np.argmax(statistics))
            if statistics[best] < critical_value:
                break
            chosen.append(best)
            sweep = hessian[best] / hessian[best, best]
            score, hessian = score - sweep * score[best], hessian - np.outer(sweep, hessian[best])
        return chosen

    def without_each_fold(self) -> Floats:
        """Coefficients without each fold k, shape (folds, coefficients), by one Newton step.

        b_k = b + (H - H_k + P)^-1 (g - g_k - P b),    P = penalties / UNDERSMOOTHING
        """
        penalty = np.maximum(self.penalties / UNDERSMOOTHING, _PENALTY_RANGE[0])[self.block]
        hessian = self.hessians.sum(axis=0) - self.hessians + np.diag(penalty)
        gradient = self.gradients.sum(axis=0) - self.gradients - penalty * self.coefficients
        return self.coefficients + np.linalg.solve(hessian, gradient[..., None])[..., 0]

    def _design_effects(self, rows: Design) -> Floats:
        """The factor by which clusters inflate the variance of each row's score."""
        if self.cluster is None:
            return np.ones(len(rows))
        factors = []
        for row in rows:
            information, score = row**2 * self.curvature, row * self.score
            # What all clusters share is a signal, and no part of the noise.
            centred = score - information * (score.sum() / (information.sum() + 1e-9))
            factors.append(self._design_effect(centred.astype(np.float64), self.cluster))
        return np.array(factors)

    def _design_effect(self, score: Floats, unit: Ints) -> float:
        """sum over units of (sum of scores)^2, over the sum of people's squared scores; >= 1."""
        by_unit, independent = totals(unit, score), score**2 @ (self.relative_weight / self.weight)
        return max(float(by_unit @ by_unit / (independent + 1e-9)), 1.0)

    def _label_step(self, labels: LabelEffects) -> float:
        length = labels.newton_step(
            self.score.astype(np.float64), self.curvature.astype(np.float64), UNDERSMOOTHING
        )
        self._evaluate(self._logit(self.coefficients))
        return length

    def _logit(self, coefficients: Floats) -> Floats:
        logit = (coefficients.astype(np.float32) @ self.design).astype(np.float64)
        return sum((it.effects[it.label] for it in self.labels), logit)

    def _evaluate(self, logit: Floats) -> None:
        """Each case's score w (t - mu) / dispersion and curvature w mu (1 - mu) / dispersion.

        The dispersion is the squared error over that of binary targets with the same means, which
        is larger by t (1 - t): a fraction is less noisy than a coin toss, and so says more.
        """
        self.logit, mean = logit, logistic(logit)
        residual, variance = self.target - mean, mean * (1 - mean)
        binary_excess = float(self.weight @ (self.target * (1 - self.target)))
        squared_error = float(self.weight @ residual**2)
        dispersion = max(squared_error / (squared_error + binary_excess + 1e-12), _MIN_DISPERSION)
        self.precision = self.weight / (dispersion if binary_excess else 1)
        self.score = (self.precision * residual).astype(np.float32)
        self.curvature = (self.precision * variance).astype(np.float32)

    def _derivatives(self, rows: slice) -> tuple[Floats, Floats]:
        """The log likelihood's negative Hessian X' diag(curvature) X and gradient X' score."""
        scaled = self.design[:, rows] * np.sqrt(self.curvature[rows])
        hessian = (scaled @ scaled.T).astype(np.float64)
        hessian[np.diag_indices_from(hessian)] *= 1 + _JITTER
        return hessian, (self.design[:, rows] @ self.score[rows]).astype(np.float64)

    def _newton_step(self) -> float:
        """Update the penalties, then the coefficients. Returns the step's squared length, s' H s.

            optimum = (H + P)^-1 (H b + g)
            penalty of a block = design effect * its degrees of freedom / |its optimum|^2

        The step is halved until the penalized loss does not rise.
        """
        hessian, gradient = self._derivatives(slice(None))
        for _ in range(3):
            penalty = self.penalties[self.block]
            covariance = np.linalg.inv(hessian + np.diag(penalty))
            optimum = covariance @ (hessian @ self.coefficients + gradient)
            degrees_of_freedom = np.bincount(self.block, 1 - penalty * np.diagonal(covariance))
            squared_size = np.bincount(self.block, optimum**2) + 1e-12
            updated = self.design_effects * degrees_of_freedom / squared_size
            self.penalties[1:] = np.clip(updated, *_PENALTY_RANGE)[1:]

        def loss(coefficients: Floats, logit: Floats) -> float:
            softplus = np.maximum(logit, 0) + np.log1p(np.exp(-np.abs(logit)))
            return float(
                self.precision @ (softplus - self.target * logit) + penalty @ coefficients**2 / 2
            )

        step, before = optimum - self.coefficients, loss(self.coefficients, self.logit)
        length = float(step @ hessian @ step)
        for _ in range(_MAX_HALVINGS):
            logit = self._logit(self.coefficients + step)
            if loss(self.coefficients + step, logit) <= before + 0.01:
                self.coefficients = self.coefficients + step
                self._evaluate(logit)
                return length
            step /= 2
        return 0.0
