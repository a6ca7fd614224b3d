"""Each reason, caution and assumption, as a fact. `report/statements.py` has its words."""

from dataclasses import dataclass
from typing import Literal, dataclass_transform

from evenhand.graph.graph import Question
from evenhand.graph.paths import Arrow
from evenhand.schema.audit import Error, Flip, Verdict

Names = tuple[str, ...]


@dataclass_transform(frozen_default=True, eq_default=False)
class Finding:
    """Each subclass is a frozen dataclass: its name is the code, and its fields the numbers."""

    def __init_subclass__(cls) -> None:
        dataclass(frozen=True, eq=False, repr=False)(cls)


# Why a pair of groups has its verdict.


class DifferenceExceeded(Finding): ...


class RatioExceeded(Finding):
    of: Literal["risk", "complement"]
    tolerance: float


class Inside(Finding): ...


class TooFewPeople(Finding):
    factor: float | None
    """By how much the sample would have to grow, where that can be told."""


class NoOverlap(Finding):
    group: str
    share: float


class NobodyAtRisk(Finding):
    group: str


class NearTheEdge(Finding): ...


class NotIdentified(Finding): ...


class TooFewToShow(Finding):
    """Some groups' rates are withheld. This is the reason for a pair, or for the whole."""

    groups: Names
    least: int
    rest_inside: bool = False


class Doubt(Finding):
    """Why a verdict that the estimate would give is withheld."""

    cause: Literal[
        "one decision",
        "graph refuted",
        "rival graphs",
        "no complete row",
        "complete rows",
        "blanks follow the decision",
        "uneven blank decisions",
        "mostly blank decisions",
        "group never decided",
        "kind never decided",
        "blank decisions follow a confounder",
    ]


# Why the whole has its verdict.


class AllInside(Finding):
    exact: bool = False
    all_pairs: bool = True


class DecidingPair(Finding):
    group: str
    other: str
    error: Error
    reason: Finding


class Withheld(Finding):
    verdict: Verdict
    doubt: Finding


class GraphUnconfirmed(Finding):
    """The graph makes the gap 0, and the estimate with `arrow` added does not pass."""

    arrow: Arrow
    refuted: bool
    reason: Finding


class RivalsDisagree(Finding): ...


# Why a risk is only bounded.


class HiddenCause(Finding):
    obstacle: str
    remedy: str | None
    """Both as the identification algorithm gives them."""


class OutcomesHidden(Finding):
    outcome: str


class RangeAssumed(Finding):
    outcome: str


class GroupsIndistinct(Finding): ...


class OutcomeIsBlankCovariate(Finding):
    outcome: str


class GroupsPooled(Finding):
    group: str
    limit: int


class FormulaUncountable(Finding):
    message: str


# The rulings on the other principles.


class Undecidable(Finding):
    because: Literal[
        "no assumption",
        "seen rates unknown",
        "roles",
        "table",
        "graph in doubt",
        "graph refuted",
        "no objectionable arrows",
        "simulation",
    ]


class OnSeenRates(Finding):
    reason: Finding


class SeenRatesDiffer(Finding):
    error: Error
    rates: dict[str, float]
    sure: bool


class NoSeenRate(Finding):
    error: Error
    group: str


class TotalEffect(Finding):
    group: str


class DecisionsFlip(Finding):
    flip: Flip


class NobodyFlips(Finding):
    group: str


class NoPath(Finding):
    question: Question
    that: Literal["exists", "is objectionable", "avoids the outcome"]


class PathFound(Finding):
    path: Names
    outcome: str | None = None
    objectionable: Arrow | None = None


class PaperCase(Finding):
    """Of the paper's section 5.2."""

    letter: Literal["a", "b", "c", "d"]


# What follows from the graph alone.


class GapIsZero(Finding):
    question: Question
    mediated: bool


class IsForecast(Finding):
    question: Question


class SeenIsCausal(Finding): ...


# What is assumed.


class Assumed(Finding):
    what: Literal[
        "graph",
        "no selection",
        "attrition",
        "model",
        "shared draw",
        "fact-finder",
        "swapped evidence",
    ]


class AssumedRoles(Finding):
    question: Question
    diagnostic: bool
    confounders: Names
    predictors: Names
    randomized: bool = False


class AssignedByLot(Finding):
    question: Question


class OutcomeIsTruth(Finding):
    outcome: str


class MissingAtRandom(Finding):
    outcome: str
    given: Names


class InnocentState(Finding):
    outcome: str
    state: str


class SeenAmongSelected(Finding):
    states: dict[str, str]


class StructuralGroup(Finding):
    attribute: str


# Cautions.


class ReadingNote(Finding):
    """A message of the table's reader, which words its own as it does its errors."""

    message: str


class BlankOutcomes(Finding):
    outcome: str
    rows: int


class NeverRecorded(Finding):
    outcome: str
    rows: int | None
    """None where the count is withheld."""
    decision: str | None
    adverse: bool | None
    """The decision after which it is never recorded. None for some other kind of person."""


class WorseThanChance(Finding):
    decision: str
    outcome: str | None


class RatesWithheld(Finding):
    groups: Names
    least: int


class BlanksFollowConfounders(Finding):
    columns: Names
    undecided: float
    """The share of people who are of a kind that hardly ever has a decision."""


class UnevenBlanks(Finding):
    """`group` lacks decisions more often than `other`."""

    group: str
    other: str
    excess: float


class SetAside(Finding):
    column: str
    people: float
    least: int


class DecisionCausesOutcome(Finding):
    question: Question


class NodesWithoutColumn(Finding):
    nearest: dict[str, str | None]
    more: int


class TableIsSelected(Finding):
    nodes: Names


class PoorOverlap(Finding):
    shares: dict[str, float]


class Simulated(Finding):
    draws: int
    what: Names


class IdleArrows(Finding):
    arrows: tuple[Arrow, ...]


class ChannelsPooled(Finding):
    channels: int
    pooled: int


class InputsUnknown(Finding):
    failure: str


class ChannelsNotIdentified(Finding): ...


class ChannelsNeedRecords(Finding): ...


class ChannelOrdersSampled(Finding): ...
