"""Fit the candidates, one after another, and audit each on the held-out rows."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from string import ascii_uppercase

import numpy as np

from evenhand.arrays import Bools, Floats
from evenhand.audits.system import DecidingSystem
from evenhand.errors import RepairError, SystemCallError, listed
from evenhand.inference.contrasts import DIFFERENCE, Risks
from evenhand.inference.tabulate import Component
from evenhand.repairs.retraining.fitting import Retrained, constants_for, refit
from evenhand.repairs.retraining.reweighting import Reweighting
from evenhand.repairs.retraining.sample import Sample
from evenhand.repairs.table.reweighing import LEAST_SHARE_SAVED
from evenhand.schema.alternatives import Abandoned, Method
from evenhand.table.features import Features
from evenhand.table.system import System, prepared

PRESENT = "present model"
MOST_REFITS = 5
"""With the present model and two that drop inputs, that is 8 fits to Fairlearn's 20 or more. The
first goes half way."""
MOST_CARRIED = 2 / 3
"""A convention. One candidate drops the largest input, and one as many as carry this share."""
YIELD_RANGE = (0.5, 2.5)
"""Of a refit's change in the gaps over the change taught. A secant step is unbounded where that is
near 0, so it is kept within about a factor of 2 of the plain step."""
LEAST_STEP = 5e-4
"""Gaps are shown to a tenth of a point, so half of that is not worth a fit."""
SHARE_ERROR = 0.1
"""Of the gap: draws that add less than this to a share's standard error will do for ranks."""


class UselessModelError(SystemCallError):
    """A candidate was fitted, and its decisions tell too little of the outcome."""


