"""The LGBB loss."""

from mmdet.models.losses import weight_reduce_loss
from torch import Tensor, nn

from mmgauss.errors import InputError, unknown
from mmgauss.functional.linear_gaussian import linear_determinant
from mmgauss.registry import MODELS

REDUCTIONS = ("none", "mean", "sum")


@MODELS.register_module()
class LGBBLoss(nn.Module):
    """Per box, ``regression · mean smooth-L1 of the five coded values + penalty · max(-det G, 0)``.

    The defaults are the authors' (Zhou et al., 2023). The penalty needs the anchors, so the loss works in
    ``LGBBRetinaHead``, which passes the predicted ``lₖ`` in grid cells as ``linear``.
    """

    def __init__(
        self,
        regression: float = 0.8,
        penalty: float = 0.01,
        beta: float = 1.0,
        reduction: str = "mean",
        loss_weight: float = 1.0,
    ) -> None:
        super().__init__()
        if reduction not in REDUCTIONS:
            raise unknown("reduction", reduction, REDUCTIONS)
        if min(regression, penalty, beta) < 0:
            raise InputError("regression, penalty and beta of LGBBLoss must not be negative")
        self.regression, self.penalty, self.beta = regression, penalty, beta
        self.reduction, self.loss_weight = reduction, loss_weight

    def forward(
        self,
        pred: Tensor,
        target: Tensor,
        weight: Tensor | None = None,
        avg_factor: float | None = None,
        reduction_override: str | None = None,
        linear: Tensor | None = None,
    ) -> Tensor:
        if linear is None:
            raise InputError(
                "LGBBLoss needs the head type='mmgauss.LGBBRetinaHead'; in other heads, use LGBBCoder with "
                "mmdet.SmoothL1Loss"
            )
        error = nn.functional.smooth_l1_loss(pred, target, reduction="none", beta=self.beta).mean(-1)
        loss = self.regression * error + self.penalty * (-linear_determinant(linear)).relu()
        if weight is not None and weight.dim() > loss.dim():
            weight = weight.mean(-1)
        return self.loss_weight * weight_reduce_loss(loss, weight, reduction_override or self.reduction, avg_factor)
