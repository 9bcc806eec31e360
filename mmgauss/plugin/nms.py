"""NMS by any measure in a config: ``nms=dict(type='torch.ops.mmgauss.nms', measure='nwd', iou_threshold=0.85)``.

mmcv evaluates ``type`` as Python in a module that has ``torch``, so an operator is found there with nothing patched.
"""

import torch
from mmcv import ops
from torch import Tensor

from mmgauss.functional.nms import nms


def _nms(
    boxes: Tensor,
    scores: Tensor,
    iou_threshold: float,
    measure: str = "iou",
    constant: float | None = None,
    scale: float | None = None,
    variance: float | None = None,
    max_num: int = -1,
) -> tuple[Tensor, Tensor]:
    options = {"constant": constant, "scale": scale, "variance": variance}
    options = {name: value for name, value in options.items() if value is not None}
    stock = {4: ops.nms, 5: ops.nms_rotated}.get(boxes.shape[-1])
    if boxes.is_cuda and measure == "iou" and stock and len(boxes) and not options:
        keep = stock(boxes.float(), scores.float(), iou_threshold)[1]
    else:
        keep = nms(boxes, scores, iou_threshold, measure, None, **options)
    keep = keep[:max_num] if max_num > 0 else keep
    return torch.cat([boxes[keep], scores[keep, None]], 1), keep


_LIBRARY = torch.library.Library("mmgauss", "DEF")
_LIBRARY.define(
    'nms(Tensor boxes, Tensor scores, float iou_threshold, str measure="iou", float? constant=None, float? scale=None,'
    " float? variance=None, int max_num=-1) -> (Tensor, Tensor)"
)
_LIBRARY.impl("nms", _nms, "CompositeImplicitAutograd")
