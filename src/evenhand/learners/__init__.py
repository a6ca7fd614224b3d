"""Regressions behind one protocol: cell means, the default learner, or a user's estimator."""
