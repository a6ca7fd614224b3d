"""What a user can get wrong. A message says what arrived, what is allowed and what to do."""

import difflib
from collections.abc import Iterable


class EvenhandError(Exception):
    """The root of every error that Evenhand raises on purpose."""


class OptionError(EvenhandError):
    """An option is missing, malformed or at odds with another."""


class SystemCallError(OptionError):
    """The user's own model or function failed, or gave something other than scores."""


class FileError(EvenhandError):
    """A file cannot be read or written."""


class TableError(EvenhandError):
    """A table cannot be used as it stands."""


class GraphError(EvenhandError):
    """A causal graph is malformed or does not fit the question."""


class ModelError(EvenhandError):
    """A causal model is malformed or does not fit the question."""


class RepairError(EvenhandError):
    """No rule can be found, or a policy cannot be applied."""


class LimitError(EvenhandError):
    """The input is past one of the stated limits."""


class MissingExtraError(EvenhandError):
    """An optional dependency is not installed."""

    def __init__(self, job: str, extra: str) -> None:
        super().__init__(
            f"{job} needs Evenhand's '{extra}' extra. "
            f'In its source folder, run: pip install ".[{extra}]"'
        )


def listed(items: Iterable[object], most: int = 8) -> str:
    """Quote the first few items for a message."""
    everything = list(items)
    shown = ", ".join(repr(item)[:60] for item in everything[:most])
    return shown + (f" and {len(everything) - most:,} more" if len(everything) > most else "")


def nearest(name: str, known: Iterable[str], cutoff: float = 0.0) -> str | None:
    """The known name most like `name`, ignoring case."""
    folded = {candidate.casefold(): candidate for candidate in known}
    matches = difflib.get_close_matches(name[:200].casefold(), folded, n=1, cutoff=cutoff)
    return folded[matches[0]] if matches else None


def unknown(kind: str, name: str, known: Iterable[str]) -> str:
    """The sentence for a column, node, state or group that is not there."""
    choices = list(known)
    match = nearest(name, choices, cutoff=0.5)
    hint = f"Did you mean {match!r}?" if match else f"Choose from {listed(choices, 12)}."
    return f"There is no {kind} {listed([name])}. {hint}"
