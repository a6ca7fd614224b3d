"""The result of an audit: its findings, and the ways to show and keep them."""

import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from evenhand.errors import OptionError
from evenhand.files import PathLike, check_destination, write_text
from evenhand.report.terminal import summary
from evenhand.schema.audit import Findings
from evenhand.schema.saving import field_names, read_findings, to_plain

if TYPE_CHECKING:
    import polars as pl

    from evenhand.report.figures import Figure


@dataclass(frozen=True, kw_only=True, repr=False)
class Audit(Findings):
    """What an audit found. Print it, show it in a notebook, or save it as a report or as JSON."""

    inputs: tuple[Path, ...] = field(default=(), compare=False)
    """The files that were read, which saving never overwrites."""
    explained: Callable[[], Findings] | None = field(default=None, compare=False)
    """Computes the same findings with the costly explanations filled in."""

    @staticmethod
    def of(
        findings: Findings,
        inputs: Iterable[PathLike] = (),
        explained: Callable[[], Findings] | None = None,
    ) -> "Audit":
        return Audit(
            **{name: getattr(findings, name) for name in field_names(Findings)},
            inputs=tuple(Path(path).resolve() for path in inputs),
            explained=explained,
        )

    def __repr__(self) -> str:
        return summary(self)

    def _repr_html_(self) -> str:
        from evenhand.report.page import notebook_view

        return notebook_view(self)

    def to_dict(self) -> dict[str, Any]:
        """The findings in JSON's own types."""
        return to_plain(self)

    def to_json(self) -> str:
        return json.dumps(self.to_dict(), indent=2, allow_nan=False)

    def to_html(self) -> str:
        """The report, as one page that needs nothing else."""
        from evenhand.report.page import audit_page

        return audit_page(self._in_full)

    def save(self, path: PathLike) -> None:
        """Write the report to a name that ends in .html, or the findings to one in .json."""
        writers = {".html": self.to_html, ".htm": self.to_html, ".json": self.to_json}
        write = writers.get(Path(path).suffix.lower())
        if write is None:
            raise OptionError(f"Cannot tell what to write to {path}. End it in .html or .json.")
        check_destination(path, self.inputs)
        write_text(path, write() + "\n", self.inputs)

    def table(self, name: str = "risks") -> "pl.DataFrame":
        """One table as a Polars frame: risks, gaps, pairs, parts, channels, observed and others."""
        from evenhand.report.frames import frame

        found = frame(self, name)
        return frame(self._in_full, name) if found.is_empty() else found

    def figure(self, name: str = "risks") -> "Figure":
        """One figure of the report: risks, gaps, parts, channels, sensitivity or graph."""
        from evenhand.report.figures import figure

        found = figure(self, name, self.inputs) or figure(self._in_full, name, self.inputs)
        if found is None:
            raise OptionError(f"This audit has nothing to draw for {name!r}.")
        return found

    @cached_property
    def _in_full(self) -> Findings:
        return self.explained() if self.explained else self


def load_audit(path: PathLike) -> Audit:
    """Open an audit that was saved as JSON."""
    return Audit.of(read_findings(path), inputs=[path])
