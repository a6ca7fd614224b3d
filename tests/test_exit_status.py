"""Exit status 1 means "not satisfied" and nothing else, and no failure shows a traceback."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

needs_full_disk = pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")


def run(arguments, before="", **streams):
    code = f"{before}\nfrom evenhand.cli import main\nmain()"
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | streams
    done = subprocess.run([sys.executable, "-c", code, *arguments], text=True, **streams)
    return done.returncode, done.stderr


@pytest.fixture
def failing_audit(tmp_path):
    (path := tmp_path / "m.yaml").write_text(
        "format: 1\nnodes:\n  a: {table: 0.5}\n  y: {table: 0.5}\n"
        "  c: {parents: [a], table: {no: 0.1, yes: 0.6}}\n"
    )
    return ["audit", path, "--group=a", "--outcome=y", "--decision=c", "--require-satisfied"]


@needs_full_disk
def test_a_verdict_that_cannot_be_written_is_a_failure(failing_audit):
    assert run(failing_audit) == (1, "")
    with Path("/dev/full").open("w") as full:
        status, said = run(failing_audit, stdout=full)
        assert (status, said.count("\n")) == (2, 1)
        assert "no space left" in said
        assert run(failing_audit, stdout=full, stderr=full)[0] == 2
        assert run(["audit", "--no-such-option"], stderr=full)[0] == 2


@pytest.mark.parametrize("unbuffered", ["", "1"])
def test_a_closed_pipe_ends_quietly(unbuffered, failing_audit):
    reading, writing = os.pipe()
    os.close(reading)
    environment = os.environ | {"PYTHONUNBUFFERED": unbuffered}
    for arguments in (failing_audit, ["--help"]):
        assert run(arguments, stdout=writing, env=environment) == (141, "")
    os.close(writing)


@pytest.mark.parametrize(
    "failure",
    [
        "type('PanicException', (BaseException,), {})('out of range\\n\\x1b[2J')",
        "ZeroDivisionError()",
        "EOFError()",
        "MemoryError()",
        "SystemExit(1)",
        "SystemExit('why')",
    ],
)
def test_an_unexpected_failure_is_a_message(failure):
    before = (
        "from evenhand.cli.application import app\n"
        f"@app.command()\ndef fail():\n    raise {failure}"
    )
    status, said = run(["fail"], before)
    assert status == 2
    assert "evenhand: The work was not finished" in said
    assert "Traceback" not in said
    assert "\x1b" not in said


@pytest.mark.parametrize("then", ["raise", "raise ImportError('initialization failed')"])
def test_ctrl_c_while_the_libraries_load(then):
    before = f"""
import signal, sys
signal.signal(signal.SIGINT, signal.default_int_handler)
class Interrupting:
    def find_spec(self, name, *_):
        if name in ("typer", "numpy", "polars"):
            try:
                signal.raise_signal(signal.SIGINT)
            except KeyboardInterrupt:
                {then}
sys.meta_path.insert(0, Interrupting())
"""
    assert run(["demo"], before) == (130, "")
