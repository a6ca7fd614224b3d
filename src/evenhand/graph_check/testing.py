"""Whether a table agrees with a graph: the independences that it implies, put to the test."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from statistics import NormalDist

import numpy as np

from evenhand.arrays import one_thread
from evenhand.errors import listed
from evenhand.graph.graph import Arrow, Graph, written
from evenhand.graph.implications import (
    MAX_CHECKED_NODES,
    Separation,
    checkable,
    implications,
    likeliest_arrow,
    without_each_arrow,
)
from evenhand.graph_check.residuals import Shapes
from evenhand.graph_check.statistics import Dependence, dependences
from evenhand.progress import track
from evenhand.schema.audit import GraphCheck, Independence
from evenhand.table import Cases, Layout, Table, load

NEGLIGIBLE = 0.1
"""An arrow is called unneeded only where its partial correlation is surely below this."""
MAX_CASES, FEWEST_CASES = 100_000, 2_000
MAX_CASES_TIMES_FITS = 3_000_000
_USUAL_WIDTH = 3  # A fit on more columns than this counts as several.

Batches = Mapping[tuple[str, tuple[str, ...], str], list[str]]


def check_graph(
    graph: Graph,
    table: Table,
    *,
    counts: str | None = None,
    weights: str | None = None,
    cluster: str | None = None,
    level: float = 0.95,
    seed: int = 0,
) -> GraphCheck:
    """Test the graph on the nodes that have a column, with a chance of 1 - level of false alarm."""
    nodes = checkable(graph, table.columns)
    implied, doubts = implications(graph, nodes), list(without_each_arrow(graph, nodes))
    found: dict[Separation, Dependence] = {}
    notes = _skipped(graph, nodes, table.columns)
    if questions := implied + doubts:
        used = {node for it in questions for node in (it.first, it.second, *it.given)}
        layout = Layout(
            covariates=tuple(sorted(used)), counts=counts, weights=weights, cluster=cluster
        )
        dataset = load(table, layout, seed)
        batches = _batches(questions, dataset.cases)
        fits = sum(max(len(given) / _USUAL_WIDTH, 1) for _, given, _ in batches)
        most = int(np.clip(MAX_CASES_TIMES_FITS / fits, FEWEST_CASES, MAX_CASES))
        cases = _drawn(dataset.cases, most, seed)
        with one_thread():
            found = _tested(cases, batches)
        if dataset.sample or len(dataset.cases) > most:
            notes.append(f"The tests used a random {cases.people.sum():,.0f} of the people.")
    independences = _corrected(implied, found, level)
    refuted = [Separation(it.first, it.second, it.given) for it in independences if it.rejected]
    missing = likeliest_arrow(graph, refuted) if refuted else None
    unneeded = (it for it in doubts if it in found and _is_negligible(found[it], level))
    return GraphCheck(
        " ".join([*_verdict(independences, missing), *notes]),
        independences,
        missing,
        tuple((it.first, it.second) for it in unneeded),
    )


def untested(graph: Graph) -> GraphCheck:
    """What a table with a column for every measured node could test."""
    nodes = checkable(graph)
    independences = _corrected(implications(graph, nodes), {}, level=1)
    among = " among the selected" if graph.selected else ""
    said = f"The graph implies {_counted(len(independences))}{among} that a table can test."
    return GraphCheck(" ".join([said, *_skipped(graph, nodes, graph.nodes)]), independences)


def _corrected(
    implied: Sequence[Separation], found: Mapping[Separation, Dependence], level: float
) -> tuple[Independence, ...]:
    """The least likely first, and those that could not be tested last."""
    tested = [it for it in implied if it in found]
    tested.sort(key=lambda it: (found[it].p_value, -found[it].strength))
    p_values = dict(zip(tested, holm([found[it].p_value for it in tested]), strict=True))
    return tuple(
        Independence(
            it.first,
            it.second,
            it.given,
            effect=found[it].effect if it in found else None,
            p_value=p_values.get(it),
            rejected=p_values.get(it, 1) < 1 - level,
        )
        for it in dict.fromkeys([*tested, *implied])
    )


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's (1979) step-down correction for the number of tests."""
    order = np.argsort(p_values)
    stepped = np.maximum.accumulate(np.sort(p_values) * np.arange(len(order), 0, -1))
    return [float(it) for it in np.minimum(stepped, 1)[np.argsort(order)]]


def _batches(questions: Sequence[Separation], cases: Cases) -> Batches:
    """The tests that share their rows and their fit. A column with blanks has rows of its own."""
    blank = {name for name in cases.columns if np.isnan(cases[name]).any()}
    batches = defaultdict(list)
    for it in questions:
        batches[it.second, it.given, it.first if it.first in blank else ""].append(it.first)
    return batches


def _drawn(cases: Cases, most: int, seed: int) -> Cases:
    """The cases with any weight, in the order of their clusters; past `most`, of random people."""
    if len(cases) > most:
        whole = cases.whole_people
        share = (
            np.random.default_rng([seed, most]).binomial(whole, most / whole.sum(dtype=float))
            / whole
        )
        cases = cases.thinned(share)
    cases = cases.take(cases.weight > 0)
    return cases if cases.cluster is None else cases.take(np.argsort(cases.cluster, kind="stable"))


def _tested(cases: Cases, batches: Batches) -> dict[Separation, Dependence]:
    shapes = {name: Shapes.of(column, cases.people) for name, column in cases.columns.items()}
    return {
        Separation(first, second, given): dependence
        for (second, given, _), firsts in track(batches.items(), "Testing the graph", len(batches))
        for first, dependence in zip(
            firsts, dependences(cases, shapes, firsts, second, given), strict=True
        )
        if dependence
    }


def _is_negligible(dependence: Dependence, level: float) -> bool:
    by_chance = -NormalDist().inv_cdf((1 - level) / (2 * dependence.comparisons))
    return dependence.largest < NEGLIGIBLE and dependence.strength < by_chance


def _verdict(independences: Sequence[Independence], missing: Arrow | None) -> Iterator[str]:
    tested = sum(it.p_value is not None for it in independences)
    if not independences:
        yield "The graph implies no independence among these columns, so they cannot test it."
    elif missing:
        rejected = sum(it.rejected for it in independences)
        yield (
            f"The data contradict the graph: they reject {rejected:,} "
            f"of {_counted(tested)} tested. The likeliest missing arrow is "
            f"{' -> '.join(map(written, missing))}, though a hidden common cause can look the same."
        )
    elif tested:
        yield (
            f"The data do not contradict the graph, on {_counted(tested)} tested. "
            "That does not prove it: other graphs may fit too."
        )
    if left := len(independences) - tested:
        yield f"Too few rows, or a column that the given ones fix, left {_counted(left)} untested."


def _counted(count: int) -> str:
    return f"{count:,} independences" if count > 1 else f"{count or 'no'} independence"


def _skipped(graph: Graph, nodes: Sequence[str], columns: Sequence[str]) -> list[str]:
    skipped = graph.measured.difference(nodes)
    reasons = {
        "for want of a column": skipped.difference(columns),
        f"past the limit of {MAX_CHECKED_NODES} nodes": skipped.intersection(columns),
    }
    return [f"Skipped {why}: {listed(sorted(names))}." for why, names in reasons.items() if names]
