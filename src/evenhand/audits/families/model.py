"""A model's score: each cut-off is a decision, and is audited as one."""

from dataclasses import replace

from evenhand.audits.analysis import Analysis
from evenhand.audits.families.score import across_cut_offs, score_name
from evenhand.audits.families.shared import difference_rows
from evenhand.audits.model import audit_model, trial_of
from evenhand.inference.contrasts import Comparisons
from evenhand.model import Model
from evenhand.model.scores import mean_gaps, scale_of
from evenhand.model.simulation import DRAWS, Simulation
from evenhand.spec.audit import AuditSpec


def audit_model_or_score(model: Model, spec: AuditSpec) -> Analysis:
    if spec.score is None:
        return audit_model(model, spec)
    name, simulation = (
        score_name(spec, list(model.nodes), "node"),
        Simulation(spec.draws or DRAWS, spec.seed),
    )
    scale, cuts = scale_of(model.nodes, name, spec.adverse or "high", spec.order, simulation)
    specs = [replace(spec, decision=scale.condition(cut), family=float(len(cuts))) for cut in cuts]

    def audit(place: int, explain: bool) -> Analysis:
        return audit_model(model, replace(specs[place], explain=explain))

    analysis, lead = across_cut_offs(spec, scale, cuts, audit)
    subject = analysis.record.subject
    comparisons = Comparisons(subject.groups, subject.groups.index(subject.reference))
    means = mean_gaps(trial_of(model, specs[lead]), scale, comparisons, simulation)
    return analysis.with_numbers(means=difference_rows([means], comparisons, spec.standard()))
