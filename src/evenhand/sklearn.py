"""For scikit-learn: a classifier whose decisions are repaired, and a scorer for model selection.

`X` holds the group and the covariates. The columns of an array are called x0, x1 and so on. In a
graph, `y` is the node `outcome`, a model's output is `score`, and its prediction is `decision`.
"""

import inspect
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, ClassVar, Literal, Self

import narwhals as nw
import numpy as np
import polars as pl
from sklearn import get_config
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin, clone
from sklearn.metrics import accuracy_score
from sklearn.utils import (
    _safe_indexing,
    check_array,
    check_consistent_length,
    check_random_state,
    column_or_1d,
)
from sklearn.utils.metadata_routing import (
    MetadataRequest,
    MetadataRouter,
    MethodMapping,
    get_routing_for_object,
    process_routing,
)
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import (
    _check_method_params,
    _check_sample_weight,
    check_is_fitted,
    validate_data,
)

from evenhand import Audit, Policy, audit, repair
from evenhand.arrays import Floats, Ints
from evenhand.errors import OptionError, unknown
from evenhand.learners.weighing import weight_keyword
from evenhand.repairs.holding_out import share_out
from evenhand.schema.audit import Error
from evenhand.table import open_table
from evenhand.table.engine import collect

__all__ = ["EqualProtectionClassifier", "equal_protection_scorer"]

Names = str | Sequence[str]

_DESIGN_OPTIONS = ("weights", "counts", "cluster")
"""The options that name columns about how the rows were sampled, not about the people."""
_UNINFORMATIVE_WIDTH = 0.5
"""An interval this wide says nothing of a gap. Bounds under hidden confounding are about 1 wide."""


class ClassesError(OptionError, ValueError):
    """scikit-learn's tools expect a ValueError for a target that a classifier cannot take."""


