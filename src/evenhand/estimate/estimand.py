"""What is estimated: the mean of a response under interventions, in a population."""

from dataclasses import dataclass, replace
from typing import Protocol, TypeVar

import numpy as np

from evenhand.arrays import Bools, Floats, Ints
from evenhand.estimate.batch import Batch
from evenhand.estimate.measurement import AS_RECORDED, Measurement
from evenhand.table.cases import DECISION, GROUP, OUTCOME

Rows = TypeVar("Rows", Floats, Bools)


@dataclass(frozen=True)
class Intervention:
    """do(key), identified by adjusting for `history`: its covariates and all that came before."""

    key: str
    history: tuple[str, ...]


class Response(Protocol):
    """Hashable, since estimands with equal responses share their outcome regressions."""

    def __call__(self, batch: Batch) -> Floats:
        """Shape (cases,). Within [0, 1], unless it uses a stand-in for the outcome."""

    def as_recorded(self) -> "Response":
        """The same without any stand-in, which is what a regression can learn from."""


class ColumnResponse(Response, Protocol):
    """One that is read from a column of its own: a score, or a second decision."""

    @property
    def key(self) -> str: ...


@dataclass(frozen=True)
class Event:
    """The indicator that the decision, outcome and group have some values. None allows any."""

    decision: int | None = 1
    outcome: int | None = None
    group: int | None = None
    measurement: Measurement = AS_RECORDED

    def __call__(self, batch: Batch) -> Floats:
        happened = np.ones(len(batch.cases))
        for key, value in ((DECISION, self.decision), (GROUP, self.group)):
            if value is not None:
                happened *= batch.cases[key] == value
        if self.outcome is not None:
            happened *= self.measurement.outcome(batch, self.outcome)
        return happened

    def as_recorded(self) -> "Event":
        return replace(self, measurement=AS_RECORDED)


@dataclass(frozen=True)
class Tilt:
    """A population as weights on the table's people. Each has shape (1 or rows, cases or 1)."""

    member: Floats
    """The weight of each case in the population."""
    expected: Floats
    """h(z), the expectation of `member` given the first intervention's covariates."""
    trimming_scale: Floats
    """The multiple of the usual trimming threshold that keeps h / propensity under the cap."""


class Population(Protocol):
    @property
    def arms(self) -> Ints | None:
        """The groups that are set, one in each row. None for all the compared groups in order."""

    def __call__(self, batch: Batch) -> Tilt: ...


@dataclass(frozen=True)
class Everyone:
    arms: None = None

    def __call__(self, batch: Batch) -> Tilt:
        return Tilt(*np.ones((3, 1, 1)))


ADVERSE, EVERYONE = Event(), Everyone()


@dataclass(frozen=True)
class Estimand:
    """E_h[response | do(A=a), do(Y=outcome)] for each group a.

    An intervention that cannot reach the response is not among `interventions`.
    """

    interventions: tuple[Intervention, ...]
    outcome: int
    response: Response = ADVERSE
    population: Population = EVERYONE

    @property
    def sets_outcome(self) -> bool:
        """False for a forecast, whose risk is the same under either outcome."""
        return any(it.key == OUTCOME for it in self.interventions)

    def rows(self, by_group: Rows) -> Rows:
        """The population's rows of an array that has one for each group, or one for them all."""
        arms = self.population.arms
        return by_group if arms is None or len(by_group) == 1 else by_group[arms]
