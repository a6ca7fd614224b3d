"""On the exact counts of random worlds, every number equals the one found by enumeration."""

from itertools import permutations

import numpy as np
import pytest

import evenhand as eh
from tests.support.worlds import World, random_world, world_of

ROLES = {"group": "A", "outcome": "Y", "decision": "C", "counts": "n", "reference": "0"}


def audit(world, **options):
    return eh.audit(world.population(), graph=world.graph, **ROLES, **options)


def true_parts(world, gap):
    guilty = int(gap.error == "false_negative")
    wrong, actual = {"C": 1 - guilty}, {"Y": guilty}

    def difference(chance):
        return chance(int(gap.group)) - chance(0)

    risk = difference(lambda a: world.risk(a, gap.error))
    among_actual = difference(lambda a: world.chance(wrong, actual, do={"A": a}))
    seen = difference(lambda a: world.chance(wrong, {**actual, "A": a}))
    return {
        "unmediated": risk,
        "composition": among_actual - risk,
        "confounding": seen - among_actual,
    }


def true_channels(world, gap):
    guilty = int(gap.error == "false_negative")
    heads = [node for node in world.nodes if "A" in world.parents[node] and node != "Y"]
    orders, shares, values = list(permutations(heads)), dict.fromkeys(heads, 0.0), {}

    def value(carrying):
        if carrying not in values:
            carried = dict.fromkeys(carrying, int(gap.group))
            values[carrying] = world.chance(
                {"C": 1 - guilty}, do={"A": 0, "Y": guilty}, carried=carried
            )
        return values[carrying]

    for order in orders:
        for place, head in enumerate(order):
            shares[head] += value(frozenset(order[: place + 1])) - value(frozenset(order[:place]))
    return {head: share / len(orders) for head, share in shares.items()}


def test_a_trait_that_the_group_causes_and_that_confounds_the_outcome():
    def table(*chances):
        return np.stack([1 - np.array(chances), chances], axis=-1)

    world = World(
        {"A": [], "M": ["A"], "Y": ["M"], "C": ["M", "Y"]},
        {
            "A": np.array([0.5, 0.5]),
            "M": table(0.2, 0.7),
            "Y": table(0.1, 0.5),
            "C": table([0.1, 0.8], [0.4, 0.9]),
        },
    )
    risks = sorted(audit(world).risks[:2], key=lambda risk: risk.group)
    assert [risk.estimate for risk in risks] == pytest.approx([0.16, 0.31], abs=1e-9)
    assert [risk.observed for risk in risks] == pytest.approx([0.1366, 0.2694], abs=5e-5)


@pytest.mark.parametrize("seed", range(300))
def test_risks_and_parts_without_hidden_causes(seed):
    world = random_world(seed)
    found = audit(world)
    assert found.identification.estimator == "counted"
    for risk in found.risks:
        assert risk.estimate == pytest.approx(world.risk(risk.group, risk.error), abs=1e-9)
    for gap in found.gaps:
        assert gap.parts == pytest.approx(true_parts(world, gap), abs=1e-9)


@pytest.mark.parametrize("seed", range(300))
def test_with_hidden_causes_a_risk_is_right_or_inside_its_bounds(seed):
    world = random_world(seed, hidden=1 + seed % 3)
    found = audit(world)
    for risk in found.risks:
        truth = world.risk(risk.group, risk.error)
        assert risk.low - 1e-9 <= truth <= risk.high + 1e-9
        assert risk.estimate == (
            None if found.basis == "bounded" else pytest.approx(truth, abs=1e-6)
        )
    for gap in found.gaps:
        truth = true_parts(world, gap)
        assert gap.low - 1e-9 <= truth["unmediated"] <= gap.high + 1e-9
        for name, part in gap.parts.items():
            assert part is None or part == pytest.approx(truth[name], abs=1e-6)


@pytest.mark.parametrize("hidden", [0, 1, 2])
@pytest.mark.slow
def test_channels_are_right_or_null(hidden):
    several = 0
    for seed in range(60):
        world = random_world(seed, hidden=hidden, density=0.65)
        for gap in audit(world, explain=True).gaps:
            known = {name: share for name, share in gap.channels.items() if share is not None}
            truth = true_channels(world, gap)
            assert known == pytest.approx({name: truth[name] for name in known}, abs=1e-6), seed
            assert hidden or known.keys() == truth.keys(), seed
            several += sum(abs(share) > 1e-6 for share in known.values()) > 1
    assert several >= 5


def test_the_napkin_by_value():
    parents = {
        "U": [],
        "V": [],
        "Y": [],
        "W": ["U", "V"],
        "Z": ["W"],
        "A": ["Z", "U"],
        "C": ["A", "V", "Y"],
    }
    world = world_of(parents, seed=3, latent=["U", "V"])
    found = audit(world)
    assert found.identification.method == "formula"
    for risk in found.risks:
        assert risk.estimate == pytest.approx(world.risk(risk.group, risk.error), abs=1e-9)
