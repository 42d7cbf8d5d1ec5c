"""Training SDCN from scratch, and applying it to new samples."""

from __future__ import annotations

from dataclasses import replace
from itertools import islice

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor

from viewknit.graph.components import indicators, size_order
from viewknit.graph.laplacian import transitions
from viewknit.nn.layers import glorot, principal_directions, random_stack, relu_frame, through
from viewknit.nn.records import SDCNModel, SDCNResult, SDCNSettings
from viewknit.nn.sampling import rows_per_batch
from viewknit.nn.sdcn_network import (
    Network,
    divergence,
    encode,
    reconstruction_loss,
    target,
    with_contrast_of,
)
from viewknit.nn.sparse import Edges, propagate
from viewknit.nn.training import (
    Batch,
    Settling,
    array,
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
from viewknit.solvers.kmeans import kmeans

TERMS = ("reconstruction", "clustering", "gcn")
_PRETRAINING_ROWS = 256
_PRETRAINING_RATE = 1e-3
_KMEANS_STARTS = 20
_RESTART = 0.1
# All weights are shared among the rows, so more rows need no more steps. In batches, an epoch
# therefore takes at most so many.
_EPOCH_ROWS = 20_000


class Trainer:
    """SDCN's parameters, its preparation and its loss."""

    def __init__(
        self,
        x: np.ndarray,
        observed: np.ndarray | None,
        graph: sp.csr_array,
        settings: SDCNSettings,
        rng: np.random.Generator,
        device: torch.device,
    ) -> None:
        self.settings, self.rng = settings, rng
        self.x, self.values = tensor(x, device), tensor(graph.data, device)
        self.observed = None if observed is None else tensor(observed, device, bool)
        self.whole = Batch(Edges(graph, device))
        self._walk = self.whole.edges.matrix(tensor(transitions(graph).data, device))
        widths, c = (x.shape[1], *settings.widths), settings.n_clusters
        if settings.init == "random":
            encoder, decoder = random_stack(widths, rng), random_stack(widths[::-1], rng)
            gcn = glorot((*widths, c), rng)
        else:
            # The autoencoder starts as PCA, and the GCN as smoothing of the same coordinates.
            directions = principal_directions(x, widths[-1])
            frames = [directions, *(relu_frame(len(directions), w, rng) for w in widths[1:-1])]
            frames.append(np.eye(len(directions), widths[-1]))
            encoder, decoder = through(frames), through(frames[::-1])
            gcn = [*encoder[::2], np.zeros((widths[-1], c))]
        model = SDCNModel(encoder, gcn, np.zeros(c), np.zeros((c, widths[-1])), settings.epsilon)
        self.network, self.decoder = Network.of(model, device), parameters(decoder, device)

    def reconstruction_loss(self, batch: Batch, codes: Tensor, x: Tensor) -> Tensor:
        observed = None if self.observed is None else batch.of_rows(self.observed)
        return reconstruction_loss(self.decoder, codes, x, observed)

    def pretrain(self, epoch_rows: int | None = None) -> np.ndarray:
        """Train the autoencoder alone, on all rows or so many. Returns its loss by epoch."""
        encoder, losses = self.network.encoder, []
        optimizer = torch.optim.Adam([*encoder, *self.decoder], _PRETRAINING_RATE, fused=True)
        for _ in track(range(self.settings.pretrain_epochs), "pretraining SDCN"):
            order, values = tensor(self.rng.permutation(len(self.x)), self.x.device, np.int64), []
            for rows in order[:epoch_rows].split(_PRETRAINING_ROWS):
                batch = replace(self.whole, rows=rows)
                x = batch.of_rows(self.x)
                loss = self.reconstruction_loss(batch, encode(encoder, x), x)
                values.append(descend(loss, "pretraining", optimizer))
            losses.append(np.mean(values))
        return np.array(losses)

    def smoothed(self, values: Tensor) -> Tensor:
        """Personalised PageRank: each row's mean over short random walks from it."""
        spread = values
        for _ in range(self.settings.smoothing_hops):
            spread = torch.addmm(values, self._walk, spread, beta=_RESTART, alpha=1 - _RESTART)
        return spread

    def smoothed_codes(self, codes: Tensor) -> Tensor:
        """Well-linked regions shrink most, and are stretched back: or k-means finds the islands."""
        centre = codes.mean(dim=0)
        smoothed = self.smoothed(codes) - centre
        before, after = (
            self.smoothed(x.norm(dim=1, keepdim=True)) for x in (codes - centre, smoothed)
        )
        return smoothed * before / after.clamp(min=1e-12)

    @torch.no_grad()
    def place_centres(self) -> None:
        network, edges, c = self.network, self.whole.edges, self.settings.n_clusters
        codes, mixed = network.mixed(edges, self.values, self.x)
        check_finite(codes.square(), "the codes")
        points = array(self.smoothed_codes(codes) if self.settings.smoothing_hops else codes)
        labels = kmeans(points, c, int(self.rng.integers(2**31)), _KMEANS_STARTS)
        average = transitions(indicators(labels, c).T.tocsr())
        network.centres.copy_(tensor(average @ array(codes), codes.device))
        if self.settings.init != "random":
            # Z starts as the nearest-mean classifier of these clusters.
            means = tensor(average @ array(propagate(edges, self.values, mixed)), codes.device)
            network.gcn[-1].copy_(means.T)
            network.offsets.copy_(-means.square().sum(dim=1) / 2)

    def optimizer(self) -> torch.optim.Optimizer:
        network = self.network
        moving = [*network.encoder, *self.decoder, *network.gcn, network.centres]
        moving += [] if self.settings.init == "random" else [network.offsets]
        return torch.optim.Adam(moving, self.settings.learning_rate, fused=True)

    def target(self, log_q: Tensor) -> Tensor:
        log_q = log_q.detach()
        if self.settings.smoothing_hops:
            log_q = with_contrast_of(log_q, self.smoothed(log_q.exp()).log())
        return target(log_q.exp())

    def losses(self, batch: Batch, p: Tensor | None = None) -> Tensor:
        """The three weighted terms. Without `p`, the target comes from this same pass."""
        x, values = batch.of_rows(self.x), batch.restored(batch.of_edges(self.values))
        codes, log_q, log_z = self.network(batch.edges, values, x)
        p = self.target(log_q) if p is None else batch.of_rows(p)
        return torch.stack(
            [
                self.reconstruction_loss(batch, codes, x),
                self.settings.cluster_weight * divergence(p, log_q),
                self.settings.gcn_weight * divergence(p, log_z),
            ]
        )

    @torch.no_grad()
    def look(self) -> tuple[Tensor, Tensor]:
        """log Q, and the scores that give the labels."""
        _, log_q, log_z = self.network(self.whole.edges, self.values, self.x)
        check_finite(log_q + log_z, "the cluster scores")
        return log_q, log_z if self.settings.labels_from == "z" else log_q


def train(
    x: np.ndarray,
    observed: np.ndarray | None,
    graph: sp.csr_array,
    settings: SDCNSettings,
    seed: int,
) -> SDCNResult:
    """Pretrain, place the centres, then train everything until the labels settle.

    `graph` is the normalised Â. Clusters are numbered by size. Should one die out, the result is
    the last state seen that had the most.
    """
    n, rng = len(x), np.random.default_rng(seed)
    size = rows_per_batch(settings.batch_size, n)
    epoch_rows = max(size, min(n, _EPOCH_ROWS))
    steps = -(-epoch_rows // size)
    # A look at all rows is dear, so there is at most one in each pass over them.
    interval = max(check_interval(steps), -(-n // epoch_rows))
    with session(size) as device:
        trainer = Trainer(x, observed, graph, settings, rng, device)
        pretraining = trainer.pretrain(epoch_rows)
        trainer.place_centres()
        optimizer, stream = trainer.optimizer(), batches(graph, size, rng, device)
        settling, losses = Settling(settings.tol), []
        log_q, scores = trainer.look()
        model, labels = trainer.network.frozen(), array(scores.argmax(dim=1))
        p = trainer.target(log_q) if size < n else None
        for epoch in track(range(1, settings.max_epochs + 1), "training SDCN"):
            values = []
            for batch in islice(stream, steps):
                terms = trainer.losses(batch, p)
                descend(terms.sum(), "training", optimizer)
                values.append(array(terms))
            losses.append(np.mean(values, axis=0))
            if size < n:
                slow_down([optimizer], epoch * steps)
            if epoch % interval == 0 or epoch == settings.max_epochs:
                log_q, scores = trainer.look()
                p = trainer.target(log_q) if size < n else None
                latest = array(scores.argmax(dim=1))
                if len(np.unique(latest)) >= len(np.unique(labels)):
                    model, labels = trainer.network.frozen(), latest
                if settling.settled(scores):
                    break
    return _result(model, x, graph, settings, {"pretraining": pretraining} | curves(TERMS, losses))


def _result(
    model: SDCNModel,
    x: np.ndarray,
    graph: sp.csr_array,
    settings: SDCNSettings,
    losses: dict[str, np.ndarray],
) -> SDCNResult:
    codes, q, z = apply(model, x, graph)
    labels = _fill_every_cluster(z if settings.labels_from == "z" else q)
    order = size_order(labels)
    gcn = [*model.gcn[:-1], model.gcn[-1][:, order]]
    model = replace(model, gcn=gcn, offsets=model.offsets[order], centres=model.centres[order])
    return SDCNResult(model, np.argsort(order)[labels], codes, q[:, order], z[:, order], losses)


def _fill_every_cluster(shares: np.ndarray) -> np.ndarray:
    """Each row's likeliest cluster, except that one left empty takes its likeliest spare row."""
    labels = shares.argmax(axis=1)
    for cluster in np.setdiff1d(np.arange(shares.shape[1]), labels):
        spare = np.bincount(labels)[labels] > 1
        labels[np.where(spare, shares[:, cluster], -1).argmax()] = cluster
    return labels


def apply(
    model: SDCNModel, x: np.ndarray, graph: sp.csr_array
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The codes, Q and Z of every row."""
    with session(len(x)) as device, torch.no_grad():
        network, values = Network.of(model, device), tensor(graph.data, device)
        codes, log_q, log_z = network(Edges(graph, device), values, tensor(x, device))
        return array(codes), array(log_q.exp()), array(log_z.exp())
