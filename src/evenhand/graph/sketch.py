"""Nodes and edges with their attributes, as every format gives them, and what those mean."""

import re
import unicodedata
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Literal

from evenhand.errors import GraphError, listed
from evenhand.graph.graph import Graph
from evenhand.graph.paths import Arrow

Attributes = Mapping[str, object]

# With the short forms that dagitty reads.
LATENT = ("latent", "unobserved", "l", "u")
SELECTED = ("selected", "s")
DOUBTFUL = ("doubtful",)

UNDIRECTED = (
    "An audit needs to know which way each influence runs: write a -> b, "
    "or a <-> b for a hidden common cause."
)
# Graphviz's pointed shapes, and the bar of an inhibition. A circle, as in a partial ancestral
# graph, says that the direction is not known.
_ARROWHEAD = re.compile(r"(o?[lr]?(normal|vee|tee)|(half)?open|empty)+")
_TRUTH = dict.fromkeys(["true", "yes", "1", "1.0"], True) | dict.fromkeys(
    ["false", "no", "0", "0.0", ""], False
)


@dataclass
class AttributedGraph:
    """An edge means what Graphviz would draw, given `dir`, `arrowhead`, `arrowtail` and `style`."""

    nodes: dict[str, dict[str, object]] = field(default_factory=dict)
    edges: list[tuple[str, str, Attributes]] = field(default_factory=list)

    def graph(self, labels: Mapping[str, str]) -> Graph:
        """The graph, with some nodes named by their `labels`."""
        names = {node: labels.get(node, node).strip() for node in self.nodes}
        _check_names(list(names.values()))
        marks = {names[node]: attributes for node, attributes in self.nodes.items()}
        selected = tuple(node for node in marks if _marked(marks[node], SELECTED))
        latent = tuple(node for node in marks if _is_latent(marks[node]) and node not in selected)
        arrows, pairs = self._links(names)
        hidden = dict(_with_distinct_keys(pairs, arrows))
        doubtful = dict.fromkeys(
            edge for edge, doubted in (*arrows.items(), *hidden.items()) if doubted
        )
        return Graph(tuple(marks), tuple(arrows), tuple(hidden), latent, selected, tuple(doubtful))

    def _links(self, names: Mapping[str, str]) -> tuple[dict[Arrow, bool], dict[Arrow, bool]]:
        """The arrows and the hidden causes, each with whether it is doubtful."""
        arrows: dict[Arrow, bool] = {}
        pairs: dict[Arrow, bool] = {}
        for tail, head, attributes in self.edges:
            if _is_invisible(attributes):
                continue
            edge = names[tail], names[head]
            direction = _direction(edge, attributes)
            if direction == "both" and tail == head:
                raise GraphError(f"<-> joins {listed(edge[:1])} to itself. Remove that edge.")
            if direction == "back" or (direction == "both" and edge[::-1] in pairs):
                edge = edge[::-1]
            links = pairs if direction == "both" else arrows
            links[edge] = links.get(edge, False) or _marked(attributes, DOUBTFUL)
        return arrows, pairs


def _is_invisible(attributes: Attributes) -> bool:
    """Such an edge is there only to steer the layout."""
    colour = _word(attributes.get("color"))
    return "invis" in _word(attributes.get("style")) or colour in ("transparent", "invis", "none")


def _direction(edge: Arrow, attributes: Attributes) -> Literal["forward", "back", "both"]:
    """Which ends of an edge have an arrowhead. `dir` says which ends get a mark at all."""
    marked = _word(attributes.get("dir")) or "forward"
    if marked not in ("forward", "back", "both", "none"):
        raise GraphError(f"`dir` is forward, back, both or none, not {listed([marked])}.")
    forward = marked in ("forward", "both") and _is_arrowhead(edge, attributes.get("arrowhead"))
    back = marked in ("back", "both") and _is_arrowhead(edge, attributes.get("arrowtail"))
    if not (forward or back):
        raise GraphError(f"The edge between {listed(edge)} is undirected. {UNDIRECTED}")
    return "both" if forward and back else "forward" if forward else "back"


def _is_arrowhead(edge: Arrow, value: object) -> bool:
    shape = _word(value) or "normal"
    if shape != "none" and not _ARROWHEAD.fullmatch(shape):
        raise GraphError(
            f"The edge between {listed(edge)} ends in {listed([shape])}, which is neither an "
            f"arrowhead nor a plain end. {UNDIRECTED}"
        )
    return shape != "none"


def _with_distinct_keys(
    pairs: Mapping[Arrow, bool], arrows: Mapping[Arrow, bool]
) -> Iterator[tuple[Arrow, bool]]:
    """Where only one of `a -> b` and `a <-> b` is doubtful, the second becomes `b <-> a`."""
    for pair, doubted in pairs.items():
        yield (pair if arrows.get(pair, doubted) == doubted else pair[::-1]), doubted


def _check_names(names: list[str]) -> None:
    if not names:
        raise GraphError("The graph is empty. Write its arrows, such as: race -> decision")
    seen = set()
    for name in names:
        if not name or "<->" in name:
            raise GraphError(f"{listed([name])} cannot name a node. Check the graph's quotes.")
        # An accent can be typed in two ways that look the same, and would split one node in two.
        if (composed := unicodedata.normalize("NFC", name)) in seen:
            raise GraphError(
                f"Two nodes of the graph are called {listed([name])}. Rename one or, if they are "
                "one node, copy its name from one place to the other."
            )
        seen.add(composed)


def _is_latent(attributes: Attributes) -> bool:
    observed = _word(attributes.get("observed", ""))
    return _marked(attributes, LATENT) or bool(observed and not _marked(attributes, ("observed",)))


def _marked(attributes: Attributes, marks: tuple[str, ...]) -> bool:
    # A single letter with a value of its own, such as s=40, is about layout.
    given = [mark for mark in marks if attributes.get(mark) is True or len(mark) > 1]
    for mark in given:
        if _word(attributes.get(mark, "")) not in _TRUTH:
            raise GraphError(f"`{mark}` must be yes or no, not {listed([attributes[mark]])}.")
    return any(_TRUTH[_word(attributes.get(mark, ""))] for mark in given)


def _word(value: object) -> str:
    """networkx keeps the quotes of a value that it read from DOT."""
    return "" if value is None else str(value).strip('" ').lower()
