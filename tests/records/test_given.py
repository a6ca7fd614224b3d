"""What is given of a model, against the enumeration of its joint."""

from itertools import product

import numpy as np
import pytest

import evenhand as eh
from evenhand.errors import OptionError
from evenhand.model import FactFinder, Table
from tests.support.shared import shared

NODES = {
    "race": Table(0.4),
    "guilty": Table(0.3),
    "other": Table(0.2),
    # It ties the group to a cause of the evidence, though no arrow leads from one to the other.
    "sound": Table(
        {"no": {"no": 0.9, "yes": 0.5}, "yes": {"no": 0.1, "yes": 0.8}}, parents=["race", "other"]
    ),
    "trace": Table(
        {"no": {"no": 0.05, "yes": 0.6}, "yes": {"no": 0.7, "yes": 0.9}},
        parents=["guilty", "other"],
    ),
    "convicted": FactFinder("guilty", evidence=["trace"], standard=0.6),
}
QUESTION = {"group": "race", "outcome": "guilty", "decision": "convicted"}


def enumerated():
    """P(convicted | do(race, guilty), sound), for a fact-finder who knows that all is sound."""
    tables = {name: node.table for name, node in eh.Model(NODES).nodes.items()}
    rest = np.zeros((2, 2, 2))
    for race, guilty, other, trace in product((0, 1), repeat=4):
        weight = tables["other"][other] * tables["sound"][race, other, 1]
        rest[race, guilty, trace] += weight * tables["trace"][guilty, other, trace]
    joint = np.einsum("r,g,rgt->gt", tables["race"], tables["guilty"], rest)
    return rest @ (joint[1] / joint.sum(axis=0) > 0.45) / rest.sum(axis=-1)


def test_a_fact_finder_reasons_under_what_is_given():
    # The trace makes guilt 66% likely, but 39% where the other cause is known to be there.
    model = eh.Model(NODES)
    assert model.query("convicted", do="trace")[1, 1] == 1
    assert model.query("convicted", do="trace", given="other")[1, 1] == 0


def test_query_and_audit_agree_with_enumeration():
    model, do = (
        eh.Model(NODES | {"convicted": FactFinder("guilty", evidence=["trace"], standard=0.45)}),
        ["race", "guilty"],
    )
    truth = enumerated()
    assert model.query("convicted", do, given="sound")[..., 1] == pytest.approx(truth)
    simulated = model.query("convicted", do, given="sound", draws=100_000)
    assert simulated[..., 1] == pytest.approx(truth, abs=0.01)
    found = eh.audit(model, **QUESTION, given="sound = yes", reference="no", explain=True)
    assert [it.estimate for it in found.risks] == pytest.approx([*truth[:, 0], *1 - truth[:, 1]])
    assert found.gaps[0].estimate == pytest.approx(truth[1, 0] - truth[0, 0])
    assert sum(found.gaps[0].channels.values()) == pytest.approx(found.gaps[0].estimate)
    assert (found.verdict, eh.audit(model, **QUESTION).verdict) == ("violated", "satisfied")
    assert "It is given that sound = yes" in str(found)


def test_a_query_may_be_given_a_verdict():
    model = eh.Model(NODES)
    after_verdict = model.query("guilty", given="convicted")
    assert after_verdict == pytest.approx(model.query("guilty", given="trace"))


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (["sound = yes", "sound = no"], "nobody has"),
        ("guilty = no", "use `selected`"),
        ("convicted", "use `selected`"),
        ("sond", "sound"),
        ("echo", "once the group and the outcome are set"),
    ],
)
def test_what_cannot_be_given_is_refused(given, message):
    model = eh.Model(NODES | {"echo": Table({"no": 0.0, "yes": 1.0}, parents="guilty")})
    with pytest.raises(OptionError, match=message):
        eh.audit(model, **QUESTION, given=given)


def test_the_constraint_of_a_scenario_network():
    network = eh.load_model(shared("data/networks/scenario_MG.net"))
    evidence = [name for name in network.nodes if name.startswith("E_")]
    finder = FactFinder("stealing_1_0 = 1", evidence=evidence, standard=0.9)
    model = eh.Model(network.mechanisms | {"convicted": finder})
    question = {"group": "motive_1_0", "outcome": "stealing_1_0", "decision": "convicted"}
    wrongful = [
        eh.audit(model, **question, given=given).risks[1].estimate
        for given in (None, "constraint != NA")
    ]
    assert wrongful == pytest.approx([0.293, 0.194], abs=0.0005)
