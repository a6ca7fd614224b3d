"""Rows without a decision are left out, which must not be a way to pass."""

import numpy as np
import polars as pl
import pytest

import evenhand as eh
from evenhand.audits import attrition

ASKED = {"group": "g", "decision": "c", "counts": "n", "evidence": "predictive"}


def counts(a, b):
    """Each group's adverse, favourable and blank decisions."""
    return pl.DataFrame({"g": [*"aaabbb"], "c": [True, False, None] * 2, "n": [*a, *b]})


def audit(a, b, **options):
    return eh.audit(counts(a, b), **ASKED, **options)


def test_blanking_one_groups_adverse_decisions_does_not_pass():
    found = audit((2000, 8000, 0), (1500, 6000, 2500))
    assert found.gaps[0].estimate == pytest.approx(0)
    assert found.verdict == "inconclusive"
    assert "blank so much more often" in found.reason


@pytest.mark.parametrize("b", [(1500, 6000, 2500), (1480, 5920, 2600)], ids=["equal", "nearly"])
def test_blanks_that_fall_alike_cost_no_pass(b):
    assert audit((1500, 6000, 2500), b).verdict == "satisfied"


def test_an_excess_too_small_to_hide_a_gap_costs_no_pass():
    assert audit((20_000, 80_000, 0), (19_800, 79_200, 1000)).verdict == "satisfied"


def test_a_violation_stands_only_if_the_excess_cannot_account_for_it():
    assert audit((2000, 8000, 0), (3000, 4500, 2500)).verdict == "violated"
    # Half of one group's favourable decisions are lost, which alone makes 20% look like 33%.
    lost = audit((2000, 8000, 0), (2000, 4000, 4000))
    assert (lost.verdict, lost.gaps[0].estimate) == ("inconclusive", pytest.approx(1 / 3 - 0.2))


def test_groups_whose_decisions_are_mostly_blank_do_not_pass():
    mostly = (2000, 8000, 90_000)
    assert "half or more" in audit(mostly, mostly).reason
    assert audit(mostly, mostly, where="c in true,false").verdict == "satisfied"
    assert audit(mostly, (4000, 6000, 90_000)).verdict == "violated"


def test_the_assumption_is_printed_only_where_decisions_are_blank():
    def assumes(found):
        return any("no decision on record" in it for it in found.assumptions)

    assert assumes(audit((1500, 6000, 2500), (1500, 6000, 2500)))
    assert not assumes(audit((1500, 6000, 2500), (1500, 6000, 2500), where="c in true,false"))


@pytest.mark.parametrize(("people", "verdict"), [(500, "inconclusive"), (1, "satisfied")])
def test_a_group_without_any_decision_costs_the_pass_but_a_footnote_does_not(people, verdict):
    even = counts((2000, 8000, 0), (2000, 8000, 0))
    table = pl.concat([even, pl.DataFrame({"g": ["z"], "c": [None], "n": [people]})])
    assert eh.audit(table, **ASKED).verdict == verdict
    assert eh.audit(table, groups=["a", "b"], **ASKED).verdict == "satisfied"


def test_a_second_decision_is_held_to_the_same():
    def second(b):
        table = counts((2000, 8000, 0), b).with_columns(d="c", c=pl.col("c").fill_null(False))
        return eh.audit(table, versus="d", **ASKED).second_decision.verdict

    assert second((1500, 6000, 2500)) == "inconclusive"
    assert second((2000, 8000, 1)) == "satisfied"


def test_a_score_is_held_to_the_same():
    table = counts((2000, 8000, 0), (1500, 6000, 2500)).with_columns(pl.col("c").cast(int))
    found = eh.audit(table, group="g", score="c", counts="n", evidence="predictive")
    assert "blank so much more often" in found.reason


def test_each_level_answers_for_its_own_blanks():
    whole, holed = (2000, 8000, 0), (1500, 6000, 2500)
    sites = {"x": (whole, holed), "y": (holed, whole), "z": (whole, whole)}
    table = pl.concat(counts(*it).with_columns(site=pl.lit(name)) for name, it in sites.items())
    assert eh.audit(table, by="site", **ASKED).by.verdicts == (
        "inconclusive",
        "inconclusive",
        "satisfied",
    )


def test_blanks_among_the_innocent_are_not_offset_by_those_among_the_guilty():
    whole, holed = (2000, 8000, 0), (1500, 6000, 2500)
    sides = {False: (whole, holed), True: (holed, whole)}
    table = pl.concat(counts(*it).with_columns(y=y) for y, it in sides.items())
    found = eh.audit(table, **ASKED | {"outcome": "y", "evidence": "diagnostic"})
    assert set(found.verdicts.values()) == {"inconclusive"}


