"""The commands, gathered into one application."""

from typing import Annotated

import typer

from evenhand import __version__
from evenhand.cli.audit import audit, demo
from evenhand.cli.check import check
from evenhand.cli.command import Command
from evenhand.cli.complaint import complaint
from evenhand.cli.examples import examples
from evenhand.cli.repair import apply, repair
from evenhand.cli.simulate import simulate

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["--help", "-h"], "max_content_width": 100},
)
for command in (demo, audit, check, repair, apply, examples, simulate, complaint):
    app.command(cls=Command)(command)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"evenhand {__version__}")
        raise typer.Exit


@app.callback()
def _evenhand(
    version: Annotated[
        bool, typer.Option("--version", help="Show the version.", callback=_show_version)
    ] = False,
) -> None:
    """Does a decision system put innocent people at uneven risk because of their group?

    \b
    Example:
      evenhand demo
    """
