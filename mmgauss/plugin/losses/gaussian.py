"""What the Gaussian losses share: reading the boxes, the cures for squares, and the maps from distance to loss."""

from typing import Any

import torch
from torch import Tensor

from mmgauss.errors import InputError
from mmgauss.functional.boxes import kind
from mmgauss.functional.gaussian import Boxes
from mmgauss.functional.numerics import root, saturate, upcast
from mmgauss.functional.pair import Pair, pair_up
from mmgauss.functional.squares import angle_term_of, anisotropic

from .base import BoxLoss, choice

_SQUARE = 1.1


class GaussianLoss(BoxLoss):
    """A loss on the Gaussians of boxes, in 2-D or 3-D. A subclass gives ``of_pair``.

    Args:
        scale: the variance along a side is ``scale · side²``. A ``Gaussian`` is taken as it stands.
        angle_weight: the weight β of the angle term, which gives near-squares an angle; MKIoU's is 0.3.
        angle_decay: its λ, which says how fast it fades as the target's sides grow apart.
        anisotropic: where the target's sides are within 10% of each other, compare anisotropic Gaussians.
        bottom_centred: the z of 3-D boxes is that of their bottom, as in lidar data sets.
    """

    def __init__(
        self,
        scale: float = 1 / 4,
        angle_weight: float = 0.0,
        angle_decay: float = 3.0,
        anisotropic: bool = False,
        bottom_centred: bool = False,
        **options: Any,
    ) -> None:
        super().__init__(**options)
        self.scale, self.angle_weight, self.angle_decay = positive("scale", scale), angle_weight, angle_decay
        self.anisotropic, self.bottom_centred = anisotropic, bottom_centred

    def of_pair(self, pair: Pair) -> Tensor:
        raise NotImplementedError

    def per_box(self, pred: Boxes, target: Boxes, *more: Tensor) -> Tensor:
        if self.bottom_centred:
            pred, target = _lifted(pred), _lifted(target)
        pair = pair_up(pred, target, self.scale)
        loss = self.of_pair(pair_up(*_stretched(pred, target), self.scale) if self.anisotropic else pair, *more)
        return loss.add(angle_term_of(pair, self.angle_decay), alpha=self.angle_weight) if self.angle_weight else loss


def _lifted(boxes: Boxes) -> Boxes:
    if not isinstance(boxes, Tensor) or kind(boxes) != 7:
        return boxes
    boxes = upcast(boxes)
    return torch.cat([boxes[:, :2], boxes[:, 2:3] + boxes[:, 5:6] / 2, boxes[:, 3:]], 1)


def _stretched(pred: Any, target: Any) -> tuple[Tensor, Tensor]:
    stretched = anisotropic(pred), anisotropic(target)
    square = target[:, 2:4].amax(1, keepdim=True) <= _SQUARE * target[:, 2:4].amin(1, keepdim=True)
    return torch.where(square, stretched[0], pred), torch.where(square, stretched[1], target)


def positive(setting: str, value: float) -> float:
    if not value > 0:
        raise InputError(f"{setting} must be positive, not {value}")
    return value


class Mapping:
    """The map from a distance d to a loss: f = fun(d), and then 1 - 1 / (tau + f) unless ``tau`` is 0."""

    _FUNCTIONS: dict[str, Any] = {"log1p": torch.log1p, "sqrt": root, "none": lambda distance: distance}

    def __init__(self, fun: str, tau: float) -> None:
        if tau != 0 and not tau >= 1:
            raise InputError(f"tau must be 0 (off) or at least 1, not {tau}")
        self.fun, self.tau = choice("fun", fun, self._FUNCTIONS), float(tau)

    def __call__(self, distance: Tensor) -> Tensor:
        loss = self._FUNCTIONS[self.fun](distance)
        if not self.tau:
            return loss
        loss = loss if self.tau == 1 else loss + (self.tau - 1)
        return loss / (loss + 1) if self.fun == "log1p" else bounded(loss)


def bounded(value: Tensor) -> Tensor:
    """value / (1 + value), for values so large that the gradient of that quotient would be rounding alone."""
    return saturate(value.log1p())


def mean_side(volume: Tensor, target_volume: Tensor, dimensions: int = 2, power: int = 1) -> Tensor:
    """A power of the geometric mean of the sides of both boxes."""
    if dimensions == 2:
        return (volume * target_volume) ** (power / 4)
    return volume ** (power / 6) * target_volume ** (power / 6)


def centre_term(offsets: list[Tensor], target_volume: Tensor) -> Tensor:
    """Smooth L1 summed over the offsets, in units of the target's mean side."""
    return smooth_l1(torch.stack(offsets) / target_volume ** (1 / len(offsets))).sum(0)


def smooth_l1(values: Tensor, wanted: Tensor | None = None) -> Tensor:
    wanted = torch.zeros_like(values) if wanted is None else wanted
    return torch.nn.functional.smooth_l1_loss(values, wanted, reduction="none", beta=1 / 9)