@pytest.mark.parametrize(("lost", "verdict"), [(0.25, "inconclusive"), (0.002, "satisfied")])
def test_groups_known_by_their_probabilities_are_held_to_the_same(lost, verdict):
    """Each name is right nine times in ten, and only b's decisions are lost."""
    rows = [
        (p, 1 - p, c, 100_000 * share * it)
        for p in (0.9, 0.1)
        for share, blank in ((p, 0), (1 - p, lost))
        for c, it in ((True, 0.2 * (1 - blank)), (False, 0.8 * (1 - blank)), (None, blank))
    ]
    table = pl.DataFrame(rows, schema=["pa", "pb", "c", "n"], orient="row")
    asked = ASKED | {"group": None, "group_probabilities": {"a": "pa", "b": "pb"}}
    assert eh.audit(table, **asked).verdict == verdict


def test_the_blanks_of_a_score_are_estimated_once_for_all_its_cut_offs(monkeypatch):
    calls, estimate = [], attrition._estimate
    monkeypatch.setattr(attrition, "_estimate", lambda *its: calls.append(0) or estimate(*its))
    rows = [(p, 1 - p, s, 500) for p in (0.9, 0.1) for s in (1, 2, 3, 4, None)]
    table = pl.DataFrame(rows, schema=["pa", "pb", "s", "n"], orient="row")
    columns = {"a": "pa", "b": "pb"}
    eh.audit(table, score="s", group_probabilities=columns, counts="n", evidence="predictive")
    assert len(calls) == 1


def test_a_row_without_a_decision_needs_no_weight_or_cluster():
    table = counts((2000, 8000, 50), (2000, 8000, 50))
    table = pl.concat(table.with_columns(site=it) for it in range(40))
    decided = pl.when(pl.col("c").is_not_null())
    table = table.with_columns(w=decided.then(1.0), site=decided.then("site"))
    assert eh.audit(table, weights="w", cluster="site", **ASKED).verdict == "satisfied"


def stratified(rows):
    return pl.DataFrame(rows, schema=["g", "z", "c", "n"], orient="row")


@pytest.mark.parametrize(("decided", "truth"), [((193, 450, 257), 0.1), ((270, 270, 360), 0)])
def test_a_few_blanks_count_for_as_much_as_their_weight_in_the_risk(decided, truth):
    """Group b is rare where z is 1, so its 2% of blanks stand for a fifth of everyone."""
    rows = [
        ("a", 0, True, 3600),
        ("a", 0, False, 8400),
        ("a", 1, True, 8730),
        ("a", 1, False, 20_370),
    ]
    rows += [("b", 0, True, 5400), ("b", 0, False, 12_600)]
    rows += [("b", 1, c, n) for c, n in zip((True, False, None), decided, strict=True)]
    found = eh.audit(stratified(rows), confounders="z", **ASKED)
    gap = found.gaps[0]
    assert (found.verdict, gap.shown) == ("inconclusive", False)
    assert gap.low < truth < gap.high
    assert any("blank more often for b than for a" in note for note in found.notes)


def test_blanks_that_follow_a_confounder_alone_cost_no_pass():
    sizes = {("a", 0): 16, ("a", 1): 4, ("b", 0): 4, ("b", 1): 16}
    cells = {0: (200, 800, 0), 1: (120, 480, 400)}
    rows = [
        (g, z, c, size * n)
        for (g, z), size in sizes.items()
        for c, n in zip((True, False, None), cells[z], strict=True)
    ]
    assert eh.audit(stratified(rows), confounders="z", **ASKED).verdict == "satisfied"


def offices(gaps, recorded):
    """Office 1 has two fifths of the people, and records a share of both groups' decisions."""
    rows = [
        (g, z, c, round(size * it))
        for z, size, gap, kept in zip((0, 1), (60_000, 40_000), gaps, (1, recorded), strict=True)
        for g, risk in (("a", 0.4), ("b", 0.4 + gap))
        for c, it in ((True, risk * kept), (False, (1 - risk) * kept), (None, 1 - kept))
    ]
    return stratified(rows)


@pytest.mark.parametrize("gaps", [(0, 0.2), (0.08, -0.12)], ids=["hidden", "made"])
@pytest.mark.parametrize("kind", [pl.Int64, pl.String])
def test_an_office_that_records_few_decisions_counts_for_all_its_people(gaps, kind):
    table = offices(gaps, recorded=0.1).with_columns(pl.col("z").cast(kind))
    labels = {"categorical": "z"} if kind == pl.String else {}
    found = eh.audit(table, confounders="z", reference="a", **ASKED, **labels)
    truth = 0.6 * gaps[0] + 0.4 * gaps[1]
    assert found.verdict == "inconclusive"
    assert "weighted to stand for everyone" in found.reason
    assert found.gaps[0].low < truth < found.gaps[0].high
    assert truth > 0.01 or not found.gaps[0].shown
    assert any("is blank depends on z" in note for note in found.notes)


