"""The words for each fact of `inference/findings.py`."""

from collections.abc import Iterator

from evenhand.inference import findings as f
from evenhand.inference.findings import Finding
from evenhand.report.text import series
from evenhand.report.words import hyphenated
from evenhand.schema.audit import Ground

ASSUMED = {
    "graph": "The graph is right: it leaves out no arrow and no common cause.",
    "no selection": "Everyone exposed to the decision had the same chance to be in the table.",
    "attrition": "Those with no decision on record were treated like those with one, as far as "
    "the groups lack decisions equally often.",
    "model": "The model's arrows are causal and its numbers are right.",
    "shared draw": "For counterfactuals, each node has one random draw that all worlds share, "
    "and its state is read off its cumulative probabilities in the order of its states.",
    "fact-finder": "With other evidence, the fact-finder weighs it afresh by the same standard of "
    "proof.",
    "swapped evidence": "To exclude evidence is to show the decision a random stranger's instead. "
    "To admit it is to multiply the decision's odds by its likelihood ratio, given the other "
    "evidence.",
}
_DOUBTS = {
    "one decision": "everybody got the same decision, which shows nothing",
    "graph refuted": "the data refute the graph",
    "uneven blank decisions": "one group's decisions are blank so much more often that the missing "
    "ones could change that",
    "mostly blank decisions": "half or more of a group have no decision on record. If they were "
    "never up for one, leave them out with `where`",
    "group never decided": "nobody in one of the table's groups has a decision on record. To "
    "compare only the others, name them in `groups`",
    "kind never decided": "some kinds of people have next to no decisions on record. If they were "
    "never up for one, leave them out with `where`",
    "blank decisions follow a confounder": "that does not hold once those with a decision on "
    "record are weighted to stand for everyone",
    "rival graphs": "the other graphs disagree",
    "no complete row": "every row has a blank covariate",
    "complete rows": "the rows without a blank covariate do not bear that out",
    "blanks follow the decision": "that may come from covariates being blank more often after one "
    "decision",
}
_UNDECIDABLE = {
    "no assumption": "No causal assumption was given.",
    "seen rates unknown": "The seen error rates are not known.",
    "roles": "Roles list possible arrows, so they cannot decide this; a graph may.",
    "table": "A table cannot show that nobody's decision would flip.",
    "graph in doubt": "This turns on the graph, which is in doubt.",
    "graph refuted": "The data refute the graph.",
    "no objectionable arrows": "Say which arrows are objectionable, if any.",
    "simulation": "No simulated person's decision differed, but the graph allows that it may.",
}
_PAPER_CASES = {
    "a": "All influence bypasses the outcome, and is uneven.",
    "b": "All influence runs through the outcome.",
    "c": "Some influence bypasses the outcome, and is uneven.",
    "d": "Some influence bypasses the outcome, but evens out.",
}
NO_ASSUMPTION = (
    "No causal assumption was given, so these are only the seen rates. One statement would "
    "complete the audit: --evidence diagnostic if the decision rests, even in part, on something "
    "that the outcome causes, or --evidence predictive if it is a forecast (in Python, "
    'evidence="predictive"). Then add any confounders, or give a graph.'
)
FORECAST = "adjusted rate"
"""What a forecast's risk is called, since it is no error rate."""
_SEEN = "seen error rate"
_MOST_ARROWS = 5


def on_pair(reason: Finding) -> tuple[Ground, str]:
    """Why two groups have their verdict: a code, and a clause."""
    match reason:
        case f.Inside():
            return "inside", "inside the tolerance"
        case f.DifferenceExceeded():
            return "difference", "the difference is surely beyond the tolerance"
        case f.RatioExceeded(of="risk", tolerance=bar):
            return "ratio", f"the ratio of the risks is surely above {bar:g}"
        case f.RatioExceeded(tolerance=bar):
            what = "the chances of the opposite decision"
            return "complement ratio", f"the ratio of {what} is surely above {bar:g}"
        case f.TooFewPeople(factor=factor):
            if factor is None:
                return "few people", "too few people to tell"
            more = f"about {factor:,g} times as many would show it"
            return "few people", f"too few people; if the two are in truth equal, {more}"
        case f.NoOverlap(group=group, share=share):
            return "no overlap", (
                f"no overlap, since for {share:.1%} of the population the data hold "
                f"no comparable person in {group}"
            )
        case f.NobodyAtRisk(group=group):
            said = f"not estimable, since the data hold nobody in {group} who could suffer it"
            return "nobody at risk", said
        case f.NearTheEdge():
            return "near the edge", "the gap lies too near the tolerance to tell on which side"
        case f.NotIdentified():
            return "not identified", "the bounds allow both a gap and none, even apart from chance"
        case f.TooFewToShow(least=least):
            return "withheld", f"withheld, since it would reveal a rate of under {least:,} people"
        case f.Doubt(cause=cause):
            return "doubted", _DOUBTS[cause]
    raise TypeError(reason)


