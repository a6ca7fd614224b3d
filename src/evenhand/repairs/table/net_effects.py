"""Which way each feature pushes a rule, counting what it does through the score.

A rule such as `score - 0.1 * late` may only take back some of the weight that the score gives to
being late, or it may reward being late. The weight alone does not tell. By weighted least squares:

    net effect   the feature's coefficient when the rule's sum is regressed on all the features
    relation     its coefficient when the outcome is regressed on that feature alone

A label is compared with its column's first. Without an outcome, the score stands in for it.
"""

from collections.abc import Iterator
from itertools import compress

import numpy as np

from evenhand.arrays import Floats, Ints, divide
from evenhand.repairs.applying import total_of
from evenhand.repairs.table.reweighing import design_matrix
from evenhand.repairs.table.weights import TableProblem
from evenhand.schema.policy import NetEffect, Rule, sign_of
from evenhand.spec.repair import RepairSpec
from evenhand.table import Cases

CLEAR_BEYOND = 2.0
"""In standard errors: the usual two-sided test at about 5%."""


def net_effects(spec: RepairSpec, problem: TableProblem, rule: Rule) -> Iterator[NetEffect]:
    """One for each number, and each label but the first, that the rule reads beside the score."""
    cases, features = problem.cases, spec.inputs[1:]
    if not set(features) & set(rule.inputs):
        return
    terms, design = design_matrix(cases, features)
    kept = np.count_nonzero(design, axis=1) > 0
    baselines: dict[str, str] = {}
    for place, (name, label) in enumerate(terms):
        if kept[place] and label is not None:
            kept[place] = baselines.setdefault(name, label) != label
    terms, design = list(compress(terms, kept)), design[kept]
    outcome = sign_of(spec.adverse) * cases[spec.score]
    if problem.has_outcome:
        outcome = problem.outcome_weight[1] / cases.weight
    net = slope_signs(design, rule.sign * total_of(rule, cases), cases)
    for feature in filter(rule.inputs.__contains__, features):
        own = [place for place, (name, _) in enumerate(terms) if name == feature]
        for place, relation in zip(own, slope_signs(design[own], outcome, cases), strict=True):
            label, baseline = terms[place][1], baselines.get(feature)
            yield NetEffect(feature, label, baseline, int(net[place]), int(relation))


def slope_signs(design: Floats, response: Floats, cases: Cases) -> Ints:
    """The sign of each slope, or 0 where it is not clear. Shapes (terms, cases) to (terms,).

    b = (X W X')^+ X W y, and its sandwich variance is the sum over people of ((X W X')^+ x w e)^2.
    """
    total = cases.weight.sum()
    share = cases.weight / total
    x, y = design - (design @ share)[:, None], response - response @ share
    x = divide(x, np.sqrt(x**2 @ share)[:, None], 0.0)
    influence = np.linalg.pinv((x * share) @ x.T, rcond=1e-9, hermitian=True) @ x
    slopes = influence @ (share * y)
    variances = (influence * (y - slopes @ x)) ** 2 @ cases.weight_squares / total**2
    rounding = 1e-9 * np.sqrt(y**2 @ share)
    clear = np.abs(slopes) > CLEAR_BEYOND * np.sqrt(variances) + rounding
    return np.asarray(np.sign(slopes) * clear, np.int64)
