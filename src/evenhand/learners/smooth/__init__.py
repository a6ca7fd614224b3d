"""The smooth learner: a penalized logistic model that grows by score tests.

`model` is the entry point. `penalized` fits coefficients and ridge penalties, `terms` searches for
curves, steps and products, and `intercepts` for grids that need random intercepts.
"""

from evenhand.learners.basis import bins_of
from evenhand.learners.smooth.model import Smooth, fit_smooth

__all__ = ["Smooth", "bins_of", "fit_smooth"]
