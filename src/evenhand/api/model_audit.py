"""The audit of a causal model."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from evenhand.api.request import Request
from evenhand.inference.principles import (
    Ruling,
    diagnostic_fairness,
    paper_case,
    path_specific_fairness,
    tabulate_rulings,
)
from evenhand.inference.tabulate import by_error, find_group, gap_rows, pieces_by_error, risk_rows
from evenhand.inference.verdict import Judgement, Risks, deciding_pair, judge
from evenhand.model import evidence
from evenhand.model.counterfactuals import SHARED_DRAW, compute_flips, counterfactual_fairness
from evenhand.model.model import Model
from evenhand.model.risks import Channels, compute_channels, compute_side, even, largest_group
from evenhand.model.simulation import DRAWS, Simulation
from evenhand.model.trial import Trial, put_to
from evenhand.schema.audit import Findings, Identification, Standard, Subject


def audit_model(
    model: Model,
    request: Request,
    *,
    selected: Mapping[str, str] | None = None,
    innocent: str | None = None,
    draws: int | None = None,
) -> Findings:
    """Exact wherever that is in reach. The rest is simulated on `draws` people."""
    trial = put_to(
        model,
        group=request.group,
        outcome=request.outcome,
        decision=request.decision,
        innocent=innocent,
        selected=selected,
        groups=request.groups,
    )
    simulation = Simulation(DRAWS if draws is None else draws, request.seed)
    groups, level = tuple(trial.groups), request.standard().level
    paths = _path_specific(model, trial, request)
    if request.reference is None:
        reference = largest_group(trial, request.seed)
    else:
        reference = find_group(request.reference, groups)

    sides = [compute_side(trial, side, reference, level, simulation) for side in trial.sides]
    risks, seen = by_error(*(s.risk for s in sides)), by_error(*(s.seen for s in sides))
    standard = request.standard(exact=_is_exact(risks))
    equal = not trial.facts.unmediated_path
    judgement = _judge(groups, _evened(risks) if equal else risks, standard, reference)
    parity = _parity(
        groups,
        _evened(seen) if equal and trial.facts.seen_is_causal else seen,
        request.standard(exact=_is_exact(seen)),
    )
    flips, flips_exact = compute_flips(trial, reference, simulation)
    principles, reasons = tabulate_rulings(
        {
            "classification_parity": parity,
            "counterfactual_fairness": counterfactual_fairness(trial, flips, flips_exact),
            "path_specific_fairness": paths,
            "diagnostic_fairness": diagnostic_fairness(trial.facts),
            "causal_equal_protection": Ruling(judgement.verdict, judgement.reason),
        }
    )
    channels = compute_channels(trial, reference, level, simulation) if request.explain else None
    exact = {
        "risks": _is_exact(risks),
        "seen rates": _is_exact(seen),
        "flips": flips_exact,
        "channels": channels is None or channels.exact,
    }
    findings = Findings(
        verdict=judgement.verdict,
        basis="exact" if exact["risks"] else "simulated",
        reason=judgement.reason,
        subject=_subject(model, trial, reference),
        standard=standard,
        risks=risk_rows(groups, risks, seen, level),
        gaps=gap_rows(
            groups,
            reference,
            risks,
            seen,
            level,
            equal=equal,
            parts=pieces_by_error(*(side.parts for side in sides)),
            channels=pieces_by_error(*channels.by_side) if channels else None,
        ),
        verdicts=judgement.verdicts,
        pairs=judgement.pairs,
        principles=principles,
        principle_reasons=reasons,
        paper_case=paper_case(trial.facts, judgement.verdict),
        identification=Identification("model"),
        facts=trial.facts.sentences(),
        assumptions=tuple(_assumptions(model, trial)),
        notes=tuple(_notes(trial, exact, channels, simulation)),
        graph=trial.graph,
        flips=flips,
    )
    if not request.explain:
        return findings
    decider = model.sole_mechanism(trial.decision.name)
    return replace(
        findings,
        evidence=evidence.weigh_evidence(trial, decider, reference, simulation),
        assumptions=(*findings.assumptions, evidence.assumption(decider)),
    )


def _is_exact(risks: Risks) -> bool:
    """A group in which nobody is seen has a size of 0, however its rate was sought."""
    sizes = np.concatenate([rates.size for rates in risks.values()])
    return bool(np.isinf(sizes[sizes > 0]).all())


def _evened(risks: Risks) -> Risks:
    return {error: even(rates) for error, rates in risks.items()}


def _judge(groups: tuple[str, ...], risks: Risks, standard: Standard, reference: int) -> Judgement:
    judgement = judge(groups, risks, standard, reference)
    if judgement.verdict == "satisfied" and _is_exact(risks):
        return replace(judgement, reason="Every group's risk is the same, within the tolerance.")
    return judgement


def _parity(groups: tuple[str, ...], seen: Risks, standard: Standard) -> Ruling:
    judgement = judge(groups, seen, standard)
    if judgement.verdict == "satisfied":
        return Ruling(
            "satisfied", "Every group's seen error rate is the same, within the tolerance."
        )
    pair = deciding_pair(judgement.pairs, judgement.verdict, standard)
    first, second = (seen[pair.error].point[groups.index(g)] for g in (pair.group, pair.other))
    rate = f"seen {pair.error.replace('_', '-')} rate"
    if np.isnan(first + second):
        empty = pair.group if np.isnan(first) else pair.other
        return Ruling(
            "inconclusive", f"There is no {rate} for {empty}: nobody there can suffer it."
        )
    doubt = "" if judgement.verdict == "violated" else ", which simulation leaves unsettled"
    return Ruling(
        judgement.verdict,
        f"The {rate} is {100 * first:.4g}% for {pair.group} "
        f"and {100 * second:.4g}% for {pair.other}{doubt}.",
    )


def _path_specific(model: Model, trial: Trial, request: Request) -> Ruling:
    """The arrows are checked against the model as written, and judged on the trial's graph."""
    arrows = request.objectionable
    if arrows:
        path_specific_fairness(model.graph, replace(trial.question, group=trial.traits[0]), arrows)
        names = dict.fromkeys(trial.traits, trial.question.group)
        merged = ((names.get(tail, tail), names.get(head, head)) for tail, head in arrows)
        arrows = tuple(arrow for arrow in merged if trial.graph.dag.has_edge(*arrow))
    return path_specific_fairness(trial.graph, trial.question, arrows)


