"""The last step of a table's audit: take out whatever `Disclosure` withholds.

`withheld` walks the whole record and goes by type, so a new field of `Gap` or `Risk` rows joins by
itself. A new kind of row needs a case there. Rows about a part of the table, such as a stratum,
need that part's own `Disclosure`.
"""

from collections.abc import Iterator, Sequence
from dataclasses import fields, is_dataclass, replace
from typing import Any, TypeVar

from evenhand.audits.analysis import Analysis
from evenhand.audits.disclosure import Disclosure
from evenhand.graph.graph import Graph, Question
from evenhand.inference import findings as f
from evenhand.inference.findings import Finding
from evenhand.inference.principles import Ruling
from evenhand.inference.verdict import Judgement, judge
from evenhand.schema.audit import (
    ERRORS,
    Findings,
    Gap,
    Lack,
    Observed,
    Risk,
    Rival,
    SensitivityPoint,
    Turn,
)
from evenhand.schema.columns import ColumnReading, Side

Row = TypeVar("Row")
Rates = TypeVar("Rates", Risk, Gap)

_NAMES = ("group", "reference", "error", "level", "cut_off")
"""The fields that say what a row is about. Any other is withheld with it."""
_SEEN = ("observed", "observed_low", "observed_high")
_AGAINST_YARDSTICK = ("impact_ratio", "p_value", "four_fifths")
_PREDICTIVE = ("positive_predictive_value", "negative_predictive_value")


def withhold(analysis: Analysis, disclosure: Disclosure) -> Analysis:
    nodes = analysis.record.subject.nodes
    if disclosure.hides(None) and any(map(_follows_the_decision, analysis.notes)):
        analysis = _without_blank_outcomes(analysis, disclosure)
    record = replace(
        analysis.record,
        columns=tuple(_column(it, nodes, disclosure) for it in analysis.record.columns),
        observed=tuple(_ordinary_table(analysis.record.observed, disclosure)),
        lacking=tuple(it for it in analysis.record.lacking if _may_name(it, disclosure)),
    )
    if not disclosure.withheld:
        return replace(analysis, record=record)
    judgement = analysis.judgement and disclosure.judged(analysis.judgement)
    rulings = _rulings(analysis, judgement, disclosure)
    record = replace(
        _Rows(disclosure, record).withheld(record),
        principles={name: ruling.verdict for name, ruling in rulings.items()},
    )
    if judgement:
        record = replace(record, verdict=judgement.verdict, verdicts=judgement.verdicts)
    return replace(
        analysis,
        record=record,
        judgement=judgement,
        rulings=rulings,
        case=analysis.case if record.verdict == analysis.record.verdict else None,
        notes=tuple(_notes(analysis.notes, record, disclosure)),
    )


class _Rows:
    def __init__(self, disclosure: Disclosure, record: Findings) -> None:
        self.disclosure, self.reference = disclosure, record.subject.reference
        self.by_graph = not record.from_roles
        self.is_pooled = any(map(_is_zero_by_graph, record.gaps))

    def withheld(self, it: Any, either_kind: bool = False) -> Any:
        """With `either_kind`, a risk in `it` may or may not be one that reads the outcome."""
        match it:
            case Risk():
                return self._risk(it)
            case Gap():
                return self._gap(it, either_kind)
            case SensitivityPoint():
                return None if self._hides(it.error, it.group, self.reference) else it
            case Turn():
                return self._turn(it)
            case Rival():
                return replace(it, gaps=self.withheld(it.gaps, self.by_graph))
            case tuple():
                rows = (self.withheld(row, either_kind) for row in it)
                return tuple(row for row in rows if row is not None)
        if is_dataclass(it) and not isinstance(it, type | Graph | Observed | ColumnReading):
            names = (field.name for field in fields(it) if field.init)
            return replace(it, **{name: self.withheld(getattr(it, name)) for name in names})
        return it

    def _hides(self, error: Any, *groups: str, either_kind: bool = False) -> bool:
        disclosure = self.disclosure
        kinds = (None, error) if either_kind else (error if disclosure.reads_outcome else None,)
        return any(disclosure.hides_seen(group, kind) for group in groups for kind in kinds)

    def _risk(self, risk: Risk) -> Risk:
        disclosure = self.disclosure
        # Where the graph gives all groups one risk, it is a rate in the whole table.
        total = disclosure.hides(None, risk.error if disclosure.reads_outcome else None)
        if self._hides(risk.error, risk.group) or (self.is_pooled and total):
            risk = _only(risk, *_SEEN)
        return _without(risk, *_SEEN) if disclosure.hides_seen(risk.group, risk.error) else risk

    def _gap(self, gap: Gap, either_kind: bool) -> Gap:
        disclosure, groups = self.disclosure, (gap.group, gap.reference)
        if self._hides(gap.error, *groups, either_kind=either_kind):
            return replace(_only(gap), verdict=gap.verdict and "inconclusive")
        if _is_zero_by_graph(gap):
            gap = _without(gap, "risk", "reference_risk")
        if not any(disclosure.hides_seen(group, gap.error) for group in groups):
            return gap
        # The parts add up to the seen gap.
        unknown = dict.fromkeys(["composition", "confounding"])
        return replace(
            gap,
            observed=None,
            parts=gap.parts and gap.parts | unknown,
            parts_intervals=gap.parts_intervals and gap.parts_intervals | unknown,
        )

    def _turn(self, turn: Turn) -> Turn:
        other_kind = turn.assumption in ("evidence", "arrow")
        if turn.group and self._hides(
            turn.error, turn.group, self.reference, either_kind=other_kind
        ):
            return replace(turn, estimate=None)
        return turn


