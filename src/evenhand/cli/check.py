"""`evenhand check`."""

from typing import Annotated

from typer import Argument, Option

from evenhand.cli import options


def check(
    graph: Annotated[
        str, Argument(metavar="GRAPH", help='A graph file, or text such as "a -> b; b -> c".')
    ],
    table: Annotated[
        str | None, Argument(metavar="TABLE", help="A table to test the graph against.")
    ] = None,
    group: Annotated[
        str | None, Option(metavar="NODE", help="The protected attribute; several, with commas.")
    ] = None,
    outcome: Annotated[
        str | None, Option(metavar="NODE", help="The fact that would make the decision right.")
    ] = None,
    decision: Annotated[str | None, Option(metavar="NODE", help="The decision.")] = None,
    where: options.Where = None,
    counts: options.Counts = None,
    weights: options.Weights = None,
    cluster: options.Cluster = None,
    level: options.Level = None,
    seed: options.Seed = None,
    json: options.Json = False,
    encoding: options.Encoding = None,
    sheet: options.Sheet = None,
    decimal: options.Decimal = None,
    blanks: options.Blanks = None,
    categorical: options.Categorical = None,
    ignore_case: options.IgnoreCase = False,
) -> None:
    """Say what a graph implies and needs; with a table, whether the data agree.

    \b
    Example:
      evenhand check "race -> witness; guilty -> witness -> convicted" \\
        --group race --outcome guilty --decision convicted
    """
    keywords = options.keywords(locals(), "json")
    from evenhand.api.check import check

    found = check(**keywords)
    print(found.to_json() if json else found)
