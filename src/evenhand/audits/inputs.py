"""Which inputs carry a table's gaps: a system's features, or else the predictors."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from evenhand.arrays import Floats, Ints, indicator
from evenhand.audits.analysis import Analysis
from evenhand.audits.problem import Problem
from evenhand.audits.system import DecidingSystem
from evenhand.errors import SystemCallError
from evenhand.estimate.batch import Batch, sum_scores
from evenhand.estimate.channels import decision_regression
from evenhand.estimate.estimand import Estimand
from evenhand.estimate.inputs import Correction, hybrid_cases, shares, walk
from evenhand.estimate.pairs import draw_pairs
from evenhand.estimate.solution import Target
from evenhand.estimate.study import Study
from evenhand.estimate.weights import fit_weights
from evenhand.graph.adjustment import Adjustment
from evenhand.graph.paths import offspring
from evenhand.graph.plan import Plan
from evenhand.inference import findings as f
from evenhand.inference.tabulate import Component, Decomposition
from evenhand.learners.basis import BINNED
from evenhand.progress import track
from evenhand.schema.audit import Gap
from evenhand.table import DECISION, OUTCOME, Cases

FEWEST_PAIRS = 200
MOST_INPUTS = 1_000
"""A million decisions then take about a minute, and give each input only a thousand steps."""
_STREAM = 0x5A9E  # Keeps the draws apart from others with the same seed.


@dataclass(frozen=True)
class Effort:
    """How many decisions the walks of one error take. It does not grow with the inputs."""

    for_each_person: int
    least: int
    most: int

    def pairs(self, people: float, inputs: int, comparisons: int) -> int:
        decisions = np.clip(self.for_each_person * people, self.least, self.most)
        # Each further comparison gets fewer, so that many groups cost their square root.
        return max(int(decisions / np.sqrt(comparisons) / (inputs + 1)), FEWEST_PAIRS)


OF_SYSTEM, OF_REGRESSION = Effort(100, 200_000, 1_000_000), Effort(10, 20_000, 200_000)
"""A step of a system is 0 or 1, and far noisier than one of a fitted probability."""


class Walker(Protocol):
    """A decision that can be made for mixtures of the cases of a batch."""

    @property
    def study(self) -> Study: ...
    @property
    def batch(self) -> Batch: ...
    @property
    def names(self) -> Sequence[str]:
        """Of the inputs that move."""

    def decide(self, outcome: int, sources: Sequence[Ints], held: Ints) -> Floats: ...
    def correction(self, outcome: int, weights: Floats) -> Correction: ...


@dataclass(frozen=True)
class _Called:
    """The system itself, with one case for each row."""

    study: Study
    batch: Batch
    names: Sequence[str]
    rule: DecidingSystem
    places: Ints

    def decide(self, outcome: int, sources: Sequence[Ints], held: Ints) -> Floats:
        moved, features = dict(zip(self.names, sources, strict=True)), self.rule.features
        rows = [self.places[moved.get(name, held)] for name in features.names]
        scores = self.rule.system(features.mixed(rows))
        if np.isnan(scores).any():
            raise SystemCallError("The system gave no score.")
        return indicator(scores >= self.rule.threshold)

    def correction(self, outcome: int, weights: Floats) -> Correction:
        return Correction.none(len(self.names))


@dataclass(frozen=True)
class _Fitted:
    """The regression of the decision on `names` and `held`, which are nodes."""

    study: Study
    names: Sequence[str]
    held: Sequence[str]

    @property
    def batch(self) -> Batch:
        return self.study.nuisances.training

    def decide(self, outcome: int, sources: Sequence[Ints], held: Ints) -> Floats:
        cases, prepare = self.batch.cases, self.study.nuisances.fitter.prepare
        unbinned = {key: it for key, it in cases.columns.items() if not key.startswith(BINNED)}
        keys = self.study.keys(self.names)
        people = hybrid_cases(replace(cases, columns=unbinned), keys, sources, held)
        people = people.setting({OUTCOME: outcome} if self._reads_outcome else {})
        return self._predict(prepare.binned(people), outcome)

    def correction(self, outcome: int, weights: Floats) -> Correction:
        cases, keys = self.batch.cases, self.study.keys
        residual = cases[DECISION] - self._predict(cases, outcome)
        if self._reads_outcome:
            residual = np.where(cases[OUTCOME] == outcome, residual, np.nan)
        held = [key for key in keys(self.held) if key != OUTCOME]
        return Correction.of(cases, keys(self.names), held, weights, residual)

    @property
    def _reads_outcome(self) -> bool:
        return self.study.question.outcome in self.held

    def _predict(self, cases: Cases, outcome: int) -> Floats:
        regression = decision_regression(self.study, self.study.keys([*self.held, *self.names]))
        predicted: Floats = regression(cases, [{OUTCOME: outcome} if self._reads_outcome else {}])[
            0
        ]
        return predicted


def with_inputs(
    analysis: Analysis,
    problem: Problem,
    plan: Plan,
    target: Target,
    gaps: Sequence[Component],
    channels: Decomposition,
    fitted: Study | None,
) -> Analysis:
    """`gaps` are those in P(adverse) under each outcome. `fitted` is the channels' study.

    Only an adjusted risk is split, and only where the group and the outcome are as recorded.
    """
    route = plan.route
    if plan.sceptical or not isinstance(route, Adjustment) or analysis.obstacle:
        return analysis
    if problem.spec.has_stand_ins:
        return analysis
    if problem.rule:
        zero = Component(0 * gaps[0].value, 0 * gaps[0].value)
        settled = [dict.fromkeys(problem.rule.features.names, zero)] * 2
        study = problem.study_for(plan).of_sample
        places, rows = study.dataset.rows()
        walker, effort = _called(study, route, problem.rule, rows, places), OF_SYSTEM
    else:
        settled, gaps = _less_direct(plan, gaps, channels)
        walker, effort = _fitted(problem, plan, route, not settled[0], fitted), OF_REGRESSION
    if walker is None:
        return analysis
    if len(walker.names) > MOST_INPUTS:
        limit = f"That is done for at most {MOST_INPUTS:,} inputs."
        return analysis.with_notes([f.InputsUnknown(limit)])
    outcomes = (0, 1) if plan.facts.diagnostic_path else (0,)
    try:
        found = [_split(walker, problem, route, target, gaps[y], y, effort) for y in outcomes]
    except SystemCallError as error:
        # The system may refuse people who do not exist, and that must not cost the audit.
        return analysis.with_notes([f.InputsUnknown(str(error))])
    analysis = analysis.decomposed("inputs", [settled[0] | found[0], settled[1] | found[-1]])
    return analysis.with_numbers(gaps=tuple(map(_ranked, analysis.record.gaps)))


def system_shares(
    problem: Problem,
    route: Adjustment,
    study: Study,
    rule: DecidingSystem,
    rows: Cases,
    gap: Component,
    outcome: int,
    pairs: int,
) -> dict[str, Component]:
    """The same shares for another system, whose features are those of `rows`, with less effort.

    It takes at most `pairs`, and ten decisions for each person, which cost about two boosted fits.
    """
    walker = _called(study, route, rule, rows, np.arange(len(rows)))
    if walker is None:
        return {}
    most = min(pairs * (len(walker.names) + 1), OF_SYSTEM.most)
    effort = Effort(10, min(OF_SYSTEM.least, most), most)
    return _split(walker, problem, route, problem.target(study), gap, outcome, effort)


def _less_direct(
    plan: Plan, gaps: Sequence[Component], channels: Decomposition
) -> tuple[list[dict[str, Component]], Sequence[Component]]:
    """The group's own share is the direct channel, where that is known. The rest is to be split.

    So the group moves first or last, and the shares are Owen (1977) values: they are the Shapley
    values unless the group interacts with two inputs at once.
    """
    group, decision = plan.question.group, plan.question.decision
    own, rest = [], []
    for gap, routes in zip(gaps, channels, strict=True):
        direct = routes.get(decision, Component(0 * gap.value, 0 * gap.value))
        if (np.isnan(direct.value) > np.isnan(gap.value)).any():
            return [{}, {}], gaps
        others = [it.margin for name, it in routes.items() if name != decision]
        margin = others[0] if len(others) == 1 else np.hypot(gap.margin, direct.margin)
        own.append({group: direct})
        rest.append(Component(gap.value - direct.value, margin))
    return own, rest


def _called(
    study: Study, route: Adjustment, rule: DecidingSystem, rows: Cases, places: Ints
) -> Walker | None:
    """None where the system reads only confounders. `places` are the rows' among its features."""
    held = _before_group(route, study.question.group)
    if not (names := [name for name in rule.features.names if name not in held]):
        return None
    return _Called(study, Batch(study.nuisances.fitter.prepare(rows)), names, rule, places)


