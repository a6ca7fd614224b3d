"""An audit of a model in hand is that of a table whose decision is the model's score."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from evenhand.condition import Condition, parse_condition
from evenhand.errors import GraphError, OptionError, listed
from evenhand.graph.graph import Graph
from evenhand.spec.audit import AuditSpec
from evenhand.table import Table
from evenhand.table.features import Features, free_name, read_features, with_values
from evenhand.table.system import System, feature_names, prepared

NODE = "system"
"""The name of the decision, as a column and in a graph."""


@dataclass(frozen=True)
class DecidingSystem:
    """A system with its threshold, and its features for every row of the table."""

    system: System
    threshold: float
    features: Features


def with_system(table: Table, spec: AuditSpec) -> tuple[Table, AuditSpec, DecidingSystem]:
    """A `numbered` table with the score, and the specification with that as its decision."""
    outcome = named_outcome(table, spec)
    system = System.of(spec.system, outcome)
    names = feature_names(spec.system, spec.features, table)
    refuse_outcome(names, outcome)
    table, features = read_features(table, names)
    features = prepared(spec.system, features, table)
    scores = system(features)
    threshold = system.usual_threshold if spec.threshold is None else spec.threshold
    if threshold is None and not np.isin(scores[~np.isnan(scores)], (0, 1)).all():
        raise OptionError("Give the `threshold`: the score at which the decision turns adverse.")
    rule = DecidingSystem(system, 0.5 if threshold is None else threshold, features)
    node = free_name(table, NODE)
    # An infinite score is as adverse as can be, or as little, and is no blank.
    scores = np.clip(scores, -1e300, 1e300)
    return with_values(table, node, scores), deciding(spec, table, names, rule.threshold), rule


def deciding(spec: AuditSpec, table: Table, features: Sequence[str], threshold: float) -> AuditSpec:
    """The specification whose decision is a score of `features`, not yet a column of `table`."""
    if not np.isfinite(threshold):
        raise OptionError(f"`threshold` is a finite number, not {threshold}.")
    node = free_name(table, NODE)
    group = [parse_condition(name, table.columns).name for name in spec.group]
    graphs = tuple(_with_node(graph, node, features, group, spec) for graph in spec.graph)
    decision = f"{node} >= {np.format_float_positional(threshold, trim='-')}"
    return replace(spec, decision=decision, graph=graphs)


def named_outcome(table: Table, spec: AuditSpec) -> Condition | None:
    known = [*table.columns, *(node for graph in spec.graph for node in graph.nodes)]
    return None if spec.outcome is None else parse_condition(spec.outcome, known)


def refuse_outcome(features: Sequence[str], outcome: Condition | None) -> None:
    if outcome and outcome.name in features:
        raise OptionError(
            f"The outcome {outcome.name!r} is among the model's features. Name in `features` only "
            "the columns that it reads when it decides."
        )


def _with_node(
    graph: Graph, node: str, features: Sequence[str], group: Sequence[str], spec: AuditSpec
) -> Graph:
    """Each feature causes the decision. The group may reach it through one that is not drawn."""
    drawn = [name for name in features if name in graph.nodes]
    absent = [name for name in features if name not in graph.nodes]
    if absent and node not in graph.nodes:
        raise GraphError(
            f"The system reads {listed(absent)}, which the graph lacks. Add each feature with its "
            f"causes, or add the node {node!r} with an arrow from each cause of those left out."
        )
    own = [spec.group_name] if spec.group_name in graph.nodes else group
    return graph.with_arrows_into(
        node, [*drawn, *(it for it in own if absent and it in graph.nodes)]
    )
