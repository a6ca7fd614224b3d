"""The rows of a search, split once into those that fit the models and those that judge them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from evenhand.arrays import Bools, Floats, divide
from evenhand.audits.answer import answer
from evenhand.audits.inputs import MOST_INPUTS, system_shares
from evenhand.audits.problem import Problem, open_rows
from evenhand.audits.system import NODE, DecidingSystem, deciding, named_outcome, refuse_outcome
from evenhand.audits.table import subject_of
from evenhand.errors import LimitError, OptionError, RepairError
from evenhand.estimate.batch import Batch
from evenhand.estimate.estimand import Estimand
from evenhand.estimate.solution import find_obstacle
from evenhand.estimate.study import Study
from evenhand.estimate.weights import fit_weights
from evenhand.graph.adjustment import Adjustment
from evenhand.graph.plan import Plan
from evenhand.inference.contrasts import Risks
from evenhand.inference.tabulate import Component
from evenhand.repairs.holding_out import share_out
from evenhand.repairs.table.rows import with_decision
from evenhand.repairs.table.setup import FITTING_SEED
from evenhand.schema.audit import Subject
from evenhand.spec.audit import AuditSpec
from evenhand.table import GROUP, OUTCOME, Cases, Table
from evenhand.table.features import Features, free_name, read_features, with_values
from evenhand.table.merging import merge
from evenhand.table.system import feature_names

HELD_OUT = 0.4
"""The held-out rows alone set the last gap's error. On the Taiwan file that is 0.8 points, and
to fit without them costs 0.4 points of accuracy."""
FEWEST_PEOPLE = 100
"""In a group. With fewer, its held-out risk has a standard error of 7 points or more, and to close
its gap would be to fit chance."""
MOST_CELLS = 25_000_000
"""Rows times features and groups. The search needs about 160 bytes for each, so this is 4 GB."""


@dataclass(frozen=True)
class Sample:
    """Arrays have an entry for each row that is used."""

    problem: Problem
    plan: Plan
    study: Study
    subject: Subject
    small_groups: tuple[str, ...]
    features: Features
    cases: Cases
    share: Floats
    """Of each row's people, those who are held out."""
    error: int
    """The outcome whose risk is aimed at."""
    contrasts: Floats
    """Each other group's weight less the reference's, shape (groups - 1, rows), of mean 0."""

    @staticmethod
    def of(spec: AuditSpec) -> "Sample":
        table = open_rows(spec)
        names = feature_names(spec.system, spec.features, table)
        refuse_outcome(names, named_outcome(table, spec))
        table, features = read_features(table, names)
        _check_size(features, 0)
        problem = _undecided(table, spec, features)
        plan = problem.plan()
        if plan is None or problem.layout.outcome is None:
            raise OptionError(
                "A search needs the `outcome` column that the model learns, and a view of what "
                "causes what: `evidence` or a `graph`."
            )
        plan = plan.sceptical or plan
        study = problem.study_for(plan).of_sample
        if small := _small_groups(problem, study):
            large = tuple(it for it in study.dataset.groups if it not in small)
            problem = replace(problem, layout=replace(problem.layout, groups=large))
            study = problem.study_for(plan).of_sample
        _check_size(features, study.groups)
        if find_obstacle(study, plan) or not isinstance(plan.route, Adjustment):
            raise RepairError(
                "A search needs a risk that is found by adjustment, and this one is not. Audit "
                "the model as a `system` to see why."
            )
        places, cases = study.dataset.rows()
        error = 1 if spec.error == "false_negative" and plan.facts.diagnostic_path else 0
        weights = fit_weights(study.nuisances, Estimand(study.interventions(plan.route), error))
        weight = weights(Batch(study.nuisances.fitter.prepare(cases)))[-1].weight
        weight = divide(weight, np.average(weight, axis=1, weights=cases.weight)[:, None], 0.0)
        comparisons = problem.target(study).comparisons
        return Sample(
            problem,
            plan,
            study,
            replace(
                subject_of(problem, study, comparisons, plan),
                forecast=not plan.facts.diagnostic_path,
                features=names,
                labels=dict(spec.labels or {}),
                where=spec.where,
            ),
            small,
            features.take(places),
            cases,
            _split(cases, study.dataset.groups),
            error,
            weight[comparisons.others] - weight[comparisons.reference],
        )

    @property
    def outcome(self) -> Floats:
        """0 or 1, and 0 where it is blank."""
        return np.nan_to_num(self.cases[OUTCOME])

    @property
    def recorded(self) -> Bools:
        return ~np.isnan(self.cases[OUTCOME])

    @property
    def fitting(self) -> Floats:
        """The weights of the rows that fit, on the scale of people."""
        cases = self.cases
        scale = cases.people.sum() / cases.weight.sum()
        return np.asarray(cases.weight * scale * (1 - self.share) * self.recorded)

    @property
    def held_out(self) -> Floats:
        return self.cases.weight * self.share

    def at_risk(self, outcome: Floats) -> Floats:
        """The probability of being among those whose decision counts, from that of the outcome."""
        if self.subject.forecast:
            return np.ones(len(outcome))
        return outcome if self.error else 1 - outcome

    def risks(self, decided: Bools) -> Sequence[Risks]:
        """An audit of decisions on the held-out rows, and then its other readings of blanks."""
        cases = self.cases.thinned(self.share).take(self.share > 0)
        cases = merge([with_decision(cases, decided)])
        study = self.study.on(replace(self.study.dataset, cases=cases))
        found = answer(study, self.plan, self.problem.target(study), self.problem.spec.standard())
        return [found.solution.risks, *found.readings]

    def shares(self, rule: DecidingSystem, gap: Component, pairs: int) -> dict[str, Component]:
        """The `inputs` of an audit of all the rows, for the groups whose `gap` is not NaN."""
        route, rows = self.plan.route, with_decision(self.cases, self.outcome)
        assert isinstance(route, Adjustment)
        # Pairs are matched on the confounders that explain the decision, for which Y will do.
        return system_shares(self.problem, route, self.study, rule, rows, gap, self.error, pairs)


