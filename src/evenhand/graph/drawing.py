"""A causal graph as SVG: which nodes to show, and how nodes and arrows look."""

from __future__ import annotations

import math
import textwrap
from collections import Counter
from collections.abc import Iterator, Mapping
from html import escape
from itertools import chain, pairwise
from typing import TYPE_CHECKING, NamedTuple
from unicodedata import east_asian_width

from evenhand.graph.layout import Point, lay_out
from evenhand.graph.paths import Arrow, ancestry, arrows_between, shortest_paths

if TYPE_CHECKING:
    from evenhand.graph.graph import Graph, Question

MAX_DRAWN_NODES = 18
MAX_DRAWN_ARROWS = 60
NODES_IN_AN_EXCERPT = 12

_MOST_LINES = 4
INK, GREY, ORANGE, BLUE = "#1b2430", "#66707d", "#c8500a", "#0b66a8"
FONTS = "Arial, Helvetica, sans-serif"

_SIZE, _LINE, _LABEL_WIDTH = 13, 16, 140
_MARGIN, _KEY_WIDTH, _KEY_LINE = 6, 310, 19
_HEAD_LENGTH, _ROOM_FOR_A_HEAD = 9, 10


class _Stroke(NamedTuple):
    """A kind of arrow. Width and dashes tell the kinds apart without colour."""

    colour: str
    width: float
    dashes: str
    meaning: str


_UNMEDIATED = _Stroke(ORANGE, 3.6, "none", "Unmediated: bypasses the outcome")
_MEDIATED = _Stroke(BLUE, 2, "7 4", "Mediated: runs through the outcome")
_OTHER = _Stroke(GREY, 1.2, "none", "Other influence")
_HIDDEN = _Stroke(GREY, 1.6, "2 3", "Hidden common cause")


class Drawing(NamedTuple):
    svg: str
    width: float


def draw(
    graph: Graph, question: Question | None = None, labels: Mapping[str, str] | None = None
) -> Drawing:
    """Draw a graph. A question marks its three nodes and the group's paths to the decision."""
    shown = part_that_matters(graph, question)
    roles = {node: role for role, node in vars(question).items()} if question else {}
    tags = dict.fromkeys(graph.latent, "unmeasured") | dict.fromkeys(graph.selected, "selected")
    lines = {node: fitted((labels or {}).get(node, node), _LABEL_WIDTH, _SIZE) for node in shown}
    edges = [
        (edge, strokes) for edge, strokes in _strokes(graph, question) if set(edge) <= {*shown}
    ]
    arrows = [edge for edge, strokes in edges if _HIDDEN not in strokes]
    links = [edge for edge, strokes in edges if _HIDDEN in strokes]
    heads = Counter(chain((head for _, head in arrows), *links))
    sizes = {node: _size(lines[node], (tags | roles).get(node), heads[node]) for node in shown}
    centres, routes, (width, height) = lay_out(sizes, arrows, links)

    marks = [
        _arrow(route, strokes, doubtful=edge in graph.doubtful)
        for (edge, strokes), route in zip(edges, routes, strict=True)
    ]
    marks += [
        _node(
            node, lines[node], (tags | roles).get(node), centres[node], sizes[node], node in roles
        )
        for node in shown
    ]
    used = {stroke for _, strokes in edges for stroke in strokes}
    keyed = [kind for kind in (_UNMEDIATED, _MEDIATED, _OTHER, _HIDDEN) if kind in used]
    notes = ["?  This arrow may not be there"] * any(edge in graph.doubtful for edge, _ in edges)
    if len(shown) < len(graph.nodes):
        notes.append(f"The {len(shown)} nodes that matter most, of {len(graph.nodes):,}")
    key = _key([] if keyed == [_OTHER] else keyed, notes)

    full_width = max(width, _KEY_WIDTH * bool(key)) + 2 * _MARGIN
    full_height = height + 2 * _MARGIN + (len(key) + bool(key)) * _KEY_LINE
    key_at = f"{(full_width - _KEY_WIDTH) / 2:.1f} {height + _MARGIN + 1.5 * _KEY_LINE:.1f}"
    return Drawing(
        '<svg xmlns="http://www.w3.org/2000/svg" role="img" aria-label="The causal graph" '
        f'width="{full_width:.0f}" height="{full_height:.0f}" '
        f'viewBox="0 0 {full_width:.0f} {full_height:.0f}" '
        f'font-family="{FONTS}" font-size="{_SIZE}" fill="{INK}">'
        '<rect width="100%" height="100%" fill="#fff"/>'
        f'<g transform="translate({(full_width - width) / 2:.1f} {_MARGIN})">{"".join(marks)}</g>'
        f'<g transform="translate({key_at})" font-size="12">{"".join(key)}</g></svg>',
        full_width,
    )


