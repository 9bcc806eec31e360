"""Arithmetic that all measures share."""

import torch
from torch import Tensor

# Up to this many boxes, the number of operators sets the time; beyond, the memory that they touch does.
FEW = 1 << 12


def upcast(tensor: Tensor, other: Tensor | None = None) -> Tensor:
    """``tensor`` in the precision to compute in: float64 if it or ``other`` has that, and float32 otherwise."""
    double = tensor.dtype == torch.float64 or (other is not None and other.dtype == torch.float64)
    dtype = torch.float64 if double else torch.float32
    return tensor if tensor.dtype == dtype else tensor.to(dtype)


def sum_of_squares(*terms: Tensor, weights: list[float] | None = None) -> Tensor:
    shape = terms[0].shape
    if terms[0].requires_grad and len(shape) == 1 and shape[0] <= FEW and all(term.shape == shape for term in terms):
        stacked = torch.stack(terms)
        squares = stacked * stacked
        return (squares if weights is None else squares * squares.new_tensor([[w] for w in weights])).sum(0)
    first, *rest = weights or [1.0] * len(terms)
    total = terms[0] * terms[0] if first == 1 else terms[0] * terms[0] * first
    for term, weight in zip(terms[1:], rest, strict=True):
        # The backward pass of addcmul is twice that of a product.
        total = total.add(term * term, alpha=weight) if term.requires_grad else total.addcmul(term, term, value=weight)
    return total


def root(value: Tensor) -> Tensor:
    """The square root. What lies within rounding of 0 gives 0, with a gradient of 0 in place of an infinite one."""
    return torch.threshold(value, torch.finfo(value.dtype).eps ** 2, 0.0).sqrt()


def saturate(value: Tensor) -> Tensor:
    """1 - exp(-value), with all the digits of a small value and of the gradient at a large one."""
    negative = -value
    return complement(negative.exp(), negative)


def complement(power: Tensor, exponent: Tensor) -> Tensor:
    """1 - ``power``, which is exp(``exponent``)."""
    result = -power
    # The gradient is that of exp, as expm1's rounds to 0 from -17 on. Only the value comes from expm1.
    torch.expm1(exponent.detach(), out=result.detach()).neg_()
    return result
