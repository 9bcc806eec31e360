import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from mmgauss.errors import InputError
from mmgauss.functional.iou import iou
from mmgauss.functional.nms import nms
from mmgauss.functional.pairwise import pairwise
from mmgauss.functional.screen import Screen
from tests.functional.dense import draw, greedy, matrix


def clusters(generator, count, copies, kind):
    boxes = draw(generator, count, kind).repeat(copies, 1)
    return boxes + torch.randn(boxes.shape, generator=generator) * torch.tensor([0.3] * 4 + [0.05] * 4)[:kind]


@pytest.mark.parametrize("measure", ["iou", "iof", "nwd", "kld", "gcd", "probiou", "ewd", "p2p"])
@given(
    seed=st.integers(0, 10**6),
    kind=st.sampled_from([4, 5, 8]),
    count=st.sampled_from([0, 1, 2, 60, 90]),
    threshold=st.sampled_from([0, 0.11, 0.53, 0.85, 1]),
    classes=st.sampled_from([None, 3]),
)
def test_equals_plain_greedy_nms(seed, measure, kind, count, threshold, classes):
    generator = torch.Generator().manual_seed(seed)
    boxes, scores = draw(generator, count, kind, 60, seed % 2), torch.randint(9, [count], generator=generator) / 8
    labels = classes and torch.randint(classes, [count], generator=generator) * 1000 - 5
    assert nms(boxes, scores, threshold, measure, labels).tolist() == greedy(boxes, scores, threshold, measure, labels)


@pytest.mark.parametrize("classes", [None, 3])
@pytest.mark.parametrize(
    ("measure", "kind", "threshold"),
    [("iou", 5, 0), ("iou", 5, 0.5), ("iou", 4, 0.3), ("nwd", 4, 0.7), ("kld", 5, 0.4), ("probiou", 7, 0.4)],
)
def test_clusters_large_enough_for_every_short_cut(measure, kind, threshold, classes):
    generator = torch.Generator().manual_seed(1)
    boxes = clusters(generator, 60, 60, kind)
    scores = torch.rand(60, generator=generator).repeat(60) + 0.2 * torch.rand(3600, generator=generator)
    labels = classes and torch.randint(classes, [3600], generator=generator)
    assert nms(boxes, scores, threshold, measure, labels).tolist() == greedy(boxes, scores, threshold, measure, labels)


@pytest.mark.parametrize("classes", [1, 15])
def test_30000_boxes_in_a_1024_square(classes):
    """Greedy NMS keeps the one set in which a box is kept just if no better kept box suppresses it."""
    generator = torch.Generator().manual_seed(2)
    boxes, labels = draw(generator, 30000, 5, 1024), torch.randint(classes, [30000], generator=generator)
    boxes = boxes[(boxes[:, 1] // 32 * 1024 + boxes[:, 0]).argsort()]  # For the speed of the check.
    scores = torch.randperm(30000, generator=generator)
    kept = nms(boxes, scores, 0.1, labels=labels)
    suppressed = torch.zeros(30000, dtype=torch.bool)
    for label in range(classes):
        members = (labels == label).nonzero()[:, 0]
        for some in kept[labels[kept] == label].split(256):
            hit = (pairwise(iou, boxes[members], boxes[some]) > 0.1) & (scores[members, None] < scores[some])
            suppressed[members[hit.any(1)]] = True
    assert sorted(kept.tolist()) == (~suppressed).nonzero()[:, 0].tolist()


@pytest.mark.parametrize("threshold", [0, 0.1, 0.5, 0.9])
def test_the_screen_is_never_wrong(threshold):
    generator = torch.Generator().manual_seed(3)
    boxes = clusters(generator, 20, 15, 5).float()
    boxes[:40, 3] *= 1e-3
    i, j = torch.cartesian_prod(torch.arange(300), torch.arange(300)).T
    (sure, maybe), above = Screen(boxes, threshold)(i, j), iou(boxes[i].double(), boxes[j].double()) > threshold
    assert sure.any() and above[sure].all() and maybe[above].all()


@pytest.mark.parametrize("measure", ["p2p", lambda pred, target: iou(pred, target).sqrt()])
@pytest.mark.parametrize("count", [20, 200])
def test_a_measure_without_a_bound(measure, count):
    boxes, scores = draw(torch.Generator().manual_seed(0), count, 5, 60), torch.linspace(1, 0, count)
    hits, kept = matrix(measure, boxes, boxes) > 0.4, []
    for box in range(count):
        kept += [] if hits[kept, box].any() else [box]
    assert nms(boxes, scores, 0.4, measure).tolist() == kept != list(range(count))


@pytest.mark.parametrize("copies", [1, 100])
def test_nans_harm_no_other_box(copies):
    boxes = torch.tensor([[0.0, 0, 4, 4], [torch.nan, 0, 4, 4], [0, 0, 4, 4], *[[0, 0, 4, 4]] * copies])
    assert nms(boxes, torch.tensor([torch.nan, 0.9, 0.8, *[0.7] * copies]), 0.5).tolist() == [1, 2]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"scores": torch.ones(3)}, "as many scores"),
        ({"labels": torch.ones(2, 1)}, "as many labels"),
        ({"boxes": torch.ones(2, 6)}, "4, 5, 7 or 8"),
        ({"threshold": 50}, "from 0 to 1"),
        ({"measure": "kfiou"}, "ignores the centres"),
    ],
)
def test_bad_arguments(changes, message):
    with pytest.raises(InputError, match=message):
        nms(**{"boxes": torch.ones(2, 4), "scores": torch.ones(2), "threshold": 0.5} | changes)
