"""Arithmetic that all measures share."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

# Up to this many boxes, the number of operators sets the time; beyond, the memory that they touch does.
FEW = 1 << 12

# Under torch.compile, a branch on a size would compile twice, and the compiler fuses operators by itself.
compiling: Callable[[], bool] = getattr(getattr(torch, "compiler", None), "is_compiling", lambda: False)


def few(count: int) -> bool:
    return not compiling() and count <= FEW


def upcast(tensor: Tensor, other: Tensor | None = None) -> Tensor:
    """``tensor`` in the precision to compute in: float64 if it or ``other`` has that, and float32 otherwise."""
    double = tensor.dtype == torch.float64 or (other is not None and other.dtype == torch.float64)
    dtype = torch.float64 if double else torch.float32
    return tensor if tensor.dtype == dtype else tensor.to(dtype)


def sum_of_squares(*terms: Tensor, weights: list[float] | None = None) -> Tensor:
    shape = terms[0].shape
    if terms[0].requires_grad and len(shape) == 1 and few(shape[0]) and all(term.shape == shape for term in terms):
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


def with_slope(source: Tensor, value: Tensor, slope: Tensor) -> Tensor:
    """``value``, as a function of ``source`` whose derivative is ``slope``. The backward pass is one product."""
    if not source.requires_grad:
        return value
    result = source * slope
    result.detach().copy_(value)
    return result


def decay(value: Tensor) -> tuple[Tensor, Tensor]:
    """exp(-value) and 1 minus that, each with all its digits. On a CPU, tanh is several times faster than expm1."""
    left, half = (-value).exp(), (value * 0.5).tanh()
    return left, half.addcmul(half, left).clamp_(max=1)


def saturate(value: Tensor) -> Tensor:
    """1 - exp(-value), with a gradient that does not round to 0 where the result rounds to 1."""
    left, gone = decay(value.detach())
    return with_slope(value, gone, left)


def in_chunks(measure: Callable[..., Tensor], pred: Any, target: Any, size: int) -> Tensor:
    """``measure(pred, target)``. On a CPU long lists go ``size`` pairs at a time, to keep temporaries in the cache."""
    lists = isinstance(pred, Tensor) and isinstance(target, Tensor) and pred.dim() == target.dim() == 2
    if lists and not compiling() and pred.shape[0] == target.shape[0] > size and pred.is_cpu:
        return torch.cat(list(map(measure, pred.split(size), target.split(size))))
    return measure(pred, target)
