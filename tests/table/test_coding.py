import polars as pl
import pytest

from evenhand.condition import match_label
from evenhand.errors import LimitError, OptionError, TableError
from evenhand.table import DECISION, GROUP, OUTCOME
from tests.support.tables import counted, read


def table(**columns):
    rows = len(next(iter(columns.values())))
    return pl.DataFrame({"g": (["a", "b"] * rows)[:rows], "d": [1] * rows} | columns)


def test_na_and_none_are_groups_and_codes_stay_text():
    data = read(table(g=["NA", "None", "007", "7", "7.0", " "]))
    assert data.groups == ("7", "007", "NA", "None")
    assert data.tally.blank_group == 1
    assert "'NA', 'None' were each read as a label" in data.notes[0]


@pytest.mark.parametrize(
    "label", ["Decline to answer", "I do not wish to self-identify", "Race Not Available"]
)
def test_a_compared_group_that_may_be_no_answer_is_pointed_out(label):
    source = table(g=["a", "b", label])
    assert label in read(source).notes[0]
    assert not read(source, groups=("a", "b")).notes
    assert read(table(g=["NA", "a", "b"]), options={"blanks": "NA"}).groups == ("a", "b")


def test_labels_that_differ_only_in_case():
    frame = table(g=["white", "White", "WHITE", "Black"])
    with pytest.raises(TableError, match="`ignore_case`"):
        read(frame)
    assert counted(read(frame, options={"ignore_case": True}).cases, GROUP) == {
        "White": 3,
        "Black": 1,
    }
    assert len(read(frame, options={"categorical": ["g"]}).groups) == 4
    assert read(table(g=["YES", "yes", " Yes", "No"])).groups == ("Yes", "No")


@pytest.mark.parametrize("marker", ["NA", "N/A", ".", "#N/A", "NaN", "NULL", ".a"])
@pytest.mark.parametrize(
    ("condition", "adverse", "other"),
    [
        ("d", "yes", "no"),
        ("d != Low", "High", "Low"),
        ("d < 5", "1", "9"),
        ("d not in 1,2", "3", "1"),
    ],
)
def test_a_missing_marker_is_on_neither_side(marker, condition, adverse, other):
    frame = table(d=[adverse, other, marker, "2" if "2" in condition else other])
    data = read(frame, decision=condition)
    assert counted(data.cases, DECISION) == {"adverse": 1, "not adverse": 2}
    assert data.tally.blank_decision == 1
    assert data.notes == (f"In 'd', {marker!r} was read as blank.",)
    assert counted(read(frame, decision=None, outcome=condition).cases, OUTCOME)[None] == 1


def test_a_marker_that_the_condition_names_is_a_value():
    data = read(table(d=["NA", "EU", "EU"]), decision="d = NA")
    assert counted(data.cases, DECISION) == {"adverse": 1, "not adverse": 2}


def test_a_doubtful_word_is_not_adverse_by_default():
    frame = table(d=["Low", "High", "Unknown"])
    with pytest.raises(TableError, match="would count 'Unknown' as adverse"):
        read(frame, decision="d != Low")
    assert read(frame, decision="d in High,Unknown").tally.used == 3
    assert read(frame, decision="d != Low", options={"blanks": ["Unknown"]}).tally.used == 2


@pytest.mark.parametrize("values", [["granted", "denied"], [1, 2]])
def test_the_adverse_side_is_never_guessed(values):
    with pytest.raises(OptionError, match="Which values of 'd' are adverse"):
        read(table(d=values))


def test_a_threshold_names_text_among_its_numbers():
    with pytest.raises(TableError, match="text where numbers are expected: '<5'"):
        read(table(d=["7", "<5"]), decision="d > 6")


@pytest.mark.parametrize(
    ("values", "options", "expected"),
    [
        (["1", " 2.50", "NA", "1e1"], {}, {1: 1, 2.5: 1, None: 1, 10: 1}),
        (["007", "120", "120.0", "NA"], {}, {"007": 1, "120": 2, None: 1}),
        (["yes", "YES", "no", "NA"], {}, {"yes": 2, "no": 1, None: 1}),
        (["EU", "NA", ""], {}, {"EU": 1, "NA": 1, None: 1}),
        (["1", "3+"], {"categorical": "x"}, {"1": 1, "3+": 1}),
        (["1", "?", "-99.0"], {"blanks": ["?", -99]}, {1: 1, None: 2}),
        ([1, -99], {"blanks": "-99"}, {1: 1, None: 1}),
        ([1.0, 2.0, -99], {"categorical": "x", "blanks": "-99"}, {"1": 1, "2": 1, None: 1}),
        ([0.0, -0.0], {}, {0: 2}),
        ([None, None], {}, {None: 2}),
    ],
)
def test_covariates(values, options, expected):
    data = read(table(x=pl.Series(values, strict=False)), covariates=["x"], options=options)
    assert counted(data.cases, "x") == expected
    assert data.tally.blank_shares["x"] == expected.get(None, 0) / len(values)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (["1", "3+"], "`blanks`.*`categorical`"),
        (["1", "None"], "'None'"),
        (["$1,200", "$900"], "without units"),
        ([1.0, float("inf")], "infinite"),
        (["1", "1e999"], "infinite"),
        (["Male", "male"], "only in case"),
    ],
)
def test_covariates_that_need_a_word_from_the_user(values, message):
    with pytest.raises(TableError, match=message):
        read(table(x=values), covariates=["x"])


