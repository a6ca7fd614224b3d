"""The options of an audit that tables and models have in common."""

from dataclasses import dataclass, fields

from evenhand.condition import JOINER
from evenhand.errors import OptionError
from evenhand.graph.graph import Arrow
from evenhand.inference.standard import choose_standard
from evenhand.schema.audit import Standard


@dataclass(frozen=True, kw_only=True)
class Request:
    group: tuple[str, ...]
    decision: str
    outcome: str | None = None
    reference: object = None
    groups: tuple[str, ...] | None = None
    error: str = "both"
    tolerance: float | None = None
    ratio_tolerance: float | None = None
    level: float = 0.95
    seed: int = 0
    objectionable: tuple[Arrow, ...] | None = None
    explain: bool = False

    def __post_init__(self) -> None:
        if not self.group or len(set(self.group)) < len(self.group):
            raise OptionError("`group` names a column, or several different ones to intersect.")
        if not isinstance(self.decision, str) or not isinstance(self.outcome, str | None):
            raise OptionError(
                "`decision` and `outcome` are text: the name of a column, or a test such as "
                '"status = denied". Add any values of your own to the table first.'
            )
        self.standard()

    def given(self) -> dict[str, object]:
        """The options that are not at their defaults."""
        values = {field: getattr(self, field.name) for field in fields(self)}
        return {
            field.name: value
            for field, value in values.items()
            if repr(value) != repr(field.default)
        }

    @property
    def group_name(self) -> str:
        return JOINER.join(self.group)

    def standard(self, exact: bool = False) -> Standard:
        return choose_standard(
            error=self.error,
            tolerance=self.tolerance,
            ratio_tolerance=self.ratio_tolerance,
            level=self.level,
            exact=exact,
        )
