"""Saving a model in the format that the file's name asks for."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from evenhand.errors import LimitError, ModelError, listed
from evenhand.files import PathLike, write_text
from evenhand.model import YAML_SUFFIXES, required_suffix
from evenhand.model.formats.bif import write_bif
from evenhand.model.formats.network import MAX_NETWORK_CHARACTERS
from evenhand.model.formats.xdsl import write_xdsl
from evenhand.model.formats.xmlbif import write_xmlbif

if TYPE_CHECKING:
    from evenhand.model.model import Model


def save_model(model: "Model", path: PathLike, inputs: Iterable[PathLike]) -> None:
    suffix = required_suffix(path)
    if suffix in YAML_SUFFIXES:
        from evenhand.model.formats.yaml_file import write_yaml

        text = write_yaml(model)
    elif ruled := [name for name, node in model.nodes.items() if node.table is None]:
        raise ModelError(
            f"A {suffix} file holds only probability tables, and there is none for "
            f"{listed(ruled)}. Save the model as .yaml."
        )
    elif len(text := _network_text(model, suffix)) > MAX_NETWORK_CHARACTERS:
        raise LimitError(
            f"A {suffix} file may have {MAX_NETWORK_CHARACTERS:,} characters; this has more."
        )
    write_text(path, text, inputs)


def _network_text(model: "Model", suffix: str) -> str:
    if suffix == ".net":
        from evenhand.model.formats.net import write_net

        return write_net(model)
    return {".bif": write_bif, ".xdsl": write_xdsl}.get(suffix, write_xmlbif)(model)
