"""Model files as people and other tools write them."""

import gzip
import math
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evenhand.api.examples import NAMES, audit_as_asked, example
from evenhand.errors import EvenhandError, FileError, LimitError, ModelError
from evenhand.model import Function, Linear, Model, Table, is_model_source, load_model
from evenhand.model.formats import bif
from evenhand.model.formats.bif import write_bif
from evenhand.model.formats.yaml_file import write_yaml
from evenhand.model.loading import read_yaml
from tests.model.brute import audit, random_model, risks
from tests.support.shared import shared

YAML = Path(__file__).with_name("format_1.yaml").read_text()
BIF = """// From an old tool
network "A court" { property "author = a; b"; }
variable Age { type discrete [3] { <5, Asy/Patch, very old }; property see http://example.org/a; }
/* Two
   lines */
variable "the verdict" { type discrete[2] { "no" "yes" }; }
probability ( Age ) { table 0.333, 0.333, 0.333; }
probability ( "the verdict" | Age ) {
  (very old) 0.7, 0.3; // out of order
  (<5) 0.9 0.1;
  (Asy/Patch) .8, 2e-1;
}
"""
VERDICTS = np.array([[0.9, 0.1], [0.8, 0.2], [0.7, 0.3]])


def read_bif(text):
    return Model(bif.read_bif(text))


def assert_same(model, other):
    assert model.states == other.states
    for name, node in model.nodes.items():
        assert set(node.parents) == set(other.nodes[name].parents)
        if node.table is not None:
            assert other.query(name, do=node.parents) == pytest.approx(node.table, abs=1e-10)


def test_format_1_keeps_its_meaning():
    findings = audit_as_asked(read_yaml(YAML))
    assert findings.subject.groups == ("NO", "007", "null")
    assert risks(findings) == pytest.approx([0.05 / (1 + math.e), 0.025, 0.05 / (1 + math.e)])


def test_yaml_keeps_mechanisms_and_story():
    model = read_yaml(YAML)
    again = read_yaml(write_yaml(model))
    assert again.about == model.about
    assert again.mechanisms["level"] == model.mechanisms["level"]
    assert again.simulate(500).equals(model.simulate(500))


@pytest.mark.parametrize("name", NAMES)
def test_examples_survive_saving(name):
    model = example(name)
    assert_same(model, read_yaml(write_yaml(model)))
    assert_same(model, read_bif(write_bif(model)))


@pytest.mark.parametrize("suffix", ["yml", "yaml.gz", "BIF", "bif.gz", "xdsl", "net", "xmlbif"])
def test_every_format_round_trips(suffix, tmp_path):
    model, path = example("biased-jury-and-prosecutor"), tmp_path / f"court.{suffix}"
    model.save(path)
    assert is_model_source(path)
    assert_same(model, load_model(path))
    with pytest.raises(FileError, match="input"):
        load_model(path).save(path)


@given(
    st.lists(
        st.text(min_size=1).filter(str.isprintable).filter(str.strip),
        min_size=3,
        max_size=3,
        unique=True,
    )
)
@settings(max_examples=60)
def test_any_names_round_trip(names):
    first, second, third = names
    rows = {first: [0.1, 0.9], second: [0.6, 0.4]}
    model = Model(
        {
            first: Table({first: 0.3, second: 0.7}),
            second: Table(rows, parents=[first], states=[second, third]),
        }
    )
    assert_same(model, read_yaml(write_yaml(model)))
    assert_same(model, read_bif(write_bif(model)))


