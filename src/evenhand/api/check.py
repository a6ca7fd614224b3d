"""`evenhand.check`."""

import json
from dataclasses import dataclass
from html import escape
from typing import Any, Literal, Never

from evenhand.audits.check import check as analyse
from evenhand.errors import OptionError
from evenhand.report.check import CheckFindings, check_summary, worded_check
from evenhand.schema.saving import plain
from evenhand.spec.audit import AuditSpec, check_names
from evenhand.spec.values import Names

_WITHOUT_A_TABLE = {"graph", "group", "outcome", "decision", "level", "seed"}


@dataclass(frozen=True, kw_only=True, repr=False)
class Check(CheckFindings):
    """What `check` found. Print it, show it in a notebook, or take it as JSON."""

    def __repr__(self) -> str:
        return check_summary(self)

    def _repr_html_(self) -> str:
        from evenhand.graph.drawing import draw

        return f"<div>{draw(self.graph).svg}<pre>{escape(repr(self))}</pre></div>"

    def to_dict(self) -> dict[str, Any]:
        """The findings in JSON's own types."""
        return dict(plain(self))

    def to_json(self) -> str:
        """The findings as JSON text."""
        return json.dumps(self.to_dict(), indent=2, allow_nan=False)


def check(
    graph: object,
    table: object = None,
    *,
    group: Names | None = None,
    outcome: str | None = None,
    decision: str | None = None,
    where: Names | None = None,
    counts: str | None = None,
    weights: str | None = None,
    cluster: str | None = None,
    level: float | None = None,
    seed: int | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    decimal: Literal[".", ","] | None = None,
    blanks: object = None,
    categorical: Names | None = None,
    ignore_case: bool | None = None,
    **mistyped: Never,
) -> Check:
    """Say what a graph implies and, given a table, test that.

    Parameters
    ----------
    graph : str, path, Graph or networkx graph
        What causes what, such as "a -> b; b -> c".
    table : path or dataframe, optional
        Records to test the graph's conditional independences against.
    group, outcome, decision : str
        With these, also say whether the risk is identified, and which columns an audit needs.
    where, counts, weights, cluster
        As for `audit`.
    level : float, default 0.95
        A true graph is rejected with a probability of at most 1 - level.
    seed : int, default 0
        For the sample of a very large table.
    encoding, sheet, decimal, blanks, categorical, ignore_case
        How to read the table, as for `audit`.

    Returns
    -------
    Check
        The `graph_check`, the `identification` and the `columns` to collect.

    Examples
    --------
    >>> import evenhand as eh
    >>> eh.check("race -> witness; guilty -> witness -> convicted",
    ...          group="race", outcome="guilty", decision="convicted").columns
    ('race', 'guilty', 'convicted')
    """
    options = dict(locals())
    del options["table"], options["mistyped"]
    check_names(mistyped, options)
    spec = AuditSpec.of(table, options | {"graph": [graph]})
    if table is None and (idle := spec.changed().keys() - _WITHOUT_A_TABLE):
        raise OptionError(f"`{min(idle)}` describes a table, but no table was given.")
    return Check(**vars(worded_check(analyse(spec))))
