"""How the group and the outcome are measured.

The estimator reads A and Y only through the indicators 1[A=a] and 1[Y=y]. Any stand-in D with
E[D f] = E[indicator f], for every function f of the other columns, can take an indicator's place.
Stand-ins may be negative, so they enter the scores, and never a learner's weights.

    stand_ins   `Measurement`, and outcomes that are missing at random
    proxies     the stand-ins for a group that is known only by its probabilities
    recording   those for an outcome that is misrecorded, or missing not at random
    law         the nuisances, as the conditional means of the stand-ins
    restored    the risks under one assumption about the records, and under a range of them
    tipping     how far an assumption can go before the verdict changes
"""

from evenhand.estimate.measurement.stand_ins import AS_RECORDED, Measurement, Missingness

__all__ = ["AS_RECORDED", "Measurement", "Missingness"]
