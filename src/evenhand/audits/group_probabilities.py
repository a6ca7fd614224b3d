"""A table whose groups are known only by their probabilities, read as one with stand-ins."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from evenhand.arrays import Floats, Ints
from evenhand.condition import match_label
from evenhand.errors import LimitError, OptionError, TableError, listed
from evenhand.estimate.measurement import proxies
from evenhand.inference.influence import InfluenceSums
from evenhand.spec.audit import AuditSpec
from evenhand.table import GROUP, OUTCOME, Cases, Column, Dataset, Layout, Sample, Table, load
from evenhand.table.groups import OTHERS

GROUP_NODE = "group"
"""The group has no column, so a graph and the report call it this."""
MOST_GROUPS = 12
"""The sums that the stand-ins need grow with the fourth power of this."""
ROUNDING = 0.005
"""By how much each probability may be off, where a file holds two decimals."""


@dataclass(frozen=True)
class _Reader:
    """Holds no data, so that it can travel to where the rows are."""

    columns: tuple[str, ...]
    area: str | None

    def used(self, cases: Cases) -> Cases:
        return cases.take(cases.complete(self.columns))

    def probabilities(self, cases: Cases) -> Floats:
        """Shape (columns + 1, cases). The last row is what the columns leave, rounding apart."""
        own = np.array([cases[name] for name in self.columns])
        for name, values in zip(self.columns, own, strict=True):
            if len(wrong := values[(values < 0) | (values > 1)]):
                hint = " If it is in per cent, divide it by 100." if 1 < wrong.max() <= 100 else ""
                raise TableError(
                    f"{name!r} holds {wrong.max():g}, but a probability lies from 0 to 1.{hint}"
                )
        total, slack = own.sum(axis=0), ROUNDING * len(own) + 1e-9
        if (total > 1 + slack).any():
            raise TableError(
                f"{listed(self.columns)} add up to {total.max():.3g} in some row, but one "
                "person's probabilities add up to 1 at most. Give one column for each group."
            )
        rest = (1 - total) * (total < 1 - slack)
        return np.asarray(np.vstack([own, rest]) / (total + rest))

    def areas(self, cases: Cases) -> Ints:
        """A key for each case's area. Those without one share a key."""
        values = cases[self.area] if self.area else np.zeros(len(cases))
        return (np.nan_to_num(values, nan=np.inf, posinf=np.inf) + 0.0).view(np.int64)

    def sums(self, cases: Cases) -> "_Sums":
        used = self.used(cases)
        outcome = used[OUTCOME] if OUTCOME in used.columns else np.zeros(len(used))
        b, people = self.probabilities(used), used.people
        areas = [proxies.area_sums(b, self.areas(used), used)] if len(used) else []
        return _Sums(areas, b @ people, float(people[np.isnan(outcome)].sum()))


@dataclass(frozen=True)
class _Sums:
    areas: list[InfluenceSums]
    """One, or none if no row has its probabilities."""
    people: Floats
    blank_outcome: float

    def __add__(self, other: "_Sums") -> "_Sums":
        areas = self.areas + other.areas
        areas = [areas[0] + areas[1]] if areas[1:] else areas
        return _Sums(areas, self.people + other.people, self.blank_outcome + other.blank_outcome)


def with_group_node(spec: AuditSpec) -> AuditSpec:
    if any(GROUP_NODE not in graph.nodes for graph in spec.graphs):
        raise OptionError(f"With `group_probabilities`, call the group's node {GROUP_NODE!r}.")
    return replace(spec, group=(GROUP_NODE,))


