"""`evenhand audit` and `evenhand demo`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from evenhand.cli import options as o
from evenhand.report.text import printable


def audit(
    context: typer.Context,
    source: Annotated[
        str | None, typer.Argument(help="A table of decisions, or a model file.")
    ] = None,
    group: o.Group = None,
    decision: o.Decision = None,
    outcome: o.Outcome = None,
    evidence: o.Evidence = None,
    confounders: o.Confounders = None,
    predictors: o.Predictors = None,
    graph: o.Graphs = None,
    where: o.Where = None,
    score: Annotated[
        str | None, o.text("COLUMN", "In place of --decision: a number or tiers, at all cut-offs.")
    ] = None,
    adverse: Annotated[str | None, o.text("END", "The score's adverse end: high or low.")] = None,
    order: Annotated[str | None, o.text("A,B", "The score's tiers, least adverse first.")] = None,
    by: Annotated[str | None, o.text("COLUMN", "Also give the gap within each level.")] = None,
    versus: Annotated[str | None, o.text("TEST", "A second decision on the same people.")] = None,
    reference: o.Reference = None,
    groups: o.Groups = None,
    compare: Annotated[
        str | None,
        o.text("WHICH", "What the verdict covers: all pairs (default), or reference."),
    ] = None,
    population: Annotated[
        str | None, o.text("WHO", "Whose risk: everyone (default), comparable, or a group.")
    ] = None,
    explain: Annotated[
        bool | None, typer.Option("--explain", help="Also show what carries the gap.")
    ] = None,
    labels: o.Labels = None,
    spec: Annotated[
        Path | None, o.text("FILE", "Run a saved specification. Other options override it.")
    ] = None,
    save_spec: Annotated[
        Path | None,
        o.text(
            "FILE",
            "Write every option to this .yaml file. The audit is then run only for --report, "
            "--json or --require-satisfied, so that a plan can be fixed before its result is seen.",
        ),
    ] = None,
    report: o.Report = None,
    json: o.Json = False,
    require_satisfied: Annotated[
        bool, typer.Option("--require-satisfied", help="Exit with 1 on any other verdict.")
    ] = False,
    counts: o.Counts = None,
    weights: o.Weights = None,
    cluster: o.Cluster = None,
    verified_by: o.VerifiedBy = None,
    randomized: Annotated[
        bool | None, typer.Option("--randomized", help="The group was assigned by lot.")
    ] = None,
    blank_as_level: o.BlankAsLevel = None,
    group_probabilities: Annotated[
        str | None, o.text("GROUP=COLUMN", "In place of --group: Black=p_black,White=p_white.")
    ] = None,
    area: Annotated[str | None, o.text("COLUMN", "The place that those were based on.")] = None,
    outcome_sensitivity: Annotated[
        str | None,
        o.text("RANGE", "How often the guilty are recorded so: 0.8, 0.6:0.9, or A=0.5:0.7,B=0.9."),
    ] = None,
    outcome_specificity: Annotated[
        str | None, o.text("RANGE", "How often the innocent are recorded so, in the same form.")
    ] = None,
    unverified_odds: Annotated[
        str | None,
        o.text("RANGE", "The unverified's odds of the outcome over the verified's: 0,1."),
    ] = None,
    doubtful: Annotated[
        str | None, typer.Option(metavar="ARROWS", help="Arrows that may not be there.")
    ] = None,
    objectionable: Annotated[
        str | None,
        typer.Option(metavar="ARROWS", help='For path-specific fairness: "a -> b, a -> c", or "".'),
    ] = None,
    error: Annotated[
        str | None,
        o.text(
            "KIND", "What the verdict is about: false_positive, false_negative or both (default)."
        ),
    ] = None,
    tolerance: o.Tolerance = None,
    ratio_tolerance: o.RatioTolerance = None,
    level: o.Level = None,
    min_group_size: o.MinGroupSize = None,
    seed: o.Seed = None,
    given: Annotated[
        list[str] | None, o.text("TEST", "A model: what holds for everyone. May be repeated.")
    ] = None,
    selected: o.Selected = None,
    innocent: o.Innocent = None,
    draws: o.Draws = None,
    encoding: o.Encoding = None,
    sheet: o.Sheet = None,
    decimal: o.Decimal = None,
    blanks: o.Blanks = None,
    categorical: o.Categorical = None,
    ignore_case: o.IgnoreCase = None,
) -> None:
    """Is each group at the same risk of a wrong decision?

    \b
    Example:
      evenhand audit screening.csv --group race --outcome ill --decision "score >= 5" \\
        --evidence diagnostic --confounders age,sex --report audit.html
    """
    from evenhand.api.running import run, specification
    from evenhand.schema.saving import check_saving

    keywords = o.keywords(context.params, "report", "json", "require_satisfied")
    plan = specification(keywords | ({"explain": True} if report else {}))
    if save_spec:
        print(printable(f"Wrote the specification to {save_spec}."), file=sys.stderr)
        if not (report or json or require_satisfied):
            return
    if report:
        check_saving(report, [*plan.inputs, *filter(None, [plan.path])])
    found = run(plan)
    if report:
        found.save(report)
    print(found.to_json() if json else found)
    if report:
        print(printable(f"Wrote the report to {report}."), file=sys.stderr)
    if require_satisfied and found.verdict != "satisfied":
        raise typer.Exit(1)


def demo(
    report: Annotated[Path, typer.Option(metavar="FILE", help="Where to write the report.")] = Path(
        "evenhand-demo.html"
    ),
    seed: Annotated[int, typer.Option(help="The seed of the simulation.")] = 0,
    json: o.Json = False,
) -> None:
    """Audit a simulated example, whose true risks are known, and write its report.

    \b
    Example:
      evenhand demo
    """
    from evenhand.api.demo import demo as run

    found = run(seed)
    found.save(report)
    print(found.to_json() if json else found)
    print(printable(f"Wrote the report to {report}. Next: evenhand audit --help"), file=sys.stderr)
