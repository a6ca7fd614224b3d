"""Options as users pass them, turned into checked values.

Each parser takes the option's name and what was given, which is text if it comes from a file.
"""

import os
from collections.abc import Callable, Iterable, Mapping
from numbers import Integral, Real
from pathlib import Path
from typing import Any, NoReturn

from evenhand.errors import OptionError, unknown
from evenhand.files import expanded
from evenhand.graph.graph import Graph
from evenhand.graph.paths import Arrow

Names = str | Iterable[str]
Arrows = str | Iterable[Arrow]
Parser = Callable[[str, Any], Any]


def refuse(option: str, given: object, wanted: str) -> NoReturn:
    raise OptionError(f"`{option}` {wanted}, not {given!r:.60}.")


def as_given(_: str, given: object) -> object:
    return given


def text(option: str, given: object) -> str:
    if not isinstance(given, str):
        raise OptionError(
            f'`{option}` is text: the name of a column, or a test such as "status = denied". '
            "Add any values of your own to the table first."
        )
    return given


def label(option: str, given: object) -> str:
    """One value of a column, of any type."""
    if isinstance(given, Iterable) and not isinstance(given, str):
        refuse(option, type(given).__name__, "is one label")
    return str(given)


def names(_: str, given: object) -> tuple[str, ...]:
    """One name, or several."""
    if isinstance(given, str) or not isinstance(given, Iterable):
        return () if given is None else (str(given),)
    return tuple(map(str, given))


def conditions(option: str, given: object) -> tuple[str, ...]:
    """One condition, or several."""
    return tuple(text(option, it) for it in _listed(given))


def flag(option: str, given: object) -> bool:
    word = str(given).lower()
    if word not in ("true", "yes", "1", "false", "no", "0"):
        refuse(option, given, "is True or False")
    return word in ("true", "yes", "1")


def number(option: str, given: object) -> float:
    try:
        if isinstance(given, Real | str) and not isinstance(given, bool):
            return float(given)
    except (ValueError, OverflowError):
        pass
    refuse(option, given, "is a number")


def interval(most: float) -> Parser:
    """A number from 0 to `most`, or a range of them: a pair, `0.6:0.9` or `0.6,0.9`."""

    def parse(option: str, given: object) -> tuple[float, float]:
        ends = [number(option, end) for it in names(option, given) for end in it.split(":")]
        if not (1 <= len(ends) <= 2 and 0 <= ends[0] <= ends[-1] <= most):
            refuse(option, given, f"is a number from 0 to {most:g}, or a range such as 0.6,0.9")
        return ends[0], ends[-1]

    return parse


def for_each_group(value: Parser) -> Parser:
    """One value for all the groups, or a mapping from each group to its own."""

    def parse(option: str, given: object) -> object:
        keyed = isinstance(given, Mapping) or any("=" in it for it in names(option, given))
        return (mapping(value, "Black=0.5:0.7,White=0.9") if keyed else value)(option, given)

    return parse


def whole(least: int, most: int) -> Parser:
    def parse(option: str, given: object) -> int:
        digits = str(given) if isinstance(given, Integral | str) else ""
        if not (digits.isdecimal() and len(digits) < 20 and least <= int(digits) <= most):
            refuse(option, given, f"is a whole number from {least} to {most}")
        return int(digits)

    return parse


def choice(*allowed: str) -> Parser:
    def parse(option: str, given: object) -> str:
        if not isinstance(given, str) or (word := given.replace("-", "_")) not in allowed:
            refuse(option, given, f"is {', '.join(allowed[:-1])} or {allowed[-1]}")
        return word

    return parse


def mapping(value: Parser, example: str, keys: Iterable[str] = ()) -> Parser:
    """A mapping, or items of the form `key=value`. Any key will do unless `keys` lists them."""

    def parse(option: str, given: object) -> dict[str, Any]:
        if not isinstance(given, Mapping):
            items = [item.partition("=") for item in names(option, given)]
            if not all(sign for _, sign, _ in items):
                refuse(option, given, f"pairs each name with a value, as in {example}")
            given = {key.strip(): its.strip() for key, _, its in items}
            if len(given) < len(items):
                refuse(option, [*map("".join, items)], "gives each name one value")
        for key in given if keys else ():
            if key not in keys:
                raise OptionError(f"In `{option}`: " + unknown("key", str(key), keys))
        return {str(key): value(option, its) for key, its in given.items()}

    return parse


def arrows(option: str, given: object) -> tuple[Arrow, ...]:
    """Pairs of names, or text such as `race -> income, race -> witness`."""
    items = given.replace(";", ",").split(",") if isinstance(given, str) else given
    pairs = []
    for item in filter(None, items if isinstance(items, Iterable) else [items]):
        ends = (
            [end.strip() for end in item.replace("<->", "->").split("->")]
            if isinstance(item, str)
            else names(option, item)
        )
        if len(ends) != 2:
            refuse(option, item, "lists arrows such as 'race -> income'")
        pairs.append((ends[0], ends[1]))
    return tuple(pairs)


def graphs(_: str, given: object) -> tuple[Graph, ...]:
    """One graph, or a list of rivals."""
    from evenhand.graph.reading import read_graph

    sources = _listed(given)
    if not sources or any(isinstance(source, tuple) for source in sources):
        raise OptionError(
            "`graph` is text such as 'a -> b', a path, a networkx graph, or a list of these."
        )
    return tuple(map(read_graph, sources))


def files_among(given: object) -> list[Path]:
    paths = [expanded(it) for it in _listed(given) if isinstance(it, str | os.PathLike)]
    return list(filter(os.path.isfile, paths))


def _listed(given: object) -> list[object]:
    return list(given) if isinstance(given, list | tuple) else [given]
