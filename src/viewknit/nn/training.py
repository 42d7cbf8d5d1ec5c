"""What both networks need to train: a device, an optimiser, batches and a label-free stop."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import repeat
from typing import Any

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor

from viewknit.nn.sampling import subgraphs
from viewknit.nn.sparse import Edges
from viewknit.runtime import InputError
from viewknit.runtime.devices import torch_device
from viewknit.runtime.threads import thread_count

_STEPS_BETWEEN_CHECKS = 10
_STEPS_AT_FULL_RATE = 100
# With fewer, threads gain little; and as they wait by spinning, a busy core stalls every step.
_ROWS_PER_THREAD = 500


@contextmanager
def session(n_rows: int) -> Iterator[torch.device]:
    """The estimator's device, with PyTorch held meanwhile to the threads that `n_rows` can use."""
    before = torch.get_num_threads()
    torch.set_num_threads(min(thread_count(), 1 + n_rows // _ROWS_PER_THREAD))
    try:
        with torch.enable_grad():
            yield torch.device(torch_device() or "cpu")
    finally:
        torch.set_num_threads(before)


def tensor(values: Any, device: torch.device, dtype: type = np.float32) -> Tensor:
    return torch.from_numpy(np.array(values, dtype=dtype, order="C")).to(device)


def parameters(arrays: Iterable[np.ndarray], device: torch.device) -> list[Tensor]:
    return [tensor(array, device).requires_grad_() for array in arrays]


def array(values: Tensor) -> np.ndarray:
    return values.detach().cpu().numpy()


def arrays(tensors: Iterable[Tensor]) -> list[np.ndarray]:
    return [array(values) for values in tensors]


class RowAdam(torch.optim.SparseAdam):
    """Adam on the rows that a batch touched, so that a step's cost does not grow with n."""

    def __init__(self, tables: Sequence[Tensor], weight_decay: float, **settings: Any) -> None:
        super().__init__(tables, **settings)
        self._tables, self._weight_decay = tables, weight_decay

    def step(self, closure: Any = None) -> Any:
        for table in self._tables:
            if self._weight_decay and table.grad is not None:
                table.grad = table.grad.coalesce()
                touched = table.detach()[table.grad.indices()[0]]
                table.grad.values().add_(touched, alpha=self._weight_decay)
        return super().step(closure)


def check_finite(values: Tensor, name: str) -> None:
    if not torch.isfinite(values).all():
        raise InputError(
            f"training diverged: {name} turned NaN or infinite. Lower the learning rate, or "
            "leave the scaling of the views to the estimator (scaling='auto')"
        )


def descend(loss: Tensor, name: str, *optimizers: torch.optim.Optimizer) -> float:
    """Take one step on `loss`, for these optimisers' parameters alone, and return its value."""
    check_finite(loss, f"the {name} loss")
    moving = [p for each in optimizers for group in each.param_groups for p in group["params"]]
    loss.backward(inputs=moving)
    for optimizer in optimizers:
        optimizer.step()
        optimizer.zero_grad()
    return loss.item()


@dataclass(frozen=True)
class Batch:
    """Rows and the edges among them. `rows` and `positions` are None for the whole graph."""

    edges: Edges
    rows: Tensor | None = None
    positions: Tensor | None = None
    gain: Tensor | None = None

    def of_rows(self, values: Tensor) -> Tensor:
        return values if self.rows is None else values.index_select(0, self.rows)

    def of_edges(self, values: Tensor) -> Tensor:
        return values if self.positions is None else values.index_select(0, self.positions)

    def look_up(self, table: Tensor, rows: Tensor | None) -> Tensor:
        """Rows of a learned table. In a mini-batch its gradient is sparse, for `RowAdam`."""
        if rows is None:
            return table
        if self.rows is None:
            return table.index_select(0, rows)
        return torch.nn.functional.embedding(rows, table, sparse=True)

    def restored(self, weights: Tensor) -> Tensor:
        """This batch's edge weights, scaled up to make good the edges that it lacks."""
        return weights if self.gain is None else weights * self.gain


def batches(
    graph: sp.csr_array,
    size: int,
    rng: np.random.Generator,
    device: torch.device,
    favoured: np.ndarray | None = None,
) -> Iterator[Batch]:
    if size >= graph.shape[0]:
        return repeat(Batch(Edges(graph, device)))
    return (
        Batch(
            Edges(part.graph, device),
            torch.tensor(part.rows, dtype=torch.int64, device=device),
            torch.tensor(part.positions, device=device),
            tensor(part.gain, device),
        )
        for part in subgraphs(graph, size, rng, favoured)
    )


def slow_down(optimizers: Iterable[torch.optim.Optimizer], steps_taken: int) -> None:
    """Lower the rates as 1/steps, or the noise of mini-batches never lets the labels settle.

    Tables learned by row keep their rate, as each row has taken few steps.
    """
    for optimizer in optimizers:
        if not isinstance(optimizer, RowAdam):
            rate = optimizer.defaults["lr"] * min(1, _STEPS_AT_FULL_RATE / steps_taken)
            optimizer.param_groups[0]["lr"] = rate


def check_interval(steps_per_epoch: int) -> int:
    """Epochs between two looks at the labels: ten, or fewer if each has many steps."""
    return max(1, _STEPS_BETWEEN_CHECKS // steps_per_epoch)


class Settling:
    """Says when the network's own labels have stopped changing. It never sees true ones."""

    def __init__(self, tol: float, patience: int = 2) -> None:
        self._tol, self._patience = tol, patience
        self._labels: Tensor | None = None
        self._calm = 0

    def settled(self, scores: Tensor) -> bool:
        previous, self._labels = self._labels, scores.argmax(dim=1)
        calm = previous is not None and (previous != self._labels).float().mean() < self._tol
        self._calm = self._calm + 1 if calm else 0
        return self._calm >= self._patience


def curves(names: Sequence[str], losses: Sequence[Any]) -> dict[str, np.ndarray]:
    """One curve per name, from one row of losses per epoch."""
    table = np.reshape(losses, (len(losses), len(names)))
    return {name: table[:, at].copy() for at, name in enumerate(names)}
