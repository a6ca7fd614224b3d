"""A search for a less discriminatory model, in words: its summary and its page."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from evenhand.graph.drawing import BLUE, GREY, INK, ORANGE
from evenhand.report import words
from evenhand.report.charts import BAND, CAUSAL, SEEN, Block, Curve, Dots, Mark
from evenhand.report.numbers import WITHHELD, Numbers, count, decimal
from evenhand.report.section import Bullets, Chart, Entries, Item, Section
from evenhand.report.text import Cell, Table, screen_width, series, text_table, wrap
from evenhand.schema.alternatives import Candidate, Search

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_NUMBERS = Numbers()
_SAME_RATE = 0.005
"""Two rates of adverse decisions that are nearer than this count as one."""
_points, _percent = _NUMBERS.points, _NUMBERS.percent


def summary(search: Search) -> str:
    width = screen_width()
    table = _table(search, brief=True)
    cautions = (line for it in _cautions(search) for line in wrap(it, width, "Caution  "))
    finding = wrap(" ".join(_finding(search)), width)
    return "\n".join([*finding, "", *text_table(table, width), *cautions])


def page(search: Search) -> str:
    from evenhand.report.html import render_page

    subject = search.subject
    return render_page(
        "alternatives.html",
        system=subject.labels.get("system", f"the model of {subject.outcome}"),
        question=f"Is there a model with a smaller gap by {words.attribute(subject)}?",
        finding=list(_finding(search)),
        cautions=list(_cautions(search)),
        sections=[_frontier(search), _swaps(search), _method(search)],
    )


def _best(search: Search) -> Candidate:
    return next(it for it in search.candidates if it.name == search.best)


def _rate_aimed_at(search: Search) -> float:
    return search.adverse_rate or search.candidates[0].adverse_rate


def _gap_name(search: Search) -> str:
    return "gap" if search.subject.forecast else f"{words.hyphenated(search.error)} gap"


def _gap(search: Search, candidate: Candidate) -> str:
    group, reference = (
        words.named(search.subject, it) for it in (candidate.group, candidate.reference)
    )
    span = f"{_points(candidate.low)} to {_points(candidate.high)}"
    return f"{_points(candidate.gap)} points ({span}) for {group} against {reference}"


def _finding(search: Search) -> Iterator[str]:
    present, best, limit = (
        search.candidates[0],
        _best(search),
        words.limit_in_points(search.max_gap),
    )
    tried = words.counted(len(search.candidates) - 1, "alternative")
    before = (
        f"The present model, refitted like the others and tried on {count(search.held_out_people)} "
        f"{words.people(search.subject)}, has a {_gap_name(search)} of {_gap(search, present)}."
    )
    if best is present:
        yield "Nothing that was tried beats the present model."
        yield before
        yield (
            f"That is within the limit of {limit}, and none of {tried} within it is clearly more "
            "accurate."
            if present.within_max_gap
            else f"That is over the limit of {limit}, and none of {tried} has a smaller one."
        )
        yield "This does not show that no better model exists."
        return
    if not best.within_max_gap:
        yield f"None of {tried} is within the limit of {limit}."
    elif present.low <= 0 <= present.high:
        yield f"A model within the limit of {limit} was found, but the present gap may be chance."
    else:
        yield "A model with a smaller gap was found."
    rates = f"{_percent(present.adverse_rate)} to {_percent(best.adverse_rate)}"
    change = best.adverse_rate - present.adverse_rate
    if change > _SAME_RATE:
        yield f"But the chosen model raises the overall rate of {_adverse(search)}, from {rates}."
    role = "best" if best.within_max_gap else "closest"
    yield f'{before} The {role} alternative, "{best.name}", has {_gap(search, best)}.'
    yield f"Accuracy goes from {_percent(present.accuracy)} to {_percent(best.accuracy)}."
    if change < -_SAME_RATE:
        yield f"The rate of {_adverse(search)} falls from {rates}."
    elif change <= _SAME_RATE:
        yield f"The rate of {_adverse(search)} stays at about {_percent(best.adverse_rate)}."
    if present.outcome_rate_approved is not None and best.outcome_rate_approved is not None:
        yield (
            f'Among those {_approved(search)}, the rate of "{search.subject.outcome}" goes from '
            f"{_percent(present.outcome_rate_approved)} to {_percent(best.outcome_rate_approved)}."
        )
    if best.other_gap is not None:
        yield (
            "The gap in the other error, which the search does not aim at, goes from "
            f"{_points(present.other_gap)} to {_points(best.other_gap)} points."
        )


def _adverse(search: Search) -> str:
    label = search.subject.labels.get("decision")
    return f"being {label}" if label else "adverse decisions"


def _approved(search: Search) -> str:
    return search.subject.labels.get("favourable", "approved")


def _cautions(search: Search) -> Iterator[str]:
    best = _best(search)
    if best.within_max_gap and (reach := max(-best.low, best.high)) > search.max_gap:
        yield (
            f"The estimate is within the limit of {words.limit_in_points(search.max_gap)}, but the "
            f"true gap may be as wide as {_points(reach, '-')} points. Audit the model again on "
            "new records."
        )
    if abs(best.adverse_rate - _rate_aimed_at(search)) > 0.01:
        yield (
            f"Many people have the same score, and ties are never split. So the rate of "
            f"{_adverse(search)} is {_percent(best.adverse_rate)}, not the "
            f"{_percent(_rate_aimed_at(search))} that was aimed at."
        )
    if search.small_groups:
        yield f"Too small to compare, and so not protected here: {series(search.small_groups)}."
    if search.blank_outcomes:
        yield (
            f"{search.blank_outcomes:,} rows have no outcome. They count in the gaps, but the "
            "models are fitted and their accuracy is measured without them."
        )


def _table(search: Search, brief: bool = False) -> Table:
    head: list[str | Cell] = ["Model", Cell("Gap", "points"), "Accuracy", "AUC", "Adverse"]
    more: list[str | Cell] = [Cell("Outcome", f"among those {_approved(search)}")]
    more += [Cell("Other error", "gap in points")] * (not search.subject.forecast)
    head += [] if brief else more
    rows = []
    for place, it in enumerate(search.candidates, start=1):
        unnamed = not brief and len(it.dropped) > (it.method == "dropped")
        remarks = ["chosen" * (it.name == search.best), f"drops {series(it.dropped, 12)}" * unnamed]
        row: list[str | Cell] = [
            Cell(f"{place}. {it.name}", "; ".join(filter(None, remarks))),
            _NUMBERS.gap_cell(it.gap, it.low, it.high),
            _percent(it.accuracy),
            decimal(it.auc, 3),
            _percent(it.adverse_rate),
            _rate(it.outcome_rate_approved),
            _points(it.other_gap),
        ]
        rows.append(row[: len(head)])
    return Table(head, rows, "" if brief else "Every model tried", numeric=range(1, len(head)))


def _rate(rate: float | None) -> str:
    return WITHHELD if rate is None else _percent(rate)


@dataclass(frozen=True)
class _Frontier(Curve):
    """The line joins the candidates that no other beats on both axes."""

    points: Sequence[tuple[float, float, str]] = ()
    """Each with its colour, and numbered from 1."""

    def draw(self, axes: "Axes") -> None:
        axes.set(xlabel=self.x_axis, ylabel=self.y_axis)
        axes.spines[["top", "right"]].set_visible(False)
        axes.locator_params(nbins=5)
        axes.margins(x=0.08, y=0.18)
        axes.axvspan(0, self.band, color=BAND, lw=0, zorder=0)
        axes.plot(self.x, self.low, color=GREY, lw=1)
        for place, (x, y, colour) in enumerate(self.points, start=1):
            axes.plot(x, y, "o", color=colour, ms=14)
            axes.text(x, y, str(place), color="white", size=10, ha="center", va="center_baseline")


def _frontier(search: Search) -> Section:
    candidates, name = search.candidates, _gap_name(search)
    colours = {candidates[0].name: ORANGE, search.best: BLUE}
    places = {it.name: (100 * abs(it.gap), 100 * it.accuracy) for it in candidates}
    x, y = zip(*sorted(places[it.name] for it in candidates if it.on_frontier), strict=True)
    frontier = _Frontier(
        f"Accuracy against the {name}",
        "Size of the gap, in points",
        "Accuracy, per cent",
        x,
        y,
        y,
        100 * search.max_gap,
        points=[(*at, colours.get(it, INK)) for it, at in places.items()],
    )
    marks = [
        Mark.of_shares(
            f"{place}. {it.name}",
            CAUSAL if it.name == search.best else SEEN,
            (it.gap, it.low, it.high),
            _points(it.gap),
        )
        for place, it in enumerate(candidates, start=1)
    ]
    gaps = Dots(f"Each model's {name}", "Points", [Block("", marks)], 100 * search.max_gap)
    caption = (
        "The numbers are those of the table, and the shading is the limit. The grey line joins the "
        f"models that no other beats on both counts. The {100 * search.level:g}% intervals hold "
        "for all the models at once."
    )
    key = (
        f"Gap: the widest {name} between two groups, if the same {words.people(search.subject)} "
        "were in each. AUC: how well the score ranks people, from 0.5 for a coin to 1. Adverse: "
        f'the rate of {_adverse(search)}. Outcome: the rate of "{search.subject.outcome}".'
    )
    body: list[Item] = [Chart([frontier, gaps], caption), _table(search), key]
    return Section(title="The models that were tried", anchor="frontier", body=body)


def _swaps(search: Search) -> Section:
    present, best, subject = search.candidates[0], _best(search), search.subject

    def swap(share: float | None, outcome: float | None) -> Cell:
        return Cell(_rate(share), "" if outcome is None else f"outcome {_percent(outcome)}")

    rows: list[list[str | Cell]] = [
        [
            new.group,
            count(new.people),
            _rate(old.adverse_rate),
            _rate(new.adverse_rate),
            swap(new.swapped_in, new.outcome_rate_swapped_in),
            swap(new.swapped_out, new.outcome_rate_swapped_out),
        ]
        for old, new in zip(present.groups, best.groups, strict=True)
    ]
    head: list[str | Cell] = [words.attribute(subject), "Held out", Cell("Adverse", "present")]
    head += [Cell("Adverse", "chosen"), "Swap in", "Swap out"]
    body: list[Item] = [
        f'Those who swap in are {_approved(search)} by "{best.name}" and not by the present model. '
        "Those who swap out are the reverse. Each is a share of the group, with their rate of "
        f'"{subject.outcome}" unless they are too few. The JSON has this for every model.',
        Table(head, rows, "The present model and the chosen one, by group", numeric=range(1, 6)),
    ]
    return Section(
        title="Whose decision changes", anchor="swaps", body=body * (best is not present)
    )


def _method(search: Search) -> Section:
    subject, best = search.subject, _best(search)
    name, people = words.attribute(subject), words.people(subject)
    where = f" where {' and '.join(subject.where)}" * bool(subject.where)
    counted = [it for it in subject.features if it not in subject.confounders]
    limit = words.limit_in_points(search.max_gap)
    entries = {
        "Records": f"From {subject.source}{where}, {count(search.fitting_people)} {people} fitted "
        f"the models. Every figure is from {count(search.held_out_people)} others, drawn by a lot "
        "that no option changes.",
        "Present model": f"Your {search.estimator}, as you set it, fitted again to the same rows "
        f"as the others, so that all are judged alike. It reads {series(subject.features, 30)}.",
        "Reweighted": "The same estimator, with the rows weighted toward a gap a little inside "
        "the limit. One that does little better than a coin is set aside. The "
        f"weights are learned from {name}, which the model does not read when it decides.",
        "Without": "The same estimator, without the input that carries most of the gap, and "
        "without as many as carry two thirds of it. The shares are those that an audit finds, for "
        "the present model as fitted here. Inputs with nearly equal shares may change places.",
        "Threshold": f"The chosen model is adverse at a score of {best.threshold:.4g} or more. "
        f"Each model has the threshold that brings its rate of {_adverse(search)} nearest to "
        + "the present model's, " * (search.adverse_rate is None)
        + f"{_percent(_rate_aimed_at(search))}.",
        "Choice": f"Of the models with an estimated gap within {limit}, the one whose "
        "errors cost least; in a near tie, the present model, or else the smaller gap. The "
        "held-out rows steered the weights and made this choice, so the chosen model's gap will "
        "be wider than its estimate nearly as often as not. Its interval is widened for that.",
        "Not completed": " ".join(f'"{it.name}": {it.reason}' for it in search.abandoned),
    }
    assumed = [
        f"Excused, as things that {name} does not influence: {series(subject.confounders, 30)}."
        if subject.confounders
        else "No column is excused.",
        f"What {series(counted)} carry is in the gap." if len(counted) > 1 else "",
        f'The model is a forecast: "{subject.outcome}" does not cause anything that it reads.'
        if subject.forecast
        else f'The model reads signs that "{subject.outcome}" causes.',
        "Accuracy is measured against the recorded outcome. It misleads if earlier decisions "
        "caused that outcome, or chose who is in the records.",
        f"This is a record of a search, not a legal ruling. Whether {name} may be used in fitting "
        "a model, and what accuracy a smaller gap is worth, are for you to judge.",
    ]
    body: list[Item] = [Entries(list(entries.items())), Bullets(list(filter(None, assumed)))]
    return Section(title="How the search was made", anchor="search", body=body)
