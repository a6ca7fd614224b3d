"""A seeded study on real covariates: are the audits right, decisive, and better than their peers?

python -m benchmarks.real [--draws N] [--peer-draws N] [--rows N] [--jobs N] [--cache FOLDER]
    [WORLD ...]
"""

import argparse
import json
import multiprocessing
import os
from functools import partial
from pathlib import Path
from statistics import geometric_mean

import numpy as np
import polars as pl
from sklearn.ensemble import HistGradientBoostingClassifier

import evenhand as eh
from benchmarks.markdown import print_tables
from benchmarks.real_worlds import HELD_OUT, WORLDS
from benchmarks.study import seeds

DIFFERENCE, RATIO = 0.05, 1.25
"""The default tolerance."""
CLEAR = 4
"""A gap is clear where it is beyond the tolerance by this many times its actual error."""


def is_within_tolerance(risks):
    ratios = np.abs(np.diff(np.log([risks, 1 - risks])))
    return np.abs(np.diff(risks)).max() <= DIFFERENCE and ratios.max() <= np.log(RATIO)


def audits(name, draws, peer_draws=0, rows=None, cache=None):
    """A line for each table drawn. Every other one is unfair, and the first few go to the peers."""
    world, lines = WORLDS[name], []
    rows = rows or world.rows
    for draw, seed in enumerate(seeds("real", name, count=draws)):
        unfair = draw % 2 == 1
        table, truth = world.table(seed, unfair, rows), world.true_risks(unfair)
        found, gaps = eh.audit(table, **world.options), np.diff(truth).ravel()
        estimates = {"error": found.gaps[0].estimate, "boosting": None, "doubleml": None}
        estimates["oracle"] = world.oracle_gap(table, unfair)
        if draw < peer_draws:
            kept = cache and cache / f"{name}, {draw}, {rows}.json"
            estimates |= kept_peers(table, world.options, kept)
        pairs = zip(found.gaps, gaps, strict=True)
        line = {
            "world": name,
            "gap": gaps[0],
            "covered": np.mean([gap.low <= true <= gap.high for gap, true in pairs]),
            "width": found.gaps[0].high - found.gaps[0].low,
            "verdict": found.verdict,
            "right": "satisfied" if is_within_tolerance(truth) else "violated",
        }
        errors = {key: None if it is None else it - gaps[0] for key, it in estimates.items()}
        lines.append(line | errors)
    return pl.DataFrame(lines, schema_overrides=dict.fromkeys(estimates, pl.Float64))


def peers(table, options):
    """The false-positive gap by stock boosting as Evenhand's `learner`, and by chained DoubleML."""
    from benchmarks.chained import chained_gap

    # A forecast's gap needs no outcome, whose regressions would take most of the time.
    own = options | {"outcome": None} if options["evidence"] == "predictive" else options
    boosting = eh.audit(table, **own, learner=HistGradientBoostingClassifier())
    return {"boosting": boosting.gaps[0].estimate, "doubleml": chained_gap(table, options)}


def kept_peers(table, options, path):
    """`peers`, read from `path` if an earlier run left them there."""
    if path and path.exists():
        return json.loads(path.read_text())
    found = peers(table, options)
    if path:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(found))
    return found


def root_mean_square(column):
    return (pl.col(column) ** 2).mean().sqrt()


def error_over(runs, peer, own="error"):
    """The geometric mean over worlds of the ratio of errors, on the tables that both estimated."""
    both = runs.drop_nulls([own, peer]).group_by("world")
    ratios = both.agg(ratio=root_mean_square(own) / root_mean_square(peer))["ratio"]
    return f"{geometric_mean(ratios):.2f}" if len(ratios) else ""


def per_cent(runs, event):
    return f"{100 * runs.select(event.mean()).item():.1f}" if len(runs) else ""


def summary(title, runs):
    runs = runs.with_columns(actual=root_mean_square("error").over("world", "gap"))
    clear = runs.filter(pl.col("gap").abs() > DIFFERENCE + CLEAR * pl.col("actual"))
    verdict = pl.col("verdict")
    return {
        "World": title,
        "Covered": per_cent(runs, pl.col("covered")),
        "Wrong": per_cent(runs, (verdict != pl.col("right")) & (verdict != "inconclusive")),
        "Inconclusive": per_cent(runs, verdict == "inconclusive"),
        "Power": per_cent(clear, verdict == "violated"),
        "Bias": f"{100 * (runs['error'].mean() or np.nan):+.2f}",
        "Error": f"{100 * (runs.select(root_mean_square('error')).item() or np.nan):.2f}",
        "Width": f"{100 * runs['width'].median():.1f}",
        "Over the oracle": error_over(runs, "oracle"),
        "Over DoubleML": error_over(runs, "doubleml"),
        "Oracle over DoubleML": error_over(runs, "doubleml", own="oracle"),
        "Over boosting": error_over(runs, "boosting"),
    }


def lines(names, jobs, **size):
    os.environ |= dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"], "1")
    with multiprocessing.get_context("spawn").Pool(jobs) as pool:
        every = pool.map(partial(audits, **size), names, chunksize=1)
    for name, runs in zip(names, every, strict=True):
        yield summary(name + " (held out)" * (name in HELD_OUT), runs)
    yield summary("**All of these**", pl.concat(every))


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.real", description=__doc__)
    parser.add_argument("worlds", nargs="*", metavar="WORLD", help="by default, all of them")
    parser.add_argument("--draws", type=int, default=200, help="tables for each world")
    parser.add_argument("--peer-draws", type=int, default=20, help="how many the peers get too")
    parser.add_argument("--rows", type=int, help="in each table; by default, each world's own")
    parser.add_argument("--jobs", type=int, help="processes; by default, one for each core")
    parser.add_argument(
        "--cache", type=Path, help="keeps the peers' gaps: empty it if a world or a peer changes"
    )
    size = vars(parser.parse_args())
    names = size.pop("worlds") or list(WORLDS)
    if unknown := set(names) - set(WORLDS):
        parser.error(f"there is no world {min(unknown)!r}. Choose from: {', '.join(WORLDS)}.")
    print_tables(lines(names, **size))


if __name__ == "__main__":
    main()
