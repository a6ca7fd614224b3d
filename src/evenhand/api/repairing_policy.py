"""A repaired rule that can be shown, saved, loaded and applied."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import product
from pathlib import Path
from typing import Any

from evenhand.arrays import Bools
from evenhand.errors import FileError, OptionError, TableError, listed, unknown
from evenhand.files import PathLike, check_destination, read_text, write_text
from evenhand.repairs.applying import Range, expression, ranges_of
from evenhand.report.repair import summary
from evenhand.schema.audit import ERRORS, Verdict
from evenhand.schema.policy import EVERYONE, Account, Rule
from evenhand.schema.saving import check_format, plain
from evenhand.spec.audit import read_options
from evenhand.table import ReadOptions, Table, decide, open_table, with_column, write_with_column

FORMAT = 1
MAX_POLICY_CHARACTERS = 4_000_000
COLUMN = "adverse"


@dataclass(frozen=True)
class Reading:
    """What the values meant when the rule was fitted. A code for a blank must stay one."""

    blanks: tuple[str, ...]
    categorical: tuple[str, ...]
    ignore_case: bool
    ranges: dict[str, Range] = field(default_factory=dict)
    """The least and greatest value of each number. Policies saved by 0.1.0 have none."""

    @staticmethod
    def of(options: ReadOptions, rule: Rule, table: Table) -> "Reading":
        labels = tuple(name for name in options.categorical if name in (*rule.group, *rule.inputs))
        ranges = ranges_of(rule, table)
        return Reading(options.blanks, labels, bool(options.ignore_case), ranges)


@dataclass(frozen=True, kw_only=True)
class Saved:
    """A policy's JSON, field for field."""

    __pydantic_config__ = {"extra": "forbid", "strict": True, "allow_inf_nan": False}  # noqa: RUF012

    format: int = FORMAT
    rule: Rule
    reading: Reading
    account: Account


@dataclass(frozen=True, kw_only=True, repr=False)
class Policy(Saved):
    """A rule, with the account of how it did on rows that it was not fitted on."""

    inputs: tuple[Path, ...] = field(default=(), compare=False)
    """The files that were read, which saving never overwrites."""

    @property
    def verdict(self) -> Verdict:
        """That of the check on held-out rows."""
        return self.account.after.verdict

    @property
    def uses_group(self) -> bool:
        return bool(self.rule.group)

    @property
    def columns(self) -> tuple[str, ...]:
        """All that a table needs in order to be decided."""
        return (*self.rule.group, *self.rule.inputs)

    def decide(self, source: object, **reading: object) -> Bools:
        """For each row of a file or frame, in order, whether the decision is adverse."""
        table = self._open(source, reading)
        if table.query(self.columns).implementation.is_spark_like():
            raise TableError("Spark's rows have no order. Use `apply`, which adds a column there.")
        return decide(table, expression(self.rule, table, self.reading.ranges))

    def apply(self, source: object, column: str = COLUMN, **reading: object) -> Any:
        """The same kind of frame with the decisions added. A lazy one stays in its engine."""
        table = self._open(source, reading)
        return with_column(table, column, expression(self.rule, table, self.reading.ranges))

    def write(
        self, source: object, path: PathLike, column: str = COLUMN, **reading: object
    ) -> None:
        """Write a table's rows and columns to a file, with the decisions added."""
        table = self._open(source, reading)
        check_destination(path, [*table.paths, *self.inputs])
        write_with_column(
            table, column, expression(self.rule, table, self.reading.ranges), path, self.inputs
        )

    def to_dict(self) -> dict[str, Any]:
        return {name: plain(getattr(self, name)) for name in Saved.__dataclass_fields__}

    def to_json(self) -> str:
        return json.dumps(self.to_dict(), indent=2, allow_nan=False, ensure_ascii=False)

    def to_html(self) -> str:
        """The report, as one page that needs nothing else."""
        from evenhand.report.repair_page import repair_page

        return repair_page(self.rule, self.account)

    def save(self, path: PathLike) -> None:
        """Write the policy to a name that ends in .json, or its report to one in .html."""
        writers = {".json": self.to_json, ".html": self.to_html, ".htm": self.to_html}
        write = writers.get(Path(path).suffix.lower())
        if write is None:
            raise OptionError(f"Cannot tell what to write to {path}. End it in .json or .html.")
        write_text(path, write() + "\n", self.inputs)

    def __repr__(self) -> str:
        return summary(self.rule, self.account)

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
    """Open a policy that was saved as JSON."""
    from pydantic import TypeAdapter, ValidationError

    def refusal(cause: object) -> FileError:
        return FileError(
            f"{path} is not a whole policy ({cause}). Give the JSON that `evenhand repair` "
            "or `Policy.save` wrote."
        )

    text = read_text(path, MAX_POLICY_CHARACTERS)
    try:
        found = json.loads(text, object_pairs_hook=_without_repeats)
    except (ValueError, RecursionError) as error:
        raise refusal(f"its JSON is faulty: {error}") from None
    check_format(found, FORMAT, path, refusal)
    try:
        saved = TypeAdapter(Saved).validate_json(text)
    except ValidationError as error:
        first = error.errors()[0]
        raise refusal(f"{'.'.join(map(str, first['loc']))}: {first['msg'].lower()}") from None
    if not _is_whole(saved.rule, saved.account):
        raise refusal("its rule, groups and risks do not fit together")
    return Policy(**vars(saved), inputs=(Path(path).resolve(),))


def _without_repeats(pairs: list[tuple[str, object]]) -> dict[str, object]:
    if len(found := dict(pairs)) < len(pairs):
        raise ValueError("a name is given twice")
    return found


def _is_whole(rule: Rule, account: Account) -> bool:
    lines = set(product(account.groups, ERRORS))
    return (
        bool(account.groups and account.aim.errors and account.standard.errors)
        and all(
            each.inputs
            and each.group == rule.group
            and all(each.points.values())
            and set(each.thresholds) == (set(account.groups) if rule.group else {EVERYONE})
            for each in (rule, account.checked)
        )
        and all(
            {(risk.group, risk.error) for risk in each.risks} == lines
            and set(each.verdicts) == set(ERRORS)
            for each in (account.before, account.after)
        )
    )
