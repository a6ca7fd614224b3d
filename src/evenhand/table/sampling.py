"""Fit on a part and sum over the whole, for a table with too many distinct rows to hold.

The number of distinct rows is judged from the first few by Chao (1984), "Nonparametric estimation
of the number of classes in a population", Scandinavian Journal of Statistics 11.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import chain
from operator import add

import numpy as np
import polars as pl

from evenhand.arrays import Floats, Ints, divide
from evenhand.progress import track
from evenhand.table.cases import GROUP, Cases
from evenhand.table.codebook import Codebook, learn
from evenhand.table.dataset import Sample, Tally, Total
from evenhand.table.engine import (
    BATCH_ROWS,
    Batches,
    Block,
    add_up,
    as_block,
    in_threads,
    reading,
    select,
    threads_for,
)
from evenhand.table.field import Field
from evenhand.table.margins import count_by, margins
from evenhand.table.merging import merge
from evenhand.table.query import MAX_CELLS, PEOPLE, ROWS, Query

FEWEST_ROWS, MOST_ROWS = 60_000, 400_000
"""The limits of the sample's size, which between them is 100 sqrt(rows)."""
CONTINUOUS_VALUES = 50
"""A covariate with more distinct numbers is continuous."""
WELL_FILLED = 20
"""With so many people to a cell on average, discrete cells are worth holding however many."""
MOST_VALUES_KEPT = 2_000_000
"""16 MB. A table of no more values keeps the rows that are not drawn, and is not read again."""

# Keeps the draws apart from those of a table that was simulated with the same seed.
_STREAM = 0x5A3B1E
_SCANNING = "Going through every row"


def sample_size(rows: int) -> int:
    return int(min(MOST_ROWS, max(FEWEST_ROWS, 100 * math.sqrt(rows))))


def looks_crowded(query: Query, first: Block, rows: int) -> bool:
    """Whether the `first` rows show, beyond doubt, that the whole will be `is_crowded`."""
    names = [*query.layout.group, *query.layout.covariates]
    cluster = query.layout.cluster
    if not (cluster or query.layout.covariates or query.layout.groups):
        return False
    if cluster and _estimated_distinct(first, [*names, cluster], rows) > 2 * MAX_CELLS:
        return True
    distinct = _estimated_distinct(first, names, rows) / 2
    people = math.inf if query.layout.counts else rows
    return distinct > MAX_CELLS or _is_crowded(query, first, distinct, people, rows)


def is_crowded(query: Query, cells: Block, rows: int) -> bool:
    """Whether the table's `cells` are too many and too thin to be worth holding."""
    if len(cells[ROWS]) <= sample_size(rows):
        return False
    distinct = len(_frequencies(cells, [*query.roles(), *query.layout.covariates]))
    return _is_crowded(query, cells, distinct, float(cells.get(PEOPLE, cells[ROWS]).sum()), rows)


def _is_crowded(query: Query, block: Block, distinct: float, people: float, rows: int) -> bool:
    return distinct > sample_size(rows) and (
        people < WELL_FILLED * distinct
        or any(_is_continuous(query.fields[name], block[name]) for name in query.layout.covariates)
    )


def _is_continuous(field: Field, values: pl.Series) -> bool:
    if field.is_categorical:
        return False
    return bool(np.isfinite(field.numbers(values.unique())).sum() > CONTINUOUS_VALUES)


def _estimated_distinct(first: Block, names: Sequence[str], rows: int) -> float:
    """Chao's d + f1^2 / (2 (f2 + 1)), where fk combinations occur k times among the `first`."""
    if not names:
        return 1
    frequencies = _frequencies(first, names)
    f1, f2 = (int((frequencies == k).sum()) for k in (1, 2))
    return min(rows, len(frequencies) + f1**2 / (2 * (f2 + 1)))


def _frequencies(block: Block, names: Sequence[str]) -> Ints:
    """How often each combination of some columns occurs."""
    frame = pl.DataFrame([block[name].alias(f"c{index}") for index, name in enumerate(names)])
    return frame.group_by(frame.columns).len()["len"].to_numpy()


def draw(query: Query, name: str, rows: int, seed: int) -> tuple[Codebook, Tally, Cases, Sample]:
    """Learn to code the whole table from its margins, then draw from its rows."""
    cells = count_by(query, {})
    book, tally = learn(query, cells, margins(query))
    inclusion = _inclusion_probabilities(book, cells, sample_size(rows))
    names = query.row_names()
    keeps_rest = (
        rows * len(names) <= MOST_VALUES_KEPT and not query.frame.implementation.is_pyspark()
    )

    def pick(partition: int, batches: Batches) -> Iterator[list[list[Cases]]]:
        # One stream for a partition, so that how it is cut into batches changes nothing.
        random = np.random.default_rng([seed, _STREAM, partition])
        for batch in batches:
            probability = inclusion[_strata(book, as_block(batch, names))]
            drawn = random.random(len(batch)) < probability
            sides = (drawn, ~drawn) if keeps_rest else (drawn,)
            yield [[book.code(as_block(batch.filter(side), names)) for side in sides]]

    scan = _Scan(query, book, name, rows)
    picked = scan.add_up(pick, "Drawing a sample")
    cases, rest = merge([it[0] for it in picked]), [it for each in picked for it in each[1:] if it]
    strata = cases[GROUP].astype(np.int64) if book.grouping else np.zeros(len(cases), np.int64)
    return book, tally, cases, Sample(inclusion[strata], scan, _Kept(rest) if rest else None)


@dataclass(frozen=True)
class _Kept:
    batches: Sequence[Cases]

    def __call__(self, measure: Callable[[Cases], Total], /) -> Total:
        return reduce(add, map(measure, track(self.batches, _SCANNING)))


@dataclass(frozen=True)
class _Scan:
    query: Query
    book: Codebook
    name: str
    rows: int

    def __call__(self, measure: Callable[[Cases], Total], /) -> Total:
        # Spark ships what `each` refers to, which must not include the frame.
        book, names, threads = self.book, self.query.row_names(), threads_for(self.query.frame)

        def of_batch(batch: pl.DataFrame) -> list[Total]:
            cases = book.code(as_block(batch, names))
            return [measure(cases)] if len(cases) else []

        def each(_: int, batches: Batches) -> Iterator[Total]:
            return chain.from_iterable(in_threads(of_batch, batches, threads))

        return self.add_up(each, _SCANNING)

    def add_up(self, each: Callable[[int, Batches], Iterable[Total]], description: str) -> Total:
        steps = math.ceil(self.rows / BATCH_ROWS)
        frame = select(self.query.frame, self.query.keys() | self.query.amounts())
        with reading(self.name):
            return add_up(frame, each, lambda batches: track(batches, description, steps))


def _strata(book: Codebook, block: Block) -> Ints:
    """Each row's group, or -1 for none."""
    if book.grouping is None:
        return np.zeros(len(next(iter(block.values()))), np.int64)
    return np.nan_to_num(book.grouping(block).values, nan=-1).astype(np.int64)


def _inclusion_probabilities(book: Codebook, cells: Block, size: int) -> Floats:
    """Half of the sample is shared equally among the groups, and the rest by their size."""
    used = book.uses(cells)
    rows = np.bincount(_strata(book, cells)[used], cells[ROWS].to_numpy()[used])
    assured = np.minimum(rows, size / (2 * len(rows)))
    rate = np.minimum(1, divide(size - assured.sum(), (rows - assured).sum(), otherwise=1))
    return np.where(rate < 1, divide(assured + rate * (rows - assured), rows, otherwise=1), 1)
