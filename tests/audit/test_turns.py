"""What a verdict turns on, and the yardstick for hidden causes. Each is checked by a new audit."""

import numpy as np
import polars as pl
import pytest
from scipy.special import expit

import evenhand as eh
from evenhand.audits import problem, readings

ASKED = {"group": "a", "decision": "c", "reference": "0"}


def turns(found):
    return {(it.assumption, it.column): it for it in found.turns_on}


def redlining(rows=60_000, copies=1, noise=0, continuous=False):
    """Simulated. The decision reads only the area, which goes with the group."""
    random = np.random.default_rng(0)
    a = random.integers(0, 2, rows)
    area = (random.random(rows) < 0.25 + 0.5 * a).astype(int)
    columns = {f"z{i}": random.normal(size=rows) for i in range(noise)}
    columns = columns if continuous else {name: z > 0 for name, z in columns.items()}
    columns |= {f"area{i}": area for i in range(copies)}
    return pl.DataFrame(columns | {"a": a, "c": random.random(rows) < 0.2 + 0.5 * area})


def forecast(table, **options):
    roles = {"confounders": [it for it in table.columns if it not in ("a", "c", "y")]}
    return eh.audit(table, **ASKED, evidence="predictive", **roles | options)


def test_a_plain_pass_names_the_confounder_that_it_rests_on(monkeypatch):
    table, reads, load = redlining(noise=2), [], problem.load
    monkeypatch.setattr(problem, "load", lambda *given: reads.append(1) or load(*given))
    found = forecast(table)
    assert (found.verdict, found.rivals, len(reads)) == ("satisfied", None, 1)
    (turn,) = found.turns_on
    again = forecast(table, confounders=["z0", "z1"], predictors=["area0"])
    assert (turn.column, turn.verdict, turn.group) == ("area0", "violated", "1")
    assert turn.estimate == pytest.approx(again.gaps[0].estimate)


def test_confounders_that_stand_in_for_each_other_are_tried_together():
    (turn,) = forecast(redlining(copies=2)).turns_on
    assert (turn.column, turn.verdict) == ("area0 & area1", "violated")


def test_among_many_confounders_only_those_that_matter_are_refitted(monkeypatch):
    fitted, answer = [], readings.answer
    monkeypatch.setattr(readings, "answer", lambda *given: fitted.append(1) or answer(*given))
    found = forecast(redlining(12_000, noise=12, continuous=True))
    assert (found.verdict, list(turns(found))) == ("satisfied", [("confounder", "area0")])
    assert len(fitted) == 2


def test_a_pass_that_rests_on_nothing_has_no_turns():
    table = redlining(noise=2).drop("area0").with_columns(pl.col("a").shuffle(1))
    found = forecast(table)
    assert (found.verdict, found.turns_on) == ("satisfied", ())


