"""What stands beside a gap's verdict, where the interval that is printed does not explain it."""

from evenhand.report import focus
from evenhand.schema.audit import Findings, Gap

LESS_OFTEN = "less often"
SHOWN = "more than chance"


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
        on_ratio = not is_beyond and standard.ratio_tolerance and findings.complete_rows is None
        on_ratio = on_ratio or (not comparable and pair.ground in ("ratio", "complement ratio"))
        return said + ["fails on the ratio"] * bool(on_ratio)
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


def is_surely_lower(gap: Gap) -> bool:
    """Whether the group meets this decision less often than the reference, beyond chance."""
    return bool(gap.shown or gap.verdict == "violated") and (gap.high or 0) < 0


def _comparisons(findings: Findings, comparable: bool) -> int:
    """The number for which a violation's interval is widened."""
    errors = focus.errors_judged(findings)
    return sum(it.error in errors for it in (findings.comparable if comparable else findings.pairs))
