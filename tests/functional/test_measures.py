"""The values of the measures, against published formulas."""

import math

import pytest
import torch
from hypothesis import given, settings
from torch.testing import assert_close

from mmgauss import functional as F
from mmgauss.errors import InputError
from tests.functional import textbook
from tests.functional.textbook import SCALES, random_boxes, seeds, tensor

OUTLINES = ["iou", "ewd_squared", "p2p"]
EVERY = [*SCALES, *OUTLINES]
COLUMNS = ["wasserstein_squared", "kld", "bhattacharyya", "probiou", "kfiou", "mkiou", "nwd", "p2p", "iou"]
REFERENCE = [
    ((0, 0, 2, 2, 0), (1, 0, 2, 2, 0), (1, 0.5, 0.375, 0.440795, 0.333333, 1, 0.924849, 0.25, 0.333333)),
    (
        (0, 0, 20, 10, 0),
        (0, 0, 40, 10, 0),
        (100, 0.318147, 0.111572, 0.67508, 0.267136, 0.573586, 0.457833, 1 / 6, 0.5),
    ),
    (
        (1, 2, 6, 3, 0.3),
        (0, 0, 8, 2, 0),
        (6.913135, 2.596041, 0.89344, 0.231395, 0.287175, 0.674676, 0.814311, 0.536384, 0.099748),
    ),
    ((0, 0, 20, 20, math.pi / 4), (0, 0, 20, 20, 0), (0, 0, 0, 1, 0.333333, 1, 1, 0.207107, 0.707107)),
    (
        (0, 0, 1000, 0.1, 0.7),
        (0, 0, 1000, 0.2, 0.7),
        (0.0025, 0.318147, 0.111572, 0.67508, 0.267136, 0.573586, 0.996101, 1 / 6, 0.5),
    ),
]


@pytest.mark.parametrize("dtype", [torch.float64, torch.float32])
@pytest.mark.parametrize("pred, target, values", REFERENCE)
def test_reference_values(pred, target, values, dtype):
    found = [getattr(F, name)(tensor(*pred).to(dtype), tensor(*target).to(dtype)).item() for name in COLUMNS]
    assert found == pytest.approx(values, abs=1e-6 if dtype == torch.float64 else 3e-6)


def test_reference_values_of_ewd():
    pair = tensor(1, 2, 6, 3, 0.3), tensor(0, 0, 8, 2, 0)
    assert [F.ewd_squared(*pair), F.ewd_squared(*pair, variance=1 / 4)] == pytest.approx([26.549106, 29.823659])


@pytest.mark.parametrize("kinds", [(4, 4), (5, 5), (4, 5), (5, 4), (7, 7)])
@settings(max_examples=5)
@given(seeds)
def test_gaussian_measures_equal_the_matrix_formulas(kinds, seed):
    pred, target = random_boxes(seed, kind=kinds[0]), random_boxes(seed + 1, kind=kinds[1])
    for name, scale in SCALES.items():
        expected = textbook.gaussian_measure(name, textbook.moments(pred, scale), textbook.moments(target, scale))
        assert_close(getattr(F, name)(pred, target), expected, rtol=1e-7, atol=1e-9)
        expected = textbook.gaussian_measure(name, textbook.moments(pred, 0.1), textbook.moments(target, 0.1))
        assert_close(getattr(F, name)(pred, target, scale=0.1), expected, rtol=1e-7, atol=1e-9)


@pytest.mark.parametrize("name", OUTLINES)
@pytest.mark.parametrize("kinds", [(4, 4), (5, 5), (4, 5), (5, 4)])
@settings(max_examples=3)
@given(seeds)
def test_outline_measures_equal_shapely(name, kinds, seed):
    pred, target = random_boxes(seed, 15, kinds[0]), random_boxes(seed + 1, 15, kinds[1])
    assert_close(getattr(F, name)(pred, target), getattr(textbook, name)(pred, target), rtol=1e-11, atol=1e-12)


