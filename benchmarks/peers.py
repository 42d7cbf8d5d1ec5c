"""What people run instead of viewknit. Each gets the same prepared views and the true k.

pip install snfpy muon leidenalg igraph seaborn && pip install --no-deps mvlearn==0.5.0
"""

import numpy as np
import scipy.sparse as sp
from sklearn import cluster
from sklearn.decomposition import PCA, TruncatedSVD
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.preprocessing import normalize, scale

COLUMNS = 40


def prepared(table):
    """The usual recipe: tf-idf and SVD if sparse, or else standard scores and PCA; unit rows."""
    if sp.issparse(table):
        reducer, table = TruncatedSVD, TfidfTransformer().fit_transform(table.astype("f4"))
    else:
        table = np.asarray(table, "f4")
        reducer, table = PCA, scale(table if table.min() < 0 else np.sqrt(table))
    if table.shape[1] > COLUMNS:
        table = reducer(COLUMNS, random_state=0).fit_transform(table)
    return normalize(table)


def kmeans(views, k):
    return cluster.k_means(np.hstack(views), k, n_init=10, random_state=0)[1]


def spectral(views, k):
    joined = np.hstack(views)
    settings = {"affinity": "nearest_neighbors", "n_neighbors": 15, "random_state": 0}
    settings["eigen_solver"] = "amg" if len(joined) > 20_000 else "arpack"
    return cluster.SpectralClustering(k, **settings).fit(joined).labels_


def coreg(views, k):
    import mvlearn.cluster

    method = mvlearn.cluster.MultiviewCoRegSpectralClustering
    return method(k, n_init=10, random_state=0).fit_predict(views)


def snf(views, k):
    import snf.compute

    # snfpy's input check uses a keyword that scikit-learn no longer has.
    snf.compute.check_array = lambda array, **_: np.asarray(array, float)
    affinities = snf.compute.make_affinity(views, K=20, normalize=False)
    return cluster.spectral_clustering(
        snf.compute.snf(affinities, K=20), n_clusters=k, random_state=0
    )


def wnn(views, k):
    """muon's weighted nearest neighbours, then Leiden at a resolution searched to give k."""
    import muon
    import scanpy

    # scanpy and muon call a method of SciPy's older sparse type on pynndescent's result.
    sp.csr_array.getnnz = sp.csr_matrix.getnnz
    modalities = {}
    for position, view in enumerate(views):
        modality = modalities[f"m{position}"] = scanpy.AnnData(view)
        modality.var_names = [f"m{position}_{column}" for column in range(view.shape[1])]
        scanpy.pp.neighbors(modality, use_rep="X")
        modality.obsp["distances"] = sp.csr_matrix(modality.obsp["distances"])
    cells = muon.MuData(modalities)
    muon.pp.neighbors(cells, n_multineighbors=min(200, len(cells) // 2))
    return _communities(cells.obsp["connectivities"], k)


def leiden(views, k):
    """scanpy's neighbours in the joined views, then Leiden at a resolution searched to give k."""
    import scanpy

    cells = scanpy.AnnData(np.hstack(views))
    scanpy.pp.neighbors(cells, use_rep="X")
    return _communities(cells.obsp["connectivities"], k)


def _communities(graph, k):
    import scanpy

    holder, exponent, step = scanpy.AnnData(shape=(graph.shape[0], 0)), -0.5, 1.25
    for _ in range(10):
        scanpy.tl.leiden(holder, 10**exponent, adjacency=graph, flavor="igraph", n_iterations=2)
        labels = holder.obs["leiden"].cat.codes.to_numpy()
        if labels.max() + 1 == k:
            break
        exponent, step = exponent + step * np.sign(k - labels.max() - 1), step / 2
    return labels


PEERS = {peer.__name__: peer for peer in (kmeans, spectral, coreg, snf, wnn, leiden)}
