"""Quadrilaterals as rows of corners, for the measures that compare outlines."""

from typing import NamedTuple

import torch
from torch import Tensor

from mmgauss.errors import InputError

from .boxes import MIN_SIDE, columns, corners, kind
from .numerics import upcast


class Outline(NamedTuple):
    """Corners (4, ...) about their mean, winding from the x axis towards the y axis, and the area within."""

    x: Tensor
    y: Tensor
    area: Tensor

    def edges(self) -> tuple[Tensor, Tensor]:
        return self.x.roll(-1, 0) - self.x, self.y.roll(-1, 0) - self.y


def _outline(boxes: Tensor) -> tuple[Outline, Tensor]:
    """The outline and its centre. Centres stay apart from corners, which far from the origin would be rounded."""
    if boxes.shape[-1] != 8:
        box = columns(boxes)
        zero = torch.zeros_like(box.w)
        points = corners(torch.stack([zero, zero, box.w, box.h, zero if box.angle is None else box.angle], -1))
        x, y = points.movedim((-1, -2), (0, 1)).contiguous()
        return Outline(x, y, box.w * box.h), torch.stack([box.x, box.y])
    points = corners(boxes).movedim((-1, -2), (0, 1)).contiguous()
    centre = points.mean(1)
    x, y = points = points - centre.unsqueeze(1)
    area = ((x[2] - x[0]) * (y[3] - y[1]) - (y[2] - y[0]) * (x[3] - x[1])) / 2
    x, y = torch.where(area < 0, points.flip(1), points)
    return Outline(x, y, area.abs() + MIN_SIDE**2), centre


def outlines(pred: Tensor, target: Tensor) -> tuple[Outline, Outline, Tensor, Tensor]:
    """The outlines of two batches of boxes in the plane, and the offset (dx, dy) from the target to the prediction."""
    if 7 in (kind(pred), kind(target)):
        raise InputError("outlines are compared in the plane: this measure takes no 3-D boxes")
    rank = max(pred.dim(), target.dim())
    pred, target = (boxes[(None,) * (rank - boxes.dim())] for boxes in (upcast(pred, target), upcast(target, pred)))
    (p, centre), (g, target_centre) = _outline(pred), _outline(target)
    dx, dy = centre - target_centre
    return p, g, dx, dy
