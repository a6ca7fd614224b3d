"""A repaired rule that can be shown, saved, loaded and applied."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import narwhals as nw

from evenhand.arrays import Bools
from evenhand.errors import TableError, listed, unknown
from evenhand.files import PathLike, check_destination
from evenhand.repairs.applying import expression
from evenhand.report.repair.terminal import summary
from evenhand.schema.audit import Verdict
from evenhand.schema.policy import SavedPolicy
from evenhand.schema.saving import read_policy, save, to_plain
from evenhand.spec.audit import read_options
from evenhand.table import Table, decide, open_table, with_column, write_with_column

COLUMN = "adverse"


@dataclass(frozen=True, kw_only=True, repr=False)
class Policy(SavedPolicy):
    """A repaired rule and its account, as plain data. Print it, apply it, save it or pickle it.

    `evenhand.repair` and `evenhand.load_policy` make one.

    Attributes
    ----------
    rule : Rule
        The `weights` of numbers, the `points` of labels, and the `thresholds` on their sum.
    account : TableAccount
        Any `warnings`, the risks, verdict and cost `before` and `after`, the `cross_check`, and the
        `changes` in each group.
    verdict : {"satisfied", "violated", "inconclusive"}
    uses_group : bool
    columns : tuple of str

    Examples
    --------
    >>> import evenhand as eh, numpy as np, polars as pl
    >>> random = np.random.default_rng(0)
    >>> sex, ill = random.integers(2, size=(2, 4000))
    >>> test = 2 * ill + sex + random.normal(size=4000)
    >>> table = pl.DataFrame({"sex": sex, "ill": ill, "test": test})
    >>> policy = eh.repair(table, group="sex", outcome="ill", score="test",
    ...                    evidence="diagnostic", use_group=True)
    >>> policy.columns
    ('sex', 'test')
    >>> policy.decide(pl.DataFrame({"sex": [0, 1], "test": [1.5, 1.5]}))
    array([ True, False])
    """

    inputs: tuple[Path, ...] = field(default=(), compare=False)
    """The files that were read, which saving never overwrites."""

    @staticmethod
    def of(saved: SavedPolicy, inputs: Iterable[PathLike]) -> "Policy":
        return Policy(**vars(saved), inputs=tuple(Path(path).resolve() for path in inputs))

    @property
    def verdict(self) -> Verdict:
        """Whether the rule was shown to make the risks equal, within the tolerance."""
        return self.account.after.verdict

    @property
    def uses_group(self) -> bool:
        """Whether the rule reads the group at decision time."""
        return bool(self.rule.group)

    @property
    def columns(self) -> tuple[str, ...]:
        """All that a table needs in order to be decided."""
        return (*self.rule.group, *self.rule.inputs)

    def decide(self, source: object, **reading: object) -> Bools:
        """Decide each row of a table.

        Parameters
        ----------
        source : path or dataframe
            With the policy's `columns`. For Spark, whose rows have no order, use `apply`.
        **reading
            `encoding`, `sheet`, `decimal`, `blanks`, `categorical` or `ignore_case`, as in `audit`.

        Returns
        -------
        ndarray of bool, shape (rows,)
            True where the decision is adverse, in the order of the rows.

        Raises
        ------
        EvenhandError
            Naming any row with a blank, an unseen label, or a number far outside those fitted on.

        Examples
        --------
        >>> policy.decide("patients.csv").mean()  # doctest: +SKIP
        """
        table = self._open(source, reading)
        if table.query(self.columns).implementation.is_spark_like():
            raise TableError("Spark's rows have no order. Use `apply`, which adds a column there.")
        return decide(table, self._expression(table))

    def apply(self, source: object, column: str = COLUMN, **reading: object) -> Any:
        """Add the decisions to a table.

        Parameters
        ----------
        source : path or dataframe
            With the policy's `columns`.
        column : str, default "adverse"
            The name of the new column.
        **reading
            As in `decide`.

        Returns
        -------
        dataframe
            Of the same kind as `source`. A lazy one stays in its engine.

        Examples
        --------
        >>> policy.apply(patients, column="flagged")  # doctest: +SKIP
        """
        table = self._open(source, reading)
        return with_column(table, column, self._expression(table))

    def write(
        self, source: object, path: PathLike, column: str = COLUMN, **reading: object
    ) -> None:
        """Write a table's rows and columns to a file, with the decisions added.

        Parameters
        ----------
        source : path or dataframe
            With the policy's `columns`.
        path : str or path
            Ends in .csv, .tsv, .parquet or .jsonl. An input is never overwritten.
        column : str, default "adverse"
            The name of the new column.
        **reading
            As in `decide`.

        Examples
        --------
        >>> policy.write("patients.csv", "decided.csv")  # doctest: +SKIP
        """
        table = self._open(source, reading)
        check_destination(path, [*table.paths, *self.inputs])
        write_with_column(table, column, self._expression(table), path, self.inputs)

    def to_dict(self) -> dict[str, Any]:
        """The rule and its account in JSON's own types."""
        return to_plain(self, SavedPolicy)

    def to_json(self) -> str:
        """The rule and its account as JSON text, which `load_policy` opens."""
        return json.dumps(self.to_dict(), indent=2, allow_nan=False, ensure_ascii=False)

    def to_html(self) -> str:
        """The report, as one page that needs nothing else."""
        from evenhand.report.repair.page import repair_page

        return repair_page(self.rule, self.account)

    def save(self, path: PathLike) -> None:
        """Write the policy, or its report.

        Parameters
        ----------
        path : str or path
            Ends in .json for the policy, or in .html for the report. An input is never overwritten.

        Examples
        --------
        >>> policy.save("policy.json")  # doctest: +SKIP
        """
        save(self, path, self.inputs)

    def __repr__(self) -> str:
        return summary(self.rule, self.account)

    def _expression(self, table: Table) -> nw.Expr:
        return expression(self.rule, table, self.reading.ranges)

    def _open(self, source: object, reading: Mapping[str, object]) -> Table:
        given, own = read_options(reading), self.reading
        options = replace(
            given,
            blanks=own.blanks + given.blanks,
            categorical=own.categorical + given.categorical,
            ignore_case=own.ignore_case or given.ignore_case,
        )
        table = open_table(source, options)
        for name in self.columns:
            if name not in table.columns:
                raise TableError(
                    f"The policy reads {listed(self.columns)}. "
                    + unknown("column", name, table.columns)
                )
        return table


def load_policy(path: PathLike) -> Policy:
    """Open a policy that was saved as JSON, by this version or an earlier one.

    Parameters
    ----------
    path : str or path
        What `Policy.save` or `evenhand repair --out` wrote.

    Returns
    -------
    Policy

    Examples
    --------
    >>> import evenhand as eh
    >>> eh.load_policy("policy.json").decide("patients.csv")  # doctest: +SKIP
    """
    return Policy.of(read_policy(path), [path])