def on_verdict(reason: Finding, noun: str = "risk") -> str:
    """Why a principle has its verdict."""
    match reason:
        case f.AllInside(exact=True):
            return f"Every group's {noun} is the same, within the tolerance."
        case f.AllInside(all_pairs=all_pairs):
            who = "every pair of groups" if all_pairs else "every group against the reference"
            return f"For {who}, the whole interval lies inside the tolerance."
        case f.DecidingPair(group=group, other=other, error=error, reason=why):
            what = {FORECAST: noun, _SEEN: f"seen {hyphenated(error)} rate"}.get(noun)
            what = what or f"{hyphenated(error)} {noun}"
            return f"The {what} of {group} against {other}: {on_pair(why)[1]}."
        case f.TooFewToShow(groups=groups, least=least, rest_inside=rest_inside):
            rest = " Every other comparison lies inside the tolerance." * rest_inside
            return (
                f"For {series(groups)}, a {noun} rests on fewer than {least:,} people, and is "
                f"withheld and not judged.{rest}"
            )
        case f.Withheld(verdict=verdict, doubt=doubt):
            return f"It would be {verdict}, but {on_pair(doubt)[1]}."
        case f.GraphUnconfirmed(arrow=arrow, refuted=refuted, reason=why):
            return (
                "The graph makes the gap 0, but the data "
                f"{'refute it' if refuted else 'fail to confirm it'} once {' -> '.join(arrow)} is "
                f"allowed. {on_verdict(why, noun)}"
            )
        case f.Undecidable(because=because):
            return _UNDECIDABLE[because]
        case f.OnSeenRates(reason=why):
            return on_verdict(why, _SEEN)
        case f.SeenRatesDiffer(error=error, rates=rates, sure=sure):
            each = " and ".join(f"{100 * rate:.4g}% for {group}" for group, rate in rates.items())
            caveat = "" if sure else ", which simulation leaves unsettled"
            return f"The seen {hyphenated(error)} rate is {each}{caveat}."
        case f.NoSeenRate(error=error, group=group):
            rate = f"seen {hyphenated(error)} rate"
            return f"There is no {rate} for {group}: nobody there can suffer it."
        case f.TotalEffect(group=group):
            return (
                f"If the assumptions hold, {group}, or something that it affects, changes some "
                "decisions."
            )
        case f.DecisionsFlip(flip=flip):
            return (
                f"For {100 * (flip.probability or 0):.3g}% of people the decision would differ "
                f"between {flip.group} and {flip.reference}."
            )
        case f.NobodyFlips(group=group):
            return f"Nobody's decision would differ with {group}."
        case f.NoPath(question=question, that=that):
            ends = f"from {question.group} to {question.decision}"
            return {
                "exists": f"No path leads {ends}.",
                "is objectionable": f"No path {ends} uses an objectionable arrow.",
                "avoids the outcome": f"Every path {ends} passes {question.outcome}.",
            }[that]
        case f.PathFound(path=path, objectionable=(tail, head)):
            return f"{' -> '.join(path)} uses the objectionable {tail} -> {head}."
        case f.PathFound(path=path, outcome=outcome):
            return f"{' -> '.join(path)} does not pass {outcome or 'the outcome'}."
        case f.PaperCase(letter=letter):
            return f"({letter}) {_PAPER_CASES[letter]}"
    raise TypeError(reason)


