"""What keeps a family's answers honest, and its cost low."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import evenhand as eh
from benchmarks.families import BASE, LEVEL_GAP, covers, innocent, true_gap
from evenhand.learners.fitter import Fitter

ASKED = {"group": "g", "reference": "a", "evidence": "predictive"}


def people(rows, seed=0):
    random = np.random.default_rng(seed)
    b = random.random(rows) < 0.5
    return random, b, pl.DataFrame({"g": np.where(b, "b", "a")})


def test_equal_means_do_not_pass_a_score_that_is_more_spread_for_one_group():
    random, b, table = people(20_000)
    table = table.with_columns(s=random.normal(0, np.where(b, 1.6, 1)))
    audit = eh.audit(table, score="s", **ASKED)
    assert (audit.verdict, audit.means[0].shown) == ("violated", False)
    assert audit.score.verdicts[9] == "satisfied"
    assert audit.gaps[0].verdict == "violated"


@pytest.mark.parametrize("population", ["everyone", "comparable"])
def test_a_small_group_without_a_rare_high_score_is_not_shown_to_have_a_lower_mean(population):
    bail = [0] * 1960 + [1000] * 40 + [0] * 60  # At 2%, 60 people have none three times in ten.
    table = pl.DataFrame({"g": ["a"] * 2000 + ["b"] * 60, "bail": bail})
    mean = eh.audit(table, score="bail", population=population, **ASKED).means[0]
    assert (mean.estimate, mean.shown) == (pytest.approx(-20), False)
    pooled = 2000 * np.var(bail[:2000]) / 2060 * (1 / 2000 + 1 / 60)
    assert mean.standard_error == pytest.approx(pooled**0.5, rel=0.02)


def test_a_score_passes_only_if_every_cut_off_does():
    random, _, table = people(20_000)
    tiers = random.choice(4, len(table), p=[0.4, 0.3, 0.298, 0.002])
    audit = eh.audit(table.with_columns(s=tiers), score="s", **ASKED)
    assert audit.score.verdicts == ("satisfied", "satisfied", "inconclusive")
    assert (audit.verdict, audit.score.leading) == ("inconclusive", 3)
    assert (
        eh.audit(table.with_columns(s=tiers.clip(0, 2)), score="s", **ASKED).verdict == "satisfied"
    )


def test_the_band_lies_between_one_interval_and_bonferroni():
    world = replace(BASE, discrete=True)
    table = world.draw(1)
    audit = world.audit(table, score="score")
    assert 8 < audit.standard.family < 15
    alone = world.audit(table, decision=audit.subject.decision).gaps[0]
    assert audit.gaps[0].estimate == pytest.approx(alone.estimate)
    assert 1.35 < (audit.gaps[0].high - audit.gaps[0].low) / (alone.high - alone.low) < 1.52


@pytest.mark.parametrize("change", [{"diagnostic": True}, {"price": True}])
def test_derived_regressions_are_as_good_as_a_cut_offs_own(change):
    world = replace(BASE, rows=4000, **change)
    table = world.draw(2)
    curve = innocent(world.audit(table, score="score").curve)
    for row in curve[2::7]:
        alone = world.audit(table, decision=f"score >= {row.cut_off}").gaps[0]
        assert row.standard_error < 1.15 * alone.standard_error
        assert row.estimate == pytest.approx(alone.estimate, abs=0.01)
        assert covers(row, true_gap(world, row.cut_off))


def test_a_family_shares_its_models_even_among_the_readings_of_blanks(monkeypatch):
    fits, plain = [], Fitter.mean
    monkeypatch.setattr(Fitter, "mean", lambda *args: fits.append(1) or plain(*args))
    table = replace(BASE, rows=1500, blanks=0.1).draw(3)

    def count(**options):
        fits.clear()
        BASE.audit(table, **options)
        return len(fits)

    one = count(decision="flag")
    assert count(decision="flag", by="site") == one
    assert count(decision="flag", versus="score >= 1") <= 2 * one
    assert count(score="score") <= 5 * one


def test_a_thin_level_is_wide_and_shows_nobodys_decision():
    random, _, table = people(2000)
    table = table.with_columns(site=pl.lit("big"), c=random.random(2000) < 0.3)
    thin = {"g": [*"aaab", *"a" * 30], "site": ["tiny"] * 4 + ["all a"] * 30, "c": [True] * 34}
    table = pl.concat([table, pl.DataFrame(thin)])
    audit = eh.audit(table, decision="c", by="site", **ASKED)
    rows = {row.level: row for row in innocent(audit.strata)}
    for row in (rows["tiny"], rows["all a"]):
        assert (row.estimate, row.risk, row.verdict, row.low) == (None, None, "inconclusive", -1)
    assert (rows["tiny"].reference_risk, rows["tiny"].high) == (None, 1)
    assert (audit.heterogeneity[0].p_value, audit.heterogeneity[0].levels) == (None, 1)
    shown = eh.audit(table, decision="c", by="site", min_group_size=0, **ASKED).strata
    assert (shown[2].level, shown[2].estimate) == ("tiny", 0)
    assert shown[2].high - shown[2].low > 1


def counted(cells):
    """From each site and group's people and adverse decisions."""
    rows = [(v, g, c, it) for v, g, n, k in cells for c, it in ((True, k), (False, n - k))]
    return pl.DataFrame(rows, schema=["site", "g", "c", "n"], orient="row")


