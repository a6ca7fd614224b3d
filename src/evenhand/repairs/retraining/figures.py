"""The figures of a finished search, and the choice among its candidates."""

from collections.abc import Sequence

import numpy as np

from evenhand.arrays import Bools, Floats, totals
from evenhand.inference.contrasts import DIFFERENCE, difference_limits
from evenhand.inference.envelope import hull
from evenhand.inference.estimate import bonferroni_level
from evenhand.inference.tabulate import number
from evenhand.repairs.retraining.sample import Sample
from evenhand.repairs.retraining.search import Attempt, Searcher
from evenhand.schema.alternatives import Candidate, GroupFigures, Search
from evenhand.schema.audit import ERRORS
from evenhand.table import GROUP


class _HeldOut:
    """Rates among the held-out people."""

    def __init__(self, sample: Sample) -> None:
        held = sample.share > 0
        self.sample, self.held, self.weight = sample, held, sample.held_out[held]
        self.people = (sample.cases.people * sample.share)[held]
        self.weight = self.weight * ~self._given_away()
        self.squares = (sample.cases.weight_squares * sample.share)[held]
        self.outcome, self.recorded = sample.outcome[held] == 1, sample.recorded[held]

    def _given_away(self) -> Bools:
        """Those outside the groups that are shown, if so few that the totals must leave them out.

        A total less the groups' own rates would otherwise be a rate of these people alone.
        """
        others = self.sample.cases[GROUP][self.held] >= len(self.sample.subject.groups)
        are_few = self.people[others].sum() < self.sample.problem.spec.min_group_size
        return np.asarray(others & are_few)

    def mean(self, values: Bools | Floats, among: Bools) -> float:
        weight = self.weight * among
        return float(weight @ values / weight.sum())

    def rate(self, event: Bools, among: Bools) -> float | None:
        fewest = max(self.sample.problem.spec.min_group_size, 1e-9)
        return self.mean(event, among) if self.people @ among >= fewest else None

    def outcome_rate(self, among: Bools) -> float | None:
        return self.rate(self.outcome, among & self.recorded)

    def accuracy(self, attempt: Attempt) -> float:
        return self.mean(attempt.decided == self.outcome, self.recorded)

    def auc(self, attempt: Attempt) -> float:
        """The chance that a person with the outcome outscores one without; a tie counts half."""
        rank, weight = (
            np.unique(attempt.scores, return_inverse=True)[1],
            self.weight * self.recorded,
        )
        having, lacking = totals(rank, weight * self.outcome), totals(rank, weight * ~self.outcome)
        return float(having @ (np.cumsum(lacking) - lacking / 2) / (having.sum() * lacking.sum()))


def summarize(searcher: Searcher) -> Search:
    sample, spec, rows = searcher.sample, searcher.sample.problem.spec, _HeldOut(searcher.sample)
    accuracies = [rows.accuracy(it) for it in searcher.attempts]
    return Search(
        subject=sample.subject,
        estimator=type(searcher.estimator).__name__,
        error=ERRORS[sample.error],
        max_gap=searcher.max_gap,
        adverse_rate=searcher.adverse_rate,
        level=spec.level,
        seed=spec.seed,
        fitting_people=float(sample.cases.people @ ((1 - sample.share) * sample.recorded)),
        held_out_people=float(rows.people.sum()),
        blank_outcomes=int((~sample.recorded).sum()),
        small_groups=sample.small_groups,
        candidates=tuple(
            _candidate(searcher, rows, accuracies, at) for at in range(len(accuracies))
        ),
        abandoned=tuple(searcher.abandoned),
        best=_best(searcher, rows).model.name,
    )


def _best(searcher: Searcher, rows: _HeldOut) -> Attempt:
    """Of those within `max_gap` the least costly, or if there is none, that of the least gap.

    Alternatives at the very edge of `max_gap` are a last resort. A false positive costs t and a
    false negative 1 - t, as the threshold t implies. Costs within a standard error of the least
    are ties (Breiman and others 1984). The present model wins a tie, or else the smaller gap.
    """
    own = set(searcher.sample.problem.group_nodes)
    blind = [it for it in searcher.attempts if not own & set(it.model.features)]
    within = [it for it in blind if it.widest <= searcher.max_gap]
    if not within:
        return min(blind, key=lambda it: it.widest)
    if any(searcher.is_safe(it) for it in within):
        within = [it for it in within if searcher.is_safe(it) or it.method == "present"]
    costs = [(searcher.cut - rows.outcome) * it.decided for it in within]
    least = min(costs, key=lambda it: rows.mean(it, rows.recorded))

    def ties(excess: Floats) -> bool:
        excess = excess * rows.recorded
        return bool(excess @ rows.weight <= np.sqrt(excess**2 @ rows.squares))

    tied = [attempt for attempt, cost in zip(within, costs, strict=True) if ties(cost - least)]
    return min(tied, key=lambda it: (it.method != "present", it.widest))


def _candidate(searcher: Searcher, rows: _HeldOut, accuracies: list[float], at: int) -> Candidate:
    attempt, accuracy = searcher.attempts[at], accuracies[at]
    sample, risks = searcher.sample, attempt.readings[0]
    gaps, pairs = risks.by_pair.point @ DIFFERENCE, risks.comparisons.pairs
    widest = np.nan_to_num(np.abs(gaps)).argmax(axis=1)
    pair, other = widest[sample.error], 1 - sample.error
    # The same rows chose the candidate and its widest pair: Bonferroni's correction allows for it.
    level = bonferroni_level(sample.problem.spec.level, len(searcher.attempts) * len(pairs))
    low, high = hull(difference_limits(it.by_pair, level) for it in attempt.readings)
    return Candidate(
        name=attempt.model.name,
        method=attempt.method,
        dropped=tuple(attempt.model.constants),
        threshold=attempt.model.threshold,
        group=risks.comparisons.groups[pairs[pair, 0]],
        reference=risks.comparisons.groups[pairs[pair, 1]],
        gap=float(gaps[sample.error, pair]),
        low=float(low[sample.error, pair]),
        high=float(high[sample.error, pair]),
        other_gap=None if sample.subject.forecast else number(gaps[other, widest[other]]),
        accuracy=accuracy,
        auc=rows.auc(attempt),
        adverse_rate=float(np.average(attempt.decided, weights=rows.weight)),
        outcome_rate_approved=rows.outcome_rate(~attempt.decided),
        within_max_gap=attempt.widest <= searcher.max_gap,
        on_frontier=not any(
            it.widest < attempt.widest and its > accuracy
            for it, its in zip(searcher.attempts, accuracies, strict=True)
        ),
        groups=tuple(_by_group(rows, attempt, searcher.attempts[0].decided)),
    )


def _by_group(rows: _HeldOut, attempt: Attempt, before: Bools) -> Sequence[GroupFigures]:
    sample, risks, figures = rows.sample, attempt.readings[0], []
    spared, flagged = before & ~attempt.decided, ~before & attempt.decided
    for place, group in enumerate(sample.subject.groups):
        member = sample.cases[GROUP][rows.held] == place
        rate = rows.rate(attempt.decided, member)
        risk = risks.by_group.point[sample.error, place]
        figures.append(
            GroupFigures(
                group,
                float(rows.people[member].sum()),
                None if rate is None else number(risk),
                rate,
                rows.rate(spared, member),
                rows.rate(flagged, member),
                rows.outcome_rate(spared & member),
                rows.outcome_rate(flagged & member),
            )
        )
    return figures
