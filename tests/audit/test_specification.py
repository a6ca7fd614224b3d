"""One specification for Python, the command and a file; and an audit that is plain data."""

import doctest
import inspect
import json
import pickle
import shlex
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import yaml
from threadpoolctl import threadpool_info, threadpool_limits

import evenhand as eh
from evenhand.cli import app
from evenhand.spec.audit import OPTIONS, PYTHON_ONLY
from tests.audit.test_command import AUDIT, GRAPH, QUESTION, court, run  # noqa: F401

ROLES = {**QUESTION, "evidence": "diagnostic"}
pytestmark = pytest.mark.usefixtures("court")


def test_python_the_command_and_the_specification_have_the_same_options():
    (command,) = (it.callback for it in app.registered_commands if it.callback.__name__ == "audit")
    keywords, options = (inspect.signature(it).parameters.keys() for it in (eh.audit, command))
    assert keywords - {"source", "spec", "save_spec", "mistyped"} == OPTIONS.keys()
    assert OPTIONS.keys() - options == {*PYTHON_ONLY, "threshold", "features"}


@pytest.mark.parametrize("name", [it for it in dir(eh) if inspect.isfunction(getattr(eh, it))])
def test_help_is_enough_for_every_public_call(name):
    call = getattr(eh, name)
    text = inspect.getdoc(call)
    parameters = inspect.signature(call).parameters.values()
    assert [it for it in parameters if it.kind != it.VAR_KEYWORD and it.name not in text] == []
    assert all(f"\n{part}\n---" in text for part in ("Parameters", "Returns", "Examples"))
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS)
    for example in doctest.DocTestFinder().find(call):
        assert runner.run(example).failed == 0


def test_a_plan_is_saved_before_its_result_and_run_again(run):  # noqa: F811
    Path("plans").mkdir()
    options = f"""--graph '{GRAPH}' --objectionable '' --level 0.9 --labels '"people=men, women"'"""
    assert run(f"{AUDIT} {options} --save-spec plans/audit.yaml")[:2] == (0, "")
    saved = yaml.safe_load(Path("plans/audit.yaml").read_text())
    assert (saved["format"], saved["source"], saved["tolerance"]) == (1, "../court.csv", 0.05)
    direct, again = (
        json.loads(run(f"{line} --json")[1])
        for line in (f"{AUDIT} {options}", "audit --spec plans/audit.yaml")
    )
    assert again == eh.audit(spec="plans/audit.yaml").to_dict()
    assert again | {"provenance": None} == direct | {"provenance": None}
    assert again["subject"]["labels"] == {"people": "men, women"}


def test_further_options_override_a_saved_plan(court):  # noqa: F811
    eh.audit("court.csv", **ROLES, level=0.9, error="false_negative", save_spec="audit.yaml")
    found = eh.audit(court.head(5000), spec="audit.yaml", level=0.95)
    assert (found.rows.used, found.standard.level) == (5000, 0.95)
    assert found.standard.errors == ("false_negative",)
    with pytest.raises(eh.EvenhandError, match="would change the input"):
        eh.audit(spec="audit.yaml", save_spec="audit.yaml")


def test_labels_in_a_plan_stay_as_they_were_typed():
    pl.DataFrame({"g": ["No", "007", "null"] * 40, "c": [0, 1] * 60}).write_csv("odd.csv")
    for label in ("No", "007", "null"):
        eh.audit("odd.csv", group="g", decision="c", reference=label, save_spec="audit.yaml")
        assert eh.audit(spec="audit.yaml").subject.reference == label


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("group: race", "no format number"),
        ("format: 2", "Upgrade Evenhand"),
        ("format: 1\nconfounder: age", "Did you mean 'confounders'"),
        ("format: 1\nlevel: high", "`level` is a number"),
        ("format: 1\nseed: 1\nseed: 2", "given twice"),
        ("format: 1\ngroup: race\ndecision: convicted", "Give the table"),
        ("- a\n- b", "not a specification"),
    ],
)
def test_a_faulty_plan_gets_one_message(text, message):
    Path("audit.yaml").write_text(text)
    with pytest.raises(eh.EvenhandError, match=message):
        eh.audit(spec="audit.yaml")


def test_confounders_may_come_from_a_generator():
    found = eh.audit("court.csv", **ROLES, confounders=(name for name in ["income"]))
    assert found.identification.columns == ("income",)


