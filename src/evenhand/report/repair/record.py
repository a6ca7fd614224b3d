"""A table's repair as the policy that is saved: its numbers, with each fact put into words."""

from dataclasses import replace

from evenhand.inference.findings import Finding, Withheld
from evenhand.repairs import findings as f
from evenhand.repairs.table.run import TableRepair
from evenhand.report import statements as say
from evenhand.report.repair.finding import RepairFinding
from evenhand.report.repair.rule import in_short
from evenhand.schema.audit import Provenance
from evenhand.schema.policy import SavedPolicy


def worded(repair: TableRepair, provenance: Provenance) -> SavedPolicy:
    account, (before, after, crossed) = repair.policy.account, map(_on_verdict, repair.reasons)
    check = account.cross_check
    account = replace(
        account,
        baseline=in_short(repair.baseline) if repair.baseline else account.baseline,
        before=replace(account.before, reason=before),
        after=replace(account.after, reason=after),
        cross_check=check
        and replace(check, performance=replace(check.performance, reason=crossed)),
        provenance=provenance,
        assumptions=tuple(it for each in repair.assumptions for it in say.on_assumption(each)),
        notes=tuple(map(_on_caution, repair.notes)),
    )
    warnings = tuple(RepairFinding(repair.policy.rule, account).preface())
    return replace(repair.policy, account=replace(account, warnings=warnings))


def _on_verdict(reason: Finding) -> str:
    match reason:
        case Withheld(doubt=f.NotConfirmed()):
            return (
                "The risks are within the tolerance on the records that the rule was fitted to, "
                "but the test on people who were set aside did not confirm it."
            )
    return say.on_verdict(reason)


def _on_caution(caution: Finding) -> str:
    match caution:
        case f.RowsLeftOut(rows):
            return f"{rows:,} rows without a group or a decision were left out."
        case f.BlankInput(name, share):
            return (
                f"Those with a blank {name} ({share:.1%}) were left out: no rule can decide them."
            )
        case f.BlankCovariates(shares, verdict):
            blanks = ", ".join(f"{name} {share:.1%}" for name, share in shares.items())
            return (
                f"Blank covariates ({blanks}) count as a level of their own, which leaves some "
                f"confounding. On the rows without them the verdict is {verdict}."
            )
        case f.RuleIsForecast():
            return (
                "The rule is a forecast: the outcome does not influence what it reads. "
                "The two risks are then one, the chance of the adverse decision."
            )
        case f.CostsConfounded(decision, outcome):
            return (
                f"In the graph, {decision} influences {outcome}. If it does so through the old "
                "decision, accuracy and cost are measured against an outcome that a new rule would "
                "change, and are not to be trusted."
            )
        case f.SearchedOnSample(people):
            return (
                f"The search, the check and the figures used a sample of {people:,.0f} people. The "
                "risks that the rule makes equal were measured on every row."
            )
    return say.on_caution(caution)
