"""A seeded simulation study: do the intervals and verdicts mean what they say?"""

import argparse
import math
import multiprocessing
import os
import zlib
from statistics import geometric_mean

import numpy as np
import polars as pl

import evenhand as eh
from benchmarks.markdown import print_tables
from benchmarks.worlds import HARD, HELD_OUT, WORLDS, just_outside, true_risks

DRAWS = {500: 200, 4_000: 200, 20_000: 75, 100_000: 25}
"""For each number of rows, the tables drawn without a true gap, and as many again with one."""
HARD_DRAWS = {500: 50, 4_000: 50, 20_000: 25, 100_000: 10}
PEER_ROWS, PEER_DRAWS = 4_000, 30


def seeds(*purpose, count):
    """No two worlds or sizes share a draw."""
    return np.random.default_rng(zlib.crc32(repr(purpose).encode())).integers(1, 2**62, count)


def truths(name):
    """The unfairness and the true risks, under the verdict that would then be wrong."""
    levels = {"violated": 0.0, "satisfied": just_outside(WORLDS[name])}
    return {wrong: (level, true_risks(WORLDS[name], level)) for wrong, level in levels.items()}


def audits(name, cases, rows, draws):
    world, lines = WORLDS[name], []
    for wrong_verdict, (unfairness, truth) in cases.items():
        gaps = truth[:, 1] - truth[:, 0]
        for seed in seeds(name, rows, draws, wrong_verdict, count=draws):
            table = world.table(rows, seed, unfairness)
            found = eh.audit(table, **world.options(table), min_group_size=0)
            risks = (
                (risk, truth[int(risk.error == "false_negative"), int(risk.group)])
                for risk in found.risks
            )
            gap = found.gaps[0]
            line = {
                "world": name,
                "rows": rows,
                "risks covered": _covered(risks),
                "gaps covered": _covered(zip(found.gaps, gaps, strict=True)),
                "error": None if gap.estimate is None else gap.estimate - gaps[0],
                "width": gap.high - gap.low,
                "kind": wrong_verdict,
                "wrong": found.verdict == wrong_verdict,
                "noted": any("overlap" in note for note in found.notes),
            }
            lines.append(line)
    return pl.DataFrame(lines, schema_overrides={"error": pl.Float64})


def _covered(pairs):
    return float(np.mean([found.low <= true <= found.high for found, true in pairs]))


def against_peer(name, cases, draws):
    """Evenhand's root mean squared error over chained DoubleML's."""
    from benchmarks.chained import chained_gap

    world, (unfairness, truth), gaps = WORLDS[name], cases["satisfied"], []
    for seed in seeds(name, "peer", count=draws):
        table = world.table(PEER_ROWS, seed, unfairness)
        options = world.options(table)
        gaps.append(
            [
                eh.audit(table, **options, min_group_size=0).gaps[0].estimate,
                chained_gap(table, options),
            ]
        )
    errors = np.array(gaps, dtype=float) - np.diff(truth[0])
    ours, theirs = np.sqrt(np.nanmean(errors**2, axis=0))
    return ours / theirs


def summary(title, runs, ratio):
    ideal = 2 * 1.96 * (pl.col("error") ** 2).mean().sqrt().over("world", "rows", "kind")
    sizes = runs["rows"].unique().sort()
    by_size = {rows: runs.filter(rows=rows)["gaps covered"].mean() for rows in sizes}
    wrongly = {kind: runs.filter(kind=kind)["wrong"].mean() for kind in ("satisfied", "violated")}
    return {
        "World": title,
        **{f"{rows:,} rows": f"{100 * share:.1f}" for rows, share in by_size.items()},
        "Gaps": f"{100 * runs['gaps covered'].mean():.1f}",
        "Risks": f"{100 * runs['risks covered'].mean():.1f}",
        "Width": f"{runs.select((pl.col('width') / ideal).median()).item():.2f}",
        **{f"Wrongly `{kind}`": f"{100 * share:.1f}" for kind, share in wrongly.items()},
        "Overlap noted": f"{100 * runs['noted'].mean():.0f}",
        "Error": f"{ratio:.2f}",
    }


def by_world(runs, ratios, names):
    for name in names:
        title = name + " (held out)" * (name in HELD_OUT)
        yield summary(title, runs.filter(world=name), ratios[name])
    together = runs.filter(pl.col("world").is_in(list(names)))
    yield summary("**All of these**", together, geometric_mean(ratios[name] for name in names))


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.study", description=__doc__)
    parser.add_argument("--share", type=float, default=1.0, help="multiplies the numbers of tables")
    parser.add_argument("--rows", type=int, nargs="+", choices=DRAWS, default=DRAWS, help="sizes")
    options = parser.parse_args()
    share = options.share
    os.environ |= {"OPENBLAS_NUM_THREADS": "1", "POLARS_MAX_THREADS": "1"}
    with multiprocessing.get_context("spawn").Pool() as pool:
        cases = dict(zip(WORLDS, pool.map(truths, WORLDS, chunksize=1), strict=True))
        cells = [
            (name, cases[name], rows, math.ceil(share * draws))
            for name in WORLDS
            for rows, draws in (HARD_DRAWS if name in HARD else DRAWS).items()
            if rows in options.rows
        ]
        runs = pl.concat(pool.starmap(audits, cells, chunksize=1))
        races = [(*case, math.ceil(share * PEER_DRAWS)) for case in cases.items()]
        ratios = dict(zip(WORLDS, pool.starmap(against_peer, races, 1), strict=True))
    print_tables(by_world(runs, ratios, [name for name in WORLDS if name not in HARD]))
    print_tables(by_world(runs, ratios, HARD))


if __name__ == "__main__":
    main()
