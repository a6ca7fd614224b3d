"""The options that several commands share, each declared once."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from evenhand.condition import split_list

_NAMES = "A,B"
_LISTS = (
    "group",
    "groups",
    "confounders",
    "predictors",
    "features",
    "verified_by",
    "blanks",
    "categorical",
    "selected",
    "labels",
    "order",
    "blank_as_level",
    "group_probabilities",
    "outcome_sensitivity",
    "outcome_specificity",
    "unverified_odds",
)


def text(metavar: str, help: str) -> Any:
    return Option(metavar=metavar, help=help, show_default=False)


Group = Annotated[
    str | None, text("COLUMN", "The protected attribute, or a test. Several intersect.")
]
Decision = Annotated[
    str | None,
    text("TEST", 'The adverse decision: a yes/no column, or a test such as "score >= 5".'),
]
Outcome = Annotated[
    str | None, text("TEST", "The fact that would make that decision right, such as guilty.")
]
Where = Annotated[
    list[str] | None, text("TEST", 'Use only such rows: "action in 1,2,3". May be repeated.')
]
Graphs = Annotated[
    list[str] | None,
    text(
        "GRAPH",
        'What causes what: a file, or text such as "a -> b; b -> c". Repeat it for rival graphs.',
    ),
]
Evidence = Annotated[
    str | None,
    text(
        "KIND",
        "In place of a graph: diagnostic if the decision rests, even in part, on something that "
        "the outcome causes; predictive for a forecast.",
    ),
]
Confounders = Annotated[
    str | None, text(_NAMES, "Causes that the group does not influence, such as age.")
]
Predictors = Annotated[
    str | None, text(_NAMES, "Causes that the group may influence, such as income.")
]
Reference = Annotated[
    str | None, text("GROUP", "The group to compare with. By default the largest.")
]
Groups = Annotated[str | None, text(_NAMES, "Compare only these groups.")]
Counts = Annotated[str | None, text("COLUMN", "How many people each row stands for.")]
Weights = Annotated[str | None, text("COLUMN", "Sampling weights.")]
Cluster = Annotated[
    str | None, text("COLUMN", "Rows that are not independent, such as one person's.")
]
VerifiedBy = Annotated[str | None, text(_NAMES, "What else decided whose outcome was recorded.")]
Tolerance = Annotated[
    float | None, Option(help="The largest difference allowed: 0.05, or 1e-9 on an exact model.")
]
RatioTolerance = Annotated[
    float | None, Option(help="The largest ratio allowed: 1.25. inf turns it off.")
]
Level = Annotated[float | None, Option(help="The confidence level: 0.95.")]
Seed = Annotated[int | None, Option(help="The same seed gives the same result.")]
Labels = Annotated[
    str | None,
    text("KEY=WORDS", 'Your words for the report: "decision=denied a loan,people=applicants".'),
]
MinGroupSize = Annotated[int | None, Option(help="Rates of fewer people are withheld: 10.")]
BlankAsLevel = Annotated[str | None, text(_NAMES, "Covariates whose blanks the system saw too.")]
Selected = Annotated[str | None, text("NODE=STATE", "A model: who appears in the records.")]
Innocent = Annotated[str | None, text("STATE", "A model: the innocent state, of more than two.")]
Draws = Annotated[int | None, Option(help="A model: how many people to simulate.")]
Json = Annotated[bool, Option("--json", help="Print JSON, and nothing else.")]
Report = Annotated[Path | None, text("FILE", "Write the report to this .html file.")]

Encoding = Annotated[str | None, text("NAME", "The file's encoding, if it is not UTF-8.")]
Sheet = Annotated[str | None, text("NAME", "The sheet of a workbook.")]
Decimal = Annotated[str | None, text("MARK", "The decimal mark, where it is ambiguous.")]
Blanks = Annotated[
    str | None, text(_NAMES, "Values to read as blank: -99, or score=-99 for one column.")
]
Categorical = Annotated[str | None, text(_NAMES, "Columns whose numbers are labels.")]
IgnoreCase = Annotated[
    bool | None, Option("--ignore-case", help="Read labels that differ only in case as one.")
]


def keywords(options: Mapping[str, Any], *apart: str) -> dict[str, Any]:
    """A command's options as the library's keywords, less those that the command keeps `apart`."""
    return {
        name: split(value) if name in _LISTS else value
        for name, value in options.items()
        if name not in apart and value is not None and value != ()
    }


def split(listing: str) -> list[str]:
    return [item.strip() for item in split_list(listing) if item.strip()]
