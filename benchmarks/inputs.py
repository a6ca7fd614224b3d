"""The inputs' shares against a simulator's exact Shapley values, and their cost.

python -m benchmarks.inputs --rows 4000 --runs 40
"""

import argparse
import time
from itertools import combinations
from math import comb

import numpy as np
import polars as pl
from scipy.special import expit

import evenhand as eh

INPUTS = ["debt", "late", "noise"]
WORLDS = ["plain", "confounded", "clustered", "weighted", "diagnostic"]


def score(rows):
    return rows["debt"] + 0.8 * rows["late"] + 0.5 * rows["debt"] * rows["late"] + 0.5 * rows["age"]


def simulate(world, rows, seed, group=None, outcome=None, stream=0):
    """`group` and `outcome` intervene. Another `stream` gives other people of the same ages."""
    age, random = (
        np.random.default_rng(seed).normal(size=rows),
        np.random.default_rng([seed, stream, 1]),
    )
    office = np.arange(rows) % 100
    local = random.normal(size=(2, 100))[:, office] * (world == "clustered" and group is None)
    a = random.random(rows) < expit(-0.5 + age * (world in ("confounded", "diagnostic")))
    a = a if group is None else np.full(rows, group)
    own = random.normal(size=rows)
    # Where clustered, each office has its own effect on each group. The total spread is the same.
    noise = 0.6 * np.where(a, *local) + 0.8 * own if local.any() else own
    debt = 0.5 * a + 0.5 * age + noise
    y = random.random(rows) < expit(-1 + 0.5 * debt + 0.5 * age)
    y = y if outcome is None else np.full(rows, outcome)
    late = random.random(rows) < 0.2 + 0.2 * a + 0.4 * y * (world == "diagnostic")
    columns = {"age": age, "debt": debt, "late": late * 1, "noise": random.normal(size=rows) + a}
    denied = random.random(rows) < expit(score(columns) - 1)
    table = pl.DataFrame(columns | {"group": a * 1, "default": y * 1, "denied": denied * 1})
    table = table.with_columns(office=office, weight=np.where(late, 1.0, 3.0))
    return (
        table.filter(random.random(rows) * table["weight"] < 1)
        if world == "weighted" and group is None
        else table
    )


def shapley(value, players):
    """By the definition: over every coalition."""
    count = len(players)
    return {
        player: sum(
            (value({*others, player}) - value(set(others))) / (count * comb(count - 1, size))
            for size in range(count)
            for others in combinations([it for it in players if it != player], size)
        )
        for player in players
    }


def truth(world, with_system, people=400_000):
    first, second = (simulate(world, people, 10**6, group, 0, group) for group in (1, 0))

    def value(moved):
        scores = score(second.with_columns(first[name] for name in moved)).to_numpy()
        return (scores >= 1 if with_system else expit(scores - 1)).mean()

    return shapley(value, INPUTS)


def audit(world, table, with_system, **options):
    options |= {"group": "group", "reference": 0, "outcome": "default", "explain": True}
    options |= {"evidence": "diagnostic" if world == "diagnostic" else "predictive"}
    options |= {"clustered": {"cluster": "office"}, "weighted": {"weights": "weight"}}.get(
        world, {}
    )
    if with_system:
        options |= {"system": score, "threshold": 1, "features": [*INPUTS, "age"]}
        return eh.audit(table, confounders=["age"], predictors=["debt"], **options)
    if world == "diagnostic":
        arrows = "age -> {group debt default denied}; group -> {debt late noise denied}"
        arrows += "; debt -> default -> late; {debt late noise} -> denied"
        return eh.audit(table, decision="denied", graph=arrows, **options | {"evidence": None})
    return eh.audit(table, decision="denied", confounders=["age"], predictors=INPUTS, **options)


def coverage(world, with_system, rows, runs):
    true, errors, covered = truth(world, with_system), [], []
    for seed in range(runs):
        gap = audit(world, simulate(world, rows, seed), with_system).gaps[0]
        errors.append([gap.inputs[name] - true[name] for name in INPUTS])
        covered.append(
            [low <= true[it] <= high for it in INPUTS for low, high in [gap.inputs_intervals[it]]]
        )
    figures = {
        "truth": [*true.values()],
        "bias": np.mean(errors, axis=0),
        "spread": np.std(errors, axis=0),
        "coverage": np.mean(covered, axis=0),
    }
    return "; ".join(f"{name} {np.round(it, 3)}" for name, it in figures.items())


def cost(inputs, rows, with_system):
    random = np.random.default_rng(0)
    group = random.random(rows) < 0.4
    x = random.normal(size=(rows, inputs)) + np.outer(group, 0.5 / np.arange(1, inputs + 1))
    slopes, names = 1 / np.arange(1, inputs + 1), [f"x{it}" for it in range(inputs)]
    table = pl.DataFrame(x, names).with_columns(
        group=group, denied=random.random(rows) < expit(x @ slopes)
    )
    options = {"system": lambda it: it.to_numpy() @ slopes, "threshold": 0, "features": names}
    options = options if with_system else {"decision": "denied", "predictors": names}
    start = time.process_time()
    eh.audit(table, group="group", evidence="predictive", explain=True, **options)
    return time.process_time() - start


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=4_000)
    parser.add_argument("--runs", type=int, default=40)
    given = parser.parse_args()
    for with_system in (True, False):
        kind = "a system" if with_system else "predictors"
        cost(10, 1_000, with_system)  # Imports are not timed.
        few, many = (cost(inputs, 5_000, with_system) for inputs in (10, 100))
        print(f"{kind}: 10 inputs {few:.2f} s, 100 inputs {many:.2f} s, ratio {many / few:.1f}")
        for world in WORLDS if given.runs else ():
            print(
                f"{kind}, {world}: {coverage(world, with_system, given.rows, given.runs)}",
                flush=True,
            )