class EqualProtectionClassifier(ClassifierMixin, MetaEstimatorMixin, BaseEstimator):  # type: ignore[misc]
    """Fit a classifier on some rows, and repair the decision on its score with the others.

    The estimator never sees the group's columns, nor those that `options` names as `weights`,
    `counts` or `cluster`. Weights and counts become its `sample_weight`, if it takes one.

    Parameters
    ----------
    estimator : classifier
        A binary classifier with `predict_proba` or `decision_function`. It is cloned.
    group : str or list of str
        The columns of `X` that hold the group.
    use_group : bool
        True gives each group a threshold of its own. False gives one rule for everybody.
    graph : str, path or Graph, optional
        What causes what, with the nodes `outcome` and `score`. Give this or `evidence`.
    evidence : {"diagnostic", "predictive"}, optional
        Whether the score rests on something that the outcome causes, or is a forecast.
    confounders, predictors : str or list of str, optional
        With `evidence`: the causes that the group does not influence, and those that it may.
    features : str or list of str, optional
        The columns that a rule without the group may reweigh along with the score.
    error : {"false_positive", "false_negative", "both"}, default="false_positive"
        The risk to make equal.
    max_gap : float, default=0.0
        The largest difference in risk that the rule may leave between two groups.
    options : dict, optional
        Further keywords of `evenhand.repair`.
    pos_label : object, optional
        The adverse class. By default, the greater of the two.
    tuning_share : float, default=0.5
        The share of the rows kept from the estimator to find the rule on, since its scores on rows
        that it has seen are too good. The split is stratified by `y`, or keeps clusters whole.
    random_state : int, RandomState or None, default=0
        Seeds the split and the repair. None draws from NumPy's global generator.

    Attributes
    ----------
    estimator_ : classifier
        The fitted clone of `estimator`.
    policy_ : Policy
        The rule, with its account.
    classes_ : ndarray of shape (2,)
    adverse_class_ : object

    Examples
    --------
    >>> import numpy as np, polars as pl
    >>> from sklearn.linear_model import LogisticRegression
    >>> random = np.random.default_rng(0)
    >>> sex, ill = random.integers(2, size=(2, 4000))
    >>> X = pl.DataFrame({"sex": sex, "test": 2 * ill + sex + random.normal(size=4000)})
    >>> model = EqualProtectionClassifier(
    ...     LogisticRegression(), group="sex", evidence="diagnostic", use_group=True
    ... ).fit(X, ill)
    >>> model.predict(pl.DataFrame({"sex": [0, 1], "test": [1.5, 1.5]}))
    array([1, 0])
    """

    # The rule always uses the weights, so a Pipeline may route them here without being asked.
    __metadata_request__fit: ClassVar = {"sample_weight": True}

    def __init__(
        self,
        estimator: Any,
        *,
        group: Names,
        use_group: bool,
        graph: object = None,
        evidence: Literal["diagnostic", "predictive"] | None = None,
        confounders: Names | None = None,
        predictors: Names | None = None,
        features: Names | None = None,
        error: Error | Literal["both"] = "false_positive",
        max_gap: float = 0.0,
        options: Mapping[str, Any] | None = None,
        pos_label: object = None,
        tuning_share: float = 0.5,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.estimator = estimator
        self.group = group
        self.use_group = use_group
        self.graph = graph
        self.evidence = evidence
        self.confounders = confounders
        self.predictors = predictors
        self.features = features
        self.error = error
        self.max_gap = max_gap
        self.options = options
        self.pos_label = pos_label
        self.tuning_share = tuning_share
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None, **params: Any) -> Self:
        """Fit the estimator and then the rule.

        Parameters
        ----------
        X : dataframe or array of shape (n_samples, n_features)
            The group and the covariates.
        y : array of shape (n_samples,)
            The outcome, in two classes.
        sample_weight : array of shape (n_samples,), optional
            Sampling weights, for the rule and the estimator. They do not count as more people.
        **params
            For the estimator's `fit`; with metadata routing, those that it requests.

        Returns
        -------
        self
        """
        X = _checked(X)
        validate_data(self, X, y, skip_check_array=True)
        y = column_or_1d(check_array(y, ensure_2d=False, dtype=None, input_name="y"), warn=True)
        check_consistent_length(X, y)
        check_classification_targets(y)
        self.classes_ = np.unique(y)
        self.adverse_class_ = _adverse_class(self.classes_, self.pos_label)
        options, weight_column = _weighing(X, self.options or {}, sample_weight)
        params = self._fit_params(X, weight_column.get("sample_weight"), params)
        seed = _seed(self.random_state)
        fitting, tuning = self._split(X, y, seed)
        self.estimator_ = clone(self.estimator).fit(
            self._model_inputs(_safe_indexing(X, fitting)),
            y[fitting],
            **_check_method_params(X, params, fitting),
        )
        added = {"outcome": y == self.adverse_class_, **weight_column}
        table = self._scored(_safe_indexing(X, tuning), **_check_method_params(X, added, tuning))
        self.policy_ = self._repair(table, seed=seed, **options)
        return self

    def predict(self, X: Any) -> Any:
        """The repaired decisions.

        Parameters
        ----------
        X : dataframe or array of shape (n_samples, n_features)
            With the columns that `fit` had.

        Returns
        -------
        ndarray of shape (n_samples,)
            One of `classes_` for each row.
        """
        check_is_fitted(self, "policy_")
        X = _checked(X)
        validate_data(self, X, skip_check_array=True, reset=False)
        adverse = self.policy_.decide(self._scored(X))
        return self.classes_[1 * (adverse == (self.adverse_class_ == self.classes_[1]))]

    def get_metadata_routing(self) -> Any:
        """What `fit` takes for itself, and what it hands on to the estimator."""
        mapping = MethodMapping().add(caller="fit", callee="fit")
        router = MetadataRouter(owner=self).add_self_request(self)
        return router.add(estimator=self.estimator, method_mapping=mapping)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

    def _fit_params(self, X: Any, sample_weight: Any, params: dict[str, Any]) -> dict[str, Any]:
        """The keywords of the estimator's `fit`, for all the rows."""
        if get_config()["enable_metadata_routing"]:
            routed = process_routing(self, "fit", sample_weight=sample_weight, **params)
            params = dict(routed.estimator.fit)
            weighs = get_routing_for_object(self.estimator).consumes("fit", ["sample_weight"])
            keyword = "sample_weight" if weighs else None
        else:
            keyword = weight_keyword(self.estimator)
            if sample_weight is not None and not keyword:
                warnings.warn(
                    f"{type(self.estimator).__name__}.fit takes no sample_weight, so only the rule "
                    "is weighted.",
                    stacklevel=3,
                )
        weights = _row_weights(X, self.options or {}, sample_weight)
        return params | {keyword: weights} if keyword and weights is not None else params

    def _split(self, X: Any, y: Any, seed: int) -> tuple[Ints, Ints]:
        """The rows for the estimator and those for the rule. A cluster stays on one side."""
        share, clusters = self.tuning_share, None
        if not (isinstance(share, Real) and 0 < share < 1):
            raise OptionError(f"`tuning_share` is between 0 and 1, such as 0.5, not {share!r}.")
        if name := (self.options or {}).get("cluster"):
            clusters = (
                _table(X).to_series(*_places(X, [name])).rank("dense").fill_null(0).to_numpy()
            )
        rows, classes = np.ones(len(y), np.int64), 1.0 * np.unique(y, return_inverse=True)[1]
        fitting, tuning = share_out([1 - share, share], rows, clusters, seed, [classes])
        if not (fitting.any() and tuning.any()):
            raise OptionError("X has too few rows, or clusters, to hold some of them out.")
        return np.flatnonzero(fitting), np.flatnonzero(tuning)

    def _model_inputs(self, X: Any) -> Any:
        groups = [self.group] if isinstance(self.group, str) else self.group
        design = filter(None, map((self.options or {}).get, _DESIGN_OPTIONS))
        hidden = _places(X, [*groups, *design])
        return _safe_indexing(X, [i for i in range(X.shape[1]) if i not in hidden], axis=1)

    def _scored(self, X: Any, **more: Any) -> pl.DataFrame:
        model, seen = self.estimator_, self._model_inputs(X)
        side = int(self.adverse_class_ == self.classes_[1])
        if hasattr(model, "predict_proba"):
            return _table(X, score=model.predict_proba(seen)[:, side], **more)
        return _table(X, score=model.decision_function(seen) * (2 * side - 1), **more)

    def _repair(self, table: pl.DataFrame, **options: Any) -> Policy:
        return repair(
            table,
            group=self.group,
            use_group=self.use_group,
            score="score",
            outcome="outcome",
            graph=self.graph,
            evidence=self.evidence,
            confounders=self.confounders,
            predictors=self.predictors,
            features=self.features,
            error=self.error,
            max_gap=self.max_gap,
            **options,
        )


