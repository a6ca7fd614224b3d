"""XML in and out. A file is read as bytes, since it declares its own encoding."""

from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from evenhand.errors import ModelError


def parse(data: bytes, root_tag: str) -> Element:
    """The document, with tags and attributes' names in lower case and without namespaces."""
    try:
        root = ElementTree.fromstring(data.lstrip())
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise ModelError(f"this is not XML in the encoding that it declares: {error}.") from None
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2].lower()
        element.attrib = {key.lower(): value for key, value in element.attrib.items()}
    if root.tag != root_tag:
        raise ModelError(f"expected <{root_tag}> around the network, but found <{root.tag:.60}>.")
    return root


def texts(element: Element, tag: str) -> list[str]:
    """The text of each child with this tag."""
    return [(child.text or "").strip() for child in element.findall(tag)]


def words(element: Element, tag: str) -> list[str]:
    return " ".join(texts(element, tag)).split()


def add(parent: Element, tag: str, text: str | None = None, **attributes: str) -> Element:
    child = ElementTree.SubElement(parent, tag, {**attributes})
    child.text = text
    return child


def written(root: Element) -> str:
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{ElementTree.tostring(root, "unicode")}\n'
