"""Drawing people from a model, in any number of worlds, with common random numbers."""

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Integral
from typing import NamedTuple

import numpy as np

from evenhand.arrays import Floats
from evenhand.errors import LimitError, ModelError, OptionError
from evenhand.model.node import Node, Nodes, Values
from evenhand.model.worlds import ACTUAL, NodeCopy, World, unroll
from evenhand.progress import track

DRAWS = 200_000
MAX_DRAWS = 100_000_000
_BATCH_CELLS = 2**23
_BATCH_PEOPLE = 2**16


@dataclass(frozen=True)
class Simulation:
    draws: int = DRAWS
    seed: int = 0
    measured: Mapping[str, float] = field(default_factory=dict)
    """Numbers that are known of the actual world. People are weighted by their likelihood."""

    def __post_init__(self) -> None:
        if not isinstance(self.draws, Integral) or self.draws < 1:
            raise OptionError(f"Expected a whole number of people above 0, not {self.draws!r}.")
        if self.draws > MAX_DRAWS:
            raise LimitError(f"At most {MAX_DRAWS:,} people can be simulated at once.")
        if not isinstance(self.seed, Integral) or self.seed < 0:
            raise OptionError(f"seed is a whole number, 0 or more, not {self.seed!r}.")


class SimulatedPeople(NamedTuple):
    """Values by world and node, and the likelihood weights, each of shape (people,)."""

    values: dict[tuple[World, str], Values]
    weight: Floats


def batches(
    nodes: Nodes, wanted: Iterable[tuple[World, str]], simulation: Simulation
) -> Iterator[SimulatedPeople]:
    """The same people in every world. A node's draws depend only on the seed and its name."""
    # Abduction: the actual world goes first, and its measured numbers fix the others' noise.
    keys = dict.fromkeys([*((ACTUAL, name) for name in simulation.measured), *wanted])
    copies, positions = unroll(nodes, keys)
    streams = {
        name: np.random.default_rng([simulation.seed, *name.encode()])
        for name in {copy.node for copy in copies}
    }
    size = min(max(_BATCH_CELLS // max(len(copies), len(keys)), 256), _BATCH_PEOPLE)
    for start in track(range(0, simulation.draws, size), "Simulating"):
        people = min(size, simulation.draws - start)
        noise = {
            name: stream.random(people) if nodes[name].states else stream.standard_normal(people)
            for name, stream in streams.items()
        }
        values, weight = _draw(nodes, copies, noise, dict(simulation.measured), people)
        yield SimulatedPeople(
            {(world, name): values[positions[world][name]] for world, name in keys}, weight
        )


def _draw(
    nodes: Nodes,
    copies: Sequence[NodeCopy],
    noise: dict[str, Floats],
    measured: dict[str, float],
    people: int,
) -> tuple[list[Values], Floats]:
    values: list[Values] = []
    log_weight = np.zeros(people)
    for name, parents, state in copies:
        node, causes = nodes[name], [values[parent] for parent in parents]
        if state is not None:
            values.append(np.broadcast_to(state, people))
        elif node.states:
            values.append(_states(node, causes, noise[name]))
        else:
            law = node.law(causes, people)
            if name in measured:
                value = measured.pop(name)
                log_weight += log_density(name, law, value)
                noise[name] = (value - law[:, 0]) / law[:, 1]
                values.append(np.full(people, value))
            else:
                values.append(law[:, 0] + law[:, 1] * noise[name])
    return values, np.exp(log_weight)


def _states(node: Node, causes: Sequence[Values], uniform: Floats) -> Values:
    """Each person's state, by inverting the distribution function at their uniform draw."""
    if node.table is None:
        columns = iter(node.law(causes, len(uniform)).T[:-1])
    else:
        rows = np.ravel_multi_index(tuple(causes), node.table.shape[:-1]) if causes else 0
        columns = (column.take(rows) for column in node.table.reshape(-1, len(node.states)).T[:-1])
    states = np.zeros(len(uniform), dtype=np.int16)
    for end in itertools.accumulate(columns):
        states += uniform >= end
    return states


def log_density(name: str, law: Floats, value: Values | float) -> Floats:
    """Of a number given its mean and standard deviation, up to a constant."""
    mean, deviation = law.T
    if not deviation.all():
        raise ModelError(f"{name!r} has no noise. Use the nodes that it follows from instead.")
    with np.errstate(over="ignore"):
        return np.asarray(-(((value - mean) / deviation) ** 2) / 2 - np.log(deviation))
