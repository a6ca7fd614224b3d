"""The sentences of an audit, for the terminal and the page alike."""

from evenhand.inference.standard import EXACT_TOLERANCE
from evenhand.report.focus import leading_pair, risks_of
from evenhand.report.numbers import Numbers, count, decimal
from evenhand.report.text import series
from evenhand.schema.audit import (
    Basis,
    Error,
    Findings,
    Interval,
    Pair,
    Risk,
    Standard,
    Subject,
)

BASES: dict[Basis, str] = {
    "exact": "Computed exactly from a model",
    "simulated": "Simulated from a model",
    "estimated": "Estimated from records",
    "bounded": "Bounded from records",
    "observed": "Seen rates only",
}

PRINCIPLES = {
    "classification_parity": "Are the seen error rates the same for every group?",
    "counterfactual_fairness": "Would everyone get the same decision in another group?",
    "path_specific_fairness": "Is every path from group to decision acceptable?",
    "diagnostic_fairness": "Does the group act only through the outcome?",
    "causal_equal_protection": "Is the risk of a wrong decision the same in every group?",
}


def spoken(name: str) -> str:
    """`false_positive` as `False positive`."""
    return name.replace("_", " ").replace("path specific", "path-specific").capitalize()


def hyphenated(error: Error) -> str:
    return error.replace("_", "-")


def question(findings: Findings) -> str:
    """What the verdict is about."""
    errors = findings.standard.errors
    scope = f", for {hyphenated(errors[0])} risk" if len(errors) == 1 else ""
    return f"causal equal protection by {findings.subject.nodes.group}{scope}"


def finding(findings: Findings) -> list[str]:
    """Who is at what risk of what, against whom, and why that gives this verdict."""
    assumed_equal = all(gap.low == gap.high == 0 for gap in findings.gaps)
    if findings.basis == "observed" or (assumed_equal and findings.verdict == "inconclusive"):
        return [*_seen(findings), findings.reason]
    pair = leading_pair(findings)
    if pair is None or findings.verdict != "violated":
        error = pair.error if pair else findings.standard.errors[0]
        return [*_comparison(findings, error), findings.reason]
    risks = risks_of(findings, pair.error)
    higher, lower = risks[pair.group], risks[pair.other]
    return [_contrast(findings, higher, lower), _excess(findings, pair, higher, lower)]


def proviso(findings: Findings) -> str:
    """What the finding rests on, in one sentence."""
    if findings.basis == "observed":
        return "The seen rates describe the records and make no causal claim."
    if findings.identification.method == "model":
        return "This holds if the model is right."
    source = "roles given to the columns are" if findings.from_roles else "causal graph is"
    columns = findings.identification.columns
    allowance = f"allows for {series(columns)}, and " if columns else ""
    return f"This {allowance}holds if the {source} right."


def is_forecast(findings: Findings) -> bool:
    """Whether the outcome has no influence on the decision, and so none on the risk."""
    graph, nodes = findings.graph, findings.subject.nodes
    if nodes.outcome is None or findings.subject.outcome is None:
        return True
    return graph is not None and not graph.path(nodes.outcome, nodes.decision, [nodes.group])


def mistake(subject: Subject, error: Error) -> str:
    """One error in the user's own terms."""
    if error == "false_positive":
        return f'"{subject.decision}"' + (f' without "{subject.outcome}"' * bool(subject.outcome))
    return f'no "{subject.decision}"' + (f' despite "{subject.outcome}"' * bool(subject.outcome))


def channel(findings: Findings, name: str) -> str:
    """A pooled channel bears the names of all its nodes, which may be many."""
    return name if findings.graph and name in findings.graph.nodes else series(name.split(", "), 3)


def error_title(findings: Findings, error: Error) -> str:
    unjudged = "" if error in findings.standard.errors else ", not part of the verdict"
    verdict = "" if findings.basis == "observed" else f": {findings.verdicts[error]}{unjudged}"
    return f"{spoken(error)}s ({mistake(findings.subject, error)}){verdict}"


