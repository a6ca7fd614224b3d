"""The jobs without a peer: how time and peak memory grow with the size of the input."""

from benchmarks.measure import apart
from benchmarks.races import duration

USUAL = {"rows": 10_000, "columns": 4, "groups": 3, "nodes": 10, "levels": 20}
MOST_SECONDS = 60
TASKS = {
    "audit": "Audit, with sensitivity",
    "explain": "Explanation",
    "report": "Report",
    "score": "A score",
    "by": "Levels",
    "versus": "A second decision",
    "probabilities": "Group probabilities",
    "misrecorded": "A misrecorded outcome",
    "unverified": "Unverified outcomes",
    "check": "Graph check",
    "thresholds": "Threshold repair",
    "blind": "Group-blind repair",
    "apply": "Apply",
    "simulate": "Simulate",
}


def cost(run):
    return f"{duration(run['seconds'])}, {run['megabytes']:,.0f} MB"


def scale(folder):
    path = folder / "people.parquet"
    words = ["-m", "evenhand", "audit", path, "--group", "group", "--outcome", "outcome"]
    words += ["--decision", "decision", "--evidence", "diagnostic", "--confounders"]
    for millions in 1, 10, 100:
        apart("tables.write_parquet", path, millions)
        counted, learned = (apart("measure.command", [*words, name]) for name in ("band", "age"))
        yield {
            "Rows of Parquet": f"{millions} million",
            "Counted, by command": cost(counted),
            "Under 1 GB": "met" if counted["megabytes"] < 1000 else "missed",
            "Learned, by command": cost(learned),
        }


def _applies(task, dimension):
    if dimension == "levels":
        return task in ("by", "probabilities")
    # These refuse so many groups at once.
    return dimension != "groups" or task not in ("probabilities", "misrecorded", "unverified")


def growth(folder):
    usual = ", ".join(f"{size:,} {name}" for name, size in USUAL.items())
    sizes = {f"By command: {usual}": USUAL}
    sizes |= {f"10x {name}": USUAL | {name: 10 * size} for name, size in USUAL.items()}
    changed = dict(zip(sizes, [None, *USUAL], strict=True))
    places = {heading: folder / str(place) for place, heading in enumerate(sizes)}
    for heading, size in sizes.items():
        apart("tasks.prepare", places[heading], size)
    for task, title in TASKS.items():
        line = {"Job": title, "From Python": cost(apart("tasks.by_python", task, folder / "0"))}
        for heading, place in places.items():
            if not _applies(task, changed[heading]):
                line[heading] = ""
                continue
            run = apart("tasks.by_command", task, place, MOST_SECONDS)
            line[heading] = cost(run) if run else f"stopped after {MOST_SECONDS} s"
        yield line
