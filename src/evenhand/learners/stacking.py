"""The default learner: the smooth model, mixed with boosted trees where they predict better.

This is stacking (Breiman 1996; van der Laan, Polley and Hubbard 2007), with the dear candidate
paid for in steps: not at all where the smooth model found nothing rough, on one fold next, and on
all folds only if it helped there.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from evenhand.arrays import Bools, Floats, divide, one_thread
from evenhand.learners.basis import Basis
from evenhand.learners.boosting import Boosted, fit_boosted, fit_trees
from evenhand.learners.cells import Setting
from evenhand.learners.folds import FOLD
from evenhand.learners.smooth import Smooth, fit_smooth
from evenhand.learners.training import Training
from evenhand.table.cases import Cases

_TRIAL_CASES = 20_000
"""The most that the trial on one fold uses. It bounds the cost."""
_ROUGHNESS_PER_GAIN = 5
"""Where trees gained a little, the smooth model's own rough terms had gained about this many times
as much, in the worlds of the benchmarks."""


@dataclass(frozen=True, eq=False)
class Stack:
    """(1 - share) * smooth + share * boosted."""

    smooth: Smooth
    boosted: Boosted | None = None
    share: float = 0.0

    def __call__(self, cases: Cases, settings: Sequence[Setting] = ({},)) -> Floats:
        smooth = self.smooth(cases, settings)
        if self.boosted is None:
            return smooth
        return smooth + self.share * (self.boosted(cases, settings) - smooth)


def fit_stack(bases: Mapping[str, Basis], training: Training, like: Sequence[Stack] = ()) -> Stack:
    """The best mix out of fold, or the target's mean if that is better still.

    Fits `like` this one lend it their terms, and tell whether and how far to boost.
    """
    # A constant has no terms to lend, and says nothing about another target.
    like = [it for it in like if it.smooth.terms]
    with one_thread():
        smooth, held_out = fit_smooth(bases, training, [it.smooth for it in like])
        stack = Stack(smooth)
        if like:
            trees = max((it.boosted.by_fold[0].count for it in like if it.boosted), default=0)
        else:
            trees = _trial(bases, training, held_out, smooth.roughness)
        if trees:
            boosted = fit_boosted(bases, training, trees)
            other = boosted(training.cases)[0]
            share, _ = _best_mix(training, np.ones(len(other), bool), held_out, other)
            stack = Stack(smooth, boosted if share else None, share)
            held_out = held_out + share * (other - held_out)
    if training.loss(held_out) <= training.loss(training.held_out_mean()):
        return stack
    return Stack(Smooth.constant(training.mean))


def _trial(
    bases: Mapping[str, Basis], training: Training, held_out: Floats, roughness: float
) -> int:
    """The number of trees that is best on the first fold, or 0 if they add too little there.

    The estimate's bias is of the order of a nuisance's excess loss, and its standard error of the
    order of 1 / sqrt(n). So that is the least relative gain worth paying for.
    """
    least_gain = 1 / math.sqrt(min(training.weight.sum(), _TRIAL_CASES))
    used = np.random.default_rng(0).random(len(held_out)) * len(held_out) < _TRIAL_CASES
    inside = used & (training.cases[FOLD] == 0)
    if roughness < _ROUGHNESS_PER_GAIN * least_gain or not inside.any():
        return 0
    trees = fit_trees(bases, training, used & ~inside, stop=inside)
    _, gain = _best_mix(training, inside, held_out[inside], trees(training.cases.take(inside))[0])
    return trees.count if gain > least_gain else 0


def _best_mix(training: Training, rows: Bools, one: Floats, other: Floats) -> tuple[float, float]:
    """The share of `other` with the least Brier score on some rows, and the score's relative fall.

        share = sum w (t - one) (other - one) / sum w (other - one)^2,    within [0, 1]

    The fall is relative to the score that binary targets would have, since a fraction stands for
    a decision whose own noise is part of the estimate's error.
    """
    target, weight, difference = training.target[rows], training.weight[rows], other - one
    cross, squares = weight @ ((target - one) * difference), weight @ difference**2
    share = float(np.clip(divide(cross, squares, otherwise=0.0), 0, 1))
    loss = weight @ ((target - one) ** 2 + target * (1 - target))
    return share, float(divide(2 * share * cross - share**2 * squares, loss, otherwise=0.0))
