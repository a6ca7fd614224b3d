"""What the first page and the summary say, for each kind of finding."""

import html
import re
from dataclasses import replace

import pytest

from evenhand.report.appendix.columns import readings
from evenhand.report.finding import FirstPage
from evenhand.report.frames import frame
from evenhand.report.page import audit_page
from evenhand.report.terminal import summary
from evenhand.schema.audit import Lack, Observed, Share, Turn
from evenhand.schema.columns import ColumnReading, Side, ValueCount
from tests.report.made_up import in_full, made_up

LABELS = {
    "decision": "denied a loan",
    "favourable": "approved",
    "innocent": "would have repaid",
    "guilty": "would have defaulted",
    "people": "applicants",
    "group": "ethnicity",
    "system": "the credit model",
}


def audited(reference, other, size=5000, gap=(), pair=(), **subject):
    """Two groups, with changes to the false-positive gap, its pair and the subject."""
    found = made_up({"white": reference, "black": other}, size=size)
    risks = {"risk": other, "reference_risk": reference}
    return replace(
        found,
        subject=replace(found.subject, **{"forecast": False} | subject),
        gaps=(replace(found.gaps[0], **risks | dict(gap)), *found.gaps[1:]),
        pairs=(replace(found.pairs[0], **dict(pair)), *found.pairs[1:]),
    )


def line(group, adverse, **more):
    rates = (Share(rate, rate - 0.01, rate + 0.01) for rate in (adverse, 1 - adverse))
    return replace(Observed("race", group, 500, *rates, *[None] * 5), **more)


def text_of(markup):
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", markup)).split())


def part(findings, start, end):
    return text_of(audit_page(findings).partition(start)[2].partition(end)[0])


def says(findings, *phrases):
    """The first page and the summary both hold these phrases, in this order."""
    for text in part(findings, "<header", "</header>"), " ".join(summary(findings, 100).split()):
        assert re.search(".*".join(map(re.escape, phrases)), text), text


def test_it_speaks_in_the_users_words_and_still_names_the_adverse_side():
    says(
        audited(0.1, 0.3, labels=LABELS),
        "For applicants who would have repaid, the risk of being denied a loan is 30.0% if their "
        "ethnicity is black, against 10.0% if it is white.",
        "For applicants who would have defaulted, the risk of being approved",
        "Find out what the credit model relies on",
        'The adverse decision is "convicted = yes"',
    )


def test_it_says_what_is_excused_and_what_is_not():
    findings = audited(0.1, 0.3, confounders=("age",), predictors=("income",))
    says(findings, "Excused: age.", "Not excused: income.")
    says(findings, "not a legal ruling")


def test_an_audit_saved_without_roles_takes_them_from_its_graph():
    findings = audited(0.1, 0.3, forecast=None)
    how = replace(findings.identification, columns=("age", "witness"))
    says(replace(findings, identification=how), "Excused: age.", "Not excused: witness.")


def test_a_forecast_has_one_rate_which_is_not_called_an_error():
    findings = audited(0.1, 0.3, forecast=True, confounders=("age",))
    says(findings, 'The adjusted rate of getting "convicted = yes" is 30.0%', "Adjusted rate of")
    page = audit_page(findings)
    assert "False positives (" not in page + summary(findings)
    assert "False negatives (" not in page + summary(findings)
    assert "black 30.0% 28.7 to 31.3 27.0% 30.0% +20.0" in part(
        findings, 'id="risks"', "</section>"
    )


def test_a_pass_shows_the_raw_rates_and_what_it_turns_on_beside_the_verdict():
    findings = replace(
        audited(0.3, 0.3, size=1e5, forecast=True, confounders=("area",)),
        observed=(line("white", 0.05), line("black", 0.55, four_fifths="not met")),
        turns_on=(
            Turn("confounder", "area", "violated", 0.5),
            Turn("evidence", "diagnostic", "inconclusive", None),
        ),
    )
    phrases = (
        "Satisfied only if area is excused; otherwise it fails, with a gap of +50.0 points.",
        "55.0% for black, against 5.0% for white",
        "not met for black",
        "If area were not excused, the verdict would be violated, with a gap of +50.0 points",
        "(diagnostic evidence), the verdict would be inconclusive",
    )
    says(findings, *phrases, "Do not rely on this pass")
    box = part(findings, 'class="finding', "</div>")
    assert all(phrase in box for phrase in phrases)


