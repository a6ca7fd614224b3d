"""A search for a less discriminatory model, as plain data. These classes are the JSON."""

from dataclasses import dataclass
from typing import Literal

from evenhand.schema.audit import Error, Subject

Method = Literal["present", "reweighted", "dropped"]


@dataclass(frozen=True)
class GroupFigures:
    """Of one group's held-out people. A rate of too few people is None."""

    group: str
    people: float
    risk: float | None
    """The causal risk of the error that the search aims at."""
    adverse_rate: float | None
    swapped_in: float | None
    """The share whom the present model decides against, and this one does not."""
    swapped_out: float | None
    """The share whom only this one decides against."""
    outcome_rate_swapped_in: float | None
    outcome_rate_swapped_out: float | None


@dataclass(frozen=True, kw_only=True)
class Candidate:
    """One model at one threshold. Every figure is from the held-out rows."""

    name: str
    method: Method
    dropped: tuple[str, ...]
    """The features that it does not read."""
    threshold: float
    group: str
    reference: str
    gap: float
    """The widest over all pairs of groups: the risk of `group` less that of `reference`."""
    low: float
    high: float
    """The interval, widened so that it holds for all candidates and pairs at once."""
    other_gap: float | None
    """The widest gap in the other error, which the search does not aim at. None for a forecast."""
    accuracy: float
    auc: float
    adverse_rate: float
    outcome_rate_approved: float | None
    """How often the outcome befalls those who are spared the adverse decision."""
    within_max_gap: bool
    on_frontier: bool
    """Whether no other has both a smaller gap and a higher accuracy."""
    groups: tuple[GroupFigures, ...]


@dataclass(frozen=True)
class Abandoned:
    """A candidate that was tried and has no figures."""

    name: str
    reason: str


@dataclass(frozen=True, kw_only=True)
class Search:
    format: int = 1
    subject: Subject
    estimator: str
    """The name of its class."""
    error: Error
    max_gap: float
    adverse_rate: float | None
    """The share of adverse decisions that was asked for."""
    level: float
    seed: int
    fitting_people: float
    held_out_people: float
    blank_outcomes: int
    """Rows that count in the gaps, but neither train a model nor score its accuracy."""
    small_groups: tuple[str, ...]
    """Too small to be compared."""
    candidates: tuple[Candidate, ...]
    """In the order tried. The first is the present model."""
    abandoned: tuple[Abandoned, ...]
    best: str
    """The name of the candidate chosen: the present model's, if nothing beats it."""
