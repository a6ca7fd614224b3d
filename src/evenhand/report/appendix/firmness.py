"""How firm the finding is: other readings, overlap, hidden causes, tests of the graph, blanks."""

from collections.abc import Iterator, Sequence

from evenhand.report import figures, focus, tables, words
from evenhand.report.finding.grounds import turn_in_words
from evenhand.report.numbers import UNKNOWN, Numbers, count, decimal, p_value
from evenhand.report.section import Bullets, Chart, Entries, Heading, Item, Section
from evenhand.report.text import Cell, Table, series
from evenhand.schema.audit import Findings, GraphCheck, Rival

MOST_INDEPENDENCES = 20
MOST_LACKS = 20


def section(findings: Findings) -> Section:
    body = [
        *_readings(findings),
        *_overlap(findings),
        *_hidden_causes(findings),
        *(_graph_check(findings.graph_check) if findings.graph_check else ()),
        *_blanks(findings),
    ]
    return Section(title="How firm the finding is", anchor="checks", body=body)


def _readings(findings: Findings) -> Iterator[Item]:
    if findings.turns_on or findings.rivals:
        yield Heading("Other readings of what causes what")
        yield Bullets([turn_in_words(findings, [turn]) for turn in findings.turns_on])
    if findings.rivals:
        yield findings.rivals.statement
        yield _rivals(findings, findings.rivals.audits)


def _rivals(findings: Findings, audits: Sequence[Rival]) -> Table:
    """Other audits of the same question, with the gap that leads the report."""
    numbers, lead = Numbers.of(findings), focus.leading_gap(findings)
    rows: list[list[str | Cell]] = []
    for rival in audits:
        gap = focus.counterpart(lead, rival.gaps)
        cell = numbers.gap_cell(gap.estimate, gap.low, gap.high) if gap else UNKNOWN
        rows.append([words.arrowed(rival.name), cell, rival.verdict])
    name = words.capital(words.gap_name(findings, lead.error))
    head = "Reading", Cell(name, f"of {lead.group}, in points"), Cell("Verdict", "of the audit")
    return Table(head, rows, numeric=(1,))


def _overlap(findings: Findings) -> Iterator[Item]:
    # The size behind a bound is that of the tightest one, and is no count of the group's people.
    sized = any(risk.effective_size is not None for risk in findings.risks)
    if not sized or findings.basis != "estimated":
        return
    groups, errors = focus.groups_that_matter(findings), focus.errors_shown(findings)
    percent = Numbers().percent
    yield Heading("Who has a counterpart in each group")
    yield (
        "A group's figure can be estimated only for the kinds of people who occur in it. For those "
        "with no counterpart it could be anything, and the interval allows for that. The effective "
        "size is the number of people whom the estimate is worth, after weighting."
    )
    columns: list[tables.Column] = []
    for error in errors:
        risks = list(map(focus.risks_of(findings, error).__getitem__, groups))
        name = words.risk_name(findings, error) * (len(errors) > 1)
        columns += [
            (Cell("Effective size", name), [count(risk.effective_size) for risk in risks]),
            (Cell("No counterpart", name), [percent(risk.unsupported) for risk in risks]),
        ]
    yield tables.by_group(findings, groups, columns)
    lacks = sorted((it for it in findings.lacking if it.error in errors), key=lambda it: -it.share)
    rows: list[list[str | Cell]] = [
        [
            Cell(lack.group, words.risk_name(findings, lack.error) * (len(errors) > 1)),
            f"{lack.column}: {lack.values}" if lack.column else lack.values,
            percent(lack.share),
        ]
        for lack in lacks[:MOST_LACKS]
    ]
    some = f": the {MOST_LACKS} largest of {len(lacks):,}" * (len(lacks) > MOST_LACKS)
    head = "No counterpart in", "Who", "Share of all"
    yield Table(head, rows, f"Who lacks a counterpart{some}", numeric=(2,)) if rows else None


def _hidden_causes(findings: Findings) -> Iterator[Item]:
    if not findings.sensitivity:
        return
    yield Heading("Could something that was not measured explain it?")
    yield Bullets(list(dict.fromkeys(each.statement for each in findings.sensitivity)))
    yield Chart(
        figures.CHARTS["sensitivity"](findings),
        f"The range in which the gap against {findings.subject.reference} could lie, at the very "
        "worst, if a cause of this strength had been left out. A strength of 1 is no hidden cause. "
        "The horizontal band is the tolerated difference. The verdict also covers the ratio and "
        "any other groups, so it may change before or after this gap reaches the band.",
    )
    shifts = {name: shift for each in findings.sensitivity for name, shift in each.shifts.items()}
    rows = [
        [name, Numbers().points(abs(shifts[name]), "-")]
        for name in sorted(shifts, key=lambda name: -abs(shifts[name]))
    ]
    whose = next((f" of {it.group}" for it in findings.sensitivity if it.shifts and it.group), "")
    title = f"For comparison: how far the gap{whose} would move if a column had been missed"
    yield Table(["Column", "Points"], rows, title, numeric=(1,)) if rows else None


def _graph_check(check: GraphCheck) -> Iterator[Item]:
    yield Heading("Do the records agree with the graph?")
    yield words.arrowed(check.statement)
    yield Entries(
        [
            ("Likeliest missing arrow", " → ".join(check.missing_arrow or ())),
            ("Arrows not needed", series(map(" → ".join, check.unneeded_arrows), 20)),
        ]
    )
    tests = sorted(check.independences, key=lambda it: (not it.rejected, -abs(it.effect or 0)))
    rows: list[list[str | Cell]] = [
        [
            Cell(f"{it.first} and {it.second}", f"given {series(it.given)}" * bool(it.given)),
            decimal(it.effect),
            p_value(it.p_value),
            "rejected" if it.rejected else "untested" if it.p_value is None else "not rejected",
        ]
        for it in tests[:MOST_INDEPENDENCES]
    ]
    some = f": the {len(rows)} most doubtful of {len(tests):,}" * (len(tests) > len(rows))
    head = "Independent", "Effect", Cell("p-value", "corrected"), "Result"
    yield Table(head, rows, f"Tests of independence{some}", numeric=(1, 2)) if rows else None


def _blanks(findings: Findings) -> Iterator[Item]:
    shares = findings.blank_shares.items()
    if blanks := series(f"{name} ({Numbers().percent(share)})" for name, share in shares):
        yield Heading("Blank values")
        yield (
            f"Some values are blank in {blanks}. A blank is treated as a value of its own. If it "
            "hides a value that the decision saw, the gap can be somewhat off."
        )
    everyone, complete = Rival("all rows", findings.verdict, findings.gaps), findings.complete_rows
    # A few rows with blanks stay among the complete ones, which may then be no second check.
    if complete and [it.estimate for it in complete.gaps] != [it.estimate for it in everyone.gaps]:
        yield _rivals(findings, [everyone, complete])
