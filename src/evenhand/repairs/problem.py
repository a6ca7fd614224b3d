"""A table read for a repair: the new decision identified afresh, or the repair refused."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from evenhand.arrays import Floats
from evenhand.audits.problem import Problem
from evenhand.errors import OptionError, RepairError, listed, unknown
from evenhand.estimate.batch import Batch
from evenhand.estimate.solution import adjusts_for_blank_outcomes, columns_for
from evenhand.estimate.study import Study
from evenhand.graph.adjustment import Adjustment
from evenhand.graph.graph import Graph, offspring
from evenhand.graph.identify import Hedge
from evenhand.graph.plan import Plan, make_plan
from evenhand.learners.cells import well_filled
from evenhand.repairs.grid import load_on_grid
from evenhand.repairs.rows import decidable, decided
from evenhand.repairs.search import Search
from evenhand.repairs.stakes import Stakes, Weigher
from evenhand.schema.policy import Rule, sign_of
from evenhand.table import DECISION, GROUP, OUTCOME, Cases, Dataset, Layout, load
from evenhand.table.merging import merge

MOST_WITHOUT_OVERLAP = 0.05
_GIVE_A_TARGET = "Give a `target_risk`: the share of people to decide against, such as 0.3."
SURELY_REVERSED = -2.0  # In standard errors.


@dataclass(frozen=True)
class Setup:
    audit: Problem
    search: Search
    plan: Plan
    """For a new decision, whose parents are all that the rule may read."""
    old_plan: Plan | None
    adjustment: Adjustment
    dataset: Dataset
    """Of those whom a rule can decide."""

    @staticmethod
    def of(audit: Problem, search: Search) -> "Setup":
        _check_inputs(audit, search)
        old_plan = audit.plan() if search.has_decision else None
        plan = _new_plan(audit, search)
        adjustment = _adjustment(plan)
        dataset = _read(audit, search, [plan, *filter(None, [old_plan])])
        dataset = dataset.changed(partial(decidable, search.inputs))
        if dataset.cases.columns[search.score].levels is not None or not len(dataset.cases):
            raise RepairError(
                f"The score {search.score!r} must be numbers, in rows that have every feature too."
            )
        return Setup(audit, search, plan, old_plan, adjustment, dataset)

    def on(self, cases: Cases) -> "Setup":
        if not len(cases):
            raise RepairError("The table has too few rows, or clusters, to hold some of them out.")
        return replace(self, dataset=replace(self.dataset, cases=cases, sample=None))

    def under(self, rule: Rule | None, plan: Plan) -> Study:
        """The study that an audit would make of a rule's decisions, or else of the old ones."""
        dataset = self.dataset.changed(partial(decided, rule, self._needed(plan)))
        if dataset.sample is None:
            dataset = replace(dataset, cases=merge([dataset.cases]))
        return self._study(dataset, plan)

    def weigh(self) -> tuple[Study, Stakes, Floats]:
        """With the stakes, the share without overlap for each outcome and group."""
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
        weigher = Weigher.fit(study, self.adjustment)
        stakes = weigher(batch)
        empty = stakes.by_group(stakes.exposure)[self.search.aim.outcomes].min(axis=0) <= 0
        if empty.any():
            raise RepairError(
                f"Too few people in {listed(np.array(self.dataset.groups)[empty].tolist())} could "
                "suffer the error to fit a rule and check it. Name the other groups in `groups`."
            )
        return study, stakes, weigher.without_overlap(study.nuisances.training)

    def check_overlap(self, lost: Floats) -> None:
        worst = lost[self.search.aim.outcomes].max(axis=0)
        if worst.max() > max(MOST_WITHOUT_OVERLAP, self.audit.spec.standard().tolerance):
            raise RepairError(
                f"For {worst.max():.0%} of the population the data hold no comparable person in "
                f"{self.dataset.groups[worst.argmax()]!r}, so no rule can be shown to make the "
                "risks equal. Keep to people who occur in every group, or name fewer `groups`."
            )

    def check_direction(self, stakes: Stakes) -> None:
        """Within groups, the adverse end of the score must not go with innocence."""
        search, cases, group = self.search, stakes.cases, stakes.group
        if not stakes.has_outcome and not search.has_decision:
            return
        known = stakes if stakes.has_outcome else stakes.aiming_at(cases[DECISION] > 0)
        rank = np.unique(search.signed_score(cases), return_inverse=True)[1]
        values = np.array([rank, known.people[1] / cases.weight])
        means = stakes.by_group(values * cases.weight) / np.bincount(group, cases.weight)
        products = (values - means[:, group]).prod(axis=0)
        if cases.weight @ products < SURELY_REVERSED * np.sqrt(cases.weight_squares @ products**2):
            other = "low" if search.adverse == "high" else "high"
            witness = self.dataset.outcome if stakes.has_outcome else self.dataset.decision
            raise RepairError(
                f"A {search.adverse} {search.score!r} was taken to be adverse, but '{witness}' "
                f"goes with a {other} one. Set `adverse` to {other!r}, or correct that condition."
            )

    def _needed(self, plan: Plan) -> set[str] | None:
        if self.dataset.tally.blank_outcome:
            return None
        return {GROUP, OUTCOME, *columns_for(plan, blank_outcomes=False)}

    def _study(self, dataset: Dataset, plan: Plan) -> Study:
        return Study(dataset, plan.question, self.audit.spec.learner, self.audit.spec.seed)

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
        if self.search.aim.target_risk is None:
            raise RepairError(f"{hidden}, so errors cannot be counted. {_GIVE_A_TARGET}")


