"""The edge Wasserstein distance (Zhu et al., 2023)."""

import torch
from torch import Tensor

from mmgauss.errors import InputError

from .boxes import kind, turn
from .numerics import sum_of_squares, upcast
from .outlines import outlines
from .pair import PlanarPair, planar_pair


def _of_rectangles(pair: PlanarPair, variance: float) -> Tensor:
    p, g = pair.pred, pair.target
    cos, sin = turn(p, g) or (torch.ones_like(p.w), torch.zeros_like(p.w))
    # Of the four ways to match the sides, half turns only flip signs. An edge's error is then a sum of squares.
    cos, sin = torch.where(cos < 0, -cos, cos), torch.where(sin < 0, -sin, sin)
    wc, ws, hc, hs = p.w * cos, p.w * sin, p.h * cos, p.h * sin
    sides = sum_of_squares(wc - g.w, ws, hc - g.h, hs), sum_of_squares(ws - g.h, wc, hs - g.w, hc)
    return 4 * sum_of_squares(pair.dx, pair.dy) + (0.5 + 2 * variance) * _least(*sides)


def _least(*choices: Tensor) -> Tensor:
    # Unlike torch.minimum this picks one of two equal choices, whose gradients would cancel for a square at 45°.
    least = choices[0]
    for choice in choices[1:]:
        least = torch.where(choice < least, choice, least)
    return least


def ewd_with_areas(pred: Tensor, target: Tensor, variance: float) -> tuple[Tensor, Tensor, Tensor]:
    """``ewd_squared``, and the areas of the prediction and of the target."""
    if not variance >= 0:
        raise InputError(f"the variance of an edge cannot be {variance}")
    if max(kind(pred), kind(target)) <= 5:
        pair = planar_pair(upcast(pred, target), upcast(target, pred))
        return _of_rectangles(pair, variance), *pair.volumes()
    p, g, dx, dy = outlines(pred, target)
    costs = []
    for shift in range(4):
        x, y = p.x - g.x.roll(shift, 0), p.y - g.y.roll(shift, 0)
        next_x, next_y = x.roll(-1, 0), y.roll(-1, 0)
        costs.append(
            (sum_of_squares(x + next_x, y + next_y) / 4 + variance * sum_of_squares(x - next_x, y - next_y)).sum(0)
        )
    return 4 * sum_of_squares(dx, dy) + _least(*costs), p.area, g.area


def ewd_squared(pred: Tensor, target: Tensor, variance: float = 1 / 12) -> Tensor:
    """The squared EWD of boxes or quadrilaterals, in square pixels.

    It sums ‖difference of midpoints‖² + variance·‖difference of edge vectors‖² over the four edges, matched in the
    best of their cyclic orders. ``variance`` is 1/12 for uniform edges (EDWD) and 1/4 for Gaussian ones (EGWD).

    >>> ewd_squared(torch.tensor([0.0, 0, 2, 2, 0]), torch.tensor([1.0, 0, 2, 2, 0]))
    tensor(4.)
    """
    return ewd_with_areas(pred, target, variance)[0]
