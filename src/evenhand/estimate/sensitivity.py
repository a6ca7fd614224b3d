"""How strong a hidden cause would have to be to change a verdict (Tan 2006).

Let it change the odds of the outcome, or of the group, by a factor of at most G. The risk of those
outside an arm then lies between max(m / G, 1 - G (1 - m)) and min(G m, 1 - (1 - m) / G).
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Literal

import numpy as np

from evenhand.arrays import Floats, divide, totals
from evenhand.estimate.sequential import Sequential
from evenhand.estimate.study import Study
from evenhand.estimate.weighting import Step
from evenhand.inference.rates import Rates, smoothed
from evenhand.inference.verdict import Risks, is_sure
from evenhand.learners.fitter import Fitter, Probabilities
from evenhand.progress import track
from evenhand.schema.audit import (
    ERRORS,
    Error,
    Sensitivity,
    SensitivityPoint,
    Standard,
    Verdict,
)
from evenhand.table.cases import GROUP, OUTCOME
from evenhand.table.merging import merge

STRONGEST = 100.0
MOST_BENCHMARKS = 20
_BINS = 200
_ROUNDING = 1e-12
_TENTHS = np.linspace(0, 1, 11)
_CURVE = (1.0, 1.1, 1.2, 1.35, 1.5, 1.75, 2.0, 2.5, 3.0, 4.0, 5.0, 7.0, 10.0)


@dataclass(frozen=True)
class Exposure:
    """The population's share outside an arm, by error, group and bin of the expected risk m."""

    rates: Rates
    share: Floats
    expected: Floats

    @staticmethod
    def of(
        study: Study, fitted: Sequence[Sequential], risks: Risks, errors: Sequence[Error], key: str
    ) -> "Exposure":
        binned = [_binned(study, fitted[ERRORS.index(it)], risks[it].size, key) for it in errors]
        share, moment = np.stack(binned, axis=1)
        # Each group needs only the bins that hold some of it.
        used = np.argsort(share == 0, kind="stable")[..., : np.count_nonzero(share, axis=-1).max()]
        share, moment = (np.take_along_axis(it, used, axis=-1) for it in (share, moment))
        rates = Rates.stack([risks[error] for error in errors])
        return Exposure(rates, share, divide(moment, share, otherwise=0.0))

    def widened(self, strengths: Floats) -> Rates:
        """With a leading axis for the strengths."""
        m = np.array([self.expected, 1 - self.expected])[:, None]
        strength = strengths[:, None, None, None]
        by_ratio, by_complement = m * (1 - 1 / strength), (1 - m) * (strength - 1)
        down, up = np.vecdot(self.share, np.minimum(by_ratio, by_complement))
        # Where a bound moves faster than m, it magnifies the sampling error of m.
        slope = np.where(by_ratio < by_complement - _ROUNDING, 1 / strength - 1, strength - 1)
        stretch = np.concatenate(np.maximum(1 + np.vecdot(self.share, slope), 1), axis=-1)
        return replace(
            self.rates,
            lower=np.clip(self.rates.lower - down, 0, 1),
            upper=np.clip(self.rates.upper + up, 0, 1),
            covariance=self.rates.covariance * stretch[..., None, :] * stretch[..., None],
        )

    def tipping_strength(self, verdict: Verdict, standard: Standard) -> float | None:
        """The greatest strength up to which the verdict holds, to half a per cent."""
        holds, tips = 1.0, STRONGEST
        for _ in range(3):
            strengths = holds * (tips / holds) ** _TENTHS
            stands = is_sure(verdict, self.widened(strengths[1:]), standard)
            if stands.all():
                return None
            holds, tips = strengths[stands.argmin() :][:2].tolist()
        return round(holds, 2)

    def curve(
        self, groups: Sequence[str], reference: int, level: float
    ) -> tuple[SensitivityPoint, ...]:
        """For an exposure of both errors."""
        least = self.widened(np.array(_CURVE)).limits(level).least_difference
        return tuple(
            SensitivityPoint(
                strength,
                group,
                error,
                float(each[index, reference]),
                float(-each[reference, index]),
            )
            for strength, by_error in zip(_CURVE, least, strict=True)
            for error, each in zip(ERRORS, by_error, strict=True)
            for index, group in enumerate(groups)
            if index != reference
        )


