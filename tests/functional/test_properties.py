"""What each measure is and is not, and the gradients that the papers give in closed form."""

import math

import pytest
import torch
from hypothesis import given, settings, strategies
from torch.testing import assert_close

from mmgauss import functional as F
from tests.functional.textbook import random_boxes, seeds, tensor


def mkiou_with_angle(pred, target):
    return 1 - F.mkiou(pred, target) + 0.3 * F.angle_term(pred, target)


def fitted_kld(pred, target):
    return F.kld(F.Gaussian.from_points(F.corners(pred)), F.Gaussian.from_points(F.corners(target)))


# Symmetric, free of scale, sees the angle of a square.
TABLE = {
    F.wasserstein_squared: (True, False, False),
    F.nwd: (True, False, False),
    F.ewd_squared: (True, False, True),
    F.kld: (False, True, False),
    F.bhattacharyya: (True, True, False),
    F.probiou: (True, True, False),
    F.kfiou: (True, True, False),
    F.mkiou: (True, True, False),
    mkiou_with_angle: (False, True, True),
    fitted_kld: (False, True, False),
    F.gcd_squared: (True, True, False),
    F.p2p: (True, True, True),
    F.iou: (True, True, True),
}


@pytest.mark.parametrize("measure", TABLE)
@settings(max_examples=10)
@given(seeds, strategies.floats(2, 100), strategies.floats(0.1, 1.4))
def test_symmetry_scale_and_squares(measure, seed, zoom, angle):
    pred, target, zoom = random_boxes(seed), random_boxes(seed + 1), tensor(zoom, zoom, zoom, zoom, 1)
    square = tensor(3, 4, 20, 20, 0.3)
    turned = [measure(square + tensor(0, 0, 0, 0, turn), square) for turn in (0, angle, math.pi / 2)]
    assert TABLE[measure] == (
        torch.allclose(measure(pred, target), measure(target, pred)),
        torch.allclose(measure(pred, target), measure(pred * zoom, target * zoom)),
        not torch.allclose(turned[0], turned[1], atol=1e-6),
    )
    assert_close(turned[0], turned[2])


@pytest.mark.parametrize("distance", [lambda a, b: F.wasserstein_squared(a, b).sqrt(), F.hellinger])
@pytest.mark.parametrize("kind", [5, 7])
@given(seeds)
def test_metrics_obey_the_triangle_inequality(distance, kind, seed):
    a, b, c = (random_boxes(seed + k, 200, kind) for k in range(3))
    assert (distance(a, c) <= distance(a, b) + distance(b, c) + 1e-12).all()


@pytest.mark.parametrize(
    "distance, widths",
    [
        (lambda a, b: F.gcd_squared(a, b).sqrt(), (1, 2, 4)),
        (F.wasserstein_squared, (1, 2, 3)),
        (F.ewd_squared, (1, 2, 3)),
        (F.kld, (1, 2, 4)),
        (F.bhattacharyya, (1, 2, 4)),
        (lambda a, b: 1 - 3 * F.kfiou(a, b), (1, 1.1, 1.2)),
        (lambda a, b: 1 - F.mkiou(a, b), (1, 1.1, 1.2)),
    ],
)
def test_counter_examples_to_the_triangle_inequality(distance, widths):
    a, b, c = (tensor(0, 0, width, 1, 0) for width in widths)
    assert distance(a, c) > distance(a, b) + distance(b, c)


def test_gcd_of_its_counter_example():
    narrow, middle, wide = (tensor(-w / 2, 0, w / 2, 1) for w in (1, 2, 4))
    assert [F.gcd_squared(narrow, middle), F.gcd_squared(narrow, wide)] == pytest.approx([5 / 32, 153 / 128])


@given(seeds)
def test_kfiou_and_mkiou_are_bounded_and_blind_to_centres(seed):
    for kind, most in ((5, 1 / 3), (7, 1 / (2**2.5 - 1))):
        pred, target = random_boxes(seed, kind=kind), random_boxes(seed + 1, kind=kind)
        moved = torch.cat([pred[:, :2] + 100, pred[:, 2:]], 1)
        assert (F.kfiou(pred, target) < most).all() and torch.allclose(F.kfiou(moved, pred), tensor(most))
        assert_close(F.mkiou(moved, target, alpha=1), F.kfiou(pred, target) / most)


@given(seeds)
def test_closed_form_gradient_of_kld(seed):
    pred, target = random_boxes(seed).requires_grad_(), random_boxes(seed + 1)
    (found,) = torch.autograd.grad(F.kld(pred, target).sum(), pred)
    (_, _, w, h, angle), (_, _, gw, gh, target_angle) = pred.detach().T, target.T
    cos2, sin2 = (angle - target_angle).cos() ** 2, (angle - target_angle).sin() ** 2
    assert_close(found[:, :2], torch.linalg.solve(F.Gaussian.from_boxes(target).covariance, (pred - target)[:, :2]))
    assert_close(found[:, 2] * w, (w / gw) ** 2 * cos2 + (w / gh) ** 2 * sin2 - 1)
    assert_close(found[:, 3] * h, (h / gh) ** 2 * cos2 + (h / gw) ** 2 * sin2 - 1)
    assert_close(found[:, 4], (w**2 - h**2) * (gh**-2 - gw**-2) * torch.sin(2 * (angle - target_angle)) / 2)
    upright = target * tensor(1, 1, 1, 1, 0)
    (found,) = torch.autograd.grad(F.kld(pred, upright).sum(), pred)
    assert_close(found[:, :2], 4 * (pred - upright)[:, :2] / upright[:, 2:4] ** 2)


@given(seeds, strategies.floats(0.1, 5))
def test_closed_form_gradient_of_the_angle_term(seed, decay):
    pred, target = random_boxes(seed).requires_grad_(), random_boxes(seed + 1)
    (found,) = torch.autograd.grad(F.angle_term(pred, target, decay).sum(), pred)
    aspect = target[:, 2] / target[:, 3]
    gate = torch.exp(4 * decay - decay * (aspect + 1 / aspect) ** 2)
    assert_close(found[:, 4], 2 * gate * torch.sin(4 * (pred - target)[:, 4]))
    assert not found[:, :4].any()


def test_the_anisotropic_gaussian_of_a_square():
    def covariance(degrees):
        return F.Gaussian.from_boxes(F.anisotropic(tensor(0, 0, 20, 20, math.radians(degrees)))).covariance

    assert_close(covariance(0), tensor([144, 0], [0, 64]))
    assert_close(covariance(7), covariance(97))
    assert_close(covariance(22.5), tensor([100, 0], [0, 100]))
    assert_close(covariance(11.25), covariance(33.75))
    assert not torch.allclose(covariance(7), covariance(0))
    one, same = tensor(0, 0, 42, 40, 0.3), tensor(0, 0, 40, 42, 0.3 + math.pi / 2)
    assert F.kld(F.anisotropic(one), F.anisotropic(same)) == pytest.approx(0, abs=1e-12)