def part_that_matters(graph: Graph, question: Question | None) -> list[str]:
    """The nodes to draw: all of a small graph, and of a large one those nearest the question."""
    edges = graph.arrows + graph.hidden
    if len(graph.nodes) <= MAX_DRAWN_NODES and len(edges) <= MAX_DRAWN_ARROWS:
        return list(graph.order)
    chosen: list[str] = []
    for node in _by_importance(graph, question)[:NODES_IN_AN_EXCERPT]:
        among = {*chosen, node}
        if sum(a in among and b in among for a, b in edges) > MAX_DRAWN_ARROWS:
            break
        chosen.append(node)
    return [node for node in graph.order if node in chosen]


def _by_importance(graph: Graph, question: Question | None) -> list[str]:
    if question is None:
        centres = [max(graph.order, key=lambda node: len(graph.dag.neighbours(node)))]
        first, relevant = centres, set(graph.nodes)
    else:
        group, decision = question.group, question.decision
        centres = [*question.causes, decision]
        paths = [graph.path(group, decision, avoiding=question.causes[1:])]
        if question.outcome:
            paths += [graph.path(question.outcome, decision), graph.path(group, question.outcome)]
        first = [*centres, *chain.from_iterable(filter(None, paths)), *graph.selected]
        relevant = ancestry(graph.dag, first)
    around = {node: relevant.intersection(graph.dag.neighbours(node)) for node in relevant}
    nearest = shortest_paths(first, around.__getitem__)

    def rank(node: str) -> tuple[int, int, int, str]:
        """At one distance, a common cause of two centres comes before a node of high degree."""
        return (
            len(nearest[node]),
            -len(around[node].intersection(centres)),
            -len(around[node]),
            node,
        )

    ranked = chain(first, sorted(nearest, key=rank))
    return [node for node in dict.fromkeys(ranked) if node in graph.nodes]


def _strokes(graph: Graph, question: Question | None) -> Iterator[tuple[Arrow, list[_Stroke]]]:
    """The arrows and then the hidden causes, with their kinds. An arrow can be of two kinds."""
    on_path: dict[_Stroke, set[Arrow]] = {}
    if question:
        group, outcome, decision = question.group, question.outcome, question.decision
        on_path[_UNMEDIATED] = arrows_between(graph.cut(into=question.causes), group, decision)
        if outcome:
            before = arrows_between(graph.dag, group, outcome)
            after = arrows_between(graph.dag, outcome, decision)
            on_path[_MEDIATED] = before | after if before and after else set()
    for arrow in sorted(graph.arrows):
        yield arrow, [kind for kind, arrows in on_path.items() if arrow in arrows] or [_OTHER]
    for pair in sorted(set(graph.hidden)):
        yield pair, [_HIDDEN]


def text_width(text: str, size: float) -> float:
    """A generous guess at a text's width in pixels, since the reader's fonts are not known."""
    return size * sum(map(_letter_width, text))


def fitted(text: str, pixels: float, size: float) -> list[str]:
    """A label as lines of at most this width. One that is too long loses its middle."""
    text, letters = _visible(text), int(pixels / size * 2)
    while True:
        lines = textwrap.wrap(text, letters)
        if len(lines) > _MOST_LINES:
            lines = [*lines[: _MOST_LINES - 1], "…" + text[2 - letters :]]
        if letters <= 3 or all(text_width(line, size) <= pixels for line in lines):
            return lines
        letters -= 1


def _letter_width(letter: str) -> float:
    if letter in "MWmw@%…" or east_asian_width(letter) in "WF":
        return 1.0
    return 0.34 if letter in " .,:;fijlt'" else 0.76 if letter.isupper() else 0.6


def _visible(text: str) -> str:
    return "".join(letter if letter.isprintable() else " " for letter in text)


