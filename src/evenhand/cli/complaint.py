"""`evenhand complaint`."""

from pathlib import Path
from typing import Annotated

import typer

from evenhand.cli import options as o


def complaint(
    model: Annotated[Path, typer.Argument(help="A model file.")],
    group: Annotated[str, typer.Option(help="The group's node, or several with commas.")],
    outcome: Annotated[str, typer.Option(help="The node of the fact, such as guilty.")],
    decision: Annotated[str, typer.Option(help="The adverse decision, such as convicted.")],
    known: Annotated[
        list[str],
        typer.Option(help="One fact about the person. Repeat it, and include their group."),
    ],
    other: Annotated[
        str | None, typer.Option(help="The group to compare with, where there are several.")
    ] = None,
    innocent: o.Innocent = None,
    level: o.Level = None,
    draws: o.Draws = None,
    seed: o.Seed = None,
) -> None:
    """Would one person's decision have differed in another group?

    \b
    Example:
      evenhand complaint court.yaml --group race --outcome guilty --decision convicted \\
        --known "race = black" --known "convicted = yes"
    """
    keywords = o.keywords(locals(), "model")
    from evenhand.api.complaint import complaint
    from evenhand.model import load_model

    loaded = load_model(model)
    if group in loaded.nodes:  # A node's own name may hold a comma.
        keywords["group"] = group
    print(complaint(loaded, **keywords))
