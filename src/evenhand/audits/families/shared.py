"""What the members of a family share: one reading of the table, and one way of being judged."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from itertools import product
from typing import Any, Self, TypeVar

import numpy as np

from evenhand.audits.answer import Answer, answer
from evenhand.audits.disclosure import Disclosure
from evenhand.audits.explanation import study_with_parts
from evenhand.audits.problem import Problem
from evenhand.audits.rivals import rival_graphs, upheld
from evenhand.audits.table import disclosure_of
from evenhand.errors import OptionError
from evenhand.estimate.batch import Cache
from evenhand.estimate.families.family import Family, Members, is_adjusted
from evenhand.estimate.observed import count_heads
from evenhand.estimate.study import Study
from evenhand.graph.graph import Graph
from evenhand.graph.plan import Plan
from evenhand.inference.contrasts import Comparisons, excludes_zero
from evenhand.inference.envelope import hull, largest_p_value
from evenhand.inference.estimate import bonferroni_level
from evenhand.inference.family import Differences, effective_tests
from evenhand.inference.influence import InfluenceSums
from evenhand.inference.tabulate import number
from evenhand.inference.verdict import joint_level
from evenhand.schema.audit import ERRORS, Gap, Standard
from evenhand.schema.families import GapRow, JudgedGap
from evenhand.table import Dataset
from evenhand.table.levels import Levels
from evenhand.table.thin_levels import without_remainders

Row = TypeVar("Row", bound=GapRow)

_NUMBERS = {it.name for it in fields(JudgedGap)} - {"group", "reference", "error", "verdict"}


@dataclass(frozen=True)
class CachedProblem(Problem):
    """A problem that remembers its studies, and so their nuisances."""

    complete: tuple[str, ...] = ()
    """The columns of further decisions, in which a blank leaves a row out too."""
    levels: Levels | None = None
    """Those of `by`."""
    cached: Cache = field(default_factory=Cache)
    undecided: Cache = field(default_factory=Cache)
    """Apart from `cached`, since it is worth keeping where the studies are too many."""

    @classmethod
    def around(cls, problem: Problem) -> Self:
        return cls(**{it.name: getattr(problem, it.name) for it in fields(Problem)})

    def with_options(self, **options: Any) -> Self:
        return replace(self, spec=replace(self.spec, **options))

    def allowing_a_gap(self, graph: Graph) -> Graph:
        """With an arrow from the group to the decision, if the graph alone would make the gap 0."""
        if self.plan_for(graph).sceptical is None:
            return graph
        tails = [node for node in (self.question.group, *self.group_nodes) if node in graph.nodes]
        return graph.with_arrows_into(self.question.decision, tails)

    def study(self, covariates: Iterable[str]) -> Study:
        names = tuple(covariates)
        study = self.cached((self.layout, self.responses, names), super().study, names)
        if not self.complete:
            return study
        return self.cached((study, self.complete), self._with_every_decision, study)

    def _with_every_decision(self, study: Study) -> Study:
        complete = self.complete
        dataset = self.prepared(study.dataset, complete)
        return study.on(dataset.changed(lambda cases: cases.take(cases.complete(complete))))

    def prepared(self, dataset: Dataset, needed: Sequence[str] = ()) -> Dataset:
        dataset = super().prepared(dataset, needed)
        # Its decisions differ only in the cut-off.
        key = replace(self.layout, decision=None), dataset.groups, tuple(needed)
        return replace(dataset, attrition=self.undecided.setdefault(key, dataset.attrition))

    def dataset(self, covariates: tuple[str, ...]) -> Dataset:
        """With levels, every study of the audit's groups leaves the same few people out."""
        levels, plan = self.levels, self.levels and self.plan()
        if not (levels and plan and self.layout.group == self.spec.group):
            return super().dataset(covariates)
        dataset = super().dataset(tuple(dict.fromkeys([*covariates, levels.name])))
        return without_remainders(dataset, levels, plan.facts.diagnostic_path is not None)


