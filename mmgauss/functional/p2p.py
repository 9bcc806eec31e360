"""The polygon-to-polygon distance (Yang et al., 2022)."""

from typing import NamedTuple

import torch
from torch import Tensor

from .boxes import Columns, kind, turn
from .numerics import root, sum_of_squares, upcast
from .outlines import Outline, outlines
from .pair import planar_pair


class P2PParts(NamedTuple):
    """The distance, and what the other two terms of the paper's loss need."""

    distance: Tensor
    offsets: list[Tensor]
    perimeter_ratio: Tensor
    target_area: Tensor


def _outside_polygon(polygon: Outline, x: Tensor, y: Tensor) -> Tensor:
    """By how much the triangles from the corners (x, y) to the polygon's edges exceed its area, summed.

    Their signed areas add up to the polygon's, so the excess is twice the negative ones, and nothing cancels.
    """
    edge_x, edge_y = polygon.edges()
    x, y = x.unsqueeze(1) - polygon.x, y.unsqueeze(1) - polygon.y
    return (x * edge_y - y * edge_x).relu().sum((0, 1))


def _outside_rectangle(box: Columns, other: Columns, dx: Tensor, dy: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
    """``_outside_polygon`` for the corners of ``other``, in the frame of ``box``, where its edges are the axes."""
    u, v = box.local(dx, dy)
    wc, ws, hc, hs = other.w * cos, other.w * sin, other.h * cos, other.h * sin

    def beyond(centre: Tensor, first: Tensor, second: Tensor, side: Tensor) -> Tensor:
        centre, first, second = torch.broadcast_tensors(centre, first, second)
        diagonals = torch.stack([first + second, first - second])
        twice = 2 * centre
        return (((diagonals + twice).abs() - side).relu() + ((diagonals - twice).abs() - side).relu()).sum(0)

    return (beyond(u, wc, hs, box.w) * box.h).addcmul(beyond(v, ws, hc, box.h), box.w) / 2


def p2p_parts(pred: Tensor, target: Tensor) -> P2PParts:
    if max(kind(pred), kind(target)) <= 5:
        pair = planar_pair(upcast(pred, target), upcast(target, pred))
        p, g, dx, dy = pair.pred, pair.target, pair.dx, pair.dy
        cos, sin = turn(p, g) or (torch.ones_like(dx), torch.zeros_like(dx))
        excess = _outside_rectangle(g, p, dx, dy, cos, sin) + _outside_rectangle(p, g, dx, dy, cos, sin)
        (area, target_area), ratio = pair.volumes(), (p.w + p.h) / (g.w + g.h)
    else:
        first, second, dx, dy = outlines(pred, target)
        excess = _outside_polygon(second, first.x + dx, first.y + dy)
        excess = excess + _outside_polygon(first, second.x - dx, second.y - dy)
        length, target_length = (root(sum_of_squares(*side.edges())).sum(0) for side in (first, second))
        area, target_area, ratio = first.area, second.area, length / torch.maximum(target_length, second.area.sqrt())
    return P2PParts(excess / (4 * (area + target_area)), [dx, dy], ratio, target_area)


def p2p(pred: Tensor, target: Tensor) -> Tensor:
    """The P2P distance of boxes or convex quadrilaterals: how far each one's corners lie outside the other.

    It is an area relative to the sum of theirs, so it does not depend on scale, and is 0 just for the same region.

    >>> p2p(torch.tensor([0.0, 0, 2, 2, 0]), torch.tensor([1.0, 0, 2, 2, 0]))
    tensor(0.2500)
    """
    return p2p_parts(pred, target).distance
