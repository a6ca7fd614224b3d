"""How strong a hidden cause would have to be to change a verdict.

In the marginal sensitivity model (Tan 2006), it changes the odds of being in an arm by a factor of
at most gamma. With m the outcome regression, the risk of those outside the arm then lies between

    max(m / gamma, 1 - gamma (1 - m))    and    min(gamma m, 1 - (1 - m) / gamma)

The bounds are these, averaged over the people outside the arm, one intervention at a time.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from evenhand.arrays import Bools, Floats, divide, totals
from evenhand.estimate.aipw import Aipw
from evenhand.estimate.estimand import Intervention
from evenhand.estimate.nuisances import Nuisances
from evenhand.estimate.solution import Fit, Solution
from evenhand.inference.contrasts import Comparisons, Risks, difference_limits
from evenhand.inference.estimate import Estimate, plus_four
from evenhand.inference.verdict import Judgement, joint_level, surely_inside, surely_outside
from evenhand.learners.fitter import Fitter, Probabilities
from evenhand.progress import track
from evenhand.schema.audit import ERRORS, SensitivityPoint
from evenhand.table.cases import OUTCOME
from evenhand.table.merging import merge

LARGEST_GAMMA = 100.0
_BINS = 200
"""Of m. The bounds are piecewise linear in m, so only the bin that holds a kink is inexact."""
_ROUNDING = 1e-12
_TENTHS = np.linspace(0, 1, 11)
_CURVE = (1.0, 1.1, 1.2, 1.35, 1.5, 1.75, 2.0, 2.5, 3.0, 4.0, 5.0, 7.0, 10.0)


@dataclass(frozen=True)
class _Untreated:
    """One population's people outside an arm, by error, row and bin of m."""

    risks: Estimate
    share: Floats
    m: Floats

    @staticmethod
    def of(nuisances: Nuisances, fit: Fit, key: str) -> "_Untreated":
        sizes = fit.risks.effective_size
        binned = [
            _binned(nuisances, *each, key) for each in zip(fit.estimators, sizes, strict=True)
        ]
        share, moment = np.stack(binned, axis=1)
        # Each row needs only the bins that hold some of it.
        used = np.argsort(share == 0, kind="stable")[..., : np.count_nonzero(share, axis=-1).max()]
        share, moment = (np.take_along_axis(it, used, axis=-1) for it in (share, moment))
        return _Untreated(fit.risks, share, divide(moment, share, otherwise=0.0))

    def bounds(self, gammas: Floats) -> Estimate:
        """Shape (gammas, errors, rows)."""
        m, gamma = np.array([self.m, 1 - self.m])[:, None], gammas[:, None, None, None]
        by_ratio, by_complement = m * (1 - 1 / gamma), (1 - m) * (gamma - 1)
        down, up = np.vecdot(self.share, np.minimum(by_ratio, by_complement))
        # Where a bound moves faster than m, it magnifies the sampling error of m.
        derivative = np.where(by_ratio < by_complement - _ROUNDING, 1 / gamma - 1, gamma - 1)
        factor = np.concatenate(np.maximum(1 + np.vecdot(self.share, derivative), 1), axis=-1)
        risks, each_gamma = self.risks, np.ones((len(gammas), 1, 1))
        return Estimate(
            point=risks.point * each_gamma,
            lower=(risks.lower - down).clip(0, 1),
            upper=(risks.upper + up).clip(0, 1),
            covariance=risks.covariance * factor[..., None, :] * factor[..., None],
            effective_size=risks.effective_size * each_gamma,
            degrees_of_freedom=risks.degrees_of_freedom * each_gamma,
        )


def _binned(nuisances: Nuisances, estimator: Aipw, sizes: Floats, key: str) -> Floats:
    """Each bin's share of the population outside the arm, and that share times its risk."""
    place = [it.key for it in estimator.estimand.interventions].index(key)
    rows, population = len(sizes), 0.0
    by_bin = np.zeros((2, _BINS * rows))
    for run, batch in nuisances.parts(estimator.estimand.population.arms):
        steps, weight = estimator.weights(batch), nuisances.fitter.weight[run]
        adverse = plus_four(estimator.predictions(batch)[place], sizes[:, None])
        m = 1 - adverse if estimator.estimand.outcome else adverse
        outside = steps[place + 1].retained * ((1 - steps[place + 1].propensity) * weight)
        bins = np.minimum(m * _BINS, _BINS - 1).astype(int) + _BINS * np.arange(rows)[:, None]
        amounts = np.broadcast_arrays(outside, outside * m)
        by_bin += [totals(bins.ravel(), it.ravel(), _BINS * rows) for it in amounts]
        population += (weight * steps[0].weight).sum()
    return divide(by_bin, population, otherwise=0.0).reshape(2, -1, _BINS)


