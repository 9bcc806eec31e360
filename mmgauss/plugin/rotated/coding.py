"""What the coders share: box conventions, precision and the stock ``encode`` and ``decode``."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import TypeAlias

import torch
from mmdet.models.task_modules import BaseBBoxCoder
from mmdet.structures.bbox import BaseBoxes, get_box_tensor
from mmrotate.structures import RotatedBoxes
from torch import Tensor, nn

from mmgauss.errors import InputError, unknown
from mmgauss.functional import Gaussian
from mmgauss.functional.numerics import upcast

Boxes: TypeAlias = Tensor | BaseBoxes
VERSIONS = ("oc", "le90", "le135")
# Outputs are cut at these, far beyond any real object, so that all that follows stays finite in float32.
MAX_LINEAR, MAX_LOG = 1e5, 12.0
MIN_SIDE = 1e-3


def checked_version(angle_version: str) -> str:
    if angle_version not in VERSIONS:
        raise unknown("angle_version", angle_version, VERSIONS)
    return angle_version


def precise(boxes: Boxes) -> Tensor:
    """The plain tensor, in float32 or better."""
    return upcast(get_box_tensor(boxes))


def regular(boxes: Tensor, angle_version: str) -> Tensor:
    return RotatedBoxes(boxes, clone=False).regularize_boxes(angle_version)


def rotated(boxes: Tensor) -> Tensor:
    """Horizontal or rotated boxes as ``(cx, cy, w, h, θ)``. A flat one gets a side that can be divided by."""
    if boxes.shape[-1] == 4:
        low, high = boxes[..., :2], boxes[..., 2:]
        boxes = torch.cat([(low + high) / 2, high - low, torch.zeros_like(low[..., :1])], -1)
    if boxes.shape[-1] != 5:
        raise InputError(f"expected boxes of 4 or 5 numbers, not of shape {tuple(boxes.shape)}")
    return torch.cat([boxes[..., :2], boxes[..., 2:4].clamp(min=MIN_SIDE), boxes[..., 4:]], -1)


def turn(vectors: Tensor, angle: Tensor) -> Tensor:
    (x, y), cos, sin = vectors.unbind(-1), angle.cos(), angle.sin()
    return torch.stack([x * cos - y * sin, x * sin + y * cos], -1)


def gaussian_loss(loss: nn.Module, pred: Gaussian, scale: float, boxes: Tensor, **options: object) -> Tensor:
    """``loss`` of Gaussians at covariance ``scale`` against boxes. A loss that is not Gaussian gets their boxes."""
    if (wanted := getattr(loss, "scale", None)) is not None:
        return loss(pred.scaled(wanted / scale), boxes, **options)
    decoded = pred.to_boxes(scale)
    # Some stock losses fail on no rows, or return a tensor of none.
    return loss(decoded, boxes, **options) if len(boxes) else decoded.sum()


class DeltaCoder(BaseBBoxCoder):
    """A coder of five numbers. A subclass gives ``_encode`` and ``_decode`` on plain, unnormalised tensors.

    Args:
        angle_version: The convention of decoded boxes. Targets do not depend on it.
        target_means, target_stds: A network predicts ``(delta - mean) / std``.
        use_box_type: Decode to ``RotatedBoxes`` instead of a tensor.
    """

    encode_size = 5

    def __init__(
        self,
        angle_version: str = "le90",
        target_means: Sequence[float] = (0.0,) * 5,
        target_stds: Sequence[float] = (1.0,) * 5,
        use_box_type: bool = True,
    ) -> None:
        super().__init__(use_box_type=use_box_type)
        if len(target_means) != 5 or len(target_stds) != 5 or min(target_stds) <= 0:
            raise InputError(f"expected 5 target_means and 5 positive target_stds: got {target_means}, {target_stds}")
        self.angle_version = checked_version(angle_version)
        self.means, self.stds = tuple(target_means), tuple(target_stds)

    @abstractmethod
    def _encode(self, priors: Tensor, boxes: Tensor) -> Tensor: ...

    @abstractmethod
    def _decode(self, priors: Tensor, deltas: Tensor) -> Tensor: ...

    def _denormalise(self, deltas: Tensor) -> Tensor:
        deltas = precise(deltas)
        return (deltas * deltas.new_tensor(self.stds) + deltas.new_tensor(self.means)).clamp(-MAX_LINEAR, MAX_LINEAR)

    def encode(self, bboxes: Boxes, gt_bboxes: Boxes) -> Tensor:
        """The (..., 5) outputs that make the priors ``bboxes`` decode to ``gt_bboxes``."""
        deltas = self._encode(precise(bboxes), rotated(precise(gt_bboxes)))
        return (deltas - deltas.new_tensor(self.means)) / deltas.new_tensor(self.stds)

    def decode(self, bboxes: Boxes, pred_bboxes: Tensor, max_shape: object = None) -> Boxes:
        """Boxes from priors and outputs. Outputs per class, (N, 5C), give a tensor of that shape.

        ``max_shape`` is ignored: a rotated box cannot be clipped to the image.
        """
        priors, width = precise(bboxes), pred_bboxes.shape[-1]
        if width != 5:
            deltas = self._denormalise(pred_bboxes.reshape(*pred_bboxes.shape[:-1], width // 5, 5))
            return regular(self._decode(priors[..., None, :], deltas), self.angle_version).flatten(-2)
        boxes = regular(self._decode(priors, self._denormalise(pred_bboxes)), self.angle_version)
        return RotatedBoxes(boxes, clone=False) if self.use_box_type else boxes
