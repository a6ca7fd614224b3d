"""Families of estimands that share their weights and one pass over the table."""
