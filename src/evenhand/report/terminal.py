"""The finding of an audit as plain text, for one screen."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial

from evenhand.report import focus, remarks, tables, words
from evenhand.report.finding import NO_RULING, FirstPage, selection
from evenhand.report.providers import sections
from evenhand.report.section import Section
from evenhand.report.text import Table, screen_width, series, text_table, wrap
from evenhand.schema.audit import ERRORS, Findings

MOST_LINES = 29
"""With the line that says where the report was written, a command prints 30."""
MOST_GROUPS = 8
_USUAL_WIDTH = 80
"""A narrower screen is told as much as one of this width, in more lines."""
_INDENT = 12
_REMARKS = (
    "Meaning", "Comparable", "Errors", "Others", "Raw rates", "Counted", "Carried by", "Turns on",
    "Rests on", "Caution", "Next", "Basis", "Assumes", "Criteria",
)  # fmt: skip

Lines = Callable[[int], list[str]]
"""Text for a screen of some width."""


@dataclass(frozen=True)
class _Offer:
    """Something to show if there is room. It replaces an earlier offer for the same place."""

    place: str
    lines: Lines


def summary(findings: Findings, width: int | None = None) -> str:
    """The finding, with as much as fits `MOST_LINES` and the most needful first."""
    width = screen_width(width)
    finding, added = FirstPage.of(findings), sections(findings)
    roomy = max(width, _USUAL_WIDTH)
    layout = [
        ["opening"],
        ["table", "key"],
        *([f"{each.anchor} finding", each.anchor] for each in added),
        _REMARKS,
    ]
    opening = partial(_opening, findings, finding, added)
    chosen: dict[str, Lines] = {"opening": opening}

    def text(chosen: dict[str, Lines], width: int) -> list[str]:
        blocks = (
            [line for place in places if place in chosen for line in chosen[place](width)]
            for places in layout
        )
        lines = [line for block in blocks if block for line in ("", *block)][1:]
        return lines + wrap(f"{NO_RULING} For the rest: --report FILE", width)

    offers = _selection_offers if selection.leads(findings) else _offers
    for offer in offers(findings, finding, added):
        tried = chosen | {offer.place: cache(offer.lines)}
        if len(text(tried, roomy)) <= MOST_LINES:
            chosen = tried
    return "\n".join(text(chosen, width))


def principles(findings: Findings, width: int) -> list[str]:
    """Each principle's verdict with its reason."""
    return [
        line
        for name, verdict in findings.principles.items()
        for line in wrap(
            f"{words.spoken(name)}. {findings.principle_reasons.get(name, '')}",
            width,
            first=f"{verdict:<14}",
        )
    ] + wrap(findings.paper_case or "", width, first="Case".ljust(14))


def _opening(findings: Findings, finding: FirstPage, added: list[Section], width: int) -> list[str]:
    """What is always shown. Only names of absurd length can make it too long for the screen."""
    paragraphs = (
        f"{finding.status.upper()}: {finding.criterion}. {finding.answer}",
        " ".join(said for section in added for said in section.preface),
        " ".join([*finding.who, *finding.how_sure]),
    )
    lines = [line for paragraph in paragraphs for line in wrap(paragraph, width)]
    room = MOST_LINES - 2
    return lines if len(lines) <= room or width < _USUAL_WIDTH else [*lines[: room - 1], "..."]


def _offers(findings: Findings, finding: FirstPage, added: list[Section]) -> Iterator[_Offer]:
    """From the most needful to the least."""
    groups = focus.groups_that_matter(findings, MOST_GROUPS)
    cautions, turns = finding.cautions, finding.turns
    yield _remark("Caution", _first(cautions, 0, "caution"))
    yield _remark("Turns on", _first(turns, 1, "reading"))
    yield _remark("Raw rates", finding.raw[:2])
    for each in added:
        yield _Offer(f"{each.anchor} finding", partial(wrap, " ".join(each.finding)))
    yield _remark("Caution", _first(cautions, 1, "caution"))
    yield _remark("Comparable", finding.comparable[:1])
    yield _remark("Counted", finding.counted)
    yield _remark("Next", finding.next_steps[:1])
    yield _remark("Basis", finding.basis)
    yield _Offer("table", partial(_leading, findings, groups[:2]))
    yield _remark("Turns on", turns)
    yield _remark("Rests on", finding.rests_on[:1])
    for count in range(2, len(cautions) + 1):
        yield _remark("Caution", _first(cautions, count, "caution"))
    yield _remark("Carried by", finding.carried)
    for each in added:
        yield _Offer(each.anchor, partial(_added, each, 3))
    yield _remark("Comparable", finding.comparable)
    yield _Offer("Errors", partial(_other_error, findings, finding))
    yield _remark("Raw rates", finding.raw)
    yield _remark("Meaning", finding.on_forecasts)
    for count in range(3, len(groups) + 1):
        yield _Offer("table", partial(_leading, findings, groups[:count]))
    for each in added:
        yield from (_Offer(each.anchor, partial(_added, each, rows)) for rows in range(4, 13))
    yield _Offer(
        "key", partial(wrap, tables.key(findings, tables.leading(findings, groups, False)))
    )
    yield _remark("Others", finding.others)
    yield _remark("Next", finding.next_steps)
    yield _remark("Criteria", _rulings(findings) * (findings.identification.method == "model"))
    yield _remark("Rests on", finding.rests_on)
    yield _remark("Assumes", findings.assumptions)


