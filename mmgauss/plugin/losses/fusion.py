"""The part of a box loss that ``torch.compile`` fuses, forward and backward."""

from collections.abc import Callable
from itertools import count
from types import FunctionType
from typing import Any
from weakref import WeakKeyDictionary

import torch
from torch import Tensor

from mmgauss.errors import InputError
from mmgauss.functional.gaussian import Boxes, Gaussian

# Kept beside the losses, which then copy and pickle like any module.
_COMPILED: WeakKeyDictionary[Any, Callable[..., Tensor]] = WeakKeyDictionary()
_SERIAL = count()


def require_compiler() -> None:
    if not hasattr(getattr(torch, "compiler", None), "is_compiling"):
        raise InputError(f"fused=True needs PyTorch 2.3 or later, and this is {torch.__version__}: leave it out")


def each(boxes: Boxes, change: Callable[[Tensor], Tensor]) -> Boxes:
    """``boxes`` with ``change`` applied to every tensor that they hold."""
    if isinstance(boxes, Tensor):
        return change(boxes)
    return Gaussian(change(boxes.mean), change(boxes.factor), None if boxes.angle is None else change(boxes.angle))


def masked(loss: Any, inputs: list[Boxes], weight: Tensor) -> Tensor:
    """The weighted loss of each row. A row of weight 0 may hold anything: it has no value and no gradient."""
    kept = weight != 0

    def shielded(rows: Tensor) -> Tensor:
        return torch.where(kept[(..., *[None] * (rows.dim() - 1))], rows, 1) if rows.requires_grad else rows

    return torch.where(kept, loss.per_box(*[each(boxes, shielded) for boxes in inputs]), 0) * weight


def _of_any_length(rows: Tensor) -> Tensor:
    rows = rows.contiguous()
    torch._dynamo.maybe_mark_dynamic(rows, 0)
    return rows


def fused(loss: Any, inputs: list[Boxes], weight: Tensor) -> Tensor:
    """``masked``, compiled once for any number of rows above 1. A sum within would compile anew beyond 4,096 rows."""
    if (compiled := _COMPILED.get(loss)) is None:
        # PyTorch allows a code object eight variants, and learns by its name what varies: give each loss its own.
        code = masked.__code__.replace(co_name=f"{type(loss).__name__}_{next(_SERIAL)}")
        compiled = _COMPILED[loss] = torch.compile(FunctionType(code, globals()))
    return compiled(loss, [each(boxes, _of_any_length) for boxes in inputs], _of_any_length(weight))
