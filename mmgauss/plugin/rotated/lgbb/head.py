"""The head that gives the LGBB loss its anchors."""

from typing import Any

from torch import Tensor

from mmgauss.registry import MODELS

from ..positives import PositiveRetinaHead, require
from .coder import LGBBCoder
from .loss import LGBBLoss

DEFAULTS = {"bbox_coder": {"type": "mmgauss.LGBBCoder"}, "loss_bbox": {"type": "mmgauss.LGBBLoss"}}


@MODELS.register_module()
class LGBBRetinaHead(PositiveRetinaHead):
    """``mmdet.RetinaHead`` for ``LGBBLoss``. With any other loss the stock head carries ``LGBBCoder`` as it is."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **DEFAULTS | kwargs)
        require(self, "bbox_coder", LGBBCoder)
        require(self, "loss_bbox", LGBBLoss)

    def box_loss(self, anchors: Tensor, deltas: Tensor, boxes: Tensor, avg_factor: float) -> Tensor:
        pred, target, linear = self.bbox_coder.loss_inputs(anchors, deltas, boxes)
        return self.loss_bbox(pred, target, avg_factor=avg_factor, linear=linear)
