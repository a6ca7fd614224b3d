"""Roles in place of a graph: what they stand for, and what they assume."""

from collections import Counter
from dataclasses import dataclass
from itertools import product

from evenhand.errors import OptionError
from evenhand.graph.graph import Graph, Question


@dataclass(frozen=True)
class Roles:
    evidence: str
    confounders: tuple[str, ...] = ()
    predictors: tuple[str, ...] = ()

    def graph(self, question: Question) -> Graph:
        """Every arrow that the roles allow, but for those among covariates of one role."""
        self._check(question)
        group, decision = question.group, question.decision
        effects = (*question.causes[1:], decision)
        arrows = [
            *product(self.confounders, (group, *self.predictors, *effects)),
            *product([group], (*self.predictors, *effects)),
            *product(self.predictors, effects),
        ]
        if self.evidence == "diagnostic":
            arrows.append((effects[0], decision))
        return Graph((*self.confounders, group, *self.predictors), tuple(arrows))

    def _check(self, question: Question) -> None:
        if self.evidence not in ("diagnostic", "predictive"):
            raise OptionError(
                f"`evidence` is diagnostic or predictive, not {self.evidence!r}. It is diagnostic "
                "where the decision rests, even in part, on something that the outcome causes."
            )
        if self.evidence == "diagnostic" and question.outcome is None:
            raise OptionError(
                "Diagnostic evidence needs an outcome: name the column with the fact."
            )
        named = Counter([*question.causes, question.decision, *self.confounders, *self.predictors])
        for name, times in named.items():
            if times > 1:
                raise OptionError(f"{name!r} is given more than one role. Keep the one that fits.")
