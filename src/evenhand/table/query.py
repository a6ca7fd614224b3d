"""What the engine is asked for: the columns of a layout, row by row or counted in cells."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import narwhals as nw
import numpy as np

from evenhand.arrays import Floats
from evenhand.table.cases import DECISION, OUTCOME
from evenhand.table.dataset import Layout
from evenhand.table.engine import BATCH_ROWS, Block, Frame, as_block, collect, select
from evenhand.table.field import Field
from evenhand.table.source import Table

MAX_CELLS = 2_000_000

# Keys of what is computed in the engine. A stored column goes under its own name.
ROWS, PEOPLE, WEIGHT, SQUARES = "\0rows", "\0people", "\0weight", "\0squares"
BAD_COUNTS, BAD_WEIGHTS = "\0bad counts", "\0bad weights"
STRAYS = {DECISION: "\0decision strays", OUTCOME: "\0outcome strays"}
# The least, the greatest and the sum of the numbers that a threshold compares.
LOW, HIGH, SUM = ({it: f"{it} {name}" for it in STRAYS} for name in ("low", "high", "sum"))


@dataclass(frozen=True)
class Query:
    layout: Layout
    frame: Frame
    fields: Mapping[str, Field]
    is_small: bool = False
    """Whether the table is in memory, and no longer than one batch."""

    @classmethod
    def of(cls, table: Table, layout: Layout) -> Self:
        tested = [condition.name for condition in layout.conditions.values()]
        design = [name for name in (layout.counts, layout.weights, layout.cluster) if name]
        names = dict.fromkeys([*layout.group, *tested, *layout.covariates, *design])
        fields = table.fields(list(names))
        for condition in layout.conditions.values():
            if condition.is_threshold:
                fields[condition.name] = fields[condition.name].compared_in(condition)
        is_small = table.in_memory and len(table.native) <= BATCH_ROWS
        return cls(layout, table.query(list(fields)), fields, is_small)

    def roles(self) -> dict[str, nw.Expr]:
        """The keys that give the group, the decision and the outcome."""
        keys = self.stored(*self.layout.group)
        for role, condition in self.layout.conditions.items():
            field = self.fields[condition.name]
            if not condition.is_threshold:
                keys[role] = field.stored()
                continue
            # Comparing in the engine keeps a continuous score from making a cell of each row.
            keys[role] = field.side(condition)
            if field.is_text or field.blanks:
                keys[STRAYS[role]] = field.stray()
        return keys

    def keys(self) -> dict[str, nw.Expr]:
        """The keys that tell one case from another."""
        return self.roles() | self.stored(*self.layout.covariates, self.layout.cluster)

    def stored(self, *names: str | None) -> dict[str, nw.Expr]:
        return {name: self.fields[name].stored() for name in names if name}

    def amounts(self) -> dict[str, nw.Expr]:
        """What each row adds to its cell, apart from being one row."""
        amounts = {}
        people = nw.lit(1.0, nw.Float64)
        if self.layout.counts:
            people, amounts[BAD_COUNTS] = _amount(self.fields[self.layout.counts])
            amounts[PEOPLE] = people
        if self.layout.weights:
            weight, amounts[BAD_WEIGHTS] = _amount(self.fields[self.layout.weights])
            amounts[PEOPLE] = (weight > 0).cast(nw.Float64) * people
            amounts[WEIGHT] = weight * people
            amounts[SQUARES] = weight * weight * people
        return amounts

    def row_names(self) -> list[str]:
        return [*self.keys(), *self.amounts()]

    def cells(self, keys: Mapping[str, nw.Expr]) -> Block | None:
        """The one group-by. None if it gives more than `MAX_CELLS` cells."""
        amounts = self.amounts()
        scores = {
            role: self.fields[condition.name].ordered()
            for role, condition in self.layout.conditions.items()
            if condition.is_threshold and role in keys
        }
        columns = [*keys.values(), *amounts.values(), *scores.values()]
        rows = select(self.frame, {str(place): it for place, it in enumerate(columns)})
        names = (f"c{place}" for place in range(len(columns)))
        by = [next(names) for _ in keys]
        totals = {key: nw.col(next(names)).sum() for key in amounts} | {ROWS: nw.len()}
        for role in scores:
            score = nw.col(next(names))
            totals |= {LOW[role]: score.min(), HIGH[role]: score.max(), SUM[role]: score.sum()}
        aliased = (total.alias(f"t{place}") for place, total in enumerate(totals.values()))
        cells = collect(rows.group_by(by).agg(*aliased).head(MAX_CELLS + 1), self.is_small)
        return as_block(cells, [*keys, *totals]) if len(cells) <= MAX_CELLS else None


def people_in(block: Block) -> Floats:
    """The people whom each row or cell stands for."""
    if (people := block.get(PEOPLE, block.get(ROWS))) is None:
        return np.ones(len(next(iter(block.values()))))
    return people.to_numpy().astype(np.float64)


def is_amount(field: Field) -> nw.Expr:
    """Whether a value will do as a count or a weight, whose square must be held too."""
    number = field.number()
    return ((number == 0) | number.is_between(1e-100, 1e100)).fill_null(False)


def _amount(field: Field) -> tuple[nw.Expr, nw.Expr]:
    """A count or weight, with 0 for a bad one, and a flag for that."""
    sound = is_amount(field)
    return nw.when(sound).then(field.number()).otherwise(0.0), (~sound).cast(nw.Float64)
