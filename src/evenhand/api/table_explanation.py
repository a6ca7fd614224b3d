"""Why a table's gap is what it is: its parts, its channels, and whether the graph fits."""

from collections.abc import Mapping, Sequence

import numpy as np

from evenhand.api.answer import Answer
from evenhand.api.inquiry import Inquiry
from evenhand.errors import EvenhandError
from evenhand.estimate.channels import (
    MAX_CHANNELS,
    MOST_EXACT_CHANNELS,
    active_channels,
    estimate_channels,
)
from evenhand.estimate.parts import read_parts
from evenhand.graph.channels import find_channels
from evenhand.graph.plan import Plan
from evenhand.inference.tabulate import Piece
from evenhand.schema.audit import GraphCheck

ByOutcome = Sequence[Mapping[str, Piece]]


def gap_parts(found: Answer, reference: int, level: float) -> ByOutcome:
    parts = []
    for outcome, rates in enumerate(found.solution.rates):
        least = rates.limits(level).least_difference
        gap = rates.point - rates.point[reference]
        whole = Piece(gap, np.maximum(gap - least[:, reference], -least[reference] - gap))
        if found.plan.sceptical:
            whole = Piece(np.zeros(len(gap)), np.zeros(len(gap)))
        sums = found.solution.sums[outcome] if found.solution.sums else None
        parts.append({"unmediated": whole, **read_parts(sums, rates, reference, level)})
    return parts


def gap_channels(
    inquiry: Inquiry, plan: Plan, parts: ByOutcome, reference: int
) -> tuple[ByOutcome, tuple[str, ...]]:
    """The channels, and what a reader should know about them."""
    roles = inquiry.design.roles
    channels = find_channels(plan, together=roles.predictors if roles else ())
    gaps = [each["unmediated"] for each in parts]
    study, cautions = None, []
    if len(active := active_channels(channels)) > MAX_CHANNELS:
        pooled = [name for name in active if name != plan.question.decision][
            MOST_EXACT_CHANNELS - 2 :
        ]
        channels = find_channels(plan, together=pooled)
        cautions.append(
            f"Of {len(active)} channels, the last {len(pooled)} in causal order count as one."
        )
    count = len(active_channels(channels))
    if count > 1 and channels.chain is None:
        cautions.append(
            "The channels are not identified: a hidden cause or selection ties them together."
        )
    elif count > 1 and channels.chain and not np.isnan([gap.value for gap in gaps]).all():
        study = inquiry.study(channels.chain.variables).of_sample
        if count > MOST_EXACT_CHANNELS:
            cautions.append(
                f"With {count} channels, their shares come from a sample of the orders."
            )
    return estimate_channels(study, channels, gaps, reference, inquiry.request.level), tuple(
        cautions
    )


def check_against_data(inquiry: Inquiry) -> GraphCheck | None:
    """Roles allow every arrow, so they imply nothing that could be tested."""
    from evenhand.graph_check.testing import check_graph

    design, request = inquiry.design, inquiry.request
    if design.roles:
        return None
    try:
        return check_graph(
            design.graphs[0],
            inquiry.table,
            counts=design.counts,
            weights=design.weights,
            cluster=design.cluster,
            level=request.level,
            seed=request.seed,
        )
    except EvenhandError as error:
        # A column that only the check reads must not cost the whole audit.
        return GraphCheck(f"The graph could not be checked against the data. {error}")
