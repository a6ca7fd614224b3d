"""Random intercepts: a shrunken effect for each label, or for each cell of a grid.

Terms miss a cut-off on a ratio, a fast cycle, or what goes with each pair of two columns' labels.
If such a thing drove both the group and the decision, the estimate would be biased without a sign.
So grids of the covariates are tested for what the terms leave unexplained.
"""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from evenhand.arrays import Floats, Ints, totals
from evenhand.learners.basis import BINS, Basis
from evenhand.learners.training import Training

Grid = Mapping[str, Ints]
"""For each of some columns, the part that each of its bins is in. A cell is one part of each."""

_MOST_COLUMNS, _COLUMNS_IN_PAIRS = 12, 6
"""These bound the cost of the search."""
_FEWEST_A_CELL = 3
"""On average. Thinner cells hold too few pairs to show an effect."""


@dataclass(eq=False)
class Intercepts:
    grid: Grid
    effects: Floats
    """On the log odds, shape (cells,)."""
    penalty: float = 1.0
    """1 / the variance of the effects."""
    design_effect: float = 1.0
    """The factor by which clusters inflate the variance of a cell's score."""


def cell_count(grid: Grid) -> int:
    return math.prod(int(parts[-1]) + 1 for parts in grid.values())


def cells_of(grid: Grid, bins: Mapping[str, Ints]) -> Ints:
    (key, parts), *others = grid.items()
    cell = parts.take(bins[key])
    for key, parts in others:
        cell = cell * (parts[-1] + 1) + parts.take(bins[key])
    return cell


def candidate_grids(bases: Mapping[str, Basis], cases: int) -> Iterator[Grid]:
    """Coarse and fine, of one column, of two and of many. The columns come most important first."""
    keys, most = list(bases)[:_MOST_COLUMNS], cases // _FEWEST_A_CELL
    side = math.isqrt(most // 4)
    wanted = [
        *(
            ((key,), count)
            for key in keys
            if len(bases[key].curves) > 8
            for count in (40, min(BINS, most // 4))
        ),
        *(
            (pair, count)
            for pair in combinations(keys[:_COLUMNS_IN_PAIRS], 2)
            for count in (side // 3, side)
        ),
        *((tuple(keys), count) for count in (2, 3, 5) if len(keys) > 2),
    ]
    seen = set()
    for columns, count in wanted:
        grid: dict[str, Ints] = {}
        for key in columns:
            parts = bases[key].parts(max(count, 2))
            if cell_count(grid | {key: parts}) <= most:
                grid[key] = parts
        shape = frozenset((key, int(parts.max())) for key, parts in grid.items())
        if len(grid) >= min(len(columns), 2) and shape not in seen:
            seen.add(shape)
            yield grid


def variance_component_z(cell: Ints, score: Floats, training: Training) -> float:
    """The score test that cells have no effects (Lin 1997), with a variance that is robust.

        z = Q / sqrt(2 sum U_k^2 U_l^2),    Q = sum U_k U_l

    The sums run over ordered pairs of different units k and l in one cell, and U is a unit's score
    there. Both arguments have shape (cases,).
    """
    if training.cluster is None:
        copies, score = training.people, score / training.people
    else:
        count = int(cell.max()) + 1
        pairs, unit = np.unique(training.cluster * count + cell, return_inverse=True)
        cell, score, copies = pairs % count, totals(unit, score), np.ones(len(pairs))
    squares = copies * score**2
    sums, sums_of_squares = totals(cell, copies * score), totals(cell, squares)
    variance = 2 * (sums_of_squares @ sums_of_squares - squares @ score**2)
    return float((sums @ sums - squares.sum()) / math.sqrt(max(float(variance), 0) + 1e-9))
