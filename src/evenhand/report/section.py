"""A part of the report that one module supplies whole: its words, tables, charts and frames."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from evenhand.graph.drawing import Drawing
from evenhand.report.charts import Panel
from evenhand.report.text import Cell, Table


class Heading(NamedTuple):
    """A heading within a section."""

    text: str


class Chart(NamedTuple):
    """Panels side by side over one caption. Without panels it is left out."""

    panels: Sequence[Panel]
    caption: str


class Bullets(NamedTuple):
    items: Sequence[str]


class Entries(NamedTuple):
    """Terms, each with what is said of it. A term's `detail` is set beneath it."""

    items: Sequence[tuple[str | Cell, str]]


class Code(NamedTuple):
    """A formula or a command, to be copied as it stands."""

    text: str


class Picture(NamedTuple):
    """A causal graph over its caption."""

    drawing: Drawing
    caption: str


Item = str | Heading | Bullets | Entries | Code | Table | Chart | Picture | None


class Frame(NamedTuple):
    """Unrounded numbers for `audit.table`. A column's type is `str`, `float`, `int` or `bool`."""

    columns: Mapping[str, type]
    rows: Sequence[Sequence[Any]] = ()


@dataclass(frozen=True, kw_only=True)
class Section:
    """What a provider in `providers.PROVIDERS` adds to the page, the summary and the notebook.

    Every text is plain, and is escaped where it is shown. A provider runs for every summary, so it
    only arranges numbers that the findings hold. Every field but the first two may be empty. A
    section with nothing but empty `frames` and `figures` shows nothing, but keeps their names.

    Write numbers with `numbers.Numbers`, and lists of names with `text.series`. Give each panel a
    title that no other has: it is the chart's name for a screen reader.

    >>> from evenhand.report.charts import VERDICTS, Block, Dots, Mark
    >>> from evenhand.report.numbers import Numbers
    >>> numbers, gap = Numbers(), (0.07, 0.04, 0.10)  # with findings: Numbers.of(findings)
    >>> table = Table(["Town", "Gap"], [["Leeds", numbers.gap_cell(*gap)]], "Gaps", numeric=[1])
    >>> mark = Mark.of_shares("violated", VERDICTS["violated"], gap, numbers.points(gap[0]))
    >>> panel = Dots("The gap in each town", "Points", [Block("Leeds", [mark])], band=5)
    >>> section = Section(
    ...     title="The gap in each town",
    ...     anchor="towns",
    ...     finding=["The gap is widest in Leeds."],
    ...     body=["Each town is audited alone.", Chart([panel], "Lines are intervals."), table],
    ...     frames={"towns": Frame({"town": str, "estimate": float}, [("Leeds", 0.07)])},
    ...     figures={"towns": [panel]},
    ... )
    """

    title: str
    anchor: str
    """The section's id on the page, in lower-case letters and hyphens."""
    preface: Sequence[str] = ()
    """Sentences without which the finding would be misread. They precede it, and are never cut."""
    finding: Sequence[str] = ()
    """A sentence or two for the first page and the summary."""
    body: Sequence[Item] = ()
    """The section of the appendix, in order. A string is a paragraph, and None is skipped."""
    terminal: Sequence[str | Table] = ()
    """Follows `finding` in the summary. Aim at 8 lines: a table loses its last rows to fit."""
    frames: Mapping[str, Frame] = field(default_factory=dict)
    figures: Mapping[str, Sequence[Panel]] = field(default_factory=dict)
    """These two are by the names that `audit.table` and `audit.figure` take."""
