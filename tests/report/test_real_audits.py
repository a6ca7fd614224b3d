"""Audits as users make them, from the call to the text and the page."""

import re
from dataclasses import replace

import polars as pl
import pytest

import evenhand as eh
from evenhand.api.examples import audit_as_asked, example
from evenhand.api.result import Audit, load_audit
from evenhand.report.finding import FirstPage
from evenhand.report.terminal import summary
from tests.support.shared import shared


def test_compas_fits_a_screen_and_shows_the_published_rates(tmp_path):
    audit = eh.audit(
        shared("data/compas.csv"),
        group="race",
        outcome="two_year_recid",
        decision="score_text != Low",
        evidence="predictive",
        confounders=["sex", "age_cat"],
        reference="Caucasian",
    )
    lines = summary(audit, 100).splitlines()
    assert len(lines) <= 29
    rows = [line.split() for line in lines if re.match("(African-American|Caucasian) ", line)]
    published = [349 / 1488, 461 / 966], [805 / 1795, 532 / 1901]
    assert [row[3:5] for row in rows] == [[f"{rate:.1%}" for rate in own] for own in published]
    # Where the table has no room for them, they are said in words.
    narrow = " ".join(summary(replace(audit, notes=()), 80).split())
    assert "44.8% for African-American, against 23.5% for Caucasian" in narrow
    first = " ".join(FirstPage.of(audit).others)
    assert "Too small to judge: Native American (18 people) and Asian (32 people)." in first
    assert "Native American has the widest estimated gap" in first
    assert "uncertain after allowing for 15 comparisons" in audit.to_html()
    # A forecast's only false positives are the seen ones.
    assert not re.search("(?<!seen )false-positive", audit.to_html().lower())
    assert "SHA-256" in audit.to_html()
    assert "Medium (1,914) and High (1,403)" in audit.to_html()
    assert ("score_text", "adverse", 3317) in audit.table("columns")[
        "name", "side", "people"
    ].rows()
    audit.save(tmp_path / "audit.json")
    assert load_audit(tmp_path / "audit.json").to_dict() == audit.to_dict()


def test_redlining_does_not_pass_unseen():
    loans = pl.DataFrame(
        {
            "race": ["white", "black"] * 2,
            "area": ["north", "north", "south", "south"],
            "refused": [0, 0, 1, 1],
            "n": [90_000, 10_000, 5_000, 15_000],
        }
    )
    audit = eh.audit(
        loans,
        group="race",
        decision="refused",
        evidence="predictive",
        confounders=["area"],
        counts="n",
        labels={"decision": "refused a loan"},
    )
    text = " ".join(summary(audit, 100).split())
    assert text.startswith("SATISFIED ON A CONDITION")
    assert "only if area is excused; otherwise it fails" in text
    assert "being refused a loan is 60.0% for black, against 5.3% for white" in text


@pytest.mark.parametrize(
    ("name", "phrases"),
    [
        (
            "adjusted-witness",
            [
                "17.0%, whatever the race",
                "+7.0 runs through witness",
                "-7.0 comes directly from race",
            ],
        ),
        ("diagnostic-evidence", ["No arrow out of race carries any gap"]),
        ("reluctant-witness", ["56.0 points"]),
    ],
)
def test_the_page_of_a_case_tells_its_point(name, phrases):
    page = Audit.of(audit_as_asked(example(name), explain=True)).to_html()
    assert [phrase for phrase in phrases if phrase not in page] == []
