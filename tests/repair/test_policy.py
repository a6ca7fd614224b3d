"""Saving, loading and applying a policy, from Python and by command."""

import json
import pickle
import subprocess
import sys
from dataclasses import replace

import narwhals as nw
import numpy as np
import polars as pl
import pytest
from typer.testing import CliRunner

import evenhand as eh
from evenhand.cli import app
from tests.repair.simulators import QUESTION, ROLES, simulate, true_risks
from tests.support.spark import spark  # noqa: F401
from tests.support.tables import FRAMES

TABLE = simulate("curved", 4_000, seed=0).with_columns(
    pl.col("score").round(1).cast(pl.Float32),
    sex=pl.when(pl.int_range(4000) % 2 == 0).then(pl.lit("f")).otherwise(pl.lit("m")),
    band=pl.when(pl.col("x") > 0.5).then(pl.lit("upper")).otherwise(pl.lit("lower")),
)
OPTIONS = "--group g --outcome y --score score --evidence diagnostic --confounders z --predictors x"
KINDS = {
    "by group": {"use_group": True},
    "intersection": {"use_group": True, "group": ["g", "sex"]},
    "blind": {"use_group": False, "features": ["band"], "predictors": ["band"]},
}


@pytest.fixture(scope="module", params=KINDS)
def policy(request):
    return eh.repair(TABLE, **QUESTION | ROLES | KINDS[request.param])


@pytest.fixture(scope="module")
def by_group():
    return eh.repair(TABLE, **QUESTION, **ROLES, use_group=True)


def by_hand(policy):
    rule = policy.to_dict()["rule"]
    return [
        round(row["score"], 1) + sum(points[row[name]] for name, points in rule["points"].items())
        >= rule["thresholds"][" & ".join(row[name] for name in rule["group"]) or "all"]
        for row in TABLE.to_dicts()
    ]


def test_a_reloaded_policy_is_the_same(policy, tmp_path):
    policy.save(tmp_path / "policy.json")
    again = eh.load_policy(tmp_path / "policy.json")
    assert (again, str(again), again.to_dict()["format"]) == (policy, str(policy), 1)
    TABLE.select(policy.columns).write_csv(tmp_path / "new.csv")
    assert again.decide(tmp_path / "new.csv").tolist() == by_hand(policy)
    assert ("unlawful" in str(again)) == again.uses_group
    assert again.uses_group or again.rule.points["band"]["upper"] < 0


def test_a_policy_pickles(policy):
    again = pickle.loads(pickle.dumps(policy))
    assert again == policy
    assert again.decide(TABLE).tolist() == by_hand(policy)


@pytest.mark.parametrize("kind", ["polars", "lazy", "pandas", "arrow", "duckdb"])
def test_every_engine_decides_alike(policy, kind):
    source = FRAMES[kind](TABLE)
    assert np.asarray(policy.decide(source)).tolist() == by_hand(policy)
    decided = policy.apply(source, "flag")
    assert type(decided) is type(source)
    assert nw.from_native(decided).lazy().collect(backend="polars")["flag"].to_list() == by_hand(
        policy
    )


def test_spark_decides_alike(policy, spark):  # noqa: F811
    rows = TABLE.with_row_index().select("index", "g", "sex", "band", "score").rows()
    schema = "index long, g string, sex string, band string, score float"
    frame = spark.createDataFrame(rows, schema).repartition(3)
    assert [row.adverse for row in policy.apply(frame).sort("index").collect()] == by_hand(policy)
    with pytest.raises(eh.EvenhandError, match="Use `apply`"):
        policy.decide(frame)


def test_spark_repairs_a_large_table(spark, tmp_path):  # noqa: F811
    table = simulate("curved", 70_000, seed=0)
    table.write_parquet(tmp_path / "large.parquet")
    frame = spark.read.parquet(str(tmp_path / "large.parquet")).repartition(3)
    options = QUESTION | {"evidence": "diagnostic", "use_group": True}
    assert eh.repair(frame, **options).rule == eh.repair(table, **options).rule
    assert np.ptp(true_risks(eh.repair(frame, **options | ROLES).decide, "curved")) < 0.02


def test_rows_that_cannot_be_decided_are_named(by_group):
    new = pl.DataFrame({"g": ["a", "c", None, "b", "b"], "score": [1.0, 1, 1, None, np.inf]})
    with pytest.raises(eh.EvenhandError, match=r"'score' is blank.* rows 4, 5; 'g' .* rows 2, 3\."):
        by_group.decide(new)
    with pytest.raises(eh.EvenhandError, match="no column 'score'"):
        by_group.decide(new.drop("score"))
    assert by_group.decide(new.clear()).tolist() == []


