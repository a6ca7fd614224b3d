"""A model's score, against sums by hand."""

import pytest
from scipy.stats import norm

import evenhand as eh
from evenhand.model import Linear, Table

ASKED = {"group": "race", "outcome": "guilty", "reference": "a"}
CAUSES = {"race": Table({"a": 0.6, "b": 0.4}), "guilty": Table(0.3)}


def tiers(states):
    rows = {
        "a": {"no": [0.2, 0.6, 0.2], "yes": [0.1, 0.3, 0.6]},
        "b": {"no": [0.2, 0.5, 0.3], "yes": [0.1, 0.3, 0.6]},
    }
    return eh.Model(CAUSES | {"risk": Table(rows, parents=["race", "guilty"], states=states)})


def test_tiers_are_exact():
    order = ["low", "mid", "high"]
    audit = eh.audit(tiers(order), score="risk", order=order, explain=True, **ASKED)
    assert (audit.basis, audit.verdict, audit.score.leading) == ("exact", "violated", "high")
    assert audit.score.verdicts == ("satisfied", "violated")
    assert [row.estimate for row in audit.curve] == pytest.approx([0, 0.1, 0, 0])
    assert [(row.low, row.shown) for row in audit.means] == [
        (pytest.approx(0.1), True),
        (pytest.approx(0), False),
    ]
    assert "The gap in mean risk" in audit.to_html()
    with pytest.raises(eh.EvenhandError, match="order is not known"):
        eh.audit(tiers(order), score="risk", **ASKED)


def test_states_that_are_numbers_are_in_their_order_and_unit():
    audit = eh.audit(tiers([50, 20, 0]), score="risk", adverse="low", **ASKED)
    assert (audit.score.cut_offs, audit.subject.decision) == ((20, 0), "risk <= 0")
    assert audit.means[0].estimate == pytest.approx(-2)


def test_a_number_is_simulated():
    model = eh.Model(CAUSES | {"price": Linear({"guilty": 2, "race = b": 0.5}, noise=1)})
    audit = eh.audit(model, score="price", draws=20_000, **ASKED)
    assert (audit.verdict, len(audit.score.cut_offs)) == ("violated", 19)
    for row in audit.curve[:19]:
        truth = norm.sf(row.cut_off - 0.5) - norm.sf(row.cut_off)
        assert row.estimate == pytest.approx(truth, abs=0.01)
    assert [row.estimate for row in audit.means] == pytest.approx([0.5, 0.5])
