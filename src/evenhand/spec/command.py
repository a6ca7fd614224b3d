"""A specification as the command that runs it."""

import shlex
from collections.abc import Iterator, Mapping

from evenhand.spec.audit import AuditSpec

REPEATED = ("graph", "where", "given")
"""Their items may hold commas, so the option is given once for each."""


def command_line(spec: AuditSpec, source: str) -> str:
    """An object from Python is only described."""
    words = ["evenhand", "audit", source]
    for name, value in spec.changed().items():
        flag = f"--{name.replace('_', '-')}"
        if value is True:
            words.append(flag)
        else:
            words += [word for text in _texts(name, value) for word in (flag, text)]
    return shlex.join(words)


def _texts(name: str, value: object) -> Iterator[str]:
    if isinstance(value, Mapping):
        value = tuple(f"{key}={_item(its)}" for key, its in value.items())
    if not isinstance(value, tuple):
        # A function's `repr` holds its address, which differs from run to run.
        described = getattr(value, "__name__", None) or " ".join(repr(value).split())
        yield str(value) if isinstance(value, str | int | float) else f"<{described}>"
    elif name in REPEATED:
        yield from ("; ".join(str(item).splitlines()) for item in value)
    else:
        yield ",".join(_quoted(_item(item)) for item in value)


def _item(item: object) -> str:
    """An arrow, a range or a name."""
    if not isinstance(item, tuple):
        return str(item)
    return (" -> " if isinstance(item[0], str) else ":").join(map(str, item))


def _quoted(item: str) -> str:
    return '"{}"'.format(item.replace('"', '""')) if {",", '"'} & set(item) else item