@pytest.mark.parametrize("name", OUTLINES)
@settings(max_examples=5)
@given(seeds)
def test_quadrilaterals_from_any_corner_and_in_either_winding(name, seed):
    def quadrilaterals(seed):
        boxes = random_boxes(seed, 15)
        noise = torch.rand(15, 4, 2, generator=torch.Generator().manual_seed(seed)) - 0.5
        return F.corners(boxes) + noise * boxes[:, 2:4].amin(1)[:, None, None] / 3

    pred, target = quadrilaterals(seed), quadrilaterals(seed + 1)
    expected = getattr(textbook, name)(pred.flatten(1), target.flatten(1))
    for first, second in [(pred, target), (pred.roll(1, 1), target.flip(1)), (pred.flip(1), target.roll(2, 1))]:
        assert_close(getattr(F, name)(first.flatten(1), second.flatten(1)), expected, rtol=1e-7, atol=1e-8)


@pytest.mark.parametrize("name", EVERY)
def test_the_corners_of_a_box_are_that_box(name):
    measure, pred, target = getattr(F, name), random_boxes(0), random_boxes(1)
    assert_close(measure(F.corners(pred).flatten(1), target), measure(pred, target))
    assert_close(measure(pred[:, None], F.corners(target).flatten(1)), measure(pred[:, None], target))


@pytest.mark.parametrize("name", EVERY)
def test_every_angle_convention_is_the_same_box(name):
    measure, others = getattr(F, name), random_boxes(0)
    box = tensor(0, 0, 100, 50, -0.01)
    for same in [
        (0, 0, 50, 100, math.pi / 2 - 0.01),
        (0, 0, 50, 100, -math.pi / 2 - 0.01),
        (0, 0, 100, 50, math.pi - 0.01),
    ]:
        assert_close(measure(tensor(*same), others), measure(box, others))
        assert_close(measure(others, tensor(*same)), measure(others, box))
        assert_close(measure(tensor(*same), box), measure(box, box))


@pytest.mark.parametrize("name", EVERY)
@pytest.mark.parametrize("kind", [4, 5, 8])
def test_gradients_equal_finite_differences(name, kind):
    def boxes(seed):
        return F.corners(random_boxes(seed, 3)).flatten(1) if kind == 8 else random_boxes(seed, 3, kind)

    assert torch.autograd.gradcheck(
        getattr(F, name), (boxes(0).requires_grad_(), boxes(1).requires_grad_()), fast_mode=True
    )


@pytest.mark.parametrize("name", EVERY)
def test_shapes_and_types(name):
    measure, boxes = getattr(F, name), random_boxes(0, 6)
    assert measure(boxes.view(2, 3, 1, 5), boxes[:4]).shape == (2, 3, 4)
    assert measure(boxes[:0], boxes[0]).shape == (0,)
    assert measure(boxes[0], boxes.float()).dtype == torch.float64
    assert {measure(boxes.to(low), boxes.to(low)).dtype for low in (torch.half, torch.bfloat16, torch.int)} == {
        torch.float
    }
    with pytest.raises(InputError, match="4, 5, 7 or 8"):
        measure(boxes[:, :3], boxes)
    with pytest.raises(InputError, match="3-D"):
        measure(random_boxes(0, 6, 7), boxes)


@pytest.mark.parametrize("name", EVERY)
@pytest.mark.parametrize("kinds", [(4, 5), (5, 4), (4, 4), (5, 5)])
def test_one_box_broadcasts_against_several_of_any_kind(name, kinds):
    measure, several, one = getattr(F, name), random_boxes(0, 2, kinds[0]), random_boxes(1, 1, kinds[1])
    assert_close(measure(several, one[0]), measure(several, one.expand(2, -1)))
    assert_close(measure(one[0], several), measure(one.expand(2, -1), several))


@pytest.mark.parametrize("name", EVERY)
def test_inputs_are_left_alone(name):
    for flat in (tensor(1, 1, 0, -1, 0), tensor(1, 1, 1, 1)):
        before = flat.clone()
        getattr(F, name)(flat, flat)
        assert torch.equal(flat, before)
