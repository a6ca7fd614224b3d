"""Charts as SVG, drawn by Matplotlib.

Every panel is as wide as a phone, so its text keeps its size: a page sets panels side by side where
there is room. Marks differ in shape and are labelled in place, so none is told by colour alone.
"""

import io
import threading
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, NamedTuple
from xml.etree import ElementTree

from evenhand.graph.drawing import BLUE, FONTS, GREY, INK, ORANGE, fitted, text_width
from evenhand.report.text import ISOLATES, isolated, printable

if TYPE_CHECKING:
    from matplotlib.axes import Axes

BAND, GRID = "#e1ecf5", "#dde1e6"
PANEL_WIDTH = 350

# Lengths are in pixels: a figure has 72 to the inch, as SVG from Matplotlib does.
_LINE, _TITLE_LINE, _BLOCK_GAP, _FOOT = 16, 18, 9, 44
_SIZE, _TITLE_SIZE, _LABEL_WIDTH = 12, 14, 110
_TALLEST_PIECE = 450
_SVG = "http://www.w3.org/2000/svg"
_STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "evenhand",
    "text.parse_math": False,
    "text.color": INK,
    "font.size": _SIZE,
    "axes.edgecolor": GREY,
    "axes.labelcolor": GREY,
    "xtick.color": GREY,
    "ytick.color": GREY,
}
# Matplotlib takes these settings only from its shared rcParams, so they are lent one at a time.
_DRAWING = threading.Lock()


class Look(NamedTuple):
    colour: str
    shape: Literal["o", "D", "s", "bar"]
    filled: bool = True


CAUSAL, SEEN = Look(INK, "o"), Look(GREY, "D", filled=False)
STRONG_BAR, PALE_BAR, TOTAL_BAR = (
    Look(ORANGE, "bar"),
    Look("#9db4c8", "bar"),
    Look("#8a929c", "bar"),
)
VERDICTS = {
    "violated": Look(ORANGE, "s"),
    "inconclusive": Look(GREY, "o", filled=False),
    "satisfied": Look(BLUE, "o"),
}


class Mark(NamedTuple):
    """A value with its interval. Without a value, the interval is drawn as a range."""

    label: str
    look: Look
    value: float | None
    low: float | None
    high: float | None
    text: str

    @staticmethod
    def of_shares(label: str, look: Look, shares: Sequence[float | None], text: str) -> "Mark":
        """From a share and the ends of its interval, on a scale of per cent or points."""
        value, low, high = (None if share is None else round(100 * share, 10) for share in shares)
        return Mark(label, look, value, low, high, text)


class Block(NamedTuple):
    heading: str
    marks: Sequence[Mark]


@dataclass(frozen=True)
class Dots:
    """Labelled rows of marks under headings, on one scale that includes zero."""

    title: str
    axis: str
    blocks: Sequence[Block]
    band: float = 0.0
    """Shade this far on each side of zero."""
    peers: Sequence[Block] = ()
    """Blocks of other panels, with which this one shares its scale."""

    def span(self) -> tuple[float, float]:
        marks = [mark for block in (*self.blocks, *self.peers) for mark in block.marks]
        ends = [end for m in marks for end in (m.value, m.low, m.high) if end is not None]
        return min([-self.band, *ends]), max([self.band, *ends])

    def height(self) -> float:
        return sum(map(_block_height, self.blocks))

    @cached_property
    def margins(self) -> tuple[float, float]:
        marks = [mark for block in (*self.blocks, *self.peers) for mark in block.marks]
        label = min(max(text_width(mark.label, _SIZE) for mark in marks), _LABEL_WIDTH)
        return label + 10, max(text_width(mark.text, _SIZE) for mark in marks) + 12

    def draw(self, axes: "Axes") -> None:
        from matplotlib.ticker import MaxNLocator

        low, high = self.span()
        room = (high - low) * 0.05 or 1.0
        axes.set(xlim=(low - room, high + room), ylim=(self.height(), 0), yticks=[])
        ticks = MaxNLocator(5, steps=[1, 2, 5, 10]).tick_values(low - room, high + room)
        axes.set_xticks([tick for tick in ticks if low - room <= tick <= high + room])
        axes.set_xlabel(self.axis)
        axes.xaxis.set_major_formatter("{x:g}")
        axes.spines[["left", "top", "right"]].set_visible(False)
        top = 0.0
        for block in self.blocks:
            self._draw_block(axes, block, top)
            top += _block_height(block)

    def _draw_block(self, axes: "Axes", block: Block, top: float) -> None:
        left, right = self.margins
        width = PANEL_WIDTH - left - right
        bottom = top + _block_height(block) - _BLOCK_GAP

        def write(x: float, y: float, lines: Sequence[str], **style: Any) -> None:
            for row, line in enumerate(lines):
                place = (x - left) / width, y + row * _LINE + 12
                axes.text(*place, line, transform=axes.get_yaxis_transform(), **style)

        heading = _heading(block)
        write(2, top, heading, weight="bold")
        top += len(heading) * _LINE
        ticks = axes.get_xticks()
        axes.vlines(ticks, top, bottom, [GREY if tick == 0 else GRID for tick in ticks], lw=0.8)
        if self.band:
            axes.fill_betweenx([top, bottom], -self.band, self.band, color=BAND, lw=0, zorder=0)
        for mark in block.marks:
            label = _label(mark)
            write(2, top, label, color=GREY)
            write(PANEL_WIDTH - 2, top, [mark.text], ha="right")
            _draw_mark(axes, mark, top + _LINE / 2)
            top += len(label) * _LINE


