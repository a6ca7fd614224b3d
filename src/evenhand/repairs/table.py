"""The repair of a table: fit on some rows, audit on the others, then fit again on them all."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from evenhand.arrays import Bools
from evenhand.audits import caveats
from evenhand.audits.answer import Answer, answer
from evenhand.estimate.solution import Target, solve
from evenhand.estimate.study import Study
from evenhand.graph.plan import Plan
from evenhand.inference.contrasts import Comparisons, Risks
from evenhand.inference.tabulate import number, risk_rows
from evenhand.repairs.applying import decisions
from evenhand.repairs.problem import Setup
from evenhand.repairs.rows import split
from evenhand.repairs.search import Found
from evenhand.repairs.stakes import Stakes
from evenhand.report import statements as say
from evenhand.report.repair import rule_in_short
from evenhand.schema.policy import Account, Aim, Alternative, Change, Performance, Rule, Tradeoff

ALLOWED_GAPS = (0.0, 0.01, 0.02, 0.05, 0.1, 0.2, 1.0)
MOST_LEVEL_SHIFT = 0.15


def repair_table(setup: Setup, held_out: float) -> tuple[Rule, Account]:
    audit, search, aim, dataset = setup.audit, setup.search, setup.search.aim, setup.dataset
    study, everyone, without_overlap = setup.weigh()
    setup.check_overlap(without_overlap)
    setup.check_direction(everyone)

    fitting, held = map(setup.on, split(dataset.held().cases, held_out, audit.spec.seed))
    found = _fit(fitting)
    trial = found.within(aim.max_gap)
    before = _audit(held, None if search.has_decision else found.single, held.old_plan or held.plan)
    after, checked = _audit(held, trial, held.plan), held.weigh()[1]
    old, new = search.before(checked.cases, found.single), decisions(trial, checked.cases)
    checked = checked.calibrated(new, after.tested.risks)

    everyone = _calibrated(setup, everyone, trial)
    rule = search.run(everyone, trial.inputs).within(aim.max_gap)
    if _level_shift(trial, rule, everyone, aim) > MOST_LEVEL_SHIFT:
        rule = trial  # The check would say nothing about so different a rule.
    final = decisions(rule, everyone.cases)
    return rule, Account(
        source=audit.table.name,
        group=audit.question.group,
        groups=dataset.groups,
        outcome=str(dataset.outcome) if dataset.outcome else None,
        baseline=str(dataset.decision) if search.has_decision else rule_in_short(found.single),
        aim=aim,
        standard=audit.spec.standard(),
        people=dataset.tally.people,
        held_out=float(held.dataset.cases.people.sum()),
        seed=audit.spec.seed,
        checked=trial,
        before=_performance(setup, before, checked, old),
        after=_performance(setup, after, checked, new),
        changes=tuple(_changes(dataset.groups, checked, old, new)),
        curve=tuple(_curve(found, checked, aim)) if checked.has_outcome else (),
        alternatives=tuple(
            Alternative(inputs, *_gap_and_cost(each, checked, aim), set(inputs) == {*trial.inputs})
            for inputs, each in found.alternatives.items()
        ),
        fitted_gap=everyone.gap(final, aim),
        useless="everybody" if final.all() else None if final.any() else "nobody",
        idle_cost=number(min(checked.cost(np.full_like(new, it), aim) for it in (False, True))),
        assumptions=tuple(_assumptions(setup, study)),
        notes=tuple(_notes(setup, study, after)),
    )


def _level_shift(one: Rule, other: Rule, stakes: Stakes, aim: Aim) -> float:
    first, second = (stakes.chances(decisions(rule, stakes.cases)) for rule in (one, other))
    return float(np.abs((first - second)[aim.outcomes].mean(axis=1)).max())


def _fit(setup: Setup) -> Found:
    """A first rule from plain weights, and a better one once they are corrected near it."""
    search, (study, stakes, _) = setup.search, setup.weigh()
    first = search.run(stakes)
    if not study.nuisances.fitter.is_cross_fitted:
        return first  # Counted weights are already the audit's estimate.
    rough = first.within(search.aim.max_gap)
    second = search.run(_calibrated(setup, stakes, rough), rough.inputs)
    return replace(second, alternatives={**first.alternatives, **second.alternatives})


def _calibrated(setup: Setup, stakes: Stakes, rule: Rule) -> Stakes:
    """The audit goes through every row of a large table, so this corrects for its sample too."""
    plan = setup.plan.sceptical or setup.plan
    solution = solve(setup.under(rule, setup.plan), plan, _target(setup), setup.audit.spec.level)
    return stakes.calibrated(decisions(rule, stakes.cases), solution.risks)


def _audit(setup: Setup, rule: Rule | None, plan: Plan) -> Answer:
    return answer(setup.under(rule, plan), plan, _target(setup), setup.audit.spec.standard())


def _target(setup: Setup) -> Target:
    return Target(Comparisons(setup.dataset.groups))


def _performance(setup: Setup, found: Answer, stakes: Stakes, adverse: Bools) -> Performance:
    risks, level = found.tested.risks, setup.audit.spec.level
    unseen, identified = Risks.unknown(risks.comparisons), found.tested.obstacle is None
    return Performance(
        verdict=found.judgement.verdict,
        reason=say.on_verdict(found.judgement.reason),
        verdicts=found.judgement.verdicts,
        risks=risk_rows(risks, unseen, level, identified=identified, readings=found.readings),
        accuracy=number(1 - stakes.errors(adverse).sum()),
        cost=number(stakes.cost(adverse, setup.search.aim)),
        adverse_rate=float(np.average(adverse, weights=stakes.cases.weight)),
    )


def _changes(groups: tuple[str, ...], stakes: Stakes, old: Bools, new: Bools) -> Iterator[Change]:
    kinds = np.array([np.ones_like(old), new & ~old, old & ~new])
    counts = stakes.by_group(kinds * stakes.cases.people).round(6).T.tolist()
    return (Change(group, *row) for group, row in zip(groups, counts, strict=True))


def _gap_and_cost(rule: Rule, stakes: Stakes, aim: Aim) -> tuple[float, float | None]:
    adverse = decisions(rule, stakes.cases)
    return stakes.gap(adverse, aim), number(stakes.cost(adverse, aim))


def _curve(found: Found, stakes: Stakes, aim: Aim) -> Iterator[Tradeoff]:
    last = None
    for allowed in sorted({*ALLOWED_GAPS, aim.max_gap}):
        if (rule := found.within(allowed)) != last:
            adverse = decisions(rule, stakes.cases)
            yield Tradeoff(allowed, stakes.gap(adverse, aim), stakes.cost(adverse, aim))
        last = rule


def _assumptions(setup: Setup, study: Study) -> Iterator[str]:
    """With roles, the score stands where the decision stood."""
    question = replace(setup.audit.question, decision=setup.search.score)
    for each in caveats.assumptions(replace(setup.audit, question=question), setup.plan, study):
        yield from say.on_assumption(each)


def _notes(setup: Setup, study: Study, after: Answer) -> Iterator[str]:
    question, tally, search = setup.audit.question, setup.dataset.tally, setup.search
    yield from map(say.on_caution, caveats.notes(setup.audit, study, after))
    if tally.used < tally.read:
        yield f"{tally.read - tally.used:,} rows without a group or a decision were left out."
    for name in search.inputs:
        if share := tally.blank_shares[name]:
            yield f"Those with a blank {name} ({share:.1%}) were left out: no rule can decide them."
    shares = {name: it for name, it in tally.blank_shares.items() if name not in search.inputs}
    blanks = ", ".join(f"{name} {share:.1%}" for name, share in shares.items() if share)
    if blanks and after.complete_rows:
        yield (
            f"Blank covariates ({blanks}) count as a level of their own, which leaves some "
            f"confounding. On the rows without them the verdict is {after.complete_rows.verdict}."
        )
    if not setup.plan.facts.diagnostic_path:
        yield (
            "The rule is a forecast: the outcome does not influence what it reads. "
            "The two risks are then one, the chance of the adverse decision."
        )
    graph, outcome = setup.plan.graph, question.outcome
    if outcome and not setup.audit.spec.roles and graph.path(question.decision, outcome):
        yield (
            f"In the graph, {question.decision} influences {outcome}. If it does so through the "
            "old decision, accuracy and cost are measured against an outcome that a new rule would "
            "change, and are not to be trusted."
        )
    if setup.dataset.sample:
        yield (
            f"The search and the check used a sample of {setup.dataset.cases.people.sum():,.0f} "
            "people. The risks that the final rule makes equal were measured on every row."
        )
