"""Which gap a finding is about. The report and the audit's own checks take it from here."""

from collections.abc import Sequence

from evenhand.inference.verdict import AnyPair
from evenhand.schema.audit import ERRORS, Error, Gap


def compared_group(pair: AnyPair, reference: str | None) -> str:
    """Of a pair with the reference, the group that is not the reference."""
    return pair.other if pair.group == reference else pair.group


def ranked_pairs(
    pairs: Sequence[AnyPair],
    reference: str | None,
    errors: Sequence[Error],
    comparable: Sequence[Gap] = (),
) -> dict[tuple[str, Error], AnyPair]:
    """The pairs with the reference, by the other group and the error, the leading one first.

    Violations lead, then groups that are in a violation with a third, then the open gaps, the sure
    ones first. Within each, the interval furthest from 0, so that a handful of people cannot lead.
    """
    judged = [pair for pair in pairs if pair.error in errors]
    shown_among_comparable = {(gap.group, gap.error) for gap in comparable if gap.shown}
    in_violation = {
        (group, pair.error)
        for pair in judged
        if pair.verdict == "violated"
        for group in (pair.group, pair.other)
    }
    found = {
        (compared_group(pair, reference), pair.error): pair
        for pair in judged
        if reference in (pair.group, pair.other)
    }

    def rank(key: tuple[str, Error]) -> tuple[float, ...]:
        pair = found[key]
        is_open = pair.verdict == "inconclusive"
        return (
            pair.verdict == "violated",
            key in in_violation,
            is_open,
            is_open and bool(pair.shown),
            is_open and not pair.shown and key in shown_among_comparable,
            pair.high - pair.low < 2,
            pair.error == ERRORS[0],
            abs(pair.low + pair.high) if pair.verdict == "satisfied" else pair.low,
        )

    return {key: found[key] for key in sorted(found, key=rank, reverse=True)}
