"""The estimator for the learnable graph convolutional network with feature fusion."""

from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np

from viewknit.estimators.base import Fit
from viewknit.estimators.classifier import Classifier
from viewknit.estimators.deep import TRAINING_RULES, batch_corrected, described
from viewknit.estimators.result import Result
from viewknit.estimators.settings import Rule, number, one_of, several, whole
from viewknit.graph.weights import fuse
from viewknit.nn import inputs
from viewknit.nn.records import LGCNFFModel, LGCNFFSettings
from viewknit.nn.sampling import rows_per_batch
from viewknit.runtime import InputError, listed, require, saved
from viewknit.runtime.threads import thread_map
from viewknit.solvers.batches import Correction, corrected
from viewknit.solvers.fused.networks import NetworkMap
from viewknit.solvers.fused.relevance import judge_networks
from viewknit.views import Views
from viewknit.views.schema import Samples


@saved
@dataclass(frozen=True)
class LGCNFFPredictor:
    """`neighbors` has an entry for each table, and `normalizers` for each view.

    `communities` has the coordinates of each network that serves as a table too, or else None.
    """

    scalers: list[inputs.InputScaler]
    neighbors: list[inputs.NeighborRule]
    normalizers: list[inputs.Normalizer]
    model: LGCNFFModel
    correction: Correction | None = None
    communities: list[NetworkMap | None] = field(default_factory=list)


def _with_communities(
    tables: list[np.ndarray], communities: list[NetworkMap | None], samples: Samples
) -> tuple[list[np.ndarray], np.ndarray]:
    """All that H is learned from, and which samples have each."""
    pairs = zip(communities, samples.graphs, strict=False)
    views = [how(graph, samples.known, None) for how, graph in pairs if how]
    present = np.column_stack([samples.present[:, : len(tables)], *(v.present for v in views)])
    return [*tables, *(view.points for view in views)], present


