"""A table read for a repair: the new decision identified afresh, or the repair refused."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from evenhand.arrays import Floats
from evenhand.audits.problem import Problem
from evenhand.condition import meaning
from evenhand.errors import OptionError, RepairError, listed, unknown
from evenhand.estimate.batch import Batch
from evenhand.estimate.solution import Target, adjusts_for_blank_outcomes, columns_for
from evenhand.estimate.study import Study
from evenhand.graph.adjustment import Adjustment
from evenhand.graph.graph import Graph
from evenhand.graph.identify import Hedge
from evenhand.graph.paths import offspring
from evenhand.graph.plan import Plan, make_plan
from evenhand.inference.standard import TOLERANCE
from evenhand.learners.cells import well_filled
from evenhand.repairs.table.grid import load_on_grid
from evenhand.repairs.table.rows import decidable, decided
from evenhand.repairs.table.weights import TableProblem, WeightModel
from evenhand.schema.policy import Rule, sign_of
from evenhand.spec.repair import RepairSpec
from evenhand.table import DECISION, GROUP, OUTCOME, Cases, Dataset, Layout, load
from evenhand.table.merging import merge

MOST_WITHOUT_OVERLAP = TOLERANCE
"""With more of the population trimmed, no rule could pass."""
FITTING_SEED = 0
"""Of the sample and the nuisances' folds behind the rule. Very different rules can be almost as
good, so a rule that followed the user's seed could be shopped for. That seed serves the check."""
_GIVE_A_TARGET = "Give a `target_risk`: the share of people to decide against, such as 0.3."
SURELY_REVERSED = -2.0
"""In standard errors: the usual one-sided test at about 2.5%."""


