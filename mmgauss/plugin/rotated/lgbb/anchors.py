"""The turned anchors of the bounded form, and the rule that matches objects to them."""

import math
from collections.abc import Sequence
from typing import Any

import torch
from mmrotate.models.task_modules import FakeRotatedAnchorGenerator
from mmrotate.structures import RotatedBoxes
from torch import Tensor

from mmgauss.errors import InputError
from mmgauss.functional.linear_gaussian import to_linear
from mmgauss.registry import TASK_UTILS

from ..coding import Boxes, precise, rotated
from .coder import anchor_size


@TASK_UTILS.register_module()
class RotatedAnchorGenerator(FakeRotatedAnchorGenerator):
    """Every anchor of the stock generator, at each of ``degrees``."""

    def __init__(self, degrees: Sequence[float] = (0, 45, 90, 135), **kwargs: Any) -> None:
        self.angles = [math.radians(angle) for angle in degrees]
        super().__init__(**kwargs)

    def gen_single_level_base_anchors(self, *args: Any, **kwargs: Any) -> Tensor:
        return super().gen_single_level_base_anchors(*args, **kwargs).repeat_interleave(len(self.angles), 0)

    def single_level_grid_priors(self, *args: Any, **kwargs: Any) -> RotatedBoxes:
        anchors = super().single_level_grid_priors(*args, **kwargs)
        anchors.tensor.view(-1, len(self.angles), 5)[..., 4] += anchors.tensor.new_tensor(self.angles)
        if self.angle_version:
            anchors.regularize_boxes(self.angle_version)
        return anchors


@TASK_UTILS.register_module()
class LGBBMatch:
    """An ``iou_calculator`` for ``MaxIoUAssigner``: the worst of the three ratios of ``lₖ``, from 0 to 1.

    It is 0 unless the anchor lies in the grid cell of the object's centre or in one of the two nearest cells beside
    it, as in YOLO. With both thresholds at 0.25, the positives are the anchors from which ``LGBBCoder(bounded=True)``
    reaches the object.

    Args:
        anchor_scale: An anchor's ``√(wh)`` in grid cells.
    """

    def __init__(self, anchor_scale: float = 4.0) -> None:
        self.anchor_scale = anchor_scale

    def __call__(self, objects: Boxes, priors: Boxes, mode: str = "iou") -> Tensor:
        if mode != "iou":
            raise InputError(f"LGBBMatch has no mode {mode!r}: set ignore_iof_thr=-1")
        boxes, anchors = rotated(precise(objects)), rotated(precise(priors))
        cell = anchor_size(anchors)[:, 0] / self.anchor_scale
        match = torch.sub(boxes[:, :1], anchors[:, 0]).abs_()
        row, column = (match < cell).nonzero(as_tuple=True)
        cells = (boxes[row, :2] - anchors[column, :2]).abs() / cell[column, None]
        near = (cells.amax(1) < 1) & (cells.amin(1) <= 0.5)
        row, column = row[near], column[near]
        ratios = to_linear(boxes[row, 2:]) / to_linear(anchors[column, 2:])
        return match.zero_().index_put_((row, column), torch.minimum(ratios, 1 / ratios).amin(1))
