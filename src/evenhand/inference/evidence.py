"""The review of the evidence as rows of an audit, as far as the graph gives it."""

from evenhand.graph.evidence import review_evidence
from evenhand.graph.graph import Graph, Question
from evenhand.schema.audit import Evidence


def evidence_rows(graph: Graph, question: Question) -> tuple[Evidence, ...]:
    return tuple(
        Evidence(piece.name, piece.kind, piece.admitted, piece.unmediated_path)
        for piece in review_evidence(graph, question)
    )
