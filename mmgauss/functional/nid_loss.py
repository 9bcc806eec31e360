"""NID as a loss between images. It lives here, and not in the plugin, so that it needs PyTorch only."""

from torch import Tensor, nn

from mmgauss.errors import InputError, unknown
from mmgauss.functional.histogram import Range, check_binning
from mmgauss.functional.information import NID_FORMS, nid

_REDUCTIONS = ("mean", "sum", "none")


class NIDLoss(nn.Module):
    """The NID between each channel of two images or feature maps: low where one's values predict the other's.

    ``bins`` and ``limits`` are those of :func:`joint_histogram`, and ``form`` that of :func:`nid`.

    >>> import torch
    >>> image = torch.arange(16.0).view(1, 1, 4, 4)
    >>> NIDLoss(bins=16)(image, -image).round(decimals=4)
    tensor(0.)
    """

    def __init__(
        self,
        bins: int | tuple[int, int] = 32,
        limits: Range | tuple[Range, Range] | None = None,
        form: str = "joint",
        reduction: str = "mean",
        loss_weight: float = 1.0,
    ) -> None:
        super().__init__()
        check_binning(bins, limits)
        for kind, choice, choices in (("form of NID", form, NID_FORMS), ("reduction", reduction, _REDUCTIONS)):
            if choice not in choices:
                raise unknown(kind, choice, choices)
        self.bins, self.limits, self.form, self.reduction, self.loss_weight = bins, limits, form, reduction, loss_weight

    def forward(
        self,
        pred: Tensor,
        target: Tensor,
        weight: Tensor | None = None,
        avg_factor: float | Tensor | None = None,
        reduction_override: str | None = None,
    ) -> Tensor:
        """The loss between ``(H, W)``, ``(C, H, W)`` or ``(N, C, ...)`` maps; unreduced, one value for each map.

        A single image or channel is compared with each of the other side's. ``weight`` has as many dimensions as
        ``pred``, and broadcasts to it. It weighs the pixels within a map, and its largest value there weighs the map.
        """
        reduction = reduction_override or self.reduction
        if reduction not in _REDUCTIONS:
            raise unknown("reduction", reduction, _REDUCTIONS)
        first = 2 if pred.ndim > 3 else pred.ndim - 2
        if first < 0 or pred.ndim != target.ndim or pred.shape[first:] != target.shape[first:]:
            raise InputError(f"expected two images of the same size, got {tuple(pred.shape)} and {tuple(target.shape)}")
        if weight is not None:
            sides = zip(weight.shape[first:], pred.shape[first:], strict=False)
            if weight.ndim != pred.ndim or any(side not in (1, full) for side, full in sides):
                raise InputError(f"weight {tuple(weight.shape)} must be {tuple(pred.shape)}, or 1 in some dimensions")
            weight = weight.expand(*weight.shape[:first], *pred.shape[first:]).flatten(first)
        maps = pred.flatten(first), target.flatten(first)
        losses = self.loss_weight * nid(*maps, form=self.form, bins=self.bins, limits=self.limits, weights=weight)
        if weight is not None:
            losses = losses * weight.amax(-1)
        if reduction == "none":
            return losses
        if reduction == "sum":
            return losses.sum()
        return losses.sum() / (max(losses.numel(), 1) if avg_factor is None else avg_factor + (avg_factor == 0))
