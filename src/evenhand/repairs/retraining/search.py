"""Fit the candidates, one after another, and audit each on the held-out rows."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from string import ascii_uppercase

import numpy as np

from evenhand.arrays import Bools, Floats
from evenhand.errors import RepairError, SystemCallError, listed
from evenhand.inference.contrasts import DIFFERENCE, Risks
from evenhand.repairs.retraining.fitting import Retrained, constants_for, refit
from evenhand.repairs.retraining.reweighting import Reweighting
from evenhand.repairs.retraining.sample import Sample
from evenhand.schema.alternatives import Abandoned, Method
from evenhand.table.system import System, prepared

PRESENT = "present model"
MOST_REFITS = 5
"""The first goes half way. Two more are usually enough."""
MOST_CARRIED = 2 / 3
"""One candidate drops the feature that carries most, and one as many as carry this share."""
YIELD_RANGE = (0.5, 2.5)
"""Of a refit's change in the gaps over the change aimed at. Outside it, the ratio is noise."""


@dataclass(frozen=True)
class Attempt:
    """Arrays have an entry for each held-out row."""

    model: Retrained
    method: Method
    scores: Floats
    readings: Sequence[Risks]
    gaps: Floats
    """In P(adverse), of each other group against the reference."""

    @property
    def decided(self) -> Bools:
        return self.scores >= self.model.threshold

    @property
    def widest(self) -> float:
        """Over all pairs."""
        return float(np.ptp(np.append(self.gaps, 0)))


@dataclass
class Searcher:
    sample: Sample
    estimator: object
    """The user's, which is never changed."""
    max_gap: float
    adverse_rate: float | None
    attempts: list[Attempt] = field(default_factory=list)
    abandoned: list[Abandoned] = field(default_factory=list)
    cut: float = 0.5
    """The probability of the outcome at the first blind model's threshold."""

    def run(self) -> None:
        sample = self.sample
        blind = self._try(PRESENT, "present", ())
        if own := [it for it in sample.features.names if it in sample.problem.group_nodes]:
            try:
                blind = self._try(_without(own), "dropped", own)
            except SystemCallError as error:
                raise RepairError(
                    f"No alternative may read {listed(own)}. {error} Take it out of `features`, "
                    "and out of the pipeline."
                ) from error
        probability, self.cut = _calibrated(sample, blind)
        reweighting = Reweighting.fit(sample, probability, self.cut, blind.decided)
        with suppress(SystemCallError):  # `_try` has kept the reason.
            self._reweigh(blind, reweighting)
        for names in _worth_dropping(sample.features.names, own, blind.gaps, reweighting.carried):
            with suppress(SystemCallError):
                self._try(_without(names), "dropped", names)

    @property
    def safe_gap(self) -> float:
        """`max_gap` less a standard error, and at least its half: the true gap may be wider."""
        errors = self.attempts[0].readings[0].by_pair.standard_error(DIFFERENCE)[self.sample.error]
        return max(self.max_gap - float(errors.max()), self.max_gap / 2)

    def _reweigh(self, blind: Attempt, reweighting: Reweighting) -> None:
        """A secant search: an estimator yields only a part of the change that it is taught."""
        last, change, step = blind, 0 * blind.gaps, -blind.gaps / 2
        for letter in ascii_uppercase[:MOST_REFITS]:
            change, dropped = change + step, list(blind.model.constants)
            labels, factor = reweighting.training(change)
            attempt = self._try(f"reweighted {letter}", "reweighted", dropped, labels, factor)
            if attempt.widest <= self.safe_gap or not step.any():
                return
            gained = np.clip((attempt.gaps - last.gaps) @ step / (step @ step), *YIELD_RANGE)
            last, step = attempt, -attempt.gaps / gained

    def _try(
        self,
        name: str,
        method: Method,
        dropped: Sequence[str],
        labels: Bools | None = None,
        factor: Floats | float = 1.0,
    ) -> Attempt:
        try:
            model, scores = self._fit(name, dropped, labels, factor)
        except SystemCallError as error:
            self.abandoned.append(Abandoned(name, str(error)))
            raise
        sample, readings = self.sample, self.sample.risks(scores >= model.threshold)
        others = len(readings[0].comparisons.others)
        gaps = (-1) ** sample.error * readings[0].by_pair.point[sample.error, :others] @ DIFFERENCE
        if np.isnan(gaps).any():
            raise RepairError("The held-out rows do not show every group's risk. Give more rows.")
        self.attempts.append(Attempt(model, method, scores, readings, gaps))
        return self.attempts[-1]

    def _fit(
        self, name: str, dropped: Sequence[str], labels: Bools | None, factor: Floats | float
    ) -> tuple[Retrained, Floats]:
        sample, spec, columns = self.sample, self.sample.problem.spec, self.sample.features.names
        constants = constants_for(sample.features, dropped)
        table = sample.problem.table
        real = prepared(self.estimator, sample.features, table)
        features = prepared(self.estimator, real.holding(constants, columns), table)
        rows, held = np.flatnonzero(sample.fitting), np.flatnonzero(sample.share)
        labels = sample.outcome == 1 if labels is None else labels
        weight = (sample.fitting * factor)[rows]
        weight *= sample.fitting.sum() / weight.sum()
        fitted = refit(self.estimator, features.take(rows), labels[rows], weight, spec.seed)
        system = System.of(fitted)
        scores = system(features.take(held))
        if constants and not np.allclose(system(real.take(held)), scores, rtol=0, atol=1e-12):
            raise SystemCallError("The estimator does not ignore a column that never varied.")
        threshold = self._threshold(system, scores, sample.held_out[held])
        if np.ptp(1 * (scores >= threshold)) == 0 or np.isnan(scores).any():
            raise SystemCallError(
                f"At the threshold {threshold:.3g}, the model decides the same for everybody. "
                "Give another `threshold`, or an `adverse_rate`."
            )
        return Retrained(name, fitted, threshold, columns, constants, spec.reading), scores

    def _threshold(self, system: System, scores: Floats, weight: Floats) -> float:
        """All the models are adverse at one rate: `adverse_rate`, or else the present model's.

        At one threshold instead, a gap could be closed by deciding against more of every group.
        Ties are never split, so the rate is the nearest that they allow.
        """
        if self.adverse_rate is None and not self.attempts:
            given = self.sample.problem.spec.threshold
            return given if given is not None else 0.5 * (system.method == "predict_proba")
        rate = self.adverse_rate or np.average(self.attempts[0].decided, weights=weight)
        distinct, index = np.unique(scores, return_inverse=True)
        above = 1 - np.cumsum(np.bincount(index, weight))[:-1] / weight.sum()
        if not len(above):
            return float(distinct[0])
        place = np.abs(above - rate).argmin()
        return float(distinct[place : place + 2].mean())


