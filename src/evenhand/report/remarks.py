"""What stands beside a gap's verdict, where the interval that is printed does not explain it."""

from statistics import NormalDist

from evenhand.report import focus
from evenhand.schema.audit import Findings, Gap

LESS_OFTEN = "less often"
SHOWN = "more than chance"
_ON_RATIO = "fails on the ratio"


def on_verdict(findings: Findings, gap: Gap, *, comparable: bool = False) -> list[str]:
    """The direction of a sure gap below 0, and the reason. `comparable` is for that table's."""
    pair = focus.against_reference(findings, gap.error).get(gap.group)
    if pair is None or gap.low is None or gap.high is None or focus.is_assumed(findings):
        return []
    standard = findings.standard
    verdict = gap.verdict if comparable else pair.verdict
    is_beyond = max(gap.low, -gap.high) > standard.tolerance
    is_inside = max(-gap.low, gap.high) <= standard.tolerance
    said = [LESS_OFTEN] * is_surely_lower(gap)
    if verdict == "violated":
        if not comparable and pair.ground in ("ratio", "complement ratio"):
            return [*said, _ON_RATIO]
        return said if is_beyond else [*said, _why_violated(findings, gap)]
    if verdict != "inconclusive":
        return []
    if pair.ground == "doubted" and (is_beyond or is_inside):
        return [*said, "the estimate itself is in doubt"]
    if is_beyond and (count := _comparisons(findings, comparable)) > 1:
        return [*said, f"uncertain after allowing for {count:,} comparisons"]
    if is_inside:
        on_ratio = standard.ratio_tolerance and not focus.rests_on_few(findings, gap)
        return [*said, "could fail on the ratio" if on_ratio else "too few people to pass"]
    return said + [SHOWN] * bool(gap.shown)


def _why_violated(findings: Findings, gap: Gap) -> str:
    """For an interval that reaches the tolerance. With blanks it covers several readings."""
    standard = findings.standard
    reach = NormalDist().inv_cdf((1 + standard.level) / 2) * (gap.standard_error or 0)
    is_widened = findings.complete_rows and abs(gap.estimate or 0) - reach > standard.tolerance
    return (
        _ON_RATIO if standard.ratio_tolerance and not is_widened else "interval widened for blanks"
    )


def is_surely_lower(gap: Gap) -> bool:
    """Whether the group meets this decision less often than the reference, beyond chance."""
    return bool(gap.shown or gap.verdict == "violated") and (gap.high or 0) < 0


def _comparisons(findings: Findings, comparable: bool) -> int:
    """The number for which a violation's interval is widened."""
    errors = focus.errors_judged(findings)
    return sum(it.error in errors for it in (findings.comparable if comparable else findings.pairs))
