"""A provider's section reaches the page, the summary, the frames and the figures."""

import pytest

from evenhand.report import providers
from evenhand.report.charts import CAUSAL, Block, Dots, Mark
from evenhand.report.figures import figure
from evenhand.report.frames import frame
from evenhand.report.page import audit_page
from evenhand.report.section import Chart, Frame, Heading, Section
from evenhand.report.terminal import summary
from evenhand.report.text import Table
from tests.report.made_up import made_up

PANEL = Dots("By town", "Points", [Block("Leeds", [Mark("gap", CAUSAL, 7, 4, 10, "+7")])])
TABLE = Table(["Town", "Gap"], [[f"town {index}", "+7"] for index in range(80)])
TOWNS = Section(
    title="The towns",
    anchor="towns",
    preface=["Mind the preface."],
    finding=["Leeds leads."],
    body=["A <paragraph>.", Heading("A heading"), None, Chart([PANEL], "A caption."), TABLE],
    terminal=[TABLE],
    frames={"towns": Frame({"town": str, "gap": float}, [("Leeds", 0.07)])},
    figures={"towns": [PANEL], "nothing": []},
)


@pytest.fixture
def findings(monkeypatch):
    monkeypatch.setattr(providers, "PROVIDERS", [lambda _: None, lambda _: TOWNS])
    return made_up({"a": 0.1, "b": 0.3})


def test_the_page_has_it_in_order(findings):
    page = audit_page(findings).partition("<main")[2]
    phrases = "Mind the", "30.0%", "Leeds leads", 'id="towns"', "&lt;paragraph", "A heading"
    places = [page.index(phrase) for phrase in (*phrases, "By town", "A caption", "town 79")]
    assert places == sorted(places)


def test_the_summary_has_it_with_the_preface_first(findings):
    text = summary(findings, 100)
    assert text.index("Mind the preface.") < text.index("30.0%") < text.index("Leeds leads.")
    assert "town 0 " in text


def test_its_frames_and_figures_are_found_by_name(findings):
    assert frame(findings, "towns").to_dicts() == [{"town": "Leeds", "gap": 0.07}]
    assert "By town" in figure(findings, "towns").svg
    assert figure(findings, "nothing") is None
