"""The paper's other principles, as far as a table and its graph can decide them."""

from dataclasses import replace

from evenhand.audits.answer import Answer
from evenhand.audits.problem import Problem
from evenhand.inference import findings as f
from evenhand.inference.contrasts import Risks, by_error
from evenhand.inference.estimate import Estimate
from evenhand.inference.principles import (
    PRINCIPLES,
    Ruling,
    diagnostic_fairness,
    path_specific_fairness,
)
from evenhand.inference.verdict import joint_level, judge, surely_outside
from evenhand.schema.audit import ERRORS, Standard

_ON_PATHS = PRINCIPLES[1:4]


def classification_parity(seen: Risks, standard: Standard) -> dict[str, Ruling]:
    ruling = Ruling("inconclusive", f.Undecidable("seen rates unknown"))
    if seen.by_group.effective_size.any():
        judgement = judge(seen, standard)
        ruling = Ruling(judgement.verdict, f.OnSeenRates(judgement.reason))
    return {"classification_parity": ruling}


def rule_on_paths(problem: Problem, found: Answer, effect: Estimate | None) -> dict[str, Ruling]:
    """`effect` is each group's probability of the adverse decision under do(group) alone."""
    rulings, total = _from_graph(problem, found), None
    if not found.plan.facts.diagnostic_path:
        total = found.tested.risks
    elif effect:
        total = Risks.of(found.tested.risks.comparisons, [by_error(effect, effect)])
    one_rate = replace(problem.spec.standard(), errors=ERRORS[:1])
    sure = total and surely_outside(total.by_pair, one_rate, joint_level(total, one_rate))[0].any()
    if sure and not found.refuted:
        reason = f.TotalEffect(problem.question.group)
        rulings["counterfactual_fairness"] = Ruling("violated", reason)
    return rulings


def _from_graph(problem: Problem, found: Answer) -> dict[str, Ruling]:
    graph, question, spec = found.plan.graph, found.plan.question, problem.spec
    if spec.roles:
        return dict.fromkeys(_ON_PATHS, Ruling("inconclusive", f.Undecidable("roles")))
    merged, arrows = dict.fromkeys(problem.group_nodes, question.group), spec.objectionable
    arrows = arrows and tuple((merged.get(a, a), merged.get(b, b)) for a, b in arrows)
    rulings = {
        "counterfactual_fairness": Ruling("inconclusive", f.Undecidable("table")),
        "path_specific_fairness": path_specific_fairness(graph, question, arrows),
        "diagnostic_fairness": diagnostic_fairness(found.plan.facts),
    }
    if not graph.path(question.group, question.decision):
        rulings["counterfactual_fairness"] = rulings["diagnostic_fairness"]
    if len(spec.graphs) > 1 or graph.doubtful:
        return dict.fromkeys(_ON_PATHS, Ruling("inconclusive", f.Undecidable("graph in doubt")))
    if found.refuted:
        return dict.fromkeys(_ON_PATHS, Ruling("inconclusive", f.Undecidable("graph refuted")))
    return rulings
