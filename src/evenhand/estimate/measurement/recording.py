"""An outcome that is recorded wrongly, or only for some: what is assumed, and what follows.

Let L be the law of the record R (innocent, guilty or blank) and the decision C among comparable
people of one group, and I the indicators of one person's own R and C. An assumption is a map
T = F(L) to the law of the true outcome Y and C. F is homogeneous of degree 1, so

    J = F(L) + F'(L) (I - L) = F'(L) I

is a stand-in for 1[Y=y, C=c], and carries the error of the fitted L into the scores.

    misrecording    U_1 = (L_1 - (1 - sp) (L_0 + L_1)) / (se + sp - 1)      (Rogan and Gladen 1978)
    the unverified  T_1 = U_1 + L_blank t,   t = k mu / (1 - mu + k mu)   (Scharfstein et al. 1999)

with mu the share of U that is guilty. Through mu, a verified person stands in for unverified people
with another decision, which is why the stand-in must be for Y and C together.

Arrays have the shape (groups or 1, outcomes, decisions, cases); blank is the third outcome.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np

from evenhand.arrays import Floats, divide
from evenhand.schema.audit import Interval

BLANK = 2
ANY_ODDS = (0.0, np.inf)
_INSIDE = (0.25, 0.5, 0.75)


@dataclass(frozen=True, eq=False)
class Verification:
    """Which verified people are comparable to an unverified one."""

    across_decisions: bool
    """Those of either decision, where one is never verified. Otherwise those of the same."""
    threshold: Floats | float
    """The share verified at or below which nobody is comparable, shape (groups, 1 or 2, 1)."""

    def pooled(self, by_decision: Floats) -> Floats:
        return by_decision.sum(axis=-2, keepdims=True) if self.across_decisions else by_decision


@dataclass(frozen=True, eq=False)
class Recording:
    """One value for everything that is assumed."""

    accuracy: Floats
    """P(R=y | Y=y): the specificity and then the sensitivity, shape (2, groups)."""
    odds: Interval = ANY_ODDS
    high_after: int = 0
    """The decision after which k is at the high end of `odds`. After the other it is at the low."""

    def restore(
        self, law: Floats, own: Floats, verification: Verification | None
    ) -> tuple[Floats, Floats]:
        """T from L, and J from I. `verification` is None where nothing is blank."""
        true, stand_in = self._unmixed(law), self._unmixed(own)
        if verification is None:
            return true, stand_in
        peers, own_peers = verification.pooled(true), verification.pooled(stand_in)
        verified, blank = peers.sum(axis=1), law[:, BLANK]
        comparable = verified > verification.threshold * (verified + verification.pooled(blank))
        mu = divide(peers[:, 1], verified, otherwise=0.0).clip(0, 1)
        guilty, slope = self._tilted(mu * np.ones_like(blank))
        # Without comparable people, the unverified are all guilty or all innocent.
        guilty = np.where(comparable, guilty, np.c_[:2] == self.high_after)
        residual = own_peers[:, 1] - mu * own_peers.sum(axis=1)
        correction = blank * slope * divide(comparable * residual, verified, otherwise=0.0)
        shares = np.stack([1 - guilty, guilty], axis=1)
        stand_in = stand_in + own[:, BLANK:] * shares + np.stack([-correction, correction], axis=1)
        return true + law[:, BLANK:] * shares, stand_in

    def _unmixed(self, recorded: Floats) -> Floats:
        specificity, sensitivity = self.accuracy[..., None, None]
        verified = recorded[:, 0] + recorded[:, 1]
        guilty = (recorded[:, 1] - (1 - specificity) * verified) / (sensitivity + specificity - 1)
        return np.stack([verified - guilty, guilty], axis=1)

    def _tilted(self, mu: Floats) -> Floats:
        """t, and dt / dmu = k / (1 - mu + k mu)^2, for mu of shape (groups, decisions, cases)."""
        tilted = np.zeros((2, *mu.shape))
        for decision in (0, 1):
            k, own = self.odds[decision == self.high_after], mu[:, decision]
            if np.isinf(k):
                tilted[0, :, decision] = 1
            elif k:
                scale = 1 - own + k * own
                tilted[:, :, decision] = k * own / scale, k / scale**2
        return tilted


@dataclass(frozen=True, eq=False)
class Assumed:
    """The ranges that a user assumes. Each group may lie anywhere in its own."""

    accuracy: Floats
    """The low and high ends of `Recording.accuracy`, shape (2, 2, groups)."""
    odds: Interval | None = None
    """None to weight for blanks as usual, and assume nothing where that fails."""

    @staticmethod
    def exact(groups: int) -> "Assumed":
        return Assumed(np.ones((2, 2, groups)))

    @property
    def is_range(self) -> bool:
        return bool(np.ptp(self.accuracy, axis=0).any() or (self.odds and np.ptp(self.odds) > 0))

    def recordings(self, blanks: bool) -> list[Recording]:
        """Those among which each risk is at its least and its greatest.

        In every cell a risk rises with k after one decision and falls with k after the other, so
        two recordings bound it, however k varies among people. Blanks apart, the innocent's risk
        turns on the sensitivity alone and the guilty's on the specificity. That is monotone in each
        cell but not in their sum, so values inside the range are tried too.
        """
        low, high = self.accuracy
        places = [(0.0, 0.0), (1.0, 1.0), *zip(_INSIDE, _INSIDE, strict=True)]
        places += [(0.0, 1.0), (1.0, 0.0)] * blanks
        accuracies = np.unique([low + np.c_[list(it)] * (high - low) for it in places], axis=0)
        return [
            Recording(accuracy, self.odds or ANY_ODDS, high_after)
            for accuracy, high_after in product(accuracies, range(1 + blanks))
        ]
