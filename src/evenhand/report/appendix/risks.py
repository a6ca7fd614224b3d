"""Each group's risk, each gap against the tolerance, and the verdict on each pair."""

from collections.abc import Iterator

from evenhand.report import figures, focus, tables, words
from evenhand.report.numbers import Numbers, decimal, p_value
from evenhand.report.section import Chart, Heading, Item, Section
from evenhand.report.text import Cell, Table
from evenhand.schema.audit import Error, Findings

MOST_PAIRS = 30


def risks(findings: Findings) -> Section | None:
    panels, groups = figures.CHARTS["risks"](findings), focus.groups_that_matter(findings)
    if not panels:
        return None
    title, caption = (
        "Each group's risk of a wrong decision",
        "Risks (dots) and seen rates (diamonds).",
    )
    if findings.basis == "observed":
        title, caption = "Each group's error rates, as seen", "Seen error rates."
    elif focus.is_forecast(findings):
        title = "Each group's adjusted rate of the adverse decision"
        caption = "Adjusted rates (dots) and raw rates (diamonds)."
    if findings.basis != "exact":
        caption += f" Lines are {words.level(findings.standard)} intervals."
    if any(risk.estimate is None and risk.low is not None for risk in findings.risks):
        caption += " Where a line has no dot, the records say only that the value lies on it."
    body = [
        *_meaning(findings),
        Chart(panels, f"{caption} {_some_groups(findings)}"),
        *(tables.risks(findings, error, groups) for error in focus.errors_shown(findings)),
        *_comparable(findings),
    ]
    return Section(title=title, anchor="risks", body=body)


def _meaning(findings: Findings) -> Iterator[str]:
    subject = findings.subject
    if findings.basis == "observed":
        yield "These rates describe the records. They do not say whether the group causes a gap."
        return
    attribute, people = words.attribute(subject), words.people(subject)
    is_narrowed = words.people_compared(findings) and findings.identification.method == "adjustment"
    whom = {
        "everyone": f"all the {people}" + " in the groups compared" * bool(is_narrowed),
        "comparable": f"the kinds of {people} who are found in both groups",
    }.get(subject.population, f"{people} like those in {subject.population}")
    if focus.is_forecast(findings):
        yield (
            "The decision is taken to be one that the outcome does not influence. So the audit "
            f"asks whether {attribute} changes the chance of {words.getting(subject)}, rightly or "
            f"wrongly. The adjusted rate is the rate that {whom} would face if they belonged to "
            "each group in turn. The raw rate is what the group's own members got."
        )
        if subject.outcome:
            yield (
                "The adjusted rate is not an error rate, and even well-founded decisions can show "
                "a gap in it. The error rates are given as recorded. A false positive is "
                f"{words.mistake(subject, 'false_positive')}. A false negative is "
                f"{words.mistake(subject, 'false_negative')}."
            )
    else:
        yield (
            f"Causal equal protection asks that {attribute} should not change a person's risk of a "
            f"wrong decision. The risk is what {whom} would face if they belonged to each group in "
            "turn. The seen rate is the error rate among the group's own members, which is what "
            "most audits report. The two can differ, because groups differ in other ways too."
        )
    yield (
        f"A gap is a group's figure minus that of {subject.reference}, the reference, in "
        "percentage points. The verdict beside it is on those two groups."
    )


def _comparable(findings: Findings) -> Iterator[Item]:
    if not findings.comparable or findings.subject.population == "comparable":
        return
    people = words.people(findings.subject)
    yield Heading(f"Among comparable {people}")
    yield (
        f"Where some kinds of {people} are found almost only in one group, the records say little "
        "of how they would fare in another. These gaps give most weight to the kinds who are "
        "common in both groups. They are surer, but do not speak for everyone. So each is another "
        "quantity than the gap above, with an interval and a verdict of its own."
    )
    groups = focus.groups_that_matter(findings)
    yield from (
        tables.comparable(findings, error, groups) for error in focus.errors_shown(findings)
    )


