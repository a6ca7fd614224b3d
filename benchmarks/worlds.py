"""Simulated worlds with continuous traits, whose true risks come from intervening in the simulator.

In each, confounders z cause everything. The group shifts the predictors x and the decision in
proportion to `unfairness`, so at 0 there is no true gap, however large the seen one.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache

import numpy as np
import polars as pl
from scipy.optimize import brentq
from scipy.special import expit

TRUTH_DRAWS = 1_000_000


def normal_traits(count):
    return lambda random, rows: random.normal(size=(count, rows))


@dataclass(frozen=True, eq=False)
class World:
    """Each mechanism gives log odds. `evidence` is "predictive" where the decision ignores y."""

    group: Callable = lambda z: 0.6 * z[0] - 0.4 * z[1] - 0.3
    outcome: Callable = lambda z, x: 0.5 * z[0] + 0.6 * x[0] - 0.4 * x[1] - 0.6
    decision: Callable = lambda z, x, y: 0.7 * z[0] + 0.6 * x[0] + 0.4 * x[1] + 2.2 * y - 1.2
    traits: Callable = field(default_factory=lambda: normal_traits(2))
    coarsen: Callable = lambda x: x
    categorical: tuple = ()
    evidence: str = "diagnostic"
    survey: Callable | None = None
    """Each person's chance of being in the table, which is then given with weights."""
    clustered: bool = False
    cluster_sizes: Callable = lambda random, rows: 25
    visits: bool = False
    """Whether a cluster is one person, whose traits and group are the same in each row."""

    def people(self, rows, seed, unfairness, group=None, outcome=None):
        random = np.random.default_rng([seed, 77])
        z = self.traits(random, rows)
        # The truth is the same without clusters, and is found more exactly.
        sizes = 1 if self.clustered and group is not None else self.cluster_sizes(random, rows)
        cluster = np.searchsorted(np.cumsum(np.broadcast_to(sizes, rows)), np.arange(rows), "right")
        shared = random.normal(size=(2, cluster[-1] + 1))[:, cluster] * 0.5 * self.clustered
        noise = random.logistic(size=(3, rows))
        a = self.group(z) > noise[0] if group is None else np.full(rows, group)
        if self.visits:
            z, a = z[:, cluster], a[cluster]
        own = random.normal(size=(2, rows))
        x = self.coarsen(own + [[0.6], [0.3]] * (unfairness * a + 0.5 * np.tanh(z[1])))
        y = self.outcome(z, x) + 0.4 * a > noise[1] if outcome is None else np.full(rows, outcome)
        c = (
            self.decision(z, x, y) + 0.4 * unfairness * a + shared[0] + shared[1] * (a - 0.5)
            > noise[2]
        )
        columns = {f"z{i}": v for i, v in enumerate(z)} | {f"x{i}": v for i, v in enumerate(x)}
        return pl.DataFrame({**columns, "a": a * 1, "y": y * 1, "c": c * 1, "cluster": cluster})

    def table(self, rows, seed, unfairness):
        """What an auditor gets."""
        if not self.survey:
            return self.people(rows, seed, unfairness)
        everyone, random = (
            self.people(2 * rows, seed, unfairness),
            np.random.default_rng([seed, 78]),
        )
        kept = self.survey(random, everyone["z0"].to_numpy(), everyone["c"].to_numpy())
        drawn = random.random(len(kept)) < kept
        return everyone.with_columns(weight=1 / kept).filter(drawn)

    def options(self, table):
        """The keywords of `evenhand.audit`."""
        return {
            "group": "a",
            "outcome": "y",
            "decision": "c",
            "reference": 0,
            "evidence": self.evidence,
            "confounders": [name for name in table.columns if name.startswith("z")],
            "predictors": ["x0", "x1"],
            "categorical": self.categorical,
            **({"weights": "weight"} if self.survey else {}),
            **({"cluster": "cluster"} if self.clustered else {}),
        }


@cache
def true_risks(world, unfairness):
    """At [error, group], with the false-positive risks first."""
    adverse = [
        [world.people(TRUTH_DRAWS, 0, unfairness, a, y)["c"].mean() for a in (0, 1)] for y in (0, 1)
    ]
    return np.array([adverse[0], 1 - np.array(adverse[1])])


