"""Directions across several covariates along which a propensity's residuals are not noise.

A group may be absent from a thin slab, such as everyone whose three scores add up to about 0. No
covariate shows it, and neither does a pair. But the residuals' Fourier transform does, at every
frequency w that is normal to the slab. With e the residuals and z the whitened covariates,

    Q(w) = |sum e exp(i w.z)|^2 / sum e^2

is about exponential with mean 1 at any one w where the propensity is right (Bierens 1982). It is
maximized from random starts. A direction only proposes an index: `positivity.py` decides.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from evenhand.arrays import Bools, Floats, Ints, one_thread
from evenhand.learners.fitter import Fitter
from evenhand.learners.logistic import logistic
from evenhand.table.cases import Cases

MOST_COLUMNS = 32
"""Past this, random starts find nothing. The columns with the largest second moments are kept."""
FEWEST_TREATED = 200
"""With fewer, a slab that Q could show would hold half of everyone, and the learner sees that."""
FREQUENCIES = (1.5, 3.0, 5.0, 8.0, 12.0)
"""Slower waves are the learner's own curves. It may take up faster ones too, but only in few
dimensions, where their narrower peaks can still be found."""
_STARTS_A_COLUMN, _STEPS = 8, 12
"""A quarter of the starts missed a few more slabs across 8 of 20 columns. With a quarter of the
steps, `test_a_faint_slab_is_nearly_always_found` fails."""
_WAVES_AT_ONCE, _FEWEST_CASES = 1_000_000, 20_000
"""Starts times cases, which bounds the cost. Of 18 simulated slabs that held 3% of 60,000 people,
these found all, and 20,000 cases found 14."""
_MOST_DIRECTIONS, _SAME_DIRECTION = 3, 0.9
"""These bound the cost of the scans. The second is a cosine, of about 25 degrees."""
_CRITICAL_Q, _CRITICAL_Q_A_DIMENSION = 10, 1.5
"""In simulations without a slab, the largest Q had a median near 3 + 1.6 dimensions. A false alarm
only costs a scan, and `test_noise_seldom_proposes_a_direction` checks their rate."""
_CONTROLS_A_CASE = 4
"""More add little precision (Ury 1975)."""
_FAR = 50
"""Standard deviations. Outliers are pulled in to this, so single precision holds their phases."""
_STREAM = 0xD12EC
"""Any seed would do. It is fixed, so that one table always gets one answer."""
_ROUGH_SHORTFALL, _SHARP_SHORTFALL = 1.25, 2
"""A slab is where the arm has under one in so many of those expected. A rough direction blurs it,
so at first a milder shortfall must do. The tests of faint and of slanted slabs need one each."""
_EDGE_WIDTHS = (1 / 20, 1 / 120)
"""Of the slab's width. From blunter edges, a faint slab's direction drifts off and is lost."""


@dataclass(frozen=True, eq=False)
class Direction:
    """A linear index of some numeric columns. A blank counts as the column's mean."""

    columns: tuple[str, ...]
    centre: Floats
    whitening: Floats
    """Shape (dimensions, columns)."""
    normal: Floats
    """Shape (dimensions,)."""

    def whitened(self, cases: Cases) -> Floats:
        """Shape (dimensions, cases)."""
        centred = np.array([cases[key] for key in self.columns]) - self.centre[:, None]
        return np.asarray(self.whitening @ np.nan_to_num(centred).clip(-1e100, 1e100))

    def __call__(self, cases: Cases) -> Floats:
        return self.normal @ self.whitened(cases)


