"""What is wrong with a set of labels, and what its objects are like."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from functools import cached_property
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import ArrayLike

from mmgauss.errors import InputError
from mmgauss.files import atomic
from mmgauss.scenes.classes import DOTA, describe_strangers, fitting, key
from mmgauss.scenes.convert import coco_names, coco_quads
from mmgauss.scenes.images import image_files, image_size, strays
from mmgauss.scenes.labels import Progress, label_files, read_rows
from mmgauss.scenes.objects import Objects
from mmgauss.scenes.polygons import bounds, crossed, flat, untangled

TINY, VERY_TINY = 16, 8  # AI-TOD's ranges of √(wh), in pixels (Wang et al., 2021).
SQUARE, ELONGATED = 1.1, 3  # Long side over short side.


@dataclass
class Survey:
    """Labels as they are written, with what is wrong with them. ``where`` names the place of a row in its file."""

    labels: Objects
    where: Callable[[int], str]
    faults: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def blame(self, wrong: ArrayLike, cause: str) -> None:
        self.faults += [f"{self.where(row)}: {cause}" for row in np.flatnonzero(wrong).tolist()]

    def image_sizes(self, folder: Path, progress: Progress) -> np.ndarray:
        """(width, height) for each image of the labels, or zeros where it is absent or unreadable."""
        files, sizes = image_files(folder), {}
        self.faults += strays(files, self.labels.images)
        for name, path in progress(files.items()):
            try:
                sizes[name] = image_size(path)
            except InputError as error:
                self.faults.append(str(error))
        return np.array([sizes.get(name, (0, 0)) for name in self.labels.images]).reshape(-1, 2)

    def check(self, sizes: np.ndarray | None, classes: Sequence[str] | None) -> None:
        """Add the faults of the boxes and of their classes. From here on, ``labels`` has only the listed classes."""
        labels = self.labels
        quads, spelled = untangled(labels.quads), labels.with_classes(fitting(labels.classes))[0]
        self.blame(flat(quads), "a flat box, which training drops")
        self.blame(crossed(labels.quads), "the outline crosses itself; the readers put its corners in order")
        corners = np.sort(quads[:, 0::2] + 1j * quads[:, 1::2])
        repeated = np.ones(len(labels), bool)
        rows = np.column_stack([spelled.group, corners.real, corners.imag])
        repeated[np.unique(rows, return_index=True, axis=0)[1]] = False
        self.blame(repeated, "the same box and class as an earlier label")
        box, size = bounds(quads), np.zeros((len(labels), 2)) if sizes is None else sizes[labels.image]
        self.blame(((box[:, 2:] < 0) | ((box[:, :2] > size) & (size > 0))).any(1), "the box lies outside the image")
        classes = classes or spelled.classes
        self.labels, strangers = labels.with_classes(classes)
        for name, count in strangers.items():
            cause = f"a class that is not listed: {describe_strangers({name: count}, classes)}"
            self.blame(labels.label == labels.classes.index(name), cause)
        counts = self.class_counts()
        for name, count in counts.items():
            common = [other for other, often in counts.items() if often >= 10 * count]
            if key(name) not in DOTA["dota-v2.0"] and get_close_matches(name, common, 1, 0.75):
                self.notes.append(f"a rare class that may be misspelled: {describe_strangers({name: count}, common)}")

    def class_counts(self, rows: np.ndarray | slice = np.s_[:]) -> dict[str, int]:
        counts = np.bincount(self.labels.label[rows], minlength=len(self.labels.classes)).tolist()
        return {name: count for name, count in zip(self.labels.classes, counts, strict=True) if count}

    @cached_property
    def shapes(self) -> tuple[np.ndarray, np.ndarray]:
        """√(wh) and the aspect ratio of the smallest rectangle around each object that is not flat."""
        quads = untangled(self.labels.quads)
        corners = quads[~flat(quads)].astype(np.float32).reshape(-1, 4, 2)
        short, long = np.sort(np.array([cv2.minAreaRect(points)[1] for points in corners]).reshape(-1, 2)).T
        return np.sqrt(short * long), long / short.clip(1e-3)

    def figures(self) -> dict[str, Any]:
        per_image = np.bincount(self.labels.image, minlength=len(self.labels.images))
        figures: dict[str, Any] = {
            "images": len(per_image),
            "empty_images": int(np.sum(per_image == 0)),
            "objects": len(self.labels),
            "most_objects_in_an_image": int(per_image.max(initial=0)),
            "classes": self.class_counts(),
            "difficult": self.class_counts(self.labels.values != 0),
        }
        size, aspect = self.shapes
        if len(size):
            for name, values in (("size", size), ("aspect_ratio", aspect), ("length", size * np.sqrt(aspect))):
                quantiles = np.percentile(values, [0, 5, 50, 95, 100]).tolist()
                figures[name] = dict(zip(("min", "5%", "median", "95%", "max"), quantiles, strict=True))
            shares = {"very_tiny": size < VERY_TINY, "tiny": size < TINY}
            shares |= {"square": aspect < SQUARE, "elongated": aspect > ELONGATED}
            # NWD's constant is the data set's mean object size (Wang et al., 2021).
            figures["nwd_constant"] = float(size.mean())
            figures |= {f"{name}_share": float(members.mean()) for name, members in shares.items()}
        return figures | {"faults": self.faults, "notes": self.notes}

    def plot(self, path: Path) -> None:
        from matplotlib.figure import Figure

        if not len(self.shapes[0]):
            raise InputError("there is no object to plot")
        figure = Figure((10, 3.6), layout="constrained")
        titles = "size √(wh), in pixels", "aspect ratio"
        for axes, values, title, mark in zip(figure.subplots(1, 2), self.shapes, titles, (TINY, SQUARE), strict=True):
            axes.hist(values, np.geomspace(values.min() / 1.01, values.max() * 1.01, 41))
            axes.axvline(mark, color="black", linestyle=":", label="tiny below" if mark == TINY else "square below")
            axes.set_xscale("log", base=2)
            axes.xaxis.set_major_formatter("{x:g}")
            axes.set(xlabel=title, ylabel="objects")
            axes.legend()
        with atomic(path) as draft:
            figure.savefig(draft)


def survey_dota(source: Path, images: Path | None, classes: Sequence[str] | None, progress: Progress = iter) -> Survey:
    """Survey a folder of DOTA label files, or one of them."""
    if not (files := {source.stem: source} if source.is_file() else label_files(source)):
        raise InputError(f"{source} holds no label files (*.txt), and no folder labelTxt or annfiles with any")
    faults: list[str] = []
    labels, lines = read_rows(files, faults, progress)
    survey = Survey(labels, lambda row: f"{files[labels.images[labels.image[row]]]}:{lines[row]}", faults)
    survey.check(survey.image_sizes(images, progress) if images else None, classes)
    return survey


def survey_coco(path: Path, images: Path | None, classes: Sequence[str] | None, progress: Progress = iter) -> Survey:
    """Survey a COCO file by its polygons, or its boxes where it has none. Crowds count as difficult."""
    faults: list[str] = []
    coco, quads, _ = coco_quads(path, faults)
    labels = Objects(quads, coco.crowd, coco.image, coco.label, tuple(coco_names(coco)), tuple(coco.classes))
    rows = np.flatnonzero((coco.image >= 0) & (coco.label >= 0) & np.isfinite(quads).all(1))
    survey, sides = Survey(labels[rows], lambda row: f"{path}: annotations[{rows[row]}]", faults), coco.boxes[rows, 2:]
    survey.blame((sides < 0).any(1), "a negative side; a bbox is [x, y, width, height]")
    survey.blame((sides == 0).any(1) & ~flat(untangled(quads[rows])), "a flat bbox, which training drops")
    sizes = np.array([(image.width, image.height) for image in coco.images]).reshape(-1, 2)
    if images:
        real = survey.image_sizes(images, progress)
        for row in np.flatnonzero((real != sizes).any(1) & real.all(1) & sizes.all(1)).tolist():
            stated = f"is given as {sizes[row].tolist()} pixels, but has {real[row].tolist()}"
            faults.append(f"{path}: {coco.images[row].file_name} {stated}")
    survey.check(sizes, classes)
    return survey
