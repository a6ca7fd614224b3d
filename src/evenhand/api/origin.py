"""Where an audit came from, so that what was not asked for at first can be computed later."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import narwhals as nw
import numpy as np
import polars as pl

from evenhand.audits.families import as_audited
from evenhand.audits.problem import Problem
from evenhand.errors import OptionError, TableError
from evenhand.schema.audit import ERRORS, Findings
from evenhand.spec.audit import AuditSpec


@dataclass(frozen=True)
class Origin:
    spec: AuditSpec
    """Its source is a snapshot, if it was a frame in memory."""
    stamp: tuple[int, int] | None
    """The size and time of the source, if it is a file."""
    run: Callable[[AuditSpec], Findings]

    @staticmethod
    def of(spec: AuditSpec, run: Callable[[AuditSpec], Findings]) -> "Origin":
        return Origin(replace(spec, source=_snapshot(spec.source)), _stamp(spec), run)

    @property
    def is_plain(self) -> bool:
        """Whether it holds neither rows nor a user's objects."""
        return self.spec.path is not None and not self.spec.objects()

    def explained(self, first: Findings) -> Findings:
        """The audit again, with its explanations. It never disagrees with the `first`."""
        if self.spec.explain:
            return first
        full = self.run(replace(self.spec, explain=True, for_page=True))
        self._check(
            first, full.verdict == first.verdict and _agree(_numbers(first), _numbers(full))
        )
        return full

    def influence(self, first: Findings) -> pl.DataFrame:
        from evenhand.audits.influence import influence

        if self.spec.is_model:
            raise OptionError("A model has no rows, and so no influence values.")
        frame, risks = influence(as_audited(Problem.of(self.spec), first))
        lines = product(ERRORS, risks.comparisons.groups)
        again = dict(zip(lines, risks.by_group.point.flat, strict=True))
        old = {(it.error, it.group): it.estimate for it in first.risks if it.estimate is not None}
        self._check(first, _agree([*old.values()], [again.get(it, np.nan) for it in old]))
        return frame

    def _check(self, first: Findings, agrees: bool) -> None:
        if not agrees or _stamp(self.spec) != self.stamp:
            name = first.subject.source
            raise TableError(f"{name} has changed since it was audited. Audit it again.")


def _agree(old: Sequence[float], new: Sequence[float]) -> bool:
    """An engine may add in another order each time."""
    return len(old) == len(new) and np.allclose(old, new, rtol=0, atol=1e-7)


def _numbers(findings: Findings) -> list[float]:
    risks = ((it.estimate, it.low, it.high, it.observed) for it in findings.risks)
    rates = (line.adverse_rate.estimate for line in findings.observed if line.adverse_rate)
    return [it or 0 for it in (findings.rows.used, *rates, *(x for each in risks for x in each))]


def _stamp(spec: AuditSpec) -> tuple[int, int] | None:
    try:
        status = spec.path.stat() if spec.path else None
    except (OSError, ValueError):
        return None  # The reader will say what is wrong with it.
    return (status.st_size, status.st_mtime_ns) if status else None


def _snapshot(source: Any) -> object:
    """A frame that later edits to the user's own do not reach. Both libraries copy on write."""
    if nw.dependencies.is_pandas_dataframe(source):
        copies_on_write = int(nw.dependencies.get_pandas().__version__.partition(".")[0]) >= 3
        return source.copy(deep=not copies_on_write)
    return source.clone() if nw.dependencies.is_polars_dataframe(source) else source
