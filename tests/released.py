"""Harder fits for tests/models: overlapping groups, landmarks, networks, positions, absent views.

`python -m tests.released` saves those that the current format lacks.
"""

import json
import zlib
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.sparse as sp

import viewknit as vk
from viewknit.io.model import FORMAT_VERSION

N_OLD, N_NEW = 300, 200
# The estimator, its settings, and whether it gets the tables and the network.
FITS = {
    "clusters-landmarks": ("FusedClustering", {"n_clusters": 4, "n_landmarks": 120}, True, False),
    "clusters-chosen": ("FusedClustering", {}, True, False),
    "clusters-network": ("FusedClustering", {"n_clusters": 4}, True, True),
    "clusters-both": ("FusedClustering", {"n_clusters": 4, "n_landmarks": 120}, True, True),
    "clusters-network-alone": ("FusedClustering", {"n_clusters": 4}, False, True),
    "clusters-positions": ("FusedClustering", {"n_clusters": 4}, True, False),
    "labels-landmarks": ("FusedClassifier", {"n_landmarks": 120}, True, False),
    "labels-network": ("FusedClassifier", {}, True, True),
    "labels-both": ("FusedClassifier", {"n_landmarks": 120}, True, True),
    "gmc-landmarks": ("GMC", {"n_clusters": 4, "n_landmarks": 120}, True, False),
}


def samples(name, new):
    """The views and the truth. RandomState's stream is frozen across NumPy's releases."""
    rng, n = np.random.RandomState(0), N_OLD + N_NEW
    group, ids = rng.choice(4, n, p=[0.4, 0.3, 0.2, 0.1]), np.array([f"s{i}" for i in range(n)])
    first, second = (2.6 * np.eye(4, d)[group] + rng.normal(size=(n, d)) for d in (7, 5))
    second[rng.rand(n) < 0.2] = np.nan
    ends = np.argwhere(np.tril(rng.rand(n, n) < np.where(group[:, None] == group, 0.05, 0.004), -1))
    rows = np.arange(N_OLD, n) if new else np.arange(N_OLD)
    links = pd.DataFrame(ids[ends[np.isin(ends[:, 0], rows) & (ends[:, 1] < N_OLD)]])
    tables = {"a": vk.Table(first[rows], ids[rows]), "b": vk.Table(second[rows], ids[rows])}
    has_tables, has_network = FITS[name][2:]
    places = pd.DataFrame(rng.rand(n, 2) + np.outer(group, [1, 0]), ids).iloc[rows]
    views = vk.Views(
        tables if has_tables else None,
        {"links": links} if has_network else None,
        **({"positions": places} if "positions" in name else {}),
    )
    return views, pd.Series(group, ids)[views.ids].to_numpy()


def predictions(model, name):
    views = samples(name, new=True)[0]
    found = pd.Series(model.predict(views), views.ids)
    return found[[int(id_[1:]) >= N_OLD for id_ in views.ids]].tolist()


def checksum(value):
    if sp.issparse(value):
        value = value.toarray()
    if isinstance(value, list):
        return [checksum(item) for item in value]
    if isinstance(value, np.ndarray):
        numeric = value.dtype.kind in "biuf"
        return zlib.crc32(value.tobytes() if numeric else "".join(value).encode())
    return json.loads(json.dumps(value, default=np.ndarray.tolist))


if __name__ == "__main__":
    folder = Path(__file__).with_name("models") / f"v{FORMAT_VERSION}" / "harder"
    folder.mkdir(parents=True, exist_ok=True)
    for name, (estimator, settings, *_) in FITS.items():
        if not (path := folder / f"{name}.vk").exists():
            views, truth = samples(name, new=False)
            model = getattr(vk, estimator)(random_state=0, **settings)
            vk.save(model.fit(views, np.where(np.arange(len(truth)) < 60, truth, -1)), path)
            model = vk.load(path)
            results = {k: checksum(v) for k, v in vars(model).items() if k.endswith("_")}
            expected = {"results": results, "predicted": predictions(model, name)}
            path.with_suffix(".json").write_text(json.dumps(expected) + "\n")
