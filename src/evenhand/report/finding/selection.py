"""Selection rates and impact ratios in words. They lead where an audit asks for nothing else."""

from collections.abc import Iterator, Sequence

from evenhand.estimate.observed import is_judged
from evenhand.report import words
from evenhand.report.numbers import UNKNOWN, WITHHELD, Numbers, count
from evenhand.report.tables import impact_ratio
from evenhand.report.text import Cell, Table, series
from evenhand.schema.audit import Findings, Observed

_NUMBERS = Numbers(intervals=False)


def leads(findings: Findings) -> bool:
    """Whether there is no causal assumption and no outcome, and so nothing but these rates."""
    is_bare = findings.basis == "observed" and findings.subject.outcome is None
    # An audit that was saved before the ratios were judged names no most favoured group.
    return is_bare and any(line.most_favoured or line.withheld for line in findings.observed)


def answer(findings: Findings) -> str:
    attributes = by_attribute(findings)
    if failing := [name for name, lines in attributes.items() if _fails(lines)]:
        whole = findings.observed[0].attribute if len(attributes) > 1 else None
        names = ("the intersection" if name == whole else name for name in failing)
        return f"The four-fifths rule of thumb is not met by {series(names, 4)}."
    if not any(map(_lowest, attributes.values())):
        return "No impact ratio can be judged by the four-fifths rule of thumb."
    met = "meets the four-fifths rule of thumb"
    if hidden := sum(len(_hidden(lines)) for lines in attributes.values()):
        verb = "is" if hidden == 1 else "are"
        return f"Every impact ratio that is judged {met}, but {hidden} more {verb} withheld."
    return f"Every impact ratio that is judged {met}."


def lowest_ratios(findings: Findings) -> Iterator[str]:
    """For each attribute: whether four-fifths is met, and the two rates that decide it."""

    def rate(line: Observed) -> str:
        return f"{_rate(line)} for {_named(findings, line)}"

    for name, lines in by_attribute(findings).items():
        if (lowest := _lowest(lines)) is None:
            yield f"By {name} it is not judged."
            continue
        best = next(line for line in lines if line.most_favoured)
        met = "not met" if _fails(lines) else "met" + " where shown" * bool(_hidden(lines))
        ratio = impact_ratio(lowest, _NUMBERS).text
        rates = f"{rate(lowest)}, {rate(best)}"
        yield f"By {name} it is {met}: the lowest ratio judged is {ratio} ({rates})."


def meaning(findings: Findings) -> Iterator[str]:
    yield (
        f"An impact ratio is a group's rate of {words.escaping(findings.subject)} over the most "
        "favoured group's. Four-fifths asks for at least 0.8, in groups with 2% of the people or "
        "more."
    )
    yield "Meeting it does not show that the decisions are fair, nor missing it what causes a gap."


def why_withheld(findings: Findings) -> Iterator[str]:
    """For the lines that a filing needs, and that a reader would not expect to be too small."""
    hidden = [line.group for lines in by_attribute(findings).values() for line in _hidden(lines)]
    if hidden:
        yield (
            f"Withheld, though not under 2% of the people: {series(hidden, 4)}. Those figures, "
            "alone or subtracted from other lines, would reveal what happened to a few people: "
            "a tiny group, or the few whose other attribute is unknown. "
            + "Withholding only the groups under 2% would not prevent that. "
            * (findings.basis == "observed")
            + "--min-group-size 0 gives the full table."
        )


def table(findings: Findings, most: int) -> Table:
    """Of each attribute's lines: the most favoured, then the lowest ratios that are judged."""

    def rank(line: Observed) -> tuple[bool, bool, float]:
        ratio = line.impact_ratio.estimate if line.impact_ratio else float("inf")
        return not line.most_favoured, line.four_fifths is None, ratio

    rows: list[list[str | Cell]] = [
        [
            _named(findings, line),
            count(line.people),
            _rate(line),
            impact_ratio(line, _NUMBERS),
            "most favoured" if line.most_favoured else line.four_fifths or "not judged",
        ]
        for lines in by_attribute(findings).values()
        for line in sorted(lines, key=rank)[:most]
    ]
    head = ["Group", "People", "Selection rate", "Impact ratio", "Four-fifths"]
    title = f"The rate of {words.escaping(findings.subject)}"
    return Table(head, rows, title, numeric=range(1, 4))


def _named(findings: Findings, line: Observed) -> str:
    is_compared = line.attribute == findings.observed[0].attribute
    return words.named(findings.subject, line.group, None if is_compared else line.attribute)


def _rate(line: Observed) -> str:
    if line.favourable_rate:
        return _NUMBERS.percent(line.favourable_rate.estimate)
    return WITHHELD if line.withheld else UNKNOWN


def _fails(lines: Sequence[Observed]) -> bool:
    return any(line.four_fifths == "not met" for line in lines)


def _lowest(lines: Sequence[Observed]) -> Observed | None:
    judged = (line for line in lines if line.four_fifths and not line.most_favoured)
    return min(
        judged, key=lambda it: it.impact_ratio.estimate if it.impact_ratio else 1, default=None
    )


def _hidden(lines: Sequence[Observed]) -> list[Observed]:
    """Those whose ratio would be judged, if it were not withheld."""
    total = sum(line.people for line in lines)
    return [
        it for it in lines if it.withheld and not it.impact_ratio and is_judged(it.people, total)
    ]


def by_attribute(findings: Findings) -> dict[str, list[Observed]]:
    """The ordinary table's lines: each attribute's, and then those of their intersection."""
    found: dict[str, list[Observed]] = {}
    for line in findings.observed:
        found.setdefault(line.attribute, []).append(line)
    names = list(found)
    return {name: found[name] for name in names[1:] + names[:1]}


def unknown(findings: Findings) -> str:
    """How many people have no value of each attribute."""
    either = findings.rows.people_without_group
    if either is None:
        return ""
    each = [
        f"{count(sum(blank.people or 0 for blank in column.blanks))} of unknown {column.name}"
        for column in findings.columns
        if column.role == "group"
    ]
    if len(each) < 2 or not either:
        return f"{count(either)}{', in no rate' * bool(either)}."
    return f"{series(each)}. The intersection leaves out all {count(either)}."


def rows_used(findings: Findings) -> str:
    """An attribute's own lines may count more people than the audit does."""
    used = words.rows_used(findings) or ""
    sizes = [sum(line.people for line in lines) for lines in by_attribute(findings).values()]
    if max(sizes) - sizes[-1] < 0.5:
        return used
    return (
        "Each attribute's rates count everyone whose value of it is known. "
        f"For the intersection, {used}"
    )