def just_outside(world):
    """The unfairness at which the worst difference or ratio is a tenth past its tolerance."""

    def excess(unfairness):
        risks = true_risks(world, unfairness)
        ratios = np.abs(np.diff(np.log([risks, 1 - risks]))).max() / np.log(1.25)
        return max(np.abs(np.diff(risks)).max() / 0.05, ratios) - 1.1

    return brentq(excess, 0, 1, xtol=0.003)


def districts(random, rows):
    share = 1 / np.arange(5, 65)
    return np.vstack(
        [random.normal(size=(2, rows)), random.choice(60, rows, p=share / share.sum())]
    )


def skewed(random, rows):
    return np.vstack(
        [random.lognormal(size=rows), random.standard_t(3, rows), random.poisson(1.5, rows)]
    )


def discrete(random, rows):
    return np.vstack([random.integers(-1, 2, (2, rows)), random.integers(0, 2, rows)])


def postcodes(random, rows):
    code = random.integers(0, 400, rows)
    return np.vstack([random.normal(size=(2, rows)) + [[0.7], [0]] * np.sin(3 * code), code])


def two_labels(random, rows):
    return np.vstack([random.normal(size=(2, rows)), random.integers(0, 12, (2, rows))])


def accounts(random, rows):
    debt = (random.random(rows) < 0.4) * random.lognormal(1, 1.2, rows)
    return np.vstack([random.normal(size=(2, rows)), debt, random.integers(18, 80, rows)])


def both(effect, **others):
    """A world in which one function of the traits drives the group and the decision."""
    return World(
        group=lambda z: effect(z) - 0.3,
        decision=lambda z, x, y: effect(z) + 0.6 * x[0] + 2.2 * y - 1.2,
        **others,
    )


TUNING = {
    "curved effects": World(
        group=lambda z: 0.9 * np.sin(1.5 * z[0]) + 0.3 * np.abs(z[1]) - 0.5,
        outcome=lambda z, x: np.tanh(x[0]) + 0.6 * np.cos(2 * z[0]) + 0.2 * x[1] ** 2 - 1,
        decision=lambda z, x, y: (
            np.sin(1.5 * z[0]) + np.tanh(x[0]) + 0.3 * x[1] ** 2 + 2.2 * y - 1.5
        ),
    ),
    "interactions": World(
        group=lambda z: 1.2 * np.tanh(z[0] * z[1]) - 0.2,
        outcome=lambda z, x: 0.9 * np.tanh(x[0] * z[0]) + 0.4 * x[1] - 0.5,
        decision=lambda z, x, y: 0.9 * z[0] * z[1] + 0.5 * x[0] * (1 + z[0]) + 2.2 * y - 1.2,
    ),
    "three-way product": World(
        traits=normal_traits(3),
        group=lambda z: 1.2 * np.tanh(2 * z[0] * z[1] * z[2]) - 0.2,
        decision=lambda z, x, y: 1.2 * np.tanh(2 * z[0] * z[1] * z[2]) + 0.6 * x[0] + 2.2 * y - 1.2,
    ),
    "rules with cut-offs": World(
        group=lambda z: 2 * ((z[0] > 0.8) | (z[1] < -1)) - 0.8,
        outcome=lambda z, x: 1.5 * ((x[0] > 0) ^ (z[1] > 0.2)) - 1.2,
        decision=lambda z, x, y: (
            2 * ((z[0] > 0.8) | (z[1] < -1)) + 1.5 * ((x[0] > 0) ^ (z[1] > 0.2)) + 2 * y - 2.5
        ),
    ),
    "20 noise columns": World(traits=normal_traits(22)),
    "60 categories": World(
        traits=districts,
        categorical=("z2",),
        group=lambda z: 0.9 * np.sin(7 * z[2]) + 0.3 * z[0] - 0.3,
        decision=lambda z, x, y: np.sin(7 * z[2]) + 0.5 * z[0] + 0.6 * x[0] + 2.2 * y - 1.2,
    ),
    "rare group": World(group=lambda z: 0.5 * z[0] - 3.2),
    "rare decision": World(decision=lambda z, x, y: 0.6 * z[0] + 0.5 * x[0] + 2.5 * y - 4.4),
    "poor overlap": World(group=lambda z: 3 * z[0] + z[1]),
    "weights and clusters": World(
        survey=lambda random, z, c: 0.15 + 0.7 * expit(z + c - 0.5), clustered=True
    ),
    "small cells": World(traits=discrete, coarsen=lambda x: (x > 0.3) * 1),
    "30 weak confounders": both(lambda z: 0.18 * z.sum(axis=0), traits=normal_traits(30)),
    "400 categories": both(
        lambda z: np.sin(7 * z[2]) + 0.3 * z[0], traits=postcodes, categorical=("z2",)
    ),
    "12 rows a person": World(clustered=True, cluster_sizes=lambda *_: 12, visits=True),
    "uneven clusters": World(
        clustered=True, cluster_sizes=lambda random, rows: np.ceil(random.lognormal(2, 1.5, rows))
    ),
}

