"""What all box losses promise."""

import math

import pytest
import torch
from mmengine.registry import MODELS
from torch.testing import assert_close

from mmgauss import functional as F
from mmgauss.errors import InputError
from tests.functional.test_precision import boxes as extreme_boxes
from tests.functional.textbook import nudged, random_boxes, tensor

GAUSSIAN = ["GWD", "KLD", "ProbIoU", "Bhattacharyya", "KFIoU", "MKIoU", "NWD", "GCD"]
EVERY = [*GAUSSIAN, "EWD", "P2P", "SkewIoU"]
every_loss = pytest.mark.parametrize("name", EVERY)


def build(name, **options):
    return MODELS.build(dict(type=f"mmgauss.{name}Loss", **options))


def run(loss, pred, target, *arguments, **options):
    pred = pred.clone().requires_grad_()
    value = loss(pred, target, *arguments, **options)
    return value.detach(), torch.autograd.grad(value.sum(), pred)[0]


def fit(loss, start, target, steps=300):
    """Adam on the centre, the logarithm of the sides and the angle."""
    start, target = torch.tensor([start]), torch.tensor([target])
    change = torch.zeros(1, 5, requires_grad=True)
    optimiser = torch.optim.Adam([change], lr=0.1)
    for step in range(steps):
        optimiser.param_groups[0]["lr"] = 0.1 * (1 - step / steps)
        box = torch.cat([(start + change)[:, :2], (start * change.exp())[:, 2:4], (start + change)[:, 4:]], 1)
        optimiser.zero_grad()
        loss(box, target).backward()
        optimiser.step()
    return box.detach()[0], target[0]


@every_loss
@pytest.mark.parametrize("kind", [4, 5])
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_a_match_is_the_minimum_and_its_gradient_is_bounded(name, kind, dtype):
    loss, target = build(name, reduction="none"), random_boxes(0, kind=kind).to(dtype)
    least = math.expm1(2 / 3) if name == "KFIoU" else 0
    for error in (0, 1e-6):
        value, gradient = run(loss, target + error, target)
        assert ((value > least - 1e-6) & (value < least + 1e-6 + 50 * error)).all()
        assert gradient.abs().max() < 30
    assert (loss(target + 0.1, target) > least + 1e-6).all()


@every_loss
def test_extreme_boxes_are_close_to_float64(name):
    target = extreme_boxes((1, 1e5), 1000)
    pred, target, loss = nudged(target, 0.3).float(), target.float(), build(name, reduction="none")
    (value, gradient), (exact, exact_gradient) = run(loss, pred, target), run(loss, pred.double(), target.double())
    assert value.isfinite().all() and gradient.isfinite().all() and value.min() >= 0
    assert ((value - exact).abs() / exact).quantile(0.99) < 1e-3
    assert ((gradient - exact_gradient).norm(dim=1) / (exact_gradient.norm(dim=1) + 1e-30)).quantile(0.95) < 1e-2
    assert all(result.isfinite().all() for result in run(loss, pred.roll(1, 0), target))


@every_loss
@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
@pytest.mark.parametrize("autocast", [False, True])
def test_half_precision_is_computed_in_float32(name, dtype, autocast):
    pred, target = tensor([900, 900, 600, 300, 0.5]).to(dtype), tensor([904, 896, 592, 304, 0.45]).to(dtype)
    weight = torch.full((1, 5), 0.3).to(dtype)
    with torch.autocast("cpu", enabled=autocast):
        value, gradient = run(build(name), pred, target, weight)
    expected, expected_gradient = run(build(name), pred.float(), target.float(), weight.float())
    assert_close((value, gradient), (expected, expected_gradient.to(dtype)))


@every_loss
@pytest.mark.parametrize("sides", [(0, 8), (8, 0), (0, 0)])
def test_a_collapsed_box(name, sides):
    flat, whole = torch.tensor([[50.0, 50, *sides, 0.3]]), torch.tensor([[50.0, 50, 20, 10, 0.3]])
    for pair in ((whole, flat), (flat, flat), (flat + tensor(9e3, 9e3, 0, 0, 1).float(), flat), (flat, whole)):
        value, gradient = run(build(name), *pair)
        assert value.isfinite() and gradient.isfinite().all()
    if name == "P2P" and sides == (0, 0):  # Its published formula opens a point along the target's length first.
        assert F.iou(*fit(build(name), (50, 50, 0.01, 0.01, 0.3), whole[0].tolist())) > 0.9
        return
    assert (gradient[0, 2:4][torch.tensor(sides) == 0] < 0).all()
    _, gradient = run(build(name), torch.tensor([[50.0, 50, 50 + sides[0], 50 + sides[1]]]), tensor([40, 40, 64, 62]))
    assert ((gradient[0, 2:] - gradient[0, :2])[torch.tensor(sides) == 0] < 0).all()


@every_loss
@pytest.mark.parametrize("rows", [1000, 5000])
def test_rows_of_weight_zero_are_not_read(name, rows):
    pred, target, weight = random_boxes(0, rows).float(), torch.zeros(rows, 5), torch.zeros(rows, 5)
    real = [3, 700]
    pred[5], target[real], weight[real] = torch.inf, nudged(pred[real], 0.2), 1
    value, gradient = run(build(name), pred, target, weight, avg_factor=2)
    assert_close((value, gradient[real]), run(build(name), pred[real], target[real]))
    assert gradient.count_nonzero() == gradient[real].count_nonzero()


