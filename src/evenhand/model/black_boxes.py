"""Mechanisms from Python whose inside is unknown. They see the values that `simulate` writes."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import KW_ONLY, dataclass
from numbers import Real
from typing import Any

import numpy as np
import polars as pl

from evenhand.arrays import Floats
from evenhand.errors import ModelError, listed
from evenhand.model.checked import Checked, Labels
from evenhand.model.frames import as_frame
from evenhand.model.mechanisms import binary
from evenhand.model.node import (
    NO_YES,
    Node,
    Nodes,
    Values,
    check_labels,
    check_states,
    find_state,
    from_rule,
)


@dataclass(frozen=True)
class Function(Checked):
    """Any function of one person's values, which it takes in the order of `parents`.

    It returns a state's name or, for two states, true, false or the probability of the second.
    """

    function: Callable[..., Any]
    _: KW_ONLY
    parents: Labels
    states: Labels = NO_YES

    def reads(self, names: Collection[str]) -> tuple[str, ...]:
        return _inputs(self.parents)

    def bind(self, nodes: Nodes) -> Node:
        check_states(self.states)
        return _opaque(nodes, self.parents, self.states, self._probabilities)

    def _probabilities(self, people: pl.DataFrame) -> Floats:
        answers = [self.function(*person) for person in people.iter_rows()]
        if len(self.states) == 2 and all(isinstance(a, Real | np.bool_) for a in set(answers)):
            probabilities = np.array(answers, dtype=np.float64)
            if ((probabilities >= 0) & (probabilities <= 1)).all():
                return binary(probabilities)
        return _certain(answers, self.states)


@dataclass(frozen=True)
class Classifier(Checked):
    """The `predict` of a fitted scikit-learn classifier. Its classes are the node's states.

    `parents` may be left out where it was fitted on a dataframe whose columns name nodes.
    """

    classifier: Any
    _: KW_ONLY
    parents: Labels = ()

    def reads(self, names: Collection[str]) -> tuple[str, ...]:
        if not (hasattr(self.classifier, "classes_") and hasattr(self.classifier, "predict")):
            raise ModelError("expected a classifier that has been fitted.")
        return _inputs(self.parents or self._columns)

    def bind(self, nodes: Nodes) -> Node:
        states = tuple(map(str, self.classifier.classes_))
        check_states(states)

        def probabilities(people: pl.DataFrame) -> Floats:
            features = people.select(self._columns) if self._columns else people.to_numpy()
            return _certain(self.classifier.predict(features), states)

        return _opaque(nodes, self.reads(nodes), states, probabilities)

    @property
    def _columns(self) -> list[str]:
        return list(getattr(self.classifier, "feature_names_in_", ()))


def _inputs(parents: Sequence[str]) -> tuple[str, ...]:
    if not parents:
        raise ModelError("name the nodes that it reads, in order, as `parents`.")
    check_labels(parents, "parent")
    return tuple(parents)


def _certain(answers: Any, states: Sequence[str]) -> Floats:
    labels, index = np.unique(np.asarray(answers), return_inverse=True)
    positions = np.array([find_state(label, states, "own") for label in labels])
    return np.asarray(positions[index.ravel(), None] == np.arange(len(states)), dtype=np.float64)


def _opaque(
    nodes: Nodes,
    parents: Sequence[str],
    states: Sequence[str],
    probabilities: Callable[[pl.DataFrame], Floats],
) -> Node:
    def rule(values: Sequence[Values], people: int) -> Floats:
        frame = as_frame(nodes, dict(zip(parents, values, strict=True)))
        try:
            return probabilities(frame).reshape(people, len(states))
        except Exception as error:
            raise ModelError(
                f"The black box failed on {listed(parents)}, with values such as "
                f"{listed(frame.row(0))}: {error}"
            ) from error

    return from_rule(nodes, parents, states, rule)
