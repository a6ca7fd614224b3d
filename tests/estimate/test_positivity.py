"""Regions that a group never enters are found, measured and described, and no others."""

import numpy as np
import polars as pl
import pytest
from scipy.special import expit

import evenhand as eh
from evenhand.estimate.directions import find_directions
from evenhand.estimate.positivity import runs
from evenhand.learners.fitter import Fitter
from evenhand.table import sampling
from evenhand.table.cases import GROUP
from tests.support.cases import cases_of


def audit(columns, absent, seed=0, share=0.5, leak=0.0, **options):
    """Group 1 is absent, or nearly, from a region in which it would be treated harshly."""
    draws = np.random.default_rng([seed, 1]).random((2, len(absent)))
    member = draws[0] < share * np.where(absent, leak, 1)
    adverse = draws[1] < np.where(absent & member, 0.95, 0.25)
    table = pl.DataFrame({**columns, "a": member * 1, "c": adverse})
    roles = {"evidence": "predictive", "confounders": list(columns), "reference": 0}
    return eh.audit(table, group="a", decision="c", **roles, **options)


def normal(count, rows, seed=0):
    values = np.random.default_rng(seed).normal(size=(count, rows))
    return values, {f"z{place}": row for place, row in enumerate(values)}


def unsupported(found):
    return max(risk.unsupported for risk in found.risks)


@pytest.mark.parametrize(
    ("rows", "columns", "across", "centre", "leak"),
    [
        (20_000, 2, 2, 0, 0),
        (20_000, 3, 3, 0, 0),
        (4_000, 10, 4, 0, 0),
        (20_000, 20, 6, 0, 0),
        (20_000, 6, 4, 1, 0),
        (20_000, 6, 4, 0, 0.03),
        (10_000, 40, 3, 0, 0),
    ],
)
def test_a_slanted_slab_is_found_whole(rows, columns, across, centre, leak):
    z, named = normal(columns, rows)
    absent = np.abs(z[-across:].sum(axis=0) / np.sqrt(across) - centre) < 0.18
    found = audit(named, absent, leak=leak)
    assert found.verdict == "inconclusive"
    assert unsupported(found) == pytest.approx(absent.mean(), abs=0.015)
    assert found.gaps[0].low <= 0.7 * absent.mean() <= found.gaps[0].high
    assert found.comparable[0].low <= 0 <= found.comparable[0].high


@pytest.mark.parametrize(
    ("rows", "columns", "across", "centre", "reach"),
    [(10_000, 6, 4, 0, 0.08), (8_000, 20, 8, 0.5, 0.15)],
)
def test_a_faint_slab_is_nearly_always_found(rows, columns, across, centre, reach):
    shares = []
    for seed in range(8):
        z, named = normal(columns, rows, seed)
        absent = np.abs(z[-across:].sum(axis=0) / np.sqrt(across) - centre) < reach
        shares.append(unsupported(audit(named, absent, seed)) / absent.mean())
    assert np.isclose(shares, 1, atol=0.15).sum() >= 7


@pytest.mark.parametrize("columns", [2, 6, 20])
def test_noise_seldom_proposes_a_direction(columns):
    proposed = []
    for seed in range(30):
        named, member = normal(columns, 2000, seed)[1], np.arange(2000) < 800
        fitter = Fitter(cases_of(group=member, **named))
        found = find_directions(fitter, list(named), fitter.cases[GROUP], np.full(2000, 0.4))
        proposed.append(bool(found))
    assert np.mean(proposed) <= 0.2


@pytest.mark.parametrize("seed", range(4))
def test_ordinary_confounding_leaves_everyone_supported(seed):
    z, named = normal(6, 8000, seed)
    found = audit(named, z[0] > 99, seed, share=expit(0.8 * z[0] - 0.5 * np.abs(z[1])))
    assert unsupported(found) < 0.004
    assert not found.lacking


def test_those_who_lack_a_counterpart_are_named_by_column_and_value():
    random = np.random.default_rng(0)
    age, town = random.integers(20, 80, 30_000), random.choice(list("ABCDEFGHIJ"), 30_000)
    columns = {"age": age, "town": town, "noise": random.normal(size=30_000)}
    found = audit(columns, (age >= 70) | (town == "C"))
    lacks = [it for it in found.lacking if it.error == "false_positive"]
    assert [(it.group, it.column, it.values) for it in lacks] == [
        ("1", "age", "70 or more"),
        ("1", "town", "C"),
    ]
    assert [it.share for it in lacks] == pytest.approx([1 / 6, 1 / 12], abs=0.01)
    assert "70 or more" in " ".join(str(found).split())


def test_empty_counted_cells_are_named_too():
    town = np.random.default_rng(0).choice(["North", "South", None], 6000)
    found = audit({"town": pl.Series(town.tolist())}, town == None, blank_as_level="town")  # noqa: E711
    assert found.identification.estimator == "counted"
    assert (found.lacking[0].column, found.lacking[0].values) == ("town", "blank")


def test_one_persons_many_rows_do_not_make_a_void():
    named = normal(2, 400)[1]
    member, adverse = np.random.default_rng(1).random((2, 400)) < 0.5
    people = pl.DataFrame({**named, "a": member, "c": adverse}).with_row_index("person")
    roles = {"evidence": "predictive", "confounders": list(named), "cluster": "person"}
    found = eh.audit(pl.concat([people] * 30), group="a", decision="c", **roles)
    assert unsupported(found) < 0.02


@pytest.mark.parametrize("seed", range(20))
def test_the_best_run_is_the_best_of_all_slices(seed):
    scores = np.random.default_rng(seed).normal(-0.2, 1, 40)
    best = max(scores[start:stop].sum() for stop in range(41) for start in range(stop))
    found = list(runs(scores, 1.0))
    assert scores[slice(*found[0])].sum() == pytest.approx(best)
    covered = [place for run in found for place in range(*run)]
    assert len(covered) == len(set(covered))
    assert all(scores[slice(*run)].sum() >= 1 for run in found)


def test_held_out_propensities_of_like_people_do_not_sort_them_into_a_void():
    random = np.random.default_rng(0)
    columns = {"age": random.integers(18, 70, 5000), "year": random.integers(0, 6, 5000)}
    found = audit(columns, columns["age"] < 0, share=expit((columns["age"] - 70) / 30))
    assert found.identification.estimator == "learned"
    assert unsupported(found) == 0


def test_thin_labels_of_a_large_table_are_not_left_to_a_sample(monkeypatch):
    monkeypatch.setattr(sampling, "sample_size", lambda rows: 10_000)
    random = np.random.default_rng(0)
    area, effect = random.integers(0, 8000, 64_000), random.normal(size=8000)
    a, c = random.random((2, 64_000)) < expit(effect[area])
    table = pl.DataFrame({"area": area, "age": random.normal(size=64_000), "a": a, "c": c})
    roles = {"evidence": "predictive", "confounders": ["area", "age"], "categorical": "area"}
    found = eh.audit(table, group="a", decision="c", **roles)
    assert abs(found.comparable[0].estimate) < 0.015
    assert found.gaps[0].low < 0 < found.gaps[0].high
    assert found.observed[0].adverse_rate.estimate in (
        pytest.approx(c[it].mean()) for it in (a, ~a)
    )
