"""Spark ships each pass's function to its workers, which fails if that refers to the table."""

import io

import polars as pl
import pytest

import evenhand as eh
from benchmarks.records import PROBABILITIES, World
from evenhand.table import Table, loading, sampling

ROLES = {"group": "g", "decision": "c", "outcome": "y", "evidence": "diagnostic"}
ROLES |= {"confounders": "z", "predictors": "x"}
OPTIONS = {
    "explained": {"explain": True},
    "comparable": {"population": "comparable", "cluster": "area"},
    "blank covariates": {"confounders": "holed"},
    "blank decisions": {"decision": "second", "tolerance": 0.5},
    "blank outcomes": {"outcome": "checked"},
    "bounds": {"outcome": "found"},
    "levels": {"by": "site"},
    "second decision": {"versus": "second"},
    "score": {"decision": None, "score": "site"},
    "probabilities": PROBABILITIES | {"group": None, "area": "area"},
    "probabilities without an area": PROBABILITIES | {"group": None},
    "misrecorded": {"outcome_sensitivity": 0.9},
    "unverified": {"outcome": "found", "unverified_odds": (0, 1)},
}


@pytest.mark.parametrize("options", OPTIONS.values(), ids=OPTIONS)
def test_nothing_that_is_sent_to_the_rows_holds_the_table(options, monkeypatch):
    cloudpickle, sent = pytest.importorskip("pyspark.cloudpickle"), []
    row, add_up = pl.int_range(pl.len()), sampling.add_up
    table = (
        World(areas=10)
        .draw(3000, 1)
        .with_columns(
            site=pl.when(row < 6).then(2).otherwise(row % 2),
            holed=pl.when(row % 5 > 0).then("z"),
            second=pl.when(row % 7 > 0).then("c"),
            checked=pl.when(row % 3 > 0).then("y"),
            found=pl.when(pl.col("c") == 1).then("y"),
        )
    )

    class Sender(cloudpickle.Pickler):
        def reducer_override(self, it):
            assert not isinstance(it, Table | pl.DataFrame | pl.LazyFrame)
            return super().reducer_override(it)

    def sending(frame, each, *rest):
        sent.append(Sender(io.BytesIO()).dump(each))
        return add_up(frame, each, *rest)

    monkeypatch.setattr(sampling, "add_up", sending)
    monkeypatch.setattr(sampling, "MOST_VALUES_KEPT", 0)
    monkeypatch.setattr(sampling, "sample_size", lambda rows: rows // 2)
    monkeypatch.setattr(loading, "is_crowded", lambda *_: True)
    eh.audit(table, **ROLES | options)
    assert len(sent) > 1
