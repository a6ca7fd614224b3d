"""The specification of an audit. A new option is a field here, and a keyword in `api` and `cli`."""

import math
import os
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from itertools import combinations
from pathlib import Path
from typing import Any, Literal

from evenhand.condition import JOINER
from evenhand.errors import OptionError, unknown
from evenhand.estimate.nuisances import Learners
from evenhand.files import expanded
from evenhand.graph.graph import Graph
from evenhand.graph.paths import Arrow
from evenhand.graph.roles import Roles
from evenhand.inference.standard import choose_standard
from evenhand.model import is_model_source
from evenhand.schema.audit import LABELS, Interval, Standard
from evenhand.spec import values as v
from evenhand.table import ReadOptions

Scope = Literal["any", "table", "causal table", "graph", "graph or model", "model"]
"""What an option needs in order to have an effect."""

ByGroup = Interval | Mapping[str, Interval]

ON_THE_OUTCOME = ("outcome_sensitivity", "outcome_specificity", "unverified_odds")
PYTHON_ONLY = ("learner", "system")
_ALTERNATIVES = (
    *combinations(("decision", "score", "system"), 2),
    ("adverse", "order"),
    ("group", "group_probabilities"),
)
"""Each pair is two ways of saying one thing."""
_INCOMPATIBLE = {
    ("score", "versus"): "A score is a decision at each cut-off. Choose one as the `decision`",
    ("group_probabilities", "randomized"): "A group that was assigned by lot is on record",
    ("unverified_odds", "verified_by"): (
        "The second assumes that the unverified are like comparable verified people, and the "
        "first that they may differ"
    ),
    **{
        (assumption, family): f"`{family}` takes the records as they are: audit with each in turn"
        for assumption in ("group_probabilities", *ON_THE_OUTCOME)
        for family in ("score", "by", "versus")
        if (assumption, family) != ("group_probabilities", "score")
    },
}
_NEEDS = {
    "adverse": "score",
    "order": "score",
    "threshold": "system",
    "features": "system",
    "area": "group_probabilities",
}
READING = tuple(it.name for it in fields(ReadOptions))


def check_names(given: Iterable[str], known: Collection[str]) -> None:
    for name in given:
        if name not in known:
            raise OptionError(unknown("option", name, known))


def read_options(given: Mapping[str, object]) -> ReadOptions:
    """For a call whose only options are those on reading a table."""
    check_names(given, READING)
    return AuditSpec.of(None, given).reading


def _option(parse: v.Parser, scope: Scope = "any", default: object = None) -> Any:
    return field(default=default, metadata={"parse": parse, "scope": scope})


def _learners(option: str, given: object) -> Learners:
    if not isinstance(given, Mapping):
        return Learners(given, given)
    return Learners(**v.mapping(v.as_given, "", ("propensity", "regression"))(option, given))


def _reading(option: str, given: object) -> object:
    return getattr(ReadOptions(**{option: given}), option)  # type: ignore[arg-type]


