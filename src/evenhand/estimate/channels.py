"""The channels of a gap on a table: Shapley values of the edge g-formula, doubly robust.

Along a chain of links L_1 ... L_K, the k-th responds to the group a_k. With m_k the regression of
m_(k+1) on the history H_k before L_k, at a_k, the score is that of `aipw.py` (Tchetgen Tchetgen and
Shpitser 2012). Its weight w_k is that of do(a_k), times for each earlier link j the density ratio

    p(L_j | H_j, a_j) / p(L_j | H_j, a_k) = odds(a_j : a_k | H_j, L_j) / odds(a_j : a_k | H_j)
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from evenhand.arrays import Floats, divide, indicator
from evenhand.estimate.aipw import aipw_score
from evenhand.estimate.batch import sum_scores
from evenhand.estimate.estimand import Estimand, Population
from evenhand.estimate.sieve import ridge, sieve
from evenhand.estimate.study import Study
from evenhand.estimate.weights import fit_weights, weight_cap
from evenhand.graph.channels import Chain, Channels
from evenhand.inference.shapley import shapley_weights
from evenhand.inference.tabulate import Component, Decomposition
from evenhand.learners.fitter import Regression
from evenhand.progress import track
from evenhand.table.cases import DECISION, GROUP, OUTCOME

MAX_CHANNELS = 8
"""This bounds the work. With more, those that look smallest are pooled into one."""
MOST_UNSUPPORTED = 0.1
"""A convention: past this share without positivity, a channel's interval would say nothing."""

Carried = tuple[int, ...]
"""The group that each link responds to."""


@dataclass(frozen=True)
class EdgeFormula:
    study: Study
    chain: Chain
    outcome: int
    population: Population

    def score(self, carried: Carried) -> tuple[Floats, Floats, float]:
        """The score and w_0, of shape (cases,), and the share of people without positivity."""
        nuisances, interventions = self.study.nuisances, self.study.interventions
        estimand = Estimand(
            interventions(self.chain.adjustment), self.outcome, population=self.population
        )
        steps = fit_weights(nuisances, estimand)(nuisances.training)
        rows = np.array([self._row(group) for group in carried])
        weights = [steps[0].weight[0] * np.ones(len(nuisances.training.cases))]
        trimmed = sum(nuisances.mean(it.trimmed[rows % len(it.trimmed)]).max() for it in steps[1:])
        for place, (link, group) in enumerate(zip(self.chain.links, carried, strict=True)):
            base = steps[link.stages].weight
            weight = base[rows[place] % len(base)]
            for earlier in range(place):
                if carried[earlier] != group and GROUP in self._causes(earlier):
                    weight = weight * self._density_ratio(earlier, carried[earlier], group)
            if place and carried[place - 1] != group and GROUP in self._causes(place - 1):
                supported = self._propensity(place, place)[group] > self._threshold(place, group)
                trimmed += nuisances.mean(weights[-1] * ~supported)
                weight = weight * supported
            weights.append(weight)
        regressions = [self._predicted(place, carried) for place in range(len(carried) + 1)]
        share = divide(trimmed, nuisances.mean(weights[0]), otherwise=1.0)
        return aipw_score(regressions, weights), weights[0], float(share)

    def _row(self, group: int) -> int:
        arms = self.population.arms
        return group if arms is None else arms.tolist().index(group)

    def _causes(self, place: int) -> tuple[str, ...]:
        stages = self.chain.adjustment.stages[: self.chain.links[place].stages]
        return self.study.keys(stage.cause for stage in stages)

    def _history(self, place: int) -> tuple[str, ...]:
        earlier = (node for link in self.chain.links[:place] for node in link.nodes)
        return self.study.keys([*self.chain.adjustment.stages[0].covariates, *earlier])

    def _predicted(self, place: int, carried: Carried) -> Floats:
        """m at a link: the risk given the history before it."""
        batch = self.study.nuisances.training
        if place == len(carried):
            return batch.cases[DECISION]
        causes = self._causes(place)
        setting = {key: carried[place] if key == GROUP else self.outcome for key in causes}
        predicted: Floats = batch.predict(self._regression(place, carried[place + 1 :]), [setting])[
            0
        ]
        return predicted

    def _regression(self, place: int, later: Carried) -> Regression:
        """Where the later links carry two groups, the fits for each alone supply the terms."""
        nuisances, causes = self.study.nuisances, self._causes(place)
        if not later:
            return decision_regression(self.study, (*self._history(place), *causes))

        def fit() -> Regression:
            unmixed = sorted({(group,) * len(later) for group in later} - {later})
            return nuisances.outcome_regression(
                self._predicted(place + 1, (0,) * (place + 1) + later),
                (*self._history(place), *causes),
                OUTCOME in causes,
                like=[self._regression(place, each) for each in unmixed],
            )

        return nuisances.cached((self.chain, place, later, self._outcome_from(place + 1)), fit)

    def _outcome_from(self, place: int) -> int | None:
        """The outcome, if any link from this one on responds to it."""
        later = range(place, len(self.chain.links))
        return self.outcome if any(OUTCOME in self._causes(link) for link in later) else None

    def _propensity(self, place: int, upto: int) -> Floats:
        """P(group | the links before `upto`), in the arm of link `place`."""
        nuisances = self.study.nuisances
        setting = {OUTCOME: self.outcome} if OUTCOME in self._causes(place) else {}
        model = nuisances.propensity(GROUP, (*self._history(upto), *setting))
        return nuisances.training.probabilities(model, setting)

    def _density_ratio(self, place: int, wanted: int, own: int) -> Floats:
        after, before = self._propensity(place, place + 1), self._propensity(place, place)
        after_own = np.maximum(after[own], self._threshold(place + 1, own))
        before_wanted = np.maximum(before[wanted], self._threshold(place, wanted))
        return divide(after[wanted] * before[own], after_own * before_wanted, otherwise=0.0)

    def _threshold(self, place: int, group: int) -> float:
        """The trimming threshold of a group's propensity, as in `weights.py`."""
        nuisances = self.study.nuisances
        if nuisances.fitter.is_counted((*self._history(place), *self._causes(place))):
            return 0.0
        member = nuisances.measurement.group(nuisances.training, nuisances.groups, np.r_[group])[0]
        return float(nuisances.mean(member) / weight_cap(member @ nuisances.training.cases.people))


