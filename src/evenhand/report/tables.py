"""The tables of an audit as text, for the terminal and the page alike."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Literal

from evenhand.inference.standard import FOUR_FIFTHS
from evenhand.report import focus, remarks, words
from evenhand.report.numbers import NOT_ESTIMABLE, UNKNOWN, WITHHELD, Numbers, decimal
from evenhand.report.text import Cell, Table
from evenhand.schema.audit import ERRORS, Error, Findings, Gap, Observed, Share

Split = Literal["parts", "channels"]
Piece = tuple[float | None, float | None, float | None]
Column = tuple[str | Cell, Sequence[str | Cell]]

PARTS = {
    "unmediated": "Due to the group",
    "composition": "Who is counted",
    "confounding": "Other differences",
}
WHOLES: dict[Split, str] = {"parts": "Seen gap", "channels": "Whole gap"}
_MOST_PIECES_ACROSS = 4


def risks(
    findings: Findings,
    error: Error,
    groups: Sequence[str],
    *,
    brief: bool = False,
    seen_errors: bool = True,
) -> Table | None:
    """Each group's risk, gap and verdict, then its rates as recorded. None if nothing is known.

    `brief` gives an interval to the gap alone. `seen_errors` sets them beside a forecast's rate.
    """
    if findings.basis == "observed":
        return _seen_rates(findings, error, groups)
    numbers, subject = Numbers.of(findings), findings.subject
    risk_of, gap_of = focus.risks_of(findings, error), focus.gaps_of(findings, error)
    pair_of, name = focus.against_reference(findings, error), _risk_head(findings)
    interval = f"{words.level(findings.standard)} interval" * numbers.intervals
    gaps = [gap_of.get(group) for group in groups]
    columns: list[Column] = []
    if subject.population == "comparable":
        columns += [
            (name, [numbers.percent(gap.risk) if gap else "" for gap in gaps]),
            ("Reference", [numbers.percent(gap.reference_risk) if gap else "" for gap in gaps]),
        ]
    else:
        cells = [
            numbers.percent(it.estimate)
            if brief and it.estimate is not None
            else numbers.rate_cell(it.estimate, it.low, it.high)
            for it in map(risk_of.__getitem__, groups)
        ]
        columns.append((Cell(name, interval * (not brief)), cells))
    columns += _recorded(findings, error, groups, seen_errors)
    cells = [numbers.gap_cell(gap.estimate, gap.low, gap.high) if gap else "" for gap in gaps]
    columns.append((Cell("Gap", interval or "in points"), cells))
    verdicts = {subject.reference: "reference"} | {g: pair.verdict for g, pair in pair_of.items()}
    details = ["; ".join(remarks.on_verdict(findings, gap)) if gap else "" for gap in gaps]
    columns.append(("Verdict", list(map(Cell, (verdicts.get(g, "") for g in groups), details))))
    table = by_group(findings, groups, columns, words.error_title(findings, error))
    return replace(table, numeric=range(1, len(columns)))


def _recorded(
    findings: Findings, error: Error, groups: Sequence[str], seen_errors: bool
) -> Iterator[Column]:
    def seen(error: Error) -> list[float | None]:
        risk_of = focus.risks_of(findings, error)
        return [risk_of[group].observed for group in groups]

    rates = {"Seen": seen(error)}
    if focus.is_forecast(findings):
        raw = {group: line.adverse_rate for group, line in focus.observed_of(findings).items()}
        rates = {"Raw": [share.estimate if (share := raw.get(g)) else None for g in groups]}
        rates |= {words.spoken(each): seen(each) for each in ERRORS if seen_errors}
    for name, values in rates.items():
        if any(value is not None for value in values):
            yield name, list(map(Numbers.of(findings).percent, values))


def _seen_rates(findings: Findings, error: Error, groups: Sequence[str]) -> Table | None:
    numbers, gap_of = Numbers(), focus.gaps_of(findings, error)
    found = list(map(focus.risks_of(findings, error).__getitem__, groups))
    if all(risk.observed is None for risk in found):
        return None
    rates = [numbers.rate_cell(it.observed, it.observed_low, it.observed_high) for it in found]
    gaps = [numbers.points(gap_of[g].observed) if g in gap_of else "reference" for g in groups]
    interval = f"{words.level(findings.standard)} interval"
    columns: list[Column] = [(Cell("Seen", interval), rates), ("Gap in points", gaps)]
    return by_group(findings, groups, columns, words.error_title(findings, error))


def raw_rates(findings: Findings, groups: Sequence[str]) -> Table | None:
    """For an audit that knows no error rate: how often each group got the adverse decision."""
    lines = focus.observed_of(findings)
    if not set(groups) <= set(lines):
        return None
    rates = [share_cell(lines[group].adverse_rate, Numbers()) for group in groups]
    head = Cell("Raw", f"{words.level(findings.standard)} interval")
    title = f"The rate of {words.getting(findings.subject)}"
    ratios = [impact_ratio(lines[group], Numbers(intervals=False)) for group in groups]
    columns: list[Column] = [(head, rates), ("Impact ratio", ratios)]
    if any(line.four_fifths for line in lines.values()):
        columns.append(("Four-fifths", [lines[it].four_fifths or "not judged" for it in groups]))
    return by_group(findings, groups, columns, title)


def comparable(findings: Findings, error: Error, groups: Sequence[str]) -> Table | None:
    """The gaps among comparable people, each with the two risks of its own population."""
    numbers, people = Numbers.of(findings), words.people(findings.subject)
    gap_of = {gap.group: gap for gap in findings.comparable if gap.error == error}
    groups = [group for group in groups if group in gap_of]
    gaps = [gap_of[group] for group in groups]
    remark = partial(remarks.on_verdict, findings, comparable=True)
    interval = f"{words.level(findings.standard)} interval"
    columns: list[Column] = [
        (_risk_head(findings), [numbers.percent(gap.risk) for gap in gaps]),
        ("Reference", [numbers.percent(gap.reference_risk) for gap in gaps]),
        (Cell("Gap", interval), [numbers.gap_cell(it.estimate, it.low, it.high) for it in gaps]),
        ("Verdict", [Cell(gap.verdict or "", "; ".join(remark(gap))) for gap in gaps]),
    ]
    name = words.risk_name(findings, error)
    title = f"The {name} among comparable {people} (the kinds found in both groups)"
    return replace(by_group(findings, groups, columns, title), numeric=(1, 2, 3)) if gaps else None


def _risk_head(findings: Findings) -> str:
    return "Adjusted" if focus.is_forecast(findings) else "Risk"


def leading(findings: Findings, groups: Sequence[str], seen_errors: bool = True) -> Table | None:
    """The table that goes with the finding."""
    error = focus.leading_gap(findings).error
    if focus.comparable_leads(findings):
        return comparable(findings, error, groups)
    found = risks(findings, error, groups, brief=True, seen_errors=seen_errors)
    return found or raw_rates(findings, groups)


def key(findings: Findings, table: Table | None) -> str:
    """What the columns of a table of risks mean."""
    heads = [cell.text for cell in table.cells()[0][1:]] if table else []
    reference = words.named(findings.subject, findings.subject.reference)
    meanings = {
        "Risk": "if the same people were in each group",
        "Adjusted": "if the same people were in each group",
        "Reference": f"if they were in {reference}",
        "Seen": "the error rate as recorded",
        "Raw": "as recorded",
        "False negative": "error rates as recorded",
        "Impact ratio": "the rate of the favourable decision over the most favoured group's",
        "Gap": f"percentage points above {reference}",
    }
    terms = {"False negative": "False positive and negative"}
    return " ".join(f"{terms.get(it, it)}: {meanings[it]}." for it in heads if it in meanings)


def by_group(
    findings: Findings, groups: Sequence[str], columns: Sequence[Column], title: str = ""
) -> Table:
    """Numeric columns beside the groups' names. A small group's unknown is said to be withheld."""
    small = {group for group, line in focus.observed_of(findings).items() if line.withheld}
    heads, values = zip(*columns, strict=True)
    rows = [
        [group, *(WITHHELD if group in small and _is_unknown(cell) else cell for cell in cells)]
        for group, *cells in zip(groups, *values, strict=True)
    ]
    head = [words.attribute(findings.subject), *heads]
    return Table(head, rows, title, numeric=range(1, len(head)))


def _is_unknown(cell: str | Cell) -> bool:
    return (cell if isinstance(cell, str) else cell.text) in (UNKNOWN, NOT_ESTIMABLE)


def share_cell(share: Share | None, numbers: Numbers) -> Cell:
    return numbers.rate_cell(share.estimate, share.low, share.high) if share else Cell(UNKNOWN)


def impact_ratio(line: Observed, numbers: Numbers) -> Cell:
    if (ratio := line.impact_ratio) is None:
        return Cell(WITHHELD if line.withheld else UNKNOWN)
    span = f"{decimal(ratio.low)} to {decimal(ratio.high)}" * (ratio.low < ratio.high)
    detail = "most favoured" if line.most_favoured else span
    # A ratio that is just short must not read 0.800 beside "not met".
    short = ratio.estimate < FOUR_FIFTHS
    places = next((n for n in range(3, 9) if short == (round(ratio.estimate, n) < FOUR_FIFTHS)), 3)
    return Cell(decimal(ratio.estimate, places), detail * numbers.intervals)


def pieces_of(gap: Gap, split: Split) -> dict[str, Piece]:
    """A gap's parts or channels, each with the ends of its interval."""
    values, intervals = (
        (gap.parts, gap.parts_intervals)
        if split == "parts"
        else (gap.channels, gap.channels_intervals)
    )
    found: dict[str, Piece] = {}
    for name, value in (values or {}).items():
        low, high = (intervals or {}).get(name) or (None, None)
        found[name] = value, low, high
    return found


