"""The rows' influence values on an audit's risks and gaps, as a frame."""

import numpy as np
import polars as pl

from evenhand.audits.explanation import study_with_parts
from evenhand.audits.problem import Problem
from evenhand.errors import OptionError
from evenhand.estimate.row_influence import row_influence
from evenhand.estimate.solution import solve
from evenhand.inference.contrasts import Risks
from evenhand.schema.audit import ERRORS


def influence(problem: Problem) -> tuple[pl.DataFrame, Risks]:
    """With the risks that were fitted again, so that they can be held against the audit's."""
    plan, refusal = problem.plan(), "Influence values need a risk that is found by adjustment."
    if plan is None:
        raise OptionError(refusal)
    if problem.spec.has_stand_ins:
        raise OptionError("Influence values need the group and the outcome as they are recorded.")
    study, _ = study_with_parts(problem, plan)
    target = problem.target(study)
    solution = solve(study, plan, target, problem.spec.level)
    if not solution.fits:
        raise OptionError(refusal)
    places, rows = study.dataset.rows()
    values = [row_influence(study, fit, rows) for fit in solution.fits]
    comparisons, columns = target.comparisons, {"row": places, "people": rows.people}
    groups, shared = comparisons.groups, len(values) == 1
    for e, error in enumerate(ERRORS):
        for p, pair in enumerate(comparisons.pairs[: len(comparisons.others)]):
            first, second = values[0][e, pair] if shared else values[p][e]
            columns[f"{error} gap: {groups[pair[0]]} - {groups[pair[1]]}"] = first - second
        for place, group in enumerate(groups if shared else ()):
            columns[f"{error} risk: {group}"] = values[0][e, place]
    frame = pl.DataFrame({name: np.asarray(it) for name, it in columns.items()})
    return frame.fill_nan(None), solution.risks
