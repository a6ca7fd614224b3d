"""Exact probabilities under interventions, and across worlds."""

from collections.abc import Sequence
from math import prod

import numpy as np

from evenhand.arrays import Floats, divide, indicator
from evenhand.model.elimination import Factor, IntractableError, check_size, sum_product
from evenhand.model.node import Nodes, ancestors, constraints
from evenhand.model.worlds import Event, NodeCopy, unroll

MAX_TWIN_CELLS = 2**23


def exact_joint(nodes: Nodes, targets: Sequence[str], do: Sequence[str] = ()) -> Floats:
    """P(targets | do), with an axis for each node of `do` and then for each target.

    A target that is also in `do` has two axes, and is certain to be as it was set. The result is
    conditional on what is given, and NaN under a setting that makes that impossible.
    """
    given = constraints(nodes)
    free = [name for name in ancestors(nodes, [*targets, *given], stop_at=do) if name not in do]
    factors: list[Factor[str]] = [((*nodes[n].parents, n), _table(nodes, n)) for n in free]
    for name, test in given.items():
        factors.append(((name,), indicator(test(np.arange(len(nodes[name].states))))))
    # A target that is also set needs a second variable. No node's name holds a line break.
    axes = [f"\n{name}" if name in do else name for name in targets]
    for name in do:
        size = len(nodes[name].states)
        factors.append(
            ((name, f"\n{name}"), np.eye(size)) if name in targets else ((name,), np.ones(size))
        )
    joint = sum_product(factors, [*do, *axes])
    return conditional(joint, len(do)) if given else joint


def conditional(joint: Floats, settings: int) -> Floats:
    """Scaled to sum to 1 over all but the first `settings` axes."""
    return divide(joint, joint.sum(axis=tuple(range(settings, joint.ndim)), keepdims=True))


def exact_probability(nodes: Nodes, event: Event) -> float:
    """P(event) in the network of all its worlds. It is not conditional on `Node.given`."""
    copies, positions = unroll(nodes, [claim[:2] for claim in event])
    twins: dict[str, list[int]] = {}
    for position, copy in enumerate(copies):
        if copy.state is None:
            twins.setdefault(copy.node, []).append(position)
    families = [[_conditional_table(nodes, copies, it) for it in same] for same in twins.values()]
    check_size(sum(_cells(family) for family in families if len(family) > 1), MAX_TWIN_CELLS)
    factors = [family[0] if len(family) == 1 else _coupled(family) for family in families]
    for world, name, test in event:
        position = positions[world][name]
        passes = test(np.arange(len(nodes[name].states))).astype(np.float64)
        state = copies[position].state
        factors.append(((position,), passes) if state is None else ((), passes[state]))
    return float(sum_product(factors, []))


def _table(nodes: Nodes, name: str) -> Floats:
    table = nodes[name].table
    if table is None:
        raise IntractableError(f"An exact answer needs probability tables, and {name!r} has none.")
    return table


def _conditional_table(nodes: Nodes, copies: Sequence[NodeCopy], position: int) -> Factor[int]:
    """A copy's table, without the axes of parents that are set."""
    name, parents, _ = copies[position]
    states = [copies[parent].state for parent in parents]
    index = tuple(slice(None) if state is None else state for state in states)
    free = [parent for parent in parents if copies[parent].state is None]
    return [*free, position], _table(nodes, name)[index]


def _lengths(family: Sequence[Factor[int]]) -> dict[int, int]:
    return {v: n for scope, table in family for v, n in zip(scope, table.shape, strict=True)}


def _cells(family: Sequence[Factor[int]]) -> int:
    return prod(max(length, 2) for length in _lengths(family).values())


def _coupled(family: Sequence[Factor[int]]) -> Factor[int]:
    """The comonotone coupling of one node's copies, which share one uniform draw.

    Each state is an interval of that draw, and a joint state's probability is their overlap.
    """
    lengths = _lengths(family)
    joint = sorted(lengths)
    start, end = np.zeros(()), np.ones(())
    for scope, table in family:
        shape = [lengths[variable] if variable in scope else 1 for variable in joint]
        ends, axes = table.cumsum(axis=-1), np.argsort(scope)
        starts = np.concatenate([np.zeros_like(ends[..., :1]), ends[..., :-1]], axis=-1)
        start = np.maximum(start, starts.transpose(axes).reshape(shape))
        end = np.minimum(end, ends.transpose(axes).reshape(shape))
    return joint, np.maximum(end - start, 0)
