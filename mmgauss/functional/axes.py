"""The principal axis of a symmetric 2 x 2 matrix."""

import math

import torch
from torch import Tensor


def principal_axis(xx: Tensor, xy: Tensor, yy: Tensor) -> tuple[Tensor, Tensor]:
    """The larger eigenvalue of ``[[xx, xy], [xy, yy]]`` and its direction, from -π/4 to 3π/4.

    An isotropic matrix has direction 0 and a finite gradient. Every operator here exports to ONNX, which has neither
    ``hypot`` nor ``atan2``.

    >>> [round(float(x), 4) for x in principal_axis(*torch.tensor([1.0, 0.0, 4.0]))]
    [4.0, 1.5708]
    """
    half = xx / 2 - yy / 2
    # In units of the larger entry, so that the squares neither overflow nor vanish.
    size = torch.maximum(half.abs(), xy.abs()).detach()
    isotropic = size < 1e-30
    unit = size.masked_fill(isotropic, 1.0)
    x, y = (half / unit).masked_fill(isotropic, 1.0), xy / unit
    radius = (x * x + y * y).sqrt()
    wide = x >= 0
    # Half of atan2(y, x), measured from the nearer coordinate axis, where nothing cancels.
    turn = (y / (radius + torch.where(wide, x, -x))).atan()
    return xx / 2 + yy / 2 + size * radius, torch.where(wide, turn, math.pi / 2 - turn)
