"""float32 against float64 on the same rounded inputs."""

import pytest
import torch

from mmgauss import functional as F
from tests.functional.textbook import SCALES, nudged

NAMES = [*SCALES, "iou", "ewd_squared", "p2p"]


def boxes(aspects, count=4000):
    """Sides from 0.01 to 10,000, and centres out to 20,000."""
    x, y, size, aspect, angle = torch.rand(5, count, dtype=torch.float64, generator=torch.Generator().manual_seed(1))
    aspect = aspects[0] * (aspects[1] / aspects[0]) ** aspect
    short = 0.01 * (1e6 / aspect) ** size
    return torch.stack([x * 2e4, y * 2e4, short * aspect, short, (angle - 0.5) * torch.pi], 1)


def value_and_gradient(name, pred, target, dtype):
    pred = pred.float().to(dtype).requires_grad_()
    value = getattr(F, name)(pred, target.float().to(dtype))
    return value.detach().double(), torch.autograd.grad(value.sum(), pred)[0].double()


CASES = {
    "near-matches": ((1, 30), 1e-3),
    "needles": ((100, 1e5), 0.1),
    "any aspect": ((1, 1e5), 0.3),
}


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("case", CASES)
def test_float32_keeps_three_digits(name, case):
    aspects, error = CASES[case]
    target = boxes(aspects)
    pred = nudged(target, error)
    (value, gradient), (exact, exact_gradient) = (
        value_and_gradient(name, pred, target, dtype) for dtype in (torch.float32, torch.float64)
    )
    assert value.isfinite().all() and gradient.isfinite().all() and (value >= 0).all()
    assert ((value - exact).abs() / (exact + 1e-30)).quantile(0.99) < 1e-3
    assert ((gradient - exact_gradient).norm(dim=1) / (exact_gradient.norm(dim=1) + 1e-30)).quantile(0.95) < 1e-2


@pytest.mark.parametrize("name", NAMES)
def test_unrelated_extremes_stay_finite_and_in_range(name):
    target = boxes((1, 1e5))
    target[::7, 2:4] = 0
    target[::11, 3] = 0
    value, gradient = value_and_gradient(name, target.roll(77, 0), target, torch.float32)
    assert gradient.isfinite().all() and value.isfinite().all() and value.min() >= 0
    assert value.max() <= 1 or name not in ("nwd", "hellinger", "probiou", "iou", "kfiou", "mkiou")


@pytest.mark.parametrize("name", ["wasserstein_squared", "kld", "bhattacharyya", "gcd_squared"])
def test_tiny_horizontal_boxes_far_from_the_origin(name):
    target = torch.tensor([19999.3, 19998.1, 20003.4, 20001.9]) + torch.arange(100)[:, None] / 7
    pred = target + torch.tensor([0.002, -0.004, 0.012, 0.006])
    measure = getattr(F, name)
    torch.testing.assert_close(measure(pred, target).double(), measure(pred.double(), target), rtol=1e-3, atol=0)
