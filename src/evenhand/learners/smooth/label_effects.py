"""Random intercepts for a column of many labels, fitted by backfitting.

Their Hessian is diagonal, so a step costs one sum over the cases, whatever the number of labels.
"""

from dataclasses import dataclass

import numpy as np

from evenhand.arrays import Floats, Ints, totals

_PENALTY_RANGE = (0.1, 1e5)
"""A prior standard deviation of the log odds from about 3 down to nothing."""
MAX_STEP = 2
"""In log odds. Newton's method overshoots on a label whose fitted mean is near 0 or 1."""


@dataclass
class LabelEffects:
    label: Ints
    """Shape (cases,)."""
    design_effect: float
    """The factor by which clusters inflate the variance of a label's score."""
    effects: Floats
    """On the log odds, shape (labels,)."""
    penalty: float = 1.0

    def newton_step(self, score: Floats, curvature: Floats, undersmoothing: float) -> float:
        """Update the penalty, then the effects. Returns the step's squared length, s' H s.

            u_j = (H_j u_j + g_j) / (H_j + penalty)
            penalty = design effect * sum_j H_j / (H_j + penalty) / sum_j u_j^2    (MacKay 1992)

        g and H are the sums of `score` and `curvature`, both of shape (cases,), within each label.
        """
        gradient, hessian = (totals(self.label, it, len(self.effects)) for it in (score, curvature))
        working = hessian * self.effects + gradient
        for _ in range(3):
            optimum = working / (hessian + self.penalty)
            degrees_of_freedom = (hessian / (hessian + self.penalty)).sum()
            self.penalty = np.clip(
                self.design_effect * degrees_of_freedom / (optimum @ optimum + 1e-12),
                *_PENALTY_RANGE,
            )
        # What is shrunk out of the labels would be put down to the columns that go with them.
        optimum = working / (hessian + self.penalty / undersmoothing)
        step = np.clip(optimum - self.effects, -MAX_STEP, MAX_STEP)
        self.effects = self.effects + step
        return float(hessian @ step**2)