def _check_inputs(audit: Problem, search: Search) -> None:
    spec, roles = audit.spec, audit.spec.roles
    if not roles and len(audit.spec.graphs) != 1:
        raise OptionError(
            "A repair needs one view of what causes what: a single graph, or `evidence` "
            "(diagnostic or predictive) with any confounders and predictors."
        )
    inputs = search.inputs
    for name in inputs:
        if name not in audit.table.columns:
            raise OptionError(unknown("column", name, audit.table.columns))
        if name in (*spec.group, audit.question.outcome) or inputs.count(name) > 1:
            raise OptionError(f"{name!r} is given more than one role. Keep the one that fits.")
    if roles and (stray := set(search.features) - {*roles.confounders, *roles.predictors}):
        raise OptionError(
            f"The feature {listed(sorted(stray))} needs a role: name it in confounders or "
            "predictors too. If the outcome causes it, give a graph."
        )
    if audit.layout.outcome is None and search.aim.target_risk is None:
        raise OptionError(f"Without an outcome, errors cannot be counted. {_GIVE_A_TARGET}")


def _new_plan(audit: Problem, search: Search) -> Plan:
    question, roles = audit.question, audit.spec.roles
    inputs = list(search.inputs)
    graph: Graph
    if roles:
        graph = roles.graph(replace(question, decision=search.score))
    else:
        graph = audit.plan_for(audit.spec.graphs[0]).graph
        if absent := [name for name in inputs if name not in graph.measured]:
            raise OptionError(
                f"The rule reads {listed(absent)}, so the graph needs it as a measured node. "
                "Add it, with its causes."
            )
        if question.decision != search.score:
            if later := offspring(graph.dag, [question.decision]).intersection(inputs):
                raise RepairError(
                    f"{listed(sorted(later))} comes of the decision, so a new rule cannot read it."
                )
            # The old risks are then a ceiling, and the same weights must hold for them.
            inputs += [question.decision] * search.aim.never_raise
    name = "the rule"
    while name in (*graph.nodes, *audit.table.columns):
        name += "'"
    graph = graph.with_arrows_into(name, [*inputs, *[question.group] * bool(search.group)])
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


def _read(audit: Problem, search: Search, plans: list[Plan]) -> Dataset:
    table, seed = audit.table, audit.spec.seed
    decision = audit.layout.decision if search.has_decision else None

    def layout(*more: str, blank_outcomes: bool) -> Layout:
        names = [*more, *(name for plan in plans for name in columns_for(plan, blank_outcomes))]
        return replace(audit.layout, decision=decision, covariates=tuple(dict.fromkeys(names)))

    first, dataset = layout(*search.inputs, blank_outcomes=False), None
    if not search.features:
        dataset = load_on_grid(table, first, search.score, sign_of(search.adverse), seed)
    dataset = dataset or load(table, first, seed)
    if not dataset.tally.blank_outcome:
        return dataset
    return load(table, layout(*search.inputs, *audit.spec.verified_by, blank_outcomes=True), seed)
