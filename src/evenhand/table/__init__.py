"""Read tables from any source, and turn their columns into coded cases."""

from evenhand.table.cases import DECISION, GROUP, OUTCOME, Cases, Column
from evenhand.table.dataset import Dataset, Layout, Sample, Tally
from evenhand.table.deciding import FoundRows, decide, find_rows, with_column
from evenhand.table.loading import load
from evenhand.table.opening import open_table
from evenhand.table.options import ReadOptions
from evenhand.table.quantiles import resolved
from evenhand.table.source import Table
from evenhand.table.splitting import derived, restricted
from evenhand.table.writing import write_table, write_with_column

__all__ = [
    "DECISION",
    "GROUP",
    "OUTCOME",
    "Cases",
    "Column",
    "Dataset",
    "FoundRows",
    "Layout",
    "ReadOptions",
    "Sample",
    "Table",
    "Tally",
    "decide",
    "derived",
    "find_rows",
    "load",
    "open_table",
    "resolved",
    "restricted",
    "with_column",
    "write_table",
    "write_with_column",
]
