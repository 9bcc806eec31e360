"""What every box loss shares: weights, reduction and checks."""

import math
from collections.abc import Collection
from inspect import Parameter, signature
from typing import Any

import torch
from torch import Tensor, nn

from mmgauss.errors import InputError, unknown
from mmgauss.functional.boxes import kind
from mmgauss.functional.gaussian import Boxes, Gaussian
from mmgauss.functional.numerics import FEW, compiling, upcast

from .fusion import each, fused, masked, require_compiler

_REDUCTIONS = ("none", "mean", "sum")
# MMDetection adds this to avg_factor.
_EPS = torch.finfo(torch.float32).eps


def choice(setting: str, value: str, known: Collection[str]) -> str:
    if value not in known:
        raise unknown(setting, value, known)
    return value


def _rows(boxes: Boxes, index: Tensor) -> Boxes:
    return each(boxes, lambda rows: rows.index_select(0, index))


def _row_sums(weight: Tensor) -> tuple[Tensor, int]:
    """The sum of each row of (N,) or (N, k) weights, and the length of a row."""
    weight = upcast(weight)
    if weight.dim() == 1:
        return weight, 1
    if compiling() or weight.shape[0] <= FEW:
        return weight.sum(1), weight.shape[1]
    # On a CPU a product sums many short rows far faster than sum() does. Autocast leaves an in-place one alone.
    return weight.new_empty(len(weight)).addmv_(weight, weight.new_ones(weight.shape[1]), beta=0), weight.shape[1]


class BoxLoss(nn.Module):
    """A loss on decoded boxes. A subclass gives ``per_box``.

    Args:
        reduction: 'mean', 'sum' or 'none'. With ``avg_factor``, 'mean' divides the weighted sum by it.
        loss_weight: multiplies the result.
        fused: run through ``torch.compile``, which takes some seconds at the first call and is faster from then on.
    """

    def __init__(
        self, reduction: str = "mean", loss_weight: float = 1.0, fused: bool = False, **strangers: Any
    ) -> None:
        super().__init__()
        if strangers:
            raise InputError(
                f"{type(self).__name__} has no option {', '.join(map(repr, strangers))}. If that is inherited from the "
                f"loss that this one replaces, add _delete_=True. Its options are {', '.join(self.options())}"
            )
        self.reduction = choice("reduction", reduction, _REDUCTIONS)
        self.loss_weight, self.fused = loss_weight, fused
        if fused:
            require_compiler()
        self._rows_to_check = 64

    @classmethod
    def options(cls) -> list[str]:
        bases = [base for base in cls.__mro__ if issubclass(base, BoxLoss)]
        found = [p for base in bases for p in signature(base).parameters.values() if p.kind != Parameter.VAR_KEYWORD]
        return list(dict.fromkeys(parameter.name for parameter in found))

    def per_box(self, pred: Any, target: Any) -> Tensor:
        """The loss of each pair, before any weight."""
        raise NotImplementedError

    def forward(
        self,
        pred: Boxes,
        target: Boxes,
        weight: Tensor | None = None,
        avg_factor: float | Tensor | None = None,
        reduction_override: str | None = None,
        **unused: Any,
    ) -> Tensor:
        """The loss of ``pred`` (..., k) against ``target``. ``weight`` is per box, or per coordinate and averaged."""
        return self._reduce([pred, target], weight, avg_factor, reduction_override)

    def _factor(self) -> float:
        return self.loss_weight

    def _reduce(self, inputs: list[Any], weight: Tensor | None, avg_factor: Any, reduction: str | None) -> Tensor:
        reduction = self.reduction if reduction is None else choice("reduction", reduction, _REDUCTIONS)
        if avg_factor is not None and reduction == "sum":
            raise InputError("avg_factor cannot be used with reduction='sum'")
        inputs = [getattr(boxes, "tensor", boxes) for boxes in inputs]
        batch = inputs[0].shape[:-1]
        if inputs[1].shape[:-1] != batch or not (weight is None or batch in (weight.shape, weight.shape[:-1])):
            shapes = [tuple(tensor.shape) for tensor in (*inputs[:2], weight) if tensor is not None]
            raise InputError(f"{type(self).__name__} needs a target and a weight for each prediction, not {shapes}")
        count, index = math.prod(batch), None
        if len(batch) != 1:

            def flat(rows: Tensor) -> Tensor:
                return rows.reshape(count, *rows.shape[len(batch) :])

            inputs, weight = [each(boxes, flat) for boxes in inputs], None if weight is None else flat(weight)
        factor: Any = self._factor()
        if reduction == "mean":
            factor = factor / (max(count, 1) if avg_factor is None else avg_factor + _EPS)
        if weight is not None:
            weight, width = _row_sums(weight)
            if (index := self._rows_that_count(weight)) is not None:
                inputs, weight = [_rows(boxes, index) for boxes in inputs], weight.index_select(0, index)
            factor = weight * (factor / width)
        loss = self._weighted(inputs, factor)
        if reduction != "none":
            return loss.sum()
        return (loss if index is None else loss.new_zeros(count).index_copy(0, index, loss)).view(batch)

    def _rows_that_count(self, weight: Tensor) -> Tensor | None:
        """Anchor heads pass every anchor, and a row of weight 0 may hold anything: drop those before any arithmetic.

        Compiled code masks them instead. That spares a GPU the wait for their number, and suits a short list on a CPU.
        """
        if compiling():
            return None
        count = weight.shape[0]
        if self.fused and self._rows_to_check <= 0 and count > 1 and (count <= FEW or not weight.is_cpu):
            return None
        found = (weight if count <= FEW else weight.bool()).nonzero()
        return found.squeeze(1) if found.shape[0] < count else None

    def _weighted(self, inputs: list[Any], factor: Any) -> Tensor:
        pred, target = inputs[:2]
        count, traced = pred.shape[0], compiling()
        if not traced and self._rows_to_check > 0 and count:
            self._refuse_deltas(pred, target)
        if isinstance(pred, Tensor) and len(inputs) == 2 and not count:
            return pred.sum(1, dtype=torch.promote_types(pred.dtype, torch.float32))  # Empty, and still on the graph.
        if traced or (self.fused and count > 1):  # PyTorch would compile anew for a length of 1.
            if not (isinstance(factor, Tensor) and factor.shape == (count,)):
                like = pred if isinstance(pred, Tensor) else pred.mean
                factor = like.new_ones(count, dtype=torch.promote_types(like.dtype, torch.float32)) * factor
            return (masked if traced else fused)(self, inputs, factor)
        return self.per_box(*inputs) * factor

    def _refuse_deltas(self, pred: Boxes, target: Boxes) -> None:
        """Encoded deltas are small, and half of their sides are negative. The check ends once it has seen enough."""
        self._rows_to_check -= len(pred)
        if isinstance(pred, Gaussian) or isinstance(target, Gaussian):
            return

        def inside_out(boxes: Tensor) -> bool:
            size = kind(boxes)
            sides = {4: boxes[:, 2:4] - boxes[:, :2], 5: boxes[:, 2:4], 7: boxes[:, 3:6], 8: boxes[:, :0]}[size]
            return bool((sides < 0).any())

        large = bool(target.abs().max() > 16)
        if inside_out(target) or (not large and inside_out(pred) and pred.abs().max() < 1):
            self._rows_to_check = 64
            raise InputError(
                f"{type(self).__name__} got boxes with a negative side, as encoded deltas have. "
                "It needs decoded boxes: set reg_decoded_bbox=True in the head that uses it"
            )
        if large:
            self._rows_to_check = 0
