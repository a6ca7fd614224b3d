"""Nothing about fewer than `min_group_size` people can be read off, or found by subtraction."""

from itertools import combinations, product

import numpy as np
import polars as pl
import pytest

import evenhand as eh
from evenhand.schema.audit import ERRORS

COLUMNS = {"group": "g", "outcome": "y", "decision": "c", "counts": "n"}
# The people with (y, c) = (0, 0), (0, 1), (1, 0) and (1, 1).
FAIR = {"a": (8000, 2000, 2000, 8000), "b": (7200, 1800, 1800, 7200)}
READINGS = [
    {},
    {"evidence": "diagnostic"},
    {"evidence": "predictive"},
    {"graph": "g -> y -> c"},
    {"graph": "g -> y -> c; g -> c", "doubtful": "y -> c"},
]


def table(groups):
    cells = list(product((0, 1), repeat=2))
    rows = [(g, *it, n) for g, own in groups.items() for it, n in zip(cells, own, strict=True) if n]
    return pl.DataFrame(rows, schema=["g", "y", "c", "n"], orient="row")


def audit(groups, /, **options):
    return eh.audit(table(groups), **COLUMNS | options)


def line(found, group):
    return next(it for it in found.observed if it.group == group)


def assert_alike(one, other):
    if isinstance(one, dict):
        assert_alike(list(one.items()), list(other.items()))
    elif isinstance(one, list | tuple):
        for pair in zip(one, other, strict=True):
            assert_alike(*pair)
    else:
        assert one == (pytest.approx(other, abs=1e-6) if isinstance(one, float) else other)


@pytest.mark.parametrize("reading", READINGS, ids=str)
def test_the_record_is_the_same_whatever_happened_to_a_group_of_one(reading):
    first, *others = (
        audit(FAIR | {"one": own}, **reading, explain=True) for own in np.eye(4, dtype=int).tolist()
    )
    for other in others:
        # The tests of the graph are of the whole table, and give no count.
        assert_alike(*(it.to_dict() | {"graph_check": None} for it in (first, other)))
    assert line(first, "one").withheld
    assert "withheld" in first.to_html()


def test_the_other_groups_keep_their_figures_and_verdicts():
    unfair = FAIR | {"b": (5000, 4000, 1800, 7200)}
    for groups, verdict, overall in [
        (FAIR, "satisfied", "inconclusive"),
        (unfair, "violated", "violated"),
    ]:
        found = audit(groups | {"few": (0, 9, 0, 0)}, evidence="diagnostic")
        whole = audit(groups, evidence="diagnostic")
        assert (found.gaps[0].verdict, found.verdict) == (verdict, overall)
        assert found.gaps[0].low == pytest.approx(whole.gaps[0].low, abs=1e-5)
        assert line(found, "b").impact_ratio.estimate == line(whole, "b").impact_ratio.estimate


def test_a_withheld_pair_neither_passes_nor_fails():
    few = FAIR | {"few": (0, 9, 0, 0)}
    assert audit(few, evidence="diagnostic", min_group_size=9).verdict == "violated"
    found = audit(few, evidence="diagnostic")
    assert found.verdict == found.principles["classification_parity"] == "inconclusive"
    assert "Every other comparison lies inside the tolerance" in found.reason
    assert audit(FAIR, evidence="predictive").verdict == "satisfied"
    found = audit(FAIR, evidence="predictive", min_group_size=19_000, explain=True)
    assert {found.verdict, *(it.verdict for it in (*found.pairs, *found.gaps))} == {"inconclusive"}
    assert "withheld" in found.to_html()


@pytest.mark.parametrize("reading", READINGS[:3], ids=str)
def test_the_one_guilty_person_of_a_larger_group_cannot_be_isolated(reading):
    found = audit(FAIR | {"c": (100, 200, 0, 1)}, **reading, explain=True)
    own = line(found, "c")
    assert own.false_negative_rate is own.positive_predictive_value is None
    # Either of these follows from the other and that person's decision.
    assert (own.adverse_rate is None) != (own.false_positive_rate is None)
    if reading:
        assert found.verdict == "violated"
    assert all(it.estimate is None for it in found.turns_on if it.group == "c")
    gap = next(it for it in found.gaps if it.group == "c")
    assert (gap.observed is None) == (own.false_positive_rate is None)


