"""The frame of every page: templates, one style sheet, and a policy that allows nothing else."""

import base64
import hashlib
from functools import cache
from importlib.resources import files
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from evenhand.report import words
from evenhand.report.charts import Panel, in_pieces, render
from evenhand.report.text import ISOLATES, isolated, printable


def render_page(template: str, **context: Any) -> str:
    """Fill a template of `templates/`. Those that extend `base.html` give a whole page."""
    return _environment().get_template(template).render(context)


def _charts(panel: Panel) -> list[Markup]:
    return [Markup(render([piece])) for piece in in_pieces(panel)]


def _as_text(value: object) -> object:
    if not isinstance(value, str) or isinstance(value, Markup):
        return value
    return Markup(isolated(str(escape(printable(value, keep_lines=True))), "<bdi>", "</bdi>"))


def _untagged(text: Markup) -> Markup:
    """For the page's title, in which an element would show as text."""
    return Markup(str(text).replace("<bdi>", ISOLATES[0]).replace("</bdi>", ISOLATES[1]))


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("evenhand.report"),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_as_text,
        lstrip_blocks=True,
    )
    style = (files("evenhand.report") / "templates/style.css").read_text(encoding="utf-8")
    digest = base64.b64encode(hashlib.sha256(style.encode()).digest()).decode()
    policy = f"default-src 'none'; style-src 'sha256-{digest}'; base-uri 'none'; form-action 'none'"
    environment.globals.update(style=Markup(style), policy=Markup(policy), words=words)
    environment.filters.update(
        charts=_charts,
        kind=lambda item: type(item).__name__,
        untagged=_untagged,
    )
    return environment
