"""The weights that turn a table into the one that intervention would have left.

Arrays have a column for each case, and one row until the group is set, then one for each group.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from evenhand.arrays import Bools, Floats, divide
from evenhand.estimate.batch import Batch
from evenhand.estimate.overlap import Arms, find_voids, refuted_chance, weight_cap
from evenhand.estimate.patches import Patch, find_patches
from evenhand.estimate.study import Study
from evenhand.estimate.verification import Verification
from evenhand.graph.adjustment import Adjustment
from evenhand.learners.cells import Setting
from evenhand.learners.fitter import Probabilities
from evenhand.learners.smooth import bins_of
from evenhand.table.cases import GROUP, OUTCOME


@dataclass(frozen=True, eq=False)
class Step:
    """One intervention."""

    key: str
    given: tuple[str, ...]
    setting: Setting
    """The outcome, if an earlier step has set it."""
    chances: Probabilities
    people: Floats
    """The number of people in each arm."""
    floor: Floats
    """The chance of reaching this arm at or below which a case is without overlap."""
    least_chance: Floats | float = 0.0
    """The same as `floor`, for the chance of this step alone."""
    voids: Mapping[str, Bools] = field(default_factory=dict)
    patches: tuple[Patch, ...] = ()
    scale: Floats | float = 1.0


@dataclass(frozen=True)
class Weights:
    """Where the cases stand after a step."""

    chance: Floats
    """Of this step's arm, given the history."""
    reach: Floats
    """Of all the arms so far."""
    member: Floats
    supported: Bools
    arriving: Floats
    """The weight of those who come to this step and have overlap."""
    lost: Floats
    """The weight of those who come to it and have none."""
    weight: Floats


_ONE = np.ones((1, 1))
_START = Weights(_ONE, _ONE, _ONE, _ONE > 0, _ONE, 0 * _ONE, _ONE)


@dataclass(frozen=True, eq=False)
class Weighting:
    steps: tuple[Step, ...]
    groups: int
    outcome: int
    verification: Verification

    def __call__(self, batch: Batch) -> list[Weights]:
        """The weights at the start, and after each step."""
        trail = [_START]
        for step in self.steps:
            trail.append(batch.once(step, self.advance, batch, step, trail[-1]))
        return trail

    def arm(self, batch: Batch, key: str) -> Floats:
        if key == GROUP:
            return batch.members(self.groups)
        return self.verification.indicator(batch, self.outcome)[None]

    def advance(self, batch: Batch, step: Step, last: Weights) -> Weights:
        chances = batch.chances(step.chances, step.setting)
        chance = chances[: self.groups] if step.key == GROUP else chances[[self.outcome]]
        reach, member = last.reach * chance, last.member * self.arm(batch, step.key)
        supported = last.supported & (reach > step.floor) & (chance > step.least_chance)
        for key, void in step.voids.items():
            supported &= ~void[:, bins_of(batch.cases, key)]
        for patch in step.patches:
            supported[patch.arm] &= ~patch.holds(batch.cases)
        arriving = last.weight * supported
        weight = divide(member * supported * step.scale, reach, otherwise=0.0)
        return Weights(chance, reach, member, supported, arriving, last.weight - arriving, weight)


def fit_weighting(study: Study, adjustment: Adjustment, outcome: int) -> Weighting:
    """The weights for do(group), do(outcome), as far as the adjustment sets them."""
    weighting = Weighting((), study.groups, outcome, study.verification)
    history: tuple[str, ...] = ()
    for stage in adjustment.stages:
        history += study.keys(stage.covariates)
        key = study.key(stage.cause)
        sets_outcome = OUTCOME in (key, *(step.key for step in weighting.steps))
        same = (weighting.steps, key, history, outcome if sets_outcome else None)
        step = study.batch.once(same, _fit_step, study, weighting, key, history)
        weighting = replace(weighting, steps=(*weighting.steps, step))
        history += (key,)
    return weighting


def _fit_step(study: Study, before: Weighting, key: str, given: tuple[str, ...]) -> Step:
    fits, batch = study.fits, study.batch
    setting = {step.key: before.outcome for step in before.steps if step.key == OUTCOME}
    chances = study.chances(key, given, verified=key == OUTCOME or bool(setting))
    last = before(batch)[-1]
    member = last.member * before.arm(batch, key)
    people = np.maximum(member @ (fits.cases.people * fits.scale), 0)[:, None]
    floor = np.where(people > 0, 0.0, np.inf)
    if chances.counted and all(step.chances.counted for step in before.steps):
        return Step(key, given, setting, chances, people, floor)
    share = np.average(member, axis=1, weights=fits.weight)[:, None]
    step = Step(key, given, setting, chances, people, floor + share / weight_cap(people))
    could, are = np.maximum(last.member, 0) * np.ones(len(fits.cases)), np.maximum(member, 0)
    arms = Arms(fits, given, before.advance(batch, step, last).chance, could, are)
    step = replace(
        step,
        least_chance=refuted_chance(arms),
        voids=find_voids(arms),
        patches=tuple(find_patches(arms)),
    )
    # Weights that add up to the people they stand for are steadier than raw ones (Hajek).
    raw = before.advance(batch, step, last)
    scale = divide(raw.arriving @ fits.weight, raw.weight @ fits.weight, otherwise=1.0)
    return replace(step, scale=np.clip(scale, 0.2, 5)[:, None])
