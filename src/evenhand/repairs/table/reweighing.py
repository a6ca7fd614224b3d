"""One rule for everybody: a weighted sum of the evidence, and a threshold on it.

The weights follow a path of ever heavier penalties on the gap, with the step of the decision
smoothed as in Goh, Cotter, Gupta and Friedlander (2016). The weights along the path are rounded,
and each is then tried exactly, at every threshold. The search is local: it may miss a better rule.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from evenhand.arrays import Floats, Ints, divide, one_thread
from evenhand.condition import meaning
from evenhand.errors import LimitError, RepairError
from evenhand.learners.logistic import logistic
from evenhand.repairs.applying import total_of
from evenhand.repairs.table.sweep import Candidates, Cuts, Sweep
from evenhand.repairs.table.weights import TableProblem
from evenhand.schema.policy import EVERYONE, Direction, Rule, sign_of
from evenhand.spec.repair import SIGNS, RepairSpec
from evenhand.table import Cases

MAX_TERMS = 60
"""A convention: a rule of more weights no longer fits on one page."""
LEAST_SHARE_SAVED = 0.1
"""A convention. Equality without the group usually costs more, so less saving is asked of it."""

_PENALTIES = (0, 0.03, 0.1, 0.3, 1, 3, 10, 100)
"""From the cheapest rule to one that is equal at any cost, in steps of about half a decade."""
_BANDWIDTH = 0.05
"""Of the smoothed step, in standard deviations of the sum: a tenth of people lie on its slope."""
_TARGET_PENALTY = 10
"""One of the heaviest above. It only steers the weights: the threshold then meets the target."""
_RATE_FLOOR = 0.001
"""Keeps the log-odds finite. Under this rate an audit waives the test of ratios too."""
_COLLINEAR = 1e-9
"""A variance of standardized terms this small is rounding, as among a column's labels."""
_SOLVER = {"maxfun": 40, "ftol": 1e-6}
"""These bound the work. Each penalty starts from the last one's weights, so it needs few steps."""
_DIGITS = 3
"""Rounding moves a weight by half a per cent at most, and the threshold is chosen after it."""

Term = tuple[str, str | None]
"""A column of numbers, or one label of a column."""


@dataclass(frozen=True)
class Weighting:
    """Weights, with the thresholds that may go with them."""

    rule: Rule
    cuts: Cuts
    picks: Ints
    candidates: Candidates


def choose(weightings: Sequence[Weighting], max_gap: float) -> Rule:
    candidates = Candidates.joined([each.candidates for each in weightings])
    if not len(candidates.gap):
        raise RepairError("Every rule raises some group's risk. Do without never_raise.")
    place = candidates.best(max_gap, LEAST_SHARE_SAVED)
    for chosen in weightings:
        if place < len(chosen.picks):
            break
        place -= len(chosen.picks)
    rule = chosen.rule
    # A sum may differ in its last digit from one engine to the next, so none is near the cut.
    margin = 0.0 if list(rule.weights.values()) == [1] and not rule.points else 0.25
    cut = chosen.cuts.written(chosen.picks[place], rule.sign, margin)
    return replace(rule, thresholds={EVERYONE: cut})


def reweigh(
    problem: TableProblem,
    inputs: Sequence[str],
    spec: RepairSpec,
    before: Floats | None,
) -> list[Weighting]:
    """Candidates on these inputs, from the cheapest to the most equal. None reverses the score."""
    score, adverse = spec.score, spec.adverse
    if list(inputs) == [score]:
        plain = Rule(weights={score: 1.0}, adverse=adverse, thresholds={})
        return [_weighting(plain, problem, before)]
    terms, design = design_matrix(problem.cases, inputs)
    signs = np.array([_sign(spec, *term) for term in terms])
    rules: list[Rule] = []
    with one_thread():
        path = list(_path(design, signs, problem))
    for weights in path:
        named = dict(zip(terms, weights.tolist(), strict=True))
        if score not in inputs:
            rule = _written(named, max(map(abs, weights)), "high")
        elif sign_of(adverse) * named[score, None] > 0:
            rule = _written(named, named[score, None], adverse)
        else:
            continue
        rules += [rule] * (rule not in rules)
    return [_weighting(rule, problem, before) for rule in rules]


def _sign(spec: RepairSpec, name: str, label: str | None) -> int:
    """In a column of yes and no, the points of a no can only go the other way."""
    sign = SIGNS[spec.signs[name]] if name in spec.signs else 0
    return -sign if label is not None and meaning(label) == 0 else sign


def _weighting(rule: Rule, problem: TableProblem, before: Floats | None) -> Weighting:
    total = rule.sign * total_of(rule, problem.cases)
    if len(rule.inputs) > 1:
        # Sums that differ only by floating-point error are ties.
        total = total.round(11 - int(np.log10(np.abs(total).max() or 1)))
    sweep = Sweep.of(problem, total, by_group=False)
    picks = np.flatnonzero(sweep.admissible(before).all(axis=0))
    if (target := problem.aim.target_rate) is not None:
        miss = np.abs(sweep.rates[0].mean(axis=0)[picks] - target)
        picks = picks[miss == miss.min(initial=1)]
    return Weighting(rule, sweep.cuts, picks, sweep.candidates(picks[None]))


def design_matrix(cases: Cases, inputs: Sequence[str]) -> tuple[list[Term], Floats]:
    """A row for each number, and an indicator for each label. Shape (terms, cases)."""
    columns = {name: cases.columns[name] for name in inputs}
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
        if level is not None:
            points.setdefault(name, {})[level] = rounded
        elif rounded:
            weights[name] = rounded
    return Rule(weights=weights, points=points, adverse=adverse, thresholds={})


