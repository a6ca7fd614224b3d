"""`evenhand.audit`: one call for tables and models."""

from collections.abc import Iterable, Mapping
from typing import Literal, Never

from evenhand.api.result import Audit
from evenhand.api.running import run, specification
from evenhand.files import PathLike
from evenhand.spec.values import Arrows, Names

Range = float | tuple[float, float]


def audit(
    source: object = None,
    *,
    group: Names | None = None,
    decision: str | None = None,
    outcome: str | None = None,
    where: Names | None = None,
    score: str | None = None,
    adverse: Literal["high", "low"] | None = None,
    order: Iterable[object] | None = None,
    by: str | None = None,
    versus: str | None = None,
    system: object = None,
    threshold: float | None = None,
    features: Names | None = None,
    group_probabilities: Mapping[str, str] | None = None,
    area: str | None = None,
    outcome_sensitivity: Range | Mapping[str, Range] | None = None,
    outcome_specificity: Range | Mapping[str, Range] | None = None,
    unverified_odds: Range | None = None,
    given: Names | None = None,
    evidence: Literal["diagnostic", "predictive"] | None = None,
    confounders: Names | None = None,
    predictors: Names | None = None,
    graph: object = None,
    doubtful: Arrows | None = None,
    objectionable: Arrows | None = None,
    randomized: bool | None = None,
    blank_as_level: Names | None = None,
    reference: object = None,
    groups: Iterable[object] | None = None,
    compare: Literal["pairs", "reference"] | None = None,
    population: object = None,
    counts: str | None = None,
    weights: str | None = None,
    cluster: str | None = None,
    verified_by: Names | None = None,
    error: Literal["false_positive", "false_negative", "both"] | None = None,
    tolerance: float | None = None,
    ratio_tolerance: float | None = None,
    level: float | None = None,
    explain: bool | None = None,
    labels: Mapping[str, str] | None = None,
    min_group_size: int | None = None,
    seed: int | None = None,
    learner: object = None,
    selected: Mapping[str, str] | None = None,
    innocent: str | None = None,
    draws: int | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    decimal: Literal[".", ","] | None = None,
    blanks: object = None,
    categorical: Names | None = None,
    ignore_case: bool | None = None,
    spec: PathLike | None = None,
    save_spec: PathLike | None = None,
    **mistyped: Never,
) -> Audit:
    """Audit a table of decisions, or a causal model, for causal equal protection.

    The criterion is that P(decision | do(group), do(outcome)) is the same for every group. A table
    needs a view of what causes what: either roles (`evidence`, with any `confounders` and
    `predictors`) or a `graph`. Without one, only the seen rates are given. An option that is None
    takes its default, and one that would have no effect is refused.

    Parameters
    ----------
    source : path, dataframe or Model
        A file or folder; a pandas, Polars, Arrow, DuckDB or Spark frame; or a model or its file.
    group : str or list of str
        The protected attribute, or a condition such as "age >= 40". Several intersect.
    decision, outcome : str
        The adverse decision, and the fact that would make it right. Each is a yes/no column, or a
        test such as "score >= 5", "score >= p90" or "status = denied". A forecast needs no outcome.
    where : str or list of str
        Audit only the rows that meet these conditions, such as "action in 1,2,3".
    score : str
        In place of `decision`: a number or tiers, audited at every cut-off.
    adverse : {"high", "low"}
        The adverse end of a score that is a number.
    order : list of labels
        The tiers of a score, from the least adverse to the most.
    by : str
        Also give the gap within each level of this column, which the group does not influence.
    versus : str
        A second decision on the same people, whose gap is compared with the first's.
    system : fitted estimator, or function from a frame to scores
        In place of `decision`: the model itself.
    threshold : float
        The system's decision is adverse at or above this score.
    features : list of str, default those that it was fitted on
        The columns that the system reads.
    group_probabilities : dict
        In place of `group`: for each group, the column with the probability of belonging to it.
    area : str
        The place that those probabilities were based on.
    outcome_sensitivity, outcome_specificity : float, range, or dict of these by group, default 1
        How often the guilty are recorded as guilty, and the innocent as innocent.
    unverified_odds : float or range
        The odds of the outcome among the unverified, as a multiple of those of comparable people
        who were verified.
    given : str or list of str
        For a model: what is known to hold for everyone, such as "constraint != NA".
    evidence : {"diagnostic", "predictive"}
        Diagnostic if the decision rests, even in part, on something that the outcome causes.
    confounders : str or list of str
        Causes that the group does not influence. A difference that they account for is excused.
    predictors : str or list of str
        Causes that the group may influence. What they carry counts in the gap.
    graph : str, path, Graph, networkx graph, or a list of rivals
        In place of roles, such as "race -> witness; guilty -> witness -> convicted".
    doubtful : str or list of pairs
        Arrows of the graph that may not be there. The verdict must hold with and without them.
    objectionable : str or list of pairs
        The arrows that path-specific fairness objects to. An empty list means none.
    randomized : bool, default False
        The group was assigned by lot, so that no hidden cause of it need be weighed.
    blank_as_level : str or list of str
        Covariates whose blanks the system saw too, so that they are a value and not a loss.
    reference : label, default the largest group
        The group that gaps are taken from.
    groups : list of labels, default all
        Compare only these. Their members are then the population that the risks are about.
    compare : {"pairs", "reference"}, default "pairs"
        Whether the verdict covers every pair of groups, or each group against the reference.
    population : "everyone", "comparable" or a group's label, default "everyone"
        Whose risk is meant. Comparable people are those who could be in either group of a pair.
    counts, weights, cluster : str
        The columns that say how many people a row stands for, give sampling weights, and mark rows
        that are not independent.
    verified_by : str or list of str
        Further columns that decided whose outcome was recorded.
    error : {"false_positive", "false_negative", "both"}, default "both"
        What the verdict is about.
    tolerance, ratio_tolerance : float, default 0.05 and 1.25
        The largest difference and ratio allowed. `inf` turns the ratio off. On an exact model the
        default is a difference of 1e-9.
    level : float, default 0.95
        The confidence level.
    explain : bool, default False
        Also find what carries the gap and what the verdict turns on. A page always does.
    labels : dict
        Your own words for the report, under the keys decision, favourable, innocent, guilty,
        people, group and system.
    min_group_size : int, default 10
        Rates of fewer people are withheld.
    seed : int, default 0
        The same seed and data give the same result.
    learner : scikit-learn estimator, or dict
        In place of the default learner: one for both nuisances, or `{"propensity": p,
        "regression": m}` with either or both.
    selected : dict
        For a model: the states of those who appear in the records.
    innocent : str
        For a model whose outcome has more than two states: the innocent one.
    draws : int
        For a model: how many people to simulate where no exact answer is in reach.
    encoding, sheet, decimal : str
        A file's encoding if it is not UTF-8, a workbook's sheet, and the decimal mark.
    blanks : list, or dict of lists by column
        Values to read as blank. An empty list says that all of a column's values are real.
    categorical : str or list of str
        Columns whose numbers are labels.
    ignore_case : bool, default False
        Read labels that differ only in case, spacing or a full stop as one.
    spec : path
        A saved specification to run. Any other argument overrides it.
    save_spec : path
        Where to write this specification, as YAML, before it is run.

    Returns
    -------
    Audit
        The `verdict`, `risks`, `gaps` and the rest, as plain data. Print it, or `save` it.

    Raises
    ------
    EvenhandError
        For any input that cannot be used, with a message that names the cause.

    Examples
    --------
    >>> import evenhand as eh
    >>> table = eh.example("biased-witness").simulate(20_000, seed=0)
    >>> found = eh.audit(table, group="race", outcome="guilty", decision="convicted",
    ...                  evidence="diagnostic", predictors=["income"])
    >>> found.verdict
    'violated'
    """
    options = dict(locals())
    options |= options.pop("mistyped")
    return run(specification(options))