def on_obstacle(obstacle: Finding) -> tuple[str, str | None]:
    """Why the risk is only bounded, and what would identify it."""
    match obstacle:
        case f.HiddenCause(obstacle=said, remedy=remedy):
            return said, remedy
        case f.OutcomesHidden(outcome=outcome):
            return (
                f"Nobody knows {outcome} for those who were not examined: it is recorded only "
                "after one decision, or only for some kinds of people.",
                f"Where that is lawful, record {outcome} for a random sample of those who now go "
                "without it.",
            )
        case f.RangeAssumed(outcome=outcome):
            return (
                f"A range is assumed for {outcome}, so there are bounds and no single estimate.",
                f"To narrow the range, establish the true {outcome} for a random sample.",
            )
        case f.GroupsIndistinct():
            return (
                "In many areas or all, the group probabilities hardly differ between people, so "
                "they cannot tell what a group does from what its areas do.",
                "Use probabilities that draw on each person's name too.",
            )
        case f.OutcomeIsBlankCovariate(outcome=outcome):
            return (
                f"The risk must be adjusted for {outcome}, which is blank in some rows.",
                f"Record {outcome} for everybody.",
            )
        case f.GroupsPooled(group=group, limit=limit):
            return (
                f"The risk sums over every group of {group}, and they are too many.",
                f"Merge the groups that are not compared, so that {limit} or fewer remain.",
            )
        case f.FormulaUncountable(message=message):
            return message, None
    raise TypeError(obstacle)


def on_consequence(fact: Finding) -> str:
    """What follows from the graph alone."""
    match fact:
        case f.GapIsZero(question=question, mediated=mediated):
            through = f" except through {question.outcome}" if mediated else ""
            return (
                f"In the graph, {question.group} does not influence {question.decision}{through}, "
                "so the graph alone makes the gap exactly 0."
            )
        case f.IsForecast(question=question):
            return (
                f"{question.decision} is a decision that {question.outcome or 'the outcome'} does "
                "not influence. The principle is then causal demographic parity, and needs no "
                "outcome column."
            )
        case f.SeenIsCausal():
            return (
                "No column needs to be allowed for, so under these assumptions each risk is the "
                "error rate that is seen: the principle is plain classification parity."
            )
    raise TypeError(fact)


def on_assumption(assumption: Finding) -> Iterator[str]:
    match assumption:
        case f.Assumed(what=what):
            yield ASSUMED[what]
        case f.AssumedRoles():
            yield from _roles(assumption)
        case f.AssignedByLot(question=question):
            yield (
                f"{question.group} was assigned by lot, so nothing hidden can cause both it and "
                f"{question.decision}, and no such cause is weighed."
            )
        case f.OutcomeIsTruth(outcome=outcome):
            yield f"The recorded {outcome} is the truth."
        case f.MissingAtRandom(outcome=outcome, given=given):
            yield f"Whether {outcome} was recorded depends only on {', '.join(given)}."
        case f.InnocentState(outcome=outcome, state=state):
            yield f"To be innocent is to have {outcome} = {state}."
        case f.SeenAmongSelected(states=states):
            who = " and ".join(f"{node} = {state}" for node, state in states.items())
            yield f"The risks cover everyone; the seen rates only those with {who}."
        case f.StructuralGroup(attribute=attribute):
            yield f"{attribute} stands for changes to the model's structure, each equally common."
        case _:
            raise TypeError(assumption)


def _roles(roles: f.AssumedRoles) -> Iterator[str]:
    group, outcome, decision = roles.question.group, roles.question.outcome, roles.question.decision
    confounders = f"{', '.join(roles.confounders)} or " if roles.confounders else ""
    yield f"{group} does not influence {confounders}who is in the table."
    if not roles.randomized:
        yield f"Nothing{' else' if confounders else ''} causes both {group} and {decision}."
    if roles.diagnostic:
        named = ", ".join([group, *roles.predictors]) + " and the confounders" * bool(confounders)
        yield f"Only {named} may cause both {outcome} and {decision}."
        if roles.confounders or roles.predictors:
            yield f"{outcome} influences none of these."
    elif not confounders:
        yield "With no confounders, the result is plain demographic parity."


