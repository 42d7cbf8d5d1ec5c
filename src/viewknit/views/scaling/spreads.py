"""Statistics of columns that are not misled by a column's falling into two groups."""

import numpy as np

# The best split in two leaves a column with one hump at least this share of its deviation.
ONE_HUMP = 0.5
# A column that falls into two clear groups counts up to this many times.
MOST_EMPHASIS = 4


def quantiles(values: np.ndarray, shares: list[float]) -> np.ndarray:
    """As `np.quantile`, whose selection of several ranks is far slower than a sort."""
    ordered, places = np.sort(values), np.multiply(shares, len(values) - 1)
    low, high = ordered[np.floor(places).astype(int)], ordered[np.ceil(places).astype(int)]
    return low + (high - low) * (places % 1)


def best_split(ordered: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of sorted columns: the variance left by the best split in two, and the lower part's share."""
    n, ordered = len(ordered), np.asfortranarray(ordered)
    centred = ordered - ordered.mean(axis=0, dtype=float)
    below = np.arange(1, n + 1)[:, None]
    between = np.cumsum(centred, axis=0) ** 2 / (below * (n - below).clip(1))
    left = np.square(centred).mean(axis=0) - between.max(axis=0)
    return left.clip(0), (between.argmax(axis=0) + 1) / n


def unit_spreads(table: np.ndarray) -> np.ndarray:
    """Each column's standard deviation, less what it owes to falling into two clear groups."""
    spreads, within = table.std(axis=0, dtype=float), best_split(np.sort(table, axis=0))[0]
    return (np.sqrt(within) / ONE_HUMP).clip(spreads / MOST_EMPHASIS, spreads)


def grouping(table: np.ndarray) -> np.ndarray:
    """`unit_spreads` over the standard deviations: below 1 for a column with two clear groups."""
    units = unit_spreads(table)
    return np.divide(units, table.std(axis=0, dtype=float), np.ones_like(units), where=units > 0)