@dataclass(frozen=True)
class Curve:
    """A line, or a range between two lines, against a number."""

    title: str
    x_axis: str
    y_axis: str
    x: Sequence[float]
    low: Sequence[float]
    high: Sequence[float]
    band: float = 0.0
    marked: tuple[float, str] | None = None
    """A labelled place on the horizontal axis."""

    @staticmethod
    def of_gap_bounds(
        title: str,
        x_axis: str,
        bounds: Sequence[tuple[float, float, float]],
        band: float,
        tipping: tuple[float, str] | None,
    ) -> "Curve":
        """From (x, low, high) as shares. `tipping` is where the verdict changes, with its text."""
        x, *ends = zip(*bounds, strict=True)
        low, high = ([100 * share for share in end] for end in ends)
        marked = tipping and (tipping[0], f"Verdict changes at {tipping[1]}")
        return Curve(title, x_axis, "Gap in points", x, low, high, band, marked)

    def height(self) -> float:
        return 190

    @cached_property
    def margins(self) -> tuple[float, float]:
        return 56, 12

    def draw(self, axes: "Axes") -> None:
        axes.set(xlabel=self.x_axis, ylabel=self.y_axis)
        axes.spines[["top", "right"]].set_visible(False)
        axes.locator_params(nbins=6)
        axes.margins(y=0.13)
        axes.axhline(0, color=GREY, lw=0.8)
        if self.band:
            axes.axhspan(-self.band, self.band, color=BAND, lw=0, zorder=0)
        axes.fill_between(self.x, self.low, self.high, color=ORANGE, alpha=0.15, lw=0)
        axes.plot(self.x, self.low, self.x, self.high, color=ORANGE, lw=1.8)
        if self.marked:
            x, label = self.marked
            axes.axvline(x, color=INK, lw=1, ls="--")
            on_the_right = x > sum(axes.get_xlim()) / 2
            axes.annotate(
                printable(label),
                (x, 1),
                (-5 if on_the_right else 5, -9),
                axes.get_xaxis_transform(),
                "offset points",
                ha="right" if on_the_right else "left",
            )


Panel = Dots | Curve


def on_one_scale(panels: Sequence[Dots]) -> list[Dots]:
    """So that a small gap does not look as large as a great one in the next panel."""
    peers = [block for panel in panels for block in panel.blocks]
    return [replace(panel, peers=peers) for panel in panels]


def in_pieces(panel: Panel) -> Sequence[Panel]:
    """A panel cut into pieces that each fit a printed page, numbered and on one scale."""
    if isinstance(panel, Curve):
        return [panel]
    pieces: list[list[Block]] = []
    for block in panel.blocks:
        if not pieces or sum(map(_block_height, [*pieces[-1], block])) > _TALLEST_PIECE:
            pieces.append([])
        pieces[-1].append(block)
    return [
        replace(
            panel,
            title=panel.title + f" ({number} of {len(pieces)})" * (len(pieces) > 1),
            blocks=blocks,
            peers=[*panel.blocks, *panel.peers],
        )
        for number, blocks in enumerate(pieces, start=1)
    ]


