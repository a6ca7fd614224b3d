"""Nothing passes without grounds, and intervals mean what they say."""

import json

import numpy as np
import polars as pl
import pytest
from scipy.stats import binomtest

import evenhand as eh
from tests.support.worlds import world_of

COLUMNS = {"group": "a", "outcome": "y", "decision": "c", "counts": "n"}


def counts(**groups):
    """Each group is (innocent flagged, innocent, guilty flagged, guilty)."""
    rows = [
        (name, y, c, flagged if c else people - flagged)
        for name, numbers in groups.items()
        for y, (flagged, people) in enumerate([numbers[:2], numbers[2:]])
        for c in (0, 1)
    ]
    return pl.DataFrame(rows, schema=["a", "y", "c", "n"], orient="row")


def audit(table, **options):
    return eh.audit(table, **{**COLUMNS, "evidence": "diagnostic", **options})


def risk(found, group, error="false_positive"):
    return next(r for r in found.risks if (r.group, r.error) == (group, error))


def rates(first, second, people=1_000_000):
    """Two groups that differ only in their false-positive rates."""
    return counts(
        **{
            g: (r * people, people, people / 2, people)
            for g, r in zip("ab", (first, second), strict=True)
        }
    )


@pytest.mark.parametrize(
    ("first", "second", "verdict"),
    [
        (0.30, 0.32, "satisfied"),
        (0.30, 0.37, "violated"),
        (0.01, 0.04, "violated"),
        (0.92, 0.96, "violated"),
        (0.45, 0.50, "inconclusive"),
        (0.0, 0.0, "satisfied"),
    ],
)
def test_the_default_tolerance(first, second, verdict):
    assert audit(rates(first, second)).verdict == verdict


def test_the_tolerance_and_the_errors_can_be_chosen():
    table = rates(0.01, 0.04)
    assert audit(table, ratio_tolerance=float("inf")).verdict == "satisfied"
    assert audit(table, ratio_tolerance=5, tolerance=0.02).verdict == "violated"
    found = audit(table, error="false_negative")
    assert (found.verdict, found.verdicts["false_positive"]) == ("satisfied", "violated")


@pytest.mark.parametrize(("flagged", "people"), [(0, 20), (3, 17), (40, 40), (120, 900)])
def test_a_plain_rate_has_wilsons_interval(flagged, people):
    found = risk(audit(counts(a=(flagged, people, 5, 9), b=(9, 50, 5, 9))), "a")
    wilson = binomtest(flagged, people).proportion_ci(method="wilson")
    assert (found.observed_low, found.observed_high) == pytest.approx(wilson)
    assert (found.low, found.high) == pytest.approx(wilson, abs=1e-9)


def test_a_difference_has_newcombes_published_interval():
    """Newcombe (1998), Statistics in Medicine 17, example (a): 56/70 against 48/80."""
    gap = audit(counts(a=(56, 70, 5, 9), b=(48, 80, 5, 9)), reference="b").gaps[0]
    assert (gap.low, gap.high) == pytest.approx((0.0524, 0.3339), abs=5e-5)


def test_a_small_or_empty_group_hides_nothing_about_the_others():
    table = counts(
        a=(300, 1000, 500, 1000), b=(500, 1000, 500, 1000), tiny=(1, 2, 1, 1), guilty=(0, 0, 5, 9)
    )
    found = audit(table, min_group_size=0)
    assert found.verdict == "violated"
    assert risk(found, "tiny").high - risk(found, "tiny").low > 0.7
    assert (
        risk(found, "guilty").estimate,
        risk(found, "guilty").low,
        risk(found, "guilty").high,
    ) == (None, 0, 1)
    assert "not estimable" in str(found)
    assert {audit(table, reference=name).verdict for name in ("b", "tiny", "guilty")} == {
        "violated"
    }
    assert json.loads(found.to_json()) == found.to_dict()


@pytest.mark.parametrize("people", [20, 10**7])
def test_no_adverse_decision_at_all_is_no_pass(people):
    found = audit(counts(a=(0, people, 0, people), b=(0, people, 0, people)))
    assert found.verdict == "inconclusive"
    assert risk(found, "a").high > 0


def test_too_few_people_says_how_many_would_do():
    table = rates(0.3, 0.3, people=400)
    found = audit(table)
    factor = float(found.reason.split("about ")[1].split()[0])
    assert found.verdict == "inconclusive"
    assert (
        audit(table.with_columns(pl.col("n") * factor), error="false_positive").verdict
        == "satisfied"
    )


def test_thin_cells_without_events_do_not_let_a_gap_pass():
    """Group b has a dozen innocents in a stratum of 30% of the people, where its risk is 0.22."""
    random, passes = np.random.default_rng(0), 0
    for _ in range(200):
        common = counts(a=(0, 4000, 2000, 4000), b=(0, 4000, 2000, 4000)).with_columns(z=0)
        rare = counts(a=(0, 3500, 1750, 3500), b=(random.binomial(8, 0.22), 8, 4, 8)).with_columns(
            z=1
        )
        found = audit(
            pl.concat([common, rare]),
            confounders="z",
            error="false_positive",
            ratio_tolerance=float("inf"),
        )
        passes += found.verdict == "satisfied"
    assert passes <= 10