def test_diagnostic_evidence_declared_predictive():
    # Equal raw rates, from unequal base rates and a harsher reading of one group.
    counts = {0: (4500, 500, 1500, 3500), 1: (5600, 2400, 400, 1600)}
    rows = [(a, i // 2, i % 2, n) for a, own in counts.items() for i, n in enumerate(own)]
    table = pl.DataFrame(rows, schema=["a", "y", "c", "n"], orient="row")
    asked = ASKED | {"outcome": "y", "counts": "n"}
    found = eh.audit(table, **asked, evidence="predictive")
    turn = turns(found)["evidence", "diagnostic"]
    assert (found.verdict, turn.verdict, turn.error) == ("satisfied", "violated", "false_positive")
    assert turn.estimate == pytest.approx(0.3 - 0.1)
    assert not any("classification parity" in fact for fact in found.facts)
    plain = eh.audit(table, **asked, evidence="diagnostic")
    assert plain.turns_on == ()
    assert any("classification parity" in fact for fact in plain.facts)
    explained = eh.audit(table, **asked, evidence="diagnostic", explain=True)
    assert turns(explained)["evidence", "predictive"].verdict == "satisfied"


def test_rival_graphs_name_the_arrows():
    graphs = ["area0 -> {a c}; a -> {c y}", "a -> area0 -> c; a -> {c y}"]
    (turn,) = eh.audit(redlining(), **ASKED, outcome="y", graph=graphs).turns_on
    assert (turn.assumption, turn.column) == ("arrow", "a -> area0 & area0 -> a")
    assert (turn.verdict, turn.estimate) == ("violated", pytest.approx(0.25, abs=0.01))


def test_the_roles_as_given_have_the_gaps_own_interval():
    table = redlining(noise=1)
    table = table.with_columns(table["z0"].scatter(range(0, 60_000, 7), None))
    found = forecast(table, explain=True)
    given = found.rivals.audits[0].gaps[0]
    assert (given.low, given.high) == (found.gaps[0].low, found.gaps[0].high)


def confounded(rows=20_000, effect=1.0):
    random = np.random.default_rng(0)
    town, job = random.integers(0, 2, (2, rows))
    a = (random.random(rows) < expit(2 * town - 1)).astype(int)
    c = random.random(rows) < expit(effect * a + 0.4 * town + job - 1.5)
    return pl.DataFrame({"town": town, "job": job, "a": a, "c": c})


def test_the_yardstick_is_how_far_a_missed_covariate_moves_the_gap():
    table = confounded()
    found = forecast(table, explain=True)
    entry, gap = found.sensitivity[1], found.gaps[0].estimate
    without = {it: forecast(table.drop(it)).gaps[0].estimate - gap for it in ("town", "job")}
    assert entry.shifts == pytest.approx(without)
    assert f"leaving out town moves the gap by {100 * without['town']:.1f}" in entry.statement


def test_the_erasing_strength_is_where_the_curve_reaches_zero():
    entry = forecast(confounded(), explain=True).sensitivity[1]
    curve = [it for it in entry.curve if it.error == "false_positive"]
    crossing = np.interp(0, [-it.low for it in curve], [it.strength for it in curve])
    assert entry.strength < entry.erasing_strength == pytest.approx(crossing, abs=0.02)


def test_a_fragile_finding_is_not_said_to_need_a_factor_of_one():
    table = pl.DataFrame({"a": [0, 0, 1, 1], "c": [0, 1, 0, 1], "n": [500, 500, 446, 554]})
    entry = forecast(table, confounders=[], counts="n").sensitivity[1]
    assert entry.erasing_strength < 1.05
    assert "by under 5% to erase the gap" in entry.statement


def test_no_hidden_cause_of_a_randomized_group_is_weighed():
    found = forecast(confounded().drop("town"), randomized=True, explain=True)
    entry = found.sensitivity[1]
    assert found.verdict == "violated"
    assert (entry.strength, entry.erasing_strength, entry.curve) == (None, None, ())
    assert "by lot" in entry.statement
    assert "by lot" in found.assumptions[0]


@pytest.mark.parametrize("edge", ["town -> a", "a <-> c"])
def test_a_randomized_group_has_no_cause_in_the_graph(edge):
    with pytest.raises(eh.EvenhandError, match="assigned by lot, but the graph has"):
        eh.audit(confounded(), **ASKED, outcome="y", graph=f"a -> {{c y}}; {edge}", randomized=True)


def test_hidden_causes_are_weighed_for_the_gap_that_leads_the_report():
    """Group b lacks overlap, but its gap among comparable people is sure. That of c is not."""
    cells = {("a", 0): (2000, 600), ("a", 1): (2000, 600), ("b", 0): (1000, 420)}
    cells |= {("c", 0): (100, 33), ("c", 1): (100, 33)}
    rows = [(*key, c, it) for key, (n, k) in cells.items() for c, it in ((1, k), (0, n - k))]
    table = pl.DataFrame(rows, schema=["g", "z", "c", "n"], orient="row")
    asked = {"group": "g", "decision": "c", "counts": "n", "evidence": "predictive"}
    audit = eh.audit(table, **asked, confounders="z", explain=True)
    assert "where g is b" in " ".join(str(audit).split())
    assert {it.group for it in audit.sensitivity} == {"b", None}
