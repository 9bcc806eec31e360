"""What a box is. The last dimension of a tensor tells:

- 4: ``(x1, y1, x2, y2)``;
- 5: ``(cx, cy, w, h, angle)``, in radians, turning from the x axis towards the y axis;
- 7: ``(x, y, z, dx, dy, dz, yaw)``, with z at the centre;
- 8: the corners of a quadrilateral, in order along its outline.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from mmgauss.errors import InputError

from .numerics import few, upcast

# Between these, nothing in the plane overflows float32. A side beyond them is read as the limit but keeps its
# gradient, so a collapsed prediction is pushed open.
MIN_SIDE, MAX_SIDE = 1e-4, 1e7


class Columns(NamedTuple):
    """Boxes in the plane, a tensor for each parameter. They stand for the factor R(angle)·[[w, 0], [shear, h]]."""

    x: Tensor
    y: Tensor
    w: Tensor
    h: Tensor
    angle: Tensor | None = None
    shear: Tensor | None = None

    def local(self, x: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
        """The vector (x, y) along the box's own axes. Dividing the result by (w, h) whitens it."""
        if self.angle is not None and self.angle.requires_grad:
            x, y = turned_back(x, y, self.angle.cos(), self.angle.sin())
        elif self.angle is not None:
            # Across a needle the two terms cancel. This form rounds less, but has a poor gradient in the angle.
            cos, tan = self.angle.cos(), self.angle.tan()
            x, y = x.addcmul(y, tan) * cos, y.addcmul(x, tan, value=-1) * cos
        return (x, y) if self.shear is None else (x, y - x * (self.shear / self.w))

    def whitened(self, x: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
        u, v = self.local(x, y)
        return u / self.w, v / self.h


def turned_back(x: Tensor, y: Tensor, cos: Tensor, sin: Tensor) -> tuple[Tensor, Tensor]:
    return x * cos + y * sin, y * cos - x * sin


def kind(boxes: Tensor) -> int:
    """The length of the last dimension, once it is known to name a kind of box."""
    if not isinstance(boxes, Tensor):
        raise InputError(f"expected a tensor of boxes, not {type(boxes).__name__}")
    if boxes.dim() == 0 or boxes.shape[-1] not in (4, 5, 7, 8):
        raise InputError(f"the last dimension of boxes must be 4, 5, 7 or 8, but the shape is {tuple(boxes.shape)}")
    return boxes.shape[-1]


def one_for_each(boxes: Tensor, **values: Tensor | None) -> None:
    for name, column in values.items():
        if column is not None and column.shape != boxes.shape[:1]:
            raise InputError(f"{len(boxes)} boxes need as many {name}, not the shape {tuple(column.shape)}")


def limited(sides: Tensor, least: float = MIN_SIDE) -> Tensor:
    """``sides`` within the limits, and with their gradient untouched."""
    if not sides.requires_grad:
        return sides.clamp(least, MAX_SIDE)
    sides = sides.clone()
    sides.detach().clamp_(least, MAX_SIDE)
    return sides


def columns(boxes: Tensor, least: float = MIN_SIDE) -> Columns:
    """Horizontal or rotated boxes as columns."""
    if boxes.shape[-1] == 4:
        x1, y1, x2, y2 = boxes.unbind(-1)
        return Columns(x1.lerp(x2, 0.5), y1.lerp(y2, 0.5), limited(x2 - x1, least), limited(y2 - y1, least))
    if boxes.requires_grad and few(boxes.numel() // 5):  # As below, in fewer operators.
        boxes = boxes.clone()
        boxes.detach().narrow(-1, 2, 2).clamp_(least, MAX_SIDE)
        return Columns(*boxes.unbind(-1))
    # Unbinding the first dimension lets the backward pass stack whole rows, which is several times faster.
    x, y, w, h, angle = boxes.movedim(-1, 0).unbind() if boxes.requires_grad else boxes.unbind(-1)
    return Columns(x, y, limited(w, least), limited(h, least), angle)


def ground_and_height(boxes: Tensor) -> tuple[Tensor, Tensor]:
    """3-D boxes as two rotated boxes: their footprint, and their height along x with a side of 1 along y."""
    x, y, z, w, h, height, yaw = boxes.unbind(-1)
    zero = torch.zeros_like(z)
    return torch.stack([x, y, w, h, yaw], -1), torch.stack([z, zero, height, zero + 1, zero], -1)


def turn(pred: Columns, target: Columns) -> tuple[Tensor, Tensor] | None:
    """The cosine and sine of the angle from ``target`` to ``pred``, or None if neither has an angle."""
    angle = pred.angle
    if target.angle is not None:
        angle = -target.angle if angle is None else angle - target.angle
    return None if angle is None else (angle.cos(), angle.sin())


def corners(boxes: Tensor) -> Tensor:
    """The corners (..., 4, 2) of boxes in the plane.

    >>> corners(torch.tensor([0.0, 0, 4, 2])).tolist()
    [[0.0, 0.0], [4.0, 0.0], [4.0, 2.0], [0.0, 2.0]]
    """
    if kind(boxes) == 7:
        raise InputError("3-D boxes have no corners in the plane")
    boxes = upcast(boxes)
    if boxes.shape[-1] == 4:
        boxes = boxes[..., [0, 1, 2, 1, 2, 3, 0, 3]]
    elif boxes.shape[-1] == 5:
        x, y, w, h, angle = boxes.unbind(-1)
        cos, sin = angle.cos() / 2, angle.sin() / 2
        ax, ay, bx, by = w * cos - h * sin, w * sin + h * cos, w * cos + h * sin, w * sin - h * cos
        boxes = torch.stack([x - ax, y - ay, x + bx, y + by, x + ax, y + ay, x - bx, y - by], -1)
    return boxes.unflatten(-1, (4, 2))


def bounds(boxes: Tensor) -> Tensor:
    """The horizontal bounds ``(x1, y1, x2, y2)`` of boxes; for 3-D boxes, of their footprint.

    >>> bounds(torch.tensor([5.0, 5, 4, 2, 0])).tolist()
    [3.0, 4.0, 7.0, 6.0]
    """
    size = kind(boxes)
    boxes = upcast(boxes)
    if size == 4:
        return boxes
    if size == 8:
        points = corners(boxes)
        return torch.cat([points.amin(-2), points.amax(-2)], -1)
    x, y, w, h, angle, _ = columns(ground_and_height(boxes)[0] if size == 7 else boxes, least=0)
    assert angle is not None
    cos, sin = angle.cos().abs() / 2, angle.sin().abs() / 2
    across, down = w * cos + h * sin, w * sin + h * cos
    return torch.stack([x - across, y - down, x + across, y + down], -1)
