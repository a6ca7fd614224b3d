"""All that an audit found, as plain data. These classes are the JSON, field for field.

None means "cannot be known" or "was not asked for", never zero. A field that is added later needs a
default, so that saved results keep opening.
"""

from dataclasses import dataclass, field
from typing import Literal

from evenhand.graph.graph import Graph, Question
from evenhand.graph.paths import Arrow
from evenhand.schema import families
from evenhand.schema.columns import ColumnReading
from evenhand.schema.measurement import Measured
from evenhand.schema.terms import Error as Error
from evenhand.schema.terms import Verdict as Verdict

Basis = Literal["exact", "simulated", "estimated", "bounded", "observed"]
Interval = tuple[float, float]

ERRORS: tuple[Error, Error] = ("false_positive", "false_negative")
"""In the order of the outcome's value: the error that threatens the innocent comes first."""

LABELS = ("decision", "favourable", "innocent", "guilty", "people", "group", "system")
"""What `labels` may name: as in "denied a loan", "approved", "would have repaid", "would have
defaulted", "applicants", "race" and "the credit model"."""

Ground = Literal[
    "difference",
    "ratio",
    "complement ratio",
    "inside",
    "few people",
    "no overlap",
    "nobody at risk",
    "near the edge",
    "not identified",
    "doubted",
    "withheld",
]
"""Why a pair has its verdict: the first three violate, `inside` satisfies, the rest leave open."""


@dataclass(frozen=True)
class Standard:
    """What a verdict is measured against."""

    tolerance: float
    ratio_tolerance: float | None
    level: float
    errors: tuple[Error, ...]
    compare: Literal["pairs", "reference"] = "pairs"
    """Whether the verdict covers every pair of groups, or each group against the reference."""
    family: float = 1.0
    """With a score: as how many independent tests its cut-offs count, in verdicts and gaps."""


@dataclass(frozen=True)
class Subject:
    """What was audited, in the user's words."""

    source: str
    nodes: Question
    """The names of the group, outcome and decision, as columns and as nodes of the graph."""
    decision: str
    """The adverse side, such as `hba1c >= 5.7`."""
    outcome: str | None
    """The side that would make the adverse decision right, such as `guilty = yes`."""
    groups: tuple[str, ...]
    reference: str
    population: str = "everyone"
    """Whose risk is meant: `everyone`, `comparable` people, or the members of a group."""
    where: tuple[str, ...] = ()
    """The conditions that the audited rows meet."""
    forecast: bool | None = None
    """Whether the outcome has no influence on the decision. None without a causal assumption."""
    confounders: tuple[str, ...] = ()
    """The covariates that are excused: a difference that they account for is not in the gap."""
    predictors: tuple[str, ...] = ()
    """The covariates that the group may influence: what they carry is counted in the gap."""
    features: tuple[str, ...] = ()
    """The columns that a `system` reads. All but the confounders count in the gap."""
    randomized: bool = False
    labels: dict[str, str] = field(default_factory=dict)
    """The user's own words for the report, under the keys of `LABELS`."""
    title: str | None = None
    story: str | None = None
    """These two come from a model's file."""


@dataclass(frozen=True)
class Rows:
    """Rows, not the people whom they stand for, unless a name says so. A model has none."""

    read: int | None = None
    used: int | None = None
    blank_group: int | None = None
    blank_decision: int | None = None
    blank_outcome: int | None = None
    people: float | None = None
    people_without_group: float | None = None
    excluded: int | None = None
    """Those that `where` left out. They are not among those `read`."""


@dataclass(frozen=True)
class Risk:
    group: str
    error: Error
    estimate: float | None
    low: float | None
    high: float | None
    observed: float | None
    observed_low: float | None = None
    observed_high: float | None = None
    effective_size: float | None = None
    unsupported: float | None = None
    """The share of the population whose risk the data cannot show. It widens the interval."""
    standard_error: float | None = None


