import re
import subprocess
import sys
from dataclasses import replace

import pytest
from rich.cells import cell_len

from evenhand.report.terminal import summary
from tests.report.made_up import FOREIGN, HOSTILE, LONG, in_full, made_up, many


def said(findings):
    return " ".join(summary(findings, 100).split())


def test_it_leads_with_who_is_at_what_risk():
    assert said(made_up({"white": 0.1, "black": 0.3})).startswith(
        "VIOLATED: causal equal protection by race. There is a gap, beyond the tolerance. "
        'For people without "guilty = yes", the risk of getting "convicted = yes" is 30.0% '
        "if their race is black, against 10.0% if it is white. "
        "The gap is +20.0 points (95% interval 18.5 to 21.5)."
    )


def test_a_violation_is_told_against_the_reference():
    assert "is c, against 30.0% if it is a." in said(made_up({"a": 0.3, "b": 0.15, "c": 0.5}))
    text = said(made_up({"a": 0.3, "b": 0.27, "c": 0.35}, size=2e4))
    assert "35.0% if their race is c, against 30.0% if it is a." in text
    assert "another pair: the false-positive risk of c is above that of b (35.0% against 27" in text


def test_a_handful_of_people_does_not_lead_an_inconclusive_audit():
    text = said(made_up({"a": 0.2, "b": 0.24, "few": 0.4}, size=[900, 900, 5]))
    assert "24.0% if their race is b, against 20.0% if it is a" in text


def test_a_row_has_the_risk_the_seen_rate_and_the_gap():
    assert "black 30.0% 27.0% +20.0 (18.5 to 21.5) violated" in said(
        made_up({"white": 0.1, "black": 0.3})
    )


def test_rows_left_out_the_adverse_side_and_the_tolerance_are_stated():
    text = said(made_up({"a": 0.1, "b": 0.1}, tolerance=0.02))
    for expected in ("10,000 of 10,012 rows", "12 with no group", "2 points and a ratio of 1.25"):
        assert expected in text
    assert 'getting "convicted = yes"' in text


def test_a_tiny_exact_gap_is_not_rounded_away():
    text = said(made_up({"a": 0.1, "b": 0.1000003}, "exact"))
    assert "10.00003% if their race is b, against 10.00000%" in text
    assert "interval" not in text


def test_bounds_are_never_shown_as_an_estimate():
    text = said(made_up({"a": 0.15, "b": 0.6}, "bounded"))
    assert "is between 48.6% and 71.3% if their race is b" in text
    assert "60.0%" not in text


def test_seen_rates_alone_claim_no_risk():
    text = said(made_up({"a": 0.1, "b": 0.3}, "observed"))
    assert text.startswith("INCONCLUSIVE")
    assert "27.0% for race = b, against 9.0% for race = a" in text
    assert "risk" not in text.lower()


def test_a_group_without_people_is_not_estimable():
    text = said(made_up({"a": 0.1, "b": 0.1, "c": 0.1}, size=[900, 900, 0]))
    assert "c not estimable" in text
    assert "whatever the race" not in text


def test_an_inconclusive_audit_gives_its_own_reason():
    findings = replace(made_up({"a": 0.1, "b": 0.3}), verdict="inconclusive", reason="It is moot.")
    assert "It is moot." in said(findings)


def test_of_thirty_groups_the_violations_come_first():
    lines = summary(many(30), 100).splitlines()
    rows = [line.split()[1] for line in lines if re.match(r"group \d+  ", line)]
    assert rows == ["0", "29", "28", "27", "26", "25", "24", "23"]
    assert "and 22 more groups" in lines


@pytest.mark.parametrize("basis", ["exact", "simulated", "estimated", "bounded", "observed"])
@pytest.mark.parametrize("width", [80, 100])
def test_it_fits_thirty_lines_and_counts_the_cautions_that_it_cuts(basis, width):
    findings = in_full(made_up(dict.fromkeys(LONG, 0.15) | {"b": 0.5}, basis))
    notes = tuple(f"Note {index} {'is long ' * 20}." for index in range(40))
    text = summary(replace(findings, notes=notes), width)
    assert len(text.splitlines()) < 30
    cut = int(re.search(r"The report has (\d+) (more )?cautions", " ".join(text.split()))[1])
    assert cut + sum(map(text.count, ["Note", "graph check", "obstacle"])) == 42


def test_even_an_absurd_name_fits_thirty_lines():
    assert len(summary(made_up({"a": 0.1, "b " * 3000: 0.3}), 80).splitlines()) < 30


@pytest.mark.parametrize("width", [40, 80, 100])
def test_any_label_stays_text_within_the_width(width):
    for labels in HOSTILE, FOREIGN, LONG:
        risks = {label: 0.1 * index for index, label in enumerate(labels, 1)}
        text = summary(in_full(made_up(risks), labels[0]), width)
        assert max(map(cell_len, text.splitlines())) <= width
        assert "\x1b" not in text
    assert HOSTILE[1] in summary(made_up({"a": 0.1, HOSTILE[1]: 0.3}), width)


def test_the_result_imports_nothing_heavy():
    code = "import sys, evenhand.api.result; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"matplotlib", "jinja2", "pydantic", "pygraphviz", "scipy", "rich"} & set(loaded)
