"""Coverage of scores, strata and second decisions, on simulated tables.

    python -m benchmarks.families --runs 200

The truth comes from the simulator: the same people are given each group in turn.
"""

import argparse
import re
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import polars as pl

import evenhand as eh

TRUTH_ROWS = 2_000_000
LEVEL_GAP = 0.08


@dataclass(frozen=True)
class World:
    rows: int = 3_000
    sites: int = 20
    diagnostic: bool = False
    discrete: bool = False
    """Whether the covariates are few labels, so that the audit is counted."""
    price: bool = False
    """Whether the score is a skewed amount that follows from the covariates without noise."""
    clusters: int = 0
    """With clusters, which cut across the sites, come sampling weights too."""
    spread: float = 0.0
    """The sites' gaps lie up to this far on either side of `LEVEL_GAP`."""
    blanks: float = 0.0
    """The share of the confounder z that is lost."""

    def site_gaps(self):
        return LEVEL_GAP + self.spread * np.cos(np.arange(self.sites))

    def draw(self, seed, rows=None, group=None, guilty=None):
        random, n = np.random.default_rng(seed), rows or self.rows
        sizes = 1 / (np.arange(self.sites) + 3)
        site = random.choice(self.sites, n, p=sizes / sizes.sum())
        z, u, noise, error = random.standard_normal((4, n))
        if self.discrete:
            z, u = np.sign(z), 0 * u
        count = self.clusters if self.clusters and not rows else n
        cluster = random.integers(count, size=n)
        shock, shift = random.uniform(-1, 1, (2, count))[:, cluster] * bool(self.clusters)
        a = random.random(n) < expit(0.7 * z + 0.9 * np.sin(2.0 * site) - 0.3)
        a = a if group is None else np.full(n, group)
        x = 0.5 * z + 0.4 * a + noise
        x = np.sign(x) if self.discrete else x
        y = random.random(n) < expit(0.6 * x + 0.3 * z - 0.4)
        y = (y if guilty is None else np.full(n, guilty)) * 1
        seen = y * self.diagnostic
        score = 0.6 * z + 0.5 * x + 0.8 * seen + 0.3 * z * u + 0.4 * shock + 0.2 * shift * a
        score = np.exp(score) if self.price else score + error * np.exp(0.3 * z + 0.2 * a)
        chance = 0.38 + 0.1 * np.sin(2.0 * site) + 0.1 * np.tanh(z) + 0.1 * seen + 0.05 * shock
        chance += a * (self.site_gaps()[site] + 0.04 * shift)
        return pl.DataFrame(
            {
                "group": np.where(a, "b", "a"),
                "z": np.where(random.random(n) < self.blanks, np.nan, z),
                "u": u,
                "x": x,
                "y": y,
                "site": site,
                "cluster": cluster,
                "weight": random.uniform(0.3, 2, n),
                "score": score,
                "flag": random.random(n) < chance,
            }
        )

    def audit(self, table, **options):
        design = {"cluster": "cluster", "weights": "weight"} if self.clusters else {}
        return eh.audit(
            table,
            group="group",
            reference="a",
            outcome="y",
            evidence="diagnostic" if self.diagnostic else "predictive",
            **{"confounders": ["z"] if self.discrete else ["z", "u"], "predictors": ["x"]}
            | design
            | options,
        )


def expit(logit):
    return 1 / (1 + np.exp(-logit))


@cache
def innocent_scores(world):
    """Sorted, if everyone were in group a, and then in b."""
    return [np.sort(world.draw(0, TRUTH_ROWS, group, 0)["score"]) for group in (False, True)]


def true_gap(world, cut_off):
    in_a, in_b = (np.searchsorted(scores, cut_off) for scores in innocent_scores(world))
    return (in_a - in_b) / TRUTH_ROWS


def covers(row, truth):
    return row.low <= truth <= row.high


def innocent(rows):
    return [row for row in rows if row.error == "false_positive"]


def of_score(world, table):
    audit, (in_a, in_b) = world.audit(table, score="score"), innocent_scores(world)
    return {
        "band covers": all(covers(it, true_gap(world, it.cut_off)) for it in innocent(audit.curve)),
        "mean covers": covers(audit.means[0], in_b.mean() - in_a.mean()),
    }


def of_strata(world, table):
    audit, gaps = world.audit(table, decision="flag", by="site"), world.site_gaps()
    return {
        "all levels cover": all(covers(it, gaps[int(it.level)]) for it in innocent(audit.strata)),
        "p < 0.05": audit.heterogeneity[0].p_value < 0.05,
    }


def of_versus(world, table):
    audit = world.audit(table, decision="score >= 1", versus="score >= 1.2")
    return {"change covers": covers(audit.versus[0], true_gap(world, 1.2) - true_gap(world, 1))}


BASE = World()
RESPONSES = {
    "counted": replace(BASE, discrete=True),
    "learned": BASE,
    "diagnostic": replace(BASE, diagnostic=True),
    "a skewed price": replace(BASE, price=True),
    "30 clusters, weights": replace(BASE, clusters=30),
    "400 rows": replace(BASE, rows=400),
}
STRATA = {
    "5 equal, counted": replace(BASE, sites=5, discrete=True),
    "20 equal": BASE,
    "20 equal, diagnostic": replace(BASE, diagnostic=True),
    "20 equal, 30 clusters, weights": replace(BASE, clusters=30),
    "100 equal, 10,000 rows": replace(BASE, sites=100, rows=10_000),
    "20 unequal": replace(BASE, spread=0.2),
}
STUDIES = {
    "score": (of_score, RESPONSES),
    "by": (of_strata, STRATA),
    "versus": (of_versus, RESPONSES),
}


def coverage(runs, only=""):
    for option, (measure, worlds) in STUDIES.items():
        for name, world in worlds.items():
            if re.search(only, title := f"{option}, {name}"):
                found = pl.DataFrame([measure(world, world.draw(seed + 1)) for seed in range(runs)])
                shares = ", ".join(f"{it.name} {it.mean():.1%}" for it in found)
                print(f"{title}, {runs} runs: {shares}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--runs", type=int, default=200)
    parser.add_argument("--only", default="", help="a pattern for the lines of the study")
    given = parser.parse_args()
    coverage(given.runs, given.only)
