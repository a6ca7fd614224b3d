"""The search for a less discriminatory model, by retraining the user's own estimator."""
