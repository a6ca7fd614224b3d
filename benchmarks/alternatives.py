"""`evenhand.alternatives` against Fairlearn's reductions, on simulated loans whose truth is known.

python -m benchmarks.alternatives --rows 20000 --runs 10
python -m benchmarks.alternatives --taiwan FILE

Fairlearn bounds each group's distance from the mean of all, where we bound that between groups, so
it is given the equivalent bound. It cannot be told how many to decline, so we are told how many it
does. A flexible estimator meets its bound only on the rows that fitted it, so we search twice: for
the same bound, and for the gap that Fairlearn really leaves, if that is wider.
"""

import argparse
import runpy
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

import evenhand as eh

FEATURES = [f"x{place}" for place in range(8)]
SHIFTS = np.array([0.8, 0.4, 0, 0, 0.3, 0, 0, 0])
NEW_PEOPLE = 50_000
MAX_GAP = 0.01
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
    y = random.random(rows) < expit(-1 + _causes(world, x) * STRENGTHS[world])
    y = y if outcome is None else np.full(rows, outcome)
    if "diagnostic" in world:
        x[:, 4:6] += 1.2 * y[:, None]
        x[:, 0] += y * (not confounded)
    return pd.DataFrame(x, columns=FEATURES).assign(age=age, group=a * 1, default=y * 1)


def _causes(world, x):
    causes = x[:, 0] + 0.8 * x[:, 1] + x[:, 2] + 0.6 * x[:, 2] * x[:, 3]
    return causes + ("forecast" in world) * (0.5 * x[:, 4] + np.abs(x[:, 5]) - 0.8)


def truth(world, decide, people=NEW_PEOPLE):
    """The false-positive gap and the accuracy of a rule, or its mean if by lot, on new people."""
    risks = [decide(simulate(world, people, 10**6, group, 0)).mean() for group in (1, 0)]
    new = simulate(world, people, 10**6)
    return risks[0] - risks[1], 1 - np.abs(decide(new) - new.default).mean()


def reductions(estimator, features, outcome, group, forecast=True, threshold=0.5):
    """Fairlearn's model under `MAX_GAP`, and its chance of the adverse decision, by rows."""
    from fairlearn import reductions

    at_risk = np.asarray(group)[forecast | (np.asarray(outcome) == 0)]
    bound = MAX_GAP * pd.Series(at_risk).value_counts(normalize=True).max()
    parity = reductions.DemographicParity if forecast else reductions.FalsePositiveRateParity
    costs = {"fp": 2 * threshold, "fn": 2 * (1 - threshold)}
    with warnings.catch_warnings(action="ignore"):
        rival = reductions.ExponentiatedGradient(
            estimator, parity(difference_bound=bound), objective=reductions.ErrorRate(costs=costs)
        )
        rival.fit(features, outcome, sensitive_features=group)
    mixture = [(share, rival.predictors_[at]) for at, share in rival.weights_.items() if share]
    return lambda rows: sum(share * it.predict(rows) for share, it in mixture)


def race(world, estimator, rows, seed):
    table, start = simulate(world, rows, seed), time.process_time()
    rival = reductions(estimator, table[FEATURES], table.default, table.group, "forecast" in world)
    their_seconds = time.process_time() - start
    their_gap, their_accuracy = truth(world, lambda it: rival(it[FEATURES]))
    question = {"group": "group", "outcome": "default", "features": FEATURES, **WORLDS[world]}
    if "confounded" not in world:
        question["adverse_rate"] = rival(table[FEATURES]).mean()
    start = time.process_time()
    found = eh.alternatives(table, estimator, max_gap=MAX_GAP, **question)
    seconds = time.process_time() - start
    gap, accuracy = truth(world, found.best.decide)
    wider = eh.alternatives(table, estimator, max_gap=max(abs(their_gap), MAX_GAP), **question)
    wider_gap, wider_accuracy = truth(world, wider.best.decide)
    best = next(it for it in found.candidates if it.name == found.best.name)
    return {
        "fits": len(found.candidates),
        "times as fast": their_seconds / seconds,
        "present gap": abs(found.candidates[0].gap),
        "Fairlearn's gap": abs(their_gap),
        "Fairlearn's accuracy": their_accuracy,
        "gap": abs(gap),
        "accuracy": accuracy,
        "gap at Fairlearn's gap": abs(wider_gap),
        "accuracy at Fairlearn's gap": wider_accuracy,
        "covered": best.low <= gap * (1 if best.group == "1" else -1) <= best.high,
    }


