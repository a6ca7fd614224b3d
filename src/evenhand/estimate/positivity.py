"""Who has a counterpart in each arm of an intervention."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from evenhand.arrays import Bools, Floats
from evenhand.estimate.overlap import Arms, find_voids, refuted_chance
from evenhand.estimate.patches import Patch, find_patches
from evenhand.learners.fitter import Fitter
from evenhand.learners.smooth import bins_of
from evenhand.table.cases import Cases


@dataclass(frozen=True, eq=False)
class Positivity:
    least_propensity: Floats | float = 0.0
    voids: Mapping[str, Bools] = field(default_factory=dict)
    patches: tuple[Patch, ...] = ()

    @staticmethod
    def fit(
        fitter: Fitter, given: tuple[str, ...], propensity: Floats, at_risk: Floats, treated: Floats
    ) -> "Positivity":
        arms = Arms(fitter, given, propensity, at_risk, treated)
        return Positivity(refuted_chance(arms), find_voids(arms), tuple(find_patches(arms)))

    def holds(self, cases: Cases, propensity: Floats) -> Bools:
        supported = propensity > self.least_propensity
        for key, void in self.voids.items():
            supported &= ~void[:, bins_of(cases, key)]
        for patch in self.patches:
            supported[patch.arm] &= ~patch.holds(cases)
        return np.asarray(supported)
