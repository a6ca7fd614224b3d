"""On the exact counts of enumerated worlds, every member of a family must be the truth."""

import numpy as np
import polars as pl
import pytest

import evenhand as eh
from tests.support.worlds import world_of

PARENTS = {
    "V": [],
    "Z": ["V"],
    "A": ["V", "Z"],
    "X": ["Z", "A"],
    "Y": ["V", "A", "X"],
    "C": ["V", "Z", "A", "X", "Y"],
    "D": ["Z", "A", "X", "Y"],
}
ROLES = {"evidence": "diagnostic", "confounders": ["V", "Z"], "predictors": ["X"]}
ASKED = {"group": "A", "outcome": "Y", "counts": "n", "reference": "0"}


def make(seed, **states):
    return world_of(PARENTS, seed, states={"A": 3, "V": 3, **states})


def chance(world, node, value, group, guilty, population="everyone", other=None, level=None):
    """P(node = value | do(group), do(guilty)) in a population, and in one level of V."""
    total = weighted = 0.0
    for v, z in np.ndindex(3, 2):
        p = world.tables["A"][v, z]
        if population == "comparable":
            tilt = p[group] * p[other] / (p[group] + p[other])
        else:
            tilt = 1 if population == "everyone" else p[int(population)]
        weight = world.chance({"V": v, "Z": z}) * tilt * (level in (None, v))
        total += weight
        weighted += weight * world.chance(
            {node: value}, {"V": v, "Z": z}, {"A": group, "Y": guilty}
        )
    return weighted / total


def gap(world, row, node="C", values=(1,), **where):
    """Of the chance of these values, among the innocent or the guilty as the row's error says."""
    guilty, pair = int(row.error == "false_negative"), (int(row.group), int(row.reference))
    first, second = (
        sum(chance(world, node, value, group, guilty, other=other, **where) for value in values)
        for group, other in (pair, pair[::-1])
    )
    return (first - second) * (-1) ** guilty


def causes(world, by_graph):
    return {"graph": world.graph} if by_graph else ROLES


def near(truth):
    return pytest.approx(truth, abs=1e-8)


EVERY_WAY = pytest.mark.parametrize(
    ("by_graph", "population"),
    [(False, "everyone"), (True, "everyone"), (False, "comparable"), (False, "2")],
)


@EVERY_WAY
@pytest.mark.parametrize("adverse", ["high", "low"])
def test_a_score(by_graph, population, adverse):
    world, points = make(1, C=4), np.array([0, 10, 15, 70])
    table = world.population().with_columns(pl.col("C").replace_strict(range(4), points))
    options = {"adverse": adverse, "population": population, **causes(world, by_graph)}
    audit = eh.audit(table, score="C", **ASKED, **options)
    assert audit.score.cut_offs == ((10, 15, 70) if adverse == "high" else (15, 10, 0))
    for row in audit.curve:
        worse = points >= row.cut_off if adverse == "high" else points <= row.cut_off
        assert row.estimate == near(
            gap(world, row, "C", np.flatnonzero(worse), population=population)
        )
    assert len(audit.means) == 4
    for row in audit.means:
        shifts = [gap(world, row, "C", [state], population=population) for state in range(4)]
        assert row.estimate == near(points @ shifts * (-1 if row.error == "false_negative" else 1))
    leading = [it for it in audit.curve if it.cut_off == audit.score.leading]
    assert [(it.estimate, it.low) for it in leading] == [(it.estimate, it.low) for it in audit.gaps]


@EVERY_WAY
def test_levels_and_a_second_decision(by_graph, population):
    world = make(2)
    options = {"population": population, **causes(world, by_graph)}
    audit = eh.audit(world.population(), decision="C", by="V", versus="D", **ASKED, **options)
    assert (len(audit.strata), len(audit.versus)) == (12, 4)
    for row in audit.strata:
        assert row.estimate == near(gap(world, row, population=population, level=int(row.level)))
    for row, own in zip(audit.versus, audit.second_decision.gaps, strict=True):
        first, second = (gap(world, row, node, population=population) for node in "CD")
        assert (row.estimate, own.estimate) == (near(second - first), near(second))
    assert all(test.shown for test in audit.heterogeneity)


