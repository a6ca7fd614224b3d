"""A decision by Bayes's rule and a standard of proof."""

import math
from collections.abc import Collection, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Annotated

import numpy as np
from pydantic import Field

from evenhand.arrays import Floats, divide
from evenhand.condition import parse_condition
from evenhand.errors import LimitError, ModelError
from evenhand.model.checked import Checked, Labels, Number
from evenhand.model.mechanisms import binary
from evenhand.model.node import (
    NO_YES,
    ROUNDING,
    Node,
    Nodes,
    Values,
    ancestors,
    check_labels,
    constraints,
    from_rule,
    settle,
    states_of,
)
from evenhand.model.probabilities import joint_or_simulated
from evenhand.model.simulation import log_density

MAX_UNSEEN_STATES = 1_000


@dataclass(frozen=True)
class FactFinder(Checked):
    """Yes where the probability of the fact, given the admitted evidence, exceeds the standard.

    The fact-finder knows the population as the model describes it, with whatever is given, and
    nothing of an intervention.
    """

    fact_finder: str
    """The fact to be found: `guilty`, or `culprit = Steve`."""
    _: KW_ONLY
    evidence: Labels
    standard: Annotated[Number, Field(gt=0, lt=1)] = 0.5

    def reads(self, names: Collection[str]) -> tuple[str, ...]:
        check_labels(self.evidence, "piece of evidence")
        fact = parse_condition(self.fact_finder, names, "node").name
        if fact in self.evidence:
            raise ModelError(f"{fact!r} is the fact to be found, so it cannot be evidence.")
        return (*self.evidence, fact)

    def bind(self, nodes: Nodes) -> Node:
        fact = parse_condition(self.fact_finder, nodes, "node")
        numbers = [name for name in self.evidence if not nodes[name].states]
        seen = [name for name in self.evidence if nodes[name].states]
        causes = (parent for name in numbers for parent in nodes[name].parents)
        unseen = [name for name in dict.fromkeys([fact.name, *causes]) if name not in self.evidence]
        states_of(nodes, fact.name)
        _check_numbers(nodes, numbers, seen + unseen)
        if math.prod(len(nodes[name].states) for name in unseen) > MAX_UNSEEN_STATES:
            raise LimitError(
                f"The evidence's unseen causes may have {MAX_UNSEEN_STATES:,} joint states."
            )
        prior = joint_or_simulated(nodes, seen + unseen)[0]
        true = settle(fact, nodes[fact.name])[1](np.arange(prior.shape[len(seen)]))

        def rule(values: Sequence[Values], people: int) -> Floats:
            known = dict(zip(self.evidence, values, strict=True))
            log_weights = np.full((2, people), -np.inf)
            for unseen_states in np.ndindex(prior.shape[len(seen) :]):
                known |= {n: np.full(people, s) for n, s in zip(unseen, unseen_states, strict=True)}
                with np.errstate(divide="ignore"):
                    weight = np.log(prior[tuple(known[name] for name in seen + unseen)])
                for name in numbers:
                    law = nodes[name].law([known[p] for p in nodes[name].parents], people)
                    weight = weight + log_density(name, law, known[name])
                side = int(true[unseen_states[0]])
                log_weights[side] = np.logaddexp(log_weights[side], weight)
            # Evidence that cannot occur, except by an intervention, proves nothing.
            weights = np.exp(log_weights - np.maximum(log_weights.max(axis=0), -1e300))
            return binary(divide(weights[1], weights.sum(axis=0), 0.0) > self.standard + ROUNDING)

        return from_rule(nodes, self.evidence, NO_YES, rule)


def _check_numbers(nodes: Nodes, numbers: Sequence[str], others: Sequence[str]) -> None:
    """Bayes's rule is a finite sum only where a number's causes are states or admitted too."""
    upstream = {name for name in others if not nodes[name].states}
    upstream |= set(numbers).intersection(ancestors(nodes, [*others, *constraints(nodes)]))
    if upstream:
        raise ModelError(
            f"a fact-finder cannot weigh evidence that hangs on the number {min(upstream)!r}. "
            "Admit a threshold on the evidence instead."
        )
