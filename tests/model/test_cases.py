"""The paper's cases against figures that were found by enumerating each model."""

import json
from pathlib import Path

import pytest

from evenhand import audit
from evenhand.api.examples import CASES, DEMO, audit_as_asked, example
from evenhand.errors import OptionError
from evenhand.model import load_model
from tests.support.shared import shared

EXPECTED = json.loads(Path(__file__).with_name("expected.json").read_text())


def close(value):
    return pytest.approx(value, abs=1e-9)


def check(findings, expected):
    assert findings.basis == "exact"
    assert [(r.group, r.error, r.estimate, r.observed) for r in findings.risks] == [
        (r["group"], r["error"], close(r["estimate"]), close(r["observed"]))
        for r in expected["risks"]
    ]
    assert findings.gaps[0].parts == close(expected["parts"])
    assert findings.gaps[0].channels == close(expected["channels"])
    assert findings.flips[0].probability == close(expected["flip_probability"])
    assert findings.flips[0].probability_if_innocent == close(
        expected["flip_probability_if_innocent"]
    )
    assert findings.principles == expected["principles"]
    assert findings.verdict == expected["principles"]["causal_equal_protection"]


def test_every_case_is_bundled():
    assert list(CASES) == list(EXPECTED)


@pytest.mark.parametrize("name", CASES)
def test_bundled_case(name):
    check(audit_as_asked(example(name), explain=True), EXPECTED[name])


@pytest.mark.parametrize("name", CASES)
def test_case_as_bif(name):
    expected = EXPECTED[name]
    options = dict(  # noqa: C408
        group=(expected["group"],),
        outcome=expected["outcome"],
        decision=expected["decision"],
        reference=expected["reference"],
        objectionable=tuple(map(tuple, expected["objectionable"])),
        explain=True,
    )
    model = load_model(shared(f"cases/{name}.bif"))
    check(audit(model, **options, selected=expected["selected"]), expected)


@pytest.mark.parametrize(
    ("name", "case"),
    [
        ("predictive-evidence", "(a)"),
        ("diagnostic-evidence", "(b)"),
        ("biased-witness", "(c)"),
        ("adjusted-witness", "(d)"),
    ],
)
def test_the_papers_case_is_named(name, case):
    assert audit_as_asked(example(name)).paper_case.startswith(case)


def test_the_demo_has_every_part_and_two_channels():
    gap = audit_as_asked(example(DEMO), explain=True).gaps[0]
    assert min(gap.parts["unmediated"], gap.parts["confounding"]) > 0.03
    assert min(gap.channels.values()) > 0.015


def test_a_misspelled_example_gets_a_hint():
    with pytest.raises(OptionError, match="Did you mean 'biased-witness'"):
        example("biased-witnes")
