"""The AI-TOD protocol as an MMEngine metric."""

from collections.abc import Sequence
from dataclasses import replace
from logging import WARNING
from typing import Any

import numpy as np
from mmengine.evaluator import BaseMetric
from mmengine.logging import print_log

from mmgauss.errors import InputError
from mmgauss.registry import METRICS
from mmgauss.scenes.coco import Detections, read_coco, write_detections
from mmgauss.scoring.aitod import score_aitod


@METRICS.register_module()
class AITODMetric(BaseMetric):
    """AI-TOD's 18 figures, as ``aitod/AP`` and so on, over the images that were run and the data set's classes.

    Args:
        ann_file: The labels. By default, those of the :class:`AITODDataset` that is run.
        classwise: Also log each class's figures, and return its AP as ``aitod/NAME_AP``.
        outfile_prefix: Write the detections to ``PREFIX.bbox.json``, which ``mmgauss eval`` reads.
        format_only: Write that file and score nothing.
    """

    default_prefix = "aitod"

    def __init__(
        self,
        ann_file: str | None = None,
        classwise: bool = False,
        outfile_prefix: str | None = None,
        format_only: bool = False,
        collect_device: str = "cpu",
        prefix: str | None = None,
    ) -> None:
        super().__init__(collect_device, prefix)
        if format_only and not outfile_prefix:
            raise InputError("AITODMetric: format_only=True needs an outfile_prefix to write to")
        self.classwise, self.outfile_prefix, self.format_only = classwise, outfile_prefix, format_only
        self.truth = read_coco(ann_file) if ann_file else None

    def process(self, data_batch: Any, data_samples: Sequence[dict]) -> None:
        meta = self.dataset_meta or {}
        if self.truth is None:
            if "ann_file" not in meta:
                raise InputError("AITODMetric needs an ann_file, unless the data set is an AITODDataset in test_mode")
            self.truth = read_coco(meta["ann_file"])
        for sample in data_samples:
            found = sample["pred_instances"]
            boxes = getattr(found["bboxes"], "tensor", found["bboxes"])
            if boxes.shape[-1] != 4:
                raise InputError(f"AITODMetric scores horizontal boxes, but these have {boxes.shape[-1]} numbers")
            columns = (
                found["labels"].cpu().numpy(),
                *(x.detach().float().cpu().numpy() for x in (boxes, found["scores"])),
            )
            self.results.append((sample["img_id"], *columns))

    def compute_metrics(self, results: list) -> dict[str, float]:
        if self.truth is None or not results:
            return {}
        classes = (self.dataset_meta or {}).get("classes") or self.truth.classes
        ours = self.truth.labels_among(classes)
        if (ours < 0).all():
            raise InputError(f"{self.truth.path} has none of the data set's classes: {', '.join(classes)}")
        position = {image.id: index for index, image in enumerate(self.truth.images)}
        by_image = {}  # A sampler may repeat an image, to fill the ranks evenly.
        for id, label, boxes, score in results:
            if id not in position:
                raise InputError(f"{self.truth.path} has no image with id {id!r}")
            if not (np.isfinite(boxes).all() and np.isfinite(score).all()):
                raise InputError(f"the detections for image {id!r} are not finite: has training diverged?")
            by_image[position[id]] = (np.full(len(label), position[id]), label, boxes, score)
        image, label, corners, score = map(np.concatenate, zip(*by_image.values(), strict=True))

        outputs = int(label.max(initial=0)) + 1
        if outputs > len(classes):
            note = f"the model predicts label {outputs - 1}, but the classes are only {', '.join(classes)}"
            print_log(f"{note}: such detections are left out; check num_classes", "current", WARNING)
        # A class that the file lacks has no objects, so its detections enter no mean.
        theirs = np.full(max(len(classes), outputs), -1)
        theirs[ours[ours >= 0]] = np.flatnonzero(ours >= 0)
        boxes = corners.astype(float)
        boxes[:, 2:] = (boxes[:, 2:] - boxes[:, :2]).clip(min=0)
        known = theirs[label] >= 0
        found = Detections(image[known], theirs[label[known]], boxes[known], score[known])
        if self.outfile_prefix:
            write_detections(f"{self.outfile_prefix}.bbox.json", found, self.truth)
        if self.format_only:
            return {}
        # Two categories of one name are one class to the detector.
        merged = np.where(ours >= 0, theirs[ours], np.arange(len(ours)))
        scores = score_aitod(replace(self.truth, label=merged[self.truth.label]), found, by_image, theirs[theirs >= 0])
        print_log(f"AI-TOD protocol on {len(by_image)} images, in percent\n{scores.table(self.classwise)}", "current")
        return scores.overall | {f"{name}_AP": row["AP"] for name, row in scores.per_class.items() if self.classwise}
