"""Fisher's exact test. SciPy's would cost a plain audit its import, which takes longer than it."""

import numpy as np

_TIE = 1e-7
"""Tables whose probabilities differ by less than this share are equally likely, as in R."""


def fisher_p_value(events: int, people: int, other_events: int, other_people: int) -> float:
    """Two-sided: the probability of the tables with these margins that are no likelier than this.

    With t events in all, the first group's count k is hypergeometric, and

        P(k + 1) / P(k) = (people - k) (t - k) / ((k + 1) (other_people - t + k + 1))
    """
    total = events + other_events
    least = max(0, total - other_people)
    k = np.arange(least, min(people, total), dtype=np.float64)
    steps = np.log((people - k) * (total - k) / ((k + 1) * (other_people - total + k + 1)))
    logs = np.append(0, np.cumsum(steps))
    mass = np.exp(logs - logs.max())
    return float(mass[logs <= logs[events - least] + _TIE].sum() / mass.sum())
