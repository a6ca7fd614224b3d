"""Opening a model in the format that the file's name asks for."""

from collections.abc import Iterator
from contextlib import contextmanager

from evenhand.errors import ModelError
from evenhand.files import PathLike, read_bytes, read_text
from evenhand.model import YAML_SUFFIXES, required_suffix
from evenhand.model.formats.bif import read_bif
from evenhand.model.formats.network import MAX_NETWORK_CHARACTERS
from evenhand.model.formats.xdsl import read_xdsl
from evenhand.model.formats.xmlbif import read_xmlbif
from evenhand.model.model import Model
from evenhand.model.node import LineError, PlacedError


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
    suffix = required_suffix(path)
    if suffix in YAML_SUFFIXES:
        from evenhand.model.formats.yaml_file import MAX_YAML_CHARACTERS

        return read_yaml(read_text(path, MAX_YAML_CHARACTERS), path)
    with _faults_in(path):
        if suffix == ".bif":
            nodes = read_bif(read_text(path, MAX_NETWORK_CHARACTERS))
        elif suffix == ".net":
            from evenhand.model.formats.net import read_net

            nodes = read_net(read_text(path, MAX_NETWORK_CHARACTERS))
        else:
            read = read_xdsl if suffix == ".xdsl" else read_xmlbif
            nodes = read(read_bytes(path, MAX_NETWORK_CHARACTERS))
        return Model(nodes, path=path)


def read_yaml(text: str, path: PathLike | None = None) -> Model:
    """The model in the text of one of Evenhand's own files."""
    from evenhand.model.formats import yaml_file, yaml_text

    with _faults_in(path or "The model"):
        document = yaml_text.parse(text)
        try:
            nodes, structures, about = yaml_file.read_parts(document.content)
            return Model(nodes, structures=structures, about=about, path=path)
        except PlacedError as error:
            where = f"in {' > '.join(error.place)}: " if error.place else ""
            raise LineError(where + error.problem, document.line(error.place)) from None


@contextmanager
def _faults_in(source: PathLike) -> Iterator[None]:
    """Name the file in any fault inside the block, and the line if it is known."""
    try:
        yield
    except LineError as error:
        raise ModelError(f"{source}, line {error.line}: {error}") from None
    except ModelError as error:
        raise ModelError(f"{source}: {error}") from None
