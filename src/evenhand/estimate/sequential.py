"""The doubly robust estimate under a sequential adjustment (Bang and Robins 2005).

    phi = m1 + w1 (m2 - m1) + w2 (C - m2)

One formula serves both estimators; they differ only in their regressions.
"""

from dataclasses import dataclass

import numpy as np

from evenhand.arrays import Floats, divide
from evenhand.estimate.batch import Batch
from evenhand.estimate.study import Study
from evenhand.estimate.verification import AS_RECORDED, Verification
from evenhand.estimate.weighting import Step, Weighting, fit_weighting
from evenhand.graph.adjustment import Adjustment
from evenhand.inference.influence import Scores, Sums
from evenhand.inference.rates import Rates, smoothed
from evenhand.learners.cells import CellMeans, Setting
from evenhand.learners.fitter import Regression
from evenhand.table.cases import DECISION, GROUP, OUTCOME


@dataclass(frozen=True)
class Event:
    """What is counted. None allows any value."""

    decision: int | None = 1
    outcome: int | None = None
    group: int | None = None
    verification: Verification = AS_RECORDED

    def __call__(self, batch: Batch) -> Floats:
        happened = np.ones(len(batch.cases))
        for key, value in ((DECISION, self.decision), (GROUP, self.group)):
            if value is not None:
                happened *= batch.cases[key] == value
        if self.outcome is not None:
            happened *= self.verification.indicator(batch, self.outcome)
        return happened


ADVERSE = Event()


@dataclass(frozen=True, eq=False)
class Sequential:
    weighting: Weighting
    event: Event
    regressions: tuple[tuple[Regression, ...], ...]
    """For each step, one for each row of what the next step expects."""

    def expectations(self, batch: Batch) -> list[Floats]:
        """m at each step, and last the event itself."""
        steps = zip(self.weighting.steps, self.regressions, strict=True)
        expected = [_expect(batch, self.weighting, *step) for step in steps]
        return [*expected, self.event(batch)[None]]

    def influence(self, batch: Batch) -> Floats:
        def compute() -> Floats:
            expected, trail = self.expectations(batch), self.weighting(batch)
            steps = zip(trail[1:], expected, expected[1:], strict=False)
            return sum((w.weight * (later - m) for w, m, later in steps), start=expected[0])

        return batch.once(self, compute)

    def __call__(self, batch: Batch) -> Scores:
        """The scores that `read_rates` reads."""
        expected, trail = self.expectations(batch), self.weighting(batch)
        risk = self.influence(batch)
        below, above = np.zeros_like(risk), np.zeros_like(risk)
        for step, weights, m in zip(self.weighting.steps, trail[1:], expected, strict=False):
            if weights.lost.any():
                below += weights.lost * m
                above += weights.lost * (1 - m)
            if (
                step.key == OUTCOME
                and (never := self.weighting.verification.unverifiable(batch)).any()
            ):
                # Each might belong to this arm. Twice the first-order effect bounds the whole.
                pull = 2 * never * divide(weights.arriving, weights.chance, otherwise=0.0)
                change = self._after(batch, step) - m
                below += pull * np.maximum(-change, 0)
                above += pull * np.maximum(change, 0)
        weight = trail[-1].weight * np.ones_like(risk)
        scores = {"risk": risk, "below": below, "above": above, "weight": weight}
        if not self.regressions:
            return scores
        cautious = smoothed(expected[-2], self._cell_sizes(batch))
        return scores | {
            "noise": weight * (expected[-1] - expected[-2]),
            "expected noise": weight * np.sqrt(cautious * (1 - cautious)),
        }

    def _after(self, batch: Batch, step: Step) -> Floats:
        """What a case would contribute from this step on, were it in the step's arm."""
        expected, last = self.expectations(batch), self.weighting(batch)[-1]
        if step is self.weighting.steps[-1]:
            return expected[-1]
        own = divide(batch.members(self.weighting.groups), last.chance, otherwise=0.0)
        return expected[-2] + own * (expected[-1] - expected[-2])

    def _cell_sizes(self, batch: Batch) -> Floats:
        step, regression = self.weighting.steps[-1], self.regressions[-1][0]
        if not isinstance(regression, CellMeans):
            return step.people
        sizes: Floats = regression.sizes[
            regression.cells.find(batch.cases, _settings(self.weighting, step))
        ]
        return sizes


def _settings(weighting: Weighting, step: Step) -> list[Setting]:
    if step.key == OUTCOME:
        return [{OUTCOME: weighting.outcome}]
    return [{**step.setting, GROUP: group} for group in range(weighting.groups)]


def _expect(
    batch: Batch, weighting: Weighting, step: Step, regressions: tuple[Regression, ...]
) -> Floats:
    rows = [batch.predict(regression, _settings(weighting, step)) for regression in regressions]
    return rows[0] if len(rows) == 1 else np.concatenate(rows)


def fit_sequential(
    study: Study, adjustment: Adjustment, outcome: int, event: Event = ADVERSE
) -> Sequential:
    """Fit P(event | do(group), do(outcome)), from the last intervention back to the first."""
    weighting, batch = fit_weighting(study, adjustment, outcome), study.batch
    # Regressions learn from recorded outcomes; stand-ins for blank ones may leave [0, 1].
    targets = Event(event.decision, event.outcome, event.group)(batch)[None]
    weighted_event = event.verification.recorded is not None
    regressions: list[tuple[Regression, ...]] = []
    for step in reversed(weighting.steps):
        given = (*step.given, step.key)
        verified = step.key == OUTCOME or bool(step.setting) or weighted_event
        factor = study.verification.factor(batch) if verified else 1.0
        same = (event, given, verified, *regressions, outcome if regressions else None)
        fitted = batch.once(same, _fit_each, study, targets, given, factor)
        regressions.insert(0, fitted)
        targets = _expect(batch, weighting, step, fitted)
    return Sequential(weighting, event, tuple(regressions))


def _fit_each(
    study: Study, targets: Floats, given: tuple[str, ...], factor: Floats | float
) -> tuple[Regression, ...]:
    return tuple(
        study.fits.mean(target, given, factor, learner=study.learner) for target in targets
    )


def read_rates(sums: Sums, groups: int) -> Rates:
    """Each group's rate from the sums of a `Sequential`'s scores."""
    risk = sums.mean("risk")
    rows = np.arange(groups) % len(risk.value)
    thinness = np.zeros(len(risk.value))
    if "noise" in sums.blocks:
        thinness = np.maximum(sums.squares("expected noise") - sums.squares("noise"), 0)
    return Rates.of(
        risk[rows],
        sums.size("weight")[rows],
        sums.freedom("weight", of=risk)[rows],
        ends=((risk - sums.mean("below"))[rows], (risk + sums.mean("above"))[rows]),
        thinness=thinness[rows],
    )
