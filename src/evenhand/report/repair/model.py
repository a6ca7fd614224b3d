"""The repair of a model, in words."""

from collections.abc import Iterator

from evenhand.report.words import hyphenated
from evenhand.schema.audit import ERRORS
from evenhand.schema.policy import ModelAccount, Performance, uniform

MOST_LINES = 24


def story(account: ModelAccount) -> str:
    return "\n\n".join(_paragraphs(account))


def _paragraphs(account: ModelAccount) -> Iterator[str]:
    aim, decision, inputs = account.aim, account.baseline, ", ".join(account.inputs)
    errors = " and ".join(map(hyphenated, aim.errors))
    within = f" to within {100 * aim.max_gap:.3g} points" if aim.max_gap else ""
    caution = "\nReading the group at decision time is unlawful in some settings."
    yield (
        f"The new rule for {decision} reads {inputs}.\n"
        f"It makes the groups' {errors} risks equal{within}."
        + (caution if account.uses_group else "\nIt does not read the group.")
    )
    if account.useless:
        yield f"This rule is useless: it decides against {account.useless}. No other is cheaper."
    yield (
        f"Before: {_figures(account.before)}.\nAfter: {_figures(account.after)}.\n"
        f"Cheapest rule with no constraint: {_figures(account.unconstrained)}."
    )
    yield _on_chance(account)
    if account.weights:
        yield _listing(
            "Weight of the evidence, in points of an innocent person's risk:",
            [
                f"{w.evidence} = {w.state} against {w.baseline}, for {w.group}: "
                f"{100 * w.before:+.1f} before, {100 * w.after:+.1f} after"
                for w in account.weights
            ],
        )
    yield _listing(
        f"Chance of {decision}, by {inputs}:",
        [f"{', '.join(cell)}: {100 * chance:.4g}%" for cell, chance in account.rule.items()],
    )
    if not account.exact:
        yield "These numbers are simulated, so the risks are equal only up to that error."


def _figures(performance: Performance) -> str:
    gaps = (f"{hyphenated(it)} gap {100 * (performance.gap(it) or 0):.3g} points" for it in ERRORS)
    return f"cost {performance.cost:.4g}, {', '.join(gaps)}"


def _on_chance(account: ModelAccount) -> str:
    if not account.needs_chance:
        return "Equality needs no chance: the rule always decides like cases alike."
    best = "Best rule without chance" if account.search_complete else "Best found without chance"
    rule = account.without_chance
    whom = uniform(rule.adverse_rate)
    remark = f"\nThat rule is useless: it decides against {whom}." if whom else ""
    return f"Equality at the least cost needs chance.\n{best}: {_figures(rule)}.{remark}"


def _listing(title: str, lines: list[str]) -> str:
    more = [f"and {len(lines) - MOST_LINES:,} more"] * (len(lines) > MOST_LINES)
    return "\n  ".join([title, *lines[:MOST_LINES], *more])
