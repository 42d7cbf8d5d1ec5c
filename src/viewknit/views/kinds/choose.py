"""The one place that picks a table's kind: by what is declared, and else by its values."""

from typing import NamedTuple

import numpy as np

from viewknit.views.kinds.catalog import CATALOG
from viewknit.views.kinds.evidence import LARGEST_LOG, TIED, Evidence
from viewknit.views.matrices import WIDE, is_mostly_zero
from viewknit.views.scaling.curves import Arcsinh
from viewknit.views.scaling.spreads import unit_spreads

# With fewer columns than a panel, a row's total is a measurement and not a depth. From an assay's
# number on, the columns are taken to be of one sort. No antibody panel is wider than the last.
PANEL, ASSAY, WIDEST_PANEL = 8, 50, 400
# Images and histograms have at least this many bins, and a genome this many peaks.
BINS, PEAKS = 20, 10_000
# Columns whose spreads or means differ by more than this are in other units, or of other orders.
UNIT_RATIO = 10
# Totals that vary by more than this share were left as they came.
FREE_TOTAL = 0.1
# The greatest value over the median: counts have a tail, and amounts span orders of magnitude.
TAIL, ORDERS_APART = 4, 50
# The most of a table that documents, chromatin and single cells fill, and the least that panels do.
TEXT_FILL, PEAK_FILL, SINGLE_CELL_FILL, PANEL_FILL = 0.1, 0.3, 0.7, 0.6
# Variance grows as a power of the mean: 0 for logarithms, 1 to 2 for counts and 2 for amounts.
LOG_POWER, COUNT_POWER, AMOUNT_POWER = 0.7, 0.9, 1.7
# Above this share of repeats in its rare columns, a sparse table holds words and not reads.
BURSTY = 0.12
# No word, not even "the", makes up this share of a text, and few documents have so many words.
COMMONEST_WORD, LONG_DOCUMENT = 0.125, 500
# Among reads, the commonest column has more than this many in every sample.
COMMONEST_READS = 1.5
# A site is open on two chromosomes, so a peak seldom counts more than this.
MOST_FRAGMENTS = 10
# Where a count can be 0 it can be 1, and an assay of counts always has some under the second.
SMALL_COUNT, LARGE_COUNT = 4, 100
# Coefficients of variation: depth alone gives every count the first, and markers have the second.
DEPTH_VARIATION, MARKER_VARIATION = 0.3, 0.7
# Counts at unequal depth correlate this well with their row's total.
BY_DEPTH = 0.4
# Methylation has columns whose mean is above this, and others below half of it.
HIGH_SHARE = 0.75
# Principal components come widest first: spread and position have this rank correlation.
RANKED = 0.8
# Columns of yes and no may have this share of other values.
MARKS_STRAY = 0.01
# What counts as nearly all columns, or cells.
NEARLY_ALL = 0.9


class Choice(NamedTuple):
    kind: str
    reason: str


def choose_kind(values: Evidence, declared: Choice | None = None) -> Choice:
    """A declared assay is believed; the values tell whether it is raw, logged or scaled."""
    if declared and (found := _as_declared(values, declared.kind)):
        stage = f", with {found.reason}" if found.reason else ""
        return Choice(found.kind, declared.reason + stage)
    if values.signed or not values.positive.nnz:
        return _signed(values)
    rules = (
        _marks,
        _beside_marks,
        _logged_abundances,
        _logs,
        _abundances,
        _peaks,
        _words,
        _reads,
        _shares,
    )
    return next(filter(None, (rule(values) for rule in rules)), None) or _non_negative(values)


def _as_declared(values: Evidence, kind: str) -> Choice | None:
    """None if the values belie the declaration."""
    if kind == "cytometry":
        raw = values.positive.nnz and values.top > LARGEST_LOG
        return Choice(kind, "") if raw else Choice("logged", "values that are already transformed")
    if CATALOG[kind].signed:
        return Choice(kind, "")
    if values.signed:
        one_unit = _signed(values).kind != "continuous"
        return Choice("normalised", "negative values") if one_unit else None
    if not values.positive.nnz:
        return None
    if kind == "shares":
        return Choice(kind, "") if values.top <= 100 else None
    if kind in ("words", "peaks", "intensities"):
        return Choice(kind, "")
    # A few measurements may be named after an assay, but have no depth to divide out.
    if values.width < (PANEL / 2 if values.whole else PANEL):
        return None
    if values.logged or (kind == "log_rna" and not values.whole):
        single_cell = kind in ("rna", "log_rna") and values.fill < SINGLE_CELL_FILL
        logged = Choice("log_rna" if single_cell else "logged", "values on a log scale")
        return _logged_abundances(values) or logged
    if kind == "abundances":
        return Choice(kind, "")
    if not values.unit or (kind == "protein" and not (values.whole and values.least < LARGE_COUNT)):
        return _abundances(values)
    if kind == "counts" and values.width > WIDE:
        return _peaks(values) or _words(values) or _reads(values) or Choice(kind, "")
    return Choice("rna" if kind == "log_rna" else kind, "")


