"""Reading the text in a column's cells as numbers, dates or levels."""

import re
import warnings

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

_QUANTITY = re.compile(
    r"(?P<bound>[<>≤≥]?)=?\s*(?P<sign>-?)(?P<currency>[$€£¥]?)\s*"
    r"(?P<number>[-+]?(?:\d{1,3}(?:,\d{3})+|\d+|(?=\.\d))(?:\.\d*)?(?:[eE][-+]?\d+)?)"
    r"\s*(?P<unit>(?:[^\W\d]|[%°$€£])[^\d]*[23]?)?"
)
_BELOW = re.compile(r"<\s*[a-z]+|b[dq]l|bl[dq]|bl?lo[dq]|below .*|not detected|undetect\w+", re.I)
_ABOVE = re.compile(r">\s*[a-z]+|au?loq|above .*", re.I)
_DURATION = re.compile(r"(\d+(\.\d+)?\s*(d|days?|h|hrs?|hours?|m|min(ute)?s?|s|sec(ond)?s?)\s*)+")
_CLOCK = re.compile(r"\d+:\d\d(:\d\d(\.\d+)?)?")
# The `form` of a column of durations, which are held in seconds.
DURATION = "duration"


def spelled(value: object) -> str:
    """The number 1.0 is "1": whole numbers turn into floats beside a gap, and in a spreadsheet."""
    return f"{value:.0f}" if isinstance(value, float) and value.is_integer() else str(value)


def as_text(column: pd.Series) -> pd.Series:
    """The cells `spelled`, without outer spaces, or None."""
    codes, values = pd.factorize(column)
    return pd.Series(np.array([*(spelled(v).strip() or None for v in values), None], object)[codes])


def level_key(text: str) -> str:
    """What is left of a level without case and spacing."""
    return re.sub(r"[\s_]+", "", text).casefold()


def quantities(texts: pd.Series) -> pd.DataFrame:
    """Each text's `number` and `unit`. A value beyond a limit that is not given is ±∞.

    A value below a given limit counts as half of it.
    """
    parts = texts.str.extract(f"^(?:{_QUANTITY.pattern})$")
    numbers = pd.to_numeric(parts["number"].str.replace(",", ""), errors="coerce").astype(float)
    numbers *= np.where(parts["sign"] == "-", -1, 1)
    numbers *= np.where(parts["bound"].isin(["<", "≤"]) & (numbers > 0), 0.5, 1)
    numbers[texts.str.fullmatch(_BELOW)] = -np.inf
    numbers[texts.str.fullmatch(_ABOVE)] = np.inf
    units = parts["currency"].fillna("") + parts["unit"].fillna("").str.strip()
    return pd.DataFrame({"number": numbers, "unit": units})


def seconds(texts: pd.Series) -> pd.Series:
    """Durations such as "1h 30min" or "1:30:00", and NaN for anything else."""
    texts = texts.str.lower().str.replace(r"(min|hr|sec)s\b", r"\1", regex=True)
    clock = texts.str.fullmatch(_CLOCK)
    texts = texts.mask(clock & (texts.str.count(":") == 1), texts + ":00")
    held = texts.where(clock | texts.str.fullmatch(_DURATION))
    return pd.to_timedelta(held, errors="coerce").dt.total_seconds()


def days(column: pd.Series, form: str = "") -> pd.Series:
    """Days since 1970 for dates, or texts in this `form`; NaN for anything else."""
    times = pd.to_datetime(column, format=form or None, errors="coerce", utc=True)
    return (times.dt.tz_localize(None).dt.as_unit("ms") - pd.Timestamp(0)) / pd.Timedelta(days=1)


def date_format(texts: pd.Series) -> str | None:
    """The format that fits most of these texts, if that is over half. Month first wins a tie."""
    sample = texts.iloc[:: max(1, len(texts) // 1000)]
    with warnings.catch_warnings():
        # pandas warns when a text can be read in only one order.
        warnings.simplefilter("ignore", UserWarning)
        guessed = [guess_datetime_format(t, first) for first in (False, True) for t in sample[:5]]
    forms = [f for f in dict.fromkeys(guessed) if f and not re.fullmatch("%Y(.?%d.*)?", f)]
    forms = ["ISO8601" if form.startswith("%Y-%m") else form for form in forms]
    fits = [days(sample, form).notna().mean() for form in forms]
    return forms[int(np.argmax(fits))] if fits and max(fits) > 0.5 else None
