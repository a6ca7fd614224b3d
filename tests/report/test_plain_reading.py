"""What a reader with no causal training could take the wrong way."""

import re
from dataclasses import replace

import polars as pl
import pytest

import evenhand as eh
from evenhand.audits.readings import leading_pair
from evenhand.inference import findings as f
from evenhand.inference.verdict import Judgement, PairVerdict
from evenhand.report import focus, remarks
from evenhand.report.finding import FirstPage
from evenhand.report.page import audit_page
from evenhand.report.statements import on_obstacle, on_verdict
from evenhand.schema.audit import Rival, Sensitivity, Turn
from tests.report.made_up import made_up, many
from tests.report.test_finding import audited, line, part, says


@pytest.mark.parametrize(
    ("turn", "headline"),
    [
        (Turn("confounder", "a & b", "violated", None), "if a or b is excused; otherwise it fails"),
        (
            Turn("evidence", "diagnostic", "inconclusive", 0.06),
            "if the decision reads no signs that guilty causes; otherwise it is not settled",
        ),
        (Turn("evidence", "predictive", "violated", None), "if the decision reads signs that"),
    ],
)
def test_the_headline_of_a_pass_has_its_condition(turn, headline):
    says(replace(audited(0.3, 0.3, size=1e5), turns_on=(turn,)), f"Satisfied only {headline}")


def test_a_reading_that_is_only_less_sure_is_told_but_does_not_lead():
    turn = Turn("evidence", "diagnostic", "inconclusive", 0.01)
    page = FirstPage.of(replace(audited(0.3, 0.3, size=1e5), turns_on=(turn,)))
    assert (page.status, page.answer) == ("satisfied", "Any gap is within the tolerance.")
    assert "the verdict would be inconclusive" in page.turns[0]


def said(table, **options):
    return " ".join(str(eh.audit(pl.DataFrame(table), **options)).split())


def test_a_group_that_is_a_condition_is_named_once():
    table = {"age": [30, 50] * 100, "c": [0, 1, 1, 1, 0, 0, 0, 1] * 25}
    text = said(table, group="age >= 40", decision="c", evidence="predictive")
    assert "75.0% where age >= 40, against 25.0% where age < 40." in text


@pytest.mark.parametrize("asked", [{}, {"evidence": "predictive"}])
def test_several_labels_that_count_as_not_adverse_are_named(asked):
    table = {"g": ["a", "b"] * 90, "status": ["hired", "rejected", "withdrawn"] * 60}
    text = said(table, group="g", decision="status = rejected", **asked)
    assert "Counted as not adverse: hired and withdrawn." in text
    assert "Counted as not" not in said(table, group="g", decision="status != hired", **asked)


def test_levels_that_differ_are_named():
    cells = {"x": 300, "y": 500, "z": 400}
    rows = [
        {"site": site, "g": g, "c": c, "n": n}
        for site, own in cells.items()
        for g, k in (("a", 300), ("b", own))
        for c, n in ((1, k), (0, 1000 - k))
    ]
    text = said(rows, group="g", decision="c", counts="n", evidence="predictive", by="site")
    assert re.search(r"It is \+20.0 points .* where site is y, and .* .* site is x", text)


def test_a_forecasts_first_page_says_that_its_gap_is_not_one_of_errors():
    says(audited(0.1, 0.3, forecast=True), "even well-founded decisions can show such a gap")
    assert "well-founded" not in audit_page(audited(0.1, 0.3))


@pytest.mark.parametrize(
    ("risks", "size", "expected"),
    [
        ((0.1, 0.3), 5000, []),
        ((0.3, 0.1), 5000, ["less often"]),
        ((0.01, 0.04), 5000, ["fails on the ratio"]),
        ((0.3, 0.37), 5000, ["uncertain after allowing for 2 comparisons"]),
        ((0.03, 0.035), 5000, ["could fail on the ratio"]),
        ((0.3, 0.35), 5000, ["more than chance"]),
        ((0.3, 0.3), 1e5, []),
    ],
)
def test_a_row_gives_the_reason_that_its_interval_does_not(risks, size, expected):
    findings = audited(*risks, size)
    assert remarks.on_verdict(findings, findings.gaps[0]) == expected
    if expected != [remarks.SHOWN]:
        says(findings, *expected)


def test_a_doubted_estimate_is_not_blamed_on_the_number_of_comparisons():
    findings = audited(0.1, 0.3, pair={"verdict": "inconclusive", "ground": "doubted"})
    assert remarks.on_verdict(findings, findings.gaps[0]) == ["the estimate itself is in doubt"]


def test_a_gap_among_comparable_people_has_its_own_reason_and_is_named_in_the_advice():
    findings = audited(0.3, 0.35, 200, confounders=("area",))
    alike = replace(findings.gaps[0], estimate=0.063, low=0.02, high=0.109, shown=True)
    findings = replace(findings, comparable=(alike,))
    says(
        findings,
        "Comparable people face a real gap; whether it exceeds 5 points is not known.",
        "Treat the gap among comparable people (about +6.3 points) as real.",
    )
    violated = replace(alike, verdict="violated")
    assert remarks.on_verdict(findings, violated, comparable=True) == ["fails on the ratio"]


