"""What each piece of evidence is worth, and what admitting or excluding it would do."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from evenhand.arrays import divide
from evenhand.condition import Condition
from evenhand.errors import LimitError, ModelError
from evenhand.inference.evidence import evidence_rows
from evenhand.inference.findings import Assumed
from evenhand.inference.tabulate import number
from evenhand.model.fact_finder import FactFinder
from evenhand.model.node import Mechanism, Node, Nodes, Test, among, ancestors, constraints, settle
from evenhand.model.probabilities import Events, joint_or_simulated, probabilities, probabilities_of
from evenhand.model.risks import risk_block
from evenhand.model.simulation import Simulation, batches
from evenhand.model.trial import Trial, in_states
from evenhand.model.worlds import ACTUAL, Claim
from evenhand.progress import track
from evenhand.schema.audit import Evidence


def assumption(decider: Mechanism | None) -> Assumed:
    return Assumed("fact-finder" if isinstance(decider, FactFinder) else "swapped evidence")


def weigh_evidence(
    trial: Trial, decider: Mechanism | None, reference: int, simulation: Simulation
) -> tuple[Evidence, ...]:
    """`decider` is the decision's mechanism. The gaps are the widest false-positive ones."""
    present = _gap_and_accuracy(trial, reference, simulation)
    rows = []
    for piece in track(evidence_rows(trial.graph, trial.question), "Weighing evidence"):
        changed: tuple[float | None, float | None] = (None, None)
        # Where the other decision cannot be built, its numbers stay unknown.
        with suppress(ModelError, LimitError):
            nodes = _toggled(trial, decider, piece, simulation.seed)
            changed = _gap_and_accuracy(replace(trial, nodes=nodes), reference, simulation)
        admitted, excluded = (present, changed) if piece.admitted else (changed, present)
        state, test = _incriminating(trial, piece.name, simulation)
        rows.append(
            replace(
                piece,
                state=state,
                likelihood_ratios=_likelihood_ratios(trial, piece.name, test, simulation),
                gap_if_admitted=admitted[0],
                gap_if_excluded=excluded[0],
                accuracy_if_admitted=admitted[1],
                accuracy_if_excluded=excluded[1],
            )
        )
    return tuple(rows)


def _gap_and_accuracy(trial: Trial, reference: int, simulation: Simulation) -> tuple[float, float]:
    guilty = in_states({trial.outcome: trial.sides[1]})
    others = Claim(ACTUAL, trial.outcome, lambda values: values != trial.sides[1])
    blocks = {
        "risk": risk_block(trial, trial.sides[0]),
        "right": Events([[*guilty, trial.adverse()], [others, trial.favourable()]]),
    }
    found = probabilities(trial.nodes, blocks, simulation)
    gaps = found["risk"].estimate.gap(reference).value
    return float(gaps[np.abs(gaps).argmax()]), float(found["right"].estimate.value.sum())


def _incriminating(trial: Trial, name: str, simulation: Simulation) -> tuple[str, Test]:
    """The state that points most to guilt; for a number, that side of its median."""
    node = trial.nodes[name]
    tests = {state: among([position]) for position, state in enumerate(node.states)}
    if not tests:
        sample = next(batches(trial.nodes, [(ACTUAL, name)], simulation)).values[ACTUAL, name]
        halves = [Condition(name, side, (f"{np.median(sample):.3g}",)) for side in ("<=", ">")]
        tests = {f"{c.operator} {c.values[0]}": settle(c, node)[1] for c in halves}
    events = [
        [Claim(ACTUAL, name, test), *in_states({trial.outcome: side})]
        for side in trial.sides
        for test in tests.values()
    ]
    joint = probabilities_of(trial.nodes, Events(events), simulation).estimate.value.reshape(2, -1)
    guilt = divide(joint[1], joint.sum(axis=0), otherwise=-1.0).round(12)
    return list(tests.items())[len(tests) - 1 - int(guilt[::-1].argmax())]


def _likelihood_ratios(
    trial: Trial, name: str, test: Test, simulation: Simulation
) -> dict[str, float | None]:
    events = [
        [Claim(trial.world(group, side), name, test)]
        for side in trial.sides
        for group in trial.groups.values()
    ]
    found = probabilities_of(trial.nodes, Events(events), simulation).estimate.value.reshape(2, -1)
    return dict(zip(trial.groups, map(number, divide(found[1], found[0])), strict=True))


def _toggled(trial: Trial, decider: Mechanism | None, piece: Evidence, seed: int) -> Nodes:
    """The model in which this piece is excluded if it was admitted, and admitted if it was not."""
    nodes, decision = trial.nodes, trial.decision.name
    if isinstance(decider, FactFinder):
        evidence = [name for name in decider.evidence if name != piece.name]
        evidence += [] if piece.admitted else [piece.name]
        return {**nodes, decision: replace(decider, evidence=evidence).bind(nodes)}
    if not piece.admitted:
        return {**nodes, decision: _admitting(trial, piece.name, seed)}
    # The decision reads an independent copy of the evidence, which has its own ancestors.
    lineage = ancestors(nodes, [piece.name, *constraints(nodes)])
    copies = {_copy_name(name): _reading_copies(nodes[name], lineage) for name in lineage}
    return {**nodes, **copies, decision: _reading_copies(nodes[decision], [piece.name])}


def _copy_name(name: str) -> str:
    return f"{name}\tcopy"


def _reading_copies(node: Node, swapped: Sequence[str]) -> Node:
    return replace(node, parents=tuple(_copy_name(p) if p in swapped else p for p in node.parents))


def _admitting(trial: Trial, name: str, seed: int) -> Node:
    """The decision with its odds multiplied by the likelihood ratio of one more node."""
    node = trial.nodes[trial.decision.name]
    if node.table is None or not trial.nodes[name].states or trial.outcome in node.parents:
        raise ModelError("Only a table that does not read the outcome can take in more evidence.")
    # It may be an idle parent already.
    table = node.table[tuple(0 if parent == name else slice(None) for parent in node.parents)]
    parents = [parent for parent in node.parents if parent != name]
    joint = joint_or_simulated(trial.nodes, [trial.outcome, *parents, name], seed=seed)[0]
    likelihood = divide(joint, joint.sum(axis=-1, keepdims=True), otherwise=1.0)
    sides = np.take(trial.sides, trial.is_adverse(np.arange(len(node.states))).astype(int))
    weights = table[..., None, :] * np.moveaxis(likelihood[sides], 0, -1)
    total = weights.sum(axis=-1, keepdims=True)
    updated = np.where(total > 0, divide(weights, total), table[..., None, :])
    return Node((*parents, name), node.states, updated)
