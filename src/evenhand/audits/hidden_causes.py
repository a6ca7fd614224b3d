"""How much a cause that was not measured would have to do, beside what the measured ones do."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

from evenhand.audits.answer import Answer
from evenhand.audits.readings import Reader, leading_pair, leaving_out, worth_refitting
from evenhand.estimate.sensitivity import SensitivityModel, measured_gammas
from evenhand.estimate.solution import solve
from evenhand.inference.contrasts import DIFFERENCE
from evenhand.inference.ranking import compared_group
from evenhand.progress import track
from evenhand.schema.audit import ERRORS, Gap, Sensitivity
from evenhand.table.cases import GROUP, OUTCOME

_CAUSES: dict[Literal["outcome", "group"], str] = {"outcome": OUTCOME, "group": GROUP}


def hidden_causes(
    reader: Reader, found: Answer, comparable: Sequence[Gap]
) -> tuple[Sensitivity, ...]:
    """For a hidden cause of the outcome, and for one of the group. None without adjustment."""
    solution, spec, nuisances = found.tested, reader.problem.spec, reader.study.nuisances
    if not solution.fits:
        return ()
    judgement, comparisons = reader.disclosure.judged(found.judgement), reader.target.comparisons
    interventions = {it.key: it for it in solution.fits[0].estimators[0].estimand.interventions}
    if spec.randomized:
        interventions.pop(GROUP, None)
    lead, place, group = leading_pair(judgement, comparable), None, None
    # Under a graph that allows no gap, the one that is tested is not the one that is reported.
    if lead and not found.plan.sceptical:
        group = compared_group(lead, judgement.reference)
        place = ERRORS.index(lead.error), comparisons.others.index(comparisons.groups.index(group))
    is_shown = lead is not None and lead.shown and judgement.verdict != "satisfied"
    if not (spec.explain or is_shown or judgement.verdict != "inconclusive"):
        interventions = {}
    plan = found.plan.sceptical or found.plan
    names = [it for it in plan.covariates if any(it in i.history for i in interventions.values())]
    names = worth_refitting(reader.study, plan, names, True) if spec.explain else []
    shifts = _shifts(reader, found, names, place) if place else {}
    entries = []
    for cause, key in _CAUSES.items():
        entry = Sensitivity(cause, None, "")
        if key in interventions:
            model = SensitivityModel.of(nuisances, solution, key)
            strength, erasing = model.tipping_gammas(judgement, place if is_shown else None)
            own = [name for name in names if name in interventions[key].history]
            entry = replace(
                entry,
                strength=strength,
                erasing_strength=erasing,
                curve=model.curve(spec.level) if spec.explain else (),
                measured=measured_gammas(nuisances, interventions[key], own),
                shifts={name: shifts[name] for name in own if name in shifts},
                group=group,
                error=lead.error if lead and group else None,
            )
        entries.append(entry)
    return tuple(entries)


def _shifts(
    reader: Reader, found: Answer, names: list[str], place: tuple[int, int]
) -> dict[str, float]:
    """The leading gap without each covariate, less that with all of them."""
    level = reader.problem.spec.level
    solutions = {
        name: solve(reader.study, leaving_out(found.plan, name), reader.target, level)
        for name in track(names, "Leaving out each covariate")
    }
    gap = found.solution.risks.by_pair.point[place] @ DIFFERENCE
    shifts = {
        name: float(it.risks.by_pair.point[place] @ DIFFERENCE - gap)
        for name, it in solutions.items()
    }
    return {name: shift for name, shift in shifts.items() if math.isfinite(shift)}
