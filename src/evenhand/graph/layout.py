"""Where the boxes and lines of a small graph go: a layered drawing, causes at the top.

The four steps are those of Gansner, Koutsofios, North and Vo (1993), "A technique for drawing
directed graphs": assign layers, order each layer, place it, and draw the curves. The first and the
third are linear programs. A line gets a bend point in each layer that it passes, which takes up
room like a narrow box, so no line runs through a box. Lengths are in pixels.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import combinations, pairwise
from typing import NamedTuple

import numpy as np

from evenhand.arrays import Floats

Point = tuple[float, float]
Edge = tuple[str, str]
Place = str | tuple[int, int]
"""A node's name, or a bend point: the number of its edge, and its layer."""

_BOX_GAP, _LINE_GAP, _PORT_GAP = 22, 14, 18
_LEAST_LAYER_GAP, _MOST_LAYER_GAP = 42, 110
_LEAST_SLOPE = 0.25
"""Layers move apart until their flattest line is this steep."""
_STRAIGHTNESS = (1, 2, 8)
"""The cost of a sideways step with 0, 1 or 2 bend points at its ends, as in the paper."""
_SWEEPS = 12


class Placement(NamedTuple):
    centres: dict[str, Point]
    routes: list[list[Point]]
    """For each edge, the points that it passes straight downwards, from box to box."""
    size: Point


class _Step(NamedTuple):
    """The part of an edge between two neighbouring layers."""

    edge: int
    upper: Place
    lower: Place


def lay_out(sizes: Mapping[str, Point], arrows: Sequence[Edge], links: Sequence[Edge]) -> Placement:
    """Place boxes of these sizes. The routes are those of `arrows`, and then of `links`.

    An arrow points down. A link has no direction, and runs whichever way suits the arrows.
    """
    if not sizes:
        return Placement({}, [], (0, 0))
    depth = _depths(list(sizes), arrows)
    downward = [(a, b) if (depth[a], a) < (depth[b], b) else (b, a) for a, b in links]
    edges = [*arrows, *downward]
    depth = _depths(list(sizes), edges)

    layers: list[list[Place]] = [[] for _ in range(max(depth.values()) + 1)]
    for node in sizes:
        layers[depth[node]].append(node)
    steps: list[list[_Step]] = [[] for _ in layers[1:]]
    for number, (tail, head) in enumerate(edges):
        bends = [(number, level) for level in range(depth[tail] + 1, depth[head])]
        for bend in bends:
            layers[bend[1]].append(bend)
        path: list[Place] = [tail, *bends, head]
        for level, ends in enumerate(pairwise(path), start=depth[tail]):
            steps[level].append(_Step(number, *ends))

    box: dict[Place, Point] = defaultdict(lambda: (0, 0))
    box.update(sizes.items())
    layers = _fewest_crossings(layers, steps)
    ports = _ports(layers, steps, box)
    return _assembled(layers, steps, box, ports, _x_coordinates(layers, box, ports), len(edges))


def _depths(nodes: list[str], edges: Sequence[Edge]) -> dict[str, int]:
    """The layers in which every edge goes down, and the edges are shortest in total."""
    unit = dict(zip(nodes, np.eye(len(nodes)), strict=True))
    lengths = [unit[head] - unit[tail] for tail, head in edges]
    # The small cost of depth itself lifts each separate part of the graph to the top.
    cost = sum(lengths, np.full(len(nodes), 1e-3))
    depths = _linear_program(cost, [(length, 1) for length in lengths])
    return dict(zip(nodes, map(round, depths), strict=True))


def _fewest_crossings(layers: list[list[Place]], steps: list[list[_Step]]) -> list[list[Place]]:
    """The order with the fewest crossings that some sweeps of the barycentre method find."""
    above: dict[Place, list[Place]] = defaultdict(list)
    below: dict[Place, list[Place]] = defaultdict(list)
    for step in (step for between in steps for step in between):
        above[step.lower].append(step.upper)
        below[step.upper].append(step.lower)
    rank = _ranks(layers)

    def crossings(left: Place, right: Place) -> int:
        sides = (above, below)
        return sum(rank[a] > rank[b] for side in sides for a in side[left] for b in side[right])

    tried = []
    for sweep in range(_SWEEPS):
        side, in_turn = (below, layers[::-1]) if sweep % 2 else (above, layers)
        for layer in in_turn:
            layer.sort(key=lambda it: float(np.mean([rank[end] for end in side[it] or [it]])))
            rank |= _ranks([layer])
        # Swapping on a tie, in every other pair of sweeps, gets out of a local minimum.
        on_ties = sweep % 4 > 1
        for layer in in_turn * 4:
            for i in range(len(layer) - 1):
                left, right = layer[i : i + 2]
                now = crossings(left, right)
                if now and crossings(right, left) < now + on_ties:
                    layer[i : i + 2] = right, left
                    rank[left], rank[right] = i + 1, i
        total = sum(crossings(*pair) for layer in layers for pair in combinations(layer, 2))
        tried.append((total, [list(layer) for layer in layers]))
    return min(tried, key=lambda attempt: attempt[0])[1]


