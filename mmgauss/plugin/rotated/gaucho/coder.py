"""The GauCho coder."""

import math
from typing import Any

import torch
from torch import Tensor

from mmgauss.errors import unknown
from mmgauss.functional import Gaussian
from mmgauss.functional.cholesky import cholesky_parameters
from mmgauss.registry import TASK_UTILS

from ..coding import MAX_LOG, Boxes, DeltaCoder, precise, rotated, turn

SEMI_AXIS = {"equal_area": 1 / math.sqrt(math.pi), "inscribed": 0.5}


def _frame(priors: Tensor) -> tuple[Tensor, ...]:
    """A prior's origin, the units and turn of the offset from it, its own ``(α, β)`` and γ, and the unit of γ."""
    if priors.shape[-1] < 4:
        one = torch.ones_like(priors[..., 0])
        stride = priors[..., 2] if priors.shape[-1] == 3 else one
        units = torch.stack([stride, stride], -1)
        return priors[..., :2], units, 0 * one, units, 0 * one, stride
    boxes = rotated(priors)
    centre, sides, w, h, angle = boxes[..., :2], boxes[..., 2:4], boxes[..., 2], boxes[..., 3], boxes[..., 4]
    if priors.shape[-1] == 4:
        return centre, sides, angle, sides / 2, 0 * angle, torch.maximum(torch.minimum(w, h), (w - h).abs()) / 2
    alpha, _, gamma = cholesky_parameters(boxes[..., 2:]).unbind(-1)
    diagonal = torch.stack([alpha, (w * h / 4).clamp(min=1) / alpha], -1)
    return centre, sides, angle, diagonal, gamma, (h / 2).clamp(min=1)


@TASK_UTILS.register_module()
class GauChoCoder(DeltaCoder):
    """Codes a box as ``(dx, dy, dα, dβ, dγ)``: its centre and the Cholesky factor ``[[α, 0], [γ, β]]`` of its Gaussian.

    The last dimension says what a prior is: 3 is a point ``(x, y, stride)``, 2 a point of stride 1, 4 a horizontal
    anchor or proposal, 5 a rotated one. Points decode to a tensor, as FCOS expects. A square has no direction here: it
    comes back as the same Gaussian, at any angle.

    Args:
        ellipse: The ellipse of a detection has its box's area (``'equal_area'``) or touches its sides
            (``'inscribed'``).
        **kwargs: Those of ``DeltaCoder``.
    """

    scale = 1 / 4

    def __init__(self, ellipse: str = "equal_area", **kwargs: Any) -> None:
        super().__init__(**kwargs)
        if ellipse not in SEMI_AXIS:
            raise unknown("ellipse", ellipse, SEMI_AXIS)
        self.semi_axis = SEMI_AXIS[ellipse]

    def _encode(self, priors: Tensor, boxes: Tensor) -> Tensor:
        origin, units, angle, diagonal, gamma, gamma_unit = _frame(priors)
        factor = cholesky_parameters(boxes[..., 2:])
        offset = turn(boxes[..., :2] - origin, -angle) / units
        shear = (factor[..., 2] - gamma) / gamma_unit
        return torch.cat([offset, (factor[..., :2] / diagonal).log(), shear[..., None]], -1)

    def _gaussian(self, priors: Tensor, deltas: Tensor) -> Gaussian:
        origin, units, angle, diagonal, gamma, gamma_unit = _frame(priors)
        alpha, beta = (diagonal * deltas[..., 2:4].clamp(-MAX_LOG, MAX_LOG).exp()).unbind(-1)
        centre = origin + turn(deltas[..., :2] * units, angle)
        return Gaussian.from_cholesky(centre, alpha, gamma + gamma_unit * deltas[..., 4], beta)

    def _decode(self, priors: Tensor, deltas: Tensor) -> Tensor:
        return self._gaussian(priors, deltas).to_boxes(self.scale)

    def decode(self, bboxes: Boxes, pred_bboxes: Tensor, max_shape: object = None) -> Boxes:
        boxes = super().decode(bboxes, pred_bboxes)
        return precise(boxes) if bboxes.size(-1) < 4 else boxes

    def decode_gaussian(self, priors: Boxes, deltas: Tensor) -> Gaussian:
        """The predicted Gaussians at covariance scale 1/4, with no angle and no eigen-decomposition on the way."""
        return self._gaussian(precise(priors), self._denormalise(deltas))

    def ellipses(self, boxes: Boxes) -> Tensor:
        """Decoded boxes as oriented ellipses ``(cx, cy, semi-axis along θ, semi-axis across, θ)``."""
        tensor = precise(boxes)
        return tensor * tensor.new_tensor([1, 1, self.semi_axis, self.semi_axis, 1])