def published_counts(found, cells):
    """Each published count of adverse decisions, as the cells (g, s, y) that it adds up."""
    for it in found.observed:
        named = dict(zip(it.attribute.split(" & "), it.group.split(" & "), strict=True))
        inside = np.array([named.get("g", g) == g and named.get("s", s) == s for g, s, _ in cells])
        if it.adverse_rate or it.favourable_rate or it.impact_ratio:
            yield inside
        for y, error in enumerate(ERRORS):
            if getattr(it, f"{error}_rate") or it.positive_predictive_value:
                yield inside & (np.array([cell[2] for cell in cells]) == y)
    (decision,) = (it for it in found.columns if it.role == "decision")
    if any(side.people is not None for side in decision.sides):
        yield np.ones(len(cells), bool)


def recoverable(found, people):
    """The sets of under ten people whose adverse decisions follow from the published counts."""
    cells = list(people)
    counts = np.array(list(published_counts(found, cells)), float).reshape(-1, len(cells))
    small = [place for place, cell in enumerate(cells) if people[cell] < 10]
    for size in (1, 2, 3):
        for some in combinations(small, size):
            wanted = np.isin(range(len(cells)), some) * 1.0
            weights = np.linalg.lstsq(counts.T, wanted)[0]
            if sum(people[cells[it]] for it in some) < 10 and np.allclose(weights @ counts, wanted):
                yield [cells[it] for it in some]


@pytest.mark.parametrize("reading", READINGS[:3], ids=str)
def test_subtraction_from_margins_and_totals_fails(reading):
    random, exposed = np.random.default_rng(0), 0
    for _ in range(12):
        people = {
            cell: int(random.choice([1, 3, 6, 40, 90], p=[0.1, 0.1, 0.1, 0.3, 0.4]))
            for cell in product("abc", "fm", (0, 1))
        }
        rows = [(*cell, random.random() < 0.5) for cell, n in people.items() for _ in range(n)]
        frame = pl.DataFrame(rows, schema=["g", "s", "y", "c"], orient="row")
        options = {"group": ["g", "s"], "outcome": "y", "decision": "c", **reading}
        assert not list(recoverable(eh.audit(frame, **options), people))
        exposed += any(recoverable(eh.audit(frame, **options, min_group_size=0), people))
    assert exposed >= 10


def test_totals_stay_where_the_remainder_is_large_enough():
    def totals(groups, /, **options):
        columns = audit(FAIR | groups, **options).columns
        return [side.people for it in columns if it.role == "decision" for side in it.sides]

    assert totals({"x": (2, 2, 1, 1), "z": (1, 1, 2, 2)}) == [19_006, 19_006]
    assert totals({"x": (2, 2, 1, 1)}) == [None, None]
    assert totals({"x": (2, 2, 1, 1)}, groups=["a", "b"]) == [None, None]


def test_a_filter_on_the_decision_gives_no_total_either():
    found = audit(FAIR | {"one": (0, 1, 0, 0)}, where="c in 0,1")
    sides = [side for it in found.columns if it.name == "c" for side in it.sides]
    assert {it.people for side in sides for it in (side, *side.values)} == {None}


def test_a_ratio_does_not_give_away_the_rate_that_it_is_measured_against():
    found = audit(FAIR | {"best": (2000, 100, 0, 1)}, evidence="diagnostic")
    assert line(found, "best").favourable_rate is None
    assert {(it.impact_ratio, it.p_value) for it in found.observed} == {(None, None)}
    assert not any(it.most_favoured for it in found.observed)


def test_the_scores_of_a_few_people_are_not_given_as_a_range():
    frame = pl.DataFrame({"g": ["a", "b"] * 50, "score": np.arange(100.0)})
    (column,) = (it for it in eh.audit(frame, group="g", decision="score > 97").columns if it.sides)
    assert [(side.low, side.high) for side in column.sides] == [(None, None), (0, 97)]


