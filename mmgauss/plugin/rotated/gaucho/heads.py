"""Heads that hand GauCho's factor straight to the loss. Their detections carry ``ellipses`` beside ``bboxes``."""

from typing import Any

import torch
from mmcv.cnn import Scale
from mmdet.models import Shared2FCBBoxHead
from mmengine.structures import InstanceData
from mmrotate.structures import RotatedBoxes
from torch import Tensor

from mmgauss.errors import InputError
from mmgauss.functional import vote
from mmgauss.registry import MODELS

from ..coding import gaussian_loss, precise, regular
from ..positives import PositiveFCOSHead, PositiveRetinaHead, require
from .coder import GauChoCoder

DEFAULTS = {"bbox_coder": {"type": "mmgauss.GauChoCoder"}, "loss_bbox": {"type": "mmgauss.KLDLoss"}}


class _GauCho:
    """What the heads share. It stands before the stock head among their bases."""

    bbox_coder: GauChoCoder
    loss_bbox: torch.nn.Module

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **DEFAULTS | kwargs)
        require(self, "bbox_coder", GauChoCoder)

    def factor_loss(self, priors: Tensor, deltas: Tensor, boxes: Tensor, **options: Any) -> Tensor:
        gaussians = self.bbox_coder.decode_gaussian(priors, deltas)
        return gaussian_loss(self.loss_bbox, gaussians, self.bbox_coder.scale, boxes, **options)

    def _bbox_post_process(
        self, results: InstanceData, cfg: Any, rescale: bool = False, with_nms: bool = True, img_meta: Any = None
    ) -> InstanceData:
        stock = super()._bbox_post_process  # type: ignore[misc]
        if not with_nms or cfg.get("vote_thr") is None:
            return stock(results, cfg, rescale, with_nms, img_meta)
        voters = stock(results, cfg, rescale, False, img_meta)
        voters.place = torch.arange(len(voters), device=voters.labels.device)
        results = stock(voters, cfg, False, True, img_meta)
        voted = vote(precise(voters.bboxes), voters.scores, results.pop("place"), cfg.vote_thr, voters.labels)
        results.bboxes = RotatedBoxes(regular(voted, self.bbox_coder.angle_version), clone=False)
        return results

    def _predict_by_feat_single(self, *args: Any, **kwargs: Any) -> InstanceData:
        results = super()._predict_by_feat_single(*args, **kwargs)  # type: ignore[misc]
        if results.bboxes.size(-1) == 5:
            results.ellipses = self.bbox_coder.ellipses(results.bboxes)
        return results


@MODELS.register_module()
class GauChoRetinaHead(_GauCho, PositiveRetinaHead):
    """``mmdet.RetinaHead`` for GauCho, on horizontal or rotated anchors.

    With ``mmdet.QualityFocalLoss`` as ``loss_cls``, a positive's score learns its box's IoU with the object. With
    ``vote_thr`` in ``test_cfg``, each box that NMS keeps is refined by :func:`vote` at that threshold.
    """

    votes = True

    def box_loss(self, anchors: Tensor, deltas: Tensor, boxes: Tensor, avg_factor: float) -> Tensor:
        return self.factor_loss(anchors, deltas, boxes, avg_factor=avg_factor)


@MODELS.register_module()
class GauChoFCOSHead(_GauCho, PositiveFCOSHead):
    """``RotatedFCOSHead`` for GauCho: the box branch gives ``(dx, dy, dα, dβ)`` and the angle branch ``dγ``.

    It takes ``vote_thr`` as :class:`GauChoRetinaHead` does.
    """

    votes = True

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        coder = self.bbox_coder
        if self.use_hbbox_loss or self.loss_angle is not None or self.angle_coder.encode_size != 1:
            raise InputError("GauChoFCOSHead predicts no angle: leave out use_hbbox_loss, loss_angle and angle_coder")
        if any(coder.means) or set(coder.stds) != {1}:
            raise InputError("GauChoFCOSHead learns the scale of its outputs: leave out target_means and target_stds")

    def forward_single(self, x: Tensor, scale: Scale, stride: int) -> tuple[Tensor, ...]:
        scores, deltas, shear, centerness = super().forward_single(x, scale, stride)
        return scores, deltas, shear * stride, centerness

    def box_losses(
        self, points: Tensor, outputs: Tensor, boxes: Tensor, count: Tensor, **weighting: Tensor
    ) -> dict[str, Tensor]:
        return {"loss_bbox": self.factor_loss(points[:, :2], outputs, boxes, **weighting)}


@MODELS.register_module()
class GauChoBBoxHead(_GauCho, Shared2FCBBoxHead):
    """``mmdet.Shared2FCBBoxHead`` for GauCho: a second stage on horizontal or rotated proposals."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs | {"reg_decoded_bbox": True, "predict_box_type": "rbox"})

    def loss(
        self,
        cls_score: Tensor,
        bbox_pred: Tensor,
        rois: Tensor,
        labels: Tensor,
        label_weights: Tensor,
        bbox_targets: Tensor,
        bbox_weights: Tensor,
        reduction_override: str | None = None,
    ) -> dict[str, Tensor]:
        losses = super().loss(cls_score, None, rois, labels, label_weights, None, None, reduction_override)
        positive = (labels < self.num_classes).nonzero()[:, 0]
        deltas = bbox_pred.unflatten(1, (-1, 5))[positive, 0 if self.reg_class_agnostic else labels[positive]]
        options = {"avg_factor": max(len(labels), 1), "reduction_override": reduction_override}
        return losses | {"loss_bbox": self.factor_loss(rois[positive, 1:], deltas, bbox_targets[positive], **options)}
