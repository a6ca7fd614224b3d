"""Places and other labels: coded as integers, thin, very many, or the clusters themselves."""

import numpy as np
import polars as pl
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

import evenhand as eh
from evenhand.learners.fitter import Fitter
from evenhand.learners.labels import LabelColumns
from evenhand.table.cases import DECISION, GROUP
from tests.support.cases import cases_of


def segregated(rows, places, seed=0, strength=1.0, skew=0.0):
    """The place drives the group and the decision, and the true gap is 0."""
    random = np.random.default_rng(seed)
    place, age = random.integers(0, places, rows), random.integers(18, 80, rows)
    if skew:
        sizes = random.permutation(np.arange(1, places + 1) ** -skew)
        place = random.choice(places, rows, p=sizes / sizes.sum())
    effect = strength * random.normal(size=places)[place]
    return {
        "place": place,
        "age": age,
        "group": random.random(rows) < expit(1.2 * effect + (age - 50) / 40),
        "decision": random.random(rows) < expit(effect + (age > 64) - 0.5),
    }


def gap_of(columns, **options):
    roles = {"group": "group", "decision": "decision", "confounders": ["place", "age"]}
    return eh.audit(pl.DataFrame(columns), evidence="predictive", **roles, **options).gaps[0]


@pytest.mark.parametrize("places", [30, 900, 4000])
def test_codes_act_as_labels_and_ages_do_not(places):
    fitter = Fitter(cases_of(**segregated(12_000, places)))
    assert fitter.labels([GROUP, "age", "place"]) == ("place",)
    assert fitter.labels(["age"]) == ()
    assert fitter.has_thin_labels == (places > 30)


def test_a_few_large_codes_among_many_rare_ones_act_as_labels():
    tables = (segregated(4000, 150, seed, strength=0.6, skew=1.4) for seed in range(10))
    assert all(Fitter(cases_of(**it)).labels(["place"]) for it in tables)


def test_a_few_standard_fees_do_not_make_an_amount_labels():
    random, fees = np.random.default_rng(0), segregated(2000, 30)
    amount = np.r_[100 * fees["place"], random.integers(3000, 20_000, 18_000)]
    group, decision = (np.r_[fees[it], random.random(18_000) < 0.5] for it in ("group", "decision"))
    assert not Fitter(cases_of(amount=amount, group=group, decision=decision)).labels(["amount"])


def test_a_cut_off_on_whole_numbers_does_not_make_them_labels():
    income = np.random.default_rng(0).integers(0, 40, 30_000)
    cases = cases_of(income=income, group=income > 12, decision=income > 25)
    assert Fitter(cases, counting=False).labels(["income"]) == ()


@pytest.mark.parametrize("people", [3, 8, 25])
def test_thin_labels_leave_no_confounding(people):
    gaps = [gap_of(segregated(9000, 9000 // people, seed)).estimate for seed in range(8)]
    assert np.mean(gaps) == pytest.approx(0, abs=0.012)


def test_the_interval_allows_for_finding_the_gap_within_thin_labels():
    """At a true gap of 0 the penalty would hide the error, so a fifth of one group is spared."""
    errors, standard_errors = [], []
    for seed in range(80):
        columns = segregated(2000, 800, seed)
        truth = -0.2 * columns["decision"].mean()
        columns["decision"] &= ~columns["group"] | (np.arange(2000) % 5 > 0)
        gap = gap_of(columns, reference=False, categorical=["place"])
        errors.append(gap.estimate - truth)
        standard_errors.append(gap.standard_error)
    assert np.median(standard_errors) == pytest.approx(
        np.sqrt(np.mean(np.square(errors))), rel=0.15
    )


def test_a_users_learner_reads_codes_as_labels_too():
    gap = gap_of(segregated(9000, 900), learner=LogisticRegression())
    assert gap.estimate == pytest.approx(0, abs=0.035)


def test_a_hundred_thousand_labels():
    fitter = Fitter(cases_of(labels=["place"], **segregated(250_000, 100_000)))
    regression = fitter.mean(fitter.cases[DECISION], ["place", "age", GROUP])
    first, second = regression(fitter.cases, [{GROUP: 0}, {GROUP: 1}]).mean(axis=1)
    assert second - first == pytest.approx(0, abs=0.008)


@pytest.mark.parametrize("clusters_a_place", [1, 3])
def test_a_label_that_spans_few_clusters_is_learned_within_them(clusters_a_place):
    columns = segregated(8000, 70)
    columns["beat"] = columns["place"] * 3 + np.arange(8000) % clusters_a_place
    assert not LabelColumns(
        cases_of(cluster=columns["beat"], **segregated(8000, 70))
    ).whole_clusters
    clustered, plain = gap_of(columns, cluster="beat"), gap_of(columns)
    assert clustered.estimate == pytest.approx(0, abs=0.035)
    assert clustered.standard_error < 1.3 * plain.standard_error


@pytest.mark.parametrize("labels", [[], ["place"]])
def test_people_with_many_rows_are_held_out_whole(labels):
    columns = {name: values.repeat(10) for name, values in segregated(200, 50).items()}
    found = LabelColumns(cases_of(labels, np.arange(200).repeat(10), **columns))
    assert found.whole_clusters
    assert "age" not in [it.key for it in found.found]


def test_a_declared_label_that_decides_the_group_shows_in_the_propensity():
    place = np.arange(100).repeat(30)
    fitter = Fitter(cases_of(["place"], place, place=place, group=np.sin(7 * place) > 0))
    propensity = fitter.probabilities(GROUP, ["place"])(fitter.cases, {})[1]
    assert np.abs(propensity - fitter.cases[GROUP]).max() < 0.1
