"""Repairs of a simulated table, judged by intervening in the simulator.

python -m benchmarks.repairs --rows 4000 16000 --runs 20
"""

import argparse

import numpy as np
import polars as pl

import evenhand as eh
from tests.repair.simulators import QUESTION, ROLES, simulate

WORLD = "curved"
KINDS = {
    "Thresholds": {"use_group": True},
    "Without the group": {"use_group": False, "features": ["x"]},
}


def line(kind: str, rows: int, runs: int, innocents: list[pl.DataFrame]) -> str:
    gaps, covered, passes, wrong = [], [], 0, 0
    for seed in range(runs):
        policy = eh.repair(simulate(WORLD, rows, seed), **QUESTION, **ROLES, **KINDS[kind])
        true = {it["g"][0]: policy.decide(it).mean() for it in innocents}
        low, high = sorted(true.values())
        gaps.append(high - low)
        risks = (it for it in policy.account.after.risks if it.error == "false_positive")
        covered += [it.low <= true[it.group] <= it.high for it in risks]
        passes += policy.verdict == "satisfied"
        wrong += policy.verdict == "satisfied" and (high - low > 0.05 or high > 1.25 * low)
    return (
        f"| {kind} | {rows:,} | {100 * np.mean(gaps):.1f} | {100 * max(gaps):.1f} | "
        f"{sum(covered)} of {len(covered)} | {passes} of {runs} | {wrong} |"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[4_000, 16_000])
    parser.add_argument("--runs", type=int, default=20)
    options = parser.parse_args()
    innocents = [simulate(WORLD, 400_000, 999, group, outcome=0) for group in (0, 1)]
    print(
        "| Rule | Rows | Mean true gap | Largest | Intervals that cover | Passes | Wrong passes |"
    )
    print("|---" * 7 + "|")
    for rows in options.rows:
        for kind in KINDS:
            print(line(kind, rows, options.runs, innocents), flush=True)
