"""Losses on the Wasserstein distance and on its scale-free relative, GCD."""

from typing import Any

from torch import Tensor

from mmgauss.functional.gcd import gcd_of
from mmgauss.functional.numerics import root, saturate
from mmgauss.functional.pair import Pair
from mmgauss.functional.wasserstein import in_units_of, wasserstein_of
from mmgauss.registry import MODELS

from .gaussian import GaussianLoss, Mapping, mean_side, positive


@MODELS.register_module()
class GWDLoss(GaussianLoss):
    """The Gaussian Wasserstein loss (Yang et al., 2021), by default ln(1 + W/n), where n is the boxes' mean side.

    Args:
        fun, tau: map the distance to the loss: 'log1p', 'sqrt' or 'none', then 1 - 1/(tau + f) unless ``tau`` is 0.
        alpha: the shape term of W² is multiplied by ``alpha²``.
        normalize: divide W by n, which frees the loss of scale.
        sqrt: the distance is W, and not W².
    """

    def __init__(
        self,
        fun: str = "log1p",
        tau: float = 0.0,
        alpha: float = 1.0,
        normalize: bool = True,
        sqrt: bool = True,
        **options: Any,
    ) -> None:
        super().__init__(**options)
        self.mapping, self.alpha, self.normalize, self.sqrt = Mapping(fun, tau), alpha, normalize, sqrt

    def of_pair(self, pair: Pair) -> Tensor:
        distance = wasserstein_of(pair, self.alpha**2)
        if self.normalize:
            distance = distance * mean_side(*pair.volumes(), pair.dimensions, power=-2)
        return self.mapping(root(distance) if self.sqrt else distance)


@MODELS.register_module()
class NWDLoss(GaussianLoss):
    """1 - exp(-W / constant) (Wang et al., 2021). ``constant`` is the typical size of an object, in pixels."""

    def __init__(self, constant: float = 12.8, **options: Any) -> None:
        super().__init__(**options)
        self.constant = positive("constant", constant)

    def of_pair(self, pair: Pair) -> Tensor:
        return saturate(in_units_of(self.constant, wasserstein_of(pair)))


@MODELS.register_module()
class GCDLoss(GaussianLoss):
    """1 - exp(-√gcd_squared) (Guan et al., 2025). The form for rotated boxes is ours."""

    def of_pair(self, pair: Pair) -> Tensor:
        distance = root(gcd_of(pair))
        # A thin prediction is so far off that exp(-distance) is 0. This tail adds no value, but pushes it open.
        tail = distance.log1p()
        return saturate(distance).add(tail - tail.detach(), alpha=1e-6)
