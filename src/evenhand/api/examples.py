"""The paper's cases, and the demonstration, as models."""

from importlib import resources

from evenhand.api.auditing import audit
from evenhand.errors import OptionError, unknown
from evenhand.files import PathLike, write_text
from evenhand.model import YAML_SUFFIXES, model_suffix
from evenhand.model.about import DefaultQuestion
from evenhand.model.loading import read_yaml
from evenhand.model.model import Model
from evenhand.schema.audit import Findings

CASES = (
    "hedden-rooms",
    "long-grading",
    "beigang-county-one",
    "beigang-county-two",
    "biased-jury-and-prosecutor",
    "indirect-influence",
    "direct-influence",
    "rat-race",
    "predictive-evidence",
    "diagnostic-evidence",
    "reluctant-witness",
    "biased-witness",
    "adjusted-witness",
    "cancelling-influences",
    "profile-evidence",
    "match-evidence",
    "match-read-as-profile",
    "structural-group-on-outcome",
    "structural-group-on-decision",
)
"""In the paper's order."""
DEMO = "benefits-check"
NAMES = (*CASES, DEMO)


def example(name: str) -> Model:
    """One of the paper's cases as a model, with its story and its question.

    Parameters
    ----------
    name : str
        Such as "biased-witness". `evenhand examples` lists them all.

    Returns
    -------
    Model

    Examples
    --------
    >>> import evenhand as eh
    >>> eh.example("biased-witness").about.question.decision
    'convicted'
    """
    return read_yaml(_text(name))


def save_example(name: str, path: PathLike) -> None:
    """Write an example's model file. As YAML it keeps its comments."""
    if model_suffix(path) in YAML_SUFFIXES:
        write_text(path, _text(name))
    else:
        example(name).save(path)


def _text(name: str) -> str:
    if name not in NAMES:
        raise OptionError(unknown("example", str(name), NAMES))
    return resources.files("evenhand").joinpath("examples", f"{name}.yaml").read_text("utf-8")


def own_question(model: Model) -> DefaultQuestion:
    if model.about.question is None:
        raise OptionError("This model carries no question. Name the group, outcome and decision.")
    return model.about.question


def audit_as_asked(model: Model, *, explain: bool = False, group: str | None = None) -> Findings:
    """The audit of the question that a model carries, or of the same for another group."""
    asked = own_question(model)
    return audit(
        model,
        group=group or asked.group,
        outcome=asked.outcome,
        decision=asked.decision,
        reference=None if group else asked.reference,
        objectionable=asked.objectionable,
        selected=asked.selected,
        innocent=asked.innocent,
        explain=explain,
    )


def describe(name: str | None) -> str:
    """One case in full, or all of them against the five principles."""
    from evenhand.report.examples import case_in_full, cases_against_principles

    if name is None:
        return cases_against_principles({case: audit_as_asked(example(case)) for case in CASES})
    model = example(name)
    findings = audit_as_asked(model, explain=True)
    traits = [
        piece.name
        for piece in findings.evidence
        if piece.admitted and piece.kind not in ("diagnostic", "both")
    ]
    by_trait = {trait: audit_as_asked(model, group=trait) for trait in traits}
    return case_in_full(name, model, findings, by_trait)