def _binned(study: Study, fitted: Sequential, sizes: Floats, key: str) -> Floats:
    """Each bin's share of the population outside the arm, and that share times its risk."""
    place = [step.key for step in fitted.weighting.steps].index(key)
    weights, weight = fitted.weighting(study.batch)[place + 1], study.fits.weight
    adverse = smoothed(fitted.expectations(study.batch)[place], sizes[:, None])
    expected = 1 - adverse if fitted.weighting.outcome else adverse
    outside = weights.arriving * (1 - weights.chance) * (weight / weight.sum())
    bins = np.minimum(expected * _BINS, _BINS - 1).astype(int)
    bins += _BINS * np.arange(study.groups)[:, None]
    amounts = np.broadcast_arrays(outside, outside * expected)
    by_bin = [totals(bins.ravel(), it.ravel(), _BINS * study.groups) for it in amounts]
    return np.reshape(by_bin, (2, -1, _BINS))


def sensitivity(
    study: Study,
    fitted: Sequence[Sequential],
    risks: Risks,
    verdict: Verdict,
    standard: Standard,
    curve_against: int | None,
) -> tuple[Sensitivity, ...]:
    """`curve_against` is the reference group, where the curve and the benchmarks are wanted."""
    question, found = study.question, []
    causes: dict[Literal["outcome", "group"], str] = {"outcome": OUTCOME, "group": GROUP}
    steps = {step.key: step for step in fitted[0].weighting.steps}
    for cause, key in causes.items():
        name = question.group if key == GROUP else question.outcome or "the outcome"
        subject = f"A hidden cause of both {name} and {question.decision}"
        if key not in steps:
            found.append(
                Sensitivity(cause, None, f"{subject} cannot change the verdict on a forecast.")
            )
            continue
        exposure = cache(partial(Exposure.of, study, fitted, risks, key=key))
        strength = None
        if verdict != "inconclusive":
            strength = exposure(standard.errors).tipping_strength(verdict, standard)
        if strength is not None:
            said = f"would have to change the odds of {name} {strength:g}-fold to undo the verdict"
        elif verdict == "inconclusive":
            said = "could only add to the doubt"
        else:
            said = f"would not undo the verdict even if it changed the odds {STRONGEST:g}-fold"
        entry = Sensitivity(cause, strength, f"{subject} {said}.")
        if curve_against is not None:
            curve = exposure(ERRORS).curve(study.dataset.groups, curve_against, standard.level)
            entry = _beside(replace(entry, curve=curve), _measured_strengths(study, steps[key]))
        found.append(entry)
    return tuple(found)


def _beside(entry: Sensitivity, measured: dict[str, float]) -> Sensitivity:
    if entry.strength is None or not measured:
        return replace(entry, measured=measured)
    name = max(measured, key=measured.__getitem__)
    versus = "is stronger than that" if measured[name] > entry.strength else "falls short of that"
    said = f"The strongest measured one, {name}, {versus} at {measured[name]:.2f}-fold."
    return replace(entry, measured=measured, statement=f"{entry.statement} {said}")


def _measured_strengths(study: Study, step: Step) -> dict[str, float]:
    """The factor by which each covariate changes the odds, for all but one person in twenty.

    The fits are smooth: the noise of cell means would pass for strength.
    """
    covariates = [key for key in step.given if key not in (GROUP, OUTCOME)][:MOST_BENCHMARKS]
    cases = study.fits.cases
    columns = {key: cases.columns[key] for key in (*step.given, step.key)}
    weighted = study.verification.factor(study.batch) if OUTCOME in columns else 1.0
    cases = replace(cases, columns=columns).reweighted(study.fits.scale * weighted)
    if not covariates or not cases.weight.any():
        return {}
    fits = Fitter(merge([cases.take(cases.weight > 0)]), seed=study.fits.seed, counting=False)
    value = fits.cases[step.key].astype(int)

    def log_odds(fitted: Probabilities) -> Floats:
        chances = fitted(fits.cases, {})
        own = np.clip(chances[value, np.arange(len(value))], 1e-3, 1 - 1e-3)
        odds: Floats = np.log(own / (1 - own))
        return odds

    with_all = fits.probabilities(step.key, step.given)
    full, strengths = log_odds(with_all), {}
    for covariate in track(covariates, "Weighing the covariates"):
        others = [key for key in step.given if key != covariate]
        change = np.abs(full - log_odds(fits.probabilities(step.key, others, like=with_all)))
        most = np.quantile(change, 0.95, weights=fits.weight, method="inverted_cdf")
        strengths[covariate] = float(np.exp(most))
    return strengths
