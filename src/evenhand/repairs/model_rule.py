"""Repairing a model: a new table for its decision (the paper's section 5.1)."""

import itertools
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from numbers import Real
from pathlib import Path

import numpy as np

from evenhand.arrays import Floats
from evenhand.errors import LimitError, OptionError, RepairError, listed
from evenhand.files import PathLike
from evenhand.graph.graph import offspring
from evenhand.inference.standard import choose_standard
from evenhand.model.about import About
from evenhand.model.chances import JOINT_DRAWS, Block, chances_of, joint_or_simulated
from evenhand.model.model import Model
from evenhand.model.node import Node, check_labels, find_node
from evenhand.model.risks import risk_block
from evenhand.model.simulation import Simulation
from evenhand.model.trial import Trial, holding, put_to
from evenhand.model.worlds import World
from evenhand.repairs.model_account import Account, Performance, Weight
from evenhand.repairs.model_program import Program
from evenhand.schema.audit import ERRORS

MAX_RULE_CELLS = 20_000


class RepairedModel(Model):
    """A model with an account of its repair, which a YAML file keeps as its story."""

    account: Account
    original: Path | None
    """The file of the model that was repaired, which saving never overwrites."""

    def save(self, path: PathLike, inputs: Iterable[PathLike] = ()) -> None:
        super().save(path, [*inputs, *filter(None, [self.original])])

    def __repr__(self) -> str:
        return str(self.account)


def repair_model(
    model: Model,
    *,
    group: Sequence[str],
    outcome: str | None,
    decision: str,
    use_group: bool,
    features: Sequence[str] | None = None,
    error: str = "both",
    false_positive_cost: float = 1.0,
    false_negative_cost: float = 1.0,
    max_gap: float = 0.0,
    allow_chance: bool = True,
    groups: Sequence[str] | None = None,
    innocent: str | None = None,
    selected: Mapping[str, str] | None = None,
    seed: int = 0,
) -> RepairedModel:
    """The model with the decision of least cost whose risks differ by at most `max_gap`.

    The rule reads `features`, by default what the decision read before. Where it reads a node of
    `selected`, it never decides against those who are not selected.
    """
    costs = (false_positive_cost, false_negative_cost)
    _check_options(use_group, costs, max_gap)
    errors = choose_standard(error=error).errors
    trial = put_to(
        model,
        group=group,
        outcome=outcome,
        decision=decision,
        innocent=innocent,
        selected=selected,
        groups=groups,
    )
    simulation = Simulation(JOINT_DRAWS, seed)
    inputs = _inputs(model, trial, features, use_group)
    program, exact = _program(trial, inputs, costs, [*map(ERRORS.index, errors)], max_gap, seed)
    best = program.with_chance()
    whole, complete = (best, True) if np.isin(best, (0, 1)).all() else program.without_chance()
    needs_chance = program.cost(whole) > program.cost(best) + 1e-12 * sum(costs)
    rule = best if needs_chance and allow_chance else whole
    name = trial.decision.name

    def under(rule: Floats) -> Trial:
        return replace(trial, nodes={**trial.nodes, name: _decider(trial, inputs, rule)})

    cells = itertools.product(*(trial.nodes[each].states for each in inputs))
    account = Account(
        decision=str(trial.decision),
        inputs=inputs,
        uses_group=use_group,
        errors=errors,
        max_gap=max_gap,
        rule=dict(zip(cells, rule.tolist(), strict=True)),
        weights=tuple(_weights(trial, under(rule), simulation)),
        before=_performance(trial, costs, simulation),
        after=_performance(under(rule), costs, simulation),
        unconstrained=_performance(under(program.unconstrained()), costs, simulation),
        without_chance=_performance(under(whole), costs, simulation),
        search_complete=complete,
        needs_chance=needs_chance,
        exact=exact,
    )
    return _rebuilt(model, name, _decider(trial, inputs, rule), account)


def _check_options(use_group: bool, costs: tuple[float, float], max_gap: float) -> None:
    if not isinstance(use_group, bool):
        raise OptionError("Say whether the rule may read the group: use_group is True or False.")
    if not all(isinstance(cost, Real) and 0 < cost < math.inf for cost in costs):
        raise OptionError(f"The costs of the two errors are numbers above 0, not {listed(costs)}.")
    if not (isinstance(max_gap, Real) and 0 <= max_gap < 1):
        raise OptionError(f"max_gap is a difference below 1, such as 0.01, not {max_gap!r}.")


