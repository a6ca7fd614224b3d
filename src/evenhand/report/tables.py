"""The tables of an audit as text, for the terminal and the page alike."""

from collections.abc import Sequence
from itertools import chain
from typing import Literal

from evenhand.report import words
from evenhand.report.focus import URGENCY, against_reference, gaps_of, leading_gap, risks_of
from evenhand.report.numbers import UNKNOWN, Numbers, count, decimal
from evenhand.report.text import Cell, Table, series
from evenhand.schema.audit import ERRORS, Error, Findings, Gap, Observed, Rival, Share

Split = Literal["parts", "channels"]
Piece = tuple[float | None, float | None, float | None]

_MOST_PIECES_ACROSS = 4


def risks(findings: Findings, error: Error, groups: Sequence[str]) -> Table | None:
    """Each group's causal risk, seen rate and gap. None where nothing is known of this error."""
    if findings.basis == "observed":
        return _seen_rates(findings, error, groups)
    numbers, level = Numbers.of(findings), words.level(findings.standard)
    risk_of, gap_of = risks_of(findings, error), gaps_of(findings, error)
    pair_of = against_reference(findings, error)
    rows: list[list[str | Cell]] = []
    for group in groups:
        risk, gap, pair = risk_of[group], gap_of.get(group), pair_of.get(group)
        rows.append(
            [
                group,
                numbers.rate_cell(risk.estimate, risk.low, risk.high),
                numbers.percent(risk.observed),
                numbers.gap_cell(gap.estimate, gap.low, gap.high) if gap else "",
                pair.verdict if pair else "" if gap else "reference",
            ]
        )
    interval = f"{level} interval" * numbers.intervals
    head: list[str | Cell] = [
        findings.subject.nodes.group,
        Cell("Risk", interval),
        "Seen",
        Cell("Gap", "in points"),
        "Verdict",
    ]
    return Table(head, rows, words.error_title(findings, error), numeric=(1, 2, 3))


def _seen_rates(findings: Findings, error: Error, groups: Sequence[str]) -> Table | None:
    numbers, risk_of, gap_of = Numbers(), risks_of(findings, error), gaps_of(findings, error)
    if all(risk.observed is None for risk in risk_of.values()):
        return None
    rows: list[list[str | Cell]] = [
        [
            risk.group,
            numbers.rate_cell(risk.observed, risk.observed_low, risk.observed_high),
            numbers.points(gap_of[risk.group].observed) if risk.group in gap_of else "reference",
        ]
        for risk in map(risk_of.__getitem__, groups)
    ]
    interval = f"{words.level(findings.standard)} interval"
    head: list[str | Cell] = [findings.subject.nodes.group, Cell("Seen", interval), "Gap in points"]
    return Table(head, rows, words.error_title(findings, error), numeric=(1, 2))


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
    gap_of = gaps_of(findings, error)
    return [
        gap_of[group]
        for group in groups
        if group in gap_of
        and sum(piece[0] is not None for piece in pieces_of(gap_of[group], split).values())
        > (split == "parts")
    ]


def piece_name(findings: Findings, name: str, split: Split) -> str:
    if split == "parts":
        return words.spoken(name)
    return (
        "Direct"
        if name == findings.subject.nodes.decision
        else f"Via {words.channel(findings, name)}"
    )


def pieces(findings: Findings, error: Error, groups: Sequence[str], split: Split) -> Table | None:
    """The parts of each seen gap, or the channels of each causal gap."""
    gaps, numbers = split_gaps(findings, error, groups, split), Numbers.of(findings)
    if not gaps:
        return None
    found = [pieces_of(gap, split) for gap in gaps]
    names = list(dict.fromkeys(chain.from_iterable(found)))
    whole = "seen" if split == "parts" else "causal"
    grid: list[Sequence[str | Cell]] = [
        [
            findings.subject.nodes.group,
            *(piece_name(findings, name, split) for name in names),
            f"{whole.capitalize()} gap",
        ]
    ]
    for gap, known in zip(gaps, found, strict=True):
        cells = (numbers.gap_cell(*known[name]) if name in known else UNKNOWN for name in names)
        total = gap.observed if split == "parts" else gap.estimate
        grid.append([gap.group, *cells, numbers.points(total)])
    if len(names) > max(_MOST_PIECES_ACROSS, len(gaps)):
        grid = list(zip(*grid, strict=True))
    title = (
        f"{split.capitalize()} of the {whole} {words.hyphenated(error)} gap "
        f"against {findings.subject.reference}, in points"
    )
    return Table(grid[0], grid[1:], title, numeric=range(1, len(grid[0])))


def pairs(findings: Findings, error: Error, most: int) -> Table:
    """The verdict on each pair of groups, the surest violations first."""
    numbers = Numbers.of(findings)
    found = [pair for pair in findings.pairs if pair.error == error]
    found.sort(key=lambda pair: (URGENCY[pair.verdict], -pair.low))
    rows: list[list[str | Cell]] = [
        [
            Cell(pair.group, f"against {pair.other}"),
            numbers.gap_cell(None, pair.low, pair.high).detail
            if numbers.intervals
            else numbers.points(pair.high),
            Cell(pair.verdict, pair.reason),
        ]
        for pair in found[:most]
    ]
    some = f": the first {most} of {len(found):,} pairs" * (len(found) > most)
    head: list[str | Cell] = ["Higher risk", Cell("Gap", "in points"), "Verdict"]
    return Table(head, rows, f"{words.spoken(error)}s{some}", numeric=(1,))


