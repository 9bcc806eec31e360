"""The Bhattacharyya and Hellinger distances, and ProbIoU (Llerena et al., 2024)."""

from torch import Tensor

from .boxes import turn, turned_back
from .gaussian import Boxes
from .numerics import decay, in_chunks, root, sum_of_squares, with_slope
from .pair import PlanarPair, additive, pair_up
from .spatial import SpatialPair


@additive(SpatialPair.bhattacharyya)
def bhattacharyya_of(pair: PlanarPair, centre_weight: float = 1.0) -> Tensor:
    p, g = pair.pred, pair.target
    rotation, (area, target_area) = turn(p, g), pair.volumes()
    # det(Σ_pred + Σ_target) is 4√(det Σ_pred · det Σ_target) and an excess.
    least, excess = area * (4 * target_area), sum_of_squares(*pair.distortion(rotation), area - target_area)
    twice_the_shape = (excess / least).log1p()
    if not centre_weight:
        return twice_the_shape * 0.5
    gu, gv = g.local(pair.dx, pair.dy)
    unsheared = p.shear is None and g.shear is None
    pu, pv = turned_back(gu, gv, *rotation) if rotation and unsheared else p.local(pair.dx, pair.dy)
    # In 2-D the adjugate of a sum is the sum of the adjugates.
    centre = sum_of_squares(pu * p.h, pv * p.w, gu * g.h, gv * g.w) / (excess + least)
    return twice_the_shape.add(centre, alpha=centre_weight / (2 * pair.scale)) * 0.5


def hellinger_from(distance: Tensor, complement: bool = False) -> Tensor:
    """The Hellinger distance, or 1 minus it, from the Bhattacharyya distance. At a match the gradient is 0."""
    coefficient, squared = decay(distance.detach())
    value = root(squared)
    slope = (coefficient / (value + value)).nan_to_num_(posinf=0)
    if complement:  # Subtracting would round distant boxes to 0, and an assigner could not rank them.
        return with_slope(distance, coefficient / (value + 1), -slope)
    return with_slope(distance, value, slope)


def bhattacharyya(pred: Boxes, target: Boxes, scale: float = 1 / 12) -> Tensor:
    """The Bhattacharyya distance, from 0 upwards. The default ``scale`` gives a box the moments of its area.

    >>> import torch
    >>> bhattacharyya(torch.tensor([0.0, 0, 2, 2, 0]), torch.tensor([1.0, 0, 2, 2, 0]))
    tensor(0.3750)
    """
    return in_chunks(lambda p, g: bhattacharyya_of(pair_up(p, g, scale)), pred, target, 1 << 18)


def hellinger(pred: Boxes, target: Boxes, scale: float = 1 / 12) -> Tensor:
    """The Hellinger distance √(1 - exp(-bhattacharyya)), a metric from 0 to 1."""
    return hellinger_from(bhattacharyya(pred, target, scale))


def probiou(pred: Boxes, target: Boxes, scale: float = 1 / 12) -> Tensor:
    """The similarity 1 - hellinger.

    >>> import torch
    >>> probiou(torch.tensor([0.0, 0, 2, 2, 0]), torch.tensor([1.0, 0, 2, 2, 0]))
    tensor(0.4408)
    """
    return hellinger_from(bhattacharyya(pred, target, scale), complement=True)
