"""What a user assumes of the group and the outcome: checked against the table, and weighed."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import fields, replace
from typing import Literal

import numpy as np

from evenhand.arrays import Floats
from evenhand.audits.analysis import Analysis
from evenhand.audits.answer import Answer
from evenhand.audits.problem import Problem
from evenhand.audits.readings import Reader
from evenhand.errors import LimitError, OptionError, listed
from evenhand.estimate.measurement.law import least_accuracy
from evenhand.estimate.measurement.recording import Assumed
from evenhand.estimate.measurement.restored import Restoration, adjustment_for_stand_ins
from evenhand.estimate.measurement.tipping import Exploration
from evenhand.estimate.observed import count_confusion, ordinary_table, seen_errors
from evenhand.estimate.solution import Target, restorations
from evenhand.estimate.study import Study
from evenhand.graph.plan import Plan
from evenhand.inference.envelope import envelope
from evenhand.inference.estimate import Estimate
from evenhand.inference.influence import InfluenceSums
from evenhand.schema.audit import ERRORS, Observed, Share
from evenhand.schema.measurement import MOST_GROUPS, Accuracy, GroupProbabilities, Measured
from evenhand.spec.audit import AuditSpec, ByGroup
from evenhand.table import DECISION, GROUP, OUTCOME
from evenhand.table.groups import OTHERS

_ACCURACY = ("outcome_specificity", "outcome_sensitivity")
"""In the order of the outcome's value."""


def with_assumptions(problem: Problem, plan: Plan, study: Study, target: Target) -> Target:
    """The target under what is assumed of the outcome, less any part that the records refute."""
    spec, outcome = problem.spec, problem.question.outcome
    if not (named := spec.on_the_outcome()):
        return target
    if not plan.facts.diagnostic_path:
        raise OptionError(
            f"`{named[0]}` has no effect on a forecast, whose risks do not turn on the outcome."
        )
    if study.groups > MOST_GROUPS:
        raise LimitError(f"`{named[0]}` takes {MOST_GROUPS} groups at most. Name some in `groups`.")
    if spec.unverified_odds and not study.dataset.tally.blank_outcome:
        raise OptionError(
            f"`unverified_odds` has no effect, since {outcome!r} is recorded for everyone. Leave "
            "it blank for those who were not verified."
        )
    assumed = Assumed(_stated(spec, study), spec.unverified_odds)
    restoration = Restoration.of(study, plan, assumed)
    if (assumed.accuracy < 1).any():
        least = least_accuracy(study.nuisances, restoration.law, spec.min_group_size)
        _refuse_refuted(assumed.accuracy[1], least, study)
        assumed = replace(assumed, accuracy=np.maximum(assumed.accuracy, least))
    for group in np.flatnonzero(assumed.accuracy[0].sum(axis=0) <= 1 + 1e-9):
        raise OptionError(
            "`outcome_sensitivity` and `outcome_specificity` must add up to more than 1, or the "
            f"record says nothing of the outcome. For {listed([study.dataset.groups[group]])} "
            "they may not."
        )
    return replace(target, assumed=assumed)


def _stated(spec: AuditSpec, study: Study) -> Floats:
    """Shape (2 ends, 2 outcomes, groups). A group that is not named is recorded rightly."""
    accuracy, dataset = Assumed.exact(study.groups).accuracy, study.dataset
    for outcome, option in enumerate(_ACCURACY):
        given: ByGroup = getattr(spec, option) or {}
        by_group = given if isinstance(given, Mapping) else dict.fromkeys(dataset.groups, given)
        for label, ends in by_group.items():
            try:
                accuracy[:, outcome, dataset.groups.index(dataset.group_named(label))] = ends
            except OptionError as error:
                raise OptionError(f"In `{option}`: {error}") from None
    return accuracy


def _refuse_refuted(highest: Floats, least: Floats, study: Study) -> None:
    for outcome, group in np.argwhere(highest < least):
        side, bound = ("innocent", "guilty")[outcome], least[outcome, group]
        raise OptionError(
            f"The records refute `{_ACCURACY[outcome]}` of {highest[outcome, group]:g} for "
            f"{listed([study.dataset.groups[group]])}. Some kinds of people there are surely "
            f"recorded as {side} more often than that, which could not be even if all of them "
            f"were. It must be at least {math.ceil(1000 * bound) / 1000:g}."
        )


def _second_confusion(study: Study) -> InfluenceSums | None:
    """Where the area is not known, the confusion table under the second reading of the group."""
    other = study.by_probabilities
    return count_confusion(other)() if other else None


def seen_rates(study: Study, confusion: InfluenceSums, level: float) -> Estimate:
    """The seen error rates, shape (errors, groups), under every reading of the group."""
    each = [
        seen_errors(sums, np.eye(study.groups), study.outcomes_are_hidden)
        for sums in filter(None, (confusion, _second_confusion(study)))
    ]
    if len(each) == 1:
        return each[0]
    return Estimate.stack([envelope([it.at(error) for it in each], level) for error in (0, 1)])


