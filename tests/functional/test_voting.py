import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.testing import assert_close

from mmgauss.errors import InputError
from mmgauss.functional import Gaussian, iou, nms, vote
from tests.functional.dense import draw, matrix


@given(st.integers(0, 10**6), st.sampled_from([0, 1, 30, 300]), st.sampled_from([0, 0.2, 0.5]), st.booleans())
def test_voting_is_a_weighted_mean_of_moments(seed, count, threshold, classes):
    generator = torch.Generator().manual_seed(seed)
    boxes, scores = draw(generator, count, 5, 60), torch.rand(count, generator=generator)
    labels = torch.arange(count) % 2 if classes else None
    kept = nms(boxes, scores, 0.1, labels=labels)
    found = Gaussian.from_boxes(vote(boxes, scores, kept, threshold, labels))
    overlap = matrix("iou", boxes, boxes[kept])
    weights = (overlap * scores).square() * (overlap >= threshold) * (labels[kept, None] == labels if classes else 1)
    weights /= weights.sum(1, keepdim=True)
    x, y, w, h, angle = boxes.numpy().T
    axes = torch.tensor(np.array([[w * np.cos(angle), -h * np.sin(angle)], [w * np.sin(angle), h * np.cos(angle)]]) / 2)
    assert_close(found.mean, weights @ boxes[:, :2])
    assert_close(found.covariance, torch.einsum("kn,iln,jln->kij", weights, axes, axes))


def test_any_index_picks_the_kept():
    boxes, scores = torch.tensor([[5.0, 5, 40, 4, 0], [6, 5, 40, 4, 0]]), torch.ones(2)
    for kept in ([-1], [False, True]):
        assert_close(vote(boxes, scores, torch.tensor(kept)), vote(boxes, scores, torch.tensor([1])))


def test_angles_average_across_the_boundary():
    boxes = torch.tensor([[5.0, 5, 40, 4, 1.55], [5, 5, 40, 4, -1.55]])
    assert iou(vote(boxes, torch.ones(2), torch.tensor([0])), torch.tensor([5, 5, 40, 4, torch.pi / 2])) > 0.95


@pytest.mark.parametrize("score", [0, torch.nan, 0.5])
def test_a_box_alone_stays_and_a_nan_harms_no_other(score):
    boxes = torch.tensor([[9e3, 9e3, 900, 0.01, 0.7], [torch.nan, 9e3, 900, 4, 0.7]])
    assert_close(vote(boxes, torch.tensor([score, 1]), torch.tensor([0, 1]))[0], boxes[0])


@pytest.mark.parametrize(
    ("changes", "message"),
    [({"boxes": torch.ones(2, 4)}, "rotated"), ({"scores": torch.ones(3)}, "as many"), ({"threshold": 50}, "0 to 1")],
)
def test_bad_arguments(changes, message):
    with pytest.raises(InputError, match=message):
        vote(**{"boxes": torch.ones(2, 5), "scores": torch.ones(2), "kept": torch.tensor([0])} | changes)
