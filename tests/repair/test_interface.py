"""What `help()` and a type checker tell a user."""

import doctest
import inspect
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import evenhand as eh
from evenhand.api import policy, repairing
from evenhand.spec.audit import READING

PROGRAM = """\
import evenhand as eh

policy = eh.repair("t.csv", group="g", outcome="y", score="s", use_group=True, blanks=[-9])
share: float = policy.decide("new.csv").mean()
model = eh.repair("m.yaml", group="g", outcome="y", decision="c", use_group=True, error="both")
chance: bool = model.account.needs_chance
verdict: str = eh.audit(model, group="g", outcome="y", decision="c", error="both").verdict
model.decide("new.csv")  # wrong
eh.repair("t.csv", group="g", score="s", use_group=True, error="fals")  # wrong
eh.repair("t.csv", group="g", score="s", use_group=True, maxgap=0.1)  # wrong
eh.repair("t.csv", group="g", score="s")  # wrong
eh.audit("t.csv", group="g", decision="c", error="fals")  # wrong
"""


@pytest.mark.slow
def test_strict_mypy_rejects_just_the_wrong_calls(tmp_path, pytestconfig):
    pytest.importorskip("mypy")
    (tmp_path / "program.py").write_text(PROGRAM)
    cache = pytestconfig.rootpath / ".mypy_cache"
    command = [sys.executable, "-m", "mypy", f"--cache-dir={cache}", tmp_path / "program.py"]
    paths = os.environ | {"MYPYPATH": str(Path(eh.__file__).parents[1])}
    said = subprocess.run(
        command, capture_output=True, text=True, cwd=pytestconfig.rootpath, env=paths
    ).stdout
    wrong = {n for n, line in enumerate(PROGRAM.splitlines(), 1) if line.endswith("# wrong")}
    assert set(map(int, re.findall(r"program\.py:(\d+): error", said))) == wrong, said


def test_the_overloads_and_the_help_name_every_keyword():
    keywords = {*inspect.signature(eh.repair).parameters, *READING} - {"reading"}
    typed = repairing._TableOptions.__annotations__ | repairing._ModelOptions.__annotations__
    assert {*typed, "source", "group", "use_group", "score"} == keywords
    headings = " ".join(re.findall(r"^(\w[\w, ]*)(?: :|$)", inspect.getdoc(eh.repair), re.M))
    assert keywords - {*READING} <= set(re.findall(r"\w+", headings))


@pytest.mark.parametrize("module", [policy, repairing])
def test_the_examples_in_the_help_run(module):
    failed, attempted = doctest.testmod(module)
    assert attempted
    assert not failed
