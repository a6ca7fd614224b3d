"""Opening and saving a model in the format that the file's name asks for."""

import os
from collections.abc import Iterable

from evenhand.errors import FileError, LimitError, ModelError, listed
from evenhand.files import PathLike, read_text, write_text
from evenhand.model import SUFFIXES, YAML_SUFFIXES, model_suffix
from evenhand.model.formats.bif import read_bif, write_bif
from evenhand.model.formats.network import MAX_NETWORK_CHARACTERS
from evenhand.model.formats.xdsl import read_xdsl, write_xdsl
from evenhand.model.formats.xml_text import read_bytes
from evenhand.model.formats.xmlbif import read_xmlbif, write_xmlbif
from evenhand.model.model import Model


def load_model(path: PathLike) -> Model:
    """Open a model file.

    Parameters
    ----------
    path : str or path
        YAML, BIF, XDSL, NET or XMLBIF, as its name says. It may be gzipped.

    Returns
    -------
    Model

    Examples
    --------
    >>> import evenhand as eh
    >>> eh.load_model("court.yaml").query("convicted", do=["race", "guilty"])  # doctest: +SKIP
    """
    suffix = _suffix(path)
    if suffix in YAML_SUFFIXES:
        from evenhand.model.formats.yaml_file import MAX_YAML_CHARACTERS, read_yaml

        return read_yaml(read_text(path, MAX_YAML_CHARACTERS), path)
    if suffix == ".bif":
        return read_bif(read_text(path, MAX_NETWORK_CHARACTERS), path)
    try:
        if suffix == ".net":
            from evenhand.model.formats.net import read_net

            return Model(read_net(read_text(path, MAX_NETWORK_CHARACTERS)), path=path)
        read = read_xdsl if suffix == ".xdsl" else read_xmlbif
        return Model(read(read_bytes(path, MAX_NETWORK_CHARACTERS)), path=path)
    except ModelError as error:
        raise ModelError(f"{path}: {error}") from None


def save_model(model: Model, path: PathLike, inputs: Iterable[PathLike]) -> None:
    suffix = _suffix(path)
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


def _network_text(model: Model, suffix: str) -> str:
    if suffix == ".net":
        from evenhand.model.formats.net import write_net

        return write_net(model)
    return {".bif": write_bif, ".xdsl": write_xdsl}.get(suffix, write_xmlbif)(model)


def _suffix(path: PathLike) -> str:
    suffix = model_suffix(path) if isinstance(path, str | os.PathLike) else None
    if suffix is None:
        raise FileError(
            f"The name of a model file ends in {listed(SUFFIXES)}: {path!s:.200} does not."
        )
    return suffix
