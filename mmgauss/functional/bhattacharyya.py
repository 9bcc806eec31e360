"""The Bhattacharyya and Hellinger distances, and ProbIoU (Llerena et al., 2024)."""

import torch
from torch import Tensor

from .gaussian import Boxes
from .numerics import complement, root, saturate, sum_of_squares
from .pair import PlanarPair, additive, pair_up
from .spatial import SpatialPair


@additive(SpatialPair.bhattacharyya)
def bhattacharyya_of(pair: PlanarPair, centre_weight: float = 1.0) -> Tensor:
    p, g = pair.pred, pair.target
    area, target_area = pair.volumes()
    # det(Σ_pred + Σ_target) is 4√(det Σ_pred · det Σ_target) and an excess.
    least, excess = area * (4 * target_area), sum_of_squares(*pair.distortion(), area - target_area)
    twice_the_shape = (excess / least).log1p()
    if not centre_weight:
        return twice_the_shape * 0.5
    (pu, pv), (gu, gv) = p.local(pair.dx, pair.dy), g.local(pair.dx, pair.dy)
    # In 2-D the adjugate of a sum is the sum of the adjugates.
    centre = sum_of_squares(pu * p.h, pv * p.w, gu * g.h, gv * g.w) / (excess + least)
    return twice_the_shape.add(centre, alpha=centre_weight / (2 * pair.scale)) * 0.5


def hellinger_from(distance: Tensor) -> Tensor:
    return root(saturate(distance))


def bhattacharyya(pred: Boxes, target: Boxes, scale: float = 1 / 12) -> Tensor:
    """The Bhattacharyya distance, from 0 upwards. The default ``scale`` gives a box the moments of its area.

    >>> bhattacharyya(torch.tensor([0.0, 0, 2, 2, 0]), torch.tensor([1.0, 0, 2, 2, 0]))
    tensor(0.3750)
    """
    return bhattacharyya_of(pair_up(pred, target, scale))


def hellinger(pred: Boxes, target: Boxes, scale: float = 1 / 12) -> Tensor:
    """The Hellinger distance √(1 - exp(-bhattacharyya)), a metric from 0 to 1."""
    return hellinger_from(bhattacharyya(pred, target, scale))


def probiou(pred: Boxes, target: Boxes, scale: float = 1 / 12) -> Tensor:
    """The similarity 1 - hellinger.

    >>> probiou(torch.tensor([0.0, 0, 2, 2, 0]), torch.tensor([1.0, 0, 2, 2, 0]))
    tensor(0.4408)
    """
    exponent = -bhattacharyya(pred, target, scale)
    coefficient = exponent.exp()
    distance = root(complement(coefficient, exponent))
    # The gradient is that of 1 - distance. That value would round distant boxes to 0, and none could be ranked.
    result = -distance
    torch.div(coefficient.detach(), distance.detach() + 1, out=result.detach())
    return result
