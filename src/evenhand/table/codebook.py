"""Learn from a table's cells how to code it, and code any of its rows as cases."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from evenhand.arrays import Bools, Floats, Ints
from evenhand.condition import Condition
from evenhand.errors import TableError, listed
from evenhand.table.cases import DECISION, GROUP, OUTCOME, Cases, Column
from evenhand.table.dataset import Tally
from evenhand.table.engine import Block, collect
from evenhand.table.field import MARKERS, Field
from evenhand.table.groups import Grouping, find_groups, group_labels, has_group
from evenhand.table.labels import Reading, check_strays, read_covariate, read_sides, refuse_totals
from evenhand.table.query import (
    BAD_COUNTS,
    BAD_WEIGHTS,
    PEOPLE,
    ROWS,
    SQUARES,
    STRAYS,
    WEIGHT,
    Query,
    is_amount,
)

SIDES = ("not adverse", "adverse")


@dataclass(frozen=True)
class Codebook:
    """Holds no data, so it can travel to wherever the rows are."""

    grouping: Grouping | None
    conditions: Mapping[str, Condition]
    sides: Mapping[str, Reading]
    covariates: Mapping[str, Reading]
    cluster: Field | None

    @property
    def notes(self) -> tuple[str, ...]:
        parts = (self.grouping, *self.sides.values(), *self.covariates.values())
        return tuple(note for part in parts if part for note in part.notes)

    def code(self, block: Block) -> Cases:
        """One case for each row or cell that is used, in the same order."""
        roles = self.roles(block)
        people = _people(block)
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
        return _is_used(self.roles(block), _people(block))

    def roles(self, block: Block) -> dict[str, Column]:
        columns = {role: _sides(read, block[role]) for role, read in self.sides.items()}
        return {GROUP: self.grouping(block)} | columns if self.grouping else columns


def learn(
    query: Query, cells: Block, margins: Iterable[tuple[str, Block]]
) -> tuple[Codebook, Tally]:
    """`cells` count the whole table by its roles at least; each margin, by a covariate too."""
    rows, people = cells[ROWS].to_numpy(), _people(cells)
    book, grouped, roles = _learn_roles(query, cells)
    decided = grouped & _is_used(roles, np.ones(len(rows)))
    covariates, blank_shares = {}, {}
    for name, block in margins:
        counted = _people(block)
        used = decided & (people > 0) if block is cells else book.uses(block)
        values = block[name].filter(used)
        covariates[name] = read_covariate(query.fields[name], values)
        if query.layout.counts:
            refuse_totals(query.fields[name], covariates[name].levels or ())
        blank = np.isnan(covariates[name](values).values)
        blank_shares[name] = float(counted[used][blank].sum() / counted[used].sum())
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
    return replace(book, covariates=covariates), tally


def _learn_roles(query: Query, cells: Block) -> tuple[Codebook, Bools, dict[str, Column]]:
    """A codebook without covariates, which cells have a group, and their coded sides."""
    layout, people = query.layout, _people(cells)
    fields = [query.fields[name] for name in layout.group]
    labels = group_labels(fields, cells)
    grouped = has_group(labels, cells) if labels else np.ones(len(people), dtype=bool)
    conditions, sides = {}, {}
    for role in layout.conditions:
        conditions[role], sides[role] = _learn_sides(query, role, cells, grouped)
    roles = {role: _sides(read, cells[role]) for role, read in sides.items()}
    decided = grouped & _is_used(roles, np.ones(len(people)))
    _check_amounts(query, cells, decided)
    if not (people * decided).any():
        needed = [*layout.group, *([layout.decision.name] if layout.decision else [])]
        blank = f"is blank in one of {listed(needed)}, or " if needed else ""
        raise TableError(f"No row can be used: each {blank}stands for nobody.")
    grouping = (
        find_groups(fields, labels, cells, people * decided, layout.groups) if labels else None
    )
    cluster = query.fields[layout.cluster] if layout.cluster else None
    return Codebook(grouping, conditions, sides, {}, cluster), grouped, roles


def _learn_sides(
    query: Query, role: str, cells: Block, grouped: Bools
) -> tuple[Condition, Reading]:
    condition = query.layout.conditions[role]
    field = query.fields[condition.name]
    if condition.threshold is None:
        return read_sides(field, condition, cells[role].filter(grouped))
    strays = cells.get(STRAYS[role])
    notes = () if strays is None else check_strays(field, condition, strays.filter(grouped))
    return condition, Reading(field, {"false": 0.0, "true": 1.0}, notes=notes)


def _sides(read: Reading, values: pl.Series) -> Column:
    return replace(read(values), levels=SIDES)


def _people(block: Block) -> Floats:
    if (people := block.get(PEOPLE, block.get(ROWS))) is None:
        return np.ones(len(next(iter(block.values()))))
    return people.to_numpy().astype(np.float64)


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
    marked = not field.is_categorical and labels.str.to_lowercase().is_in(list(MARKERS)).any()
    if marked or labels.has_nulls() or labels.is_in(field.blank_labels).any():
        raise TableError(
            f"The cluster {field.name!r} is blank or NA in some rows. Give each row one. "
            "If NA is a cluster's name, name the column in `categorical`."
        )
    return labels.hash(0).to_numpy().view(np.int64)
