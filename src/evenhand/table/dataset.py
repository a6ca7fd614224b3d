"""What an analysis asks of a table, and what it gets back."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Protocol, Self, TypeVar

import numpy as np

from evenhand.arrays import Floats, Ints
from evenhand.condition import Condition, match_group
from evenhand.schema.columns import ColumnReading
from evenhand.table.cases import DECISION, GROUP, OUTCOME, Cases
from evenhand.table.merging import merge

MOST_ROWS_HELD = 1_000_000


@dataclass(frozen=True)
class Layout:
    """The columns to read. A row with a blank group or decision is left out and counted."""

    group: tuple[str, ...] = ()
    decision: Condition | None = None
    outcome: Condition | None = None
    covariates: tuple[str, ...] = ()
    """Read as they stand. May include the columns of the decision, the outcome or the group."""
    counts: str | None = None
    weights: str | None = None
    cluster: str | None = None
    groups: tuple[str, ...] | None = None
    """Compare only these. The others stay among the cases, since a formula may sum over them."""
    attrition: bool = False
    """Keep the rows without a decision, and code `DECISION` as 1 for those and 0 for the rest.
    A row without a count or weight then stands for nobody."""

    @property
    def conditions(self) -> dict[str, Condition]:
        """Those of the decision and the outcome that are given, under their keys."""
        given = {DECISION: self.decision, OUTCOME: self.outcome}
        return {role: condition for role, condition in given.items() if condition}


@dataclass(frozen=True)
class Tally:
    """How many rows there were, and what became of them."""

    read: int
    used: int
    blank_group: int
    blank_decision: int
    blank_outcome: int
    people: float
    """The people whom the used rows stand for."""
    people_without_group: float
    blank_shares: Mapping[str, float]
    """Each covariate's share of blanks among the people used."""
    excluded: int = 0
    """The rows that `restricted` removed. They are not among those `read`."""


class Summable(Protocol):
    def __add__(self, other: Self, /) -> Self: ...


Total = TypeVar("Total", bound=Summable)


class Scan(Protocol):
    def __call__(self, measure: Callable[[Cases], Total], /) -> Total:
        """Add up `measure` over every batch of the table, where the data is."""


@dataclass(frozen=True)
class Sample:
    """Marks cases that are a random part of a table with too many distinct rows to hold."""

    kept: Floats
    """The chance that each case was drawn: higher in small groups. Its weights are unscaled."""
    scan: Scan
    rest: Scan | None = None
    """Over the rows that were not drawn, where those are few enough to have been kept."""


@dataclass(frozen=True, eq=False)
class Undecided:
    """Which rows lack a decision. Every cut-off of a score has the same ones, and shares this."""

    read: "Callable[[tuple[str, ...]], Dataset]"
    """The table with `Layout.attrition` and some covariates."""
    estimates: dict[object, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Dataset:
    """A table read for one layout. Cases come in an order that depends on their content alone."""

    cases: Cases
    sample: Sample | None
    """None where `cases` holds the whole table."""
    groups: tuple[str, ...]
    """The labels of the compared groups, largest first."""
    group_parts: tuple[tuple[str, ...], ...]
    """Each group's label in each of the group's columns."""
    group_people: Floats
    decision: Condition | None
    """With the adverse side settled; likewise `outcome`."""
    outcome: Condition | None
    tally: Tally
    rows: Callable[[], tuple[Ints, Cases]]
    """Reads the table again: the place of each row that is used, and one case for each."""
    notes: tuple[str, ...] = ()
    """Sentences on how the file was read that the auditor should see."""
    pools_groups: bool = False
    """Whether the groups that are not compared were too many to tell apart."""
    columns: tuple[ColumnReading, ...] = ()
    """How each column was read."""
    group_value_labels: tuple[Mapping[str, str], ...] = ()
    """For each of the group's columns, the label of each code."""
    blank_as_level: tuple[str, ...] = ()
    """The covariates whose blanks the system saw too."""
    min_group_size: int = 0
    """Nothing that is published may tell the decisions of fewer people."""
    attrition: Undecided | None = None
    """Only where rows lack a decision."""
    largest_undecided_group: float = 0.0
    """The people of the largest group that would be compared, had any of them a decision."""
    set_aside: Floats | None = None
    """The people whom `thin_levels.py` left out, shape (groups, 3, levels). The middle axis has the
    innocent, the guilty and the unknown."""

    def group_named(self, label: object) -> str:
        """The compared group that a user means by a label or by its code."""
        return match_group(label, self.groups, self.group_value_labels)

    def kept_by_group(self) -> Floats | None:
        """Each group's chance of being in the sample, if there is one."""
        if self.sample is None:
            return None
        kept = np.ones(len(self.cases.columns[GROUP].levels or ()))
        kept[self.cases[GROUP].astype(np.int64)] = self.sample.kept
        return kept

    def held(self) -> "Dataset":
        """Only the cases at hand. Those of a sample are weighted to stand for the whole table."""
        if self.sample is None:
            return self
        return replace(self, cases=self.cases.reweighted(1 / self.sample.kept), sample=None)

    def whole(self) -> "Dataset":
        """Every row of the table as cases, if they are few enough to hold; otherwise `held`."""
        if self.sample is None or self.tally.used > MOST_ROWS_HELD:
            return self.held()
        return replace(self, cases=merge(self.sample.scan(lambda cases: [cases])), sample=None)

    def changed(self, change: Callable[[Cases], Cases]) -> "Dataset":
        """With a change to the cases, and to those of a large table beyond its sample."""
        cases, sample, kept = change(self.cases), self.sample, self.kept_by_group()
        if sample is None or kept is None:
            return replace(self, cases=cases)

        def over(scan: Scan) -> Scan:
            return lambda measure: scan(lambda batch: measure(change(batch)))

        rest = sample.rest and over(sample.rest)
        whole = Sample(kept[cases[GROUP].astype(np.int64)], over(sample.scan), rest)
        return replace(self, cases=cases, sample=whole)
