import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp

import viewknit as vk
from tests.samples import blobs, network
from viewknit.evaluate.metrics import accuracy

torch = pytest.importorskip("torch")

from tests.oracles.sdcn import LiteralSDCN, normalized_graph  # noqa: E402
from viewknit.nn import inputs  # noqa: E402
from viewknit.nn.records import SDCNSettings  # noqa: E402
from viewknit.nn.sdcn import Trainer  # noqa: E402
from viewknit.nn.sdcn_network import encode  # noqa: E402
from viewknit.nn.training import Settling  # noqa: E402


def make(**settings):
    return vk.SDCN(**{"n_clusters": 3, "random_state": 0} | settings)


def trainer_for(x, graph, **settings):
    graph, settings = (
        inputs.Normalizer.fit(graph).transform(graph),
        SDCNSettings.of(make(**settings)),
    )
    return Trainer(x, None, graph, settings, np.random.default_rng(0), torch.device("cpu"))


def test_losses_and_gradients_match_the_transcription():
    (x,), y = blobs(40, (7,), noise=2)
    graph, widths = network(y), (9, 6, 12, 4)
    ours = trainer_for(x, graph, **vk.SDCN.PAPER | {"widths": widths, "epsilon": 0.3})
    ours.pretrain()
    ours.place_centres()
    net, literal = ours.network, LiteralSDCN(7, 3, widths, epsilon=0.3)
    layers = [*literal.encoder.parameters(), *literal.decoder.parameters()]
    mine, theirs = [*net.encoder, *ours.decoder], [*layers, *literal.gcn, literal.centres]
    layouts = [torch.t] * len(mine) + [lambda same: same] * (len(net.gcn) + 1)
    triples = list(zip([*mine, *net.gcn, net.centres], theirs, layouts, strict=True))
    with torch.no_grad():
        for a, b, layout in triples:
            layout(b).copy_(a)
    found = ours.losses(ours.whole)
    wanted = literal.losses(ours.x, normalized_graph(graph).to_dense())
    torch.testing.assert_close(found, wanted, rtol=1e-3, atol=0)
    found.sum().backward()
    wanted.sum().backward()
    for a, b, layout in triples:
        size = b.grad.abs().max().item()
        assert size > 0
        torch.testing.assert_close(a.grad, layout(b.grad), rtol=0, atol=1e-3 * size)


def test_principal_start_keeps_distances_and_pretraining_lowers_the_loss():
    (x,), y = blobs(60, (7,))
    start = trainer_for(x, network(y))
    codes = encode(start.network.encoder, start.x)
    torch.testing.assert_close(torch.pdist(codes), torch.pdist(start.x), rtol=1e-4, atol=1e-4)
    losses = trainer_for(x, network(y), init="random", pretrain_epochs=30).pretrain()
    assert losses[-1] < 0.8 * losses[0]


def test_the_network_corrects_noisy_features():
    (x,), y = blobs(300, (10,), noise=5)
    alone = accuracy(y, make().fit_predict(x))
    helped = accuracy(y, make().fit_predict(vk.Views([x], graphs=[network(y, 0.1)])))
    assert alone < 0.85
    assert helped > 0.95


@pytest.mark.parametrize("source", ["z", "q"])
def test_labels_and_centres_agree_with_z_and_q(source):
    views, _ = blobs(100, noise=3)
    state = torch.get_rng_state()
    model = make(labels_from=source, max_epochs=15).fit(views)
    assert np.array_equal(getattr(model, f"{source}_").argmax(axis=1), model.labels_)
    q = 1 / (1 + ((model.embedding_[:, None] - model.cluster_centers_) ** 2).sum(axis=2))
    np.testing.assert_allclose(model.q_, q / q.sum(axis=1, keepdims=True), atol=1e-4)
    assert model.z_.sum(axis=1) == pytest.approx(1, abs=1e-5)
    assert np.array_equal(model.predict(views), model.predict(views))
    assert torch.equal(torch.get_rng_state(), state)


@pytest.mark.parametrize("normalization", ["rows", "symmetric"])
def test_training_samples_are_predicted_as_they_were_labelled(normalization):
    (x,), y = blobs(120, (10,), noise=6)
    views = vk.Views([x], graphs=[3 * network(y, 0.06, 0.02)])
    model = make(normalization=normalization, max_epochs=10).fit(views)
    assert np.array_equal(model.predict(views), model.labels_)


