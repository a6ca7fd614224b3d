"""The standard that a verdict is measured against, from the user's options."""

import math
from numbers import Real

from evenhand.errors import OptionError
from evenhand.schema.audit import ERRORS, Standard

TOLERANCE = 0.05
RATIO_TOLERANCE = 1.25
EXACT_TOLERANCE = 1e-9
FOUR_FIFTHS = 0.8
"""The least impact ratio under 29 CFR 1607.4(D). `RATIO_TOLERANCE` is its inverse."""


def choose_standard(
    *,
    error: str = "both",
    tolerance: float | None = None,
    ratio_tolerance: float | None = None,
    level: float = 0.95,
    exact: bool = False,
) -> Standard:
    """Check the options and fill in the defaults, which are stricter for an exact model."""
    errors = tuple(name for name in ERRORS if error in (name, name.replace("_", "-"), "both"))
    if not errors:
        raise OptionError(f"`error` is false_positive, false_negative or both, not {error!r}.")
    if tolerance is None:
        tolerance = EXACT_TOLERANCE if exact and ratio_tolerance is None else TOLERANCE
    if ratio_tolerance is None:
        ratio_tolerance = math.inf if exact else RATIO_TOLERANCE
    if not (isinstance(tolerance, Real) and 0 <= tolerance < 1):
        raise OptionError(f"`tolerance` is a difference below 1, such as 0.05, not {tolerance!r}.")
    if not (isinstance(ratio_tolerance, Real) and ratio_tolerance > 1):
        raise OptionError(
            f"`ratio_tolerance` is a ratio above 1, not {ratio_tolerance!r}. "
            "The four-fifths rule is 1.25, and inf turns the ratio off."
        )
    if not (isinstance(level, Real) and 0.5 <= level <= 0.99999):
        raise OptionError(f"`level` lies between 0.5 and 0.99999, such as 0.95, not {level!r}.")
    ratio = float(ratio_tolerance) if math.isfinite(ratio_tolerance) else None
    # Rounding must not turn an exact tie into a violation.
    return Standard(max(float(tolerance), 1e-12), ratio, float(level), errors)
