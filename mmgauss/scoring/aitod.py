"""The AI-TOD protocol (Wang et al., 2021): COCO's AP and AR with ranges and caps for tiny objects, and oLRP.

``ultrafast-pycocotools`` does the matching; oLRP (Oksuz et al., 2018) is computed here from the same matches.
"""

from collections.abc import Iterable
from contextlib import redirect_stdout
from io import StringIO
from typing import NamedTuple

import numpy as np
from tabulate import tabulate
from ultrafast_pycocotools import COCO, COCOeval

from mmgauss.scenes.coco import Coco, Detections

CAPS = (100, 300, 1500)  # Detections per image and class.
SIZES = {"vt": (0, 8**2), "t": (8**2, 16**2), "s": (16**2, 32**2), "m": (32**2, 1e10)}  # Areas, both ends included.
LRP_KEYS = ("oLRP", "oLRP_loc", "oLRP_fp", "oLRP_fn")
LRP_IOU = 0.5

Figures = dict[str, float]


class Scores(NamedTuple):
    """The 18 figures as means over the classes, and for each class. A figure with nothing to average is -1."""

    overall: Figures
    per_class: dict[str, Figures]

    def table(self, per_class: bool = False) -> str:
        """The figures in percent, in three blocks: AP, AR and oLRP."""
        rows = [*(self.per_class.items() if per_class else ()), ("all classes", self.overall)]
        blocks = []
        for family in ("AP", "AR", "oLRP"):
            keys = [key for key in self.overall if key.startswith(family)]
            cells = [[name, *("-" if row[k] < 0 else f"{100 * row[k]:.1f}" for k in keys)] for name, row in rows]
            blocks.append(
                tabulate(cells, ["", *keys], disable_numparse=True, colalign=["left"] + ["right"] * len(keys))
            )
        return "\n\n".join(blocks)


def score_aitod(
    truth: Coco, detections: Detections, images: Iterable[int] | None = None, labels: Iterable[int] | None = None
) -> Scores:
    """Score detections on all images and classes of ``truth``, or on those with the given indices."""
    images = sorted(set(range(len(truth.images)) if images is None else images))
    labels = sorted(set(range(len(truth.classes)) if labels is None else labels))
    run = _match(truth, detections, images, labels)
    # (IoU threshold, class, size, cap); -1 where a class has no object of a size.
    precision, recall = run.eval["precision"].mean(1), run.eval["recall"]
    ap, ar = precision[..., -1].mean(0), recall.mean(0)
    columns = {"AP": ap[:, 0], "AP50": precision[0, :, 0, -1], "AP75": precision[5, :, 0, -1]}
    columns |= {f"AP_{size}": ap[:, i] for i, size in enumerate(SIZES, 1)}
    columns |= {f"AR{cap}": ar[:, 0, i] for i, cap in enumerate(CAPS)}
    columns |= {f"AR_{size}": ar[:, i, -1] for i, size in enumerate(SIZES, 1)}
    columns |= dict(zip(LRP_KEYS, _optimal_lrp(run, labels).T, strict=True))

    overall = {key: float(v[v >= 0].mean()) if (v >= 0).any() else -1.0 for key, v in columns.items()}
    per_class = {}
    for row, label in enumerate(labels):
        name = truth.classes[label]
        name += f" (id {truth.class_ids[label]})" * (truth.classes.count(name) > 1)
        per_class[name] = {key: float(values[row]) for key, values in columns.items()}
    return Scores(overall, per_class)


def _match(truth: Coco, detections: Detections, images: list[int], labels: list[int]) -> COCOeval:
    """Indices stand for the ids, and objects count from 1, as COCO's evaluators take a match with id 0 for none."""
    columns = (truth.image, truth.label, truth.boxes, truth.area, truth.crowd.astype(int))
    objects = [
        {"id": id, "image_id": image, "category_id": label, "bbox": box, "area": area, "iscrowd": crowd}
        for id, (image, label, box, area, crowd) in enumerate(zip(*(c.tolist() for c in columns), strict=True), 1)
    ]
    dataset = {
        "images": [{"id": id} for id in range(len(truth.images))],
        "categories": [{"id": id} for id in range(len(truth.classes))],
        "annotations": objects,
    }
    with redirect_stdout(StringIO()):  # The library reports its steps there.
        known = COCO(dataset)
        found = np.column_stack([detections.image, detections.boxes, detections.score, detections.label])
        run = COCOeval(known, known.loadRes(found.astype(float, copy=False)), "bbox")
        run.params.imgIds, run.params.catIds, run.params.maxDets = images, labels, list(CAPS)
        run.params.areaRng, run.params.areaRngLbl = [(0, 1e10), *SIZES.values()], ["all", *SIZES]
        run.evaluate()
        run.accumulate()
    return run


def _optimal_lrp(run: COCOeval, labels: list[int]) -> np.ndarray:
    """For each class, the least LRP over the prefixes of its ranked detections, and the three parts of it."""
    found, objects = run.per_instance(LRP_IOU)
    result = np.full((len(labels), 4), -1.0)
    for row, label in zip(result, labels, strict=True):
        count = np.count_nonzero((objects["category_id"] == label) & ~objects["ignore"])
        if not count:
            continue
        ranked = np.flatnonzero((found["category_id"] == label) & ~found["ignore"])
        ranked = ranked[np.argsort(-found["score"][ranked], kind="stable")]
        hit = found["gt_id"][ranked] >= 0
        if not hit.any():
            row[[0, 3]] = 1
            continue
        tp, fp, error = hit.cumsum(), (~hit).cumsum(), (hit * (1 - found["iou"][ranked]).clip(min=0)).cumsum()
        lrp = (error / (1 - LRP_IOU) + fp + count - tp) / (fp + count)
        end = lrp.argmin()
        row[:] = lrp[end], error[end] / tp[end] if tp[end] else -1, fp[end] / (end + 1), 1 - tp[end] / count
    return result
