"""The two losses of ProbIoU (Llerena et al., 2024)."""

from typing import Any

from mmengine.logging import MessageHub
from torch import Tensor

from mmgauss.functional.bhattacharyya import bhattacharyya_of, hellinger_from
from mmgauss.functional.pair import Pair
from mmgauss.registry import MODELS

from .gaussian import GaussianLoss, Mapping, positive


@MODELS.register_module()
class BhattacharyyaLoss(GaussianLoss):
    """The Bhattacharyya distance, which is the L2 loss of ProbIoU.

    Args:
        fun, tau: map the distance to the loss: 'log1p', 'sqrt' or 'none', then 1 - 1/(tau + f) unless ``tau`` is 0.
        centre_weight: multiplies the centre term.
    """

    def __init__(
        self, fun: str = "none", tau: float = 0.0, centre_weight: float = 1.0, scale: float = 1 / 12, **options: Any
    ) -> None:
        super().__init__(scale=scale, **options)
        self.mapping, self.centre_weight = Mapping(fun, tau), positive("centre_weight", centre_weight)

    def of_pair(self, pair: Pair) -> Tensor:
        return self.mapping(bhattacharyya_of(pair, self.centre_weight))


@MODELS.register_module()
class ProbIoULoss(GaussianLoss):
    """1 - ProbIoU, the Hellinger distance, which is the L1 loss of ProbIoU.

    The published schedule starts with the Bhattacharyya distance, whose gradient does not fade with distance. The loss
    reads the progress from the runner at every step, so it needs no hook and is right after a resume.

    Args:
        switch_epoch, switch_iter: use the Bhattacharyya distance until this many epochs, or iterations, are done.
        early_weight: takes the place of ``loss_weight`` until then.
    """

    def __init__(
        self,
        switch_epoch: int = 0,
        switch_iter: int = 0,
        early_weight: float | None = None,
        scale: float = 1 / 12,
        **options: Any,
    ) -> None:
        super().__init__(scale=scale, **options)
        self.switch_epoch, self.switch_iter, self.early_weight = switch_epoch, switch_iter, early_weight
        self.early = False

    def _factor(self) -> float:
        if self.switch_epoch or self.switch_iter:  # Read here, ahead of ``per_box``, as a hub cannot be compiled.
            progress = MessageHub.get_current_instance().runtime_info
            self.early = progress.get("epoch", 0) < self.switch_epoch or progress.get("iter", 0) < self.switch_iter
        return self.early_weight if self.early_weight is not None and self.early else self.loss_weight

    def of_pair(self, pair: Pair) -> Tensor:
        distance = bhattacharyya_of(pair)
        return distance if self.early else hellinger_from(distance)
