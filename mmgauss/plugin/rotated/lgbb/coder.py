"""The LGBB coder."""

from typing import Any

import torch
from torch import Tensor

from mmgauss.errors import InputError
from mmgauss.functional.linear_gaussian import from_linear, to_linear
from mmgauss.registry import TASK_UTILS

from ..coding import MAX_LOG, Boxes, DeltaCoder, precise, rotated

BOUNDS = (1.0, 1.0, 1.4, 1.4, 1.4)  # Of the published form: the centre in grid cells, then the three logarithms.


def anchor_size(anchors: Tensor) -> Tensor:
    """``√(wh)`` of rotated boxes, as a column."""
    return (anchors[..., 2:3] * anchors[..., 3:4]).sqrt()


@TASK_UTILS.register_module()
class LGBBCoder(DeltaCoder):
    """Codes a box as its centre's offset and ``ln(lₖ / lₖ of the anchor)``, for horizontal and rotated anchors.

    By default the offset is in units of the anchor's ``√(wh)`` and nothing is bounded, so any anchor serves any
    object. Outputs whose matrix is not positive definite decode to a very thin box.

    Args:
        bounded: The published form. Outputs pass through a sigmoid, which keeps the centre within one grid cell of the
            anchor's and each ratio between 1/4 and 4. An object beyond that is coded as the nearest one within.
        anchor_scale: An anchor's ``√(wh)`` in grid cells, from which the coder knows the size of a cell.
        **kwargs: Those of ``DeltaCoder``.
    """

    def __init__(self, bounded: bool = False, anchor_scale: float = 4.0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        if anchor_scale <= 0:
            raise InputError(f"anchor_scale must be positive, not {anchor_scale}")
        self.bounded, self.anchor_scale = bounded, anchor_scale

    def _unit(self, anchors: Tensor) -> Tensor:
        return anchor_size(anchors) / (self.anchor_scale if self.bounded else 1)

    def _targets(self, anchors: Tensor, boxes: Tensor) -> Tensor:
        offset = (boxes[..., :2] - anchors[..., :2]) / self._unit(anchors)
        return torch.cat([offset, (to_linear(boxes[..., 2:]) / to_linear(anchors[..., 2:])).log()], -1)

    def _activate(self, deltas: Tensor) -> Tensor:
        return deltas.new_tensor(BOUNDS) * (2 * deltas.sigmoid() - 1) if self.bounded else deltas

    def _linear(self, anchors: Tensor, values: Tensor) -> Tensor:
        return to_linear(anchors[..., 2:]) * values[..., 2:].clamp(-MAX_LOG, MAX_LOG).exp()

    def _encode(self, priors: Tensor, boxes: Tensor) -> Tensor:
        targets = self._targets(rotated(priors), boxes)
        return ((targets / targets.new_tensor(BOUNDS) + 1) / 2).logit(1e-4) if self.bounded else targets

    def _decode(self, priors: Tensor, deltas: Tensor) -> Tensor:
        anchors, values = rotated(priors), self._activate(deltas)
        centre = anchors[..., :2] + values[..., :2] * self._unit(anchors)
        return torch.cat([centre, from_linear(self._linear(anchors, values))], -1)

    def loss_inputs(self, priors: Boxes, deltas: Tensor, boxes: Boxes) -> tuple[Tensor, Tensor, Tensor]:
        """What ``LGBBLoss`` compares: the outputs after any sigmoid, their targets, and the ``lₖ`` in grid cells."""
        anchors, values = rotated(precise(priors)), self._activate(self._denormalise(deltas))
        cells = self._linear(anchors, values) * (self.anchor_scale / anchor_size(anchors))
        return values, self._targets(anchors, rotated(precise(boxes))), cells