def test_levels_of_a_score_are_those_of_its_leading_cut_off():
    world = make(3, C=3)
    audit = eh.audit(world.population(), score="C", by="V", **ASKED, **ROLES)
    worse = range(int(audit.score.leading), 3)
    assert [row.estimate for row in audit.strata] == [
        near(gap(world, row, "C", worse, level=int(row.level))) for row in audit.strata
    ]


def test_a_level_that_is_a_collider_does_not_open_a_path():
    parents = {"P": [], "Q": [], "V": ["P", "Q"], "A": ["P"], "Y": ["A"], "C": ["A", "Q"]}
    world = world_of(parents, 4)
    asked = {"decision": "C", "by": "V", **ASKED}
    for row in eh.audit(world.population(), graph=world.graph, **asked).strata[:2]:
        risks = [world.chance({"C": 1}, {"V": int(row.level)}, {"A": a}) for a in (0, 1)]
        assert row.estimate == near(risks[1] - risks[0])
    hidden = world_of(parents, 4, latent="PQ")
    with pytest.raises(eh.EvenhandError, match=r"`by` needs .* adjustment"):
        eh.audit(hidden.population(), graph=hidden.graph, **asked)


def test_a_second_decision_is_adjusted_for_its_own_confounders():
    world = world_of({"Z": [], "A": ["Z"], "Y": ["A"], "C": ["A"], "D": ["A", "Z"]}, 5)
    audit = eh.audit(world.population(), graph=world.graph, decision="C", versus="D", **ASKED)
    first, second = ([world.chance({it: 1}, do={"A": a}) for a in (0, 1)] for it in "CD")
    assert audit.versus[0].estimate == near(np.diff(second)[0] - np.diff(first)[0])


@pytest.mark.parametrize(
    ("parents", "method"),
    [
        ({"U": [], "A": ["U"], "M": ["A"], "Y": ["A"], "C": ["M", "U"]}, "formula"),
        ({"U": [], "A": ["U"], "Y": ["A"], "C": ["A", "U"]}, "bounds"),
    ],
)
def test_without_adjustment_a_score_is_still_cut_and_the_rest_is_refused(parents, method):
    world = world_of({"V": [], **parents}, 6, latent="U", states={"C": 3})
    table, asked = world.population(), {"graph": world.graph, **ASKED}
    audit = eh.audit(table, score="C", **asked)
    assert (audit.identification.method, audit.means, audit.standard.family) == (method, (), 2)
    for row in audit.curve[:2]:
        worse = range(int(row.cut_off), 3)
        risks = [sum(world.chance({"C": c}, do={"A": a}) for c in worse) for a in (0, 1)]
        assert row.low <= risks[1] - risks[0] <= row.high
        assert row.estimate == (near(risks[1] - risks[0]) if method == "formula" else None)
    for option in ({"by": "V"}, {"versus": "C >= 2"}):
        with pytest.raises(eh.EvenhandError, match=f"`{next(iter(option))}` needs .* adjustment"):
            eh.audit(table, decision="C >= 1", **option, **asked)


def test_standard_errors_are_the_textbook_ones_where_nothing_is_adjusted():
    random = np.random.default_rng(7)
    a, score = random.random(5000) < 0.4, random.gamma(2, 50, 5000)
    table = pl.DataFrame(
        {"A": a * 1, "score": score + 10 * a, "new": score + random.normal(0, 20, 5000)}
    )
    asked = {"group": "A", "evidence": "predictive"}

    def two_samples(values):
        one, other = values.to_numpy()[a], values.to_numpy()[~a]
        variance = one.var() / len(one) + other.var() / len(other)
        return near(one.mean() - other.mean()), pytest.approx(variance**0.5, rel=0.01)

    mean = eh.audit(table, score="score", **asked).means[0]
    assert (mean.estimate, mean.standard_error) == two_samples(table["score"])
    change = eh.audit(table, decision="score >= 100", versus="new >= 100", **asked).versus[0]
    paired = (table["new"] >= 100).cast(pl.Int8) - (table["score"] >= 100).cast(pl.Int8)
    assert (change.estimate, change.standard_error) == two_samples(paired)