HELD_OUT = {
    "steps": World(
        group=lambda z: 1.6 * ((z[0] > 0.3) & (z[1] < 0.5)) - 0.8,
        outcome=lambda z, x: 1.2 * (x[0] > 0.5) + 0.8 * (z[0] > 0.3) - 1.2,
        decision=lambda z, x, y: 1.5 * ((z[0] > 0.3) & (z[1] < 0.5)) + (x[0] > 0.5) + 2 * y - 1.8,
    ),
    "skewed traits": World(
        traits=skewed,
        group=lambda z: 0.6 * np.log(z[0]) + 0.4 * np.tanh(z[1]) - 0.2 * z[2],
        outcome=lambda z, x: 0.4 * np.log(z[0]) + 0.5 * x[0] - 0.6,
        decision=lambda z, x, y: (
            0.7 * np.log(z[0]) + 0.4 * np.sqrt(z[2]) + 0.6 * x[0] + 2 * y - 1.6
        ),
    ),
    "distance from a centre": World(
        group=lambda z: 1.6 * np.exp(-((z[0] - 0.5) ** 2) - z[1] ** 2) - 0.8,
        outcome=lambda z, x: 0.5 * np.maximum(x[0], z[0]) - 0.9,
        decision=lambda z, x, y: 0.6 * x[0] - 0.8 * np.hypot(z[0] - 0.5, z[1]) + 2 * y - 0.2,
    ),
    "sharp forecast": World(
        evidence="predictive", decision=lambda z, x, y: 30 * (z[0] + 0.5 * z[1] ** 2 + x[0] - 1)
    ),
    "debts and ages": both(
        lambda z: 0.5 * np.log1p(z[2]) * (z[3] < 40) + 0.7 * (z[3] >= 65) - 0.3 * z[1] - 0.3,
        traits=accounts,
    ),
    "households": both(
        lambda z: 0.8 * np.tanh(z[0] - z[1] ** 2 / 2) + 0.3 * z[2],
        traits=normal_traits(5),
        clustered=True,
        cluster_sizes=lambda random, rows: 1 + random.poisson(2, rows),
        visits=True,
    ),
}

ROUGH = {
    "each pair of labels": both(
        lambda z: np.sin(7 * z[2] * (z[3] + 1) + z[3]), traits=two_labels, categorical=("z2", "z3")
    ),
    "a fast cycle": both(lambda z: np.sin(10 * z[0])),
    "a cut-off on a ratio": both(lambda z: 1.8 * (np.exp(z[0]) / np.exp(z[1]) > 1.4) - 0.6),
    "the sign of four traits": both(
        lambda z: 1.2 * np.sign(z.prod(axis=0)), traits=normal_traits(4)
    ),
}
"""Made to defeat the learner: without smoothness, no interval holds (Robins and Ritov 1997)."""

HARD = ROUGH | {
    "wild weights": World(
        survey=lambda random, z, c: np.minimum(random.lognormal(-1.6 * c, 1.5), 1),
        decision=TUNING["rare decision"].decision,
    )
}

WORLDS = TUNING | HELD_OUT | HARD