def with_thin_levels(*thin, outcome=None):
    """`thin` has group a's people and adverse decisions in each small level."""
    cells = [("big", "a", 400, 100), ("big", "b", 500, 150)]
    for place, (n, k) in enumerate(thin):
        cells += [(f"small {place}", "a", n, k), (f"small {place}", "b", 60, 18)]
    table = counted(cells)
    if outcome is None:
        return table
    others = table.with_columns(n=pl.lit(40, pl.Int64), y=not outcome)
    return pl.concat([table.with_columns(y=outcome), others])


@pytest.mark.parametrize("outcome", [None, False, True], ids=["forecast", "innocent", "guilty"])
@pytest.mark.parametrize(
    "tables", [([(3, 0)], [(3, 3)]), ([(3, 0), (5, 5)], [(3, 2), (5, 1)])], ids=["one", "two"]
)
def test_tables_that_differ_only_in_a_few_peoples_decisions_give_one_result(tables, outcome):
    asked = ASKED if outcome is None else ASKED | {"outcome": "y", "evidence": "diagnostic"}
    asked = asked | {"decision": "c", "counts": "n", "by": "site"}
    one, other = (eh.audit(with_thin_levels(*it, outcome=outcome), **asked) for it in tables)
    assert one.to_dict() == other.to_dict()
    assert any("Every figure leaves out" in note for note in one.notes)


def test_a_graph_that_does_not_need_the_levels_leaves_the_same_people_out():
    asked = {"group": "g", "decision": "c", "outcome": "y", "graph": "g -> c; g -> y"}
    one, other = (
        eh.audit(with_thin_levels((3, k)), **asked, counts="n", by="site") for k in (0, 3)
    )
    assert one.to_dict() == other.to_dict()


@pytest.mark.parametrize("population", ["everyone", "comparable", "a", "b"])
def test_leaving_a_few_out_makes_up_no_gap(population):
    """There is none in either site, and group a is rare in the large one."""
    cells = [
        ("big", "b", 5000, 500),
        ("big", "a", 20, 2),
        ("small", "b", 45, 40),
        ("small", "a", 9, 8),
    ]
    asked = ASKED | {"decision": "c", "counts": "n", "by": "site", "population": population}
    audit = eh.audit(counted(cells), **asked)
    for row in (*audit.gaps, *audit.comparable, *audit.strata):
        assert row.low < 0 < row.high
    assert (audit.strata[0].estimate, audit.comparable[0].estimate) == pytest.approx((0, 0))