class LGCNFF(Classifier):
    """LGCN-FF: a graph convolutional classifier on a learned graph and fused features.

    Fuses the views' sparse codes into one learned input H, and their neighbour graphs into one
    learned graph, then labels all samples with a GCN. It needs the extra ``deep``.
    ``LGCNFF(**LGCNFF.PAPER)`` is the paper's recipe; docs/deep.md lists the differences.

    Parameters
    ----------
    n_neighbors : int or None
        None means 10, or fewer for very small classes.
    self_loop : float
        The weight of a sample's edge to itself in a table's graph, where the others weigh 1.
    min_shared_neighbors : int
        Drop a table's edges whose ends share fewer neighbours than this.
    scaling : {"auto", "unit", "none"}
        "auto" weighs each table by its kind and reduces it to `n_components` whitened columns;
        "unit" only scales its rows to length 1.
    n_components : int
    encoder_widths, fusion_widths, gcn_widths : tuple of int
        The encoders' layers, the last being the code and H; the hidden layers of G and the GCN.
    decoder : {"linear", "sigmoid", "relu"}
        Sigmoid layers and a linear output; sigmoid throughout; or ReLU throughout.
    init : {"principal", "random"}
    sparsity, sparsity_weight : float
        ρ and β.
    shrinkage, learn_view_weights : bool
        The paper's ablations turn off the first, and then both.
    dropout : float
    learning_rates : tuple of 4 floats
        For the autoencoders; G; H; and the GCN with π, S and θ.
    weight_decay : float
    decay : {"gcn", "features", "all"}
        The parameters that `weight_decay` applies to: the GCN's weights; the autoencoders, G and
        H; or all those with π, S and θ.
    max_epochs : int
    tol : float
        Stop once less than this share of the predicted labels changes, twice running; 0 never does.
    batch_size : "auto", int or None
        Rows per step. "auto" takes all of up to 10,000, and otherwise 4,096; None takes all.
    unlabeled : object
        The marker of an unknown label, beside None and NaN.
    device : {"auto", "cpu", "cuda"}
    random_state, n_jobs, verbose
        As in scikit-learn, but all cores are used by default.

    Attributes
    ----------
    classes_, transduction_, label_distributions_, confidence_
    view_weights_ : softmax(π), for the tables' graphs and then the networks.
    graph_ : ρ(A), self-loops included.
    edge_scores_, thresholds_ : S and θ.
    embedding_ : H.
    loss_curves_ : dict of arrays, the loss of each of the four steps by epoch.
    n_iter_ : the number of epochs.

    References
    ----------
    Chen, Fu, Yao, Guo, Plant and Wang, "Learnable graph convolutional network and feature fusion
    for multi-view learning", Information Fusion 2023.

    Examples
    --------
    >>> import numpy as np, viewknit as vk
    >>> rng, y = np.random.default_rng(0), np.arange(90) % 3
    >>> views = [5 * np.eye(3, width)[y] + rng.normal(size=(90, width)) / 2 for width in (8, 5)]
    >>> model = vk.LGCNFF(random_state=0).fit(views, np.where(np.arange(90) < 9, y, -1))
    >>> bool((model.transduction_ == y).all())
    True
    """

    PAPER: ClassVar[dict[str, Any]] = {
        "n_neighbors": 15,
        "self_loop": 1.0,
        "scaling": "unit",
        "encoder_widths": (2048, 1024),
        "fusion_widths": (512,),
        "gcn_widths": (512,),
        "decoder": "sigmoid",
        "init": "random",
        "learning_rates": (1e-3, 1e-2, 1e-2, 1e-2),
        "weight_decay": 0.01,
        "decay": "features",
        "max_epochs": 180,
        "tol": 0.0,
        "batch_size": None,
    }
    _predicts_with = LGCNFFPredictor
    _rules: ClassVar[dict[str, Rule]] = TRAINING_RULES | {
        "self_loop": number(1e-3, 1e6),
        "min_shared_neighbors": whole(0),
        "encoder_widths": several(whole(), 1),
        "fusion_widths": several(whole()),
        "gcn_widths": several(whole()),
        "decoder": one_of("linear", "sigmoid", "relu"),
        "sparsity": number(1e-4, 0.999),
        "sparsity_weight": number(),
        "shrinkage": one_of(True, False),
        "learn_view_weights": one_of(True, False),
        "dropout": number(0, 0.99),
        "learning_rates": several(number(1e-12), 4, 4),
        "weight_decay": number(),
        "decay": one_of("gcn", "features", "all"),
    }

    def __init__(
        self,
        *,
        n_neighbors: int | None = None,
        self_loop: float = 6.0,
        min_shared_neighbors: int = 0,
        scaling: str = "auto",
        n_components: int = 32,
        encoder_widths: tuple[int, ...] = (128, 128),
        fusion_widths: tuple[int, ...] = (128,),
        gcn_widths: tuple[int, ...] = (64,),
        decoder: str = "linear",
        init: str = "principal",
        sparsity: float = 0.05,
        sparsity_weight: float = 1.0,
        shrinkage: bool = True,
        learn_view_weights: bool = True,
        dropout: float = 0.3,
        learning_rates: tuple[float, float, float, float] = (1e-4, 1e-3, 1e-2, 1e-2),
        weight_decay: float = 0.005,
        decay: str = "gcn",
        max_epochs: int = 60,
        tol: float = 0.002,
        batch_size: int | str | None = "auto",
        unlabeled: Any = -1,
        device: str = "auto",
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.self_loop = self_loop
        self.min_shared_neighbors = min_shared_neighbors
        self.scaling = scaling
        self.n_components = n_components
        self.encoder_widths = encoder_widths
        self.fusion_widths = fusion_widths
        self.gcn_widths = gcn_widths
        self.decoder = decoder
        self.init = init
        self.sparsity = sparsity
        self.sparsity_weight = sparsity_weight
        self.shrinkage = shrinkage
        self.learn_view_weights = learn_view_weights
        self.dropout = dropout
        self.learning_rates = learning_rates
        self.weight_decay = weight_decay
        self.decay = decay
        self.max_epochs = max_epochs
        self.tol = tol
        self.batch_size = batch_size
        self.unlabeled = unlabeled
        self.device = device
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _corrects_batches(self) -> bool:
        return self.scaling == "auto"

    def memory_needed(self, views: Views) -> float:
        n, m = len(views), len(views.names)
        columns = inputs.column_count(views, self.scaling, self.n_components)
        per_row = 2 * m * sum(self.encoder_widths) + sum(self.fusion_widths) + columns
        step = 12 * rows_per_batch(self.batch_size, n) * per_row
        edges = m * 2 * (self.n_neighbors or 10) * (60 + 8 * m)
        held = 12 * columns + 24 * self.encoder_widths[-1] + 12 * sum(self.gcn_widths) + edges
        return super().memory_needed(views) + step + n * held

    def _fit(self, samples: Samples, codes: np.ndarray) -> Fit:
        require("torch", "deep")
        from viewknit.nn.lgcnff import train

        scalers = inputs.fit_scalers(samples, self.scaling, self.n_components, whiten=True)
        correction, tables = batch_corrected(inputs.scaled_tables(scalers, samples), samples)
        if samples.features and samples.graphs and not any(np.ptp(t, axis=0).any() for t in tables):
            raise InputError(
                f"all samples are alike in {listed(self.view_names_[: len(tables)])}, from which "
                "LGCN-FF learns its input. Give the network alone"
            )
        k = inputs.neighbor_count(self.n_neighbors, len(samples), codes.max() + 1)
        rules = [
            inputs.NeighborRule(tables[v], samples.present[:, v], k)
            for v in range(len(samples.features))
        ]
        graphs = thread_map(
            lambda rule: inputs.without_weak_edges(rule.graph(), self.min_shared_neighbors),
            rules,
        )
        normalizers = [inputs.Normalizer.fit(graph, self.self_loop) for graph in graphs]
        normalizers += [inputs.Normalizer.fit(graph) for graph in samples.graphs]
        pairs = zip(normalizers, [*graphs, *samples.graphs], strict=True)
        graphs = [normalizer.transform(graph) for normalizer, graph in pairs]
        seed, communities = self._seed(), []
        if samples.graphs and self.scaling == "auto":
            communities = judge_networks(samples, np.hstack(tables), seed)[1]
        tables, present = _with_communities(tables, communities, samples)
        result = train(tables, present, graphs, codes, LGCNFFSettings.of(self), seed)
        kept = LGCNFFPredictor(scalers, rules, normalizers, result.model, correction, communities)
        return kept, Result(
            label_distributions=result.probabilities,
            graph=result.model.graph,
            edge_scores=result.edge_scores,
            thresholds=result.thresholds,
            embedding=result.model.embedding,
            view_weights=result.model.view_weights,
            loss_curves=result.losses,
            n_iter=len(result.losses["gcn"]),
            **described(scalers, self.scaling, self.view_names_, len(samples.features)),
        )

    def _predict_proba(self, samples: Samples) -> np.ndarray:
        require("torch", "deep")
        from viewknit.nn.lgcnff import predict

        kept: LGCNFFPredictor = self._predictor
        model, tables = kept.model, inputs.scaled_tables(kept.scalers, samples)
        tables = corrected(kept.correction, tables, samples.present, samples.batch)
        links = inputs.links(kept.neighbors, tables, samples.present)
        pairs = zip(kept.normalizers, [*links, *samples.links], strict=True)
        rows = [normalizer.attach(edges) for normalizer, edges in pairs]
        graph = inputs.extended(model.graph, fuse(rows, model.mean_shrinkage * model.view_weights))
        return predict(model, *_with_communities(tables, kept.communities, samples), graph)