def _undecided(table: Table, spec: AuditSpec, features: Features) -> Problem:
    """The audit's weights do not depend on the decisions, so any will do until there is a model."""
    node, spec = free_name(table, NODE), deciding(spec, table, features.names, 0.5)
    table = with_values(table, node, np.arange(len(features)) % 2)
    return Problem.of(replace(spec, source=table, decision=node, where=(), system=None))


def _check_size(features: Features, groups: int) -> None:
    if (count := len(features.names)) > MOST_INPUTS:
        raise LimitError(f"A search takes at most {MOST_INPUTS:,} features, not {count:,}.")
    if len(features) * (count + groups) > MOST_CELLS:
        raise LimitError(
            f"A search takes at most {MOST_CELLS:,} cells, a cell being one row's feature or "
            f"group, and {len(features):,} rows are too many. Give a random sample of them."
        )


def _small_groups(problem: Problem, study: Study) -> tuple[str, ...]:
    groups, people = study.dataset.groups, study.dataset.group_people
    reference = groups[problem.target(study).comparisons.reference]
    fewest = max(FEWEST_PEOPLE, problem.spec.min_group_size / HELD_OUT)
    small = tuple(name for name, size in zip(groups, people, strict=False) if size < fewest)
    if len(groups) - len(small) < 2 or reference in small:
        raise RepairError(
            f"A search needs {fewest:,.0f} people in the reference group and in one other. With "
            "fewer, it would only fit chance."
        )
    return small


def _split(cases: Cases, groups: Sequence[str]) -> Floats:
    """It does not follow the user's seed, or a flattering split could be shopped for."""
    sizes, strata = (1 - HELD_OUT, HELD_OUT), (cases[GROUP], cases[OUTCOME])
    share: Floats = share_out(sizes, cases.whole_people, cases.cluster, FITTING_SEED, strata)[1]
    for place, group in enumerate(groups):
        if not 0 < share[cases[GROUP] == place].mean() < 1:
            raise RepairError(f"The rows of {group!r} lie in too few clusters to hold some out.")
    if len(np.unique(cases[OUTCOME][(share > 0) & cases.complete([OUTCOME])])) < 2:
        raise RepairError("One of the outcomes is too rare for any of its rows to be held out.")
    return share
