"""Time Evenhand beside its peers, and print Markdown. Run it on an idle Linux or macOS machine."""

import argparse
import os
import platform
import re
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import growth, races, ratios
from benchmarks.markdown import print_tables
from benchmarks.measure import output_of

SPEED = {
    job.__name__: job
    for job in (
        races.counted,
        races.bootstrap,
        races.learned,
        races.query,
        races.bif,
        races.thresholds,
        races.startup,
        ratios.width,
        ratios.families,
        ratios.size,
        growth.growth,
        growth.scale,
    )
}
USUAL = [job for job in SPEED if job != "scale"]
STUDIES = ("study", "real")


def hardware():
    details = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.*)", details.read_text()) if details.exists() else None
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 1e9
    return (
        f"{named[1] if named else platform.machine()}, {os.cpu_count()} cores, {memory:.0f} GB, "
        f"{platform.system()}, Python {platform.python_version()}. "
        f"Load at the start: {os.getloadavg()[0]:.1f}."
    )


def lines_of(jobs):
    for job in jobs:
        with TemporaryDirectory() as folder:
            try:
                yield from SPEED[job](Path(folder))
            except races.AbsentError as reason:
                print(f"Skipped {job}: {reason}.", file=sys.stderr)


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    known = f"{', '.join(USUAL)} (by default, all of these), scale, study or real"
    parser.add_argument("jobs", nargs="*", metavar="JOB", help=known)
    jobs = parser.parse_args().jobs or USUAL
    if unknown := set(jobs) - {*SPEED, *STUDIES}:
        parser.error(f"there is no job {min(unknown)!r}. Choose {known}.")
    start = time.perf_counter()
    print(hardware(), flush=True)
    print_tables(lines_of(job for job in jobs if job in SPEED))
    for study in (job for job in jobs if job in STUDIES):
        print("", output_of("-c", f"from benchmarks.{study} import main; main()"), sep="\n")
    print(f"\nThe run took {(time.perf_counter() - start) / 60:.1f} minutes.")


if __name__ == "__main__":
    main()
