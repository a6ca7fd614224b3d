"""Whether the verdict holds under other graphs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations

from evenhand.audits.answer import Answer
from evenhand.audits.readings import Reader, Reading
from evenhand.audits.turns import other_roles
from evenhand.condition import JOINER
from evenhand.errors import LimitError
from evenhand.graph.graph import Graph
from evenhand.inference import findings as f
from evenhand.inference.verdict import Judgement
from evenhand.progress import track
from evenhand.schema.audit import Rivals, Turn, Verdict

MAX_GRAPHS = 64


@dataclass(frozen=True, eq=False)
class _Variant:
    name: str
    graph: Graph
    claims: frozenset[str]
    """What it says, in the terms in which variants differ."""


def compare_rivals(reader: Reader) -> tuple[Answer, Rivals | None, tuple[Turn, ...]]:
    """Audit under each graph, or under other roles.

    A verdict that turns on a graph which the user doubts is no verdict. Roles are only flagged.
    """
    spec, first = reader.problem.spec, reader.given.answer
    if spec.roles:
        turns, rivals = other_roles(reader, spec.roles)
        return first, rivals, turns
    variants = list(_graphs(spec.graphs))
    if len(variants) < 2:
        return first, None, ()
    readings = {it: reader.under(it.graph) for it in track(variants, "Trying the other graphs")}
    differences = [
        one.claims ^ other.claims
        for one, other in combinations(variants, 2)
        if readings[one].verdict != readings[other].verdict
    ]
    fewest = min(map(len, differences), default=0)
    deciding = {claim for claims in differences if len(claims) == fewest for claim in claims}
    audits = tuple(readings[it].as_rival(it.name) for it in variants)
    judgement = upheld(first, [it.answer for it in readings.values()])
    if differences:
        judgement = replace(judgement, reason=f.RivalsDisagree())
    known = {reader.given.verdict, reader.disclosure.judged(judgement).verdict}
    return (
        replace(first, judgement=judgement),
        Rivals("", not differences, tuple(sorted(deciding)), audits),
        tuple(_turns(readings, variants[0].claims, known)),
    )


def rival_graphs(graphs: tuple[Graph, ...]) -> list[Graph]:
    """Every graph that the user thinks possible, but for the first as it is drawn."""
    return [variant.graph for variant in _graphs(graphs)][1:]


def upheld(first: Answer, rivals: Sequence[Answer]) -> Judgement:
    """With every pair left open on which a rival disagrees."""
    return first.judgement.doubting(
        f.Doubt("rival graphs"), lambda pair: all(it.judgement.agrees_on(pair) for it in rivals)
    )


def _turns(
    readings: dict[_Variant, Reading], claims: frozenset[str], known: set[Verdict]
) -> Iterator[Turn]:
    """The least changes to the first graph's `claims` that lead to each verdict not yet `known`."""
    changes = {it.claims ^ claims: reading for it, reading in readings.items()}
    for change, reading in changes.items():
        smaller = {it.verdict for other, it in changes.items() if other < change}
        if reading.verdict not in known | smaller:
            yield reading.as_turn("arrow", JOINER.join(sorted(change)))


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
