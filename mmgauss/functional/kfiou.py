"""KFIoU (Yang et al., 2023) and MKIoU (Yu et al., 2022): the volume of the product of two Gaussians, as an IoU."""

import torch
from torch import Tensor

from mmgauss.errors import InputError

from .bhattacharyya import bhattacharyya_of
from .gaussian import Boxes
from .numerics import sum_of_squares
from .pair import Pair, PlanarPair, pair_up


def mismatch_of(pair: Pair) -> tuple[float, Tensor]:
    """(V_pred + V_target) / V_product in two parts: its value for equal shapes, and its excess over that."""
    volume, target_volume = pair.volumes()
    growth = volume - target_volume
    sizes = (growth / volume * (growth / (4 * target_volume))).log1p()
    least = 2 ** (pair.dimensions / 2 + 1)
    return least, least * torch.expm1(bhattacharyya_of(pair, 0.0).add(sizes, alpha=0.5))


def kfiou_of(pair: Pair) -> Tensor:
    if isinstance(pair, PlanarPair) and pair.vertical is None:  # The same in half the operators.
        area, target_area = pair.volumes()
        total = area + target_area
        shared = area * target_area * sum_of_squares(*pair.distortion(), total).rsqrt()
        return shared / (total - shared)
    least, excess = mismatch_of(pair)
    return (excess + (least - 1)).reciprocal()


def mkiou_gap_of(pair: Pair, alpha: float) -> Tensor:
    """1 / mkiou - 1."""
    least, excess = mismatch_of(pair)
    if not alpha < least:
        raise InputError(f"alpha of MKIoU must be below {least:.4g}, not {alpha}")
    return excess / (least - alpha)


def kfiou(pred: Boxes, target: Boxes, scale: float = 1 / 4) -> Tensor:
    """KFIoU, which ignores the centres. Equal shapes give the most: 1/3 in 2-D and 1 / (2^2.5 - 1) in 3-D.

    >>> kfiou(torch.tensor([0.0, 0, 2, 2, 0]), torch.tensor([1.0, 0, 2, 2, 0]))
    tensor(0.3333)
    """
    return kfiou_of(pair_up(pred, target, scale))


def mkiou(pred: Boxes, target: Boxes, alpha: float = 3.0, scale: float = 1 / 4) -> Tensor:
    """MKIoU, which ignores the centres and is 1 for equal shapes. A larger ``alpha`` makes it fall more steeply.

    >>> mkiou(torch.tensor([0.0, 0, 20, 10, 0]), torch.tensor([0.0, 0, 40, 10, 0]))
    tensor(0.5736)
    """
    return (1 + mkiou_gap_of(pair_up(pred, target, scale), alpha)).reciprocal()
