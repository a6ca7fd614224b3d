"""The risks where the group or the outcome is not recorded as it is.

This is the score of `aipw.py` with stand-ins for its indicators. `recording.py` gives the law T of
the true outcome and the decision, and the stand-in J for their indicators. Under do(Y=y),

    q = T_y0 + T_y1        m_2 = T_y1 / q        psi = m_2 + (J_y1 - m_2 (J_y0 + J_y1)) / q
    phi = w_0 m_1 + w_1 (psi - m_1)

where w_1 holds the group's indicator or its stand-in, and m_1 = E[m_2 | z, a].
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from evenhand.arrays import Floats, divide
from evenhand.errors import OptionError
from evenhand.estimate.aipw import aipw_score, read_estimate
from evenhand.estimate.batch import Batch, sum_scores
from evenhand.estimate.estimand import ADVERSE, Estimand, Intervention, Population, Response
from evenhand.estimate.measurement.law import Law, fit_law
from evenhand.estimate.measurement.recording import Assumed, Recording
from evenhand.estimate.measurement.stand_ins import AS_RECORDED
from evenhand.estimate.study import Study
from evenhand.estimate.weights import (
    Assignment,
    InverseWeights,
    fit_assignment,
    fit_weights,
    weight_cap,
)
from evenhand.graph.adjustment import Adjustment
from evenhand.graph.plan import Plan
from evenhand.inference.contrasts import by_error
from evenhand.inference.envelope import envelope
from evenhand.inference.estimate import Estimate, plus_four
from evenhand.inference.influence import Scores
from evenhand.learners.fitter import Regression
from evenhand.table.cases import GROUP, OUTCOME, Cases

QUICK_CASES = 40_000
"""This bounds the work of each step of a search over assumptions. See `tipping.py`."""
_ROUNDING = 1e-12


def adjustment_for_stand_ins(plan: Plan) -> Adjustment | None:
    """The adjustment that the verdict comes from, if it sets the group and then any outcome."""
    route, question = (plan.sceptical or plan).route, plan.question
    if not isinstance(route, Adjustment) or route.stages[0].cause != question.group:
        return None
    return None if any(question.outcome in it.covariates for it in route.stages) else route


@dataclass(frozen=True, eq=False)
class _Scorer:
    """Of one recording, one outcome and one population. It gives what `read_estimate` reads."""

    law: Law
    recording: Recording
    outcome: int
    weights: InverseWeights
    positivity: Assignment | None
    """That of the recorded outcome: whoever is never recorded as y is never y."""
    arm_size: Floats
    threshold: Floats
    """The q at or below which a case is trimmed. These two have the shape (groups, 1)."""
    first: tuple[Regression, ...] = ()
    """m_1. Empty where nothing lies between the group and the outcome, so that it is m_2."""

    def second_stage(self, batch: Batch) -> tuple[Floats, Floats, Floats]:
        """q and m_2, each of shape (groups, cases), and J_y, of shape (groups, 2, cases)."""
        law = self.law
        restored = self.recording.restore(law(batch), law.own(batch), law.verification)
        true, stand_in = (it[:, self.outcome] for it in restored)
        q = true.sum(axis=1)
        return q, divide(true[:, 1], q, otherwise=0.5).clip(0, 1), stand_in

    def __call__(self, batch: Batch) -> Scores:
        (q, m, stand_in), rows = self.second_stage(batch), self.weights.estimand.rows
        supported = q > self.threshold
        if self.positivity:
            supported &= self.positivity.supported(batch)
        inverse, treated = divide(supported, q, otherwise=0.0), stand_in.sum(axis=1)
        residual = inverse * (stand_in[:, 1] - m * treated)
        m_1 = np.concatenate([self.law.predict(batch, it) for it in self.first] or [m])
        counted = self.law.cell_sizes(batch)
        shrunk = plus_four(m, self.arm_size if counted is None else counted * q.clip(0))
        hidden_by_thin_cells = np.maximum(shrunk * (1 - shrunk) - m * (1 - m), 0)

        population, step = self.weights(batch)
        w, m_1, m, residual = step.weight, rows(m_1), rows(m), rows(residual)
        weight, trimmed = w * rows(inverse * treated), w * ~rows(supported)
        return {
            "score": aipw_score([m_1, m + residual], [population.weight, w]),
            "below": step.trimmed * m_1 + trimmed * m,
            "above": step.trimmed * (1 - m_1) + trimmed * (1 - m),
            "weight": weight,
            "population": population.weight * np.ones((1, len(batch.cases))),
            "residual": w * residual,
            "expected residual": np.sqrt(
                (w * residual) ** 2 + weight**2 * rows(hidden_by_thin_cells)
            ),
        }


@dataclass(frozen=True, eq=False)
class Restoration:
    """The nuisances of one table, from which the risks follow under any assumption."""

    study: Study
    adjustment: Adjustment
    weights_for_blanks: bool
    response: Response

    @staticmethod
    def of(
        study: Study, plan: Plan, assumed: Assumed, response: Response = ADVERSE
    ) -> "Restoration":
        adjustment = adjustment_for_stand_ins(plan)
        if adjustment is None:
            raise OptionError(
                "`group_probabilities`, `outcome_sensitivity`, `outcome_specificity` and "
                "`unverified_odds` need a risk that is found by adjusting first for the causes of "
                "the group and then for those of the outcome. In this graph it is not."
            )
        weighting = assumed.odds is None and not study.outcomes_are_hidden
        return Restoration(study, adjustment, weighting, response)

    @property
    def interventions(self) -> tuple[Intervention, ...]:
        return self.study.interventions(self.adjustment)

    @property
    def sets_outcome(self) -> bool:
        return self.interventions[-1].key == OUTCOME

    @cached_property
    def law(self) -> Law:
        nuisances = self.study.nuisances
        covariates = tuple(key for key in self.interventions[-1].history if key != GROUP)
        outcomes = nuisances.measurement if self.weights_for_blanks else AS_RECORDED
        return fit_law(
            nuisances, covariates, outcomes if self.sets_outcome else None, self.response
        )

    @cached_property
    def _few(self) -> tuple[Batch, Cases]:
        """Up to `QUICK_CASES` training cases, and the same with their weights in the table."""
        batch, scale = self.study.nuisances.training, self.study.nuisances.fitter.scale
        every = slice(None, None, math.ceil(len(batch.cases) / QUICK_CASES))
        weighted = batch.cases.reweighted(scale).take(every)
        return (batch if every.step == 1 else Batch(batch.cases.take(every))), weighted

    def estimates(
        self, assumed: Assumed, population: Population, outcome: int, *, quick: bool = False
    ) -> list[Callable[[], Estimate]]:
        """P(adverse) under each of the recordings that bound it. They share a pass over the table.

        `quick` sums over few cases, and keeps any learned m_1 that was fitted before. It serves to
        see how an estimate changes with the assumption.
        """
        study, nuisances = self.study, self.study.nuisances
        rows = study.groups if population.arms is None else len(population.arms)
        weights = fit_weights(nuisances, Estimand(self.interventions[:1], 0, population=population))

        def estimate(recording: Recording) -> Callable[[], Estimate]:
            scorer = self._scorer(recording, outcome * self.sets_outcome, weights, quick)
            if not quick:
                sums = study.sums(scorer)
                return lambda: read_estimate(sums(), rows)
            batch, cases = self._few
            few = sum_scores(scorer(batch), cases)
            return lambda: read_estimate(few, rows)

        return list(map(estimate, assumed.recordings(self.law.verification is not None)))

    def _scorer(
        self, recording: Recording, outcome: int, weights: InverseWeights, quick: bool
    ) -> _Scorer:
        nuisances, law, unset = self.study.nuisances, self.law, np.zeros((1, 1))
        positivity = None
        if self.sets_outcome and self.weights_for_blanks and not law.memberships:
            positivity = fit_assignment(nuisances, self.interventions, outcome)
        bare = _Scorer(law, recording, outcome, weights, positivity, unset, unset)
        batch, weight = (
            (self._few[0], self._few[1].weight)
            if quick
            else (nuisances.training, nuisances.fitter.weight)
        )
        member = nuisances.measurement.group(batch, nuisances.groups)
        treated = np.c_[(member * bare.second_stage(batch)[2].sum(axis=1)) @ weight].clip(0)
        size = treated * self.study.dataset.tally.people / weight.sum()
        usual = divide(treated, np.c_[member @ weight], otherwise=1.0)
        threshold = np.maximum(usual / weight_cap(size), _ROUNDING)
        return replace(bare, arm_size=size, threshold=threshold, first=self._first(bare, quick))

    def _first(self, scorer: _Scorer, quick: bool) -> tuple[Regression, ...]:
        """m_1. With stand-ins for the group a case counts by P(a | z, x), which is not negative."""
        nuisances, law, given = self.study.nuisances, self.law, self.interventions[0].history
        if set(self.interventions[-1].history) <= {*given, GROUP}:
            return ()
        fitter, key = nuisances.fitter, (law, given, scorer.outcome)
        earlier: tuple[Regression, ...] = nuisances.cached.get(key, ())
        if quick and earlier and fitter.is_cross_fitted:
            return earlier
        m = scorer.second_stage(nuisances.training)[1]
        member = nuisances.measurement.group(nuisances.training, nuisances.groups)
        if law.memberships:
            targets, factors = m, law.joint(nuisances.training).sum(axis=(1, 2))
        else:
            targets, factors = (it.sum(axis=0, keepdims=True) for it in (member * m, member))
            given = (*given, GROUP)
        fitted = tuple(
            fitter.mean(
                target, given, factor, earlier[row : row + 1], nuisances.learners.regression
            )
            for row, (target, factor) in enumerate(zip(targets, factors, strict=True))
        )
        nuisances.cached.setdefault(key, fitted)
        return fitted


def bounded_risks(
    restorations: Sequence[tuple[Restoration, Population]],
    assumed: Assumed,
    level: float,
    *,
    quick: bool = False,
    outcomes: Sequence[int] = (0, 1),
) -> Callable[[], Estimate]:
    """One population's risks, shape (errors, rows), over all readings of the group and outcome.

    With one of `outcomes`, only its own error's row is of use.
    """
    outcomes = outcomes if restorations[0][0].sets_outcome else (0,)
    each = [
        [
            it
            for fit, who in restorations
            for it in fit.estimates(assumed, who, outcome, quick=quick)
        ]
        for outcome in outcomes
    ]

    def risks() -> Estimate:
        ends = [envelope([compute() for compute in its], level) for its in each]
        return by_error(ends[0], ends[-1])

    return risks
