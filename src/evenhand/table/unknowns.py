"""Values that may stand for the lack of one: words, error cells and sentinel numbers.

Nothing here decides what a value means. It only picks the values to ask the user about.
"""

import re
from collections.abc import Collection, Mapping

from evenhand.condition import as_number
from evenhand.table.field import Field

_UNKNOWN = re.compile(
    r"\W+|#[a-z0-9/_ ]+[!?]|#n/a|err:[0-9]+"  # Punctuation alone, or a spreadsheet's error.
    r"|none|nil|null|nan|nat|n[./]?[ad]|unk|u/k|dk|tb[acd]|error|invalid|blank|empty"
    r"|pending|awaiting.*|in progress|inconclusive|indeterminate|inapplicable"
    r"|un(?:clear|sure|certain|decided|defined|determined|specified|available|recorded|reported"
    r"|verified|resolved|tested|answered)"
    r"|.*\b(?:unknown|missing(?: (?:data|value|information))?)|unknown\b.*"
    r"|(?:.* )?not (?:yet )?(?:known|available|applicable|recorded|reported|stated|specified"
    r"|disclosed|provided|given|asked|answered|assessed|ascertained|tested|determined|decided|collected|sure)"
    r"|no (?:data|answer|response|information|info|value|result)"
    r"|(?:.*\W)?(?:don'?t|do not) know\b.*"
    r"|(?:.* )?(?:(?:prefer|choose|chose) not|declined?|refused?|(?:do not|don'?t) (?:wish|want))"
    r" to (?:say|answer|state|respond|specify|disclose|(?:self.)?identify)"
)
# As the label of a number, these too. As a decision they are ordinary.
_NO_ANSWER = re.compile(r"(?:refus|declin|skip|no reply|not in universe|niu|legitimate skip).*")

_NINES = frozenset(
    float(f"{'9' * digits}{fraction}") for digits in range(2, 11) for fraction in ("", ".9", ".99")
)
_CODES = {
    *_NINES,
    *(7.0, 8.0, 9.0, 66.0, 77.0, 88.0),
    *(10.0**digits - less for digits in range(2, 11) for less in range(2, 6)),
    *(float(digit * digits) for digit in "15678" for digits in range(3, 10)),
    *(2.0**bits - 1 for bits in (8, 15, 16, 31, 32)),
}
SENTINELS = frozenset(
    _CODES
    | {-code for code in _CODES}
    | {-float(digit) for digit in range(1, 7)}
    | {-(10.0**digits) for digits in range(2, 10)}
    | {-(2.0**15), -(2.0**31)}
)
"""The numbers that surveys and programs write for no value: 99, 998, 7777, -1, -999, 65535."""


def means_unknown(label: str) -> bool:
    words = " ".join(label[:200].casefold().replace("_", " ").replace("\u2019", "'").split())
    return any(_UNKNOWN.fullmatch(form) for form in (words, words.strip(" .()[]<>*?")))


def unknown_codes(field: Field) -> list[str]:
    """The codes whose value labels say that there is no answer. 0 for "None" is an amount."""
    return [
        code
        for code, label in field.value_labels.items()
        if not field.all_real
        and as_number(code)
        and (means_unknown(label) or _NO_ANSWER.fullmatch(label.casefold()))
    ]


def far_sentinels(
    people: Mapping[float, float], others: Collection[float], whole: bool
) -> list[float]:
    """The repeated sentinels that lie far outside a column's other values.

    people: how many hold each of the `SENTINELS` that occur.
    others: the column's other values, or just their extremes.
    whole: whether every value is a whole number.
    """
    values = sorted({*people, *others})
    # The ordinary values are a run of two or more that holds all of `others`. Try short runs first.
    last = len(values) - 1
    starts = range(values.index(min(others)) if others else last, -1, -1)
    ends = range(values.index(max(others)) if others else 0, last + 1)
    for start, end in sorted(
        ((start, end) for start in starts for end in ends if start < end),
        key=lambda run: (run[1] - run[0], values[run[1]] - values[run[0]]),
    ):
        low, high = values[start], values[end]
        below, above = values[:start], values[end + 1 :]
        if (not below or _is_far_below(below, low, high, whole)) and (
            not above or _is_far(above[0], above[0] - high, high - low, whole)
        ):
            return [value for value in below + above if people[value] > 1]
    return []


def _is_far(sentinel: float, gap: float, width: float, whole: bool) -> bool:
    """Further off than the range is wide. Nines need less: credit scores end at 850."""
    if gap <= whole:
        return False
    if abs(sentinel) in _NINES:
        return gap >= width / 4
    return gap >= width if abs(sentinel) == 9 else gap > width


def _is_far_below(sentinels: list[float], low: float, high: float, whole: bool) -> bool:
    gap, least = low - sentinels[-1], sentinels[0]
    # A scale such as -2 to 5, or -2 to 2 without 0, goes below zero by design.
    if whole and ((gap == 1 and high <= -10 * least) or (gap == 2 and high == -least)):
        return False
    return sentinels[-1] < 0 <= low or _is_far(sentinels[-1], gap, high - low, whole)
