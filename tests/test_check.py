import json

import pytest
import typer
from typer.testing import CliRunner

from evenhand.api.check import check
from evenhand.cli.check import check as command
from evenhand.errors import EvenhandError
from tests.support.worlds import world_of

ROLES = {"group": "A", "outcome": "Y", "decision": "C"}
GRAPH = "A -> M -> Y -> W -> C; M -> C"


@pytest.fixture
def table():
    parents = {"A": [], "M": ["A"], "Y": ["M"], "W": ["Y", "A"], "C": ["W", "M"]}
    return world_of(parents, seed=0).population(people=1e7)


def words(result):
    return " ".join(str(result).split())


def test_a_graph_alone_gives_its_independences_and_asks_for_the_roles():
    result = check("dag { a [exposure]; c [outcome]; a -> b -> c }")
    assert result.identification is None
    assert "a and c, given b" in words(result)
    assert "--group" in words(result)


def test_the_columns_to_collect_leave_out_evidence():
    result = check(GRAPH, group="A", outcome="Y = 1", decision="C >= 1")
    assert (result.identification.method, result.columns) == ("adjustment", ("A", "Y", "C", "M"))


def test_a_forecast_needs_no_outcome_column():
    result = check("A -> M -> { Y C }", **ROLES)
    assert result.columns == ("A", "C")
    assert "does not influence. The principle" in words(result)
    assert "taken to be a forecast" in words(check(GRAPH, group="A", decision="C"))


def test_intersecting_groups():
    result = check("{ A B Y } -> C", group=["A", "B"], outcome="Y", decision="C")
    assert (result.question.group, result.columns) == ("A & B", ("A", "B", "Y", "C"))


def test_hidden_causes_give_a_formula_or_a_remedy():
    assert check("{A Y} -> M -> C; Y <-> C", **ROLES).identification.method == "formula"
    result = check("{A Y} -> C; u -> {Y C}; u [latent]", **ROLES)
    assert "is not identified" in words(result)
    assert "measuring u" in words(result)


def test_a_table_refutes_the_graph(table):
    result = check(GRAPH, table, counts="n", **ROLES)
    assert result.graph_check.missing_arrow == ("A", "W")
    assert "rejected" in words(result)
    assert len(str(result).splitlines()) <= 24
    assert check(GRAPH + "; A -> W", table, counts="n").graph_check.missing_arrow is None


def test_a_column_that_the_table_lacks_is_named(table):
    result = check(GRAPH, table.drop("M"), counts="n", **ROLES)
    assert result.missing_columns == ("M",)
    assert "The table lacks M" in words(result)


def test_names_stay_text():
    result = check('"\x1b[2J" -> b -> "<script>"')
    assert "\x1b" not in str(result)
    assert "<script>" not in result._repr_html_()
    assert "&lt;script&gt;" in result._repr_html_()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"group": "A"}, "name both"),
        ({**ROLES, "group": "AA"}, "Did you mean 'A'"),
        ({**ROLES, "outcome": "C"}, "more than one role"),
        ({"weights": "w"}, "no table"),
        ({"wieghts": "w"}, "Did you mean 'weights'"),
        ({"level": 95}, "level"),
        ({"seed": -1}, "seed"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(EvenhandError, match=message):
        check(GRAPH, **options)


def test_the_command_gives_what_the_function_gives(table, tmp_path):
    path = tmp_path / "table.csv"
    table.write_csv(path)
    app = typer.Typer()
    app.command()(command)
    roles = [word for role, node in ROLES.items() for word in (f"--{role}", node)]
    arguments = [GRAPH, str(path), "--counts", "n", *roles]
    expected = check(GRAPH, path, counts="n", **ROLES)
    assert json.loads(CliRunner().invoke(app, [*arguments, "--json"]).stdout) == expected.to_dict()
    assert CliRunner().invoke(app, arguments).stdout == f"{expected}\n"
