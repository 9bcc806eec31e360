"""Arithmetic that all measures share."""

import torch
from torch import Tensor


def upcast(tensor: Tensor, other: Tensor | None = None) -> Tensor:
    """``tensor`` in the precision to compute in: float64 if it or ``other`` has that, and float32 otherwise."""
    double = tensor.dtype == torch.float64 or (other is not None and other.dtype == torch.float64)
    dtype = torch.float64 if double else torch.float32
    return tensor if tensor.dtype == dtype else tensor.to(dtype)


def sum_of_squares(first: Tensor, *others: Tensor) -> Tensor:
    total = first * first
    for term in others:
        total = total.addcmul(term, term)
    return total


def root(value: Tensor) -> Tensor:
    """The square root. What lies within rounding of 0 gives 0, with a gradient of 0 in place of an infinite one."""
    return torch.threshold(value, torch.finfo(value.dtype).eps ** 2, 0.0).sqrt()


def saturate(value: Tensor) -> Tensor:
    """1 - exp(-value), with all the digits of a small value and of the gradient at a large one."""
    negative = -value
    result = 1 - negative.exp()
    # expm1 has the better value, but its gradient rounds to 0 from 17 on.
    result.detach().copy_(negative.detach().expm1()).neg_()
    return result
