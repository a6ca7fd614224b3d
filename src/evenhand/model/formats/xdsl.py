"""XDSL, the format of GeNIe and SMILE."""

import re
from collections.abc import Collection
from typing import TYPE_CHECKING
from xml.etree.ElementTree import Element

from evenhand.model.formats import xml_text
from evenhand.model.formats.network import (
    FlatTable,
    by_name,
    check_known,
    flat_numbers,
    tabled_nodes,
    unsupported,
)
from evenhand.model.node import Node, within

if TYPE_CHECKING:
    from evenhand.model.model import Model

_IDENTIFIER = re.compile(r"[A-Za-z][A-Za-z0-9_]*")


def read_xdsl(data: bytes) -> dict[str, Node]:
    root = xml_text.parse(data, "smile")
    elements = by_name((element.get("id", ""), element) for element in root.iterfind("nodes/*"))
    names = _names(root, elements)
    # aGrUM lists the parents backwards, and Evenhand 0.1.0 saved through it.
    by_agrum = any(it.get("app", "").startswith("aGrUM") for it in root.iter("genie"))
    states, tables = {}, {}
    for identifier, element in elements.items():
        name = names[identifier]
        if element.tag not in ("cpt", "deterministic"):
            raise unsupported(name, element.tag)
        if "dynamic" in element.attrib:
            raise unsupported(name, "temporal")
        states[name] = [state.get("id", "") for state in element.iterfind("state")]
        parents = [names.get(parent, parent) for parent in xml_text.words(element, "parents")]
        with within(name):
            numbers = _numbers(element, states[name])
        tables[name] = FlatTable(parents[::-1] if by_agrum else parents, numbers)
    return tabled_nodes(states, tables)


def _names(root: Element, identifiers: Collection[str]) -> dict[str, str]:
    """Each node goes by the name that GeNIe shows, or by its identifier if two names are alike."""
    shown = {
        node.get("id"): " ".join(xml_text.texts(node, "name"))
        for node in root.iterfind("extensions/genie//node")
    }
    names = {identifier: shown.get(identifier) or identifier for identifier in identifiers}
    distinct = len(set(names.values())) == len(names)
    return names if distinct else {identifier: identifier for identifier in identifiers}


def _numbers(element: Element, states: list[str]) -> list[str] | list[float]:
    if element.tag == "cpt":
        return xml_text.words(element, "probabilities")
    results = xml_text.words(element, "resultingstates")
    check_known("state", results, states)
    return [float(state == result) for result in results for state in states]


def write_xdsl(model: "Model") -> str:
    """The text for a model in which every node has a table."""
    identifiers = _identifiers(model.nodes)
    root = Element("smile", version="1.0", id="network", numsamples="10000")
    nodes, extensions = xml_text.add(root, "nodes"), xml_text.add(root, "extensions")
    genie = xml_text.add(extensions, "genie", version="1.0", app="Evenhand", name="network")
    # SMILE needs each node to come after its parents.
    for place, name in enumerate(model.graph.order):
        node, cpt = model.nodes[name], xml_text.add(nodes, "cpt", id=identifiers[name])
        for state in node.states:
            xml_text.add(cpt, "state", id=state)
        if node.parents:
            xml_text.add(cpt, "parents", " ".join(identifiers[it] for it in node.parents))
        xml_text.add(cpt, "probabilities", " ".join(flat_numbers(node)))
        _add_box(xml_text.add(genie, "node", id=identifiers[name]), name, place)
    return xml_text.written(root)


def _identifiers(names: Collection[str]) -> dict[str, str]:
    """The names themselves if SMILE allows them all as identifiers, or else numbered ones."""
    allowed = all(map(_IDENTIFIER.fullmatch, names))
    return {name: name if allowed else f"node_{place}" for place, name in enumerate(names)}


def _add_box(node: Element, name: str, place: int) -> None:
    """How GeNIe shows a node: on a grid, five to a row."""
    top, left = 20 + place // 5 * 100, 20 + place % 5 * 160
    xml_text.add(node, "name", name)
    xml_text.add(node, "interior", color="e5f6f7")
    xml_text.add(node, "outline", color="000080")
    xml_text.add(node, "font", color="000000", name="Arial", size="8")
    xml_text.add(node, "position", f"{left} {top} {left + 120} {top + 50}")
