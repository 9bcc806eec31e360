"""Every box of one set against every box of another."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from mmgauss.errors import InputError

from .boxes import bounds
from .gaussian import Boxes
from .iou import iof, iou
from .neighbours import overlapping_pairs
from .numerics import upcast
from .similarity import by_name

# Below this many pairs, finding the neighbours costs more than it saves.
_FEW = 1 << 13


def pairwise(measure: str | Callable[..., Tensor], a: Boxes, b: Boxes, **options: Any) -> Tensor:
    """The (N, M) matrix of ``measure(a[i], b[j], **options)``, for a measure or its name.

    IoU is computed only where bounds meet. Other measures run in chunks, so the matrix is all the memory they need.

    >>> boxes = torch.tensor([[0.0, 0, 2, 2], [1, 0, 3, 2]])
    >>> pairwise("wasserstein_squared", boxes, boxes).tolist()
    [[0.0, 1.0], [1.0, 0.0]]
    """
    measure = by_name(measure)
    if len(a.shape) != 2 or len(b.shape) != 2:
        raise InputError(f"pairwise takes two lists of boxes, not the shapes {tuple(a.shape)} and {tuple(b.shape)}")
    upright = measure in (iou, iof) and a.shape[-1] == b.shape[-1] == 4  # Such a pair is far cheaper than any other.
    if len(a) * len(b) <= (8 * _FEW if upright else _FEW):
        return measure(a[:, None], b[None], **options)
    sample = measure(a[:1], b[:1], **options)
    if measure in (iou, iof) and isinstance(a, Tensor) and isinstance(b, Tensor):
        return _where_bounds_meet(measure, upcast(a, b), upcast(b, a))
    matrix, chunk = sample.new_empty(len(a), len(b)), 1 << 17 if sample.is_cpu else 1 << 23
    rows = min(len(a), max(16, chunk // len(b)))
    width = chunk // rows
    for i in range(0, len(a), rows):
        for j in range(0, len(b), width):
            matrix[i : i + rows, j : j + width] = measure(a[i : i + rows, None], b[None, j : j + width], **options)
    return matrix


def _where_bounds_meet(measure: Callable[..., Tensor], a: Tensor, b: Tensor) -> Tensor:
    matrix = torch.zeros(len(a), len(b), dtype=a.dtype, device=a.device)
    first, second = bounds(a.detach()), bounds(b.detach())
    swap = len(a) > len(b)  # The longer list is the priors, whose order makes the search quick.
    for found in overlapping_pairs(second, first) if swap else overlapping_pairs(first, second):
        i, j = found[::-1] if swap else found
        matrix.index_put_((i, j), measure(a.index_select(0, i), b.index_select(0, j)))
    return matrix
