"""Any measure's similarity as an ``iou_calculator``."""

from typing import Any

import torch
from torch import Tensor

from mmgauss.errors import InputError, unknown
from mmgauss.functional import bounds, iof, pairwise, similarity
from mmgauss.registry import TASK_UTILS


@TASK_UTILS.register_module()
class BoxSimilarity:
    """A drop-in for ``BboxOverlaps2D``, ``RBboxOverlaps2D`` and ``FakeRBboxOverlaps2D``.

    Args:
        measure: the name of a measure, whose similarity is used.
        horizontal: compare the boxes' horizontal bounds.
        reverse: score ``measure(second, first)``. This matters for 'kld' alone: ``MaxIoUAssigner`` passes the objects
            first and ``ATSSAssigner`` the priors.
        **options: go to the similarity, such as ``constant`` for 'nwd'.
    """

    def __init__(self, measure: str = "iou", horizontal: bool = False, reverse: bool = False, **options: Any) -> None:
        self.similarity = similarity(measure, **options)
        self.similarity(*torch.ones(2, 5))  # A wrong option fails now, and not at the first step.
        self.measure, self.horizontal, self.reverse, self.options = measure, horizontal, reverse, options

    def __call__(self, bboxes1: Any, bboxes2: Any, mode: str = "iou", is_aligned: bool = False) -> Tensor:
        """The (N, M) similarities, or the (N,) of aligned boxes.

        Assigners ask for ``mode='iof'`` to find priors within ignored regions. That is a question of area, so it gives
        the share of each of ``bboxes1`` that lies within the other box, whatever the measure.
        """
        if mode not in ("iou", "iof"):
            raise unknown("mode", mode, ["iou", "iof"])
        first, second = self._plain(bboxes1), self._plain(bboxes2)
        if is_aligned and first.shape[:-1] != second.shape[:-1]:
            raise InputError(f"aligned boxes come in pairs, but there are {len(first)} and {len(second)}")
        if not first.numel() or not second.numel():
            return first.new_zeros(first.shape[:-1] if is_aligned else (*first.shape[:-1], *second.shape[-2:-1]))
        if mode == "iou" and self.reverse:
            scores = self._scores(self.similarity, second, first, is_aligned)
            return scores if is_aligned else scores.mT
        return self._scores(iof if mode == "iof" else self.similarity, first, second, is_aligned)

    def _plain(self, boxes: Any) -> Tensor:
        boxes = getattr(boxes, "tensor", boxes)
        if boxes.shape[-1] == 6:  # A rotated box and its score.
            boxes = boxes[..., :5]
        return bounds(boxes) if self.horizontal and boxes.numel() else boxes

    @staticmethod
    def _scores(measure: Any, first: Tensor, second: Tensor, is_aligned: bool) -> Tensor:
        if is_aligned:
            return measure(first, second)
        if first.dim() == 2:
            return pairwise(measure, first, second)
        return measure(first.unsqueeze(-2), second.unsqueeze(-3))

    def __repr__(self) -> str:
        settings = {"measure": self.measure, "horizontal": self.horizontal, "reverse": self.reverse} | self.options
        return f"BoxSimilarity({', '.join(f'{key}={value!r}' for key, value in settings.items())})"