def test_confounders_that_matter_only_together_are_named_together():
    findings = audited(0.3, 0.3, size=1e5, confounders=("a", "b"))
    turn = Turn("confounder", "a & b", "violated", None)
    says(replace(findings, turns_on=(turn,)), "If a and b were not excused", "excusing a and b,")


def test_the_two_readings_of_blanks_are_told_apart():
    turns = tuple(Turn("blanks", "age", "violated", None, reading=it) for it in ("level", "lost"))
    findings = replace(audited(0.3, 0.35), turns_on=turns)
    says(findings, "saw the blanks in age", "saw values that are now blank in age")


def test_a_pass_names_the_group_whose_raw_rate_stands_out():
    findings = made_up({"white": 0.3, "black": 0.31, "asian": 0.3}, size=1e5)
    lines = line("white", 0.05), line("black", 0.06), line("asian", 0.55)
    says(replace(findings, observed=lines), "6.0% for black and 55.0% for asian")


def test_a_sure_gap_of_unsure_size_is_said_first():
    open_pair = {"ground": "few people"}
    says(
        audited(0.3, 0.35, gap={"shown": True}, pair=open_pair),
        "There is a real gap; whether it exceeds 5 points is not known.",
        "Treat the gap (about +5.0 points) as real",
    )
    says(audited(0.3, 0.35, gap={"shown": False}, pair=open_pair), "This is not a pass.")
    doubted = audited(0.3, 0.35, gap={"shown": True}, pair={"ground": "doubted"})
    says(replace(doubted, reason="The graphs disagree."), "not a pass.", "The graphs disagree.")


def test_a_gap_that_is_open_only_as_a_ratio_says_so():
    findings = audited(0.9, 0.932, 2400, labels=LABELS)
    says(
        findings,
        "within the tolerance of 5 points",
        "being approved is 1.47 times as high for white",
    )


def test_a_gap_that_could_be_anything_is_given_no_size():
    finding = FirstPage.of(audited(0.1, 0.1, size=0))
    assert finding.who == ["The records cannot show the gap between black and white."]
    assert "points" not in " ".join(finding.how_sure)


def test_a_gap_that_the_graph_assumes_away_is_not_quoted_as_0():
    findings = audited(0.1, 0.3)
    gaps = tuple(replace(gap, estimate=0, low=0, high=0) for gap in findings.gaps)
    refuted = replace(findings, gaps=gaps, verdict="inconclusive")
    says(refuted, "not a pass", "27.0% for black, against 9.0%", "Add the arrow")


def test_other_groups_are_named_with_their_error():
    findings = made_up({"white": 0.1, "black": 0.4, "asian": 0.3, "other": 0.13})
    assert FirstPage.of(findings).others == [
        "The false-positive gap against white is beyond the tolerance for asian, and more than "
        "chance for other."
    ]


def test_a_gap_that_is_sure_only_among_comparable_people_leads():
    findings = audited(
        0.3, 0.35, 200, {"shown": False}, {"ground": "no overlap"}, confounders=("area",)
    )
    alike = replace(
        findings.gaps[0], estimate=0.07, low=0.06, high=0.08, risk=0.17, reference_risk=0.1
    )
    says(
        replace(
            findings,
            comparable=(replace(alike, shown=True, verdict="violated"),),
            lacking=(Lack("black", "false_positive", "area", "Downtown", 0.12),),
        ),
        "Comparable people face a real gap beyond the tolerance; whether all people do is not",
        "17.0% if their race is black, against 10.0%",
        "+7.0 points (95% interval 6.0 to 8.0), beyond the tolerance",
        "For all people the gap is +5.0",
        "black 17.0% 10.0% +7.0",
        "12.0% of the people have no counterpart in black: those whose area is Downtown",
        "--population comparable",
    )


