"""Coverage where the group or the outcome is not recorded as it is. All data are simulated.

python -m benchmarks.records --repeats 100 --rows 5000 [NAME ...]
"""

import argparse
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl
from scipy.special import expit, logit, softmax

import evenhand as eh
from evenhand.errors import OptionError

_TRUTH_ROWS = 1_000_000
_NAMES = 200
GAMMA = 2.0
DIAGNOSTIC = {"outcome": "y", "evidence": "diagnostic", "confounders": "z", "predictors": "x"}
PROBABILITIES = {"group_probabilities": {"a": "p_a", "b": "p_b"}}


@dataclass(frozen=True)
class World:
    """z -> group -> x -> y -> c, with every arrow that the roles allow. Group b is the minority."""

    continuous: bool = False
    areas: int = 200
    area_effect: float = 0.0
    """On the log-odds of the decision, for each unit of the minority's share of the area."""
    name_effect: float = 0.0
    """Of having a name that is typical of the minority, whatever one's group."""
    overconfidence: float = 1.0
    """The factor by which the probabilities' log-odds are too large."""
    sensitivity: tuple[float, float] = (1, 1)
    specificity: tuple[float, float] = (1, 1)
    caught_if_flagged: bool = False
    """Whether the guilty who are flagged are always recorded."""
    odds: float | None = None
    """With it, y is known only where c is 1, and the others' odds are so many times theirs."""

    @property
    def shares(self) -> Any:
        """The minority's share of each area."""
        return np.random.default_rng(self.areas).beta(0.9, 2, self.areas).clip(0.01, 0.99)

    def draw(self, rows: int, seed: int, group: int | None = None, y: int | None = None) -> Any:
        """`group` and `y` are interventions."""
        random = np.random.default_rng(seed)

        def happens(chance: Any) -> Any:
            return (random.random(rows) < chance).astype(int)

        def covariate(shift: Any) -> Any:
            return random.normal(shift, 1) if self.continuous else happens(expit(2 * shift))

        area = random.integers(self.areas, size=rows)
        share = self.shares[area]
        own = happens(share)
        # Names are drawn by group alone, and b follows by Bayes's rule, as in BISG.
        usage = np.exp(np.outer([-1.6, 1.6], np.linspace(-1, 1, _NAMES)))
        usage /= usage.sum(axis=1, keepdims=True)
        name = np.choose(own, [random.choice(_NAMES, rows, p=it) for it in usage])
        b = expit(self.overconfidence * (logit(share) + np.log(usage[1] / usage[0])[name]))
        # A confounder goes with the group that a person has, and not with one that is set.
        z, a = covariate(0.5 * own - 0.2), own if group is None else np.full(rows, group)
        x = covariate(0.4 * a + 0.3 * z - 0.3)
        guilty = happens(_guilt(a, z, x)) if y is None else np.full(rows, y)
        # An odds ratio is symmetric, so that of the unverified is the one between c and y.
        lean = _lean(a, z, x) + guilty * (2 if self.odds is None else -np.log(self.odds))
        lean += self.area_effect * (share - 0.3) + self.name_effect * (name / _NAMES - 0.5)
        c = happens(expit(lean))
        caught = np.maximum(np.take(self.sensitivity, a), c * self.caught_if_flagged)
        record = happens(np.where(guilty, caught, 1 - np.take(self.specificity, a)))
        recorded = record if self.odds is None else np.where(c, record, np.nan)
        columns = {"z": z, "x": x, "y": recorded, "c": c, "area": area, "p_a": 1 - b, "p_b": b}
        return pl.DataFrame({"g": np.take(["a", "b"], a), **columns}, nan_to_null=True)

    def gaps(self, forecast: bool = False, rows: int = _TRUTH_ROWS) -> list[float]:
        """The true gap of b against a, for each error."""
        gaps = []
        for sign, y in ((1, 0), (-1, 1)):
            a, b = (self.draw(rows, 0, it, None if forecast else y)["c"].mean() for it in (0, 1))
            gaps.append(sign * (b - a))
        return gaps

    def sensitivity_bounds(self, cause_of: str) -> Any:
        """The bounds on each gap in the marginal sensitivity model at `GAMMA`, by quadrature."""
        values = np.linspace(-6, 6, 241) if self.continuous else np.arange(2)

        def law(shift: Any) -> Any:
            """Of a covariate, on a last axis."""
            shift = np.asarray(shift)[..., None]
            return softmax(
                -((values - shift) ** 2) / 2 if self.continuous else 2 * shift * values, -1
            )

        def ends(m: Any, kept: Any) -> Any:
            low, high = (np.maximum(it / GAMMA, 1 - GAMMA * (1 - it)) for it in (m, 1 - m))
            return kept * m + (1 - kept) * np.array([low, 1 - high])

        minority = self.shares.mean()
        joint = np.array([(1 - minority) * law(-0.2), minority * law(0.3)])
        risks, z, x = np.zeros((2, 2, 2)), values[:, None], values
        for a, y in np.ndindex(2, 2):
            m, of_x = np.abs(y - expit(_lean(a, z, x) + 2 * y)), law(0.4 * a + 0.3 * values - 0.3)
            if cause_of == "outcome":
                by_z = (ends(m, np.abs(1 - y - _guilt(a, z, x))) * of_x).sum(axis=-1)
            else:
                by_z = ends((m * of_x).sum(axis=-1), joint[a] / joint.sum(axis=0))
            risks[a, :, y] = by_z @ joint.sum(axis=0)
        return risks[1] - risks[0, ::-1]


