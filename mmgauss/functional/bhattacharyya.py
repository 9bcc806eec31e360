"""The Bhattacharyya and Hellinger distances, and ProbIoU (Llerena et al., 2024)."""

import torch
from torch import Tensor

from .gaussian import Boxes
from .numerics import root, saturate, sum_of_squares
from .pair import Pair, PlanarPair, additive, pair_up
from .spatial import SpatialPair, Terms


def _determinant(pair: PlanarPair) -> tuple[Tensor, Tensor]:
    """det(Σ_pred + Σ_target) in two parts: its excess over 4√(det Σ_pred · det Σ_target), and that least value."""
    area, target_area = pair.volumes()
    growth = area - target_area
    return pair.distortion().addcmul(growth, growth), area * (4 * target_area)


@additive(SpatialPair.bhattacharyya_terms)
def _terms(pair: PlanarPair) -> Terms:
    p, g = pair.pred, pair.target
    (pu, pv), (gu, gv) = p.local(pair.dx, pair.dy), g.local(pair.dx, pair.dy)
    excess, least = _determinant(pair)
    # In 2-D the adjugate of a sum is the sum of the adjugates.
    centre = sum_of_squares(pu * p.h, pv * p.w, gu * g.h, gv * g.w) / (excess + least)
    return centre, (excess / least).log1p() / 2


def shape_term_of(pair: Pair) -> Tensor:
    """The part of the Bhattacharyya distance that does not depend on the centres."""
    if isinstance(pair, PlanarPair) and pair.vertical is None:
        return torch.div(*_determinant(pair)).log1p() / 2
    return _terms(pair)[1]


def bhattacharyya_of(pair: Pair, centre_weight: float = 1.0) -> Tensor:
    centre, shape = _terms(pair)
    return shape.add(centre, alpha=centre_weight / (4 * pair.scale))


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
    distance = bhattacharyya(pred, target, scale)
    # Subtracting would round distant boxes to 0, and an assigner could not rank them.
    return torch.exp(-distance) / (1 + hellinger_from(distance))
