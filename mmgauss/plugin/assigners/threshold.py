"""Assignment by thresholds on any measure."""

from typing import Any

from torch import Tensor

from mmgauss.functional.assignment import assign_by_threshold
from mmgauss.functional.similarity import Measure
from mmgauss.registry import TASK_UTILS

from .base import MeasureAssigner


@TASK_UTILS.register_module()
class ThresholdAssigner(MeasureAssigner):
    """``MaxIoUAssigner``'s arguments and result, except that an object whose best score is 0 claims nothing.

    ``measure`` takes the place of ``iou_calculator``. ``gpu_assign_thr`` has no effect, as no image is too crowded for
    the device. See :class:`MeasureAssigner` for the other arguments.
    """

    def __init__(
        self,
        pos_iou_thr: float,
        neg_iou_thr: float | tuple[float, float],
        min_pos_iou: float = 0.0,
        gt_max_assign_all: bool = True,
        match_low_quality: bool = True,
        gpu_assign_thr: float = -1,
        measure: str | Measure = "iou",
        **kwargs: Any,
    ) -> None:
        super().__init__(measure, **kwargs)
        # Dynamic R-CNN moves the three thresholds during training, by these names.
        self.pos_iou_thr, self.neg_iou_thr, self.min_pos_iou = pos_iou_thr, neg_iou_thr, min_pos_iou
        self.gt_max_assign_all, self.match_low_quality = gt_max_assign_all, match_low_quality

    def match(self, priors: Tensor, objects: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
        rescue = self.min_pos_iou if self.match_low_quality else None
        return assign_by_threshold(
            priors, objects, self.reach, self.pos_iou_thr, self.neg_iou_thr, rescue, self.gt_max_assign_all
        )
