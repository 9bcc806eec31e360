"""Ranking-based assignment (Xu et al., 2022)."""

from typing import Any

from torch import Tensor

from mmgauss.functional.assignment import assign_by_rank, check_ranking
from mmgauss.functional.similarity import Measure
from mmgauss.registry import TASK_UTILS

from .base import MeasureAssigner


@TASK_UTILS.register_module()
class RankingAssigner(MeasureAssigner):
    """Each object takes its ``topk`` priors, however low they score. The others are negative under ``neg_thr``.

    ``conflicts`` says who gets a prior that two objects want: ``'best'``, the better match, while the other object
    takes its next prior; or ``'last'``, the later object, as published. See :func:`assign_by_rank` for the ties and
    :class:`MeasureAssigner` for the other arguments.
    """

    def __init__(
        self,
        topk: int = 2,
        measure: str | Measure = "nwd",
        neg_thr: float = 0.3,
        conflicts: str = "best",
        **kwargs: Any,
    ) -> None:
        super().__init__(measure, **kwargs)
        check_ranking(topk, conflicts)
        self.topk, self.neg_thr, self.conflicts = topk, neg_thr, conflicts

    def match(self, priors: Tensor, objects: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
        return assign_by_rank(priors, objects, self.reach, self.topk, self.neg_thr, self.conflicts, labels)
