"""One rule for everybody: a weighted sum of the evidence, and a threshold on it.

The weights follow a path of ever heavier penalties on the gap, with the step of the decision
smoothed as in Goh, Cotter, Gupta and Friedlander (2016). The weights along the path are rounded,
and each is then tried exactly, at every threshold. The search is local: it may miss a better rule.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from evenhand.arrays import Floats, Ints, divide, one_thread
from evenhand.errors import LimitError, RepairError
from evenhand.learners.logistic import logistic
from evenhand.repairs.applying import total_of
from evenhand.repairs.stakes import Stakes
from evenhand.repairs.sweep import Cuts, Rules, Sweep
from evenhand.schema.policy import EVERYONE, Aim, Direction, Rule, sign_of

MAX_TERMS = 60
LEAST_SHARE_SAVED = 0.1

_PENALTIES = (0, 0.03, 0.1, 0.3, 1, 3, 10, 100)
_SMOOTHING = 0.05  # In standard deviations of the sum.
_DIGITS = 3

Term = tuple[str, str | None]
"""A column of numbers, or one label of a column."""


@dataclass(frozen=True)
class Candidate:
    """Weights, with the thresholds that may go with them."""

    rule: Rule
    cuts: Cuts
    picks: Ints
    rules: Rules


def choose(candidates: Sequence[Candidate], max_gap: float) -> Rule:
    rules = Rules.joined([each.rules for each in candidates])
    if not len(rules.gap):
        raise RepairError("Every rule raises some group's risk. Do without never_raise.")
    place = rules.best(max_gap, LEAST_SHARE_SAVED)
    for chosen in candidates:
        if place < len(chosen.picks):
            break
        place -= len(chosen.picks)
    rule = chosen.rule
    # A sum may differ in its last digit from one engine to the next, so none is near the cut.
    margin = 0.0 if list(rule.weights.values()) == [1] and not rule.points else 0.25
    cut = chosen.cuts.written(chosen.picks[place], rule.sign, margin)
    return replace(rule, thresholds={EVERYONE: cut})


def reweigh(
    stakes: Stakes,
    inputs: Sequence[str],
    score: str,
    adverse: Direction,
    aim: Aim,
    before: Floats | None,
) -> list[Candidate]:
    """Rules on these inputs, from the cheapest to the most equal. None reverses the score."""
    if list(inputs) == [score]:
        plain = Rule(weights={score: 1.0}, adverse=adverse, thresholds={})
        return [_candidate(plain, stakes, aim, before)]
    terms, design = _design(stakes, inputs)
    rules: list[Rule] = []
    with one_thread():
        path = list(_path(design, stakes, aim))
    for weights in path:
        named = dict(zip(terms, weights.tolist(), strict=True))
        if score not in inputs:
            rule = _written(named, max(map(abs, weights)), "high")
        elif sign_of(adverse) * named[score, None] > 0:
            rule = _written(named, named[score, None], adverse)
        else:
            continue
        rules += [rule] * (rule not in rules)
    return [_candidate(rule, stakes, aim, before) for rule in rules]


def _candidate(rule: Rule, stakes: Stakes, aim: Aim, before: Floats | None) -> Candidate:
    total = rule.sign * total_of(rule, stakes.cases)
    if len(rule.inputs) > 1:
        # Sums that differ only by floating-point error are ties.
        total = total.round(11 - int(np.log10(np.abs(total).max() or 1)))
    sweep = Sweep.of(stakes, total, aim, by_group=False)
    picks = np.flatnonzero(sweep.admissible(before).all(axis=0))
    if aim.target_chance is not None:
        miss = np.abs(sweep.chances[0].mean(axis=0)[picks] - aim.target_chance)
        picks = picks[miss == miss.min(initial=1)]
    return Candidate(rule, sweep.cuts, picks, sweep.rules(picks[None]))


def _design(stakes: Stakes, inputs: Sequence[str]) -> tuple[list[Term], Floats]:
    columns = {name: stakes.cases.columns[name] for name in inputs}
    terms = [(name, level) for name, it in columns.items() for level in it.levels or [None]]
    if len(terms) > MAX_TERMS:
        raise LimitError(
            f"A readable rule has at most {MAX_TERMS} weights, one for each number or label, "
            f"and this one would have {len(terms):,}. Name fewer features, or merge their labels."
        )
    rows = [
        it.values[None] if it.levels is None else it.values == np.arange(len(it.levels))[:, None]
        for it in columns.values()
    ]
    return terms, np.concatenate(rows, dtype=np.float64)


def _written(named: dict[Term, float], unit: float, adverse: Direction) -> Rule:
    """The weights in a few digits, as multiples of `unit`. A column's first label has 0 points."""
    weights: dict[str, float] = {}
    points: dict[str, dict[str, float]] = {}
    first: dict[str, float] = {}
    for (name, level), weight in named.items():
        start = 0.0 if level is None else first.setdefault(name, weight)
        rounded = float(f"{(weight - start) / unit:.{_DIGITS}g}") + 0.0
        if level is None:
            weights[name] = rounded
        else:
            points.setdefault(name, {})[level] = rounded
    return Rule(weights=weights, points=points, adverse=adverse, thresholds={})


