import random
from itertools import combinations, pairwise

import pytest

from evenhand.graph.layout import lay_out


def apart(one, other):
    """Whether two rectangles (left, top, right, bottom) share no area."""
    return any(min(one[i + 2], other[i + 2]) - max(one[i], other[i]) < -1e-6 for i in (0, 1))


@pytest.mark.parametrize("seed", range(25))
def test_lines_join_their_boxes_and_touch_no_other(seed):
    draw = random.Random(seed)
    sizes = {
        f"n{i}": (draw.uniform(30, 160), draw.choice([30, 46, 78])) for i in range(seed % 18 + 1)
    }
    pairs = list(combinations(draw.sample(list(sizes), len(sizes)), 2))
    arrows = draw.sample(pairs, min(len(pairs), 2 * seed))
    links = draw.sample(pairs, min(len(pairs), seed % 5))
    centres, routes, (width, height) = lay_out(sizes, arrows, links)
    boxes = {
        node: (x - w / 2, y - h / 2, x + w / 2, y + h / 2)
        for node in sizes
        for (x, y), (w, h) in [(centres[node], sizes[node])]
    }
    assert all(apart(*pair) for pair in combinations(boxes.values(), 2))
    for left, top, right, bottom in boxes.values():
        assert min(left, top, width - right, height - bottom) > -1e-6
    downward = [sorted(link, key=lambda node: centres[node][1]) for link in links]
    for (tail, head), route in zip(arrows + downward, routes, strict=True):
        assert (route[0][1], route[-1][1]) == pytest.approx((boxes[tail][3], boxes[head][1]))
        assert boxes[tail][0] < route[0][0] < boxes[tail][2]
        assert boxes[head][0] < route[-1][0] < boxes[head][2]
        for (x0, y0), (x1, y1) in pairwise(route):
            assert y1 > y0 - 1e-6
            # A curve stays inside the rectangle of its ends.
            swept = (min(x0, x1), y0 + 0.01, max(x0, x1), y1 - 0.01)
            assert all(apart(swept, boxes[node]) for node in sizes.keys() - {tail, head})


def test_lines_that_need_not_cross_do_not():
    arrows = [("a", "z"), ("b", "x"), ("c", "y"), ("a", "y"), ("c", "x")]
    routes = lay_out(dict.fromkeys("abcxyz", (40, 30)), arrows, []).routes
    for one, other in combinations(routes, 2):
        assert (one[0][0] < other[0][0]) == (one[-1][0] < other[-1][0])
