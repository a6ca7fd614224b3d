"""A large table's score is counted on a grid, where that is fine enough."""

import numpy as np
import polars as pl
import pytest

import evenhand as eh
from evenhand.repairs.table import grid

ROWS = 100_000


@pytest.mark.parametrize(
    ("written", "passes"),
    [
        (lambda it: it, 1),
        (lambda it: np.exp(0.7 * it), 2),
        (lambda it: it.round(2).clip(-1.9), 2),
    ],
    ids=["normal", "skewed", "tied"],
)
def test_the_grid_is_refined_while_that_helps(written, passes, monkeypatch):
    random, load, steps = np.random.default_rng(0), grid._load, []
    group, ill = random.integers(2, size=(2, ROWS))
    score = written((ill + 0.3 * group + random.normal(size=ROWS)).clip(max=4.5))
    table = pl.DataFrame({"group": group, "ill": ill, "score": score})
    monkeypatch.setattr(grid, "_load", lambda *it: steps.append(it[4]) or load(*it))
    roles = {"group": "group", "outcome": "ill", "score": "score", "evidence": "diagnostic"}
    policy = eh.repair(table, **roles, use_group=True)
    assert len(steps) == passes
    rates = [policy.decide(table)[(group == it) & (ill == 0)].mean() for it in (0, 1)]
    risks = [it.estimate for it in policy.account.after.risks if it.error == "false_positive"]
    assert sorted(risks) == pytest.approx(sorted(rates), abs=1e-9)
    assert np.ptp(rates) < 0.003
