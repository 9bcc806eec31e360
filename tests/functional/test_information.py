from functools import partial

import numpy as np
import pytest
import scipy.stats
import torch
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from mmgauss.errors import InputError
from mmgauss.functional import entropy, joint_histogram, mutual_information, nid, nmi, variation_of_information

BINS = 4
HARD = dict(bins=BINS, limits=(0, BINS), soft=False)
MEASURES = [entropy, mutual_information, variation_of_information, nid, partial(nid, form="max"), nmi]
triples = st.lists(st.tuples(*[st.integers(0, BINS - 1)] * 3), min_size=1, max_size=40).map(
    lambda rows: torch.tensor(rows, dtype=torch.float64).T
)
permutations = st.permutations(range(BINS)).map(torch.tensor)


def noise(*shape):
    return torch.rand(shape, dtype=torch.float64, generator=torch.Generator().manual_seed(0))


@pytest.mark.parametrize("distance", MEASURES[2:5])
@given(labels=triples)
def test_metric_axioms(distance, labels):
    d = distance(labels[:, None], labels[None], **HARD)
    assert (d >= 0).all() and d.diagonal().max() < 1e-12
    torch.testing.assert_close(d, d.T)
    assert (d[:, None, :] <= d[:, :, None] + d[None] + 1e-12).all()
    x, y, _ = labels.tolist()
    assert (d[0, 1] < 1e-12) == (len(set(x)) == len(set(y)) == len(set(zip(x, y, strict=True))))


@given(triples)
def test_bounds_and_the_relation_to_nmi(labels):
    joint = joint_histogram(*labels[:2], **HARD)
    first, second, both = entropy(joint.sum(1)), entropy(joint.sum(0)), entropy(joint)
    assert 0 <= nid(joint, form="max") <= nid(joint) + 1e-12 and nid(joint) <= 1 <= nmi(joint) <= 2
    assert variation_of_information(joint) <= both + 1e-12 <= np.log(BINS**2) + 1e-9
    assert mutual_information(joint) <= min(first, second) + 1e-12
    if both > 0:
        assert nid(joint) == pytest.approx(2 - (first + second) / both)
        assert nmi(joint) == pytest.approx((first + second) / both)


@given(triples, permutations, permutations)
def test_the_order_of_the_bins_does_not_matter(labels, rows, columns):
    x, y, _ = labels
    for measure in MEASURES:
        relabelled = measure(rows[x.long()].double(), columns[y.long()], **HARD)
        torch.testing.assert_close(relabelled, measure(x, y, **HARD))


@given(triples)
def test_against_scipy_and_scikit_learn(labels):
    x, y, _ = labels
    joint, names = joint_histogram(x, y, **HARD), labels[:2].long().numpy()
    assert entropy(joint.sum(1)) == pytest.approx(scipy.stats.entropy(np.bincount(names[0])))
    assert entropy(x, y, **HARD) == pytest.approx(
        scipy.stats.entropy(metrics.cluster.contingency_matrix(*names).ravel())
    )
    assert mutual_information(joint) == pytest.approx(metrics.mutual_info_score(*names), abs=1e-12)
    shared = metrics.normalized_mutual_info_score(*names, average_method="max")
    assert nid(joint, form="max") == pytest.approx(1 - shared, abs=1e-12)


def test_independent_signals_are_at_distance_one():
    assert nid(torch.outer(noise(5), noise(7))) == pytest.approx(1)


@pytest.mark.parametrize("samples", [50, 8192, 10_007])
def test_histograms_against_numpy_and_the_dense_formula(samples):
    x, y, weights = noise(3, samples)
    counts = np.histogram2d(x.numpy(), y.numpy(), (5, 7), weights=weights.numpy())[0]
    np.testing.assert_allclose(joint_histogram(x, y, (5, 7), weights=weights, soft=False), counts / counts.sum())
    rows = (1 - (4 * (x - 0.2).clamp(0, 0.5)[:, None] / 0.5 - torch.arange(5)).abs()).clamp(min=0)
    columns = (1 - (6 * y[:, None] - torch.arange(7)).abs()).clamp(min=0)
    soft = joint_histogram(x, y, (5, 7), weights=weights, limits=((0.2, 0.7), (0, 1)))
    torch.testing.assert_close(soft, (rows.T * weights) @ columns / weights.sum())


