"""An intersection's attributes, where some people are known in only some of them."""

from itertools import combinations, product

import numpy as np
import polars as pl
import pytest

import evenhand as eh


def table(cells, columns=("sex", "race")):
    """Cells are given as (selected, people)."""
    rows = [
        (*labels, refused, n - k if refused else k)
        for labels, (k, n) in cells.items()
        for refused in (0, 1)
    ]
    return pl.DataFrame(rows, schema=[*columns, "refused", "n"], orient="row")


def audit(cells, columns=("sex", "race"), **options):
    options = {"group": list(columns), "decision": "refused", "counts": "n"} | options
    return eh.audit(table(cells, columns), **options)


def withheld(found):
    return {line.group for line in found.observed if line.favourable_rate is None}


KNOWN = {("m", "a"): (800, 1000), ("f", "a"): (720, 900), ("m", "b"): (400, 500)}
KNOWN |= {("f", "b"): (320, 400)}
PARTLY = {("m", None): (20, 200), ("f", None): (90, 98), (None, "a"): (4, 16)}
PARTLY |= {(None, "c"): (10, 20), (None, None): (1, 5)}


@pytest.mark.parametrize("reading", [{}, {"evidence": "predictive"}], ids=str)
def test_an_attribute_counts_everyone_whose_value_of_it_is_known(reading):
    found = audit(KNOWN | PARTLY, **reading)
    lines = {line.group: line for line in found.observed}
    assert [lines[it].people for it in ("m", "f", "a", "c", "m & a")] == [
        1700,
        1398,
        1916,
        20,
        1000,
    ]
    assert lines["m"].impact_ratio.estimate == pytest.approx((1220 / 1700) / (1130 / 1398))
    for name in ("sex", "race"):
        own = tuple(line for line in found.observed if line.attribute == name)
        assert own == audit(KNOWN | PARTLY, group=name).observed
    assert "41 of unknown sex and 303 of unknown race" in found.to_html()


def test_an_attribute_with_one_label_is_no_obstacle():
    cells = {labels: it for labels, it in (KNOWN | PARTLY).items() if labels[0] != "f"}
    assert {line.group: line.people for line in audit(cells).observed}["a"] == 1016


def test_a_few_who_are_partly_known_cost_a_line_and_not_the_verdict():
    cells = {labels: (10 * k, 10 * n) for labels, (k, n) in KNOWN.items()} | {(None, "b"): (1, 3)}
    # The lines of the sexes, less that of race a, leave race b without these three.
    assert withheld(audit(cells)) == {"b"}
    assert withheld(audit(cells | {("m", None): (20, 40)})) == {"m & b"}
    assert not withheld(audit(cells, min_group_size=0))
    found = audit(cells | {("m", None): (20, 40)}, evidence="predictive")
    assert (found.verdict, withheld(found)) == ("satisfied", {"b"})


def test_lines_under_two_per_cent_are_withheld_before_larger_ones():
    cells = KNOWN | {("m", "c"): (20, 30), ("f", "c"): (1, 3), ("f", "d"): (20, 25)}
    found = audit(cells | {("m", "d"): (9, 12)})
    assert "f & c" in withheld(found)
    assert all(line.people < 0.02 * 2870 for line in found.observed if line.withheld)


def exposed(found, cells, columns):
    """Whether the rate of under ten people, in one cell or two, follows from those published."""
    counts = [[None not in cell for cell in cells]] * (
        found.columns[-2].sides[0].people is not None
    )
    for line in found.observed:
        named = set(zip(line.attribute.split(" & "), line.group.split(" & "), strict=True))
        if line.favourable_rate:
            counts.append([named <= set(zip(columns, cell, strict=True)) for cell in cells])
    counts, sizes = np.array(counts, float), np.array([n for _, n in cells.values()])
    known = np.linalg.pinv(counts) @ counts
    sets = (np.isin(range(len(cells)), it) for it in combinations(range(-1, len(cells)), 2))
    return any(it @ sizes < 10 and np.allclose(known @ it, it) for it in sets)


@pytest.mark.parametrize("columns", ["gs", "gst"])
def test_no_subtraction_gives_away_the_partly_known(columns):
    random, unguarded = np.random.default_rng(0), 0
    for _ in range(8):
        cells = {}
        for cell in product(["a", "b", None], repeat=len(columns)):
            sizes = [0] * (4 * len(columns) - 7) + [2, 2, 40] if None in cell else [60, 90]
            if people := int(random.choice(sizes)):
                cells[cell] = people // 2, people
        assert not exposed(audit(cells, columns), cells, columns)
        unguarded += exposed(audit(cells, columns, min_group_size=0), cells, columns)
    assert unguarded


def test_two_attributes_lines_do_not_differ_by_a_few_people():
    cells = dict.fromkeys(product("ab", repeat=3), (50, 100))
    cells |= {("a", "a", None): (20, 40), ("a", None, None): (1, 1)}
    assert exposed(audit(cells, "gst", min_group_size=0), cells, "gst")
    assert not exposed(audit(cells, "gst"), cells, "gst")