def adverse(subject: Subject) -> str:
    right = f', which is right where "{subject.outcome}"' if subject.outcome else ""
    return f'The adverse decision is "{subject.decision}"{right}.'


def rows_used(findings: Findings) -> str | None:
    rows = findings.rows
    if rows.read is None or rows.used is None:
        return None
    people = f", standing for {count(rows.people)} people"
    people *= rows.people not in (None, rows.used)
    causes = {"without a group": rows.blank_group, "without a decision": rows.blank_decision}
    why = series(f"{number:,} {cause}" for cause, number in causes.items() if number)
    left_out = f"{rows.read - rows.used:,}" if rows.read > rows.used else "none"
    said = f"{rows.used:,} of {rows.read:,} rows used{people}; {left_out} left out"
    said += f" ({why})." if why else "."
    return said + (
        f" Rows without an outcome: {rows.blank_outcome:,}." if rows.blank_outcome else ""
    )


def tolerates_a_gap(standard: Standard) -> bool:
    """False where the tolerance only allows for rounding."""
    return standard.tolerance > EXACT_TOLERANCE


def tolerance(standard: Standard) -> str:
    """`5 points and a ratio of 1.25`."""
    difference = f"{100 * standard.tolerance:g} point{'' if standard.tolerance == 0.01 else 's'}"
    if not tolerates_a_gap(standard):
        difference = f"no gap beyond rounding ({standard.tolerance:g})"
    ratio = standard.ratio_tolerance
    return difference + (f" and a ratio of {ratio:g}" if ratio else "")


def level(standard: Standard) -> str:
    return f"{100 * standard.level:g}%"


def method(findings: Findings) -> str:
    """How the risks follow from what was given."""
    how = findings.identification
    columns = series(how.columns, most=60)
    route = {
        "adjustment": f"The risks are found by adjusting for {columns}."
        if columns
        else "The risks need no adjustment for any covariate.",
        "formula": "The graph gives the risks by a formula"
        + f" in {columns}" * bool(columns)
        + ".",
        "bounds": "The data do not determine the risks under this graph, so bounds are given.",
        "model": "The risks come from setting the group and the outcome in the model.",
        "none": "No causal risk is computed.",
    }[how.method]
    return (
        route
        + {
            None: "",
            "counted": " People are counted in each combination of values, and no model is fitted.",
            "learned": " The estimate is doubly robust, with each model fitted on other rows than "
            "those that it predicts.",
        }[how.estimator]
    )


def obstacles(findings: Findings) -> list[str]:
    """What stands in the way of an estimate and what would remove it, unless already said."""
    sentences = findings.identification.obstacle, findings.identification.remedy
    return [said for said in sentences if said and said not in findings.reason]


def cautions(findings: Findings) -> list[str]:
    """What must stand beside the finding, because the checks further down cast doubt on it."""
    said, check, rivals = list(findings.notes), findings.graph_check, findings.rivals
    if check and any(test.rejected for test in check.independences):
        said.append(check.statement)
    if rivals and not rivals.agree:
        said.append(rivals.statement)
    fresh = (caution for caution in said if caution not in findings.reason)
    return [*obstacles(findings), *dict.fromkeys(fresh)]


def complete_rows(findings: Findings) -> str | None:
    """Which covariates have blanks, and the verdict without those rows."""
    blanks = series(
        f"{name} ({Numbers().percent(share)})" for name, share in findings.blank_shares.items()
    )
    said = [f"Some values are blank in {blanks}."] if blanks else []
    if findings.complete_rows:
        said.append(f"On the complete rows alone the verdict is {findings.complete_rows.verdict}.")
    return " ".join(said) or None


def left_out(shown: int, total: int, where: str) -> str:
    return f"These are the {shown} of {total:,} groups that matter most; {where}."


def sentence(clause: str) -> str:
    return clause[:1].upper() + clause[1:].rstrip(".") + "."


