"""Two ways to see the angle of a square, whose Gaussian is a circle."""

import torch
from torch import Tensor

from mmgauss.errors import InputError

from .boxes import kind
from .gaussian import Boxes
from .numerics import upcast
from .pair import Pair, PlanarPair, pair_up


def angle_term_of(pair: Pair, decay: float) -> Tensor:
    if not isinstance(pair, PlanarPair) or pair.pred.shear is not None or pair.target.shear is not None:
        raise InputError("the angle term needs boxes, not Gaussians or quadrilaterals: set angle_weight=0")
    p, g = pair.pred, pair.target
    aspect = g.w / g.h
    # The paper's 4 - (r + 1/r)² is -(r - 1/r)². The floor keeps out subnormal numbers, which are slow.
    gate = (-decay * (aspect - 1 / aspect).square()).clamp(min=-50).exp()
    angle, target_angle = (torch.zeros_like(box.w) if box.angle is None else box.angle for box in (p, g))
    sin = torch.sin(2 * (angle - target_angle))
    return gate * sin * sin


def angle_term(pred: Boxes, target: Boxes, decay: float = 3.0) -> Tensor:
    """The Gaussian angle term of MKIoU (Yu et al., 2022), exp(4λ - λ(w/h + h/w)²)·sin²(2Δθ), with λ = ``decay``.

    It has a period of 90°, and fades as the target's sides w and h grow apart.

    >>> angle_term(torch.tensor([0, 0, 2, 2, torch.pi / 4]), torch.tensor([0.0, 0, 2, 2, 0]))
    tensor(1.)
    """
    return angle_term_of(pair_up(pred, target, 1.0), decay)


def anisotropic(boxes: Tensor, delta: float = 5.0) -> Tensor:
    """The rotated boxes whose Gaussians are the anisotropic Gaussians of ``boxes`` (Thai et al., 2025).

    A square turns four times as fast and is stretched by up to 1/``delta``, so the result has a period of 90°. The map
    is not one to one: ±22.5° both give a circle. It follows a third party's port, and is not confirmed by the authors.
    """
    if kind(boxes) != 5 or not delta > 1:
        raise InputError("the anisotropic Gaussian needs rotated boxes (cx, cy, w, h, angle) and a delta above 1")
    x, y, w, h, angle = upcast(boxes).unbind(-1)
    w, h = w.maximum(h), w.minimum(h)  # The rest has a period of 90°, so every way to write a box gives the same.
    stretch = torch.cos(4 * angle) / delta
    return torch.stack([x, y, h * (1 + stretch), w * (1 - stretch), 4 * angle], -1)
