"""What may be published of the other readings of blank covariates.

The complete rows are a table of their own: a large group can have only a few of them.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product

from evenhand.audits.answer import Answer
from evenhand.audits.disclosure import Disclosure
from evenhand.estimate.observed import HeadCount, count_heads
from evenhand.inference import findings as f
from evenhand.schema.audit import Gap, Rival, Turn

_COMPLETE = "rows without a blank covariate"


def other_readings(found: Answer, disclosure: Disclosure) -> tuple[Rival | None, tuple[Turn, ...]]:
    """The audit of the complete rows, and the readings' gaps where they cost the verdict."""
    if (blanks := found.blanks) is None:
        return None, ()
    study = blanks.complete
    heads = count_heads(study)
    among_complete = replace(disclosure, people=HeadCount.read(heads()))
    as_level = _shown("as a level", blanks.as_level, disclosure)
    lost = [_shown(_COMPLETE, it, disclosure, among_complete) for it in blanks.lost]
    if as_level.verdict == disclosure.judged(blanks.reconciled).verdict:
        return lost[0], ()
    errors = found.judgement.standard.errors
    return lost[0], tuple(_turns(as_level, lost, blanks.columns, errors))


def _shown(name: str, reading: Answer, *disclosures: Disclosure) -> Rival:
    """With no figure, and no part in the verdict, for a pair that any of them withholds."""
    judgement = reading.judgement
    for disclosure in disclosures:
        judgement = disclosure.judged(judgement)
    gaps = (
        Gap(gap.group, gap.reference, gap.error, None, None, None, verdict="inconclusive")
        if isinstance(judgement.on(gap.group, gap.reference, gap.error).reason, f.TooFewToShow)
        else gap
        for gap in reading.gaps()
    )
    return Rival(name, judgement.verdict, tuple(gaps))


def _turns(
    as_level: Rival, lost: Sequence[Rival], columns: Sequence[str], errors: Sequence[str]
) -> Iterator[Turn]:
    """The gap as a level, and the one furthest from it if the values were lost."""
    lines = zip(*(it.gaps for it in (as_level, *lost)), strict=True)

    def distance(one: Gap, other: Gap) -> float:
        if one.low is None or other.low is None:
            return -1.0
        return abs((one.estimate or 0) - (other.estimate or 0))

    own, *others = max(
        (gaps for gaps in lines if gaps[0].error in errors),
        key=lambda gaps: max(distance(gaps[0], other) for other in gaps[1:]),
    )
    place = max((0, 1), key=lambda place: distance(own, others[place]))
    readings = [("level", as_level, own), ("lost", lost[place], others[place])]
    for (reading, rival, gap), column in product(readings, columns):
        yield Turn("blanks", column, rival.verdict, gap.estimate, gap.group, gap.error, reading)