def render(panels: Sequence[Panel]) -> str:
    """One SVG with the panels side by side. It holds no style sheet, script or link."""
    from matplotlib import rc_context, rcParamsDefault
    from matplotlib.figure import Figure

    defaults = {key: value for key, value in rcParamsDefault.items() if key != "backend"}
    titles = [fitted(printable(panel.title), PANEL_WIDTH - 4, _TITLE_SIZE) for panel in panels]
    head = max(map(len, titles)) * _TITLE_LINE + 10
    width, height = PANEL_WIDTH * len(panels), head + max(p.height() for p in panels) + _FOOT
    width += 24 * (len(panels) - 1)
    drawn = io.StringIO()
    with _DRAWING, rc_context(defaults | _STYLE), warnings.catch_warnings():
        # The reader's browser sets the text, in fonts of its own.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure = Figure((width / 72, height / 72), dpi=72)
        for index, (panel, title) in enumerate(zip(panels, titles, strict=True)):
            x, (left, right) = index * (PANEL_WIDTH + 24), panel.margins
            for row, line in enumerate(title):
                y = 1 - (14 + row * _TITLE_LINE) / height
                figure.text((x + 2) / width, y, line, size=_TITLE_SIZE, weight="bold")
            corner = (x + left) / width, 1 - (head + panel.height()) / height
            size = (PANEL_WIDTH - left - right) / width, panel.height() / height
            axes = figure.add_axes((*corner, *size))
            panel.draw(axes)
            for artist in axes.get_children():
                artist.set_clip_on(False)
        figure.savefig(drawn, format="svg")
    return _for_a_page(drawn.getvalue(), "; ".join(panel.title for panel in panels))


def _heading(block: Block) -> list[str]:
    return fitted(printable(block.heading), PANEL_WIDTH - 4, _SIZE)


def _label(mark: Mark) -> list[str]:
    return fitted(printable(mark.label), _LABEL_WIDTH, _SIZE) or [""]


def _block_height(block: Block) -> float:
    lines = len(_heading(block)) + sum(len(_label(mark)) for mark in block.marks)
    return lines * _LINE + _BLOCK_GAP


def _draw_mark(axes: "Axes", mark: Mark, y: float) -> None:
    colour, shape, filled = mark.look
    if mark.value is not None and shape == "bar":
        axes.plot([0, mark.value], [y, y], color=colour, lw=10, solid_capstyle="butt")
    if mark.low is not None and mark.high is not None and mark.low < mark.high:
        ends = "|" if mark.value is None else ""
        ink = INK if shape == "bar" else colour
        axes.plot([mark.low, mark.high], [y, y], color=ink, lw=1.5, marker=ends, ms=9, mew=1.5)
    if mark.value is not None and shape != "bar":
        face = colour if filled else "white"
        axes.plot(mark.value, y, shape, color=colour, mfc=face, ms=6 if shape == "D" else 7.5)


def _for_a_page(svg: str, label: str) -> str:
    """Take out what would leak into a page, clash there, or break a strict security policy."""
    root = ElementTree.fromstring(svg)
    shapes = {f"#{shape.get('id')}": shape for shape in root.iterfind(".//{*}defs/{*}path")}
    for element in list(root.iter()):
        element[:] = [child for child in element if not child.tag.endswith(("defs", "metadata"))]
        element.tag = element.tag.removeprefix(f"{{{_SVG}}}")
        element.attrib.pop("id", None)
        element.tail = None
        element.text = element.text and isolated(element.text, *ISOLATES)
        if element.tag == "use":
            shape = shapes[element.attrib.pop("{http://www.w3.org/1999/xlink}href")]
            at = f"translate({element.attrib.pop('x', 0)} {element.attrib.pop('y', 0)})"
            element.tag = "path"
            element.attrib.update(d=shape.attrib["d"], transform=at)
        for rule in filter(None, element.attrib.pop("style", "").split("; ")):
            name, value = rule.split(": ")
            if name not in ("font-family", "white-space"):
                element.set(name, value)
    for length in ("width", "height"):
        root.set(length, root.attrib[length].removesuffix("pt"))
    root.attrib |= {"xmlns": _SVG, "role": "img", "aria-label": printable(label)}
    root.set("font-family", FONTS)
    return " ".join(ElementTree.tostring(root, encoding="unicode").split())