def with_measurement(analysis: Analysis, problem: Problem, study: Study) -> Analysis:
    """With what was assumed of the group, and an ordinary table that covers all its readings."""
    spec, dataset = problem.spec, study.dataset
    measured = Measured(verified_after=_verified_after(study))
    if spec.group_probabilities:
        batch, levels = study.nuisances.training, dataset.cases.columns[GROUP].levels or ()
        shares = study.nuisances.mean(study.nuisances.measurement.group(batch, len(levels)))
        remainder = float(shares[-1]) * (levels[-1] == OTHERS)
        columns = dict(spec.group_probabilities)
        group = GroupProbabilities(columns, spec.area, max(remainder, 0), study.tells_groups_apart)
        measured = replace(measured, group_probabilities=group)
    if sums := _second_confusion(study):
        hidden, own = study.outcomes_are_hidden, analysis.record.observed
        other = ordinary_table(sums, dataset, spec.group, spec.level, hidden, spec.min_group_size)
        analysis = analysis.with_numbers(observed=tuple(map(_spanning, own, other)))
    return analysis.with_numbers(measurement=None if measured == Measured() else measured)


def _verified_after(study: Study) -> Literal["adverse", "favourable"] | None:
    cases = study.dataset.cases
    if not study.dataset.tally.blank_outcome or np.ptp(cases[DECISION]) == 0:
        return None
    sides = np.unique(cases[DECISION][~np.isnan(cases[OUTCOME])]).tolist()
    return "adverse" if sides == [1] else "favourable" if sides == [0] else None


def _spanning(one: Observed, other: Observed) -> Observed:
    """Rates halfway between two readings, with intervals over both. A test needs both too."""
    changes: dict[str, object] = {}
    for name in (it.name for it in fields(Observed)):
        a, b = getattr(one, name), getattr(other, name)
        if isinstance(a, Share) and isinstance(b, Share):
            middle = (a.estimate + b.estimate) / 2
            changes[name] = Share(middle, min(a.low, b.low), max(a.high, b.high))
        elif a != b and name != "most_favoured":
            changes[name] = max(a, b) if name == "p_value" and None not in (a, b) else None
    return replace(one, **changes)  # type: ignore[arg-type]


def weighed(analysis: Analysis, reader: Reader, found: Answer) -> Analysis:
    """With what was assumed of the outcome, and how far that can go before the verdict changes."""
    problem, study, target = reader.problem, reader.study, reader.target
    spec, plan = problem.spec, found.plan
    if not (plan.facts.diagnostic_path and (spec.explain or target.assumed)):
        return analysis
    measured = analysis.record.measurement or Measured()
    measured = replace(measured, misrecording=() if spec.explain else None)
    assumed, adjustment = (
        target.assumed or Assumed.exact(study.groups),
        adjustment_for_stand_ins(plan),
    )
    if spec.outcome_sensitivity or spec.outcome_specificity:
        measured = replace(measured, accuracy=tuple(_accuracies(spec, study, assumed)))
    if assumed.odds and adjustment:
        alike = [it for it in adjustment.variables if it != problem.question.outcome]
        alike += [problem.question.decision] * (measured.verified_after is None)
        low, high = (None if math.isinf(end) else end for end in assumed.odds)
        measured = replace(measured, unverified_odds=(low, high), comparable_in=tuple(alike))
    is_estimable = study.tells_groups_apart and (assumed.odds or not study.outcomes_are_hidden)
    is_asked = spec.explain or assumed.odds
    if adjustment and is_estimable and is_asked and study.groups <= MOST_GROUPS:
        each = restorations(study, plan, replace(target, assumed=assumed))
        hidden = [
            [reader.disclosure.hides_risk(g, e) for g in study.dataset.groups] for e in ERRORS
        ]
        shown = ~np.asarray(np.array(hidden)[:, target.comparisons.pairs].any(axis=-1))
        exploration = Exploration(found.tested.risks, assumed, each, spec.standard(), shown)
        measured = _explored(measured, exploration, reader, found)
    return analysis.with_numbers(measurement=measured)


def _explored(
    measured: Measured, exploration: Exploration, reader: Reader, found: Answer
) -> Measured:
    spec = reader.problem.spec
    # A verdict that is withheld on other grounds does not turn on these assumptions.
    own = exploration.overall(exploration.verdicts(exploration.risks.by_pair))
    stands = own == reader.disclosure.judged(found.judgement).verdict
    if exploration.assumed.odds:
        limit = exploration.odds_limit() if stands else None
        curve = exploration.odds_curve(limit.most if limit else None) if spec.explain else ()
        measured = replace(measured, odds_limit=limit, odds_curve=curve)
    if not (spec.explain and stands):
        return measured
    least = least_accuracy(
        reader.study.nuisances, exploration.restorations[0][0][0].law, spec.min_group_size
    )
    errors = exploration.standard.errors
    return replace(
        measured, misrecording=tuple(exploration.misrecording(it, least) for it in errors)
    )


def _accuracies(spec: AuditSpec, study: Study, assumed: Assumed) -> Iterator[Accuracy]:
    narrowed = np.asarray((assumed.accuracy > _stated(spec, study)).any(axis=(0, 1)))
    for place, group in enumerate(study.dataset.groups):
        specificity, sensitivity = map(tuple, assumed.accuracy[..., place].T.tolist())
        yield Accuracy(group, sensitivity, specificity, bool(narrowed[place]))
