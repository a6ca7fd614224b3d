"""The sentences that explain a gap: its parts, its channels and the evidence."""

from evenhand.report.focus import leading_gap
from evenhand.report.numbers import Numbers, decimal, is_nothing
from evenhand.report.tables import Split, pieces_of
from evenhand.report.text import series
from evenhand.report.words import channel, hyphenated
from evenhand.schema.audit import Evidence, Findings


def in_short(findings: Findings, split: Split) -> str | None:
    """The sentence that stands for a figure and its tables, where they would add nothing."""
    nodes = findings.subject.nodes
    pieces = [item for gap in findings.gaps for item in pieces_of(gap, split).items()]
    if not pieces or any(piece[0] is None for _, piece in pieces):
        return None
    if all(is_nothing(number or 0) for _, piece in pieces for number in piece):
        return {
            "parts": "Every seen gap is 0, and so is each of its parts.",
            "channels": f"No arrow out of {nodes.group} carries any gap.",
        }[split]
    if split == "channels" and {name for name, _ in pieces} == {nodes.decision}:
        return (
            f"The only channel is the direct one from {nodes.group} to {nodes.decision}. It holds "
            "all evidence that is not in the graph; name some to learn what it carries."
        )
    return None


def largest_pieces(findings: Findings, split: Split) -> str:
    """What makes up the leading gap, as an example of how to read the rest."""
    gap, points = leading_gap(findings), Numbers.of(findings).points
    kind, whole = ("seen", gap.observed) if split == "parts" else ("causal", gap.estimate)
    pieces = [(piece[0] or 0.0, name) for name, piece in pieces_of(gap, split).items()]
    said = []
    for size, name in sorted(pieces, key=lambda item: -abs(item[0]))[:3]:
        direct = name == findings.subject.nodes.decision
        route = "is direct" if direct else f"runs via {channel(findings, name)}"
        if not is_nothing(size):
            said.append(f"{points(size)} {f'is {name}' if split == 'parts' else route}")
    if not said or whole is None:
        return ""
    return (
        f"Of the {kind} {hyphenated(gap.error)} gap of {points(whole)} points for {gap.group}, "
        f"{series(said)}."
    )


def evidence(findings: Findings, piece: Evidence) -> list[str]:
    """What kind of evidence this is, whether the group reaches it, and what it is worth."""
    numbers, nodes = Numbers.of(findings), findings.subject.nodes
    outcome = nodes.outcome or "the outcome"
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
