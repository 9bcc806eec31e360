"""GauCho's parameters of a box (Murrugarra-Llerena, Marques and Jung, 2025)."""

import torch
from torch import Tensor


def cholesky_parameters(shapes: Tensor) -> Tensor:
    """``(α, β, γ)`` of ``(w, h, θ)``, such that ``L = [[α, 0], [γ, β]]`` has ``LLᵀ = R diag(w²/4, h²/4) Rᵀ``.

    β comes from the area, ``αβ = wh/4``, so a thin box loses no digits.

    >>> cholesky_parameters(torch.tensor([8.0, 2.0, 0.0]))
    tensor([4., 1., 0.])
    """
    a, b, angle = shapes[..., 0] / 2, shapes[..., 1] / 2, shapes[..., 2]
    cos, sin = angle.cos(), angle.sin()
    alpha = ((a * cos).square() + (b * sin).square()).sqrt()
    return torch.stack([alpha, a * b / alpha, (a - b) * (a + b) * sin * cos / alpha], -1)
