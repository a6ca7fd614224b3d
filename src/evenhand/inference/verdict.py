"""The three-valued verdict: an equivalence test over all pairs of groups."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import combinations

import numpy as np

from evenhand.arrays import Bools, Floats
from evenhand.inference.rates import Rates
from evenhand.schema.audit import ERRORS, Error, Pair, Standard, Verdict

LEAST_EFFECTIVE_SIZE = 30
NEGLIGIBLE_RATE = 0.001
_MORE_PEOPLE = np.array([1.5, 2, 3, 5, 10, 20, 50, 100, 1000])

Risks = Mapping[Error, Rates]


@dataclass(frozen=True)
class Judgement:
    verdict: Verdict
    reason: str
    verdicts: dict[Error, Verdict]
    pairs: tuple[Pair, ...]
    standard: Standard
    reference: str | None

    @staticmethod
    def of(pairs: Sequence[Pair], standard: Standard, reference: str | None = None) -> "Judgement":
        """The verdicts that follow from those on the pairs."""
        verdicts = {
            error: overall(p.verdict for p in pairs if p.error == error) for error in ERRORS
        }
        verdict = overall(verdicts[error] for error in standard.errors)
        if verdict == "satisfied":
            reason = "For every pair of groups, the whole interval lies inside the tolerance."
        else:
            worst = deciding_pair(pairs, verdict, standard, reference)
            error = worst.error.replace("_", "-")
            reason = f"The {error} risk of {worst.group} against {worst.other}: {worst.reason}."
        return Judgement(verdict, reason, verdicts, tuple(pairs), standard, reference)

    def doubting(self, why: str, upheld: Callable[[Pair], bool] = lambda _: False) -> "Judgement":
        """The judgement in which every pair that is not `upheld` is inconclusive."""
        pairs = tuple(
            pair
            if pair.verdict == "inconclusive" or upheld(pair)
            else replace(pair, verdict="inconclusive", reason=why)
            for pair in self.pairs
        )
        if pairs == self.pairs:
            return self
        doubted = Judgement.of(pairs, self.standard, self.reference)
        if doubted.verdict == self.verdict:
            return (
                doubted if doubted.verdict == "violated" else replace(doubted, reason=self.reason)
            )
        return replace(doubted, reason=f"It would be {self.verdict}, but {why}.")

    def agrees_on(self, pair: Pair) -> bool:
        """Whether this judgement gives these two groups the same verdict for the same error."""
        return self._by_pair[frozenset((pair.group, pair.other)), pair.error] == pair.verdict

    @cached_property
    def _by_pair(self) -> dict[tuple[frozenset[str], Error], Verdict]:
        return {(frozenset((p.group, p.other)), p.error): p.verdict for p in self.pairs}


def overall(verdicts: Iterable[Verdict]) -> Verdict:
    found = set(verdicts)
    if "violated" in found:
        return "violated"
    return "satisfied" if found == {"satisfied"} else "inconclusive"


def deciding_pair(
    pairs: Sequence[Pair], verdict: Verdict, standard: Standard, reference: str | None = None
) -> Pair:
    """The surest violation, one with the reference first; or else the widest doubt."""
    violated = verdict == "violated"
    return max(
        (pair for pair in pairs if pair.verdict == verdict and pair.error in standard.errors),
        key=lambda pair: (
            violated and reference in (pair.group, pair.other),
            pair.error == ERRORS[0],
            pair.low if violated else pair.high,
        ),
    )


def judge(
    groups: Sequence[str], risks: Risks, standard: Standard, reference: int = 0, doubt: str = ""
) -> Judgement:
    """Judge every pair. `doubt` says why the risks are only bounded, if that is not overlap.

    The reference has no bearing on any verdict, only on which pair the reason names.
    """
    pairs = list(_pairs(groups, Rates.stack([risks[error] for error in ERRORS]), standard, doubt))
    return Judgement.of(pairs, standard, groups[reference])


def is_sure(verdict: Verdict, judged: Rates, standard: Standard) -> Bools:
    """Whether `violated`, or `satisfied`, holds overall for some errors' stacked rates.

    Axes before that of the errors are kept.
    """
    if verdict == "violated":
        return np.asarray(_surely_outside(judged, standard).any(axis=(-3, -2, -1)))
    return np.asarray(_surely_inside(judged, standard).all(axis=(-3, -2, -1)))


def widened_level(groups: int, standard: Standard) -> float:
    """Bonferroni's level for all pairs of groups and all errors judged."""
    return 1 - (1 - standard.level) / (groups * (groups - 1) / 2 * len(standard.errors))


