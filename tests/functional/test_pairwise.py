import pytest
import torch
from hypothesis import given, settings, strategies
from torch.testing import assert_close

from mmgauss import functional as F
from mmgauss.errors import InputError
from mmgauss.functional.neighbours import overlapping_pairs
from tests.functional.textbook import random_boxes, seeds, tensor


def scattered(seed, count, kind=5):
    boxes = random_boxes(seed, count) * tensor(10, 10, 1, 1, 1)
    return {4: F.bounds(boxes), 5: boxes, 8: F.corners(boxes).flatten(1)}[kind]


@pytest.mark.parametrize("measure", [F.iou, F.iof, F.kld, F.probiou, F.p2p])
@pytest.mark.parametrize("kind, counts", [(5, (30, 9000)), (5, (900, 20)), (4, (30, 900)), (8, (30, 300)), (5, (0, 3))])
def test_pairwise_is_the_broadcast_measure(measure, kind, counts):
    a, b = scattered(0, counts[0], kind), scattered(1, counts[1], kind)
    assert_close(F.pairwise(measure, a, b), measure(a[:, None], b))


@pytest.mark.parametrize("name", ["iou", "nwd"])
def test_pairwise_has_gradients(name):
    a, b = scattered(0, 20).requires_grad_(), scattered(1, 900)
    found, dense = F.pairwise(name, a, b), getattr(F, name)(a[:, None], b)
    assert_close(torch.autograd.grad(found.sum(), a), torch.autograd.grad(dense.sum(), a))


def test_pairwise_takes_gaussians_and_options():
    a, b = scattered(0, 20), scattered(1, 900)
    assert_close(F.pairwise("nwd", F.Gaussian.from_boxes(a), b, constant=30), F.nwd(a[:, None], b, constant=30))


@settings(max_examples=15)
@given(seeds, strategies.integers(0, 200), strategies.sampled_from([64, 1000, None]))
def test_overlapping_pairs_are_all_found_in_order(seed, count, chunk):
    a, b = scattered(seed, 12, 4).round(), scattered(seed + 1, count, 4).round()
    b[::9, 1] = torch.nan
    dense = ((a[:, None, :2] <= b[:, 2:]) & (b[:, :2] <= a[:, None, 2:])).all(-1).nonzero().tolist()
    assert [pair for found in overlapping_pairs(a, b, chunk) for pair in torch.stack(found, 1).tolist()] == dense


def test_each_distance_names_its_similarity():
    pair = tensor(1, 2, 6, 3, 0.3), tensor(0, 0, 8, 2, 0)
    expected = {
        "kld": 1 / (1 + F.kld(*pair)),
        "wasserstein_squared": F.nwd(*pair),
        "bhattacharyya": F.probiou(*pair),
        "Hellinger": F.probiou(*pair),
        "gcd": torch.exp(-F.gcd_squared(*pair).sqrt()),
        "ewd_squared": torch.exp(-F.ewd_squared(*pair).sqrt() / 25.6),
        "p2p": 1 / (1 + F.p2p(*pair)),
        F.iou: F.iou(*pair),
    }
    assert_close({name: F.similarity(name)(*pair) for name in expected}, expected)


@pytest.mark.parametrize(
    "measure, options, message",
    [
        ("kfiou", {}, "ignores the centres"),
        (F.mkiou, {}, "centres"),
        ("nwdd", {}, "'nwd'"),
        ("iou", {"scale": 1}, "none"),
    ],
)
def test_similarity_refuses(measure, options, message):
    with pytest.raises(InputError, match=message):
        F.similarity(measure, **options)
