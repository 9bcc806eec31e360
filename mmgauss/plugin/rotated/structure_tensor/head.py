"""The FCOS head whose angle targets depend on the size of the object."""

from typing import Any

import torch
from mmengine.structures import InstanceData
from torch import Tensor

from mmgauss.errors import InputError
from mmgauss.functional.structure_tensor import orient
from mmgauss.registry import MODELS

from ..coding import MAX_LINEAR, MIN_SIDE
from ..positives import PositiveFCOSHead, require
from .coder import StructureTensorCoder

DEFAULTS = {
    "angle_coder": {"type": "mmgauss.StructureTensorCoder"},
    "use_hbbox_loss": True,
    "loss_bbox": {"type": "mmdet.GIoULoss"},
    "loss_angle": {"type": "mmdet.L1Loss", "loss_weight": 0.05},
}


@MODELS.register_module()
class StructureTensorFCOSHead(PositiveFCOSHead):
    """``RotatedFCOSHead`` with the published structure tensor targets, and the published losses as its defaults.

    Detections follow the ``angle_version`` of ``angle_coder``. With ``use_hbbox_loss=False``, ``loss_bbox`` compares
    rotated boxes and trains the tensor too.
    """

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **DEFAULTS | kwargs)
        require(self, "angle_coder", StructureTensorCoder)
        if self.loss_angle is None:
            raise InputError("StructureTensorFCOSHead needs a loss_angle, such as dict(type='mmdet.L1Loss')")
        # A tensor points along the long side, so inside the head that side is the first, even for 'oc'.
        self.output_version = self.angle_coder.angle_version
        self.angle_version = self.angle_coder.angle_version = self.output_version.replace("oc", "le90")

    def forward_single(self, *args: Any) -> tuple[Tensor, ...]:
        scores, distances, tensors, centerness = super().forward_single(*args)
        # The stock branch ends in a ReLU or an exponential, which give sides of zero or infinity.
        return scores, distances.clamp(max=MAX_LINEAR) + MIN_SIDE, tensors, centerness

    def box_losses(
        self, points: Tensor, outputs: Tensor, boxes: Tensor, count: Tensor, **weighting: Tensor
    ) -> dict[str, Tensor]:
        (xy, stride), (distances, tensors) = points.split([2, 1], 1), outputs.split([4, 3], 1)
        coder, sides = self.angle_coder, boxes[:, 2:4] / stride
        if self.norm_on_bbox and self.training:
            distances = distances * stride
        with torch.autocast(points.device.type, enabled=False):
            if self.use_hbbox_loss:
                # Distances are measured along the direction that will be decoded, which turns a square's frame.
                shapes = orient(torch.cat([sides, boxes[:, 4:]], 1), coder.square_tolerance)
                turned = torch.cat([boxes[:, :2], shapes[:, :2] * stride, shapes[:, 2:]], 1)
                pred = self.h_bbox_coder.decode(xy, distances)
                target = self.h_bbox_coder.decode(xy, self.distance_coder.encode(xy, turned)[:, :4])
            else:
                pred = self.distance_coder.decode(xy, torch.cat([distances, coder.decode(tensors, True)], 1))
                target = boxes
        return {
            # Stock IoU losses cannot take a weight of no rows.
            "loss_bbox": self.loss_bbox(pred, target, **weighting) if len(pred) else pred.sum(),
            "loss_angle": self.loss_angle(tensors, coder.encode(boxes[:, 4:], sides), avg_factor=count),
        }

    def _predict_by_feat_single(self, *args: Any, **kwargs: Any) -> InstanceData:
        results = super()._predict_by_feat_single(*args, **kwargs)
        results.bboxes.regularize_boxes(self.output_version)
        return results
