"""Shapley values as weighted sums over coalitions (Shapley 1953)."""

from collections import defaultdict
from itertools import combinations
from math import comb

import numpy as np

from evenhand.arrays import Floats

MOST_EXACT_PLAYERS = 6
"""Each of their 64 coalitions costs an estimate. With more players, orders are sampled."""
SAMPLED_ORDERS = 16
"""A convention, which bounds the coalitions at so many for each player."""


def shapley_weights(players: int, seed: int) -> tuple[list[frozenset[int]], Floats, bool]:
    """The coalitions, each player's weight on each, and whether the orders were sampled.

    Sampled orders come in opposite pairs, which is exact up to interactions of two players.
    """
    weights: defaultdict[frozenset[int], Floats] = defaultdict(lambda: np.zeros(players))

    def join(player: int, before: frozenset[int], weight: float) -> None:
        weights[before][player] -= weight
        weights[before | {player}][player] += weight

    sampled = players > MOST_EXACT_PLAYERS
    if sampled:
        random = np.random.default_rng(seed)
        orders = [random.permutation(players).tolist() for _ in range(SAMPLED_ORDERS // 2)]
        for order in orders + [order[::-1] for order in orders]:
            for place, player in enumerate(order):
                join(player, frozenset(order[:place]), 1 / SAMPLED_ORDERS)
    else:
        for size in range(players):
            for before in map(frozenset, combinations(range(players), size)):
                for player in set(range(players)) - before:
                    join(player, before, 1 / (players * comb(players - 1, size)))
    return list(weights), np.reshape(list(weights.values()), (len(weights), players)).T, sampled
