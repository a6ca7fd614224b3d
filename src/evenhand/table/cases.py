"""A table as the estimators see it: coded arrays, one entry for each distinct kind of row."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

import numpy as np

from evenhand.arrays import Bools, Floats, Ints

# Keys of the three coded variables, kept apart from the raw columns that they come from.
GROUP, OUTCOME, DECISION = "\0group", "\0outcome", "\0decision"


@dataclass(frozen=True)
class Column:
    """Numbers, or codes 0, 1, ... into `levels`. A blank is NaN in both."""

    values: Floats
    levels: tuple[str, ...] | None = None


@dataclass(frozen=True)
class Cases:
    """Rows that agree on every column are one case.

    `GROUP` codes the compared groups in order, and then any others.
    `DECISION` and `OUTCOME` are 1 on the adverse side and 0 on the other.
    """

    columns: Mapping[str, Column]
    people: Floats
    weight: Floats
    """The sum of these people's sampling weights."""
    weight_squares: Floats
    """The sum of the squares of their sampling weights."""
    cluster: Ints | None = None
    """A key that is the same for one cluster in every batch."""

    def __len__(self) -> int:
        return len(self.people)

    def __getitem__(self, name: str) -> Floats:
        return self.columns[name].values

    def take(self, index: Ints | Bools | slice) -> "Cases":
        return Cases(
            {
                name: Column(column.values[index], column.levels)
                for name, column in self.columns.items()
            },
            self.people[index],
            self.weight[index],
            self.weight_squares[index],
            None if self.cluster is None else self.cluster[index],
        )

    @property
    def whole_people(self) -> Ints:
        """Each case's people as a number that can be shared out at random."""
        return np.clip(np.round(self.people), 1, 1e15).astype(np.int64)

    def complete(self, columns: Iterable[str]) -> Bools:
        """Which cases have no blank in these columns."""
        return np.asarray(~np.isnan([self[name] for name in columns]).any(axis=0))

    def reweighted(self, factor: Floats | float) -> "Cases":
        return replace(
            self, weight=self.weight * factor, weight_squares=self.weight_squares * factor**2
        )

    def thinned(self, share: Floats) -> "Cases":
        """A share of each case's people."""
        people, weight, squares = np.array([self.people, self.weight, self.weight_squares]) * share
        return replace(self, people=people, weight=weight, weight_squares=squares)

    def setting(self, values: Mapping[str, float]) -> "Cases":
        """The same cases with some columns held at one value."""
        fixed = {
            name: replace(self.columns[name], values=np.full(len(self), float(value)))
            for name, value in values.items()
        }
        return replace(self, columns={**self.columns, **fixed})
