"""Annotations and detections in COCO's JSON formats, read into columns."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from operator import attrgetter
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np

from mmgauss.errors import InputError
from mmgauss.files import atomic

Id = int | str


class Image(msgspec.Struct, gc=False):
    """An entry of ``images``. A size that the file leaves out is 0."""

    id: Id
    file_name: str = ""
    width: int = 0
    height: int = 0


class _Category(msgspec.Struct, gc=False):
    id: Id
    name: str


class _Box(msgspec.Struct, gc=False):
    image_id: Id
    category_id: Id
    bbox: tuple[float, float, float, float]


class _Detection(_Box, gc=False):
    score: float


class _Annotation(_Box, gc=False):
    area: float | None = None
    iscrowd: bool | None = None


class _Outlined(_Annotation, gc=False):
    segmentation: Any = None


class _File(msgspec.Struct):
    images: list[Image]
    categories: list[_Category]
    annotations: list[_Annotation] = []  # The files of a withheld test set have none.


class _OutlinedFile(_File):
    annotations: list[_Outlined] = []  # type: ignore[assignment]


@dataclass(frozen=True)
class Coco:
    """An annotation file. Images and classes are in the order of their ids, and the N objects in the file's order."""

    path: Path
    images: list[Image]
    classes: list[str]
    class_ids: list[Id]
    image: np.ndarray  # (N,) index into images
    label: np.ndarray  # (N,) index into classes
    boxes: np.ndarray  # (N, 4) x, y, width, height
    area: np.ndarray  # (N,) the file's field, or else width * height
    crowd: np.ndarray  # (N,) bool
    segmentations: list[Any]  # As in the file, None where an object has none; empty unless they were asked for.


class Detections(NamedTuple):
    """Columns as in :class:`Coco`, whose images and classes they index."""

    image: np.ndarray
    label: np.ndarray
    boxes: np.ndarray
    score: np.ndarray


def read_coco(path: str | Path, segmentations: bool = False) -> Coco:
    """Read an annotation file. Annotation ids play no part, so they may be 0, repeated or absent."""
    path = Path(path)
    file = _decode(path, _OutlinedFile if segmentations else _File, "annotations")
    images, categories = (_by_id(path, key, getattr(file, key)) for key in ("images", "categories"))
    entries, where = file.annotations, f"{path}: annotations"
    class_ids = [category.id for category in categories]
    image, label, boxes = _columns(entries, [image.id for image in images], class_ids, where, "the file")
    area = np.array([e.bbox[2] * e.bbox[3] if e.area is None else e.area for e in entries], float)
    _require(np.isfinite(area), entries, "area", where, "is not finite")
    crowd = np.array([bool(entry.iscrowd) for entry in entries], bool)
    outlines = [entry.segmentation for entry in entries] if segmentations else []
    return Coco(path, images, [c.name for c in categories], class_ids, image, label, boxes, area, crowd, outlines)


def read_detections(path: str | Path, truth: Coco) -> Detections:
    """Read a list of ``{"image_id", "category_id", "bbox", "score"}`` that refers to ``truth``."""
    entries, where = _decode(Path(path), list[_Detection], "detections"), f"{path}: detections"
    ids = [image.id for image in truth.images]
    image, label, boxes = _columns(entries, ids, truth.class_ids, where, str(truth.path))
    _require((boxes[:, 2:] >= 0).all(1), entries, "bbox", where, "has a negative size: a box is [x, y, width, height]")
    score = np.fromiter(map(attrgetter("score"), entries), float, len(entries))
    _require(np.isfinite(score), entries, "score", where, "is not finite")
    return Detections(image, label, boxes, score)


def write_detections(path: str | Path, detections: Detections, truth: Coco, batch: int = 1 << 16) -> None:
    """Write what :func:`read_detections` reads, with no digit lost."""
    with atomic(path) as draft, draft.open("wb") as file:
        file.write(b"[")
        for start in range(0, len(detections.score), batch):
            rows = zip(*(column[start : start + batch].tolist() for column in detections), strict=True)
            entries = [_Detection(truth.images[i].id, truth.class_ids[k], box, score) for i, k, box, score in rows]
            file.write(b"," * (start > 0) + msgspec.json.encode(entries)[1:-1])
        file.write(b"]")


def _decode(path: Path, schema: Any, kind: str) -> Any:
    data = path.read_bytes()
    try:
        try:
            return msgspec.json.decode(data, type=schema, strict=False)
        except msgspec.ValidationError:
            raise
        except (msgspec.DecodeError, UnicodeError):
            # Python writes NaN, which strict JSON lacks. Its own parser reads that, and says where a file is broken.
            return msgspec.convert(_parse(path, data, kind), schema, strict=False)
    except msgspec.ValidationError as error:
        cause, _, place = str(error).replace("`", "").partition(" - at $")
        if not place:
            raise InputError(f"{path} does not hold COCO {kind}: {cause}") from None
        raise InputError(f"{path}: {place[1:] if place[0] == '.' else kind + place}: {cause}") from None


def _parse(path: Path, data: bytes, kind: str) -> Any:
    whole = 0

    def count(entry: dict) -> dict:
        nonlocal whole
        whole += "bbox" in entry
        return entry

    try:
        return json.loads(data, object_hook=count)
    except json.JSONDecodeError as error:
        entry = f"after {kind}[{whole - 1}]" if whole else f"before the end of {kind}[0]"
        place = f"line {error.lineno}, column {error.colno}, {entry}"
        raise InputError(f"{path}: the JSON is truncated or broken at {place} ({error.msg})") from None
    except (UnicodeError, RecursionError) as error:
        raise InputError(f"{path} is not JSON text: {error}") from None


def _by_id(path: Path, key: str, entries: list) -> list:
    first: dict[Id, int] = {}
    for index, entry in enumerate(entries):
        if first.setdefault(entry.id, index) != index:
            raise InputError(f"{path}: {key}[{index}]: id {entry.id!r} is also that of {key}[{first[entry.id]}]")
    return sorted(entries, key=lambda entry: (isinstance(entry.id, str), entry.id))


def _columns(
    entries: list, image_ids: Sequence[Id], class_ids: Sequence[Id], where: str, source: str
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    def positions(field: str, ids: Sequence[Id], kind: str) -> np.ndarray:
        # Exporters disagree on whether a number is quoted.
        index: dict[Id, int] = {int(id): i for i, id in enumerate(ids) if isinstance(id, str) and id.isdecimal()}
        index |= {str(id): i for i, id in enumerate(ids)} | {id: i for i, id in enumerate(ids)}
        found = np.fromiter((index.get(id, -1) for id in map(attrgetter(field), entries)), np.int64, len(entries))
        known = ", ".join(map(repr, ids if len(ids) <= 20 else [*ids[:3], ..., ids[-1]])).replace("Ellipsis", "...")
        _require(found >= 0, entries, field, where, f"is no {kind} of {source}, which has {known or 'none'}")
        return found

    boxes = np.fromiter(chain.from_iterable(map(attrgetter("bbox"), entries)), float, 4 * len(entries)).reshape(-1, 4)
    _require(np.isfinite(boxes).all(1), entries, "bbox", where, "is not finite")
    return positions("image_id", image_ids, "image"), positions("category_id", class_ids, "class"), boxes


def _require(good: np.ndarray, entries: list, field: str, where: str, fault: str) -> None:
    if len(bad := np.flatnonzero(~good)):
        others = f" ({len(bad) - 1} more like it)" if len(bad) > 1 else ""
        raise InputError(f"{where}[{bad[0]}]: {field} {getattr(entries[bad[0]], field)!r} {fault}{others}")
