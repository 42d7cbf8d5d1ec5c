"""Training LGCN-FF by its four alternating steps, and applying it to new samples."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from itertools import chain, islice
from typing import Any

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from viewknit.nn import lgcnff_start
from viewknit.nn.layers import glorot
from viewknit.nn.lgcnff_network import (
    Consensus,
    Fusion,
    LearnedGraph,
    autoencoder_loss,
    class_scores,
    encode,
)
from viewknit.nn.records import LGCNFFModel, LGCNFFResult, LGCNFFSettings
from viewknit.nn.sampling import BATCH_ROWS, rows_per_batch
from viewknit.nn.sparse import Edges
from viewknit.nn.training import (
    Batch,
    RowAdam,
    Settling,
    array,
    arrays,
    batches,
    check_finite,
    check_interval,
    curves,
    descend,
    parameters,
    session,
    slow_down,
    tensor,
)
from viewknit.runtime.progress import track
from viewknit.runtime.threads import blocks

STEPS = ("autoencoders", "fusion", "embedding", "gcn")
_BETAS = (0.9, 0.92)
# Whether weight decay reaches the first three steps; the GCN's weights; π, S and θ.
_DECAYS = {"gcn": (0, 1, 0), "features": (1, 0, 0), "all": (1, 1, 1)}
_NEW_ROW_STEPS = 20
# So many rows stay in the cache for all of their steps.
_NEW_ROWS = 1024


def _codes(
    encoders: Sequence[Sequence[Tensor]], tables: Sequence[Tensor], present: Tensor
) -> list[Tensor]:
    views = zip(encoders, tables, present.T, strict=True)
    return [encode(encoder, table[has]) for encoder, table, has in views]


@torch.no_grad()
def _mean_codes(
    encoders: Sequence[Sequence[Tensor]], tables: Sequence[Tensor], present: Tensor
) -> Tensor:
    blocks = zip(*(part.split(BATCH_ROWS) for part in (present, *tables)), strict=True)
    return torch.cat([Consensus.of(_codes(encoders, xs, has), has).mean for has, *xs in blocks])


class Trainer:
    """LGCN-FF's parameters, and one loss for each of its steps."""

    def __init__(
        self,
        tables: Sequence[np.ndarray],
        present: np.ndarray,
        graphs: Sequence[sp.csr_array],
        labels: np.ndarray,
        settings: LGCNFFSettings,
        rng: np.random.Generator,
        device: torch.device,
    ) -> None:
        self.settings = settings
        self.tables = [tensor(table, device) for table in tables]
        self.present, self.labels = tensor(present, device, bool), tensor(labels, device, np.int64)
        pairs = lgcnff_start.autoencoders(tables, settings, rng)
        self.encoders = [parameters(encoder, device) for encoder, _ in pairs]
        self.decoders = [parameters(decoder, device) for _, decoder in pairs]
        codes = array(_mean_codes(self.encoders, self.tables, self.present))
        seen = array(self.present.any(dim=1))
        h, stack, level, spread = lgcnff_start.fusion(codes, seen, settings, rng)
        self.h = tensor(h, device).requires_grad_()
        self.fusion = Fusion(parameters(stack, device), tensor(level, device), spread)
        self.graph = LearnedGraph(graphs, settings, rng, device)
        widths = (h.shape[1], *settings.gcn_widths, labels.max() + 1)
        self.gcn = parameters(glorot(widths, rng), device)
        self.generator = torch.Generator(device).manual_seed(int(rng.integers(2**31)))

    def optimizers(self, in_batches: bool) -> list[list[torch.optim.Optimizer]]:
        """Those of each step."""
        rates, amount = self.settings.learning_rates, self.settings.weight_decay
        decay, gcn_decay, graph_decay = (amount * on for on in _DECAYS[self.settings.decay])
        dense: Any = partial(torch.optim.Adam, betas=_BETAS, fused=True)
        by_row: Any = partial(RowAdam, betas=_BETAS) if in_batches else dense
        autoencoders = [part for stack in (*self.encoders, *self.decoders) for part in stack]
        last = [dense(self.gcn, lr=rates[3], weight_decay=gcn_decay)]
        if self.settings.learn_view_weights:
            last.append(dense([self.graph.pi], lr=rates[3], weight_decay=graph_decay))
        if self.settings.shrinkage:
            last.append(
                by_row([self.graph.s, self.graph.theta], lr=rates[3], weight_decay=graph_decay)
            )
        return [
            [dense(autoencoders, lr=rates[0], weight_decay=decay)],
            [dense(self.fusion.stack, lr=rates[1], weight_decay=decay)],
            [by_row([self.h], lr=rates[2], weight_decay=decay)],
            last,
        ]

    def autoencoder_loss(self, batch: Batch) -> tuple[Tensor, Consensus]:
        """The loss, and the codes from the same pass for the next two steps to fit."""
        present, tables = batch.of_rows(self.present), [batch.of_rows(x) for x in self.tables]
        codes = _codes(self.encoders, tables, present)
        losses = [
            autoencoder_loss(decoder, x[has], code, self.settings)
            for decoder, x, has, code in zip(self.decoders, tables, present.T, codes, strict=True)
            if len(code)
        ]
        # A batch of samples that have only a network leaves nothing to reconstruct.
        return sum(losses, 0 * codes[0].sum()), Consensus.of(codes, present)

    def fusion_loss(self, batch: Batch, consensus: Consensus) -> Tensor:
        return consensus.loss(self.fusion(batch.look_up(self.h, batch.rows)))

    def scores(self, batch: Batch, dropout: float = 0.0) -> Tensor:
        h, values = batch.of_rows(self.h.detach()), self.graph.values(batch)
        return class_scores(self.gcn, batch.edges, values, h, dropout, self.generator)

    def gcn_loss(self, batch: Batch) -> Tensor:
        scores = self.scores(batch, self.settings.dropout)
        return cross_entropy(scores, batch.of_rows(self.labels), ignore_index=-1)

    def step(self, batch: Batch, optimizers: list[list[torch.optim.Optimizer]]) -> list[float]:
        loss, consensus = self.autoencoder_loss(batch)
        return [
            descend(loss, "autoencoder", *optimizers[0]),
            descend(self.fusion_loss(batch, consensus), "fusion", *optimizers[1]),
            descend(self.fusion_loss(batch, consensus), "fusion", *optimizers[2]),
            descend(self.gcn_loss(batch), "classification", *optimizers[3]),
        ]

    @torch.no_grad()
    def result(self, whole: Batch, losses: dict[str, np.ndarray]) -> LGCNFFResult:
        graph, scores, seen = self.graph, self.scores(whole), self.present.any(dim=1)
        check_finite(scores, "the class scores")
        learned = graph.on_edges(array(graph.values(whole)))
        # Rounding in the weighted sum of views may differ between an edge and its mirror image.
        learned = sp.csr_array(learned.maximum(learned.T))
        codes = _mean_codes(self.encoders, self.tables, self.present)
        model = LGCNFFModel(
            encoders=[arrays(encoder) for encoder in self.encoders],
            fusion=arrays(self.fusion.stack),
            level=array(self.fusion.level),
            spread=self.fusion.spread,
            guess=arrays(_ridge(codes[seen], self.h[seen])),
            gcn=arrays(self.gcn),
            embedding=array(self.h),
            graph=learned,
            view_weights=array(graph.pi.double().softmax(dim=0)),
            mean_shrinkage=graph.shrinkage(whole).mean().item(),
        )
        edge_scores, thresholds = graph.on_edges(array(graph.s)), array(graph.theta[:, 0])
        return LGCNFFResult(model, array(scores.softmax(dim=1)), edge_scores, thresholds, losses)