def _subject(model: Model, trial: Trial, reference: int) -> Subject:
    return Subject(
        source=model.path.name if model.path else model.about.title or "a model",
        nodes=trial.question,
        decision=str(trial.decision),
        outcome=f"{trial.outcome} = {trial.nodes[trial.outcome].states[trial.sides[1]]}",
        groups=tuple(trial.groups),
        reference=list(trial.groups)[reference],
    )


def _assumptions(model: Model, trial: Trial) -> Iterator[str]:
    yield "The model's arrows are causal and its numbers are right."
    if len(states := trial.nodes[trial.outcome].states) > 2:
        yield f"To be innocent is to have {trial.outcome} = {states[trial.sides[0]]}."
    if trial.selected:
        who = (f"{name} = {trial.nodes[name].states[s]}" for name, s in trial.selected.items())
        yield f"The risks cover everyone; the seen rates only those with {' and '.join(who)}."
    for attribute in model.structures:
        yield f"{attribute} stands for changes to the model's structure, each equally common."
    yield SHARED_DRAW


def _notes(
    trial: Trial, exact: Mapping[str, bool], channels: Channels | None, simulation: Simulation
) -> Iterator[str]:
    if simulated := [name for name, is_exact in exact.items() if not is_exact]:
        yield (
            f"Simulated on {simulation.draws:,} people, since an exact answer is out of reach: "
            f"{', '.join(simulated)}. Their intervals show the simulation's error."
        )
    if idle := [" -> ".join(arrow) for arrow in trial.idle_arrows]:
        more = f" and {len(idle) - 5:,} more" if len(idle) > 5 else ""
        yield f"These arrows change nothing, so no path uses them: {', '.join(idle[:5])}{more}."
    if channels and channels.sampled:
        yield "There are many channels, so their shares are averaged over sampled orders."
