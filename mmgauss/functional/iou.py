"""The exact, differentiable intersection over union."""

from collections.abc import Callable

import torch
from torch import Tensor

from mmgauss.errors import InputError

from .boxes import columns, ground_and_height, kind, limited, turn
from .clipping import area_in_unit_square, area_in_unit_triangle
from .numerics import in_chunks, upcast
from .outlines import outlines

# Only the first box is divided by, once, so a flat box can be far thinner than for the Gaussian measures.
_THINNEST = 1e-7

Sizes = tuple[Tensor, Tensor, Tensor]


def _shared_length(low: Tensor, high: Tensor, other_low: Tensor, other_high: Tensor) -> Sizes:
    length, other = limited(high - low, _THINNEST), limited(other_high - other_low, _THINNEST)
    return length.minimum(other).minimum((high - other_low).minimum(other_high - low)).clamp(min=0), length, other


def _product(first: Sizes, second: Sizes) -> Sizes:
    return first[0] * second[0], first[1] * second[1], first[2] * second[2]


def _horizontal(pred: Tensor, target: Tensor) -> Sizes:
    p, g = pred.unbind(-1), target.unbind(-1)
    return _product(_shared_length(p[0], p[2], g[0], g[2]), _shared_length(p[1], p[3], g[1], g[3]))


def _rotated(pred: Tensor, target: Tensor) -> Sizes:
    p, g = columns(pred, _THINNEST), columns(target, _THINNEST)
    rotation = turn(g, p)
    assert rotation is not None
    cos, sin = rotation[0] / 2, rotation[1] / 2
    # Where the prediction is the unit square, the target has the centre (u, v) and the half sides a and b.
    u, v = p.whitened(g.x - p.x, g.y - p.y)
    ax, ay, bx, by = cos * g.w / p.w, sin * g.w / p.h, sin * g.h / -p.w, cos * g.h / p.h

    def ring(centre: Tensor, a: Tensor, b: Tensor) -> Tensor:
        centre, rising, falling = centre + 0.5, a + b, a - b
        first = centre - rising
        return torch.stack([first, centre + falling, centre + rising, centre - falling, first])

    share = area_in_unit_square(ring(u, ax, bx), ring(v, ay, by))
    area, target_area = p.w * p.h, g.w * g.h
    with torch.no_grad():  # Separating axes, since rounding would leave 1e-8 between boxes that lie apart.
        wide, high, size = (ax.abs(), bx.abs()), (ay.abs(), by.abs()), target_area / (4 * area)
        gap = (u.abs() - wide[0] - wide[1]).maximum(v.abs() - high[0] - high[1]) - 0.5
        gap = gap.maximum(((u * ay - v * ax).abs() - size).sub(wide[0] + high[0], alpha=0.5))
        gap = gap.maximum(((u * by - v * bx).abs() - size).sub(wide[1] + high[1], alpha=0.5))
    return share * (area * (gap < 0)), area, target_area


def _upright(pred: Tensor, target: Tensor) -> Sizes:
    def span(boxes: Tensor) -> tuple[Tensor, Tensor]:
        return boxes[..., 2] - boxes[..., 5] / 2, boxes[..., 2] + boxes[..., 5] / 2

    ground = _rotated(ground_and_height(pred)[0], ground_and_height(target)[0])
    return _product(ground, _shared_length(*span(pred), *span(target)))


def _quadrilateral(pred: Tensor, target: Tensor) -> Sizes:
    """The target against the two signed triangles of the prediction, in float64 as a triangle may be a sliver."""
    p, g, dx, dy = outlines(pred.double(), target.double())
    x, y = (g.x - dx - p.x[0])[[0, 1, 2, 3, 0]], (g.y - dy - p.y[0])[[0, 1, 2, 3, 0]]
    shared = torch.zeros_like(dx)
    for k in (1, 2):
        ax, ay, bx, by = p.x[k] - p.x[0], p.y[k] - p.y[0], p.x[k + 1] - p.x[0], p.y[k + 1] - p.y[0]
        size = ax * by - ay * bx
        divisor = torch.where(size.abs() > 1e-12 * p.area, size, 1.0)
        # A triangle that winds backwards mirrors the target too, so the area within it has the right sign.
        shared = shared + size.abs() * area_in_unit_triangle((x * by - y * bx) / divisor, (y * ax - x * ay) / divisor)
    shared = shared * (shared > 1e-12 * p.area)
    return shared.to(pred.dtype), p.area.to(pred.dtype), g.area.to(pred.dtype)


def _overlap(pred: Tensor, target: Tensor, ratio: Callable[[Tensor, Tensor, Tensor], Tensor]) -> Tensor:
    kinds = kind(pred), kind(target)
    if kinds.count(7) == 1:
        raise InputError("2-D boxes cannot be compared with 3-D ones")
    sizes = {4: _horizontal, 5: _rotated, 7: _upright, 8: _quadrilateral}[max(kinds)]
    pred, target = upcast(pred, target), upcast(target, pred)

    def measure(pred: Tensor, target: Tensor) -> Tensor:
        shared, size, other = sizes(pred, target)
        # Rounding may overstep what is possible; the gradient is right nonetheless.
        shared.detach().clamp_(min=0).clamp_(max=size.detach().minimum(other.detach()))
        return ratio(shared, size, other)

    return in_chunks(measure, pred, target, 1 << 15)


def iou(pred: Tensor, target: Tensor) -> Tensor:
    """The intersection over union of horizontal, rotated or 3-D boxes, or of quadrilaterals. Boxes apart give just 0.

    >>> iou(torch.tensor([0, 0, 20, 20, torch.pi / 4]), torch.tensor([0.0, 0, 20, 20, 0]))
    tensor(0.7071)
    """
    return _overlap(pred, target, lambda shared, size, other: shared / (size - shared + other))


def iof(pred: Tensor, target: Tensor) -> Tensor:
    """The intersection over foreground: the share of ``pred`` that lies within ``target``.

    >>> iof(torch.tensor([0.0, 0, 2, 2]), torch.tensor([1.0, 0, 9, 9]))
    tensor(0.5000)
    """
    return _overlap(pred, target, lambda shared, size, other: shared / size)
