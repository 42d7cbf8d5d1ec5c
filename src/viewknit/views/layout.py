"""The columns of one training table, and how a new table is brought into them."""

import warnings
from dataclasses import dataclass

import numpy as np
import pandas as pd
import scipy.sparse as sp

from viewknit.runtime import InputError, listed, saved
from viewknit.views.blocks import is_distributed, take_rows
from viewknit.views.frames import count_words, encode, level_codes
from viewknit.views.matrices import dense
from viewknit.views.parsing import as_text
from viewknit.views.profile import Profile
from viewknit.views.selection import largest
from viewknit.views.stand_ins import StandIns
from viewknit.views.table import Column, Matrix, Table

# New data is refused if the columns that it lacks held more of the signal than this.
MOST_LOST = 0.5
# In a sparse table, only this many lacking columns are marked as missing, the largest first. The
# others were nearly always 0, and stay so.
MARKED_COLUMNS = 1000
# With fewer values than this, a column of unseen levels is a few new samples and no new coding.
FEWEST_VALUES = 10


@saved
@dataclass(frozen=True)
class Layout:
    """`source` names the given view that this table was made from, by `encoding`."""

    source: str
    width: int
    columns: list[str] | None
    encoding: tuple[Column, ...]
    profile: Profile | None
    stand_ins: StandIns | None = None

    @property
    def holds_text(self) -> bool:
        return any(column.type == "text" for column in self.encoding)

    def encoded(self, frame: pd.DataFrame, name: str, ids: np.ndarray | None) -> Table:
        """A new frame's columns, read as the training frame's were."""
        used = {c.name: c for c in self.encoding if c.type != "ignore"}
        wanted = used.keys() | (() if self.holds_text else self.columns or ())
        frame = frame.loc[:, frame.columns.isin(wanted)]
        if lacking := [column for column in used if column not in frame.columns]:
            raise InputError(f"view {name!r} lacks the model's columns {listed(lacking)}")
        if self.holds_text:
            return count_words(frame.iloc[:, 0], self.encoding[0], ids)
        _name_unseen_levels(frame, [c for c in used.values() if c.levels], name)
        return encode(frame, tuple(used.values()), name, ids) or Table(frame.to_numpy(), ids, [])

    def arranged(self, table: Table, name: str, model: str) -> Matrix:
        """The table's values in the training columns: by name, or by position without names."""
        values, found, wanted = table.values, table.columns, self.columns
        if found is None or wanted is None or found == wanted:
            if values.shape[1] != self.width:
                raise InputError(
                    f"view {name!r}: X has {values.shape[1]} features, "
                    f"but {model} is expecting {self.width} features as input"
                )
            return values
        index = pd.Index(found)
        if len(repeated := index[index.duplicated() & index.isin(wanted)]):
            raise InputError(
                f"view {name!r} repeats the column names {listed(repeated.unique())}, "
                "so its columns must come in the order that the model was trained on"
            )
        first = np.flatnonzero(~index.duplicated())
        order = index[first].get_indexer(wanted)
        if (lacking := order < 0).any():
            self._allow_lacking(lacking, name)
            return self._with_gaps(values[:, first[order]], lacking)
        return values[:, first[order]]

    def _allow_lacking(self, lacking: np.ndarray, name: str) -> None:
        names = listed(np.array(self.columns, object)[lacking])
        if self.profile is None or self.profile.signal is None:
            raise InputError(f"view {name!r} lacks the model's columns {names}")
        lost = float(self.profile.signal[lacking].sum())
        fact = (
            f"view {name!r} lacks {lacking.sum():,} of the model's {self.width:,} columns "
            f"({lacking.mean():.0%}), which held {lost:.0%} of its signal: {names}"
        )
        if lost > MOST_LOST:
            raise InputError(f"{fact}. Train on the columns that both have")
        warnings.warn(f"{fact}. Its samples are placed by the rest", stacklevel=2)

    def _with_gaps(self, values: Matrix, lacking: np.ndarray) -> Matrix:
        values = values.astype(np.result_type(values.dtype, np.float32), copy=False)
        if is_distributed(values) and sp.issparse(values._meta):
            return values.rechunk({1: -1}).map_blocks(self._with_gaps, lacking, meta=values._meta)
        if not sp.issparse(values):
            return values * np.where(lacking, np.nan, 1).astype(values.dtype)
        levels = abs(self.profile.levels) * lacking  # type: ignore[union-attr, arg-type]
        marked = largest(levels, min(MARKED_COLUMNS, int(np.count_nonzero(levels))))
        gaps = sp.csr_array((np.full(len(marked), np.nan), (0 * marked, marked)), (1, self.width))
        kept = sp.csr_array(values) @ sp.diags_array((~lacking).astype(values.dtype))
        return (kept + gaps.astype(values.dtype)[np.zeros(values.shape[0], int)]).sorted_indices()


def as_frame(table: Table) -> pd.DataFrame:
    """A table of numbers as a frame, with each category's indicators as one column again."""
    frame = pd.DataFrame(dense(take_rows(table.values)), columns=table.columns)
    for column, levels in table.categories.items():
        marks = frame[[f"{column}={level}" for level in levels]].to_numpy() == 1
        frame[column] = np.where(marks.any(axis=1), np.array(levels)[marks.argmax(axis=1)], None)
    return frame


def _name_unseen_levels(frame: pd.DataFrame, columns: list[Column], name: str) -> None:
    """Unseen levels count as missing. A table that is mostly such is coded otherwise."""
    facts, lost = [], 0
    for column in columns:
        codes = level_codes(frame[column.name], column.levels)
        if (unseen := codes == -2).any():
            levels = listed(as_text(frame[column.name])[unseen].unique())
            facts.append(f"{levels} in column {column.name!r}, which had {listed(column.levels)}")
            lost += unseen.sum() >= FEWEST_VALUES and not (codes >= 0).any()
    fact = f"view {name!r} has levels that the model never saw: {'; '.join(facts)}"
    if lost > MOST_LOST * frame.shape[1]:
        raise InputError(f"{fact}. Spell them as in the training data")
    if facts:
        warnings.warn(f"{fact}. They count as missing", stacklevel=2)
