"""Whether a table agrees with a graph: the independences that it implies, put to the test."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import NormalDist

import numpy as np

from evenhand.arrays import one_thread
from evenhand.graph.graph import Graph
from evenhand.graph.implications import (
    Separation,
    checkable,
    implications,
    likeliest_arrow,
    without_each_arrow,
)
from evenhand.graph.paths import Arrow
from evenhand.graph_check.residuals import Expansion
from evenhand.graph_check.statistics import Dependence, dependences
from evenhand.progress import track
from evenhand.schema.audit import Independence
from evenhand.table import Cases, Layout, Table, load

NEGLIGIBLE = 0.1
"""An arrow is called unneeded only where its partial correlation is surely below this."""
MAX_CASES, FEWEST_CASES = 100_000, 2_000
MAX_CASES_TIMES_FITS = 3_000_000
"""The more regressions a graph needs, the smaller the sample, between the two limits above."""
_USUAL_WIDTH = 3  # A fit on more columns than this counts as several.

Batches = Mapping[tuple[str, tuple[str, ...], str], list[str]]
"""The first nodes of tests, by their second node, conditioning set and any node with blanks."""


@dataclass(frozen=True)
class GraphTests:
    independences: tuple[Independence, ...] = ()
    missing_arrow: Arrow | None = None
    """The likeliest, where some independence is rejected."""
    unneeded_arrows: tuple[Arrow, ...] = ()
    against_table: bool = True
    among_selected: bool = False
    without_column: tuple[str, ...] = ()
    past_limit: tuple[str, ...] = ()
    """These two are the measured nodes that were skipped."""
    sample: float | None = None
    """The people drawn, where the tests did not use all."""
    failure: str | None = None
    """The error that stopped the tests."""


def check_graph(
    graph: Graph, table: Table, design: Layout, level: float = 0.95, seed: int = 0
) -> GraphTests:
    """Test the graph on the nodes that have a column, at a family-wise error rate of 1 - level.

    Of `design`, only the counts, weights and cluster are read.
    """
    nodes = checkable(graph, table.columns)
    implied, if_no_arrow = implications(graph, nodes), list(without_each_arrow(graph, nodes))
    found: dict[Separation, Dependence] = {}
    sample = None
    if hypotheses := implied + if_no_arrow:
        used = sorted({node for it in hypotheses for node in (it.first, it.second, *it.given)})
        layout = Layout(counts=design.counts, weights=design.weights, cluster=design.cluster)
        dataset = load(table, replace(layout, covariates=tuple(used)), seed)
        batches = _batches(hypotheses, dataset.cases)
        fits = sum(max(len(given) / _USUAL_WIDTH, 1) for _, given, _ in batches)
        most = int(np.clip(MAX_CASES_TIMES_FITS / fits, FEWEST_CASES, MAX_CASES))
        cases = _drawn(dataset.cases, most, seed)
        with one_thread():
            found = _tested(cases, batches)
        if dataset.sample or len(dataset.cases) > most:
            sample = float(cases.people.sum())
    independences = _corrected(implied, found, level)
    refuted = [Separation(it.first, it.second, it.given) for it in independences if it.rejected]
    unneeded = (it for it in if_no_arrow if it in found and _is_negligible(found[it], level))
    return replace(
        _skipping(graph, nodes, table.columns),
        independences=independences,
        missing_arrow=likeliest_arrow(graph, refuted) if refuted else None,
        unneeded_arrows=tuple((it.first, it.second) for it in unneeded),
        sample=sample,
    )


def untested(graph: Graph) -> GraphTests:
    """What a table with a column for every measured node could test."""
    nodes = checkable(graph)
    independences = _corrected(implications(graph, nodes), {}, level=1)
    skipping = _skipping(graph, nodes, graph.nodes)
    return replace(skipping, independences=independences, against_table=False)


def _skipping(graph: Graph, nodes: Sequence[str], columns: Sequence[str]) -> GraphTests:
    skipped = graph.measured.difference(nodes)
    return GraphTests(
        among_selected=bool(graph.selected),
        without_column=tuple(sorted(skipped.difference(columns))),
        past_limit=tuple(sorted(skipped.intersection(columns))),
    )


def _corrected(
    implied: Sequence[Separation], found: Mapping[Separation, Dependence], level: float
) -> tuple[Independence, ...]:
    """The least likely first, and those that could not be tested last."""
    tested = [it for it in implied if it in found]
    tested.sort(key=lambda it: (found[it].p_value, -found[it].z_score))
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


def _batches(hypotheses: Sequence[Separation], cases: Cases) -> Batches:
    """The tests that share their rows and their fit. A column with blanks has rows of its own."""
    blank = {name for name in cases.columns if np.isnan(cases[name]).any()}
    batches = defaultdict(list)
    for it in hypotheses:
        batches[it.second, it.given, it.first if it.first in blank else ""].append(it.first)
    return batches


def _drawn(cases: Cases, most: int, seed: int) -> Cases:
    """The cases with any weight, sorted by cluster. Past `most`, a Bernoulli sample of people."""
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
    expansions = {
        name: Expansion.of(column, cases.people) for name, column in cases.columns.items()
    }
    return {
        Separation(first, second, given): dependence
        for (second, given, _), firsts in track(batches.items(), "Testing the graph", len(batches))
        for first, dependence in zip(
            firsts, dependences(cases, expansions, firsts, second, given), strict=True
        )
        if dependence
    }


def _is_negligible(dependence: Dependence, level: float) -> bool:
    critical = -NormalDist().inv_cdf((1 - level) / (2 * dependence.comparisons))
    return dependence.upper_limit < NEGLIGIBLE and dependence.z_score < critical
