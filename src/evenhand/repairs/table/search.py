"""The search for a rule of either kind, on one set of rows."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from evenhand.arrays import Bools
from evenhand.progress import track
from evenhand.repairs.applying import decisions
from evenhand.repairs.table.reweighing import choose, reweigh
from evenhand.repairs.table.sweep import Sweep
from evenhand.repairs.table.thresholds import Thresholds
from evenhand.repairs.table.weights import TableProblem
from evenhand.schema.policy import EVERYONE, Rule, sign_of
from evenhand.spec.repair import RepairSpec
from evenhand.table.cases import DECISION, Cases

Inputs = tuple[str, ...]


@dataclass(frozen=True)
class Fitted:
    within: Callable[[float], Rule]
    """The best rule for an allowed gap."""
    single: Rule
    """The plain threshold on the score that a repair is measured against."""
    alternatives: Mapping[Inputs, Rule] = field(default_factory=dict)


def search(spec: RepairSpec, problem: TableProblem, inputs: Inputs | None = None) -> Fitted:
    """`inputs` holds a rule without the group to those. Otherwise each is dropped in turn."""
    sweep = Sweep.of(problem, sign_of(spec.adverse) * problem.cases[spec.score], by_group=True)
    single, ceiling = _single_threshold(spec, sweep), None
    if spec.never_raise:
        ceiling = problem.adverse_rates(old_decisions(spec, problem.cases, single))
    if spec.use_group:
        thresholds = Thresholds(sweep, sweep.admissible(ceiling))
        by_group = replace(single, group=spec.audit.group)
        return Fitted(partial(_with_thresholds, by_group, problem.labels, thresholds), single)
    if not problem.has_outcome:
        problem = problem.with_outcome(decisions(single, problem.cases))
    tried = {
        each: reweigh(problem, each, spec, ceiling)
        for each in track(_selections(spec, inputs), "Weighing the evidence")
    }
    pool = [weighting for weightings in tried.values() for weighting in weightings]
    alternatives = {
        each: choose(weightings, spec.max_gap)
        for each, weightings in tried.items()
        if any(len(weighting.picks) for weighting in weightings)
    }
    return Fitted(partial(choose, pool), single, alternatives)


def old_decisions(spec: RepairSpec, cases: Cases, single: Rule) -> Bools:
    return cases[DECISION] > 0 if spec.has_decision else decisions(single, cases)


def _single_threshold(spec: RepairSpec, sweep: Sweep) -> Rule:
    """The cheapest or, without an outcome, the nearest to the target risk."""
    loss = sweep.costs.sum(axis=0)
    if not loss.any() and (target := sweep.aim.target_rate) is not None:
        loss = np.abs(sweep.rates[0].mean(axis=0) - target)
    cut = sweep.cuts.written(int(loss.argmin()), sign_of(spec.adverse))
    return Rule(weights={spec.score: 1.0}, adverse=spec.adverse, thresholds={EVERYONE: cut})


def _with_thresholds(rule: Rule, labels: Inputs, thresholds: Thresholds, max_gap: float) -> Rule:
    cuts = (thresholds.sweep.cuts.written(it, rule.sign) for it in thresholds.best(max_gap))
    return replace(rule, thresholds=dict(zip(labels, cuts, strict=True)))


def _selections(spec: RepairSpec, inputs: Inputs | None) -> list[Inputs]:
    """Shorter ones come first, and so win a tie."""
    if inputs:
        selections = [tuple(name for name in spec.inputs if name in inputs)]
    else:
        selections = [tuple(it for it in spec.inputs if it != dropped) for dropped in spec.inputs]
        selections.append(spec.inputs)
    return [each for each in dict.fromkeys([(spec.score,), *selections]) if each]
