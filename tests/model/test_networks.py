"""XDSL, NET and XMLBIF, each against the same network in another format or another's reader."""

import gzip
import warnings
from contextlib import suppress
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evenhand.errors import EvenhandError, FileError, ModelError
from evenhand.model import Model, Table, load_model
from evenhand.model.formats.net import read_net
from evenhand.model.formats.xdsl import read_xdsl
from evenhand.model.formats.xmlbif import read_xmlbif
from tests.model.test_files import assert_same, mutations
from tests.support.shared import shared

# P(flagged = yes), by origin and then by fraud.
FLAGGED = np.array([[0.1, 0.2], [0.6, 0.7], [0.8, 0.9]])
NUMBERS = "0.9 0.1 0.8 0.2 0.4 0.6 0.3 0.7 0.2 0.8 0.1 0.9"
NO_YES = '<state id="no"/><state id="yes"/>'
GATE = f"""<cpt id="flagged">{NO_YES}<parents>origin fraud</parents>
<probabilities>{NUMBERS}</probabilities></cpt>"""
XDSL = f"""<?xml version="1.0" encoding="UTF-8"?>
<smile version="1.0" id="n"><nodes>
<cpt id="origin"><state id="home"/><state id="près"/><state id="far"/>
<probabilities>0.5 0.25 0.25</probabilities></cpt>
<cpt id="fraud">{NO_YES}<probabilities>0.8 0.2</probabilities></cpt>
{GATE}
</nodes></smile>"""
NET = """net { node_size = (80 40); HR_Desc = "50% {sure}; \\"no\\""; }
node origin { label = "Origin"; states = ("home" "près" "far"); }
discrete node fraud { states = (no yes); }  % as aGrUM writes states
node flagged { states = ("no" "yes"); }
potential (origin) { data = (0.5 0.25 0.25); }
potential (fraud |) { data = (0.8 0.2); experience = 10; }
potential (flagged | origin fraud) {
  data = (((0.9 0.1)  % origin=home; fraud=no
    (0.8 0.2)) ((0.4 0.6)(0.3 0.7)) ((0.2 0.8) (0.1 9e-1)));
}"""
OUTCOMES = "<OUTCOME>no</OUTCOME><OUTCOME>yes</OUTCOME>"
XMLBIF = f"""<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE BIF [ <!ELEMENT BIF (NETWORK)*> ]><BIF VERSION="0.3"><NETWORK><NAME>n</NAME>
<VARIABLE><NAME>origin</NAME><OUTCOME>home</OUTCOME><OUTCOME>près</OUTCOME><OUTCOME>far</OUTCOME>
</VARIABLE><VARIABLE TYPE="nature"><NAME>fraud</NAME>{OUTCOMES}</VARIABLE>
<VARIABLE><NAME>flagged</NAME>{OUTCOMES}</VARIABLE>
<DEFINITION><FOR>origin</FOR><TABLE>0.5 0.25 0.25</TABLE></DEFINITION>
<DEFINITION><FOR>fraud</FOR><TABLE>0.8 0.2</TABLE></DEFINITION>
<DEFINITION><FOR>flagged</FOR><GIVEN>origin</GIVEN><GIVEN>fraud</GIVEN><TABLE>{NUMBERS}</TABLE>
</DEFINITION></NETWORK></BIF>"""
SAMPLES = {"xdsl": XDSL, "net": NET, "xmlbif": XMLBIF}


@pytest.fixture
def opened(tmp_path):
    def load(suffix, text, encoding="utf-8"):
        (path := tmp_path / f"m.{suffix}").write_text(text, encoding)
        return load_model(path)

    return load


def flagged(model):
    return model.query("flagged", do=["origin", "fraud"])[..., 1]


def with_genie(inside, app="GeNIe 4.0"):
    extension = f'<extensions><genie app="{app}">{inside}</genie></extensions>'
    return XDSL.replace("</smile>", f"{extension}</smile>")


@pytest.mark.parametrize("suffix", SAMPLES)
def test_the_first_parent_changes_slowest(suffix, opened):
    model = opened(suffix, SAMPLES[suffix])
    assert model.states["origin"] == ("home", "près", "far")
    assert flagged(model) == pytest.approx(FLAGGED)


