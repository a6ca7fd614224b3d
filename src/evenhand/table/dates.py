"""Dates as whole seconds since the start of 1970, by expressions that every engine can run.

A time with a time zone is taken in UTC, and one without as it is written.
"""

import narwhals as nw

from evenhand.condition import DATE, DAY, Condition, as_seconds

_MARCH_OF_YEAR_0_TO_1970 = 719_468  # Days.


def stored_seconds(stored: nw.Expr, engine: nw.Implementation, has_zone: bool) -> nw.Expr:
    """Of a column whose type is a date. Narwhals has no one way to ask every engine for this."""
    if engine.is_polars():
        milliseconds = stored.dt.timestamp("ms")
    elif engine.is_duckdb():
        milliseconds = stored.dt.total_milliseconds()
    elif has_zone:
        return stored.cast(nw.Float64).floor()
    else:
        return spelled_seconds(stored.cast(nw.String))
    return _whole(milliseconds.cast(nw.Float64), 1_000)


def spelled_seconds(text: nw.Expr) -> nw.Expr:
    """Of text in ISO 8601, and null for any other text.

    The days are `days_from_civil` of Hinnant, "chrono-Compatible Low-Level Date Algorithms", whose
    years begin in March so that a leap day comes last.
    """
    iso = nw.when(text.str.contains(f"^{DATE}$")).then(text)
    month = _digits(iso, 5)
    is_early = (month <= 2).cast(nw.Float64)
    year = _digits(iso, 0, 4) - is_early
    leap_days = _whole(year, 4) - _whole(year, 100) + _whole(year, 400)
    day_of_year = _whole((month + is_early * 12 - 3) * 153 + 2, 5) + _digits(iso, 8) - 1
    days = year * 365 + leap_days + day_of_year - _MARCH_OF_YEAR_0_TO_1970
    time = iso.str.slice(11, 40)
    clock = _clock_seconds(time.str.replace_all("[^0-9:].*", ""))
    offset = _clock_seconds(time.str.replace_all("^[^+-]*", ""))
    is_west = time.str.contains("-", literal=True).cast(nw.Float64)
    return days * DAY + clock + offset * (is_west * 2 - 1)


def day_cut(condition: Condition) -> float:
    """The days since 1970 at which a threshold splits whole seconds, half a second from any.

    A date without a time stands for its whole day: noon on the 31st is `<= 2020-01-31`.
    """
    (date,) = condition.values
    span = DAY if len(date) == len("2020-01-31") else 1
    after = span if condition.operator in (">", "<=") else 0
    return ((as_seconds(date) or 0) + after - 0.5) / DAY


def _clock_seconds(clock: nw.Expr) -> nw.Expr:
    """Of hours, minutes and seconds, any of which may be left off from the right."""
    digits = nw.concat_str(clock.str.replace_all("[^0-9]", ""), nw.lit("000000"))
    return _digits(digits, 0) * 3_600 + _digits(digits, 2) * 60 + _digits(digits, 4)


def _digits(text: nw.Expr, start: int, length: int = 2) -> nw.Expr:
    return text.str.slice(start, length).cast(nw.Float64)


def _whole(integer: nw.Expr, divisor: int) -> nw.Expr:
    """Floor division. The half keeps a rounding error from crossing a whole number."""
    return ((integer + 0.5) / divisor).floor().cast(nw.Float64)
