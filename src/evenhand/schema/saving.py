"""Audits and policies to and from their files."""

import json
import math
from collections.abc import Callable, Iterable
from dataclasses import fields, is_dataclass
from functools import cache
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

from evenhand.errors import FileError, GraphError, OptionError
from evenhand.files import PathLike, check_destination, read_text, write_text
from evenhand.schema.audit import ERRORS, Findings

if TYPE_CHECKING:
    from evenhand.schema.policy import SavedPolicy

MAX_AUDIT_CHARACTERS = 256_000_000
MAX_POLICY_CHARACTERS = 4_000_000

Record = TypeVar("Record", Findings, "SavedPolicy")


class Result(Protocol):
    def to_json(self) -> str: ...
    def to_html(self) -> str: ...


def save(result: Result, path: PathLike, inputs: Iterable[PathLike]) -> None:
    """Write its page or its JSON, as the name ends, and never over one of `inputs`."""
    check_saving(path, inputs)
    text = result.to_json() if Path(path).suffix.lower() == ".json" else result.to_html()
    write_text(path, text + "\n", inputs)


def check_saving(path: PathLike, inputs: Iterable[PathLike]) -> None:
    """Refuse now, before any long work, what `save` would refuse."""
    check_destination(path, inputs)
    if Path(path).suffix.lower() not in (".html", ".htm", ".json"):
        raise OptionError(f"Cannot tell what to write to {path}. End it in .html or .json.")


def to_plain(record: object, kind: type = Findings) -> dict[str, Any]:
    """The fields of `kind` in JSON's own types. A number that is not finite becomes None."""
    return {name: plain(getattr(record, name)) for name in field_names(kind)}


def plain(value: Any) -> Any:
    if value is None or type(value) in (str, int, bool):
        return value
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    if isinstance(value, tuple | list):
        return list(map(plain, value))
    if isinstance(value, dict):
        return {str(key): plain(item) for key, item in value.items()}
    if is_dataclass(value):
        return {name: plain(getattr(value, name)) for name in field_names(value.__class__)}
    return plain(value.item())  # A NumPy scalar.


@cache
def field_names(kind: Any) -> tuple[str, ...]:
    return tuple(field.name for field in fields(kind))


def read_findings(path: PathLike) -> Findings:
    writers = "`--json` or `Audit.save`"
    return _read(Findings, path, MAX_AUDIT_CHARACTERS, _is_whole, "saved audit", writers)


def read_policy(path: PathLike) -> "SavedPolicy":
    from evenhand.schema.policy import SavedPolicy

    writers = "`evenhand repair` or `Policy.save`"
    return _read(SavedPolicy, path, MAX_POLICY_CHARACTERS, SavedPolicy.is_whole, "policy", writers)


def _read(
    kind: type[Record],
    path: PathLike,
    most_characters: int,
    is_whole: Callable[[Record], bool],
    noun: str,
    writers: str,
) -> Record:
    from pydantic import TypeAdapter, ValidationError

    def refusal(cause: object) -> FileError:
        return FileError(
            f"{path} is not a whole {noun} ({cause}). Give the JSON that {writers} wrote."
        )

    text = read_text(path, most_characters)
    try:
        saved = json.loads(text, parse_constant=_not_finite, object_pairs_hook=_without_repeats)
    except (ValueError, RecursionError) as error:
        raise refusal(f"it is not JSON: {error}") from None
    check_format(saved, kind.format, path, refusal)
    try:
        record = TypeAdapter(kind).validate_json(text)
    except ValidationError as error:
        first = error.errors()[0]
        raise refusal(f"{'.'.join(map(str, first['loc']))}: {first['msg'].lower()}") from None
    except GraphError as error:
        raise refusal(error) from None
    if not is_whole(record):
        raise refusal("its groups, risks and other parts do not fit together")
    return record


def check_format(
    saved: object, newest: int, path: PathLike, refusal: Callable[[str], FileError]
) -> None:
    version = saved.get("format") if isinstance(saved, dict) else None
    if type(version) is not int or version < 1:
        raise refusal("it has no format number")
    if version > newest:
        raise FileError(
            f"{path} has format {version}, and this Evenhand reads format {newest}. "
            "Upgrade Evenhand to open it."
        )


def _not_finite(constant: str) -> None:
    raise ValueError(f"{constant} is not a number, or not a finite one")


def _without_repeats(pairs: list[tuple[str, object]]) -> dict[str, object]:
    if len(found := dict(pairs)) < len(pairs):
        raise ValueError("a name is given twice")
    return found


def _is_whole(findings: Findings) -> bool:
    groups, reference = set(findings.subject.groups), findings.subject.reference
    nodes, graph = findings.subject.nodes, findings.graph
    return (
        reference in groups
        and (graph is None or {*nodes.causes, nodes.decision} <= set(graph.nodes))
        and len(groups) > 1
        and bool(findings.standard.errors)
        and set(findings.verdicts) == set(ERRORS)
        and {(risk.group, risk.error) for risk in findings.risks} == set(product(groups, ERRORS))
        and {(gap.group, gap.error) for gap in findings.gaps}
        == set(product(groups - {reference}, ERRORS))
        and all(pair.group in groups and pair.other in groups for pair in findings.pairs)
    )
