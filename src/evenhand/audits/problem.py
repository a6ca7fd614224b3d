"""A table and a specification, checked against each other."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial

from evenhand.arrays import indicator
from evenhand.audits.group_probabilities import load_with_stand_ins, with_group_node
from evenhand.audits.system import DecidingSystem, with_system
from evenhand.condition import parse_condition
from evenhand.errors import OptionError, listed, unknown
from evenhand.estimate.estimand import ColumnResponse
from evenhand.estimate.solution import Target, columns_for
from evenhand.estimate.study import Study
from evenhand.graph.graph import Graph, Question
from evenhand.graph.paths import offspring
from evenhand.graph.plan import Plan, make_plan
from evenhand.graph.roles import Roles
from evenhand.inference.contrasts import Comparisons
from evenhand.spec.audit import AuditSpec
from evenhand.table import (
    DECISION,
    Column,
    Dataset,
    Layout,
    Table,
    derived,
    load,
    open_table,
    resolved,
    restricted,
)
from evenhand.table.codebook import SIDES
from evenhand.table.constant import constant_columns
from evenhand.table.dataset import Undecided
from evenhand.table.features import numbered


@dataclass(frozen=True)
class Problem:
    table: Table
    spec: AuditSpec
    layout: Layout
    question: Question
    group_nodes: tuple[str, ...]
    """The columns behind the group, which is a column of its own where it is a condition."""
    responses: tuple[ColumnResponse, ...] = ()
    """Further decisions to audit, whose columns every study reads."""
    rule: DecidingSystem | None = None
    """The `system`, if there is one. Its score is then a column of the table."""

    @staticmethod
    def of(spec: AuditSpec) -> "Problem":
        table, amounts, rule = open_rows(spec), (spec.counts, spec.weights), None
        if spec.system is not None:
            table, spec, rule = with_system(table, spec)
        covariates = (*spec.confounders, *spec.predictors)
        require_columns(table, *covariates, *spec.verified_by, *spec.blank_as_level, spec.cluster)
        tests = [parse_condition(name, table.columns) for name in spec.group]
        group = []
        for test in tests:
            table, test = derived(table, test, *amounts) if test.operator else (table, test)
            group.append(test.name)
        spec, nodes = replace(spec, group=tuple(group)), tuple(test.name for test in tests)
        if spec.group_probabilities:
            spec = with_group_node(spec)
            nodes = spec.group
        decided = parse_condition(str(spec.decision or spec.score), table.columns)
        decision = resolved(table, decided, *amounts)
        # A forecast's graph needs the outcome as a node, but not as a column.
        known = [*table.columns, *(node for graph in spec.graphs for node in graph.nodes)]
        outcome = None if spec.outcome is None else parse_condition(spec.outcome, known)
        question = Question(spec.group_name, outcome.name if outcome else None, decision.name)
        check_roles(nodes, question, covariates)
        adjustable = {*covariates, spec.by, *known[len(table.columns) :]} - {
            *nodes,
            *question.causes,
            decision.name,
        }
        for name in set(spec.blank_as_level) - adjustable:
            raise OptionError(f"`blank_as_level` names {name!r}, which is not a covariate.")
        recorded = outcome if outcome and outcome.name in table.columns else None
        recorded = recorded and resolved(table, recorded, *amounts)
        layout = Layout(spec.group, decision, recorded, (), *amounts, spec.cluster, spec.groups)
        return Problem(table, spec, layout, question, nodes, rule=rule)

    def plan(self) -> Plan | None:
        """None where the user has made no causal assumption."""
        causes = self.spec.roles or next(iter(self.spec.graphs), None)
        return None if causes is None else self.plan_for(causes)

    def plan_for(self, causes: Graph | Roles) -> Plan:
        question, table = self.question, self.table
        if isinstance(causes, Roles):
            return make_plan(causes.graph(question), question, table.columns)
        if question.outcome is None:
            raise OptionError(
                "With a graph, name its `outcome` node. A forecast needs no column for it."
            )
        return make_plan(
            graph_for(causes, self.group_nodes, question, table), question, table.columns
        )

    def roles_of_covariates(self, plan: Plan) -> tuple[tuple[str, ...], tuple[str, ...]]:
        """The confounders and the predictors. In a graph, the latter descend from the group."""
        if self.spec.roles:
            return self.spec.confounders, self.spec.predictors
        affected = offspring(plan.graph.dag, [self.question.group])
        return (
            tuple(name for name in plan.covariates if name not in affected),
            tuple(name for name in plan.covariates if name in affected),
        )

    def target(self, study: Study) -> Target:
        spec, groups, named = self.spec, study.dataset.groups, study.dataset.group_named
        reference = 0 if spec.reference is None else groups.index(named(spec.reference))
        comparisons = Comparisons(groups, reference, all_pairs=spec.compare == "pairs")
        if spec.population == "everyone" or spec.population == "comparable":
            return Target(comparisons, spec.population)  # type: ignore[arg-type]
        try:
            return Target(comparisons, groups.index(named(spec.population)))
        except OptionError as error:
            raise OptionError(
                f"`population` is everyone, comparable, or one of the compared groups. {error}"
            ) from None

    def study_for(self, plan: Plan, also: Sequence[str] = ()) -> Study:
        """Read what a plan needs. Only then is it known whether blank outcomes call for more."""
        study = self.study([*columns_for(plan, blank_outcomes=False), *also])
        if study.dataset.tally.blank_outcome:
            needed = [*columns_for(plan, blank_outcomes=True), *also]
            return study if study.has(needed) else self.study(needed)
        return study

    def study(self, covariates: Iterable[str]) -> Study:
        """Read the table. Whatever stands for the group, outcome or decision is read anyway."""
        own, seed = {*self.question.causes, self.question.decision}, self.spec.seed
        wanted = [name for name in covariates if name not in own]
        names = tuple(dict.fromkeys([*wanted, *(it.key for it in self.responses)]))
        dataset = self.dataset(names)
        more = tuple(name for name in self._verifiers() if name not in names)
        if dataset.tally.blank_outcome and more:
            dataset = self.dataset(names + more)
        return Study(dataset, self.question, self.spec.learner, seed, self.responses)

    def dataset(self, covariates: tuple[str, ...]) -> Dataset:
        layout = replace(self.layout, covariates=covariates)
        return self.prepared(self._load(layout))

    def prepared(self, dataset: Dataset, needed: Sequence[str] = ()) -> Dataset:
        """With what the estimators must know of the specification, and of who was left out.

        A row with a blank in a `needed` column has no decision either.
        """
        tally, attrition = dataset.tally, None
        if tally.blank_decision or any(tally.blank_shares[name] for name in needed):
            decision = self.layout.decision if dataset.decision else None
            layout = replace(self.layout, decision=decision, groups=dataset.groups)
            attrition = Undecided(cache(partial(self._attrition, layout, needed)))
        return replace(
            dataset,
            blank_as_level=self.spec.blank_as_level,
            min_group_size=self.spec.min_group_size,
            attrition=attrition,
        )

    def _attrition(
        self, layout: Layout, needed: Sequence[str], covariates: tuple[str, ...]
    ) -> Dataset:
        """A row without a decision need have no cluster, so clusters are not read."""
        names = tuple(dict.fromkeys([*covariates, *needed]))
        dataset = self._load(replace(layout, covariates=names, cluster=None, attrition=True)).held()
        cases = dataset.cases
        blank = ~cases.complete(needed) | (cases[DECISION] == 1 if layout.decision else False)
        columns = {**cases.columns, DECISION: Column(indicator(blank), SIDES)}
        return replace(dataset, cases=replace(cases, columns=columns))

    def _load(self, layout: Layout) -> Dataset:
        if self.spec.group_probabilities:
            return load_with_stand_ins(self.table, layout, self.spec)
        return load(self.table, layout, self.spec.seed)

    def _verifiers(self) -> Iterable[str]:
        """What else may have decided who was verified: the user's columns, and the score itself."""
        decision = self.layout.decision
        score = [decision.name] if decision and decision.operator else []
        return dict.fromkeys([*self.spec.verified_by, *score])


