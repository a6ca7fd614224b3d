"""The names of things in an audit, in the user's own `labels` where there are any."""

from evenhand.inference.standard import EXACT_TOLERANCE
from evenhand.report.focus import errors_shown, is_conditional, is_forecast, observed_of
from evenhand.report.numbers import count
from evenhand.report.text import series
from evenhand.schema.audit import ERRORS, Basis, Error, Findings, Standard, Subject

BASES: dict[Basis, str] = {
    "exact": "Computed exactly from a model",
    "simulated": "Simulated from a model",
    "estimated": "Estimated from records",
    "bounded": "Bounded from records",
    "observed": "Seen rates only",
}


def spoken(name: str) -> str:
    """`false_positive` as `False positive`."""
    return name.replace("_", " ").replace("path specific", "path-specific").capitalize()


def hyphenated(error: Error) -> str:
    return error.replace("_", "-")


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def sentence(clause: str) -> str:
    return capital(clause).rstrip(".") + "."


def counted(number: int, noun: str) -> str:
    """`1 group`, `2 groups`."""
    return f"{number:,} {noun}{'s' * (number != 1)}"


def headcount(number: float) -> str:
    return f"{count(number)} {'person' if number == 1 else 'people'}"


def people(subject: Subject) -> str:
    return subject.labels.get("people", "people")


def attribute(subject: Subject) -> str:
    """What the groups differ in, such as `race`."""
    return subject.labels.get("group", subject.nodes.group)


def outcome(subject: Subject) -> str:
    """The name of its column or node. A forecast need not have one."""
    return subject.nodes.outcome or "the outcome"


def named(subject: Subject, group: str, column: str | None = None) -> str:
    """A group where it stands alone. `for yes` would say nothing, so that is `for smoker = yes`."""
    is_code = len(group) < 2 or group.isdigit() or group.lower() in ("yes", "no", "true", "false")
    return f"{column or attribute(subject)} = {group}" if is_code else group


def is_a_test(subject: Subject) -> bool:
    """Whether the two groups are those who meet a condition and those who do not."""
    return subject.nodes.group in subject.groups and len(subject.groups) == 2


def belonging(subject: Subject, group: str) -> str:
    """Completes "where": `race is Black`, or `age >= 40`."""
    return group if is_a_test(subject) else f"{attribute(subject)} is {group}"


def system(subject: Subject) -> str:
    return subject.labels.get("system", "the decision")


def getting(subject: Subject) -> str:
    """Completes "the risk of": `being denied a loan`, or `getting "denied = yes"`."""
    label = subject.labels.get("decision")
    return f"being {label}" if label else f'getting "{subject.decision}"'


def escaping(subject: Subject) -> str:
    """The opposite of `getting`."""
    label = subject.labels.get("favourable")
    return f"being {label}" if label else f"not {getting(subject)}"


def suffering(subject: Subject, error: Error) -> str:
    """The decision that makes this error."""
    return getting(subject) if error == "false_positive" else escaping(subject)


def exposed(subject: Subject, error: Error) -> str:
    """Those whom this error can befall: `applicants who would have repaid`."""
    side, having = ("innocent", "without") if error == "false_positive" else ("guilty", "with")
    label = subject.labels.get(side)
    return f"{people(subject)} " + (f"who {label}" if label else f'{having} "{subject.outcome}"')


def mistake(subject: Subject, error: Error) -> str:
    """One error, such as `being denied a loan, for applicants who would have repaid`."""
    return f"{suffering(subject, error)}, for {exposed(subject, error)}"


def risk_name(findings: Findings, error: Error) -> str:
    """`false-positive risk`. A forecast's risk is no error rate, and is not named as one."""
    return "adjusted rate" if errors_shown(findings) != ERRORS else f"{hyphenated(error)} risk"


def gap_name(findings: Findings, error: Error) -> str:
    return "gap" if errors_shown(findings) != ERRORS else f"{hyphenated(error)} gap"


def error_title(findings: Findings, error: Error) -> str:
    """The heading of a table of risks, with its verdict."""
    subject = findings.subject
    if findings.basis == "observed":
        return f"{spoken(error)}s as seen ({mistake(subject, error)})"
    if is_forecast(findings):
        side = subject.labels.get("decision", subject.decision)
        return f"Adjusted rate of the adverse decision ({side}): {verdict(findings)}"
    unjudged = "" if error in findings.standard.errors else ", not part of the verdict"
    own = (
        verdict(findings) if is_conditional(findings) and not unjudged else findings.verdicts[error]
    )
    return f"{spoken(error)}s ({mistake(subject, error)}): {own}{unjudged}"


