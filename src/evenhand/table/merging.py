"""Put cases in an order that depends on their content alone."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from evenhand.table.cases import Cases, Column


def merge(parts: Sequence[Cases]) -> Cases:
    """Sort the cases of all parts by their content, and join those that agree on everything."""
    first = parts[0]
    keys = [np.concatenate([part[name] for part in parts]) for name in first.columns]
    if clusters := [part.cluster for part in parts if part.cluster is not None]:
        keys.append(np.concatenate(clusters))
    frame = pl.DataFrame({f"c{index}": key for index, key in enumerate(keys)})
    order = frame.select(pl.arg_sort_by(frame.columns)).to_series().to_numpy()
    ordered = [key[order] for key in keys]
    # A blank differs even from itself, and yet two blanks agree.
    changes = [(it[1:] != it[:-1]) & ~(np.isnan(it[1:]) & np.isnan(it[:-1])) for it in ordered]
    starts = np.flatnonzero(np.append(True, np.any(changes, axis=0))[: len(order)])
    firsts = [key[starts] for key in ordered]
    amounts = zip(*((part.people, part.weight, part.weight_squares) for part in parts), strict=True)
    people, weight, squares = (np.add.reduceat(np.concatenate(it)[order], starts) for it in amounts)
    columns = {
        name: Column(values, column.levels)
        for (name, column), values in zip(first.columns.items(), firsts, strict=False)
    }
    return Cases(columns, people, weight, squares, firsts[-1] if clusters else None)