def test_xdsl_is_written_in_that_order_too(opened, tmp_path):
    opened("net", NET).save(path := tmp_path / "saved.xdsl")
    last = ElementTree.parse(path).findall("nodes/cpt")[-1]
    assert (last.findtext("parents"), last.findtext("probabilities")) == ("origin fraud", NUMBERS)


def test_xdsl_that_the_first_release_saved_keeps_its_meaning(opened):
    text = with_genie("", app="aGrUM 3.3.1").replace("origin fraud", "fraud origin")
    assert flagged(opened("xdsl", text)) == pytest.approx(FLAGGED)


def test_a_node_goes_by_the_name_that_genie_shows(opened):
    box = '<node id="{}"><name>Land of birth</name></node>'
    once = with_genie(f"<submodel>{box.format('origin')}</submodel>")
    assert opened("xdsl", once).nodes["flagged"].parents == ("Land of birth", "fraud")
    twice = with_genie(box.format("origin") + box.format("fraud"))
    assert flagged(opened("xdsl", twice)) == pytest.approx(FLAGGED)


def test_a_deterministic_node(opened):
    gate = (
        f'<deterministic id="flagged">{NO_YES}<parents>origin fraud</parents>'
        "<resultingstates>no no no yes yes yes</resultingstates></deterministic>"
    )
    assert flagged(opened("xdsl", XDSL.replace(GATE, gate))).tolist() == [[0, 0], [0, 1], [1, 1]]
    with pytest.raises(ModelError, match="no state 'yep'"):
        opened("xdsl", XDSL.replace(GATE, gate.replace("yes yes yes", "yes yes yep")))


@pytest.mark.parametrize("suffix", ["xdsl", "xmlbif"])
@pytest.mark.parametrize("encoding", ["ISO-8859-1", "windows-1252", "UTF-16"])
def test_xml_is_read_in_the_encoding_that_it_declares(suffix, encoding, opened):
    model = opened(suffix, SAMPLES[suffix].replace("UTF-8", encoding), encoding)
    assert model.states["origin"][1] == "près"


@pytest.mark.parametrize(
    ("suffix", "old", "new", "message"),
    [
        ("xdsl", "</nodes>", '<utility id="u"/></nodes>', "'u' is a node of the kind 'utility'"),
        ("xdsl", GATE, GATE.replace("cpt", "noisymax"), "'flagged' .* 'noisymax'"),
        ("xdsl", 'id="fraud"', 'id="fraud" dynamic="plate"', "'fraud' .* 'temporal'"),
        ("xdsl", GATE, GATE * 2, "'flagged' is named twice"),
        ("xdsl", "origin fraud", "origin frod", "Did you mean 'fraud'"),
        ("xdsl", "origin fraud", "fraud fraud", "'fraud' is named twice"),
        ("xdsl", "0.25 0.25", "0.25 nan", "In origin: .*needs 3 numbers"),
        ("xdsl", "UTF-8", "no-such", "encoding"),
        ("xmlbif", 'TYPE="nature"', 'TYPE="decision"', "'fraud' .* 'decision'"),
        ("xmlbif", "<FOR>fraud", "<FOR>origin", "'origin' is named twice"),
        ("xmlbif", "<FOR>fraud", "<FOR>frod", "no node 'frod'"),
        ("xmlbif", XMLBIF, XDSL, "expected <bif>"),
        ("net", "discrete node", "continuous node", "'fraud' .* 'continuous'"),
        ("net", "discrete node", "decision", "'fraud' .* 'decision'"),
        ("net", "data = (0.8 0.2)", "model_data = (Binomial(1, 0.2))", "'fraud' .* 'expression'"),
        ("net", "potential (origin) { data = (0.5 0.25 0.25); }", "", "In origin: .*no table"),
        ("net", "(flagged | origin fraud)", "(flagged origin | fraud)", "expected `node a`"),
        ("net", "(no yes);", "(no yes)", "line 3, column"),
    ],
    ids=lambda value: value[:24],
)
def test_a_refusal_names_its_cause(suffix, old, new, message, opened):
    with pytest.raises(ModelError, match=message):
        opened(suffix, SAMPLES[suffix].replace(old, new))


