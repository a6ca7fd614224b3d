"""What an audit assumed of a group or an outcome that is not recorded as it is."""

from dataclasses import dataclass
from typing import Literal

from evenhand.schema.terms import Error, Verdict

MOST_ODDS = 100.0
"""The search for an `OddsLimit` ends here."""
MOST_GROUPS = 30
"""Under an assumption about the outcome. Every person's law is worked out in every group, so the
cost grows with their product."""


@dataclass(frozen=True)
class GroupProbabilities:
    columns: dict[str, str]
    """By group."""
    area: str | None
    remainder: float
    """The share of people whom the columns leave to other groups."""
    informative: bool
    """Whether the probabilities vary enough within areas to tell the groups apart."""


@dataclass(frozen=True)
class Accuracy:
    """The ranges that were used for one group."""

    group: str
    sensitivity: tuple[float, float]
    specificity: tuple[float, float]
    narrowed: bool = False
    """Whether the records refute the low end of a range as it was given."""


@dataclass(frozen=True)
class Misrecording:
    """The least error in one group's outcomes that would change the verdict on an error."""

    error: Error
    """The risk that it moves: the sensitivity moves the false-positive risk, and the specificity
    the false-negative one."""
    group: str | None = None
    """None, like the rest, if nothing that the records allow would change it."""
    accuracy: float | None = None
    """That group's sensitivity or specificity."""
    verdict: Verdict | None = None
    overall: Verdict | None = None
    """The verdicts that would follow: on this error, and of the audit."""


@dataclass(frozen=True)
class OddsPoint:
    """The interval of one gap, if the range of the unverified's odds ended here."""

    odds: float
    group: str
    error: Error
    low: float
    high: float


@dataclass(frozen=True)
class OddsLimit:
    """A verdict, and the odds at which it is lost. None where it lasts to 0, or to `MOST_ODDS`."""

    verdict: Verdict
    least: float | None
    most: float | None


@dataclass(frozen=True, kw_only=True)
class Measured:
    given: tuple[str, ...] = ()
    """What holds for everyone in a model."""
    group_probabilities: GroupProbabilities | None = None
    accuracy: tuple[Accuracy, ...] = ()
    verified_after: Literal["adverse", "favourable"] | None = None
    """The decision after which alone the outcome is known."""
    unverified_odds: tuple[float | None, float | None] | None = None
    """An end of None is infinite."""
    comparable_in: tuple[str, ...] = ()
    """The columns in which the unverified and the verified are alike, for those odds."""
    odds_limit: OddsLimit | None = None
    odds_curve: tuple[OddsPoint, ...] = ()
    misrecording: tuple[Misrecording, ...] | None = None
    """Of an explained audit of diagnostic evidence. Empty where it could not be weighed."""
