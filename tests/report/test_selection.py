"""The finding of an audit with no causal assumption and no outcome."""

from evenhand.report.terminal import MOST_LINES
from tests.audit.test_partly_known import KNOWN, PARTLY, audit

LABELS = {"decision": "rejected", "favourable": "selected"}
UNEVEN = {("men", "red"): (900, 1000), ("women", "red"): (850, 1000)}
UNEVEN |= {("men", "blue"): (800, 1000), ("women", "blue"): (700, 1000)}


def views(found):
    """The summary and the first page."""
    assert len(str(found).splitlines()) <= MOST_LINES
    first_page = found.to_html().split("<header")[1].split("</header>")[0]
    return [" ".join(text.split()) for text in (str(found), first_page)]


def test_the_ratios_lead_and_the_causal_question_is_not_asked():
    found = audit(KNOWN, labels=LABELS)
    assert found.verdict == "inconclusive"
    for text in views(found):
        assert "causal question not asked" in text.lower()
        assert "Every impact ratio that is judged meets the four-fifths rule of thumb." in text
        assert "does not show that the decisions are fair" in text
        assert "not a legal ruling" in text
        assert "not a pass" not in text
    assert "--evidence" not in views(found)[1]
    assert "Local Law" not in found.to_html()


def test_each_attribute_and_the_intersection_are_judged_apart():
    for text in views(audit(UNEVEN)):
        text = text.replace("&amp;", "&")
        assert "is not met by the intersection." in text
        assert (
            "By sex it is met: the lowest ratio judged is 0.912 (77.5% for women, 85.0% for men)"
            in text
        )
        assert "By sex & race it is not met: the lowest ratio judged is 0.778" in text


def test_a_withheld_group_that_would_be_judged_is_no_pass():
    cells = UNEVEN | {("men", None): (20, 40), ("women", None): (20, 40), (None, "blue"): (1, 2)}
    for text in views(audit(cells)):
        assert "but 1 more is withheld" in text
        assert "it is met where shown" in text
        assert "--min-group-size 0 gives the full table" in text


def test_the_unknown_are_counted_for_each_attribute():
    for text in views(audit(KNOWN | PARTLY)):
        assert "41 of unknown sex and 303 of unknown race" in text


def test_beside_adverse_rates_four_fifths_says_which_rates_it_compares():
    found = audit(
        {("men",): (424, 1000), ("women",): (301, 1000)},
        ["sex"],
        evidence="predictive",
        labels=LABELS,
    )
    for text in views(found):
        assert "on rates of the favourable result, is not met for women." in text
        assert "Those are 30.1% for women, against 42.4% for men." in text
