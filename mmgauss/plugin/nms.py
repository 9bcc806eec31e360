"""NMS by any measure in a config: ``nms=dict(type='torch.ops.mmgauss.nms', measure='nwd', iou_threshold=0.85)``.

mmcv evaluates ``type`` as Python in a module that has ``torch``, so an operator is found there with nothing patched.
"""

import inspect
from typing import Any

import torch
from mmcv import ops
from torch import Tensor

from mmgauss.functional.nms import nms


def _batch() -> dict[str, Any]:
    """The variables of the ``batched_nms`` that is calling the operator; empty for any other caller.

    That function does not pass on the labels, but shifts each class to just past the one before. A measure that sees
    across a gap bridges that, and in half precision the shift rounds the boxes away. No argument tells of it.
    """
    frame = inspect.currentframe()
    while frame and frame.f_globals.get("__name__", "").startswith((__name__, "torch.")):
        frame = frame.f_back
    return dict(frame.f_locals) if frame and frame.f_code is ops.batched_nms.__code__ else {}


def _keep(
    boxes: Tensor, scores: Tensor, labels: Tensor | None, threshold: float, measure: str, options: dict
) -> Tensor:
    stock = {4: ops.nms, 5: ops.nms_rotated}.get(boxes.shape[-1])
    if not (boxes.is_cuda and measure == "iou" and stock and len(boxes) and not options):
        return nms(boxes, scores, threshold, measure, labels, **options)
    if labels is None:
        return stock(boxes.float(), scores.float(), threshold)[1]
    settings = {"type": stock.__name__, "iou_threshold": threshold}
    return ops.batched_nms(boxes.float(), scores.float(), labels, settings)[1]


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
    settings = iou_threshold, measure, options
    if not (batch := _batch()):
        keep = _keep(boxes, scores, None, *settings)
    elif len(boxes) == len(batch["boxes"]):
        keep = _keep(batch["boxes"], scores, None if batch["class_agnostic"] else batch["idxs"], *settings)
    elif batch["class_agnostic"]:  # From split_thr boxes up it passes one class at a time, even then.
        keep = _keep(batch["boxes"], batch["scores"], None, *settings)
        keep = torch.searchsorted(batch["mask"], keep[torch.isin(keep, batch["mask"])])
    else:
        keep = _keep(batch["boxes"][batch["mask"]], scores, None, *settings)
    keep = keep[:max_num] if max_num > 0 else keep
    return torch.cat([boxes[keep], scores[keep, None]], 1), keep


_LIBRARY = torch.library.Library("mmgauss", "DEF")
_LIBRARY.define(
    'nms(Tensor boxes, Tensor scores, float iou_threshold, str measure="iou", float? constant=None, float? scale=None,'
    " float? variance=None, int max_num=-1) -> (Tensor, Tensor)"
)
_LIBRARY.impl("nms", _nms, "CompositeImplicitAutograd")