def gaps(findings: Findings) -> Section | None:
    standard, panels = findings.standard, figures.CHARTS["gaps"](findings)
    if not panels:
        return None
    caption = f"Each group's gap against {findings.subject.reference}."
    caption += " The shaded band is the tolerated difference." * words.tolerates_a_gap(standard)
    rule = "The model gives each gap exactly. One pair beyond the tolerance is a violation."
    if findings.basis != "exact":
        rule = (
            "The criterion is violated if some gap is surely beyond the tolerance, and satisfied "
            "only if every gap is surely within it. Anything else is inconclusive: a gap that is "
            "not significant is no proof that there is none."
        )
        caption += f" Lines are {words.level(standard)} intervals."
    if standard.ratio_tolerance:
        caption += (
            f" A gap inside the band can still fail on the ratio of {standard.ratio_tolerance:g}."
        )
    body = [
        f"{rule} The tolerance is {words.tolerance_in_full(findings)}. "
        "It is a convention, not a legal threshold.",
        Chart(panels, f"{caption} {_some_groups(findings)}"),
        *(_tests(findings, error) for error in focus.errors_shown(findings)),
    ]
    if body[2]:
        body.append(
            "The p-value is the chance of so large a gap if there were truly none. A gap is more "
            "than chance if it stands after allowing for the number of comparisons."
        )
    return Section(title="The gaps against the tolerance", anchor="gaps", body=body)


def _tests(findings: Findings, error: Error) -> Table | None:
    gap_of = focus.gaps_of(findings, error)
    groups = focus.groups_that_matter(findings)[1:]
    found = [gap_of[group] for group in groups]
    if all(gap.p_value is None for gap in found):
        return None
    shown = {True: "yes", False: "no gap detected", None: "unknown"}
    columns: list[tables.Column] = [
        ("Gap in points", [Numbers.of(findings).points(gap.estimate) for gap in found]),
        ("Ratio", [decimal(gap.ratio) for gap in found]),
        ("p-value", [p_value(gap.p_value) for gap in found]),
        ("More than chance", [shown[gap.shown] for gap in found]),
    ]
    title = f"Tests of the {words.gap_name(findings, error)} against {findings.subject.reference}"
    return tables.by_group(findings, groups, columns, title)


def pairs(findings: Findings) -> Section | None:
    """Two groups make one pair, of which the other sections have said everything."""
    if not findings.pairs or findings.basis == "observed" or len(findings.subject.groups) == 2:
        return None
    said = f"The verdict covers {words.pairs_covered(findings)}."
    if findings.basis != "exact":
        said += (
            " A violation must hold when its interval is widened for the number of comparisons, so "
            "it is the widened interval that is given. The others are not widened, so one can lie "
            "beyond the tolerance and still be inconclusive."
        )
    body: list[Item] = [said, *(_pairs(findings, error) for error in focus.errors_shown(findings))]
    return Section(title="The verdict on each pair of groups", anchor="pairs", body=body)


def _pairs(findings: Findings, error: Error) -> Table:
    numbers = Numbers.of(findings)
    found = [pair for pair in findings.pairs if pair.error == error]
    found.sort(key=lambda pair: (focus.URGENCY[pair.verdict], -pair.low))
    rows: list[list[str | Cell]] = [
        [
            Cell(pair.group, f"against {pair.other}"),
            Cell(
                f"{numbers.points(pair.low, '-')} to {numbers.points(pair.high, '-')}",
                "widened" * (pair.verdict == "violated"),
            )
            if numbers.intervals
            else numbers.points(pair.high),
            Cell(pair.verdict, pair.reason),
        ]
        for pair in found[:MOST_PAIRS]
    ]
    some = f": the first {MOST_PAIRS} of {len(found):,} pairs" * (len(found) > MOST_PAIRS)
    title = words.capital(words.risk_name(findings, error)) + some
    return Table(["Higher", "Gap in points", "Verdict"], rows, title, numeric=(1,))


def _some_groups(findings: Findings) -> str:
    total = len(findings.subject.groups)
    return words.left_out(figures.MOST_GROUPS, total, "the tables have them all")
