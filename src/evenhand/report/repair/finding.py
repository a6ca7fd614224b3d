"""What a repair found, in plain words. The page and the summary both show it."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from evenhand.graph.graph import Question
from evenhand.report import words
from evenhand.report.numbers import Numbers, count
from evenhand.report.repair import rule as the_rule
from evenhand.report.text import series
from evenhand.schema.audit import ERRORS, Error, Subject, Verdict
from evenhand.schema.policy import Rule, TableAccount, is_withheld

NEARLY_EQUAL = 0.01
NOTABLE_SHIFT = 0.005
"""A risk that moves by less than this is shown in the tables only."""
UNSETTLED = 0.05
"""The share of decisions that refitting may change before the reader is told first."""

NUMBERS = Numbers()

_ANSWERS: dict[Verdict, str] = {
    "satisfied": "Yes, within the tolerance.",
    "violated": "No.",
    "inconclusive": "These records cannot tell.",
}


class Shift(NamedTuple):
    """One group's risk of one error."""

    group: str
    error: Error
    before: float
    after: float


@dataclass(frozen=True)
class RepairFinding:
    rule: Rule
    account: TableAccount

    @property
    def subject(self) -> Subject:
        it = self.account
        nodes = Question(it.group, it.outcome, it.baseline)
        return Subject(
            it.source, nodes, it.baseline, it.outcome, it.groups, it.groups[0], labels=it.labels
        )

    @property
    def errors(self) -> tuple[Error, ...]:
        """Those that are shown. A forecast's two risks are one."""
        return ERRORS[:1] if self.account.forecast else ERRORS

    @property
    def aimed_at(self) -> tuple[Error, ...]:
        return self.errors if self.account.forecast else self.account.aim.errors

    def risk(self, error: Error) -> str:
        """Such as `risk of a missed case`."""
        labels = self.account.labels
        adverse, favourable = labels.get("decision"), labels.get("favourable")
        if self.account.forecast:
            return f"adjusted rate of {f'being {adverse}' if adverse else 'the adverse decision'}"
        if error == "false_positive":
            return f"risk of {f'being wrongly {adverse}' if adverse else 'a false alarm'}"
        return f"risk of {f'being wrongly {favourable}' if favourable else 'a missed case'}"

    def named(self, group: str) -> str:
        return words.named(self.subject, group)

    def headline(self) -> str:
        kind = "a threshold for each group" if self.rule.group else "one rule for everybody"
        return f"{kind}, aimed at {self._aim()}"

    def question(self) -> str:
        return f"Does the new rule give {self._aim()}?"

    def answer(self) -> str:
        return _ANSWERS[self.account.after.verdict]

    def preface(self) -> Iterator[str]:
        """What would make a pass worthless. It comes before the verdict."""
        account, advice = self.account, "Change the costs, set a target risk or allow a gap."
        yield from the_rule.reversals(account)
        check = account.cross_check
        cost = (check.performance if check else account.after).cost
        if account.useless:
            yield (
                f"This rule is useless: it decides against {account.useless}. No cheaper rule that "
                f"meets the aim was found. {advice}"
            )
        elif account.aim.target_risk is None and (cost or 0) >= (account.idle_cost or math.inf):
            yield (
                "This rule may be useless: on people who were set aside to test it, its errors "
                f"cost no less than deciding alike for everybody. {advice}"
            )

    def result(self) -> Iterator[str]:
        account = self.account
        before, after, aim = account.before, account.after, account.aim
        for error in self.aimed_at:
            yield (
                f"The widest gap between two groups in the {self.risk(error)}, in percentage "
                f"points, goes from {points(before.gap(error))} to {points(after.gap(error))}."
            )
        if not account.useless:
            yield after.reason
        if account.fitted_gap > (aim.max_gap or NEARLY_EQUAL) + 1e-9:
            yield (
                f"Even on the records that it was fitted to, the rule leaves a gap of "
                f"{points(account.fitted_gap)} points."
            )
            if aim.target_risk is None:
                yield (
                    "The search came nearer only with rules that are useless, such as flagging "
                    "nobody, or that give up much of what the rule saves."
                )
        for error in self.errors:
            if error not in self.aimed_at and after.verdicts[error] == "violated":
                yield f"The {self.risk(error)}, which was not aimed at, is unequal between groups."

    def who_pays(self, most: int) -> Iterator[str]:
        """Equality can be bought by making people worse off, and the reader must not miss that."""
        account = self.account
        rises = list(self._shifts(1, most))
        yield from rises or ["No group's risk is shown to rise by as much as half a point."]
        moved = [it.to_adverse for it in account.changes if it.to_adverse is not None]
        if sum(moved):
            yield (
                f"{'At least ' * (len(moved) < len(account.changes))}{count(sum(moved))} of the "
                f"{count(sum(it.people for it in account.changes))} {words.people(self.subject)} "
                "would get an adverse decision that they did not get before."
            )
        if account.after.accuracy is not None:
            old, new = (NUMBERS.percent(it.accuracy) for it in (account.before, account.after))
            yield f"The share of all decisions that are right goes from {old} to {new}."

    def who_gains(self, most: int) -> Iterator[str]:
        return self._shifts(-1, most)

    def how_checked(self) -> Iterator[str]:
        account, check = self.account, self.account.cross_check
        if check is None:
            yield (
                f"The figures are those of {count(account.held_out)} of the "
                f"{count(account.people)} people, who were set aside while the rule was fitted."
            )
            if account.checked != self.rule:
                yield "It was then fitted again with them, so it differs from the tested version."
                if not self.rule.group:
                    yield f"That version was {the_rule.in_short(account.checked)}."
            return
        tested = check.performance
        gaps = series(points(tested.gap(error)) for error in self.aimed_at)
        yield (
            "The figures are those of this very rule. A rule can look better on the records that "
            f"it was fitted to, so the {count(account.held_out)} people were also split into "
            f"{check.folds} parts, and each part was set aside and decided by a rule fitted to the "
            f"others. In that test the widest gap, in points, is {gaps}, and the verdict is "
            f"{tested.verdict}. A pass needs both."
        )
        share = NUMBERS.percent(check.disagreement)
        yield f"Those rules decide {share} of people otherwise than this one."
        if check.disagreement > UNSETTLED:
            yield "So the records do not single out one rule: others fit them about as well."
            if account.aim.target_risk is None:
                yield "A target risk narrows the choice."

    def terms(self) -> Iterator[str]:
        account, aim, subject = self.account, self.account.aim, self.subject
        if account.forecast:
            yield (
                "An adjusted rate is the share who would get the adverse decision if the same "
                "people all belonged to that group."
            )
        else:
            yield (
                "A false alarm, or false positive, is an adverse decision for "
                f"{words.exposed(subject, 'false_positive')}. A missed case, or false negative, is "
                f"a favourable one for {words.exposed(subject, 'false_negative')}. Risks are "
                "adjusted so that the same people are compared in every group."
            )
        uniform = account.baseline in ("nobody", "everybody")
        yield f'"Before" means {"deciding against " * uniform}{account.baseline}.'
        if aim.target_risk is None:
            yield (
                f"A wrong adverse decision was taken to cost {aim.false_positive_cost:g}, and a "
                f"wrong favourable one {aim.false_negative_cost:g}."
            )
        else:
            error = words.hyphenated(aim.errors[0])
            yield f"The target is a {error} risk of {NUMBERS.percent(aim.target_risk)}."
        if aim.max_gap:
            yield f"A gap of {points(aim.max_gap)} points is allowed."
        if aim.never_raise:
            yield "The risk aimed at may rise in no group, on the records that were fitted to."
        yield f"The tolerance is {words.tolerance(account.standard)}."
        if any(map(is_withheld, account.after.risks)):
            yield (
                "Figures that would tell of very few people are withheld. Those groups are left "
                "out of the widest gap and the overall figures."
            )

    def shifts(self) -> list[Shift]:
        old = {(it.group, it.error): it.estimate for it in self.account.before.risks}
        return [
            Shift(it.group, it.error, was, it.estimate)
            for it in self.account.after.risks
            if it.error in self.errors
            and it.estimate is not None
            and (was := old[it.group, it.error]) is not None
        ]

    def _shifts(self, direction: int, most: int) -> Iterator[str]:
        def size(shift: Shift) -> float:
            return direction * (shift.after - shift.before)

        shifts = sorted(self.shifts(), key=size, reverse=True)
        for error in self.errors:
            said = [
                f"for {self.named(it.group)} from {NUMBERS.percent(it.before)} to "
                f"{NUMBERS.percent(it.after)}"
                for it in shifts
                if it.error == error and size(it) >= NOTABLE_SHIFT
            ]
            if said:
                verb = "rises" if direction > 0 else "falls"
                yield f"The {self.risk(error)} {verb} {series(said, most)}."

    def _aim(self) -> str:
        risks = " and the same ".join(map(self.risk, self.aimed_at))
        return f"the same {risks} whatever the {words.attribute(self.subject)}"


def points(gap: float | None) -> str:
    """A fitted rule's gap can be as small as the search likes, and its digits then mean nothing."""
    return "under 0.1" if gap and gap < 0.0005 else NUMBERS.points(gap, sign="-")