def _guilt(a: Any, z: Any, x: Any) -> Any:
    return expit(-1.2 + 0.3 * a + 0.4 * z + 0.5 * x)


def _lean(a: Any, z: Any, x: Any) -> Any:
    return -1.5 + 0.6 * a + 0.5 * z + 0.5 * x


@dataclass(frozen=True)
class Trial:
    world: World
    options: dict[str, Any]
    hidden_cause_of: str | None = None
    """With it, the interval must hold both sensitivity bounds at `GAMMA`, and not the gap."""

    def truth(self) -> Any:
        """The low and the high end of what is to be covered, for each error."""
        if self.hidden_cause_of:
            return self.world.sensitivity_bounds(self.hidden_cause_of)
        return np.array([self.world.gaps(self.options["evidence"] == "predictive")] * 2)

    def run(self, rows: int, seed: int) -> list[tuple[float | None, ...]]:
        """The estimate and interval for each error."""
        audit = eh.audit(self.world.draw(rows, seed), decision="c", reference="a", **self.options)
        if not self.hidden_cause_of:
            return [(it.estimate, it.low, it.high) for it in audit.gaps]
        (curve,) = (it.curve for it in audit.sensitivity if it.cause_of == self.hidden_cause_of)
        return [(None, it.low, it.high) for it in curve if it.strength == GAMMA]


def trials() -> Iterator[tuple[str, Trial]]:
    known, guessed = DIAGNOSTIC | {"group": "g"}, DIAGNOSTIC | PROBABILITIES | {"area": "area"}
    forecast = PROBABILITIES | {"area": "area", "evidence": "predictive", "confounders": "z"}
    unequal = {"outcome_sensitivity": {"a": 0.9, "b": 0.6}, "outcome_specificity": 0.95}
    errs = World(sensitivity=(0.9, 0.6), specificity=(0.95, 0.95))
    # The area then confounds, so the truth is that of the audit which adjusts for it.
    by_area = forecast | {"confounders": ["z", "area"], "categorical": "area"}
    holding = {
        "probabilities": Trial(World(), guessed),
        "probabilities, forecast": Trial(World(), forecast),
        "probabilities, 8,000 areas": Trial(World(areas=8000), forecast),
        "probabilities, area a confounder": Trial(World(area_effect=1.5), by_area),
        "probabilities, no area": Trial(World(), forecast | {"area": None}),
        "misrecorded": Trial(errs, known | unequal),
        "misrecorded, a range": Trial(errs, known | unequal | {"outcome_sensitivity": (0.6, 0.9)}),
        "unverified": Trial(World(odds=0.4), known | {"unverified_odds": 0.4}),
        "unverified, a range": Trial(World(odds=0.4), known | {"unverified_odds": (0.4, 1)}),
        "probabilities and misrecorded": Trial(errs, guessed | unequal),
        "hidden cause of the outcome": Trial(World(), known | {"explain": True}, "outcome"),
        "hidden cause of the group": Trial(World(), known | {"explain": True}, "group"),
    }
    for name, trial in holding.items():
        yield f"{name}, discrete", trial
        yield f"{name}, continuous", replace(trial, world=replace(trial.world, continuous=True))
    yield "fails: the name itself matters", Trial(World(name_effect=0.5), forecast)
    yield "fails: overconfident probabilities", Trial(World(overconfidence=1.5), forecast)
    yield "fails: misrecording ignored", Trial(errs, known)
    caught = replace(errs, caught_if_flagged=True)
    generous = {"outcome_sensitivity": {"a": 0.96, "b": 0.88}}
    yield "fails: the flagged are always caught", Trial(caught, known | unequal | generous)
    yield "fails: odds of 3, not 1", Trial(World(odds=3), known | {"unverified_odds": 1})
    yield "fails: odds of 3, not 0 to 1", Trial(World(odds=3), known | {"unverified_odds": (0, 1)})


def measure(trial: Trial, rows: int, repeats: int) -> list[str]:
    """The bias, mean width and coverage, in points and per cent, for each error."""
    (least, most), found = trial.truth(), []
    for seed in range(1, repeats + 1):
        with suppress(OptionError):
            found.append(trial.run(rows, seed))
    estimate, low, high = np.array(found, dtype=float).reshape(-1, 2, 3).transpose(2, 0, 1)
    errors = 1 if trial.options["evidence"] == "predictive" else 2
    shown = [
        " / ".join(f"{100 * it:.1f}".replace("nan", "-") for it in each.mean(axis=0)[:errors])
        for each in (estimate - least, high - low, (low <= least) & (most <= high))
    ]
    return [*shown, str(repeats - len(found))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=5_000)
    parser.add_argument("--repeats", type=int, default=100)
    parser.add_argument("names", nargs="*", help="Only the trials whose names hold one of these.")
    given = parser.parse_args()
    print("| Trial | Bias | Width | Coverage | Refused |\n|---|---|---|---|---|")
    for name, trial in trials():
        if not given.names or any(part in name for part in given.names):
            print(
                f"| {' | '.join([name, *measure(trial, given.rows, given.repeats)])} |", flush=True
            )


if __name__ == "__main__":
    main()
