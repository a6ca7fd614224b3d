"""Forward selection of the smooth learner's terms, by score tests on its residuals.

Candidates are screened by the marginal statistic (sum f s)^2 / sum f^2 h, for a function f, scores
s and curvatures h. The best are then tested given the model, against 2 log(number of candidates):
the risk inflation criterion of Foster and George (1994).
"""

from collections.abc import Iterator, Mapping, Sequence
from functools import reduce
from heapq import nlargest
from math import comb

import numpy as np

from evenhand.arrays import Floats, Ints, totals
from evenhand.learners.basis import Basis, Shapes
from evenhand.learners.smooth.penalized import Design, PenalizedLogistic

Term = tuple[tuple[str, Shapes], ...]
"""A product of shapes of different columns. Only a term of one column has several shapes."""

_TRIED_A_ROUND = 16
_MOST_PARENTS = 12
_COLUMNS_IN_TRIPLES = 24
"""These three bound the cost of the search."""
_CURVE_WORTH_TRYING = 4.0
"""Among few columns. Lenient, since a needless curve is shrunk away by its own penalty."""
_CUTS_TO_A_COLUMN = 30
"""The number of independent tests that the best of a column's cut-offs is counted as."""
_LEAST_SIDE = 0.02
"""Of the information. A cut-off in a thinner tail would give the next person a wild weight."""


def design(term: Term, bins: Mapping[str, Ints]) -> Design:
    """The term's values, shape (its functions, cases)."""
    return reduce(np.multiply, (shapes.take(bins[key], axis=1) for key, shapes in term))


class TermSearch:
    """Proposes terms in the columns of `bases` for a fit that the caller keeps up to date."""

    def __init__(
        self, bases: Mapping[str, Basis], bins: Mapping[str, Ints], fit: PenalizedLogistic
    ) -> None:
        self.bases, self.bins, self.fit = bases, bins, fit
        self.straight = [key for key, basis in bases.items() if len(basis.curves)]
        self.ordered = tuple(self.straight)
        self.factors: list[Term] = []
        """What products are made of."""
        self.values: Design = np.empty((0, len(fit.score)), np.float32)
        self.parents: list[Term] = []
        """The factors that have proved to interact, within which a cut-off is sought."""
        self.has_cut = False
        self.taken: set[frozenset[tuple[str, int]]] = set()
        self._add_factors(
            [((key, row[None]),) for key, basis in bases.items() for row in basis.factors]
        )

    def further_terms(self) -> list[Term]:
        """Curves come before cut-offs, so that a bend is not taken for a staircase."""
        curves = self.curves()
        critical_value = 2 * np.log(max(len(self.factors) ** 2 / 2, 10))
        products = self._confirmed(self._products(critical_value / 2), critical_value)
        critical_value = 2 * np.log(
            _CUTS_TO_A_COLUMN * max(len(self.ordered), 1) * (len(self.parents) + 1)
        )
        cuts = [] if curves else self._confirmed(self._cuts(), critical_value + 3)
        self.has_cut |= bool(cuts)
        steps: list[Term] = [term[-1:] for term in cuts if len(term) > 1]
        if not (curves or products or cuts):
            products = self._confirmed(*self._triples())
        # What is left of a long product without one factor may go with another shape of it.
        parts = [t[:i] + t[i + 1 :] for t in products + cuts if len(t) > 2 for i in range(len(t))]
        self.taken.update(map(_identity, products + cuts + steps))
        self._add_factors(products + cuts + steps + parts)
        singles: list[Term] = [(factor,) for term in products for factor in term]
        parents = {_identity(term): term for term in cuts + steps + parts + singles + self.parents}
        self.parents = list(parents.values())[:_MOST_PARENTS]
        return curves + products + cuts + steps

    def _add_factors(self, terms: list[Term]) -> None:
        known = set(map(_identity, self.factors))
        if new := list({_identity(t): t for t in terms if _identity(t) not in known}.values()):
            self.factors += new
            self.values = np.concatenate([self.values, *(design(it, self.bins) for it in new)])

    def _confirmed(self, proposed: list[Term], critical_value: float) -> list[Term]:
        if not proposed:
            return []
        candidates = np.concatenate([design(term, self.bins) for term in proposed])
        return [proposed[index] for index in self.fit.select(candidates, critical_value)]

    def _by_bin(self, keys: Sequence[str], parent: Term = ()) -> Iterator[tuple[Floats, Floats]]:
        """The score and the information that each column's bins hold for a multiple of `parent`."""
        values = design(parent, self.bins)[0].astype(np.float64) if parent else np.float64(1)
        score, information = self.fit.score * values, self.fit.curvature * values**2
        for key in keys:
            bins, count = self.bins[key], self.bases[key].size
            yield totals(bins, score, count), totals(bins, information, count)

    def curves(self) -> list[Term]:
        """For the columns that are still straight, and should not be."""
        keys, found = list(self.straight), list[Term]()
        critical_value = max(_CURVE_WORTH_TRYING, 2 * np.log(len(self.bins)))
        for key, (score, information) in zip(keys, self._by_bin(keys), strict=True):
            if curve_statistic(self.bases[key], score, information) > critical_value:
                curves = self.bases[key].curves
                self.straight.remove(key)
                # Faster waves start smaller, so that one penalty on them all favours smooth curves.
                speed = np.arange(1, len(curves) + 1, dtype=np.float32)[:, None]
                found.append(((key, curves / speed),))
        return found

    def _products(self, least: float) -> list[Term]:
        statistics = _pair_statistics(self.values, self.fit.score, self.fit.curvature).ravel()
        promising = np.flatnonzero(statistics > least)
        found: dict[frozenset[tuple[str, int]], Term] = {}
        for place in promising[np.argsort(-statistics[promising])].tolist():
            first, second = divmod(place, len(self.factors))
            term = self.factors[first] + self.factors[second]
            if len({key for key, _ in term}) == len(term) and _identity(term) not in self.taken:
                found[_identity(term)] = term
            if len(found) == _TRIED_A_ROUND:
                break
        return list(found.values())

    def _triples(self) -> tuple[list[Term], float]:
        """Three columns can matter together though no two do. With the test that they must pass."""
        first = {
            term[0][0]: place
            for place, term in reversed([*enumerate(self.factors)])
            if len(term) == 1
        }
        places = sorted(first.values())[:_COLUMNS_IN_TRIPLES]
        critical_value = 2 * np.log(max(comb(len(places), 3), 100))
        values, found = self.values[places], []
        for one, row in enumerate(values[:-2]):
            rest = values[one + 1 :]
            statistics = _pair_statistics(rest, self.fit.score * row, self.fit.curvature * row**2)
            found += [
                (statistics[two, three], (one, one + 1 + two, one + 1 + three))
                for two, three in np.argwhere(statistics > critical_value / 2).tolist()
            ]
        best = (triple for _, triple in nlargest(_TRIED_A_ROUND, found))
        terms = (tuple(self.factors[places[index]][0] for index in triple) for triple in best)
        return [term for term in terms if _identity(term) not in self.taken], critical_value

    def _cuts(self) -> list[Term]:
        """Each column's likeliest cut-off, alone and within each parent."""
        found: list[tuple[float, Term]] = []
        for parent in [(), *self.parents]:
            keys = [key for key in self.ordered if key not in dict(parent)]
            for key, by_bin in zip(keys, self._by_bin(keys, parent), strict=True):
                statistic, step = _best_step(*by_bin)
                found.append((statistic, (*parent, (key, step))))
        found.sort(key=lambda item: -item[0])
        return [term for _, term in found[:_TRIED_A_ROUND]]


