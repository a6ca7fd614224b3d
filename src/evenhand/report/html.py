"""The frame of every page: templates, one style sheet, and a policy that allows nothing else."""

import base64
import hashlib
from functools import cache
from importlib.resources import files
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from evenhand.report import words
from evenhand.report.charts import Panel, in_pieces, render
from evenhand.report.numbers import count, decimal
from evenhand.report.section import Chart, Heading
from evenhand.report.text import printable, series


def render_page(template: str, **context: Any) -> str:
    """Fill a template of `templates/`. Those that extend `base.html` give a whole page."""
    return _environment().get_template(template).render(context)


def _charts(panel: Panel) -> list[Markup]:
    return [Markup(render([piece])) for piece in in_pieces(panel)]


def _as_text(value: object) -> object:
    is_text = isinstance(value, str) and not isinstance(value, Markup)
    return printable(str(value), keep_lines=True) if is_text else value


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
    environment.tests.update(
        chart=lambda item: isinstance(item, Chart), heading=lambda item: isinstance(item, Heading)
    )
    environment.filters.update(
        charts=_charts, people=count, decimal=decimal, series=series, spoken=words.spoken
    )
    return environment