@pytest.mark.parametrize(
    ("error", "reason"), [(0.017, "fails on the ratio"), (0.005, "interval widened for blanks")]
)
def test_a_violation_keeps_its_reason_where_a_covariate_has_blanks(error, reason):
    findings = audited(0.1, 0.3)
    findings = replace(findings, complete_rows=Rival("complete", "violated", findings.gaps))
    gap = replace(findings.gaps[0], estimate=0.065, low=0.031, high=0.099, standard_error=error)
    assert remarks.on_verdict(findings, gap, comparable=True) == [reason]


def test_groups_that_the_first_page_leaves_out_are_named_and_not_ranked():
    sizes = {"a": 5000, "b": 5000, "c": 5000, "d": 5000, "few": 18}
    findings = made_up(
        dict(zip(sizes, (0.3, 0.5, 0.45, 0.4, 0.6), strict=True)), size=list(sizes.values())
    )
    lines = tuple(line(group, 0.3, people=size) for group, size in sizes.items())
    first = part(replace(findings, observed=lines), "<header", "</header>")
    assert "The appendix also has few." in first
    assert "Too small to judge: few (18 people). few has the widest estimated gap, +30.0" in first
    assert "matter most" not in audit_page(many(32))


def test_rows_outside_the_compared_groups_are_not_said_to_be_used():
    rows = {"g": list("aabbcc"), "c": [0, 1] * 3, "n": [50, 50, 60, 40, 30, 30]}
    asked = {"group": "g", "decision": "c", "counts": "n", "evidence": "predictive"}
    some = eh.audit(pl.DataFrame(rows), groups=["a", "b"], **asked)
    says(some, "All 6 rows are read", "260 people", "The groups compared have 200 people.")
    says(eh.audit(pl.DataFrame(rows), **asked), "All 6 rows are used")


@pytest.mark.parametrize(("size", "group"), [(-0.25, "white"), (0.25, "black")])
def test_the_other_error_says_who_suffers_it_more(size, group):
    findings = audited(0.1, 0.3)
    other = replace(findings.gaps[1], estimate=size, low=size - 0.02, high=size + 0.02, shown=True)
    says(replace(findings, gaps=(findings.gaps[0], other)), f"missed more often for {group}")
    assert "more often" not in " ".join(FirstPage.of(findings).other_error)


@pytest.mark.parametrize(
    ("risks", "shift", "expected"),
    [
        ((0.3, 0.5), 0.10, "would not"),
        ((0.3, 0.5), 0.15, "could"),
        ((0.01, 0.04), 0.01, "would not"),
        ((0.01, 0.04), 0.028, "could"),
        ((0.3, 0.3), 0.03, "would not"),
        ((0.1, 0.1), 0.03, "could"),
    ],
)
def test_a_hidden_cause_is_weighed_in_points_on_the_first_page(risks, shift, expected):
    lead = {"group": "black", "error": "false_positive"}
    entry = Sensitivity("group", 1.71, "By a factor of 1.71.", shifts={"age": -shift}, **lead)
    findings = audited(*risks, size=1e5)
    findings = replace(findings, sensitivity=(entry,))
    first = part(findings, "<header", "</header>")
    assert f"as much as age does ({100 * shift:.1f} points) {expected} overturn" in first
    assert "1.71" not in first
    assert "1.71" in audit_page(findings)


def test_bounds_are_not_called_within():
    findings = made_up({"a": 0.15, "b": 0.6}, "bounded")
    says(findings, "b between 48.6% and 71.3%", "between +")
    assert "within" not in part(findings, 'id="risks"', "</section>")


def test_statements_claim_no_more_than_is_known():
    assert on_verdict(f.TotalEffect("race")).startswith("If the assumptions hold, race, or some")
    obstacle, remedy = on_obstacle(f.OutcomesHidden("armed"))
    assert obstacle.startswith("Nobody knows armed for those who were not examined")
    assert remedy.startswith("Where that is lawful")


def test_the_small_print_says_what_it_qualifies():
    findings = audited(0.3, 0.3, gap={"p_value": 0.9})
    says(findings, "The main verdict assumes", "a ratio of 1.25; exceeding either fails")
    assert "no gap detected" in part(findings, 'id="gaps"', "</section>")


@pytest.mark.parametrize(
    ("risks", "size"),
    [
        ({"a": 0.3, "b": 0.15, "c": 0.5}, 5000),
        ({"a": 0.3, "b": 0.265, "c": 0.355, "d": 0.34}, [2e4, 2e4, 2e4, 300]),
        ({"a": 0.3, "b": 0.31, "c": 0.385, "d": 0.35}, [2e4, 2e4, 2e4, 2e4]),
        ({"a": 0.3, "b": 0.27, "c": 0.335, "d": 0.35}, [1e5, 1e5, 1e5, 1000]),
    ],
)
def test_the_checks_are_about_the_gap_that_the_report_leads_with(risks, size):
    findings = made_up(risks, size=size)
    pairs = [
        PairVerdict(p.group, p.other, p.error, p.verdict, f.Inside(), p.low, p.high, p.shown)
        for p in findings.pairs
    ]
    pair, gap = (
        leading_pair(Judgement.of(pairs, findings.standard, "a")),
        focus.leading_gap(findings),
    )
    assert ({pair.group, pair.other}, pair.error) == ({gap.group, "a"}, gap.error)
