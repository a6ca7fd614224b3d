"""The page, as a browser shows it."""

import re
import shutil
from dataclasses import replace

import pytest

import evenhand as eh
from evenhand.api.result import Audit
from evenhand.graph.graph import Question
from evenhand.schema.audit import Turn
from tests.report.made_up import FOREIGN, HOSTILE, LONG, in_full, large_graph, made_up, many

TWO = {"white": 0.15, "black": 0.5}
PHONE = {"width": 360, "height": 740}


def labelled(labels, question):
    risks = {label: 0.1 * index for index, label in enumerate(labels, 1)}
    return in_full(made_up(risks, question=question), labels[0])


def forecast_with_tests():
    """The widest tables: an adjusted rate beside both error rates, and the four-fifths flag."""
    findings = in_full(made_up(TWO))
    lines = tuple(replace(line, four_fifths="not met", p_value=0.01) for line in findings.observed)
    return replace(findings, subject=replace(findings.subject, forecast=True), observed=lines)


PAGES = {
    "full": lambda: in_full(made_up(TWO)),
    "exact": lambda: made_up({"a": 0.1, "b": 0.1000003}, "exact"),
    "bounded": lambda: in_full(made_up(TWO, "bounded")),
    "observed": lambda: made_up(TWO, "observed"),
    "forecast": forecast_with_tests,
    "nobody": lambda: made_up(TWO, size=[500, 0]),
    "thirty groups": lambda: many(30),
    "large graph": lambda: replace(made_up(TWO), graph=large_graph()),
    "hostile": lambda: labelled(HOSTILE, Question("<i>g</i>", "</style>", "<img src=x>")),
    "foreign": lambda: labelled(FOREIGN, Question("种族", "вина", "قرار")),
    "long": lambda: labelled(LONG, Question("g" * 70, "y" * 70, "c" * 70)),
}