def equal_protection_scorer(
    *,
    max_gap: float = 0.05,
    metric: Callable[..., float] = accuracy_score,
    pos_label: object = None,
    error: str = "false_positive",
    **options: Any,
) -> Callable[..., float]:
    """A scorer under which any model that keeps the gap small beats any that does not.

    The gap is the one that the audit's verdict tests: the centre of its interval, for the pair of
    groups furthest apart. It is measured even where the graph says that there can be none.

    Parameters
    ----------
    max_gap : float, default=0.05
        The largest gap at which a model is still judged by `metric`.
    metric : callable, default=accuracy_score
        `metric(y_true, y_pred)`: higher is better, and never negative. If it takes
        `sample_weight`, it is given the rows' weights and counts.
    pos_label : object, optional
        The adverse class. By default, the greater of the two.
    error : {"false_positive", "false_negative", "both"}, default="false_positive"
        The risk whose gap counts.
    **options
        Keywords of `evenhand.audit`: `group`, and `evidence` or a `graph` with the nodes `outcome`
        and `decision`, among others.

    Returns
    -------
    callable
        `scorer(estimator, X, y, sample_weight=None)`, for any `scoring` parameter. It gives
        `metric` where the gap is within `max_gap`, minus the gap where it is not, and -1 where the
        gap is unknown. With metadata routing, it requests `sample_weight`.

    Examples
    --------
    >>> import numpy as np, polars as pl
    >>> from sklearn.linear_model import LogisticRegression
    >>> random = np.random.default_rng(0)
    >>> sex, ill = random.integers(2, size=(2, 4000))
    >>> X = pl.DataFrame({"sex": sex, "test": 2 * ill + sex + random.normal(size=4000)})
    >>> scorer = equal_protection_scorer(group="sex", evidence="diagnostic")
    >>> scorer(LogisticRegression().fit(X, ill), X, ill) > 0
    True
    """
    if not options.get("graph") and not options.get("evidence"):
        raise OptionError("The scorer needs a view of what causes what: `graph` or `evidence`.")
    return _Scorer(max_gap, metric, pos_label, {"error": error, **options})