def decision_regression(study: Study, given: Sequence[str]) -> Regression:
    """E[C | given]. It is the dearest fit of an explanation, so channels and inputs share it."""
    nuisances = study.nuisances
    target, key = nuisances.training.cases[DECISION], (DECISION, frozenset(given))
    return nuisances.cached(key, nuisances.outcome_regression, target, given, OUTCOME in given)


def active_channels(channels: Channels) -> list[str]:
    return [name for name, reaches in channels.reaching.items() if reaches]


def rough_sizes(
    study: Study, heads: Sequence[str], others: Sequence[str], reference: int
) -> Floats:
    """Each channel's widest share of a gap, were every mechanism additive. Shape (heads,).

    It is the product of two path coefficients (Wright 1934): of the group on the head, given the
    `others`, and of the head on the decision, given all else. It only decides which are pooled.
    """
    cases = study.dataset.cases
    columns = [cases.columns[key] for key in study.keys([*heads, *others])]
    basis, owner = sieve(columns, cases.people.sum())
    arms = indicator(cases[GROUP] == np.delete(np.arange(study.groups), reference)[:, None])
    own = owner < len(heads)
    effects = ridge(np.vstack([basis, arms]), cases[DECISION][None], cases.weight)[1][
        0, : own.sum()
    ]
    terms = (owner[own] == np.c_[: len(heads)]) * effects @ basis[own]
    shares = ridge(np.vstack([arms, basis[~own]]), terms, cases.weight)[1][:, : len(arms)]
    return np.asarray(np.abs(shares).max(axis=1))


def estimate_channels(
    study: Study | None,
    channels: Channels,
    gaps: Sequence[Component],
    populations: dict[int, Population],
    reference: int,
    level: float,
) -> Decomposition:
    """The channels under each outcome. `study` is needed where there are several, and a chain.

    `populations` has that of each group's comparison with the reference.
    """
    active, found = active_channels(channels), []
    for outcome, gap in enumerate(gaps):
        nothing = Component(np.zeros(len(gap.value)), np.zeros(len(gap.value)))
        unknown = Component(np.nan * gap.value, gap.margin)
        components = dict.fromkeys(active, gap if len(active) == 1 else unknown)
        if study and channels.chain:
            values, margins = np.zeros((2, len(active), study.groups))
            for group, population in track(populations.items(), "Tracing the channels"):
                formula = EdgeFormula(study, channels.chain, outcome, population)
                shares = _shapley_values(formula, active, group, reference, level)
                # The chain and the audit estimate the gap separately; the audit's figure stands.
                spare = (gap.value[group] - shares.value.sum()) / len(active)
                values[:, group] = shares.value + spare
                margins[:, group] = shares.margin + abs(spare)
            components = dict(zip(active, map(Component, values, margins), strict=True))
        found.append({name: components.get(name, nothing) for name in channels.reaching})
    return found


def _shapley_values(
    formula: EdgeFormula, active: list[str], group: int, reference: int, level: float
) -> Component:
    """One for each of the `active` channels."""
    nuisances = formula.study.nuisances
    cases, seed = nuisances.training.cases, nuisances.fitter.seed
    coalitions, weights, _ = shapley_weights(len(active), seed)
    shares, bias = np.zeros((len(active), len(cases))), np.zeros(len(active))
    for coalition, weight in zip(coalitions, weights.T, strict=True):
        carrying = {active[player] for player in coalition}
        carried = tuple(
            group if link.channel in carrying else reference for link in formula.chain.links
        )
        score, member, unsupported = formula.score(carried)
        shares += weight[:, None] * score
        bias += np.abs(weight) * unsupported
    pair = np.array([group, reference])
    arms = nuisances.measurement.group(nuisances.training, nuisances.groups, pair)
    scores = {"shares": shares, "population": member[None], "arms": arms}
    sums = sum_scores(scores, cases)
    values = sums.mean("shares") / sums.mean("population")
    component = Component.of(values, level, sums.degrees_of_freedom("arms").min())
    return component.widened(np.where(bias > MOST_UNSUPPORTED, np.nan, bias))
