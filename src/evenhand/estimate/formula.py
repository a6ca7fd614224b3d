"""Risks from a formula of the ID algorithm, counted on a discrete table.

The estimate puts the table's shares into the formula. Its influence values are the formula's
gradient in those shares (the delta method).
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from evenhand.arrays import Floats, Ints, divide
from evenhand.errors import LimitError, listed
from evenhand.estimate.batch import sum_scores
from evenhand.estimate.formula_gradient import (
    GREATEST,
    LEAST,
    MIDDLE,
    Gradients,
    Joint,
    Value,
    total_over,
)
from evenhand.graph.formula import Formula
from evenhand.graph.graph import Question
from evenhand.inference.estimate import Estimate
from evenhand.table.cases import Cases
from evenhand.table.merging import merge

MAX_NUMBERS = 50
MAX_COLUMNS = 20
MAX_CELLS_TIMES_GROUPS = 2_000_000

_ENDS = {"lower": LEAST, "point": MIDDLE, "upper": GREATEST}


class UncountableError(LimitError):
    """A formula's columns cannot be counted as they stand."""

    def __init__(self, columns: tuple[str, ...], problem: str) -> None:
        super().__init__(f"The formula for the risk needs {listed(columns)}, {problem}")
        self.columns = columns


def estimate_formula(
    formula: Formula, cases: Cases, keys: Mapping[str, str], question: Question, groups: int
) -> tuple[Estimate, Estimate]:
    """Each compared group's probability of the adverse decision if innocent, and if guilty.

    `keys` gives the column of `cases` for each of the formula's variables.
    """
    counted = _Counted.of(formula, cases, keys, question, groups)
    result = counted.joint.evaluate(formula.terms)

    def rates(outcome: int) -> Estimate:
        setting = {} if question.outcome is None else {question.outcome: outcome}
        settings = [{**setting, question.group: group} for group in range(groups)]
        held = [{node: setting[node] for node in formula.do} for setting in settings]
        return _estimate(counted, result, question.decision, held)

    innocent = rates(0)
    return innocent, rates(1) if question.outcome in formula.do else innocent


@dataclass(frozen=True)
class _Counted:
    joint: Joint
    cases: Cases
    codes: Mapping[str, Ints]
    """Each case's place on each variable's axis."""

    @staticmethod
    def of(
        formula: Formula, cases: Cases, keys: Mapping[str, str], question: Question, groups: int
    ) -> "_Counted":
        variables = tuple(sorted({*formula.variables, *formula.do}))
        cases = merge([replace(cases, columns={it: cases.columns[keys[it]] for it in variables})])
        fixed = {question.group: groups, question.outcome: 2, question.decision: 2}
        codes = {node: _codes(cases, node, is_role=node in fixed) for node in variables}
        shape = [max(fixed.get(node, 0), int(codes[node].max()) + 1) for node in variables]
        if len(shape) > MAX_COLUMNS or math.prod(shape) * groups > MAX_CELLS_TIMES_GROUPS:
            raise UncountableError(
                variables, "which have too many combinations of values. Merge some of the values."
            )
        cell, total = np.ravel_multi_index(tuple(codes.values()), shape), cases.weight.sum()
        weight, squares = (
            np.bincount(cell, amount, math.prod(shape)).reshape(1, *shape).astype(np.float64)
            for amount in (cases.weight / total, cases.weight_squares / total**2)
        )
        return _Counted(Joint(variables, weight, squares), cases, codes)

    def by_case(self, table: Floats) -> Floats:
        return np.asarray(np.broadcast_to(table, self.joint.weight.shape)[0, *self.codes.values()])


