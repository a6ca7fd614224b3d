import signal
import subprocess
import sys

import polars as pl
import pytest

from evenhand.errors import FileError, LimitError
from evenhand.files import read_text, replacing, write_text
from evenhand.table import write_table


@pytest.mark.parametrize("name", ["notes.txt", "notes.txt.gz"])
def test_text_comes_back_as_written(name, tmp_path):
    write_text(tmp_path / name, "Māori\n")
    assert read_text(tmp_path / name) == "Māori\n"
    assert [path.name for path in tmp_path.iterdir()] == [name]


def test_a_byte_order_mark_and_crlf_are_dropped(tmp_path):
    (tmp_path / "a").write_bytes(b"\xef\xbb\xbfa\r\nb")
    assert read_text(tmp_path / "a") == "a\nb"


@pytest.mark.parametrize(
    ("name", "content", "error", "message"),
    [
        ("a", b"\xe9", FileError, "not UTF-8"),
        ("a.gz", b"plain", FileError, "Cannot read"),
        ("a", b"x" * 11, LimitError, "10 characters"),
    ],
)
def test_unreadable_text_is_named(name, content, error, message, tmp_path):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(error, match=message):
        read_text(tmp_path / name, most=10)


def test_an_input_is_never_written_over(tmp_path):
    source = tmp_path / "input"
    source.write_text("kept")
    (tmp_path / "soft").symlink_to(source)
    (tmp_path / "hard").hardlink_to(source)
    for name, given in [("input", source), ("soft", source), ("hard", source), ("new", tmp_path)]:
        with pytest.raises(FileError, match="would change the input"):
            write_text(tmp_path / name, "lost", inputs=[given])
    assert source.read_text() == "kept"


def test_a_destination_that_cannot_be_a_file(tmp_path):
    with pytest.raises(FileError, match="not an ordinary file"):
        write_text(tmp_path, "")
    with pytest.raises(FileError, match="does not exist"):
        write_text(tmp_path / "absent" / "a", "")


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such permissions")
def test_a_private_file_stays_private(tmp_path):
    (tmp_path / "a").touch(mode=0o600)
    write_text(tmp_path / "a", "new")
    assert (tmp_path / "a").stat().st_mode & 0o777 == 0o600


def test_ctrl_c_leaves_the_old_file_and_nothing_else(tmp_path):
    target = tmp_path / "report"
    target.write_text("old")

    def write_half():
        with replacing(target) as scratch:
            scratch.write_text("half")
            signal.default_int_handler(signal.SIGINT, None)

    with pytest.raises(KeyboardInterrupt):
        write_half()
    assert list(tmp_path.iterdir()) == [target]
    assert target.read_text() == "old"


def test_ctrl_c_between_a_header_and_its_rows_leaves_no_table(tmp_path, monkeypatch):
    sink = pl.LazyFrame.sink_csv

    def interrupted(*arguments, **options):
        sink(*arguments, **options)
        raise KeyboardInterrupt

    monkeypatch.setattr(pl.LazyFrame, "sink_csv", interrupted)
    with pytest.raises(KeyboardInterrupt):
        write_table(pl.DataFrame({"x": [1]}), tmp_path / "out.csv")
    assert not list(tmp_path.iterdir())


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux has files without a name")
def test_a_killed_run_leaves_no_part_of_its_rows(tmp_path):
    script = (
        "import signal, sys; from evenhand.files import replacing\n"
        "with replacing(sys.argv[1]) as scratch:\n"
        "    scratch.write_text('half'); signal.raise_signal(signal.SIGKILL)"
    )
    killed = subprocess.run([sys.executable, "-c", script, tmp_path / "out.csv"])
    assert killed.returncode == -signal.SIGKILL
    assert not list(tmp_path.iterdir())


def test_writing_where_every_file_has_a_name(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "platform", "darwin")
    write_text(tmp_path / "a", "whole")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["whole"]


def test_the_longest_name_can_be_written_and_an_impossible_one_is_refused(tmp_path):
    write_text(tmp_path / ("a" * 255), "text")
    assert read_text(tmp_path / ("a" * 255)) == "text"
    for name in ("a" * 300, "a\0b"):
        with pytest.raises(FileError, match="Cannot write"):
            write_text(tmp_path / name, "text")


def test_a_number_is_not_taken_for_an_open_file(tmp_path):
    with (tmp_path / "a").open("w") as file:
        with pytest.raises(FileError, match="name of a file, not int"):
            read_text(file.fileno())
        file.write("still open")
    with pytest.raises(FileError, match="name of a file, not NoneType"):
        write_text(None, "text")
