"""The three-valued verdict: an equivalence test for each pair of groups.

`violated` needs one pair surely outside the tolerance, so its intervals are widened by Bonferroni's
rule. `satisfied` needs every pair inside it, which is an intersection-union test (Berger 1982) and
needs no widening.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from statistics import NormalDist
from typing import TypeVar

import numpy as np

from evenhand.arrays import Bools, Floats, divide
from evenhand.inference import findings as f
from evenhand.inference.contrasts import DIFFERENCE, Risks, difference_limits, excludes_zero
from evenhand.inference.estimate import Estimate, bonferroni_level
from evenhand.inference.findings import Finding
from evenhand.inference.standard import TOLERANCE
from evenhand.schema.audit import ERRORS, Error, Pair, Standard, Verdict

LEAST_EFFECTIVE_SIZE = 30
"""A convention: no risk passes on fewer, since its variance is then a guess."""
NEGLIGIBLE_RISK = 0.001
"""A convention: the ratio of two risks that are both surely below this is not judged."""
NOTABLE_LACK_OF_OVERLAP = TOLERANCE / 10
"""A share of the population. Less is not worth a reader's attention."""
POWER = 0.8
"""The customary probability of a pass, for which the number of people needed is given."""
FEWEST_EVENTS = 20
"""With fewer, the risk itself is not known within a factor of two, and nor is that number."""
_INSIDE = f.Inside()


@dataclass(frozen=True)
class PairVerdict:
    """`group` is the one with the higher risk, and the interval is that of the difference."""

    group: str
    other: str
    error: Error
    verdict: Verdict
    reason: Finding
    low: float
    high: float
    shown: bool


AnyPair = TypeVar("AnyPair", PairVerdict, Pair)


@dataclass(frozen=True)
class Judgement:
    verdict: Verdict
    reason: Finding
    verdicts: dict[Error, Verdict]
    pairs: tuple[PairVerdict, ...]
    standard: Standard
    reference: str | None

    @staticmethod
    def of(pairs: Sequence[PairVerdict], standard: Standard, reference: str | None) -> "Judgement":
        """The verdicts that follow from those on the pairs."""
        verdicts = {
            error: overall(p.verdict for p in pairs if p.error == error) for error in ERRORS
        }
        verdict = overall(verdicts[error] for error in standard.errors)
        reason: Finding = f.AllInside(all_pairs=standard.compare == "pairs")
        if verdict != "satisfied":
            worst = deciding_pair(pairs, verdict, standard, reference)
            reason = f.DecidingPair(worst.group, worst.other, worst.error, worst.reason)
        return Judgement(verdict, reason, verdicts, tuple(pairs), standard, reference)

    def doubting(
        self, doubt: Finding, upheld: Callable[[PairVerdict], bool] = lambda _: False
    ) -> "Judgement":
        """The judgement in which every pair that is not `upheld` is inconclusive."""
        pairs = tuple(
            pair
            if pair.verdict == "inconclusive" or upheld(pair)
            else replace(pair, verdict="inconclusive", reason=doubt)
            for pair in self.pairs
        )
        if pairs == self.pairs:
            return self
        doubted = Judgement.of(pairs, self.standard, self.reference)
        if doubted.verdict != self.verdict:
            return replace(doubted, reason=f.Withheld(self.verdict, doubt))
        return doubted if doubted.verdict == "violated" else replace(doubted, reason=self.reason)

    def shown_only_if(self, others: Sequence["Judgement"]) -> "Judgement":
        """The judgement in which a gap is shown only where all the others show it the same way."""

        def is_shown(pair: PairVerdict) -> bool:
            same = (other.on(pair.group, pair.other, pair.error) for other in others)
            return pair.shown and all(it.shown and it.group == pair.group for it in same)

        return replace(self, pairs=tuple(replace(it, shown=is_shown(it)) for it in self.pairs))

    def on(self, group: str, other: str, error: Error) -> PairVerdict:
        """The verdict on two groups, in either order."""
        return self._by_pair[frozenset((group, other)), error]

    def agrees_on(self, pair: PairVerdict) -> bool:
        return self.on(pair.group, pair.other, pair.error).verdict == pair.verdict

    @cached_property
    def _by_pair(self) -> dict[tuple[frozenset[str], Error], PairVerdict]:
        return {(frozenset((p.group, p.other)), p.error): p for p in self.pairs}


def overall(verdicts: Iterable[Verdict]) -> Verdict:
    found = set(verdicts)
    if "violated" in found:
        return "violated"
    return "satisfied" if found == {"satisfied"} else "inconclusive"


def deciding_pair(
    pairs: Sequence[AnyPair], verdict: Verdict, standard: Standard, reference: str | None = None
) -> AnyPair:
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


def joint_level(risks: Risks, standard: Standard) -> float:
    """Bonferroni's level for all the pairs and errors judged, in each estimand of a family."""
    return bonferroni_level(standard.level, _tests(risks, standard) * standard.family)


def _tests(risks: Risks, standard: Standard) -> int:
    return len(risks.comparisons.pairs) * risks.comparisons.distinct_errors(standard)


def judge(risks: Risks, standard: Standard, *, identified: bool = True) -> Judgement:
    """Judge every pair."""
    comparisons, level = risks.comparisons, joint_level(risks, standard)
    pairs = list(_pair_verdicts(risks, standard, level, identified))
    return Judgement.of(pairs, standard, comparisons.groups[comparisons.reference])


def surely_outside(by_pair: Estimate, standard: Standard, level: float) -> Bools:
    """For risks of shape (..., 2): whether the difference or a ratio is beyond its tolerance."""
    wide = by_pair.limits(level)
    outside = wide.least_difference > standard.tolerance
    if standard.ratio_tolerance is not None:
        for side in (wide, wide.complement()):
            outside |= side.least_ratio > standard.ratio_tolerance
    return outside[..., 0, 1] | outside[..., 1, 0]


