"""The search for a rule of either kind, on one set of rows."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from evenhand.arrays import Bools, Floats
from evenhand.progress import track
from evenhand.repairs.applying import decisions
from evenhand.repairs.reweighing import choose, reweigh
from evenhand.repairs.stakes import Stakes
from evenhand.repairs.sweep import Sweep
from evenhand.repairs.thresholds import Thresholds
from evenhand.schema.policy import EVERYONE, Aim, Direction, Rule, sign_of
from evenhand.table.cases import DECISION, GROUP, Cases

Inputs = tuple[str, ...]


@dataclass(frozen=True)
class Found:
    within: Callable[[float], Rule]
    """The best rule for an allowed gap."""
    single: Rule
    """The plain threshold on the score that a repair is measured against."""
    alternatives: Mapping[Inputs, Rule] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class Search:
    score: str
    adverse: Direction
    features: Inputs
    group: tuple[str, ...]
    """The group's columns, if the rule may read them."""
    aim: Aim
    has_decision: bool

    @property
    def inputs(self) -> Inputs:
        return (self.score, *self.features)

    def signed_score(self, cases: Cases) -> Floats:
        return sign_of(self.adverse) * cases[self.score]

    def before(self, cases: Cases, single: Rule) -> Bools:
        return cases[DECISION] > 0 if self.has_decision else decisions(single, cases)

    def run(self, stakes: Stakes, inputs: Inputs | None = None) -> Found:
        """`inputs` holds a rule without the group to those. Otherwise each is tried without."""
        sweep = Sweep.of(stakes, self.signed_score(stakes.cases), self.aim, by_group=True)
        single, ceiling = self._single_threshold(sweep), None
        if self.aim.never_raise:
            ceiling = stakes.chances(self.before(stakes.cases, single))
        if self.group:
            return self._by_group(Thresholds(sweep, sweep.admissible(ceiling)), stakes, single)
        if not stakes.has_outcome:
            stakes = stakes.aiming_at(decisions(single, stakes.cases))
        tried = {
            each: reweigh(stakes, each, self.score, self.adverse, self.aim, ceiling)
            for each in track(self._selections(inputs), "Weighing the evidence")
        }
        pool = [candidate for candidates in tried.values() for candidate in candidates]
        alternatives = {
            each: choose(candidates, self.aim.max_gap)
            for each, candidates in tried.items()
            if any(len(candidate.picks) for candidate in candidates)
        }
        return Found(partial(choose, pool), single, alternatives)

    def _single_threshold(self, sweep: Sweep) -> Rule:
        """The cheapest or, without an outcome, the nearest to the target risk."""
        fault = sweep.costs.sum(axis=0)
        if not fault.any() and self.aim.target_chance is not None:
            fault = np.abs(sweep.chances[0].mean(axis=0) - self.aim.target_chance)
        cut = sweep.cuts.written(int(fault.argmin()), sign_of(self.adverse))
        return Rule(weights={self.score: 1.0}, adverse=self.adverse, thresholds={EVERYONE: cut})

    def _by_group(self, thresholds: Thresholds, stakes: Stakes, single: Rule) -> Found:
        labels = (stakes.cases.columns[GROUP].levels or ())[: stakes.groups]

        def within(gap: float) -> Rule:
            cuts = (thresholds.sweep.cuts.written(i, single.sign) for i in thresholds.best(gap))
            by_group = dict(zip(labels, cuts, strict=True))
            return replace(single, group=self.group, thresholds=by_group)

        return Found(within, single)

    def _selections(self, inputs: Inputs | None) -> list[Inputs]:
        """Shorter ones come first, and so win a tie."""
        if inputs:
            selections = [tuple(name for name in self.inputs if name in inputs)]
        else:
            selections = [tuple(n for n in self.inputs if n != dropped) for dropped in self.inputs]
            selections.append(self.inputs)
        return [each for each in dict.fromkeys([(self.score,), *selections]) if each]