def test_code_is_saved_only_as_a_table(tmp_path):
    nodes = {"a": Table(0.5), "x": Linear({}, noise=1)}
    model = Model(nodes | {"c": Function(lambda a: a == "no", parents="a")})
    assert_same(model, read_yaml(write_yaml(model)))
    with pytest.raises(ModelError, match="only probability tables"):
        model.save(tmp_path / "m.bif")
    with pytest.raises(ModelError, match="holds no code"):
        Model(nodes | {"c": Function(lambda x: x > 0, parents="x")}).save(tmp_path / "m.yaml")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "spoil",
    [
        lambda text: b"\xef\xbb\xbf" + text.encode(),
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.replace("\n", "\r").encode(),
        lambda text: ("\n\n" + text.replace("\n", "  \n\n")).encode(),
        lambda text: text.strip().encode(),
    ],
)
@pytest.mark.parametrize(
    ("suffix", "text", "read"), [("yaml", YAML, read_yaml), ("bif", BIF, read_bif)]
)
def test_files_as_really_saved(spoil, suffix, text, read, tmp_path):
    (path := tmp_path / f"m.{suffix}").write_bytes(spoil(text))
    assert_same(read(text), load_model(path))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("format: 1", "format: 2", "line 2: .*reads format 1"),
        ("format: 1", "", "begins with `format: 1`"),
        ("title:", "titel:", "line 3: .*Did you mean 'title'"),
        ("  reference:", "  referance:", "line 10: .*no such key"),
        ("2e-1", "0,2", "line 18: .*'0,2'"),
        ("2e-1", "nan", "line 18: .*finite"),
        ("[guilty, stopped]", "[guilty, stoped]", "line 22: .*Did you mean 'stopped'"),
        ("0.8, 0.15", "0.7, 0.15", "line 26: .*witness > table > no > yes.*sum to 0.9"),
        ("no: {silent: 1}, ", "", "line 27: .*missing"),
        ("{silent: 1}", "{silent: 0.5, sure: 0.49}", "line 27: .*sum to 0.99"),
        ("    noise:", "    nois:", "line 31: .*Did you mean 'noise'"),
        ("    noise:", "\tnoise:", "line 31: .*tabs"),
        ("  high:", "  level:", "line 32: 'level' is given twice"),
        ("    evidence: witness\n", "", "line 34: .*`evidence` is required"),
        ("0.6\n", "60\n", "line 37: .*less than 1"),
        ("{guilty: 3}", "{level: 3}", "line 42: .*no term 'level'"),
        ("table: 2e-1", "logistic: {stopped: 1}", "cycle"),
        ("table: 2e-1", "table: !!python/object/apply:os.getcwd []", "line 18"),
    ],
)
def test_yaml_faults_name_their_line(old, new, message):
    with pytest.raises(ModelError, match=message):
        read_yaml(YAML.replace(old, new))


@pytest.mark.parametrize(
    "text",
    [
        "[" * 45 + "]" * 45,
        "a: &a [*a]",
        "a0: &a0 [x]\n" + "".join(f"a{i + 1}: &a{i + 1} [{f'*a{i}, ' * 9}]\n" for i in range(12)),
        "format: 1\nnodes:\n"
        + "".join(f"  p{i}: {{table: 0.5}}\n" for i in range(30))
        + f"  c: {{table: 0.5, parents: [{', '.join(f'p{i}' for i in range(30))}]}}",
    ],
    ids=["nesting", "recursion", "aliases", "cells"],
)
def test_yaml_limits(text):
    with pytest.raises(LimitError):
        read_yaml(text)


def test_a_packed_file_is_limited_by_what_it_unpacks_to(tmp_path):
    (path := tmp_path / "m.yaml.gz").write_bytes(gzip.compress(b" " * 9_000_000))
    with pytest.raises(LimitError):
        load_model(path)