def _surely_outside(rates: Rates, standard: Standard) -> Bools:
    """Which pairs are outside the tolerance, at a level that allows for their number."""
    count = rates.point.shape[-1]
    wide = rates.limits(widened_level(count, standard))
    outside = wide.least_difference > standard.tolerance
    if standard.ratio_tolerance is not None:
        for side in (wide, wide.complement()):
            outside |= side.least_ratio > standard.ratio_tolerance
    return (outside | outside.mT) & ~np.eye(count, dtype=bool)


def _surely_inside(rates: Rates, standard: Standard) -> Bools:
    """Which pairs are inside the tolerance. A group and itself always are."""
    plain = rates.limits(standard.level)
    inside = plain.least_difference >= -standard.tolerance
    if standard.ratio_tolerance is not None:
        for side in (plain, plain.complement()):
            negligible = side.high < NEGLIGIBLE_RATE
            waived = negligible[..., None] & negligible[..., None, :]
            inside &= (side.least_ratio >= 1 / standard.ratio_tolerance) | waived
    inside &= rates.size[..., None, :] >= LEAST_EFFECTIVE_SIZE
    return inside & inside.mT | np.eye(rates.point.shape[-1], dtype=bool)


def _pairs(groups: Sequence[str], both: Rates, standard: Standard, doubt: str) -> Iterable[Pair]:
    violated, satisfied = _surely_outside(both, standard), _surely_inside(both, standard)
    needed = cache(lambda: _people_factor(both, standard).tolist())
    wide = both.limits(widened_level(len(groups), standard))
    least = np.where(violated, wide.least_difference, both.limits(standard.level).least_difference)
    verdict: Verdict
    for e, error in enumerate(ERRORS):
        slack, size = (both.upper - both.lower)[e].tolist(), both.size[e].tolist()
        highest_first = np.argsort(-(both.lower + both.upper)[e], kind="stable").tolist()
        for a, b in combinations(highest_first, 2):
            low, high = least.item(e, a, b), -least.item(e, b, a)
            if violated[e, a, b]:
                verdict, reason = "violated", _violation(low, wide.least_ratio[e, a, b], standard)
            elif satisfied[e, a, b]:
                verdict, reason = "satisfied", "inside the tolerance"
            else:
                vague = a if slack[a] >= slack[b] else b
                reason = _doubt(groups[vague], slack[vague], size[vague], needed()[e][a][b], doubt)
                verdict = "inconclusive"
            yield Pair(groups[a], groups[b], error, verdict, reason, low, high)


def _people_factor(rates: Rates, standard: Standard) -> Floats:
    """By what factor the sample would have to grow to settle each pair, if the estimates stood."""
    grown = rates.with_more_people(_MORE_PEOPLE[:, None])
    settled = _surely_outside(grown, standard) | _surely_inside(grown, standard)
    return np.where(settled.any(axis=0), _MORE_PEOPLE[settled.argmax(axis=0)], np.inf)


def _violation(least_difference: float, least_ratio: float, standard: Standard) -> str:
    if least_difference > standard.tolerance:
        return "the difference is surely beyond the tolerance"
    bar = standard.ratio_tolerance or 1.0
    what = "the risks" if least_ratio > bar else "the chances of a right decision"
    return f"the ratio of {what} is surely above {bar:g}"


def _doubt(group: str, slack: float, size: float, factor: float, doubt: str) -> str:
    """Why a pair is open, given its vaguer group and the growth that would settle it."""
    if doubt and math.isinf(factor):
        return doubt
    if size == 0:
        return f"not estimable, since the data hold nobody in {group} who could suffer it"
    if math.isfinite(factor):
        return f"too few people; about {factor:g} times as many would settle it"
    if slack > 0.005:
        return (
            f"no overlap, since for {slack:.1%} of the population the data hold "
            f"no comparable person in {group}"
        )
    return "the gap lies so near the edge of the tolerance that no sample is likely to settle it"
