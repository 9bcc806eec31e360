"""Readers of other label formats. Each gives the text of a DOTA label file for every image."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path, PureWindowsPath
from xml.etree import ElementTree

import cv2
import numpy as np
import yaml

from mmgauss.errors import InputError
from mmgauss.scenes.classes import class_list, token
from mmgauss.scenes.coco import Coco, read_coco
from mmgauss.scenes.images import image_files, image_size, strays
from mmgauss.scenes.labels import format_labels, label_files, label_text
from mmgauss.scenes.objects import rows_by
from mmgauss.scenes.polygons import to_quads, untangled
from mmgauss.scenes.text import CORNERS, MAX_COORDINATE, fields, files_by_name, numbers, parsed, report

Converted = tuple[dict[str, str], list[str]]  # The texts by image name, and notes for the user.


def _text(rows: Sequence[tuple[Sequence[float], str, int]], scale: Sequence[int] = (1, 1)) -> str:
    quads = np.array([row[0] for row in rows], dtype=np.float64).reshape(-1, 8) * np.tile(scale, 4)
    return format_labels(untangled(quads), (row[1] for row in rows), (row[2] for row in rows))


def yolo_images(labels: Path) -> Path:
    """Where Ultralytics looks: the last 'labels' in the path becomes 'images'. Else the labels' own folder."""
    parts = list(labels.absolute().parts)
    if "labels" in parts:
        parts[-1 - parts[::-1].index("labels")] = "images"
    return Path(*parts) if Path(*parts).is_dir() else labels


def yolo_classes(labels: Path) -> dict[int, str]:
    """The names by number, from the nearest ``classes.txt`` or data set YAML, in ``labels`` or two folders up."""
    for folder in [labels, *labels.absolute().parents][:3]:
        if (listing := folder / "classes.txt").exists() and (text := label_text(listing)).strip():
            return dict(enumerate(line.strip() for line in text.splitlines() if line.strip()))
        found = []
        for path in files_by_name(folder, {".yaml", ".yml"}).values():
            try:
                settings = yaml.load(label_text(path), yaml.BaseLoader)  # All text: a class may be called 'no'.
                names = settings.get("names", []) if isinstance(settings, dict) else []
                if isinstance(names, str):
                    names = class_list(names) if names else []
                pairs = names.items() if isinstance(names, dict) else enumerate(names)
                found.append({int(number): str(name) for number, name in pairs})
            except (yaml.YAMLError, ValueError) as error:
                raise InputError(f"{path}: {' '.join(str(error).split())}") from None
        if found := [names for names in found if names]:
            if any(names != found[0] for names in found):
                raise InputError(f"the YAML files in {folder} disagree on the classes: pass --classes")
            return found[0]
    raise InputError(f"no classes.txt or data set YAML is beside {labels}: pass --classes, in the order of the numbers")


def _yolo_row(line: str, classes: dict[int, str]) -> tuple[list[float], str, int]:
    if len(words := fields(line)) != 9:
        raise InputError(f"{len(words)} fields; YOLO OBB is 'class {' '.join(CORNERS)}', with corners from 0 to 1")
    number, *quad = numbers(words, ("the class", *CORNERS))
    if number not in classes:
        raise InputError(f"the class is {words[0]}, but names are known for {min(classes)} to {max(classes)}")
    if not all(-1 <= value <= 2 for value in quad):
        raise InputError("the corners are not fractions of the image's sides, from 0 to 1")
    return quad, classes[int(number)], 0


def from_yolo(labels: Path, images: Path, classes: dict[int, str]) -> Converted:
    """As in YOLO, an image without a label file is a background image."""
    files, pictures, texts = label_files(labels), image_files(images), {}
    if files.keys().isdisjoint(pictures):
        raise InputError(f"no label file in {labels} has the name of an image in {images}: pass --images")
    for name, picture in pictures.items():
        path = files.get(name)
        lines = parsed(path, label_text(path), partial(_yolo_row, classes=classes)) if path else ()
        texts[name] = _text([row for _, row in lines], image_size(picture))
    return texts, strays(pictures, files)


