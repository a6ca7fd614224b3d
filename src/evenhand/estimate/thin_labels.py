"""The variance that the influence function misses where labels hold only a few people each.

The outcome regression then finds the group's effect within labels (`learners/labels.py`), along
x = 1[A=a] - s, with s the label's share of group a. The propensity is shrunken, so its weights w
balance only a part c of x, and the regression's own error stays in the estimate. To first order,
the residuals then have the weights w + (1 - c) x / E[x^2], which multiplies their variance by

    1 + (1 - c^2) / (rho d)

Here rho is the share of the group's variance that lies within labels, and d the weights' design
effect (Kish 1965). Each is pooled over the groups. Where the weights balance the labels, c is 1.
"""

import numpy as np

from evenhand.arrays import Floats, Ints, divide, totals
from evenhand.estimate.nuisances import Nuisances
from evenhand.estimate.weights import Assignment
from evenhand.table.cases import GROUP

_LEAST_WITHIN = 0.05
"""A floor on rho. Labels that hold one group each are a matter for positivity."""


def variance_inflation(nuisances: Nuisances, assignment: Assignment) -> float:
    """For the thinnest labels that an intervention on the group is adjusted for. Otherwise 1."""
    fitter, batch = nuisances.fitter, nuisances.training
    if not fitter.has_thin_labels or assignment.intervention.key != GROUP:
        return 1.0
    inputs = fitter.prepare.derived.values()
    labellings = {it.labelling for it in inputs if it.cause == GROUP}
    labels = [it(batch.cases) for it in labellings if it.key in assignment.intervention.history]
    if not labels or nuisances.measurement.proxies:
        return 1.0
    member = nuisances.measurement.group(batch, assignment.groups)
    inverse = divide(member, np.maximum(assignment.propensity(batch), assignment.threshold), 0.0)
    return max(_inflation(it, member, inverse, fitter.weight) for it in labels)


def _inflation(label: Ints, member: Floats, inverse: Floats, weight: Floats) -> float:
    """`member` and `inverse` have shape (groups, cases)."""
    size, share = totals(label, weight), member @ weight / weight.sum()
    within = np.array([it - divide(totals(label, it * weight), size, 0.0)[label] for it in member])
    total = inverse @ weight
    balanced = divide((inverse * within) @ weight, total, 0.0).sum() / (1 - share).sum()
    rho = (within**2 @ weight).sum() / weight.sum() / (share @ (1 - share))
    design_effect = divide((inverse**2 @ weight) * (member @ weight), total**2, 1.0).mean()
    return float(1 + max(1 - balanced**2, 0) / (max(rho, _LEAST_WITHIN) * design_effect))