def _inputs(
    model: Model, trial: Trial, features: Sequence[str] | None, use_group: bool
) -> tuple[str, ...]:
    nodes, decision = trial.nodes, trial.decision.name
    if features is None:
        features = [name for name in nodes[decision].parents if name not in trial.traits]
    features = [features] if isinstance(features, str) else features
    check_labels(features, "feature")
    if not use_group and (read := [name for name in features if name in trial.traits]):
        raise OptionError(f"features names the group, {listed(read)}, but use_group is False.")
    inputs = tuple(dict.fromkeys([*(trial.traits if use_group else ()), *features]))
    if numbers := [name for name in (*inputs, decision) if not find_node(nodes, name).states]:
        raise RepairError(
            f"A decision table needs nodes with states, not numbers such as {listed(numbers)}. "
            "Add thresholds on them as features, or simulate a table and repair its score."
        )
    later = offspring(model.graph.dag, [decision])
    if caused := [name for name in (*inputs, trial.outcome) if name in later]:
        raise RepairError(
            f"The decision influences {listed(caused)}, so a rule can neither read nor aim at it."
        )
    if trial.outcome in inputs or not features:
        raise RepairError("Name the evidence that the rule reads as features, without the outcome.")
    if math.prod(len(nodes[name].states) for name in inputs) > MAX_RULE_CELLS:
        raise LimitError(f"A decision table may have {MAX_RULE_CELLS:,} rows. Use fewer features.")
    return inputs


def _program(
    trial: Trial,
    inputs: Sequence[str],
    costs: tuple[float, float],
    errors: Sequence[int],
    max_gap: float,
    seed: int,
) -> tuple[Program, bool]:
    nodes, outcome = trial.nodes, trial.outcome
    exposed, exact = joint_or_simulated(nodes, inputs, [outcome, *trial.traits], seed)
    people, exact_too = joint_or_simulated(nodes, [outcome, *inputs], seed=seed)
    groups = [tuple(group.values()) for group in trial.groups.values()]
    allowed = np.zeros(people.shape[1:], dtype=bool)
    allowed[tuple(trial.selected.get(name, slice(None)) for name in inputs)] = True
    program = Program(
        exposure=np.array([[exposed[side, *g].ravel() for g in groups] for side in trial.sides]),
        stakes=np.array([c * people[s].ravel() for c, s in zip(costs, trial.sides, strict=True)]),
        allowed=allowed.ravel(),
        errors=errors,
        max_gap=max_gap,
    )
    return program, exact and exact_too


def _decider(trial: Trial, inputs: tuple[str, ...], rule: Floats) -> Node:
    """Where several states are adverse, or several favourable, the rule uses the first of each."""
    states = trial.nodes[trial.decision.name].states
    adverse = trial.is_adverse(np.arange(len(states)))
    table = np.zeros((len(rule), len(states)))
    table[:, adverse.argmax()], table[:, adverse.argmin()] = rule, 1 - rule
    shape = [len(trial.nodes[name].states) for name in inputs]
    return Node(inputs, states, table.reshape(*shape, len(states)))


def _performance(trial: Trial, costs: tuple[float, float], simulation: Simulation) -> Performance:
    innocent, guilty = (holding({trial.outcome: side}) for side in trial.sides)
    events = [[*innocent, trial.adverse()], [*guilty, trial.favourable()], [trial.adverse()]]
    events += [list(event) for side in trial.sides for event in risk_block(trial, side).events]
    found = chances_of(trial.nodes, Block(events), simulation).estimate.value
    if_innocent, if_guilty = found[3:].reshape(2, -1)
    risks = {
        error: dict(zip(trial.groups, values.tolist(), strict=True))
        for error, values in zip(ERRORS, (if_innocent, 1 - if_guilty), strict=True)
    }
    return Performance(float(found[:2] @ costs), float(found[2]), risks)


def _weights(before: Trial, after: Trial, simulation: Simulation) -> Iterator[Weight]:
    decision = before.decision.name
    read = dict.fromkeys((*after.nodes[decision].parents, *before.nodes[decision].parents))
    for name in read:
        states = before.nodes[name].states
        if len(states) < 2:
            continue
        worlds = [
            World(before.world(group, before.sides[0]).do, {decision: {name: state}})
            for state in range(len(states))
            for group in before.groups.values()
        ]
        block = Block([[before.adverse(world)] for world in worlds])
        found = [chances_of(t.nodes, block, simulation).estimate.value for t in (before, after)]
        risks = np.transpose(found).reshape(len(states), len(before.groups), 2)
        for state, rises in zip(states[1:], (risks[1:] - risks[0]).round(12) + 0.0, strict=True):
            for group, (old, new) in zip(before.groups, rises.tolist(), strict=True):
                if name not in before.traits or states[before.groups[group][name]] == state:
                    yield Weight(name, state, states[0], group, old, new)


def _rebuilt(model: Model, decision: str, decider: Node, account: Account) -> RepairedModel:
    question = model.about.question
    if question and question.objectionable:
        kept = ((a, b) for a, b in question.objectionable if b != decision or a in decider.parents)
        question = replace(question, objectionable=tuple(kept))
    title = f"{model.about.title or 'A model'}, repaired"
    repaired = RepairedModel(
        {**model.mechanisms, decision: decider},
        structures={
            attribute: {
                group: {name: change for name, change in changes.items() if name != decision}
                for group, changes in groups.items()
            }
            for attribute, groups in model.structures.items()
        },
        about=About(title=title, story=str(account), question=question),
    )
    repaired.account, repaired.original = account, model.path
    return repaired
