"""Whether the verdict holds under other graphs."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import combinations

from evenhand.api.answer import Answer, answer, as_rival, read_for
from evenhand.api.inquiry import Inquiry
from evenhand.errors import LimitError
from evenhand.estimate.study import Study
from evenhand.graph.adjustment import Adjustment
from evenhand.graph.graph import Graph
from evenhand.graph.plan import Plan
from evenhand.graph.roles import Roles
from evenhand.progress import track
from evenhand.schema.audit import Error, Rival, Rivals

MAX_GRAPHS = 64
MOST_SWAPS = 20


@dataclass(frozen=True)
class _Variant:
    name: str
    causes: Graph | Roles
    claims: frozenset[str]
    """What it says, in the terms in which variants differ."""


def compare_rivals(
    inquiry: Inquiry, first: Answer, study: Study, reference: int
) -> tuple[Answer, Rivals | None]:
    """Audit under each graph. An explained audit by roles tries each confounder as a predictor.

    A verdict that turns on a graph which the user doubts is no verdict. Roles are only flagged.
    """
    roles, standard = inquiry.design.roles, inquiry.request.standard()
    variants = list(
        _swaps(roles) if roles and inquiry.request.explain else _graphs(inquiry.design.graphs)
    )
    if len(variants) < 2:
        return first, None
    answers = {_method(first.plan): first}
    audits = []
    for variant in track(variants, "Trying the other graphs"):
        plan = inquiry.plan_for(variant.causes)
        if _method(plan) not in answers:
            answers[_method(plan)] = answer(read_for(inquiry, plan), plan, standard, reference)
        audits.append(as_rival(variant.name, answers[_method(plan)], study, standard, reference))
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
        _statement(audits, deciding, bool(roles), standard.errors[0]),
        not differences,
        tuple(deciding),
        tuple(audits),
    )
    if roles:
        return first, rivals
    judgement = first.judgement.doubting(
        "the other graphs disagree",
        lambda pair: all(other.judgement.agrees_on(pair) for other in answers.values()),
    )
    if not rivals.agree:
        judgement = replace(judgement, reason=rivals.statement)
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


def _statement(audits: list[Rival], deciding: list[str], from_roles: bool, error: Error) -> str:
    if not deciding:
        where = (
            "with any one confounder read as a predictor"
            if from_roles
            else f"in all {len(audits)} graphs"
        )
        said = f"The verdict is {audits[0].verdict} {where}."
    elif from_roles:
        said = f"The verdict changes if the group in fact influences {' or '.join(deciding)}."
    else:
        said = f"The verdict differs between the graphs, and turns on {', '.join(deciding)}."
    gaps = max(
        zip(*([gap for gap in audit.gaps if gap.error == error] for audit in audits), strict=True),
        key=lambda gaps: max(max(gap.low or 0, -(gap.high or 0)) for gap in gaps),
    )
    ends = [
        end
        for gap in gaps
        for end in ((gap.low, gap.high) if gap.estimate is None else (gap.estimate,))
    ]
    low, high = (100 * pick(end for end in ends if end is not None) for pick in (min, max))
    gap = gaps[0]
    return (
        f"{said} The {gap.error.replace('_', '-')} gap of {gap.group} against {gap.reference} "
        f"ranges from {low:+.1f} to {high:+.1f} points."
    )