def test_an_office_without_decisions_costs_the_pass_but_not_a_violation_or_another_level():
    def audited(gap, **options):
        return eh.audit(offices((gap, 0), recorded=0), confounders="z", **ASKED, **options)

    assert "next to no decisions" in audited(0).reason
    assert audited(0, by="z").by.verdicts == ("satisfied", "inconclusive")
    assert audited(0.2).verdict == "violated"


def test_blanks_that_follow_a_number_are_weighted_for_too():
    random, n = np.random.default_rng(0), 30_000
    b, z = random.random(n) < 0.5, random.random(n)
    adverse, decided = random.random((2, n)) < [0.4 + 0.25 * b * (z > 0.7), 1 - 0.9 * (z > 0.7)]
    table = pl.DataFrame({"g": b, "z": z, "c": adverse, "n": 1})
    table = table.with_columns(c=pl.when(pl.Series(decided)).then("c"))
    found = eh.audit(table, confounders="z", reference=False, **ASKED)
    assert found.verdict == "inconclusive"
    assert found.gaps[0].low < 0.25 * 0.3 < found.gaps[0].high


def test_a_confounder_that_is_blank_with_the_decision_does_not_explain_it_away():
    table = pl.concat(counts((2000, 8000, 0), (1500, 6000, 2500)).with_columns(z=z) for z in (0, 1))
    table = table.with_columns(z=pl.when(pl.col("c").is_not_null()).then("z"))
    assert eh.audit(table, confounders="z", **ASKED).verdict == "inconclusive"


def test_blanks_that_follow_a_recorded_outcome_alone_cost_no_pass():
    """The groups' base rates differ, and so do their shares of blanks."""
    innocent = counts((6000, 14_000, 0), (3000, 7000, 0)).with_columns(y=False)
    guilty = counts((4900, 2100, 3000), (9800, 4200, 6000)).with_columns(y=True)
    asked = ASKED | {"outcome": "y", "evidence": "diagnostic"}
    assert eh.audit(pl.concat([innocent, guilty]), **asked).verdict == "satisfied"


def test_an_excess_that_lacks_the_outcome_too_may_all_be_guilty():
    innocent, guilty = (30_000, 70_000, 0), ((3500, 1500, 0), (2500, 1070, 0))
    lost = pl.DataFrame({"g": ["b"], "c": [None], "n": [1430], "y": [None]})
    known = [counts(innocent, innocent).with_columns(y=False), counts(*guilty).with_columns(y=True)]
    found = eh.audit(
        pl.concat([*known, lost]), **ASKED | {"outcome": "y", "evidence": "diagnostic"}
    )
    assert found.verdicts == {"false_positive": "satisfied", "false_negative": "inconclusive"}


def test_levels_are_not_called_different_for_their_blanks_and_one_without_decisions_is_listed():
    whole, none = (2000, 8000, 0), (0, 0, 1000)
    sites = {"x": (whole, (2000, 4000, 4000)), "y": (whole, whole), "z": (none, none)}
    table = pl.concat(counts(*it).with_columns(site=pl.lit(name)) for name, it in sites.items())
    found = eh.audit(table, by="site", **ASKED)
    assert found.by.verdicts == ("inconclusive", "satisfied", "inconclusive")
    assert not any(it.shown for it in (*found.strata, *found.heterogeneity))


def test_a_mean_score_allows_for_the_excess():
    table = counts((2000, 8000, 0), (2000, 4000, 4000)).with_columns(pl.col("c").cast(int))
    mean = eh.audit(table, group="g", score="c", counts="n", evidence="predictive").means[0]
    assert not mean.shown


@pytest.mark.parametrize("old", [{}, {"decision": "s >= 0.8"}], ids=["no decision", "decision"])
def test_a_repair_is_not_confirmed_on_scores_that_one_group_lacks(old):
    random = np.random.default_rng(0)
    b, y = random.random((2, 30_000)) < [[0.4], [0.3]]
    table = pl.DataFrame({"g": b, "y": y, "s": random.normal(y + 0.4 * b)})
    holed = table.with_columns(s=pl.when(pl.Series(~b | (random.random(30_000) < 0.75))).then("s"))
    asked = {
        "group": "g",
        "score": "s",
        "outcome": "y",
        "evidence": "diagnostic",
        "use_group": True,
    }
    assert str(eh.repair(table, **asked, **old)).startswith("SATISFIED")
    assert str(eh.repair(holed, **asked, **old)).startswith("INCONCLUSIVE")
