"""The structure tensor of a box (Bou et al., 2024)."""

import math

import torch
from torch import Tensor

from .axes import principal_axis


def orient(shapes: Tensor, tolerance: float = 0.01) -> Tensor:
    """The same ``(w, h, θ)``, described from the side that the tensor follows.

    That is the long side. Of a square, whose sides differ by less than ``tolerance``, it is the side with a direction
    in (-π/4, π/4].
    """
    w, h, angle = shapes.unbind(-1)
    turns = torch.where((w - h).abs() < tolerance, (0.5 - angle / (math.pi / 2)).floor(), (w < h).to(angle.dtype))
    swap = turns % 2 == 1
    return torch.stack([torch.where(swap, h, w), torch.where(swap, w, h), angle + turns * (math.pi / 2)], -1)


def structure_tensor(shapes: Tensor, gains: tuple[float, float] = (1.0, 0.25)) -> Tensor:
    """``(T₁₁, T₂₂, T₁₂)`` of oriented ``(w, h, θ)``: eigenvalues ``gains · (w, h)``, the first one along θ.

    Unequal gains give even a square a direction.

    >>> structure_tensor(torch.tensor([8.0, 8.0, 0.0]))
    tensor([8., 2., 0.])
    """
    along, across, angle = gains[0] * shapes[..., 0], gains[1] * shapes[..., 1], shapes[..., 2]
    middle, half = (along + across) / 2, (along - across) / 2
    difference = half * (2 * angle).cos()
    return torch.stack([middle + difference, middle - difference, half * (2 * angle).sin()], -1)


def tensor_direction(tensors: Tensor) -> Tensor:
    """The direction of the larger eigenvalue of ``(T₁₁, T₂₂, T₁₂)``, from -π/4 to 3π/4; finite for infinite entries."""
    xx, yy, xy = tensors.clamp(-1e30, 1e30).unbind(-1)
    return principal_axis(xx, xy, yy)[1]