@dataclass(frozen=True, kw_only=True)
class AuditSpec:
    """Made by `AuditSpec.of`. `evenhand.audit` says what each option means."""

    source: object = None
    inputs: tuple[Path, ...] = ()
    """The graphs' and the specification's own files, which saving never overwrites."""
    for_page: bool = False
    """Set where an audit is explained after the fact, and must keep its numbers."""
    family: float = 1.0
    """Set where the decision is one cut-off of a score: see `Standard.family`."""

    group: tuple[str, ...] = _option(v.names, default=())
    decision: str | None = _option(v.text)
    outcome: str | None = _option(v.text)
    where: tuple[str, ...] = _option(v.conditions, "table", ())
    reference: str | None = _option(v.label)
    groups: tuple[str, ...] | None = _option(v.names)
    population: str = _option(v.label, "causal table", "everyone")
    compare: Literal["pairs", "reference"] = _option(v.choice("pairs", "reference"), "any", "pairs")

    score: str | None = _option(v.text)
    adverse: Literal["high", "low"] | None = _option(v.choice("high", "low"))
    order: tuple[str, ...] = _option(v.names, default=())
    by: str | None = _option(v.text, "causal table")
    versus: str | None = _option(v.text, "causal table")

    system: object = _option(v.as_given, "table")
    threshold: float | None = _option(v.number, "table")
    features: tuple[str, ...] = _option(v.names, "table", ())

    group_probabilities: Mapping[str, str] | None = _option(
        v.mapping(v.text, "Black=p_black,White=p_white"), "table"
    )
    area: str | None = _option(v.text, "table")
    outcome_sensitivity: ByGroup | None = _option(v.for_each_group(v.interval(1)), "causal table")
    outcome_specificity: ByGroup | None = _option(v.for_each_group(v.interval(1)), "causal table")
    unverified_odds: Interval | None = _option(v.interval(math.inf), "causal table")
    given: tuple[str, ...] = _option(v.conditions, "model", ())

    graph: tuple[Graph, ...] = _option(v.graphs, "table", ())
    doubtful: tuple[Arrow, ...] = _option(v.arrows, "graph", ())
    objectionable: tuple[Arrow, ...] | None = _option(v.arrows, "graph or model")
    evidence: str | None = _option(v.text, "table")
    confounders: tuple[str, ...] = _option(v.names, "causal table", ())
    predictors: tuple[str, ...] = _option(v.names, "causal table", ())

    randomized: bool = _option(v.flag, "causal table", False)
    blank_as_level: tuple[str, ...] = _option(v.names, "causal table", ())

    counts: str | None = _option(v.text, "table")
    weights: str | None = _option(v.text, "table")
    cluster: str | None = _option(v.text, "table")
    verified_by: tuple[str, ...] = _option(v.names, "table", ())

    error: str = _option(v.choice("false_positive", "false_negative", "both"), default="both")
    tolerance: float | None = _option(v.number)
    ratio_tolerance: float | None = _option(v.number)
    level: float = _option(v.number, default=0.95)
    explain: bool = _option(v.flag, default=False)
    labels: Mapping[str, str] | None = _option(v.mapping(v.label, "decision=refused", LABELS))
    min_group_size: int = _option(v.whole(0, 10**9), "table", 10)
    seed: int = _option(v.whole(0, 2**32 - 1), default=0)
    learner: Learners = _option(_learners, "causal table", Learners())

    selected: Mapping[str, str] | None = _option(v.mapping(v.label, "tried=yes"), "model")
    innocent: str | None = _option(v.label, "model")
    draws: int | None = _option(v.whole(1, 10**12), "model")

    encoding: str | None = _option(v.label, "table")
    sheet: str | None = _option(v.label, "table")
    decimal: str | None = _option(_reading, "table")
    blanks: tuple[str, ...] = _option(_reading, "table", ())
    categorical: tuple[str, ...] = _option(v.names, "table", ())
    ignore_case: bool = _option(v.flag, "table", False)

    @staticmethod
    def of(source: object, options: Mapping[str, object]) -> "AuditSpec":
        """Check the options, one by one and against each other. None means not given."""
        check_names(options, OPTIONS)
        parsed = {
            name: OPTIONS[name].metadata["parse"](name, value)
            for name, value in options.items()
            if value is not None
        }
        inputs = tuple(it.resolve() for it in v.files_among(options.get("graph")))
        spec = AuditSpec(source=source, inputs=inputs, **parsed)
        spec.standard()
        spec._check_scopes()
        return spec

    def changed(self) -> dict[str, Any]:
        """The options that are not at their defaults."""
        values = ((name, getattr(self, name), it.default) for name, it in OPTIONS.items())
        return {name: it for name, it, usual in values if it is not usual and it != usual}

    def on_the_outcome(self) -> list[str]:
        """The options that say how the recorded outcome may differ from the true one."""
        return [name for name in ON_THE_OUTCOME if getattr(self, name) is not None]

    @property
    def has_stand_ins(self) -> bool:
        """Whether the indicator of the group or of the outcome is replaced by an estimate."""
        return bool(self.group_probabilities or self.on_the_outcome())

    def objects(self) -> list[str]:
        """The options that are given as Python objects, which no file or command can hold."""
        return [name for name in self.changed() if name in PYTHON_ONLY]

    @property
    def is_model(self) -> bool:
        return is_model_source(self.source)

    @property
    def path(self) -> Path | None:
        """That of the source, if it is a file or folder."""
        source = self.source
        return expanded(source) if isinstance(source, str | os.PathLike) else None

    @property
    def group_name(self) -> str:
        return JOINER.join(self.group)

    @property
    def reading(self) -> ReadOptions:
        return ReadOptions(**{name: getattr(self, name) for name in READING})

    @property
    def roles(self) -> Roles | None:
        if self.evidence is None:
            return None
        return Roles(self.evidence, self.confounders, self.predictors)

    @cached_property
    def graphs(self) -> tuple[Graph, ...]:
        """The one that is reported, with its doubtful arrows marked, and then its rivals."""
        if not self.doubtful:
            return self.graph
        first, *rivals = self.graph
        edges = {pair: edge for edge in first.hidden for pair in (edge, edge[::-1])}
        edges |= {edge: edge for edge in first.arrows}
        for tail, head in self.doubtful:
            if (tail, head) not in edges:
                raise OptionError(
                    f"`doubtful` names {tail} -> {head}, which is not in the graph. Add it there."
                )
        marked = dict.fromkeys([*first.doubtful, *(edges[it] for it in self.doubtful)])
        return (replace(first, doubtful=tuple(marked)), *rivals)

    def standard(self, exact: bool = False) -> Standard:
        standard = choose_standard(
            error=self.error,
            tolerance=self.tolerance,
            ratio_tolerance=self.ratio_tolerance,
            level=self.level,
            exact=exact,
        )
        return replace(standard, compare=self.compare, family=self.family)

    def check_question(self) -> None:
        """An audit needs more than a check of its graph does."""
        if not (self.group or self.group_probabilities):
            raise OptionError("`group` names a column, or several different ones to intersect.")
        if self.decision is None and self.score is None and self.system is None:
            raise OptionError('Name the adverse `decision`, such as "status = denied".')
        if self.is_model and self.outcome is None:
            raise OptionError("For a model, name the outcome: the node with the fact.")

    def _check_scopes(self) -> None:
        """An option that would do nothing is an error, since its user believes that it does."""
        if len(set(self.group)) < len(self.group):
            raise OptionError("`group` names a column, or several different ones to intersect.")
        if self.graph and (self.evidence or self.confounders or self.predictors):
            raise OptionError(
                "Give either a graph or roles (evidence, confounders, predictors), not both."
            )
        changed = self.changed()
        for one, other in _ALTERNATIVES:
            if one in changed and other in changed:
                raise OptionError(f"Give either `{one}` or `{other}`, not both.")
        for (one, other), why in _INCOMPATIBLE.items():
            if one in changed and other in changed:
                raise OptionError(f"`{one}` cannot be combined with `{other}`. {why}.")
        for name, needed in _NEEDS.items():
            if name in changed and needed not in changed:
                raise OptionError(f"`{name}` has no effect without `{needed}`.")
        for name in changed:
            if misfit := self._misfit(OPTIONS[name].metadata["scope"]):
                raise OptionError(f"`{name}` {misfit}.")

    def _misfit(self, scope: Scope) -> str | None:
        """Why an option of this scope would have no effect here, as the rest of a sentence."""
        if scope == "any" or (scope == "graph or model" and self.is_model):
            return None
        if scope == "model":
            for_models = "is for models. A table's graph marks selection as 'node [selected]'"
            return None if self.is_model else for_models
        if self.is_model:
            return "is for tables. A model already says what causes what"
        if scope.startswith("graph") and not self.graph:
            return "names arrows of a graph. Give the `graph` too"
        if scope == "causal table" and not (self.graph or self.evidence):
            return (
                "needs a view of what causes what. Set `evidence` to diagnostic if the decision "
                "rests, even in part, on something that the outcome causes, or else to predictive"
            )
        return None


OPTIONS = {it.name: it for it in fields(AuditSpec) if it.metadata}
