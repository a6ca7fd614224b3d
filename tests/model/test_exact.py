"""The exact engine against enumeration, and against pyAgrum with the arcs cut."""

import gzip
import itertools

import networkx as nx
import numpy as np
import pytest

from evenhand.api.complaint import complaint
from evenhand.api.examples import example
from evenhand.errors import EvenhandError, LimitError
from evenhand.model import Logistic, Model, Table, load_model
from tests.model.brute import audit, chance, flip, random_model, risks, shapley
from tests.support.shared import shared


def close(value):
    return pytest.approx(value, abs=1e-11)


@pytest.mark.parametrize("seed", range(12))
def test_query_equals_enumeration(seed):
    model = random_model(seed)
    target, *do = np.random.default_rng(seed).permutation(list(model.nodes))[: 1 + seed % 4]
    found = model.query(target, do=do)
    assert found.shape == tuple(len(model.states[name]) for name in (*do, target))
    for *setting, state in np.ndindex(found.shape):
        expected = chance(model, {target: state}, do=dict(zip(do, setting, strict=True)))
        assert found[*setting, state] == close(expected)


@pytest.mark.parametrize("seed", range(15))
def test_audit_equals_enumeration(seed):
    model = random_model(seed)
    selected = {"w": 1} if seed % 2 else {}
    findings = audit(model, reference="0", selected=selected, explain=True)
    groups = range(len(model.states["a"]))
    heads = [head for head in model.graph.dag.children["a"] if head != "y"]
    for y, error, sign in ((0, "false_positive", 1), (1, "false_negative", -1)):
        wrong = {"c": 1 - y}
        risk = [chance(model, wrong, do={"a": a, "y": y}) for a in groups]
        actual = [chance(model, wrong, {"y": y}, do={"a": a}) for a in groups]
        seen = [chance(model, wrong, {"a": a, "y": y} | selected) for a in groups]
        assert risks(findings, error) == close(risk)
        assert risks(findings, error, "observed") == close(seen)
        for a, gap in enumerate((g for g in findings.gaps if g.error == error), start=1):
            r, m, s = (values[a] - values[0] for values in (risk, actual, seen))
            assert gap.parts == close({"unmediated": r, "composition": m - r, "confounding": s - m})
            shares = shapley(model, heads, a, 0, y)
            assert gap.channels == close({head: sign * share for head, share in shares.items()})


@pytest.mark.parametrize("seed", range(10))
def test_flips_and_complaints_equal_enumeration(seed):
    model = random_model(seed, extra=("u", "v"), density=0.8)
    for a, row in enumerate(audit(model, reference="0").flips, start=1):
        assert row.probability == close(flip(model, {"a": a}, {"a": 0}))
        assert row.probability_if_innocent == close(flip(model, {"a": a, "y": 0}, {"a": 0, "y": 0}))
    known = {"a": 1, "u": 0, "c": 1}
    heard = complaint(model, group="a", outcome="y", decision="c", known=known, other=0)
    assert heard.plain.differs.estimate == close(flip(model, {}, {"a": 0}, known))
    assert heard.plain.to_adverse.estimate == 0
    assert heard.if_innocent.differs.estimate == close(
        flip(model, {"y": 0, "a": 1}, {"a": 0, "y": 0}, known)
    )


@pytest.mark.parametrize("seed", range(10))
def test_intersections_equal_enumeration(seed):
    model = random_model(seed)
    findings = audit(model, group=["a", "u"], explain=True)
    cells = list(itertools.product(*(range(len(model.states[name])) for name in "au")))
    assert findings.subject.groups == tuple(f"{a} & {u}" for a, u in cells)
    expected = [chance(model, {"c": 1}, do={"a": a, "u": u, "y": 0}) for a, u in cells]
    assert risks(findings) == close(expected)
    assert (findings.verdict == "satisfied") == (np.ptp(expected) < 1e-12)
    for gap in findings.gaps:
        assert sum(gap.channels.values()) == close(gap.estimate)
    largest = max(cells, key=lambda cell: chance(model, dict(zip("au", cell, strict=True))))
    assert findings.subject.reference == "{} & {}".format(*largest)


def test_many_channels_are_sampled_and_still_sum_to_the_gap():
    traits = {f"x{i}": Logistic({"a": 0.2 * i - 0.5}) for i in range(8)}
    decision = Logistic(dict.fromkeys(traits, 0.4) | {"y": 1}, intercept=-2)
    findings = audit(
        Model({"a": Table(0.4), "y": Table(0.3), **traits, "c": decision}), explain=True
    )
    assert sum(findings.gaps[0].channels.values()) == close(findings.gaps[0].estimate)
    assert any("sampled" in note for note in findings.notes)


def test_an_arrow_that_changes_nothing_is_no_path():
    same = {"no": 0.1, "yes": 0.8}
    decision = Table({"no": same, "yes": same}, parents=["a", "y"])
    model = Model({"a": Table(0.4), "y": Table(0.3), "c": decision})
    findings = audit(model, objectionable=(("a", "c"),), explain=True)
    assert set(findings.principles.values()) == {"satisfied"}
    assert findings.gaps[0].channels == {"c": 0}
    assert "a -> c" in findings.notes[0]


