"""The doubly robust estimator under sequential adjustment (Bang and Robins 2005).

For do(A=a) given Z, then do(Y=y) given Z, A and X, with the response C:

    m_2 = E[C | Z, a, X, y]         m_1 = E[m_2 | Z, a]          outcome regressions
    phi = w_0 m_1 + w_1 (m_2 - m_1) + w_2 (C - m_2)              the score
    r(a, y) = mean(phi) / mean(w_0)

`weights.py` has the w_k; w_0 is 1 where the population is everyone. phi is the uncentred efficient
influence function. The estimate is consistent if, at each step, either the propensity or the
regression is. The same formula serves counted and learned nuisances, and one intervention or two.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from evenhand.arrays import Floats, Ints, divide
from evenhand.estimate.batch import Batch
from evenhand.estimate.estimand import Estimand
from evenhand.estimate.nuisances import Nuisances
from evenhand.estimate.thin_labels import variance_inflation
from evenhand.estimate.weights import Assignment, InverseWeights, fit_weights
from evenhand.inference.estimate import Estimate, plus_four
from evenhand.inference.influence import InfluenceSums, Scores
from evenhand.learners.cells import CellMeans, Setting
from evenhand.learners.fitter import Regression
from evenhand.table.cases import GROUP, OUTCOME, Cases


def aipw_score(regressions: Sequence[Floats], weights: Sequence[Floats]) -> Floats:
    """phi = w_0 m_1 + sum_k w_k (m_(k+1) - m_k), shape (rows, cases).

    regressions: the K cross-fitted outcome regressions, then the response as m_(K+1).
    weights: w_0 to w_K, which are 0 where positivity fails.
    """
    score = weights[0] * regressions[0]
    for w, m, m_next in zip(weights[1:], regressions[:-1], regressions[1:], strict=True):
        score = score + w * (m_next - m)
    return score


@dataclass(frozen=True, eq=False)
class Aipw:
    """The fitted estimator of one estimand. Called on a batch, it gives the scores to be summed."""

    estimand: Estimand
    weights: InverseWeights
    regressions: tuple[tuple[Regression, ...], ...]
    """For each intervention: one, or one for each group where a later intervention sets it."""
    inflation: float = field(default=1.0, kw_only=True)
    """Of the residuals' variance, for thin labels."""

    @property
    def scored_groups(self) -> Ints | None:
        """The pair whose comparable people are the population, if all others' scores are 0."""
        first = next(iter(self.weights.assignments), None)
        if first is None or first.intervention.key != GROUP or first.measurement.proxies:
            return None
        return self.estimand.population.arms

    def predictions(self, batch: Batch) -> list[Floats]:
        """m_1 to m_K, and then the response."""
        steps = zip(self.weights.assignments, self.regressions, strict=True)
        predicted = [self.estimand.rows(_predict(batch, *step)) for step in steps]
        response = self.estimand.response
        return [*predicted, batch.cached(response, response, batch)[None]]

    def score(self, batch: Batch) -> Floats:
        def compute() -> Floats:
            return aipw_score(self.predictions(batch), [it.weight for it in self.weights(batch)])

        return batch.cached(self, compute)

    def __call__(self, batch: Batch) -> Scores:
        """The scores that `read_estimate` reads."""
        score, steps = self.score(batch), self.weights(batch)
        below, above = self._unidentified(batch)
        weight = steps[-1].weight * np.ones_like(score)
        scores = {"score": score, "below": below, "above": above, "weight": weight}
        scores["population"] = steps[0].weight * np.ones((1, len(batch.cases)))
        if not self.regressions:
            return scores
        *_, m, response = self.predictions(batch)
        shrunk = plus_four(m, self._cell_sizes(batch))
        return scores | {
            "residual": weight * (response - m),
            "expected residual": weight * np.sqrt(self.inflation * shrunk * (1 - shrunk)),
        }

    def _unidentified(self, batch: Batch) -> tuple[Floats, Floats]:
        """How far the score may be too high, and too low, for want of positivity.

        The score extrapolates m_k for those whom step k trims. Their risk may be anything in
        [0, 1], so it may be too high by m_k, or too low by 1 - m_k (Manski 1990).

        Someone whose outcome could never be verified may belong to the outcome's arm. That would
        move the score by (w_(k-1) S_k / pi_k) (m_(k+1) - m_k) to first order. Twice this is
        allowed, which is a convention; `study.MOST_UNVERIFIABLE` keeps the rest small.
        """
        predictions, steps = self.predictions(batch), self.weights(batch)[1:]
        below, above = np.zeros((2, *self.score(batch).shape))
        for assignment, step, m in zip(self.weights.assignments, steps, predictions, strict=False):
            if step.trimmed.any():
                below += step.trimmed * m
                above += step.trimmed * (1 - m)
            if assignment.intervention.key != OUTCOME:
                continue
            if (unverifiable := assignment.measurement.unverifiable(batch)).any():
                weight = 2 * unverifiable * divide(step.retained, step.propensity, otherwise=0.0)
                change = self._if_treated(batch, assignment) - m
                below += weight * np.maximum(-change, 0)
                above += weight * np.maximum(change, 0)
        return below, above

    def _if_treated(self, batch: Batch, assignment: Assignment) -> Floats:
        """What a case would add to the score from this intervention on, were it in the arm."""
        *_, m, response = self.predictions(batch)
        last = self.weights.assignments[-1]
        if assignment is last:
            return response
        member = last.measurement.group(batch, last.groups)
        inverse = self.estimand.rows(divide(member, last.propensity(batch), otherwise=0.0))
        return m + inverse * (response - m)

    def _cell_sizes(self, batch: Batch) -> Floats:
        """The people behind the last regression: each case's cell if counted, else its arm."""
        assignment, regression = self.weights.assignments[-1], self.regressions[-1][0]
        if not isinstance(regression, CellMeans):
            return self.estimand.rows(assignment.arm_size)
        cells = regression.cells.find(batch.cases, _settings(assignment))
        return self.estimand.rows(regression.sizes[cells])


