"""Replicates are grouped, labelled and judged as their subjects would be."""

import numpy as np
import pytest
from sklearn.datasets import make_blobs, make_moons
from sklearn.metrics import adjusted_rand_score

import viewknit as vk
from viewknit.neighbors import nearest_neighbors
from viewknit.solvers.fused.sets import tight_sets

CLASSES = 4


def cohort(n_subjects, repeats, seed=0, gap=0.8):
    """Two tables, each row's class and each row's subject. Cohorts share their classes."""
    fixed, rng = np.random.default_rng(0), np.random.default_rng(seed + 1)
    subjects = rng.permutation(np.repeat(np.arange(n_subjects), repeats))
    y = subjects % CLASSES
    tables = [
        gap * fixed.normal(size=(CLASSES, d))[y]
        + rng.normal(size=(n_subjects, d))[subjects]
        + 0.3 * rng.normal(size=(len(y), d))
        for d in (30, 20)
    ]
    return tables, y, subjects


def uneven(n_subjects):
    return 1 + np.random.default_rng(0).geometric(1 / 20, n_subjects)


@pytest.mark.parametrize("repeats", [2, 3, 12, 30])
def test_the_sets_are_the_subjects(repeats):
    tables, _, subjects = cohort(40, repeats)
    sets = tight_sets(nearest_neighbors(np.hstack(tables), 15), 1e-6)
    assert adjusted_rand_score(subjects, sets) > 0.95


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("width", [1, 2, 3, 5, 10, 40])
def test_clouds_and_shapes_have_no_sets(width, seed):
    clouds = make_blobs(300, width, centers=3, random_state=seed)[0]
    for points in (clouds, make_moons(300, noise=0.01 * width, random_state=seed)[0]):
        assert tight_sets(nearest_neighbors(points, 15), 1e-6) is None


@pytest.mark.parametrize(("repeats", "least"), [(12, 0.95), (20, 0.95), (uneven(80), 0.85)])
def test_clusters_and_the_tree_group_the_subjects(repeats, least):
    tables, y, _ = cohort(80, repeats)
    fusion = vk.FusedGraph(random_state=0).fit(tables)
    told, untold = (vk.FusedClustering(k, random_state=0).fit(fusion) for k in (CLASSES, None))
    assert adjusted_rand_score(y, told.labels_) > least
    assert adjusted_rand_score(y, untold.cut(CLASSES)) > least
    assert len(set(told.cut(150))) == 150


def test_among_many_subjects_the_number_of_groups_is_found():
    assert vk.FusedClustering(random_state=0).fit(cohort(200, 10)[0]).n_clusters_ == CLASSES
    with pytest.warns(UserWarning, match="no groups"):
        assert vk.FusedClustering(random_state=0).fit(cohort(200, 10, gap=0)[0]).n_clusters_ == 1


@pytest.mark.parametrize("n_landmarks", [20_000, 500])
@pytest.mark.parametrize("repeats", [3, 12])
def test_new_subjects_are_not_novel_but_noise_is(repeats, n_landmarks, tmp_path):
    (tables, y, _), (new, truth, _) = cohort(100, repeats), cohort(100, repeats, seed=1)
    fusion = vk.FusedGraph(n_landmarks=n_landmarks, random_state=0).fit(tables)
    vk.save(fusion, tmp_path / "fusion")
    fusion = vk.load(tmp_path / "fusion")
    classifier = vk.FusedClassifier(random_state=0).fit(fusion, y)
    assert np.mean(classifier.predict(new) == truth) > 0.9
    assert np.mean(vk.FusedClustering(CLASSES, random_state=0).fit(fusion).predict(new) < 0) < 0.1
    odd = [np.vstack([table, 2.5 * table[:20, ::-1]]) for table in new]
    assert (classifier.predict(odd)[-20:] == -1).all()


@pytest.mark.parametrize("n_landmarks", [20_000, 700])
def test_a_few_labelled_subjects_label_the_others(n_landmarks):
    tables, y, subjects = cohort(80, 20)
    model = vk.FusedClassifier(n_landmarks=n_landmarks, random_state=0)
    model.fit(tables, np.where(subjects < 3 * CLASSES, y, -1))
    assert np.mean(model.transduction_ == y) > 0.95
    assert np.mean(model.predict(tables) == model.transduction_) > 0.99


def test_training_replicates_are_predicted_as_they_were_labelled():
    tables, y, subjects = cohort(160, 4, gap=0.3)
    model = vk.FusedClassifier(random_state=0).fit(tables, np.where(subjects < 100, y, -1))
    assert np.array_equal(model.predict(tables), model.transduction_)


def test_a_subject_with_wrong_labels_is_doubted():
    tables, y, subjects = cohort(80, 6)
    model = vk.FusedClassifier(random_state=0).fit(tables, np.where(subjects == 0, 1, y))
    assert np.array_equal(model.doubt_ > 0.5, subjects == 0)


def test_labels_that_differ_within_subjects_are_learned():
    tables, _, subjects = cohort(80, 6)
    treated = np.random.default_rng(0).integers(2, size=len(subjects))
    tables[0][:, :3] += 0.9 * treated[:, None]
    model = vk.FusedClassifier(random_state=0).fit(tables, np.where(subjects < 60, treated, -1))
    assert np.mean(model.suggested_[subjects >= 60] == treated[subjects >= 60]) > 0.6


def test_clusters_without_labels_are_still_novel():
    X, y = make_blobs(1200, 30, centers=20, random_state=0)
    model = vk.FusedClassifier(random_state=0).fit(X, np.where(y < 4, y, -1))
    assert model.novel_[y >= 4].mean() > 0.7


def test_subjects_with_one_sample_stand_beside_those_with_many():
    tables, y, _ = cohort(200, np.where(np.arange(200) % 7, 1, 15))
    assert (
        adjusted_rand_score(y, vk.FusedClustering(CLASSES, random_state=0).fit_predict(tables))
        > 0.9
    )


@pytest.mark.parametrize("n_subjects", [8, 100])
def test_replicates_among_new_samples_are_no_new_type(n_subjects):
    (tables, y, _), (new, truth, _) = cohort(300, 1), cohort(n_subjects, 12, seed=1)
    model = vk.FusedClassifier(random_state=0).fit(tables, y)
    assert np.mean(model.predict(new) == truth) > 0.85
    assert np.mean(model.predict([np.repeat(table, 5, axis=0) for table in new]) < 0) < 0.15