def test_sampling_weights_do_not_make_a_few_people_many():
    frame = table(FAIR | {"few": (1, 1, 1, 1)}).with_columns(w=1000 / pl.col("n"))
    assert line(eh.audit(frame, **COLUMNS, weights="w"), "few").adverse_rate is None


def test_the_complete_rows_do_not_give_a_small_groups_verdict():
    whole = table(FAIR | {"few": (0, 9, 0, 0)}).with_columns(z=pl.lit(1))
    frame = pl.concat(
        [whole, table({"a": (8, 2, 2, 8)}).with_columns(z=None)], how="vertical_relaxed"
    )
    asked = COLUMNS | {"evidence": "diagnostic", "confounders": "z"}
    assert eh.audit(frame, **asked, min_group_size=0).complete_rows.verdict == "violated"
    assert eh.audit(frame, **asked).complete_rows.verdict == "inconclusive"


def with_blanks(complete, blank):
    parts = table(complete).with_columns(z=pl.lit(1)), table(blank).with_columns(z=None)
    frame = pl.concat(parts, how="vertical_relaxed")
    return eh.audit(frame, **COLUMNS, evidence="predictive", confounders="z")


UNFAIR_BLANKS = {"a": (8000, 2000, 2000, 8000), "b": (1000, 9000, 1000, 9000)}


def test_a_large_groups_few_complete_rows_are_not_published():
    found = with_blanks(FAIR | {"c": (0, 3, 0, 0)}, UNFAIR_BLANKS | {"c": (100,) * 4})
    shown = {it.group for it in found.complete_rows.gaps if (it.risk, it.low) != (None, None)}
    assert shown == {it.group for it in found.turns_on} == {"b"}


def test_a_small_group_neither_leads_nor_causes_a_turn_on_blanks():
    found = with_blanks(FAIR | {"few": (0, 3, 0, 0)}, UNFAIR_BLANKS | {"few": (1, 1, 0, 0)})
    assert [it.group for it in found.turns_on] == ["b", "b"]
    assert found.turns_on[0].estimate == pytest.approx(0.205, abs=0.001)
    rare = dict.fromkeys("ab", (9900, 50, 0, 50))
    assert with_blanks(rare | {"few": (1, 0, 0, 0)}, rare | {"few": (0, 8, 0, 0)}).turns_on == ()


@pytest.mark.parametrize("assumed", [{}, {"unverified_odds": (0, 1)}], ids=str)
def test_the_count_of_blank_outcomes_does_not_tell_who_was_searched(assumed, tmp_path):
    def searched(few):
        cells = table(FAIR | {"few": few}).with_columns(y=pl.when(pl.col("c") == 1).then("y"))
        return eh.audit(cells, **asked)

    asked = COLUMNS | {"evidence": "diagnostic"} | assumed
    one, other = searched((3, 1, 0, 0)), searched((1, 3, 0, 0))
    assert (one.rows.blank_outcome, one.columns, str(one)) == (None, other.columns, str(other))
    assert one.table("columns").filter(role="outcome")["blank"].is_null().all()
    one.save(tmp_path / "audit.json")
    assert eh.load_audit(tmp_path / "audit.json").columns == one.columns
    one.save(tmp_path / "audit.html")
    assert "19,003" not in (tmp_path / "audit.html").read_text("utf-8")


def test_the_decisions_of_a_few_with_a_blank_do_not_follow_from_the_complete_rows():
    """The complete rows' rate times their number would otherwise be a count to subtract."""
    cells = [("a", x, c, 100 + 50 * x * c) for x in (0, 1) for c in (0, 1)]
    cells += [("b", x, c, 120) for x in (0, 1, None) for c in (0, 1)]
    table = pl.DataFrame([*cells, ("a", None, 1, 3)], schema=["g", "x", "c", "n"], orient="row")
    asked = {"group": "g", "decision": "c", "counts": "n", "reference": "b"}
    asked |= {"evidence": "predictive", "confounders": "x", "population": "a"}

    def risks(**options):
        audit = eh.audit(table, **asked, **options)
        return audit.gaps[0].risk, audit.complete_rows.gaps[0].risk

    assert risks(min_group_size=0) == pytest.approx((253 / 453, 250 / 450))
    assert risks() == pytest.approx((253 / 453, 253 / 453))