def read_estimate(sums: InfluenceSums, rows: int) -> Estimate:
    """The risks, from the sums of an `Aipw`'s scores. If no group was set, one row serves all.

    The last term of the score has the variance sum w^2 (C - m)^2, which is 0 in a cell without
    events. It is raised to sum w^2 m'(1 - m') if that is more, with m' = (k + 2) / (n + 4).
    Thin labels multiply that by a factor of their own: see `thin_labels.py`.
    """
    population = sums.mean("population")
    score, below, above = (sums.mean(name) for name in ("score", "below", "above"))
    risk, each = score / population, np.arange(rows) % len(score.value)
    thin_cells = np.zeros(len(score.value))
    if "residual" in sums.blocks:
        shortfall = sums.uncentred_variance("expected residual") - sums.uncentred_variance(
            "residual"
        )
        thin_cells = divide(np.maximum(shortfall, 0), population.value**2, otherwise=0.0)
    return Estimate.of(
        risk[each],
        sums.effective_size("weight")[each],
        sums.degrees_of_freedom("weight", of=risk)[each],
        identified_set=(((score - below) / population)[each], ((score + above) / population)[each]),
        thin_cells=thin_cells[each],
    )


@dataclass(frozen=True, eq=False)
class _Held:
    """A regression with one of its inputs held at a value."""

    regression: Regression
    setting: Setting

    def __call__(self, cases: Cases, settings: Sequence[Setting] = ({},)) -> Floats:
        return self.regression(cases, [{**it, **self.setting} for it in settings])


def fit_aipw(nuisances: Nuisances, estimand: Estimand) -> Aipw:
    """The regressions are fitted from the last intervention back, each on the next one's output.

    With no covariate X between the two interventions, m_1 is m_2 itself and needs no fit.
    """
    weights, batch = fit_weights(nuisances, estimand), nuisances.training
    recorded = estimand.response.as_recorded()
    regressions: list[tuple[Regression, ...]] = []

    def fit(assignment: Assignment, given: tuple[str, ...]) -> tuple[Regression, ...]:
        last = weights.assignments[-1]
        if assignment is last:
            targets = recorded(batch)[None]
        elif set(given) == set(last.intervention.history):
            return tuple(_Held(regressions[0][0], setting) for setting in _settings(last))
        else:
            targets = _predict(batch, last, regressions[0])
        reads_outcome = OUTCOME in _set_so_far(assignment) or recorded != estimand.response
        return tuple(nuisances.outcome_regression(it, given, reads_outcome) for it in targets)

    for assignment in reversed(weights.assignments):
        given = (*assignment.intervention.history, assignment.intervention.key)
        key = (estimand.response, given, *regressions, estimand.outcome if regressions else None)
        regressions.insert(0, nuisances.cached(key, fit, assignment, given))
    inflations = (
        nuisances.cached((variance_inflation, it), variance_inflation, nuisances, it)
        for it in weights.assignments
    )
    return Aipw(estimand, weights, tuple(regressions), inflation=max(inflations, default=1.0))


def _set_so_far(assignment: Assignment) -> set[str]:
    return {assignment.intervention.key, *assignment.setting}


def _settings(assignment: Assignment) -> list[Setting]:
    """The values that one intervention sets, one for each row."""
    if assignment.intervention.key == OUTCOME:
        return [{OUTCOME: assignment.outcome}]
    return [{**assignment.setting, GROUP: group} for group in range(assignment.groups)]


def _predict(batch: Batch, assignment: Assignment, regressions: tuple[Regression, ...]) -> Floats:
    def compute() -> Floats:
        rows = [batch.predict(regression, _settings(assignment)) for regression in regressions]
        return rows[0] if len(rows) == 1 else np.concatenate(rows)

    return batch.shared((assignment, regressions), compute)