@dataclass(frozen=True)
class Gap:
    """A group's risk minus the reference's."""

    group: str
    reference: str
    error: Error
    estimate: float | None
    low: float | None
    high: float | None
    observed: float | None = None
    parts: dict[str, float | None] | None = None
    """`unmediated`, `composition` and `confounding`, which sum to the observed gap."""
    parts_intervals: dict[str, Interval | None] | None = None
    channels: dict[str, float | None] | None = None
    """The unmediated part by the head of each arrow out of the group."""
    channels_intervals: dict[str, Interval | None] | None = None
    standard_error: float | None = None
    p_value: float | None = None
    """Two-sided, against a gap of 0, and not corrected for the number of comparisons."""
    ratio: float | None = None
    """The group's risk over the reference's."""
    shown: bool | None = None
    """Whether the gap differs from 0 beyond chance, allowing for the number of comparisons."""
    verdict: Verdict | None = None
    risk: float | None = None
    reference_risk: float | None = None
    """The two risks whose difference this is."""
    inputs: dict[str, float | None] | None = None
    """Each predictor's share of the gap, or each feature's of a system, largest first."""
    inputs_intervals: dict[str, Interval | None] | None = None


@dataclass(frozen=True)
class Pair:
    """The verdict on one error for two groups. `group` is the one with the higher risk."""

    group: str
    other: str
    error: Error
    verdict: Verdict
    reason: str
    low: float
    high: float
    """The interval of the difference on which the verdict rests.

    Where it is `violated`, that interval is widened for the number of comparisons.
    """
    ground: Ground | None = None
    shown: bool | None = None


@dataclass(frozen=True)
class Lack:
    """A kind of person who has no counterpart in a group, so that their risk there is unknown."""

    group: str
    error: Error
    column: str | None
    """None where no one column describes them."""
    values: str
    """Such as `Downtown, Loring Park` or `above 68`."""
    share: float
    """Of the population."""


@dataclass(frozen=True)
class Turn:
    """Another reading of the same records, under which the verdict would be different."""

    assumption: Literal["evidence", "confounder", "arrow", "blanks"]
    column: str | None
    """The confounder, the arrow or the column with blanks; for `evidence`, the other kind.

    Several that change the verdict only together are joined by ` & `.
    """
    verdict: Verdict
    estimate: float | None
    """The gap under that reading, for the `group` and `error` that lead it."""
    group: str | None = None
    error: Error | None = None
    reading: Literal["level", "lost"] | None = None
    """For `blanks`: whether the system saw them, or the values were lost later."""


@dataclass(frozen=True)
class Identification:
    """How the risk follows from what can be seen."""

    method: Literal["adjustment", "formula", "bounds", "model", "none"]
    formula: str | None = None
    columns: tuple[str, ...] = ()
    """The covariates that the estimate uses."""
    estimator: Literal["counted", "learned"] | None = None
    obstacle: str | None = None
    remedy: str | None = None


@dataclass(frozen=True)
class SensitivityPoint:
    """The bounds on one gap if a hidden cause had this strength."""

    strength: float
    group: str
    error: Error
    low: float
    high: float


@dataclass(frozen=True)
class Sensitivity:
    """The factor on the odds that a hidden cause would need to change the verdict."""

    cause_of: Literal["outcome", "group"]
    strength: float | None
    statement: str
    curve: tuple[SensitivityPoint, ...] = ()
    measured: dict[str, float] = field(default_factory=dict)
    """The strength that each covariate in `shifts` would have had, had it been hidden."""
    erasing_strength: float | None = None
    """The least strength at which the leading gap's interval reaches 0. None for a pass."""
    shifts: dict[str, float] = field(default_factory=dict)
    """How far leaving each covariate out moves the leading gap: the yardstick for hidden causes."""
    group: str | None = None
    error: Error | None = None
    """These two name the leading gap."""


@dataclass(frozen=True)
class Share:
    estimate: float
    low: float
    high: float


@dataclass(frozen=True)
class Observed:
    """One line of the ordinary table. It describes the records and makes no causal claim."""

    attribute: str
    """The group's column, or several joined by ` & `."""
    group: str
    people: float
    adverse_rate: Share | None
    favourable_rate: Share | None
    impact_ratio: Share | None
    """The favourable rate over that of the attribute's most favoured group of at least 2%."""
    false_positive_rate: Share | None
    false_negative_rate: Share | None
    positive_predictive_value: Share | None
    negative_predictive_value: Share | None
    p_value: float | None = None
    """Two-sided, of the favourable rate against that of the most favoured group."""
    four_fifths: Literal["met", "not met"] | None = None
    """None for a group of under 2% of the people."""
    withheld: bool = False
    """Whether rates are left out, so that nobody's own decision or outcome can be read off."""
    most_favoured: bool = False
    """Whether this is the line that its attribute's ratios and tests are measured against."""


