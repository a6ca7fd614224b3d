"""From keywords to a specification, and from that to an `Audit`."""

import platform
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from evenhand.api.origin import Origin
from evenhand.api.result import Audit
from evenhand.audits.families import audit_with_families
from evenhand.audits.problem import Problem
from evenhand.errors import OptionError
from evenhand.progress import working
from evenhand.report.record import worded
from evenhand.schema.audit import Provenance
from evenhand.spec.audit import OPTIONS, AuditSpec, check_names
from evenhand.spec.command import command_line

_LIBRARIES = ("evenhand", "numpy", "scipy", "scikit-learn", "polars", "narwhals", "networkx")


def specification(keywords: Mapping[str, Any]) -> AuditSpec:
    """From the keywords of `evenhand.audit`. It is saved if `save_spec` is among them."""
    options, own = dict(keywords), ("source", "spec", "save_spec")
    check_names(options, [*OPTIONS, *own])
    source, saved, saving = (options.pop(name, None) for name in own)
    if saved is None:
        spec = AuditSpec.of(source, options)
    else:
        from evenhand.spec.file import load_spec

        spec = load_spec(saved, source, options)
    spec.check_question()
    if saving is not None:
        from evenhand.spec.file import save_spec

        save_spec(spec, saving)
    return spec


@working("Auditing")
def run(spec: AuditSpec) -> Audit:
    if spec.source is None:
        raise OptionError("Give the table or model to audit, or a `spec` that names one.")
    origin = Origin.of(spec, run)
    spec, fingerprint = origin.spec, None
    if spec.is_model:
        from evenhand.audits.families.model import audit_model_or_score
        from evenhand.model import Model, load_model

        model = spec.source if isinstance(spec.source, Model) else load_model(str(spec.path))
        analysis, paths = audit_model_or_score(model, spec), [model.path] if model.path else []
    else:
        problem = Problem.of(spec)
        analysis, paths = audit_with_families(problem), list(problem.table.paths)
        fingerprint = problem.table.fingerprint() if spec.explain else None
    name = analysis.record.subject.source if paths else "MODEL" if spec.is_model else "TABLE"
    made = Provenance(command_line(spec, name), spec.seed)
    if spec.explain:
        made = replace(made, versions=_versions(), data_sha256=fingerprint)
    return Audit.of(replace(worded(analysis), provenance=made), [*paths, *spec.inputs], origin)


def _versions() -> dict[str, str]:
    from importlib.metadata import version

    return {"python": platform.python_version()} | {name: version(name) for name in _LIBRARIES}
