"""The five principles, as far as a table and its graph can decide them."""

from collections.abc import Sequence
from dataclasses import replace

from evenhand.api.answer import Answer
from evenhand.api.inquiry import Inquiry
from evenhand.inference.principles import (
    PRINCIPLES,
    Ruling,
    diagnostic_fairness,
    path_specific_fairness,
)
from evenhand.inference.rates import Rates
from evenhand.inference.verdict import Risks, is_sure, judge
from evenhand.schema.audit import ERRORS


def rule_on_table(
    inquiry: Inquiry,
    groups: Sequence[str],
    reference: int,
    seen: Risks,
    found: Answer | None,
    effect: Rates | None,
) -> dict[str, Ruling]:
    """`effect` is each group's chance of the adverse decision under do(group) alone."""
    rulings = dict.fromkeys(PRINCIPLES, Ruling("inconclusive", "No causal assumption was given."))
    rulings["classification_parity"] = _classification_parity(inquiry, groups, reference, seen)
    if found is None:
        return rulings
    rulings["causal_equal_protection"] = Ruling(found.judgement.verdict, found.judgement.reason)
    rulings |= _by_paths(inquiry, found)
    if not found.plan.facts.diagnostic_path:
        effect = found.tested.rates[0]
    one_rate = replace(inquiry.request.standard(), errors=ERRORS[:1])
    if effect and not found.refuted and is_sure("violated", Rates.stack([effect]), one_rate):
        said = f"Changing {inquiry.question.group} alone surely changes some people's decision."
        rulings["counterfactual_fairness"] = Ruling("violated", said)
    return rulings


def _classification_parity(
    inquiry: Inquiry, groups: Sequence[str], reference: int, seen: Risks
) -> Ruling:
    if not any(rates.size.any() for rates in seen.values()):
        return Ruling("inconclusive", "The seen error rates are not known.")
    judgement = judge(groups, seen, inquiry.request.standard(), reference)
    return Ruling(judgement.verdict, judgement.reason.replace(" risk of ", " rate of ", 1))


def _by_paths(inquiry: Inquiry, found: Answer) -> dict[str, Ruling]:
    graph, question, design = found.plan.graph, found.plan.question, inquiry.design
    if design.roles:
        said = "Roles list possible arrows, so they cannot decide this; a graph may."
        return dict.fromkeys(PRINCIPLES[1:4], Ruling("inconclusive", said))
    one = dict.fromkeys(inquiry.request.group, question.group)
    arrows = inquiry.request.objectionable
    objectionable = arrows and [(one.get(tail, tail), one.get(head, head)) for tail, head in arrows]
    rulings = {
        "counterfactual_fairness": Ruling(
            "inconclusive", "A table cannot show that nobody's decision would flip."
        ),
        "path_specific_fairness": path_specific_fairness(graph, question, objectionable),
        "diagnostic_fairness": diagnostic_fairness(found.plan.facts),
    }
    if not graph.path(question.group, question.decision):
        rulings["counterfactual_fairness"] = rulings["diagnostic_fairness"]
    if len(design.graphs) > 1 or graph.doubtful:
        return dict.fromkeys(
            rulings, Ruling("inconclusive", "This turns on the graph, which is in doubt.")
        )
    if found.refuted:
        return dict.fromkeys(rulings, Ruling("inconclusive", "The data refute the graph."))
    return rulings