def test_a_gap_in_its_own_population_quotes_its_own_risks():
    own = {"risk": 0.45, "reference_risk": 0.25}
    findings = audited(0.1, 0.3, gap=own, population="comparable")
    says(findings, "For comparable people", "45.0% if their race is black", "black 45.0% 25.0%")
    says(audited(0.1, 0.3, population="black"), "people like those in black, not for everyone")


def test_the_verdict_says_which_pairs_it_covers():
    findings = made_up({"white": 0.1, "black": 0.3, "asian": 0.1})
    says(findings, "for every pair of groups")
    standard = replace(findings.standard, compare="reference")
    says(replace(findings, standard=standard), "for each group against white")


@pytest.mark.parametrize(
    ("risks", "ground", "phrase"),
    [
        ((0.01, 0.04), "ratio", "being denied a loan is 4.00 times as high for black"),
        ((0.96, 0.99), "complement ratio", "being approved is 4.00 times as high for white"),
    ],
)
def test_a_violation_of_a_ratio_alone_says_of_what(risks, ground, phrase):
    says(audited(*risks, pair={"ground": ground}, labels=LABELS), phrase)


def test_the_ordinary_table_has_the_laws_tests_and_withholds_a_small_group():
    best = {"impact_ratio": Share(1, 1, 1), "four_fifths": "met", "most_favoured": True}
    short = {"impact_ratio": Share(0.7996, 0.7, 0.9), "four_fifths": "not met", "p_value": 0.0123}
    few = Observed("race", "few", 2, *[None] * 7, withheld=True)
    lines = line("white", 0.2, **best), line("black", 0.36, **short), few
    findings = replace(audited(0.1, 0.3), observed=lines)
    assert (
        "black 500 49.9% 64.0% 63.0 to 65.0 0.7996 0.70 to 0.90 0.012 not met "
        "white 500 49.9% 80.0% 79.0 to 81.0 1.000 most favoured met "
        "few 2 0.2% withheld withheld not judged"
    ) in part(findings, 'id="observed"', "</section>")
    assert frame(findings, "observed")["four_fifths"].to_list() == ["met", "not met", None]


def test_a_gap_with_one_route_has_no_second_interval():
    only = {"channels": {"witness": 0.2}, "channels_intervals": {"witness": (0.111, 0.299)}}
    findings = audited(0.1, 0.3, gap=only)
    assert FirstPage.of(findings).carried == ["All of the gap runs through witness."]
    assert "11.1" not in text_of(audit_page(findings))


def test_a_widened_interval_is_named():
    pairs = part(made_up({"a": 0.1, "b": 0.3, "c": 0.1}), 'id="pairs"', "</section>")
    assert len(re.findall(r"\d widened", pairs)) == 2


def test_bounds_claim_no_number_of_people():
    assert "Effective size" in audit_page(in_full(made_up({"a": 0.1, "b": 0.6})))
    assert "Effective size" not in audit_page(in_full(made_up({"a": 0.1, "b": 0.6}, "bounded")))


def test_a_models_story_is_on_the_first_page():
    findings = audited(0.1, 0.3, title="The witness", story="A witness errs.")
    assert re.search("The witness.*A witness errs", part(findings, "<header", "</header>"))


def test_each_value_is_shown_on_its_side():
    sides = (
        Side("adverse", 30, (ValueCount("denied", 30),)),
        Side("not adverse", 70, (ValueCount("paid", 60),), unlisted=2),
    )
    status = ColumnReading("status", "decision", "labels", (ValueCount("", 4),), sides=sides)
    score = ColumnReading(
        "score", "outcome", "number", sides=(Side("adverse", 9, low=5, high=8.5),)
    )
    _, by_side, by_column = readings([status, score])
    assert [row[1:] for row in by_side.rows] == [
        ["adverse", "denied (30)", "30"],
        ["not adverse", "paid (60), and 2 rarer values", "70"],
        ["adverse", "5 to 8.5", "9"],
    ]
    assert by_column.rows[0][1:] == ["labels", "empty cells (4)"]
