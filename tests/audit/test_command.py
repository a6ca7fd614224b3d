"""The command, and what it says about bad input."""

import json
import shlex
import subprocess
import sys

import networkx as nx
import pytest

import evenhand as eh
from evenhand.cli import app, main

QUESTION = {"group": "race", "outcome": "guilty", "decision": "convicted"}
AUDIT = "audit court.csv --group race --outcome guilty --decision convicted"
GRAPH = "race -> {income witness}; income -> guilty -> witness -> convicted"


@pytest.fixture(autouse=True)
def court(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = eh.example("biased-witness").simulate(30_000, 0)
    table.write_csv("court.csv")
    return table


@pytest.fixture
def run(monkeypatch, capsys):
    def command(line):
        monkeypatch.setattr(sys, "argv", ["evenhand", *shlex.split(line)])
        with pytest.raises(SystemExit) as stop:
            main()
        return (stop.value.code, *capsys.readouterr())

    return command


def test_the_json_is_pythons_and_its_command_repeats_it(run):
    found = eh.audit("court.csv", **QUESTION, graph=GRAPH, objectionable=[], level=0.9)
    code, out, err = run(found.provenance.command.removeprefix("evenhand") + " --json")
    assert (code, err) == (0, "")
    assert json.loads(out) == found.to_dict()


def test_require_satisfied(run):
    assert run(f"{AUDIT} --evidence diagnostic --require-satisfied")[0] == 1
    assert (
        run(
            f"{AUDIT} --evidence diagnostic --require-satisfied --tolerance 0.2 --ratio-tolerance 2"
        )[0]
        == 0
    )


def test_a_model_by_command(run):
    run("examples biased-jury-and-prosecutor --out jury.yaml")
    out = run(AUDIT.replace("court.csv", "jury.yaml") + " --selected tried=yes --json")[1]
    assert json.loads(out)["principles"]["classification_parity"] == "satisfied"


def test_the_demo_shows_the_truth_and_writes_its_report(run, tmp_path):
    code, out, _ = run("demo")
    assert code == 0
    assert "simulated" in out
    assert "true false-positive risks" in " ".join(out.split())
    assert "<svg" in (tmp_path / "evenhand-demo.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--group rase", "Did you mean 'race'?"),
        ("--decision income", "Which values of 'income' are adverse?"),
        ("--decision guilty", "more than one role"),
        ("--evidence forecast", "diagnostic or predictive"),
        ("--evidence diagnostic --confounders incom", "Did you mean 'income'?"),
        ("--evidence diagnostic --confounders income --predictors income", "more than one role"),
        ("--evidence diagnostic --graph 'a -> b'", "not both"),
        (
            "--graph 'race -> guilty -> convicted -> race'",
            "cycle: convicted -> race -> guilty -> convicted",
        ),
        ("--graph 'race -> convicted'", "no node 'guilty'"),
        (
            "--graph 'wealth -> {race convicted}; race -> convicted; guilty'",
            "'wealth' has no column",
        ),
        ("--graph 'race -> incme -> guilty -> convicted'", "the nearest is 'income'"),
        ("--graph missing.dot", "missing.dot"),
        (f"--graph '{GRAPH}' --doubtful 'race -> guilty'", "not in the graph"),
        ("--score income", "either --decision or --score, not both"),
        ("--evidence diagnostic --by income --unverified-odds 1", "cannot be combined with --by"),
        ("--labels people=a,people=b", "gives each name one value"),
        ("--reference purple --report report.pdf", "End it in .html"),
        ("--reference purple", "no group 'purple'"),
        ("--tolerance 5", "such as 0.05"),
        ("--ratio-tolerance 0.8", "four-fifths"),
        ("--level 95", "such as 0.95"),
        ("--seed -1", "--seed is a whole number"),
        ("--group race --group income", "--group is given twice"),
        ("--confounders income witness", "A list takes commas"),
        ("--selected tried=yes", "is for models"),
        ("--report court.csv", "would change the input"),
        ("--report nowhere/report.html", "does not exist"),
    ],
)
def test_bad_input_gets_one_message(run, options, message):
    asked = [
        f"--{name} {column}" for name, column in QUESTION.items() if f"--{name} " not in options
    ]
    code, out, err = run(f"audit court.csv {' '.join(asked)} {options}")
    assert (code, out, err.count("\n")) == (2, "", 1)
    assert message in err


def test_evidence_that_is_not_needed_may_lack_a_column(court):
    whole = eh.audit(court, **QUESTION, graph=nx.DiGraph(eh.read_graph(GRAPH).arrows))
    found = eh.audit(court.drop("witness"), **QUESTION, graph=GRAPH, explain=True)
    assert found.risks == whole.risks
    assert "no column for witness" in " ".join(found.notes)
    assert found.gaps[0].channels == pytest.approx(
        {"income": 0, "convicted": found.gaps[0].estimate}
    )


def test_a_mistyped_keyword_is_named(court):
    with pytest.raises(eh.EvenhandError, match="Did you mean 'confounders'"):
        eh.audit(court, **QUESTION, evidence="diagnostic", confounder="income")


@pytest.mark.parametrize(
    "keyword", ["decision", "outcome", "weights", "reference", "group", "level"]
)
def test_values_in_place_of_a_name_are_refused(court, keyword):
    with pytest.raises(eh.EvenhandError):
        eh.audit(court, **QUESTION | {keyword: court.to_pandas()["convicted"] == "yes"})


def test_a_reversed_adverse_side_is_pointed_out(court):
    assert not eh.audit(court, **QUESTION).notes
    assert (
        "worse than chance" in eh.audit(court, **QUESTION | {"decision": "convicted = no"}).notes[0]
    )


def test_a_report_is_not_made_from_a_table_that_has_changed(court):
    found = eh.audit("court.csv", **QUESTION, evidence="diagnostic")
    court.head(500).write_csv("court.csv")
    with pytest.raises(eh.EvenhandError, match="has changed"):
        found.save("report.html")


@pytest.mark.parametrize("command", [info.callback.__name__ for info in app.registered_commands])
def test_each_help_has_an_example(run, command):
    assert f"evenhand {command}" in run(f"{command} --help")[1].split("Example")[1]


def test_a_counted_audit_imports_nothing_heavy():
    arguments = shlex.split(f"{AUDIT} --evidence diagnostic --predictors income")
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "evenhand", *arguments],
        capture_output=True,
        text=True,
        check=True,
    )
    imported = {line.split("|")[-1].strip().split(".")[0] for line in done.stderr.splitlines()}
    assert "polars" in imported
    assert not imported & {
        "scipy",
        "sklearn",
        "pandas",
        "pyarrow",
        "matplotlib",
        "jinja2",
    }


def test_a_tilde_may_begin_a_name_or_stand_for_home(court, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    court.write_csv(tmp_path / "~$court.csv")
    (tmp_path / "graph.json").write_text(GRAPH)
    found = eh.audit("~$court.csv", **QUESTION, graph="~/graph.json")
    with pytest.raises(eh.EvenhandError, match="would change the input"):
        found.save("graph.json")


def test_a_mistyped_keyword_is_told_the_nearest(court):
    with pytest.raises(eh.EvenhandError, match="Did you mean 'save_spec'"):
        eh.audit(court, **QUESTION, savespec="audit.yaml")
