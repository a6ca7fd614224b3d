"""Tests of the conditional independences that a graph implies."""
