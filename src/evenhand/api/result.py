"""The result of an audit: its findings, and the ways to show and keep them."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from evenhand.api.origin import Origin
from evenhand.errors import OptionError
from evenhand.files import PathLike
from evenhand.report.terminal import summary
from evenhand.schema.audit import Findings
from evenhand.schema.saving import field_names, read_findings, save, to_plain

if TYPE_CHECKING:
    import polars as pl

    from evenhand.report.figures import Figure


@dataclass(frozen=True, kw_only=True, repr=False)
class Audit(Findings):
    """What an audit found, as plain data. Print it, show it in a notebook, save it or pickle it.

    Attributes
    ----------
    verdict : {"satisfied", "violated", "inconclusive"}
        With its `reason`.
    risks, gaps : tuple
        For each group and error: the `estimate`, its `standard_error`, and `low` and `high`.

    Every other field of the JSON is an attribute too; docs/reference.md lists them.

    Examples
    --------
    >>> import evenhand as eh
    >>> found = eh.audit(eh.example("biased-witness"), group="race", outcome="guilty",
    ...                  decision="convicted")
    >>> found.verdict, found.table("gaps").height
    ('violated', 2)
    """

    inputs: tuple[Path, ...] = field(default=(), compare=False)
    """The files that were read, which saving never overwrites."""
    origin: Origin | None = field(default=None, compare=False)
    """None for an audit that was loaded."""

    @staticmethod
    def of(
        findings: Findings, inputs: Iterable[PathLike] = (), origin: Origin | None = None
    ) -> "Audit":
        return Audit(
            **{name: getattr(findings, name) for name in field_names(Findings)},
            inputs=tuple(Path(path).resolve() for path in inputs),
            origin=origin,
        )

    def __getstate__(self) -> dict[str, Any]:
        """A pickle holds what the JSON does, and nobody's row."""
        state = {name: getattr(self, name) for name in field_names(Audit)}
        return state | {"origin": self.origin if self.origin and self.origin.is_plain else None}

    def __repr__(self) -> str:
        return summary(self)

    def _repr_html_(self) -> str:
        from evenhand.report.page import notebook_view

        return notebook_view(self)

    def to_dict(self) -> dict[str, Any]:
        """The findings in JSON's own types."""
        return to_plain(self)

    def to_json(self) -> str:
        """The findings as JSON text, which `load_audit` opens."""
        return json.dumps(self.to_dict(), indent=2, allow_nan=False)

    def to_html(self) -> str:
        """The report, as one page that needs nothing else."""
        from evenhand.report.page import audit_page

        return audit_page(self._in_full)

    def save(self, path: PathLike) -> None:
        """Write the report to a name that ends in .html, or the findings to one in .json."""
        save(self, path, self.inputs)

    def table(self, name: str = "risks") -> "pl.DataFrame":
        """One table as a Polars frame: risks, gaps, pairs, parts, channels, observed and others."""
        from evenhand.report.frames import frame

        found = frame(self, name)
        return frame(self._in_full, name) if found.is_empty() else found

    def figure(self, name: str = "risks") -> "Figure":
        """One figure: risks, gaps, parts, channels, sensitivity, graph, curve, strata or versus."""
        from evenhand.report.figures import figure

        found = figure(self, name, self.inputs) or figure(self._in_full, name, self.inputs)
        if found is None:
            raise OptionError(f"This audit has nothing to draw for {name!r}.")
        return found

    def influence(self) -> "pl.DataFrame":
        """The influence value of each row that was used, on each gap and each risk.

        The table is read and the models are fitted again, with the same result.

        Returns
        -------
        polars.DataFrame
            `row`, its place among the rows read, from 0; `people`, whom it stands for; and a column
            such as "false_positive gap: Black - White" for each gap and risk. The values have mean
            0 over people. Without clusters, sqrt(sum(people * value**2)) / sum(people) is the
            standard error before its small-sample corrections.
        """
        if self.origin is None:
            raise OptionError("A saved audit holds no rows. Audit the table again.")
        return self.origin.influence(self)

    @cached_property
    def _in_full(self) -> Findings:
        return self.origin.explained(self) if self.origin else self


def load_audit(path: PathLike) -> Audit:
    """Open an audit that was saved as JSON, by this version or an earlier one.

    Parameters
    ----------
    path : str or path
        What `Audit.save` or `--json` wrote.

    Returns
    -------
    Audit

    Examples
    --------
    >>> import evenhand as eh
    >>> eh.load_audit("audit.json").save("audit.html")  # doctest: +SKIP
    """
    return Audit.of(read_findings(path), inputs=[path])
