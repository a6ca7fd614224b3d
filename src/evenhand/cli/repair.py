"""`evenhand repair` and `evenhand apply`."""

import json as json_text
import sys
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option

import evenhand as eh
from evenhand.cli import options as o
from evenhand.errors import OptionError, RepairError
from evenhand.files import check_destination
from evenhand.report.text import printable


def repair(
    context: typer.Context,
    source: Annotated[str, typer.Argument(help="A table with a score, or a model file.")],
    group: o.Group,
    score: Annotated[
        str | None, Option(metavar="COLUMN", help="A table: the numbers that the rule cuts.")
    ] = None,
    outcome: o.Outcome = None,
    decision: Annotated[
        str | None,
        Option(metavar="TEST", help="Today's decision. On a table, by default the best threshold."),
    ] = None,
    use_group: Annotated[
        bool | None,
        Option(
            "--use-group/--no-use-group",
            help="Whether the rule may read the group. With neither, both are shown.",
            show_default=False,
        ),
    ] = None,
    features: Annotated[
        str | None, Option(metavar="A,B", help="What else a rule without the group may read.")
    ] = None,
    signs: Annotated[
        list[str] | None,
        o.text("A=+,B=-", "Features that may only push toward the adverse decision, or only away."),
    ] = None,
    adverse: Annotated[
        str | None, Option(metavar="END", help="The score's adverse end: high (default) or low.")
    ] = None,
    evidence: o.Evidence = None,
    confounders: o.Confounders = None,
    predictors: o.Predictors = None,
    graph: Annotated[
        str | None, Option("--graph", metavar="GRAPH", help='A file, or text such as "a -> b".')
    ] = None,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="Save the policy (.json) or the repaired model.")
    ] = None,
    report: o.Report = None,
    json: o.Json = False,
    error: Annotated[
        str | None,
        Option(
            metavar="KIND",
            help="The risk to make equal: false_positive (a table's default), false_negative or "
            "both (a model's).",
        ),
    ] = None,
    false_positive_cost: Annotated[float, Option(help="The cost of a wrong adverse decision.")] = 1,
    false_negative_cost: Annotated[float, Option(help="The cost of a missed case.")] = 1,
    target_risk: Annotated[
        float | None, Option(help="The risk to give every group, in place of the cheapest.")
    ] = None,
    max_gap: Annotated[float, Option(help="The gap to allow. 0 asks for the least.")] = 0,
    never_raise: Annotated[
        bool, Option("--never-raise", help="Let no group's risk be higher than before.")
    ] = False,
    held_out: Annotated[
        float | None, Option(help="The share of people that the check sets aside at a time: 0.2.")
    ] = None,
    where: o.Where = None,
    groups: o.Groups = None,
    counts: o.Counts = None,
    weights: o.Weights = None,
    cluster: o.Cluster = None,
    verified_by: o.VerifiedBy = None,
    blank_as_level: o.BlankAsLevel = None,
    tolerance: o.Tolerance = None,
    ratio_tolerance: o.RatioTolerance = None,
    level: o.Level = None,
    labels: o.Labels = None,
    min_group_size: o.MinGroupSize = None,
    seed: o.Seed = None,
    selected: o.Selected = None,
    innocent: o.Innocent = None,
    allow_chance: Annotated[
        bool | None,
        Option(
            "--chance/--no-chance", help="A model: may the rule use chance?", show_default=False
        ),
    ] = None,
    encoding: o.Encoding = None,
    sheet: o.Sheet = None,
    decimal: o.Decimal = None,
    blanks: o.Blanks = None,
    categorical: o.Categorical = None,
    ignore_case: o.IgnoreCase = False,
) -> None:
    """Find a rule that makes the groups' risks equal, check it and save it.

    \b
    Example:
      evenhand repair screening.csv --group race --outcome ill --score hba1c \\
        --evidence diagnostic --confounders age,sex --use-group --out policy.json
    """
    from evenhand.model import is_model_source

    keywords = o.keywords(context.params, "out", "report", "json", "use_group")
    if signs:
        keywords["signs"] = [item for listing in signs for item in o.split(listing)]
    is_model = is_model_source(source)
    if is_model and (report or json):
        raise OptionError("--report and --json are for tables. Save the model, and audit it.")
    _check_names({"--report": (report, ".html"), "--out": (None if is_model else out, ".json")})
    for path in filter(None, (out, report)):
        check_destination(path, [source])
    if use_group is None:
        return _show_both(keywords, is_model, json)
    found = eh.repair(**keywords, use_group=use_group)
    for path in filter(None, (out, report)):
        found.save(path)
    print(found.to_json() if json and isinstance(found, eh.Policy) else _text(found))
    for path in filter(None, (out, report)):
        print(printable(f"Wrote {path}."), file=sys.stderr)
    return None


def _check_names(files: dict[str, tuple[Path | None, str]]) -> None:
    for option, (path, suffix) in files.items():
        if path and path.suffix.lower() != suffix:
            raise OptionError(f"{option} takes a name that ends in {suffix}, not {path}.")


def _text(found: object) -> str:
    return printable(repr(found), keep_lines=True)


def _show_both(keywords: dict[str, Any], is_model: bool, as_json: bool) -> None:
    """Where only one kind of rule can be had, the other's refusal is shown in its place."""
    found: dict[str, object] = {}
    for name, use_group in (("with_the_group", True), ("without_the_group", False)):
        unread: dict[str, Any] = dict.fromkeys(["features", "signs"] * (use_group and not is_model))
        try:
            found[name] = eh.repair(**keywords | unread, use_group=use_group)
        except RepairError as refusal:
            if any(isinstance(each, str) for each in found.values()):
                raise
            found[name] = str(refusal)
    if as_json:
        print(json_text.dumps(found, indent=2, default=eh.Policy.to_dict))
    else:
        for name, each in found.items():
            said = printable(each) if isinstance(each, str) else _text(each)
            print(f"== {name.replace('_', ' ').capitalize()} ==\n\n{said}\n")
    print("Nothing was saved. Choose --use-group or --no-use-group to save.", file=sys.stderr)


def apply(
    context: typer.Context,
    policy: Annotated[Path, typer.Argument(help="The JSON that `evenhand repair` saved.")],
    source: Annotated[str, typer.Argument(help="The table to decide.")],
    out: Annotated[
        Path, Option(metavar="FILE", help="Where to write it: .csv, .tsv, .parquet or .jsonl.")
    ],
    column: Annotated[str, Option(metavar="NAME", help="The name of the new column.")] = "adverse",
    encoding: o.Encoding = None,
    sheet: o.Sheet = None,
    decimal: o.Decimal = None,
    blanks: o.Blanks = None,
    categorical: o.Categorical = None,
    ignore_case: o.IgnoreCase = False,
) -> None:
    """Decide new rows by a saved policy. Every row and column is kept, in order.

    \b
    Example:
      evenhand apply policy.json patients.csv --out decided.csv
    """
    eh.load_policy(policy).write(path=out, **o.keywords(context.params, "policy", "out"))
    print(printable(f"Wrote {out}, with the decisions in {column!r}."), file=sys.stderr)
