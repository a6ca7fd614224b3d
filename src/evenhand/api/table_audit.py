"""The audit of a table."""

from dataclasses import fields, replace
from functools import partial

import numpy as np

from evenhand.api import caveats
from evenhand.api.answer import Answer, answer, read_for, reference_of
from evenhand.api.inquiry import Inquiry
from evenhand.api.rivals import compare_rivals
from evenhand.api.table_explanation import check_against_data, gap_channels, gap_parts
from evenhand.api.table_principles import rule_on_table
from evenhand.estimate.observed import Confusion, ordinary_table, seen_errors
from evenhand.estimate.parts import GroupEffects, adjustment_for_parts
from evenhand.estimate.sensitivity import sensitivity
from evenhand.estimate.sequential import read_rates
from evenhand.estimate.study import Study
from evenhand.graph.adjustment import Adjustment
from evenhand.graph.plan import Plan
from evenhand.inference.evidence import evidence_rows
from evenhand.inference.principles import paper_case, tabulate_rulings
from evenhand.inference.tabulate import gap_rows, pieces_by_error, risk_rows
from evenhand.inference.verdict import Risks
from evenhand.schema.audit import ERRORS, Findings, Identification, Rows, Sensitivity, Subject

_ROWS_READ_FOR_PARTS = 1_000_000


def audit_table(inquiry: Inquiry) -> Findings:
    request, standard, plan = inquiry.request, inquiry.request.standard(), inquiry.plan()
    study, effects = _prepare(inquiry, plan) if plan else (inquiry.study(()), None)
    dataset, reference = study.dataset, reference_of(inquiry, study)
    confusion = study.total_later(Confusion(study.groups, study.verification))
    of_effect = study.total_later(effects.total_scores) if effects else None
    found = rivals = None
    if plan:
        alongside = [[partial(effects.scores, y)] if effects else [] for y in (0, 1)]
        found = answer(study, plan, standard, reference, alongside)
        found, rivals = compare_rivals(inquiry, found, study, reference)
    hidden = study.outcomes_are_hidden
    seen = seen_errors(confusion(), np.eye(study.groups), hidden)
    effect = read_rates(of_effect(), study.groups) if of_effect else None
    principles, reasons = tabulate_rulings(
        rule_on_table(inquiry, dataset.groups, reference, seen, found, effect)
    )
    decision, outcome = str(dataset.decision), str(dataset.outcome) if dataset.outcome else None
    described = Findings(
        verdict="inconclusive",
        basis="observed",
        reason=caveats.NO_ASSUMPTION,
        subject=Subject(
            inquiry.table.name,
            inquiry.question,
            decision,
            outcome,
            dataset.groups,
            dataset.groups[reference],
        ),
        standard=standard,
        rows=Rows(
            **{field.name: getattr(dataset.tally, field.name, None) for field in fields(Rows)}
        ),
        risks=risk_rows(dataset.groups, None, seen, standard.level),
        gaps=gap_rows(dataset.groups, reference, None, seen, standard.level),
        verdicts=dict.fromkeys(ERRORS, "inconclusive"),
        pairs=(),
        principles=principles,
        principle_reasons=reasons,
        identification=Identification("none"),
        notes=tuple(caveats.notes(inquiry, study, found)),
        observed=ordinary_table(confusion(), seen, dataset, request.group, standard.level, hidden),
        rivals=rivals,
    )
    findings = (
        _with_risks(described, inquiry, study, found, seen, reference) if found else described
    )
    return replace(findings, notes=(*caveats.on_the_findings(inquiry, findings), *findings.notes))


def _prepare(inquiry: Inquiry, plan: Plan) -> tuple[Study, GroupEffects | None]:
    """Read the table, with the further columns that the parts of the gap need."""
    for_parts = adjustment_for_parts(plan) if isinstance(plan.route, Adjustment) else None
    study = read_for(inquiry, plan)
    if for_parts is None:
        return study, None
    if not all(key in study.dataset.cases.columns for key in study.keys(for_parts.variables)):
        # The parts must not turn a count inside the engine into a pass over every row.
        if study.dataset.tally.read > _ROWS_READ_FOR_PARTS and not inquiry.request.explain:
            return study, None
        study = read_for(inquiry, plan, also=for_parts.variables)
    conditions_on_outcome = plan.question.outcome in for_parts.variables
    if study.outcomes_are_hidden or (conditions_on_outcome and study.dataset.tally.blank_outcome):
        return study, None
    return study, GroupEffects.fit(study, for_parts)


def _with_risks(
    described: Findings, inquiry: Inquiry, study: Study, found: Answer, seen: Risks, reference: int
) -> Findings:
    plan, solution, judgement = found.plan, found.solution, found.judgement
    groups, level, explain = study.dataset.groups, described.standard.level, inquiry.request.explain
    bounded = solution.identification.method == "bounds"
    parts = gap_parts(found, reference, level)
    channels, caution = gap_channels(inquiry, plan, parts, reference) if explain else (None, ())
    return replace(
        described,
        verdict=judgement.verdict,
        basis="bounded" if bounded else "estimated",
        reason=judgement.reason,
        risks=risk_rows(groups, solution.risks, seen, level, bounded, found.readings),
        gaps=gap_rows(
            groups,
            reference,
            solution.risks,
            seen,
            level,
            equal=plan.sceptical is not None,
            readings=found.readings,
            parts=pieces_by_error(*parts),
            channels=pieces_by_error(*channels) if channels else None,
        ),
        verdicts=judgement.verdicts,
        pairs=judgement.pairs,
        paper_case=None if inquiry.design.roles else paper_case(plan.facts, judgement.verdict),
        identification=solution.identification,
        facts=plan.facts.sentences(),
        assumptions=tuple(caveats.assumptions(inquiry, plan, study)),
        notes=described.notes + caution,
        graph=plan.graph,
        from_roles=inquiry.design.roles is not None,
        sensitivity=_sensitivity(inquiry, study, found, reference),
        blank_shares={
            name: share for name, share in study.dataset.tally.blank_shares.items() if share
        },
        complete_rows=found.complete_rows,
        evidence=() if inquiry.design.roles else evidence_rows(plan.graph, plan.question),
        graph_check=check_against_data(inquiry) if explain else None,
    )


def _sensitivity(
    inquiry: Inquiry, study: Study, found: Answer, reference: int
) -> tuple[Sensitivity, ...]:
    tested, request = found.tested, inquiry.request
    if not tested.fitted:
        said = "Further hidden causes are weighed only where the risk is found by adjustment."
        return (Sensitivity("group", None, said),)
    curve_against = reference if request.explain else None
    return sensitivity(
        study,
        tested.fitted,
        tested.risks,
        found.judgement.verdict,
        request.standard(),
        curve_against,
    )
