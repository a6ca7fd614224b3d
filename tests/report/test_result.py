import json
from dataclasses import replace
from unittest.mock import Mock
from xml.etree import ElementTree

import numpy as np
import pytest

from evenhand.api.result import Audit, load_audit
from evenhand.errors import FileError, OptionError
from tests.report.made_up import FOREIGN, HOSTILE, in_full, made_up

PLAIN = made_up({"white": 0.1, "black": 0.3})
FULL = in_full(PLAIN)
ROWS = {
    "risks": 4,
    "gaps": 2,
    "pairs": 2,
    "parts": 6,
    "channels": 6,
    "observed": 2,
    "principles": 5,
    "evidence": 2,
    "likelihood_ratios": 2,
    "flips": 1,
    "sensitivity": 3,
    "independences": 1,
    "rivals": 2,
    "complete_rows": 2,
}


def test_the_extras_stay_out_of_json_equality_and_repr(tmp_path):
    audit = Audit.of(PLAIN, [tmp_path / "private.csv"], Mock())
    assert audit == Audit.of(PLAIN)
    assert audit.to_dict() == Audit.of(PLAIN).to_dict() == json.loads(audit.to_json())
    assert repr(audit) == str(audit) == str(Audit.of(PLAIN))
    assert repr(audit).startswith("VIOLATED")


def test_json_holds_only_its_own_types():
    odd = replace(PLAIN.risks[0], estimate=np.float64("nan"), low=np.float32(0.5), high=np.int64(1))
    risk = Audit.of(replace(PLAIN, risks=(odd,))).to_dict()["risks"][0]
    assert [repr(risk[key]) for key in ("estimate", "low", "high")] == ["None", "0.5", "1"]


@pytest.mark.parametrize("basis", ["exact", "simulated", "estimated", "bounded", "observed"])
def test_a_saved_audit_opens_whole(basis, tmp_path):
    audit = Audit.of(in_full(made_up(dict.fromkeys(HOSTILE + FOREIGN, 0.2), basis)))
    audit.save(tmp_path / "audit.json")
    opened = load_audit(tmp_path / "audit.json")
    assert opened == audit
    assert opened.to_dict() == audit.to_dict()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": 2}, "Upgrade"),
        ({"format": "1"}, "no format number"),
        ({"verdict": "fair"}, "verdict"),
        ({"risks": []}, "do not fit"),
        ({"graph": {"arrows": [["a", "b"], ["b", "a"]]}}, "cycle"),
        ({"blank_shares": {"age": float("nan")}}, "NaN"),
    ],
)
def test_a_changed_file_gets_one_clear_error(change, message, tmp_path):
    (tmp_path / "a.json").write_text(json.dumps(Audit.of(PLAIN).to_dict() | change))
    with pytest.raises(FileError, match=message):
        load_audit(tmp_path / "a.json")


@pytest.mark.parametrize("text", ["", "[]", '{"format": 1', "<html>", "[" * 100_000], ids=len)
def test_what_is_not_an_audit_is_refused(text, tmp_path):
    (tmp_path / "a.json").write_text(text)
    with pytest.raises(FileError, match="not a whole saved audit"):
        load_audit(tmp_path / "a.json")


def test_saving_refuses_before_any_work_and_never_touches_an_input(tmp_path):
    source = tmp_path / "data.html"
    source.write_text("mine")
    audit = Audit.of(PLAIN, [source], origin=Mock(explained=pytest.fail))
    with pytest.raises(FileError, match="input"):
        audit.save(source)
    with pytest.raises(OptionError, match=r"\.html or \.json"):
        audit.save(tmp_path / "report.pdf")
    assert source.read_text() == "mine"
    assert list(tmp_path.iterdir()) == [source]


def test_the_explanation_is_computed_once_and_only_when_needed(tmp_path):
    calls = []
    audit = Audit.of(PLAIN, origin=Mock(explained=lambda _: calls.append(1) or FULL))
    audit.save(tmp_path / "a.json")
    audit.table("risks"), audit.figure("gaps"), audit._repr_html_()
    assert not calls
    audit.save(tmp_path / "a.html")
    assert "Through witness" in (tmp_path / "a.html").read_text(encoding="utf-8")
    assert audit.table("channels").height == 6
    assert calls == [1]


@pytest.mark.parametrize("name", ROWS)
def test_a_table_has_the_same_columns_with_or_without_rows(name):
    table = Audit.of(FULL).table(name)
    assert table.height == ROWS[name]
    assert table.schema == Audit.of(PLAIN).table(name).schema


def test_tables_hold_the_numbers_unrounded():
    audit = Audit.of(FULL)
    assert audit.table("risks").to_dicts() == audit.to_dict()["risks"]
    assert audit.table("parts").row(0)[3:] == pytest.approx(("unmediated", 0.2, 0.18, 0.22))
    assert audit.table("observed")["impact_ratio_high"].to_list() == [0.35, 0.35]


@pytest.mark.parametrize("name", ["risks", "gaps", "parts", "channels", "sensitivity", "graph"])
def test_a_figure_shows_itself_and_saves_as_svg(name, tmp_path):
    figure = Audit.of(in_full(PLAIN, HOSTILE[3])).figure(name)
    figure.save(tmp_path / "figure.svg")
    assert ElementTree.parse(tmp_path / "figure.svg").getroot().tag.endswith("}svg")
    assert figure._repr_svg_() == figure.svg


def test_a_wrong_name_or_nothing_to_draw_is_explained():
    audit = Audit.of(PLAIN)
    with pytest.raises(OptionError, match="Did you mean 'risks'"):
        audit.table("risk")
    with pytest.raises(OptionError, match="Did you mean 'gaps'"):
        audit.figure("gap")
    with pytest.raises(OptionError, match="nothing to draw"):
        audit.figure("channels")
    with pytest.raises(OptionError, match="SVG"):
        audit.figure().save("figure.png")
