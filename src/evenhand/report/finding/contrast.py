"""The comparison that leads the report: who is at what risk against whom, and how sure it is."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from evenhand.report import focus, remarks, words
from evenhand.report.finding.grounds import condition
from evenhand.report.numbers import Numbers, decimal, is_nothing
from evenhand.report.text import series
from evenhand.schema.audit import ERRORS, Error, Findings, Gap, Pair

MOST_LACKS = 2
_SMALL_GROUP = 100
"""People. The interval of a rate among fewer is up to 20 points wide, or wider."""
_LEAST_SHARE_LACKING = 0.01
"""Fewer people than this move no gap by over a point, and are left to the appendix."""


@dataclass(frozen=True)
class Contrast:
    """One group against the reference, for one error."""

    findings: Findings
    gap: Gap

    @staticmethod
    def leading(findings: Findings) -> "Contrast":
        return Contrast(findings, focus.leading_gap(findings))

    @cached_property
    def numbers(self) -> Numbers:
        return Numbers.of(self.findings)

    @cached_property
    def pair(self) -> Pair | None:
        return focus.against_reference(self.findings, self.gap.error).get(self.gap.group)

    @cached_property
    def comparable(self) -> Gap | None:
        """The same gap among comparable people, unless it is already theirs."""
        found = focus.counterpart(self.gap, self.findings.comparable)
        is_other = self.findings.subject.population != "comparable"
        return found if found and found.low is not None and is_other else None

    @cached_property
    def is_assumed(self) -> bool:
        return focus.is_assumed(self.findings)

    @cached_property
    def is_open(self) -> bool:
        return focus.is_open(self.findings, self.gap)

    @property
    def is_shown(self) -> bool:
        """Whether the gap is sure, though its size against the tolerance is not."""
        return self.is_open and bool(self.gap.shown)

    @cached_property
    def is_shown_among_comparable(self) -> bool:
        return focus.comparable_leads(self.findings)

    @property
    def is_worth_explaining(self) -> bool:
        """The shares of a gap that may be mere chance would only mislead."""
        findings = self.findings
        is_sure = (
            findings.verdict == "violated" or bool(self.gap.shown) or findings.basis == "exact"
        )
        routes = {name for name, size in (self.gap.channels or {}).items() if size is not None}
        if findings.subject.randomized:
            routes -= {findings.subject.nodes.decision}
        return is_sure and bool(routes)

    def answer(self) -> str:
        findings = self.findings
        if findings.basis == "observed":
            return "The rates alone cannot say. This is not a pass."
        if findings.verdict == "violated":
            tolerant = words.tolerates_a_gap(findings.standard)
            return "There is a gap" + ", beyond the tolerance" * tolerant + "."
        if findings.verdict == "satisfied":
            if focus.is_conditional(findings):
                return condition(findings)
            if words.tolerates_a_gap(findings.standard):
                return "Any gap is within the tolerance."
            return "There is no gap."
        if self.is_shown:
            return f"There is a real gap; {self._unknown_size(self.gap)}."
        if self.is_shown_among_comparable and (gap := self.comparable):
            rest = {
                "violated": f" beyond the tolerance; whether all {self._people} do is not known",
                "satisfied": f" within the tolerance; the gap for all {self._people} is not known",
            }.get(gap.verdict or "", f"; {self._unknown_size(gap)}")
            return f"Comparable {self._people} face a real gap{rest}."
        if self.is_assumed:
            return "This is not a pass: the graph allows no gap, and the records do not confirm it."
        return "It is not settled. This is not a pass."

    def _unknown_size(self, gap: Gap) -> str:
        standard = self.findings.standard
        could_exceed = max(gap.high or 0, -(gap.low or 0)) > standard.tolerance
        limit = words.tolerated_difference(standard) if could_exceed else "the tolerance"
        return f"whether it exceeds {limit} is not known"

    def who(self) -> Iterator[str]:
        gap = self.gap
        if self._leads_with_seen:
            yield from self._seen(gap.error)
        elif self.is_shown_among_comparable:
            yield from self._comparable_gap()
        elif self._is_unknown:
            yield f"The records cannot show the gap between {self._group} and {self._reference}."
        elif self.is_assumed or self._is_nil:
            risk = self._risks(gap)[0]
            yield f"{self._opening()} is {risk}, whatever the {self._attribute}."
        else:
            yield f"{self._opening()} is {self._against(gap)}."

    def how_sure(self) -> Iterator[str]:
        findings, pair = self.findings, self.pair
        if findings.basis == "observed":
            yield "Such rates describe the records, and do not say what causes a difference."
            return
        if pair is None:
            yield findings.reason
            return
        if self.is_assumed and findings.verdict == "satisfied":
            yield "The graph allows no gap, and the records bear that out."
        elif not (self._is_unknown or self._is_nil):
            whose = f"For all {self._people} the" if self.is_shown_among_comparable else "The"
            yield f"{whose} gap is {self._size(self.gap)}."
        if findings.verdict == "violated":
            yield from self._violation(pair)
        elif findings.verdict == "satisfied":
            yield from self._pass()
        elif self.is_open:
            yield from () if self._is_unknown else self._doubt(pair)
            yield words.sentence(f"why it is open: {pair.reason}")
            if pair.ground == "not identified" and findings.identification.obstacle:
                yield findings.identification.obstacle
        else:
            if pair.verdict == "satisfied" and not self.is_assumed:
                yield "That is within the tolerance, but another pair of groups is in doubt."
            yield findings.reason

    def among_comparable(self) -> Iterator[str]:
        if not self.is_shown_among_comparable and not self.is_assumed:
            yield from self._comparable_gap()
        groups = self.gap.group, self.gap.reference
        lacks = [
            lack
            for lack in self.findings.lacking
            if lack.error == self.gap.error and lack.group in groups
            if lack.share >= _LEAST_SHARE_LACKING
        ]
        for lack in sorted(lacks, key=lambda lack: -lack.share)[:MOST_LACKS]:
            who = f"those whose {lack.column} is {lack.values}" if lack.column else lack.values
            share, group = self.numbers.percent(lack.share), self._named(lack.group)
            said = f"{share} of the {self._people} have no counterpart in {group}"
            yield f"{said}: {who}." if who else f"{said}."

    def other_error(self) -> Iterator[str]:
        """The same two groups on the error that does not lead. A forecast's are only seen."""
        findings = self.findings
        if findings.basis == "observed" or focus.is_forecast(findings):
            led = [self.gap.error] * self._leads_with_seen
            for error in (it for it in ERRORS if it not in led):
                yield from self._seen(error)
            return
        if self.is_assumed:
            return
        for error in set(focus.errors_shown(findings)) - {self.gap.error}:
            other = Contrast(findings, focus.gaps_of(findings, error)[self.gap.group])
            if other.pair and not other._is_unknown:
                unjudged = ", not part of the verdict" * (error not in findings.standard.errors)
                yield (
                    f"{other._opening()} is {other._against(other.gap)}"
                    f"{other._who_suffers_more()} ({other.pair.verdict}{unjudged})."
                )

    def _who_suffers_more(self) -> str:
        if not (self.gap.shown or self.gap.verdict == "violated"):
            return ""
        group = self._reference if remarks.is_surely_lower(self.gap) else self._group
        what = "false alarms come" if self.gap.error == ERRORS[0] else "cases are missed"
        return f", so {what} more often for {group}"

    def other_groups(self) -> Iterator[str]:
        """Those with a sure gap, whom a short table may leave out or mark only `inconclusive`."""
        findings = self.findings
        others = focus.groups_that_matter(findings)[2:]
        for error in focus.errors_judged(findings):
            gap_of, pair_of = (
                focus.gaps_of(findings, error),
                focus.against_reference(findings, error),
            )
            violated = [it for it in others if it in pair_of and pair_of[it].verdict == "violated"]
            shown = [
                it for it in others if gap_of[it].shown and gap_of[it].verdict == "inconclusive"
            ]
            kinds = {"beyond the tolerance": violated, "more than chance": shown}
            said = [
                f"{kind} for {series((self._directed(gap_of[it]) for it in groups), 4)}"
                for kind, groups in kinds.items()
                if groups
            ]
            if said:
                name = words.gap_name(findings, error)
                yield f"The {name} against {self._reference} is {', and '.join(said)}."
        yield from self._too_small(others)

    def _directed(self, gap: Gap) -> str:
        return self._named(gap.group) + f" ({remarks.LESS_OFTEN})" * remarks.is_surely_lower(gap)

    def _too_small(self, groups: Sequence[str]) -> Iterator[str]:
        """They come last in every table, so they are named, as is a widest gap among them."""
        findings, error = self.findings, self.gap.error
        lines, pairs = focus.observed_of(findings), focus.against_reference(findings, error)
        small = [
            group
            for group in groups
            if findings.basis == "estimated" and group in lines and group in pairs
            if lines[group].people < _SMALL_GROUP
            and pairs[group].ground in ("few people", "no overlap", "nobody at risk", "withheld")
        ]
        if not small:
            return
        sizes = (f"{self._named(it)} ({words.headcount(lines[it].people)})" for it in small)
        yield f"Too small to judge: {series(sizes, 4)}."
        gaps = focus.gaps_of(findings, error).values()
        widest = max(gaps, key=lambda gap: abs(gap.estimate or 0))
        if widest.group in small and widest.estimate:
            size = self.numbers.points(widest.estimate)
            yield f"{self._named(widest.group)} has the widest estimated gap, {size} points."

    def _named(self, group: str) -> str:
        return words.named(self.findings.subject, group)

    @property
    def _group(self) -> str:
        return self._named(self.gap.group)

    @property
    def _reference(self) -> str:
        return self._named(self.gap.reference)

    @property
    def _people(self) -> str:
        return words.people(self.findings.subject)

    @property
    def _attribute(self) -> str:
        return words.attribute(self.findings.subject)

    @property
    def _leads_with_seen(self) -> bool:
        """Whether there is no measured risk to quote."""
        is_unconfirmed = self.is_assumed and self.findings.verdict != "satisfied"
        return self.findings.basis == "observed" or is_unconfirmed

    @property
    def _is_unknown(self) -> bool:
        """Whether the gap could be anything at all."""
        return self.gap.low is None or self.gap.high is None or self.gap.high - self.gap.low >= 2

    @property
    def _is_nil(self) -> bool:
        """Whether every group's gap is exactly 0."""
        gaps = focus.gaps_of(self.findings, self.gap.error).values()
        return all(end is not None and is_nothing(end) for it in gaps for end in (it.low, it.high))

    def _opening(self, comparable: bool = False) -> str:
        """Whose risk of what."""
        subject, error = self.findings.subject, self.gap.error
        kind = "comparable " * (comparable or subject.population == "comparable")
        if focus.is_forecast(self.findings):
            adjusted = "adjusted " * bool(focus.roles(self.findings).excused and not kind)
            whom = f"For {kind}{self._people}, " * bool(kind or "people" in subject.labels)
            return words.capital(f"{whom}the {adjusted}rate of {words.getting(subject)}")
        exposed, suffering = words.exposed(subject, error), words.suffering(subject, error)
        return f"For {kind}{exposed}, the risk of {suffering}"

    def _risks(self, gap: Gap) -> list[str]:
        """The two risks of a gap, each as a range where there is no single estimate."""
        percent, risks = self.numbers.percent, focus.risks_of(self.findings, gap.error)
        if gap.risk is not None and gap.reference_risk is not None:
            return [percent(gap.risk), percent(gap.reference_risk)]
        return [
            f"between {percent(risk.low)} and {percent(risk.high)}"
            if risk.estimate is None and risk.low is not None
            else percent(risk.estimate)
            for risk in (risks[gap.group], risks[gap.reference])
        ]

    def _against(self, gap: Gap) -> str:
        own, others = self._risks(gap)
        when, whose = ("where", "") if focus.is_forecast(self.findings) else ("if", "their ")
        subject = self.findings.subject
        other = whose + gap.reference if words.is_a_test(subject) else f"it is {gap.reference}"
        return (
            f"{own} {when} {whose}{words.belonging(subject, gap.group)}, "
            f"against {others} {when} {other}"
        )

    def _size(self, gap: Gap) -> str:
        points = self.numbers.points
        if gap.estimate is None:
            return f"somewhere between {points(gap.low)} and {points(gap.high)} points"
        interval = self.numbers.gap_cell(gap.estimate, gap.low, gap.high).detail
        detail = f" ({words.level(self.findings.standard)} interval {interval})" * bool(interval)
        favour = f" in favour of {self._group}" * ((gap.high or 0) < 0)
        return f"{points(gap.estimate)} points{detail}{favour}"

    def _comparable_gap(self) -> Iterator[str]:
        if not (gap := self.comparable):
            return
        size = self._size(gap)
        ruling = {
            "violated": "beyond the tolerance",
            "satisfied": "within the tolerance",
        }.get(gap.verdict or "", "more than chance" if gap.shown else "which could be chance")
        if self.is_shown_among_comparable and gap.risk is not None:
            yield f"{self._opening(comparable=True)} is {self._against(gap)}."
            yield f"That is a gap of {size}, {ruling}."
        else:
            yield f"Among the kinds of {self._people} in both groups, the gap is {size}, {ruling}."

    def _violation(self, pair: Pair) -> Iterator[str]:
        standard = self.findings.standard
        if pair.verdict != "violated":
            yield from self._violation_between_others()
        elif not words.tolerates_a_gap(standard):
            yield "In a model that is computed exactly, any gap counts."
        elif pair.low > standard.tolerance:
            chance = ", even allowing for chance" * self.numbers.intervals
            yield f"That is beyond the tolerance of {words.tolerated_difference(standard)}{chance}."
        else:
            surely = "surely " * self.numbers.intervals
            yield f"{self._ratio(pair)}, {surely}beyond {self._tolerated_ratio}."

    @property
    def _tolerated_ratio(self) -> str:
        return f"the tolerated ratio of {self.findings.standard.ratio_tolerance:g}"

    def _ratio(self, pair: Pair) -> str:
        """The ratio of the risks or of their complements: the one that fails, or the larger."""
        subject, gap = self.findings.subject, self.gap
        if gap.risk is None or gap.reference_risk is None:
            return "The two are further apart as a ratio"
        chances = {self._group: gap.risk, self._reference: gap.reference_risk}
        opposite = words.escaping if gap.error == "false_positive" else words.getting
        what = words.suffering(subject, gap.error)
        if pair.ground == "complement ratio" or (
            pair.ground != "ratio" and sum(chances.values()) > 1
        ):
            chances, what = {name: 1 - risk for name, risk in chances.items()}, opposite(subject)
        lower, higher = sorted(chances, key=chances.__getitem__)
        if is_nothing(chances[lower]):
            return f"The chance of {what} is nil for {lower}"
        times = decimal(chances[higher] / chances[lower])
        return f"The chance of {what} is {times} times as high for {higher} as for {lower}"

    def _violation_between_others(self) -> Iterator[str]:
        for pair in focus.violations(self.findings)[:1]:
            risks = focus.risks_of(self.findings, pair.error)
            higher, lower = (risks[group].estimate for group in (pair.group, pair.other))
            known = None not in (higher, lower) and self.findings.subject.population != "comparable"
            rates = f" ({self.numbers.percent(higher)} against {self.numbers.percent(lower)})"
            name = words.risk_name(self.findings, pair.error)
            yield (
                f"The verdict rests on another pair: the {name}"
                f" of {pair.group} is above that of {pair.other}{rates * known} by more than the "
                "tolerance."
            )

    def _pass(self) -> Iterator[str]:
        findings = self.findings
        if not self.numbers.intervals and not words.tolerates_a_gap(findings.standard):
            yield "The model gives this exactly."
            return
        chance = ", even allowing for chance" * self.numbers.intervals
        inside = f"within the tolerance of {words.tolerance(findings.standard)}{chance}"
        if self.is_assumed or len(findings.subject.groups) > 2:
            yield f"For {words.pairs_covered(findings)}, the gap is {inside}."
        else:
            yield f"That is {'more than chance, but ' * bool(self.gap.shown)}{inside}."

    def _doubt(self, pair: Pair) -> Iterator[str]:
        standard = self.findings.standard
        difference = f"the tolerance of {words.tolerated_difference(standard)}"
        opening = "That is more than chance, but it" if self.is_shown else "It"
        if pair.low > standard.tolerance:
            yield f"{opening} is not surely beyond {difference}, given how many gaps were tested."
        elif max(pair.high, -pair.low) > standard.tolerance:
            yield f"{opening} could lie on either side of {difference}."
        elif standard.ratio_tolerance and self.gap.risk != self.gap.reference_risk:
            yield f"That is {'more than chance, and ' * self.is_shown}within {difference}."
            yield f"{self._ratio(pair)}, and could be beyond {self._tolerated_ratio}."

    def _seen(self, error: Error) -> Iterator[str]:
        subject, percent = self.findings.subject, self.numbers.percent
        risks = focus.risks_of(self.findings, error)
        own, others = risks[self.gap.group].observed, risks[self.gap.reference].observed
        if own is not None and others is not None:
            yield (
                f"Among {words.exposed(subject, error)}, the recorded rate of "
                f"{words.suffering(subject, error)} is {percent(own)} for {self._group}, against "
                f"{percent(others)} for {self._reference}."
            )
