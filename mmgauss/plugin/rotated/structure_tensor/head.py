"""The FCOS head whose angle targets depend on the size of the object."""

from typing import Any

import torch
from torch import Tensor

from mmgauss.errors import InputError
from mmgauss.functional.structure_tensor import orient
from mmgauss.registry import MODELS

from ..coding import MAX_LINEAR, MAX_LOG, checked_version, regular, turn
from ..positives import PositiveFCOSHead, require
from .coder import StructureTensorCoder

DEFAULTS = {
    "use_hbbox_loss": True,
    "loss_bbox": {"type": "mmdet.GIoULoss"},
    "loss_angle": {"type": "mmdet.L1Loss", "loss_weight": 0.05},
}


def _offset_and_sides(outputs: Tensor) -> tuple[Tensor, Tensor]:
    return outputs[:, :2].clamp(-MAX_LINEAR, MAX_LINEAR), outputs[:, 2:4].clamp(-MAX_LOG, MAX_LOG).exp()


def _unrotated(centres: Tensor, sides: Tensor) -> Tensor:
    return torch.cat([centres - sides / 2, centres + sides / 2], 1)


class CentreCoder:
    """Decodes ``(dx, dy, ln w, ln h, θ)`` at points, in pixels."""

    def __init__(self, angle_version: str) -> None:
        self.angle_version = angle_version

    def decode(self, points: Tensor, outputs: Tensor, max_shape: object = None) -> Tensor:
        offset, sides = _offset_and_sides(outputs)
        return regular(torch.cat([points + offset, sides, outputs[:, 4:]], 1), self.angle_version)


@MODELS.register_module()
class StructureTensorFCOSHead(PositiveFCOSHead):
    """``RotatedFCOSHead`` with the published structure tensor targets, and the published losses as its defaults.

    The box branch gives the centre and sides, not the authors' four distances, so ``bbox_coder`` plays no part. A
    tensor cannot tell θ from θ + π, and distances read along the wrong one of these mirror the box about its point.
    With ``use_hbbox_loss=False``, ``loss_bbox`` compares rotated boxes and trains the tensor too.
    """

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        coder = kwargs.get("angle_coder", {"type": "mmgauss.StructureTensorCoder"})
        version = kwargs.get("angle_version") or coder.get("angle_version", "le90")
        if coder.get("angle_version", version) != version:
            raise InputError(f"angle_version is {version!r} in the head and {coder['angle_version']!r} in angle_coder")
        super().__init__(*args, **DEFAULTS | kwargs | {"angle_coder": coder, "angle_version": version})
        require(self, "angle_coder", StructureTensorCoder)
        if self.loss_angle is None:
            raise InputError("StructureTensorFCOSHead needs a loss_angle, such as dict(type='mmdet.L1Loss')")
        self.bbox_coder = CentreCoder(checked_version(version))

    def box_losses(
        self, points: Tensor, outputs: Tensor, boxes: Tensor, count: Tensor, **weighting: Tensor
    ) -> dict[str, Tensor]:
        (xy, stride), tensors, coder = points.split([2, 1], 1), outputs[:, 4:], self.angle_coder
        sides = boxes[:, 2:4] / stride
        if self.use_hbbox_loss:
            # Both boxes in the label's own frame, whose first axis is the side that the tensor follows.
            shapes = orient(torch.cat([sides, boxes[:, 4:]], 1), coder.square_tolerance)
            offset, predicted = _offset_and_sides(outputs)
            error = turn(xy - boxes[:, :2] + offset, -shapes[:, 2])
            pred, target = _unrotated(error, predicted), _unrotated(torch.zeros_like(xy), shapes[:, :2] * stride)
        else:
            pred = self.bbox_coder.decode(xy, torch.cat([outputs[:, :4], coder.decode(tensors, True)], 1))
            target = boxes
        return {
            # Stock IoU losses cannot take a weight of no rows.
            "loss_bbox": self.loss_bbox(pred, target, **weighting) if len(pred) else pred.sum(),
            "loss_angle": self.loss_angle(tensors, coder.encode(boxes[:, 4:], sides), avg_factor=count),
        }
