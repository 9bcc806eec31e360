"""Gaussians with a full 3-D rotation.

These formulas use cross products, and no inverse or eigenvector: their gradients stay finite on cubes and on plates.
They cancel near a match, so they run in float64.
"""

from typing import NamedTuple

import torch
from torch import Tensor


def _adjugate(axes: Tensor) -> Tensor:
    return torch.linalg.cross(axes.roll(-1, -2), axes.roll(-2, -2))


def _determinant(axes: Tensor) -> Tensor:
    first, second, third = axes.unbind(-2)
    return (first * torch.linalg.cross(second, third)).sum(-1)


def _norm_squared(matrix: Tensor) -> Tensor:
    return matrix.square().sum((-2, -1))


class SpatialPair(NamedTuple):
    """The 3-D counterpart of ``PlanarPair``. The rows of ``pred`` and ``target`` are the columns of their factors."""

    pred: Tensor
    target: Tensor
    offset: Tensor
    scale: float
    dtype: torch.dtype

    @property
    def dimensions(self) -> int:
        return 3

    def reversed(self) -> "SpatialPair":
        return self._replace(pred=self.target, target=self.pred)

    def offsets(self) -> list[Tensor]:
        return list(self.offset.to(self.dtype).unbind(-1))

    def volumes(self) -> tuple[Tensor, Tensor]:
        return _determinant(self.pred).abs().to(self.dtype), _determinant(self.target).abs().to(self.dtype)

    def _whitened(self) -> tuple[Tensor, Tensor, Tensor]:
        """The prediction's axes and offset where the target is the unit ball, and the ratio of the volumes."""
        volume = _determinant(self.target)
        inverse = _adjugate(self.target).mT / volume[..., None, None]
        return self.pred @ inverse, self.offset.unsqueeze(-2) @ inverse, (_determinant(self.pred) / volume).abs()

    def wasserstein(self, shape_weight: float = 1.0) -> Tensor:
        left, _, right = torch.linalg.svd((self.pred @ self.target.mT).detach())
        shape = _norm_squared(self.pred - left @ right @ self.target)
        return self.offset.square().sum(-1) + self.scale * shape_weight * shape

    def mahalanobis(self) -> Tensor:
        return _norm_squared(self._whitened()[1]) / self.scale

    def kld(self, centre_weight: float = 1.0) -> Tensor:
        axes, offset, ratio = self._whitened()
        return (centre_weight / self.scale * _norm_squared(offset) + _norm_squared(axes) - 3) / 2 - ratio.log()

    def bhattacharyya(self, centre_weight: float = 1.0) -> Tensor:
        # By Cauchy-Binet, det(I + MMᵀ) and zᵀadj(I + MMᵀ)z are sums of squared minors.
        axes, offset, ratio = self._whitened()
        adjugate = _adjugate(axes)
        determinant = 1 + _norm_squared(axes) + _norm_squared(adjugate) + ratio.square()
        minors = offset, torch.linalg.cross(offset.expand_as(axes), axes), offset @ adjugate.mT
        centre = sum(map(_norm_squared, minors)) / determinant
        return centre_weight / (4 * self.scale) * centre + (determinant / (8 * ratio)).log() / 2