def _is_zero_by_graph(gap: Gap) -> bool:
    return gap.low == gap.high == 0


def _without(row: Row, *names: str) -> Row:
    return replace(row, **dict.fromkeys(names))  # type: ignore[type-var]


def _only(row: Rates, *names: str) -> Rates:
    return _without(row, *(it.name for it in fields(row) if it.name not in (*_NAMES, *names)))


def _ordinary_table(lines: Sequence[Observed], disclosure: Disclosure) -> Iterator[Observed]:
    # A ratio and its own rate give the rate that it is measured against.
    no_yardstick = {
        line.attribute
        for line in lines
        if line.most_favoured and disclosure.hides((line.attribute, line.group))
    }
    for line in lines:
        key = line.attribute, line.group
        errors = [f"{error}_rate" for error in ERRORS if disclosure.hides(key, error)]
        names = [*errors, *_AGAINST_YARDSTICK * (line.attribute in no_yardstick)]
        if disclosure.hides(key):
            names += ["adverse_rate", "favourable_rate", *_AGAINST_YARDSTICK]
            line = replace(line, most_favoured=False)
        if errors or disclosure.hides(key):
            names += _PREDICTIVE
        for name, rate in zip(_PREDICTIVE, (line.adverse_rate, line.favourable_rate), strict=True):
            if rate and getattr(line, name) and disclosure.is_too_few(rate.estimate * line.people):
                names.append(name)
        yield replace(_without(line, *names), withheld=True) if names else line


def _column(column: ColumnReading, nodes: Question, disclosure: Disclosure) -> ColumnReading:
    if column.name == nodes.decision:
        uncounted = disclosure.hides(None)
    else:
        uncounted = column.name == nodes.outcome and disclosure.hides_outcomes
    return shown_column(column, disclosure, uncounted=uncounted)


def shown_column(column: ColumnReading, disclosure: Disclosure, uncounted: bool) -> ColumnReading:
    """The counts are totals to subtract from. The values on a small side are a few people's own."""
    sides = column.sides
    # Beside a withheld total, even an empty side tells where the few people fell.
    if any(disclosure.is_too_few(max(it.people or 0, uncounted)) for it in sides):
        sides = tuple(
            Side(it.name, it.people) if uncounted else _without_range(it, disclosure)
            for it in sides
        )
    return replace(column, sides=tuple(map(_uncounted, sides)) if uncounted else sides)


def _follows_the_decision(note: Finding) -> bool:
    return isinstance(note, f.NeverRecorded) and note.adverse is not None


def _without_blank_outcomes(analysis: Analysis, disclosure: Disclosure) -> Analysis:
    """Where one decision leaves the outcome blank, the blanks are a count of that decision."""
    record = analysis.record

    def uncounted(column: ColumnReading) -> ColumnReading:
        blanks = tuple(_without(it, "people") for it in column.blanks)
        return replace(shown_column(column, disclosure, uncounted=True), blanks=blanks)

    notes = (_without(it, "rows") if _follows_the_decision(it) else it for it in analysis.notes)
    outcome = record.subject.nodes.outcome
    return replace(analysis, notes=tuple(notes)).with_numbers(
        rows=_without(record.rows, "blank_outcome"),
        columns=tuple(uncounted(it) if it.name == outcome else it for it in record.columns),
    )


def _without_range(side: Side, disclosure: Disclosure) -> Side:
    return _without(side, "low", "high") if disclosure.is_too_few(side.people or 0) else side


def _uncounted(side: Side) -> Side:
    values = sorted(side.values, key=lambda it: it.value)
    return replace(side, people=None, values=tuple(_without(it, "people") for it in values))


def _may_name(lack: Lack, disclosure: Disclosure) -> bool:
    few = disclosure.is_too_few(lack.share * disclosure.people.sum())
    return not (few or disclosure.hides_risk(lack.group, lack.error))


def _rulings(
    analysis: Analysis, judgement: Judgement | None, disclosure: Disclosure
) -> dict[str, Ruling]:
    rulings, verdicts = dict(analysis.rulings), {judgement and judgement.verdict}
    if isinstance(rulings["classification_parity"].reason, f.OnSeenRates):
        seen = disclosure.judged(judge(analysis.seen, analysis.record.standard), seen=True)
        rulings["classification_parity"] = Ruling(seen.verdict, f.OnSeenRates(seen.reason))
        verdicts.add(seen.verdict)
    if judgement:
        rulings["causal_equal_protection"] = Ruling(judgement.verdict, judgement.reason)
    groups = analysis.record.subject.groups
    few = any(disclosure.hides_seen(it, None) for it in groups) and "violated" not in verdicts
    for name, (_, why) in rulings.items():
        refuted = isinstance(why, f.Undecidable) and why.because == "graph refuted"
        if few and (refuted or isinstance(why, f.TotalEffect)):
            rulings[name] = Ruling("inconclusive", f.Undecidable("table"))
    return rulings


def _notes(notes: Sequence[Finding], record: Findings, disclosure: Disclosure) -> Iterator[Finding]:
    for note in notes:
        if not isinstance(note, f.PoorOverlap):
            yield note
        elif shares := {
            group: share
            for group, share in note.shares.items()
            if not any(disclosure.hides_risk(group, error) for error in ERRORS)
        }:
            yield f.PoorOverlap(shares)
    kinds = (None, *record.standard.errors) if disclosure.reads_outcome else (None,)
    groups = record.subject.groups
    if few := tuple(it for it in groups if any(disclosure.hides_seen(it, k) for k in kinds)):
        yield f.RatesWithheld(few, disclosure.least)