def test_a_group_with_no_innocent_member_has_a_risk_but_no_seen_rate():
    guilt, verdict = (Table({0: p, 1: 1}, parents=on) for p, on in ((0.2, "a"), (0.1, "y")))
    findings = audit(Model({"a": Table(0.4), "y": guilt, "c": verdict}))
    assert risks(findings) == close([0.1, 0.1])
    assert risks(findings, field="observed") == [close(0.1), None]
    assert findings.gaps[0].parts["composition"] is None
    assert findings.principles["classification_parity"] == "inconclusive"


def test_an_outcome_of_three_states_needs_both_sides_named():
    model = random_model(3, density=1)
    three = next(name for name in "uvw" if len(model.states[name]) == 3)
    for options in ({"outcome": three}, {"outcome": f"{three} = 2"}):
        with pytest.raises(EvenhandError, match="one guilty state and one innocent"):
            audit(model, **options)
    findings = audit(model, outcome=f"{three} = 2", innocent="1")
    assert risks(findings)[0] == close(chance(model, {"c": 1}, do={"a": 0, three: 1}))
    assert risks(findings, "false_negative")[0] == close(
        chance(model, {"c": 0}, do={"a": 0, three: 2})
    )


def test_any_trait_can_stand_as_the_group():
    findings = audit(example("match-read-as-profile"), "size_ten", "guilty", "convicted")
    assert risks(findings) == close([0.1, 0.8])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"group": "rase"}, "Did you mean 'race'"),
        ({"outcome": None}, "name the outcome"),
        ({"outcome": "convicted"}, "must differ"),
        ({"decision": "convicted in no,yes"}, "not for all"),
        ({"reference": "blak"}, "Did you mean 'black'"),
        ({"groups": ("white",)}, "compares 2"),
        ({"selected": {"witness": "maybe"}}, "no 'witness' state"),
        ({"objectionable": (("race", "convicted"),)}, "not in the graph"),
        ({"draws": 0}, "whole number from 1"),
        ({"seed": -1}, "seed"),
    ],
)
def test_bad_questions(options, message):
    asked = {"group": "race", "outcome": "guilty", "decision": "convicted"} | options
    with pytest.raises(EvenhandError, match=message):
        audit(example("biased-witness"), **asked)


@pytest.mark.parametrize(
    ("known", "message"),
    [
        ({"witness": "yes"}, "own group"),
        (["race = black", "witness", "guilty = no"], "nobody has"),
        ({"race": "black", "witnes": "yes"}, "Did you mean"),
    ],
)
def test_bad_complaints(known, message):
    model = example("reluctant-witness")
    with pytest.raises(EvenhandError, match=message):
        complaint(model, group="race", outcome="guilty", decision="convicted", known=known)


def lattice(side):
    def cell(row, column):
        above = [f"{r},{c}" for r, c in ((row - 1, column), (row, column - 1)) if min(r, c) >= 0]
        return Logistic(dict.fromkeys(above, 2), intercept=-2)

    return Model({f"{r},{c}": cell(r, c) for r in range(side) for c in range(side)})


def test_a_model_too_dense_is_foreseen():
    model = lattice(26)
    with pytest.raises(LimitError, match="draws"):
        model.query("25,25")
    findings = audit(model, "25,24", "24,25", "25,25", draws=2000, reference="no")
    assert (findings.basis, findings.verdict) == ("exact", "violated")
    assert "flips" in findings.notes[0]


def test_a_twin_network_too_large_is_simulated_beside_exact_risks():
    traits = {f"x{i}": Logistic({"a": 1}) for i in range(12)}
    decision = Logistic(dict.fromkeys(traits, 0.3), intercept=-2)
    findings = audit(
        Model({"a": Table(0.4), "y": Table(0.3), **traits, "c": decision}), draws=20_000
    )
    row = findings.flips[0]
    # Every step is monotone, so the flips are the gap.
    assert findings.basis == "exact"
    assert 0 < abs(row.probability - findings.gaps[0].estimate) < 4 * row.standard_error


def test_a_long_chain_does_not_recurse():
    step = {"no": 0.25, "yes": 0.5}
    links = {f"n{i}": Table(step, parents=f"n{i - 1}") for i in range(1, 1500)}
    assert Model({"n0": Table(0.5), **links}).query("n1499", do=["n0"])[:, 1] == close(1 / 3)


@pytest.mark.parametrize("name", ["asia", "insurance", "alarm", "hepar2", "andes", "pigs", "link"])
def test_public_networks_against_pyagrum(name, tmp_path):
    agrum = pytest.importorskip("pyagrum")
    path = shared(f"data/networks/{name}.bif.gz")
    (tmp_path / "plain.bif").write_bytes(gzip.decompress(path.read_bytes()))
    model, network = load_model(path), agrum.loadBN(str(tmp_path / "plain.bif"))
    dag = nx.DiGraph(model.graph.arrows)
    target = max(dag, key=lambda node: len(nx.ancestors(dag, node)))
    above = nx.ancestors(dag, target)
    do = [[node for node in model.graph.order if node in above][i] for i in (len(above) // 2, -1)]
    for node in do:
        for parent in list(network.parents(node)):
            network.eraseArc(parent, network.idFromName(node))
        network.cpt(node).fillWith(1).normalize()
    found = model.query(target, do=do)
    for setting in np.ndindex(found.shape[:-1]):
        evidence = dict(zip(do, setting, strict=True))
        expected = agrum.getPosterior(network, target=target, evs=evidence).toarray()
        assert found[setting] == pytest.approx(expected, abs=1e-6)