def best_possible(gap, people=400_000):
    """The accuracy of the best rule with this gap in the forecast world, from its true laws."""
    x, share = simulate("forecast", people, 10**6)[FEATURES].to_numpy(), expit(-0.4)
    p = expit(_causes("forecast", x) - 1)
    member = expit(x @ SHIFTS - SHIFTS @ SHIFTS / 2 - 0.4)
    g = member / share - (1 - member) / (1 - share)
    flagged = p > 0.5 + brentq(lambda it: np.mean(g * (p > 0.5 + it * g)) - gap, 0, 1) * g
    return np.where(flagged, p, 1 - p).mean()


def taiwan(file, estimator, seed):
    """Both tools get 70% of the cardholders, and are judged on the others."""
    example = runpy.run_path(str(Path(__file__).parents[1] / "examples/taiwan/study.py"))
    table, names = example["read"](file).to_pandas(), example["FEATURES"]
    given = table.sample(frac=0.7, random_state=seed)
    new, start = table.drop(given.index), time.process_time()
    rival = reductions(
        estimator, given[names], given.default, given.sex, True, example["THRESHOLD"]
    )
    middle, theirs = time.process_time(), rival(new[names])
    question = example["QUESTION"] | {"features": names, "adverse_rate": theirs.mean()}
    found = eh.alternatives(given, estimator, max_gap=MAX_GAP, **question)
    figures = {"times as fast": (middle - start) / (time.process_time() - middle)}
    men, default = (new.sex == "men").to_numpy(), new.default.to_numpy()

    def judge(name, declined):
        figures[name.format("gap")] = gap = abs(declined[men].mean() - declined[~men].mean())
        figures[name.format("accuracy")] = 1 - np.abs(declined - default).mean()
        figures[name.format("declined")] = declined.mean()
        figures[name.format("default if approved")] = np.average(default, weights=1 - declined)
        return gap

    their_gap = judge("Fairlearn's {}", theirs)
    judge("{}", 1 * found.best.decide(new))
    wider = eh.alternatives(given, estimator, max_gap=max(their_gap, MAX_GAP), **question)
    judge("{} at Fairlearn's gap", 1 * wider.best.decide(new))
    return figures


def line(title, runs):
    runs = pd.DataFrame(runs)
    means = ", ".join(f"{name} {value:.4f}" for name, value in runs.mean().items())
    return f"{title}: {means}, widest gap {runs.gap.max():.3f}"


if __name__ == "__main__":
    from lightgbm import LGBMClassifier

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=20_000)
    parser.add_argument("--runs", type=int, default=10)
    parser.add_argument("--worlds", nargs="+", choices=WORLDS, default=WORLDS)
    parser.add_argument("--taiwan", type=Path, help="race on this copy of the Taiwan file instead")
    given = parser.parse_args()
    race("forecast", LogisticRegression(), 1_000, 0)  # Imports are not timed.
    if given.taiwan:
        estimator = LGBMClassifier(verbose=-1, n_jobs=1)
        print(line("Taiwan", [taiwan(given.taiwan, estimator, it) for it in range(given.runs)]))
        raise SystemExit
    for estimator in (LogisticRegression(), LGBMClassifier(num_leaves=8, verbose=-1, n_jobs=1)):
        for world in given.worlds:
            runs = [race(world, estimator, given.rows, it) for it in range(given.runs)]
            print(line(f"{type(estimator).__name__}, {world}", runs), flush=True)
    print(f"The best forecast within the bound has an accuracy of {best_possible(MAX_GAP):.4f}.")