def _outline(segmentation: list) -> np.ndarray:
    """A polygon of four corners as it is; otherwise the smallest rectangle around all its parts."""
    parts = segmentation if isinstance(segmentation[0], list) else [segmentation]
    points = np.concatenate([np.array(part, dtype=np.float64).reshape(-1, 2) for part in parts])
    if len(points) < 3 or not np.abs(points).max() <= MAX_COORDINATE:
        raise ValueError
    if (points[0] == points[-1]).all():
        points = points[:-1]
    return (points if len(points) == 4 else cv2.boxPoints(cv2.minAreaRect(points.astype(np.float32)))).ravel()


def coco_quads(path: Path, faults: list[str] | None = None) -> tuple[Coco, np.ndarray, int]:
    """A COCO file, a quadrilateral for each object, and the count of those that have only a horizontal box."""
    coco = read_coco(path, segmentations=True, faults=faults)
    quads = to_quads(np.hstack([coco.boxes[:, :2], coco.boxes[:, :2] + coco.boxes[:, 2:]]))
    for row in np.flatnonzero((np.abs(coco.boxes) > MAX_COORDINATE).any(1) & np.isfinite(quads).all(1)):
        report(f"{path}: annotations[{row}]: the bbox reaches beyond ±{MAX_COORDINATE:,.0f}", faults)
        quads[row] = np.nan
    outlined = [row for row, shape in enumerate(coco.segmentations) if isinstance(shape, list) and any(shape)]
    for row in outlined:
        try:
            quads[row] = _outline(coco.segmentations[row])
        except (ValueError, TypeError):
            report(f"{path}: annotations[{row}]: the segmentation is not three or more finite (x, y) points", faults)
    return coco, quads, len(quads) - len(outlined)


def coco_names(coco: Coco) -> list[str]:
    """Each image's name, without folder or suffix."""
    return [PureWindowsPath(image.file_name).stem or str(image.id) for image in coco.images]


def from_coco(path: Path) -> Converted:
    """Crowds become difficult objects."""
    coco, quads, horizontal = coco_quads(path)
    if nameless := [id_ for id_, name in zip(coco.class_ids, coco.classes, strict=True) if not token(name)]:
        raise InputError(f"{path}: the category with the id {nameless[0]!r} has no name")
    names, texts = np.array(coco.classes, dtype=object)[coco.label], {}
    for name, rows in zip(coco_names(coco), rows_by(coco.image, len(coco.images)), strict=True):
        if name in texts:
            raise InputError(f"{path}: two images are called {name!r}, and would share a label file")
        texts[name] = format_labels(untangled(quads[rows]), names[rows], coco.crowd[rows].astype(int).tolist())
    return texts, [f"objects without a polygon, which keep their horizontal box: {horizontal}"] if horizontal else []


def _ssdd_row(element: ElementTree.Element) -> tuple[list[float], str, int]:
    def field(path: str) -> str:
        if not (text := element.findtext(path, "").strip()):
            raise InputError(f"it has no {path}")
        return text

    quad = numbers([field(f"{{*}}rotated_bndbox/{{*}}{name}") for name in CORNERS], CORNERS)
    difficult = element.findtext("{*}difficult", "").strip().lower()
    if difficult not in ("", "0", "1", "2", "false", "true"):
        raise InputError(f"difficult is {difficult[:40]!r}, not 0 or 1")
    return quad, field("{*}name"), int(difficult not in ("", "0", "false"))


def from_ssdd(files: dict[str, Path]) -> Converted:
    texts = {}
    for name, path in files.items():
        try:
            root = ElementTree.fromstring(label_text(path).lstrip())
        except ElementTree.ParseError as error:
            raise InputError(f"{path}:{error.position[0]}: not well-formed XML ({error})") from None
        if root.tag.rpartition("}")[2] != "annotation":
            raise InputError(f"{path}: the outermost element is <{root.tag}>, not SSDD's <annotation>")
        rows = []
        for number, element in enumerate(root.findall("{*}object"), 1):
            try:
                rows.append(_ssdd_row(element))
            except InputError as error:
                raise InputError(f"{path}: object {number}: {str(error).replace('{*}', '')}") from None
        texts[name] = _text(rows)
    return texts, []