def open_rows(spec: AuditSpec) -> Table:
    """The table, with only the rows that meet `where`."""
    table = open_table(spec.source, spec.reading)
    table = table if spec.system is None else numbered(table)
    require_columns(table, spec.counts, spec.weights)
    conditions = [parse_condition(test, table.columns) for test in spec.where]
    return restricted(table, conditions, spec.counts, spec.weights)


def require_columns(table: Table, *names: str | None) -> None:
    for name in names:
        if name is not None and name not in table.columns:
            raise OptionError(unknown("column", name, table.columns))


def check_roles(group: Sequence[str], question: Question, covariates: Sequence[str] = ()) -> None:
    named = [*group, *question.causes[1:], question.decision, *covariates]
    if repeated := sorted({name for name in named if named.count(name) > 1}):
        raise OptionError(
            f"{listed(repeated)} is given more than one role. Keep the one that fits."
        )


def graph_for(graph: Graph, group: Sequence[str], question: Question, table: Table | None) -> Graph:
    """The graph as an audit, or a check, reads it.

    The nodes of an intersection become one, unless the graph has that node already.
    """
    if question.group not in graph.nodes and tuple(group) != (question.group,):
        graph = graph.merged(group, question.group)
    graph.require(*question.causes)
    return with_evident_selection(graph, question.causes, question.decision, table)


def with_evident_selection(
    graph: Graph, causes: Sequence[str], decision: str, table: Table | None
) -> Graph:
    """An effect of the group or outcome that is the same in every row has chosen the rows."""
    if table is None:
        return graph
    present = [cause for cause in causes if cause in graph.nodes]
    effects = (offspring(graph.dag, present) & graph.measured) - {*causes, decision}
    constant = constant_columns(table, [name for name in table.columns if name in effects])
    return replace(graph, selected=(*graph.selected, *constant)) if constant else graph
