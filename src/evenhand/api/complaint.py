"""One person's complaint: would the decision have differed in another group?"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from evenhand.errors import OptionError, listed
from evenhand.files import PathLike
from evenhand.inference.contrasts import find_group
from evenhand.inference.standard import choose_standard
from evenhand.model.counterfactuals import (
    FlipProbabilities,
    compute_complaint,
    own_group,
    read_observations,
)
from evenhand.model.loading import load_model
from evenhand.model.model import Model
from evenhand.model.simulation import DRAWS, Simulation
from evenhand.model.trial import resolve_question
from evenhand.report.numbers import Numbers
from evenhand.report.statements import ASSUMED
from evenhand.report.text import Cell, Table, screen_width, series, text_table, wrap
from evenhand.schema.audit import Basis
from evenhand.spec.values import names


@dataclass(frozen=True, repr=False)
class Complaint:
    """How likely it is that one person's decision would have differed in the `other` group."""

    group: str
    other: str
    known: tuple[str, ...]
    basis: Basis
    plain: FlipProbabilities
    """The outcome too may change with the group."""
    if_innocent: FlipProbabilities
    """The outcome is held at innocent in both groups: the complaint that the paper accepts."""

    def __repr__(self) -> str:
        numbers, width = Numbers(intervals=self.basis != "exact"), screen_width()
        rows: list[list[str | Cell]] = [
            [name, *(numbers.rate_cell(s.estimate, s.low, s.high) for s in change)]
            for name, change in (("Held innocent", self.if_innocent), ("Not held", self.plain))
        ]
        title = (
            f"For a person with {series(self.known, most=20)}: the chance that the decision would "
            f"have differed, had they been {self.other} instead of {self.group} ({self.basis})."
        )
        table = Table(["", "Differs", "For the better", "For the worse"], rows, title, (1, 2, 3))
        draw = ASSUMED["shared draw"]
        remark = (
            "The first row is the complaint that causal equal protection hears. The second also "
            f"counts what the group changes by changing the outcome itself. {draw}"
        )
        return "\n".join([*text_table(table, width), "", *wrap(remark, width)])


def complaint(
    model: Model | PathLike,
    *,
    group: str | Sequence[str],
    outcome: str,
    decision: str,
    known: Mapping[str, object] | Sequence[str],
    other: object = None,
    innocent: str | None = None,
    level: float = 0.95,
    draws: int = DRAWS,
    seed: int = 0,
) -> Complaint:
    """The chance that this person's decision would have differed in the `other` group.

    Parameters
    ----------
    model : Model or path
    group, outcome, decision, innocent
        The nodes and states, as for `audit`.
    known : dict or list of str
        What is known of the person, their own group included: values by node, or conditions such
        as "score >= 5".
    other : label
        The group to compare with. With two groups it may be left out.
    level : float, default 0.95
    draws, seed : int
        For the simulation, where no exact answer is in reach.

    Returns
    -------
    Complaint
        `if_innocent` holds the outcome at innocent in both groups, and `plain` does not.

    Examples
    --------
    >>> import evenhand as eh
    >>> heard = eh.complaint(eh.example("biased-witness"), group="race", outcome="guilty",
    ...                      decision="convicted", known={"race": "black", "convicted": "yes"})
    >>> heard.if_innocent.differs.estimate > 0
    True
    """
    model = model if isinstance(model, Model) else load_model(model)
    trial = resolve_question(
        model, group=names("group", group), outcome=outcome, decision=decision, innocent=innocent
    )
    observed = read_observations(trial.nodes, [known] if isinstance(known, str) else known)
    own, groups = own_group(trial, observed), list(trial.groups)
    others = [name for name in groups if name != own]
    compared = others[0] if other is None else groups[find_group(other, groups)]
    if compared == own or (other is None and len(others) > 1):
        raise OptionError(f"Name the other group to compare with: one of {listed(others)}.")
    level = choose_standard(level=level).level
    plain, if_innocent, exact = compute_complaint(
        trial, observed, compared, level, Simulation(draws, seed)
    )
    basis: Basis = "exact" if exact else "simulated"
    return Complaint(own, compared, tuple(observed.words), basis, plain, if_innocent)