def surely_inside(by_pair: Estimate, standard: Standard) -> Bools:
    """For risks of shape (..., 2): whether the difference and the ratios are all within it."""
    plain = by_pair.limits(standard.level)
    inside = plain.least_difference >= -standard.tolerance
    if standard.ratio_tolerance is not None:
        for side in (plain, plain.complement()):
            waived = side.high.max(axis=-1)[..., None, None] < NEGLIGIBLE_RISK
            inside &= (side.least_ratio >= 1 / standard.ratio_tolerance) | waived
    enough = (by_pair.effective_size >= LEAST_EFFECTIVE_SIZE).all(axis=-1)
    return np.asarray(inside[..., 0, 1] & inside[..., 1, 0] & enough)


def _pair_verdicts(
    risks: Risks, standard: Standard, level: float, identified: bool
) -> Iterator[PairVerdict]:
    by_pair, groups = risks.by_pair, risks.comparisons.groups
    violated, satisfied = surely_outside(by_pair, standard, level), surely_inside(by_pair, standard)
    wide, plain = difference_limits(by_pair, level), difference_limits(by_pair, standard.level)
    shown = excludes_zero(*wide)
    lows, highs = np.where(violated, wide, plain).tolist()
    middle, width = (by_pair.lower + by_pair.upper).tolist(), by_pair.upper - by_pair.lower
    # Few audits need the first, and only those with an open pair need the second.
    decidable = cache(lambda: _decidable(by_pair, standard, level))
    growth = cache(lambda: _sample_size_needed(risks, standard))
    verdict: Verdict
    for e, error in enumerate(ERRORS):
        for p, pair in enumerate(risks.comparisons.pairs.tolist()):
            a, b = sorted((0, 1), key=lambda side: (-middle[e][p][side], pair[side]))
            low, high = (-highs[e][p], -lows[e][p]) if a else (lows[e][p], highs[e][p])
            if violated[e, p]:
                least_ratio = by_pair.limits(level).least_ratio[e, p, a, b]
                verdict, reason = "violated", _violation(low, least_ratio, standard)
            elif satisfied[e, p]:
                verdict, reason = "satisfied", _INSIDE
            else:
                wider = a if width[e, p, a] >= width[e, p, b] else b
                group, size = groups[pair[wider]], by_pair.effective_size[e, p, wider]
                verdict = "inconclusive"
                if not (identified or decidable()[e, p]):
                    reason = f.NotIdentified()
                elif size == 0:
                    reason = f.NobodyAtRisk(group)
                elif width[e, p, wider] > NOTABLE_LACK_OF_OVERLAP and not decidable()[e, p]:
                    reason = f.NoOverlap(group, float(width[e, p, wider]))
                else:
                    reason = _imprecision(growth()[e, p])
            names = groups[pair[a]], groups[pair[b]]
            yield PairVerdict(*names, error, verdict, reason, low, high, bool(shown[e, p]))


def _decidable(by_pair: Estimate, standard: Standard, level: float) -> Bools:
    """For each pair: whether its identified sets would settle it, were there no sampling error."""
    certain = by_pair.with_more_people(1e12)
    return surely_outside(certain, standard, level) | surely_inside(certain, standard)


def _sample_size_needed(risks: Risks, standard: Standard) -> Floats:
    """For each pair: how many times as many people could settle it.

    How many would settle a gap turns on its true distance from the tolerance, which an open
    verdict does not know within a factor of two. So the number is that for a pass if the two risks
    are equal, which needs no estimate of the gap (Schuirmann 1987):

        ((z_level + z_power) standard error / (tolerance - width of the identified set))^2

    The power is that of all the pairs together. The number is NaN where the data speak against
    equal risks or cannot tell it, and at most 1 wherever the people at hand would have been enough.
    """
    by_pair = risks.by_pair
    # An exact risk has an infinite size, which cannot serve as a weight.
    size, error = by_pair.effective_size.clip(0, 1e18), by_pair.standard_error(DIFFERENCE)
    middle = (by_pair.lower + by_pair.upper) / 2
    common = divide((middle * size).sum(axis=-1), size.sum(axis=-1))
    rarer = np.minimum(common, 1 - common)
    allowed = np.minimum(standard.tolerance, rarer * math.log(standard.ratio_tolerance or 1e300))
    room = allowed - (by_pair.upper - by_pair.lower).sum(axis=-1) / 2
    quantile = NormalDist().inv_cdf
    z = quantile((1 + standard.level) / 2) + quantile(1 - (1 - POWER) / 2 / _tests(risks, standard))
    growth = divide(z * error, np.maximum(room, 0), np.inf) ** 2
    growth = np.maximum(growth, divide(LEAST_EFFECTIVE_SIZE, size.min(axis=-1), np.inf))
    could_be_equal = np.abs(middle @ DIFFERENCE) < error
    known = (rarer * size.sum(axis=-1) >= FEWEST_EVENTS) & (room > allowed / 2)
    return np.where((growth <= 1) | (could_be_equal & known), growth, np.nan)


def _violation(least_difference: float, least_ratio: float, standard: Standard) -> Finding:
    if least_difference > standard.tolerance:
        return f.DifferenceExceeded()
    bar = standard.ratio_tolerance or 1.0
    return f.RatioExceeded("risk" if least_ratio > bar else "complement", bar)


def _imprecision(growth: float) -> Finding:
    """Why sampling error leaves a pair open, from its `_sample_size_needed`."""
    if growth <= 1:
        return f.NearTheEdge()
    return f.TooFewPeople(max(float(f"{growth:.1g}"), 1.5) if math.isfinite(growth) else None)
