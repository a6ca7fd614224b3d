"""Split a table by a condition where it is held: keep one side, or label both."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

import narwhals as nw
import numpy as np

from evenhand.condition import Condition
from evenhand.errors import LimitError, TableError
from evenhand.schema.columns import Role
from evenhand.table.cases import DECISION
from evenhand.table.dataset import Layout
from evenhand.table.engine import Block, Frame, escaped, reading, renamed
from evenhand.table.labels import Coding
from evenhand.table.quantiles import resolved
from evenhand.table.query import MAX_CELLS, ROWS, Query
from evenhand.table.records import describe_sides
from evenhand.table.sides import SideNames, learn_sides
from evenhand.table.source import Table


def restricted(
    table: Table,
    conditions: Iterable[Condition],
    counts: str | None = None,
    weights: str | None = None,
) -> Table:
    """The rows that meet every condition. A blank meets none.

    Each condition, and any quantile in it, is read on the rows that those before it have left.
    """
    for condition in conditions:
        # A doubtful value that is excluded does no harm, unless it moves a quantile.
        names = ("kept", "excluded" if condition.quantile else None)
        table = _restricted(table, _split(table, condition, counts, weights, names, is_filter=True))
    return table


def derived(
    table: Table, condition: Condition, counts: str | None = None, weights: str | None = None
) -> tuple[Table, Condition]:
    """The table with a column of two labels, such as `age >= 40` and `age < 40`, or blank.

    The condition returned names the new column, and holds where the given one does.
    """
    split = _split(table, condition, counts, weights, ("meeting it", "not meeting it"))
    meets, fails = str(split.condition), str(split.condition.opposite())
    name = meets
    # DuckDB and Spark do not tell names apart by their case.
    while name.casefold() in map(str.casefold, table.columns):
        name = f"({name})"
    label = nw.when(~split.test.is_null()).then(
        nw.when(split.test).then(nw.lit(meets)).otherwise(nw.lit(fails))
    )

    def read(columns: Sequence[str]) -> Frame:
        if name not in columns:
            return table.read(columns)
        own = [column for column in columns if column != name]
        return _changed(
            table,
            [*own, condition.name],
            lambda it: it.with_columns(label.alias(escaped(name))),
            name,
        )

    changed = replace(split.noted(table, "derived", (meets, fails)), header=(*table.header, name))
    return replace(changed, read=read), Condition(name, "=", (meets,))


@dataclass(frozen=True)
class _Split:
    condition: Condition
    read: Coding
    cells: Block

    @property
    def test(self) -> nw.Expr:
        """Whether a row meets the condition, and null where it is blank."""
        field, codes = self.read.field, self.read.codes or {}
        if self.condition.is_threshold:
            return field.side(self.condition)
        text = field.text()
        meets, fails = ([it for it in codes if codes[it] == side] for side in (1, 0))
        blanks = [it for it in self.cells[DECISION].drop_nulls() if it not in codes]
        # One side may be a very long list, so the engine is given the shorter.
        test = _among(text, meets) if len(meets) <= len(fails) else ~_among(text, fails)
        return nw.when(~text.is_null() & ~_among(text, blanks)).then(test)

    def noted(self, table: Table, role: Role, names: Sequence[str]) -> Table:
        """The table, with the record of how the condition was read."""
        column = describe_sides(self.read, self.condition, self.cells, DECISION, role, names)
        return replace(table, tested=(*table.tested, column), notes=table.notes + self.read.notes)


def _split(
    table: Table,
    condition: Condition,
    counts: str | None,
    weights: str | None,
    names: SideNames,
    is_filter: bool = False,
) -> _Split:
    condition = resolved(table, condition, counts, weights)
    with reading(table.name):
        query = Query.of(table, Layout(decision=condition, counts=counts, weights=weights))
        # The engine's own text of each value is what it can find again.
        text = {DECISION: query.fields[condition.name].text()}
        cells = query.cells(query.roles() if condition.is_threshold else text)
        if cells is None:
            raise LimitError(f"{condition.name!r} holds more than {MAX_CELLS:,} different labels.")
        everyone = np.ones(len(cells[ROWS]), dtype=bool)
        split = _Split(*learn_sides(query, DECISION, cells, everyone, names, is_filter), cells)
    if np.isnan(split.read(cells[DECISION]).values).all():
        raise TableError(
            f"'{condition}' cannot be tested: no row has a value of {condition.name!r}."
        )
    return split


def _restricted(table: Table, split: _Split) -> Table:
    rows = split.cells[ROWS].to_numpy()
    kept = split.read(split.cells[DECISION]).values == 1
    if not kept.any():
        raise TableError(f"No row of {table.name} is left that meets '{split.condition}'.")
    test = split.test

    def read(columns: Sequence[str]) -> Frame:
        return _changed(table, [*columns, split.condition.name], lambda it: it.filter(test))

    return replace(
        split.noted(table, "where", ("kept", "excluded")),
        read=read,
        in_memory=False,  # Its rows are no longer those of the user's frame.
        excluded=table.excluded + int(rows[~kept].sum()),
    )


def _changed(
    table: Table, columns: Sequence[str], change: Callable[[Frame], Frame], *added: str
) -> Frame:
    """A changed query of some columns, under the names that `Table.read` gives them."""
    own = list(dict.fromkeys(columns))
    frame = change(table.query(own).select(*map(escaped, own)))
    return renamed(frame, map(escaped, [*own, *added]), [*own, *added])


def _among(text: nw.Expr, values: Sequence[str]) -> nw.Expr:
    # SQL has no empty list, and no text is in one.
    return text.is_in(values) if values else text.is_null()
