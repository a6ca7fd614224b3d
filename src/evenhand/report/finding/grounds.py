"""What stands beside the finding: the raw rates, what it counts, and what it turns on."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import groupby

from evenhand.condition import JOINER
from evenhand.report import focus, words
from evenhand.report.numbers import Numbers, is_nothing
from evenhand.report.text import series
from evenhand.schema.audit import Findings, Gap, Observed, Turn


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
    yield from _four_fifths(findings)


def _four_fifths(findings: Findings) -> Iterator[str]:
    """With its own rates, since those beside it are of the adverse decision."""
    subject, lines = findings.subject, focus.observed_of(findings).values()

    def rates(chosen: Iterable[Observed]) -> list[str]:
        return [
            f"{Numbers().percent(it.favourable_rate.estimate)} for {words.named(subject, it.group)}"
            for it in chosen
            if it.favourable_rate
        ]

    if failing := [it for it in lines if it.four_fifths == "not met"]:
        names = series((words.named(subject, it.group) for it in failing), 4)
        yield f"The four-fifths rule, on rates of the favourable result, is not met for {names}."
        for best in rates(it for it in lines if it.most_favoured):
            yield f"Those are {series(rates(failing), 4)}, against {best}."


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


def on_forecasts(findings: Findings) -> Iterator[str]:
    """Keeps a forecast's gap from being read as one in mistakes."""
    is_gap = findings.basis != "observed" and findings.verdict != "satisfied"
    if is_gap and focus.is_forecast(findings) and not findings.subject.randomized:
        yield "This is no error rate: even well-founded decisions can show such a gap."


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
    outcome, system = words.outcome(subject), words.system(subject)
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
    return f"{reading}, the verdict would be {widest.verdict}{_with_gap(findings, alike)}."


def condition(findings: Findings) -> str:
    """The headline of a pass that turns on something: the reading that would harm it most."""
    subject = findings.subject
    worst = min(
        findings.turns_on, key=lambda it: (focus.URGENCY[it.verdict], -abs(it.estimate or 0))
    )
    columns, system = series(_columns(findings, worst), 3, "or"), words.system(subject)
    outcome = words.outcome(subject)
    reads = "reads no" if worst.column == "diagnostic" else "reads"
    needed = {
        "confounder": f"if {columns} is excused",
        "evidence": f"if {system} {reads} signs that {outcome} causes",
        "arrow": f"if the graph is right about {columns}",
    }.get(worst.assumption, "on one reading of the records")
    fails = worst.verdict == "violated"
    otherwise = f"it fails{_with_gap(findings, [worst])}" if fails else "it is not settled"
    return f"Satisfied only {needed}; otherwise {otherwise}."


def _with_gap(findings: Findings, alike: Sequence[Turn]) -> str:
    """`, with a gap of +5.0 points`, or nothing where it would only distract."""
    subject = findings.subject
    widest = max(alike, key=lambda turn: abs(turn.estimate or 0))
    lead = focus.leading_gap(findings)
    is_aside = widest.group not in (None, lead.group) and widest.verdict != "violated"
    if widest.estimate is None or is_aside:
        return ""
    gap = (
        words.gap_name(findings, widest.error) if widest.error not in (None, lead.error) else "gap"
    )
    size = f"{'up to ' * (len(alike) > 1)}{Numbers.of(findings).points(widest.estimate)} points"
    whose = f" for {widest.group}" * (widest.group is not None and len(subject.groups) > 2)
    return f", with a {gap} of {size}{whose}"


def rests_on(findings: Findings) -> Iterator[str]:
    subject = findings.subject
    if findings.basis == "observed":
        return
    if findings.identification.method == "model":
        yield "The main verdict assumes that the model is right."
    elif not subject.randomized:
        account = "columns' roles are" if findings.from_roles else "causal graph is"
        yield f"The main verdict assumes that the {account} right, which records cannot prove."
    # That a pass would withstand a hidden cause is false comfort if a known column would undo it.
    if findings.verdict != "inconclusive" and not focus.is_conditional(findings):
        yield from _unrecorded(findings)


def _unrecorded(findings: Findings) -> Iterator[str]:
    """A hidden cause, measured by a recorded one in points. The worst case is for the appendix."""
    lead = focus.leading_gap(findings)
    shifts = {
        name: abs(shift)
        for each in findings.sensitivity
        if (each.group, each.error) == (lead.group, lead.error)
        for name, shift in each.shifts.items()
    }
    if shifts and (margin := _margin(findings, lead)) is not None:
        name = max(shifts, key=shifts.__getitem__)
        size = Numbers().points(shifts[name], "-")
        yield (
            f"An unrecorded factor that moves this gap as much as {name} does ({size} points) "
            f"{'would not' if shifts[name] < margin else 'could'} overturn the verdict on it."
        )
    elif any(each.strength is not None for each in findings.sensitivity):
        yield "The report's appendix says how strong an unrecorded factor must be to overturn it."


def _margin(findings: Findings, gap: Gap) -> float | None:
    """How far the gap's interval could move and keep its verdict, at the least.

    A ratio r allows a difference of (r - 1) times the least of the two risks and their complements.
    That risk is moved against the verdict by half the interval's width.
    """
    standard, pair = findings.standard, focus.against_reference(findings, gap.error).get(gap.group)
    if not pair or pair.verdict != findings.verdict or None in (gap.risk, gap.reference_risk):
        return None
    violated, allowed = pair.verdict == "violated", standard.tolerance
    if standard.ratio_tolerance:
        least = min(min(it, 1 - it) for it in (gap.risk or 0, gap.reference_risk or 0))
        least += (pair.high - pair.low) / (2 if violated else -2)
        allowed = min(allowed, (standard.ratio_tolerance - 1) * least)
    return pair.low - allowed if violated else allowed - max(pair.high, -pair.low)


def cautions(findings: Findings) -> list[str]:
    """What must stand beside the finding, because it casts doubt on it."""
    how, check = findings.identification, findings.graph_check
    refuted = check and any(test.rejected for test in check.independences)
    said = [check.statement if check and refuted else None, how.obstacle, *findings.notes]
    return list(dict.fromkeys(filter(None, said)))


def basis(findings: Findings) -> Iterator[str]:
    if findings.subject.labels:
        yield words.adverse(findings.subject)
    yield from filter(None, [words.not_adverse(findings)])
    yield words.rows_used(findings) or f"{words.BASES[findings.basis]}."
    if findings.basis != "observed":
        yield f"Tolerance: {words.tolerance_in_full(findings)}."


def _they(columns: Sequence[str], verb: str) -> str:
    return f"they {verb}" if len(columns) > 1 else f"it {verb.replace('y', 'ie')}s"
