"""From some labels to all: the graph's vote, pooled with rules that are learned from the labels."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from viewknit.graph.components import indicators, reachable
from viewknit.graph.weights import fuse, unit_sums
from viewknit.runtime import InputError
from viewknit.runtime.progress import announce
from viewknit.solvers.fused import learners, unlabelled
from viewknit.solvers.fused.fusion import Fusion
from viewknit.solvers.fused.known import Known
from viewknit.solvers.fused.label_shift import weighed
from viewknit.solvers.fused.labelling import Labelling
from viewknit.solvers.fused.learners import Learner
from viewknit.solvers.fused.place import Block, Placement
from viewknit.solvers.fused.pooling import OUTPUT_SCALE, SUSPECT, doubt, fit_pool, pooled
from viewknit.solvers.fused.replicates import collapsed, has_labelled_replicates, share_labels
from viewknit.solvers.fused.spread import feature_groups, spread_labels
from viewknit.solvers.fused.survey import Survey
from viewknit.solvers.fused.tables import DIMENSIONS
from viewknit.solvers.fused.vote import settled
from viewknit.views.blocks import take_rows
from viewknit.views.schema import Samples

# If under this share of held-out labels are missed, no further rule or fit is worth its time.
FEW_ERRORS = 0.005
# Nor is a rule that moves the log-odds by less than this.
LEAST_WEIGHT = 0.25


class Labelled(NamedTuple):
    """The rule for new samples, and a row for each training sample, as `Result` describes."""

    labelling: Labelling
    probabilities: np.ndarray
    suggested: np.ndarray
    doubt: np.ndarray
    novelty: np.ndarray


class _Trial(NamedTuple):
    """One fit, with the `tested` labels' held-out probabilities, and the share that are wrong."""

    labelling: Labelling
    probabilities: np.ndarray
    tested: Known
    held_out: np.ndarray
    noise: float


def label(
    fusion: Fusion, codes: np.ndarray, seed: int, samples: Samples | None, used: np.ndarray
) -> Labelled:
    """Learn from the given labels and judge them. If some seem wrong, learn again without those.

    Parameters
    ----------
    fusion : Fusion
    codes : ndarray of shape (n_samples,)
        The known classes, or -1.
    seed : int
    samples : Samples or None
        Without them there is no rule on the columns, and the others see less of the samples that
        are not landmarks.
    used : ndarray of bool, shape (n_views,)
        The views in which the labels may find signal, whatever weight the graph gave them.

    Raises
    ------
    InputError
        If no labelled sample has a usable view.
    """
    placement, landmarks, given = fusion.placement, fusion.landmarks, codes >= 0
    if not placement.placed[given].any():
        raise InputError("every labelled sample is empty: it has only zeros, and no edge")
    tally = sp.csr_array(indicators(placement.twin, len(landmarks.rows)).T @ indicators(codes))
    sets = fusion.sets if has_labelled_replicates(fusion, codes) else None
    if sets is None or not share_labels(fusion, sets, codes):
        found = _label(fusion, codes, seed, samples, used)
    else:
        found = _label(collapsed(fusion, sets, seed), codes, seed, samples, used)
        vote, lacking = found.labelling.vote, np.asarray(found.labelling.novelty)
        vote = replace(vote, shares=vote.shares[sets])
        found = found._replace(labelling=replace(found.labelling, vote=vote, novelty=lacking[sets]))
        # The rules were read at the centres, and might answer otherwise at a member itself.
        answers = found.probabilities[landmarks.rows] * (tally.sum(axis=1) == 0)[:, None]
        tally = tally + sp.csr_array(answers)
    unusual = found.novelty
    if landmarks.ordinary:
        unusual = unusual.clip(unlabelled.of_lone_samples(landmarks.ordinary, placement, given))
    return found._replace(labelling=replace(found.labelling, given=tally), novelty=unusual)


