"""Cases that remember what was predicted for them, and the sums of their scores."""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import reduce
from operator import add
from typing import Any, ParamSpec, TypeVar, cast

import numpy as np

from evenhand.arrays import Floats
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

    def parts(self, rows: int) -> Iterator[tuple[slice, "Batch"]]:
        """Runs of the cases that are short enough for many arrays of shape (rows, cases)."""
        step = _cases_at_once(rows)
        if len(self.cases) <= step:
            yield slice(None), self
            return
        for start in range(0, len(self.cases), step):
            run = slice(start, start + step)
            known = Cache({key: values[..., run] for key, values in self.shared.items()})
            yield run, Batch(self.cases.take(run), shared=known)

    def predict(self, regression: Regression, settings: Sequence[Setting] = ({},)) -> Floats:
        """Out of fold, shape (settings, cases)."""
        return self.shared((regression, repr(settings)), regression, self.cases, settings)

    def probabilities(self, model: Probabilities, setting: Setting) -> Floats:
        """Out of fold, shape (levels, cases)."""
        return self.shared((model, repr(setting)), model, self.cases, setting)


Scorer = Callable[[Batch], Scores]
"""Holds fitted nuisances and no data, so that it can travel to where the data is."""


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
        # Within one group most scores are zero, and cost nothing.
        cases = cases.take(np.argsort(cases[GROUP], kind="stable"))
        parts = (cases.take(slice(start, start + step)) for start in range(0, len(cases), step))
        return reduce(add, (total(Batch(part), scorers, groups) for part in parts))

    def sums(family: Sequence[Scorer]) -> InfluenceSums:
        # A few families share their weights. Those of a family for each pair would fill the memory.
        own = batch if len(scorers) <= _MOST_FAMILIES_KEPT else batch.afresh()
        scores = {name: values for scorer in family for name, values in scorer(own).items()}
        return sum_scores(scores, cases)

    return Totals({name: sums(family) for name, family in scorers.items()})
