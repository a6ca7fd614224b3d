"""Impact ratios, the four-fifths flag and their tests."""

import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from scipy import stats

import evenhand as eh
from evenhand.inference.fisher import fisher_p_value
from tests.support.shared import shared


def selection(groups, **options):
    """The lines for groups given as (selected, people)."""
    rows = [
        (name, refused, float(n - k if refused else k))
        for name, (k, n) in groups.items()
        for refused in (0, 1)
    ]
    frame = pl.DataFrame(rows, schema=["g", "refused", "n"], orient="row")
    found = eh.audit(frame, group="g", decision="refused", counts="n", **options)
    return {line.group: line for line in found.observed}


def test_fishers_test_equals_scipys():
    random = np.random.default_rng(0)
    for most in [4] * 40 + [30] * 60 + [3000] * 20:
        a, b, c, d = random.integers(0, most, 4).tolist()
        expected = stats.fisher_exact([[a, b], [c, d]]).pvalue
        assert fisher_p_value(a, a + b, c, c + d) == pytest.approx(expected, rel=1e-6, abs=1e-250)


def test_small_counts_get_the_exact_test_and_large_ones_the_normal():
    lines = selection({"a": (9, 12), "b": (4, 15)})
    assert lines["b"].p_value == pytest.approx(stats.fisher_exact([[9, 3], [4, 11]]).pvalue)
    assert lines["a"].p_value is None
    large = stats.chi2_contingency([[50_500, 49_500], [50_000, 50_000]], correction=False)
    lines = selection({"a": (50_500, 100_000), "b": (50_000, 100_000)})
    assert lines["b"].p_value == pytest.approx(large.pvalue, rel=0.01)


def test_the_test_allows_for_clusters_and_weights():
    random = np.random.default_rng(0)
    group = np.arange(400) % 2
    frame = pl.DataFrame({"g": group, "c": random.random(400) < 0.4 + 0.1 * group}).with_row_index()

    def p_value(rows, **options):
        lines = eh.audit(rows, group="g", decision="c", **options).observed
        return max(line.p_value or 0 for line in lines)

    once, copies = p_value(frame), pl.concat([frame] * 10)
    assert p_value(copies) < once / 1000
    assert p_value(copies, cluster="index") == pytest.approx(once, rel=0.35)
    assert p_value(frame.with_columns(w=7), weights="w") == pytest.approx(once)
    weight, adverse = random.exponential(size=400), frame["c"].to_numpy()
    rates, variance = [], 0
    for own in (group == 0, group == 1):
        rates.append(np.average(adverse[own], weights=weight[own]))
        variance += ((weight * (adverse - rates[-1]))[own] ** 2).sum() / weight[own].sum() ** 2
    sandwich = 2 * stats.norm.sf(abs(rates[0] - rates[1]) / np.sqrt(variance))
    assert p_value(frame.with_columns(w=weight), weights="w") == pytest.approx(sandwich, rel=0.25)


def test_the_yardstick_is_the_most_favoured_group_of_two_per_cent():
    lines = selection({"a": (300, 600), "b": (120, 300), "c": (33, 85), "rare": (15, 15)})
    assert {name: (it.impact_ratio.estimate, it.four_fifths) for name, it in lines.items()} == {
        "a": (1, "met"),
        "b": (0.8, "met"),
        "c": (pytest.approx(66 / 85), "not met"),
        "rare": (2, None),
    }
    assert selection({"a": (490, 980), "just": (20, 20)})["a"].four_fifths == "not met"
    assert selection({"a": (20, 40), "b": (9, 30), "two": (2, 2)})["a"].most_favoured


def test_a_counted_audit_does_not_import_scipy_or_networkx(tmp_path):
    (tmp_path / "t.csv").write_text("g,z,c\n" + "a,0,0\na,1,1\nb,0,0\nb,1,1\n" * 1000)
    script = (
        "import sys, evenhand as eh;"
        "found = eh.audit(sys.argv[1], group='g', decision='c', evidence='predictive',"
        "confounders='z'); print(found.verdict, found.observed[1].p_value,"
        "'scipy' in sys.modules or 'networkx' in sys.modules)"
    )
    said = subprocess.check_output([sys.executable, "-c", script, tmp_path / "t.csv"], text=True)
    assert said.split() == ["satisfied", "1.0", "False"]


def test_the_published_ratios_of_local_law_144():
    """Some auditors measure against a tiny group, or print ratios that their rates do not give."""
    published = pl.read_csv(shared("data/studies/local_law_144.csv.gz"), infer_schema_length=None)
    people, selected = pl.col("number_of_applications"), pl.col("n_selected_or_n_above_median")
    ratio, rate, large = pl.col("impact_ratio"), selected / people, people >= 0.02 * people.sum()
    their_yardstick = rate.filter(large & (ratio == 1)).max()
    usable = (
        (pl.len() > 1)
        & (pl.struct("race_ethnicity", "sex").n_unique() == pl.len())
        & (((ratio == 1) & large).any() & (ratio.is_not_null() | ~large).all() & (ratio.max() == 1))
        & ((ratio * their_yardstick - rate).abs().max() < 0.01 * their_yardstick)
    )
    keys = ["audit_id", "protected_char_group", "selection_or_scoring_rate"]
    published = published.filter(people > 0, selected <= people).filter(usable.over(keys))
    for table in published.partition_by(keys)[::4]:
        counts = dict(enumerate(table.select(selected, people).rows()))
        lines = selection(counts, min_group_size=0)
        for place, theirs in enumerate(table["impact_ratio"]):
            if theirs is not None:
                assert lines[str(place)].impact_ratio.estimate == pytest.approx(theirs, abs=0.02)
    assert published["impact_ratio"].count() > 500