def _size(lines: list[str], tag: str | None, arrowheads: int) -> Point:
    texts = [*lines, tag.upper()] if tag else lines
    width = max((text_width(text, _SIZE) for text in texts), default=0) + 20
    return max(width, (arrowheads + 1) * _ROOM_FOR_A_HEAD), len(texts) * _LINE + 14


def _node(
    name: str, lines: list[str], tag: str | None, centre: Point, size: Point, marked: bool
) -> str:
    (x, y), (width, height) = centre, size
    fill, ink = (INK, "#fff") if marked else ("#f4f6f8", INK)
    dashes = ' stroke-dasharray="4 3"' * (tag == "unmeasured")
    texts = [(' font-size="11" letter-spacing=".5"', tag.upper())] if tag else []
    texts += [("", line) for line in lines]
    top = y - height / 2
    return (
        f"<g><title>{escape(_visible(name))}</title>"
        f'<rect x="{x - width / 2:.1f}" y="{top:.1f}" width="{width:.1f}" height="{height:.1f}" '
        f'rx="6" fill="{fill}" stroke="{GREY}"{dashes}/>'
        + "".join(
            f'<text x="{x:.1f}" y="{top + 19.5 + row * _LINE:.1f}" text-anchor="middle" '
            f'fill="{ink}"{style}>{escape(text)}</text>'
            for row, (style, text) in enumerate(texts)
        )
        + "</g>"
    )


def _arrow(route: list[Point], strokes: list[_Stroke], doubtful: bool) -> str:
    """A line down the route, which stops short of a box where it has an arrowhead."""
    first, last = route[0], route[-1]
    both = _HIDDEN in strokes
    top, bottom = first[1] + _HEAD_LENGTH * both, last[1] - _HEAD_LENGTH
    points = [(x, min(max(y, top), bottom)) for x, y in route]
    # A second kind runs beside the first, on the outer side of a slanting line.
    dx, dy = 5, math.copysign(3, first[0] - last[0])
    drawn = [
        _line(_curve([(x + lane * dx, y + lane * dy) for x, y in points]), stroke)
        for lane, stroke in enumerate(strokes)
    ]
    drawn += [_head(points[end], route[end], strokes[0]) for end in (-1, 0)[: 1 + both]]
    if doubtful:
        (x0, y0), (x1, y1) = points[len(points) // 2 - 1 : len(points) // 2 + 1]
        x, y = (x0 + x1) / 2, (y0 + y1) / 2
        drawn.append(
            f'<circle cx="{x:.1f}" cy="{y:.1f}" r="8" fill="#fff" stroke="{GREY}"/>'
            f'<text x="{x:.1f}" y="{y + 4.5:.1f}" text-anchor="middle">?</text>'
        )
    return "".join(drawn)


def _curve(points: list[Point]) -> str:
    """An SVG path that passes each point straight downwards."""
    path = f"M{points[0][0]:.1f},{points[0][1]:.1f}"
    for (x0, y0), (x1, y1) in pairwise(points):
        middle = (y0 + y1) / 2
        path += f" C{x0:.1f},{middle:.1f} {x1:.1f},{middle:.1f} {x1:.1f},{y1:.1f}"
    return path


def _line(path: str, stroke: _Stroke) -> str:
    return (
        f'<path d="{path}" fill="none" stroke="{stroke.colour}" stroke-width="{stroke.width}" '
        f'stroke-dasharray="{stroke.dashes}"/>'
    )


def _head(base: Point, tip: Point, stroke: _Stroke) -> str:
    half = 3 + 0.7 * stroke.width
    corners = tip, (base[0] + half, base[1]), (base[0] - half, base[1])
    points = " ".join(f"{x:.1f},{y:.1f}" for x, y in corners)
    return f'<polygon points="{points}" fill="{stroke.colour}"/>'


def _key(strokes: list[_Stroke], notes: list[str]) -> list[str]:
    samples = [_line(f"M8,{row * _KEY_LINE - 4} h34", kind) for row, kind in enumerate(strokes)]
    texts = [*(stroke.meaning for stroke in strokes), *notes]
    return [
        f'{sample}<text x="{50 if sample else 8}" y="{row * _KEY_LINE}">{text}</text>'
        for row, (sample, text) in enumerate(zip(samples + [""] * len(notes), texts, strict=True))
    ]