def _path(design: Floats, signs: Ints, problem: TableProblem) -> Iterator[Floats]:
    """Weights on the rows of `design`, under each penalty in turn.

    `signs` is 1 where a weight must be at least 0, -1 where at most 0, and 0 where it is free.
    """
    from scipy.optimize import minimize

    share = problem.cases.weight / problem.cases.weight.sum()
    centred = design - (design @ share)[:, None]
    unit = divide(1, np.sqrt(centred**2 @ share), 0.0) * (np.ptp(design, axis=1) > 0)
    scaled = centred * unit[:, None]
    basis, lowest = _basis((scaled * share) @ scaled.T, signs)
    loss = _Loss.of(basis.T @ scaled, problem)
    start = np.linalg.pinv(loss.covariance) @ loss.design @ problem.outcome_weight[1]
    point = np.append(np.maximum(start, lowest), 0.0)
    bounds = [(it, np.inf) for it in (*lowest, -np.inf)]
    for penalty in _PENALTIES if point.any() else ():
        point[:-1] /= loss.spread(point[:-1])
        settings = {"jac": True, "bounds": bounds, "options": _SOLVER}
        point = minimize(loss, point, (penalty,), "L-BFGS-B", **settings).x  # type: ignore[call-overload]
        if not point[:-1].any():
            return
        yield unit * (basis @ point[:-1])


def _basis(correlation: Floats, signs: Ints) -> tuple[Floats, Floats]:
    """Well-conditioned coordinates b in which the signs are bounds: weights = B b, and b >= lowest.

    The free terms are whitened. Each signed term is replaced by its standardized residual on them,
    so that its weight is a multiple of one coordinate alone. B has shape (terms, coordinates).
    """
    identity, free = np.eye(len(signs)), signs == 0
    variances, axes = np.linalg.eigh(correlation[np.ix_(free, free)])
    kept = variances > _COLLINEAR
    whitening = identity[:, free] @ axes[:, kept] / np.sqrt(variances[kept])
    residuals = ((identity - whitening @ whitening.T @ correlation) * signs)[:, ~free]
    variances = (residuals * (correlation @ residuals)).sum(axis=0)
    kept = variances > _COLLINEAR
    lowest = np.r_[np.full(whitening.shape[1], -np.inf), np.zeros(kept.sum())]
    return np.hstack([whitening, residuals[:, kept] / np.sqrt(variances[kept])]), lowest


@dataclass(frozen=True)
class _Loss:
    """The cost of a smoothed rule, and a penalty on unequal log-odds.

        h_i  = logistic((b'x_i / sd(b'x) - t) / bandwidth)
        loss = sum_i c_i h_i + penalty sum_y sum_a (l[y, a] - mean_a l[y, a])^2

    where l = logit r_h. Unlike a gap, a difference of log-odds does not fade as the rule comes to
    flag nobody. A target rate adds a penalty on the squared distance of mean_a l from its logit.
    """

    design: Floats
    """x, shape (terms, cases), centred."""
    covariance: Floats
    net_cost: Floats
    """c: what deciding against a case adds, over the cost of the best rule that reads nothing."""
    risk_weight: Floats
    """Shape (outcomes aimed at, cases). They add up to 1 in each group."""
    group: Ints
    target: float | None

    @staticmethod
    def of(design: Floats, problem: TableProblem) -> "_Loss":
        costs, weight, aim = problem.error_costs, problem.risk_weight, problem.aim
        net_cost = divide(costs[0] - costs[1], costs.sum(axis=1).min(), 0.0)
        weight = divide(weight, problem.at_risk[:, problem.group], 0.0)
        covariance = (design * problem.cases.weight) @ design.T / problem.cases.weight.sum()
        return _Loss(
            design, covariance, net_cost, weight[aim.outcomes], problem.group, aim.target_rate
        )

    def spread(self, weights: Floats) -> float:
        """sd(b'x), kept above 0."""
        return float(np.sqrt(max(float(weights @ self.covariance @ weights), 1e-30)))

    def __call__(self, point: Floats, penalty: float) -> tuple[float, Floats]:
        """The loss and its gradient at (b, t)."""
        length, span = self.spread(point[:-1]), 1 - 2 * _RATE_FLOOR
        direction = point[:-1] / length
        h = logistic((direction @ self.design - point[-1]) / _BANDWIDTH)
        loss, d_h = self.net_cost @ h, self.net_cost
        for weight in self.risk_weight:
            rate = _RATE_FLOOR + span * np.bincount(self.group, weight * h).clip(0, 1)
            logit = np.log(rate / (1 - rate))
            half_d_logit = penalty * (logit - logit.mean())
            loss += half_d_logit @ (logit - logit.mean())
            if self.target is not None:
                miss = logit.mean() - np.log(self.target / (1 - self.target))
                loss += _TARGET_PENALTY * miss**2
                half_d_logit = half_d_logit + _TARGET_PENALTY * miss / len(logit)
            d_h = d_h + weight * (2 * span * half_d_logit / (rate * (1 - rate)))[self.group]
        d_sum = d_h * h * (1 - h) / _BANDWIDTH
        d_direction = self.design @ d_sum
        d_weights = (d_direction - self.covariance @ direction * (direction @ d_direction)) / length
        return float(loss), np.append(d_weights, -d_sum.sum())