def _selection_offers(
    findings: Findings, finding: FirstPage, added: list[Section]
) -> Iterator[_Offer]:
    """Likewise, where the selection rates are the finding."""
    cautions = finding.cautions
    yield _remark("Caution", _first(cautions, 0, "caution"))
    yield _remark("Caution", _first(cautions, 1, "caution"))
    for each in added:
        yield _Offer(f"{each.anchor} finding", partial(wrap, " ".join(each.finding)))
    yield _remark("Counted", finding.counted)
    yield _Offer("table", partial(_selection, findings, 2))
    yield _remark("Basis", finding.basis)
    yield _remark("Next", [findings.reason])
    for count in range(2, len(cautions) + 1):
        yield _remark("Caution", _first(cautions, count, "caution"))
    for count in range(3, MOST_GROUPS + 1):
        yield _Offer("table", partial(_selection, findings, count))
    for each in added:
        yield from (_Offer(each.anchor, partial(_added, each, rows)) for rows in range(3, 13))


def _selection(findings: Findings, most: int, width: int) -> list[str]:
    table = selection.table(findings, most)
    more = len(findings.observed) - len(table.rows)
    return [*text_table(table, width), *[f"and {words.counted(more, 'more group')}"] * (more > 0)]


def _remark(label: str, sentences: Sequence[str]) -> _Offer:
    return _Offer(label, partial(wrap, " ".join(sentences), first=label.ljust(_INDENT)))


def _first(sentences: Sequence[str], most: int, noun: str) -> list[str]:
    """The first few, and a word that there are more."""
    more = len(sentences) - most
    rest = f"The report has {words.counted(more, 'more ' * bool(most) + noun)}."
    return [*sentences[:most], *[rest] * (more > 0)]


def _leading(findings: Findings, groups: Sequence[str], width: int) -> list[str]:
    table = tables.leading(findings, groups, _fits_seen_errors(findings, width))
    more = len(findings.subject.groups) - len(groups)
    rest = [f"and {words.counted(more, 'more group')}"] * (more > 0)
    if table is None:
        return []
    bare, said = _without_remarks(table)
    return [*text_table(bare, width), *rest, *wrap(said, width)]


def _without_remarks(table: Table) -> tuple[Table, str]:
    """A screen has no room for them beside the verdicts, so they go under the table."""
    head, *rows = table.cells()
    if head[-1].text != "Verdict":
        return table, ""
    named: dict[str, list[str]] = {}
    for row in rows:
        if row[-1].detail not in ("", remarks.SHOWN):
            named.setdefault(row[-1].detail, []).append(row[0].text)
    said = " ".join(f"{series(groups, 4)}: {remark}." for remark, groups in named.items())
    return replace(table, rows=[[*row[:-1], row[-1].text] for row in rows]), said


def _fits_seen_errors(findings: Findings, width: int) -> bool:
    """Whether a forecast's table can hold its seen error rates without breaking up its rows."""
    if focus.errors_shown(findings) == ERRORS or focus.comparable_leads(findings):
        return False
    table = tables.leading(findings, focus.groups_that_matter(findings, MOST_GROUPS))
    bare = table and replace(_without_remarks(table)[0], title="")
    return bool(bare and len(text_table(bare, width)) <= len(bare.rows) + 1)


def _other_error(findings: Findings, finding: FirstPage, width: int) -> list[str]:
    is_in_table = _fits_seen_errors(findings, width)
    return [] if is_in_table else _remark("Errors", finding.other_error).lines(width)


def _added(section: Section, most_rows: int, width: int) -> list[str]:
    lines = []
    for item in section.terminal:
        if isinstance(item, str):
            lines += wrap(item, width)
        else:
            more = len(item.rows) - most_rows
            lines += text_table(replace(item, rows=item.rows[:most_rows]), width)
            lines += [f"and {words.counted(more, 'more row')}"] * (more > 0)
    return lines


def _rulings(findings: Findings) -> list[str]:
    return [
        f"{verdict.capitalize()}: {series(names)}."
        for verdict in focus.URGENCY
        if (
            names := [
                words.spoken(n).lower() for n, it in findings.principles.items() if it == verdict
            ]
        )
    ]
