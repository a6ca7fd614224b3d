"""What a graph implies, what an audit with it would need, and whether a table agrees with it."""

from dataclasses import dataclass, replace

from evenhand.audits.problem import check_roles, graph_for, open_rows, with_evident_selection
from evenhand.condition import parse_condition
from evenhand.errors import GraphError, OptionError
from evenhand.graph.adjustment import Adjustment
from evenhand.graph.graph import Graph, Question
from evenhand.graph.identify import Hedge, remedy
from evenhand.graph.plan import Plan, make_plan
from evenhand.graph_check.testing import GraphTests, check_graph, untested
from evenhand.progress import working
from evenhand.schema.audit import Identification
from evenhand.spec.audit import AuditSpec
from evenhand.table import Layout, Table


@dataclass(frozen=True)
class GraphAnalysis:
    graph: Graph
    table: Table | None
    tests: GraphTests
    plan: Plan | None = None
    identification: Identification | None = None
    columns: tuple[str, ...] = ()
    """All that an audit must collect."""
    refusal: str | None = None
    """The error with which an audit of this table would stop."""


@working("Checking the graph")
def check(spec: AuditSpec) -> GraphAnalysis:
    graph = spec.graphs[0]
    table = None if spec.source is None else open_rows(spec)
    question = _question(spec) if spec.group or spec.outcome or spec.decision else None
    tested = graph
    if question:
        causes = (*spec.group, *question.causes)
        tested = with_evident_selection(graph, causes, question.decision, table)
    tests = untested(graph)
    if table:
        design = Layout(counts=spec.counts, weights=spec.weights, cluster=spec.cluster)
        tests = check_graph(tested, table, design, spec.level, spec.seed)
    found = GraphAnalysis(tested, table, tests)
    return _planned(found, spec, question) if question else found


def _question(spec: AuditSpec) -> Question:
    if not (spec.group and spec.decision):
        raise OptionError(
            "To learn what an audit needs, name both `group` and `decision`, "
            "and `outcome` unless the decision is a forecast."
        )
    nodes = spec.graphs[0].nodes
    outcome = parse_condition(spec.outcome, nodes, "node").name if spec.outcome else None
    question = Question(
        spec.group_name, outcome, parse_condition(spec.decision, nodes, "node").name
    )
    check_roles(spec.group, question)
    return question


def _planned(found: GraphAnalysis, spec: AuditSpec, question: Question) -> GraphAnalysis:
    graph = graph_for(spec.graphs[0], spec.group, question, found.table)
    plan, refusal = None, None
    if found.table:
        try:
            plan = make_plan(graph, question, found.table.columns)
        except GraphError as lacking:
            refusal = str(lacking)
    plan = plan or make_plan(graph, question)
    route = plan.route
    if isinstance(route, Hedge):
        cure = remedy(plan.graph, [question.decision], plan.facts.acting)
        used, how = (
            plan.facts.acting,
            Identification("bounds", obstacle=route.obstacle, remedy=cure),
        )
    else:
        adjusts, used = isinstance(route, Adjustment), route.variables
        how = Identification("adjustment" if adjusts else "formula", str(route), plan.covariates)
    outcomes = [node for node in question.causes[1:] if node in used]
    columns = (*spec.group, *outcomes, question.decision, *plan.covariates)
    return replace(found, plan=plan, identification=how, columns=columns, refusal=refusal)
