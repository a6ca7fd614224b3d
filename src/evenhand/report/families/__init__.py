"""Families of gaps: a score's cut-offs, the levels of a column, and a second decision."""

from evenhand.report.families.score import section as score
from evenhand.report.families.strata import section as strata
from evenhand.report.families.versus import section as versus

SECTIONS = (score, strata, versus)
