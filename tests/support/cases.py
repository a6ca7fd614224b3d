"""Cases for the learners, straight from arrays."""

import numpy as np

from evenhand.table.cases import DECISION, GROUP, OUTCOME, Cases, Column

ROLES = {"group": GROUP, "outcome": OUTCOME, "decision": DECISION}


def cases_of(labels=(), cluster=None, **columns):
    """One person a case. The three roles, and the columns named in `labels`, hold codes."""

    def column(name, values):
        coded = name in ROLES or name in labels
        levels = tuple(map(str, range(int(max(values.max(), 1)) + 1))) if coded else None
        return Column(values.astype(float), levels)

    coded = {ROLES.get(name, name): column(name, values) for name, values in columns.items()}
    return Cases(coded, *np.ones((3, len(next(iter(columns.values()))))), cluster)
