"""The linear Gaussian bounding box, LGBB (Zhou et al., 2023).

As in the authors' code, the matrix ``G = [[l₂, l₃ - l₁], [l₃ - l₁, 2l₁ - l₂]]`` has the sides themselves as its
eigenvalues, not their squares, and it turns against the box.
"""

import torch
from torch import Tensor

from .axes import principal_axis

THINNEST = 1e-4  # The short side, as a share of the long one, of a matrix that is not positive definite.


def to_linear(shapes: Tensor) -> Tensor:
    """``(l₁, l₂, l₃)`` of ``(w, h, θ)``. All three lie between the short and the long side.

    >>> to_linear(torch.tensor([8.0, 2.0, 0.0]))
    tensor([5., 8., 5.])
    """
    w, h, angle = shapes.unbind(-1)
    # Sums of positive terms: a thin box cannot round to zero or below, where the logarithm would fail.
    cos, sin = angle.cos(), angle.sin()
    diagonal = (w * (cos - sin).square() + h * (cos + sin).square()) / 2
    return torch.stack([(w + h) / 2, w * cos.square() + h * sin.square(), diagonal], -1)


def linear_determinant(linear: Tensor) -> Tensor:
    """``det G``: the area of the box, or not positive where there is no such box."""
    l1, l2, l3 = linear.unbind(-1)
    return l2 * (2 * l1 - l2) - (l3 - l1).square()


def from_linear(linear: Tensor) -> Tensor:
    """``(w, h, θ)`` with ``w ≥ h > 0`` for any positive ``(l₁, l₂, l₃)``, whether or not ``G`` is positive definite."""
    l1, l2, l3 = linear.unbind(-1)
    radius, angle = principal_axis(l2 - l1, l1 - l3, l1 - l2)
    long = l1 + radius
    return torch.stack([long, torch.maximum(l1 - radius, THINNEST * long), angle], -1)
