import polars as pl
import pytest

import evenhand as eh
from evenhand.api.examples import CASES, NAMES
from evenhand.cli.complaint import complaint
from evenhand.cli.examples import examples
from evenhand.cli.simulate import simulate
from evenhand.errors import EvenhandError


def test_the_table_has_every_case(capsys):
    examples()
    rows = {
        line.split()[0]: line.split()[1:] for line in capsys.readouterr().out.split("\n") if line
    }
    assert set(CASES) <= set(rows)
    assert rows["adjusted-witness"] == ["satisfied", *["VIOLATED"] * 3, "satisfied"]


@pytest.mark.parametrize("name", NAMES)
def test_each_case_in_full(name, capsys):
    examples(name)
    assert f"evenhand examples {name} --out" in capsys.readouterr().out


def test_a_case_shows_the_risks_by_trait(capsys):
    examples("match-read-as-profile")
    assert "size_ten = yes 80.0%" in " ".join(capsys.readouterr().out.split())


@pytest.mark.parametrize("suffix", ["yaml", "bif"])
def test_from_a_case_to_a_table_and_a_complaint(suffix, tmp_path, capsys):
    model, table = tmp_path / f"court.{suffix}", tmp_path / "court.csv"
    examples("biased-witness", out=model)
    simulate(model, out=table, rows=500)
    assert pl.read_csv(table).shape == (500, 5)
    known = ["race = black", "guilty = no", "convicted"]
    complaint(model, "race", "guilty", "convicted", known)
    # Of the 24% who are convicted, 7 in 24 owe it to the witness's bias.
    assert "Held innocent 29.2%" in " ".join(capsys.readouterr().out.split())


def test_a_complaint_takes_a_model_file(tmp_path):
    examples("biased-witness", out=tmp_path / "court.yaml")
    question = {"group": "race", "outcome": "guilty", "decision": "convicted"}
    known = ["race = black", "guilty = no", "convicted"]
    heard = eh.complaint(tmp_path / "court.yaml", **question, known=known)
    assert heard.if_innocent.differs.estimate == pytest.approx(7 / 24)


def test_out_needs_a_name(tmp_path):
    with pytest.raises(EvenhandError, match="Name the case"):
        examples(out=tmp_path / "m.yaml")


def test_a_query_does_not_ignore_the_states_that_it_is_given():
    with pytest.raises(EvenhandError, match="lists nodes, not states"):
        eh.example("biased-witness").query("convicted", do={"race": "black"})
