"""Whether a person's decision would have differed in another group (the paper's section 4.3)."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from evenhand.condition import as_number, parse_condition
from evenhand.errors import OptionError, listed
from evenhand.inference.estimate import Estimate
from evenhand.inference.findings import DecisionsFlip, NobodyFlips, Undecidable
from evenhand.inference.principles import Ruling
from evenhand.inference.standard import EXACT_TOLERANCE
from evenhand.model.node import Nodes, among, find_node, find_state, settle
from evenhand.model.probabilities import (
    LEAST_SIMULATED_PEOPLE,
    Events,
    probabilities,
    probabilities_of,
)
from evenhand.model.simulation import Simulation
from evenhand.model.trial import Trial
from evenhand.model.worlds import ACTUAL, Claim, Event, Setting
from evenhand.schema.audit import Flip, Share


def _changes(trial: Trial, own: Setting, other: Setting, side: int | None) -> list[Event]:
    """The decision would have been favourable instead of adverse; and the reverse."""
    here, there = trial.world(own, side), trial.world(other, side)
    return [
        [trial.adverse(here), trial.favourable(there)],
        [trial.favourable(here), trial.adverse(there)],
    ]


def compute_flips(
    trial: Trial, reference: int, simulation: Simulation
) -> tuple[tuple[Flip, ...], bool]:
    """The flips between each group and the reference, and whether all are exact."""
    groups = dict(trial.groups)
    name = list(groups)[reference]
    usual = groups.pop(name)
    either_way = np.eye(len(groups)).repeat(2, axis=1)
    reachable = {
        None: bool(trial.facts.unmediated_path or trial.facts.mediated),
        trial.sides[0]: bool(trial.facts.unmediated_path),
    }
    values, errors, exact = np.zeros((2, len(groups))), np.zeros(len(groups)), True
    for row, side in enumerate(reachable):
        if reachable[side]:
            events = [e for own in groups.values() for e in _changes(trial, own, usual, side)]
            found = probabilities_of(trial.nodes, Events(events, either_way), simulation)
            values[row], exact = found.estimate.value.clip(0, 1), exact and found.exact
            errors = np.maximum(errors, found.estimate.standard_error())
    rows = zip(groups, *values.tolist(), errors.tolist(), strict=True)
    return tuple(Flip(group, name, *numbers) for group, *numbers in rows), exact


def counterfactual_fairness(trial: Trial, flips: Sequence[Flip], exact: bool) -> Ruling:
    worst = max(flips, key=lambda flip: flip.probability or 0)
    if (worst.probability or 0) > EXACT_TOLERANCE:
        return Ruling("violated", DecisionsFlip(worst))
    if exact:
        return Ruling("satisfied", NobodyFlips(trial.question.group))
    return Ruling("inconclusive", Undecidable("simulation"))


class FlipProbabilities(NamedTuple):
    """The probability that the decision would have differed, and in which direction."""

    differs: Share
    to_favourable: Share
    to_adverse: Share


class Observations(NamedTuple):
    """What is known of one person: events, the exact values of numbers, and both in words."""

    claims: list[Claim]
    measured: dict[str, float]
    words: list[str]


def read_observations(nodes: Nodes, known: Mapping[str, object] | Sequence[str]) -> Observations:
    """Facts about one person: values by node, or conditions such as `score >= 5`."""
    observed = Observations([], {}, [])
    if isinstance(known, Mapping):
        values = [(name, str(value)) for name, value in known.items()]
        conditions = []
    else:
        conditions = [parse_condition(text, nodes, "node") for text in known]
        values = [(c.name, c.values[0]) for c in conditions if c.operator == "="]
    for name, value in values:
        observed.words.append(f"{name} = {value}")
        if states := find_node(nodes, name).states:
            observed.claims.append(Claim(ACTUAL, name, among([find_state(value, states, name)])))
        elif (number := as_number(value)) is None or name in observed.measured:
            raise OptionError(f"{name!r} needs one number as its value, not {listed([value])}.")
        else:
            observed.measured[name] = number
    for condition in (c for c in conditions if c.operator != "="):
        condition, test = settle(condition, nodes[condition.name])
        observed.words.append(str(condition))
        observed.claims.append(Claim(ACTUAL, condition.name, test))
    return observed


def own_group(trial: Trial, observed: Observations) -> str:
    """The one group that fits what is known."""
    about = [claim for claim in observed.claims if claim.node in trial.traits]
    fitting = [
        name
        for name, group in trial.groups.items()
        if all(claim.test(np.array(group[claim.node])) for claim in about)
    ]
    if len(fitting) != 1:
        trait = trial.traits[0]
        example = f"{trait} = {trial.nodes[trait].states[-1]}"
        raise OptionError(f'What is known must settle the person\'s own group, as in "{example}".')
    return fitting[0]


def compute_complaint(
    trial: Trial, observed: Observations, other: str, level: float, simulation: Simulation
) -> tuple[FlipProbabilities, FlipProbabilities, bool]:
    """The change with the outcome free and held at innocent, and whether both are exact.

    By abduction, action and prediction (Pearl 2009, theorem 7.1.7).
    """
    own = own_group(trial, observed)
    changes = [
        [*observed.claims, *event]
        for side in (None, trial.sides[0])
        for event in _changes(trial, trial.groups[own], trial.groups[other], side)
    ]
    blocks = {"person": Events([*changes, observed.claims])}
    simulation = replace(simulation, measured=observed.measured)
    found, exact, _ = probabilities(trial.nodes, blocks, simulation)["person"]
    people = np.inf if found.sums is None else found.sums.effective_size("person")[-1]
    if exact and not found.value[-1]:
        raise OptionError(f"In this model nobody has {listed(observed.words)} all at once.")
    if people < LEAST_SIMULATED_PEOPLE:
        raise OptionError(
            f"Only about {people:.0f} of {simulation.draws:,} simulated people fit what is known. "
            "Give fewer facts, or more draws."
        )
    # Under each of the two interventions: either flip, then each alone, given what is known.
    sums = np.kron(np.eye(2), [[1, 1], [1, 0], [0, 1]]).astype(np.float64)
    rates = Estimate.of(found[:4].combined(sums) / found[[4] * 6], people)
    limits = rates.limits(level)
    shares = list(map(Share, rates.point.tolist(), limits.low.tolist(), limits.high.tolist()))
    return FlipProbabilities(*shares[:3]), FlipProbabilities(*shares[3:]), exact