@pytest.mark.parametrize("limits", [None, (0.1, 0.9)])
@pytest.mark.parametrize("measure", MEASURES)
def test_gradients_agree_with_finite_differences(measure, limits):
    inputs = [signal.clone().requires_grad_() for signal in noise(3, 2, 12)]
    assert torch.autograd.gradcheck(lambda x, y, w: measure(x, y, bins=4, weights=w, limits=limits), inputs)


def test_gradients_of_a_long_signal():
    inputs = [signal.clone().requires_grad_() for signal in noise(2, 10_007)]
    assert torch.autograd.gradcheck(lambda x, y: 1e4 * nid(x, x + y, bins=4), inputs, eps=1e-8, fast_mode=True)


def test_batches_broadcast():
    x, y = noise(2, 1, 99), noise(3, 99) ** 2
    torch.testing.assert_close(nid(x, y), torch.tensor([[nid(a[0], b) for b in y] for a in x]))
    assert nid(x[:0], y).shape == (0, 3)


def test_samples_of_no_weight_are_ignored_and_other_nans_show():
    x, y = noise(2, 30)
    spoilt = torch.cat([torch.tensor([torch.nan, 1e9]), x[2:]]).requires_grad_()
    distance = nid(spoilt, y, weights=torch.arange(30) > 1)
    distance.backward()
    torch.testing.assert_close(distance, nid(x[2:], y[2:]))
    assert spoilt.grad.isfinite().all()
    assert all(nid(spoilt, y, soft=soft, limits=span).isnan() for soft in (True, False) for span in (None, (0, 1)))
    assert nid(spoilt, y, weights=torch.ones(30)).isnan()


def test_constant_signals_have_finite_gradients():
    x = torch.ones(9, requires_grad=True)
    distances = torch.stack([nid(x, x), nid(x, torch.arange(9)), nid(x, x, weights=torch.zeros(9))])
    distances.sum().backward()
    assert distances.tolist() == pytest.approx([0, 1, 0]) and x.grad.isfinite().all()


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float32])
def test_a_million_mostly_equal_samples_lose_no_digits(dtype):
    x, y = noise(2, 1_000_000)
    x, y = (signal.where(x > 0.9, torch.tensor(0.3)).to(dtype) for signal in (x, x * y))
    assert nid(x, y).dtype == torch.float32
    assert nid(x, y).item() == pytest.approx(nid(x.double(), y.double()).item(), abs=2e-5)


@pytest.mark.parametrize(
    "options",
    [{"bins": 1}, {"bins": 2.5}, {"limits": (1, 0)}, {"limits": 3}, {"form": "min"}, {"weights": -torch.ones(5)}],
)
def test_bad_options_are_errors(options):
    with pytest.raises(InputError):
        nid(noise(5), noise(5), **options)


@pytest.mark.parametrize("arguments", [(noise(5), noise(6)), (noise(0), noise(0)), (noise(5),), (-noise(2, 2),)])
def test_bad_signals_are_errors(arguments):
    with pytest.raises(InputError):
        nid(*arguments)


@pytest.mark.parametrize(("top", "bins"), [(50, 5), (100, 10), (100, 20), (98, 2), (255, 51)])
def test_whole_numbers_on_the_edges_of_hard_bins(top, bins):
    x = torch.arange(top + 1)
    for limits in (None, (0, top)):
        counts = joint_histogram(x, x, bins, limits=limits, soft=False).sum(0) * len(x)
        assert counts.round().tolist() == np.histogram(x.numpy(), bins)[0].tolist()


def test_the_unit_of_a_signal_changes_neither_the_distance_nor_its_gradient():
    x, y = noise(2, 99).float()
    units = torch.tensor([[1.0], [2.0**-80], [2.0**-140]])
    copies = x.repeat(3, 1).requires_grad_()
    distances = nid(copies * units, x + y, bins=4)
    distances.sum().backward()
    torch.testing.assert_close((distances[1], copies.grad[1]), (distances[0], copies.grad[0]))
    assert distances[2].item() == pytest.approx(1) and not copies.grad[2].any()  # subnormals count as a constant
