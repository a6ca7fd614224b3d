"""Where a gap comes from, what the evidence is worth, and how other criteria judge."""

from evenhand.report import explaining, figures, focus, tables, words
from evenhand.report.numbers import Numbers
from evenhand.report.section import Chart, Entries, Item, Section
from evenhand.report.text import Cell, Table
from evenhand.schema.audit import ERRORS, Findings

MOST_EVIDENCE = 20

PRINCIPLES = {
    "classification_parity": "Are the seen error rates the same for every group?",
    "counterfactual_fairness": "Would everyone get the same decision in another group?",
    "path_specific_fairness": "Is every path from group to decision acceptable?",
    "diagnostic_fairness": "Does the group act only through the outcome?",
    "causal_equal_protection": "Is the risk of a wrong decision the same in every group?",
}


def routes(findings: Findings) -> Section | None:
    attribute = words.attribute(findings.subject)
    said = (
        f"Each thing that {attribute} influences is a route to the decision, and the routes add up "
        "to the gap. Opposite signs are influences that cancel."
    )
    if findings.identification.method != "model":
        said += " The direct route includes everything that the audit was not given."
    body = _split(findings, "channels", [said])
    return Section(title="What carries the gap", anchor="channels", body=body)


def parts(findings: Findings) -> Section | None:
    subject = findings.subject
    meanings = {
        "unmediated": f"What {words.attribute(subject)} does other than through the outcome. This "
        "is the gap that the audit judges, known as the unmediated effect.",
        "composition": "An error rate counts only those who have the outcome, or only those who "
        "lack it, and they are different people in each group. This is known as composition.",
        "confounding": "The groups also differ in what is excused, or in who is in the records. "
        "This is known as confounding.",
    }
    opening: list[Item] = [
        f"A gap in seen error rates has three parts. {explaining.largest_parts(findings)}",
        Entries([(tables.PARTS[name], meaning) for name, meaning in meanings.items()]),
    ]
    body = _split(findings, "parts", opening)
    return Section(title="Why the seen gap is another number", anchor="parts", body=body)


def _split(findings: Findings, split: tables.Split, opening: list[Item]) -> list[Item]:
    panels, groups = figures.CHARTS[split](findings), focus.groups_that_matter(findings)
    if not panels:
        return []
    if said := explaining.in_short(findings, split):
        return [said]
    what = "parts of each seen" if split == "parts" else "routes of each"
    some = words.left_out(figures.MOST_SPLIT_GROUPS, len(groups), "the tables have them all")
    errors = tables.split_errors(findings, split)
    return [
        *opening,
        Chart(panels, f"The {what} gap against {findings.subject.reference}. {some}"),
        *(tables.pieces(findings, error, groups, split) for error in errors),
    ]


def evidence(findings: Findings) -> Section | None:
    pieces = sorted(findings.evidence, key=lambda piece: not piece.admitted)[:MOST_EVIDENCE]
    if not pieces:
        return None
    said = "Evidence that the group influences, other than through the outcome, can cause a gap."
    if any(piece.likelihood_ratios for piece in pieces):
        said += (
            " Its likelihood ratio here says how many times as likely it would be if a person of "
            "that group were given the outcome as if they were spared it. So it is 1 for evidence "
            "that the outcome does not cause, however well that evidence predicts. Each gap is the "
            f"widest {words.gap_name(findings, ERRORS[0])} against {findings.subject.reference}."
        )
    if len(pieces) < len(findings.evidence):
        said += f" These are {len(pieces)} of {len(findings.evidence):,} pieces; the JSON has all."
    entries = [
        (
            Cell(piece.name, f"{'read' if piece.admitted else 'not read'} by the decision"),
            " ".join(explaining.evidence(findings, piece)),
        )
        for piece in pieces
    ]
    return Section(title="The evidence", anchor="evidence", body=[said, Entries(entries)])


def principles(findings: Findings) -> Section:
    rows = [
        [
            Cell(words.spoken(name), PRINCIPLES.get(name, "")),
            Cell(verdict, words.arrowed(findings.principle_reasons.get(name, ""))),
        ]
        for name, verdict in findings.principles.items()
    ]
    case = findings.paper_case and (
        "Di Bello, Cangiotti and Loi distinguish four cases (Causal Equal Protection as "
        f"Algorithmic Fairness, section 5.2). Here: {findings.paper_case}"
    )
    body: list[Item] = [
        "These criteria ask different things, and a system can meet one and fail another. None is "
        "a legal test. The verdict of this audit is on causal equal protection.",
        Table(["Criterion", "Verdict"], rows),
        case,
        _flips(findings),
    ]
    return Section(title="Five criteria of fairness", anchor="principles", body=body)


def _flips(findings: Findings) -> Table | None:
    percent = Numbers.of(findings).percent
    rows: list[list[str | Cell]] = [
        [
            f"{flip.group} and {flip.reference}",
            Cell(
                percent(flip.probability),
                f"standard error {percent(flip.standard_error)}" if flip.standard_error else "",
            ),
            percent(flip.probability_if_innocent),
        ]
        for flip in findings.flips
    ]
    innocent = Cell("Outcome held", f'without "{findings.subject.outcome}"')
    head: list[str | Cell] = ["Between", Cell("Outcome free", "to change with the group"), innocent]
    title = "The chance that a person's decision would differ in the other group"
    return Table(head, rows, title, numeric=(1, 2)) if rows else None
