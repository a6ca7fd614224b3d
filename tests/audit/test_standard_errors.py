"""Standard errors against the spread of the estimates, in worlds where shortcuts halve them."""

import numpy as np
import polars as pl
import pytest

import evenhand as eh


def gap(columns, **options):
    table = pl.DataFrame(columns)
    found = eh.audit(
        table, group="a", decision="c", evidence="predictive", reference="0", **options
    )
    return found.gaps[0]


def spread_over_standard_error(world, repeats, **options):
    gaps = [gap(world(np.random.default_rng(seed)), **options) for seed in range(repeats)]
    return np.std([it.estimate for it in gaps]) / np.mean([it.standard_error for it in gaps])


def test_comparable_people_are_estimated_too():
    def opposite_gaps(random, rows=4000):
        z = random.integers(0, 2, rows)
        a = (random.random(rows) < np.where(z, 0.05, 0.95)).astype(int)
        return {"z": z, "a": a, "c": random.random(rows) < np.where(a == z, 0.9, 0.1)}

    ratio = spread_over_standard_error(opposite_gaps, 60, confounders="z", population="comparable")
    assert ratio == pytest.approx(1, abs=0.25)


def test_a_cell_of_one_cluster_keeps_its_variance():
    def one_school_in_eight(random):
        school = np.repeat(np.arange(32), 100)
        a = (school % 8 == 0) == (school < 16)
        c = random.random(len(school)) < random.uniform(0.2, 0.8, 32)[school]
        return {"z": school // 8, "a": a.astype(int), "c": c, "school": school}

    assert (
        spread_over_standard_error(one_school_in_eight, 25, confounders="z", cluster="school") < 1.3
    )


def test_clusters_that_look_alike_leave_the_standard_error_of_independent_people():
    row = np.arange(2000)
    table = {"a": row // 2 % 2, "c": row % 2, "pair": row // 2}
    alone = gap(table).standard_error
    assert alone == pytest.approx(np.sqrt(2 * 0.25 / 1000), rel=1e-3)
    assert gap(table, cluster="pair").standard_error == pytest.approx(alone, rel=0.01)