@dataclass(frozen=True)
class _Scorer:
    max_gap: float
    metric: Callable[..., float]
    pos_label: object
    options: Mapping[str, Any]

    def __call__(self, estimator: Any, X: Any, y: Any, sample_weight: Any = None) -> float:
        predicted = estimator.predict(X)
        adverse = _adverse_class(estimator.classes_, self.pos_label)
        X = _checked(X)
        options, weight_column = _weighing(X, self.options, sample_weight)
        table = _table(
            X, outcome=column_or_1d(y) == adverse, decision=predicted == adverse, **weight_column
        )
        # A score publishes nobody's rate, and a small fold must not cost every model its own.
        options = {"min_group_size": 0, **options}
        gap = _tested_gap(audit(table, outcome="outcome", decision="decision", **options))
        if gap > self.max_gap:
            return -gap
        weights = _row_weights(X, self.options, weight_column.get("sample_weight"))
        weighs = (
            weights is not None and "sample_weight" in inspect.signature(self.metric).parameters
        )
        merit = float(self.metric(y, predicted, **{"sample_weight": weights} if weighs else {}))
        if merit < 0:
            raise OptionError(f"The metric must never be negative, and gave {merit:g}.")
        return merit

    def get_metadata_routing(self) -> Any:
        request = MetadataRequest(owner="equal_protection_scorer")
        request.score.add_request(param="sample_weight", alias=True)
        return request


def _tested_gap(found: Audit) -> float:
    """The largest gap that the verdict tests, or 1 if any is unknown.

    `found.gaps` will not do: they are 0 by assumption where the graph allows no gap.
    """
    errors = found.standard.errors
    pairs = [pair for pair in found.pairs if pair.error in errors]
    estimated = all(risk.estimate is not None for risk in found.risks if risk.error in errors)
    if not (estimated and all(pair.high - pair.low < _UNINFORMATIVE_WIDTH for pair in pairs)):
        return 1.0
    return max(abs(pair.low + pair.high) / 2 for pair in pairs)


def _weighing(
    X: Any, options: Mapping[str, Any], sample_weight: Any
) -> tuple[dict[str, Any], dict[str, Floats]]:
    """The options, and the column to add to the table, that make `sample_weight` its `weights`."""
    if sample_weight is None:
        return dict(options), {}
    if options.get("weights"):
        raise OptionError("Give either `sample_weight` or a `weights` column, not both.")
    column = _check_sample_weight(sample_weight, X, dtype=np.float64, ensure_non_negative=True)
    return {**options, "weights": "sample_weight"}, {"sample_weight": column}


def _row_weights(X: Any, options: Mapping[str, Any], sample_weight: Floats | None) -> Floats | None:
    """How much of the population each row stands for: its weight times its count."""
    named = [options[key] for key in ("weights", "counts") if options.get(key)]
    factors = [_table(X).to_series(place).to_numpy() for place in _places(X, named)]
    if sample_weight is not None:
        factors.append(sample_weight)
    return np.prod(factors, axis=0, dtype=np.float64) if factors else None


def _seed(random_state: Any) -> int:
    if isinstance(random_state, Integral):
        return int(random_state)
    return int(check_random_state(random_state).randint(np.iinfo(np.int32).max))


def _adverse_class(classes: Any, pos_label: object) -> Any:
    if len(classes) != 2:
        raise ClassesError(
            f"Only binary classification is supported, and y has {len(classes)} class labels."
        )
    if pos_label is not None and pos_label not in classes.tolist():
        raise ClassesError(unknown("class", str(pos_label), map(str, classes)))
    return classes[1] if pos_label is None else pos_label


def _checked(X: Any) -> Any:
    """A frame with named columns, or else an array."""
    is_frame = nw.dependencies.is_into_dataframe(X)
    if is_frame and all(isinstance(name, str) for name in nw.from_native(X).columns):
        return X
    return check_array(X, dtype=None, ensure_all_finite=False)


def _columns(X: Any) -> tuple[str, ...]:
    if isinstance(X, np.ndarray):
        return tuple(f"x{place}" for place in range(X.shape[1]))
    return open_table(X).columns[: X.shape[1]]


def _places(X: Any, wanted: Any) -> list[int]:
    columns = _columns(X)
    for name in set(wanted) - set(columns):
        raise OptionError(unknown("column", name, columns))
    return [columns.index(name) for name in wanted]


def _table(X: Any, **added: Any) -> pl.DataFrame:
    columns = _columns(X)
    for name in added.keys() & columns:
        raise OptionError(f"X has a column {name!r}, a name that is needed here. Rename it.")
    if isinstance(X, np.ndarray):
        values = X.T.tolist() if X.dtype == object else X.T
        frame = pl.DataFrame(dict(zip(columns, values, strict=True)), strict=False)
    else:
        frame = collect(open_table(X).read(columns))
    return frame.with_columns(pl.Series(name, values) for name, values in added.items())