def curve_statistic(basis: Basis, score: Floats, information: Floats) -> float:
    """The order selection test of Eubank and Hart (1992): max over k of sum_(j <= k) z_j^2 - 2.

    z_j is the score statistic of the j-th curve. The arguments have shape (bins,).
    """
    statistics = (basis.curves @ score) ** 2 / (basis.curves**2 @ information + 1e-9)
    return float((np.cumsum(statistics - 2) + 2).max(initial=0))


def _pair_statistics(values: Design, score: Design, curvature: Design) -> Design:
    """Above the diagonal, a rough score test of each product of two rows."""
    squares = values**2 * np.sqrt(curvature)
    statistics: Design = ((values * score) @ values.T) ** 2 / (squares @ squares.T + 1)
    return np.triu(statistics, 1)


def _best_step(score: Floats, information: Floats) -> tuple[float, Shapes]:
    """The step with the largest (U_left - q U)^2 / (I_left (1 - q) + 1), where q = I_left / I.

    Arguments have shape (bins,). The last bin, which holds the blanks, is on neither side.
    """
    score, information = np.cumsum(score[:-1]), np.cumsum(information[:-1])
    share = information / max(information[-1], 1e-12)
    statistics = (score - share * score[-1]) ** 2 / (information * (1 - share) + 1)
    statistics *= np.minimum(share, 1 - share) > _LEAST_SIDE
    cut = int(np.argmax(statistics))
    step = np.append(2 * (share[cut] - (np.arange(len(score)) <= cut)), 0)
    return float(statistics[cut]), step[None].astype(np.float32)


def _identity(term: Term) -> frozenset[tuple[str, int]]:
    return frozenset((key, id(shapes)) for key, shapes in term)
