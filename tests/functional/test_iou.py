import itertools
import math

import pytest
import torch
from hypothesis import given
from torch.testing import assert_close

from mmgauss import functional as F
from tests.functional import textbook
from tests.functional.textbook import random_boxes, seeds, tensor

HARD = [
    (
        (423, 666, 14.836607933044434, 46.90282440185547, 0.7700148224830627),
        (432, 656, 64, 64, -1.5707963705062866),
        0.1699,
    ),
    (
        (727.0859985351562, 873.25, 1436.7393798828125, 7.85992956161499, 0.8926177620887756),
        (726.5145874023438, 872.2783203125, 1386.4525146484375, 7.596246242523193, 0.8930453658103943),
        0.9112,
    ),
]


@pytest.mark.parametrize("first, second, expected", HARD)
def test_pairs_that_mmcv_gets_wrong(first, second, expected):
    first, second = torch.tensor(first), torch.tensor(second)
    assert [F.iou(first, second), F.iou(second, first)] == pytest.approx([expected] * 2, abs=1e-4)


@pytest.mark.parametrize("dtype, tolerance", [(torch.float64, 1e-12), (torch.float32, 1e-6)])
def test_shared_edges_and_corners(dtype, tolerance):
    grid = tensor(*itertools.product([0, 1, 2], [0, 2], [2, 4], [2], [0]))
    a, b = grid.repeat_interleave(len(grid), 0), grid.repeat(len(grid), 1)
    expected = textbook.iou(a, b)
    for quarter_turns in range(4):
        turned = b[:, [0, 1, 3, 2, 4] if quarter_turns % 2 else range(5)] + tensor(
            0, 0, 0, 0, quarter_turns * math.pi / 2
        )
        assert_close(F.iou(a.to(dtype), turned.to(dtype)).double(), expected, rtol=0, atol=tolerance)
        assert_close(F.iou(F.corners(a).flatten(1), turned), expected, rtol=0, atol=1e-8)


@given(seeds)
def test_a_box_with_itself_is_one_and_boxes_apart_are_just_zero(seed):
    boxes, others = random_boxes(seed).float(), random_boxes(seed + 1).float() + torch.tensor([18, 9, 0, 0, 0])
    assert (F.iou(boxes, boxes) == 1).all()
    assert torch.equal(F.iou(boxes, others) == 0, textbook.iou(boxes.double(), others.double()) == 0)


def test_gradient_where_edges_are_parallel():
    pred, target = tensor(1, 0.5, 6, 3, 0).requires_grad_(), tensor(0, 0, 5, 8, 0).requires_grad_()
    assert torch.autograd.gradcheck(F.iou, (pred, target), atol=1e-4)


def test_a_concave_quadrilateral():
    darts = torch.stack([tensor([0, 0], [10, 4], [0, 10], [4, 5]).roll(k, 0).flatten() for k in range(4)])
    boxes = F.corners(random_boxes(0, 4)).flatten(1)
    assert_close(F.iou(darts, boxes), textbook.iou(darts, boxes))
    assert_close(F.iou(boxes, darts), textbook.iou(darts, boxes))


def test_three_dimensions():
    assert F.iou(tensor(0, 0, 0, 2, 2, 2, 0), tensor(1, 0, 1, 2, 2, 2, math.pi / 2)) == pytest.approx(2 / 14)


def test_iof_is_the_covered_share():
    a, b = random_boxes(0), random_boxes(1)
    polygons = [(textbook.polygon(p), textbook.polygon(g)) for p, g in zip(a, b, strict=True)]
    assert_close(F.iof(a, b), tensor(*((p & g).area / p.area for p, g in polygons)))


def test_chunks_change_nothing():
    a, b = random_boxes(0, 70_000).float(), random_boxes(1, 70_000).float()
    assert_close(F.iou(a, b), F.iou(a[None], b[None])[0])