def verdict(findings: Findings) -> str:
    """The verdict where it stands alone, and could be quoted without the sentence after it."""
    return findings.verdict + " on a condition" * is_conditional(findings)


def question(findings: Findings) -> str:
    """What the verdict is about."""
    errors = findings.standard.errors
    narrowed = len(errors) == 1 and not is_forecast(findings)
    scope = f", for {hyphenated(errors[0])} risk" * narrowed
    return f"causal equal protection by {attribute(findings.subject)}{scope}"


def channel(findings: Findings, name: str) -> str:
    """A pooled channel bears the names of all its nodes, which may be many."""
    return name if findings.graph and name in findings.graph.nodes else series(name.split(", "), 3)


def arrowed(text: str) -> str:
    return text.replace(" <-> ", " ↔ ").replace(" -> ", " → ")


def adverse(subject: Subject) -> str:
    right = f', which is right where "{subject.outcome}"' if subject.outcome else ""
    return f'The adverse decision is "{subject.decision}"{right}.'


def not_adverse(findings: Findings) -> str:
    """Names the labels on the other side, where one of them might be no decision at all."""
    sides = next((it.sides for it in findings.columns if it.role == "decision"), ())
    labels = [it.value for side in sides[1:] for it in side.values]
    return f"Counted as not adverse: {series(labels, 4)}." * (
        len(labels) > 1 and not findings.score
    )


def people_compared(findings: Findings) -> float | None:
    """How many are in the groups that are compared. None where that is everybody."""
    compared = sum(line.people for line in observed_of(findings).values())
    return compared if 0 < compared < (findings.rows.people or 0) - 0.5 else None


def rows_used(findings: Findings) -> str | None:
    rows, where = findings.rows, findings.subject.where
    if rows.read is None or rows.used is None:
        return None
    said = f"{rows.used:,} of {rows.read:,}" if rows.used < rows.read else f"All {rows.read:,}"
    said += " rows" + f" where {' and '.join(where)}" * bool(where)
    compared = people_compared(findings)
    said += " are used" if compared is None else " are read"
    gone = {"no group": rows.blank_group, "no decision": rows.blank_decision}
    why = series(f"{number:,} with {cause}" for cause, number in gone.items() if number)
    said += f" ({why} left out)" if why else ""
    said += f", standing for {count(rows.people)} people" * (rows.people not in (None, rows.used))
    said += "."
    said += f" The outcome is blank in {rows.blank_outcome:,}." if rows.blank_outcome else ""
    if compared is not None:
        said += f" The groups compared have {count(compared)} {people(findings.subject)}."
    return said + (
        f" Another {rows.excluded:,} do not meet the condition." if rows.excluded else ""
    )


def tolerates_a_gap(standard: Standard) -> bool:
    """False where the tolerance only allows for rounding."""
    return standard.tolerance > EXACT_TOLERANCE


def tolerated_difference(standard: Standard) -> str:
    if not tolerates_a_gap(standard):
        return "no gap beyond rounding"
    return limit_in_points(standard.tolerance)


def limit_in_points(gap: float) -> str:
    """One that the user chose, and so is not rounded: `1 point`, `2.5 points`."""
    return f"{100 * gap:g} point{'s' * (gap != 0.01)}"


def tolerance_band(standard: Standard) -> float:
    """The half-width, in points, of the strip that a chart shades around 0."""
    return 100 * standard.tolerance * tolerates_a_gap(standard)


def tolerance(standard: Standard) -> str:
    """`5 points and a ratio of 1.25`."""
    ratio = standard.ratio_tolerance
    return tolerated_difference(standard) + (f" and a ratio of {ratio:g}" if ratio else "")


def tolerance_in_full(findings: Findings) -> str:
    """With the pairs that it is for, and how its two limits combine."""
    scope = f", for {pairs_covered(findings)}" * (len(findings.subject.groups) > 2)
    either = "; exceeding either fails" * bool(findings.standard.ratio_tolerance)
    return tolerance(findings.standard) + scope + either


def pairs_covered(findings: Findings) -> str:
    if findings.standard.compare == "reference":
        return f"each group against {named(findings.subject, findings.subject.reference)}"
    return "every pair of groups"


def level(standard: Standard) -> str:
    return f"{100 * standard.level:g}%"


def left_out(shown: int, total: int, where: str) -> str:
    """Says that only some groups are shown, if so."""
    return f"There is room here for {shown} of the {total:,} groups; {where}." * (shown < total)
