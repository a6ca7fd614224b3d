"""Rows without a decision are left out, so a finding must survive what they could have been.

Blanks that two groups have alike are taken to be missing at random. A group's blank share b is
estimated like a risk: under do(group), adjusted for the same confounders, in the same population.
With b' < b the other's, the excess is e = d / (1 - b'), and the group's risk r lies in
[r (1 - e), r (1 - e) + e] (Manski 1990). d is b - b' less what may be chance: with m its margin of
error, it is shrunk by 1 - (m / (b - b'))^2, or to 0 (the garrote of Breiman 1995).

Where a risk sets the outcome to y, the excess is also sought among those recorded as y. And a part
u of it that lacks the outcome too may all be y, which makes it u / (u + (1 - e) P(y | a)) of them.
If no outcome is blank, everyone's share is adjusted for it, lest base rates look like an excess.

Blanks that follow a confounder change who is averaged over, which `raking.py` undoes.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import TypeVar, cast

import numpy as np

from evenhand.arrays import Bools, Floats, Ints, divide
from evenhand.estimate.batch import Batch
from evenhand.estimate.measurement import Measurement
from evenhand.estimate.measurement.proxies import keys_of
from evenhand.estimate.raking import Raking
from evenhand.estimate.solution import Target, solve
from evenhand.estimate.study import Study
from evenhand.graph.paths import offspring
from evenhand.graph.plan import Plan, make_plan
from evenhand.graph.roles import Roles
from evenhand.inference import findings as f
from evenhand.inference.contrasts import Comparisons, Risks
from evenhand.inference.estimate import WIDEST_SET_WITH_A_POINT, Estimate
from evenhand.inference.verdict import Judgement, PairVerdict, judge
from evenhand.schema.audit import ERRORS
from evenhand.table import DECISION, GROUP, OUTCOME, Cases, Dataset
from evenhand.table.levels import Stratum

Value = TypeVar("Value")

SMALLEST_ADJUSTED_STRATUM = 1_000
"""People. A smaller level cannot pass, so its shares are not worth a fit of their own."""


@dataclass(frozen=True)
class Attrition:
    comparisons: Comparisons
    share: Floats
    excess: Floats
    """b and e, each of shape (errors, pairs, 2) like the risks."""
    loses_a_group: bool
    """Whether the table has a group in which nobody has a decision."""
    raking: Raking | None
    undecided: float
    """The share of people who are of a kind that hardly ever has a decision."""

    @staticmethod
    def of(
        study: Study, plan: Plan, target: Target, level: float, stratum: Stratum | None = None
    ) -> "Attrition | None":
        """None where every row has a decision."""
        if study.dataset.attrition is None:
            return None
        affected = offspring(plan.graph.dag, [plan.question.group])
        confounders = tuple(name for name in plan.covariates if name not in affected)
        wanted = Target(target.comparisons, target.population)
        asked = confounders, plan.facts.diagnostic_path is not None, wanted, level, stratum
        return _once(study, (Attrition, *asked), lambda: _estimate(study, *asked))

    def bounded(self, risks: Risks) -> Risks:
        """The risks, whatever was decided for the excess. A group takes that of its worst pair."""
        by_group = np.zeros(risks.by_group.point.shape)
        for worst, excess in zip(by_group, self.excess, strict=True):
            np.maximum.at(worst, self.comparisons.pairs, excess)
        by_group_and_pair = _widened(risks.by_group, by_group), _widened(risks.by_pair, self.excess)
        return Risks(risks.comparisons, *by_group_and_pair)

    def judged(self, judgement: Judgement, risks: Risks) -> Judgement:
        """With every pair left open whose verdict the blank decisions could undo."""
        bounded, groups = self.bounded(risks), self.comparisons.groups
        worst = judge(bounded, judgement.standard)
        mostly_blank = {
            (frozenset(groups[it] for it in self.comparisons.pairs[pair]), ERRORS[error])
            for error, pair in np.argwhere(self.share.max(axis=-1) > WIDEST_SET_WITH_A_POINT)
        }

        def is_violated(pair: PairVerdict) -> bool:
            return pair.verdict == "violated"

        def is_known(pair: PairVerdict) -> bool:
            return (frozenset((pair.group, pair.other)), pair.error) not in mostly_blank

        judgement = judgement.doubting(f.Doubt("uneven blank decisions"), worst.agrees_on)
        judgement = judgement.doubting(
            f.Doubt("mostly blank decisions"), lambda it: is_violated(it) or is_known(it)
        )
        if self.undecided:
            widest = replace(bounded, by_pair=_widened(bounded.by_pair, self.undecided))
            agrees = judge(widest, judgement.standard).agrees_on
            judgement = judgement.doubting(
                f.Doubt("kind never decided"), lambda it: is_violated(it) or agrees(it)
            )
        if self.loses_a_group:
            judgement = judgement.doubting(f.Doubt("group never decided"), is_violated)
        return judgement.shown_only_if([worst])

    def greatest(self) -> f.UnevenBlanks:
        _, pair, side = np.unravel_index(self.excess.argmax(), self.excess.shape)
        group, other = self.comparisons.pairs[pair][[side, 1 - side]]
        groups = self.comparisons.groups
        return f.UnevenBlanks(groups[group], groups[other], float(self.excess.max()))


def _widened(risks: Estimate, excess: Floats | float) -> Estimate:
    kept = 1 - excess
    return replace(risks, lower=risks.lower * kept, upper=risks.upper * kept + excess)


def _estimate(
    study: Study,
    confounders: tuple[str, ...],
    sets_outcome: bool,
    target: Target,
    level: float,
    stratum: Stratum | None,
) -> Attrition:
    dataset = study.dataset
    assert dataset.attrition is not None
    table = dataset.attrition.read(
        tuple(dict.fromkeys([*confounders, *([stratum.column] if stratum else [])]))
    )
    raking = _once(
        study, (Raking, confounders), lambda: Raking.of(_of_compared_groups(table), confounders)
    )
    if stratum:
        table = replace(table, cases=table.cases.take(stratum(table.cases)))
        confounders *= bool(table.cases.people.sum() >= SMALLEST_ADJUSTED_STRATUM)
    # As a level, a confounder that is blank along with the decision would explain that away.
    is_blank = any(table.tally.blank_shares[name] for name in confounders)
    adjustments = [confounders, ()] if is_blank else [confounders]
    pairs = np.array([*map(table.groups.index, dataset.groups)])[target.comparisons.pairs]
    name = str(study.question.outcome)
    recorded = (name,) if sets_outcome and table.cases.complete([OUTCOME]).all() else ()

    def among(outcome: int | None) -> Floats:
        """b and e, shape (2, pairs, 2)."""
        own, more = _with_outcome(table, outcome, name), () if outcome is not None else recorded
        if not own.cases[DECISION].any():
            return np.zeros((2, *pairs.shape))
        each = [_blank_shares(study, own, (*it, *more), target, level) for it in adjustments]
        return np.asarray(np.max(each, axis=0))

    found = np.array([among(None)] * len(ERRORS))
    for outcome in (0, 1) if sets_outcome else ():
        hidden = _if_all_had(outcome, found[outcome, 1], table, pairs)
        found[outcome] = np.maximum(found[outcome], among(outcome))
        found[outcome, 1] = np.maximum(found[outcome, 1], hidden)
    # A label on fewer rows than are ever shown is more likely a footnote than a group.
    loses_a_group = dataset.largest_undecided_group >= max(dataset.min_group_size, 1)
    undecided = 0.0
    if raking:
        cases = _of_compared_groups(table)
        undecided = float(divide(cases.weight @ raking.is_undecided(cases), cases.weight.sum(), 0))
    return Attrition(target.comparisons, found[:, 0], found[:, 1], loses_a_group, raking, undecided)


def _once(study: Study, key: object, compute: Callable[[], Value]) -> Value:
    """For all the studies that lack the same decisions."""
    assert study.dataset.attrition is not None
    if key not in (known := study.dataset.attrition.estimates):
        known[key] = compute()
    return cast(Value, known[key])


def _of_compared_groups(table: Dataset) -> Cases:
    return table.cases.take(table.cases[GROUP] < len(table.groups))


def _with_outcome(table: Dataset, outcome: int | None, name: str) -> Dataset:
    """Those who are recorded with an outcome, or everyone. Its column is then a covariate."""
    cases = table.cases if outcome is None else table.cases.take(table.cases[OUTCOME] == outcome)
    columns = {name if key == OUTCOME else key: it for key, it in cases.columns.items()}
    return replace(
        table,
        cases=replace(cases, columns=columns),
        outcome=None,
        tally=replace(table.tally, blank_outcome=0),
    )


def _blank_shares(
    study: Study, table: Dataset, confounders: Sequence[str], target: Target, level: float
) -> Floats:
    """b and e for the target's pairs, shape (2, pairs, 2). `table` has its own order of groups."""
    question, asked = replace(study.question, outcome=None), target.comparisons
    plan = make_plan(Roles("predictive", tuple(confounders)).graph(question), question)
    place = [table.groups.index(name) for name in asked.groups]
    own = replace(asked, groups=table.groups, reference=place[asked.reference])
    population = target.population
    population = place[population] if isinstance(population, int) else population
    blanks = Study(table, question, study.nuisances.learners, study.nuisances.fitter.seed)
    shares = solve(blanks, plan, Target(own, population), level).risks.by_pair.at(0)

    least = shares.limits(level).least_difference[:, [0, 1], [1, 0]].clip(0)
    difference = shares.lower - shares.upper[:, ::-1]
    shrunk = least * (2 - divide(least, difference, otherwise=0.0))
    excess = divide(shrunk, 1 - shares.upper[:, ::-1], otherwise=0.0).clip(0, 1)
    where = {
        (pair[side], pair[1 - side]): (index, side)
        for (index, pair), side in product(enumerate(own.pairs.tolist()), (0, 1))
    }
    rows = np.array([[where[a, b], where[b, a]] for a, b in np.array(place)[asked.pairs].tolist()])
    return np.asarray(np.array([shares.lower, excess])[:, rows[..., 0], rows[..., 1]])


def _if_all_had(outcome: int, excess: Floats, table: Dataset, pairs: Ints) -> Floats:
    """The excess among those with an outcome, if all of it that lacks one had that one."""
    cases = table.cases
    member = Measurement(proxies=keys_of(cases)).group(Batch(cases), len(table.groups))
    undecided, unknown = cases[DECISION] == 1, np.isnan(cases[OUTCOME])

    def share(part: Bools, whole: Bools) -> Floats:
        top, bottom = (member @ (cases.weight * it) for it in (part * whole, whole))
        return np.asarray(divide(top, bottom, otherwise=0.0).clip(0, 1)[pairs])

    hidden = excess * share(unknown, undecided)
    usual = share(cases[OUTCOME] == outcome, ~undecided & ~unknown)
    return divide(hidden, hidden + (1 - excess) * usual, otherwise=0.0)