@dataclass(frozen=True)
class Setup:
    audit: Problem
    spec: RepairSpec
    plan: Plan
    """For a new decision, whose parents are all that the rule may read."""
    old_plan: Plan | None
    adjustment: Adjustment
    dataset: Dataset
    """Of those whom a rule can decide."""
    seed: int = FITTING_SEED

    @staticmethod
    def of(spec: RepairSpec) -> "Setup":
        audit = Problem.of(spec.audit)
        spec = replace(spec, audit=audit.spec)
        _check_inputs(audit, spec)
        old_plan = audit.plan() if spec.has_decision else None
        plan = _new_plan(audit, spec)
        adjustment = _adjustment(plan)
        dataset = _read(audit, spec, [plan, *filter(None, [old_plan])])
        dataset = audit.prepared(dataset, spec.inputs)
        dataset = dataset.changed(partial(decidable, spec.inputs))
        if dataset.cases.columns[spec.score].levels is not None or not len(dataset.cases):
            raise RepairError(
                f"The score {spec.score!r} must be numbers, in rows that have every feature too."
            )
        for name in spec.signs:
            if not set(map(meaning, dataset.cases.columns[name].levels or ())) <= {0, 1}:
                raise OptionError(
                    f"`signs` is for numbers, or yes and no, and {name!r} holds labels, which have "
                    "no order. Code them as numbers."
                )
        return Setup(audit, spec, plan, old_plan, adjustment, dataset)

    def on(self, cases: Cases) -> "Setup":
        return replace(self, dataset=replace(self.dataset, cases=cases, sample=None))

    def under(self, rule: Rule | None, plan: Plan) -> Study:
        """The study that an audit would make of a rule's decisions, or else of the old ones."""
        dataset = self.dataset.changed(partial(decided, rule, self._needed(plan)))
        if dataset.sample is None:
            dataset = replace(dataset, cases=merge([dataset.cases]))
        return self._study(dataset, plan)

    def under_shares(self, cases: Cases, adverse: Floats) -> Study:
        """The study of the table's `cases`, with a share of each one's people decided against."""
        needed, own = self._needed(self.plan), self.dataset.cases.columns
        cases = replace(cases, columns={key: cases.columns[key] for key in own})
        sides = [
            decided(side, needed, cases.thinned(share).take(share > 0))
            for side, share in ((False, 1 - adverse), (True, adverse))
        ]
        return self._study(self.on(merge(sides)).dataset, self.plan)

    def target(self, study: Study) -> Target:
        return self.audit.target(study)

    def weigh(self) -> tuple[Study, TableProblem, Cases]:
        """Fit the weights, or refuse. The last is the problem's cases among all the others."""
        cases, needed = self.dataset.held().cases, self._needed(self.plan)
        few = merge([decided(None, needed, cases)])
        keys = [key for key in few.columns if key != DECISION]
        if self.audit.spec.learner.are_default and needed and well_filled(few, keys):
            study, batch = self._study(self.on(few).dataset, self.plan), Batch(cases)
        else:
            # The score goes along into the folds, so that no weight is from a model that saw it.
            study = self._study(self.on(cases).dataset, self.plan)
            batch = study.nuisances.training
        self._check_outcomes(study)
        model = WeightModel.fit(study, self.adjustment, self.target(study))
        problem = model.problem(batch, self.spec.aim)
        problem.require_people_at_risk()
        self._check_overlap(model.trimmed_shares(study.nuisances.training))
        self._check_direction(problem)
        return study, problem, batch.cases

    def _check_overlap(self, trimmed: Floats) -> None:
        worst = trimmed[self.spec.aim.outcomes].max(axis=0)
        if worst.max() > max(MOST_WITHOUT_OVERLAP, self.audit.spec.standard().tolerance):
            raise RepairError(
                f"For {worst.max():.0%} of the population the data hold no comparable person in "
                f"{self.dataset.groups[worst.argmax()]!r}, so no rule can be shown to make the "
                "risks equal. Keep to people who occur in every group, or name fewer `groups`."
            )

    def _check_direction(self, problem: TableProblem) -> None:
        """Refuse where the covariance of score rank and outcome within groups is surely below 0."""
        spec, cases, group = self.spec, problem.cases, problem.group
        if not problem.has_outcome and not spec.has_decision:
            return
        known = problem if problem.has_outcome else problem.with_outcome(cases[DECISION] > 0)
        rank = np.unique(sign_of(spec.adverse) * cases[spec.score], return_inverse=True)[1]
        values = np.array([rank, known.outcome_weight[1] / cases.weight])
        means = problem.by_group(values * cases.weight) / np.bincount(group, cases.weight)
        products = (values - means[:, group]).prod(axis=0)
        if cases.weight @ products < SURELY_REVERSED * np.sqrt(cases.weight_squares @ products**2):
            other = "low" if spec.adverse == "high" else "high"
            witness = self.dataset.outcome if problem.has_outcome else self.dataset.decision
            raise RepairError(
                f"A {spec.adverse} {spec.score!r} was taken to be adverse, but '{witness}' "
                f"goes with a {other} one. Set `adverse` to {other!r}, or correct that condition."
            )

    def _needed(self, plan: Plan) -> set[str] | None:
        if self.dataset.tally.blank_outcome:
            return None
        return {GROUP, OUTCOME, *columns_for(plan, blank_outcomes=False)}

    def _study(self, dataset: Dataset, plan: Plan) -> Study:
        return Study(dataset, plan.question, self.audit.spec.learner, self.seed)

    def _check_outcomes(self, study: Study) -> None:
        if adjusts_for_blank_outcomes(study, self.plan.sceptical or self.plan):
            raise RepairError(
                f"The risk must be adjusted for {study.question.outcome!r}, which is blank in some "
                "rows, so no rule can be shown to make it equal. Record it for everybody."
            )
        if not study.outcomes_are_hidden:
            return
        hidden = (
            f"{study.question.outcome!r} is recorded only after one decision, or only for some "
            "kinds of people"
        )
        if self.plan.facts.diagnostic_path:
            raise RepairError(
                f"{hidden}, so the risk is not identified and no rule can be shown to make it "
                "equal. Record it for a random sample of those who now go without it."
            )
        if self.spec.target_risk is None:
            raise RepairError(f"{hidden}, so errors cannot be counted. {_GIVE_A_TARGET}")


