"""Whether the verdict holds under other graphs."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import combinations

from evenhand.audits.answer import Answer, answer
from evenhand.audits.problem import Problem
from evenhand.errors import LimitError
from evenhand.estimate.solution import Target
from evenhand.graph.adjustment import Adjustment
from evenhand.graph.graph import Graph
from evenhand.graph.plan import Plan
from evenhand.graph.roles import Roles
from evenhand.inference import findings as f
from evenhand.progress import track
from evenhand.schema.audit import Rivals

MAX_GRAPHS = 64
MOST_SWAPS = 20


@dataclass(frozen=True)
class _Variant:
    name: str
    causes: Graph | Roles
    claims: frozenset[str]
    """What it says, in the terms in which variants differ."""


def compare_rivals(problem: Problem, first: Answer, target: Target) -> tuple[Answer, Rivals | None]:
    """Audit under each graph. An explained audit by roles tries each confounder as a predictor.

    A verdict that turns on a graph which the user doubts is no verdict. Roles are only flagged.
    """
    spec, roles = problem.spec, problem.spec.roles
    variants = list(_swaps(roles) if roles and spec.explain else _graphs(spec.graphs))
    if len(variants) < 2:
        return first, None
    answers = {_method(first.plan): first}
    audits = []
    for variant in track(variants, "Trying the other graphs"):
        plan = problem.plan_for(variant.causes)
        if _method(plan) not in answers:
            answers[_method(plan)] = answer(problem.study_for(plan), plan, target, spec.standard())
        audits.append(answers[_method(plan)].as_rival(variant.name))
    differences = [
        one.claims ^ other.claims
        for (one, its), (other, theirs) in combinations(zip(variants, audits, strict=True), 2)
        if its.verdict != theirs.verdict
    ]
    fewest = min(map(len, differences), default=0)
    deciding = sorted(
        {claim for claims in differences if len(claims) == fewest for claim in claims}
    )
    rivals = Rivals(
        "",
        not differences,
        tuple(deciding),
        tuple(audits),
    )
    if roles:
        return first, rivals
    judgement = first.judgement.doubting(
        f.Doubt("rival graphs"),
        lambda pair: all(other.judgement.agrees_on(pair) for other in answers.values()),
    )
    if not rivals.agree:
        judgement = replace(judgement, reason=f.RivalsDisagree())
    return replace(first, judgement=judgement), rivals


def _method(plan: Plan) -> object:
    """Equal for plans that come to the same estimate."""
    route = plan.route if isinstance(plan.route, Adjustment) else plan.graph
    return route, plan.sceptical and _method(plan.sceptical)


def _graphs(graphs: tuple[Graph, ...]) -> Iterator[_Variant]:
    if sum(2 ** len(graph.doubtful) for graph in graphs) > MAX_GRAPHS:
        raise LimitError(
            f"The graphs and their doubtful arrows make more than {MAX_GRAPHS} rivals. "
            "Mark at most six arrows as doubtful."
        )
    for number, graph in enumerate(graphs, start=1):
        for count in range(len(graph.doubtful) + 1):
            for dropped in combinations(graph.doubtful, count):
                arrows = tuple(edge for edge in graph.arrows if edge not in dropped)
                hidden = tuple(edge for edge in graph.hidden if edge not in dropped)
                variant = replace(graph, arrows=arrows, hidden=hidden, doubtful=())
                without = ", ".join(sorted(_claims(graph) - _claims(variant)))
                name = f"graph {number}" if len(graphs) > 1 else "the graph"
                yield _Variant(
                    f"{name} without {without}" if dropped else name, variant, _claims(variant)
                )


def _claims(graph: Graph) -> frozenset[str]:
    return frozenset(
        [f"{tail} -> {head}" for tail, head in graph.arrows]
        + [" <-> ".join(sorted(pair)) for pair in graph.hidden]
        + [f"{node} [latent]" for node in graph.latent]
        + [f"{node} [selected]" for node in graph.selected]
    )


def _swaps(roles: Roles) -> Iterator[_Variant]:
    yield _Variant("the roles as given", roles, frozenset())
    for name in roles.confounders[:MOST_SWAPS]:
        confounders = tuple(other for other in roles.confounders if other != name)
        swapped = Roles(roles.evidence, confounders, (name, *roles.predictors))
        yield _Variant(f"{name} as a predictor", swapped, frozenset([name]))