def on_caution(caution: Finding) -> str:
    match caution:
        case f.ReadingNote(message=message):
            return message
        case f.BlankOutcomes(outcome=outcome, rows=rows):
            blank = f"{outcome} is blank in {rows:,} rows"
            return f"{blank}; the others are weighted to stand in for them."
        case f.NeverRecorded(outcome=outcome, rows=rows, decision=decision, adverse=adverse):
            who = f'those {"with" if adverse else "without"} "{decision or "the adverse decision"}"'
            count = "" if rows is None else f"blank in {rows:,} rows, and "
            return (
                f"{outcome} is {count}never recorded for "
                f"{'some kinds of people' if adverse is None else who}. "
                "The seen error rates cannot be known: without those rows they would mislead."
            )
        case f.WorseThanChance(decision=decision, outcome=outcome):
            return (
                f'"{decision}" is rarer with "{outcome}" than without it, so the decision does '
                "worse than chance. Check that both name the adverse side."
            )
        case f.RatesWithheld(groups=groups, least=least):
            return (
                f"Some rates of {series(groups)} are withheld: they would reveal what happened to "
                f"fewer than {least:,} people (min_group_size)."
            )
        case f.BlanksFollowConfounders(columns=columns, undecided=undecided):
            rest = (
                f" No figure speaks for the {undecided:.0%} of people who are of a kind with next "
                "to no decisions on record."
            )
            return (
                f"How often a decision is blank depends on {series(columns)}. The estimates are "
                "for those with a decision, and the intervals also cover what is found when they "
                f"are weighted to stand for everyone.{rest if undecided else ''}"
            )
        case f.UnevenBlanks(group=group, other=other, excess=excess):
            return (
                f"Decisions are blank more often for {group} than for {other}. The intervals are "
                "widened for whatever was decided for the extra ones, who make up as much as "
                f"{excess:.0%} of those behind a risk of {group}."
            )
        case f.SetAside(column=column, people=few, least=least):
            return (
                f"Every figure leaves out {few:,.0f} of the people. Under their {column}, a rate "
                f"of their group would rest on fewer than {least:,} (min_group_size), whose "
                "decisions could otherwise be worked out from the rest."
            )
        case f.DecisionCausesOutcome(question=question):
            return (
                f"In the graph, {question.decision} itself influences {question.outcome}. The seen "
                "error rates judge the decision against an outcome that it helped to bring about."
            )
        case f.NodesWithoutColumn(nearest=nearest, more=more):
            named = (f"{node} (nearest: {it})" if it else node for node, it in nearest.items())
            rest = f" and {more} more" if more else ""
            return f"The table has no column for {', '.join(named)}{rest}. The estimate needs none."
        case f.TableIsSelected(nodes=nodes):
            return (
                f"The table is taken to hold only those selected by {', '.join(nodes)}. "
                "The seen rates are theirs; the risks are about everyone."
            )
        case f.PoorOverlap(shares=shares):
            each = ", ".join(f"{group} (up to {share:.0%})" for group, share in shares.items())
            return (
                f"Poor overlap: some of the people have no counterpart in {each}. "
                "Their risk could be anything, which widens the intervals."
            )
        case f.Simulated(draws=draws, what=what):
            return (
                f"Simulated on {draws:,} people, since an exact answer is out of reach: "
                f"{', '.join(what)}. Their intervals show the simulation's error."
            )
        case f.IdleArrows(arrows=arrows):
            named = (" -> ".join(arrow) for arrow in arrows[:_MOST_ARROWS])
            rest = f" and {len(arrows) - _MOST_ARROWS:,} more" * (len(arrows) > _MOST_ARROWS)
            return f"These arrows change nothing, so no path uses them: {', '.join(named)}{rest}."
        case f.ChannelsPooled(channels=channels, pooled=pooled):
            return f"Of {channels} channels, the {pooled} that look smallest count as one."
        case f.InputsUnknown(failure=failure):
            return (
                "The inputs' shares are unknown, since the system must then score people who have "
                f"some inputs of one person and some of another. {failure}"
            )
        case f.ChannelsNotIdentified():
            return (
                "The channels are not identified: a hidden cause or selection ties them together."
            )
        case f.ChannelsNeedRecords():
            return "The gap is split into channels only where group and outcome are as recorded."
        case f.ChannelOrdersSampled():
            return "There are many channels, so their shares are averaged over sampled orders."
    raise TypeError(caution)
