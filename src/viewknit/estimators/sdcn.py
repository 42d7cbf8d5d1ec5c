"""The estimator for the structural deep clustering network."""

import warnings
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import scipy.sparse as sp

from viewknit.estimators.base import Fit
from viewknit.estimators.clusterer import Clusterer
from viewknit.estimators.deep import TRAINING_RULES, batch_corrected, described
from viewknit.estimators.result import Result
from viewknit.estimators.settings import Rule, number, one_of, optional, several, whole
from viewknit.graph.weights import fuse
from viewknit.nn import inputs
from viewknit.nn.records import SDCNModel, SDCNSettings
from viewknit.nn.sampling import rows_per_batch
from viewknit.runtime import InputError, listed, require, saved
from viewknit.solvers.batches import Correction, corrected
from viewknit.solvers.fused.relevance import judge_networks
from viewknit.views import Views
from viewknit.views.matrices import first_copies
from viewknit.views.schema import Samples

# Student's t has a fixed width of 1. At this typical length of a row, clusters lie a few widths
# apart: Q is neither flat nor already certain.
_ROW_LENGTH = 4.0


@saved
@dataclass(frozen=True)
class SDCNPredictor:
    """New samples are linked by the networks, or by `neighbors` if those have no weight."""

    scalers: list[inputs.InputScaler]
    gain: float
    neighbors: inputs.NeighborRule
    network_weights: np.ndarray
    normalizer: inputs.Normalizer
    graph: sp.csr_array
    model: SDCNModel
    correction: Correction | None = None


