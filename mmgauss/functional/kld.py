"""The Kullback-Leibler divergence (Yang et al., 2021)."""

from torch import Tensor

from .gaussian import Boxes
from .numerics import sum_of_squares
from .pair import PlanarPair, additive, pair_up
from .spatial import SpatialPair


@additive(SpatialPair.mahalanobis)
def mahalanobis_of(pair: PlanarPair) -> Tensor:
    """ΔᵀΣ⁻¹Δ with the target's covariance."""
    return sum_of_squares(*pair.target.whitened(pair.dx, pair.dy)) / pair.scale


@additive(SpatialPair.kld)
def kld_of(pair: PlanarPair, centre_weight: float = 1.0) -> Tensor:
    g, (area, target_area) = pair.target, pair.volumes()
    (u, v), shape = g.local(pair.dx, pair.dy), pair.distortion()
    weights = [0.5] * len(shape) + [centre_weight / (2 * pair.scale)] * 2
    inverse = target_area.reciprocal()
    ratio = area * inverse
    return ratio - 1 - ratio.log() + sum_of_squares(*shape, u * g.h, v * g.w, weights=weights) * (inverse * inverse)


def kld(pred: Boxes, target: Boxes, scale: float = 1 / 4) -> Tensor:
    """KL(pred ‖ target), which measures the error by the target's own sides.

    >>> import torch
    >>> kld(torch.tensor([0.0, 0, 2, 2, 0]), torch.tensor([1.0, 0, 2, 2, 0]))
    tensor(0.5000)
    """
    return kld_of(pair_up(pred, target, scale))
