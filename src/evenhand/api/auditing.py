"""`evenhand.audit`: one call for tables and models."""

import inspect
import math
from collections.abc import Iterable, Mapping
from dataclasses import asdict, replace
from functools import partial
from typing import Any

from evenhand.api import arguments
from evenhand.api.arguments import Arrows, Names, names
from evenhand.api.inquiry import Design, Inquiry
from evenhand.api.provenance import command_line, provenance
from evenhand.api.request import Request
from evenhand.api.result import Audit
from evenhand.api.table_audit import audit_table
from evenhand.errors import OptionError, TableError
from evenhand.model import is_model_source
from evenhand.schema.audit import Findings, Provenance
from evenhand.table import Table, open_table


def audit(
    source: object,
    *,
    group: Names,
    decision: str,
    outcome: str | None = None,
    graph: object = None,
    evidence: str | None = None,
    confounders: Names | None = None,
    predictors: Names | None = None,
    reference: object = None,
    groups: Iterable[object] | None = None,
    counts: str | None = None,
    weights: str | None = None,
    cluster: str | None = None,
    verified_by: Names | None = None,
    doubtful: Arrows | None = None,
    objectionable: Arrows | None = None,
    error: str = "both",
    tolerance: float | None = None,
    ratio_tolerance: float | None = None,
    level: float = 0.95,
    explain: bool = False,
    seed: int = 0,
    learner: object = None,
    selected: Mapping[str, str] | None = None,
    innocent: str | None = None,
    draws: int | None = None,
    **reading: object,
) -> Audit:
    """Audit a table of decisions, or a causal model, for causal equal protection.

    `source` is a path, a dataframe or a model. `decision` and `outcome` name a column and, unless
    it is 0/1, true/false or yes/no, its adverse side: `"score >= 5"`, `"status = denied"`.

    A table needs a view of what causes what: a `graph` such as `"race -> witness; guilty ->
    witness -> convicted"`, or roles. With roles, `evidence` is `"diagnostic"` where the decision
    rests on something that the outcome causes and `"predictive"` for a forecast; `confounders` are
    causes that the group does not influence, and `predictors` are causes that it may.

    docs/reference.md describes every keyword.
    """
    request = Request(
        group=names(group),
        decision=decision,
        outcome=outcome,
        reference=reference,
        groups=None if groups is None else names(groups),
        error=error,
        tolerance=tolerance,
        ratio_tolerance=ratio_tolerance,
        level=level,
        seed=arguments.checked_seed(seed),
        objectionable=arguments.arrows("objectionable", objectionable),
        explain=explain,
    )
    read = arguments.read_options(reading, inspect.signature(audit).parameters)
    for_tables: dict[str, Any] = {
        "graph": arguments.graphs_from(graph, doubtful),
        "evidence": evidence,
        "confounders": names(confounders),
        "predictors": names(predictors),
        "counts": counts,
        "weights": weights,
        "cluster": cluster,
        "verified_by": names(verified_by),
        "learner": learner,
        **asdict(read),
    }
    for_models: dict[str, Any] = {"selected": selected, "innocent": innocent, "draws": draws}
    options = request.given() | for_tables | for_models
    if is_model_source(source):
        arguments.refuse(for_tables, "is for tables. A model already says what causes what")
        return _of_model(source, request, for_models, options)
    arguments.refuse(
        for_models, "is for models. A table's graph marks selection as 'node [selected]'"
    )
    design = Design(
        graphs=for_tables["graph"],
        roles=arguments.roles_from(evidence, confounders, predictors, graph),
        counts=counts,
        weights=weights,
        cluster=cluster,
        verified_by=names(verified_by),
        learner=learner,
    )
    inquiry = Inquiry.of(open_table(source, read), request, design)
    return _of_table(inquiry, arguments.files_among(graph), options)


def _of_table(inquiry: Inquiry, graph_files: Iterable[str], options: Mapping[str, object]) -> Audit:
    table, request = inquiry.table, inquiry.request
    command = command_line("audit", table.name if table.paths else "TABLE", options)

    def run(explain: bool) -> Findings:
        findings = audit_table(replace(inquiry, request=replace(request, explain=explain)))
        made = (
            provenance(command, request.seed, table.fingerprint())
            if explain
            else Provenance(command, request.seed)
        )
        return replace(findings, provenance=made)

    def explained() -> Findings:
        full = run(explain=True)
        if _stamps(table) != stamps or not _same_records(full, findings):
            raise TableError(f"{table.name} has changed since it was audited. Audit it again.")
        return full

    stamps, findings = _stamps(table), run(request.explain)
    return Audit.of(findings, [*table.paths, *graph_files], None if request.explain else explained)


def _stamps(table: Table) -> list[tuple[int, int]]:
    return [(path.stat().st_size, path.stat().st_mtime_ns) for path in table.paths if path.exists()]


def _same_records(one: Findings, other: Findings) -> bool:
    rates = (
        [line.adverse_rate.estimate for line in each.observed if line.adverse_rate]
        for each in (one, other)
    )
    return one.rows.used == other.rows.used and all(map(math.isclose, *rates))


def _of_model(
    source: Any, request: Request, for_models: Mapping[str, Any], options: Mapping[str, object]
) -> Audit:
    from evenhand.api.model_audit import audit_model
    from evenhand.model import Model, load_model

    if request.outcome is None:
        raise OptionError("A model's audit needs an outcome: name the node with the fact.")
    model = source if isinstance(source, Model) else load_model(source)
    command = command_line("audit", model.path.name if model.path else "MODEL", options)
    inputs = [model.path] if model.path else []

    def run(explain: bool) -> Findings:
        findings = audit_model(model, replace(request, explain=explain), **for_models)
        made = (
            provenance(command, request.seed, None)
            if explain
            else Provenance(command, request.seed)
        )
        return replace(findings, provenance=made)

    return Audit.of(run(request.explain), inputs, None if request.explain else partial(run, True))