def _check_inputs(audit: Problem, spec: RepairSpec) -> None:
    roles = audit.spec.roles
    if not roles and len(audit.spec.graphs) != 1:
        raise OptionError(
            "A repair needs one view of what causes what: a single graph, or `evidence` "
            "(diagnostic or predictive) with any confounders and predictors."
        )
    inputs = spec.inputs
    for name in inputs:
        if name not in audit.table.columns:
            raise OptionError(unknown("column", name, audit.table.columns))
        if name in (*audit.spec.group, audit.question.outcome) or inputs.count(name) > 1:
            raise OptionError(f"{name!r} is given more than one role. Keep the one that fits.")
    if blank := sorted(set(inputs).intersection(audit.spec.blank_as_level)):
        raise OptionError(
            f"`blank_as_level` names {listed(blank)}, but a rule cannot read a blank."
        )
    if roles and (stray := set(inputs[1:]) - {*roles.confounders, *roles.predictors}):
        raise OptionError(
            f"The feature {listed(sorted(stray))} needs a role: name it in confounders or "
            "predictors too. If the outcome causes it, give a graph."
        )
    if audit.layout.outcome is None and spec.target_risk is None:
        raise OptionError(f"Without an outcome, errors cannot be counted. {_GIVE_A_TARGET}")


def _new_plan(audit: Problem, spec: RepairSpec) -> Plan:
    question, roles = audit.question, audit.spec.roles
    inputs = list(spec.inputs)
    graph: Graph
    if roles:
        graph = roles.graph(replace(question, decision=spec.score))
    else:
        graph = audit.plan_for(audit.spec.graphs[0]).graph
        if absent := [name for name in inputs if name not in graph.measured]:
            raise OptionError(
                f"The rule reads {listed(absent)}, so the graph needs it as a measured node. "
                "Add it, with its causes."
            )
        if question.decision != spec.score:
            if later := offspring(graph.dag, [question.decision]).intersection(inputs):
                raise RepairError(
                    f"{listed(sorted(later))} comes of the decision, so a new rule cannot read it."
                )
            # The old risks are then a ceiling, and the same weights must hold for them.
            inputs += [question.decision] * spec.never_raise
    name = "the rule"
    while name in (*graph.nodes, *audit.table.columns):
        name += "'"
    graph = graph.with_arrows_into(name, [*inputs, *[question.group] * spec.use_group])
    return make_plan(graph, replace(question, decision=name), audit.table.columns)


def _adjustment(plan: Plan) -> Adjustment:
    """Nothing passes by assumption: a gap that the graph rules out is closed in the data too."""
    route = (plan.sceptical or plan).route
    if isinstance(route, Adjustment):
        return route
    why = (
        f"is not identified. {route.obstacle}"
        if isinstance(route, Hedge)
        else "is identified only by a formula that is no adjustment, which a repair needs."
    )
    raise RepairError(f"No rule can be shown to make the risks equal: the rule's risk {why}")


def _read(audit: Problem, spec: RepairSpec, plans: list[Plan]) -> Dataset:
    table, seed = audit.table, FITTING_SEED
    decision = audit.layout.decision if spec.has_decision else None

    def layout(*more: str, blank_outcomes: bool) -> Layout:
        names = [*more, *(name for plan in plans for name in columns_for(plan, blank_outcomes))]
        return replace(audit.layout, decision=decision, covariates=tuple(dict.fromkeys(names)))

    first, dataset = layout(*spec.inputs, blank_outcomes=False), None
    if not spec.features:
        dataset = load_on_grid(table, first, spec.score, sign_of(spec.adverse), seed)
    dataset = dataset or load(table, first, seed)
    if not dataset.tally.blank_outcome:
        return dataset
    return load(table, layout(*spec.inputs, *audit.spec.verified_by, blank_outcomes=True), seed)
