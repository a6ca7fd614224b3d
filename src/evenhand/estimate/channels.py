"""The channels of a gap on a table: Shapley values of the edge g-formula, doubly robust.

Each link's weight moves the earlier links to the groups that their channels carry, through the
odds of the group given the history.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from evenhand.arrays import Floats, divide
from evenhand.estimate.overlap import weight_cap
from evenhand.estimate.study import Study
from evenhand.estimate.weighting import fit_weighting
from evenhand.graph.channels import Chain, Channels
from evenhand.inference.influence import Sums
from evenhand.inference.shapley import shapley_weights
from evenhand.inference.tabulate import Piece
from evenhand.learners.fitter import Regression
from evenhand.progress import track
from evenhand.table.cases import DECISION, GROUP, OUTCOME

MOST_EXACT_CHANNELS = 6
MAX_CHANNELS = 8
_MOST_WITHOUT_OVERLAP = 0.1

Carried = tuple[int, ...]
"""The group that each link responds to."""


@dataclass(frozen=True)
class EdgeFormula:
    study: Study
    chain: Chain
    outcome: int

    def influence(self, carried: Carried) -> tuple[Floats, float]:
        """The risk's influence values, and the share of the population without overlap."""
        study = self.study
        trail = fit_weighting(study, self.chain.adjustment, self.outcome)(study.batch)
        influence, arriving = self._expected(0, carried), np.ones(len(study.fits.cases))
        lost = sum(
            self._mean(weights.lost[np.array(carried) % len(weights.lost)]).max()
            for weights in trail[1:]
        )
        for place, (link, group) in enumerate(zip(self.chain.links, carried, strict=True)):
            base = trail[link.stages].weight
            weight = base[group % len(base)]
            for earlier in range(place):
                if carried[earlier] != group and GROUP in self._causes(earlier):
                    weight = weight * self._density_ratio(earlier, carried[earlier], group)
            if place and carried[place - 1] != group and GROUP in self._causes(place - 1):
                supported = self._chances(place, place)[group] > self._floor(place, group)
                lost += self._mean(arriving * ~supported)
                weight = weight * supported
            influence = influence + weight * (
                self._expected(place + 1, carried) - self._expected(place, carried)
            )
            arriving = weight
        return influence, float(lost)

    def _mean(self, values: Floats) -> Floats:
        return np.asarray(values @ self.study.fits.weight / self.study.fits.weight.sum())

    def _causes(self, place: int) -> tuple[str, ...]:
        stages = self.chain.adjustment.stages[: self.chain.links[place].stages]
        return self.study.keys(stage.cause for stage in stages)

    def _history(self, place: int) -> tuple[str, ...]:
        earlier = (node for link in self.chain.links[:place] for node in link.nodes)
        return self.study.keys([*self.chain.adjustment.stages[0].covariates, *earlier])

    def _expected(self, place: int, carried: Carried) -> Floats:
        """The risk given the history before a link."""
        study = self.study
        if place == len(carried):
            return study.fits.cases[DECISION]
        causes = self._causes(place)
        setting = {key: carried[place] if key == GROUP else self.outcome for key in causes}
        regression = self._regression(place, carried[place + 1 :])
        predicted: Floats = study.batch.predict(regression, [setting])[0]
        return predicted

    def _regression(self, place: int, later: Carried) -> Regression:
        """Where the later links carry two groups, the fits for each alone supply the terms."""
        study, causes = self.study, self._causes(place)

        def fit() -> Regression:
            unmixed = sorted({(group,) * len(later) for group in later} - {later})
            return study.fits.mean(
                self._expected(place + 1, (0,) * (place + 1) + later),
                (*self._history(place), *causes),
                study.verification.factor(study.batch) if OUTCOME in causes else 1.0,
                like=[self._regression(place, each) for each in unmixed],
                learner=study.learner,
            )

        return study.batch.once((self.chain, place, later, self._matters(place + 1)), fit)

    def _matters(self, place: int) -> int | None:
        """The outcome, if any link from this one on responds to it."""
        later = range(place, len(self.chain.links))
        return self.outcome if any(OUTCOME in self._causes(link) for link in later) else None

    def _chances(self, place: int, upto: int) -> Floats:
        """Each group's chance given the links before `upto`, in the arm of link `place`."""
        setting = {OUTCOME: self.outcome} if OUTCOME in self._causes(place) else {}
        chances = self.study.chances(
            GROUP, (*self._history(upto), *setting), verified=bool(setting)
        )
        return self.study.batch.chances(chances, setting)

    def _density_ratio(self, place: int, wanted: int, own: int) -> Floats:
        after, before = self._chances(place, place + 1), self._chances(place, place)
        after_own = np.maximum(after[own], self._floor(place + 1, own))
        before_wanted = np.maximum(before[wanted], self._floor(place, wanted))
        return divide(after[wanted] * before[own], after_own * before_wanted, otherwise=0.0)

    def _floor(self, place: int, group: int) -> float:
        fits = self.study.fits
        if fits.is_counted((*self._history(place), *self._causes(place))):
            return 0.0
        member = self.study.batch.members(self.study.groups)[group]
        return float(self._mean(member) / weight_cap(member @ fits.cases.people))


def active_channels(channels: Channels) -> list[str]:
    return [name for name, reaches in channels.reaching.items() if reaches]


def estimate_channels(
    study: Study | None,
    channels: Channels,
    unmediated: Sequence[Piece],
    reference: int,
    level: float,
) -> list[dict[str, Piece]]:
    """The channels under each outcome. `study` is needed where there are several, and a chain."""
    active, found = active_channels(channels), []
    for outcome, gap in enumerate(unmediated):
        nothing = Piece(np.zeros(len(gap.value)), np.zeros(len(gap.value)))
        pieces = dict.fromkeys(
            active, gap if len(active) == 1 else Piece(np.nan * gap.value, gap.margin)
        )
        if study and channels.chain:
            formula = EdgeFormula(study, channels.chain, outcome)
            values, margins = np.zeros((2, len(active), study.groups))
            for group in track(
                [g for g in range(study.groups) if g != reference], "Tracing the channels"
            ):
                shares = _shares(formula, active, group, reference, level)
                # The chain and the audit estimate the gap separately; the audit's figure stands.
                spare = (gap.value[group] - shares.value.sum()) / len(active)
                values[:, group], margins[:, group] = (
                    shares.value + spare,
                    shares.margin + abs(spare),
                )
            pieces = dict(zip(active, map(Piece, values, margins), strict=True))
        found.append({name: pieces.get(name, nothing) for name in channels.reaching})
    return found


def _shares(
    formula: EdgeFormula, active: list[str], group: int, reference: int, level: float
) -> Piece:
    study, cases = formula.study, formula.study.fits.cases
    coalitions, weights, _ = shapley_weights(len(active), study.fits.seed, MOST_EXACT_CHANNELS)
    shares, slack = np.zeros((len(active), len(cases))), np.zeros(len(active))
    for coalition, weight in zip(coalitions, weights.T, strict=True):
        carrying = {active[player] for player in coalition}
        carried = tuple(
            group if link.channel in carrying else reference for link in formula.chain.links
        )
        influence, lost = formula.influence(carried)
        shares += weight[:, None] * influence
        slack += np.abs(weight) * lost
    arms = study.batch.members(study.groups)[[group, reference]]
    sums = Sums.of(
        {"shares": shares, "arms": arms}, cases.weight, cases.weight_squares, cases.cluster
    )
    piece = Piece.of(sums.mean("shares"), level, sums.freedom("arms").min())
    return piece.widened(np.where(slack > _MOST_WITHOUT_OVERLAP, np.nan, slack))
