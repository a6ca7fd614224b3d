"""The manual's examples run, its links lead somewhere, and its reference is whole."""

import inspect
import re

import pytest

import evenhand as eh
from tests.support.manual import ROOT, run_page

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
WITH_EXAMPLES = [
    page for page in PAGES if re.search(r"^```python|^evenhand ", page.read_text("utf-8"), re.M)
]


@pytest.mark.parametrize("page", WITH_EXAMPLES, ids=lambda page: page.name)
def test_the_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert run_page(page, monkeypatch)


def test_the_links_lead_somewhere():
    for page in [*PAGES, *ROOT.glob("examples/*/README.md")]:
        for target in re.findall(r"\]\(([^):#]+)[)#]", page.read_text("utf-8")):
            assert (page.parent / target).exists(), f"{page.name}: {target}"


def test_the_reference_names_every_keyword_and_public_name():
    reference = (ROOT / "docs/reference.md").read_text("utf-8")
    keywords = inspect.signature(eh.audit).parameters.keys() - {"mistyped"}
    assert [name for name in keywords if f"`{name}`" not in reference] == []
    assert [name for name in eh.__all__ if f"eh.{name}" not in reference] == []
