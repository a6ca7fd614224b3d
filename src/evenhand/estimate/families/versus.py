"""Two decisions on the same people as a family, and the difference of their gaps."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from evenhand.arrays import Floats, indicator
from evenhand.estimate.aipw import Aipw, fit_aipw
from evenhand.estimate.batch import Batch
from evenhand.estimate.families.family import Family, Members, jointly
from evenhand.estimate.solution import Fit
from evenhand.estimate.study import Study
from evenhand.inference.contrasts import Comparisons
from evenhand.inference.family import Differences


@dataclass(frozen=True)
class HasLabel:
    """The indicator that a column of labels holds one of them."""

    key: str
    label: str

    def __call__(self, batch: Batch) -> Floats:
        column = batch.cases.columns[self.key]
        codes = [code for code, label in enumerate(column.levels or ()) if label == self.label]
        return indicator(np.isin(column.values, codes))

    def as_recorded(self) -> "HasLabel":
        return self


class Versus(Family):
    """Its members are the first decision and the second."""

    def __init__(self, second: HasLabel) -> None:
        super().__init__()
        self.second = second

    def fit(self, study: Study, fits: Sequence[Fit], comparisons: Comparisons) -> Members:
        def both(first: Aipw) -> list[Aipw]:
            return [first, fit_aipw(study.nuisances, replace(first.estimand, response=self.second))]

        return jointly(study, fits, comparisons, both)


def change(members: Members) -> Differences:
    """The second gap less the first, shape (errors, others).

    The variance is that of the rows' differences in influence. It would be 0 where the decisions
    happen to agree on everyone, so each group of effective size n adds 2 / (n + 2)^2: one more
    disagreement each way (Bonett and Price 2012).
    """
    first, second = members.gaps(0), members.gaps(1)
    disagreements = (2 / (members.sizes(1) + 2) ** 2).sum(axis=-1)
    return Differences(
        second.point - first.point,
        second.lower - first.upper,
        second.upper - first.lower,
        members.variance(np.array([-1.0, 1.0])) + disagreements,
        np.minimum(first.degrees_of_freedom, second.degrees_of_freedom),
    )
