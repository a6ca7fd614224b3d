"""XMLBIF 0.3 (Cozman 1998), as Weka, pgmpy and aGrUM write it."""

from typing import TYPE_CHECKING
from xml.etree.ElementTree import Element

from evenhand.model.formats import xml_text
from evenhand.model.formats.network import (
    FlatTable,
    by_name,
    flat_numbers,
    tabled_nodes,
    unsupported,
)
from evenhand.model.node import Node

if TYPE_CHECKING:
    from evenhand.model.model import Model


def read_xmlbif(data: bytes) -> dict[str, Node]:
    root = xml_text.parse(data, "bif")
    variables = by_name((_name(it, "name"), it) for it in root.iterfind("network/variable"))
    for name, variable in variables.items():
        if (kind := variable.get("type", "nature").lower()) not in ("nature", "chance", "discrete"):
            raise unsupported(name, kind)
    tables = by_name(
        (_name(it, "for"), FlatTable(xml_text.texts(it, "given"), xml_text.words(it, "table")))
        for it in root.iterfind("network/definition")
    )
    states = {name: xml_text.texts(variable, "outcome") for name, variable in variables.items()}
    return tabled_nodes(states, tables)


def _name(element: Element, tag: str) -> str:
    return " ".join(xml_text.texts(element, tag))


def write_xmlbif(model: "Model") -> str:
    """The text for a model in which every node has a table."""
    root = Element("BIF", VERSION="0.3")
    network = xml_text.add(root, "NETWORK")
    xml_text.add(network, "NAME", "network")
    for name, node in model.nodes.items():
        variable = xml_text.add(network, "VARIABLE", TYPE="nature")
        xml_text.add(variable, "NAME", name)
        for state in node.states:
            xml_text.add(variable, "OUTCOME", state)
    for name, node in model.nodes.items():
        definition = xml_text.add(network, "DEFINITION")
        xml_text.add(definition, "FOR", name)
        for parent in node.parents:
            xml_text.add(definition, "GIVEN", parent)
        xml_text.add(definition, "TABLE", " ".join(flat_numbers(node)))
    return xml_text.written(root)
