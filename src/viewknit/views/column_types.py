"""Choosing the type of each column of a frame: by its dtype and name, and else by its cells."""

from dataclasses import replace
from functools import lru_cache

import numpy as np
import pandas as pd

from viewknit.views.kinds.declared import is_tag_column, words_of
from viewknit.views.parsing import DURATION, as_text, date_format, quantities, seconds
from viewknit.views.table import Column

COLUMN_TYPES = ("number", "amount", "ordered", "category", "date", "text", "ignore")
# With this many levels or fewer, text is a category even if few of them repeat.
FEW_LEVELS = 20
# Fewer numbers than this can be all different, or in a row, by chance.
FEWEST_RECORDS, FEWEST_IN_A_ROW = 20, 50
# Text has at least this many words a cell, and a sentence this many.
TEXT_WORDS, SENTENCE_WORDS = 3, 6
# So many of the commonest words are kept, as up to twice so many evenly spaced texts show them.
VOCABULARY, VOCABULARY_TEXTS = 20_000, 100_000

_RECORD_WORDS = {
    *("id", "mrn", "no", "nr", "num", "number", "index", "idx", "key", "unnamed", "serial"),
    *("record", "row", "patient", "subject", "sample", "customer", "user", "account", "phone"),
}
# A run of these is a time series.
_TIME_WORDS = {"year", "month", "week", "day", "hour", "time", "age"}
_CODE_WORDS = {"zip", "zipcode", "postcode", "postal", "plz", "fips"}
# In "number of visits" and "n_sample", the number is a count.
_NOT_A_COUNT = {"of", "n", "count", "total"}


@lru_cache(maxsize=4096)
def _named_as(name: str) -> str | None:
    """Whether the name is that of a "record" number, a "code" or a "date"."""
    words = words_of(name)
    # Names with digits, such as ID2 and ZIP4, are genes and features.
    if not words or (name[-1].isdigit() and words != ["unnamed"]) or _NOT_A_COUNT & set(words):
        return None
    if _CODE_WORDS & set(words) or (words[-1] == "code" and len(words) > 1):
        return "code"
    return "record" if words[-1] in _RECORD_WORDS else "date" if "date" in words else None


def is_plain(name: str) -> bool:
    """Whether nothing in a name suggests that the column's numbers are no measurements."""
    return not is_tag_column(name) and _named_as(name) is None


def choose_column(name: str, cells: pd.Series, given: str | None = None) -> Column | None:
    """How to read a column, as the `given` type if any; None for plain numbers."""
    if given:
        return _learn(Column(name, given, "declared"), cells)
    if not cells.notna().any():
        return None
    if isinstance(cells.dtype, pd.CategoricalDtype):
        kind = "ordered" if cells.dtype.ordered else "category"
        return _learn(Column(name, kind, "its dtype"), cells)
    if cells.dtype.kind in "Mm":
        return _learn(
            Column(name, "date" if cells.dtype.kind == "M" else "number", "its dtype"), cells
        )
    column = _by_numbers(name, cells) if cells.dtype.kind in "biuf" else _by_text(name, cells)
    return column and _learn(column, cells)


def _by_numbers(name: str, cells: pd.Series) -> Column | None:
    if is_tag_column(name):
        return Column(name, "ignore", "a multiplexing tag")
    # The first few cells of a measurement already rule it out.
    for some in (cells.iloc[:FEWEST_IN_A_ROW], cells):
        values = some.dropna().to_numpy(float)
        if cells.dtype.kind == "b" or not np.isfinite(values).all() or (values % 1).any():
            return None
    named = _named_as(name)
    if named == "code" and values.min() >= 0:
        return _category(name, cells, "a code, by its name")
    if named == "date" and date_format(as_text(cells).dropna()):
        return Column(name, "date", "its name")
    in_a_row = np.ptp(values) + 1 == len(values) >= FEWEST_IN_A_ROW
    if named == "record" and len(values) >= FEWEST_RECORDS:
        if len(np.unique(values)) == len(values):
            return Column(name, "ignore", "record numbers: all different, and named so")
        if words_of(name)[-1] == "id":
            return _category(name, cells, "a code, by its name")
    if in_a_row and not _TIME_WORDS & set(words_of(name)) and len(np.unique(values)) == len(values):
        return Column(name, "ignore", "record numbers: each of a run, once")
    return None


