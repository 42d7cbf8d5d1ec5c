"""One contract for every index."""

import pickle
import tracemalloc

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from viewknit.neighbors import build_index, nearest_neighbors
from viewknit.neighbors.approximate import CellIndex
from viewknit.neighbors.base import smallest
from viewknit.neighbors.exact import ExactIndex, SparseIndex
from viewknit.runtime.threads import limited


@pytest.fixture(params=["exact", "sparse", "cells", "torch-cpu", "torch-cuda"])
def index_of(request):
    if request.param.startswith("torch"):
        torch, device = pytest.importorskip("torch"), request.param.removeprefix("torch-")
        if device == "cuda" and not torch.cuda.is_available():
            pytest.skip("no GPU")
        from viewknit.neighbors.gpu import TorchIndex

        return lambda points: TorchIndex(points, device)
    return {"exact": ExactIndex, "sparse": SparseIndex, "cells": CellIndex}[request.param]


def cloud(n, d=12, seed=0, dtype=np.float32):
    return np.random.default_rng(seed).normal(size=(n, d)).astype(dtype)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_finds_the_nearest_with_their_distances_in_order(index_of, dtype):
    points, queries = cloud(3000, dtype=dtype), cloud(300, seed=1, dtype=dtype)
    indices, distances = index_of(points).query(queries, 10)
    true = cdist(queries, points, "sqeuclidean")
    np.testing.assert_allclose(distances, np.take_along_axis(true, indices, axis=1), atol=1e-4)
    assert (np.diff(distances, axis=1) >= 0).all()
    assert all(len(set(row)) == 10 for row in indices)
    recall = np.mean(distances <= np.sort(true, axis=1)[:, [9]] + 1e-4)
    assert recall >= (0.95 if index_of is CellIndex else 1)


def test_a_point_is_not_its_own_neighbour_even_among_copies(index_of):
    points = np.repeat(cloud(20), 12, axis=0)
    indices, distances = nearest_neighbors(points, 5, index_of(points))
    assert (indices != np.arange(240)[:, None]).all()
    assert (indices // 12 == np.arange(240)[:, None] // 12).all()
    assert 0 <= distances.min() <= distances.max() < 1e-4


def test_gives_all_the_others_when_there_are_too_few(index_of):
    points = cloud(6)
    indices, _ = nearest_neighbors(points, 15, index_of(points))
    assert [sorted([i, *row]) for i, row in enumerate(indices)] == [list(range(6))] * 6


def test_is_the_same_on_any_number_of_threads(index_of):
    points, found = cloud(2500).round(), []
    for threads in (1, 3):
        with limited(threads):
            found.append(index_of(points).query(points, 8).indices)
    assert np.array_equal(*found)


def test_cells_smaller_than_k_lose_no_neighbours():
    points = cloud(2000, 5)
    found, true = (index(points).query(points, 120) for index in (CellIndex, ExactIndex))
    assert np.mean(found.distances <= true.distances[:, -1:] + 1e-4) >= 0.95
    assert all(len(set(row)) == 120 for row in found.indices)


def test_copies_of_one_point_do_not_fill_the_memory():
    points = np.vstack([np.zeros((5000, 12), np.float32), cloud(500)])
    tracemalloc.start()
    with limited(1):
        distances = CellIndex(points).query(points, 5).distances
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert distances[:5000].max() < 1e-5
    assert peak < len(points) ** 2


def test_an_index_on_a_device_is_sent_without_its_tensors():
    pytest.importorskip("torch")
    from viewknit.neighbors.gpu import TorchIndex

    points = cloud(200)
    index = TorchIndex(points)
    assert b"torch" not in (sent := pickle.dumps(index))
    assert np.array_equal(pickle.loads(sent).query(points, 3)[0], index.query(points, 3)[0])


def test_a_distant_origin_costs_no_precision():
    points = cloud(500)
    near, far = (nearest_neighbors(points + shift, 5).indices for shift in np.float32([0, 1000]))
    assert np.mean(near == far) > 0.99


def test_sparse_rows_can_be_centred_without_filling_them_in():
    points = sp.random_array((80, 50), density=0.2, rng=0, format="csr")
    centred = points.toarray() - points.toarray().mean(axis=1, keepdims=True)
    found = build_index(points, centre_rows=True).query(points, 4).distances
    np.testing.assert_allclose(found, ExactIndex(centred).query(centred, 4).distances, atol=1e-9)


def test_the_index_is_chosen_by_size():
    assert isinstance(build_index(cloud(5000, 2)), ExactIndex)
    assert isinstance(build_index(cloud(5000, 2), n_queries=10**6), CellIndex)


@pytest.mark.parametrize(("dtype", "order", "digits"), [("f4", "F", 1), ("f8", "C", -1)])
@given(st.integers(1, 3000), st.integers(1, 20), st.integers(0, 99))
def test_selection_agrees_with_a_stable_sort(dtype, order, digits, n, k, seed):
    scores, k = np.array(cloud(4, n, seed).round(digits), dtype, order=order), min(k, n)
    columns, values = smallest(scores, k)
    assert np.array_equal(values, np.sort(scores, axis=1)[:, :k])
    assert np.array_equal(columns, np.argsort(scores, axis=1, kind="stable")[:, :k])