def test_the_rows_influence_values_are_those_of_the_people_who_were_kept():
    table = with_thin_levels((3, 3)).select(pl.exclude("n").repeat_by("n").explode()).drop_nulls()
    influence = eh.audit(table, decision="c", by="site", **ASKED).influence()
    assert influence["row"].n_unique() == len(table) - 3
    assert influence[influence.columns[-1]].mean() == pytest.approx(0, abs=1e-12)


def test_thin_levels_that_are_enough_together_stay_in_and_their_sizes_are_withheld():
    table, asked = with_thin_levels((6, 1), (8, 2)), ASKED | {"decision": "c", "counts": "n"}
    audit = eh.audit(table, by="site", **asked)
    assert audit.gaps == eh.audit(table, confounders="site", **asked).gaps
    assert [row.people for row in innocent(audit.strata)] == [900, None, None]


def test_a_small_groups_scores_and_second_decision_are_withheld():
    random, _, table = people(500)
    table = table.with_columns(table["g"].scatter(range(4), "few"), s=random.integers(0, 4, 500))
    scored = eh.audit(table, score="s", **ASKED)
    compared = eh.audit(table, decision="s >= 1", versus="s >= 2", **ASKED)
    for row in (*scored.curve, *scored.means, *compared.versus, *compared.second_decision.gaps):
        assert (row.estimate is None) == (row.low is None) == (row.group == "few")


def test_the_count_of_second_decisions_does_not_give_a_small_groups_by_subtraction():
    random, _, table = people(500)
    table = table.with_columns(c=random.integers(0, 2, 500), d=random.integers(0, 2, 500))

    def counts(table):
        columns = eh.audit(table, decision="c", versus="d", **ASKED).columns
        return [side.people for it in columns if it.name == "d" for side in it.sides]

    assert sum(counts(table)) == 500
    assert counts(table.with_columns(table["g"].scatter(range(4), "few"))) == [None, None]


def test_a_level_gets_its_own_gap_though_the_learners_shrink_it():
    from sklearn.dummy import DummyClassifier, DummyRegressor

    random = np.random.default_rng(4)
    site = random.integers(0, 2, 20_000)
    b = random.random(20_000) < np.where(site, 0.75, 0.25)
    c = random.random(20_000) < 0.2 + 0.4 * site + 0.2 * b * site
    table = pl.DataFrame({"g": np.where(b, "b", "a"), "site": site, "c": c})
    blind = {"propensity": DummyClassifier(), "regression": DummyRegressor()}
    rows = eh.audit(table, decision="c", by="site", learner=blind, **ASKED).strata[:2]
    assert [row.estimate for row in rows] == pytest.approx([0, 0.2], abs=0.03)


def test_levels_that_are_the_clusters_have_intervals_of_their_own():
    table = replace(BASE, sites=5, discrete=True).draw(5)
    asked = {"group": "group", "decision": "flag", "evidence": "predictive", "by": "site"}
    plain, clustered = (eh.audit(table, **asked, cluster=it).strata for it in (None, "site"))
    assert [row.low for row in clustered] == pytest.approx([row.low for row in plain], abs=0.002)


def test_a_shock_that_levels_share_does_not_hide_their_difference():
    random, b, table = people(60_000)
    cluster, site = random.integers(0, 30, len(table)), random.integers(0, 2, len(table))
    chance = 0.5 + b * (random.uniform(-0.35, 0.35, 30)[cluster] + 0.05 * site)
    table = table.with_columns(k=cluster, site=site, c=random.random(len(table)) < chance)
    audit = eh.audit(table, decision="c", by="site", cluster="k", **ASKED)
    assert audit.strata[0].standard_error > 0.03
    assert audit.heterogeneity[0].p_value < 0.001


def test_a_trend_is_found():
    random, b, table = people(20_000)
    year = random.integers(2015, 2021, len(table))
    c = random.random(len(table)) < 0.3 + 0.02 * b * (year - 2015)
    audit = eh.audit(table.with_columns(year=year, c=c), decision="c", by="year", **ASKED)
    assert audit.heterogeneity[0].trend == pytest.approx(0.02, abs=0.008)
    assert "rises by about" in " ".join(str(audit).split())