def _category(name: str, cells: pd.Series, reason: str) -> Column:
    sizes = cells.value_counts()
    if len(sizes) > FEW_LEVELS and (sizes == 1).sum() > sizes.sum() / 2:
        return Column(name, "ignore", "names or codes, most of which occur once")
    return Column(name, "category", reason)


def _by_text(name: str, cells: pd.Series) -> Column | None:
    sizes = as_text(cells).value_counts(sort=False)
    texts = pd.Series(sizes.index, dtype=object)
    if not len(texts):
        return None
    digits = texts.str.contains(r"\d").to_numpy()
    padded = digits.all() and texts.str.fullmatch(r"\d+").all() and texts.str.match(r"0\d").any()
    if padded or _named_as(name) == "code":
        return _category(name, cells, "a code")
    # Numbers and dates need digits, and looking for them in sentences is slow.
    if (free := _free_text(name, texts, sizes.sum())) and sizes[digits].sum() < sizes.sum() / 2:
        return free
    if (plain := pd.to_numeric(texts, errors="coerce")).notna().all():
        return _by_numbers(name, pd.Series(plain.to_numpy().repeat(sizes)))
    if not plain.notna().any() and date_format(texts):
        return Column(name, "date", "text in the form of a date")
    found = quantities(texts)
    read = found["number"].notna()
    units = found["unit"][np.isfinite(found["number"])]
    # In "1, 2, 3A" and "2b, 3a" the letters are part of a code, and no unit.
    if read.all() and units.nunique() <= 1 and len(units):
        return Column(name, "number", "numbers with a unit or a limit")
    if seconds(texts).notna().all():
        return Column(name, "number", "durations", form=DURATION)
    coded = len(texts) <= FEW_LEVELS and texts[plain.isna()].str.contains(r"\d").all()
    spaced = texts[read].str.contains(r"\d\s+\D|^[<>$€£]|%$")
    if not coded and sizes[(plain.notna() | spaced).to_numpy()].sum() >= sizes.sum() / 2:
        return Column(name, "number", "mostly numbers")
    return free or _category(name, cells, "text that repeats")


def _free_text(name: str, texts: pd.Series, n_cells: int) -> Column | None:
    words = texts.iloc[:1000].str.count(r"[^\s,;|]+").mean()
    varied = len(texts) > max(FEW_LEVELS, n_cells / 10) and words >= TEXT_WORDS
    if varied or (words >= SENTENCE_WORDS and len(texts) > n_cells / 2):
        return Column(name, "text", "many different texts of several words")
    return None


def _learn(column: Column, cells: pd.Series) -> Column:
    """`column`, with the levels, form and limits that these cells have."""
    if column.type == "ignore" or cells.dtype.kind in "Mm":
        return replace(column, form=DURATION * (cells.dtype.kind == "m"))
    if column.type in ("number", "amount") and (cells.dtype.kind in "biuf" or column.form):
        return column
    if column.type == "text":
        cells = cells.dropna()
        cells = cells.iloc[:: max(1, len(cells) // VOCABULARY_TEXTS)]
        return replace(column, levels=_vocabulary(as_text(cells).dropna()))
    texts = pd.Series(as_text(cells).dropna().unique(), dtype=object)
    if column.type == "date":
        return replace(column, form=date_format(texts) or "ISO8601")
    if column.type == "ordered" and isinstance(cells.dtype, pd.CategoricalDtype):
        return replace(column, levels=as_text(pd.Series(cells.cat.categories)).dropna().tolist())
    found = quantities(texts)
    if column.type in ("category", "ordered"):
        by_size = column.type == "ordered" and found["number"].notna().all()
        return replace(
            column, levels=[*texts[found["number"].argsort()]] if by_size else sorted(texts)
        )
    found = found[np.isfinite(found["number"])]
    numbers, units = found["number"], found["unit"][found["unit"] != ""].mode()
    least = numbers[numbers > 0].min() / 2 if (numbers > 0).any() else 0
    most = numbers.max() if len(numbers) else 0
    return replace(
        column, form=units[0] if len(units) else "", least=float(least), most=float(most)
    )


def _vocabulary(texts: pd.Series) -> list[str]:
    """The commonest words, of those that two or more texts use."""
    from sklearn.feature_extraction.text import CountVectorizer

    try:
        vectorizer = CountVectorizer(min_df=2, max_features=VOCABULARY).fit(texts)
    except ValueError:  # no word is used twice
        return []
    return vectorizer.get_feature_names_out().tolist()