@every_loss
def test_nothing_to_learn_is_a_zero_on_the_graph(name):
    boxes = torch.full((3, 5), torch.inf)
    for arguments in [(boxes, boxes, torch.zeros(3)), (boxes[:0], boxes[:0]), (boxes[:0], boxes[:0], boxes[:0])]:
        for avg_factor in (None, 0, torch.tensor(0.0)):
            value, gradient = run(build(name), *arguments, avg_factor=avg_factor)
            assert value.shape == () and value == 0 and not gradient.any()


@every_loss
@pytest.mark.parametrize("kind, shape", [(5, (6,)), (5, (6, 5)), (5, (6, 1)), (4, (6, 4))])
def test_weights_and_reductions_mean_what_they_do_in_mmdetection(name, kind, shape):
    from mmdet.models.losses.utils import weight_reduce_loss

    pred, target, loss = random_boxes(0, 6, kind), random_boxes(1, 6, kind), build(name, loss_weight=2.5)
    weight = torch.rand(shape, dtype=torch.float64, generator=torch.Generator().manual_seed(0))
    weight[2] = 0
    each = build(name, reduction="none")(pred, target)
    for reduction, avg_factor in [("mean", None), ("mean", 3.0), ("sum", None), ("none", None), ("none", 3.0)]:
        expected = 2.5 * weight_reduce_loss(each, weight.view(6, -1).mean(1), reduction, avg_factor)
        assert_close(loss(pred, target, weight, avg_factor, reduction), expected)
    batched = [boxes.view(2, 3, *boxes.shape[1:]) for boxes in (pred, target, weight)]
    assert_close(loss(*batched, reduction_override="none"), expected.view(2, 3))
    with pytest.raises(ValueError, match="avg_factor"):
        loss(pred, target, avg_factor=2, reduction_override="sum")
    with pytest.raises(ValueError, match="for each prediction"):
        loss(pred, target[:1])


@every_loss
@pytest.mark.parametrize("width", [4, 5])
def test_encoded_deltas_are_refused_at_the_first_positive(name, width):
    pred, target = tensor([0.02, 0.01, -0.01, 0.03, 0])[:, :width], tensor([0.1, 0.1, 0.3, 0.4, 0.2])[:, :width]
    loss = build(name)
    assert loss(pred, target, torch.zeros(1)) == 0
    for pair in ((pred, target), (target, -target)):
        with pytest.raises(InputError, match="reg_decoded_bbox=True"):
            loss(*pair)


def test_later_steps_skip_that_check(monkeypatch):
    loss, boxes = build("KLD"), random_boxes(0)
    loss(boxes, boxes)
    monkeypatch.setattr(loss, "_refuse_deltas", lambda *_: pytest.fail("checked again"))
    assert loss(boxes, boxes) == pytest.approx(0, abs=1e-12)


@every_loss
def test_an_inherited_key_is_named(name):
    with pytest.raises(InputError, match="'beta'.*_delete_=True.*loss_weight"):
        build(name, beta=0.11)


@every_loss
def test_the_angle_convention_does_not_matter(name):
    others, loss = random_boxes(0, 1), build(name)
    one, other = tensor([0, 0, 100, 50, -0.01]), tensor([0, 0, 50, 100, math.pi / 2 - 0.01])
    assert_close((loss(one, others), loss(others, one)), (loss(other, others), loss(others, other)))


@pytest.mark.parametrize(
    "name, options",
    [("EWD", {}), ("P2P", {}), ("SkewIoU", {}), ("MKIoU", {}), *((name, dict(angle_weight=0.3)) for name in GAUSSIAN)],
)
def test_a_square_finds_its_angle(name, options):
    box, _ = fit(build(name, **options), (50, 50, 40, 40, 0.5), (50.0, 50, 40, 40, 0), steps=150)
    assert abs(math.remainder(box[4], math.pi / 2)) < 0.01


def test_a_plain_gaussian_is_blind_to_it_and_an_anisotropic_one_is_not():
    pair = tensor([50, 50, 40, 40, 0.1], [0, 0, 40, 20, 0.1]), tensor([50, 50, 40, 40, 0], [0, 0, 40, 20, 0])
    plain, stretched = (build("KLD", reduction="none", anisotropic=on)(*pair) for on in (False, True))
    assert plain[0] == pytest.approx(0, abs=1e-12) and stretched[0] > 0.01 and plain[1] == stretched[1]


@pytest.mark.parametrize("name", GAUSSIAN)
def test_a_large_box_shrinks_onto_a_small_one(name):
    assert F.iou(*fit(build(name), (20.0, 20, 8, 8, 0), (21, 20, 2, 0.5, 0.4))) > 0.9


@pytest.mark.parametrize("name", GAUSSIAN)
def test_gaussians_and_solids(name):
    loss, weight = build(name, angle_weight=0), tensor(1, 0, 2, 1)
    for kind in (5,) if name == "GCD" else (5, 7):
        pred, target = random_boxes(0, 4, kind), random_boxes(1, 4, kind)
        gaussian = F.Gaussian.from_boxes(pred.requires_grad_(), loss.scale)
        assert_close(loss(gaussian, target, weight), loss(pred, target, weight))
        assert not torch.autograd.grad(loss(gaussian, target, weight * 0), pred)[0].any()
    cube = tensor([1, 2, 3, 4, 4, 4, 0.3]).float()
    value, gradient = run(build(name), cube, cube)
    assert value == pytest.approx(0, abs=1e-6) and gradient.isfinite().all()
    taller, lowered = cube + tensor(0, 0, 1, 0, 0, 2, 0).float(), tensor(0, 0, 2, 0, 0, 0, 0).float()
    assert_close(build(name, bottom_centred=True)(taller - 1.5 * lowered, cube - lowered), build(name)(taller, cube))