def load_with_stand_ins(table: Table, layout: Layout, spec: AuditSpec) -> Dataset:
    """`GROUP` then names the groups, and is 0 for everyone. A row with a blank is left out."""
    columns = _checked(spec.group_probabilities or {})
    reader = _Reader(tuple(columns.values()), spec.area)
    read = tuple(dict.fromkeys([*layout.covariates, *reader.columns, *filter(None, [spec.area])]))
    dataset = load(table, replace(layout, group=(), groups=None, covariates=read), spec.seed)
    for name in reader.columns:
        if levels := dataset.cases.columns[name].levels:
            raise TableError(f"{name!r} holds {listed(levels, 3)}, not probabilities from 0 to 1.")
    sums = dataset.sample.scan(reader.sums) if dataset.sample else reader.sums(dataset.cases)
    if not sums.areas:
        raise TableError(f"No row can be used: each is blank in one of {listed(reader.columns)}.")
    labels, people = [*columns, OTHERS], sums.people
    compared = _compared(columns, people, spec)
    order = [*compared, *(it for it in np.flatnonzero(people).tolist() if it not in compared)]
    levels, stand_ins = tuple(labels[it] for it in order), proxies.StandIns.fit(sums.areas[0])
    spare, adjusts_for_area = set(read) - set(layout.covariates), spec.area in layout.covariates

    # This travels to the rows, so it must not refer to `spec`, which holds the table.
    def changed(cases: Cases) -> Cases:
        cases = reader.used(cases)
        b = reader.probabilities(cases)
        # With stand-ins of 0 every rate rests on nobody, and so is unknown.
        values = stand_ins(b, reader.areas(cases)) if stand_ins else 0 * b
        kept = {key: it for key, it in cases.columns.items() if key not in spare}
        kept |= {GROUP: Column(np.zeros(len(cases)), levels)}
        kept |= proxies.numbered(proxies.STAND_IN, values[order])
        if stand_ins and adjusts_for_area:
            # Rounding keeps the order of summation from moving an area across a bin's edge.
            pi = stand_ins.make_up(reader.areas(cases))[order[1:]].round(9)
            kept |= proxies.numbered(proxies.make_up_of(str(reader.area)), pi)
        if not (stand_ins and reader.area):
            kept |= proxies.numbered(proxies.PROBABILITY, b[order])
        return replace(cases, columns=kept)

    sample, complete = dataset.sample, dataset.cases.complete(reader.columns)
    if sample:
        scan = sample.scan
        sample = Sample(
            sample.kept[complete], lambda measure: scan(lambda it: measure(changed(it)))
        )
    groups = levels[: len(compared)]
    return replace(
        _tallied(dataset, reader, sums, spare, layout),
        cases=changed(dataset.cases),
        sample=sample,
        groups=groups,
        group_parts=tuple((label,) for label in groups),
        group_people=people[compared],
    )


def _checked(columns: Mapping[str, str]) -> Mapping[str, str]:
    if len(columns) > MOST_GROUPS:
        raise LimitError(f"`group_probabilities` may name {MOST_GROUPS} groups at most.")
    if len(set(columns.values())) < max(len(columns), 2):
        raise OptionError("`group_probabilities` needs two or more groups, each with its column.")
    return columns


def _compared(columns: Mapping[str, str], people: Floats, spec: AuditSpec) -> list[int]:
    """The places of the compared groups among the columns, largest first."""
    labels = list(columns)
    chosen = {labels.index(match_label(it, labels)) for it in spec.groups or labels}
    if len(chosen) < 2:
        raise OptionError("`groups` needs two or more groups for a comparison.")
    if empty := [columns[labels[it]] for it in sorted(chosen) if not people[it]]:
        raise TableError(f"{listed(empty)} is 0 in every row. Leave that group out.")
    return sorted(chosen, key=lambda it: (-float(f"{people[it]:.12g}"), labels[it]))


def _tallied(
    dataset: Dataset, reader: _Reader, sums: _Sums, spare: set[str], layout: Layout
) -> Dataset:
    """With the rows that lack a probability counted as lacking a group."""
    tally, people = dataset.tally, float(sums.people.sum())
    tally = replace(
        tally, blank_shares={k: it for k, it in tally.blank_shares.items() if k not in spare}
    )
    if not any(dataset.tally.blank_shares[name] for name in reader.columns):
        return replace(dataset, tally=tally)
    lost, blank_outcome = round(tally.people - people), round(sums.blank_outcome)
    if layout.counts:
        rows = dataset.rows()[1]
        used = reader.used(rows)
        lost = len(rows) - len(used)
        blank_outcome = int(np.isnan(used[OUTCOME]).sum()) if blank_outcome else 0
    tally = replace(
        tally,
        used=tally.used - lost,
        blank_group=lost,
        blank_outcome=blank_outcome,
        people=people,
        people_without_group=tally.people - people,
    )
    return replace(dataset, tally=tally)
