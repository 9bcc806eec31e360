"""The official DOTA Task 1 protocol (Xia et al., 2018): VOC07 AP on polygon IoU, with difficult objects ignored."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from tabulate import tabulate

from mmgauss.errors import InputError
from mmgauss.files import atomic
from mmgauss.scenes.classes import describe_strangers, fitting
from mmgauss.scenes.objects import Objects, rows_by
from mmgauss.scenes.polygons import Neighbours, area, bounds, could_exceed, iou, untangled
from mmgauss.scenes.tiles import tile_of

PROTOCOL = "DOTA Task 1 (polygon IoU above the threshold, VOC07 11-point AP, difficult objects ignored)"
THRESHOLDS = (0.5, 0.75)
# As the official scorer computes them: 0.3, 0.6 and 0.7 come out a little too high, and published scores include that.
_RECALLS = np.arange(0.0, 1.1, 0.1)
_BLOCK = 16384


@dataclass(frozen=True)
class Curve:
    """Recall and precision after each detection of one class, by falling score."""

    recall: np.ndarray
    precision: np.ndarray

    @property
    def ap(self) -> float:
        best_onwards = np.maximum.accumulate(np.append(self.precision, 0)[::-1])[::-1]
        return float(best_onwards[np.searchsorted(self.recall, _RECALLS)].mean())


@dataclass(frozen=True)
class Scores:
    """Curves by threshold ('AP50') and class, for the classes that have an object that is not difficult."""

    curves: dict[str, dict[str, Curve]]
    objects: dict[str, int]
    detections: dict[str, int]
    unit: str
    images: int
    left_out: dict[str, int]
    notes: list[str]

    def figures(self) -> dict[str, Any]:
        """'AP50' is a dict by class and 'mAP50' its mean; likewise for each other threshold."""
        aps = {level: {name: curve.ap for name, curve in curves.items()} for level, curves in self.curves.items()}
        return aps | {f"m{level}": float(np.mean(list(by_class.values()))) for level, by_class in aps.items()}

    def table(self) -> str:
        figures = self.figures()
        rows = [
            [name, count, self.detections[name], *(figures[level][name] for level in self.curves)]
            for name, count in self.objects.items()
        ]
        totals = sum(self.objects.values()), sum(self.detections.values())
        rows.append(["all (mean AP)", *totals, *(figures[f"m{level}"] for level in self.curves)])
        table = tabulate(rows, ["class", "objects", "detections", *self.curves], floatfmt=".4f")
        return "\n".join([f"Protocol: {PROTOCOL}", f"Scored on {self.unit}: {self.images}", "", table, *self.notes])

    def plot(self, path: Path) -> None:
        """Save a picture of the precision-recall curves, a panel per class."""
        from matplotlib.figure import Figure

        columns = min(4, len(self.objects))
        rows = -(-len(self.objects) // columns)
        figure = Figure((3.4 * columns, 3 * rows), layout="constrained")
        for place, name in enumerate(self.objects, 1):
            axes = figure.add_subplot(rows, columns, place, xlim=(0, 1), ylim=(0, 1.02))
            axes.set(xlabel="recall", ylabel="precision")
            axes.set_title(name, parse_math=False)
            for level, curves in self.curves.items():
                axes.plot(curves[name].recall, curves[name].precision, label=f"{level} {curves[name].ap:.3f}")
            axes.legend(loc="lower left")
        with atomic(path) as draft:
            figure.savefig(draft)


def level_names(thresholds: Sequence[float]) -> dict[str, float]:
    if not thresholds or not all(0 <= threshold < 1 for threshold in thresholds):
        raise InputError(f"IoU thresholds lie from 0 to below 1, such as 0.5; got {list(thresholds)}")
    return {f"AP{100 * threshold:g}": threshold for threshold in thresholds}


def _best_matches(truth: Objects, detections: Objects, least: float) -> tuple[np.ndarray, np.ndarray]:
    """For each detection, the object of highest IoU (the first of equals) and that IoU, if it can exceed ``least``."""
    match, overlap = np.zeros(len(detections), np.int64), np.zeros(len(detections))
    boxes, areas, group = bounds(truth.quads), area(truth.quads), detections.group
    neighbours = Neighbours(boxes, truth.group)
    candidates = np.flatnonzero(np.isin(group, truth.group))
    for start in range(0, len(candidates), _BLOCK):
        rows = candidates[start : start + _BLOCK]
        quads = untangled(detections.quads[rows])
        own = bounds(quads)
        i, j = neighbours.of(own, group[rows])
        near = could_exceed(own[i], boxes[j], area(quads)[i], areas[j], least)
        i, j = i[near], j[near]
        ious = iou(quads[i], truth.quads[j])
        order = np.lexsort((j, -ious, i))
        best = order[np.unique(i[order], return_index=True)[1]]
        match[rows[i[best]]], overlap[rows[i[best]]] = j[best], ious[best]
    return match, overlap


def score(
    truth: Objects, detections: Objects, thresholds: Sequence[float] = THRESHOLDS, classes: Sequence[str] | None = None
) -> Scores:
    """Score ``detections`` on all images of ``truth``. Detections on other images are left out, and counted."""
    levels = level_names(thresholds)
    classes = classes or fitting(truth.classes + detections.classes)
    truth, other_labels = truth.with_classes(classes)
    listed, other_detections = detections.with_classes(classes)
    scored = listed.with_images(truth.images)
    left_out = {"detections": len(listed) - len(scored), "images": len(set(detections.images) - set(truth.images))}
    notes = [
        f"Left out, {kind} of classes that are not listed: {describe_strangers(counts, classes)}"
        for kind, counts in (("labels", other_labels), ("detections", other_detections))
        if counts
    ]
    if left_out["detections"]:
        notes.append("Left out: {detections} detections on {images} images without labels".format(**left_out))

    difficult = truth.values != 0
    counts = np.bincount(truth.label[~difficult], minlength=len(classes))
    if not counts.any():
        raise InputError(" ".join(["nothing to score: no listed class has an object that is not difficult.", *notes]))
    match, overlap = _best_matches(truth, scored, min(thresholds))
    curves: dict[str, dict[str, Curve]] = {level: {} for level in levels}
    objects, found = {}, {}
    for name, count, rows in zip(classes, counts.tolist(), rows_by(scored.label, len(classes)), strict=True):
        if count:
            objects[name], found[name] = count, len(rows)
            rows = rows[np.argsort(-scored.values[rows], kind="stable")]
            for level, threshold in levels.items():
                curves[level][name] = _curve(match[rows], overlap[rows] > threshold, difficult, count)
        elif len(rows):
            notes.append(f"Not in the mean, having no object that is not difficult: {name} ({len(rows)} detections)")
    unit = "tiles" if all(map(tile_of, truth.images)) else "whole scenes"
    return Scores(curves, objects, found, unit, len(truth.images), left_out, notes)


def _curve(match: np.ndarray, hit: np.ndarray, difficult: np.ndarray, count: int) -> Curve:
    """A detection goes to its best object, taken or not, so the true positives are just each object's first hits."""
    counted = ~(hit & difficult[match])
    match, hits = match[counted], np.flatnonzero(hit[counted])
    true = np.zeros(len(match))
    true[hits[np.unique(match[hits], return_index=True)[1]]] = 1
    found = true.cumsum()
    return Curve(found / count, found / np.arange(1, len(found) + 1))