def _path(design: Floats, stakes: Stakes, aim: Aim) -> Iterator[Floats]:
    """Weights on the rows of `design`, under each penalty in turn."""
    from scipy.optimize import minimize

    share = stakes.cases.weight / stakes.cases.weight.sum()
    centred = design - (design @ share)[:, None]
    unit = divide(1, np.sqrt(centred**2 @ share), 0.0) * (np.ptp(design, axis=1) > 0)
    scaled = centred * unit[:, None]
    variances, axes = np.linalg.eigh((scaled * share) @ scaled.T)
    kept = variances > 1e-9
    whitening = axes[:, kept] / np.sqrt(variances[kept])
    loss = _Loss.of(whitening.T @ scaled, stakes, aim)
    point = np.append(loss.evidence @ stakes.people[1], 0.0)
    if not point.any():
        return
    for penalty in _PENALTIES:
        point[:-1] /= np.linalg.norm(point[:-1])
        settings = {"maxfun": 40, "ftol": 1e-6}
        point = minimize(loss, point, (penalty,), "L-BFGS-B", jac=True, options=settings).x  # type: ignore[call-overload]
        yield unit * (whitening @ point[:-1])


@dataclass(frozen=True)
class _Loss:
    """The cost, and a penalty on unequal log-odds: unlike a gap, they do not fade at the ends."""

    evidence: Floats
    """Uncorrelated rows of variance 1, so that weights of length 1 give a sum of variance 1."""
    price: Floats
    exposure: Floats
    group: Ints
    target: float | None

    @staticmethod
    def of(evidence: Floats, stakes: Stakes, aim: Aim) -> "_Loss":
        prices = stakes.people * [[aim.false_positive_cost], [aim.false_negative_cost]]
        price = divide(prices[0] - prices[1], prices.sum(axis=1).min(), 0.0)
        exposure = divide(stakes.exposure, stakes.by_group(stakes.exposure)[:, stakes.group], 0.0)
        return _Loss(evidence, price, exposure[aim.outcomes], stakes.group, aim.target_chance)

    def __call__(self, point: Floats, penalty: float) -> tuple[float, Floats]:
        """The loss and its gradient, at some weights followed by a threshold."""
        length = np.linalg.norm(point[:-1])
        direction = point[:-1] / length
        adverse = logistic((direction @ self.evidence - point[-1]) / _SMOOTHING)
        loss, slope = self.price @ adverse, self.price
        for exposure in self.exposure:
            chance = 0.001 + 0.998 * np.bincount(self.group, exposure * adverse).clip(0, 1)
            odds = np.log(chance / (1 - chance))
            pull = penalty * (odds - odds.mean())
            loss += pull @ (odds - odds.mean())
            if self.target is not None:
                miss = odds.mean() - np.log(self.target / (1 - self.target))
                loss, pull = loss + 10 * miss**2, pull + 10 * miss / len(odds)
            slope = slope + exposure * (2 * 0.998 * pull / (chance * (1 - chance)))[self.group]
        slope = slope * adverse * (1 - adverse) / _SMOOTHING
        turn = self.evidence @ slope
        return float(loss), np.append(
            (turn - direction * (direction @ turn)) / length, -slope.sum()
        )
