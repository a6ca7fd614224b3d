"""Events across possible worlds, and the one network that holds them all.

Each node has one random draw, which all worlds share (Balke and Pearl 1994). Worlds share a node's
copy too wherever its causes are the same in them (Shpitser and Pearl 2007).
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from evenhand.model.node import Nodes, Test, ancestors

Setting = Mapping[str, int]
"""The position of a state for each of some nodes."""


@dataclass(frozen=True, eq=False)
class World:
    do: Setting = field(default_factory=dict)
    shown: Mapping[str, Setting] = field(default_factory=dict)
    """By node: the states that it is shown in place of its parents' own."""


ACTUAL = World()


class Claim(NamedTuple):
    world: World
    node: str
    test: Test


Event = Sequence[Claim]
"""It happens where all its claims hold."""


class NodeCopy(NamedTuple):
    """A node in some worlds: either set to a state, or a child of earlier copies."""

    node: str
    parents: tuple[int, ...] = ()
    state: int | None = None


class Unrolled(NamedTuple):
    copies: list[NodeCopy]
    """Causes first."""
    positions: dict[World, dict[str, int]]


def unroll(nodes: Nodes, wanted: Iterable[tuple[World, str]]) -> Unrolled:
    """The copies that it takes to know these nodes in these worlds."""
    by_world: dict[World, list[str]] = {}
    for world, name in wanted:
        by_world.setdefault(world, []).append(name)
    copies: dict[NodeCopy, int] = {}

    def position(copy: NodeCopy) -> int:
        return copies.setdefault(copy, len(copies))

    positions: dict[World, dict[str, int]] = {}
    for world, names in by_world.items():
        here = positions[world] = {}
        for name in ancestors(nodes, names, stop_at=world.do):
            if name in world.do:
                here[name] = position(NodeCopy(name, state=world.do[name]))
                continue
            shown = world.shown.get(name, {})
            parents = tuple(
                position(NodeCopy(parent, state=shown[parent])) if parent in shown else here[parent]
                for parent in nodes[name].parents
            )
            here[name] = position(NodeCopy(name, parents))
    return Unrolled(list(copies), positions)
