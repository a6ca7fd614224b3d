"""Figures that others have published, on their own data."""

import polars as pl
import pytest

import evenhand as eh
from tests.support.shared import shared

COMPAS = {"group": "race", "outcome": "two_year_recid", "decision": "score_text != Low"}
NHANES = {"group": "race", "weights": "weight", "cluster": "cluster", "reference": "White"}


def by_group(found, error, field):
    return {risk.group: getattr(risk, field) for risk in found.risks if risk.error == error}


def test_propublicas_error_rates():
    found = eh.audit(
        shared("data/compas.csv"), **COMPAS, evidence="predictive", confounders=["sex", "age_cat"]
    )
    positives, negatives = (
        by_group(found, e, "observed") for e in ("false_positive", "false_negative")
    )
    assert positives["African-American"] == pytest.approx(805 / 1795)
    assert positives["Caucasian"] == pytest.approx(349 / 1488)
    assert negatives["African-American"] == pytest.approx(532 / 1901)
    assert negatives["Caucasian"] == pytest.approx(461 / 966)
    assert (found.verdict, found.identification.estimator, found.rows.used) == (
        "violated",
        "counted",
        7214,
    )


def test_the_ordinary_table_equals_fairlearns():
    from fairlearn import metrics
    from sklearn.metrics import precision_score

    table = pl.read_csv(shared("data/compas.csv"))
    measures = {
        "adverse_rate": metrics.selection_rate,
        "false_positive_rate": metrics.false_positive_rate,
        "false_negative_rate": metrics.false_negative_rate,
        "positive_predictive_value": precision_score,
        "negative_predictive_value": lambda y, c: precision_score(y, c, pos_label=0),
    }
    lines = eh.audit(table, **COMPAS | {"group": ["sex", "age_cat"]}).observed
    for columns in (["sex", "age_cat"], ["sex"], ["age_cat"]):
        theirs = metrics.MetricFrame(
            metrics=measures,
            y_true=table["two_year_recid"].to_numpy(),
            y_pred=(table["score_text"] != "Low").cast(int).to_numpy(),
            sensitive_features=table.select(pl.concat_str(columns, separator=" & "))
            .to_series()
            .to_list(),
        ).by_group
        ours = [line for line in lines if line.attribute == " & ".join(columns)]
        assert len(ours) == len(theirs)
        for line in ours:
            expected = theirs.loc[line.group]
            assert {name: getattr(line, name).estimate for name in measures} == pytest.approx(
                dict(expected)
            )
            favoured = (1 - expected["adverse_rate"]) / (1 - theirs["adverse_rate"].min())
            assert line.impact_ratio.estimate == pytest.approx(favoured)


def test_the_diabetes_that_hba1c_misses():
    table = pl.read_csv(shared("data/nhanes/hba1c.csv")).filter(pl.col("cycle") != "2015-2016")
    missed = by_group(
        eh.audit(table, **NHANES, outcome="diabetes", decision="hba1c >= 6.5"),
        "false_negative",
        "observed",
    )
    assert (missed["Black"], missed["White"]) == pytest.approx((0.573, 0.751), abs=0.001)


def test_the_risk_of_a_false_alarm_from_hba1c():
    def run(evidence):
        return eh.audit(
            shared("data/nhanes/hba1c.csv"),
            **NHANES,
            outcome="dysglycemia",
            decision="hba1c >= 5.7",
            evidence=evidence,
            confounders=["age", "sex"],
            predictors=["bmi", "income_ratio"],
        )

    def figures(found, field):
        values = by_group(found, "false_positive", field)
        return [values[group] for group in ("Black", "Hispanic", "White")]

    found = run("diagnostic")
    assert figures(found, "observed") == pytest.approx([0.248, 0.099, 0.072], abs=0.001)
    assert figures(found, "estimate") == pytest.approx([0.315, 0.162, 0.080], abs=0.01)
    assert figures(run("predictive"), "estimate")[::2] == pytest.approx([0.40, 0.17], abs=0.015)
    assert len(str(found).splitlines()) <= 42


def test_berkeleys_gap_runs_through_the_department():
    found = eh.audit(
        shared("data/berkeley.csv"),
        group="Gender",
        decision="Admit = Rejected",
        counts="Freq",
        evidence="predictive",
        predictors=["Dept"],
        explain=True,
    )
    gap = found.gaps[0]
    assert gap.estimate == pytest.approx(1278 / 1835 - 1493 / 2691)
    assert sum(gap.channels.values()) == pytest.approx(gap.estimate)
    assert gap.channels_intervals["Dept"][0] > gap.estimate > 0 > gap.channels["Admit"]


def test_compas_by_race_and_sex_keeps_the_lines_that_are_filed():
    found = eh.audit(shared("data/compas.csv"), group=["race", "sex"], decision="score_text != Low")
    by_sex = [line for line in found.observed if line.attribute == "sex"]
    assert [line.impact_ratio is not None for line in by_sex] == [True, True]
    assert all(line.withheld for line in found.observed if line.people < 10)