def _fitted(
    problem: Problem, plan: Plan, route: Adjustment, moves_group: bool, study: Study | None
) -> Walker | None:
    """The inputs are the decision's causes that the group influences.

    None where there are none, or where a hidden cause ties one to the decision.
    """
    group, outcome, decision = plan.question.group, plan.question.outcome, plan.question.decision
    graph = plan.graph.projected(plan.graph.measured - plan.available)
    causes = [node for node in graph.nodes if graph.dag.has_edge(node, decision)]
    affected = offspring(graph.dag, [group]) - {group, outcome}
    names = [node for node in causes if node in affected]
    if not names or any(decision in edge and set(edge) & set(names) for edge in graph.hidden):
        return None
    names += [group] * moves_group
    read = [*_before_group(route, group), *causes, *plan.facts.acting]
    held = [node for node in dict.fromkeys(read) if node not in names]
    if study is None or not study.has([*route.variables, *read]):
        study = problem.study([*route.variables, *read]).of_sample
    return _Fitted(study, names, held)


def _before_group(route: Adjustment, group: str) -> tuple[str, ...]:
    return route.variables[: route.variables.index(group)]


def _split(
    walker: Walker,
    problem: Problem,
    route: Adjustment,
    target: Target,
    gap: Component,
    outcome: int,
    effort: Effort,
) -> dict[str, Component]:
    study, spec, cases = walker.study, problem.spec, walker.batch.cases
    comparisons, inputs = target.comparisons, len(walker.names)
    alike = [it for it in study.keys(_before_group(route, study.question.group)) if it != OUTCOME]
    populations = target.populations(study, route)
    values, margins = np.full((2, inputs, study.groups), np.nan)
    known = [it for it in enumerate(comparisons.others) if not np.isnan(gap.value[it[1]])]
    for place, group in track(known, "Weighing the inputs"):
        population, pair = populations[place % len(populations)], [group, comparisons.reference]
        estimand = Estimand(study.interventions(route), outcome, population=population)
        weights = fit_weights(study.nuisances, estimand)(walker.batch)[-1].weight
        arms = list(range(study.groups) if population.arms is None else population.arms)
        weights = weights[[arms.index(it) for it in pair]]
        people = (weights != 0) @ cases.people
        if people.min() < max(spec.min_group_size, 1):
            continue
        if inputs == 1:
            values[:, group], margins[:, group] = gap.value[group], gap.margin[group]
            continue
        random = np.random.default_rng([spec.seed, _STREAM, outcome, group])
        count = effort.pairs(people.sum(), inputs, len(known))
        pairs = draw_pairs(cases, weights, alike, count, random)
        steps = walk(lambda *rows: walker.decide(outcome, *rows), pairs, inputs, random)
        sums = sum_scores({"w": weights}, cases)
        found = shares(
            steps,
            pairs,
            walker.correction(outcome, weights),
            Component(gap.value[group], gap.margin[group]),
            spec.level,
            sums.degrees_of_freedom("w").min(),
        )
        values[:, group], margins[:, group] = found.value, found.margin
    return dict(zip(walker.names, map(Component, values, margins), strict=True))


def _ranked(gap: Gap) -> Gap:
    values, intervals = gap.inputs or {}, gap.inputs_intervals or {}
    order = sorted(values, key=lambda name: -abs(values[name] or 0))
    return replace(
        gap,
        inputs={name: values[name] for name in order},
        inputs_intervals={name: intervals[name] for name in order},
    )
