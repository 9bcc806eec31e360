"""What the assigners share: the measure, box types and ignore regions."""

from abc import abstractmethod
from typing import Any

import torch
from mmdet.models.task_modules import AssignResult, BaseAssigner
from mmdet.structures.bbox import bbox_overlaps, get_box_tensor
from mmengine.structures import InstanceData
from torch import Tensor

from mmgauss.errors import InputError
from mmgauss.functional.boxes import bounds
from mmgauss.functional.iou import iof, iou
from mmgauss.functional.numerics import upcast
from mmgauss.functional.reach import Reach
from mmgauss.functional.similarity import Measure


def _stock_iou(priors: Tensor, objects: Tensor) -> Tensor:
    """Many anchors contain a tiny object equally, and rounding picks among them: round as MMDetection does."""
    if priors.shape[-1] == objects.shape[-1] == 4:
        return bbox_overlaps(*torch.broadcast_tensors(objects, priors), is_aligned=True)
    return iou(priors, objects)


class MeasureAssigner(BaseAssigner):
    """Priors and objects may each be horizontal boxes, rotated boxes or quadrilaterals.

    Args:
        measure: A measure or its name; its similarity scores the prior as the prediction and the object as the target.
        ignore_iof_thr: If above 0, ignore a prior when more than this share of it lies in an ignore region.
        ignore_wrt_candidates: If False, take the share of the region instead.
        horizontal: Compare the horizontal bounds of priors and objects.
        options: Those of the measure, such as NWD's ``constant``.
    """

    def __init__(
        self,
        measure: str | Measure,
        ignore_iof_thr: float = -1,
        ignore_wrt_candidates: bool = True,
        horizontal: bool = False,
        **options: Any,
    ) -> None:
        try:
            self.reach = Reach(measure, **options)
        except InputError as error:
            advice = ". If that key comes from the assigner you replaced, add _delete_=True" * ("option" in str(error))
            raise InputError(f"{type(self).__name__}: {error}{advice}") from None
        if self.reach.function is iou:
            self.reach.score = _stock_iou
        self.ignore_iof_thr, self.ignore_wrt_candidates = ignore_iof_thr, ignore_wrt_candidates
        self.horizontal = horizontal

    @abstractmethod
    def match(self, priors: Tensor, objects: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
        """Each prior's code and best score, as in :mod:`mmgauss.functional.assignment`."""

    @torch.no_grad()
    def assign(
        self,
        pred_instances: InstanceData,
        gt_instances: InstanceData,
        gt_instances_ignore: InstanceData | None = None,
        **kwargs: Any,
    ) -> AssignResult:
        priors, objects = self._plain(pred_instances.priors), self._plain(gt_instances.bboxes)
        labels = gt_instances.labels
        if self.ignore_iof_thr > 0 and gt_instances_ignore is not None and len(gt_instances_ignore) and len(objects):
            free = self._outside(priors, self._plain(gt_instances_ignore.bboxes))
            assigned, best = (
                values.new_full([len(priors)], -1).masked_scatter_(free, values)
                for values in self.match(priors[free], objects, labels)
            )
        else:
            assigned, best = self.match(priors, objects, labels)
        classes = torch.cat([assigned.new_full([2], -1), labels.long()])
        return AssignResult(len(objects), assigned, best, classes.index_select(0, assigned + 1))

    def _plain(self, boxes: Any) -> Tensor:
        return (bounds if self.horizontal else upcast)(get_box_tensor(boxes))

    def _outside(self, priors: Tensor, regions: Tensor) -> Tensor:
        free = torch.ones(len(priors), dtype=torch.bool, device=priors.device)
        share = Reach(iof)
        if not self.ignore_wrt_candidates:
            share.score = lambda priors, regions: iof(regions, priors)
        for _, prior, score in share.pairs(priors, regions, priors.new_zeros(len(regions))):
            free[prior[score > self.ignore_iof_thr]] = False
        return free
