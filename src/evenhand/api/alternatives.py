"""`evenhand.alternatives`: the search for a less discriminatory model."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, Never

from evenhand.errors import OptionError
from evenhand.files import PathLike
from evenhand.progress import working
from evenhand.repairs.retraining.figures import summarize
from evenhand.repairs.retraining.fitting import Retrained, check_estimator
from evenhand.repairs.retraining.sample import Sample
from evenhand.repairs.retraining.search import Searcher
from evenhand.report import alternatives as report
from evenhand.schema.alternatives import Candidate, Search
from evenhand.schema.saving import plain, save
from evenhand.spec.audit import AuditSpec, check_names
from evenhand.spec.values import Names, number, refuse


@dataclass(frozen=True, repr=False)
class Alternatives:
    """What a search found. Print it, show it in a notebook, or save it.

    Attributes
    ----------
    best : Retrained
        The model chosen, with `decide(table)`, `estimator`, `threshold`, `features` and `name`. It
        is the present model if nothing beats that.
    candidates : tuple
        The figures of each model tried, as in `to_dict`.
    models : dict
        Each of them by name, like `best`.
    """

    search: Search
    models: Mapping[str, Retrained]
    inputs: tuple[Path, ...] = field(default=(), compare=False)
    """The files that were read, which saving never overwrites."""

    @property
    def best(self) -> Retrained:
        return self.models[self.search.best]

    @property
    def candidates(self) -> tuple[Candidate, ...]:
        return self.search.candidates

    def __repr__(self) -> str:
        return report.summary(self.search)

    def to_dict(self) -> dict[str, Any]:
        """The search in JSON's own types. It holds no model and nobody's row."""
        record: dict[str, Any] = plain(self.search)
        return record

    def to_json(self) -> str:
        return json.dumps(self.to_dict(), indent=2, allow_nan=False)

    def to_html(self) -> str:
        """The record of the search, as one page that needs nothing else."""
        return report.page(self.search)

    def save(self, path: PathLike) -> None:
        """Write the page to a name that ends in .html, or the figures to one in .json."""
        save(self, path, self.inputs)


def alternatives(
    table: object,
    estimator: object,
    *,
    group: Names,
    outcome: str,
    features: Names | None = None,
    evidence: Literal["diagnostic", "predictive"] | None = None,
    confounders: Names | None = None,
    predictors: Names | None = None,
    graph: object = None,
    max_gap: float = 0.01,
    adverse_rate: float | None = None,
    threshold: float | None = None,
    error: Literal["false_positive", "false_negative"] | None = None,
    where: Names | None = None,
    reference: object = None,
    groups: Iterable[object] | None = None,
    blank_as_level: Names | None = None,
    counts: str | None = None,
    weights: str | None = None,
    cluster: str | None = None,
    level: float | None = None,
    labels: Mapping[str, str] | None = None,
    min_group_size: int | None = None,
    seed: int | None = None,
    learner: object = None,
    encoding: str | None = None,
    sheet: str | None = None,
    decimal: Literal[".", ","] | None = None,
    blanks: object = None,
    categorical: Names | None = None,
    ignore_case: bool | None = None,
    **mistyped: Never,
) -> Alternatives:
    """Retrain an estimator so that it comes closer to causal equal protection.

    Clones of it are fitted to 60% of the rows: as it is, with the rows reweighted, and without the
    inputs that carry most of the gap. Each is audited on the other 40%. No alternative reads the
    group, and none leaves a decision to chance.

    Parameters
    ----------
    table : path or dataframe
        As for `audit`.
    estimator : classifier
        From scikit-learn, LightGBM or XGBoost, or a pipeline; fitted or not. It is not changed.
    group : str or list of str
        The protected attribute, or a condition such as "age >= 40". Several intersect.
    outcome : str
        What the model learns, and what makes its adverse decision right, such as "default".
    features : list of str, default those that it was fitted on
        The columns that it reads. What they carry counts in the gap unless they are confounders.
    evidence, confounders, predictors, graph
        What causes what, as for an `audit` of a `system`.
    max_gap : float, default 0.01
        The widest estimated gap that the best model may have. The search aims a standard error
        inside it.
    adverse_rate : float, default the present model's
        Compare all models at this share of adverse decisions.
    threshold : float, default the estimator's own
        In place of `adverse_rate`: the present model is adverse at or above this score. The
        others get the thresholds that give the same share of adverse decisions.
    error : {"false_positive", "false_negative"}, default "false_positive"
        The gap to close. A forecast has only one.
    where, reference, groups, blank_as_level, counts, weights, cluster, level, labels
        As for `audit`.
    seed : int, default 0
        Seeds the estimator, where you left that open. The held-out rows do not depend on it.
    min_group_size, learner, encoding, sheet, decimal, blanks, categorical, ignore_case
        Likewise.

    Returns
    -------
    Alternatives
        With `best`, the `candidates`, and `save` for the page that records the search.

    Raises
    ------
    EvenhandError
        For any input that cannot be used, with a message that names the cause.

    Examples
    --------
    >>> import evenhand as eh
    >>> from lightgbm import LGBMClassifier  # doctest: +SKIP
    >>> found = eh.alternatives("loans.csv", LGBMClassifier(), group="sex", outcome="default",
    ...                         features=["income", "late"], evidence="predictive",
    ...                         adverse_rate=0.27)  # doctest: +SKIP
    >>> found.best.decide("applicants.csv")  # doctest: +SKIP
    """
    options = dict(locals())
    check_names(options.pop("mistyped"), options)
    for name in ("table", "estimator", "max_gap", "adverse_rate"):
        del options[name]
    check_estimator(estimator)
    if not 0 <= (max_gap := number("max_gap", max_gap)) <= 1:
        refuse("max_gap", max_gap, "is from 0 to 1, such as 0.01 for one point")
    if adverse_rate is not None:
        if not 0 < (adverse_rate := number("adverse_rate", adverse_rate)) < 1:
            refuse("adverse_rate", adverse_rate, "is between 0 and 1, such as 0.27")
        if threshold is not None:
            raise OptionError("Give either `threshold` or `adverse_rate`, not both.")
    if error == "both":  # type: ignore[comparison-overlap]
        refuse("error", error, "is false_positive or false_negative: a search closes one gap")
    spec = AuditSpec.of(table, options | {"system": estimator})
    spec.check_question()
    if len(spec.graph) > 1 or any(it.doubtful for it in spec.graph):
        raise OptionError("A search needs one `graph`, with no rivals and no doubtful arrows.")
    with working("Fitting other models"):
        searcher = Searcher(Sample.of(spec), estimator, max_gap, adverse_rate)
        searcher.run()
    models = {attempt.model.name: attempt.model for attempt in searcher.attempts}
    paths = (*searcher.sample.problem.table.paths, *spec.inputs)
    return Alternatives(summarize(searcher), models, tuple(path.resolve() for path in paths))
