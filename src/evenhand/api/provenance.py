"""What it takes to repeat a run."""

import platform
import shlex
from collections.abc import Iterator, Mapping
from pathlib import PurePath

from evenhand.schema.audit import Provenance

_LIBRARIES = ("evenhand", "numpy", "scipy", "polars", "narwhals", "networkx")


def command_line(command: str, source: str, options: Mapping[str, object]) -> str:
    """The command that does what these keywords did. An object from Python is only described."""
    words = ["evenhand", command, source]
    for name, value in options.items():
        flag = f"--{name.replace('_', '-')}"
        if value is True:
            words.append(flag)
        elif value is not None and value is not False:
            words += [word for text in _texts(name, value) for word in (flag, text)]
    return shlex.join(words)


def _texts(name: str, value: object) -> Iterator[str]:
    if isinstance(value, Mapping):
        yield ",".join(f"{key}={state}" for key, state in value.items())
    elif not isinstance(value, tuple):
        yield str(value) if isinstance(value, str | int | float | PurePath) else f"<{value!r}>"
    elif name == "graph":
        yield from ("; ".join(str(graph).splitlines()) for graph in value)
    elif value or name == "objectionable":
        items = (" -> ".join(item) if isinstance(item, tuple) else str(item) for item in value)
        yield ",".join(f'"{item}"' if "," in item else item for item in items)


def provenance(command: str, seed: int, data_sha256: str | None) -> Provenance:
    from importlib.metadata import version

    versions = {"python": platform.python_version()} | {name: version(name) for name in _LIBRARIES}
    return Provenance(command, seed, versions, data_sha256)
