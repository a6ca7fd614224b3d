"""The paper's cases as text for a terminal."""

from collections.abc import Mapping

from evenhand.inference.principles import PRINCIPLES
from evenhand.model.model import Model
from evenhand.report import explaining, words
from evenhand.report.numbers import Numbers
from evenhand.report.terminal import principles, summary
from evenhand.report.text import Table, screen_width, text_table, wrap
from evenhand.schema.audit import Findings

_HEADS = ("Parity", "Counterf.", "Paths", "Diagnostic", "Causal EP")
_MARKS = {"satisfied": "satisfied", "violated": "VIOLATED", "inconclusive": "inconclusive"}


def cases_against_principles(audits: Mapping[str, Findings]) -> str:
    width = screen_width()
    rows = [
        [name, *(_MARKS[verdict] for verdict in findings.principles.values())]
        for name, findings in audits.items()
    ]
    key = ", ".join(words.spoken(name).lower() for name in PRINCIPLES)
    return _blocks(
        text_table(Table(["Case", *_HEADS], rows), width),
        wrap(f"From left to right: {key}.", width),
        ["One case in full: evenhand examples biased-witness"],
    )


def case_in_full(
    name: str, model: Model, findings: Findings, by_trait: Mapping[str, Findings]
) -> str:
    about, width = model.about, screen_width()
    arrows = "; ".join(" -> ".join(arrow) for arrow in model.graph.arrows)
    evidence = [
        line
        for piece in findings.evidence
        if piece.admitted
        for line in wrap(" ".join(explaining.evidence(findings, piece)), width, f"{piece.name}: ")
    ]
    return _blocks(
        wrap(f"{about.title}" + (f" ({about.section})" if about.section else ""), width),
        wrap(about.story or "", width),
        wrap(arrows, width, first="Arrows: "),
        [summary(findings, width)],
        principles(findings, width),
        ["The evidence that the decision reads", *evidence] if evidence else [],
        _by_trait(by_trait, width),
        [f"To start your own from it: evenhand examples {name} --out model.yaml"],
    )


def _by_trait(audits: Mapping[str, Findings], width: int) -> list[str]:
    """Footnote 17: the same audit, with each admitted trait in the place of the group."""
    rows = [
        [f"{trait} = {risk.group}", Numbers().percent(risk.estimate)]
        for trait, findings in audits.items()
        for risk in findings.risks
        if risk.error == "false_positive"
    ]
    title = "Equal protection for any trait (footnote 17) would also compare these risks"
    table = Table(["Trait", "False-positive risk"], rows, title, numeric=[1])
    return text_table(table, width) if rows else []


def _blocks(*blocks: list[str]) -> str:
    return "\n\n".join("\n".join(lines) for lines in blocks if lines)
