"""Who is held out together, and the folds of the learners that must be refitted to hold anyone out.

The folds depend on the table alone. The same records always get the same answer, and nobody can
try seeds until a verdict suits them.
"""

from dataclasses import dataclass, replace

import numpy as np

from evenhand.arrays import Floats, Ints
from evenhand.table.cases import Cases, Column

FOLD = "\0fold"
CASE = "\0case"
"""The key of each fitted case's number, from 1, which its shares in several folds have in common.
Cases that no model saw have 0."""
FOLDS = 5
"""As Chernozhukov and others (2018) recommend."""

_STREAM = 0xF01D5


@dataclass(frozen=True)
class Folds:
    clusters: Ints | None
    """The sorted keys of the clusters, where they are held out whole."""
    of_cluster: Ints | None

    @staticmethod
    def draw(cases: Cases, whole_clusters: bool) -> tuple["Folds", Cases]:
        """The folds, and the numbered cases in them. A case of several people is shared out."""
        random = np.random.default_rng(_STREAM)
        if whole_clusters and cases.cluster is not None:
            clusters = np.unique(cases.cluster)
            folds = Folds(clusters, random.permutation(len(clusters)) % FOLDS)
            cases, index = folds.assign(cases), np.arange(len(cases))
        else:
            folds, whole = Folds(None, None), cases.whole_people
            shares = random.multinomial(whole, np.full(FOLDS, 1 / FOLDS)) / whole[:, None]
            index, fold = np.nonzero(shares)
            cases = with_columns(cases.take(index).thinned(shares[index, fold]), {FOLD: fold})
        return folds, with_columns(cases, {CASE: index + 1})

    def assign(self, cases: Cases) -> Cases:
        """Folds for further cases. Any fold serves for people whom no model saw."""
        unseen = np.zeros(len(cases), np.int64)
        if self.clusters is None or self.of_cluster is None or cases.cluster is None:
            return with_columns(cases, {FOLD: unseen, CASE: unseen})
        place = np.minimum(np.searchsorted(self.clusters, cases.cluster), len(self.clusters) - 1)
        return with_columns(cases, {FOLD: self.of_cluster[place], CASE: unseen})


def seen(cases: Cases) -> Cases:
    """The fitted cases, marked so that they are predicted by models that saw them."""
    return with_columns(cases, {FOLD: (cases[FOLD] + 1) % FOLDS, CASE: 0 * cases[CASE]})


def with_columns(cases: Cases, columns: dict[str, Floats] | dict[str, Ints]) -> Cases:
    added = {key: Column(values.astype(np.float64)) for key, values in columns.items()}
    return replace(cases, columns={**cases.columns, **added})