def test_decisions_that_agree_on_everyone_may_still_differ():
    random, _, table = people(200)
    table = table.with_columns(s=random.integers(0, 2, 200) * 10)
    change = eh.audit(table, decision="s >= 3", versus="s >= 7", **ASKED).versus[0]
    assert change.estimate == 0
    assert change.high > 3 / 100


def test_a_second_decision_that_flags_nobody_does_not_pass():
    random, _, table = people(40_000)
    table = table.with_columns(s=random.integers(0, 2, len(table)))
    audit = eh.audit(table, decision="s", versus="s >= 7", **ASKED)
    assert audit.second_decision.verdict == "inconclusive"


def test_rows_without_a_second_decision_leave_the_comparison_only():
    random, _, table = people(3000)
    table = table.with_columns(c=random.random(3000) < 0.4, d=random.random(3000) < 0.4)
    table = table.with_columns(table["d"].scatter(range(600), None))
    audit = eh.audit(table, decision="c", versus="d", **ASKED)
    both = eh.audit(table[600:], decision="c", versus="d", **ASKED)
    assert audit.versus[0].estimate == pytest.approx(both.versus[0].estimate)
    assert audit.gaps[0].estimate == pytest.approx(
        eh.audit(table, decision="c", **ASKED).gaps[0].estimate
    )
    assert (audit.second_decision.blank_share, audit.blank_shares) == (0.2, {})


def test_the_first_decision_of_a_few_without_a_second_does_not_follow_by_subtraction():
    random = np.random.default_rng(0)
    c, d = random.integers(0, 2, (2, 900))
    table = pl.DataFrame({"g": [*"abc"] * 300, "c": c, "d": d})
    table = table.with_columns(table["d"].scatter(2, None))
    audit = eh.audit(table, decision="c", versus="d", **ASKED)
    for row in (*audit.versus, *audit.second_decision.first_gaps):
        assert (row.estimate is None) == (row.p_value is None) == (row.group == "c")
    assert all(row.estimate is not None for row in (*audit.gaps, *audit.second_decision.gaps))
    pair = eh.audit(table, decision="c", versus="d", groups=["a", "c"], **ASKED)
    assert "The change is withheld" in " ".join(str(pair).split())
    complete = eh.audit(table, decision="c", versus="d", where="d >= 0", **ASKED)
    assert all(row.estimate is not None for row in complete.versus)


def confounded(rows=200_000):
    """No gap in anything, given z."""
    random = np.random.default_rng(6)
    z = random.integers(0, 2, rows)
    columns = {
        "g": np.where(random.random(rows) < 0.15 + 0.7 * z, "b", "a"),
        "site": random.integers(0, 2, rows),
        "s": random.binomial(3, 0.25 + 0.5 * z),
        "coin": random.random(rows) < 0.5,
    }
    return random, z, pl.DataFrame(columns)


def members(table, **causes):
    asked = {"group": "g", "reference": "a", **causes}
    scored = eh.audit(table, score="s", **asked)
    levels = eh.audit(table, decision="s >= 3", by="site", **asked).strata
    compared = eh.audit(table, decision="coin", versus="s >= 3", **asked)
    return (*scored.curve, *levels, *compared.second_decision.gaps), (
        *scored.means,
        *compared.versus,
    )


@pytest.mark.parametrize("follows_the_score", [False, True])
def test_a_lost_confounder_makes_no_member_a_violation(follows_the_score):
    random, z, table = confounded()
    rate = np.where(table["s"] == 3, 0.8, 0.3) if follows_the_score else 0.4
    table = table.with_columns(z=np.where(random.random(len(z)) < rate, np.nan, z))
    judged, others = members(table, evidence="predictive", confounders="z")
    assert max(abs(row.estimate) for row in judged) > 0.08
    assert "violated" not in {row.verdict for row in judged}
    assert all(row.low - 0.005 < 0 < row.high + 0.005 for row in (*judged, *others))


