"""The demonstration: a table simulated from a model, so that its estimate has a known truth."""

from dataclasses import replace

from evenhand.api.auditing import audit
from evenhand.api.examples import DEMO, audit_as_asked, example, own_question
from evenhand.api.result import Audit
from evenhand.report.numbers import Numbers
from evenhand.schema.audit import ERRORS

ROWS = 20_000
LABELS = {
    "decision": "flagged for fraud",
    "favourable": "cleared",
    "innocent": "committed no fraud",
    "guilty": "committed fraud",
    "people": "claimants",
}


def demo(seed: int = 0) -> Audit:
    model = example(DEMO)
    asked = own_question(model)
    found = audit(
        model.simulate(ROWS, seed),
        group=asked.group,
        outcome=asked.outcome,
        decision=asked.decision,
        reference=asked.reference,
        objectionable=asked.objectionable,
        graph=model.graph,
        labels=LABELS,
        explain=True,
        seed=seed,
    )
    truth = {r.group: r.estimate for r in audit_as_asked(model).risks if r.error == ERRORS[0]}
    percent = Numbers().percent
    compared = ", ".join(
        f"{risk.group} {percent(truth[risk.group])} (estimated {percent(risk.estimate)})"
        for risk in found.risks
        if risk.error == ERRORS[0]
    )
    assert found.provenance is not None
    return replace(
        found,
        origin=None,
        subject=replace(found.subject, source=f"{ROWS:,} simulated people ({DEMO})"),
        notes=(
            f"The data are simulated, so we know the true false-positive risks: {compared}.",
            *found.notes,
        ),
        provenance=replace(found.provenance, command=f"evenhand demo --seed {seed}"),
    )