def _ranks(layers: Iterable[list[Place]]) -> dict[Place, int]:
    return {place: rank for layer in layers for rank, place in enumerate(layer)}


def _ports(
    layers: list[list[Place]], steps: list[list[_Step]], box: Mapping[Place, Point]
) -> dict[_Step, Point]:
    """How far right of their centres each step leaves its upper place and meets its lower one."""
    rank = _ranks(layers)

    def offset(step: _Step, place: Place, siblings: list[_Step]) -> float:
        siblings.sort(key=lambda it: (rank[it.upper], rank[it.lower], it.edge))
        gap = min(_PORT_GAP, box[place][0] / (len(siblings) + 0.5))
        return (siblings.index(step) - (len(siblings) - 1) / 2) * gap

    return {
        step: (
            offset(step, step.upper, [it for it in between if it.upper == step.upper]),
            offset(step, step.lower, [it for it in between if it.lower == step.lower]),
        )
        for between in steps
        for step in between
    }


def _x_coordinates(
    layers: list[list[Place]], box: Mapping[Place, Point], ports: Mapping[_Step, Point]
) -> dict[Place, float]:
    """Each place's x, so that boxes keep apart and the lines go sideways as little as they can."""
    places = [place for layer in layers for place in layer]
    # The unknowns are the places' x, each step's sideways length, and the drawing's width.
    unknowns: list[object] = [*places, *ports, None]
    unit = dict(zip(unknowns, np.eye(len(unknowns)), strict=True))
    least = []
    for layer in layers:
        least.append((unit[layer[0]], box[layer[0]][0] / 2))
        least.append((unit[None] - unit[layer[-1]], box[layer[-1]][0] / 2))
        for left, right in pairwise(layer):
            gap = _BOX_GAP if isinstance(left, str) and isinstance(right, str) else _LINE_GAP
            least.append((unit[right] - unit[left], (box[left][0] + box[right][0]) / 2 + gap))
    cost = unit[None].copy()
    for step, (leaves, meets) in ports.items():
        across = unit[step.lower] - unit[step.upper]
        least += [(unit[step] - across, meets - leaves), (unit[step] + across, leaves - meets)]
        cost += unit[step] * _STRAIGHTNESS[sum(isinstance(end, tuple) for end in step[1:])]
    # A box between two others is as cheap anywhere between them. The mean of the leftmost and the
    # rightmost best solution centres it.
    nudge = 1e-4 * sum(unit[place] for place in places)
    x = np.mean([_linear_program(cost + side * nudge, least) for side in (1, -1)], axis=0)
    return dict(zip(places, x.tolist(), strict=False))


def _assembled(
    layers: list[list[Place]],
    steps: list[list[_Step]],
    box: Mapping[Place, Point],
    ports: Mapping[_Step, Point],
    x: Mapping[Place, float],
    edges: int,
) -> Placement:
    """Stack the layers, and join the steps of each edge."""
    ends = {it: (x[it.upper] + ports[it][0], x[it.lower] + ports[it][1]) for it in ports}
    heights = [max(box[place][1] for place in layer) for layer in layers]
    middles = [heights[0] / 2]
    routes: list[list[Point]] = [[] for _ in range(edges)]
    for between, (upper, lower) in zip(steps, pairwise(heights), strict=True):
        widest = max(abs(ends[step][0] - ends[step][1]) for step in between)
        start = middles[-1] + upper / 2
        stop = start + min(max(widest * _LEAST_SLOPE, _LEAST_LAYER_GAP), _MOST_LAYER_GAP)
        middles.append(stop + lower / 2)
        for step in between:
            leaves, meets = ends[step]
            if isinstance(step.upper, str):
                routes[step.edge].append((leaves, middles[-2] + box[step.upper][1] / 2))
            routes[step.edge] += [(leaves, start), (meets, stop)]
            if isinstance(step.lower, str):
                routes[step.edge].append((meets, middles[-1] - box[step.lower][1] / 2))
    centres = {
        place: (x[place], middle)
        for layer, middle in zip(layers, middles, strict=True)
        for place in layer
        if isinstance(place, str)
    }
    width = max(x[place] + box[place][0] / 2 for place in x)
    return Placement(centres, routes, (width, middles[-1] + heights[-1] / 2))


def _linear_program(cost: Floats, least: Sequence[tuple[Floats, float]]) -> list[float]:
    """The v >= 0 that minimizes cost @ v, where row @ v >= bound for each (row, bound)."""
    from scipy.optimize import linprog

    rows = np.reshape([row for row, _ in least], (len(least), len(cost)))
    solution = linprog(cost, A_ub=-rows, b_ub=-np.array([bound for _, bound in least], float)).x
    assert solution is not None
    return list(solution.tolist())
