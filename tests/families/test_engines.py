"""The same families from every engine, from counts, and from a sample of a large table."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import evenhand as eh
from benchmarks.families import BASE
from benchmarks.records import PROBABILITIES, World
from evenhand.table import loading, sampling
from tests.support.spark import spark  # noqa: F401

WORLD = replace(BASE, rows=8000, sites=4, discrete=True, diagnostic=True)
TABLE = WORLD.draw(1).with_columns(pl.col("score").round(0))


def numbers(table, world=WORLD, **options):
    scored = world.audit(table, score="score", **options)
    rest = world.audit(table, decision="flag", by="site", versus="score >= 1", **options)
    rows = (*scored.curve, *scored.means, *rest.strata, *rest.versus)
    return np.array([(row.estimate, row.low, row.high) for row in rows])


def test_duckdb_and_counts_and_scaled_weights():
    duckdb = pytest.importorskip("duckdb")
    pytest.importorskip("pyarrow")
    expected = pytest.approx(numbers(TABLE), abs=1e-9)
    assert numbers(duckdb.from_arrow(TABLE.to_arrow())) == expected
    assert numbers(TABLE.group_by(pl.exclude("cluster", "weight")).len(), counts="len") == expected
    assert numbers(TABLE.with_columns(weight=250.0), weights="weight") == expected


@pytest.fixture
def sample(monkeypatch):
    """Call it, and from then on any table counts as large."""

    def start():
        monkeypatch.setattr(sampling, "sample_size", lambda rows: rows // 2)
        monkeypatch.setattr(loading, "is_crowded", lambda query, *_: bool(query.layout.group))

    return start


def assert_summed_whole(found, whole):
    """Half of the rows alone would move estimates by a standard error, and widen by 41%."""
    width, usual = (it[:, 2] - it[:, 1] for it in (found, whole))
    assert 0 < np.mean(np.abs(found - whole)[:, 0] / usual) < 0.05
    assert np.mean(width / usual) == pytest.approx(1, abs=0.1)


def test_a_sampled_table_is_summed_whole(sample):
    world = replace(WORLD, clusters=40)
    table = world.draw(2).with_columns(pl.col("score").round(0).clip(-1, 2))
    whole = numbers(table, world)
    sample()
    assert_summed_whole(numbers(table, world), whole)


def test_spark_sums_the_scores_where_the_rows_are(spark, sample, tmp_path):  # noqa: F811
    def numbers(table):
        audit = WORLD.audit(table, score="score", by="site")
        return np.array([(it.estimate, it.low, it.high) for it in (*audit.curve, *audit.strata)])

    table = TABLE.with_columns(pl.col("score").clip(1, 2))
    table.write_parquet(tmp_path / "people.parquet")
    expected = numbers(table)
    sample()
    assert_summed_whole(numbers(spark.read.parquet(str(tmp_path / "people.parquet"))), expected)


@pytest.mark.parametrize("engine", ["polars", pytest.param("spark", marks=pytest.mark.slow)])
def test_thin_levels_and_blank_decisions_are_found_beyond_the_sample(
    engine, sample, tmp_path, request
):
    site, flag = pl.col("site"), pl.col("flag")
    row, group = pl.int_range(pl.len()), pl.col("group") == TABLE["group"][0]
    table = TABLE.with_columns(
        site=pl.when(row < 8).then(4).otherwise(site),
        flag=pl.when((row < 8) | ~group | (row % 2 == 0)).then(flag),
    )
    table.write_parquet(path := tmp_path / "people.parquet")
    asked = {"decision": "flag", "by": "site", "tolerance": 0.35, "ratio_tolerance": 5}
    whole = WORLD.audit(table, **asked)
    sample()
    is_spark = engine == "spark"
    source = request.getfixturevalue("spark").read.parquet(str(path)) if is_spark else table
    found = WORLD.audit(source, **asked)
    assert "blank so much more often" in found.reason
    (moved,) = (note for note in found.notes if "Every figure leaves out" in note)
    assert moved in whole.notes
    assert [it.people for it in found.strata] == [it.people for it in whole.strata]


@pytest.mark.parametrize("engine", ["polars", pytest.param("spark", marks=pytest.mark.slow)])
def test_blanks_that_follow_a_confounder_are_weighted_for_beyond_the_sample(
    engine, sample, tmp_path, request
):
    kept = (pl.col("site") != TABLE["site"][0]) | (pl.int_range(pl.len()) % 5 == 0)
    table = TABLE.with_columns(flag=pl.when(kept).then("flag"))
    table.write_parquet(path := tmp_path / "people.parquet")
    whole = WORLD.audit(table, decision="flag", by="site")
    sample()
    is_spark = engine == "spark"
    source = request.getfixturevalue("spark").read.parquet(str(path)) if is_spark else table
    found = WORLD.audit(source, decision="flag", by="site")
    assert any("is blank depends on site" in note for note in found.notes)
    for one, other in zip(found.gaps, whole.gaps, strict=True):
        assert (one.low, one.high) == pytest.approx((other.low, other.high), abs=0.02)


def test_spark_restores_a_group_from_its_probabilities(spark, sample, monkeypatch, tmp_path):  # noqa: F811
    def numbers(table):
        asked = PROBABILITIES | {"area": "area", "evidence": "predictive", "confounders": "z"}
        audit = eh.audit(table, decision="c", **asked)
        return np.array([(it.estimate, it.low, it.high) for it in audit.gaps])

    table = World(areas=20).draw(12_000, 1)
    table.write_parquet(tmp_path / "people.parquet")
    expected = numbers(table)
    sample()
    monkeypatch.setattr(loading, "is_crowded", lambda *_: True)
    assert_summed_whole(numbers(spark.read.parquet(str(tmp_path / "people.parquet"))), expected)
