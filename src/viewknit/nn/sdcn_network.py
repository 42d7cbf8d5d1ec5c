"""The parts of SDCN and its loss (Bo and others, WWW 2020).

H⁽ˡ⁾ = ReLU(H⁽ˡ⁻¹⁾Wₑ + b)                           the encoder, with no ReLU on the code
Z⁽ˡ⁾ = ReLU(Â·((1 − ε)Z⁽ˡ⁻¹⁾ + εH⁽ˡ⁻¹⁾)·W)          the GCN, with a softmax last that gives Z
qᵢⱼ ∝ (1 + ‖hᵢ − μⱼ‖²)⁻¹,   pᵢⱼ ∝ qᵢⱼ² / Σᵢqᵢⱼ
loss = mean((X̂ − X)²) + α·KL(P‖Q) + β·KL(P‖Z)
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import kl_div, mse_loss, normalize

from viewknit.nn.layers import forward
from viewknit.nn.records import SDCNModel
from viewknit.nn.sparse import Edges, convolve
from viewknit.nn.training import arrays, parameters


def encode(encoder: Sequence[Tensor], x: Tensor) -> Tensor:
    return forward(encoder, x, "relu", "linear")[-1]


def reconstruction_loss(
    decoder: Sequence[Tensor], codes: Tensor, x: Tensor, observed: Tensor | None
) -> Tensor:
    """`observed` is 0 in the cells of views that a sample lacks, where `x` is 0 too."""
    rebuilt = forward(decoder, codes, "relu", "linear")[-1]
    return mse_loss(rebuilt if observed is None else rebuilt * observed, x)


def target(q: Tensor) -> Tensor:
    sharpened = q.square() / q.sum(dim=0)
    return sharpened / sharpened.sum(dim=1, keepdim=True)


def with_contrast_of(log_q: Tensor, log_smoothed: Tensor) -> Tensor:
    """Smoothed log-shares, each row as decided as a typical row of Q.

    Smoothing along noisy edges flattens the shares, and a flat target would undo the clusters.
    """

    def leanings(logs: Tensor) -> Tensor:
        logs = logs - logs.mean(dim=0)
        return logs - logs.mean(dim=1, keepdim=True)

    contrast = leanings(log_q).square().sum(dim=1).mean().sqrt()
    return (log_smoothed.mean(dim=0) + contrast * normalize(leanings(log_smoothed))).log_softmax(1)


def divergence(p: Tensor, log_other: Tensor) -> Tensor:
    return kl_div(log_other, p, reduction="batchmean")


@dataclass(frozen=True)
class Network:
    """All of SDCN but the decoder, which only training needs."""

    encoder: list[Tensor]
    gcn: list[Tensor]
    offsets: Tensor
    centres: Tensor
    epsilon: float

    @classmethod
    def of(cls, model: SDCNModel, device: torch.device) -> Network:
        encoder, gcn = parameters(model.encoder, device), parameters(model.gcn, device)
        offsets, centres = parameters([model.offsets, model.centres], device)
        return cls(encoder, gcn, offsets, centres, model.epsilon)

    def frozen(self) -> SDCNModel:
        encoder, gcn, (offsets, centres) = (
            arrays(part.clone() for part in group)
            for group in (self.encoder, self.gcn, (self.offsets, self.centres))
        )
        return SDCNModel(encoder, gcn, offsets, centres, self.epsilon)

    def mixed(self, edges: Edges, values: Tensor, x: Tensor) -> tuple[Tensor, Tensor]:
        """The codes, and what the GCN's last layer reads. The two halves advance together."""
        h = z = x
        depth = len(self.encoder) // 2
        for layer in range(depth):
            last = "relu" if layer + 1 < depth else "linear"
            (h,) = forward(self.encoder[2 * layer : 2 * layer + 2], h, "relu", last)
            z = torch.lerp(convolve(edges, values, z, self.gcn[layer]).relu(), h, self.epsilon)
        return h, z

    def log_q(self, codes: Tensor) -> Tensor:
        lengths = codes.square().sum(dim=1, keepdim=True) + self.centres.square().sum(dim=1)
        squares = torch.addmm(lengths, codes, self.centres.T, alpha=-2).relu()
        return (-squares.log1p()).log_softmax(dim=1)

    def __call__(self, edges: Edges, values: Tensor, x: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The codes, log Q and log Z."""
        codes, z = self.mixed(edges, values, x)
        scores = convolve(edges, values, z, self.gcn[-1]) + self.offsets
        return codes, self.log_q(codes), scores.log_softmax(dim=1)