def test_new_samples_are_placed_by_their_edges():
    (x,), y = blobs(150, (6,), noise=2)
    ids = np.array([f"s{i}" for i in range(150)])
    first, second = sp.triu(network(y, 0.3)).coords
    edges = pd.DataFrame({"source": ids[first], "target": ids[second]})
    old = vk.Views([pd.DataFrame(x[:120], ids[:120])], graphs=[edges[second < 120]])
    model, new = make().fit(old), vk.Views(graphs=[edges[(first < 120) & (second >= 120)]])
    rows = pd.Index(ids).get_indexer(new.ids)
    found = model.predict(new)[rows >= 120]
    assert accuracy(np.r_[y[:120], y[rows[rows >= 120]]], np.r_[model.labels_, found]) > 0.98


@pytest.mark.parametrize("seed", range(3))
def test_kernels_choose_and_weigh_neighbours_as_defined(seed):
    x, everyone = np.random.default_rng(seed).random((30, 5), np.float32), np.ones(30, bool)
    heat = np.exp(-((x[:, None] - x) ** 2).sum(axis=2) / 2)
    for rule, similarity, weights in (
        (inputs.NeighborRule(x, everyone, 4, t=2.0), heat, heat),
        (inputs.NeighborRule(x, everyone, 4, dot=True), x @ x.T, 1),
    ):
        np.fill_diagonal(similarity, 0)
        chosen = similarity >= np.sort(similarity, axis=1)[:, [-4]]
        np.testing.assert_allclose(rule.graph().toarray(), (chosen | chosen.T) * weights, atol=1e-5)


def test_the_kernel_follows_the_kind_of_data():
    counts = np.random.default_rng(0).poisson(0.3, (60, 20))
    assert set(make(max_epochs=1).fit(counts).graph_.data) == {1}
    assert len(set(make(max_epochs=1).fit(counts + 0.5).graph_.data)) > 10


def test_mini_batches_find_the_clusters_repeatably():
    views, y = blobs(600, noise=2)
    views[1][::4] = np.nan
    first, second = (make(batch_size=150).fit(views) for _ in range(2))
    assert accuracy(y, first.labels_) > 0.95
    assert np.array_equal(first.z_, second.z_)


def test_stops_when_labels_settle_unless_told_not_to():
    views, _ = blobs(60)
    assert make().fit(views).n_iter_ < make(tol=0, max_epochs=45).fit(views).n_iter_ == 45
    settling, same, other = Settling(0.01), torch.eye(3), torch.eye(3).flip(0)
    answers = [settling.settled(scores) for scores in (same, same, other, other, other)]
    assert answers == [False, False, False, False, True]


@pytest.mark.parametrize("widths", [(2,), (5, 3), (16, 16, 32, 8, 4)])
@pytest.mark.parametrize("recipe", [{}, vk.SDCN.PAPER], ids=["default", "paper"])
def test_any_depth_trains(recipe, widths):
    model = make(**recipe | {"widths": widths, "max_epochs": 3}).fit(blobs(45)[0])
    assert model.embedding_.shape == (45, widths[-1])
    assert set(model.labels_) == {0, 1, 2}


def test_clear_errors():
    (x,), y = blobs(30, (4,))
    with pytest.raises(vk.InputError, match="values beyond"):
        make(scaling="none").fit(x * 1e25)
    with pytest.raises(vk.InputError, match="training diverged"):
        make(learning_rate=1e20).fit(x)
    with pytest.raises(vk.InputError, match=r"30.*20|20.*30"):
        make().fit(vk.Views([x], graphs=[network(y[:20])]))
    with pytest.raises(vk.InputError, match="only 2 of the 30 samples differ"):
        make().fit(x[np.arange(30) % 2])


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize("batch_size", [None, 60])
def test_on_a_gpu(batch_size):
    views, y = blobs()
    model = make(device="cuda", batch_size=batch_size).fit(views)
    assert accuracy(y, model.labels_) == accuracy(y, model.predict(views)) == 1


def test_a_random_network_is_left_out():
    (table, _), y = blobs(300, noise=2)
    views = vk.Views([table], {"links": network(y, 0.03, 0.03)})
    with pytest.warns(UserWarning, match="leaves out 'links'"):
        model = make().fit(views)
    assert accuracy(y, model.labels_) > 0.97
    assert accuracy(y, model.predict(views)) > 0.97


def test_a_good_network_is_kept_beside_a_table_of_noise():
    y, noise = blobs(300)[1], np.random.default_rng(1).normal(size=(300, 8))
    assert accuracy(y, make().fit_predict(vk.Views([noise], [network(y)]))) > 0.9


def test_a_noisy_network_adds_to_the_table():
    data = vk.datasets.citations(1000)
    alone = accuracy(data.labels, make(n_clusters=6).fit_predict(data.views.features[0]))
    assert accuracy(data.labels, make(n_clusters=6).fit_predict(data.views)) > max(0.9, alone)
