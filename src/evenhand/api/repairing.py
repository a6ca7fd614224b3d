"""`evenhand.repair`: one call for tables and models."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Literal, TypedDict, Unpack, overload

import numpy
import polars

import evenhand
from evenhand.api.policy import Policy
from evenhand.progress import working
from evenhand.repairs.table.run import repair_table
from evenhand.repairs.table.setup import Setup
from evenhand.report.repair.record import worded
from evenhand.schema.audit import Provenance
from evenhand.spec.repair import RepairSpec
from evenhand.spec.values import Names

if TYPE_CHECKING:
    from evenhand.api.repaired_model import RepairedModel

MOST_ROWS_FINGERPRINTED = 500_000
"""Hashing a larger file can take longer than its repair."""


class _Options(TypedDict, total=False):
    features: Names | None
    error: Literal["false_positive", "false_negative", "both"] | None
    false_positive_cost: float
    false_negative_cost: float
    max_gap: float
    groups: Iterable[object] | None
    seed: int | None


class _TableOptions(_Options, total=False):
    outcome: str | None
    decision: str | None
    adverse: Literal["high", "low"] | None
    where: Names | None
    graph: object
    evidence: Literal["diagnostic", "predictive"] | None
    confounders: Names | None
    predictors: Names | None
    target_risk: float | None
    never_raise: bool
    signs: Mapping[str, Literal["+", "-"]] | None
    labels: Mapping[str, str] | None
    min_group_size: int | None
    held_out: float | None
    counts: str | None
    weights: str | None
    cluster: str | None
    verified_by: Names | None
    blank_as_level: Names | None
    tolerance: float | None
    ratio_tolerance: float | None
    level: float | None
    learner: object
    encoding: str | None
    sheet: str | None
    decimal: Literal[".", ","] | None
    blanks: object
    categorical: Names | None
    ignore_case: bool | None


class _ModelOptions(_Options, total=False):
    selected: Mapping[str, str] | None
    innocent: str | None
    allow_chance: bool | None


@overload
def repair(
    source: object, *, group: Names, use_group: bool, score: str, **options: Unpack[_TableOptions]
) -> Policy: ...
@overload
def repair(
    source: object,
    *,
    group: Names,
    use_group: bool,
    outcome: str,
    decision: str,
    **options: Unpack[_ModelOptions],
) -> "RepairedModel": ...
def repair(
    source: object,
    *,
    group: Names,
    use_group: bool | None = None,
    score: str | None = None,
    outcome: str | None = None,
    decision: str | None = None,
    features: Names | None = None,
    signs: Mapping[str, Literal["+", "-"]] | None = None,
    adverse: Literal["high", "low"] | None = None,
    where: Names | None = None,
    graph: object = None,
    evidence: Literal["diagnostic", "predictive"] | None = None,
    confounders: Names | None = None,
    predictors: Names | None = None,
    error: Literal["false_positive", "false_negative", "both"] | None = None,
    false_positive_cost: float = 1.0,
    false_negative_cost: float = 1.0,
    target_risk: float | None = None,
    max_gap: float = 0.0,
    never_raise: bool = False,
    held_out: float | None = None,
    groups: Iterable[object] | None = None,
    counts: str | None = None,
    weights: str | None = None,
    cluster: str | None = None,
    verified_by: Names | None = None,
    blank_as_level: Names | None = None,
    tolerance: float | None = None,
    ratio_tolerance: float | None = None,
    level: float | None = None,
    labels: Mapping[str, str] | None = None,
    min_group_size: int | None = None,
    seed: int | None = None,
    learner: object = None,
    selected: Mapping[str, str] | None = None,
    innocent: str | None = None,
    allow_chance: bool | None = None,
    **reading: object,
) -> "Policy | RepairedModel":
    """Find the rule of least cost under which P(decision | do(group), do(outcome)) is equal.

    The causes are stated as for `audit`: by roles (`evidence`, with any `confounders` and
    `predictors`) or by a `graph`. An option that would have no effect is refused.

    Parameters
    ----------
    source : path, dataframe or Model
        A table with a score, or a model or its file.
    group : str or list of str
        The protected attribute. Several intersect.
    use_group : bool
        Whether the rule may read the group, which is unlawful in some settings, so there is no
        default. On a table, True gives each group its own threshold on the score, and False gives
        one threshold on a weighted sum of the score and the `features`.
    score : str
        For a table: the column of numbers that the rule cuts.
    outcome : str
        The fact that would make the adverse decision right. A forecast with a `target_risk` needs
        none.
    decision : str
        Today's decision, which the rule is compared with. For a table it defaults to the cheapest
        single threshold. For a model it is the node that is replaced.
    features : str or list of str
        What else a rule without the group may read: at most 12 columns. For a model, the nodes
        that the rule reads, by default those that the decision read before.
    signs : dict
        For features of numbers, or of yes and no: "+" if more of it may only push toward the
        adverse decision, and "-" if only away, as in `{"late_payments": "+"}`.
    adverse : {"high", "low"}, default "high"
        The adverse end of the score.
    where, graph, evidence, confounders, predictors
        As in `audit`. With roles, each feature must be a confounder or a predictor too.
    error : {"false_positive", "false_negative", "both"}
        The risk to make equal: by default the first for a table, and both for a model.
    false_positive_cost, false_negative_cost : float, default 1
        What each error costs.
    target_risk : float
        The risk to give every group, in place of the cheapest one.
    max_gap : float, default 0
        The gap to allow. 0 asks for risks as nearly equal as a useful rule can make them.
    never_raise : bool, default False
        Let no group's risk of that error be higher than before.
    held_out : float, default 0.2
        The share of people that the check sets aside at a time. Everybody has a turn.
    seed : int, default 0
        Shares people out for the check. A table's rule does not depend on it.
    labels, min_group_size, blank_as_level
        As in `audit`.
    groups, counts, weights, cluster, verified_by, tolerance, ratio_tolerance, level, learner
        As in `audit`.
    selected, innocent
        For a model, as in `audit`.
    allow_chance : bool, default True
        For a model: whether the rule may be randomized. A table's never is.
    **reading
        `encoding`, `sheet`, `decimal`, `blanks`, `categorical` or `ignore_case`, as in `audit`.

    Returns
    -------
    Policy or Model
        For a table, a `Policy` that can `decide` new rows. For a model, the same model with a new
        table for its decision. Either has an `account`, which printing it puts into words.

    Raises
    ------
    EvenhandError
        For input that cannot be used, or where no rule can be shown to make the risks equal.

    Examples
    --------
    >>> import evenhand as eh, numpy as np, polars as pl
    >>> random = np.random.default_rng(0)
    >>> sex, ill = random.integers(2, size=(2, 4000))
    >>> test = 2 * ill + sex + random.normal(size=4000)
    >>> policy = eh.repair(pl.DataFrame({"sex": sex, "ill": ill, "test": test}), group="sex",
    ...                    outcome="ill", score="test", evidence="diagnostic", use_group=True)
    >>> policy.account.before.verdict, policy.rule.thresholds["1"] > policy.rule.thresholds["0"]
    ('violated', True)

    >>> court = dict(group="race", outcome="guilty", decision="convicted")
    >>> repaired = eh.repair(eh.example("biased-witness"), **court, use_group=True)
    >>> eh.audit(repaired, **court).verdict
    'satisfied'
    """
    options = dict(locals())
    options |= options.pop("reading")
    spec = RepairSpec.of(options.pop("source"), options)
    return _of_model(spec) if spec.audit.is_model else _of_table(spec)


@working("Repairing")
def _of_table(spec: RepairSpec) -> Policy:
    setup = Setup.of(spec)
    table = setup.audit.table
    provenance = Provenance(
        spec.command_line(table.name if table.paths else "TABLE"),
        spec.audit.seed,
        {it.__name__: it.__version__ for it in (evenhand, numpy, polars)},
        table.fingerprint() if setup.dataset.tally.read <= MOST_ROWS_FINGERPRINTED else None,
    )
    return Policy.of(worded(repair_table(setup), provenance), [*table.paths, *spec.audit.inputs])


@working("Repairing")
def _of_model(spec: RepairSpec) -> "RepairedModel":
    from evenhand.api.repaired_model import RepairedModel
    from evenhand.model import Model, load_model
    from evenhand.repairs.model.run import repair_model

    source = spec.audit.source
    model = source if isinstance(source, Model) else load_model(str(spec.audit.path))
    return RepairedModel(model, repair_model(model, spec))
