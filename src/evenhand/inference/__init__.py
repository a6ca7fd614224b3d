"""Estimates with their uncertainty, verdicts, and the findings of an audit."""
