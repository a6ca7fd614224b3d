"""Jobs that are judged by a ratio to some yardstick. Each yields the lines of one table."""

import tomllib
from importlib.metadata import distribution

from benchmarks.growth import cost
from benchmarks.measure import ROOT, apart
from benchmarks.races import duration


def line(job, ours, yardstick, ratio, most, holds=True):
    """`ratio` should be at most `most`, and whatever else `holds` stands for should hold."""
    return {
        "Job": job,
        "Evenhand": ours,
        "Yardstick": yardstick,
        "Ratio": f"{ratio:.2f}" if ratio < 5 else f"{ratio:.1f}",
        "At most": f"{most:.2g}",
        "Result": "met" if ratio <= most and holds else "missed",
    }


def width(_):
    jobs = {
        "500 covariates against 50, 5,000 rows": ("covariates", 50, 500, 15),
        "Explaining 100 covariates against 10, 5,000 rows": ("explained", 10, 100, 12),
        "200 groups against 20, 100,000 rows, under 1 GB": ("groups", 20, 200, 10),
        "`check` with hidden causes, 200 nodes against 40": ("hidden", 40, 200, 25),
    }
    for title, (job, few, many, most) in jobs.items():
        narrow, wide = (apart(f"tables.{job}", size) for size in (few, many))
        ratio = wide["seconds"] / narrow["seconds"]
        yield line(title, cost(wide), cost(narrow), ratio, most, wide["megabytes"] < 1000)


def families(_):
    runs = apart("tables.families", 100_000)
    jobs = {
        "19 cut-offs of a score against one learned audit": ("score", "one", 5),
        "100 strata against one learned audit": ("by", "flag", 2),
        "A second decision against one learned audit": ("versus", "one", 1.7),
    }
    for title, (job, yardstick, most) in jobs.items():
        ours, one = runs[job], runs[yardstick]
        yield line(f"{title}, 100,000 rows", duration(ours), duration(one), ours / one, most)


def size(_):
    ours, theirs = apart("ratios.installed")
    job = "Installed size with no extras, without bytecode, against DoubleML's"
    judged = line(job, f"{ours:,.0f} MB", f"{theirs:,.0f} MB", ours / theirs, 1)
    yield judged | {"At most": "", "Result": ""}


def installed():
    """The megabytes of Evenhand and of DoubleML, each with all that it requires."""
    required = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    own = (ROOT / "src").rglob("*")
    return _megabytes({*own, *_files(required)}), _megabytes(_files(["doubleml"]))


def _files(requirements):
    from packaging.requirements import Requirement

    pending, seen, files = list(requirements), set(), set()
    while pending:
        wanted = Requirement(pending.pop())
        if wanted.name not in seen and (not wanted.marker or wanted.marker.evaluate({"extra": ""})):
            seen.add(wanted.name)
            found = distribution(wanted.name)
            pending += found.requires or []
            files.update(it.locate() for it in found.files)
    return files


def _megabytes(files):
    return sum(it.stat().st_size for it in files if it.is_file() and it.suffix != ".pyc") / 1e6
