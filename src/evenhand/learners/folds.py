"""Folds for cross-fitting: no model predicts for a person or cluster that it saw."""

from dataclasses import dataclass, replace

import numpy as np

from evenhand.arrays import Floats, Ints
from evenhand.table.cases import Cases, Column

FOLD = "\0fold"
FOLDS = 5
"""As Chernozhukov and others (2018) recommend."""

# Keeps the folds apart from the draws of a table that was simulated with the same seed.
_STREAM = 0xF01D5


@dataclass(frozen=True)
class Folds:
    clusters: Ints | None
    of_cluster: Ints | None

    @staticmethod
    def draw(cases: Cases, seed: int) -> tuple["Folds", Cases]:
        """The folds, and the cases sorted by fold. A case of several people is shared out."""
        random = np.random.default_rng([seed, _STREAM])
        if cases.cluster is not None:
            clusters = np.unique(cases.cluster)
            folds = Folds(clusters, random.permutation(len(clusters)) % FOLDS)
            cases = folds.assign(cases)
            return folds, cases.take(np.argsort(cases[FOLD], kind="stable"))
        whole = cases.whole_people
        shares = random.multinomial(whole, np.full(FOLDS, 1 / FOLDS)).T / whole
        fold, index = np.nonzero(shares)
        shared_out = cases.take(index).thinned(shares[fold, index])
        return Folds(None, None), with_columns(shared_out, {FOLD: fold})

    def assign(self, cases: Cases) -> Cases:
        """Folds for further cases. Any fold serves for people whom no model saw."""
        if self.clusters is None or self.of_cluster is None or cases.cluster is None:
            return with_columns(cases, {FOLD: np.zeros(len(cases))})
        place = np.minimum(np.searchsorted(self.clusters, cases.cluster), len(self.clusters) - 1)
        return with_columns(cases, {FOLD: self.of_cluster[place]})


def with_columns(cases: Cases, columns: dict[str, Floats] | dict[str, Ints]) -> Cases:
    added = {key: Column(values.astype(np.float64)) for key, values in columns.items()}
    return replace(cases, columns={**cases.columns, **added})
