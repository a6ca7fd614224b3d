"""The reasons and cautions that only a repair has. `report/repair/record.py` has their words."""

from evenhand.inference.findings import Finding
from evenhand.schema.audit import Verdict


class NotConfirmed(Finding):
    """The rule passes on the rows that it was fitted on, but the cross-fitted decisions do not."""


class RowsLeftOut(Finding):
    """For want of a group or a decision."""

    rows: int


class BlankInput(Finding):
    column: str
    share: float


class BlankCovariates(Finding):
    shares: dict[str, float]
    verdict_on_complete_rows: Verdict


class RuleIsForecast(Finding): ...


class CostsConfounded(Finding):
    """The old decision may have caused the outcome by which errors are counted."""

    decision: str
    outcome: str


class SearchedOnSample(Finding):
    people: float
