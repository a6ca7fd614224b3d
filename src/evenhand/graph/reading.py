"""Read a causal graph from wherever the user has it."""

import os
import re
from typing import TYPE_CHECKING, Any

from evenhand.errors import FileError, GraphError, LimitError, listed
from evenhand.files import read_text
from evenhand.graph.graph import Graph
from evenhand.graph.sketch import UNDIRECTED, AttributedGraph

if TYPE_CHECKING:
    import networkx as nx

MAX_GRAPH_CHARACTERS = 1_000_000

_ARROW = r"->|<-|[→←↔]"
_SYNTAX = re.compile(_ARROW + r"|--|[{\[;\n]")
_FILE_NAME = re.compile(rf"(?!.*({_ARROW})).*\.(txt|dag|dagitty|dot|gv|gml|gz)\s*", re.IGNORECASE)
_GML = re.compile(r"(\s*+(#|Creator |Version ).*+)*+\s*+graph\s*+\[\s*+\w++\s*+[^\],=]")


def read_graph(source: object) -> Graph:
    """Read a causal graph.

    Parameters
    ----------
    source : str, path, Graph or networkx graph
        As text or in a file: arrows such as "a -> b; b <-> c", dagitty's `dag { }`, DOT or GML.

    Returns
    -------
    Graph

    Examples
    --------
    >>> import evenhand as eh
    >>> eh.read_graph("race -> witness -> convicted").arrows
    (('race', 'witness'), ('witness', 'convicted'))
    """
    if isinstance(source, Graph):
        return source
    if not isinstance(source, str | os.PathLike):
        from networkx import Graph as Network

        if isinstance(source, Network):
            return _from_networkx(source, labels={})
        raise GraphError(
            "A graph is a path, a networkx DiGraph or text such as 'race -> decision', "
            f"not a {type(source).__name__}."
        )
    # Unlike pathlib, these take text that is no valid path without raising.
    path = os.path.expanduser(source)  # noqa: PTH111
    if os.path.exists(path):  # noqa: PTH110
        return _from_text(read_text(path, MAX_GRAPH_CHARACTERS))
    if isinstance(source, str) and not _names_a_file(source):
        return _from_text(source.removeprefix("\ufeff"))
    raise FileError(
        f"There is no graph file {str(source)[:200]!r}. "
        "Give a file's path, or the arrows themselves, such as 'race -> decision'."
    )


def _names_a_file(text: str) -> bool:
    return bool(text.strip() and (not _SYNTAX.search(text) or _FILE_NAME.fullmatch(text)))


def _from_text(text: str) -> Graph:
    if len(text) > MAX_GRAPH_CHARACTERS:
        raise LimitError(f"A graph's text may have {MAX_GRAPH_CHARACTERS:,} characters.")
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    if _GML.match(text):
        return _from_gml(text)
    from evenhand.graph.syntax import parse

    return parse(text)


def _from_gml(text: str) -> Graph:
    import networkx as nx

    try:
        network = nx.parse_gml(text, label="id")
    except RecursionError:
        raise LimitError("The GML graph's brackets are nested too deeply.") from None
    except (nx.NetworkXError, AttributeError, LookupError, TypeError, ValueError) as error:
        # networkx checks the tokens, but trips over a node or an edge of the wrong shape.
        cause = re.sub(r"\((\d+), (\d+)\)$", r"line \1, column \2", str(error))
        raise GraphError(f"Cannot read the GML graph: {ascii(cause)[1:-1][:200]}.") from None
    if not network.is_directed():
        raise GraphError("The GML graph is undirected. Add `directed 1` after `graph [`.")
    for *_, attributes in network.edges(data=True):
        if isinstance(graphics := attributes.get("graphics"), dict):
            attributes.setdefault("dir", _drawn_direction(graphics))
    labels = nx.get_node_attributes(network, "label")
    return _from_networkx(network, {str(node): str(label) for node, label in labels.items()})


def _drawn_direction(graphics: dict[str, object]) -> str:
    """DOT's `dir` for a GML edge. GML's own key is `arrow`; yEd has a key for each end."""
    if graphics.keys() & {"sourceArrow", "targetArrow"}:
        back, forward = (
            graphics.get(key, "none") != "none" for key in ("sourceArrow", "targetArrow")
        )
        return ("none", "forward", "back", "both")[forward + 2 * back]
    arrow = str(graphics.get("arrow", "last"))
    return {"last": "forward", "first": "back"}.get(arrow, arrow)


def _from_networkx(network: "nx.Graph[Any]", labels: dict[str, str]) -> Graph:
    if not network.is_directed():
        raise GraphError(f"The networkx graph is undirected: give a DiGraph. {UNDIRECTED}")
    nodes = {str(node): dict(attributes) for node, attributes in network.nodes(data=True)}
    if len(nodes) < len(network):
        raise GraphError(f"Two of the nodes {listed(network)} are written alike. Rename one.")
    # pgmpy's graphs keep their latent nodes apart.
    for node in getattr(network, "latents", ()):
        nodes[str(node)]["latent"] = True
    edges = network.edges(data=True)
    return AttributedGraph(nodes, [(str(a), str(b), marks) for a, b, marks in edges]).graph(labels)