def _whose_risk(findings: Findings, error: Error) -> str:
    subject = findings.subject
    having, getting = (
        ("without", "getting") if error == "false_positive" else ("with", "not getting")
    )
    who = f'For a person {having} "{subject.outcome}", the'
    if is_forecast(findings):
        who = (
            f'With or without "{subject.outcome}", a person\'s' if subject.outcome else "A person's"
        )
    return f'{who} risk of {getting} "{subject.decision}"'


def _risk(numbers: Numbers, risk: Risk) -> str:
    if risk.estimate is None:
        return f"between {numbers.percent(risk.low)} and {numbers.percent(risk.high)}"
    return numbers.percent(risk.estimate)


def _contrast(findings: Findings, higher: Risk, lower: Risk) -> str:
    numbers, subject = Numbers.of(findings), findings.subject
    return (
        f"{_whose_risk(findings, higher.error)} is {_risk(numbers, higher)} "
        f"if their {subject.nodes.group} is {higher.group}, "
        f"against {_risk(numbers, lower)} if it is {lower.group}."
    )


def _excess(findings: Findings, pair: Pair, higher: Risk, lower: Risk) -> str:
    numbers, standard = Numbers.of(findings), findings.standard
    by_difference = pair.low > standard.tolerance
    least = numbers.points(pair.low, "-")
    if higher.estimate is None or lower.estimate is None:
        size = f"at least {least} points"
    else:
        size = f"{numbers.points(higher.estimate - lower.estimate, '-')} points"
        if numbers.intervals and by_difference:
            size += f" (at least {least}, allowing for chance)"
        elif lower.estimate and "ratio of the risks" in pair.reason:
            size += f", a ratio of {decimal(higher.estimate / lower.estimate)}"
    gap = f"That is a {hyphenated(pair.error)} gap of {size}"
    if not by_difference:
        return f"{gap}, and {pair.reason}."
    if not tolerates_a_gap(standard):
        return f"{gap}, where none is tolerated."
    return f"{gap}, beyond the tolerance."


def _comparison(findings: Findings, error: Error) -> list[str]:
    """The reference and the group that most surely differs from it, where no pair is violated."""
    numbers, risks = Numbers.of(findings), risks_of(findings, error).values()
    if len({_risk(numbers, risk) for risk in risks}) == 1 and findings.verdict == "satisfied":
        risk, group = _risk(numbers, next(iter(risks))), findings.subject.nodes.group
        return [f"{_whose_risk(findings, error)} is {risk}, whatever their {group}."]
    spans = {risk: (risk.low or 0.0, risk.high or 0.0) for risk in risks if risk.high is not None}
    pair = _furthest_from_reference(findings, spans)
    return [_contrast(findings, *pair)] if pair else []


def _seen(findings: Findings) -> list[str]:
    subject, error, percent = findings.subject, findings.standard.errors[0], Numbers().percent
    spans = {
        risk: (risk.observed_low or risk.observed, risk.observed_high or risk.observed)
        for risk in risks_of(findings, error).values()
        if risk.observed is not None
    }
    if not (pair := _furthest_from_reference(findings, spans)):
        return []
    return [
        f"In the records, the {hyphenated(error)} rate ({mistake(subject, error)}) is "
        f"{percent(pair[0].observed)} where {subject.nodes.group} is {pair[0].group}, "
        f"against {percent(pair[1].observed)} where it is {pair[1].group}."
    ]


def _furthest_from_reference(
    findings: Findings, spans: dict[Risk, Interval]
) -> tuple[Risk, Risk] | None:
    """Distance is between intervals, so that a handful of people does not lead the report."""
    known = [risk for risk, (low, high) in spans.items() if high - low < 1]
    reference = next((risk for risk in known if risk.group == findings.subject.reference), None)
    if reference is None or len(known) < 2:
        return None
    known.remove(reference)
    low, high = spans[reference]
    return max(known, key=lambda risk: max(spans[risk][0] - high, low - spans[risk][1])), reference
