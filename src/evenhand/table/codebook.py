"""Learn from a table's cells how to code it, and code any of its rows as cases."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from evenhand.arrays import Bools, Floats, Ints, indicator
from evenhand.condition import Condition
from evenhand.errors import TableError, listed
from evenhand.schema.columns import ColumnReading, Role
from evenhand.table.cases import DECISION, GROUP, OUTCOME, Cases, Column
from evenhand.table.dataset import Tally
from evenhand.table.engine import Block, collect
from evenhand.table.field import MARKERS, Field
from evenhand.table.groups import Grouping, find_groups, group_labels, has_group
from evenhand.table.hashing import stable_hash
from evenhand.table.labels import Coding, look_up, read_covariate
from evenhand.table.query import (
    BAD_COUNTS,
    BAD_WEIGHTS,
    ROWS,
    SQUARES,
    WEIGHT,
    Query,
    is_amount,
    people_in,
)
from evenhand.table.records import describe_sides, describe_values
from evenhand.table.sides import learn_sides
from evenhand.table.sums import refuse_sums

SIDES = ("not adverse", "adverse")

_ROLES: dict[str, Role] = {DECISION: "decision", OUTCOME: "outcome"}


@dataclass(frozen=True)
class Codebook:
    """Holds no data, so it can travel to wherever the rows are."""

    grouping: Grouping | None
    conditions: Mapping[str, Condition]
    sides: Mapping[str, Coding]
    covariates: Mapping[str, Coding]
    cluster: Field | None
    attrition: bool
    columns: tuple[ColumnReading, ...] = ()

    @property
    def notes(self) -> tuple[str, ...]:
        parts = (self.grouping, *self.sides.values(), *self.covariates.values())
        return tuple(note for part in parts if part for note in part.notes)

    def code(self, block: Block) -> Cases:
        """One case for each row or cell that is used, in the same order."""
        roles = self.roles(block)
        people = people_in(block)
        used = _is_used(roles, people)
        columns = roles | {name: read(block[name]) for name, read in self.covariates.items()}
        weight, squares = (
            block[it].to_numpy() if it in block else people for it in (WEIGHT, SQUARES)
        )
        cases = Cases(columns, people, weight, squares).take(used)
        if self.cluster is None:
            return cases
        labels = block[self.cluster.name].filter(used)
        return replace(cases, cluster=_cluster_keys(self.cluster, labels))

    def uses(self, block: Block) -> Bools:
        return _is_used(self.roles(block), people_in(block))

    def roles(self, block: Block) -> dict[str, Column]:
        columns = _sides(self.sides, block, self.attrition)
        return {GROUP: self.grouping(block)} | columns if self.grouping else columns


def learn(
    query: Query, cells: Block, margins: Iterable[tuple[str, Block]]
) -> tuple[Codebook, Tally]:
    """`cells` count the whole table by its roles at least; each margin, by a covariate too."""
    rows, people = cells[ROWS].to_numpy(), people_in(cells)
    book, grouped, roles = _learn_roles(query, cells)
    decided = grouped & _is_used(roles, np.ones(len(rows)))
    covariates, blank_shares = {}, {}
    columns = _describe_roles(query, book, cells, grouped, decided)
    for name, block in margins:
        counted = people_in(block)
        used = decided & (people > 0) if block is cells else book.uses(block)
        if block is not cells:
            refuse_sums(query, block, used)
        values = block[name].filter(used)
        read = covariates[name] = read_covariate(query.fields[name], values)
        blank = np.isnan(read(values).values)
        blank_shares[name] = float(counted[used][blank].sum() / counted[used].sum())
        columns.append(
            describe_values(read.field, "covariate", read.levels, values, counted[used], blank)
        )
    columns += _describe_design(query)
    tally = Tally(
        read=int(rows.sum()),
        used=int(rows[decided].sum()),
        blank_group=int(rows[~grouped].sum()),
        blank_decision=int(rows[grouped & ~decided].sum()),
        blank_outcome=int(rows[decided & np.isnan(roles[OUTCOME].values)].sum())
        if OUTCOME in roles
        else 0,
        people=float(people[decided].sum()),
        people_without_group=float(people[~grouped].sum()),
        blank_shares=blank_shares,
    )
    return replace(book, covariates=covariates, columns=tuple(columns)), tally


def _learn_roles(query: Query, cells: Block) -> tuple[Codebook, Bools, dict[str, Column]]:
    """A codebook without covariates, which cells have a group, and their coded sides."""
    layout, people = query.layout, people_in(cells)
    fields = [query.fields[name] for name in layout.group]
    labels = group_labels(fields, cells)
    grouped = has_group(labels, cells) if labels else np.ones(len(people), dtype=bool)
    refuse_sums(query, cells, grouped)
    conditions, sides = {}, {}
    for role in layout.conditions:
        conditions[role], sides[role] = learn_sides(query, role, cells, grouped, SIDES[::-1])
    roles = _sides(sides, cells, layout.attrition)
    decided = grouped & _is_used(roles, np.ones(len(people)))
    if not layout.attrition:
        _check_amounts(query, cells, decided)
    if not (people * decided).any():
        needed = [*layout.group, *([layout.decision.name] if layout.decision else [])]
        blank = f"is blank in one of {listed(needed)}, or " if needed else ""
        raise TableError(f"No row can be used: each {blank}stands for nobody.")
    grouping = (
        find_groups(fields, labels, cells, people, decided, layout.groups) if labels else None
    )
    cluster = query.fields[layout.cluster] if layout.cluster else None
    return Codebook(grouping, conditions, sides, {}, cluster, layout.attrition), grouped, roles


def _describe_roles(
    query: Query, book: Codebook, cells: Block, grouped: Bools, decided: Bools
) -> list[ColumnReading]:
    """The group among all rows, the decision among those with a group, the outcome if used."""
    columns, people = [], people_in(cells)
    for name, labels in book.grouping.labels.items() if book.grouping else ():
        blank = np.isnan(look_up(cells[name], dict.fromkeys(labels, 0.0)))
        levels = set(labels.values())
        columns.append(
            describe_values(query.fields[name], "group", levels, cells[name], people, blank)
        )
    for role, read in book.sides.items():
        among = grouped if role == DECISION else decided
        block = {key: values.filter(among) for key, values in cells.items()}
        condition = book.conditions[role]
        columns.append(describe_sides(read, condition, block, role, _ROLES[role], SIDES[::-1]))
    return columns


def _describe_design(query: Query) -> list[ColumnReading]:
    layout = query.layout
    design = [
        ColumnReading(layout.counts or "", "counts", "number"),
        ColumnReading(layout.weights or "", "weights", "number"),
        ColumnReading(layout.cluster or "", "cluster", "labels"),
    ]
    return [column for column in design if column.name]


def _sides(sides: Mapping[str, Coding], block: Block, attrition: bool) -> dict[str, Column]:
    values = {role: read(block[role]).values for role, read in sides.items()}
    if attrition and DECISION in values:
        values[DECISION] = indicator(np.isnan(values[DECISION]))
    return {role: Column(it, SIDES) for role, it in values.items()}


def _is_used(roles: Mapping[str, Column], people: Floats) -> Bools:
    used = people > 0
    for role in roles.keys() & {GROUP, DECISION}:
        used &= ~np.isnan(roles[role].values)
    return used


def _check_amounts(query: Query, cells: Block, decided: Bools) -> None:
    for key, name in ((BAD_COUNTS, query.layout.counts), (BAD_WEIGHTS, query.layout.weights)):
        if name and (bad := int(cells[key].to_numpy()[decided].sum())):
            field = query.fields[name]
            examples = query.frame.filter(~is_amount(field)).select(field.text()).head(100)
            values = sorted({value or "" for value in collect(examples).to_series()})
            raise TableError(
                f"{name!r} must be a number that is zero or more, but in {bad:,} of the rows it "
                f"is blank, negative, extreme or no plain number: {listed(values, 4)}. Correct "
                "those rows, or set `decimal` if the decimal mark was misread."
            )


def _cluster_keys(field: Field, values: pl.Series) -> Ints:
    labels = field.tidy(values)
    marked = labels.str.to_lowercase().is_in(list(MARKERS)).any()
    marked = marked and not (field.is_categorical or field.all_real)
    if marked or labels.has_nulls() or labels.is_in(list(field.blank_codes)).any():
        raise TableError(
            f"The cluster {field.name!r} is blank or NA in some rows. Give each row one. "
            "If NA is a cluster's name, name the column in `categorical`."
        )
    return stable_hash(labels)
