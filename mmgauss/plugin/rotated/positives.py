"""Stock dense heads that hand only their positive samples to a method which a representation fills in."""

import math
from abc import abstractmethod
from collections.abc import Sequence

import torch
from mmcv.cnn import Scale
from mmdet.models import AnchorFreeHead, QualityFocalLoss, RetinaHead
from mmdet.utils import InstanceList, OptInstanceList, reduce_mean
from mmrotate.models import RotatedFCOSHead
from mmrotate.models.task_modules import DistanceAnglePointCoder
from torch import Tensor

from mmgauss.errors import InputError
from mmgauss.functional import iou

from .coding import precise


def rows(maps: Sequence[Tensor], width: int | None = None) -> Tensor:
    """(N, C, H, W) maps as one row per prior: level by level, and within a level image by image."""
    return torch.cat([level.permute(0, 2, 3, 1).reshape(-1, width or level.shape[1]) for level in maps])


def require(head: object, setting: str, kind: type) -> None:
    """Refuse a head whose part ``setting`` was left as the stock one."""
    if not isinstance(part := getattr(head, setting), kind):
        raise InputError(
            f"{type(head).__name__} cannot work with {type(part).__name__}: "
            f"set {setting}=dict(_delete_=True, type='mmgauss.{kind.__name__}')"
        )


class PositiveRetinaHead(RetinaHead):
    """RetinaNet's head with ``box_loss`` on the positive anchors, so that the others are never decoded.

    Under ``QualityFocalLoss`` (Li et al., 2020), the target of a positive's score is the IoU of its predicted box.
    """

    def __init__(self, *args: object, **kwargs: object) -> None:
        # Targets stay boxes whatever the config inherits: box_loss encodes or decodes as it needs.
        super().__init__(*args, **kwargs | {"reg_decoded_bbox": True})

    @abstractmethod
    def box_loss(self, anchors: Tensor, deltas: Tensor, boxes: Tensor, avg_factor: float) -> Tensor: ...

    def loss_by_feat_single(
        self,
        cls_score: Tensor,
        bbox_pred: Tensor,
        anchors: Tensor,
        labels: Tensor,
        label_weights: Tensor,
        bbox_targets: Tensor,
        bbox_weights: Tensor,
        avg_factor: float,
    ) -> tuple[Tensor, Tensor]:
        positive = bbox_weights[..., 0].nonzero(as_tuple=True)
        deltas = rows([bbox_pred], 5).view(*labels.shape, 5)[positive]
        anchors, boxes = precise(anchors)[positive], bbox_targets[positive]
        wanted: Tensor | tuple[Tensor, Tensor] = labels.flatten()
        if isinstance(self.loss_cls, QualityFocalLoss):
            quality = iou(precise(self.bbox_coder.decode(anchors, deltas.detach())), boxes)
            wanted = labels.flatten(), quality.new_zeros(labels.shape).index_put_(positive, quality).flatten()
        scores = precise(rows([cls_score], self.cls_out_channels))
        loss_cls = self.loss_cls(scores, wanted, label_weights.flatten(), avg_factor=avg_factor)
        return loss_cls, self.box_loss(anchors, deltas, boxes, avg_factor)


class PositiveFCOSHead(RotatedFCOSHead):
    """Rotated FCOS with ``box_losses`` on the positive points. Assignment, classes and centerness are the stock's.

    The box branch gives the centre's offset along the image's axes and the logarithms of two lengths. It learns them
    in strides, and everything after it sees pixels, whatever ``norm_on_bbox`` says.
    """

    distance_coder = DistanceAnglePointCoder(angle_version="le90")

    def forward_single(self, x: Tensor, scale: Scale, stride: int) -> tuple[Tensor, ...]:
        scores, deltas, cls_features, reg_features = AnchorFreeHead.forward_single(self, x)
        centerness = self.conv_centerness(reg_features if self.centerness_on_reg else cls_features)
        offset, lengths = precise(scale(deltas)).split(2, 1)
        angle = precise(self.conv_angle(reg_features))
        if self.is_scale_angle:
            angle = self.scale_angle(angle)
        # In pixels already, because the stock prediction pools the levels before it decodes.
        return scores, torch.cat([offset * stride, lengths + math.log(stride)], 1), angle, centerness

    @abstractmethod
    def box_losses(
        self, points: Tensor, outputs: Tensor, boxes: Tensor, count: Tensor, **weighting: Tensor
    ) -> dict[str, Tensor]:
        """The losses of ``outputs``, box branch then angle branch, at points ``(x, y, stride)``; boxes are in pixels.

        ``count`` is the number of positives, and ``weighting`` has the box loss's ``weight`` and ``avg_factor``.
        """

    def loss_by_feat(
        self,
        cls_scores: list[Tensor],
        bbox_preds: list[Tensor],
        angle_preds: list[Tensor],
        centernesses: list[Tensor],
        batch_gt_instances: InstanceList,
        batch_img_metas: list[dict],
        batch_gt_instances_ignore: OptInstanceList = None,
    ) -> dict[str, Tensor]:
        sizes = [level.shape[-2:] for level in cls_scores]
        grids = self.prior_generator.grid_priors(sizes, device=cls_scores[0].device, with_stride=True)
        labels, distances, angles = map(
            torch.cat, self.get_targets([grid[:, :2] for grid in grids], batch_gt_instances)
        )
        positive = (labels < self.num_classes).nonzero()[:, 0]
        points = torch.cat([grid[:, :3].repeat(len(batch_img_metas), 1) for grid in grids])[positive]
        distances = distances[positive] * (points[:, 2:] if self.norm_on_bbox else 1)
        boxes = self.target_boxes(points, distances, angles[positive])
        outputs = torch.cat([precise(rows(branch)[positive]) for branch in (bbox_preds, angle_preds)], 1)
        centred = self.centerness_target(distances)
        count, mass = reduce_mean(torch.stack([centred.new_tensor(len(positive)), centred.sum()]))
        count = count.clamp(min=1)
        return {
            "loss_cls": self.loss_cls(rows(cls_scores), labels, avg_factor=count),
            **self.box_losses(points, outputs, boxes, count, weight=centred, avg_factor=mass.clamp(min=1e-6)),
            "loss_centerness": self.loss_centerness(rows(centernesses)[positive, 0], centred, avg_factor=count),
        }

    def target_boxes(self, points: Tensor, distances: Tensor, angles: Tensor) -> Tensor:
        # Under autocast the coder's matrix product would round the centres.
        with torch.autocast(points.device.type, enabled=False):
            boxes = self.distance_coder.decode(points[:, :2], torch.cat([distances, angles], 1))
        return torch.cat([boxes[:, :4], angles], 1)
