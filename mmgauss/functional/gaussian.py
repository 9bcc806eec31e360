"""A batch of Gaussians, kept as means and factors."""

from dataclasses import dataclass, replace
from typing import Any

import torch
from torch import Tensor

from mmgauss.errors import InputError

from .axes import principal_axis
from .boxes import MIN_SIDE, Columns, columns, corners, kind, limited
from .numerics import upcast


def _matrix(*rows: list[Tensor]) -> Tensor:
    entries = torch.broadcast_tensors(*(entry for row in rows for entry in row))
    return torch.stack(entries, -1).reshape(*entries[0].shape, len(rows), len(rows))


@dataclass(frozen=True, eq=False)
class Gaussian:
    """Gaussians in 2-D or 3-D, which every Gaussian measure and loss takes in place of boxes.

    The covariance is never stored, as that would square its condition number. In 3-D it is ``factor @ factor.mT``. In
    2-D ``factor`` is lower triangular and is first turned by ``angle``, if there is one. Use the ``from_`` methods.
    A Gaussian is taken as it stands: the ``scale`` of a measure applies to plain boxes only.

    >>> Gaussian.from_boxes(torch.tensor([0.0, 0, 4, 2])).covariance.tolist()
    [[4.0, 0.0], [0.0, 1.0]]
    """

    mean: Tensor
    factor: Tensor
    angle: Tensor | None = None

    @classmethod
    def from_boxes(cls, boxes: Tensor, scale: float = 1 / 4) -> "Gaussian":
        """From boxes of any kind, with the variance ``scale · side²`` along each side."""
        size = kind(boxes)
        boxes = upcast(boxes)
        if size == 8:  # The corners of a rectangle have the variance side² / 4.
            return cls.from_points(corners(boxes)).scaled(4 * scale)
        if size == 7:
            cos, sin, zero = boxes[..., 6].cos(), boxes[..., 6].sin(), boxes.new_zeros(())
            rotation = _matrix([cos, -sin, zero], [sin, cos, zero], [zero, zero, zero + 1])
            return cls.from_rotation(boxes[..., :3], boxes[..., 3:6], rotation, scale)
        x, y, w, h, angle, _ = columns(boxes)
        return cls(torch.stack([x, y], -1), torch.stack([w, h], -1).diag_embed() * scale**0.5, angle)

    @classmethod
    def from_cholesky(cls, mean: Tensor, l11: Tensor, l21: Tensor, l22: Tensor) -> "Gaussian":
        """From means (..., 2) and the entries of the factor [[l11, 0], [l21, l22]], whose diagonal is positive."""
        return cls._broadcast(mean, _matrix([l11, l11.new_zeros(())], [l21, l22]))

    @classmethod
    def from_rotation(cls, centre: Tensor, sides: Tensor, rotation: Tensor, scale: float = 1 / 4) -> "Gaussian":
        """From 3-D boxes: centres and sides (..., 3), and matrices (..., 3, 3) whose columns are the sides' axes."""
        if rotation.shape[-2:] != (3, 3):
            raise InputError(f"rotations must have the shape (..., 3, 3), not {tuple(rotation.shape)}")
        return cls._broadcast(centre, rotation * (limited(upcast(sides)) * scale**0.5).unsqueeze(-2))

    @classmethod
    def from_covariance(cls, mean: Tensor, covariance: Tensor) -> "Gaussian":
        """From means (..., d) and covariances (..., d, d). A singular one gets the least thickness."""
        exact = covariance.double()
        if covariance.shape[-2:] not in ((2, 2), (3, 3)):
            raise InputError(f"covariances must be 2 × 2 or 3 × 3, but the shape is {tuple(covariance.shape)}")
        # Cholesky's method, which unlike torch.linalg's survives a singular matrix and exports to ONNX.
        size = exact.shape[-1]
        rows = [[exact.new_zeros(())] * size for _ in range(size)]
        for i in range(size):
            for j in range(i + 1):
                rest = (exact[..., i, j] + exact[..., j, i]) / 2 - sum(rows[i][k] * rows[j][k] for k in range(j))
                rows[i][j] = rest.clamp(min=(MIN_SIDE / 2) ** 2).sqrt() if i == j else rest / rows[j][j]
        return cls._broadcast(mean, _matrix(*rows).to(upcast(mean).dtype))

    @classmethod
    def from_points(cls, points: Tensor) -> "Gaussian":
        """The maximum-likelihood fit to each set of ``points`` (..., n, d), as in G-Rep (Hou et al., 2023)."""
        mean = points.double().mean(-2, keepdim=True)
        spread = points.double() - mean
        covariance = (spread.unsqueeze(-1) * spread.unsqueeze(-2)).mean(-3)
        return cls.from_covariance(mean.squeeze(-2).to(upcast(points).dtype), covariance)

    @classmethod
    def _broadcast(cls, mean: Tensor, factor: Tensor) -> "Gaussian":
        if mean.shape[-1:] != factor.shape[-1:]:
            raise InputError(f"means of shape {tuple(mean.shape)} do not fit Gaussians in {factor.shape[-1]}-D")
        mean, factor = upcast(mean, factor), upcast(factor, mean)
        if mean.shape != factor.shape[:-1]:
            means, factor = torch.broadcast_tensors(mean.unsqueeze(-1), factor)
            mean = means[..., 0]
        return cls(mean, factor)

    @property
    def covariance(self) -> Tensor:
        factor = self.factor
        if self.angle is not None:
            cos, sin = self.angle.cos().unsqueeze(-1), self.angle.sin().unsqueeze(-1)
            first, second = factor.unbind(-2)
            factor = torch.stack([cos * first - sin * second, sin * first + cos * second], -2)
        return (factor.unsqueeze(-2) * factor.unsqueeze(-3)).sum(-1)

    def scaled(self, ratio: float) -> "Gaussian":
        """The same Gaussians with the covariance multiplied by ``ratio``."""
        return self if ratio == 1 else replace(self, factor=self.factor * ratio**0.5)

    def columns(self, scale: float) -> Columns:
        """2-D Gaussians in the units of boxes of that ``scale``."""
        w, _, shear, h = (self.factor / scale**0.5).flatten(-2).unbind(-1)
        x, y = self.mean.unbind(-1)
        return Columns(x, y, limited(w), limited(h), self.angle, shear)

    def to_boxes(self, scale: float = 1 / 4) -> Tensor:
        """The rotated boxes (..., 5) of 2-D Gaussians, with w >= h and the angle in [-π/2, π/2)."""
        if self.mean.shape[-1] != 2:
            raise InputError("only 2-D Gaussians turn into boxes")
        factor = self.factor / scale**0.5
        a, b, c = factor[..., 0, 0], factor[..., 1, 0], factor[..., 1, 1]
        largest, angle = principal_axis(a * a, a * b, b * b + c * c)
        w = largest.sqrt()  # The shorter side follows from the determinant, without cancellation.
        if self.angle is not None:
            angle = (angle + self.angle + torch.pi / 2) % torch.pi - torch.pi / 2
        angle = torch.where(angle >= torch.pi / 2, angle - torch.pi, angle)
        return torch.stack([self.mean[..., 0], self.mean[..., 1], w, torch.minimum(a * (c / w), w), angle], -1)

    @property
    def shape(self) -> torch.Size:
        """The shape of the means: the batch, then the dimension."""
        return self.mean.shape

    def __len__(self) -> int:
        return len(self.mean)

    def __getitem__(self, index: Any) -> "Gaussian":
        """Index the batch, as a tensor of its shape would be."""
        index = index if isinstance(index, tuple) else (index,)
        whole = slice(None)
        angle = None if self.angle is None else self.angle[index]
        return Gaussian(self.mean[(*index, whole)], self.factor[(*index, whole, whole)], angle)


Boxes = Tensor | Gaussian
