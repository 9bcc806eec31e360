"""The Kullback-Leibler loss."""

from typing import Any

import torch
from torch import Tensor

from mmgauss.functional.kld import kld_of
from mmgauss.functional.numerics import root
from mmgauss.functional.pair import Pair
from mmgauss.registry import MODELS

from .base import choice
from .gaussian import GaussianLoss, Mapping, positive

_BOTH_WAYS = {"jeffreys": lambda there, back: there.lerp(back, 0.5), "max": torch.maximum, "min": torch.minimum}


@MODELS.register_module()
class KLDLoss(GaussianLoss):
    """The KLD loss (Yang et al., 2021), by default 1 - 1/(1 + ln(1 + KL(target ‖ pred))): MMRotate's "kld-stable".

    Args:
        direction: 'target_pred' is KL(target ‖ pred) and 'pred_target' is KL(pred ‖ target); 'jeffreys' is their mean,
            'max' the larger and 'min' the smaller.
        fun, tau: map the distance to the loss: 'log1p', 'sqrt' or 'none', then 1 - 1/(tau + f) unless ``tau`` is 0.
        alpha: the centre term is divided by ``alpha²``.
        sqrt: the distance is the root of the divergence.
        gain: multiplies the divergence first.
    """

    def __init__(
        self,
        direction: str = "target_pred",
        fun: str = "log1p",
        tau: float = 1.0,
        alpha: float = 1.0,
        sqrt: bool = False,
        gain: float = 1.0,
        **options: Any,
    ) -> None:
        super().__init__(**options)
        self.direction = choice("direction", direction, ["target_pred", "pred_target", *_BOTH_WAYS])
        self.mapping, self.sqrt = Mapping(fun, tau), sqrt
        self.alpha, self.gain = positive("alpha", alpha), positive("gain", gain)

    def of_pair(self, pair: Pair) -> Tensor:
        distance = kld_of(pair if self.direction == "pred_target" else pair.reversed(), self.alpha**-2)
        if self.direction in _BOTH_WAYS:
            distance = _BOTH_WAYS[self.direction](distance, kld_of(pair, self.alpha**-2))
        if self.gain != 1:
            distance = distance * self.gain
        return self.mapping(root(distance) if self.sqrt else distance)