def test_a_stratum_that_a_group_lacks_widens_its_interval_by_that_share():
    both = rates(0.3, 0.3).with_columns(z=0)
    only_a = rates(0.3, 0.3).filter(a="a").with_columns(pl.col("n") / 2, z=1)
    found = audit(pl.concat([both, only_a]), confounders="z")
    lacking = risk(found, "b")
    assert (lacking.unsupported, lacking.low, lacking.high) == pytest.approx(
        (0.2, 0.24, 0.44), abs=0.002
    )
    assert found.verdict == "inconclusive"


def test_counts_are_people_and_weights_are_not():
    world = world_of({"Z": [], "A": ["Z"], "Y": ["Z"], "C": ["Z", "A", "Y"]}, seed=1)
    cells = world.sample(3000, seed=0).rename(str.lower)
    people = cells.select(pl.exclude("n").repeat_by("n").explode())

    def limits(table, **options):
        return np.array(
            [(r.estimate, r.low, r.high) for r in audit(table, confounders="z", **options).risks]
        )

    assert limits(people, counts=None) == pytest.approx(limits(cells))
    assert limits(people.with_columns(w=1000.0), counts=None, weights="w") == pytest.approx(
        limits(cells)
    )
    weighted = people.with_columns(w=1 + pl.col("c"))
    doubled = limits(weighted, counts="w")
    assert limits(weighted, counts=None, weights="w", reference=0)[:, 0].sum() == pytest.approx(
        doubled[:, 0].sum()
    )


def test_copies_of_a_person_add_nothing_when_clustered():
    people = (
        rates(0.3, 0.3, people=500)
        .cast({"n": int})
        .select(pl.exclude("n").repeat_by("n").explode())
        .with_row_index()
    )
    once, copied = (
        risk(audit(t, counts=None, cluster="index"), "a")
        for t in (people, pl.concat([people] * 20))
    )
    assert (copied.low, copied.high) == pytest.approx((once.low, once.high), abs=0.001)


def test_a_group_that_is_one_cluster_shows_nothing():
    found = audit(rates(0.3, 0.3).with_columns(site="a"), cluster="site")
    assert found.verdict == "inconclusive"
    assert (risk(found, "a").low, risk(found, "a").high) == pytest.approx((0, 1), abs=1e-6)


def test_a_graph_that_rules_out_a_gap_must_be_borne_out():
    def under_the_graph(table):
        return eh.audit(table, **COLUMNS, graph="a -> y -> c")

    assert under_the_graph(rates(0.3, 0.3)).verdict == "satisfied"
    for table, finding in (
        (rates(0.3, 0.5), "refute"),
        (rates(0.3, 0.3, people=50), "fail to confirm"),
    ):
        found = under_the_graph(table)
        assert (found.verdict, found.gaps[0].estimate, found.gaps[0].high) == ("inconclusive", 0, 0)
        assert finding in found.reason
        assert "exactly 0" in " ".join(found.facts)
    assert under_the_graph(rates(0.3, 0.5)).principles["diagnostic_fairness"] == "inconclusive"


def test_without_a_causal_assumption_there_are_only_seen_rates():
    found = eh.audit(rates(0.3, 0.3), **COLUMNS)
    assert (found.verdict, found.basis, risk(found, "a").estimate) == (
        "inconclusive",
        "observed",
        None,
    )
    assert risk(found, "a").observed == pytest.approx(0.3)
    assert "diagnostic" in found.reason


def test_comparing_some_groups_changes_none_of_their_risks():
    parents = {"U": [], "Y": [], "A": ["U"], "M": ["A"], "C": ["M", "U", "Y"]}
    world = world_of(parents, seed=2, latent=["U"], states={"A": 5})
    found = eh.audit(
        world.population(),
        group="A",
        outcome="Y",
        decision="C",
        counts="n",
        graph=world.graph,
        groups=[1, 3],
    )
    assert {r.group for r in found.risks} == {"1", "3"}
    for r in found.risks:
        assert r.estimate == pytest.approx(world.risk(r.group, r.error))


def test_an_intersection_of_two_nodes():
    world = world_of(
        {"Z": [], "A": ["Z"], "B": [], "X": ["A", "B"], "Y": ["X"], "C": ["X", "Y", "Z"]}, seed=4
    )
    found = eh.audit(
        world.population(),
        group=["A", "B"],
        outcome="Y",
        decision="C",
        counts="n",
        graph=world.graph,
        objectionable=[("B", "X")],
    )
    assert risk(found, "1 & 0").estimate == pytest.approx(
        world.chance({"C": 1}, do={"A": 1, "B": 0, "Y": 0})
    )
    assert found.principles["path_specific_fairness"] == "violated"
