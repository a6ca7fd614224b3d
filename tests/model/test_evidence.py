import pytest

from evenhand.api.examples import audit_as_asked, example
from evenhand.graph.graph import Graph, Question
from evenhand.inference.evidence import evidence_rows
from evenhand.model import FactFinder, Model
from tests.model.brute import audit, chance, random_model


def review(name):
    return {piece.name: piece for piece in audit_as_asked(example(name), explain=True).evidence}


def test_kinds_and_paths_from_the_graph():
    arrows = "a>p p>y y>d y>b p>b p>s d>c b>c u>c a>w y>w c>later"
    graph = Graph(arrows=tuple(tuple(arrow.split(">")) for arrow in arrows.split()))
    rows = evidence_rows(graph, Question("a", "y", "c"))
    assert {row.name: (row.kind, row.admitted, row.unmediated_path) for row in rows} == {
        "p": ("predictive", False, ("a", "p")),
        "d": ("diagnostic", True, None),
        "w": ("diagnostic", False, ("a", "w")),
        "b": ("both", True, ("a", "p", "b")),
        "s": ("associated", False, ("a", "p", "s")),
        "u": ("unrelated", True, None),
    }


def test_profile_evidence_is_predictive_and_carries_the_gap():
    profile = review("profile-evidence")["violence"]
    assert (profile.kind, profile.unmediated_path) == ("predictive", ("class", "violence"))
    assert profile.likelihood_ratios == pytest.approx({"wealthy": 1, "poor": 1})
    assert (profile.gap_if_admitted, profile.gap_if_excluded) == pytest.approx((0.0375, 0))
    assert profile.accuracy_if_admitted > profile.accuracy_if_excluded


def test_match_evidence_is_diagnostic_and_carries_none():
    pieces = review("match-evidence")
    match = pieces["match"]
    assert (match.kind, match.unmediated_path, match.state) == ("diagnostic", None, "yes")
    assert match.likelihood_ratios == pytest.approx({"female": 9.5, "male": 9.5})
    assert match.gap_if_admitted == pytest.approx(0)
    assert pieces["size_ten"].gap_if_admitted > 0.05


def test_testimony_is_worth_less_against_the_group_that_is_seen_more():
    pieces = review("biased-witness")
    assert pieces["witness"].likelihood_ratios == pytest.approx({"white": 8, "black": 4.5})


def test_excluding_shows_the_decision_a_strangers_evidence():
    model = random_model(7, density=1)
    piece = next(p for p in audit(model, reference="0", explain=True).evidence if p.name == "u")
    right = sum(
        chance(model, {"u": u}) * chance(model, {"y": y, "c": y}, shown={"c": {"u": u}})
        for u in range(len(model.states["u"]))
        for y in (0, 1)
    )
    assert piece.accuracy_if_excluded == pytest.approx(right)


def test_admitting_multiplies_the_odds():
    model = example("biased-witness")
    innocent_gap = 0
    for race, sign in ((0, -1), (1, 1)):
        for income in (0, 1):
            for witness, odds in ((0, 1 / 9), (1, 4)):
                low, high = (
                    chance(model, {"income": income}, {"guilty": y, "witness": witness})
                    for y in (0, 1)
                )
                cell = {"income": income, "witness": witness}
                exposed = chance(model, cell, do={"race": race, "guilty": 0})
                innocent_gap += sign * exposed * odds * high / (odds * high + low)
    assert review("biased-witness")["income"].gap_if_admitted == pytest.approx(innocent_gap)


def test_a_fact_finder_weighs_other_evidence_afresh():
    def court(*evidence):
        finder = FactFinder("guilty", evidence=evidence)
        model = Model(example("profile-evidence").mechanisms | {"convicted": finder})
        return audit(model, "class", "guilty", "convicted", explain=True)

    for findings in (court("testimony"), court("testimony", "violence")):
        profile = next(piece for piece in findings.evidence if piece.name == "violence")
        assert (profile.gap_if_admitted, profile.gap_if_excluded) == pytest.approx((0.075, 0))
