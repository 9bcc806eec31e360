"""Losses on the outlines of boxes and quadrilaterals. Unlike a Gaussian, an outline shows the angle of a square."""

from typing import Any

from torch import Tensor

from mmgauss.functional.ewd import ewd_with_areas
from mmgauss.functional.iou import iou
from mmgauss.functional.numerics import root
from mmgauss.functional.p2p import p2p_parts
from mmgauss.registry import MODELS

from .base import BoxLoss, choice
from .gaussian import Mapping, centre_term, mean_side, smooth_l1

_EDGES = {"uniform": 1 / 12, "gaussian": 1 / 4}
_FROM_IOU = {"linear": lambda x: 1 - x, "square": lambda x: 1 - x * x, "log": lambda x: -x.clamp(min=1e-6).log()}


@MODELS.register_module()
class EWDLoss(BoxLoss):
    """The edge Wasserstein loss (Zhu et al., 2023), by default ln(1 + √EWD² / 2n), where n is the boxes' mean side.

    The paper's normalisation is not confirmed. This one is adapted, and equals ``GWDLoss`` for a pure shift.

    Args:
        edges: 'uniform' (EDWD) or 'gaussian' (EGWD).
        fun, tau: map the distance to the loss: 'log1p', 'sqrt' or 'none', then 1 - 1/(tau + f) unless ``tau`` is 0.
        normalize: divide by n, which frees the loss of scale.
    """

    def __init__(
        self, edges: str = "uniform", fun: str = "log1p", tau: float = 0.0, normalize: bool = True, **options: Any
    ) -> None:
        super().__init__(**options)
        self.edges, self.mapping, self.normalize = choice("edges", edges, _EDGES), Mapping(fun, tau), normalize

    def per_box(self, pred: Tensor, target: Tensor) -> Tensor:
        squared, area, target_area = ewd_with_areas(pred, target, _EDGES[self.edges])
        distance = root(squared) / 2
        return self.mapping(distance / mean_side(area, target_area) if self.normalize else distance)


@MODELS.register_module()
class P2PLoss(BoxLoss):
    """The polygon-to-polygon loss (Yang et al., 2022): a centre term, a semi-perimeter term and ``p2p``.

    The centre term is adapted to decoded boxes: smooth L1 on the offset in units of the target's mean side.

    Args:
        centre_weight, perimeter_weight, polygon_weight: the weights of the three terms.
    """

    def __init__(
        self, centre_weight: float = 1.0, perimeter_weight: float = 1.0, polygon_weight: float = 1.0, **options: Any
    ) -> None:
        super().__init__(**options)
        self.centre_weight, self.perimeter_weight, self.polygon_weight = centre_weight, perimeter_weight, polygon_weight

    def per_box(self, pred: Tensor, target: Tensor) -> Tensor:
        parts = p2p_parts(pred, target)
        loss = self.centre_weight * centre_term(parts.offsets, parts.target_area)
        loss = loss.add(smooth_l1(parts.perimeter_ratio - 1), alpha=self.perimeter_weight)
        return loss.add(parts.distance, alpha=self.polygon_weight)


@MODELS.register_module()
class SkewIoULoss(BoxLoss):
    """The exact IoU as a loss, on any device. Boxes that do not overlap get no gradient.

    Args:
        fun: 'linear' is 1 - IoU, 'square' is 1 - IoU² and 'log' is -ln IoU.
    """

    def __init__(self, fun: str = "linear", **options: Any) -> None:
        super().__init__(**options)
        self.fun = choice("fun", fun, _FROM_IOU)

    def per_box(self, pred: Tensor, target: Tensor) -> Tensor:
        return _FROM_IOU[self.fun](iou(pred, target))
