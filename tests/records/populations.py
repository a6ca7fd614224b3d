"""Small worlds, enumerated. Their tables hold every kind of person in exact proportion."""

from itertools import product

import numpy as np
import polars as pl
from scipy.special import expit

import evenhand as eh

ROLES = {"outcome": "y", "evidence": "diagnostic", "confounders": "z", "predictors": "x"}


def chance(yes, value):
    return yes if value else 1 - yes


def p_x(x, z, a):
    return chance(0.3 + 0.2 * z + 0.3 * a, x)


def p_c(z, a, x, y, effect=2.0, bias=0.6):
    return expit(-1.5 + 0.4 * z + bias * a + 0.5 * x + effect * y)


def true_risks(**world):
    """By error and group, as the g-formula gives them."""
    return {
        (error, "ab"[a]): sum(
            0.5 * p_x(x, z, a) * chance(p_c(z, a, x, y, **world), 1 - y)
            for z, x in product((0, 1), repeat=2)
        )
        for (y, error), a in product(enumerate(["false_positive", "false_negative"]), (0, 1))
    }


def table(sensitivity=(1, 1), specificity=(1, 1), verified=lambda c, y: 1, people=1e11, **world):
    rows = []
    for z, a, x, y, c, r, seen in product((0, 1), repeat=7):
        share = 0.5 * chance(0.3 + 0.3 * z, a) * p_x(x, z, a) * chance(0.15 + 0.1 * (z + a + x), y)
        share *= chance(p_c(z, a, x, y, **world), c) * chance(verified(c, y), seen)
        share *= chance(sensitivity[a] if y else 1 - specificity[a], r)
        rows.append((z, "ab"[a], x, r if seen else None, c, round(people * share)))
    frame = pl.DataFrame(rows, ["z", "g", "x", "y", "c", "n"], orient="row")
    return frame.filter(pl.col("n") > 0)


def audit(frame, **options):
    usual = {"group": "g", "decision": "c", "counts": "n", "reference": "a"}
    return eh.audit(frame, **(usual | ROLES | options))


def risks(found, field="estimate"):
    return {(it.error, it.group): getattr(it, field) for it in found.risks}


def with_names(frame, rows, seed=0):
    """A sample of the table's people, with an area and probabilities by Bayes's rule."""
    random = np.random.default_rng(seed)
    counts = frame["n"].to_numpy()
    people = frame[random.choice(len(frame), rows, p=counts / counts.sum())].drop("n")
    minority = (people["g"] == "b").to_numpy()
    area = np.round(4 * random.normal(minority - 0.5, 1)).clip(-8, 8)
    in_area = pl.Series(minority).to_frame("b").select(pl.col("b").mean().over(pl.Series(area)))
    share = in_area["b"].to_numpy()
    b = expit(np.log(share / (1 - share)) + 1.5 * random.normal(1.5 * (minority - 0.5), 1))
    return people.with_columns(area=pl.Series(area), p_a=pl.Series(1 - b), p_b=pl.Series(b))
