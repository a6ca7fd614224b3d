"""Ridge-penalized logistic regression, with one penalty for each block of coefficients.

    eta_i = x_i' b + sum over random intercepts of u[cell_i]
    minimize  sum_i w_i [log(1 + exp(eta_i)) - t_i eta_i] / dispersion + (b' P b + penalty u'u) / 2

The targets t may be fractions (quasi-likelihood). Each penalty maximizes the marginal likelihood
(MacKay 1992), so a useless block shrinks to nothing.
"""

from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray

from evenhand.arrays import Floats, Ints, divide, totals
from evenhand.learners.logistic import logistic
from evenhand.learners.smooth.intercepts import Grid, Intercepts, cell_count
from evenhand.learners.training import Training

Design = NDArray[np.float32]
"""Shape (coefficients, cases): the transposed design matrix, or some of its rows."""

UNDERSMOOTHING = 5
"""An outcome regression's penalties are the best ones for prediction, divided by this. The
simulated world "30 weak confounders" needs it."""

_PENALTY_RANGE = (0.01, 1e5)
"""A prior standard deviation of a standardized coefficient from 10 down to nothing."""
_INTERCEPT_PENALTY_RANGE = (0.25, 1e5)
"""Of a cell's log odds, from 2. The design effect multiplies both ends."""
_MIN_DISPERSION = 0.05
"""A fraction that is fitted almost exactly counts for at most 20 binary observations."""
_MAX_STEPS, _MAX_HALVINGS = 20, 12
_CONVERGED = 3
"""A step's squared length in standard errors. What is left after it is of second order."""
_CONVERGED_SHARE = 0.02
"""Of the random intercepts' degrees of freedom, which are the squared length of their own noise.
Overlapping grids converge slowly, and steps that are this short beside the noise gain nothing."""
_CURVATURE_DRIFT = 0.2
"""The Hessian is kept until some case's curvature has moved by this share (the chord method). The
scores are always fresh, so the optimum is the same."""
_MAX_LEVERAGE = 0.9
"""The leverages under several random intercepts are added, and so could pass 1."""
_JITTER = 1e-5
"""Relative, on the Hessian's diagonal: more than single precision loses, so it stays definite."""


