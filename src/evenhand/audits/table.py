"""The audit of a table, step by step."""

from collections.abc import Iterator, Sequence
from dataclasses import fields, replace
from functools import partial

from evenhand.audits import caveats, explanation, measurement
from evenhand.audits.analysis import Analysis, assemble
from evenhand.audits.answer import answer
from evenhand.audits.attributes import Attributes
from evenhand.audits.blanks import other_readings
from evenhand.audits.disclosure import Disclosure
from evenhand.audits.hidden_causes import hidden_causes
from evenhand.audits.overlap import among_comparable, lacking
from evenhand.audits.principles import classification_parity, rule_on_paths
from evenhand.audits.problem import Problem
from evenhand.audits.readings import Reader
from evenhand.audits.rivals import compare_rivals
from evenhand.audits.withholding import withhold
from evenhand.estimate.aipw import read_estimate
from evenhand.estimate.observed import (
    HeadCount,
    count_confusion,
    count_heads,
    lines_by_attribute,
    ordinary_table,
)
from evenhand.estimate.study import Study
from evenhand.graph.facts import check_randomized
from evenhand.graph.plan import Plan
from evenhand.inference.contrasts import Comparisons, Risks
from evenhand.inference.evidence import evidence_rows
from evenhand.inference.influence import InfluenceSums
from evenhand.schema.audit import Identification, Observed, Rows, Subject


def audit_table(problem: Problem) -> Analysis:
    for graph in problem.spec.graphs if problem.spec.randomized else ():
        check_randomized(graph, {*problem.group_nodes, problem.question.group})
    plan = problem.plan()
    analysis = withhold(*(_causal(problem, plan) if plan else _descriptive(problem)))
    cautions = caveats.on_the_findings(analysis.record)
    return replace(analysis, notes=(*cautions, *analysis.notes))


def _descriptive(problem: Problem) -> tuple[Analysis, Disclosure]:
    study = problem.study(())
    comparisons = problem.target(study).comparisons
    heads = count_heads(study)
    confusion = count_confusion(study)()
    seen = _seen(study, comparisons, confusion, problem.spec.level)
    analysis = assemble(
        problem.spec,
        subject_of(problem, study, comparisons),
        seen,
        classification_parity(seen, problem.spec.standard()),
        basis="observed",
        identification=Identification("none"),
    )
    analysis = _described(analysis, problem, study, confusion)
    return analysis.with_notes(caveats.notes(problem, study)), disclosure_of(
        problem, study, heads()
    )


def _causal(problem: Problem, plan: Plan) -> tuple[Analysis, Disclosure]:
    spec, standard = problem.spec, problem.spec.standard()
    study, effects = explanation.study_with_parts(problem, plan)
    target = measurement.with_assumptions(problem, plan, study, problem.target(study))
    # These join the pass over the table that the risks need.
    confusion = count_confusion(study)
    heads = count_heads(study)
    total_effect = study.sums(effects.total_effect) if effects else None
    alongside = [[partial(effects.scores, y)] if effects else [] for y in (0, 1)]

    read_comparable = among_comparable(study, plan, target, standard)
    found = answer(study, plan, target, standard, alongside)
    disclosure = disclosure_of(problem, study, heads(), plan)
    reader = Reader(problem, study, target, disclosure, found)
    found, rivals, turns = compare_rivals(reader)
    complete_rows, on_blanks = other_readings(found, disclosure)
    solution, seen = found.solution, _seen(study, target.comparisons, confusion(), spec.level)
    effect = read_estimate(total_effect(), study.groups) if total_effect else None
    comparable = read_comparable()
    analysis = assemble(
        spec,
        subject_of(problem, study, target.comparisons, plan),
        seen,
        classification_parity(seen, standard) | rule_on_paths(problem, found, effect),
        risks=solution.risks,
        judgement=found.judgement,
        facts=plan.facts,
        obstacle=solution.obstacle,
        readings=found.readings,
        basis="bounded" if solution.obstacle else "estimated",
        identification=solution.identification,
        graph=plan.graph,
        blank_shares={name: it for name, it in study.dataset.tally.blank_shares.items() if it},
        complete_rows=complete_rows,
        rivals=rivals,
        comparable=comparable,
        lacking=lacking(study, found),
        turns_on=(*turns, *on_blanks),
        evidence=() if spec.roles else evidence_rows(plan.graph, plan.question),
        sensitivity=hidden_causes(reader, found, comparable),
    )
    analysis = replace(
        _described(analysis, problem, study, confusion()),
        assumptions=tuple(caveats.assumptions(problem, plan, study)),
        notes=tuple(caveats.notes(problem, study, found)),
    )
    analysis = measurement.weighed(analysis, reader, found)
    return explanation.explained(analysis, problem, found, target), disclosure


def disclosure_of(
    problem: Problem, study: Study, heads: InfluenceSums, plan: Plan | None = None
) -> Disclosure:
    spec, attributes = problem.spec, lines_by_attribute(study.dataset, problem.spec.group)
    people = HeadCount.read(heads).copy()
    if (aside := study.dataset.set_aside) is not None:
        # The table's totals still count them.
        people[-1] += aside.sum(axis=(0, 2))
    return Disclosure(
        people,
        {(name, group): it for name, lines in attributes.items() for group, it in lines.items()},
        spec.min_group_size,
        spec.standard().errors,
        reads_outcome=plan is not None and plan.facts.diagnostic_path is not None,
        partly_known=Attributes.of(problem, study).partly_known,
        has_verdict=plan is not None,
    )


def _seen(study: Study, comparisons: Comparisons, confusion: InfluenceSums, level: float) -> Risks:
    return Risks.of(comparisons, [measurement.seen_rates(study, confusion, level)])


def _described(
    analysis: Analysis, problem: Problem, study: Study, confusion: InfluenceSums
) -> Analysis:
    """With what the records show, whatever their causes."""
    dataset = study.dataset
    analysis = analysis.with_numbers(
        rows=Rows(**{it.name: getattr(dataset.tally, it.name) for it in fields(Rows)}),
        columns=dataset.columns,
        observed=tuple(_observed(problem, study, confusion)),
    )
    return measurement.with_measurement(analysis, problem, study)


def _observed(problem: Problem, study: Study, confusion: InfluenceSums) -> Iterator[Observed]:
    spec, alone = problem.spec, Attributes.of(problem, study).alone

    def lines(study: Study, sums: InfluenceSums, columns: Sequence[str]) -> tuple[Observed, ...]:
        hidden = study.outcomes_are_hidden
        return ordinary_table(sums, study.dataset, columns, spec.level, hidden, spec.min_group_size)

    together = lines(study, confusion, spec.group)
    yield from (line for line in together if not (alone and line.attribute in spec.group))
    for name, own in alone.items():
        yield from lines(own, count_confusion(own)(), [name])


def subject_of(
    problem: Problem, study: Study, comparisons: Comparisons, plan: Plan | None = None
) -> Subject:
    dataset = study.dataset
    confounders, predictors = problem.roles_of_covariates(plan) if plan else ((), ())
    return Subject(
        problem.table.name,
        problem.question,
        str(dataset.decision),
        str(dataset.outcome) if dataset.outcome else None,
        dataset.groups,
        dataset.groups[comparisons.reference],
        confounders=confounders,
        predictors=predictors,
        features=problem.rule.features.names if problem.rule else (),
        where=problem.spec.where,
        randomized=problem.spec.randomized,
    )
