"""A family of K estimands with one covariance.

Its members are solved together, but each is then judged alone, like any other audit's risks. So
whatever guards a verdict, such as the readings of blank covariates, guards theirs.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from evenhand.arrays import Floats, divide
from evenhand.estimate.aipw import Aipw
from evenhand.estimate.batch import Batch
from evenhand.estimate.estimand import ADVERSE, Response
from evenhand.estimate.solution import Fit, Solution, Target, find_obstacle, solve
from evenhand.estimate.study import Study
from evenhand.graph.adjustment import Adjustment
from evenhand.graph.plan import Plan
from evenhand.inference.contrasts import Comparisons, Risks
from evenhand.inference.family import Differences
from evenhand.inference.influence import Scores
from evenhand.schema.audit import Identification
from evenhand.table.levels import Stratum


@dataclass(frozen=True)
class Members:
    risks: Sequence[Risks]
    covariance: Callable[[int, int], Floats]
    """From an error and the place of a pair with the reference: the sandwich covariance of the
    members' gaps, shape (K, K)."""

    def variance(self, contrast: Floats) -> Floats:
        """Of `contrast @ gaps`, shape (errors, others), times G / (G - 1) for G clusters."""
        others = range(len(self.risks[0].comparisons.others))
        plain = [[contrast @ self.covariance(e, p) @ contrast for p in others] for e in (0, 1)]
        freedom = self.gaps(-1).degrees_of_freedom
        return np.asarray(np.maximum(plain, 0) * (1 + 1 / np.maximum(freedom, 1)))

    def gaps(self, member: int) -> Differences:
        """Against the reference, shape (errors, others)."""
        risks = self.risks[member]
        return Differences.of(risks.by_pair)[:, : len(risks.comparisons.others)]

    def sizes(self, member: int) -> Floats:
        """The effective sizes behind those gaps, shape (errors, others, 2)."""
        risks = self.risks[member]
        return risks.by_pair.effective_size[:, : len(risks.comparisons.others)]


@dataclass(frozen=True)
class JointMembers(Members):
    fits: Sequence[Sequence[Fit]]
    """Each member's, for each population."""

    def residual_variances(self, member: int) -> Floats:
        """sum w^2 (C - m)^2 / (sum w_0)^2 in each arm of its gaps, shape (errors, others, 2)."""
        fits, comparisons = self.fits[member], self.risks[member].comparisons

        def of_arms(error: int, pair: int) -> Floats:
            place, rows = locate(fits, comparisons, pair)
            sums = fits[place].sums[error]()
            if "residual" not in sums.blocks:
                return np.zeros(2)
            own, population = sums.uncentred_variance("residual"), sums.mean("population").value
            return divide(own[np.mod(rows, len(own))], population**2, otherwise=0.0)

        return np.array([[of_arms(e, p) for p in range(len(comparisons.others))] for e in (0, 1)])


def is_adjusted(study: Study, plan: Plan) -> bool:
    """Only a risk that is found by adjustment has the influence values that a family needs."""
    return isinstance(plan.route, Adjustment) and find_obstacle(study, plan) is None


class Family(ABC):
    def __init__(self) -> None:
        self._solved: dict[Hashable, tuple[Solution, Members]] = {}

    @property
    def response(self) -> Response:
        """That of the estimators from which the members are made."""
        return ADVERSE

    @abstractmethod
    def fit(self, study: Study, fits: Sequence[Fit], comparisons: Comparisons) -> Members:
        """`fits` has the estimators of `response`, for each population."""

    def member(self, target: Target, place: int) -> Target:
        return replace(target, solver=partial(self._solution, place))

    def stratum(self, place: int) -> Stratum | None:
        """Whom a member is about, if not everyone."""
        return None

    def solved(self, study: Study, plan: Plan, target: Target, level: float) -> Members:
        """The plan must be one by adjustment."""
        (members,) = self.readings(0, [solve(study, plan, self.member(target, 0), level).risks])
        return members

    def readings(self, place: int, risks: Sequence[Risks]) -> list[Members]:
        """The whole families in which these are the risks of the member at `place`."""
        solved = [members for _, members in self._solved.values()]
        return [each for it in risks for each in solved if each.risks[place] is it]

    def _solution(
        self, place: int, study: Study, plan: Plan, target: Target, level: float
    ) -> Solution:
        if not is_adjusted(study, plan):
            # Under a rival graph, say. Knowing nothing, it upholds no verdict.
            unknown = Risks.unknown(target.comparisons)
            obstacle = find_obstacle(study, plan)
            return Solution(Identification("bounds"), lambda: unknown, obstacle=obstacle)
        key = (study, plan.route, target.population)
        if key not in self._solved:
            solution = solve(study, plan, replace(target, response=self.response), level)
            self._solved[key] = solution, self.fit(study, solution.fits, target.comparisons)
        solution, members = self._solved[key]
        return Solution(solution.identification, lambda: members.risks[place])


def distinct_estimators(fit: Fit) -> tuple[Aipw, ...]:
    """One for each outcome, or one for both where no outcome is set. Index it by `-outcome`."""
    return fit.estimators if fit.estimators[0].estimand.sets_outcome else fit.estimators[:1]


def locate(fits: Sequence[Fit], comparisons: Comparisons, pair: int) -> tuple[int, list[int]]:
    """The fit that holds a pair's risks, and their two rows in it."""
    return (0, comparisons.pairs[pair].tolist()) if len(fits) == 1 else (pair, [0, 1])


def jointly(
    study: Study,
    fits: Sequence[Fit],
    comparisons: Comparisons,
    members: Callable[[Aipw], Sequence[Aipw]],
) -> JointMembers:
    """Estimands that differ only in their response. `members` makes theirs from one estimator.

    Each member's own scores are summed apart, and only the gaps' scores have cross-products between
    members, so that the cost grows with the number of groups and not with its square.
    """
    estimators = [[members(it) for it in distinct_estimators(fit)] for fit in fits]
    own = []
    for fit, by_outcome in zip(fits, estimators, strict=True):
        sums = [[study.sums(it) for it in each] for each in by_outcome]
        both = zip(by_outcome[0], by_outcome[-1], sums[0], sums[-1], strict=True)
        own.append([Fit((a, b), (of_a, of_b), fit.rows) for a, b, of_a, of_b in both])
    across = []
    for pair in range(len(comparisons.others)):
        place, rows = locate(fits, comparisons, pair)
        across.append([study.sums(partial(_gap_scores, it, rows)) for it in estimators[place]])

    def covariance(error: int, pair: int) -> Floats:
        sums = across[pair][-error]()
        return (sums.mean("gaps") / sums.mean("population")).covariance()

    by_member = list(zip(*own, strict=True))
    risks = [Risks.of(comparisons, [it.risks for it in each]) for each in by_member]
    return JointMembers(risks, covariance, by_member)


def _gap_scores(estimators: Sequence[Aipw], rows: Sequence[int], batch: Batch) -> Scores:
    scores = [estimator.score(batch) for estimator in estimators]
    # Where no group is set, one row serves all.
    gaps = [it[rows[0] % len(it)] - it[rows[1] % len(it)] for it in scores]
    population = estimators[0].weights(batch)[0].weight * np.ones((1, len(batch.cases)))
    return {"gaps": np.array(gaps), "population": population}
