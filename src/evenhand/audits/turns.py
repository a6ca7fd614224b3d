"""What a verdict by roles turns on: a confounder read as a predictor, or the other evidence."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from evenhand.audits.readings import Reader, Reading, worth_refitting
from evenhand.condition import JOINER
from evenhand.errors import EvenhandError
from evenhand.graph.roles import Roles
from evenhand.progress import track
from evenhand.schema.audit import Rivals, Turn


def other_roles(reader: Reader, roles: Roles) -> tuple[tuple[Turn, ...], Rivals | None]:
    """For every pass, and for any verdict that is explained. Only the latter has `Rivals`."""
    given, explain = reader.given, reader.problem.spec.explain
    if given.verdict != "satisfied" and not explain:
        return (), None
    names = worth_refitting(reader.study, given.answer.plan, roles.confounders, explain)
    alone = {
        name: reader.under(_as_predictors(roles, [name]))
        for name in track(names, "Trying the other roles")
    }
    turns = [it.as_turn("confounder", name) for name, it in alone.items()]
    if list(roles.confounders) != list(alone) or len(alone) > 1:
        together = reader.under(_as_predictors(roles, roles.confounders))
        if together.verdict not in {it.verdict for it in turns}:
            turns.append(together.as_turn("confounder", JOINER.join(roles.confounders)))
    turns += _other_evidence(reader, roles)
    changes = tuple(turn for turn in turns if turn.verdict != given.verdict)
    return changes, _rivals(given, alone) if explain and alone else None


def _as_predictors(roles: Roles, names: Sequence[str]) -> Roles:
    confounders = tuple(name for name in roles.confounders if name not in names)
    return Roles(roles.evidence, confounders, (*names, *roles.predictors))


def _other_evidence(reader: Reader, roles: Roles) -> Iterator[Turn]:
    if reader.study.dataset.outcome is None:
        return
    other = "predictive" if roles.evidence == "diagnostic" else "diagnostic"
    try:
        yield reader.under(replace(roles, evidence=other)).as_turn("evidence", other)
    except EvenhandError:
        # A predictor that only this reading needs, and that cannot be read, confirms nothing.
        yield Turn("evidence", other, "inconclusive", None)


def _rivals(given: Reading, alone: dict[str, Reading]) -> Rivals:
    deciding = tuple(sorted(name for name, it in alone.items() if it.verdict != given.verdict))
    others = (it.as_rival(f"{name} as a predictor") for name, it in alone.items())
    return Rivals("", not deciding, deciding, (given.as_rival("the roles as given"), *others))
