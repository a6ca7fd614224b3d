"""`evenhand examples`."""

from pathlib import Path
from typing import Annotated

import typer

from evenhand.errors import OptionError


def examples(
    name: Annotated[str | None, typer.Argument(help="One case, to see it in full.")] = None,
    out: Annotated[
        Path | None, typer.Option(help="Write the case's model file instead: .yaml or .bif.")
    ] = None,
) -> None:
    """The paper's cases against five principles, or one case in full.

    \b
    Examples:
      evenhand examples
      evenhand examples biased-witness
      evenhand examples biased-witness --out court.yaml
    """
    from evenhand.api.examples import describe, save_example
    from evenhand.report.text import printable

    if out is None:
        print(describe(name))
    elif name is None:
        raise OptionError("Name the case to write, as in: evenhand examples rat-race --out my.yaml")
    else:
        save_example(name, out)
        print(printable(f"Wrote {name} to {out}."))
