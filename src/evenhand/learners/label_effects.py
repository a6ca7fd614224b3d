"""An effect for each of a column's many labels, fitted in turn with the rest of the model.

Kept out of the design matrix, they cost a sum over the cases, and not the square of their number.
"""

from dataclasses import dataclass

import numpy as np

from evenhand.arrays import Floats, Ints, totals

_PENALTIES = (0.1, 1e5)
_LONGEST_STEP = 2


@dataclass
class LabelEffects:
    label: Ints
    """Of each case."""
    clumping: float
    """The factor by which clusters add to the variance of a label's score."""
    effects: Floats
    penalty: float = 1.0

    def step(self, score: Floats, curvature: Floats, easing: float) -> float:
        """One Newton step, with the penalty chosen afresh. Returns its squared length."""
        slope, information = (
            totals(self.label, it, len(self.effects)) for it in (score, curvature)
        )
        for _ in range(3):
            aim = (information * self.effects + slope) / (information + self.penalty)
            used = (information / (information + self.penalty)).sum()
            self.penalty = np.clip(self.clumping * used / (aim @ aim + 1e-12), *_PENALTIES)
        # What is shrunk out of the labels would be put down to the columns that go with them.
        aim = (information * self.effects + slope) / (information + self.penalty / easing)
        step = np.clip(aim - self.effects, -_LONGEST_STEP, _LONGEST_STEP)
        self.effects = self.effects + step
        return float(information @ step**2)
