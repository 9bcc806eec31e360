"""The Kullback-Leibler divergence (Yang et al., 2021)."""

from torch import Tensor

from .gaussian import Boxes
from .numerics import sum_of_squares
from .pair import Pair, PlanarPair, additive, pair_up
from .spatial import SpatialPair, Terms


def _centre(pair: PlanarPair) -> Tensor:
    return sum_of_squares(*pair.target.whitened(pair.dx, pair.dy))


@additive(SpatialPair.kld_terms)
def _terms(pair: PlanarPair) -> Terms:
    area, target_area = pair.volumes()
    ratio = area / target_area
    growth = ratio - 1 - ratio.log()
    return _centre(pair), growth.addcdiv(pair.distortion(), target_area * target_area, value=0.5)


def kld_of(pair: Pair, centre_weight: float = 1.0) -> Tensor:
    centre, shape = _terms(pair)
    return shape.add(centre, alpha=centre_weight / (2 * pair.scale))


def mahalanobis_of(pair: Pair) -> Tensor:
    """ΔᵀΣ⁻¹Δ with the target's covariance."""
    return (_centre(pair) if isinstance(pair, PlanarPair) and pair.vertical is None else _terms(pair)[0]) / pair.scale


def kld(pred: Boxes, target: Boxes, scale: float = 1 / 4) -> Tensor:
    """KL(pred ‖ target), which measures the error by the target's own sides.

    >>> import torch
    >>> kld(torch.tensor([0.0, 0, 2, 2, 0]), torch.tensor([1.0, 0, 2, 2, 0]))
    tensor(0.5000)
    """
    return kld_of(pair_up(pred, target, scale))
