"""The audit of a causal model."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from evenhand.audits.analysis import Analysis, assemble
from evenhand.inference import findings as f
from evenhand.inference.contrasts import Comparisons, Risks, by_error, find_group
from evenhand.inference.estimate import Estimate
from evenhand.inference.findings import Finding
from evenhand.inference.principles import Ruling, diagnostic_fairness, path_specific_fairness
from evenhand.inference.verdict import deciding_pair, judge
from evenhand.model import evidence
from evenhand.model.counterfactuals import compute_flips, counterfactual_fairness
from evenhand.model.model import Model
from evenhand.model.risks import (
    ChannelShares,
    compute_channels,
    compute_rates,
    equalized,
    largest_group,
)
from evenhand.model.simulation import DRAWS, Simulation
from evenhand.model.trial import Trial, resolve_question
from evenhand.schema.audit import ERRORS, Identification, Standard, Subject
from evenhand.schema.measurement import Measured
from evenhand.spec.audit import AuditSpec


def trial_of(model: Model, spec: AuditSpec) -> Trial:
    return resolve_question(
        model,
        group=spec.group,
        outcome=spec.outcome,
        decision=str(spec.decision),
        innocent=spec.innocent,
        selected=spec.selected,
        groups=spec.groups,
        given=spec.given,
    )


def audit_model(model: Model, spec: AuditSpec) -> Analysis:
    """Exact wherever that is in reach. The rest is simulated."""
    trial = trial_of(model, spec)
    simulation, level = Simulation(spec.draws or DRAWS, spec.seed), spec.level
    paths = _path_specific(model, trial, spec)
    groups, equal = tuple(trial.groups), not trial.facts.unmediated_path
    if spec.reference is None:
        reference = largest_group(trial, spec.seed)
    else:
        reference = find_group(spec.reference, groups)
    comparisons = Comparisons(groups, reference, all_pairs=spec.compare == "pairs")

    sides = [compute_rates(trial, side, reference, level, simulation) for side in trial.sides]
    causal, observed = [side.risk for side in sides], [side.seen for side in sides]
    risks, seen = _risks(comparisons, causal), _risks(comparisons, observed)
    judgement = judge(_risks(comparisons, causal, equal), spec.standard(exact=_is_exact(risks)))
    if judgement.verdict == "satisfied" and _is_exact(risks):
        judgement = replace(judgement, reason=f.AllInside(True, comparisons.all_pairs))
    flips, flips_exact = compute_flips(trial, reference, simulation)
    rulings = {
        "classification_parity": _parity(
            _risks(comparisons, observed, equal and trial.facts.seen_is_causal),
            spec.standard(exact=_is_exact(seen)),
        ),
        "counterfactual_fairness": counterfactual_fairness(trial, flips, flips_exact),
        "path_specific_fairness": paths,
        "diagnostic_fairness": diagnostic_fairness(trial.facts),
    }
    analysis = assemble(
        spec,
        _subject(model, trial, reference),
        seen,
        rulings,
        risks=risks,
        judgement=judgement,
        facts=trial.facts,
        basis="exact" if _is_exact(risks) else "simulated",
        identification=Identification("model"),
        graph=trial.graph,
        flips=flips,
        measurement=Measured(given=spec.given) if spec.given else None,
    ).decomposed("parts", [side.parts for side in sides])

    exact = {"risks": _is_exact(risks), "seen rates": _is_exact(seen), "flips": flips_exact}
    assumptions, channels = list(_assumptions(model, trial)), None
    if spec.explain:
        channels = compute_channels(trial, reference, level, simulation)
        decider, exact["channels"] = model.sole_mechanism(trial.decision.name), channels.exact
        weighed = evidence.weigh_evidence(trial, decider, reference, simulation)
        analysis = analysis.decomposed("channels", channels.by_side).with_numbers(evidence=weighed)
        assumptions.append(evidence.assumption(decider))
    notes = tuple(_notes(trial, exact, channels, simulation))
    return replace(analysis, assumptions=tuple(assumptions), notes=notes)


def _risks(comparisons: Comparisons, by_outcome: list[Estimate], equal: bool = False) -> Risks:
    """`equal` says that the graph makes them so, whatever their simulation error."""
    return Risks.of(comparisons, [by_error(*(map(equalized, by_outcome) if equal else by_outcome))])


def _is_exact(risks: Risks) -> bool:
    """A group in which nobody is seen has a size of 0, however its rate was sought."""
    sizes = risks.by_group.effective_size
    return bool(np.isinf(sizes[sizes > 0]).all())


def _parity(seen: Risks, standard: Standard) -> Ruling:
    judgement = judge(seen, standard)
    if judgement.verdict == "satisfied":
        return Ruling("satisfied", f.OnSeenRates(f.AllInside(True, seen.comparisons.all_pairs)))
    pair = deciding_pair(judgement.pairs, judgement.verdict, standard)
    points = seen.by_group.point[ERRORS.index(pair.error)].tolist()
    rates = {name: points[seen.comparisons.groups.index(name)] for name in (pair.group, pair.other)}
    for name, rate in rates.items():
        if np.isnan(rate):
            return Ruling("inconclusive", f.NoSeenRate(pair.error, name))
    sure = judgement.verdict == "violated"
    return Ruling(judgement.verdict, f.SeenRatesDiffer(pair.error, rates, sure))


def _path_specific(model: Model, trial: Trial, spec: AuditSpec) -> Ruling:
    """The arrows are checked against the model as written, and judged on the trial's graph."""
    arrows, asked = spec.objectionable, model.about.question
    if arrows is None and asked and (asked.group,) == trial.traits:
        arrows = asked.objectionable
    if arrows:
        path_specific_fairness(model.graph, replace(trial.question, group=trial.traits[0]), arrows)
        names = dict.fromkeys(trial.traits, trial.question.group)
        merged = ((names.get(tail, tail), names.get(head, head)) for tail, head in arrows)
        arrows = tuple(arrow for arrow in merged if trial.graph.dag.has_edge(*arrow))
    return path_specific_fairness(trial.influences, trial.question, arrows)


def _subject(model: Model, trial: Trial, reference: int) -> Subject:
    return Subject(
        source=model.path.name if model.path else model.about.title or "a model",
        nodes=trial.question,
        decision=str(trial.decision),
        outcome=f"{trial.outcome} = {trial.nodes[trial.outcome].states[trial.sides[1]]}",
        groups=tuple(trial.groups),
        reference=list(trial.groups)[reference],
        title=model.about.title,
        story=model.about.story,
    )


def _assumptions(model: Model, trial: Trial) -> Iterator[Finding]:
    yield f.Assumed("model")
    if len(states := trial.nodes[trial.outcome].states) > 2:
        yield f.InnocentState(trial.outcome, states[trial.sides[0]])
    if selected := trial.selected:
        yield f.SeenAmongSelected({it: trial.nodes[it].states[selected[it]] for it in selected})
    yield from map(f.StructuralGroup, model.structures)
    yield f.Assumed("shared draw")


def _notes(
    trial: Trial, exact: Mapping[str, bool], channels: ChannelShares | None, simulation: Simulation
) -> Iterator[Finding]:
    if simulated := tuple(name for name, is_exact in exact.items() if not is_exact):
        yield f.Simulated(simulation.draws, simulated)
    if trial.idle_arrows:
        yield f.IdleArrows(tuple(trial.idle_arrows))
    if channels and channels.sampled:
        yield f.ChannelOrdersSampled()
