"""Each group's causal risk and seen rate, and the channels between the group and the decision."""

from dataclasses import dataclass

import numpy as np

from evenhand.graph.facts import channels_of
from evenhand.inference.estimate import Estimate, critical_value
from evenhand.inference.influence import Statistic
from evenhand.inference.shapley import shapley_weights
from evenhand.inference.tabulate import Component, split_seen_gap
from evenhand.model.probabilities import (
    EventProbabilities,
    Events,
    joint_or_simulated,
    probabilities,
    probabilities_of,
)
from evenhand.model.simulation import Simulation
from evenhand.model.trial import Trial, in_states
from evenhand.model.worlds import ACTUAL, Event, Setting, World
from evenhand.progress import track


@dataclass(frozen=True)
class RatesByGroup:
    """The probabilities of the adverse decision, by group, for one value of the outcome."""

    risk: Estimate
    seen: Estimate
    parts: dict[str, Component]


def largest_group(trial: Trial, seed: int) -> int:
    shares = joint_or_simulated(trial.nodes, trial.traits, seed=seed)[0]
    return int(np.argmax([shares[tuple(g.values())].round(12) for g in trial.groups.values()]))


def risk_block(trial: Trial, side: int) -> Events:
    """The adverse decision under do(group) and do(outcome = side), for each group."""
    return Events([[trial.adverse(trial.world(group, side))] for group in trial.groups.values()])


def compute_rates(
    trial: Trial, side: int, reference: int, level: float, simulation: Simulation
) -> RatesByGroup:
    """P(C | do(a), do(y)), P(C | do(a), y) and P(C | a, y, selected), where y is `side`."""

    def conditional(conditions: list[tuple[World, Event]]) -> Events:
        both = [[*given, trial.adverse(world)] for world, given in conditions]
        return Events([*both, *(given for _, given in conditions)])

    fact, groups = {trial.outcome: side}, list(trial.groups.values())
    recorded = in_states(fact) + in_states(trial.selected)
    blocks = {
        "risk": risk_block(trial, side),
        "actual": conditional([(w, in_states(fact, w)) for w in map(trial.world, groups)]),
        "seen": conditional([(ACTUAL, in_states(group) + recorded) for group in groups]),
    }
    found, count = probabilities(trial.nodes, blocks, simulation), len(groups)
    risk = found["risk"].estimate
    actual, seen = (
        found[k].estimate[:count] / found[k].estimate[count:] for k in ("actual", "seen")
    )
    seen_share = found["seen"].estimate.value[count:]
    risk_rates = Estimate.of(risk, _people(found["risk"], simulation))
    seen_people = np.where(seen_share > 0, _people(found["seen"], simulation), 0) * seen_share
    seen_rates = Estimate.of(seen, seen_people)
    if trial.facts.seen_is_causal and seen_share.all() and not found["seen"].exact:
        # The graph makes all three one number, and the risk is the most precise estimate of it.
        actual, seen, seen_rates = risk, risk, risk_rates
    parts = split_seen_gap(risk, actual, seen, reference)
    return RatesByGroup(
        risk_rates, seen_rates, {name: Component.of(p, level) for name, p in parts.items()}
    )


def _people(found: EventProbabilities, simulation: Simulation) -> float:
    return np.inf if found.exact else simulation.draws * found.kept


def equalized(rates: Estimate) -> Estimate:
    """Rates that the graph makes equal, whatever their simulation error, if all are known."""
    if np.isnan(rates.point).any():
        return rates
    return Estimate.of(Statistic.exact(np.full(len(rates.point), rates.point[0])))


@dataclass(frozen=True)
class ChannelShares:
    by_side: list[dict[str, Component]]
    """Each channel's Shapley value, under do(innocent) and then do(guilty)."""
    sampled: bool
    """Whether the coalitions were sampled."""
    exact: bool


def compute_channels(
    trial: Trial, reference: int, level: float, simulation: Simulation
) -> ChannelShares:
    """Shapley values over the arrows out of the group, by the edge g-formula (Shpitser 2013)."""
    reaching = channels_of(trial.influences, trial.question)
    idle = [head for tail, head in trial.idle_arrows if tail in trial.traits]
    heads = [
        h for h in dict.fromkeys([*reaching, *idle]) if h not in (*trial.traits, trial.outcome)
    ]
    players = [head for head in heads if reaching.get(head)]
    coalitions, weights, sampled = shapley_weights(len(players), simulation.seed)
    groups = list(trial.groups.values())

    def shares(group: Setting, side: int) -> EventProbabilities:
        usual = trial.world(groups[reference], side).do
        worlds = [World(usual, {players[p]: group for p in members}) for members in coalitions]
        block = Events([[trial.adverse(world)] for world in worlds], weights)
        return probabilities_of(trial.nodes, block, simulation)

    values, errors = np.zeros((2, 2, len(heads), len(groups)))
    rows, exact = [heads.index(player) for player in players], True
    others = [index for index in range(len(groups)) if index != reference and players]
    for index in track(others, "Tracing channels"):
        for y, side in enumerate(trial.sides):
            found = shares(groups[index], side)
            values[y, rows, index] = found.estimate.value
            errors[y, rows, index] = found.estimate.standard_error()
            exact &= found.exact
    margins = errors * critical_value(level, np.full(1, np.inf))
    pieces = [dict(zip(heads, map(Component, values[y], margins[y]), strict=True)) for y in (0, 1)]
    return ChannelShares(pieces, sampled, exact)
