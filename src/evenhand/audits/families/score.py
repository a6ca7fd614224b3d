"""The audit of a score: every cut-off is judged, and that of the surest gap is told in full."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np

from evenhand.audits.analysis import Analysis
from evenhand.audits.answer import Answer, answer
from evenhand.audits.families.shared import (
    CachedProblem,
    FamilyAudit,
    difference_rows,
    judged,
    readings,
)
from evenhand.audits.table import audit_table
from evenhand.condition import parse_condition
from evenhand.errors import OptionError
from evenhand.estimate.batch import Cache
from evenhand.estimate.families.cut_offs import CutOffs, Passed, Rescaled
from evenhand.inference.family import Differences
from evenhand.inference.verdict import Judgement, PairVerdict, overall
from evenhand.schema.audit import Verdict
from evenhand.schema.families import CutOffGap, GapRow, JudgedGap, Score
from evenhand.spec.audit import AuditSpec
from evenhand.table.dataset import Dataset
from evenhand.table.scale import Scale, as_labels, holds_dates, read_column


class AtCutOff(NamedTuple):
    gaps: Sequence[JudgedGap]
    judgement: Judgement

    @staticmethod
    def of(analysis: Analysis) -> "AtCutOff":
        assert analysis.judgement is not None
        return AtCutOff([*map(judged, analysis.record.gaps)], analysis.judgement)

    def sureness(self) -> tuple[bool, float]:
        """Whether a gap is shown, and how far from 0 the surest lies, in widths of its interval."""
        gaps = [it for it in self.gaps if it.error in self.judgement.standard.errors]
        ends = [(it.low, it.high) for it in gaps if it.low is not None and it.high is not None]
        # An exact gap has no width, so the largest is then the surest.
        distances = (abs(low + high) / (high - low + 1e-9) for low, high in ends)
        return any(it.shown for it in gaps), max(distances, default=0.0)


def score_name(spec: AuditSpec, names: Sequence[str], kind: str) -> str:
    condition = parse_condition(str(spec.score), names, kind)
    if condition.operator:
        raise OptionError(
            f"`score` names a {kind}, which is audited at every cut-off. Give '{condition}' as the "
            "`decision` to audit that one."
        )
    return condition.name


def audit_score(problem: CachedProblem) -> tuple[Analysis, CachedProblem]:
    """With the problem of the leading cut-off."""
    if not (problem.spec.roles or problem.spec.graph):
        raise OptionError(
            "`score` needs a view of what causes what. Set `evidence` to diagnostic if the score "
            "rests, even in part, on something that the outcome causes, or else to predictive. "
            f'For plain scoring rates, give "{problem.spec.score} <= median" as the `decision`.'
        )
    problem, scale, cuts = _scaled(problem)
    middle = _deciding(problem, scale, cuts[len(cuts) // 2])
    together = FamilyAudit.of(replace(middle, responses=(Passed(scale, cuts),)))
    found: list[AtCutOff] | None = None
    means: tuple[GapRow, ...] = ()
    tests = float(len(cuts))
    if together.is_adjusted and problem.spec.group_probabilities:
        means = _means_by_stand_ins(together, scale)
    elif together.is_adjusted:
        found, means, tests = _as_a_family(together, scale, cuts)
    problems = [_deciding(problem.with_options(family=tests), scale, cut) for cut in cuts]

    def audit(place: int, explain: bool) -> Analysis:
        own = problems[place].with_options(explain=explain)
        # Where every cut-off is audited, their studies are too many to keep.
        return audit_table(own if found else replace(own, cached=Cache()))

    analysis, lead = across_cut_offs(problem.spec, scale, cuts, audit, found)
    return analysis.with_numbers(means=means), problems[lead]


def at_cut_off(problem: CachedProblem, cut_off: float | str) -> CachedProblem:
    problem, scale, _ = _scaled(problem)
    return _deciding(problem, scale, scale.severity_of(str(cut_off)))


def across_cut_offs(
    spec: AuditSpec,
    scale: Scale,
    cuts: Sequence[float],
    audit: Callable[[int, bool], Analysis],
    found: Sequence[AtCutOff] | None = None,
) -> tuple[Analysis, int]:
    """The audit of the leading cut-off with the verdicts of them all, and its place.

    `audit` gives that of one cut-off, explained or not. Without `found`, it is run for each.
    The leader has the surest gap among the cut-offs whose verdict is that of the whole score.
    """
    audited = cache(audit)
    each = list(found or (AtCutOff.of(audited(place, False)) for place in range(len(cuts))))

    def verdict() -> Verdict:
        return overall(it.judgement.verdict for it in each)

    while True:
        whole = verdict()
        alike = [place for place, it in enumerate(each) if it.judgement.verdict == whole]
        lead = max(alike, key=lambda place: each[place].sureness())
        analysis = audited(lead, spec.explain)
        # Its own regressions may move a close verdict, and another cut-off must then lead.
        each[lead] = AtCutOff.of(analysis)
        if each[lead].judgement.verdict == verdict():
            break
    judgement = _at_all_cut_offs([each[lead].judgement, *(it.judgement for it in each)])
    cut_offs = tuple(map(scale.cut_off, cuts))
    verdicts = tuple(it.judgement.verdict for it in each)
    return replace(analysis, judgement=judgement).with_numbers(
        verdicts=judgement.verdicts,
        score=Score(scale.name, scale.adverse, scale.tiers, cut_offs, verdicts, cut_offs[lead]),
        curve=tuple(
            CutOffGap(cut_off=cut_off, **vars(gap))
            for same in zip(*(it.gaps for it in each), strict=True)
            for cut_off, gap in zip(cut_offs, same, strict=True)
        ),
    ), lead


def _at_all_cut_offs(judgements: Sequence[Judgement]) -> Judgement:
    """A pair is violated if it is at any cut-off, and satisfied if at all. The first leads."""

    def deciding(pairs: Sequence[PairVerdict]) -> PairVerdict:
        whole = overall(pair.verdict for pair in pairs)
        return next(pair for pair in pairs if pair.verdict == whole)

    first = judgements[0]
    pairs = [deciding(same) for same in zip(*(it.pairs for it in judgements), strict=True)]
    return replace(Judgement.of(pairs, first.standard, first.reference), reason=first.reason)


def _as_a_family(
    together: FamilyAudit, scale: Scale, cuts: Sequence[float]
) -> tuple[list[AtCutOff], tuple[GapRow, ...], float]:
    """Each cut-off's result, the gaps in the mean score, and the effective number of cut-offs."""
    family = CutOffs(cuts, _rescaled(scale, together.study.dataset))
    tests = together.effective_tests(together.members(family), lambda *_: range(len(cuts)))
    answers = together.answers(family, range(len(cuts)), tests)
    means = [family.mean_gaps(members) for members in readings(family, 0, answers[0])]
    found = [AtCutOff(together.gaps(it), it.judgement) for it in answers]
    return found, _mean_rows(together, means, answers[0]), tests


