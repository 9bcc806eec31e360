"""The Wasserstein distance of GWD (Yang et al., 2021) and NWD (Wang et al., 2021)."""

import torch
from torch import Tensor

from mmgauss.errors import InputError

from .boxes import turn
from .gaussian import Boxes
from .numerics import root, sum_of_squares
from .pair import PlanarPair, additive, pair_up
from .spatial import SpatialPair


@additive(SpatialPair.wasserstein)
def wasserstein_of(pair: PlanarPair, shape_weight: float = 1.0) -> Tensor:
    """The shape term is ‖A_pred - A_target·Q‖² at the best rotation Q, which as a minimiser needs no gradient."""
    p, g = pair.pred, pair.target
    rotation, weights = turn(p, g), [1.0, 1.0] + [pair.scale * shape_weight] * 4
    if rotation is None and p.shear is None and g.shear is None:
        return sum_of_squares(pair.dx, pair.dy, p.w - g.w, p.h - g.h, weights=weights[:4])
    cos, sin = rotation or (1.0, 0.0)
    # In the target's frame A_pred is (a -b; c d).
    a, b, c, d = p.w * cos, p.h * sin, p.w * sin, p.h * cos
    if p.shear is not None:
        a, c = a - p.shear * sin, c + p.shear * cos
    with torch.no_grad():
        q, t = (a * g.w).addcmul(d, g.h), (c * g.h).addcmul(b, g.w)
        if g.shear is not None:
            q, t = q + c * g.shear, t - d * g.shear
        length = q.hypot(t)
        q, t = q / length, t / length
    if g.shear is not None:
        c, d = c - g.shear * q, d + g.shear * t
    return sum_of_squares(pair.dx, pair.dy, a - g.w * q, b - g.w * t, c - g.h * t, d - g.h * q, weights=weights)


def wasserstein_squared(pred: Boxes, target: Boxes, scale: float = 1 / 4) -> Tensor:
    """The squared 2-Wasserstein distance, in square pixels.

    >>> wasserstein_squared(torch.tensor([0.0, 0, 20, 10, 0]), torch.tensor([0.0, 0, 40, 10, 0]))
    tensor(100.)
    """
    return wasserstein_of(pair_up(pred, target, scale))


def in_units_of(constant: float, squared: Tensor) -> Tensor:
    """The root of a squared distance, divided by the constant of NWD."""
    if not constant > 0:
        raise InputError(f"the constant of NWD must be positive, not {constant}")
    return root(squared) / constant


def nwd(pred: Boxes, target: Boxes, constant: float = 12.8, scale: float = 1 / 4) -> Tensor:
    """The normalised Wasserstein similarity exp(-W / constant), from 0 to 1.

    ``constant`` is the typical size of an object in pixels; the default is that of AI-TOD.

    >>> nwd(torch.tensor([0.0, 0, 2, 2]), torch.tensor([1.0, 0, 3, 2]))
    tensor(0.9248)
    """
    return torch.exp(-in_units_of(constant, wasserstein_squared(pred, target, scale)))