class SDCN(Clusterer):
    """SDCN: deep clustering by an autoencoder and a graph convolutional network.

    An autoencoder feeds each layer of a GCN, and one sharpened target teaches both. The graph is
    the given networks or else neighbours in the joined tables. It needs the extra ``deep``.
    ``SDCN(n_clusters, **SDCN.PAPER)`` is the paper's recipe; docs/deep.md lists the differences.

    Parameters
    ----------
    n_clusters : int
    n_neighbors : int or None
        None means 10, or fewer for very small clusters.
    kernel : {"auto", "heat", "dot"}
        How neighbours are found. "auto" takes the dot product for tables of whole numbers.
    t : float or None
        The heat kernel's width. None sets it per sample; ``inf`` gives every edge weight 1.
    normalization : {"rows", "symmetric"}
        Of A + I.
    scaling : {"auto", "unit", "none"}
        "auto" weighs each table by its kind and reduces it to `n_components` columns; "unit"
        only scales its rows to length 1. "auto" also leaves out a network that looks random.
    n_components : int
    widths : tuple of int
        The layers of the encoder and of the GCN; the last is the code.
    init : {"principal", "random"}
    epsilon : float
        The autoencoder's share in what each GCN layer reads.
    cluster_weight, gcn_weight : float
        α and β, the weights of KL(P‖Q) and KL(P‖Z).
    smoothing_hops : int
        How far the graph smooths the codes for k-means, and Q for the target. 0 is off.
    pretrain_epochs, max_epochs : int
    learning_rate : float
    tol : float
        Stop once less than this share of the labels changes, twice running; 0 never does.
    batch_size : "auto", int or None
        Rows per step. "auto" takes all of up to 10,000, and otherwise 4,096; None takes all.
    labels_from : {"z", "q"}
    device : {"auto", "cpu", "cuda"}
    random_state, n_jobs, verbose
        As in scikit-learn, but all cores are used by default.

    Attributes
    ----------
    labels_
    z_, q_ : the soft assignments of the GCN and of the codes.
    embedding_, cluster_centers_ : the codes, and μ.
    graph_ : A, without self-loops.
    loss_curves_ : dict of arrays, pretraining and the three weighted terms by epoch.
    n_iter_ : the number of epochs after pretraining.

    References
    ----------
    Bo, Wang, Shi, Zhu, Lu and Cui, "Structural Deep Clustering Network", WWW 2020.

    Examples
    --------
    >>> import numpy as np, viewknit as vk
    >>> rng, y = np.random.default_rng(0), np.arange(90) % 3
    >>> table = 5 * np.eye(3)[y] + rng.normal(size=(90, 3)) / 2
    >>> np.bincount(vk.SDCN(3, random_state=0).fit_predict(table)).tolist()
    [30, 30, 30]
    """

    PAPER: ClassVar[dict[str, Any]] = {
        "t": float("inf"),
        "normalization": "symmetric",
        "scaling": "none",
        "widths": (500, 500, 2000, 10),
        "init": "random",
        "cluster_weight": 0.1,
        "gcn_weight": 0.01,
        "smoothing_hops": 0,
        "pretrain_epochs": 30,
        "max_epochs": 200,
        "learning_rate": 1e-3,
        "tol": 0.0,
        "batch_size": None,
    }
    _predicts_with = SDCNPredictor
    _rules: ClassVar[dict[str, Rule]] = TRAINING_RULES | {
        "n_clusters": whole(),
        "kernel": one_of("auto", "heat", "dot"),
        "t": optional(number(1e-30)),
        "normalization": one_of("rows", "symmetric"),
        "widths": several(whole(), 1),
        "epsilon": number(0, 1),
        "cluster_weight": number(),
        "gcn_weight": number(),
        "smoothing_hops": whole(0),
        "pretrain_epochs": whole(0),
        "learning_rate": number(),
        "labels_from": one_of("z", "q"),
    }

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        n_neighbors: int | None = None,
        kernel: str = "auto",
        t: float | None = None,
        normalization: str = "rows",
        scaling: str = "auto",
        n_components: int = 40,
        widths: tuple[int, ...] = (64, 64, 128, 32),
        init: str = "principal",
        epsilon: float = 0.5,
        cluster_weight: float = 0.3,
        gcn_weight: float = 0.01,
        smoothing_hops: int = 6,
        pretrain_epochs: int = 3,
        max_epochs: int = 100,
        learning_rate: float = 4e-3,
        tol: float = 0.002,
        batch_size: int | str | None = "auto",
        labels_from: str = "z",
        device: str = "auto",
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.n_clusters = n_clusters
        self.n_neighbors = n_neighbors
        self.kernel = kernel
        self.t = t
        self.normalization = normalization
        self.scaling = scaling
        self.n_components = n_components
        self.widths = widths
        self.init = init
        self.epsilon = epsilon
        self.cluster_weight = cluster_weight
        self.gcn_weight = gcn_weight
        self.smoothing_hops = smoothing_hops
        self.pretrain_epochs = pretrain_epochs
        self.max_epochs = max_epochs
        self.learning_rate = learning_rate
        self.tol = tol
        self.batch_size = batch_size
        self.labels_from = labels_from
        self.device = device
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _corrects_batches(self) -> bool:
        return self.scaling == "auto"

    def memory_needed(self, views: Views) -> float:
        n, columns = len(views), inputs.column_count(views, self.scaling, self.n_components)
        step = 30 * rows_per_batch(self.batch_size, n) * (sum(self.widths) + columns)
        held = 16 * columns + 16 * max(self.widths) + 40 * self.n_clusters
        return super().memory_needed(views) + step + n * held

    def _fit(self, samples: Samples) -> Fit:
        require("torch", "deep")
        from viewknit.nn.sdcn import train

        scalers = inputs.fit_scalers(samples, self.scaling, self.n_components)
        correction, tables = batch_corrected(inputs.scaled_tables(scalers, samples), samples)
        gain = float(_ROW_LENGTH / np.sqrt(len(tables))) if self.scaling == "auto" else 1.0
        points = np.hstack(tables) * np.float32(gain)
        if (distinct := len(first_copies([points])[0])) < self.n_clusters:
            raise InputError(
                f"{self.n_clusters} clusters were asked for, but only {distinct} of the "
                f"{len(samples)} samples differ in their tables"
            )
        seed = self._seed()
        weights = self._network_weights(samples, points, seed)
        k = inputs.neighbor_count(self.n_neighbors, len(samples), self.n_clusters)
        dot = self.kernel == "dot" or (
            self.kernel == "auto"
            and not weights.any()
            and all(map(inputs.is_discrete, samples.features))
        )
        rule = inputs.NeighborRule(points, np.ones(len(points), bool), k, dot, self.t)
        graph = fuse(samples.graphs, weights) if weights.any() else rule.graph()
        normalizer = inputs.Normalizer.fit(graph, by_rows=self.normalization == "rows")
        normalized = normalizer.transform(graph)
        present, widths = samples.present[:, : len(tables)], [table.shape[1] for table in tables]
        observed = None if present.all() else np.repeat(present, widths, axis=1)
        found = train(points, observed, normalized, SDCNSettings.of(self), seed)
        predictor = SDCNPredictor(
            scalers, gain, rule, weights, normalizer, normalized, found.model, correction
        )
        return predictor, Result(
            labels=found.labels,
            z=found.z,
            q=found.q,
            embedding=found.codes,
            graph=graph,
            cluster_centers=found.model.centres,
            loss_curves=found.losses,
            n_iter=len(found.losses["gcn"]),
            **described(scalers, self.scaling, self.view_names_, len(samples.features)),
        )

    def _network_weights(self, samples: Samples, points: np.ndarray, seed: int) -> np.ndarray:
        """Weights for the mean of the networks, each at a mean edge weight of 1."""
        graphs = samples.graphs
        used = np.ones(len(graphs), bool)
        if graphs and self.scaling == "auto":
            used = judge_networks(samples, points, seed)[0]
        if not used.all():
            ignored = listed(np.array(self.view_names_[-len(graphs) :])[~used].tolist())
            warnings.warn(f"SDCN leaves out {ignored}: its edges look random", stacklevel=6)
        means = np.array([graph.data.mean(dtype=float) if graph.nnz else 1 for graph in graphs])
        return used / (means * max(1, used.sum()))

    def _predict(self, samples: Samples) -> np.ndarray:
        require("torch", "deep")
        from viewknit.nn.sdcn import apply

        kept: SDCNPredictor = self._predictor
        tables = inputs.scaled_tables(kept.scalers, samples)
        tables = corrected(kept.correction, tables, samples.present, samples.batch)
        new = np.hstack(tables) * np.float32(kept.gain)
        if kept.network_weights.any():
            links = fuse(samples.links, kept.network_weights)
        else:
            links = kept.neighbors.links(new, np.ones(len(new), bool))
        rows, everyone = kept.normalizer.attach(links), np.vstack([kept.neighbors.points, new])
        _, q, z = apply(kept.model, everyone, inputs.extended(kept.graph, rows))
        return (z if self.labels_from == "z" else q)[-len(new) :].argmax(axis=1)
