"""Findings made from invented rates, through the same verdicts and rows as real ones."""

from dataclasses import replace

import numpy as np

from evenhand.graph.facts import read_facts
from evenhand.graph.graph import Graph, Question
from evenhand.inference.contrasts import Comparisons, Risks, by_error
from evenhand.inference.estimate import Estimate
from evenhand.inference.principles import PRINCIPLES, consequences
from evenhand.inference.standard import choose_standard
from evenhand.inference.tabulate import gap_rows, risk_rows
from evenhand.inference.verdict import judge
from evenhand.report.record import worded_pair
from evenhand.report.statements import on_consequence, on_verdict
from evenhand.schema import audit as f

QUESTION = Question("race", "guilty", "convicted")
HOSTILE = ["<script>alert(1)</script>", "[bold red]x[/]", "$a_b$ & $\\frac$", "\x1b[2Jwiped\n"]
FOREIGN = ["非裔美国人或其他少数族裔的居民和他们的家庭成员以及邻居", "مواطنون", "Ελληνικά"]
LONG = ["Native Hawaiian or Other Pacific Islander, not Hispanic or Latino, " * 2, "W" * 90]


def rates(values, size, slack=0.0):
    """Independent rates, each from `size` people; `slack` turns them into bounds."""
    values = np.array(values, dtype=float)
    sizes = np.broadcast_to(np.array(size, dtype=float), values.shape)
    empty = sizes == 0
    variance = np.diag(values * (1 - values) / np.maximum(sizes, 1))
    point = np.where(empty | (slack > 0), np.nan, values)
    lower, upper = np.where(empty, 0, values - slack), np.where(empty, 1, values + slack)
    return Estimate(
        point, lower, upper, np.tile(variance, (2, 2)), sizes, np.full(len(values), np.inf)
    )


def witness_graph(question=QUESTION, witness="witness"):
    group, outcome, decision = question.group, question.outcome, question.decision
    arrows = (group, witness), (group, outcome), (outcome, witness), (witness, decision)
    return Graph(arrows=(*arrows, ("age", outcome), ("age", decision)))


def made_up(risks, basis="estimated", size=5000, question=QUESTION, **options):
    """Findings with these false-positive risks by group. The first group is the reference."""
    groups, values = tuple(risks), np.array(list(risks.values()))
    size = np.inf if basis == "exact" else size
    slack = 0.1 * (basis == "bounded")
    standard = choose_standard(exact=basis == "exact", **options)
    guilty = np.full(len(groups), 0.7)
    pairs = Comparisons(groups)
    causal = Risks.of(pairs, [by_error(rates(values, size, slack), rates(guilty, size, slack))])
    seen = Risks.of(pairs, [by_error(rates(values * 0.9, size), rates(guilty, size))])
    judged = judge(causal, standard)
    known = None if basis == "observed" else causal
    graph = witness_graph(question)
    model = basis in ("exact", "simulated")
    method = (
        "model" if model else {"bounded": "bounds", "observed": "none"}.get(basis, "adjustment")
    )
    return f.Findings(
        verdict=judged.verdict if known else "inconclusive",
        basis=basis,
        reason=on_verdict(judged.reason) if known else "No causal assumption was given.",
        subject=f.Subject(
            "trials.csv",
            question,
            f"{question.decision} = yes",
            f"{question.outcome} = yes",
            groups,
            groups[0],
        ),
        standard=standard,
        rows=f.Rows() if model else f.Rows(read=10_012, used=10_000, blank_group=12),
        risks=risk_rows(known, seen, standard.level, identified=basis != "bounded"),
        gaps=gap_rows(known, known and judged, standard.level, seen=seen),
        verdicts=judged.verdicts,
        pairs=tuple(map(worded_pair, judged.pairs)) if known else (),
        principles=dict.fromkeys(PRINCIPLES, judged.verdict),
        principle_reasons={name: f"The reason for {name}." for name in PRINCIPLES},
        identification=f.Identification(method, columns=() if model else ("age",)),
        facts=tuple(map(on_consequence, consequences(read_facts(graph, question)))),
        graph=graph if known else None,
    )


def many(count):
    return made_up({f"group {index}": 0.1 + 0.4 * index / count for index in range(count)})


def in_full(findings, name="witness"):
    """The same findings with every optional field filled in. `name` goes wherever a name can."""
    subject, share = findings.subject, f.Share(0.3, 0.25, 0.35)
    group, reference = subject.groups[1], subject.reference

    def split(gap):
        whole, seen = gap.estimate or 0.0, gap.observed or 0.0
        parts = {"unmediated": whole, "composition": seen - whole, "confounding": 0.0}
        channels = {name: 1.25 * whole, subject.nodes.decision: -0.25 * whole, "unseen": None}
        return replace(
            gap,
            parts=parts,
            parts_intervals={key: (value - 0.02, value + 0.02) for key, value in parts.items()},
            channels=channels,
            channels_intervals=dict.fromkeys(channels),
        )

    curve = tuple(
        f.SensitivityPoint(strength, group, "false_positive", 0.2 - strength / 20, strength / 5)
        for strength in (1.0, 2.0, 4.0)
    )
    rival = f.Rival(f"Without {name}", "inconclusive", findings.gaps)
    return replace(
        findings,
        gaps=tuple(map(split, findings.gaps)),
        graph=witness_graph(subject.nodes, name),
        paper_case="(c) The case of the paper.",
        identification=replace(
            findings.identification,
            formula=f"sum over {name} of P",
            estimator="counted",
            obstacle="The obstacle.",
            remedy="The remedy.",
        ),
        facts=(f"A fact about {name}.",),
        assumptions=(f"An assumption about {name}.",),
        notes=(f"A note about {name}.",),
        sensitivity=(f.Sensitivity("outcome", 3.0, "The sensitivity.", curve, {name: 1.75}),),
        blank_shares={name: 0.125},
        complete_rows=replace(rival, name="Complete rows"),
        rows=replace(findings.rows, people=20_000.0, people_without_group=24.0),
        observed=tuple(
            f.Observed(subject.nodes.group, label, 4321.0, *[share] * 6, None)
            for label in subject.groups
        ),
        evidence=(
            f.Evidence(name, "diagnostic", True, (subject.nodes.group, name), "says guilty",
                       {group: 2.25, reference: None}, 0.07, 0.0, 0.81, 0.62),
            f.Evidence("age", "predictive", False, None),
        ),
        flips=(f.Flip(group, reference, 0.123, 0.045, 0.001),),
        graph_check=f.GraphCheck(
            "The graph check.",
            (f.Independence("age", name, (subject.nodes.outcome,), 0.21, 0.0004, True),),
            ("age", name),
            (("age", subject.nodes.decision),),
        ),
        rivals=f.Rivals("The rivals.", False, (f"age -> {name}",), (rival,)),
        provenance=f.Provenance(f"evenhand audit '{name}'", 7, {"evenhand": "0.1.0"}, "ab12" * 16),
    )  # fmt: skip


def large_graph(nodes=400):
    """The witness's graph under a random web of further causes."""
    core = witness_graph()
    names = [f"cause {index}" for index in range(nodes - len(core.nodes))] + ["race", "witness"]
    random = np.random.default_rng(0)
    web = [
        (name, names[head])
        for index, name in enumerate(names[:-2])
        for head in random.integers(index + 1, len(names), 2)
    ]
    return Graph(arrows=(*core.arrows, *web))
