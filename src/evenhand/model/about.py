"""What a model says about itself, beside its mathematics."""

from dataclasses import dataclass, field

from evenhand.graph.paths import Arrow


@dataclass(frozen=True, kw_only=True)
class DefaultQuestion:
    """The audit that the model's author had in mind, in the audit's own keywords."""

    group: str
    outcome: str
    decision: str
    reference: str | None = None
    innocent: str | None = None
    selected: dict[str, str] = field(default_factory=dict)
    objectionable: tuple[Arrow, ...] | None = None


@dataclass(frozen=True, kw_only=True)
class About:
    title: str | None = None
    section: str | None = None
    """Where the paper discusses it."""
    story: str | None = None
    question: DefaultQuestion | None = None
