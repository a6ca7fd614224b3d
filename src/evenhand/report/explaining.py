"""The sentences that explain a gap: its parts, its routes and the evidence."""

from evenhand.report import inputs, words
from evenhand.report.focus import leading_gap
from evenhand.report.numbers import Numbers, decimal, is_nothing
from evenhand.report.tables import PARTS, Split, pieces_of
from evenhand.report.text import series
from evenhand.schema.audit import Evidence, Findings

MOST_PIECES = 3


def in_short(findings: Findings, split: Split) -> str | None:
    """The sentence that stands for a figure and its tables, where they would add nothing."""
    nodes, attribute = findings.subject.nodes, words.attribute(findings.subject)
    pieces = [item for gap in findings.gaps for item in pieces_of(gap, split).items()]
    if not pieces or any(piece[0] is None for _, piece in pieces):
        return None
    if all(is_nothing(number or 0) for _, piece in pieces for number in piece):
        return {
            "parts": "Every seen gap is 0, and so is each of its parts.",
            "channels": f"No arrow out of {attribute} carries any gap.",
        }[split]
    names = {name for name, _ in pieces}
    if split == "parts" or len(names) > 1:
        return None
    if names != {nodes.decision}:
        return f"All of the gap runs through {words.channel(findings, names.pop())}."
    if features := findings.subject.features:
        return f"All of the gap runs through what the system reads: {series(features)}."
    if findings.identification.method == "model":
        return f"All of the gap comes directly from {attribute}."
    return (
        f"The audit cannot say: it was given no column through which {attribute} might act. The "
        f"gap may come from {attribute} itself, or from anything else that is relied on."
    )


def carriers(findings: Findings) -> str:
    """The inputs, or else the routes, that carry most of the leading gap."""
    if by_input := inputs.carriers(findings):
        return by_input
    if short := in_short(findings, "channels"):
        return short
    subject = findings.subject
    direct = f"directly from {words.attribute(subject)}"
    if findings.identification.method != "model":
        direct += " or from something that the audit was not given"
    gap = leading_gap(findings)
    routes = {
        f"comes {direct}"
        if name == subject.nodes.decision
        else f"runs through {words.channel(findings, name)}": size
        for name, size in _largest(findings, "channels")
    }
    if len(routes) == 1 and findings.basis == "exact":
        return f"All of the gap {series(routes)}."
    # The direct route has the longest name, and reads best last.
    said = [f"{routes[how]} {how}" for how in sorted(routes, key=lambda how: how.endswith(direct))]
    whole = f"Of the gap of {Numbers.of(findings).points(gap.estimate)} points"
    return f"{whole}, {series(said)}." if said else f"No route carries a gap for {gap.group}."


def largest_parts(findings: Findings) -> str:
    """What makes up the leading seen gap, as an example of how to read the rest."""
    gap = leading_gap(findings)
    parts = [f'{size} is "{PARTS[name].lower()}"' for name, size in _largest(findings, "parts")]
    if not parts or gap.observed is None:
        return ""
    whole = f"{words.hyphenated(gap.error)} gap of {Numbers.of(findings).points(gap.observed)}"
    return f"Of the seen {whole} points for {gap.group}, {series(parts)}."


def _largest(findings: Findings, split: Split) -> list[tuple[str, str]]:
    pieces = pieces_of(leading_gap(findings), split)
    sizes = {name: size for name, (size, *_) in pieces.items() if size and not is_nothing(size)}
    names = sorted(sizes, key=lambda name: -abs(sizes[name]))[:MOST_PIECES]
    return [(name, Numbers.of(findings).points(sizes[name])) for name in names]


def evidence(findings: Findings, piece: Evidence) -> list[str]:
    """What kind of evidence this is, whether the group reaches it, and what it is worth."""
    numbers, outcome = Numbers.of(findings), words.outcome(findings.subject)
    said = [
        {
            "predictive": f"Predictive: it is a cause of {outcome}.",
            "diagnostic": f"Diagnostic: it is an effect of {outcome}.",
            "both": f"Both predictive and diagnostic of {outcome}.",
            "associated": f"Merely associated with {outcome}: neither its cause nor its effect.",
            "unrelated": f"Unrelated to {outcome}.",
        }[piece.kind],
        f"The group influences it without passing the outcome: {' → '.join(piece.unmediated_path)}."
        if piece.unmediated_path
        else "The group has no influence on it that bypasses the outcome.",
    ]
    if piece.likelihood_ratios:
        ratios = (f"{decimal(ratio)} for {name}" for name, ratio in piece.likelihood_ratios.items())
        state = f' of "{piece.state}"' if piece.state else ""
        said.append(f"The likelihood ratio{state} is {series(ratios, most=30)}.")
    for use, gap, accuracy in (
        ("admitted", piece.gap_if_admitted, piece.accuracy_if_admitted),
        ("excluded", piece.gap_if_excluded, piece.accuracy_if_excluded),
    ):
        effects = [f"the gap is {numbers.points(gap)} points"] * (gap is not None)
        effects += [f"accuracy is {numbers.percent(accuracy)}"] * (accuracy is not None)
        said += [f"If it is {use}, {series(effects)}."] * bool(effects)
    return said