def test_blanks_that_follow_a_high_score_or_the_second_decision_are_weighted_for():
    random, _, table = people(200_000)
    b = table["g"].to_numpy() == "b"
    z, coin = random.random((2, len(b))) < 0.5
    top = random.random(len(b)) < 0.2 + 0.2 * z
    lost = top & (random.random(len(b)) < np.where(b, 0.2, 0.7))
    score = np.where(top, 4, random.integers(0, 4, len(b)))
    table = table.with_columns(s=score, coin=coin, z=np.where(lost, np.nan, z))
    asked = {"confounders": "z", **ASKED}
    scored = eh.audit(table, score="s", **asked)
    compared = eh.audit(table, decision="coin", versus="s >= 4", **asked)
    assert "violated" not in (scored.verdict, compared.second_decision.verdict)
    assert all(row.low < 0 < row.high for row in (*scored.curve, *scored.means, *compared.versus))


def test_no_members_verdict_turns_on_a_doubtful_arrow():
    _, z, table = confounded(20_000)
    graph = "z -> {g s}; g -> {s coin y}"
    sure, _ = members(table.with_columns(z=z), graph=graph, outcome="y")
    doubted, _ = members(table.with_columns(z=z), graph=graph, outcome="y", doubtful="z -> s")
    assert "satisfied" in {row.verdict for row in sure}
    assert {row.verdict for row in doubted} == {"inconclusive"}


def test_levels_are_adjusted_for_under_every_rival_graph():
    _, z, table = confounded(50_000)
    graph = {"graph": "z -> {g s}; g -> {s y}", "outcome": "y", "doubtful": ["z -> s", "g -> s"]}
    audit = eh.audit(table.with_columns(z=z), group="g", decision="s >= 2", by="z", **graph)
    assert audit.by.verdicts == ("satisfied", "satisfied")


def test_a_graph_without_a_path_does_not_pass_a_score_by_assumption():
    _, _, table = confounded(20_000)
    asked = {"group": "g", "outcome": "y", "graph": "g -> y; coin -> s"}
    audit = eh.audit(table, score="s", **asked)
    assert (audit.verdict, audit.curve[0].estimate, audit.means[0].estimate) == (
        "inconclusive",
        0,
        0,
    )
    assert eh.audit(table, decision="s >= 2", by="site", **asked).by.verdicts == ("violated",) * 2


def test_blank_outcomes_are_weighted_for():
    world = replace(BASE, rows=30_000, diagnostic=True, discrete=True, sites=3)
    table = world.draw(7).with_columns(pl.col("score").floor().clip(-1, 2))
    verified = np.random.default_rng(8).random(world.rows) < 0.5 + 0.2 * table["score"].to_numpy()
    table = table.with_columns(y=pl.when(pl.Series(verified)).then("y"))
    for row in innocent(world.audit(table, score="score").curve):
        assert row.estimate == pytest.approx(true_gap(world, row.cut_off), abs=0.025)
    audit = world.audit(table, decision="flag", by="site", versus="score >= 1")
    assert all(covers(row, LEVEL_GAP) for row in innocent(audit.strata))
    assert audit.versus[0].estimate == pytest.approx(true_gap(world, 1) - LEVEL_GAP, abs=0.03)


def test_a_level_counts_only_the_groups_compared():
    random = np.random.default_rng(0)
    rows = [("a", "big")] * 300 + [("b", "big")] * 300 + [("a", "small")] * 4
    rows += [("b", "small")] * 20 + [("c", "small")] * 500 + [("c", "apart")] * 50
    table = pl.DataFrame(rows, ["g", "place"], orient="row")
    table = table.with_columns(d=random.random(len(rows)) < 0.4)
    found, alone = (
        eh.audit(it, decision="d", by="place", groups=["a", "b"], **ASKED)
        for it in (table, table.filter(pl.col("g") != "c"))
    )
    assert {it.level: it.people for it in found.strata} == {"big": 600, "small": None}
    for one, other in zip(found.strata, alone.strata, strict=True):
        assert vars(one) == pytest.approx(vars(other))
