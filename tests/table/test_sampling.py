from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from evenhand.errors import LimitError, OptionError, TableError
from evenhand.table import GROUP, loading, open_table, query, sampling
from evenhand.table.merging import merge
from tests.support.spark import spark  # noqa: F401
from tests.support.tables import assert_same, counted, held_as, people, read

ROWS = 130_000
QUESTION = {
    "group": "race",
    "decision": "score >= 5.7",
    "outcome": "ill",
    "covariates": ["region", "income", "sex"],
    "weights": "weight",
    "cluster": "clinic",
}


@pytest.fixture(scope="module")
def frame():
    rare = pl.when(pl.int_range(ROWS) == ROWS - 3).then(pl.lit("x")).otherwise("sex")
    return people(ROWS).with_columns(sex=rare)


@pytest.fixture(scope="module")
def whole(frame):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sampling, "FEWEST_ROWS", ROWS)
        data = read(frame, **QUESTION)
    assert data.sample is None
    return data


def assert_stands_for(data, whole):
    """The sample is a fair part of the whole, and its scan is the whole."""
    assert data.cases.people.sum() == pytest.approx(60_000, rel=0.02)
    sizes = dict(zip(whole.groups, whole.group_people, strict=True))
    assert counted(data.cases, GROUP)["Māori"] == sizes["Māori"]
    scaled = np.bincount(data.cases[GROUP].astype(int), data.cases.people / data.sample.kept)
    np.testing.assert_allclose(scaled, whole.group_people, rtol=0.02)
    assert set(data.cases.cluster) == set(whole.cases.cluster)
    batches = data.sample.scan(lambda batch: [batch])
    assert len(batches) > 1
    assert_same(replace(data, cases=merge(batches)), whole)


@pytest.mark.parametrize("kind", ["polars", "duckdb", "table.csv", "table.parquet"])
def test_every_source_draws_the_same_sample_and_scans_the_whole(kind, frame, whole, tmp_path):
    data = read(held_as(kind, frame, tmp_path), **QUESTION)
    assert_stands_for(data, whole)
    assert_same(data, read(frame, **QUESTION))


def test_spark_counts_and_scans_on_its_workers(spark, frame, whole, tmp_path):  # noqa: F811
    held = spark.read.parquet(str(held_as("table.parquet", frame, tmp_path))).repartition(3)
    assert_stands_for(read(held, **QUESTION), whole)
    few = QUESTION | {"covariates": ["region", "age"]}
    assert_same(read(held, **few), read(frame, **few))


def test_the_seed_picks_the_sample(frame):
    one, other = (read(frame, **QUESTION, seed=seed).cases for seed in (1, 2))
    assert np.nansum(one["income"]) != np.nansum(other["income"])


def test_covariates_alone_are_sampled_too(frame):
    data = read(frame, None, None, covariates=["income"])
    assert data.sample.scan(len) == ROWS
    np.testing.assert_allclose(data.sample.kept, 60_000 / ROWS)


def test_a_continuous_score_and_many_clusters_stay_whole(frame):
    assert len(read(frame, "race", "income > 0").cases) == 6
    data = read(frame.with_row_index("id"), "race", "ill", covariates=["age"], cluster="id")
    assert data.sample is None
    assert len(set(data.cases.cluster)) == data.tally.used


def test_many_discrete_cells_stay_whole_only_if_well_filled():
    digits = {f"x{place}": np.arange(100_000) // 10**place % 10 for place in range(5)}
    cells = pl.DataFrame(digits).with_columns(n=100)
    assert read(cells, None, None, covariates=digits, counts="n").sample is None
    assert read(cells, None, None, covariates=digits).sample is not None


def test_more_cells_than_can_be_held_are_sampled(frame, monkeypatch):
    monkeypatch.setattr(query, "MAX_CELLS", 1_000)
    assert read(frame.with_row_index("id"), "race", "ill", cluster="id").sample is not None


@pytest.mark.parametrize(("last", "message"), [("oops", "'oops'"), ("1e999", "infinite")])
def test_a_bad_value_is_found_whether_or_not_it_is_drawn(frame, last, message):
    spoiled = frame.with_columns(frame["income"].cast(pl.String).scatter(ROWS - 3, last))
    with pytest.raises(TableError, match=message):
        read(spoiled, **QUESTION)


@pytest.mark.parametrize(
    ("question", "error", "message"),
    [
        ({"group": "id", "decision": "ill"}, LimitError, "'id' gives more than"),
        ({"group": "race", "decision": "income"}, OptionError, "Which values"),
    ],
)
def test_an_id_is_refused_before_any_counting(frame, question, error, message, monkeypatch):
    monkeypatch.delattr(loading.Query, "cells")
    with pytest.raises(error, match=message):
        read(frame.with_columns(id=pl.format("p{}", pl.int_range(ROWS))), **question)


def test_a_covariate_may_have_a_hundred_thousand_labels(frame):
    def places(count):
        labelled = frame.with_columns(place=pl.format("p{}", pl.int_range(ROWS) % count))
        return read(labelled, "sex", "ill = 1", covariates=["place"]).cases.columns["place"]

    assert len(places(40_000).levels) == 40_000
    with pytest.raises(LimitError, match=r"more than 100,000 different labels\. Merge them"):
        places(ROWS)


def test_value_labels_of_a_table_too_large_to_hold(frame):
    labels = {"clinic": {str(code): f"ward {code}" for code in range(1, 6)}, "age": {"21": "21+"}}
    table = replace(open_table(frame), value_labels=labels)
    data = read(table, "race", "ill", covariates=["income", "clinic", "age"])
    assert data.sample is not None
    assert set(counted(data.cases, "clinic")) == set(labels["clinic"].values())
    assert set(counted(data.cases, "age")) == {18, 19, 20, 21, None}


def test_many_numbers_share_their_passes_and_keep_their_own_blanks(frame):
    row = pl.int_range(ROWS)
    wide = frame.with_columns(
        pl.when(row % (20 + place) > 0).then((row / 7).cast(pl.String)).alias(f"x{place}")
        for place in range(20)
    )
    names = [f"x{place}" for place in range(20)]
    data = read(wide, **QUESTION | {"covariates": names})
    assert data.sample is not None
    shares = [data.tally.blank_shares[name] for name in names]
    assert shares == pytest.approx([1 / (20 + place) for place in range(20)], rel=0.03)
    late = wide.with_columns(x17=pl.when(row < ROWS - 9).then("x17").otherwise(pl.lit("soon")))
    with pytest.raises(TableError, match=r"'x17' holds text .* 'soon'"):
        read(late, **QUESTION | {"covariates": names})
