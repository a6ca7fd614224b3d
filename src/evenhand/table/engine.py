"""Run a query in the engine that holds the data, and bring back only its result."""

import io
import operator
import re
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import reduce
from typing import Any, TypeVar

import narwhals as nw
import polars as pl

from evenhand.errors import TableError
from evenhand.table.dataset import Total
from evenhand.table.panics import is_panic, panics_unprinted

Frame = nw.LazyFrame[Any]
Batches = Iterable[pl.DataFrame]
Block = Mapping[str, pl.Series]
"""Some rows in memory, column by column."""

Result = TypeVar("Result")

BATCH_ROWS = 50_000
MOST_THREADS = 4

# Recognised by where they are defined, since only Polars is always installed.
_ENGINES = (
    "polars",
    "duckdb",
    "_duckdb",
    "pyspark",
    "py4j",
    "pyarrow",
    "narwhals",
    "python_calamine",
    "pyo3_runtime",
    "xml",
    "zipfile",
    "pyreadstat",
)


@contextmanager
def reading(name: str) -> Iterator[None]:
    """Report an engine's failure as a fault of the table called `name`."""
    try:
        yield
    except BaseException as error:  # A panic in a reader written in Rust is no Exception.
        if not isinstance(error, OSError) and type(error).__module__.split(".")[0] not in _ENGINES:
            raise
        raise TableError(f"Cannot read {name}: {cause_of(error)}") from error


def cause_of(error: BaseException) -> str:
    cause = str(error).strip().partition("\n")[0][:300]
    # Spark wraps one of our own messages in the traceback of its worker.
    if ours := re.search(r"^evenhand\.errors\.\w+: (.*)", str(error), re.MULTILINE):
        return ours[1]
    if "utf-8" in cause.lower() or "utf8" in cause.lower():
        return "it is not UTF-8 text. Save it as UTF-8, or name its `encoding`, such as cp1252."
    if is_panic(error):
        return f"it is damaged, or holds a value that its reader cannot take ({cause})."
    return cause


def collect(frame: Frame, is_small: bool = False) -> pl.DataFrame:
    """On a few rows in memory, to start Polars's streaming engine takes longer than the query."""
    if frame.implementation.is_polars():
        with panics_unprinted():
            result: pl.DataFrame = frame.to_native().collect(
                engine="in-memory" if is_small else "streaming"
            )
    else:
        result = frame.collect(backend="polars").to_native()
    return result


def escaped(name: str) -> str:
    """A column's name in queries: Spark reads a dot as a path, and Polars `*` as a pattern."""
    return re.sub(r"[%.`*^]", lambda mark: f"%{ord(mark[0]):x}", name)


def renamed(frame: Frame, old: Iterable[str], new: Iterable[str]) -> Frame:
    changes = {before: after for before, after in zip(old, new, strict=True) if before != after}
    if not changes:
        return frame
    if frame.implementation.is_spark_like():
        names = (changes.get(name, name) for name in frame.columns)
        result: Frame = nw.from_native(frame.to_native().toDF(*names))
        return result
    return frame.rename(changes)


def count_rows(frame: Frame) -> int:
    return int(collect(frame.select(nw.len())).item())


def select(frame: Frame, columns: Mapping[str, nw.Expr]) -> Frame:
    """The columns under names that any engine accepts: c0, c1, ..."""
    return frame.select(column.alias(f"c{index}") for index, column in enumerate(columns.values()))


def as_block(frame: pl.DataFrame, names: Iterable[str]) -> Block:
    return dict(zip(names, frame.get_columns(), strict=True))


def is_ordered(frame: Frame) -> bool:
    """Whether `batches` can go through the frame."""
    return frame.implementation.is_polars() or frame.implementation.is_duckdb()


def batches(frame: Frame) -> Iterator[pl.DataFrame]:
    """The rows in order, a few at a time."""
    if not is_ordered(frame):
        raise TableError(
            f"Cannot go through the rows of a {frame.implementation} frame here. "
            "Save it as Parquet, and give the file or folder."
        )
    if frame.implementation.is_duckdb():
        yield from map(pl.DataFrame, frame.to_native().to_arrow_reader(BATCH_ROWS))
    else:
        yield from frame.to_native().collect_batches(chunk_size=BATCH_ROWS)


def threads_for(frame: Frame) -> int:
    """Spark keeps its cores busy by itself."""
    return 1 if frame.implementation.is_pyspark() else min(pl.thread_pool_size(), MOST_THREADS)


def in_threads(
    work: Callable[[pl.DataFrame], Result], batches: Batches, threads: int
) -> Iterator[Result]:
    """The results in order. Only a few batches are held at once."""
    pending: deque[Future[Result]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        for batch in batches:
            pending.append(pool.submit(work, batch))
            if len(pending) > threads:
                yield pending.popleft().result()
        yield from (future.result() for future in pending)


def add_up(
    frame: Frame,
    measure: Callable[[int, Batches], Iterable[Total]],
    watch: Callable[[Batches], Batches],
) -> Total:
    """Sum what `measure` yields for each numbered partition, on Spark's workers if it is there."""
    if not frame.implementation.is_pyspark():
        return reduce(operator.add, measure(0, watch(batches(frame))))
    # Batches cross from Spark to Python as Arrow, which is far quicker than row by row.
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*support pandas", FutureWarning)  # None is used here.
        packed = frame.to_native().mapInArrow(_pack, "batch binary").rdd
    parts = packed.mapPartitionsWithIndex(lambda index, rows: measure(index, _unpack(rows)))
    total: Total = parts.reduce(operator.add)
    return total


def _pack(arrow_batches: Iterable[Any]) -> Iterator[Any]:
    import pyarrow as pa

    for batch in arrow_batches:
        yield pa.record_batch({"batch": [pl.DataFrame(batch).write_ipc(None).getvalue()]})


def _unpack(rows: Iterable[Any]) -> Iterator[pl.DataFrame]:
    """Spark's small batches, joined into full ones."""
    pending: list[pl.DataFrame] = []
    for row in rows:
        pending.append(pl.read_ipc(io.BytesIO(row.batch)))
        if sum(map(len, pending)) >= BATCH_ROWS:
            yield pl.concat(pending)
            pending = []
    if pending:
        yield pl.concat(pending)