def _codes(cases: Cases, node: str, is_role: bool) -> Ints:
    values = cases[node]
    if is_role:
        # A blank outcome is no third outcome, and to drop it could decide the answer.
        if np.isnan(values).any():
            raise UncountableError((node,), "which is blank in some rows.")
        return values.astype(np.int64)
    distinct, codes = np.unique(values, return_inverse=True)
    if cases.columns[node].levels is None and len(distinct) > MAX_NUMBERS:
        raise UncountableError(
            (node,),
            f"which holds {len(distinct):,} different numbers. A formula with hidden causes is "
            f"counted, and allows {MAX_NUMBERS} for a column. Put the numbers into bands.",
        )
    return codes


def _estimate(
    counted: _Counted, result: Value, decision: str, held: list[dict[str, int]]
) -> Estimate:
    """One rate for each of the interventions `held`."""
    parts = [_scores(counted, result, decision, setting) for setting in held]
    scores = {name: np.array([part[name] for part, _ in parts]) for name in parts[0][0]}
    cases = counted.cases
    sums = sum_scores(scores, cases)
    # A rate rests on the people whose decisions count in it, and on those of each intervention.
    bases = scores.keys() - _ENDS.keys()
    return Estimate.of(
        sums.mean("point"),
        np.min([sums.effective_size(name) for name in bases], axis=0),
        np.min([sums.degrees_of_freedom(name, of=sums.mean("point")) for name in bases], axis=0),
        identified_set=(sums.mean("lower"), sums.mean("upper")),
        thin_cells=np.array([variance for _, variance in parts]),
    )


def _scores(
    counted: _Counted, result: Value, decision: str, setting: dict[str, int]
) -> tuple[dict[str, Floats], float]:
    """Each case's scores for one rate, and the variance that thin cells hide from them."""
    joint, chosen = counted.joint, {**setting, decision: 1}
    place = tuple(
        chosen[node] if length > 1 else 0
        for node, length in zip(joint.variables, result.array.shape[1:], strict=True)
    )
    gradients = {name: _gradients(result, (end, *place)) for name, end in _ENDS.items()}
    influence = {name: _influence(joint, gradients[name]) for name in _ENDS}
    scores = {
        name: result.array[(end, *place)] + counted.by_case(influence[name])
        for name, end in _ENDS.items()
    }
    decision_weight = np.diff(influence["point"], axis=joint.axes([decision])[0])
    scores["decisions"] = counted.by_case(np.abs(decision_weight))
    for node, value in setting.items():
        scores[f"do({node})"] = (counted.codes[node] == value).astype(np.float64)
    return scores, _thin_cell_variance(joint, gradients["point"])


def _gradients(result: Value, place: tuple[int, ...]) -> Gradients:
    gradients: Gradients = {}
    unit = np.zeros_like(result.array)
    unit[place] = 1
    result.backward(unit, gradients)
    return gradients


def _influence(joint: Joint, gradients: Gradients) -> Floats:
    """How a little more weight in each cell would move the result."""
    influence = np.zeros_like(joint.weight)
    for factor, gradient in gradients.items():
        centred = _centred(gradient, joint.conditional(factor), joint.axes([factor.head]))
        influence += divide(centred, joint.margin(joint.weight, factor.given), otherwise=0.0)
    return influence


def _thin_cell_variance(joint: Joint, gradients: Gradients) -> float:
    """The variance that is gained when four people, spread evenly, join each condition."""
    gained = 0.0
    for factor, gradient in gradients.items():
        seen, head = joint.conditional(factor), joint.axes([factor.head])
        weight = joint.margin(joint.weight, factor.given)
        size = divide(weight**2, joint.margin(joint.weight_squares, factor.given), otherwise=0.0)
        smoothed = (seen * size + 4 / seen.shape[head[0]]) / (size + 4)
        plain, wider = (
            total_over(probabilities * _centred(gradient, probabilities, head) ** 2, head)
            for probabilities in (seen, smoothed)
        )
        gained += float(divide(np.maximum(wider - plain, 0), size, otherwise=0.0).sum())
    return gained


def _centred(gradient: Floats, probabilities: Floats, axes: tuple[int, ...]) -> Floats:
    return gradient - total_over(gradient * probabilities, axes)
