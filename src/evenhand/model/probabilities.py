"""The probabilities of events: exact wherever that is in reach, and otherwise simulated."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import reduce
from math import prod
from typing import NamedTuple

import numpy as np

from evenhand.arrays import Floats
from evenhand.errors import LimitError, OptionError
from evenhand.inference.influence import InfluenceSums, Statistic
from evenhand.model.elimination import IntractableError
from evenhand.model.exact import conditional, exact_joint, exact_probability
from evenhand.model.node import MAX_TABLE_CELLS, Nodes, constraints
from evenhand.model.simulation import SimulatedPeople, Simulation, batches
from evenhand.model.worlds import Claim, Event, World

JOINT_DRAWS = 1_000_000
"""No cell of a joint from so many has a standard error above 0.0005."""
LEAST_SIMULATED_PEOPLE = 100
"""A conditional probability from fewer can have a standard error above 0.05."""


class Events(NamedTuple):
    """Events that are computed in the same way, so that their probabilities are coherent."""

    events: Sequence[Event]
    weights: Floats | None = None
    """If given, the result is one weighted sum of the probabilities for each row."""

    def combine(self, by_event: Floats) -> Floats:
        return by_event if self.weights is None else self.weights @ by_event


class EventProbabilities(NamedTuple):
    estimate: Statistic
    exact: bool
    kept: float = 1.0
    """The least share of people, in any of the events' worlds, for whom what is given holds."""


def probabilities(
    nodes: Nodes, blocks: Mapping[str, Events], simulation: Simulation
) -> dict[str, EventProbabilities]:
    """The estimates of one call can be combined: simulated ones share their people.

    Each event is conditional on what is given holding in all of the worlds that it speaks of.
    """
    given = constraints(nodes)
    if not given:
        return _unconditional(nodes, blocks, simulation)

    def constraints_in(event: Event) -> Event:
        worlds = dict.fromkeys(claim.world for claim in event)
        return [Claim(world, name, test) for world in worlds for name, test in given.items()]

    both = {
        name: Events(
            [
                *([*it, *constraints_in(it)] for it in block.events),
                *map(constraints_in, block.events),
            ]
        )
        for name, block in blocks.items()
    }
    found = {}
    for name, (joint, exact, _) in _unconditional(nodes, both, simulation).items():
        count, weights = len(blocks[name].events), blocks[name].weights
        kept = float(joint.value[count:].min())
        _check_kept(kept, None if exact else simulation)
        each = joint[:count] / joint[count:]
        found[name] = EventProbabilities(
            each if weights is None else each.combined(weights), exact, kept
        )
    return found


def _check_kept(share: float, simulation: Simulation | None) -> None:
    if simulation and share * simulation.draws < LEAST_SIMULATED_PEOPLE:
        raise OptionError(
            f"What is `given` holds for only {share * simulation.draws:.0f} of "
            f"{simulation.draws:,} simulated people. Give less, or more `draws`."
        )
    if not share:
        raise OptionError(
            "What is `given` cannot hold in this model once the group and the outcome are set, so "
            "there is no risk to compare. To describe who is in the records, use `selected`."
        )


def _unconditional(
    nodes: Nodes, blocks: Mapping[str, Events], simulation: Simulation
) -> dict[str, EventProbabilities]:
    exact = {}
    for name, block in ({} if simulation.measured else blocks).items():
        with suppress(IntractableError):
            exact[name] = block.combine(
                np.array([exact_probability(nodes, e) for e in block.events])
            )
    rest = {name: block for name, block in blocks.items() if name not in exact}
    if not rest:
        return {
            name: EventProbabilities(Statistic.exact(value), True) for name, value in exact.items()
        }
    wanted = [claim[:2] for block in rest.values() for event in block.events for claim in event]
    sums = reduce(
        InfluenceSums.__add__, (_sums(rest, b) for b in batches(nodes, wanted, simulation))
    )
    if not sums.weight:
        raise LimitError("The numbers given are too unlikely for any simulated person to fit them.")
    return {name: EventProbabilities(sums.mean(name), False) for name in rest} | {
        name: EventProbabilities(
            Statistic(value, np.zeros((len(value), len(sums.totals))), sums), True
        )
        for name, value in exact.items()
    }


def probabilities_of(nodes: Nodes, block: Events, simulation: Simulation) -> EventProbabilities:
    return probabilities(nodes, {"": block}, simulation)[""]


def _sums(blocks: Mapping[str, Events], batch: SimulatedPeople) -> InfluenceSums:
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
    given = constraints(nodes)
    wanted = [(world, name) for world in worlds for name in (*targets, *given)]
    for batch in batches(nodes, wanted, simulation):
        for row, world in zip(counts, worlds, strict=True):
            cells = np.ravel_multi_index([batch.values[world, name] for name in targets], shape)
            holds = [test(batch.values[world, name]) for name, test in given.items()]
            row += np.bincount(cells[np.all(holds, axis=0)] if given else cells, minlength=len(row))
    if given:
        _check_kept(counts.sum(axis=1).min() / simulation.draws, simulation)
    return conditional(counts.reshape(settings + shape), len(settings))


def joint_or_simulated(
    nodes: Nodes, targets: Sequence[str], do: Sequence[str] = (), seed: int = 0
) -> tuple[Floats, bool]:
    """The joint, and whether it is exact."""
    try:
        return exact_joint(nodes, targets, do), True
    except IntractableError:
        return simulated_joint(nodes, targets, do, Simulation(JOINT_DRAWS, seed)), False
