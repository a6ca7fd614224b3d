"""What stands beside the finding: the raw rates, what it counts, and what it turns on."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import groupby

from evenhand.condition import JOINER
from evenhand.report import focus, words
from evenhand.report.numbers import Numbers, is_nothing
from evenhand.report.text import series
from evenhand.schema.audit import Findings, Gap, Turn


def raw_rates(findings: Findings, gap: Gap) -> Iterator[str]:
    """The decisions as they fell. No adjustment may keep them from the reader."""
    subject, lines, percent = findings.subject, focus.observed_of(findings), Numbers().percent
    rates = {name: line.adverse_rate for name, line in lines.items() if line.adverse_rate}
    if gap.reference not in rates:
        return
    base = rates.pop(gap.reference)
    apart = {name: max(it.low - base.high, base.low - it.high) for name, it in rates.items()}
    # A pass must not hide the group whose raw rate stands out, whichever group leads.
    furthest = [max(apart, key=apart.__getitem__)] if apart else []
    quoted = dict.fromkeys([gap.group, *furthest * (findings.verdict != "violated")])
    name = partial(words.named, subject)
    own = [f"{percent(rates[it].estimate)} for {name(it)}" for it in quoted if it in rates]
    is_quoted = focus.is_forecast(findings) and len(quoted) == 1 and gap.group in rates
    if is_quoted and gap.risk is not None and gap.reference_risk is not None:
        # With nothing to adjust for, the finding has just given these very rates.
        moved = gap.risk - rates[gap.group].estimate, gap.reference_risk - base.estimate
        own *= not all(map(is_nothing, moved))
    if own:
        yield (
            f"The raw rate of {words.getting(subject)} is {series(own)}, "
            f"against {percent(base.estimate)} for {name(gap.reference)}."
        )
    if failing := [name(it) for it, line in lines.items() if line.four_fifths == "not met"]:
        yield f"The four-fifths rule of thumb is not met for {series(failing, 4)}."


def what_counts(findings: Findings) -> Iterator[str]:
    subject = findings.subject
    if findings.basis == "observed":
        return
    name, people = words.attribute(subject), words.people(subject)
    excused, counted = focus.roles(findings)
    if subject.randomized:
        yield f"The groups were assigned by lot, so only {name} or chance can explain a gap."
    elif excused:
        yield f"Excused: {series(excused)}. What {_they(excused, 'explain')} is not in the gap."
    elif findings.identification.method == "adjustment" and not counted:
        yield "No column is excused."
    if counted:
        yield f"Not excused: {series(counted)}. What {_they(counted, 'carry')} is in the gap."
    if subject.population == "comparable":
        yield f"Each gap is for the kinds of {people} who are found in both of its groups."
    elif subject.population != "everyone":
        yield f"The figures are for {people} like those in {subject.population}, not for everyone."


def turns(findings: Findings) -> Iterator[str]:
    """One sentence for each kind of assumption and each verdict that it would lead to."""

    def kind(turn: Turn) -> tuple[int, str, str]:
        return focus.URGENCY[turn.verdict], turn.assumption, turn.reading or ""

    for _, alike in groupby(sorted(findings.turns_on, key=kind), kind):
        yield turn_in_words(findings, list(alike))
    if findings.rivals and not findings.rivals.agree and not findings.turns_on:
        yield findings.rivals.statement


def _columns(findings: Findings, turn: Turn) -> list[str]:
    """One column, or the several that change the verdict only together."""
    if turn.column in findings.subject.confounders:
        return [turn.column]
    return turn.column.split(JOINER) if turn.column else []


def excuses_that_matter(findings: Findings) -> list[str]:
    """The confounders without which the verdict would be worse."""
    turns = (turn for turn in findings.turns_on if turn.assumption == "confounder")
    worse = (
        turn for turn in turns if focus.URGENCY[turn.verdict] < focus.URGENCY[findings.verdict]
    )
    return list(dict.fromkeys(name for turn in worse for name in _columns(findings, turn)))


def turn_in_words(findings: Findings, alike: Sequence[Turn]) -> str:
    subject = findings.subject
    widest = max(alike, key=lambda turn: abs(turn.estimate or 0))
    columns = series((series(_columns(findings, turn), 4) for turn in alike), 4, "or")
    outcome, system = subject.nodes.outcome or "the outcome", words.system(subject)
    if widest.assumption == "evidence" and widest.column == "diagnostic":
        reading = f"If {system} in fact reads signs that {outcome} causes (diagnostic evidence)"
    elif widest.assumption == "evidence":
        reading = (
            f"If {system} is in fact a forecast that {outcome} cannot sway (predictive evidence)"
        )
    elif widest.assumption == "confounder":
        reading = f"If {columns} were not excused"
    elif widest.assumption == "arrow":
        reading = f"If the graph is wrong about {columns}"
    elif widest.reading == "level":
        reading = f"If {system} saw the blanks in {columns}"
    elif widest.reading == "lost":
        reading = f"If {system} saw values that are now blank in {columns}"
    else:
        reading = f"Without the rows in which {columns or 'a column'} is blank"
    said = f"{reading}, the verdict would be {widest.verdict}"
    lead = focus.leading_gap(findings)
    is_aside = widest.group not in (None, lead.group) and widest.verdict != "violated"
    if widest.estimate is None or is_aside:
        return f"{said}."
    gap = (
        words.gap_name(findings, widest.error) if widest.error not in (None, lead.error) else "gap"
    )
    size = f"{'up to ' * (len(alike) > 1)}{Numbers.of(findings).points(widest.estimate)} points"
    whose = f" for {widest.group}" * (widest.group is not None and len(subject.groups) > 2)
    return f"{said}, with a {gap} of {size}{whose}."


def rests_on(findings: Findings) -> Iterator[str]:
    subject = findings.subject
    if findings.basis == "observed":
        return
    if findings.identification.method == "model":
        yield "This holds if the model is right."
    elif not subject.randomized:
        account = "roles given to the columns are" if findings.from_roles else "causal graph is"
        yield f"This holds if the {account} right, which records alone cannot prove."
    lead = focus.leading_gap(findings)
    weighed = [
        each
        for each in findings.sensitivity
        if each.strength is not None
        and (each.group, each.error) in [(None, None), (lead.group, lead.error)]
    ]
    # That a pass would withstand a hidden cause is false comfort if a known column would undo it.
    if weighed and not (findings.verdict == "satisfied" and findings.turns_on):
        yield min(weighed, key=lambda each: each.strength or 0).statement


def cautions(findings: Findings) -> list[str]:
    """What must stand beside the finding, because it casts doubt on it."""
    how, check = findings.identification, findings.graph_check
    refuted = check and any(test.rejected for test in check.independences)
    said = [check.statement if check and refuted else None, how.obstacle, *findings.notes]
    return list(dict.fromkeys(filter(None, said)))


def basis(findings: Findings) -> Iterator[str]:
    if findings.subject.labels:
        yield words.adverse(findings.subject)
    yield words.rows_used(findings) or f"{words.BASES[findings.basis]}."
    if findings.basis != "observed":
        scope = f", for {words.pairs_covered(findings)}" * (len(findings.subject.groups) > 2)
        yield f"Tolerance: {words.tolerance(findings.standard)}{scope}."


def _they(columns: Sequence[str], verb: str) -> str:
    return f"they {verb}" if len(columns) > 1 else f"it {verb.replace('y', 'ie')}s"
