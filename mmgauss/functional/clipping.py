"""The area of a polygon within a fixed shape, by Green's theorem and without branches.

Within the strip 0 <= y <= 1, the area between x = 0 and x = b(y) is ∮ clamp(x, 0, b) dy around the polygon. Along one
edge that is the edge's rise within the strip times the mean of a clamped linear function. No corner is sorted and no
case is special, so the result is exact and differentiable. Polygons are closed rows of corners, (n + 1, ...).
"""

import torch
from torch import Tensor


def _ratio(top: Tensor, bottom: Tensor) -> Tensor:
    """top / bottom, fading to 0 where bottom is lost in rounding. There, what it multiplies is 0 as well."""
    return top * bottom / (bottom * bottom + torch.finfo(bottom.dtype).eps ** 2)


def _within_strip(x: Tensor, y: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The clamped y of each corner, and the x at which each edge begins and ends within the strip."""
    clamped = y.clamp(0, 1)
    cut, slope = clamped - y, _ratio(x[1:] - x[:-1], y[1:] - y[:-1])
    return clamped, x[:-1].addcmul(cut[:-1], slope), x[1:].addcmul(cut[1:], slope)


def _mean_clamped(start: Tensor, end: Tensor, most: float | None) -> Tensor:
    """The mean of clamp(x, 0, most) as x runs from ``start`` to ``end``."""
    first, last = start.clamp(0, most), end.clamp(0, most)
    middle = first.lerp(last, 0.5)
    return middle.addcmul(_ratio(last - first, end - start), start.lerp(end, 0.5) - middle)


def area_in_unit_square(x: Tensor, y: Tensor) -> Tensor:
    y, start, end = _within_strip(x, y)
    return ((y[1:] - y[:-1]) * _mean_clamped(start, end, 1)).sum(0)


def area_in_unit_triangle(x: Tensor, y: Tensor) -> Tensor:
    y, start, end = _within_strip(x, y)
    width = _mean_clamped(start, end, None) - _mean_clamped(start + y[:-1] - 1, end + y[1:] - 1, None)
    return ((y[1:] - y[:-1]) * width).sum(0)
