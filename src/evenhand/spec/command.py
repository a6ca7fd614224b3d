"""A specification as the command, or the Python call, that runs it."""

import math
import shlex
from collections.abc import Iterator, Mapping

from evenhand.condition import join_list
from evenhand.graph.graph import Graph
from evenhand.spec.audit import PYTHON_ONLY, AuditSpec

REPEATED = ("graph", "where", "given")
"""Their items may hold commas, so the option is given once for each."""
UNNAMED = ("TABLE", "MODEL")
"""What stands for a source that is no file."""


def command_line(spec: AuditSpec, source: str) -> str:
    """The Python call instead, where an option is an object that the command cannot take."""
    if spec.objects():
        return python_call("audit", source, spec.changed())
    words = ["evenhand", "audit", source]
    for name, value in spec.changed().items():
        flag = f"--{name.replace('_', '-')}"
        if value is True:
            words.append(flag)
        else:
            words += [word for text in _texts(name, value) for word in (flag, text)]
    return shlex.join(words)


def python_call(function: str, source: str, options: Mapping[str, object]) -> str:
    """An object is a variable of the option's name, which a comment describes."""
    objects = [f"{name} is {_described(options[name])}" for name in PYTHON_ONLY if name in options]
    arguments = [source if source in UNNAMED else repr(source)] + [
        f"{name}={name if name in PYTHON_ONLY else _literal(it)}" for name, it in options.items()
    ]
    return f"evenhand.{function}({', '.join(arguments)})  # {'; '.join(objects)}"


def _described(value: object) -> str:
    # A function's `repr` holds its address, which differs from run to run.
    return " ".join((getattr(value, "__name__", None) or repr(value)).split())


def _literal(value: object) -> str:
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{key!r}: {_literal(it)}" for key, it in value.items()) + "}"
    if isinstance(value, tuple):
        return f"[{', '.join(map(_literal, value))}]"
    if isinstance(value, float) and math.isinf(value):
        return f"float('{value}')"
    return repr(str(value) if isinstance(value, Graph) else value)


def _texts(name: str, value: object) -> Iterator[str]:
    if isinstance(value, Mapping):
        value = tuple(f"{key}={_item(its)}" for key, its in value.items())
    if not isinstance(value, tuple):
        yield str(value)
    elif name in REPEATED:
        yield from ("; ".join(str(item).splitlines()) for item in value)
    else:
        yield join_list(map(_item, value))


def _item(item: object) -> str:
    """An arrow, a range or a name."""
    if not isinstance(item, tuple):
        return str(item)
    return (" -> " if isinstance(item[0], str) else ":").join(map(str, item))
