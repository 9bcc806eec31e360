import pytest
import torch
from torch.nn.functional import conv2d, grid_sample

from mmgauss.functional.deformable import deformable_at


def test_taps_on_the_grid_are_a_plain_convolution():
    torch.manual_seed(0)
    features, weight = torch.randn(1, 3, 4, 5), torch.randn(2, 3, 3, 3)
    steps = torch.tensor([-1.0, 0, 1])
    points = torch.cartesian_prod(torch.arange(4), torch.arange(5))[:, None] + torch.cartesian_prod(steps, steps)
    ours = deformable_at(features, weight, torch.zeros(20, dtype=torch.long), points)
    assert torch.allclose(ours, conv2d(features, weight, padding=1)[0].flatten(1).T, atol=1e-5)


@pytest.mark.parametrize("count", [40, 1100])
def test_values_and_gradients_agree_with_grid_sample_inside_and_outside(count):
    torch.manual_seed(0)
    inputs = [torch.randn(shape).double().requires_grad_() for shape in ((2, 3, 4, 5), (2, 3, 3, 3), (count, 9, 2))]
    features, weight, points, images = inputs[0], inputs[1], inputs[2] * 4 + 2, torch.arange(count) % 2
    grid = (2 * points.flip(-1) + 1) / torch.tensor([5, 4]) - 1
    taps = grid_sample(features[images], grid[:, None], align_corners=False)
    results = deformable_at(features, weight, images, points), taps.flatten(1) @ weight.flatten(1).T
    ours, theirs = ((y, *torch.autograd.grad(y.square().sum(), inputs, retain_graph=True)) for y in results)
    torch.testing.assert_close(ours, theirs)


def test_no_location_leaves_a_zero_gradient():
    features, weight = torch.ones(1, 3, 4, 5, requires_grad=True), torch.ones(2, 3, 3, 3, requires_grad=True)
    deformable_at(features, weight, torch.zeros(0, dtype=torch.long), torch.zeros(0, 9, 2)).sum().backward()
    assert not features.grad.any() and not weight.grad.any()