def _marks(values: Evidence) -> Choice | None:
    if np.mean(values.positive.data != values.middle) > MARKS_STRAY:
        return None
    if values.width <= WIDE:
        return Choice("categories", "columns of yes and no")
    return _peaks(values) or Choice("words", "many columns of yes and no")


def _beside_marks(values: Evidence) -> Choice | None:
    """Measurements with dummies or flags, which would pass for the rare genes of an assay."""
    table = values.positive
    if values.width < ASSAY:
        return None
    numbers = np.bincount(table.indices, table.data != 1, values.width) > 0
    few = 0 < numbers.sum() < min(ASSAY, 2 * np.count_nonzero(values.seen[~numbers]))
    if few and np.median(values.seen[numbers]) > NEARLY_ALL:
        return Choice("continuous", "a few numbers beside columns of yes and no")
    return None


def _logged_abundances(values: Evidence) -> Choice | None:
    apart_from_zero = values.has_zeros and values.least > SMALL_COUNT and not values.tied
    if values.width >= ASSAY and values.logged and apart_from_zero:
        return Choice("abundances", "large logarithms, with no small values between them and 0")
    return None


def _logs(values: Evidence) -> Choice | None:
    if values.width < ASSAY or not values.logged:
        return None
    if values.fill < SINGLE_CELL_FILL:
        damped = values.ties > TIED or values.variance_power() < COUNT_POWER
        if damped and values.rises_with_detection:
            return Choice("log_rna", "sparse logarithms that are larger in commoner columns")
    elif values.variance_power() < LOG_POWER:
        return Choice("logged", "values of a logarithm's size, whose spread ignores their mean")
    return None


def _abundances(values: Evidence) -> Choice | None:
    """Amounts over orders of magnitude, in which no step of one count shows."""
    if values.width < ASSAY or values.top < ORDERS_APART * values.middle or values.tied:
        return None
    gapped = values.has_zeros and not values.rescaled_counts
    if values.least > (SMALL_COUNT if gapped else LARGE_COUNT):
        return Choice("abundances", "large amounts, with no small values between them and 0")
    counted = values.whole or (values.has_zeros and round(values.unit or 0) == 1)
    histogram = values.width <= WIDEST_PANEL and values.has_fixed_sum(1)
    if counted or histogram or values.variance_power(NEARLY_ALL) < AMOUNT_POWER:
        return None
    return Choice("abundances", "amounts over orders of magnitude, whose spread follows their mean")


def _peaks(values: Evidence) -> Choice | None:
    small = values.whole and values.high <= MOST_FRAGMENTS > 2 * values.means.max()
    if values.width <= WIDE or values.fill > PEAK_FILL or not small:
        return None
    if values.middle == 2 and np.mean(values.positive.data == 2) > np.mean(
        values.positive.data == 1
    ):
        return Choice("peaks", "small counts that come in pairs, as the two ends of a fragment do")
    # Documents that repeat any word repeat rare ones too.
    unlike_words = values.high > 1 and values.bursts < BURSTY / 3
    if values.width > PEAKS and (unlike_words or np.median(values.totals) >= LONG_DOCUMENT):
        return Choice("peaks", "very many columns of small counts")
    return None


def _is_uneven(values: Evidence) -> bool:
    """Reads have a few columns that every sample holds several times, and most others are rare."""
    least = max(COMMONEST_READS * (values.unit or np.inf), UNIT_RATIO * np.median(values.means))
    return bool(values.means.max() > least)


def _words(values: Evidence) -> Choice | None:
    if values.width <= WIDE or values.fill >= TEXT_FILL:
        return None
    wordy = values.bursts > BURSTY and values.means.max() < COMMONEST_WORD * values.means.sum()
    if wordy or not _is_uneven(values):
        return Choice("words", "many sparse columns, none of which is common")
    return None


