"""The plain graph convolutional network (Kipf and Welling, ICLR 2017)."""

import numpy as np
import scipy.sparse as sp
import torch

from viewknit.graph.laplacian import normalized
from viewknit.nn.layers import glorot
from viewknit.nn.training import array, descend, parameters, session, tensor
from viewknit.runtime.progress import track


def train_gcn(
    graph: sp.csr_array,
    features: np.ndarray,
    codes: np.ndarray,
    *,
    hidden: int,
    n_epochs: int,
    dropout: float,
    learning_rate: float,
    weight_decay: float,
    seed: int,
) -> tuple[np.ndarray, np.ndarray]:
    """Z = softmax(Â ReLU(Â X W₁ + b) W₂), with Â = D^-½ (A + I) D^-½, by cross-entropy and Adam.

    A is `graph` at a mean edge weight of 1. Returns Z, and the loss in each epoch.
    """
    rng = np.random.default_rng(seed)
    A = normalized(graph * (graph.nnz / (graph.sum() or 1)), self_loops=True)
    smoothed = A @ (features - features.mean(axis=0))
    # The loss reads only the labelled samples and their neighbours, so training skips the rest.
    known = np.flatnonzero(codes >= 0)
    near = np.unique(A[known].indices)
    edges = A[known][:, near].tocoo()
    with session(len(near)) as device:
        heads, tails = (
            torch.as_tensor(ends.astype(np.int64), device=device) for ends in edges.coords
        )
        strengths, x = tensor(edges.data[:, None], device), tensor(smoothed[near], device)
        targets = torch.as_tensor(codes[known], device=device)
        start = [*glorot([features.shape[1], hidden, codes.max() + 1], rng), np.zeros(hidden)]
        first, second, bias = weights = parameters(start, device)
        optimizer = torch.optim.Adam(weights, lr=learning_rate, weight_decay=weight_decay)
        losses = []
        for _ in track(range(n_epochs), "training the GCN"):
            kept = tensor(rng.random((len(near), hidden), np.float32) >= dropout, device)
            messages = (torch.addmm(bias, x, first).relu() * kept) @ second / (1 - dropout)
            logits = messages.new_zeros(len(known), second.shape[1])
            logits = logits.index_add(0, heads, strengths * messages.index_select(0, tails))
            loss = torch.nn.functional.cross_entropy(logits, targets)
            losses.append(descend(loss, "cross-entropy", optimizer))
    outputs = A @ ((smoothed @ array(first) + array(bias)).clip(0) @ array(second))
    return torch.from_numpy(outputs).softmax(dim=1).numpy(), np.array(losses)