def _without(names: Sequence[str]) -> str:
    return f"without {names[0] if len(names) == 1 else f'{len(names)} inputs'}"


def _calibrated(sample: Sample, attempt: Attempt) -> tuple[Floats, float]:
    """The scores and the threshold as probabilities (Platt 1999), which margins are not.

    The threshold stays clear of 0 and 1, since weights are divided by it.
    """
    from scipy.special import logit
    from sklearn.linear_model import LogisticRegression

    values, held = np.append(attempt.scores, attempt.model.threshold), sample.share > 0
    if System.of(attempt.model.estimator).method == "predict_proba":
        values = logit(np.clip(values, 1e-4, 1 - 1e-4))
    values = (values[:, None] - values.mean()) / values.std()
    weight = (sample.held_out * sample.recorded)[held]
    fit = LogisticRegression().fit(values[:-1], sample.outcome[held], weight / weight.mean())
    calibrated = fit.predict_proba(values)[:, 1]
    return calibrated[:-1], float(np.clip(calibrated[-1], 0.01, 0.99))


def _worth_dropping(
    names: Sequence[str], own: Sequence[str], gaps: Floats, carried: Floats
) -> list[list[str]]:
    """By their share of the widest gap. The group's `own` columns go too, and one feature stays."""
    widest = np.abs(gaps).argmax()
    share = carried[widest] * np.sign(gaps[widest])
    order = [it for it in np.argsort(-share) if names[it] not in own][:-1]
    order = [it for it in order if share[it] > 0]
    enough = np.searchsorted(np.cumsum(share[order]), MOST_CARRIED * share[order].sum()) + 1
    counts = sorted({1, int(enough)}) if order else []
    return [[*own, *(names[it] for it in order[:count])] for count in counts]
