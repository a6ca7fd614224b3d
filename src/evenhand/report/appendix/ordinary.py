"""The ordinary table, with the figures of a summary under New York City's Local Law 144.

6 RCNY 5-303 asks for the source of the data, the number of people in an unknown category, and each
category's number, selection rate and impact ratio, intersections included.
"""

from collections.abc import Iterator, Sequence

from evenhand.report import words
from evenhand.report.finding import selection
from evenhand.report.numbers import UNKNOWN, WITHHELD, Numbers, count, p_value
from evenhand.report.section import Entries, Heading, Item, Section
from evenhand.report.tables import impact_ratio, share_cell
from evenhand.report.text import Cell, Table
from evenhand.schema.audit import Findings, Observed

_ERROR_RATES = {
    "false_positive_rate": "False positives",
    "false_negative_rate": "False negatives",
    "positive_predictive_value": "Adverse and right",
    "negative_predictive_value": "Favourable and right",
}


def section(findings: Findings) -> Section | None:
    if not findings.observed:
        return None
    title = "Selection rates and impact ratios"
    return Section(title=title, anchor="observed", body=list(_body(findings)))


def _body(findings: Findings) -> Iterator[Item]:
    subject, numbers = findings.subject, Numbers.of(findings)
    attributes = [
        sorted(lines, key=lambda line: line.four_fifths != "not met")
        for lines in selection.by_attribute(findings).values()
    ]
    is_weighted = any(column.role == "weights" for column in findings.columns)
    is_table = findings.identification.method != "model"
    yield (
        "These figures are observational: they describe the decisions as they fell, excuse nothing "
        "and make no causal claim."
        + f" Under each is its {words.level(findings.standard)} interval."
        * numbers.intervals
    )
    yield from (_selection(lines, numbers, is_table) for lines in attributes)
    if any(line.withheld for line in findings.observed):
        yield " ".join(selection.why_withheld(findings)) or (
            "A rate is withheld where it would reveal what happened to a few people, by itself or "
            "by subtraction from other lines. --min-group-size 0 gives the full table."
        )
    yield Entries(
        [
            (
                "Source",
                " ".join(filter(None, [f"{subject.source}.", selection.rows_used(findings)])),
            ),
            ("Selection rate", f"The rate of {words.escaping(subject)}."),
            ("Impact ratio", _IMPACT_RATIO),
            ("Four-fifths", _FOUR_FIFTHS * is_table),
            ("Group unknown", selection.unknown(findings)),
            ("Weights", "The rates use the sampling weights, and the counts do not." * is_weighted),
        ]
    )
    if errors := [table for lines in attributes if (table := _errors(lines, numbers))]:
        yield Heading("Error rates as seen")
        yield (
            f"A false positive is {words.mistake(subject, 'false_positive')}. A false negative is "
            f"{words.mistake(subject, 'false_negative')}. The last two columns are the predictive "
            "values: the share of adverse decisions, and of favourable ones, that were right."
        )
        yield from errors


_IMPACT_RATIO = (
    "A group's selection rate over that of the most favoured group with at least 2% of the people."
)
_FOUR_FIFTHS = (
    "A rule of thumb in US employment guidelines, not met where the impact ratio is under 0.8. "
    "Groups with under 2% of the people are not judged. The p-value is the chance of so large a "
    "difference from the most favoured group if there were truly none."
)


def _selection(lines: Sequence[Observed], numbers: Numbers, is_table: bool) -> Table:
    total = sum(line.people for line in lines)
    tested = any(line.four_fifths for line in lines)
    rows: list[list[str | Cell]] = []
    for line in lines:
        missing, share = WITHHELD if line.withheld else UNKNOWN, line.people / (total or 1)
        rows.append(
            [
                line.group,
                Cell(count(line.people), numbers.percent(share))
                if is_table
                else numbers.percent(share),
                share_cell(line.favourable_rate, numbers) if line.favourable_rate else missing,
                impact_ratio(line, numbers),
            ]
        )
        if tested:
            test = "" if line.p_value is None else p_value(line.p_value)
            rows[-1] += [test, line.four_fifths or "not judged"]
    head = [lines[0].attribute, "People", "Selection rate", "Impact ratio"]
    head += ["p-value", "Four-fifths"] * tested
    return Table(head, rows, f"Selection by {lines[0].attribute}", numeric=range(1, 5))


def _errors(lines: Sequence[Observed], numbers: Numbers) -> Table | None:
    shares = [[getattr(line, rate) for rate in _ERROR_RATES] for line in lines]
    if not any(map(any, shares)):
        return None
    rows: list[list[str | Cell]] = [
        [
            line.group,
            *(share_cell(it, numbers) if it or not line.withheld else WITHHELD for it in own),
        ]
        for line, own in zip(lines, shares, strict=True)
    ]
    head = [lines[0].attribute, *_ERROR_RATES.values()]
    return Table(head, rows, f"Errors by {lines[0].attribute}", numeric=range(1, 5))
