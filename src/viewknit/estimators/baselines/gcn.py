"""The estimator for a plain graph convolutional network."""

from typing import ClassVar

import numpy as np

from viewknit.estimators.baselines.base import GraphClassifier
from viewknit.estimators.baselines.complete import CompleteViews
from viewknit.estimators.result import Result
from viewknit.estimators.settings import Rule, number, whole
from viewknit.runtime import require
from viewknit.views import Matrix


class GCN(GraphClassifier):
    """Two graph convolutions on the mean of the views' graphs.

    It reads the joined prepared views. New samples take a vote of their nearest training samples.

    Parameters
    ----------
    hidden, n_epochs, n_neighbors : int
    dropout, learning_rate, weight_decay : float
    device : {"cpu", "cuda", "auto"}
    unlabeled
        The marker of an unknown label, beside None and NaN.
    random_state, n_jobs, verbose

    Attributes
    ----------
    transduction_, label_distributions_, confidence_, graph_, loss_curve_

    References
    ----------
    Kipf and Welling, ICLR 2017.

    Examples
    --------
    >>> import numpy as np, viewknit as vk
    >>> data = vk.datasets.large(200, n_classes=4)
    >>> labels = vk.GCN(random_state=0).fit_predict(data.views, [*data.labels[:40], *[-1] * 160])
    >>> bool(np.mean(labels == data.labels) > 0.9)
    True
    """

    hidden: int = 64
    n_epochs: int = 200
    dropout: float = 0.5
    learning_rate: float = 0.01
    weight_decay: float = 5e-4
    device: str = "cpu"
    _rules: ClassVar[dict[str, Rule]] = {
        "hidden": whole(),
        "n_epochs": whole(),
        "dropout": number(0, 0.99),
        "learning_rate": number(),
        "weight_decay": number(),
    }

    def _label(self, graph: Matrix, inputs: CompleteViews, codes: np.ndarray) -> Result:
        require("torch", "deep")
        from viewknit.nn.gcn_baseline import train_gcn

        scores, losses = train_gcn(
            graph,
            np.hstack(inputs.coordinates),
            codes,
            hidden=self.hidden,
            n_epochs=self.n_epochs,
            dropout=self.dropout,
            learning_rate=self.learning_rate,
            weight_decay=self.weight_decay,
            seed=self._seed(),
        )
        return Result(label_distributions=scores, loss_curve=np.asarray(losses))