@pytest.mark.parametrize("option", ["confounders", "predictors", "population", "learner"])
def test_an_option_that_needs_a_causal_assumption_is_not_ignored(option):
    with pytest.raises(eh.EvenhandError, match=f"`{option}` needs a view of what causes what"):
        eh.audit("court.csv", **QUESTION, **{option: "income"})


def test_a_boolean_reference_is_recorded_in_a_command_that_runs(run, court):  # noqa: F811
    court.with_columns(pl.col("race") == "black").write_csv("court.csv")
    for reference in (True, False):
        found = eh.audit("court.csv", **ROLES, reference=reference)
        code, out, _ = run(shlex.join(shlex.split(found.provenance.command)[1:]) + " --json")
        assert (code, json.loads(out)["subject"]["reference"]) == (0, str(reference).lower())


def test_check_and_audit_agree_on_a_constant_selection_column():
    table = eh.example("biased-jury-and-prosecutor").simulate(20_000, 0).filter(tried="yes")
    graph = eh.example("biased-jury-and-prosecutor").graph
    checked, found = eh.check(graph, table, **QUESTION), eh.audit(table, **QUESTION, graph=graph)
    assert checked.graph.selected == found.graph.selected == ("tried",)
    assert checked.identification.method == found.identification.method


@pytest.mark.parametrize("node", ['"race & income"', "{race income}"])
def test_check_and_audit_agree_on_an_intersection(court, node):  # noqa: F811
    options = {**QUESTION, "group": ["race", "income"]}
    graph = f"{node} -> convicted; guilty -> convicted"
    checked, found = eh.check(graph, court, **options), eh.audit(court, **options, graph=graph)
    assert checked.question == found.subject.nodes
    assert (checked.identification.method, checked.missing_columns) == ("adjustment", ())


def test_audits_in_threads_leave_the_blas_threads_as_they_were():
    def audit(seed):
        z, a, c = np.random.default_rng(seed).normal(size=(3, 1500))
        table = pl.DataFrame({"z": z, "a": a > z, "c": c > z})
        return eh.audit(table, group="a", decision="c", evidence="predictive", confounders="z")

    with threadpool_limits(2, "blas"), ThreadPoolExecutor(4) as pool:
        list(pool.map(audit, range(16)))
        assert {it["num_threads"] for it in threadpool_info() if it["user_api"] == "blas"} == {2}


def test_editing_the_frame_afterwards_changes_nothing(court):  # noqa: F811
    frame = court.with_columns(pl.col("convicted") == "yes").to_pandas()
    found, kept = (eh.audit(frame, **ROLES, explain=it) for it in (False, True))
    frame.loc[:, "convicted"] = frame["guilty"] == "yes"
    assert found.table("channels").equals(kept.table("channels"))
    assert found.influence().height == len(frame)


@pytest.mark.parametrize("from_file", [False, True])
def test_an_audit_pickles_without_its_rows(court, from_file):  # noqa: F811
    found = eh.audit("court.csv" if from_file else court, **ROLES)
    packed = pickle.dumps(found)
    again = pickle.loads(packed)
    assert len(packed) < 30_000
    assert (again, str(again)) == (found, str(found))
    assert "<html" in again.to_html()
    assert (again.origin is not None) == from_file


def test_where_and_a_condition_as_the_group(court):  # noqa: F811
    table = court.with_columns(age=pl.int_range(pl.len()) % 60 + 18)
    options = {**ROLES, "group": "age >= 40"}
    found = eh.audit(table, **options, where=["race = black", "income in low"])
    by_hand = table.filter(race="black", income="low").with_columns(old=pl.col("age") >= 40)
    expected = eh.audit(by_hand, **options | {"group": "old"})
    assert found.subject.groups == ("age >= 40", "age < 40")
    assert (found.rows.used, found.rows.excluded) == (len(by_hand), len(table) - len(by_hand))
    assert found.gaps[0].high == pytest.approx(expected.gaps[0].high)
    graph = "age -> convicted; guilty -> convicted"
    assert eh.audit(table, **options | {"evidence": None}, graph=graph).basis == "estimated"
    with pytest.raises(eh.EvenhandError, match="more than one role"):
        eh.audit(table, **options, confounders="age")