def _reads(values: Evidence) -> Choice | None:
    width, free = values.width, values.total_spread > FREE_TOTAL
    # Reads, unlike pixels and histograms, have neither a ceiling nor a fixed total.
    open_ended = values.top > 2 * values.high or width < ASSAY or values.ties > TIED
    tailed = open_ended and values.top > TAIL * values.middle
    if width < PANEL or not (tailed and (free or width > WIDE) and values.unit):
        return None
    if width < ASSAY and np.quantile(values.variations, 1 - NEARLY_ALL) < DEPTH_VARIATION:
        return None
    panel = values.whole and width <= WIDEST_PANEL and values.fill >= PANEL_FILL
    if panel and free and values.top >= ORDERS_APART and values.dispersion > MARKER_VARIATION:
        return Choice("protein", "a dense panel of counts that vary far beyond their depth")
    if values.variance_power() < COUNT_POWER:
        return None
    uneven = width >= ASSAY and _is_uneven(values)
    if uneven and not panel:
        return Choice("rna", "many columns of counts, a few of them far commoner than the rest")
    if values.whole and free and (uneven or values.depth_share > BY_DEPTH):
        kind = "rna" if width > WIDEST_PANEL else "counts"
        return Choice(kind, "counts that follow the row's total")
    return None


def _shares(values: Evidence) -> Choice | None:
    if values.width <= WIDE or values.top > 1 or values.fill < SINGLE_CELL_FILL:
        return None
    low, high = np.quantile(values.means, [0.05, 0.95])
    if high > HIGH_SHARE > 2 * low:
        return Choice("shares", "many values between 0 and 1, with means towards both ends")
    return None


def _cytometry(values: Evidence) -> Choice | None:
    table = values.columns
    if not PANEL <= table.shape[1] <= 2 * ASSAY or table.max() < UNIT_RATIO * LARGEST_LOG:
        return None
    if np.mean(from_zero := table.min(axis=0) <= 0) <= 0.5 or values.whole:
        return None
    bent = Arcsinh.fit(table, np.zeros(table.shape[1], int)).cofactors > 0
    if np.mean(bent & from_zero) > 0.5:
        return Choice("cytometry", "channels that run from around 0 over orders of magnitude")
    return None


def _in_one_unit(spreads: np.ndarray) -> bool:
    low, middle, high = np.quantile(spreads, [0.1, 0.5, 0.9], method="nearest")
    return bool(high < UNIT_RATIO * low and spreads.max() < UNIT_RATIO * middle)


def _non_negative(values: Evidence) -> Choice:
    if is_mostly_zero(values.rows):
        return Choice("intensities", "sparse, non-negative values")
    if (table := values.columns).shape[1] < PANEL / 2:
        return Choice("continuous", "a few numbers")
    if values.has_fixed_sum(1):
        return Choice("intensities", "parts of a fixed total")
    if found := _cytometry(values):
        return found
    if values.fill > NEARLY_ALL and values.top > ORDERS_APART * values.middle:
        return Choice("continuous", "amounts over orders of magnitude")
    tops = table.max(axis=0)
    pixels = np.mean(table.min(axis=0) == 0) > 0.5 and tops.max() < UNIT_RATIO * np.median(tops)
    if table.shape[1] >= BINS and (pixels or _in_one_unit(unit_spreads(table))):
        return Choice("intensities", "many non-negative columns in one unit")
    return Choice("continuous", "numbers in units of their own")


def _signed(values: Evidence) -> Choice:
    if is_mostly_zero(values.rows):
        return Choice("normalised", "sparse, signed values")
    if not (table := values.columns).size:
        return Choice("continuous", "constant columns")
    if found := _cytometry(values):
        return found
    d, spreads = table.shape[1], unit_spreads(table)
    centred = np.mean(np.abs(table.mean(axis=0)) < spreads / 2) > NEARLY_ALL
    # Five columns can be in order by chance.
    ranked = d > 5 and np.corrcoef(np.argsort(np.argsort(-spreads)), np.arange(d))[0, 1] > RANKED
    if centred and ranked and spreads.max() < UNIT_RATIO**2 * np.sort(spreads)[-2]:
        return Choice("embedding", "centred columns, widest first")
    if d >= PANEL and values.has_fixed_sum(2):
        return Choice("embedding", "signed rows of one length")
    if _in_one_unit(spreads):
        return Choice("normalised", "signed columns in one unit")
    return Choice("continuous", "numbers in units of their own")
