"""The jobs with a peer. Each yields the lines of one table, and checks that the answers agree."""

import gzip
import json
from statistics import geometric_mean

from benchmarks.measure import SHARED, apart

NETWORKS = ("asia", "child", "insurance", "alarm", "hepar2", "andes", "pigs", "link")


def line(job, peer, ours, theirs, target, within, most_megabytes=None):
    """`target` is how many times as fast Evenhand should be; `within`, how close the answers."""
    ratio = theirs["seconds"] / ours["seconds"]
    apart_by = max(abs(a - b) for a, b in zip(ours["value"], theirs["value"], strict=True))
    goal, met = f"{target:.3g}x", ratio >= target
    if most_megabytes:
        goal += f", under {most_megabytes:,} MB: used {ours['megabytes']:,.0f}"
        met &= ours["megabytes"] < most_megabytes
    return {
        "Job": job,
        "Peer": peer,
        "Evenhand": duration(ours["seconds"]),
        "Peer's time": duration(theirs["seconds"]),
        "Speed-up": f"{ratio:,.{2 if ratio < 10 else 0}f}x",
        "Target": goal,
        "Answers differ by": f"{apart_by:.0e}" if apart_by else "0",
        "Result": ("met" if met else "missed") if apart_by <= within else "answers disagree",
    }


def duration(seconds):
    return f"{seconds:.2f} s" if seconds >= 0.1 else f"{1000 * seconds:.3g} ms"


def counted(_):
    job, rows = "Counted audit, 10 million rows", 10_000_000
    theirs = apart("tables.aequitas", rows, environment="aequitas")
    ours = apart("tables.counted", rows)
    yield line(job, "Aequitas, no intervals", ours, theirs, 5, 1e-9)
    yield line(job, "a bare Polars group-by", ours, apart("tables.group_by", rows), 1 / 1.5, 1e-9)


def bootstrap(_):
    runs = apart("tables.counted", 10_000), apart("tables.fairlearn", 10_000)
    yield line("Counted audit, 10,000 rows", "Fairlearn, 100 bootstraps", *runs, 500, 1e-9)


def learned(_):
    for rows, target, within, megabytes in (100_000, 10, 0.01, None), (1_000_000, 10, 0.005, 2000):
        runs = apart("tables.learned", rows), apart("tables.doubleml", rows)
        job = f"Learned audit, {rows:,} rows"
        yield line(job, "chained DoubleML, one thread", *runs, target, within, megabytes)
    runs = apart("tables.learned", 15_000, True), apart("tables.doubleml", 15_000, True)
    job = "Learned audit of a noiseless rule, 15,000 rows"
    yield line(job, "chained DoubleML, one thread", *runs, 2, 0.01)


def query(folder):
    paths = _unpacked(folder, [name for name in NETWORKS if name != "child"])  # pyAgrum rejects it.
    runs = (_pooled(apart(f"networks.{tool}", paths)) for tool in ("query", "pyagrum"))
    job = f"First query, geometric mean on {len(paths)} networks"
    yield line(job, "pyAgrum, cut and joint query", *runs, 3, 1e-5)


def bif(folder):
    paths = _unpacked(folder, NETWORKS)
    runs = (_pooled(apart(f"networks.{tool}", paths)) for tool in ("read", "pgmpy"))
    yield line(f"Reading BIF, geometric mean on {len(paths)} networks", "pgmpy", *runs, 20, 1e-5)


def thresholds(_):
    theirs = apart("tables.error_parity", 1_000_000, environment="error-parity")
    ours = apart("tables.thresholds", 1_000_000)
    yield line("Threshold repair, 1,000,000 rows", "error-parity", ours, theirs, 5, 0.002)


def startup(_):
    """The peer computes nothing, so the answer is held against the one ProPublica published."""
    words = ["-m", "evenhand", "audit", _shared("compas.csv"), "--group", "race"]
    words += ["--outcome", "two_year_recid", "--decision", "score_text != Low"]
    words += ["--evidence", "predictive", "--confounders", "sex,age_cat"]
    risks = json.loads(apart("measure.command", [*words, "--json"])["value"])["risks"]
    seen = {risk["group"]: risk["observed"] for risk in risks if risk["error"] == "false_positive"}
    ours = apart("measure.command", words, 9)
    theirs = apart("measure.command", ["-c", "import fairlearn.metrics"], 9)
    ours["value"] = seen["African-American"], seen["Caucasian"]
    theirs["value"] = 805 / 1795, 349 / 1488
    yield line("`evenhand audit compas.csv`", "`import fairlearn.metrics`", ours, theirs, 2, 1e-9)


class AbsentError(Exception):
    """A job needs one of other people's files, which are not part of this project."""


def _shared(name):
    path = SHARED / "data" / name
    if not path.exists():
        raise AbsentError(f"data/{name} is not here: set EVENHAND_SHARED to the folder above data")
    return path


def _unpacked(folder, names):
    """The peers cannot read a packed file."""
    paths = [folder / f"{name}.bif" for name in names]
    for path in paths:
        path.write_bytes(gzip.decompress(_shared(f"networks/{path.name}.gz").read_bytes()))
    return paths


def _pooled(runs):
    return {
        "seconds": geometric_mean(run["seconds"] for run in runs),
        "value": [number for run in runs for number in run["value"]],
    }