@dataclass(frozen=True)
class FamilyAudit:
    """Solves a family of estimands on one problem, and judges each member as an audit is."""

    problem: CachedProblem
    plan: Plan
    study: Study
    rivals: Sequence[Plan]
    heads: Callable[[], InfluenceSums]

    @staticmethod
    def of(
        problem: CachedProblem, change: Callable[[Graph], Graph] = lambda graph: graph
    ) -> "FamilyAudit":
        """`change` is made to each graph. Where it changes no adjustment, no model is refitted."""
        spec = problem.spec
        plan = problem.plan_for(spec.roles or change(spec.graphs[0]))
        rivals = [problem.plan_for(change(graph)) for graph in rival_graphs(spec.graphs)]
        study = study_with_parts(problem, plan)[0]
        heads = count_heads(study)
        return FamilyAudit(problem, plan, study, rivals, heads)

    @property
    def is_adjusted(self) -> bool:
        return all(is_adjusted(self.study, it) for it in (self.plan, self.plan.sceptical) if it)

    def require_adjustment(self, option: str, needs: str) -> None:
        if not self.is_adjusted:
            raise OptionError(
                f"`{option}` needs {needs} found by adjustment, and here that cannot be done: the "
                "graph or the blank outcomes allow only a formula or bounds. Leave that option out "
                "to see the audit without it."
            )

    def members(self, family: Family) -> Members:
        """Those that the verdicts come from."""
        plan, target = self.plan.sceptical or self.plan, self.problem.target(self.study)
        return family.solved(self.study, plan, target, self.problem.spec.level)

    def effective_tests(
        self, members: Members, counted: Callable[[int, int], Sequence[int]]
    ) -> float:
        """The most that the members `counted` for any error and pair amount to."""
        standard, risks = self.problem.spec.standard(), members.risks[0]
        alpha, tests = 1 - joint_level(risks, standard), [1.0]
        for error, pair in product((0, 1), range(len(risks.comparisons.others))):
            among = list(counted(error, pair))
            tests.append(
                effective_tests(members.covariance(error, pair)[np.ix_(among, among)], alpha)
            )
        return max(tests)

    def answers(self, family: Family, places: Iterable[int], tests: float = 1) -> list[Answer]:
        """Each member's, with verdicts and intervals that allow for so many tests."""
        problem = self.problem
        standard = problem.with_options(family=problem.spec.family * tests).spec.standard()
        accounts = [(self.study, self.plan), *((problem.study_for(it), it) for it in self.rivals)]
        target, found = problem.target(self.study), []
        for place in places:
            member, stratum = family.member(target, place), family.stratum(place)
            first, *rivals = (answer(*it, member, standard, stratum=stratum) for it in accounts)
            found.append(replace(first, judgement=self.disclosure.judged(upheld(first, rivals))))
        return found

    @cached_property
    def disclosure(self) -> Disclosure:
        """A member's rates are those of the same people as the audit's, or of some of them."""
        return disclosure_of(self.problem, self.study, self.heads(), self.plan)

    def gaps(self, found: Answer) -> tuple[JudgedGap, ...]:
        return self.withheld(map(judged, found.gaps()))

    def withheld(self, rows: Iterable[Row], *others: Disclosure) -> tuple[Row, ...]:
        """Without the numbers of the gaps that would show the rate of too few people.

        `others` are those of any further people whose rates would follow from the rows.
        """

        def shown(row: Row) -> Row:
            each = product((self.disclosure, *others), (row.group, row.reference))
            if not any(it.hides_risk(group, row.error) for it, group in each):
                return row
            unknown: dict[str, Any] = dict.fromkeys(_NUMBERS & vars(row).keys())
            if isinstance(row, JudgedGap) and row.verdict:
                unknown["verdict"] = "inconclusive"
            return replace(row, **unknown)

        return tuple(map(shown, rows))


def readings(family: Family, place: int, found: Answer) -> list[Members]:
    """The family as reported, and then under each other reading that its intervals must cover."""
    each = family.readings(place, [found.solution.risks, *found.readings])
    if found.attrition is None or family.stratum(place):
        return each
    return [*each, replace(each[0], risks=[*map(found.attrition.bounded, each[0].risks)])]


def judged(gap: Gap) -> JudgedGap:
    """The fields that a family's row takes from an audit's."""
    return JudgedGap(**{it.name: getattr(gap, it.name) for it in fields(JudgedGap)})


def difference_rows(
    each: Sequence[Differences], comparisons: Comparisons, standard: Standard
) -> tuple[GapRow, ...]:
    """From the reported differences and their other readings, each of shape (errors, others)."""
    intervals = [it.limits(standard.level) for it in each]
    own, (low, high) = each[0], hull(intervals)
    tests = len(comparisons.others) * comparisons.distinct_errors(standard)
    joint = bonferroni_level(standard.level, tests)
    least, most = hull(it.limits(joint) for it in each)
    p_value = largest_p_value((it.p_values() for it in each), intervals)
    known = np.where(own.degrees_of_freedom >= 1, 1.0, np.nan)
    columns = {
        "estimate": own.point,
        "low": low * known,
        "high": high * known,
        "standard_error": np.sqrt(own.variance) + 0 * own.point,
        "p_value": np.where(own.variance > 0, p_value, np.nan),
    }
    shown, groups = excludes_zero(least, most), comparisons.groups
    return tuple(
        GapRow(
            group=groups[group],
            reference=groups[comparisons.reference],
            error=error,
            shown=bool(shown[e, p]),
            **{name: number(it[e, p]) for name, it in columns.items()},
        )
        for e, error in enumerate(ERRORS)
        for p, group in enumerate(comparisons.others)
    )
