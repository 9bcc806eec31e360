"""A quick verdict on whether the IoU of rotated boxes exceeds a threshold, which few pairs escape."""

import torch
from torch import Tensor

from .boxes import columns


class Screen:
    """In one box's frame, the other lies between two aligned rectangles, whose overlaps with the first are products."""

    def __init__(self, boxes: Tensor, threshold: float) -> None:
        x, y, w, h, angle, _ = columns(boxes, least=0)
        assert angle is not None
        # IoU > t where the shared area exceeds t / (1 + t) of the sum of the two areas.
        self.rows = x, y, w / 2, h / 2, angle.cos(), angle.sin(), w * h * (threshold / (1 + threshold))

    def __call__(self, i: Tensor, j: Tensor) -> tuple[Tensor, Tensor]:
        """Masks of the pairs that are surely above the threshold, and of those that may be."""
        x, y, w, h, cos, sin, need = (row.index_select(0, i) for row in self.rows)
        x2, y2, w2, h2, cos2, sin2, need2 = (row.index_select(0, j) for row in self.rows)
        x, y, need = x.sub_(x2), y.sub_(y2), need.add_(need2)
        u, v = (x * cos).addcmul_(y, sin).abs_(), y.mul_(cos).addcmul_(x, sin, value=-1).abs_()
        cos, sin = (cos * cos2).addcmul_(sin, sin2).abs_(), sin.mul_(cos2).addcmul_(cos, sin2, value=-1).abs_()
        # The margin covers rounding, which in a thin box grows with its length.
        margin = (w + h).add_(w2).add_(h2).mul_(2e-6)
        wide, high = margin.addcmul(w2, cos).addcmul_(h2, sin), margin.addcmul(w2, sin).addcmul_(h2, cos)
        shrink = torch.minimum(w2 / wide, h2 / high)
        left, top = u.neg_().add_(w), v.neg_().add_(h)

        def shared(wide: Tensor, high: Tensor) -> Tensor:
            across = (left + wide).minimum(wide.minimum(w).mul_(2)).clamp_(min=0)
            return across.mul_((top + high).minimum(high.minimum(h).mul_(2)))

        inner = shared(w2.mul_(shrink).sub_(margin), h2.mul_(shrink).sub_(margin))
        return inner > need * 1.001, shared(wide, high) >= need * 0.999
