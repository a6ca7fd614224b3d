import itertools

import numpy as np
import pytest

from evenhand.api.examples import audit_as_asked, example
from evenhand.api.repairing import repair
from evenhand.errors import EvenhandError
from evenhand.model import Model, Table, load_model
from tests.model.brute import audit, chance, random_model


def repaired(name, **options):
    model = example(name)
    asked = model.about.question
    names = {"group": [asked.group], "outcome": asked.outcome, "decision": asked.decision}
    return repair(model, **names | {"use_group": True} | options)


@pytest.mark.parametrize("suffix", [".yaml", ".bif"])
def test_the_repaired_witness_audits_as_satisfied(suffix, tmp_path):
    model = repaired("biased-witness")
    model.save(tmp_path / f"court{suffix}")
    for each in (model, load_model(tmp_path / f"court{suffix}")):
        assert audit(each, "race", "guilty", "convicted").verdict == "satisfied"


def test_the_account_of_the_witness():
    account = repaired("biased-witness").account
    # The groups' two curves of true against false positives cross at (2/11, 9/11).
    assert list(account.rule.values()) == pytest.approx([1 / 11, 1, 0, 10 / 11])
    assert (account.before.cost, account.after.cost) == pytest.approx((0.21226, 2 / 11), abs=1e-4)
    assert account.needs_chance
    assert account.without_chance.cost == pytest.approx(0.187)
    weights = {(w.evidence, w.group): (w.before, w.after) for w in account.weights}
    assert weights["race", "black"] == pytest.approx((0, -1 / 11))
    assert weights["witness", "white"] == pytest.approx((0.7, 10 / 11))
    assert "unlawful" in str(repaired("biased-witness"))


def test_a_useless_rule_is_called_so():
    assert "useless: it decides against nobody" in repr(repaired("biased-witness", use_group=False))


def test_an_allowed_gap_is_used_and_not_passed():
    model = repaired("biased-witness", max_gap=0.03)
    assert model.account.after.gap("false_positive") == pytest.approx(0.03)
    assert audit(model, "race", "guilty", "convicted", tolerance=0.03).verdict == "satisfied"


def test_nobody_is_convicted_without_a_trial():
    model = repaired("biased-jury-and-prosecutor", selected={"tried": "yes"}, false_negative_cost=9)
    assert model.query("convicted", do=["tried"])[0, 1] == 0
    assert audit_as_asked(model).verdict == "satisfied"


def test_a_structural_group_is_repaired():
    model = repaired("structural-group-on-decision", use_group=False, false_negative_cost=2)
    assert audit_as_asked(model).verdict == "satisfied"
    assert list(model.account.rule.values()) == [0, 1]


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("use_group", [False, True])
def test_against_exhaustive_search(seed, use_group):
    model = random_model(seed, extra=("u", "v"), density=1)
    options = {"group": ["a"], "outcome": "y", "decision": "c", "use_group": use_group}
    options |= {"features": ["u"] if use_group else ["u", "v"], "false_negative_cost": 1.5}
    loose = repair(model, **options, max_gap=0.1, error="false_positive").account
    shape = [len(model.states[name]) for name in loose.inputs]
    cells = [dict(zip(loose.inputs, cell, strict=True)) for cell in np.ndindex(*shape)]
    groups = range(len(model.states["a"]))
    exposure = np.array([[chance(model, c, do={"a": a, "y": 0}) for c in cells] for a in groups])
    stakes = np.array([[chance(model, c | {"y": y}) for c in cells] for y in (0, 1)])
    rules = np.array(list(itertools.product((0, 1), repeat=len(cells))))
    costs = rules @ stakes[0] + 1.5 * (1 - rules) @ stakes[1]
    meets = np.ptp(rules @ exposure.T, axis=1) <= 0.1
    assert loose.without_chance.cost == pytest.approx(costs[meets].min())
    assert loose.unconstrained.cost == pytest.approx(costs.min())
    assert costs.min() - 1e-12 <= loose.after.cost <= costs[meets].min() + 1e-12
    assert audit(repair(model, **options)).verdict == "satisfied"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"use_group": None}, "use_group"),
        ({"use_group": False, "features": ["race"]}, "names the group"),
        ({"features": ["guilty"]}, "without the outcome"),
        ({"features": ["witnes"]}, "Did you mean"),
        ({"false_positive_cost": -1}, "above 0"),
        ({"max_gap": 5}, "max_gap"),
    ],
)
def test_bad_repairs(options, message):
    with pytest.raises(EvenhandError, match=message):
        repaired("biased-witness", **options)


def test_a_decision_that_causes_the_outcome_is_refused():
    link = {"no": 0.2, "yes": 0.6}
    model = Model({"a": Table(0.5), "c": Table(link, parents="a"), "y": Table(link, parents="c")})
    with pytest.raises(EvenhandError, match="influences 'y'"):
        repair(model, group=["a"], outcome="y", decision="c", use_group=True)