class PenalizedLogistic:
    """A fit that starts from an intercept and grows by blocks and by random intercepts."""

    def __init__(self, training: Training) -> None:
        self.training = training
        mean = (training.weight @ training.target + 0.5) / (training.weight.sum() + 1)
        self.design: Design = np.ones((1, len(training.target)), np.float32)
        self.coefficients: Floats = np.log([mean / (1 - mean)])
        self.block: Ints = np.zeros(1, np.int64)
        """Of each coefficient."""
        self.penalties: Floats = np.array(_PENALTY_RANGE[:1])
        self.design_effects: Floats = np.ones(1)
        """Of each block, like `penalties`."""
        self.intercepts: dict[Intercepts, Ints] = {}
        """Each set of random intercepts, with the cell of each case."""
        self.curvature: Design = np.zeros(len(training.target), np.float32)
        self._evaluate(np.full(len(training.target), self.coefficients[0]))
        self._losses = _log_losses(training.target, self.logit)

    def add_blocks(self, blocks: list[Design]) -> None:
        sizes = [len(block) for block in blocks]
        known, self.design = len(self.design), np.concatenate([self.design, *blocks])
        if (old := self.__dict__.pop("hessian", None)) is not None and sum(sizes) < known:
            new = (self.design[known:] * self.curvature) @ self.design.T
            corner = new[:, known:] * (1 + _JITTER * np.eye(len(new)))
            self.hessian = np.block([[old, new[:, :known].T], [new[:, :known], corner]])
        self.coefficients = np.append(self.coefficients, np.zeros(sum(sizes)))
        numbers = np.arange(len(blocks)) + len(self.penalties)
        self.block = np.append(self.block, np.repeat(numbers, sizes))
        self.penalties = np.append(self.penalties, np.ones(len(blocks)))
        self.design_effects = np.append(
            self.design_effects, [self._design_effects(block).mean() for block in blocks]
        )

    def add_intercepts(self, grid: Grid, cell: Ints) -> None:
        added = Intercepts(grid, np.zeros(cell_count(grid)))
        if (cluster := self.training.cluster) is not None:
            unit = np.unique(cluster * len(added.effects) + cell, return_inverse=True)[1]
            added.design_effect = self._design_effect(self.score.astype(np.float64), unit)
            added.penalty = added.design_effect
        self.intercepts[added] = cell

    def optimize(self, tune_penalties: bool = True) -> None:
        """Newton's method. Several sets of random intercepts take turns (backfitting)."""
        for _ in range(_MAX_STEPS):
            turns: list[Intercepts | None] = [*self.intercepts] or [None]
            length = sum(self._newton_step(it, tune_penalties) for it in turns)
            if length < _CONVERGED + _CONVERGED_SHARE * sum(self._freedom().values()):
                break

    def undersmooth(self) -> None:
        """Refit under the eased penalties."""
        self.penalties = np.maximum(self.penalties / UNDERSMOOTHING, _PENALTY_RANGE[0])
        for it in self.intercepts:
            least = it.design_effect * _INTERCEPT_PENALTY_RANGE[0]
            it.penalty = max(it.penalty / UNDERSMOOTHING, least)
        self.optimize(tune_penalties=False)

    def select(self, candidates: Design, critical_value: float) -> list[int]:
        """Forward selection among candidate rows by Rao's score test, without refitting.

            statistic = U^2 / (I * variance inflation)

        U and I are a candidate's score and information, after projecting out the model and the
        candidates already chosen. Sampling weights and clusters inflate the variance.
        """
        weighted = candidates * self.curvature
        cross = (weighted @ self.design.T).astype(np.float64)
        penalty = self.penalties[self.block]
        projection = np.linalg.solve(self.hessian + np.diag(penalty), cross.T).T
        hessian = weighted @ candidates.T - projection @ cross.T
        information = weighted * candidates
        ridge = 1 + _JITTER * information.sum(axis=1)
        hessian[np.diag_indices_from(hessian)] += ridge
        inflation = information @ self.training.relative_weight / (information.sum(axis=1) + 1e-9)
        inflation = np.maximum(inflation, 1) * self._design_effects(candidates)
        gradient = self.gradient - penalty * self.coefficients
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

    def held_out_shift(self) -> Floats:
        """How each case's log odds change when its unit is left out of the fit, shape (cases,).

            shift_i = -d_i / (1 - leverage),    d_i = x_i' (H + P)^-1 g
            leverage = sum h_j d_j^2 / sum s_j d_j    over the unit's cases j

        g is the unit's gradient, s the scores and h the curvatures. For one person this is the
        one-step leave-one-out formula (Pregibon 1981; Rad and Maleki 2020). For a cluster it is an
        exact line search along the same direction. The finest random intercepts are eliminated
        exactly, and any others are taken as orthogonal to the rest.
        """
        score, curvature = self.score.astype(np.float64), self.curvature.astype(np.float64)
        diagonals, freedom = self._diagonals(), self._freedom()
        design, hessian = self.design, self.hessian + np.diag(self.penalties[self.block])
        if diagonals:
            finest = max(diagonals, key=freedom.__getitem__)
            cross = self._cross_hessian(finest)
            means = cross / diagonals[finest]
            design = design - means.astype(np.float32).take(self.intercepts[finest], axis=1)
            hessian = hessian - means @ cross.T
        # H^-1 = R' R, which unlike H^-1 itself is well enough conditioned for single precision.
        whitened = np.linalg.inv(np.linalg.cholesky(hessian)).astype(np.float32) @ design
        if (cluster := self.training.cluster) is None:
            variance = np.einsum("ji,ji->i", whitened, whitened).astype(np.float64)
            for it, cell in self.intercepts.items():
                variance += 1 / diagonals[it][cell]
            change, leverage = (variance * it / self.training.people for it in (score, curvature))
        else:
            change = np.zeros(len(score))
            for row in whitened:
                change += row * totals(cluster, row * score)[cluster]
            for it, cell in self.intercepts.items():
                pair = np.unique(cluster * len(it.effects) + cell, return_inverse=True)[1]
                change += totals(pair, score)[pair] / diagonals[it][cell]
            sums = totals(cluster, curvature * change**2), totals(cluster, score * change)
            leverage = divide(*sums, otherwise=0.0)[cluster]
        return divide(-change, 1 - np.clip(leverage, 0, _MAX_LEVERAGE))

    def _diagonals(self) -> dict[Intercepts, Floats]:
        """Of the penalized Hessian, for each set of random intercepts."""
        return {
            it: totals(cell, self.curvature.astype(np.float64), len(it.effects)) + it.penalty
            for it, cell in self.intercepts.items()
        }

    def _freedom(self) -> dict[Intercepts, float]:
        """The effective number of effects in each set, were it alone."""
        return {it: float(np.sum(1 - it.penalty / each)) for it, each in self._diagonals().items()}

    def _design_effects(self, rows: Design) -> Floats:
        """The factor by which clusters inflate the variance of each row's score."""
        if (cluster := self.training.cluster) is None:
            return np.ones(len(rows))
        factors = []
        for row in rows:
            information, score = row**2 * self.curvature, row * self.score
            # What all clusters share is a signal, and no part of the noise.
            centred = score - information * (score.sum() / (information.sum() + 1e-9))
            factors.append(self._design_effect(centred.astype(np.float64), cluster))
        return np.array(factors)

    def _design_effect(self, score: Floats, unit: Ints) -> float:
        """sum over units of (sum of scores)^2, over the sum of people's squared scores; >= 1."""
        by_unit = totals(unit, score)
        independent = score**2 @ (self.training.relative_weight / self.training.weight)
        return max(float(by_unit @ by_unit / (independent + 1e-9)), 1.0)

    def _evaluate(self, logit: Floats) -> None:
        """Each case's score w (t - mu) / dispersion and curvature w mu (1 - mu) / dispersion.

        The dispersion is the squared error over that of binary targets with the same means, which
        is larger by t (1 - t): a fraction is less noisy than a coin toss, and so says more.
        """
        target, weight = self.training.target, self.training.weight
        self.logit, mean = logit, logistic(logit)
        residual, variance = target - mean, mean * (1 - mean)
        binary_excess = float(weight @ (target * (1 - target)))
        squared_error = float(weight @ residual**2)
        self.loss = squared_error + binary_excess + 1e-12
        dispersion = max(squared_error / self.loss, _MIN_DISPERSION)
        self.precision = weight / (dispersion if binary_excess else 1)
        self.score = (self.precision * residual).astype(np.float32)
        curvature = (self.precision * variance).astype(np.float32)
        if (np.abs(curvature - self.curvature) > _CURVATURE_DRIFT * curvature).any():
            self.curvature = curvature
            self.__dict__.pop("hessian", None)

    @cached_property
    def hessian(self) -> Floats:
        """X' diag(curvature) X: of the loss without its penalty, until the fit next changes."""
        scaled = self.design * np.sqrt(self.curvature)
        hessian = (scaled @ scaled.T).astype(np.float64)
        hessian[np.diag_indices_from(hessian)] *= 1 + _JITTER
        return hessian

    @property
    def gradient(self) -> Floats:
        """X' score: of the log likelihood."""
        return (self.design @ self.score).astype(np.float64)

    def _cross_hessian(self, intercepts: Intercepts) -> Floats:
        """Between the coefficients and some random intercepts, shape (coefficients, cells)."""
        cell, curvature = self.intercepts[intercepts], self.curvature.astype(np.float64)
        return np.array(
            [totals(cell, row * curvature, len(intercepts.effects)) for row in self.design]
        )

    def _newton_step(self, intercepts: Intercepts | None, tune_penalties: bool) -> float:
        """A joint step in the coefficients and one set of intercepts. Returns its squared length.

        The step is halved until the penalized loss does not rise, so no fit can diverge.
        """
        optimum, best_effects = self._optimum(intercepts, tune_penalties)
        step, penalty = optimum - self.coefficients, self.penalties[self.block]
        change = (step.astype(np.float32) @ self.design).astype(np.float64)
        effects, effects_step, effects_penalty = np.zeros(0), np.zeros(0), 0.0
        if intercepts is not None:
            effects, effects_penalty = intercepts.effects, intercepts.penalty
            effects_step = best_effects - effects
            change += effects_step[self.intercepts[intercepts]]

        def loss(size: float, by_case: Floats) -> float:
            ridge = penalty @ (self.coefficients + size * step) ** 2
            ridge += effects_penalty * np.sum((effects + size * effects_step) ** 2)
            return float(self.precision @ by_case + ridge / 2)

        before, length = loss(0, self._losses), float(self.curvature @ change**2)
        for size in 0.5 ** np.arange(_MAX_HALVINGS):
            logit = self.logit + size * change
            losses = _log_losses(self.training.target, logit)
            if loss(size, losses) <= before + 0.01:
                self._losses = losses
                self.coefficients = self.coefficients + size * step
                effects += size * effects_step
                self._evaluate(logit)
                return length
        return 0.0

    def _optimum(
        self, intercepts: Intercepts | None, tune_penalties: bool
    ) -> tuple[Floats, Floats]:
        """The coefficients b and effects u that minimize the quadratic approximation of the loss.

            [H + P   B] [b]   [r]                b = (H + P - B D^-1 B')^-1 (r - B D^-1 q)
            [B'      D] [u] = [q]    so that     u = D^-1 (q - B' b)

        D is diagonal, so the cost is linear in the number of cells. Tuning updates the penalties
        twice, with the degrees of freedom multiplied by the design effect.
        """
        cross, diagonal, q = np.zeros((len(self.block), 0)), np.zeros(0), np.zeros(0)
        r = self.hessian @ self.coefficients + self.gradient
        if intercepts is not None:
            cell, effects = self.intercepts[intercepts], intercepts.effects
            cross = self._cross_hessian(intercepts)
            diagonal = cross[0]
            q = diagonal * effects + self.coefficients @ cross
            q += totals(cell, self.score.astype(np.float64), len(effects))
            r += cross @ effects
        for updates_left in reversed(range(3 if tune_penalties else 1)):
            penalty = self.penalties[self.block]
            inverse = 1 / (diagonal + (intercepts.penalty if intercepts else 0))
            means = cross * inverse
            covariance = np.linalg.inv(self.hessian + np.diag(penalty) - means @ cross.T)
            b = covariance @ (r - means @ q)
            u = inverse * (q - b @ cross)
            if not updates_left:
                break
            freedom = totals(self.block, 1 - penalty * np.diagonal(covariance))
            sizes = (totals(self.block, it**2) for it in (b, self.coefficients))
            updated = _mackay(self.design_effects * freedom, *sizes)
            self.penalties[1:] = np.clip(updated, *_PENALTY_RANGE)[1:]
            if (it := intercepts) is not None:
                freedom = diagonal @ inverse - it.penalty * np.sum(covariance * (means @ means.T))
                updated = _mackay(freedom, u @ u, it.effects @ it.effects)
                it.penalty = it.design_effect * float(np.clip(updated, *_INTERCEPT_PENALTY_RANGE))
        return b, u


def _log_losses(target: Floats, logit: Floats) -> Floats:
    """log(1 + exp(logit)) - target * logit, without overflow."""
    return np.asarray(np.maximum(logit, 0) + np.log1p(np.exp(-np.abs(logit))) - target * logit)


def _mackay(freedom: ArrayLike, proposed: ArrayLike, current: ArrayLike) -> Floats:
    """penalty = degrees of freedom / squared size of a block (MacKay 1992).

    Where a rule is noiseless the quadratic approximation is poor, and may propose to erase a block
    that the fit needs. So the size is at least half of the current one. The penalty then costs the
    current fit at most 4 for each degree of freedom, and cannot push it far uphill.
    """
    return divide(freedom, np.maximum(proposed, np.divide(current, 4)) + 1e-12)
