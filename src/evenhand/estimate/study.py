"""One table under one question: its nuisances, and the sums of scores over all of its rows."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import replace
from functools import cached_property, partial

import numpy as np

from evenhand.arrays import Bools, divide, indicator, one_thread, totals
from evenhand.estimate.batch import Batch, Scorer, Totals, total
from evenhand.estimate.estimand import Intervention, Response
from evenhand.estimate.measurement import proxies
from evenhand.estimate.nuisances import Learners, Nuisances
from evenhand.graph.adjustment import Adjustment
from evenhand.graph.graph import Question
from evenhand.graph.plan import Route
from evenhand.inference.influence import InfluenceSums
from evenhand.inference.standard import TOLERANCE
from evenhand.learners.cells import Cells
from evenhand.table.cases import DECISION, GROUP, OUTCOME, Cases, Column
from evenhand.table.dataset import Dataset

MOST_UNVERIFIABLE = TOLERANCE
"""Past this share, a first-order allowance gives way to bounds."""


class Study:
    def __init__(
        self,
        dataset: Dataset,
        question: Question,
        learners: Learners,
        seed: int,
        responses: Sequence[Response] = (),
    ) -> None:
        """`responses` are the decisions that are audited beside the dataset's own."""
        self.responses = responses
        self.dataset, self.question, self.groups = dataset, question, len(dataset.groups)
        self.nuisances = Nuisances(dataset, learners, seed)
        if dataset.sample and self.nuisances.fitter.has_thin_labels:
            # A label's effect is learned from its own people, so none of them can be left out.
            self.dataset = dataset.whole()
            self.nuisances = Nuisances(self.dataset, learners, seed)
        self._waiting: dict[Hashable, Sequence[Scorer]] = {}
        self._summed: dict[Hashable, InfluenceSums] = {}

    def key(self, node: str) -> str:
        """The key of a node's column among the cases."""
        question = self.question
        roles = {question.group: GROUP, question.outcome: OUTCOME, question.decision: DECISION}
        return roles.get(node, node)

    def keys(self, nodes: Iterable[str]) -> tuple[str, ...]:
        return proxies.with_make_up(self.dataset.cases, map(self.key, nodes))

    def has(self, nodes: Iterable[str]) -> bool:
        return all(key in self.dataset.cases.columns for key in self.keys(nodes))

    def interventions(self, adjustment: Adjustment) -> tuple[Intervention, ...]:
        order = self.keys(adjustment.variables)
        causes = self.keys(stage.cause for stage in adjustment.stages)
        return tuple(Intervention(key, order[: order.index(key)]) for key in causes)

    def can_follow(self, route: Route) -> bool:
        """Pooled groups cannot be summed over one by one."""
        return not (self.dataset.pools_groups and sums_over(self.question.group, route))

    @cached_property
    def outcomes_are_hidden(self) -> bool:
        """Whether some kind of person is never verified, so that weighting cannot stand in."""
        if not self.dataset.tally.blank_outcome:
            return False
        batch = self.nuisances.training
        never, decision = self.nuisances.measurement.unverifiable(batch), batch.cases[DECISION]
        whole_side = any(never[decision == side].all() for side in np.unique(decision))
        return bool(whole_side or self.nuisances.mean(indicator(never)) > MOST_UNVERIFIABLE)

    def sums(self, *family: Scorer) -> Callable[[], InfluenceSums]:
        """The sums of some scores over the whole table, with their cross-products.

        They are computed when first called for, in one pass with all others that are then waiting.
        """
        name = len(self._waiting) + len(self._summed)
        self._waiting[name] = family

        def summed() -> InfluenceSums:
            if name in self._waiting:
                self._summed |= self._total().families
            return self._summed[name]

        return summed

    def _total(self) -> Totals:
        scorers, self._waiting = self._waiting, {}
        return self.add_up(partial(total, scorers=scorers, groups=self.groups))

    def add_up(self, sums: Callable[[Batch], Totals]) -> Totals:
        """One pass over the whole table. `sums` travels to the data, so it must hold none."""
        prepare, measurement = self.nuisances.fitter.prepare, self.nuisances.measurement

        def measure(cases: Cases) -> Totals:
            return sums(measurement.for_scoring(Batch(prepare(cases))))

        training, sample = measurement.for_scoring(self.nuisances.training), self.dataset.sample
        if sample is None:
            return sums(training)
        with one_thread():
            if sample.rest:
                return sample.rest(measure) + sums(training)
            # The scan meets the sample's rows again, and scores them by models that saw them.
            return sample.scan(measure) + -measure(self.dataset.cases) + sums(training)

    @cached_property
    def of_sample(self) -> "Study":
        """A large table's sample as a weighted table of its own, for work that needs no more."""
        return self.on(self.dataset.held()) if self.dataset.sample else self

    @cached_property
    def of_compared_groups(self) -> "Study":
        """The same without the people of any other group."""
        groups = self.groups
        if (self.dataset.cases[GROUP] < groups).all():
            return self
        return self.on(self.dataset.changed(lambda cases: cases.take(cases[GROUP] < groups)))

    @cached_property
    def by_probabilities(self) -> "Study | None":
        """The second reading of group probabilities whose area is not known."""
        dataset = proxies.by_probabilities(self.dataset)
        return self.on(dataset) if dataset else None

    @property
    def tells_groups_apart(self) -> bool:
        return proxies.is_informative(self.dataset.cases)

    def of_complete_rows(self, columns: Sequence[str], weighted: bool = False) -> "Study | None":
        """The same study without the rows in which one of `columns` is blank, if any are left.

        `weighted` makes those left stand for everyone of their group, outcome and decisions.
        Where an arm has fewer such rows than `min_group_size`, they stay: the difference between
        the two studies would tell their decisions, and so few can hardly bias a risk.
        """
        key = ("complete rows", weighted, *columns)
        return self.nuisances.cached(key, self._of_complete_rows, tuple(columns), weighted)

    def _of_complete_rows(self, columns: tuple[str, ...], weighted: bool) -> "Study | None":
        responses = self.responses

        def roles(cases: Cases) -> Cases:
            own = {
                it: cases.columns[it] for it in (GROUP, OUTCOME, DECISION) if it in cases.columns
            }
            more = {str(place): Column(it(Batch(cases))) for place, it in enumerate(responses)}
            return replace(cases, columns=own | more)

        held, sample = self.dataset.held().cases, self.dataset.sample
        arms, arm = Cells.of(held, [it for it in (GROUP, OUTCOME) if it in held.columns])
        people = held.people / sample.kept if sample else held.people
        blank = totals(arm, people * ~held.complete(columns), arms.count + 1)
        spared = blank < self.dataset.min_group_size
        if spared.all():
            return self

        def stays(cases: Cases) -> Bools:
            return np.asarray(cases.complete(columns) | spared[arms.find(cases, [{}])[0]])

        cells, cell = Cells.of(keyed := roles(held), list(keyed.columns))
        whole, kept = (totals(cell, held.weight * it, cells.count + 1) for it in (1, stays(held)))
        factor = divide(whole, kept, otherwise=1.0)

        def complete(cases: Cases) -> Cases:
            cases = cases.take(stays(cases))
            return (
                cases.reweighted(factor[cells.find(roles(cases), [{}])[0]]) if weighted else cases
            )

        dataset = self.dataset.changed(complete)
        return self.on(dataset) if len(dataset.cases) else None

    def on(self, dataset: Dataset) -> "Study":
        """The same question and learners, on other cases."""
        return Study(
            dataset,
            self.question,
            self.nuisances.learners,
            self.nuisances.fitter.seed,
            self.responses,
        )


def sums_over(node: str, route: Route) -> bool:
    """Whether a route needs the rows of every value of a node, beyond those that it is set to."""
    if isinstance(route, Adjustment):
        return any(node in stage.covariates for stage in route.stages)
    return any(node == factor.head for factor in route.factors)
