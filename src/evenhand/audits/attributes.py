"""The attributes of an intersection, each among everyone whose value of it is known.

An intersection leaves out whoever is blank in any of its columns. The lines of one attribute in
the ordinary table must not, so where there are such people the table is read again for each.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations

import numpy as np

from evenhand.arrays import Floats
from evenhand.audits.problem import Problem
from evenhand.estimate.observed import HeadCount, count_heads
from evenhand.estimate.study import Study

Known = frozenset[tuple[str, str]]
"""What is known of some people: a label in each of some columns."""


@dataclass(frozen=True)
class Attributes:
    """Empty where an attribute's lines are only sums of the compared groups."""

    alone: dict[str, Study] = field(default_factory=dict)
    """The study of each column that has two labels or more, as if it were the whole group."""
    partly_known: dict[Known, Floats] = field(default_factory=dict)
    """The innocent, the guilty and the unknown among those of whom just so much is known."""

    @staticmethod
    def of(problem: Problem, study: Study) -> "Attributes":
        spec = problem.spec
        # Whoever is only partly known is in none of the `groups` that were chosen.
        if len(spec.group) == 1 or spec.groups or not study.dataset.tally.blank_group:
            return Attributes()
        return study.nuisances.cached(Attributes, _read, problem, study)


def _read(problem: Problem, study: Study) -> Attributes:
    """Those known in just some columns are those known in them, less those known in more."""
    cells = dict(_heads(study, problem.spec.group))
    alone, partly_known = {}, {}
    for columns in _subsets(study, problem.spec.group):
        own = replace(problem, layout=replace(problem.layout, group=columns)).study(())
        if len(columns) == 1:
            alone[columns[0]] = own
        for known, people in _heads(own, columns):
            counted = sum(it for more, it in cells.items() if more > known)
            cells[known] = partly_known[known] = np.maximum(people - counted, 0)
    return Attributes(alone, partly_known)


def _subsets(study: Study, group: Sequence[str]) -> Iterator[tuple[str, ...]]:
    """Each column, and each set of them that may be all that is known. The largest come first."""
    readings = [it for it in study.dataset.columns if it.role == "group"]
    always_known = {it.name for it in readings if not it.blanks}
    varied = {it.name for it in readings if (it.levels or 0) > 1}
    for size in range(len(group) - 1, 0, -1):
        for columns in combinations(group, size):
            if varied & set(columns) and (size == 1 or always_known <= set(columns)):
                yield columns


def _heads(study: Study, columns: Sequence[str]) -> Iterator[tuple[Known, Floats]]:
    people = HeadCount.read(count_heads(study)())[:-1]
    for labels, own in zip(study.dataset.group_parts, people, strict=True):
        yield frozenset(zip(columns, labels, strict=True)), own
