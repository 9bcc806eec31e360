"""The G-Rep head."""

from typing import Any

import torch
from mmcv.ops import DeformConv2d
from mmdet.models import RepPointsHead
from mmdet.models.dense_heads.base_dense_head import BaseDenseHead
from mmdet.structures.bbox import get_box_tensor
from mmdet.utils import InstanceList, OptInstanceList
from mmengine.structures import InstanceData
from mmrotate.structures.bbox import qbox2rbox
from torch import Tensor, nn

from mmgauss.errors import InputError
from mmgauss.functional.deformable import deformable_at
from mmgauss.registry import MODELS

from ..coding import gaussian_loss, precise, rotated
from ..positives import require
from .assigners import GRepPointAssigner
from .coder import GRepCoder

PUBLISHED_LOSS = {"type": "mmgauss.KLDLoss", "direction": "pred_target", "fun": "sqrt", "tau": 2, "scale": 1 / 36}
DEFAULTS = {
    "point_base_scale": 2,
    "gradient_mul": 0.3,
    "loss_cls": {"type": "mmdet.FocalLoss", "use_sigmoid": True},
    "loss_bbox_init": PUBLISHED_LOSS | {"loss_weight": 0.375},
    "loss_bbox_refine": PUBLISHED_LOSS,
}
# The stock head would add an unused parameter for its own transform, and builds a loss that it never calls.
FIXED = {"transform_method": "gaussian", "loss_bbox": {"type": "mmdet.L1Loss"}}


def _by_image(maps: list[Tensor]) -> Tensor:
    """(N, C, H, W) maps as (N, locations, C)."""
    return torch.cat([level.flatten(2).transpose(1, 2) for level in maps], 1)