@pytest.mark.parametrize(
    "block",
    [
        BIF[BIF.index('probability ( "the') :],
        'probability ( "the verdict" "Age" ) { table 0.9 0.8 0.7 0.1 0.2 0.3 ; }',
        'probability("the verdict"|Age){(<5).9,.1;default .8,.2;(very old).7,.3;}',
    ],
)
def test_bif_dialects(block):
    model = read_bif(BIF[: BIF.index('probability ( "the')] + block)
    assert model.states["Age"] == ("<5", "Asy/Patch", "very old")
    assert model.query("Age") == pytest.approx([1 / 3] * 3, abs=1e-15)
    assert model.query("the verdict", do=["Age"]) == pytest.approx(VERDICTS)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("0.9 0.1", "0.9 0.2", r"line 10: in 'the verdict', row \(<5\).*sum to 1.1"),
        ("0.9 0.1", "1.1 -0.1", "line 10: .*must lie in 0 to 1"),
        ("0.9 0.1", "0,9 0,1", "line 10: .*needs 2 numbers"),
        ("(<5) 0.9 0.1;", "", r"line 8: .*row \(<5\).*missing"),
        ("(<5)", "(very old)", "line 10: .*twice"),
        ("(<5)", "(<6)", "line 10: .*no 'Age' state '<6'"),
        ("| Age", "| age", "line 8: .*Did you mean 'Age'"),
        ("[3]", "[5]", "line 3: expected 5 names"),
        ("discrete[2]", "continuous", "line 6: .*'discrete'"),
        ("probability ( Age ) { table 0.333, 0.333, 0.333; }", "", "line 3: .*no probability"),
        ("2e-1;\n}", "2e-1;", "end of the file"),
    ],
)
def test_bif_faults_name_their_line(old, new, message, tmp_path):
    (path := tmp_path / "m.bif").write_text(BIF.replace(old, new), "utf-8")
    with pytest.raises(ModelError, match=message):
        load_model(path)


def test_every_public_network_opens():
    models = {path.name: load_model(path) for path in shared("data/networks").iterdir()}
    assert len(models["link.bif.gz"].nodes) == 724
    assert_same(models["alarm.bif.gz"], models["alarm_bnlearn.net"])


@pytest.mark.parametrize("suffix", ["xdsl", "net", "xmlbif"])
def test_an_exact_tie_survives_other_formats(suffix, tmp_path):
    example("adjusted-witness").save(path := tmp_path / f"m.{suffix}")
    assert audit(load_model(path), "race", "guilty", "convicted").verdict == "satisfied"


@pytest.mark.parametrize("suffix", ["xdsl", "net", "xmlbif", "bif", "yaml"])
@pytest.mark.parametrize("text", ["", "<smile><nodes>", "net { node", "[" * 100_000], ids=range(4))
def test_what_is_no_model_is_refused(suffix, text, tmp_path):
    (path := tmp_path / f"m.{suffix}").write_text(text)
    with pytest.raises(EvenhandError):
        load_model(path)


@pytest.mark.parametrize("suffix", ["xdsl", "net", "xmlbif"])
@pytest.mark.parametrize("slip", ["0,25", "", "0.25 0.25", "0.52"])
def test_a_slip_in_other_formats_is_refused(suffix, slip, tmp_path):
    Model({"a": Table(0.25)}).save(path := tmp_path / f"m.{suffix}")
    path.write_text(path.read_text().replace("0.25", slip))
    with pytest.raises(ModelError):
        load_model(path)


def test_asking_what_is_a_model_imports_nothing_heavy():
    code = "import sys, evenhand.model as m; m.is_model_source(1); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"yaml", "pydantic", "evenhand.model.model"}.intersection(loaded)
    assert is_model_source(random_model(0))
    assert not is_model_source("cases.csv.gz")


@st.composite
def mutations(draw, text):
    scraps = st.text(max_size=3) | st.sampled_from([*"{}[](),;:|*&\"'-#\n", "1e999", "[]", "{}"])
    for _ in range(draw(st.integers(1, 3))):
        start = draw(st.integers(0, len(text)))
        end = start + draw(st.integers(0, 12))
        text = text[:start] + draw(scraps | st.sampled_from(text.split())) + text[end:]
    return text


@pytest.mark.parametrize(
    ("read", "sample"), [(read_yaml, YAML), (read_bif, BIF)], ids=["yaml", "bif"]
)
@given(data=st.data())
@settings(max_examples=400)
def test_any_text_gives_a_model_or_an_error(read, sample, data):
    with suppress(EvenhandError):
        model = read(data.draw(mutations(sample) | st.text()))
        assert model.simulate(3).shape == (3, len(model.nodes))
