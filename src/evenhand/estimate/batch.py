"""Cases that remember what was predicted for them, and the sums of their scores."""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ParamSpec, TypeVar, cast

import numpy as np

from evenhand.arrays import Bools, Floats, Ints
from evenhand.inference.influence import InfluenceSums, Scores
from evenhand.learners.cells import Setting
from evenhand.learners.fitter import Probabilities, Regression
from evenhand.table.cases import GROUP, Cases

Arguments = ParamSpec("Arguments")
Value = TypeVar("Value")

SCORES_AT_ONCE = 200_000
_FEWEST_CASES_AT_ONCE = 2_000
"""With fewer, the calls cost more than the arithmetic."""
_MOST_FAMILIES_KEPT = 16


def _cases_at_once(rows: int) -> int:
    return max(SCORES_AT_ONCE // rows, _FEWEST_CASES_AT_ONCE)


class Cache(dict[object, Any]):
    """Calling it computes a value the first time that its key is asked for."""

    def __call__(
        self,
        key: object,
        compute: Callable[Arguments, Value],
        *args: Arguments.args,
        **kwargs: Arguments.kwargs,
    ) -> Value:
        if key not in self:
            self[key] = compute(*args, **kwargs)
        return cast(Value, self[key])


@dataclass(frozen=True, eq=False)
class Batch:
    cases: Cases
    cached: Cache = field(default_factory=Cache)
    shared: Cache = field(default_factory=Cache)
    """The predictions that serve many estimands. Cases are on their last axis."""

    def afresh(self) -> "Batch":
        """The same cases and predictions. What else is worked out for them goes when it does."""
        return Batch(self.cases, shared=self.shared)

    def take(self, index: Ints | slice) -> "Batch":
        """Some of the cases, with what has been predicted for them."""
        known = Cache({key: values[..., index] for key, values in self.shared.items()})
        return Batch(self.cases.take(index), shared=known)

    def parts(self, rows: int) -> Iterator[tuple[slice, "Batch"]]:
        """Runs of the cases that are short enough for many arrays of shape (rows, cases)."""
        step = _cases_at_once(rows)
        if len(self.cases) <= step:
            yield slice(None), self
            return
        for start in range(0, len(self.cases), step):
            run = slice(start, start + step)
            yield run, self.take(run)

    def predict(self, regression: Regression, settings: Sequence[Setting] = ({},)) -> Floats:
        """Out of fold, shape (settings, cases)."""
        return self.shared((regression, repr(settings)), regression, self.cases, settings)

    def probabilities(self, model: Probabilities, setting: Setting) -> Floats:
        """Out of fold, shape (levels, cases)."""
        return self.shared((model, repr(setting)), model, self.cases, setting)


Scorer = Callable[[Batch], Scores]
"""Holds fitted nuisances and no data, so that it can travel to where the data is.

One whose scores are 0 outside some groups may name them in an attribute, `scored_groups`."""


def sum_scores(scores: Scores, cases: Cases) -> InfluenceSums:
    """Under the cases' sampling weights and clusters. `Study.sums` does so for a whole table."""
    return InfluenceSums.of(scores, cases.weight, cases.weight_squares, cases.cluster)


@dataclass(frozen=True)
class Totals:
    """Sums by family. Only the scores of one family have cross-products, which are costly."""

    families: Mapping[Hashable, InfluenceSums]

    def __add__(self, other: "Totals") -> "Totals":
        own, others = self.families, other.families
        both = {name: sums + others[name] for name, sums in own.items() if name in others}
        return Totals({**own, **others, **both})

    def __neg__(self) -> "Totals":
        return Totals({name: -sums for name, sums in self.families.items()})


def total(batch: Batch, scorers: Mapping[Hashable, Sequence[Scorer]], groups: int) -> Totals:
    cases, step = batch.cases, _cases_at_once(groups)
    if len(cases) > step:
        return _total_in_runs(batch, scorers, groups)

    def sums(family: Sequence[Scorer]) -> InfluenceSums:
        # A few families share their weights. Those of a family for each pair would fill the memory.
        own = batch if len(scorers) <= _MOST_FAMILIES_KEPT else batch.afresh()
        scores = {name: values for scorer in family for name, values in scorer(own).items()}
        return sum_scores(scores, cases)

    return Totals({name: sums(family) for name, family in scorers.items()})


def _total_in_runs(
    batch: Batch, scorers: Mapping[Hashable, Sequence[Scorer]], groups: int
) -> Totals:
    """In the order of the groups, since within one group most scores are zero and cost nothing.

    A family for one pair is worked out only in the runs that hold its people, and in the first.
    """
    group, step = batch.cases[GROUP], _cases_at_once(groups)
    order, families = np.argsort(group, kind="stable"), dict[Hashable, InfluenceSums]()
    skipped = {name: np.zeros(len(order), bool) for name in scorers}
    for start in range(0, len(order), step):
        run, wanted = order[start : start + step], {}
        present = set(np.unique(group[run]).tolist())
        for name, family in scorers.items():
            if start and all(_is_zero(scorer, present) for scorer in family):
                skipped[name][run] = True
            else:
                wanted[name] = family
        # One family at a time, since the cross-products of many groups are large.
        for name, sums in total(batch.take(run), wanted, groups).families.items():
            families[name] = families[name] + sums if start else sums
    for name, rows in skipped.items():
        if rows.any():
            families[name] += _zero_scores(families[name], batch.cases, rows)
    return Totals(families)


def _is_zero(scorer: Scorer, groups: set[float]) -> bool:
    scored: Ints | None = getattr(scorer, "scored_groups", None)
    return scored is not None and groups.isdisjoint(scored.tolist())


def _zero_scores(like: InfluenceSums, cases: Cases, rows: Bools) -> InfluenceSums:
    """The sums over some rows whose scores are all 0, but for the closing constant."""
    cluster = None if cases.cluster is None else cases.cluster[rows]
    ones = InfluenceSums.of({}, cases.weight[rows], cases.weight_squares[rows], cluster)
    before, by_cluster = (len(like.totals) - 1, 0), ones.cluster_totals
    return replace(
        ones,
        blocks=like.blocks,
        totals=np.pad(ones.totals, before),
        products=np.pad(ones.products, before),
        cluster_totals=None if by_cluster is None else np.pad(by_cluster, (before, (0, 0))),
    )