@MODELS.register_module()
class GRepHead(RepPointsHead):
    """RepPoints whose point sets are fitted, assigned and compared as Gaussians. It needs no polygon operator.

    Layers and settings are those of ``mmdet.RepPointsHead``. In training, ``forward`` gives the scores, the first
    stage's points in strides and the features of the second stage, which the loss evaluates at its positives alone. In
    evaluation it gives the scores and the final points in pixels.
    """

    _predict_by_feat_single = BaseDenseHead._predict_by_feat_single

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        coder = {"bbox_coder": {"type": "mmgauss.GRepCoder", "num_points": kwargs.get("num_points", 9)}}
        super().__init__(*args, **DEFAULTS | coder | kwargs | FIXED)
        require(self, "bbox_coder", GRepCoder)
        if self.use_grid_points or self.bbox_coder.encode_size != 2 * self.num_points:
            raise InputError("GRepHead needs use_grid_points=False, and the same num_points as its bbox_coder")
        if self.train_cfg and not isinstance(self.init_assigner, GRepPointAssigner):
            raise InputError("GRepHead needs train_cfg.init.assigner=dict(type='mmgauss.GRepPointAssigner')")

    def forward(self, feats: tuple[Tensor, ...]) -> tuple[list[Tensor], ...]:
        levels = [self.forward_single(x, stride) for x, stride in zip(feats, self.point_strides, strict=True)]
        return tuple(map(list, zip(*levels, strict=True)))

    def forward_single(self, x: Tensor, stride: int) -> tuple[Tensor, ...]:
        cls_features, features = (nn.Sequential(*convs)(x) for convs in (self.cls_convs, self.reg_convs))
        points = precise(self.reppoints_pts_init_out(self.reppoints_pts_init_conv(features).relu_()))
        if not self.center_init:
            points = points + self.dcn_base_offset.to(points) * (self.point_base_scale / 2 / self.dcn_pad)
        taps = self._taps(points)
        scores = self.reppoints_cls_out(self._deform(self.reppoints_cls_conv, cls_features, taps).relu())
        if self.training:
            return scores, points, features
        shift = self.reppoints_pts_refine_out(self._deform(self.reppoints_pts_refine_conv, features, taps).relu())
        return scores, (points + shift) * stride

    def _taps(self, points: Tensor) -> Tensor:
        """The points, with only a share of the gradient that the deformable convolutions send back."""
        return torch.lerp(points.detach(), points, self.gradient_mul)

    def _deform_by_mmcv(self, conv: DeformConv2d, features: Tensor, taps: Tensor) -> Tensor:
        # The operator cannot read channels-last tensors.
        inputs = features.contiguous(), (taps - self.dcn_base_offset.to(taps)).contiguous()
        return torch.func.functional_call(conv, {"weight": conv.weight.contiguous()}, inputs)

    def _deform(self, conv: DeformConv2d, features: Tensor, taps: Tensor) -> Tensor:
        if not features.is_cpu:
            return self._deform_by_mmcv(conv, features, taps)
        # mmcv's CPU operator would take most of a step. A few images at a time keep the taps in the cache.
        height, width = features.shape[2:]
        grid = torch.cartesian_prod(torch.arange(height), torch.arange(width))
        points = taps.flatten(2).transpose(1, 2).unflatten(2, (-1, 2)) + grid[:, None]
        step = max(6000 // len(grid), 1)
        parts = [
            deformable_at(x, conv.weight, torch.arange(len(x) * len(grid)) // len(grid), at.flatten(0, 1))
            for x, at in zip(features.split(step), points.split(step), strict=True)
        ]
        return torch.cat(parts).unflatten(0, (-1, height, width)).permute(0, 3, 1, 2)

    def _refined(self, features: list[Tensor], points: Tensor, images: Tensor, priors: Tensor) -> Tensor:
        """The second stage's point sets, from the first stage's ``points`` at some ``priors`` of some ``images``."""
        at = self._taps(points).unflatten(1, (-1, 2)) + (priors[:, :2] / priors[:, 2:]).flip(1)[:, None]
        hidden = points.new_zeros(len(points), self.point_feat_channels)
        for level, stride in zip(features, self.point_strides, strict=True):
            here = (priors[:, 2] == stride).nonzero()[:, 0]
            hidden[here] = precise(deformable_at(level, self.reppoints_pts_refine_conv.weight, images[here], at[here]))
        out = self.reppoints_pts_refine_out
        return points.detach() + nn.functional.linear(hidden.relu(), out.weight.flatten(1), out.bias)

    def _stage_loss(self, loss: nn.Module, points: Tensor, priors: Tensor, boxes: Tensor) -> Tensor:
        """Points in strides against boxes in pixels, both measured from the prior in ``point_base_scale`` strides."""
        unit = self.point_base_scale * priors[:, 2:]
        local = torch.cat([(boxes[:, :2] - priors[:, :2]) / unit, boxes[:, 2:4] / unit, boxes[:, 4:]], 1)
        pred = self.bbox_coder.fit(points / self.point_base_scale)
        return gaussian_loss(loss, pred, self.bbox_coder.scale, local, avg_factor=max(len(boxes), 1))

    @torch.no_grad()
    def _owners(self, priors: Tensor, scores: Tensor, points: Tensor, truths: InstanceList, valid: list) -> Tensor:
        """(stage, image, location): 1 + the object's index in the batch, 0 for the background, -1 to leave out."""
        proposals = get_box_tensor(self.bbox_coder.decode(priors, points * priors[:, 2:]))
        owners, before = priors.new_full((2, *scores.shape[:2]), -1, dtype=torch.long), 0
        for image, (truth, flags) in enumerate(zip(truths, valid, strict=True)):
            inside = torch.cat(flags).nonzero()[:, 0]
            pred = InstanceData(priors=priors[inside, :2], strides=priors[inside, 2], scores=scores[image, inside])
            first = self.init_assigner.assign(pred, truth).gt_inds
            pred.priors = proposals[image, inside]
            both = torch.stack([first, self.refine_assigner.assign(pred, truth, loss_cls=self.loss_cls).gt_inds])
            owners[:, image, inside] = torch.where(both > 0, both + before, both)
            before += len(truth)
        return owners

    def loss_by_feat(
        self,
        cls_scores: list[Tensor],
        pts_preds_init: list[Tensor],
        features: list[Tensor],
        batch_gt_instances: InstanceList,
        batch_img_metas: list[dict],
        batch_gt_instances_ignore: OptInstanceList = None,
    ) -> dict[str, Tensor]:
        sizes, device = [level.shape[-2:] for level in cls_scores], cls_scores[0].device
        priors = torch.cat(self.prior_generator.grid_priors(sizes, device=device, with_stride=True))[:, :3]
        valid = [self.prior_generator.valid_flags(sizes, meta["pad_shape"], device) for meta in batch_img_metas]
        truths = [InstanceData(bboxes=_as_rotated(truth.bboxes), labels=truth.labels) for truth in batch_gt_instances]
        boxes, labels = torch.cat([truth.bboxes for truth in truths]), torch.cat([truth.labels for truth in truths])
        scores, points = _by_image(cls_scores), _by_image(pts_preds_init)
        first, second = self._owners(priors, scores, points, truths, valid)

        images, at = (first > 0).nonzero().T
        loss_init = self._stage_loss(self.loss_bbox_init, points[images, at], priors[at], boxes[first[images, at] - 1])
        images, at = (second > 0).nonzero().T
        refined = self._refined(features, points[images, at], images, priors[at])
        loss_refine = self._stage_loss(self.loss_bbox_refine, refined, priors[at], boxes[second[images, at] - 1])
        classes = torch.cat([labels.new_full((1,), self.num_classes), labels])[second.relu().flatten()]
        boost = self.train_cfg["refine"].get("pos_weight", -1)
        weights = (second >= 0).float().masked_fill(second > 0, boost if boost > 0 else 1).flatten()
        loss_cls = self.loss_cls(scores.flatten(0, 1), classes, weights, avg_factor=max(len(at), 1))
        return {"loss_cls": loss_cls, "loss_pts_init": loss_init, "loss_pts_refine": loss_refine}


def _as_rotated(boxes: Tensor) -> Tensor:
    """The stock RepPoints pipeline keeps its labels as quadrilaterals."""
    tensor = precise(boxes)
    return qbox2rbox(tensor).reshape(-1, 5) if tensor.shape[-1] == 8 else rotated(tensor)
