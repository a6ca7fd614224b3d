"""`evenhand.alternatives` against Fairlearn's reductions, on simulated loans whose truth is known.

python -m benchmarks.alternatives --rows 20000 --runs 3
"""

import argparse
import time
import warnings

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

import evenhand as eh

FEATURES = [f"x{place}" for place in range(8)]
SHIFTS = np.array([0.8, 0.4, 0, 0, 0.3, 0, 0, 0])
NEW_PEOPLE = 50_000
# Of the causes of default. Where they are strong, few people like the riskiest ever repay.
STRENGTHS = {"forecast": 1, "diagnostic": 0, "confounded forecast": 1, "confounded diagnostic": 0.5}

WORLDS = {
    # Here causal equal protection is demographic parity, or equal false-positive rates.
    "forecast": {"evidence": "predictive"},
    "diagnostic": {"evidence": "diagnostic"},
    # Here it is neither.
    "confounded forecast": {"evidence": "predictive", "confounders": ["age"]},
    "confounded diagnostic": {
        "evidence": "diagnostic",
        "confounders": ["age"],
        "predictors": FEATURES[:4],
    },
}


def simulate(world, rows, seed, group=None, outcome=None):
    """`group` and `outcome` intervene. With the same seed, the people are the same."""
    random, confounded = np.random.default_rng(seed), "confounded" in world
    age = random.normal(size=rows)
    a = random.random(rows) < expit(-0.4 + confounded * age)
    a = a if group is None else np.full(rows, group)
    x = random.normal(size=(rows, 8)) + a[:, None] * SHIFTS
    x[:, 1:3] += 0.8 * age[:, None] * confounded
    causes = x[:, 0] + 0.8 * x[:, 1] + x[:, 2] + 0.6 * x[:, 2] * x[:, 3]
    if "forecast" in world:
        causes += 0.5 * x[:, 4] + np.abs(x[:, 5]) - 0.8
    y = random.random(rows) < expit(-1 + causes * STRENGTHS[world])
    y = y if outcome is None else np.full(rows, outcome)
    if "diagnostic" in world:
        x[:, 4:6] += 1.2 * y[:, None]
        x[:, 0] += y * (not confounded)
    return pd.DataFrame(x, columns=FEATURES).assign(age=age, group=a * 1, default=y * 1)


def truth(world, decide, people=NEW_PEOPLE):
    """The false-positive gap and the accuracy of a rule, on new people."""
    risks = [decide(simulate(world, people, 10**6, group, 0)).mean() for group in (1, 0)]
    new = simulate(world, people, 10**6)
    return risks[0] - risks[1], (decide(new) == new.default).mean()


def race(world, estimator, rows, seed):
    from fairlearn.reductions import (
        DemographicParity,
        ExponentiatedGradient,
        FalsePositiveRateParity,
    )

    table, start = simulate(world, rows, seed), time.process_time()
    found = eh.alternatives(
        table, estimator, group="group", outcome="default", features=FEATURES, **WORLDS[world]
    )
    seconds, start = time.process_time() - start, time.process_time()
    parity = DemographicParity() if "forecast" in world else FalsePositiveRateParity()
    with warnings.catch_warnings(action="ignore"):
        rival = ExponentiatedGradient(estimator, parity)
        rival.fit(table[FEATURES], table.default, sensitive_features=table.group)
    speed = (time.process_time() - start) / seconds
    gap, accuracy = truth(world, found.best.decide)
    their_gap, their_accuracy = truth(world, lambda it: rival.predict(it[FEATURES], random_state=0))
    # The present model and the reweighted ones lie on one curve, which is read at Fairlearn's gap.
    reweighted = (found.models[it.name] for it in found.candidates if not it.dropped)
    gaps, accuracies = zip(*sorted(truth(world, it.decide) for it in reweighted), strict=True)
    best = next(it for it in found.candidates if it.name == found.best.name)
    return {
        "fits": len(found.candidates),
        "times as fast": speed,
        "present gap": abs(found.candidates[0].gap),
        "gap": abs(gap),
        "Fairlearn's gap": abs(their_gap),
        "accuracy": accuracy,
        "Fairlearn's accuracy": their_accuracy,
        "accuracy at Fairlearn's gap": np.interp(their_gap, gaps, accuracies),
        "covered": best.low <= gap * (1 if best.group == "1" else -1) <= best.high,
    }


if __name__ == "__main__":
    from lightgbm import LGBMClassifier

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=20_000)
    parser.add_argument("--runs", type=int, default=3)
    given = parser.parse_args()
    race("forecast", LogisticRegression(), 1_000, 0)  # Imports are not timed.
    for estimator in (LogisticRegression(), LGBMClassifier(num_leaves=8, verbose=-1, n_jobs=1)):
        for world in WORLDS:
            runs = pd.DataFrame(
                [race(world, estimator, given.rows, it) for it in range(given.runs)]
            )
            means = ", ".join(f"{name} {value:.3f}" for name, value in runs.mean().items())
            worst = f"widest gap {runs.gap.max():.3f}"
            print(f"{type(estimator).__name__}, {world}: {means}, {worst}", flush=True)
