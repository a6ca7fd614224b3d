import pytest
from hypothesis import given
from hypothesis import strategies as st

from evenhand.errors import EvenhandError, OptionError, TableError
from evenhand.table import DECISION, GROUP, delimited
from tests.support.tables import assert_same, counted, read

CLEAN = "g,d,x\nMāori,1,1.5\nWhite,0,2\nWhite,1,\n"

AS_SAVED = {
    "byte-order mark": "\ufeff" + CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.strip(),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "semicolons with points": CLEAN.replace(",", ";"),
    "tabs with decimal commas": CLEAN.replace(",", "\t").replace(".", ","),
    "quoted decimal commas": CLEAN.replace("1.5", '"1,5"'),
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "title": "Loans, 2024\n\n" + CLEAN,
    "padded title": 'Loans,,\n"Two\nlines",2024,\n,,\n' + CLEAN,
    "empty rows": "\n" + CLEAN.replace("\nWhite", "\n,,\n\n , ,\nWhite") + ",,\n\n",
    "padding": CLEAN.replace(",", " ,\u00a0"),
    "yes and no": "g,d,x\nMāori,YES,1.5\nWhite,no,2\nWhite, Yes,\n",
    "ones as decimals": "g,d,x\nMāori,1.0,1.5\nWhite,0.0,2.00\nWhite,1,\n",
    "r": '"","g","d","x"\n"1","Māori",TRUE,1.5\n"2","White",FALSE,2\n"3","White",TRUE,NA\n',
    "stata": CLEAN.replace(",\n", ",.\n"),
    "excel": CLEAN.replace(",\n", ",#N/A\n"),
    "repeated names": "g,d,x,x,y,y\nMāori,1,1.5,1.5,1,2\nWhite,0,2,2,1,2\nWhite,1,,,1,2\n",
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators below the header": CLEAN.replace("\n", ",\n").replace("x,", "x"),
    "unnamed last column": CLEAN.replace("\n", ",7\n").replace("x,7", "x,"),
    "decomposed accents": CLEAN.replace("ā", "a\u0304"),
}


@pytest.fixture(params=["in memory", "streamed"])
def saved(request, tmp_path, monkeypatch):
    if request.param == "streamed":
        monkeypatch.setattr(delimited, "IN_MEMORY_BYTES", 0)

    def save(text, encoding="utf-8", name="table.csv"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return tmp_path / name

    return save


@pytest.mark.parametrize("form", AS_SAVED)
def test_a_file_as_saved_reads_like_a_clean_one(form, saved):
    clean = read(saved(CLEAN, name="clean.csv"), covariates=["x"])
    assert counted(clean.cases, GROUP, DECISION, "x") == {
        ("Māori", "adverse", 1.5): 1,
        ("White", "not adverse", 2): 1,
        ("White", "adverse", None): 1,
    }
    assert_same(read(saved(AS_SAVED[form]), covariates=["x"]), clean)


@pytest.mark.parametrize(("separator", "late"), [(",", "2.5"), (";", "2,5")])
def test_a_first_decimal_far_down(separator, late, saved):
    text = "g,d,x\n" + "a,1,2\nb,0,2\n" * 2_000 + "b,1,"
    data = read(saved(text.replace(",", separator) + late), covariates=["x"])
    assert counted(data.cases, "x") == {2: 4_000, 2.5: 1}


@pytest.mark.parametrize(
    ("text", "mark"), [("g;d;x\na;1;1.234\nb;0;2\n", "."), ('g,d,x\na,1,"1,234"\nb,0,2\n', ",")]
)
def test_a_mark_that_may_separate_thousands_is_not_guessed(text, mark, saved):
    with pytest.raises(TableError, match="`decimal`"):
        read(saved(text), covariates=["x"])
    data = read(saved(text), covariates=["x"], options={"decimal": mark})
    assert data.cases["x"].tolist() == [1.234, 2]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
@pytest.mark.parametrize("before", [0, 200_000])
def test_another_encoding_is_named_by_the_user(encoding, before, saved):
    path = saved("g,d\n" + "Zoe,1\n" * before + "Zoë,1\nZoe,0\n", encoding)
    with pytest.raises(EvenhandError, match="`encoding`"):
        read(path)
    assert read(path, options={"encoding": encoding}).groups == ("Zoe", "Zoë")
    with pytest.raises(OptionError, match="no encoding"):
        read(path, options={"encoding": "klingon"})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("g,d,d\na,1,0\nb,0,0\n", "2 columns called 'd'"),
        ("g,d,x\n" + "a,1,2\n" * 300 + "b, or c,0,2\n", "more cells than the header"),
        ("g,d\na,1,5\na,0,5\n", "Line 2 of table.csv has more cells than the header"),
        ("g,d\n", "no rows"),
        ("\n,\n", "empty"),
    ],
)
def test_what_cannot_be_read_is_named(text, message, saved):
    with pytest.raises(TableError, match=message):
        read(saved(text))


@given(st.text(alphabet='gdab01,,;\t"\n\n\r. ', max_size=40))
def test_any_text_gives_cases_or_a_message(tmp_path_factory, text):
    path = tmp_path_factory.getbasetemp() / "any.csv"
    path.write_text("g,d\na,1\nb,0\n" + text)
    try:
        data = read(path)
    except EvenhandError:
        return
    assert data.cases.people.sum() == data.tally.used


def test_a_very_long_cell(saved):
    assert read(saved(f"g,d,notes\na,1,{'x' * 200_000}\nb,0,\n")).groups == ("a", "b")
