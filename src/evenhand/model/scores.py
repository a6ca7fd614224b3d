"""A node as a score: where to cut it, and the groups' gaps in its mean."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from evenhand.arrays import Floats
from evenhand.condition import as_number
from evenhand.errors import OptionError, listed
from evenhand.inference.contrasts import Comparisons
from evenhand.inference.family import Differences
from evenhand.model.node import Nodes, among
from evenhand.model.probabilities import Events, probabilities_of
from evenhand.model.simulation import DRAWS, Simulation, batches
from evenhand.model.trial import Trial
from evenhand.model.worlds import ACTUAL, Claim, World
from evenhand.table.scale import Scale


def scale_of(
    nodes: Nodes,
    name: str,
    adverse: Literal["high", "low"],
    order: Sequence[str],
    simulation: Simulation,
) -> tuple[Scale, tuple[float, ...]]:
    """A node with states is cut at each, and a number at its percentiles in the actual world."""
    states, scale = nodes[name].states, Scale(name, adverse)
    if order and not states:
        raise OptionError(f"`order` lists tiers, but {name!r} is a number. Give `adverse` instead.")
    if order or None in map(as_number, states):
        scale = Scale.of_tiers(name, states, order)
    if states:
        severity = np.array([*map(scale.severity_of, states)])
        if np.isnan(severity).any():
            raise OptionError(f"`order` must place every state of {name!r}: {listed(states)}.")
        if len(set(severity)) < 2:
            raise OptionError(f"The score {name!r} has fewer than two values, so no cut-off.")
        return scale, tuple(np.unique(severity)[1:].tolist())
    drawn = batches(nodes, [(ACTUAL, name)], Simulation(DRAWS, simulation.seed))
    severity = scale.sign * np.concatenate([batch.values[ACTUAL, name] for batch in drawn])
    return scale, scale.cuts(severity, np.ones(len(severity)))


def mean_gaps(
    trial: Trial, scale: Scale, comparisons: Comparisons, simulation: Simulation
) -> Differences:
    """E[S | do(a), do(y)] less the reference's, for both outcomes: shape (errors, others)."""
    groups = list(trial.groups.values())
    gap = _of_states if trial.nodes[scale.name].states else _of_number
    found = [
        [
            gap(trial.nodes, scale, [trial.world(groups[it], side) for it in pair], simulation)
            for pair in ((group, comparisons.reference) for group in comparisons.others)
        ]
        for side in trial.sides
    ]
    point, variance = np.moveaxis(np.array(found), -1, 0)
    return Differences(point, point, point, variance, np.full(point.shape, np.inf))


def _of_states(
    nodes: Nodes, scale: Scale, worlds: Sequence[World], simulation: Simulation
) -> tuple[float, float]:
    """The difference of the means in two worlds, and the variance of its simulation error."""
    values: Floats = scale.sign * np.array([*map(scale.severity_of, nodes[scale.name].states)])
    events = [[Claim(it, scale.name, among([k]))] for it in worlds for k in range(len(values))]
    gap = probabilities_of(
        nodes, Events(events, np.concatenate([values, -values])[None]), simulation
    ).estimate
    return gap.value.item(), gap.standard_error().item() ** 2


def _of_number(
    nodes: Nodes, scale: Scale, worlds: Sequence[World], simulation: Simulation
) -> tuple[float, float]:
    """The same from simulated people, each of whom lives in both worlds."""
    keys, sums = [(world, scale.name) for world in worlds], np.zeros(3)
    for batch in batches(nodes, keys, simulation):
        difference = batch.values[keys[0]] - batch.values[keys[1]]
        sums += [batch.weight @ difference**power for power in range(3)]
    mean, square = sums[1:] / sums[0]
    return mean, max(square - mean**2, 0) / simulation.draws
