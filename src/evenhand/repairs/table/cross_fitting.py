"""Decide everybody by a rule that was fitted without them (Chernozhukov and others 2018).

A rule that was tuned to the table's noise looks equal on that table. The audit of these decisions
does not flatter it so, and yet it has all the rows. The weights w are those of the whole table, and
a rule without the group keeps to the inputs that were chosen on it. The rest is searched anew.
"""

from dataclasses import dataclass

import numpy as np

from evenhand.arrays import Floats
from evenhand.errors import RepairError
from evenhand.progress import track
from evenhand.repairs.applying import decisions
from evenhand.repairs.holding_out import share_out
from evenhand.repairs.table.search import search
from evenhand.repairs.table.weights import TableProblem
from evenhand.spec.repair import RepairSpec
from evenhand.table import GROUP, Cases


@dataclass(frozen=True)
class CrossFit:
    folds: int
    adverse: Floats
    """The share of each case's people whom a rule fitted without them decides against."""


def cross_fit(
    spec: RepairSpec, problem: TableProblem, population: Cases, inputs: tuple[str, ...]
) -> CrossFit:
    """`population` is the problem's cases in order, among those of any groups not compared."""
    compared, adverse = population[GROUP] < problem.groups, np.zeros(len(population))
    shares = fold_shares(population, spec.folds, spec.audit.seed)
    for share in track(list(shares), "Checking"):
        training = problem.thinned(1 - share[compared])
        training.require_people_at_risk()
        rule = search(spec, training, inputs).within(spec.max_gap)
        adverse += share * decisions(rule, population)
    # Shares that add up to 1 may miss it in the last digit, which would make a sliver of a case.
    return CrossFit(len(shares), adverse.round(12))


def fold_shares(cases: Cases, folds: int, seed: int) -> Floats:
    """The share of each case's people in each fold that has any, shape (folds, cases)."""
    shares = share_out([1 / folds] * folds, cases.whole_people, cases.cluster, seed)
    filled: Floats = shares[shares.any(axis=1)]
    if len(filled) < 2:
        raise RepairError("The table has too few rows, or clusters, to hold some of them out.")
    return filled
