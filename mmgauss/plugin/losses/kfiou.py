"""Losses on the product of two Gaussians. It ignores the centres, so each adds a centre term."""

from typing import Any

import torch
from torch import Tensor

from mmgauss.errors import InputError
from mmgauss.functional.gaussian import Boxes
from mmgauss.functional.kfiou import kfiou_of, mkiou_gap_of
from mmgauss.functional.kld import mahalanobis_of
from mmgauss.functional.numerics import upcast
from mmgauss.functional.pair import Pair
from mmgauss.registry import MODELS

from .base import choice
from .gaussian import GaussianLoss, bounded, centre_term, smooth_l1

_SHAPES = {"none": lambda k: 1 - k, "ln": lambda k: -k.log(), "exp": lambda k: torch.expm1(1 - k)}


@MODELS.register_module()
class KFIoULoss(GaussianLoss):
    """The KFIoU loss (Yang et al., 2023), by default ln(1 + ΔᵀΣ⁻¹Δ) + exp(1 - k) - 1, where k is ``kfiou``.

    In 2-D k is at most 1/3, so a perfect match has a loss above 0. In 3-D k is rescaled to reach 1, as published.

    Args:
        fun: the shape term: 'none' is 1 - k, 'ln' is -ln k and 'exp' is exp(1 - k) - 1.
        centre: 'mahalanobis', or 'encoded' for MMRotate's smooth L1 on the centre's deltas. That needs a head that
            passes ``pred_decode`` and ``targets_decode``, such as ``RotatedRetinaHead(loss_bbox_type='kfiou')``.
    """

    def __init__(self, fun: str = "exp", centre: str = "mahalanobis", **options: Any) -> None:
        super().__init__(**options)
        self.fun, self.centre = choice("fun", fun, _SHAPES), choice("centre", centre, ["mahalanobis", "encoded"])

    def forward(
        self,
        pred: Boxes,
        target: Boxes,
        weight: Tensor | None = None,
        avg_factor: float | Tensor | None = None,
        reduction_override: str | None = None,
        pred_decode: Tensor | None = None,
        targets_decode: Tensor | None = None,
        **unused: Any,
    ) -> Tensor:
        inputs: list[Any] = [pred, target] if pred_decode is None else [pred_decode, targets_decode]
        if self.centre == "encoded":
            if pred_decode is None:
                raise InputError("KFIoULoss(centre='encoded') needs a head with loss_bbox_type='kfiou'")
            inputs += [pred, target]
        return self._reduce(inputs, weight, avg_factor, reduction_override)

    def of_pair(self, pair: Pair, *deltas: Tensor) -> Tensor:
        overlap = kfiou_of(pair)
        shape = _SHAPES[self.fun](overlap if pair.dimensions == 2 else overlap * (2**2.5 - 1))
        if not deltas:
            return shape + mahalanobis_of(pair).log1p()
        pred, target = (upcast(side[:, : pair.dimensions], shape) for side in deltas)
        return shape + smooth_l1(pred, target).sum(1)


@MODELS.register_module()
class MKIoULoss(GaussianLoss):
    """The MKIoU loss (Yu et al., 2022): a centre term, 1 - ``mkiou`` and the angle term.

    The authors' settings are not confirmed. The centre term is adapted: smooth L1 on the offset in units of the
    target's mean side. A ``Gaussian`` has no angle term, so set ``angle_weight=0`` for one.

    Args:
        alpha: how steeply MKIoU falls; below 4 in 2-D and 2^2.5 in 3-D.
    """

    def __init__(self, alpha: float = 3.0, angle_weight: float = 0.3, **options: Any) -> None:
        super().__init__(angle_weight=angle_weight, **options)
        self.alpha = alpha

    def of_pair(self, pair: Pair) -> Tensor:
        return centre_term(pair.offsets(), pair.volumes()[1]) + bounded(mkiou_gap_of(pair, self.alpha))
