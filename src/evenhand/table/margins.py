"""What a table with too many distinct rows holds in each covariate, in few passes over it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import date

import narwhals as nw

from evenhand.condition import as_number
from evenhand.errors import LimitError, listed
from evenhand.table.engine import Block, collect, select
from evenhand.table.field import Field
from evenhand.table.labels import has_codes, is_fully_labelled, with_dates
from evenhand.table.query import MAX_CELLS, Query

_FIRST_ROWS = 1_000
_COLUMNS_A_PASS = 16
_MOSTLY = 0.9

# Takes the place of every finite number. It reads alike under either decimal mark.
_ANY_NUMBER = "1e-300"
_ANY_DATE = "1970-01-01"


def count_by(query: Query, keys: dict[str, nw.Expr]) -> Block:
    """Cells by the group, the decision, the outcome and some further keys."""
    # A group-by needs some key, even where the layout has neither a group nor a decision.
    any_column = next(iter(query.fields.values())).stored()
    cells = query.cells(query.roles() | keys or {"": any_column.is_null()})
    if cells is None:
        names = [*query.layout.group, *(it.name for it in query.layout.conditions.values()), *keys]
        raise LimitError(
            f"{listed(names)} have more than {MAX_CELLS:,} combinations of values. "
            "Is one of them an ID, or a score that needs a threshold?"
        )
    return cells


def margins(query: Query) -> Iterator[tuple[str, Block]]:
    """Cells that show each covariate's blanks and labels, with one cell for all of its numbers."""
    fields = [query.fields[name] for name in query.layout.covariates]
    loose = [it for it in fields if not (it.is_categorical or it.name in query.layout.group)]
    numbers = _mostly_numbers(query, loose)
    shared: dict[str, Block | None] = {}
    for field in fields:
        if field in numbers and field.name not in shared:
            keys = {it.name: _key(it) for it in numbers[numbers.index(field) :][:_COLUMNS_A_PASS]}
            shared = dict.fromkeys(keys, query.cells(query.roles() | keys))
        if field in loose:
            cells = shared.get(field.name) or count_by(
                query, {field.name: _key(with_dates(field, query.frame))}
            )
            values = cells[field.name]
            if not (has_codes(field, values) or is_fully_labelled(field, values)):
                yield field.name, cells
                continue
        yield field.name, count_by(query, query.stored(field.name))


def _mostly_numbers(query: Query, fields: Sequence[Field]) -> list[Field]:
    """These make few cells between them, so they can share a pass."""
    if not fields:
        return []
    blanks = select(query.frame, {it.name: it.number().is_null() for it in fields})
    shares = collect(blanks.head(_FIRST_ROWS)).mean().row(0)
    return [field for field, share in zip(fields, shares, strict=True) if 1 - share >= _MOSTLY]


def _key(field: Field) -> nw.Expr:
    """The stored value, with one stand-in for all the finite numbers that have no value label."""
    number = field.number()
    ordinary = number.is_finite()
    if codes := [code for code in map(as_number, field.value_labels) if code is not None]:
        ordinary = ordinary & ~number.is_in(codes)
    stand_in: nw.Expr
    if field.is_text:
        stand_in, rest = nw.lit(_ANY_DATE if field.is_date else _ANY_NUMBER), field.text()
    elif field.is_date:
        stand_in, rest = nw.lit(date.fromisoformat(_ANY_DATE)), field.stored().cast(nw.Date)
    else:
        stand_in, rest = nw.lit(float(_ANY_NUMBER)), replace(field, blanks=()).number()
    return nw.when(ordinary).then(stand_in).otherwise(rest)
