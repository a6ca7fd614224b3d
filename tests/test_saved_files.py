"""Files that releases saved, from simulated data. Every later version must open them whole."""

import json
from pathlib import Path

import polars as pl
import pytest

import evenhand as eh

SAVED = Path(__file__).parent / "saved"


def holds(whole, part):
    """Whether everything in `part` is in `whole`, which may have gained fields."""
    if isinstance(part, dict):
        return all(name in whole and holds(whole[name], value) for name, value in part.items())
    if isinstance(part, list):
        return len(whole) == len(part) and all(map(holds, whole, part))
    return whole == part


@pytest.mark.parametrize("path", sorted(SAVED.glob("*.json")), ids=lambda path: path.name)
def test_nothing_is_lost(path):
    opened = eh.load_audit(path) if path.name.startswith("audit") else eh.load_policy(path)
    assert holds(opened.to_dict(), json.loads(path.read_text("utf-8")))
    assert opened.verdict.upper() in str(opened)
    assert "<svg" in opened.to_html()


def test_the_policy_decides_as_it_did():
    people = pl.DataFrame({"sex": ["female", "male"] * 3, "level": [0, 0, 2, 2, 4, 4]})
    decided = eh.load_policy(SAVED / "policy-format-1.json").decide(people)
    assert decided.tolist() == [False, False, True, False, True, True]


def test_the_model_means_what_it_did():
    model = eh.load_model(SAVED / "model-format-1.yaml")
    risks = model.query("convicted", do=["race", "guilty"])[..., 1]
    assert risks.ravel() == pytest.approx([0.17, 0.66, 0.24, 0.73])
    assert model.about.question.objectionable == (("race", "witness"),)


def test_the_specification_asks_what_it_did():
    claims = eh.example("benefits-check").simulate(4000)
    found = eh.audit(claims, spec=SAVED / "spec-0.2.0.yaml")
    saved = eh.load_audit(SAVED / "audit-0.2.0-levels.json")
    assert (found.subject, found.standard) == (saved.subject, saved.standard)
    assert [row.level for row in found.strata] == [row.level for row in saved.strata]
    assert found.gaps[0].estimate == pytest.approx(saved.gaps[0].estimate, abs=0.05)
