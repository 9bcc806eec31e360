"""The Gaussian combined distance (Guan et al., 2025), and our extension of it to rotated boxes."""

import torch
from torch import Tensor

from mmgauss.errors import InputError

from .boxes import Columns, turn
from .gaussian import Boxes
from .numerics import sum_of_squares
from .pair import PlanarPair, additive, pair_up
from .spatial import SpatialPair


def _refuse(pair: SpatialPair) -> Tensor:
    raise InputError("GCD takes 3-D boxes as (x, y, z, dx, dy, dz, yaw), but no 3-D Gaussian")


def _gap(side: Tensor, other: Tensor) -> tuple[Tensor, Tensor]:
    difference = side - other
    return difference / side, difference / other


def _symmetric_root(box: Columns) -> list[Tensor]:
    """The entries 11, 12 and 22 of Σ^½, which is the factor times the rotation that makes it symmetric."""
    shear = torch.zeros_like(box.w) if box.shear is None else box.shear
    trace = shear.hypot(box.w + box.h)
    a, b = box.w * (box.w + box.h) / trace, box.w * shear / trace
    if box.angle is not None:
        cos, sin, half = (2 * box.angle).cos(), (2 * box.angle).sin(), a - trace / 2
        a, b = trace / 2 + half * cos - b * sin, half * sin + b * cos
    return [a, b, trace - a]


def _shape(p: Columns, g: Columns) -> Tensor:
    if p.shear is not None or g.shear is not None:
        a, b, d = map(torch.sub, _symmetric_root(p), _symmetric_root(g))
        return sum_of_squares(*p.whitened(a, b), *p.whitened(b, d), *g.whitened(a, b), *g.whitened(b, d))
    aligned, rotation = sum_of_squares(*_gap(p.w, g.w), *_gap(p.h, g.h)), turn(p, g)
    if rotation is None:
        return aligned
    crossed = sum_of_squares(*_gap(p.w, g.h), *_gap(p.h, g.w))
    cos, sin = rotation
    return cos * cos * aligned + sin * sin * crossed


@additive(_refuse)
def gcd_of(pair: PlanarPair) -> Tensor:
    p, g = pair.pred, pair.target
    centre = sum_of_squares(*p.whitened(pair.dx, pair.dy), *g.whitened(pair.dx, pair.dy))
    return _shape(p, g).add(centre, alpha=1 / pair.scale) / 8


def gcd_squared(pred: Boxes, target: Boxes, scale: float = 1 / 4) -> Tensor:
    """The squared GCD: the errors of centre and shape, measured by each box's own sides and averaged.

    The paper defines it for horizontal boxes. Ours is ⅛·Σₖ(‖Σₖ^-½·Δ‖² + ‖Σₖ^-½·(Σ_pred^½ - Σ_target^½)‖²) over both
    boxes k, which equals the paper's there and holds at any angle.

    >>> gcd_squared(torch.tensor([0.0, 0, 2, 2]), torch.tensor([1.0, 0, 3, 2]))
    tensor(0.2500)
    """
    return gcd_of(pair_up(pred, target, scale))
