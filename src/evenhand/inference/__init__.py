"""From influence values to variances, intervals and verdicts. Tables and models both come here."""
