"""A model's answers as a table of labels, their sizes and their scores."""

from collections import Counter
from typing import Any

import numpy as np
import pandas as pd

from viewknit.cli.output import print_table, show
from viewknit.estimators.result import Result
from viewknit.evaluate import metrics
from viewknit.evaluate.unknown import placeholders
from viewknit.io.readers.contents import ROW
from viewknit.runtime import InputError
from viewknit.solvers.fused.pooling import SUSPECT

#: The heading of the answers, by task.
ANSWER = {"cluster": "cluster", "classify": "label"}
#: The heading that marks labels which the user gave.
GIVEN = "given"
MOST_GROUPS_SHOWN = 30


def label_table(ids: Any, task: str, found: np.ndarray, confidence: Any) -> dict[str, Any]:
    """The columns of a labels file. A sample that nothing could place has an empty cell."""
    if task == "cluster":
        found = np.where(found < 0, np.array(None), found)
    table = {ROW: np.arange(len(found))} if ids is None else {"id": ids}
    table[ANSWER[task]] = found
    if confidence is not None:
        table["confidence"] = np.round(np.asarray(confidence, float), 4)
    return table


def label_columns(result: Result) -> dict[str, Any]:
    """The columns of a labels file, for a fit or for new samples. No label is an empty cell."""
    names, codes = result.groups or (np.zeros(0), np.zeros(0, int))
    if result.classes is None:
        table = label_table(result.ids, "cluster", codes, result.confidence)
    else:
        table = label_table(result.ids, "classify", _named(names, codes), result.confidence)
    if result.given is not None:
        table[GIVEN] = result.given.astype(int)
    if result.suggested is not None:
        table["suggested"] = _named(names, result.suggested)
    for name, values in {"novelty": result.novelty, "doubt": result.doubt}.items():
        if values is not None:
            table[name] = np.round(np.asarray(values, float), 4)
    return table


def _named(names: np.ndarray, codes: np.ndarray) -> np.ndarray:
    return np.append(names.astype(object), np.array(None))[codes]


def signs(result: Result) -> list[str]:
    """Lines for the terminal on the samples that got no label, and on suspect given labels."""
    lines = []
    if result.novel is not None and result.novel.any():
        others = "training samples" if result.given is None else "labelled ones"
        lines.append(
            f"Unlike all {others}: {result.novel.sum():,} of {len(result):,} samples. They get no "
            "label, and the column 'suggested' has the nearest."
        )
    if result.doubt is None or result.given is None:
        return lines
    if suspect := np.count_nonzero(result.doubt > SUSPECT):
        lines.append(
            f"Suspect: {suspect:,} of {result.given.sum():,} given labels. They are "
            "kept; see the columns 'doubt' and 'suggested'."
        )
    return lines


def with_tree(model: Any) -> Any:
    """`model`, if it can answer at other levels."""
    if model.result().linkage is None:
        raise InputError(
            f"a {type(model).__name__} has no tree of clusters; only the default clustering has"
        )
    return model


def sizes(labels: np.ndarray) -> dict[Any, int]:
    """How many samples have each label, largest first."""
    counts = Counter(labels[pd.notna(labels)].tolist())
    return dict(sorted(counts.items(), key=lambda item: (-item[1], item[0])))


def print_sizes(heading: str, counts: dict[Any, int]) -> None:
    rows = [(str(label), count) for label, count in counts.items()]
    print_table([heading, "samples"], rows[:MOST_GROUPS_SHOWN])
    if len(rows) > MOST_GROUPS_SHOWN:
        show(f"and {len(rows) - MOST_GROUPS_SHOWN:,} more")


def score(task: str, truth: np.ndarray, found: np.ndarray, given: Any = None) -> dict[str, Any]:
    """Scores on the samples whose truth is known and was not `given` to the method."""
    scored = pd.notna(truth) if given is None else pd.notna(truth) & ~given
    scored &= ~placeholders(truth, found)
    if not scored.any():
        raise InputError("there is nothing to score: each true label is unknown or was given")
    measure = metrics.scores if task == "cluster" else metrics.classification_scores
    # A label is the same whether its file held it as a number or as text.
    true, answers = (labels[scored].astype(str) for labels in (truth, found))
    return {"n_scored": int(scored.sum()), "scores": measure(true, answers)}


def print_scored(summary: dict[str, Any]) -> None:
    if "scores" in summary:
        show(f"\nAgainst {summary['n_scored']:,} true labels:")
        scores = summary["scores"]
        print_table([metrics.SCORES[name] for name in scores], [[*scores.values()]])
