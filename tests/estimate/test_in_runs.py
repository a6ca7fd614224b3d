"""How the rows are cut up or kept, to save time and memory, changes no result."""

import numpy as np
import polars as pl
import pytest

import evenhand as eh
from evenhand.estimate import batch
from evenhand.table import sampling
from evenhand.table.cases import GROUP
from tests.support.cases import cases_of


def figures(value):
    if isinstance(value, dict):
        return figures(list(value.values()))
    if isinstance(value, list | tuple):
        return [figure for item in value for figure in figures(item)]
    return [value] if isinstance(value, float) else []


def audited(population):
    """Four groups, of which one has nobody old."""
    random = np.random.default_rng(0)
    age, group = random.normal(size=3_000), random.integers(0, 4, 3_000)
    outcome = random.random(3_000) < 0.4
    table = pl.DataFrame(
        {
            "age": age,
            "group": np.where((group == 3) & (age > 0.5), 0, group),
            "outcome": outcome,
            "decision": age + outcome + 0.5 * group + random.normal(size=3_000) > 1.5,
        }
    )
    roles = {name: name for name in ("group", "outcome", "decision")}
    found = eh.audit(
        table, **roles, evidence="diagnostic", confounders="age", population=population
    ).to_dict()
    assert found["lacking"] or population == "comparable"
    return figures(
        [found[key] for key in ("risks", "gaps", "comparable", "lacking", "sensitivity")]
    )


@pytest.mark.parametrize("population", ["everyone", "comparable"])
def test_short_runs_of_cases_give_what_the_whole_does(monkeypatch, population):
    whole = audited(population)
    monkeypatch.setattr(batch, "SCORES_AT_ONCE", 0)
    monkeypatch.setattr(batch, "_FEWEST_CASES_AT_ONCE", 700)
    monkeypatch.setattr(batch, "_MOST_FAMILIES_KEPT", 0)
    assert audited(population) == pytest.approx(whole, rel=1e-6, abs=1e-9)


@pytest.mark.parametrize("cluster", [None, np.arange(600) // 7])
def test_a_pair_is_scored_only_in_its_own_runs_and_its_sums_are_whole(monkeypatch, cluster):
    def scorer(part):
        met.append(len(part.cases))
        return {"x": (part.cases["x"] * np.isin(part.cases[GROUP], [0, 4]))[None]}

    scorer.scored_groups, met = np.array([0, 4]), []
    cases = cases_of(group=np.arange(600) % 6, x=np.linspace(0, 1, 600), cluster=cluster)
    monkeypatch.setattr(batch, "_cases_at_once", lambda _: 100)
    in_runs = batch.total(batch.Batch(cases), {"pair": [scorer]}, 6).families["pair"].mean("x")
    assert met == [100, 100]
    whole = batch.sum_scores(scorer(batch.Batch(cases)), cases).mean("x")
    assert in_runs.value == pytest.approx(whole.value)
    assert in_runs.covariance() == pytest.approx(whole.covariance())


def test_the_rows_kept_beside_a_sample_give_what_a_second_reading_does(monkeypatch):
    monkeypatch.setattr("evenhand.table.loading.FEWEST_ROWS", 2_000)
    monkeypatch.setattr(sampling, "sample_size", lambda _: 2_000)
    with monkeypatch.context() as patched:
        patched.delattr(sampling._Scan, "__call__")
        kept = audited("everyone")
    monkeypatch.setattr(sampling, "MOST_VALUES_KEPT", 0)
    assert audited("everyone") == pytest.approx(kept, rel=1e-6, abs=1e-9)