def split_gaps(findings: Findings, error: Error, groups: Sequence[str], split: Split) -> list[Gap]:
    """The gaps of these groups that can be split. The unmediated part alone is only the gap."""
    gap_of = focus.gaps_of(findings, error)
    return [
        gap_of[group]
        for group in groups
        if group in gap_of
        and sum(piece[0] is not None for piece in pieces_of(gap_of[group], split).values())
        > (split == "parts")
    ]


def piece_name(findings: Findings, name: str, split: Split) -> str:
    if split == "parts":
        return PARTS[name]
    return (
        "Direct"
        if name == findings.subject.nodes.decision
        else f"Through {words.channel(findings, name)}"
    )


def split_title(findings: Findings, error: Error, split: Split) -> str:
    if split == "parts":
        return f"Parts of the seen {words.hyphenated(error)} gap"
    return f"Routes of the {words.gap_name(findings, error)}"


def split_errors(findings: Findings, split: Split) -> Sequence[Error]:
    """A forecast has one gap, but two seen error rates."""
    return ERRORS if split == "parts" else focus.errors_shown(findings)


def pieces(findings: Findings, error: Error, groups: Sequence[str], split: Split) -> Table | None:
    """The parts of each seen gap, or the channels of each causal gap."""
    gaps, numbers = split_gaps(findings, error, groups, split), Numbers.of(findings)
    if not gaps:
        return None
    found = [pieces_of(gap, split) for gap in gaps]
    names = list(dict.fromkeys(chain.from_iterable(found)))
    grid: list[Sequence[str | Cell]] = [
        [
            words.attribute(findings.subject),
            *(piece_name(findings, name, split) for name in names),
            WHOLES[split],
        ]
    ]
    for gap, known in zip(gaps, found, strict=True):
        cells = (numbers.gap_cell(*known[name]) if name in known else UNKNOWN for name in names)
        total = gap.observed if split == "parts" else gap.estimate
        grid.append([gap.group, *cells, numbers.points(total)])
    if len(names) > max(_MOST_PIECES_ACROSS, len(gaps)):
        grid = list(zip(*grid, strict=True))
    reference = findings.subject.reference
    title = f"{split_title(findings, error, split)} against {reference}, in points"
    return Table(grid[0], grid[1:], title, numeric=range(1, len(grid[0])))