def _label(
    fusion: Fusion, codes: np.ndarray, seed: int, samples: Samples | None, used: np.ndarray
) -> Labelled:
    """All of `label` but the given labels' tally and the novelty of lone samples."""
    placement, landmarks, given = fusion.placement, fusion.landmarks, codes >= 0
    labeller = _Labeller(fusion, int(codes.max()) + 1, seed, samples, used)
    labelling, probabilities, tested, held_out, noise = labeller.fit(codes)
    doubts, wrong = np.zeros(len(codes), np.float32), np.zeros(len(codes), bool)
    # A few wrong labels pass for overlap between the classes, and flatten the probabilities. The
    # sharper ones list more labels to check, but only those that are likely wrong are dropped.
    doubts[tested.rows] = doubt(unit_sums(np.square(held_out)), tested.codes, noise)
    wrong[tested.rows] = doubt(held_out, tested.codes, noise) > SUSPECT
    # A class keeps its labels if all of them seem wrong.
    wrong &= np.isin(codes, codes[~wrong & placement.placed])
    trusted = np.where(wrong, -1, codes)
    if wrong.sum() > FEW_ERRORS * given.sum():
        labelling, probabilities, *_ = labeller.fit(trusted)

    suggested = np.where(probabilities.any(axis=1), probabilities.argmax(axis=1), -1)
    suggested = np.where(trusted < 0, suggested, trusted)
    own = _landmark_codes(placement, trusted, len(landmarks.rows))
    graph, pieces = fusion.graphs.joint, labeller.survey.pieces
    guesses = suggested[landmarks.rows]
    lacking = unlabelled.of_unlabelled_groups(graph, landmarks.embedding, pieces, own, guesses)
    lacking[~labelling.vote.shares.any(axis=1)] = 1
    suggested[tested.rows] = held_out.argmax(axis=1)
    unusual = unlabelled.by_majority(placement, lacking) * ~given
    unusual[placement.placed & ~given & ~probabilities.any(axis=1)] = 1
    return Labelled(replace(labelling, novelty=lacking), probabilities, suggested, doubts, unusual)


def _landmark_codes(placement: Placement, codes: np.ndarray, n_landmarks: int) -> np.ndarray:
    """Each landmark's commonest label among its copies, or -1.

    A class that no landmark has lends its labels to its samples' nearest landmarks.
    """
    stand_ins = placement.twin.copy()
    lacking = (codes >= 0) & ~np.isin(codes, codes[stand_ins >= 0]) & placement.placed
    if lacking.any():
        stand_ins[lacking] = placement.edges[lacking].argmax(axis=1)
    tally = indicators(stand_ins, n_landmarks).T @ indicators(codes)
    return np.where(tally.sum(axis=1) > 0, tally.argmax(axis=1), -1)


def _errs(guesses: np.ndarray, codes: np.ndarray) -> bool:
    return bool(np.count_nonzero(guesses.argmax(axis=1) != codes) > FEW_ERRORS * len(codes))