def test_a_footer_is_left_out_and_spoils_no_column():
    frame = pl.DataFrame(
        {"x": ["1", "2", "Source: court"], "g": ["a", "b", None], "d": [1, 0, None]}
    )
    assert read(frame, covariates=["x"]).cases["x"].tolist() == [1, 2]


def test_counts_and_weights():
    frame = table(g=["a", "a", "b", "b", "c", None], n=[0.5, 2, 3, 9, 0, 4], w=[2, 3, 1, 0, 1, 1])
    data = read(frame.cast({"n": pl.String}), counts="n", weights="w")
    assert data.groups == ("b", "a")
    assert data.group_people.tolist() == data.cases.people.tolist() == [3, 2.5]
    assert data.cases.weight.tolist() == [3, 7]
    assert data.cases.weight_squares.tolist() == [3, 20]
    assert (data.tally.used, data.tally.people, data.tally.people_without_group) == (5, 5.5, 4)


@pytest.mark.parametrize("role", ["counts", "weights"])
@pytest.mark.parametrize("bad", [-1.0, None, float("nan"), float("inf"), "many"])
def test_bad_counts_and_weights(role, bad):
    with pytest.raises(TableError, match="'n' must be a number that is zero or more"):
        read(table(n=pl.Series([1.0, 2.0, bad], strict=False)), **{role: "n"})


def test_clusters():
    keys = read(table(c=["1", "1.0", "2", " 2"]), cluster="c").cases.cluster
    assert len(set(keys)) == 2
    big = read(table(c=[2**60, 2**60 + 1]), cluster="c").cases.cluster
    assert big[0] != big[1]
    for blank in (None, "", "NA"):
        with pytest.raises(TableError, match="cluster 'c' is blank"):
            read(table(c=["1", blank]), cluster="c")


def test_chosen_groups_pool_the_rest():
    frame = table(g=[*range(300), 7, 7, 5])
    with pytest.raises(LimitError, match="200 groups"):
        read(frame)
    data = read(frame, groups=(5.0, "7"))
    assert data.groups == ("7", "5")
    assert counted(data.cases, GROUP) == {"7": 3, "5": 2, "(others)": 298}
    with pytest.raises(OptionError, match=r"no group 'Whte'. Did you mean 'White'"):
        read(table(g=["White", "Black"]), groups=("Whte", "Black"))


def test_intersections():
    data = read(table(g=["a", "a", "b", "b"], h=["x", "x", "x & y", None]), "g,h")
    assert data.groups == ("a & x", "b & x & y")
    assert data.group_parts == (("a", "x"), ("b", "x & y"))
    with pytest.raises(OptionError, match="a column twice"):
        read(table(d=[1, 0]), "g,g")
    with pytest.raises(TableError, match="all be called 'a & b & c'"):
        read(table(g=["a & b", "a"], h=["c", "b & c"]), "g,h")


def test_too_little_to_compare():
    with pytest.raises(TableError, match="only 'a'"):
        read(table(d=[1, None]))
    with pytest.raises(TableError, match="No row can be used"):
        read(table(d=["", "NA"]))
    assert "'c'" in read(table(g=["a", "b", "c"], d=[1, 0, None])).notes[0]


def test_covariates_alone():
    data = read(table(x=[1, None, 1]), None, None, covariates=["x", "g"])
    assert counted(data.cases, "x", "g") == {(1, "a"): 2, (None, "b"): 1}
    assert data.groups == ()


def test_a_label_as_the_user_types_it():
    assert match_label(True, ["false", "true"]) == "true"
    assert match_label("white", ["White", "Black"]) == "White"
    with pytest.raises(OptionError):
        match_label("7", ["007", "008"])


@pytest.mark.parametrize("variant", ["New York.", "New  York", "\uff2eew York"])
def test_a_label_typed_another_way_is_no_new_group(variant):
    frame = table(g=["New York", variant, "Ohio"])
    with pytest.raises(TableError, match="`ignore_case`"):
        read(frame)
    assert read(frame, options={"ignore_case": True}).groups == ("New York", "Ohio")