@dataclass(frozen=True)
class SensitivityModel:
    comparisons: Comparisons
    populations: Sequence[_Untreated]

    @staticmethod
    def of(nuisances: Nuisances, solution: Solution, key: str) -> "SensitivityModel":
        """For a hidden cause of the group or of the outcome, by its key."""
        populations = [_Untreated.of(nuisances, fit, key) for fit in solution.fits]
        return SensitivityModel(solution.risks.comparisons, populations)

    def bounds(self, gammas: Floats) -> Risks:
        """With a leading axis for the gammas."""
        return Risks.of(self.comparisons, [it.bounds(gammas) for it in self.populations])

    def tipping_gammas(
        self, judgement: Judgement, gap: tuple[int, int] | None
    ) -> tuple[float | None, float | None]:
        """The greatest gamma at which the verdict holds, and that at which an interval omits 0.

        `gap` is the place of that interval's error and pair. Both are found at once, to half a per
        cent. Each is None if it is beyond `LARGEST_GAMMA`, or if there is nothing to undo.
        """
        # Each round cuts both brackets into ten on a log scale, and 100 ** 0.001 is 1.005.
        holds, tips = np.ones((2, 1)), np.full((2, 1), LARGEST_GAMMA)
        counted, steps = self._pairs_that_count(judgement), len(_TENTHS) - 1
        standard = judgement.standard
        found = np.array([judgement.verdict != "inconclusive", gap is not None])
        for _ in range(3):
            if not found.any():
                break
            gammas = holds * (tips / holds) ** _TENTHS
            risks = self.bounds(gammas[found, 1:].ravel())
            stands = np.ones((2, steps), bool)
            if found[0]:
                by_pair = risks.by_pair.at(slice(steps), counted)
                stands[0] = _verdict_stands(by_pair, judgement, joint_level(risks, standard))
            if found[1] and gap:
                by_pair = risks.by_pair.at(slice(-steps, None), *gap)
                low, high = difference_limits(by_pair, standard.level)
                stands[1] = (low > 0) | (high < 0)
            found &= ~stands.all(axis=1)
            last = stands.argmin(axis=1)[:, None]
            holds, tips = (np.take_along_axis(gammas, last + it, axis=1) for it in (0, 1))
        verdict, erasing = (round(holds.item(i), 2) if found[i] else None for i in (0, 1))
        return verdict, erasing

    def _pairs_that_count(self, judgement: Judgement) -> Bools:
        """Those that carry the verdict, shape (errors, pairs)."""
        groups, errors = self.comparisons.groups, judgement.standard.errors
        return np.array(
            [
                [
                    error in errors
                    and judgement.on(groups[a], groups[b], error).verdict == judgement.verdict
                    for a, b in self.comparisons.pairs.tolist()
                ]
                for error in ERRORS
            ]
        )

    def curve(self, level: float) -> tuple[SensitivityPoint, ...]:
        low, high = difference_limits(self.bounds(np.array(_CURVE)).by_pair, level)
        groups = self.comparisons.groups
        return tuple(
            SensitivityPoint(gamma, groups[group], error, low.item(g, e, p), high.item(g, e, p))
            for g, gamma in enumerate(_CURVE)
            for e, error in enumerate(ERRORS)
            for p, group in enumerate(self.comparisons.others)
        )


def _verdict_stands(by_pair: Estimate, judgement: Judgement, level: float) -> Bools:
    """For each gamma, from the pairs that carry the verdict, shape (gammas, pairs, 2)."""
    if judgement.verdict == "violated":
        return np.asarray(surely_outside(by_pair, judgement.standard, level).any(axis=1))
    return np.asarray(surely_inside(by_pair, judgement.standard).all(axis=1))


def measured_gammas(
    nuisances: Nuisances, intervention: Intervention, covariates: Sequence[str]
) -> dict[str, float]:
    """The factor by which each covariate changes the odds, for all but one person in twenty.

    The fits are smooth: the noise of cell means would pass for strength.
    """
    if not covariates:
        return {}
    key, history, cases = intervention.key, intervention.history, nuisances.training.cases
    columns = {it: cases.columns[it] for it in (*history, key)}
    weight = nuisances.measurement.fitting_weight(nuisances.training) if OUTCOME in columns else 1.0
    cases = replace(cases, columns=columns).reweighted(nuisances.fitter.scale * weight)
    if not cases.weight.any():
        return {}
    fitter = Fitter(merge([cases.take(cases.weight > 0)]), nuisances.fitter.seed, counting=False)
    value = fitter.cases[key].astype(int)

    def log_odds(model: Probabilities) -> Floats:
        own = np.clip(model(fitter.cases, {})[value, np.arange(len(value))], 1e-3, 1 - 1e-3)
        return np.asarray(np.log(own / (1 - own)))

    with_all = fitter.probabilities(key, history)
    full, gammas = log_odds(with_all), {}
    for covariate in track(covariates, "Weighing the covariates"):
        others = [it for it in history if it != covariate]
        change = np.abs(full - log_odds(fitter.probabilities(key, others, like=with_all)))
        most = np.quantile(change, 0.95, weights=fitter.weight, method="inverted_cdf")
        gammas[covariate] = float(np.exp(most))
    return gammas
