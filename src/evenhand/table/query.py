"""What the engine is asked for: the columns of a layout, row by row or counted in cells."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import narwhals as nw

from evenhand.table.cases import DECISION, OUTCOME
from evenhand.table.dataset import Layout
from evenhand.table.engine import Block, Frame, as_block, collect, select
from evenhand.table.field import Field
from evenhand.table.source import Table

MAX_CELLS = 2_000_000

# Keys of what is computed in the engine. A stored column goes under its own name.
ROWS, PEOPLE, WEIGHT, SQUARES = "\0rows", "\0people", "\0weight", "\0squares"
BAD_COUNTS, BAD_WEIGHTS = "\0bad counts", "\0bad weights"
STRAYS = {DECISION: "\0decision strays", OUTCOME: "\0outcome strays"}


@dataclass(frozen=True)
class Query:
    layout: Layout
    frame: Frame
    fields: Mapping[str, Field]

    @classmethod
    def of(cls, table: Table, layout: Layout) -> Self:
        tested = [condition.name for condition in layout.conditions.values()]
        design = [name for name in (layout.counts, layout.weights, layout.cluster) if name]
        names = dict.fromkeys([*layout.group, *tested, *layout.covariates, *design])
        fields = table.fields(list(names))
        return cls(layout, table.query(list(fields)), fields)

    def roles(self) -> dict[str, nw.Expr]:
        """The keys that give the group, the decision and the outcome."""
        keys = self.stored(*self.layout.group)
        for role, condition in self.layout.conditions.items():
            field = self.fields[condition.name]
            if condition.threshold is None:
                keys[role] = field.stored()
                continue
            # Comparing in the engine keeps a continuous score from making a cell of each row.
            keys[role] = field.side(condition)
            if field.is_text:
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
        rows = select(self.frame, {**keys, **amounts})
        names = [f"c{index}" for index in range(len(keys) + len(amounts))]
        sums = (nw.col(name).sum() for name in names[len(keys) :])
        cells = collect(rows.group_by(names[: len(keys)]).agg(*sums, nw.len()).head(MAX_CELLS + 1))
        return as_block(cells, [*keys, *amounts, ROWS]) if len(cells) <= MAX_CELLS else None


def is_amount(field: Field) -> nw.Expr:
    """Whether a value will do as a count or a weight, whose square must be held too."""
    number = field.number()
    return ((number == 0) | number.is_between(1e-100, 1e100)).fill_null(False)


def _amount(field: Field) -> tuple[nw.Expr, nw.Expr]:
    """A count or weight, with 0 for a bad one, and a flag for that."""
    sound = is_amount(field)
    return nw.when(sound).then(field.number()).otherwise(0.0), (~sound).cast(nw.Float64)