# For each text of each figure: its size on the screen, and how far it sticks out of its figure.
FIGURE_TEXT = """() => [...document.querySelectorAll('svg text')].map(text => {
    const box = text.getBoundingClientRect(), frame = text.ownerSVGElement.getBoundingClientRect();
    const size = parseFloat(getComputedStyle(text).fontSize), matrix = text.getScreenCTM();
    return [size * Math.hypot(matrix.a, matrix.b), Math.max(frame.left - box.left,
        box.right - frame.right, frame.top - box.top, box.bottom - frame.bottom)];
})"""


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    chromium = shutil.which("chromium")
    if not chromium:
        pytest.skip("chromium is not on PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium)


@pytest.fixture
def page(browser):
    with browser.new_context(viewport=PHONE, offline=True) as context:
        yield context.new_page()


@pytest.mark.parametrize("name", PAGES)
def test_a_phone_shows_it_with_no_error_request_or_overflow(name, page, tmp_path):
    report = tmp_path / "report.html"
    Audit.of(PAGES[name]()).save(report)
    events = []
    for kind in ("console", "pageerror", "dialog", "request"):
        page.on(kind, lambda event: events.append(getattr(event, "url", event)))
    page.goto(report.as_uri())

    assert events == [report.as_uri()]
    assert page.locator("script, img, a:not([href^='#']), link, iframe, [style]").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
    assert page.evaluate("getComputedStyle(document.body).margin") == "0px"
    hidden = "all => all.map(table => table.scrollWidth - table.clientWidth)"
    assert max(page.eval_on_selector_all(".table", hidden)) == 0
    widths = "all => all.map(cell => cell.getBoundingClientRect().width)"
    assert min(page.eval_on_selector_all("td", widths)) >= 36
    sizes, overhangs = zip(*page.evaluate(FIGURE_TEXT), strict=True)
    assert min(sizes) >= 8
    assert max(overhangs) <= 1
    assert "None " not in page.inner_text("main").replace("None is a legal", "")
    names = page.eval_on_selector_all("svg", "all => all.map(one => one.ariaLabel)")
    assert len(set(names)) == len(names)
    if name == "hostile":
        for label in (*HOSTILE[:3], "<i>g</i>", "</style>", "<img src=x>"):
            assert label in page.inner_text("header")


def test_every_finding_is_on_the_page(page):
    page.set_content(Audit.of(PAGES["full"]()).to_html())
    expected = {
        "header": [
            "50.0% if their race is black",
            "A note",
            "The graph check",
            "rivals",
            "+43.8 runs through witness",
        ],
        "#risks": ["48.6 to 51.4", "45.0%", "+35.0"],
        "#assumptions": ["An assumption", "A fact", "sum over witness", "witness → convicted"],
        "#parts": ["+31.5", '-3.5 is "who is counted"'],
        "#channels": ["Through witness", "+43.8"],
        "#evidence": ["race → witness", "2.25 for black", "81.0%", "62.0%", "Predictive"],
        "#principles": ["The reason for diagnostic_fairness", "(c)", "12.3%", "4.5%"],
        "#checks": ["5,000", "The sensitivity", "0.21", "Without witness", "12.5%"],
        "#observed": ["observational", "4,321", "0.25 to 0.35", "Group unknown 24"],
        "#records": ["trials.csv", "A note"],
        "#repeat": ["evenhand audit 'witness'", "ab12" * 16, "evenhand 0.1.0"],
    }
    for section, phrases in expected.items():
        text = " ".join(page.inner_text(section).split())
        assert [phrase for phrase in phrases if phrase not in text] == []


def test_sections_with_nothing_to_say_are_absent(page):
    page.set_content(Audit.of(PAGES["observed"]()).to_html())
    sections = page.eval_on_selector_all("section", "all => all.map(one => one.id)")
    assert sections == ["risks", "records", "principles"]


def test_the_contents_lead_to_every_section(page):
    page.set_content(Audit.of(in_full(many(3))).to_html())
    links = page.eval_on_selector_all("nav a", "all => all.map(one => [one.hash, one.innerText])")
    sections = "all => all.map(one => ['#' + one.id, one.querySelector('h2').innerText])"
    assert links == page.eval_on_selector_all("section", sections)


@pytest.mark.parametrize("name", ["full", "bounded", "thirty groups"])
def test_the_finding_fits_one_printed_page(name, page):
    # Letter paper inside the page's margins, at 96 pixels to the inch. A4 is taller.
    page.set_viewport_size({"width": 680, "height": 935})
    page.emulate_media(media="print")
    page.set_content(Audit.of(PAGES[name]()).to_html())
    assert page.locator("header").bounding_box()["height"] <= 935


@pytest.mark.parametrize("turns", [(), (Turn("confounder", "age", "violated", 0.4),)])
def test_a_pass_that_turns_on_something_has_no_tick(turns, page):
    findings = replace(made_up({"a": 0.3, "b": 0.3, "c": 0.3}, size=1e5), turns_on=turns)
    page.set_content(Audit.of(findings).to_html())
    signs = "all => all.map(one => getComputedStyle(one, '::before').content[1])"
    badges = ":is(header, #risks, #pairs, #principles tr:last-child) .badge"
    assert set(page.eval_on_selector_all(badges, signs)) == {"!" if turns else "✓"}
    assert ("on a condition" in page.title()) == bool(turns)


def test_right_to_left_names_keep_an_arrow_pointing_forward(page):
    question = Question("מוצא", "אשם", "قرار")
    page.set_viewport_size({"width": 1200, "height": 900})
    page.set_content(Audit.of(in_full(made_up(TWO, question=question), "עד")).to_html())
    path = page.locator("#evidence dd").first.locator("bdi")
    lefts = {name.inner_text(): name.bounding_box() for name in path.all()}
    assert (lefts["מוצא"]["y"], lefts["מוצא"]["x"]) < (lefts["עד"]["y"], lefts["עד"]["x"])
    assert "<" not in page.title()
    assert page.inner_text("#repeat pre") == "evenhand audit 'עד'"


def test_a_graph_drawn_in_part_says_so_in_its_caption(page):
    page.set_content(Audit.of(PAGES["large graph"]()).to_html())
    assert "of its 400 nodes" in page.inner_text("#assumptions figcaption")


def test_no_style_leaks_into_a_notebook(page):
    own = "<h1>a</h1><p class='badge lead'>b</p><table><tr><td>c</td></tr></table><svg></svg>"
    styles = """() => [...document.querySelectorAll('html, body, #own *')]
        .map(e => ['font', 'color', 'background', 'margin', 'padding', 'display', 'strokeLinejoin']
        .map(property => getComputedStyle(e)[property]))"""
    page.set_content(f"<div id='own'>{own}</div>")
    before = page.evaluate(styles)
    page.set_content(f"<div id='own'>{own}</div>{Audit.of(PAGES['full']())._repr_html_()}")
    assert page.evaluate(styles) == before
    assert "VIOLATED" in page.inner_text(".evenhand .verdict")


def test_the_same_findings_give_the_same_bytes():
    assert Audit.of(PAGES["full"]()).to_html() == Audit.of(PAGES["full"]()).to_html()


def test_no_two_sections_share_an_anchor():
    claims = eh.example("benefits-check").simulate(3000)
    roles = {"evidence": "diagnostic", "outcome_sensitivity": 0.9}
    page = eh.audit(claims, group="origin", outcome="fraud", decision="flagged", **roles).to_html()
    anchors = re.findall(r'<section[^>]* id="([^"]+)"', page)
    assert len(set(anchors)) == len(anchors) > 5