class _Labeller:
    """All that a fit needs but the labels."""

    def __init__(
        self, fusion: Fusion, n_classes: int, seed: int, samples: Samples | None, used: np.ndarray
    ) -> None:
        self.fusion, self.n_classes, self.seed = fusion, n_classes, seed
        self.samples, self.used = samples, used
        self.solved = bool((fusion.placement.twin >= 0)[fusion.placement.placed].all())
        self.joined = fusion.landmarks.space.joined(fusion.views)
        self.survey = Survey.of(fusion, min(n_classes, len(self.joined)), seed)
        self.groups = feature_groups(fusion, self.survey, n_classes, seed)

    def fit(self, codes: np.ndarray) -> _Trial:
        fusion, placement = self.fusion, self.fusion.placement
        rows, reached = fusion.landmarks.rows, placement.placed
        known = Known.of(_landmark_codes(placement, codes, len(rows)), self.n_classes, self.seed)
        known = weighed(known, np.hstack(self.groups))
        vote, guesses = spread_labels(fusion.graphs.fused, self.groups, self.joined, known)
        if not fusion.landmarks.space.tables:
            # The joint graph would tie an island to whatever its meaningless coordinates are near.
            reached = reachable(fuse(fusion.networks, np.ones(len(fusion.networks))), codes >= 0)
            vote.shares[~reached[rows]] = 0
        rules, unseen = self._rules(known, guesses)
        shares, scores = self._read(Labelling(vote, 1.0, rules))

        # The labelled landmarks and their copies, as they would be without their labels.
        position = np.full(len(rows) + 1, -1)
        position[known.rows] = np.arange(len(known))
        at = position[placement.twin]
        blind, blind_scores = shares.copy(), scores.copy()
        blind[at >= 0], blind_scores[at >= 0] = guesses[at[at >= 0]], unseen[at[at >= 0]]
        if fusion.thins_networks:
            blind, shares = settled(fusion, blind), settled(fusion, shares, codes)
        testable = placement.placed & np.r_[known.folds >= 0, True][at]
        tested = Known.of(np.where(testable, codes, -1), self.n_classes, self.seed)
        tested = replace(tested, worth=known.worth)
        blind, blind_scores = blind[tested.rows], blind_scores[tested.rows]

        said = self._messages(codes, tested) if _errs(blind, tested.codes) else {}
        held = [blind_scores / OUTPUT_SCALE, *(held for _, held in said.values())]
        (exponent, factor, *weights), noise = fit_pool(blind, held, tested)
        factor /= OUTPUT_SCALE
        kept = {v: w for v, w in zip(said, weights, strict=True) if w >= LEAST_WEIGHT}
        rules = [learners.weighted(rule, factor) for rule in rules]
        labelling = Labelling(vote, exponent, rules, {v: w * said[v][0] for v, w in kept.items()})
        blind_scores = sum((w * said[v][1] for v, w in kept.items()), factor * blind_scores)
        scores = factor * scores + labelling.heard(fusion.networks)
        probabilities = pooled(shares, exponent, scores) * reached[:, None]
        if fusion.thins_networks:
            linked = np.where(codes[:, None] < 0, probabilities, indicators(codes).toarray())
            labelling = replace(labelling, vote=replace(vote, linked=linked))
        held_out = pooled(blind, exponent, blind_scores)
        # A label that no other label reaches cannot be judged.
        judged = held_out.any(axis=1)
        return _Trial(labelling, probabilities, tested[judged], held_out[judged], noise)

    def _rules(self, known: Known, guesses: np.ndarray) -> tuple[list[Learner], np.ndarray]:
        """The rules that add to the graph's `guesses`, and their held-out scores together."""
        rules, scores = list[Learner](), np.zeros((len(known), 1), np.float32)
        if not _errs(guesses, known.codes):
            return rules, scores
        announce("learning from the labels")
        wide = self.samples is not None or self.solved
        points = self.joined if wide else self.fusion.landmarks.embedding
        found = [learners.fit_kernel(points, known, wide), *self._column_rules(known)]
        tested = known.folds >= 0
        pool = fit_pool(guesses[tested], [held[tested] for _, held in found], known[tested])
        for (rule, held), weight in zip(found, pool.weights[1:], strict=True):
            if weight >= LEAST_WEIGHT:
                rules, scores = [*rules, learners.weighted(rule, weight)], scores + weight * held
        return rules, scores

    def _column_rules(self, known: Known) -> list[tuple[Learner, np.ndarray]]:
        """For each table with more columns than the graph keeps axes."""
        landmarks, found = self.fusion.landmarks, list[tuple[Learner, np.ndarray]]()
        # Batches are corrected in the axes only, so a rule on the columns would learn them.
        if self.samples is None or landmarks.space.correction:
            return found
        for v, how in enumerate(landmarks.space.tables):
            has = self.fusion.views[v].present[known.rows]
            is_wide = len(how.preparation.centre) > DIMENSIONS
            if self.used[v] and is_wide and has.sum() > self.n_classes:
                table = take_rows(self.samples.features[v], landmarks.rows[known.rows[has]])
                held_out = np.zeros((len(known), self.n_classes), np.float32)
                rule, held_out[has] = learners.fit_columns(v, how.preparation, table, known[has])
                found.append((rule, held_out))
        return found

    def _messages(
        self, codes: np.ndarray, tested: Known
    ) -> dict[int, tuple[np.ndarray, np.ndarray]]:
        networks = self.fusion.networks
        used = np.flatnonzero(self.used[len(self.used) - len(networks) :]).tolist()
        return {v: learners.fit_messages(networks[v], codes, tested) for v in used}

    def _read(self, labelling: Labelling) -> tuple[np.ndarray, np.ndarray]:
        """Every training sample's shares of the vote, and its scores by the rules."""
        fusion, samples, rules = self.fusion, self.samples, labelling.rules
        placement, rows = fusion.placement, fusion.landmarks.rows
        if self.solved:
            tables = [take_rows(t, rows) for t in samples.features] if samples and rules else []
            block = Block(placement[rows], self.joined, fusion.views, tables)
            shares = np.zeros((len(fusion), self.n_classes), np.float32)
            scores = learners.summed(rules, block)[placement.twin]
        elif samples is None:
            shares = labelling.vote(placement)
            scores = learners.summed(rules, Block(placement, placement.embedding, (), ()))
        else:
            shares, scores = fusion.landmarks.read(samples, *labelling.readers)[1]
        return labelling.own_or_voted(placement, shares), scores
