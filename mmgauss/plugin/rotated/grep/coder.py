"""The G-Rep coder."""

import torch
from mmdet.models.task_modules import BaseBBoxCoder
from mmrotate.structures import RotatedBoxes
from torch import Tensor

from mmgauss.errors import InputError
from mmgauss.functional import Gaussian
from mmgauss.registry import TASK_UTILS

from ..coding import MAX_LINEAR, Boxes, checked_version, precise, regular, rotated, turn


@TASK_UTILS.register_module()
class GRepCoder(BaseBBoxCoder):
    """Codes a box as a point set with the box's Gaussian: offsets ``(dy, dx, dy, dx, ...)`` in pixels from a location.

    Args:
        angle_version: The convention of decoded boxes.
        scale: The points' variance along a side, over that side squared. At the published 1/36 the box ends at 3σ, so
            the points lie well inside it.
        num_points: The size of a set, a square number.
        use_box_type: Decode to ``RotatedBoxes`` instead of a tensor.
    """

    def __init__(
        self, angle_version: str = "le90", scale: float = 1 / 36, num_points: int = 9, use_box_type: bool = True
    ) -> None:
        super().__init__(use_box_type=use_box_type)
        self.grid = round(max(num_points, 0) ** 0.5)
        if scale <= 0 or num_points < 4 or self.grid**2 != num_points:
            raise InputError(f"expected a positive scale and a square num_points above 1: got {scale}, {num_points}")
        self.angle_version, self.scale, self.encode_size = checked_version(angle_version), scale, 2 * num_points

    def encode(self, points: Tensor, gt_bboxes: Boxes) -> Tensor:
        """One of the many sets that decode to each box: a regular grid. Training compares Gaussians, never sets."""
        boxes = rotated(precise(gt_bboxes))[..., None, :]
        line = torch.linspace(-1, 1, self.grid, dtype=boxes.dtype, device=boxes.device)
        line *= (self.scale / line.square().mean()).sqrt()
        grid = turn(torch.cartesian_prod(line, line) * boxes[..., 2:4], boxes[..., 4])
        return (boxes[..., :2] - points[..., None, :2] + grid).flip(-1).flatten(-2)

    def fit(self, offsets: Tensor) -> Gaussian:
        """The maximum-likelihood Gaussian of each set, about its own location."""
        pairs = precise(offsets).clamp(-MAX_LINEAR, MAX_LINEAR).reshape(*offsets.shape[:-1], self.encode_size // 2, 2)
        return Gaussian.from_points(pairs.flip(-1))

    def decode(self, points: Tensor, pred_bboxes: Tensor, max_shape: object = None) -> Boxes:
        """The boxes of the sets ``pred_bboxes`` at ``points``. ``max_shape`` is ignored."""
        boxes = self.fit(pred_bboxes).to_boxes(self.scale)
        boxes = regular(torch.cat([boxes[..., :2] + points[..., :2], boxes[..., 2:]], -1), self.angle_version)
        return RotatedBoxes(boxes, clone=False) if self.use_box_type else boxes
