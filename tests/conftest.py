import json
import os
import shlex
import sys

import pytest
from hypothesis import settings

# The workers fill the cores, so a pool of threads in each would only spin.
os.environ |= {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    """Starting Spark takes as long as hundreds of other tests."""
    for item in items:
        if "spark" in item.fixturenames:
            item.add_marker("slow")


@pytest.fixture
def audit_forecast(monkeypatch, capsys):
    """Runs `evenhand audit` on a file, with predictive evidence, and gives its JSON."""
    from evenhand.cli import main

    def run(source, options):
        words = [str(source), *shlex.split(options), "--evidence", "predictive", "--json"]
        monkeypatch.setattr(sys, "argv", ["evenhand", "audit", *words])
        with pytest.raises(SystemExit) as stop:
            main()
        assert stop.value.code == 0
        return json.loads(capsys.readouterr().out)

    return run
