"""The default learner: the smooth model, mixed with boosted trees where they predict better.

This is stacking (Breiman 1996; van der Laan, Polley and Hubbard 2007), with the dear candidate
paid for in steps: not at all where the smooth model found nothing rough, on one fold next, and on
all folds only if it helped there.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from evenhand.arrays import Bools, Floats, divide, one_thread
from evenhand.learners.basis import Basis
from evenhand.learners.boosting import MOST_TREES, Boosted, fit_boosted, fit_trees
from evenhand.learners.cells import Setting
from evenhand.learners.folds import FOLD, seen
from evenhand.learners.smooth import Smooth, fit_smooth
from evenhand.learners.training import Training
from evenhand.table.cases import Cases

_TRIAL_CASES = 20_000
"""The most that the trial on one fold uses. It bounds the cost."""
_ROUGHNESS_PER_GAIN = 5
"""Where trees gained a little, the smooth model's own rough terms had gained about this many times
as much, in the worlds of the benchmarks."""
_MORE_TREES, _MOST_STRETCH = 2, 1.5
"""To undersmooth: times the number of trees that predicts best, and a cap on `Stack.stretch`. In
the world "a boosted score with discretion", more of either adds as much noise as it cuts bias."""


@dataclass(frozen=True, eq=False)
class Stack:
    """mix + stretch * (mix - additive), where mix = (1 - share) * smooth + share * boosted."""

    smooth: Smooth
    boosted: Boosted | None = None
    share: float = 0.0
    additive: Smooth | None = None
    stretch: float = 0.0

    def __call__(self, cases: Cases, settings: Sequence[Setting] = ({},)) -> Floats:
        mix = self.smooth(cases, settings)
        if self.boosted is not None:
            mix += self.share * (self.boosted(cases, settings) - mix)
        if self.additive is not None:
            mix = np.clip(mix + self.stretch * (mix - self.additive(cases, settings)), 0, 1)
        return mix


def fit_stack(
    bases: Mapping[str, Basis], training: Training, like: Sequence[Stack], undersmooth: bool
) -> Stack:
    """The best mix out of fold, or the target's mean if that is better still.

    Fits `like` this one lend it their terms, and tell whether and how far to boost. With
    `undersmooth`, bias is traded for noise. That suits an outcome regression, whose noise a doubly
    robust estimate averages away. It does not suit a propensity, which is divided by.
    """
    # A constant has no terms to lend, and says nothing about another target.
    like = [it for it in like if it.smooth.terms]
    with one_thread():
        smooth, held_out = fit_smooth(bases, training, [it.smooth for it in like], undersmooth)
        stack = Stack(smooth)
        if like:
            trees = max((it.boosted.by_fold[0].count for it in like if it.boosted), default=0)
        else:
            trees = _trial(bases, training, held_out, smooth.roughness)
            trees = min(_MORE_TREES * trees, MOST_TREES) if undersmooth else trees
        if trees:
            boosted = fit_boosted(bases, training, trees)
            other = boosted(training.cases)[0]
            share, _ = _best_mix(training, np.ones(len(other), bool), held_out, other)
            stack = Stack(smooth, boosted if share else None, share)
            held_out = held_out + share * (other - held_out)
        if training.loss(held_out) > training.loss(training.held_out_mean()):
            return Stack(Smooth.constant(training.mean))
        if undersmooth and stack.boosted:
            return _stretched(stack, bases, training, held_out)
    return stack


def _stretched(
    stack: Stack, bases: Mapping[str, Basis], training: Training, held_out: Floats
) -> Stack:
    """Correct for attenuation what the mix f adds to the additive model a.

    A fit that predicts best is shrunken: f - a = k r + noise, where r is what a misses and k < 1.
    The rest of r confounds the gap wherever the propensity misses it too. For a linear smoother,

        1 / k = sum w (t - a) (f - a) / sum w (f - a)^2

    with fits that saw each case above the line, and fits that did not below it.
    """
    additive, plain = fit_smooth(bases, training, [stack.smooth.additive_part(bases)], True)
    cases, weight = seen(training.cases), training.weight
    a = additive(cases)[0]
    covariance = weight @ ((training.target - a) * (stack(cases)[0] - a))
    stretch = float(divide(covariance, weight @ (held_out - plain) ** 2, otherwise=1.0)) - 1
    if stretch <= 0:
        return stack
    return replace(stack, additive=additive, stretch=min(stretch, _MOST_STRETCH))


def _trial(
    bases: Mapping[str, Basis], training: Training, held_out: Floats, roughness: float
) -> int:
    """The number of trees that is best on the first fold, or 0 if they add too little there.

    The estimate's bias is of the order of a nuisance's excess loss, and its standard error of the
    order of 1 / sqrt(n). Half of that is the least relative gain worth paying for.
    """
    least_gain = 0.5 / math.sqrt(min(training.weight.sum(), _TRIAL_CASES))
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
