"""MMDetection's instances as a table of objects."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from mmengine.logging import print_log

from mmgauss.errors import InputError
from mmgauss.scenes.objects import Objects, numbered, stacked
from mmgauss.scenes.polygons import to_quads
from mmgauss.scenes.text import MAX_COORDINATE


@dataclass(frozen=True)
class Boxes:
    """Boxes of 4, 5 or 8 numbers on one image, with their scores or difficulties."""

    image: str
    boxes: np.ndarray
    values: np.ndarray
    labels: np.ndarray

    @classmethod
    def of(cls, image: str, instances: Any, difficulty: int = 0) -> "Boxes":
        """From MMDetection's instances, or the dict that an evaluator makes of them."""
        boxes = getattr(instances["bboxes"], "tensor", instances["bboxes"]).detach().cpu().double().numpy()
        scores = instances["scores"].detach().cpu().double().numpy() if "scores" in instances else None
        values = np.full(len(boxes), difficulty) if scores is None else scores
        return cls(image, boxes, values, instances["labels"].cpu().numpy())


def gathered(parts: Sequence[Boxes], classes: Sequence[str]) -> Objects:
    """One table of all ``parts``, less the boxes that a diverged model gives."""
    image, images = numbered([part.image for part in parts])
    filled = [part.boxes for part in parts if len(part.boxes)]
    with np.errstate(invalid="ignore"):
        quads = to_quads(np.concatenate(filled)) if filled else np.empty((0, 8))
    values, labels = stacked(part.values for part in parts), stacked((part.labels for part in parts), dtype=np.int64)
    if labels.max(initial=0) >= len(classes):
        raise InputError(f"the model predicts class number {labels.max()}, but the classes are only {list(classes)}")
    objects = Objects(quads, values, image.repeat([len(part.boxes) for part in parts]), labels, images, tuple(classes))
    if (sound := (np.abs(quads) <= MAX_COORDINATE).all(1) & np.isfinite(values)).all():
        return objects
    print_log(f"Left out {np.sum(~sound)} boxes that are NaN or far beyond any image", "current", logging.WARNING)
    return objects[sound]
