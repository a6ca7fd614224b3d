"""Rows without a decision are left out, so a verdict must survive what they could have been.

Blanks that two groups have alike are taken to be missing at random. With blank shares b and b' < b,
the first group's excess is e = (b - b') / (1 - b'), at the lower confidence limit of b - b'. Its
risk r then lies in [r (1 - e), r (1 - e) + e] (Manski 1990). The shares are those of the people
whom the risk is about: the whole group or one level of it, and among them the innocent or guilty.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from evenhand.arrays import Bools, Floats, divide
from evenhand.estimate.observed import adverse_rates
from evenhand.inference import findings as f
from evenhand.inference.contrasts import Risks
from evenhand.inference.estimate import WIDEST_SET_WITH_A_POINT, Estimate
from evenhand.inference.verdict import Judgement, PairVerdict, judge
from evenhand.schema.audit import ERRORS
from evenhand.table import Cases, Dataset

Subpopulation = Callable[[Cases], Bools]


def despite_attrition(
    judgement: Judgement, risks: Risks, dataset: Dataset, among: Subpopulation | None = None
) -> Judgement:
    """With every pair left open whose verdict the blank decisions of those `among` could undo."""
    if dataset.attrition is None or all(it.verdict == "inconclusive" for it in judgement.pairs):
        return judgement
    attrition, comparisons = dataset.attrition(), risks.comparisons
    cases = attrition.cases.take(among(attrition.cases)) if among else attrition.cases
    pairs = np.array([attrition.groups.index(it) for it in comparisons.groups])[comparisons.pairs]
    outcomes = (None, None, None) if comparisons.mirrored else (None, 0, 1)
    shares = adverse_rates(cases, len(attrition.groups), outcomes).take(pairs)

    excess = _excess(shares, judgement.standard.level)
    excess = np.maximum(excess[0], excess[1:])
    lower, upper = risks.by_pair.lower * (1 - excess), risks.by_pair.upper * (1 - excess) + excess
    bounded = replace(risks, by_pair=replace(risks.by_pair, lower=lower, upper=upper))
    widened = judge(bounded, judgement.standard)
    judgement = judgement.doubting(f.Doubt("uneven blank decisions"), widened.agrees_on)

    mostly = (np.fmax(shares.point[0], shares.point[1:]) > WIDEST_SET_WITH_A_POINT).any(axis=-1)
    unknown = {
        (frozenset(comparisons.groups[it] for it in comparisons.pairs[pair]), ERRORS[error])
        for error, pair in np.argwhere(mostly)
    }

    def is_known(pair: PairVerdict) -> bool:
        key = frozenset((pair.group, pair.other)), pair.error
        return pair.verdict == "violated" or key not in unknown

    judgement = judgement.doubting(f.Doubt("mostly blank decisions"), is_known)
    if not _loses_a_group(dataset, attrition):
        return judgement
    return judgement.doubting(f.Doubt("group never decided"), lambda it: it.verdict == "violated")


def _excess(shares: Estimate, level: float) -> Floats:
    """Each group's over the other's, for shares of shape (..., 2)."""
    least = shares.limits(level).least_difference[..., [0, 1], [1, 0]]
    return divide(np.maximum(least, 0), 1 - shares.upper[..., ::-1], otherwise=0.0)


def _loses_a_group(dataset: Dataset, attrition: Dataset) -> bool:
    """A label on fewer rows than are ever shown is more likely a footnote than a group."""
    sizes = zip(attrition.groups, attrition.group_people, strict=True)
    return any(it not in dataset.groups and size >= dataset.min_group_size for it, size in sizes)
