"""A prediction beside its target, in the form that the Gaussian measures work on."""

from collections.abc import Callable
from functools import wraps
from typing import NamedTuple

import torch
from torch import Tensor

from mmgauss.errors import InputError

from .boxes import Columns, columns, ground_and_height, kind, turn
from .gaussian import Boxes, Gaussian
from .numerics import upcast
from .spatial import SpatialPair


class PlanarPair(NamedTuple):
    """Two factors in the units of boxes, so that Σ = scale·AAᵀ, and the offset from the target's mean to the other.

    3-D boxes with a yaw have a block-diagonal covariance, so they are the pair of their footprints and a ``vertical``
    pair.
    """

    pred: Columns
    target: Columns
    dx: Tensor
    dy: Tensor
    scale: float
    vertical: "PlanarPair | None" = None

    @property
    def dimensions(self) -> int:
        return 2 if self.vertical is None else 3

    def reversed(self) -> "PlanarPair":
        """The pair with its roles swapped. The offset keeps its sign, as every measure is even in it."""
        vertical = None if self.vertical is None else self.vertical.reversed()
        return PlanarPair(self.target, self.pred, self.dx, self.dy, self.scale, vertical)

    def offsets(self) -> list[Tensor]:
        return [self.dx, self.dy] if self.vertical is None else [self.dx, self.dy, self.vertical.dx]

    def volumes(self) -> tuple[Tensor, Tensor]:
        pred, target = self.pred.w * self.pred.h, self.target.w * self.target.h
        return (
            (pred, target) if self.vertical is None else (pred * self.vertical.pred.w, target * self.vertical.target.w)
        )

    def distortion(self, rotation: tuple[Tensor, Tensor] | None = None) -> list[Tensor]:
        """a - d and b + c of adj(A_target)·A_pred = (a b; c d), which are 0 just for similar, aligned shapes.

        Their squares add up to Tr(adj(Σ_target)·Σ_pred) - 2√(det Σ_target · det Σ_pred), without its cancellation.
        A caller that has the pair's ``turn`` passes it as ``rotation``.
        """
        p, g = self.pred, self.target
        rotation = rotation or turn(p, g)
        stretch = p.w * g.h - p.h * g.w
        if p.shear is None and g.shear is None:
            if rotation is None:
                return [stretch]
            return [rotation[0] * stretch, rotation[1] * (p.w * g.w - p.h * g.h)]
        cos, sin = rotation or (1.0, 0.0)
        kp, kg = (0.0 if box.shear is None else box.shear for box in (p, g))
        return [
            stretch * cos - (p.h * kg + g.h * kp) * sin,
            (p.w * g.w - p.h * g.h + kp * kg) * sin + (g.w * kp - p.w * kg) * cos,
        ]


Pair = PlanarPair | SpatialPair


def pair_up(pred: Boxes, target: Boxes, scale: float) -> Pair:
    """Read two batches of boxes or Gaussians, which broadcast against each other."""
    if not scale > 0:
        raise InputError(f"the covariance scale must be positive, not {scale}")
    if isinstance(pred, Gaussian) or isinstance(target, Gaussian):
        return _of_gaussians(pred, target, scale)
    kinds = kind(pred), kind(target)
    pred, target = upcast(pred, target), upcast(target, pred)
    if kinds == (7, 7):
        ground, height = zip(ground_and_height(pred), ground_and_height(target), strict=True)
        return planar_pair(*ground, scale)._replace(vertical=planar_pair(*height, scale))
    return planar_pair(pred, target, scale) if max(kinds) <= 5 else _of_gaussians(pred, target, scale)


def planar_pair(pred: Tensor, target: Tensor, scale: float = 1.0) -> PlanarPair:
    """The pair of horizontal or rotated boxes."""
    p, g = columns(pred), columns(target)
    if p.angle is None and g.angle is None:
        # Far from the origin a centre is rounded, but the difference of two corners is exact.
        left, top, right, bottom = (a - b for a, b in zip(pred.unbind(-1), target.unbind(-1), strict=True))
        return PlanarPair(p, g, left.lerp(right, 0.5), top.lerp(bottom, 0.5), scale)
    return PlanarPair(p, g, p.x - g.x, p.y - g.y, scale)


def _of_gaussians(pred: Boxes, target: Boxes, scale: float) -> Pair:
    first, second = (box if isinstance(box, Gaussian) else Gaussian.from_boxes(box, scale) for box in (pred, target))
    if first.shape[-1] != second.shape[-1]:
        raise InputError("2-D boxes cannot be compared with 3-D ones")
    if first.shape[-1] == 3:
        axes = torch.broadcast_tensors(*(box.factor.double().mT / scale**0.5 for box in (first, second)))
        offset = first.mean - second.mean
        return SpatialPair(axes[0], axes[1], offset.double(), scale, offset.dtype)
    p, g = first.columns(scale), second.columns(scale)
    return PlanarPair(p, g, p.x - g.x, p.y - g.y, scale)


def additive(spatial: Callable[..., Tensor]) -> Callable[[Callable[..., Tensor]], Callable[..., Tensor]]:
    """Extend to 3-D a function of a ``PlanarPair`` that adds up over independent axes.

    Boxes with a yaw need nothing more; ``spatial`` serves a full rotation.
    """

    def extend(planar: Callable[..., Tensor]) -> Callable[..., Tensor]:
        @wraps(planar)
        def measure(pair: Pair, *options: float) -> Tensor:
            if isinstance(pair, SpatialPair):
                return spatial(pair, *options).clamp(min=0).to(pair.dtype)
            if pair.vertical is None:
                return planar(pair, *options)
            return planar(pair._replace(vertical=None), *options) + planar(pair.vertical, *options)

        return measure

    return extend
