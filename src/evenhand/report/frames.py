"""The tables of an audit as Polars frames, with every number as it was computed."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import polars as pl

from evenhand.errors import OptionError, unknown
from evenhand.report.providers import sections
from evenhand.report.tables import Split, pieces_of
from evenhand.schema.audit import Findings, Observed, Rival, Share
from evenhand.schema.saving import field_names

Row = Sequence[Any]

_TEXT = "group reference other error verdict reason part channel attribute name kind state"
_TYPES: dict[str, Any] = {
    **dict.fromkeys([*_TEXT.split(), "principle", "cause_of", "first", "second"], pl.String),
    **dict.fromkeys(["assumption", "column", "values", "four_fifths", "ground"], pl.String),
    **dict.fromkeys(["role", "condition", "side"], pl.String),
    **dict.fromkeys(["admitted", "rejected", "shown", "withheld", "most_favoured"], pl.Boolean),
    **dict.fromkeys(["unmediated_path", "given"], pl.List(pl.String)),
}
_GAP = "group reference error estimate low high observed"
_TESTED_GAP = f"{_GAP} standard_error p_value ratio shown verdict risk reference_risk"


def frame(findings: Findings, name: str) -> pl.DataFrame:
    """One table by name. It has its columns and no rows where the audit has nothing for it."""
    if name in _TABLES:
        return _TABLES[name](findings)
    added = {key: value for each in sections(findings) for key, value in each.frames.items()}
    if name not in added:
        raise OptionError(unknown("table", str(name), [*_TABLES, *added]))
    return pl.DataFrame(list(added[name].rows), dict(added[name].columns), orient="row")


def _frame(columns: str, rows: Iterable[Row]) -> pl.DataFrame:
    schema = {column: _TYPES.get(column, pl.Float64) for column in columns.split()}
    return pl.DataFrame(list(rows), schema, orient="row")


def _values(item: object, columns: str) -> list[Any]:
    values = (getattr(item, column) for column in columns.split())
    return [list(value) if isinstance(value, tuple) else value for value in values]


def _records(items: Iterable[object], columns: str) -> pl.DataFrame:
    return _frame(columns, (_values(item, columns) for item in items))


def _pieces(findings: Findings, split: Split) -> pl.DataFrame:
    return _frame(
        f"group reference error {split.removesuffix('s')} estimate low high",
        (
            (gap.group, gap.reference, gap.error, name, *piece)
            for gap in findings.gaps
            for name, piece in pieces_of(gap, split).items()
        ),
    )


def _observed(findings: Findings) -> pl.DataFrame:
    def ends(share: Share | None) -> Row:
        return (share.estimate, share.low, share.high) if share else (None, None, None)

    rates, tests = field_names(Observed)[3:10], "p_value four_fifths withheld most_favoured"
    shares = " ".join(f"{rate} {rate}_low {rate}_high" for rate in rates)
    return _frame(
        f"attribute group people {shares} {tests}",
        (
            _values(line, "attribute group people")
            + [end for rate in rates for end in ends(getattr(line, rate))]
            + _values(line, tests)
            for line in findings.observed
        ),
    )


def _columns(findings: Findings) -> pl.DataFrame:
    """One row for each column, or for each side of one that was tested."""
    return _frame(
        "name role kind condition side people blank",
        (
            (
                *_values(column, "name role kind condition"),
                *(_values(side, "name people") if side else (None, None)),
                None
                if any(blank.people is None for blank in column.blanks)
                else sum(blank.people for blank in column.blanks),
            )
            for column in findings.columns
            for side in column.sides or (None,)
        ),
    )


def _rivals(audits: Iterable[Rival]) -> pl.DataFrame:
    rows = ((one.name, one.verdict, *_values(gap, _GAP)) for one in audits for gap in one.gaps)
    return _frame(f"name verdict {_GAP}", rows)


def _sensitivity(findings: Findings) -> pl.DataFrame:
    columns = "strength group error low high"
    rows = (
        (sensitivity.cause_of, *_values(point, columns))
        for sensitivity in findings.sensitivity
        for point in sensitivity.curve
    )
    return _frame(f"cause_of {columns}", rows)


_TABLES: dict[str, Callable[[Findings], pl.DataFrame]] = {
    "risks": lambda found: _records(
        found.risks,
        "group error estimate low high observed observed_low observed_high "
        "effective_size unsupported standard_error",
    ),
    "gaps": lambda found: _records(found.gaps, _TESTED_GAP),
    "comparable": lambda found: _records(found.comparable, _TESTED_GAP),
    "lacking": lambda found: _records(found.lacking, "group error column values share"),
    "turns_on": lambda found: _records(
        found.turns_on, "assumption column verdict estimate group error"
    ),
    "pairs": lambda found: _records(
        found.pairs, "group other error verdict low high reason ground shown"
    ),
    "parts": lambda found: _pieces(found, "parts"),
    "channels": lambda found: _pieces(found, "channels"),
    "observed": _observed,
    "columns": _columns,
    "principles": lambda found: _frame(
        "principle verdict reason",
        ((*item, found.principle_reasons.get(item[0])) for item in found.principles.items()),
    ),
    "evidence": lambda found: _records(
        found.evidence,
        "name kind admitted unmediated_path gap_if_admitted gap_if_excluded "
        "accuracy_if_admitted accuracy_if_excluded",
    ),
    "likelihood_ratios": lambda found: _frame(
        "name state group likelihood_ratio",
        (
            (piece.name, piece.state, *item)
            for piece in found.evidence
            for item in (piece.likelihood_ratios or {}).items()
        ),
    ),
    "flips": lambda found: _records(
        found.flips, "group reference probability probability_if_innocent standard_error"
    ),
    "sensitivity": _sensitivity,
    "independences": lambda found: _records(
        found.graph_check.independences if found.graph_check else (),
        "first second given effect p_value rejected",
    ),
    "rivals": lambda found: _rivals(found.rivals.audits if found.rivals else ()),
    "complete_rows": lambda found: _rivals(filter(None, [found.complete_rows])),
}
