import subprocess
import sys

import pytest
import torch
from mmdet.models.task_modules import BboxOverlaps2D, MaxIoUAssigner
from mmengine.registry import TASK_UTILS
from mmengine.structures import InstanceData
from torch.testing import assert_close

from mmgauss import functional as F
from mmgauss.errors import InputError
from tests.functional import textbook
from tests.functional.textbook import random_boxes


def build(**options):
    return TASK_UTILS.build(dict(type="mmgauss.BoxSimilarity", **options))


@pytest.mark.parametrize("mode", ["iou", "iof"])
@pytest.mark.parametrize("counts", [(7, 7), (7, 3000), (0, 5), (0, 0)])
def test_it_is_a_drop_in_for_horizontal_boxes(mode, counts):
    a, b = random_boxes(0, counts[0], 4).float(), random_boxes(1, counts[1], 4).float()
    assert_close(build()(a, b, mode), BboxOverlaps2D()(a, b, mode))
    if len(a) == len(b):
        assert_close(build()(a, b, mode, is_aligned=True), BboxOverlaps2D()(a, b, mode, is_aligned=True))
        assert_close(build()(a[None], b[None], mode), BboxOverlaps2D()(a[None], b[None], mode))


def test_rotated_boxes_with_scores_and_their_bounds():
    structures = pytest.importorskip("mmrotate.structures")
    a, b = random_boxes(0), random_boxes(1)
    assert_close(build()(structures.RotatedBoxes(a), torch.cat([b, b[:, :1]], 1)).diagonal(), textbook.iou(a, b))
    bounds = [torch.tensor([textbook.polygon(box).bounds for box in boxes], dtype=a.dtype) for boxes in (a, b)]
    assert_close(build(horizontal=True)(a, bounds[1], is_aligned=True), textbook.iou(*bounds))


def test_measures_options_and_direction():
    a, b = random_boxes(0, 3), random_boxes(1, 4)
    assert_close(build(measure="wasserstein", constant=5)(a, b), F.nwd(a[:, None], b, constant=5))
    assert_close(build(measure="kld")(a, b), 1 / (1 + F.kld(a[:, None], b)))
    assert_close(build(measure="kld", reverse=True)(a, b), 1 / (1 + F.kld(b, a[:, None])))
    assert_close(build(measure="nwd", reverse=True)(a, b, "iof"), F.iof(a[:, None], b))
    with pytest.raises(InputError, match="ignores the centres"):
        build(measure="kfiou")


@pytest.mark.parametrize("flat", [[10.0, 10, 50, 10], [30.0, 10, 40, 0, 0]])
def test_a_flat_label_does_not_make_every_anchor_positive(flat):
    priors = torch.tensor([[x, y, x + 16.0, y + 16] for x in range(0, 200, 8) for y in range(0, 200, 8)])
    assigner = MaxIoUAssigner(0.5, 0.4, min_pos_iou=0, iou_calculator=dict(type="mmgauss.BoxSimilarity"))
    objects = InstanceData(bboxes=torch.tensor([flat]), labels=torch.tensor([0]))
    assert (assigner.assign(InstanceData(priors=priors), objects).gt_inds > 0).sum() < 20


def test_the_plugin_loads_without_mmrotate():
    code = """
import sys
sys.modules["mmrotate"] = None
import mmgauss
assert "torch" not in sys.modules
import torch
from mmdet.registry import MODELS, TASK_UTILS
boxes = torch.tensor([[0.0, 0, 20, 20]])
assert MODELS.build(dict(type="mmgauss.NWDLoss"))(boxes, boxes + 1) > 0
assert TASK_UTILS.build(dict(type="mmgauss.BoxSimilarity", measure="nwd"))(boxes, boxes) == 1
"""
    subprocess.run([sys.executable, "-c", code], check=True)
