import pytest
import torch
from hypothesis import given, settings
from torch.testing import assert_close

from mmgauss import functional as F
from mmgauss.errors import InputError
from mmgauss.functional import Gaussian
from tests.functional import textbook
from tests.functional.textbook import SCALES, random_boxes, seeds, tensor

SPATIAL = [name for name in SCALES if name != "gcd_squared"]


def rotations(seed, count):
    raw = torch.randn(count, 3, 3, dtype=torch.float64, generator=torch.Generator().manual_seed(seed))
    return torch.matrix_exp(raw - raw.mT)


@pytest.mark.parametrize("name, scale", SCALES.items())
@settings(max_examples=5)
@given(seeds)
def test_a_gaussian_stands_for_its_box(name, scale, seed):
    measure, pred, target = getattr(F, name), random_boxes(seed), random_boxes(seed + 1)

    def forms(boxes):
        mean, covariance = textbook.moments(boxes, scale)
        factor = torch.linalg.cholesky(covariance)
        yield boxes
        yield Gaussian.from_boxes(boxes, scale)
        yield Gaussian.from_covariance(mean, covariance)
        yield Gaussian.from_cholesky(mean, factor[:, 0, 0], factor[:, 1, 0], factor[:, 1, 1])

    for first in forms(pred):
        for second in forms(target):
            assert_close(measure(first, second), measure(pred, target))


@pytest.mark.parametrize("name", SPATIAL)
@settings(max_examples=5)
@given(seeds)
def test_a_full_rotation_equals_the_matrix_formulas(name, seed):
    gaussians, moments = [], []
    for own in (seed, seed + 1):
        boxes, rotation = random_boxes(own, kind=7), rotations(own, 50)
        gaussians.append(Gaussian.from_rotation(boxes[:, :3], boxes[:, 3:6], rotation))
        moments.append((boxes[:, :3], rotation @ (boxes[:, 3:6] ** 2 / 4).diag_embed() @ rotation.mT))
    assert_close(getattr(F, name)(*gaussians), textbook.gaussian_measure(name, *moments))
    assert_close(getattr(F, name)(Gaussian.from_covariance(*moments[0]), gaussians[1]), getattr(F, name)(*gaussians))
    boxes = random_boxes(seed, kind=7)
    assert_close(
        getattr(F, name)(Gaussian.from_boxes(boxes, SCALES[name]), boxes[0]), getattr(F, name)(boxes, boxes[0])
    )


@pytest.mark.parametrize("name", SPATIAL)
def test_gradients_on_cubes(name):
    def measure(centre, sides, raw):
        pred = Gaussian.from_rotation(centre, sides, torch.matrix_exp(raw - raw.mT))
        return getattr(F, name)(pred, Gaussian.from_rotation(tensor(0, 0, 0), tensor(2, 2, 2), torch.eye(3).double()))

    raw = rotations(0, 1)[0].requires_grad_()
    assert torch.autograd.gradcheck(measure, (tensor(1, 0, 0).requires_grad_(), tensor(3, 3, 3).requires_grad_(), raw))
    for side in (2, 0):
        inputs = tensor(0, 0, 0).requires_grad_(), tensor(side, side, 2).requires_grad_(), raw
        measure(*inputs).backward()
        assert all(tensor.grad is None or tensor.grad.isfinite().all() for tensor in inputs)


@pytest.mark.parametrize("name", SCALES)
def test_gradients_of_a_cholesky_factor(name):
    def measure(x):
        return getattr(F, name)(Gaussian.from_cholesky(x[:2], x[2], x[3], x[4]), random_boxes(0, 3))

    for values in ((1, 2, 5, -3, 4), (1, 2, 4, 0, 4)):
        assert torch.autograd.gradcheck(measure, tensor(*values).requires_grad_())


@given(seeds)
def test_moments_and_the_way_back_to_boxes(seed):
    boxes = random_boxes(seed)
    for gaussian in (Gaussian.from_boxes(boxes), Gaussian.from_points(F.corners(boxes))):
        assert_close((gaussian.mean, gaussian.covariance), textbook.moments(boxes, 1 / 4))
        back = gaussian.scaled(1 / 3).to_boxes(1 / 12)
        assert (F.iou(back, boxes) > 1 - 1e-8).all() and (back[:, 2] >= back[:, 3]).all()
        assert ((-torch.pi / 2 <= back[:, 4]) & (back[:, 4] < torch.pi / 2)).all()


@pytest.mark.parametrize("points", [[[5.0, 5]] * 9, [[k, 2.0 * k] for k in range(9)], [[3.0, k] for k in range(9)]])
def test_points_that_span_no_area(points):
    points = torch.tensor(points, requires_grad=True)
    for name in SCALES:
        value = getattr(F, name)(Gaussian.from_points(points), torch.tensor([4.0, 4, 10, 5, 0.3]))
        assert value.isfinite() and torch.autograd.grad(value, points)[0].isfinite().all()


def test_indexing_and_errors():
    boxes = random_boxes(0, 6)
    batch = Gaussian.from_boxes(boxes.view(2, 3, 5))
    assert len(batch) == 2
    assert_close(batch[..., 1].covariance, batch.covariance[:, 1])
    with pytest.raises(InputError, match="do not fit"):
        Gaussian.from_covariance(torch.zeros(3), torch.eye(2))
    with pytest.raises(InputError, match="needs boxes"):
        F.angle_term(batch, boxes[0])
    with pytest.raises(InputError, match="not Gaussian"):
        F.iou(batch, boxes[0])
