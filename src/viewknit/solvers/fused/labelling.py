"""The rule that gives any placed sample its class probabilities."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse as sp

from viewknit.graph.laplacian import transitions
from viewknit.runtime import saved
from viewknit.solvers.fused.learners import Learner, summed
from viewknit.solvers.fused.place import Placement, Reader
from viewknit.solvers.fused.pooling import pooled
from viewknit.solvers.fused.vote import Vote
from viewknit.views.schema import Samples


@saved
@dataclass(frozen=True)
class Labelling:
    """log p = exponent · log(the vote's shares) + the `rules`' scores + the networks' `messages`.

    The shares are zero where no label reaches. `messages` has, for each network that counts, a
    row for each training sample. For each landmark, `given` counts its copies' labels, or holds
    a replicate's probabilities, and `novelty` says how surely its group lacks labels.
    """

    vote: Vote
    exponent: float
    rules: list[Learner] = field(default_factory=list)
    messages: dict[int, np.ndarray] = field(default_factory=dict)
    given: sp.csr_array | None = None
    novelty: np.ndarray | None = None

    @property
    def readers(self) -> tuple[Reader, Reader]:
        """They read the shares and scores that `probabilities` takes."""
        return self.vote.reader, partial(summed, self.rules)

    def probabilities(
        self, samples: Samples, placement: Placement, shares: np.ndarray, scores: np.ndarray
    ) -> np.ndarray:
        """For new samples; zeros where no label reaches. A labelled landmark keeps its label."""
        shares = self.own_or_voted(placement, self.vote.along_networks(samples, placement, shares))
        found = pooled(shares, self.exponent, scores + self.heard(samples.links))
        if self.given is not None:
            twins = np.flatnonzero(np.r_[self.given.sum(axis=1), 0][placement.twin])
            found[twins] = transitions(self.given[placement.twin[twins]]).toarray()
        return found

    def own_or_voted(self, placement: Placement, shares: np.ndarray) -> np.ndarray:
        """`shares`, in which a sample that is a landmark has that landmark's own."""
        twins = placement.twin >= 0
        shares[twins] = self.vote.shares[placement.twin[twins]]
        return shares

    def heard(self, links: Sequence[sp.csr_array]) -> Any:
        """The scores that samples get along their `links` to the training samples."""
        steps = {v: transitions(links[v]).astype(np.float32) for v in self.messages}
        return sum(steps[v] @ said for v, said in self.messages.items())