@pytest.mark.parametrize(
    ("has_range", "score", "refused"),
    [
        (False, 999, True),
        (False, -999, True),
        (False, 500, False),
        (True, -99, True),
        (True, 500, True),
        (True, 30, False),
    ],
)
def test_scores_far_outside_the_fitted_ones_are_named(by_group, has_range, score, refused):
    reading = by_group.reading
    assert reading.ranges["score"] == pytest.approx((TABLE["score"].min(), TABLE["score"].max()))
    policy = replace(by_group, reading=reading if has_range else replace(reading, ranges={}))
    new = pl.DataFrame({"g": ["a", "b"], "score": [-3, score]})
    if refused:
        with pytest.raises(eh.EvenhandError, match=f"'score' .* {score} in row 2 .* far outside"):
            policy.decide(new)
    vouched = {"blanks": {"score": []}} if refused else {}
    assert policy.decide(new, **vouched).tolist() == [False, score > 0]


def test_apply_asks_whether_a_mark_sets_off_thousands(by_group, tmp_path):
    (path := tmp_path / "new.tsv").write_text("g\tscore\na\t-3.000\n")
    with pytest.raises(eh.EvenhandError, match="`decimal`"):
        by_group.decide(path)
    assert by_group.decide(path, decimal=".").tolist() == [False]


def test_a_code_for_a_blank_stays_one():
    policy = eh.repair(TABLE, **QUESTION, **ROLES, use_group=True, blanks=[-99], ignore_case=True)
    assert policy.decide(pl.DataFrame({"g": ["A", "B"], "score": [9, -9]})).tolist() == [
        True,
        False,
    ]
    with pytest.raises(eh.EvenhandError, match="row 1"):
        policy.decide(pl.DataFrame({"g": ["a"], "score": [-99]}))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"format": 1', '"format": 2', "Upgrade"),
        ('"format": 1,', "", "no format"),
        ('"adverse": "high"', '"adverse": "up"', "rule.adverse"),
        ('"adverse": "high"', '"adverse": "high", "adverse": "low"', "given twice"),
        ('"adverse": "high"', '"adverse": "high", "tie": 1', "rule.tie"),
        ('"score": 1.0', '"score": NaN', "finite"),
        ('"score": 1.0', '"score": "1"', "rule.weights.score"),
        ('"score": 1.0', "", "do not fit"),
        ('"b": ', '"c": ', "do not fit"),
        ('"after"', '"later"', "account"),
        ("}", "", "not JSON"),
    ],
)
def test_a_damaged_policy_is_refused(by_group, old, new, message, tmp_path):
    (tmp_path / "p.json").write_text(by_group.to_json().replace(old, new))
    with pytest.raises(eh.EvenhandError, match=message):
        eh.load_policy(tmp_path / "p.json")


def test_labels_stay_text(by_group):
    odd = replace(by_group, account=replace(by_group.account, group="<script>\x1b[2J"))
    assert "<script>" not in odd.to_html()
    assert "\x1b" not in str(odd)
    assert odd.to_html().count("<svg") == 3


def test_repair_is_a_function_after_any_import():
    code = "import evenhand.repairs.table.search, evenhand.cli; assert callable(evenhand.repair)"
    subprocess.run([sys.executable, "-c", code], check=True)


def run(command):
    return CliRunner().invoke(app, command.split(), catch_exceptions=False)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    TABLE.with_columns(code=pl.lit("007")).write_csv("t.csv")
    return tmp_path


def test_the_commands_repair_and_apply(folder, by_group):
    shown = run(f"repair t.csv {OPTIONS} --use-group --out p.json --report r.html --json")
    assert json.loads(shown.stdout) == json.loads((folder / "p.json").read_text())
    assert "Before and after" in (folder / "r.html").read_text()
    run("apply p.json t.csv --out decided.csv")
    decided = pl.read_csv("decided.csv", infer_schema=False)
    assert decided.drop("adverse").equals(pl.read_csv("t.csv", infer_schema=False))
    assert (decided["adverse"] == "true").to_list() == by_hand(by_group)
    with pytest.raises(eh.EvenhandError, match="would change the input"):
        run("apply p.json t.csv --out t.csv")


def test_without_a_choice_both_are_shown_and_nothing_is_saved(folder):
    shown = run(f"repair t.csv {OPTIONS} --features x --out p.json")
    assert "a threshold for each group" in shown.stdout
    assert "one rule for everybody" in shown.stdout
    assert "Nothing was saved" in shown.stderr
    assert [path.name for path in folder.iterdir()] == ["t.csv"]
    assert len(json.loads(run(f"repair t.csv {OPTIONS} --json").stdout)) == 2


def test_the_command_repairs_a_model(folder):
    eh.example("biased-witness").save("court.yaml")
    question = "--group race --outcome guilty --decision convicted"
    run(f"repair court.yaml {question} --use-group --out repaired.yaml")
    assert run(f"audit repaired.yaml {question} --require-satisfied").exit_code == 0
    assert "== Without the group" in run(f"repair court.yaml {question}").stdout
    with pytest.raises(eh.EvenhandError, match="is for tables"):
        run(f"repair court.yaml {question} --use-group --target-risk 0.1")
