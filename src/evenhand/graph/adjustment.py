"""Sequential adjustment for one or two interventions (Pearl and Robins 1995)."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from itertools import permutations

from evenhand.graph.graph import Graph
from evenhand.graph.paths import ancestry, offspring, separated


@dataclass(frozen=True)
class Stage:
    cause: str
    covariates: tuple[str, ...]
    """What closes the back doors of `cause`, beyond the stages before."""


@dataclass(frozen=True)
class Adjustment:
    target: str
    stages: tuple[Stage, ...]

    @property
    def variables(self) -> tuple[str, ...]:
        """Covariates and causes, in the order in which they are conditioned on."""
        return tuple(node for stage in self.stages for node in (*stage.covariates, stage.cause))

    def confounded_late(self, cause: str) -> bool:
        """Whether some confounder of `cause` may itself respond to an earlier intervention.

        Who is treated then depends on values that the intervention would have changed, so no
        effect among the treated is identified.
        """
        return any(stage.cause == cause and stage.covariates for stage in self.stages[1:])

    def __str__(self) -> str:
        def factor(nodes: Sequence[str], given: Sequence[str]) -> str:
            return f"P({', '.join(nodes)}{' | ' if given else ''}{', '.join(given)})"

        terms: list[str] = []
        history: list[str] = []
        for stage in self.stages:
            if stage.covariates:
                terms += [f"sum[{', '.join(stage.covariates)}]", factor(stage.covariates, history)]
            history += [*stage.covariates, stage.cause]
        return " ".join([*terms, factor([self.target], history)])


def find_adjustment(
    graph: Graph, causes: Sequence[str], target: str, available: Collection[str]
) -> Adjustment | None:
    """A minimal adjustment for P(target | do(causes)) that selection leaves intact."""
    for order in permutations(causes):
        if len(order) == 2 and graph.path(order[1], order[0]):
            continue
        search = _Search(graph, order, target)
        for sets in search.candidates(set(available) - {target, *causes}):
            if not search.closes_back_doors(sets):
                continue
            # Dropping remote causes first keeps those near the target, which lower the variance.
            for dropping in (graph.order, graph.order[::-1]):
                found = search.minimal(sets, dropping)
                if _survives_selection(graph, found):
                    return found
    return None


class _Search:
    def __init__(self, graph: Graph, causes: Sequence[str], target: str) -> None:
        self.graph, self.causes, self.target = graph, causes, target
        self.back_doors = [
            graph.cut(into=causes[place + 1 :], out_of=[cause])
            for place, cause in enumerate(causes)
        ]

    def candidates(self, available: set[str]) -> Iterable[list[set[str]]]:
        """First the target's own causes; then those of the interventions as well."""
        affected = [
            offspring(self.graph.dag, self.causes[place:]) for place in range(len(self.causes))
        ]
        own = ancestry(self.graph.cut(into=self.causes), [self.target])
        yield [(own & available) - nodes for nodes in affected]
        yield [
            (ancestry(dag, [self.target, *self.causes[: place + 1]]) & available) - affected[place]
            for place, dag in enumerate(self.back_doors)
        ]

    def closes_back_doors(self, sets: list[set[str]]) -> bool:
        """Each set holds all the covariates up to its stage."""
        return all(
            separated(
                dag, [self.target], [self.causes[place]], sets[place].union(self.causes[:place])
            )
            for place, dag in enumerate(self.back_doors)
        )

    def minimal(self, sets: list[set[str]], dropping: Sequence[str]) -> Adjustment:
        dag = self.graph.dag
        for node in dropping:
            if not any(node in held for held in sets):
                continue
            confounds = dag.has_edge(node, self.target) and any(
                dag.has_edge(node, c) for c in self.causes
            )
            fewer = [held - {node} for held in sets]
            if not confounds and self.closes_back_doors(fewer):
                sets = fewer
        stages = (
            Stage(cause, tuple(node for node in self.graph.nodes if node in held - before))
            for cause, held, before in zip(self.causes, sets, [set(), *sets], strict=False)
        )
        return Adjustment(self.target, tuple(stages))


def _survives_selection(graph: Graph, adjustment: Adjustment) -> bool:
    """Whether every factor of the formula is the same among the selected as among everyone."""
    if not graph.selected:
        return True
    history: list[str] = []
    for stage in adjustment.stages:
        if not separated(graph.dag, stage.covariates, graph.selected, history):
            return False
        history += [*stage.covariates, stage.cause]
    return separated(graph.dag, [adjustment.target], graph.selected, history)
