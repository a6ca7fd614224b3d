"""The probabilities of events: exact wherever that is in reach, and otherwise simulated."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import reduce
from math import prod
from typing import NamedTuple

import numpy as np

from evenhand.arrays import Floats
from evenhand.errors import LimitError
from evenhand.inference.influence import InfluenceSums, Statistic
from evenhand.model.elimination import IntractableError
from evenhand.model.exact import exact_joint, exact_probability
from evenhand.model.node import MAX_TABLE_CELLS, Nodes
from evenhand.model.simulation import Batch, Simulation, batches
from evenhand.model.worlds import Event, World

JOINT_DRAWS = 1_000_000


class Block(NamedTuple):
    """Events that are computed in the same way, so that their probabilities are coherent."""

    events: Sequence[Event]
    weights: Floats | None = None
    """If given, the result is one weighted sum of the probabilities for each row."""

    def combine(self, by_event: Floats) -> Floats:
        return by_event if self.weights is None else self.weights @ by_event


class Probabilities(NamedTuple):
    estimate: Statistic
    exact: bool


def probabilities(
    nodes: Nodes, blocks: Mapping[str, Block], simulation: Simulation
) -> dict[str, Probabilities]:
    """The estimates of one call can be combined: simulated ones share their people."""
    exact = {}
    for name, block in ({} if simulation.measured else blocks).items():
        with suppress(IntractableError):
            exact[name] = block.combine(
                np.array([exact_probability(nodes, e) for e in block.events])
            )
    rest = {name: block for name, block in blocks.items() if name not in exact}
    if not rest:
        return {name: Probabilities(Statistic.exact(value), True) for name, value in exact.items()}
    wanted = [claim[:2] for block in rest.values() for event in block.events for claim in event]
    sums = reduce(
        InfluenceSums.__add__, (_sums(rest, b) for b in batches(nodes, wanted, simulation))
    )
    if not sums.weight:
        raise LimitError("The numbers given are too unlikely for any simulated person to fit them.")
    return {name: Probabilities(sums.mean(name), False) for name in rest} | {
        name: Probabilities(Statistic(value, np.zeros((len(value), len(sums.totals))), sums), True)
        for name, value in exact.items()
    }


def probabilities_of(nodes: Nodes, block: Block, simulation: Simulation) -> Probabilities:
    return probabilities(nodes, {"": block}, simulation)[""]


def _sums(blocks: Mapping[str, Block], batch: Batch) -> InfluenceSums:
    def happens(event: Event) -> Floats:
        holds = (test(batch.values[world, node]) for world, node, test in event)
        return np.asarray(reduce(np.logical_and, holds))

    scores = {
        name: block.combine(np.array([happens(event) for event in block.events]))
        for name, block in blocks.items()
    }
    return InfluenceSums.of(scores, batch.weight, batch.weight**2)


def simulated_joint(
    nodes: Nodes, targets: Sequence[str], do: Sequence[str], simulation: Simulation
) -> Floats:
    """What `exact_joint` gives, as shares of simulated people."""
    settings, shape = ([len(nodes[name].states) for name in names] for names in (do, targets))
    if prod(settings + shape) > MAX_TABLE_CELLS:
        raise LimitError(f"A simulated table may have {MAX_TABLE_CELLS:,} cells. Use fewer nodes.")
    worlds = [World(dict(zip(do, states, strict=True))) for states in np.ndindex(*settings)]
    counts = np.zeros((len(worlds), prod(shape)))
    for batch in batches(nodes, [(w, name) for w in worlds for name in targets], simulation):
        for row, world in zip(counts, worlds, strict=True):
            cells = np.ravel_multi_index([batch.values[world, name] for name in targets], shape)
            row += np.bincount(cells, minlength=len(row))
    return counts.reshape(settings + shape) / simulation.draws


def joint_or_simulated(
    nodes: Nodes, targets: Sequence[str], do: Sequence[str] = (), seed: int = 0
) -> tuple[Floats, bool]:
    """The joint, and whether it is exact."""
    try:
        return exact_joint(nodes, targets, do), True
    except IntractableError:
        return simulated_joint(nodes, targets, do, Simulation(JOINT_DRAWS, seed)), False