def test_a_packed_xml_file(tmp_path):
    (path := tmp_path / "m.xdsl.gz").write_bytes(packed := gzip.compress(XDSL.encode()))
    assert flagged(load_model(path)) == pytest.approx(FLAGGED)
    path.write_bytes(packed[:-20])
    with pytest.raises(FileError, match="Cannot read"):
        load_model(path)


def test_unusual_names(tmp_path):
    states = {"<5 & up": 0.3, '50% "a\\b"; é': 0.7}
    model = Model({"âge (years)": Table(states)})
    for suffix in ("xdsl", "xmlbif"):
        model.save(path := tmp_path / f"m.{suffix}")
        assert_same(model, load_model(path))
    with pytest.raises(ModelError, match="cannot hold 'âge"):
        model.save(path := tmp_path / "m.net")
    Model({"age": Table(states)}).save(path)
    assert load_model(path).states["age"] == tuple(states)


@pytest.mark.parametrize(
    ("name", "bif"),
    [("hepar2.xdsl", "hepar2"), ("alarm_bnlearn.net", "alarm")],
)
def test_public_networks_agree_with_their_bif(name, bif, tmp_path):
    # The BIF has hepar2's identifiers, and not the names that GeNIe shows.
    text = shared(f"data/networks/{name}").read_bytes().replace(b"name>", b"caption>")
    (path := tmp_path / name).write_bytes(text)
    model, reference = load_model(path), load_model(shared(f"data/networks/{bif}.bif.gz"))
    assert model.states == reference.states
    for node_name, node in reference.nodes.items():
        assert model.query(node_name, do=node.parents) == pytest.approx(node.table, abs=1e-6)


def test_genies_alarm():
    """In 13 tables it has the BIF's rows in another order, so the BIF is no guide to those."""
    model = load_model(shared("data/networks/alarm.xdsl"))
    reference = load_model(shared("data/networks/alarm.bif.gz"))
    for name in ("EXPCO2", "SHUNT", "CO", "BP"):
        node = reference.nodes[name]
        assert model.query(name, do=node.parents) == pytest.approx(node.table)
    # Loss of blood alone lowers the ventricle's volume, and heart failure alone raises it.
    volume = model.query("LVEDVOLUME", do=["HYPOVOLEMIA", "LVFAILURE"])
    assert (volume[0, 1, 0], volume[1, 0, 2]) == pytest.approx((0.98, 0.9))


@pytest.fixture
def agrum():
    # Importing it warns, and crashes the process where warnings are errors.
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        return pytest.importorskip("pyagrum")


def assert_agrees(model, network):
    for name, node in model.nodes.items():
        table = network.cpt(name).reorganize([name, *reversed(node.parents)])
        assert node.states == tuple(network.variable(name).labels())
        assert node.table == pytest.approx(table.toarray(), abs=1e-5)


@pytest.mark.parametrize("suffix", ["bif", "net", "bifxml", "xdsl"])
def test_against_pyagrum(suffix, agrum, tmp_path):
    agrum.initRandom(1)
    network = agrum.fastBN("a{p|q|r}->d{x|y}<-b{s|t};c{u|v|w|z}->d;a->c")
    agrum.saveBN(network, str(theirs := tmp_path / f"theirs.{suffix}"))
    assert_agrees(model := load_model(theirs), network)
    if suffix != "xdsl":  # pyAgrum reads other programs' XDSL with the parents reversed.
        model.save(ours := tmp_path / f"ours.{suffix}")
        assert_agrees(model, agrum.loadBN(str(ours)))


@pytest.mark.parametrize("name", ["alarm_agrum.bifxml", "chest_clinic.net", "scenario_MG.net"])
def test_public_networks_against_pyagrum(name, agrum):
    path = shared(f"data/networks/{name}")
    assert_agrees(load_model(path), agrum.loadBN(str(path)))


@pytest.mark.parametrize("suffix", SAMPLES)
@given(data=st.data())
@settings(max_examples=200)
def test_any_text_gives_a_model_or_an_error(suffix, data):
    text = data.draw(mutations(SAMPLES[suffix]))
    read = {"xdsl": read_xdsl, "xmlbif": read_xmlbif}.get(suffix)
    with suppress(EvenhandError):
        model = Model(read(text.encode()) if read else read_net(text))
        assert model.simulate(3).shape == (3, len(model.nodes))
