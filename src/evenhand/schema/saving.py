"""Findings to and from JSON."""

import json
import math
from collections.abc import Callable
from dataclasses import fields, is_dataclass
from functools import cache
from itertools import product
from typing import Any

from evenhand.errors import FileError, GraphError
from evenhand.files import PathLike, read_text
from evenhand.schema.audit import ERRORS, Findings

MAX_AUDIT_CHARACTERS = 256_000_000


def to_plain(findings: Findings) -> dict[str, Any]:
    """The fields of `Findings` in JSON's own types. A number that is not finite becomes None."""
    return {name: plain(getattr(findings, name)) for name in field_names(Findings)}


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
    """Open a saved audit."""
    from pydantic import TypeAdapter, ValidationError

    def refusal(cause: object) -> FileError:
        return FileError(
            f"{path} is not a whole saved audit ({cause}). "
            "Give the JSON that `--json` or `Audit.save` wrote."
        )

    try:
        saved = json.loads(read_text(path, MAX_AUDIT_CHARACTERS), parse_constant=_not_a_number)
    except (ValueError, RecursionError) as error:
        raise refusal(f"it is not JSON: {error}") from None
    check_format(saved, Findings.format, path, refusal)
    try:
        findings = TypeAdapter(Findings).validate_python(saved)
    except ValidationError as error:
        first = error.errors()[0]
        raise refusal(f"{'.'.join(map(str, first['loc']))}: {first['msg'].lower()}") from None
    except GraphError as error:
        raise refusal(error) from None
    if not _is_whole(findings):
        raise refusal("its groups, risks, gaps and verdicts do not fit together")
    return findings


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


def _not_a_number(constant: str) -> None:
    raise ValueError(f"{constant} is not a number")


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