def _ridge(x: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
    """The weights and bias of a lightly regularised linear fit."""
    centre = x.mean(dim=0)
    x = x - centre
    gram = (x.T @ x).double()
    gram.diagonal().add_(1e-2 * gram.diagonal().mean() + 1e-12)
    weight = torch.linalg.solve(gram, (x.T @ y).double()).to(x.dtype)
    return weight, y.mean(dim=0) - centre @ weight


def train(
    tables: Sequence[np.ndarray],
    present: np.ndarray,
    graphs: Sequence[sp.csr_array],
    labels: np.ndarray,
    settings: LGCNFFSettings,
    seed: int,
) -> LGCNFFResult:
    """Each epoch steps the autoencoders; G; H; and the GCN with π, S and θ.

    `graphs` are the normalised Âᵥ, `present` has a column per table, and `labels` are class
    numbers with -1 for unknown.
    """
    n, rng = len(labels), np.random.default_rng(seed)
    size = rows_per_batch(settings.batch_size, n)
    steps = -(-n // size)
    with session(size) as device:
        trainer = Trainer(tables, present, graphs, labels, settings, rng, device)
        optimizers, pattern = trainer.optimizers(size < n), trainer.graph.pattern
        stream = batches(pattern, size, rng, device, favoured=np.flatnonzero(labels >= 0))
        whole, settling, losses = Batch(Edges(pattern, device)), Settling(settings.tol), []
        for epoch in track(range(1, settings.max_epochs + 1), "training LGCN-FF"):
            values = [trainer.step(batch, optimizers) for batch in islice(stream, steps)]
            losses.append(np.mean(values, axis=0))
            if size < n:
                slow_down(chain(*optimizers), epoch * steps)
            if settings.tol and epoch % check_interval(steps) == 0:
                with torch.no_grad():
                    if settling.settled(trainer.scores(whole)):
                        break
        return trainer.result(whole, curves(STEPS, losses))


def predict(
    model: LGCNFFModel, tables: Sequence[np.ndarray], present: np.ndarray, graph: sp.csr_array
) -> np.ndarray:
    """Class probabilities for new samples, the last rows of `graph`.

    Their rows of H start from a linear guess, and then descend the fusion loss with G fixed.
    """
    with session(graph.shape[0]) as device:
        # Double precision, so that a sample's result does not depend on which others come with it.
        exact = partial(tensor, device=device, dtype=np.float64)
        encoders = [[exact(part) for part in encoder] for encoder in model.encoders]
        fusion = Fusion([exact(part) for part in model.fusion], exact(model.level), model.spread)
        (weight, bias), centre = map(exact, model.guess), exact(model.embedding.mean(axis=0))
        # G stretches no direction by more than this, so each step lowers every row's loss.
        stretch = model.spread * np.prod([np.linalg.norm(w, 2) for w in model.fusion[::2]])

        def embedded(rows: slice) -> Tensor:
            has = tensor(present[rows], device, bool)
            codes = _mean_codes(encoders, [exact(table[rows]) for table in tables], has)
            seen = has.any(dim=1, keepdim=True).double()
            h = torch.lerp(centre, torch.addmm(bias, codes, weight), seen)
            consensus = Consensus(codes, seen, codes.new_zeros(()))
            for _ in range(_NEW_ROW_STEPS):
                (slope,) = torch.autograd.grad(consensus.loss(fusion(h.requires_grad_())), h)
                h = h.detach() - slope / max(float(stretch) ** 2, 1e-30)
            return h

        h = torch.cat([exact(model.embedding), *map(embedded, blocks(len(present), _NEW_ROWS))])
        gcn = [exact(layer) for layer in model.gcn]
        scores = class_scores(gcn, Edges(graph, device), exact(graph.data), h)
        return array(scores[len(model.embedding) :].softmax(dim=1))