def find_directions(
    fitter: Fitter, history: Sequence[str], treated: Floats, expected: Floats
) -> list[Direction]:
    """`treated` is an arm's indicator and `expected` its fitted mean, each of shape (cases,)."""
    numbers = [key for key in history if fitter.prepare.bases[key].edges is not None]
    if len(numbers) < 2 or treated @ fitter.cases.people < FEWEST_TREATED:
        return []
    starts = _STARTS_A_COLUMN * min(len(numbers), MOST_COLUMNS)
    most = max(_WAVES_AT_ONCE // starts, _FEWEST_CASES)
    rows, weight = _case_control(treated > 0, treated != expected, most)
    weight = weight * fitter.weight[rows]
    e, cases = (treated - expected)[rows] * weight, fitter.cases.take(rows)
    if not e.any():
        return []
    fitted = (expected[rows] - np.average(expected[rows], weights=weight)) * weight
    with one_thread():
        space = _space(cases, numbers, e + fitted)
        z = space.whitened(cases).clip(-_FAR, _FAR)
        if len(z) < 2:
            return []
        # Where the learner has taken up a slab, it still blurs the edges, and e shows little of it.
        principal, scale = _principal(z, fitted, e), np.sqrt(e @ e)
        first = np.vstack([_random_starts(len(z), starts), principal])
        peaks = (
            _maximized(z, e / scale, first, FREQUENCIES[0]),
            _maximized(z, (e + fitted) / scale, principal, FREQUENCIES[2]),
        )
    frequencies, q = map(np.concatenate, zip(*peaks, strict=True))
    found: list[Floats] = []
    critical = _CRITICAL_Q + _CRITICAL_Q_A_DIMENSION * len(z)
    for w in frequencies[np.argsort(-q)][: np.count_nonzero(q > critical)]:
        unit = w / np.linalg.norm(w)
        if all(abs(unit @ other) < _SAME_DIRECTION for other in found):
            found.append(unit)
    return [replace(space, normal=unit) for unit in found[:_MOST_DIRECTIONS]]


def _case_control(treated: Bools, at_risk: Bools, most: int) -> tuple[Ints, Floats]:
    """A systematic sample of the cases at risk, and how many cases each stands for.

    The rarer side gets half of the `most` cases, and the other at most four for each of those.
    """
    rare, common = sorted((np.flatnonzero(at_risk & it) for it in (treated, ~treated)), key=len)
    wanted = min(len(rare), most // 2)
    counts = (wanted, min(most - wanted, _CONTROLS_A_CASE * wanted))
    steps = [max(len(it) // max(n, 1), 1) for it, n in zip((rare, common), counts, strict=True)]
    rows = [it[::step] for it, step in zip((rare, common), steps, strict=True)]
    return np.concatenate(rows), np.repeat(steps, list(map(len, rows))).astype(np.float64)


def _space(cases: Cases, columns: Sequence[str], e: Floats) -> Direction:
    """The whitening of the columns, with outliers pulled in. Its `normal` is yet to be found."""
    values = np.array([cases[key] for key in columns])
    some = np.sort(np.nan_to_num(values[:, :: max(len(e) // 1000, 1)], nan=np.inf), axis=1)
    known = np.isfinite(some).sum(axis=1)
    low, middle, high = (
        some[np.arange(len(some)), (known * q).astype(int)] for q in (0.01, 0.5, 0.99)
    )
    usable = np.flatnonzero((known > 0) & (high > low))
    low, middle, high = (it[usable, None] for it in (low, middle, high))
    reach = high - low
    z = np.nan_to_num((values[usable] - middle) / reach).clip(-2, 2)
    mean = z.mean(axis=1, keepdims=True)
    z -= mean
    kept = np.arange(len(usable))
    if len(kept) > MOST_COLUMNS:
        # A slab's columns stand out in sum e z z'.
        unit = (z / z.std(axis=1, keepdims=True)).astype(np.float32)
        moments = (unit * e.astype(np.float32)) @ unit.T
        kept = np.sort(np.argsort(-np.abs(moments).max(axis=1))[:MOST_COLUMNS])
    variances, axes = np.linalg.eigh(z[kept] @ z[kept].T / z.shape[1])
    varies = variances > 1e-8
    whitening = (axes[:, varies] / np.sqrt(variances[varies])).T / reach[kept].T
    centre = (middle + mean * reach)[kept, 0]
    return Direction(tuple(columns[it] for it in usable[kept]), centre, whitening, np.zeros(0))


def _random_starts(dimensions: int, count: int) -> Floats:
    random = np.random.default_rng(_STREAM)
    w = random.normal(size=(count, dimensions))
    fastest = np.clip(2 * FREQUENCIES[-1] / dimensions, FREQUENCIES[1], FREQUENCIES[-1])
    lengths = random.uniform(FREQUENCIES[0], fastest, count)
    return np.asarray(w * (lengths / np.linalg.norm(w, axis=1))[:, None])


def _principal(z: Floats, fitted: Floats, e: Floats) -> Floats:
    """Frequencies along the principal Hessian directions (Li 1992) of the fit and of the arm."""
    starts = []
    for response in (fitted, fitted + e):
        values, axes = np.linalg.eigh((z * response) @ z.T)
        starts += [it * axes.T[np.argsort(-np.abs(values))[:2]] for it in FREQUENCIES[1:]]
    return np.vstack(starts)


def _maximized(z: Floats, e: Floats, w: Floats, slowest: float) -> tuple[Floats, Floats]:
    """From frequencies of shape (starts, dimensions), those at local maxima of Q, and Q there.

    For a normal z, log Q falls as -|w|^2 across the peak, so half its gradient is a Newton step.
    The worse starts are dropped as it goes.
    """
    z32 = z.astype(np.float32)
    moments = (np.vstack([np.ones(len(e)), z32]) * e).astype(np.float32).T
    for step in range(_STEPS + 1):
        phase = w.astype(np.float32) @ z32
        cosine, sine = np.cos(phase) @ moments, np.sin(phase) @ moments
        q = (cosine[:, 0] ** 2 + sine[:, 0] ** 2).astype(np.float64)
        if step == _STEPS:
            break
        move = (sine[:, :1] * cosine[:, 1:] - cosine[:, :1] * sine[:, 1:]) / (q[:, None] + 1e-9)
        w = w + move / np.maximum(np.linalg.norm(move, axis=1, keepdims=True), 1)
        length = np.linalg.norm(w, axis=1, keepdims=True)
        w *= length.clip(slowest, FREQUENCIES[-1]) / length
        if step:
            w = w[np.argsort(-q)[: max(2 * len(w) // 3, 4)]]
    return w, q


def sharpened(direction: Direction, cases: Cases, at_risk: Floats, treated: Floats) -> Direction:
    """The nearby direction in which one slab lacks the most people.

    Maximizes sum (expected - 2 treated) s((u - a) / t) s((b - u) / t) over the index u and the
    edges a and b, with s the logistic function, for ever sharper edges t. `expected` is a linear
    probability model, since a learner that has taken up patches of the slab would skew it.
    """
    z = direction.whitened(cases)
    design = np.vstack([np.ones(len(cases)), z.clip(-_FAR, _FAR)])
    linear = np.linalg.lstsq((design * at_risk) @ design.T, design @ treated)[0] @ design
    expected = at_risk * linear.clip(0, 1)
    u, deficit = direction.normal @ z, expected - _SHARP_SHORTFALL * treated
    order = np.argsort(u)
    cumulative = np.cumsum((expected - _ROUGH_SHORTFALL * treated)[order])
    rise = cumulative - np.minimum.accumulate(cumulative)
    stop = int(rise.argmax())
    start = int(cumulative[: stop + 1].argmin())
    if rise[stop] < 3 * np.sqrt(expected[order[start : stop + 1]].sum() + 1):
        return direction
    from scipy.optimize import minimize

    def loss(point: Floats, z: Floats, deficit: Floats, t: float) -> tuple[float, Floats]:
        length = np.linalg.norm(point[:-2])
        normal, (a, b) = point[:-2] / length, point[-2:] * t
        u = normal @ z
        above, below = logistic((u - a) / t), logistic((b - u) / t)
        inside = deficit * above * below
        turn = z @ (inside * (below - above)) / t
        edges = [-(inside @ (1 - above)), inside @ (1 - below)]
        return -inside.sum(), -np.append((turn - normal * (normal @ turn)) / length, edges)

    point = np.append(direction.normal, u[order[[start, stop]]])
    width = min(max(point[-1] - point[-2], 1e-3), 1.0)
    with one_thread():
        for t in width * np.array(_EDGE_WIDTHS):
            u = point[:-2] @ z
            near = (u > point[-2] - width - 8 * t) & (u < point[-1] + width + 8 * t)
            arguments = (z[:, near], deficit[near], t)
            # In units of t, so that the first step does not leave the slab.
            best = minimize(loss, point / t, arguments, "L-BFGS-B", True, options={"maxfun": 40})
            point = best.x * t
            point[:-2] /= np.linalg.norm(point[:-2])
    return replace(direction, normal=point[:-2])