def overlap(findings: Findings) -> Table | None:
    """How many people each risk rests on, and the share for which the data say nothing."""
    unsized = all(risk.effective_size is None for risk in findings.risks)
    if unsized or findings.identification.method == "model":
        return None
    risks = [risks_of(findings, error) for error in ERRORS]
    head: list[str | Cell] = [findings.subject.nodes.group]
    for error in ERRORS:
        head += [
            Cell(name, f"{words.hyphenated(error)} risk") for name in ("People", "Unsupported")
        ]
    rows = []
    for group in findings.subject.groups:
        rows.append([group])
        for risk in (risk_of[group] for risk_of in risks):
            rows[-1] += [count(risk.effective_size), Numbers().percent(risk.unsupported)]
    return Table(head, rows, numeric=range(1, 5))


def measured_strengths(findings: Findings) -> Table | None:
    """The strength that each covariate would have had as a hidden cause, the strongest first."""
    nodes = findings.subject.nodes
    known = {each.cause_of: each.measured for each in findings.sensitivity if each.measured}
    strengths = sorted(chain(*(of.items() for of in known.values())), key=lambda item: -item[1])
    rows = [
        [name, *(decimal(of[name]) if name in of else "" for of in known.values())]
        for name in dict(strengths)
    ]
    head = ["Covariate", *(f"On {getattr(nodes, cause_of)}" for cause_of in known)]
    title = "For comparison: the strength of each measured covariate"
    return Table(head, rows, title, numeric=(1, 2)) if rows else None


def independences(findings: Findings, most: int) -> Table | None:
    """The tests of the graph, those that it fails first."""
    tests = findings.graph_check.independences if findings.graph_check else ()
    rows: list[list[str | Cell]] = [
        [
            Cell(
                f"{test.first} and {test.second}",
                f"given {series(test.given)}" * bool(test.given),
            ),
            decimal(test.effect),
            "< 0.001"
            if (test.p_value or 0) < 0.001 and test.rejected
            else decimal(test.p_value, 3),
            "rejected" if test.rejected else "untested" if test.p_value is None else "not rejected",
        ]
        for test in sorted(tests, key=lambda t: (not t.rejected, -abs(t.effect or 0)))[:most]
    ]
    some = f": the {most} most doubtful of {len(tests):,}" * (len(tests) > most)
    head: list[str | Cell] = ["Independent", "Effect", Cell("p-value", "corrected"), "Result"]
    return Table(head, rows, f"Tests of independence{some}", numeric=(1, 2)) if rows else None


def decisions(lines: Sequence[Observed], numbers: Numbers) -> Table:
    """The first half of the ordinary table, for one attribute."""
    rows: list[list[str | Cell]] = [
        [
            line.group,
            count(line.people),
            _share(line.adverse_rate, numbers),
            _share(line.favourable_rate, numbers),
            _ratio(line.impact_ratio, numbers),
        ]
        for line in lines
    ]
    head = [lines[0].attribute, "People", "Adverse", "Favourable", "Impact ratio"]
    return Table(head, rows, f"Decisions by {lines[0].attribute}", numeric=range(1, 5))


def errors(lines: Sequence[Observed], numbers: Numbers) -> Table | None:
    """The second half of the ordinary table, which needs an outcome."""
    columns = (
        "false_positive_rate",
        "false_negative_rate",
        "positive_predictive_value",
        "negative_predictive_value",
    )
    if not any(getattr(line, column) for line in lines for column in columns):
        return None
    rows: list[list[str | Cell]] = [
        [line.group, *(_share(getattr(line, column), numbers) for column in columns)]
        for line in lines
    ]
    head = [lines[0].attribute, *map(words.spoken, columns)]
    return Table(head, rows, f"Errors by {lines[0].attribute}", numeric=range(1, 5))


def rivals(findings: Findings, audits: Sequence[Rival]) -> Table:
    """Other audits of the same question, with the gap of the group that leads the report."""
    numbers, lead = Numbers.of(findings), leading_gap(findings)
    group, error = lead.group, lead.error
    rows: list[list[str | Cell]] = []
    for rival in audits:
        gap = next((gap for gap in rival.gaps if (gap.group, gap.error) == (group, error)), None)
        cell = numbers.gap_cell(gap.estimate, gap.low, gap.high) if gap else UNKNOWN
        rows.append([rival.name, cell, rival.verdict])
    gap_of = Cell(f"{words.hyphenated(error).capitalize()} gap", f"of {group}, in points")
    return Table(["Reading", gap_of, "Verdict"], rows, numeric=(1,))


def complete_rows(findings: Findings) -> Table | None:
    everyone = Rival("all rows", findings.verdict, findings.gaps)
    return rivals(findings, [everyone, findings.complete_rows]) if findings.complete_rows else None


def flips(findings: Findings) -> Table | None:
    percent = Numbers.of(findings).percent
    rows: list[list[str | Cell]] = [
        [
            f"{flip.group} and {flip.reference}",
            Cell(
                percent(flip.probability),
                f"standard error {percent(flip.standard_error)}" if flip.standard_error else "",
            ),
            percent(flip.probability_if_innocent),
        ]
        for flip in findings.flips
    ]
    innocent = Cell("Outcome held", f'without "{findings.subject.outcome}"')
    head: list[str | Cell] = ["Between", Cell("Outcome free", "to change with the group"), innocent]
    title = "The chance that a person's decision would differ in the other group"
    return Table(head, rows, title, numeric=(1, 2)) if rows else None


def _share(share: Share | None, numbers: Numbers) -> Cell:
    return numbers.rate_cell(share.estimate, share.low, share.high) if share else Cell(UNKNOWN)


def _ratio(share: Share | None, numbers: Numbers) -> Cell:
    if share is None:
        return Cell(UNKNOWN)
    span = f"{decimal(share.low)} to {decimal(share.high)}"
    return Cell(decimal(share.estimate), span * (numbers.intervals and share.low < share.high))