@dataclass(frozen=True)
class Evidence:
    """One piece of evidence. The numbers need a model."""

    name: str
    kind: Literal["predictive", "diagnostic", "both", "associated", "unrelated"]
    admitted: bool
    """Whether the decision reads it."""
    unmediated_path: tuple[str, ...] | None
    """How the group reaches it past the outcome."""
    state: str | None = None
    """The state whose probative value is given."""
    likelihood_ratios: dict[str, float | None] | None = None
    gap_if_admitted: float | None = None
    gap_if_excluded: float | None = None
    accuracy_if_admitted: float | None = None
    accuracy_if_excluded: float | None = None


@dataclass(frozen=True)
class Flip:
    """The chance that a person's decision would differ between this group and the reference."""

    group: str
    reference: str
    probability: float | None
    probability_if_innocent: float | None
    standard_error: float = 0.0


@dataclass(frozen=True)
class Independence:
    """One test of whether two columns are independent given others."""

    first: str
    second: str
    given: tuple[str, ...]
    effect: float | None
    """The size of the dependence, on the scale of a partial correlation."""
    p_value: float | None
    """Corrected for the number of tests."""
    rejected: bool


@dataclass(frozen=True)
class GraphCheck:
    """Whether the data agree with the graph."""

    statement: str
    independences: tuple[Independence, ...] = ()
    missing_arrow: Arrow | None = None
    unneeded_arrows: tuple[Arrow, ...] = ()


@dataclass(frozen=True)
class Rival:
    """The audit under another graph, or with a confounder read as a predictor."""

    name: str
    verdict: Verdict
    gaps: tuple[Gap, ...]


@dataclass(frozen=True)
class Rivals:
    statement: str
    agree: bool
    deciding: tuple[str, ...]
    """The arrows, or confounders, on which the verdict turns."""
    audits: tuple[Rival, ...]


@dataclass(frozen=True)
class Provenance:
    """What it takes to repeat the run."""

    command: str
    seed: int
    versions: dict[str, str] = field(default_factory=dict)
    data_sha256: str | None = None


@dataclass(frozen=True, kw_only=True)
class Findings:
    format: int = 1
    verdict: Verdict
    basis: Basis
    reason: str
    """Why this verdict, in a sentence or two."""
    subject: Subject
    standard: Standard
    rows: Rows = Rows()
    risks: tuple[Risk, ...]
    gaps: tuple[Gap, ...]
    verdicts: dict[Error, Verdict]
    pairs: tuple[Pair, ...]
    principles: dict[str, Verdict]
    principle_reasons: dict[str, str]
    paper_case: str | None = None
    """Which of the cases (a) to (d) of the paper's section 5.2 applies, as a sentence."""
    identification: Identification
    facts: tuple[str, ...] = ()
    """What follows from the graph alone."""
    assumptions: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    """Cautions about this run that a reader should not miss."""
    graph: Graph | None = None
    from_roles: bool = False
    sensitivity: tuple[Sensitivity, ...] = ()
    blank_shares: dict[str, float] = field(default_factory=dict)
    complete_rows: Rival | None = None
    """The audit on the rows without a blank covariate, where some have one."""
    observed: tuple[Observed, ...] = ()
    evidence: tuple[Evidence, ...] = ()
    flips: tuple[Flip, ...] = ()
    graph_check: GraphCheck | None = None
    rivals: Rivals | None = None
    provenance: Provenance | None = None
    columns: tuple[ColumnReading, ...] = ()
    comparable: tuple[Gap, ...] = ()
    """The gaps among comparable people, wherever there is a confounder."""
    lacking: tuple[Lack, ...] = ()
    turns_on: tuple[Turn, ...] = ()
    measurement: Measured | None = None
    """What was assumed of a group or an outcome that is not recorded as it is."""
    score: families.Score | None = None
    curve: tuple[families.CutOffGap, ...] = ()
    means: tuple[families.GapRow, ...] = ()
    """The gaps in the mean score, in its unit: among the innocent, and then the guilty."""
    by: families.Stratification | None = None
    strata: tuple[families.LevelGap, ...] = ()
    heterogeneity: tuple[families.Heterogeneity, ...] = ()
    second_decision: families.SecondDecision | None = None
    versus: tuple[families.GapRow, ...] = ()
    """The second decision's gaps less the first's."""
