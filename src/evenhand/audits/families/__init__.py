"""Audits with a family of gaps: a `score`, the levels of `by`, and the decision of `versus`."""

from evenhand.audits.analysis import Analysis
from evenhand.audits.families.score import at_cut_off, audit_score
from evenhand.audits.families.shared import CachedProblem
from evenhand.audits.families.strata import stratified, with_strata
from evenhand.audits.families.versus import with_second_decision, with_versus
from evenhand.audits.problem import Problem
from evenhand.audits.table import audit_table
from evenhand.schema.audit import Findings


def audit_with_families(problem: Problem) -> Analysis:
    spec = problem.spec
    if spec.score is None and spec.by is None and spec.versus is None:
        return audit_table(problem)
    shared, strata = stratified(CachedProblem.around(problem))
    shared, second = with_second_decision(shared)
    analysis, shared = (audit_table(shared), shared) if spec.score is None else audit_score(shared)
    analysis = with_strata(analysis, shared, strata) if strata else analysis
    return with_versus(analysis, shared, second) if second else analysis


def as_audited(problem: Problem, findings: Findings) -> Problem:
    """The problem whose risks are those of the findings."""
    shared = with_second_decision(stratified(CachedProblem.around(problem))[0])[0]
    return at_cut_off(shared, findings.score.leading) if findings.score else shared
