"""The figures of an account, less those that would tell of too few people."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product

import numpy as np

from evenhand.arrays import Bools, Floats, indicator
from evenhand.audits.answer import Answer
from evenhand.audits.disclosure import Disclosure
from evenhand.inference.contrasts import Risks
from evenhand.inference.tabulate import number, risk_rows
from evenhand.repairs.applying import decisions
from evenhand.repairs.table.search import Fitted
from evenhand.repairs.table.weights import TableProblem
from evenhand.schema.audit import ERRORS, Risk
from evenhand.schema.policy import Alternative, AuditedPerformance, Change, Rule, Tradeoff
from evenhand.spec.repair import RepairSpec
from evenhand.table import OUTCOME

ALLOWED_GAPS = (0.0, 0.01, 0.02, 0.05, 0.1, 0.2, 1.0)
"""Of the curve of cost: round numbers on either side of the default tolerance, and no limit."""
RESOLUTION = 0.1
"""In people. A learned regression is never exactly 0, so a risk of less than this is given as 0."""


@dataclass(frozen=True)
class Figures:
    problem: TableProblem
    disclosure: Disclosure

    @staticmethod
    def of(problem: TableProblem, spec: RepairSpec, forecast: bool) -> "Figures":
        cases, name = problem.cases, spec.audit.group_name
        outcome = cases[OUTCOME] if OUTCOME in cases.columns else np.full(len(cases), np.nan)
        sides = np.array([outcome == 0, outcome == 1, np.isnan(outcome)])
        people = np.vstack([problem.by_group(sides * cases.people).T, np.zeros(3)])
        lines = dict(zip(product([name], problem.labels), np.eye(problem.groups), strict=True))
        least = spec.audit.min_group_size
        return Figures(problem, Disclosure(people, lines, least, spec.aim.errors, not forecast))

    @cached_property
    def shown(self) -> Bools:
        """Whether each risk may be published, shape (errors, groups)."""
        hides, groups = self.disclosure.hides_risk, self.problem.labels
        return np.array([[not hides(group, error) for group in groups] for error in ERRORS])

    @property
    def _all_shown(self) -> Bools:
        return np.asarray(self.shown.all(axis=0))

    @cached_property
    def _in_totals(self) -> Bools:
        """The cases of the groups with no withheld risk, which a total would give away."""
        return self._all_shown[self.problem.group]

    @cached_property
    def _totalled(self) -> TableProblem:
        return self.problem.thinned(indicator(self._in_totals))

    def cost(self, adverse: Bools | Floats) -> float | None:
        return number(self._totalled.cost(adverse[self._in_totals]))

    def performance(self, found: Answer, adverse: Bools | Floats) -> AuditedPerformance:
        risks, judgement = found.tested.risks, found.judgement
        rows = risk_rows(
            risks,
            Risks.unknown(risks.comparisons),
            judgement.standard.level,
            identified=found.tested.obstacle is None,
            readings=found.readings,
        )
        return AuditedPerformance(
            verdict=judgement.verdict,
            reason="",
            verdicts=judgement.verdicts,
            risks=tuple(
                _resolved(it) if shown else Risk(it.group, it.error, None, None, None, None)
                for it, shown in zip(rows, self.shown.flat, strict=True)
            ),
            accuracy=number(1 - self._totalled.error_shares(adverse[self._in_totals]).sum()),
            cost=self.cost(adverse),
            adverse_rate=number(self._totalled.share(adverse[self._in_totals])),
        )

    def changes(self, old: Bools, new: Bools) -> Iterator[Change]:
        problem, kinds = self.problem, np.array([np.ones_like(old), new & ~old, old & ~new])
        counts = problem.by_group(kinds * problem.cases.people).round(6)
        withheld = ~self._all_shown
        for group, (people, *moved), hide in zip(
            problem.labels, counts.T.tolist(), withheld, strict=True
        ):
            yield Change(group, people, None, None) if hide else Change(group, people, *moved)

    def gap(self, adverse: Bools) -> float:
        """The widest, among the risks that are shown."""
        rates = self.problem.adverse_rates(adverse)
        each = [rates[y, self.shown[y]] for y in self.problem.aim.outcomes]
        return max((float(np.ptp(it)) for it in each if len(it)), default=0.0)

    def curve(self, fitted: Fitted) -> Iterator[Tradeoff]:
        problem, last = self.problem, None
        for allowed in sorted({*ALLOWED_GAPS, problem.aim.max_gap}):
            if (rule := fitted.within(allowed)) != last:
                adverse = decisions(rule, problem.cases)
                if (cost := self.cost(adverse)) is None:
                    return
                yield Tradeoff(allowed, self.gap(adverse), cost)
            last = rule

    def alternatives(self, fitted: Fitted, chosen: Rule) -> Iterator[Alternative]:
        """One for each set of inputs. A sign may have taken an input out of a rule."""
        rules = [*fitted.alternatives.values(), chosen] if fitted.alternatives else []
        for rule in {frozenset(it.inputs): it for it in rules}.values():
            adverse = decisions(rule, self.problem.cases)
            yield Alternative(rule.inputs, self.gap(adverse), self.cost(adverse), rule == chosen)


def _resolved(risk: Risk) -> Risk:
    least = RESOLUTION / max(risk.effective_size or 0, 1 / RESOLUTION**2)

    def resolved(rate: float | None) -> float | None:
        return rate if rate is None or min(rate, 1 - rate) >= least else float(round(rate))

    estimate, low, high = map(resolved, (risk.estimate, risk.low, risk.high))
    return replace(risk, estimate=estimate, low=low, high=high)
