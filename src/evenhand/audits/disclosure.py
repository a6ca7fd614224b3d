"""Which rates may be published, so that none of fewer than `min_group_size` people follows.

A published rate gives away a count: the adverse decisions in a set of cells, where a cell is one
group's innocent, its guilty, or those of unknown outcome. People who are known in only some of an
intersection's columns have cells too, since an attribute's own lines count them. An error rate also
gives away, through its interval, how many of its groups' people are guilty.

Any linear combination of published counts is as good as published. So the rates are taken in order
of importance, and each is withheld if, with those before it, it would yield a count among too few
people (query auditing: Chin and Ozsoyoglu 1982). `withholding.py` applies the result to an audit.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from evenhand.arrays import Floats
from evenhand.estimate.observed import is_judged
from evenhand.inference import findings as f
from evenhand.inference.findings import Finding
from evenhand.inference.verdict import Judgement, PairVerdict
from evenhand.schema.audit import ERRORS, Error

Line = tuple[str, str] | None
"""An attribute and one of its groups. None is the whole table."""
Rate = tuple[Line, Error | None]
"""Of the adverse decision: among those who could suffer an error or, with None, among all."""

_ROUNDING = 1e-6


@dataclass(frozen=True, eq=False)
class Disclosure:
    people: Floats
    """The innocent, the guilty and the unknown, shape (groups + 1, 3). The last row holds the
    people in no compared group."""
    lines: Mapping[tuple[str, str], Floats]
    """The compared groups that each line adds up, shape (groups,). Their own lines come first."""
    least: int
    errors: tuple[Error, ...]
    """Those that are judged."""
    reads_outcome: bool
    """Whether a risk is a rate among the innocent or the guilty, as it is not for a forecast."""
    partly_known: Mapping[frozenset[tuple[str, str]], Floats] = field(default_factory=dict)
    """More rows like those of `people`, by the lines that count them. No total does."""
    has_verdict: bool = True

    @cached_property
    def withheld(self) -> frozenset[Rate]:
        sizes = self._cells.sum(axis=1)
        recorded = self._cells[:, :2]
        if not (self._few(sizes).any() or self._few(recorded).any()):
            return frozenset()
        # Error rates weight for blank outcomes, so beside well-filled cells these are no remainder.
        cells = self._cells.copy()
        cells[recorded.any(axis=1) & ~self._few(recorded).any(axis=1), 2] = 0
        decisions, outcomes = _Span.empty(cells.ravel()), _Span.empty(sizes)
        withheld = set()
        for line, error in self._by_importance():
            groups = self._groups(line)
            among = np.ones(3) if error is None else np.eye(3)[ERRORS.index(error)]
            more = decisions.adding(np.outer(groups, among).ravel())
            known = outcomes if error is None else outcomes.adding(groups)
            if min(more.fewest, known.fewest) < self.least:
                withheld.add((line, error))
            else:
                decisions, outcomes = more, known
        return frozenset(withheld)

    def hides(self, line: Line, error: Error | None = None) -> bool:
        return (line, error) in self.withheld

    def hides_seen(self, group: str, error: Error | None) -> bool:
        """For a compared group."""
        return self.hides((next(iter(self.lines))[0], group), error)

    def hides_risk(self, group: str, error: Error) -> bool:
        return self.hides_seen(group, error if self.reads_outcome else None)

    @property
    def hides_outcomes(self) -> bool:
        """Whether the table's count of the guilty, less the lines', would be that of a few."""
        span = _Span.empty(self._cells.sum(axis=1))
        for line in self._sizes if self.withheld else ():
            if not all(self.hides(line, error) for error in ERRORS):
                span = span.adding(self._groups(line))
        return bool(self.withheld) and span.adding(self._groups(None)).fewest < self.least

    def is_too_few(self, people: float) -> bool:
        return bool(self._few(np.array(people)))

    def under(self, reads_outcome: bool) -> "Disclosure":
        """That of an audit of the same table with either kind of risk."""
        same = reads_outcome == self.reads_outcome
        return self if same else replace(self, reads_outcome=reads_outcome)

    def judged(self, judgement: Judgement, seen: bool = False) -> Judgement:
        """With nothing left of the pairs that have a withheld rate. Each is inconclusive."""
        if not self.withheld:
            return judgement
        hides, standard = self.hides_seen if seen else self.hides_risk, judgement.standard
        pairs, shown, hidden = [], [], dict[str, None]()
        for pair in judgement.pairs:
            first, second = sorted((pair.group, pair.other))
            few = tuple(group for group in (first, second) if hides(group, pair.error))
            why = f.TooFewToShow(few, self.least)
            blank = PairVerdict(first, second, pair.error, "inconclusive", why, -1, 1, False)
            pairs.append(blank if few else pair)
            if pair.error in standard.errors and few:
                hidden |= dict.fromkeys(few)
            elif pair.error in standard.errors:
                shown.append(pair)
        whole = Judgement.of(pairs, standard, judgement.reference)
        if not hidden:
            return replace(whole, reason=judgement.reason)
        if all(pair.verdict == "satisfied" for pair in shown):
            return replace(whole, reason=f.TooFewToShow(tuple(hidden), self.least, bool(shown)))
        return replace(whole, reason=_reason(judgement, shown))

    def _few(self, people: Floats) -> Floats:
        return np.asarray((people > _ROUNDING) & (people < self.least - _ROUNDING))

    @cached_property
    def _cells(self) -> Floats:
        return np.vstack([self.people, *self.partly_known.values()])

    @cached_property
    def _sizes(self) -> dict[tuple[str, str], float]:
        """The people of every line. A label may be found only among the partly known."""
        lines = [*self.lines, *(line for known in self.partly_known for line in sorted(known))]
        return {line: self._groups(line) @ self._cells.sum(axis=1) for line in dict.fromkeys(lines)}

    def _groups(self, line: Line) -> Floats:
        """The rows of `_cells` that a line adds up."""
        own = np.full(len(self.people), float(line is None))
        if line is not None:
            own[:-1] = self.lines.get(line, 0.0)
        return np.append(own, [line in known for known in self.partly_known])

    def _by_importance(self) -> Iterator[Rate]:
        """What the verdict rests on, the selection rates, the other error rates, the totals."""
        compared = list(self.lines)[: len(self.people) - 1]
        if self.reads_outcome:
            yield from ((line, error) for error in self.errors for line in compared)
        elif self.has_verdict:
            # People who have no part in the verdict must not cost it a rate.
            own = replace(self, partly_known={}) if self.partly_known else None
            yield from ((line, None) for line in compared if own and not own.hides(line))
        sizes, totals = self._sizes, defaultdict[str, float](float)
        for (attribute, _), size in sizes.items():
            totals[attribute] += size
        # A line that a filing needs is never withheld for the sake of showing one that it does not.
        # Then the largest first, so that an attribute's own lines come before its intersections.
        lines = sorted(
            sizes, key=lambda it: (not is_judged(sizes[it], totals[it[0]] or 1), -sizes[it])
        )
        for error in (None, *ERRORS):
            yield from ((line, error) for line in lines)
        yield from ((None, error) for error in (None, *ERRORS))


def _reason(judgement: Judgement, shown: list[PairVerdict]) -> Finding:
    """Why the verdict is what it is, as far as the pairs that are shown explain it."""
    own, old = Judgement.of(shown, judgement.standard, judgement.reference), judgement.reason
    doubted = any(isinstance(pair.reason, f.Doubt) for pair in shown)
    if isinstance(old, f.GraphUnconfirmed):
        return f.GraphUnconfirmed(old.arrow, old.refuted and doubted, own.reason)
    if doubted and own.verdict == "inconclusive" and isinstance(old, f.RivalsDisagree):
        return old
    return own.reason


@dataclass(frozen=True, eq=False)
class _Span:
    """The counts that follow from some published ones, in reduced row echelon form.

    Each pivot is its row's fullest cell, so that elimination leaves the small cells on their own.
    A count in a single cell follows just where it is one of the rows. For several small cells
    together the rows are a heuristic: the exact problem is NP-hard.
    """

    people: Floats
    """In each cell, shape (cells,)."""
    rows: Floats
    """Shape (rank, cells)."""
    pivots: tuple[int, ...]
    fewest: float
    """The people behind the smallest count among the rows."""

    @staticmethod
    def empty(people: Floats) -> "_Span":
        return _Span(people, np.zeros((0, len(people))), (), np.inf)

    def adding(self, cells: Floats) -> "_Span":
        row = cells * (self.people > _ROUNDING)
        row = row - row[list(self.pivots)] @ self.rows
        if not (support := np.abs(row) > _ROUNDING).any():
            return self
        pivot = int(np.argmax(self.people * support))
        rows = np.vstack([self.rows, row / row[pivot]])
        changed = np.flatnonzero(rows[:, pivot])
        rows[changed[:-1]] -= np.outer(rows[changed[:-1], pivot], rows[-1])
        fewest = ((np.abs(rows[changed]) > _ROUNDING) @ self.people).min() + _ROUNDING
        return _Span(self.people, rows, (*self.pivots, pivot), min(self.fewest, fewest))