def _means_by_stand_ins(together: FamilyAudit, scale: Scale) -> tuple[GapRow, ...]:
    """Stand-ins have no joint covariance, so the cut-offs and the mean are each audited apart."""
    study, problem = together.study, together.problem
    if not study.tells_groups_apart:
        return ()
    mean = _rescaled(scale, study.dataset)
    target = replace(problem.target(study), response=mean)
    found = answer(study, together.plan, target, problem.spec.standard())
    others = slice(len(target.comparisons.others))
    each = (Differences.of(it.by_pair)[:, others] for it in (found.solution.risks, *found.readings))
    return _mean_rows(together, [*map(mean.in_own_unit, each)], found)


def _mean_rows(
    together: FamilyAudit, means: Sequence[Differences], found: Answer
) -> tuple[GapRow, ...]:
    """`means` are as reported, and then under each other reading."""
    if together.plan.sceptical:
        means = [means[0].times(0.0)]
    comparisons, standard = found.solution.risks.comparisons, found.judgement.standard
    return together.withheld(difference_rows(means, comparisons, standard))


def _scaled(problem: CachedProblem) -> tuple[CachedProblem, Scale, tuple[float, ...]]:
    spec = problem.spec
    name = score_name(spec, problem.table.columns, "column")
    table = as_labels(problem.table, name) if spec.order else problem.table
    dataset = read_column(table, name, problem.layout, spec.seed)
    if holds_dates(dataset):
        raise OptionError(f"The score {name!r} holds dates. Give a column of numbers or tiers.")
    cases = dataset.held().cases
    labels = cases.columns[name].levels
    scale = (
        Scale.of_tiers(name, labels, spec.order) if labels else Scale(name, spec.adverse or "high")
    )
    return replace(problem, table=table), scale, scale.cuts(scale.severity(cases), cases.weight)


def _deciding(problem: CachedProblem, scale: Scale, cut: float) -> CachedProblem:
    decision = parse_condition(scale.condition(cut), [scale.name])
    return replace(problem, layout=replace(problem.layout, decision=decision))


def _rescaled(scale: Scale, dataset: Dataset) -> Rescaled:
    """By the least and greatest severity in the whole table, of which the cases may be a sample."""
    sides = next(column.sides for column in dataset.columns if column.role == "decision")
    ends = [end for side in sides for end in (side.low, side.high) if isinstance(end, float)]
    severities = np.array(scale.ranks or [scale.sign * end for end in ends])
    least = float(severities.min())
    return Rescaled(scale, least, float(max(severities.max(), np.nextafter(least, np.inf))))