@dataclass(frozen=True)
class Attempt:
    """Arrays have an entry for each held-out row."""

    model: Retrained
    method: Method
    scores: Floats
    readings: Sequence[Risks]
    gaps: Floats
    """In P(adverse), of each other group against the reference."""
    saving: float
    """The covariance of its decisions with the outcome: 0 for a coin, and less if turned round."""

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
        blind = self._try(PRESENT, "present", (), is_optional=False)
        if own := [it for it in sample.features.names if it in sample.problem.group_nodes]:
            try:
                blind = self._try(_without(own), "dropped", own, is_optional=False)
            except SystemCallError as error:
                raise RepairError(
                    f"No alternative may read {listed(own)}. {error} Take it out of `features`, "
                    "and out of the pipeline."
                ) from error
        probability, self.cut = _calibrated(sample, blind)
        with suppress(SystemCallError):  # `_try` has kept the reason.
            self._reweigh(blind, Reweighting.fit(sample, probability, self.cut))
        for names in _worth_dropping(self._carried(blind), own, len(sample.features.names)):
            with suppress(SystemCallError):
                self._try(_without(names), "dropped", names)

    @cached_property
    def standard_error(self) -> float:
        """Of the present model's least certain gap."""
        errors = self.attempts[0].readings[0].by_pair.standard_error(DIFFERENCE)
        return float(errors[self.sample.error].max())

    @property
    def aim(self) -> float:
        """`max_gap` less a standard error, since the true gap may be wider.

        To aim lower would give up accuracy for a gap that was not asked for.
        """
        return max(self.max_gap - self.standard_error, 0.0)

    def is_safe(self, attempt: Attempt) -> bool:
        """Whether its gap is nearer to the aim than to `max_gap`, or narrower still."""
        return attempt.widest <= (self.aim + self.max_gap) / 2

    def _reweigh(self, blind: Attempt, reweighting: Reweighting) -> None:
        """A secant search: an estimator yields only a part of the change that it is taught."""
        last, taught, dropped = blind, reweighting.untilted, list(blind.model.constants)
        aim, gain, reach = blind.widest / 2, 1.0, 1.0
        for letter in ascii_uppercase[:MOST_REFITS]:
            tilt = reweighting.solve(taught, last.gaps, gain, aim, reach)
            step, name = tilt.gaps - taught.gaps, f"reweighted {letter}"
            if np.abs(step).max() < LEAST_STEP:
                return
            try:
                attempt = self._try(name, "reweighted", dropped, *reweighting.training(tilt))
            except UselessModelError:
                reach /= 2
                continue
            # What is left to win back from a gap that is too narrow soon drowns in sampling error.
            is_near = attempt.widest >= self.aim - self.standard_error / 2
            if (is_near and self.is_safe(attempt)) or self.is_safe(blind):
                return
            gain = float(np.clip((attempt.gaps - last.gaps) @ step / (step @ step), *YIELD_RANGE))
            last, taught, aim, reach = attempt, tilt, self.aim, min(2 * reach, 1)

    def _carried(self, attempt: Attempt) -> dict[str, float]:
        """Each input's share of the widest gap from the reference, as an audit finds it.

        A walk's steps add up to the difference of two decisions, whose variance bounds theirs.
        """
        model, risks, place = attempt.model, attempt.readings[0], np.abs(attempt.gaps).argmax()
        gap, group = attempt.gaps[place], risks.comparisons.others[place]
        rates = risks.by_group.point[self.sample.error, [group, risks.comparisons.reference]]
        pairs = rates @ (1 - rates) / (SHARE_ERROR * max(abs(gap), self.standard_error)) ** 2
        value = np.where(np.arange(len(attempt.gaps) + 1) == group, gap, np.nan)
        features = self._features(model.constants)
        rule = DecidingSystem(System.of(model.estimator), model.threshold, features)
        try:
            shares = self.sample.shares(rule, Component(value, 0 * value), int(pairs))
        except SystemCallError as error:
            self.abandoned.append(Abandoned("without some inputs", str(error)))
            return {}
        return {name: float(it.value[group] * np.sign(gap)) for name, it in shares.items()}

    def _try(
        self,
        name: str,
        method: Method,
        dropped: Sequence[str],
        labels: Bools | None = None,
        factor: Floats | float = 1.0,
        is_optional: bool = True,
    ) -> Attempt:
        try:
            model, scores = self._fit(name, dropped, labels, factor)
            saving = self._saving(scores >= model.threshold, is_optional)
        except SystemCallError as error:
            self.abandoned.append(Abandoned(name, str(error)))
            raise
        sample, readings = self.sample, self.sample.risks(scores >= model.threshold)
        others = len(readings[0].comparisons.others)
        gaps = (-1) ** sample.error * readings[0].by_pair.point[sample.error, :others] @ DIFFERENCE
        if np.isnan(gaps).any():
            raise RepairError("The held-out rows do not show every group's risk. Give more rows.")
        self.attempts.append(Attempt(model, method, scores, readings, gaps, saving))
        return self.attempts[-1]

    def _saving(self, decided: Bools, is_optional: bool) -> float:
        """A coin has no gap, so any gap can be closed by a model that is as useless."""
        sample, held = self.sample, self.sample.share > 0
        weight, outcome = (sample.held_out * sample.recorded)[held], sample.outcome[held]
        centred = outcome - np.average(outcome, weights=weight)
        saving = float(np.average(decided * centred, weights=weight))
        if is_optional and saving <= max(LEAST_SHARE_SAVED * self.attempts[0].saving, 0):
            raise UselessModelError("Its decisions were little better than a coin's, or worse.")
        return saving

    def _features(self, constants: Mapping[str, object]) -> Features:
        """Of every row, as the estimator takes them."""
        if not constants:
            return self._unchanged
        features = self._unchanged.holding(constants, self._unchanged.names)
        return prepared(self.estimator, features, self.sample.problem.table)

    @cached_property
    def _unchanged(self) -> Features:
        return prepared(self.estimator, self.sample.features, self.sample.problem.table)

    def _fit(
        self, name: str, dropped: Sequence[str], labels: Bools | None, factor: Floats | float
    ) -> tuple[Retrained, Floats]:
        sample, spec, columns = self.sample, self.sample.problem.spec, self.sample.features.names
        constants = constants_for(sample.features, dropped)
        features = self._features(constants)
        rows, held = np.flatnonzero(sample.fitting), np.flatnonzero(sample.share)
        labels = sample.outcome == 1 if labels is None else labels
        weight = (sample.fitting * factor)[rows]
        weight *= sample.fitting.sum() / weight.sum()
        fitted = refit(self.estimator, features.take(rows), labels[rows], weight, spec.seed)
        system = System.of(fitted)
        scores = system(features.take(held))
        unchanged = system(self._unchanged.take(held)) if constants else scores
        if not np.allclose(unchanged, scores, rtol=0, atol=1e-12, equal_nan=True):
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

    The weights are divided by t and 1 - t, so t stays a hundredth clear of 0 and 1.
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


def _worth_dropping(shares: Mapping[str, float], own: Sequence[str], of: int) -> list[list[str]]:
    """By their shares. The group's `own` columns go too, and one `of` the features stays."""
    order = [it for it in shares if shares[it] > 0 and it not in own]
    order = sorted(order, key=lambda it: -shares[it])[: of - len(own) - 1]
    carried = np.cumsum([shares[it] for it in order])
    counts = {1, np.searchsorted(carried, MOST_CARRIED * carried[-1]) + 1} if order else ()
    return [[*own, *order[:count]] for count in sorted(counts)]
