"""What the repair of a model did, in numbers and in words."""

from collections.abc import Iterator
from dataclasses import dataclass

from evenhand.schema.audit import Error

MOST_LINES = 24


@dataclass(frozen=True)
class Performance:
    cost: float
    """The expected cost of errors for one person."""
    adverse_rate: float
    risks: dict[Error, dict[str, float]]

    def gap(self, error: Error) -> float:
        """The highest risk less the lowest."""
        return round(max(self.risks[error].values()) - min(self.risks[error].values()), 12)

    def __str__(self) -> str:
        gaps = (f"{_spoken(error)} gap {100 * self.gap(error):.3g} points" for error in self.risks)
        return f"cost {self.cost:.4g}, {', '.join(gaps)}"


@dataclass(frozen=True)
class Weight:
    """The rise in an innocent person's risk when the decision is shown a state, not the baseline.

    The group is a piece of evidence too, where the decision reads it.
    """

    evidence: str
    state: str
    baseline: str
    group: str
    before: float
    after: float


@dataclass(frozen=True, kw_only=True)
class Account:
    decision: str
    inputs: tuple[str, ...]
    uses_group: bool
    errors: tuple[Error, ...]
    max_gap: float
    rule: dict[tuple[str, ...], float]
    """The chance of the adverse decision for each combination of the inputs' states."""
    weights: tuple[Weight, ...]
    before: Performance
    after: Performance
    unconstrained: Performance
    """The rule of least cost on the same inputs, where the risks may differ."""
    without_chance: Performance
    """The best rule that meets the constraint and leaves nothing to chance."""
    search_complete: bool
    """Whether no better rule without chance can exist."""
    needs_chance: bool
    """Whether the least cost under the constraint was reached only with chance."""
    exact: bool

    def __str__(self) -> str:
        return "\n\n".join(self._paragraphs())

    def _paragraphs(self) -> Iterator[str]:
        errors = " and ".join(map(_spoken, self.errors))
        within = f" to within {100 * self.max_gap:.3g} points" if self.max_gap else ""
        caution = "\nReading the group at decision time is unlawful in some settings."
        yield (
            f"The new rule for {self.decision} reads {', '.join(self.inputs)}.\n"
            f"It makes the groups' {errors} risks equal{within}."
            + (caution if self.uses_group else "\nIt does not read the group.")
        )
        if _useless(self.after):
            yield f"This rule is useless: {_useless(self.after)}. No other is cheaper."
        yield (
            f"Before: {self.before}.\nAfter: {self.after}.\n"
            f"Cheapest rule with no constraint: {self.unconstrained}."
        )
        yield self._chance()
        if self.weights:
            yield _listing(
                "Weight of the evidence, in points of an innocent person's risk:",
                [
                    f"{w.evidence} = {w.state} against {w.baseline}, for {w.group}: "
                    f"{100 * w.before:+.1f} before, {100 * w.after:+.1f} after"
                    for w in self.weights
                ],
            )
        yield _listing(
            f"Chance of {self.decision}, by {', '.join(self.inputs)}:",
            [f"{', '.join(cell)}: {100 * chance:.4g}%" for cell, chance in self.rule.items()],
        )
        if not self.exact:
            yield "These numbers are simulated, so the risks are equal only up to that error."

    def _chance(self) -> str:
        if not self.needs_chance:
            return "Equality needs no chance: the rule always decides like cases alike."
        best = "Best rule without chance" if self.search_complete else "Best found without chance"
        useless = _useless(self.without_chance)
        remark = f"\nThat rule is useless: {useless}." if useless else ""
        return f"Equality at the least cost needs chance.\n{best}: {self.without_chance}.{remark}"


def _listing(title: str, lines: list[str]) -> str:
    more = [f"and {len(lines) - MOST_LINES:,} more"] * (len(lines) > MOST_LINES)
    return "\n  ".join([title, *lines[:MOST_LINES], *more])


def _spoken(error: Error) -> str:
    return error.replace("_", "-")


def _useless(performance: Performance) -> str:
    if performance.adverse_rate < 1e-12:
        return "it decides against nobody"
    return "it decides against everybody" if performance.adverse_rate > 1 - 1e-12 else ""
