"""Annotations and detections in COCO's JSON formats, read into columns."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, repeat
from operator import attrgetter
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np

from mmgauss.errors import InputError
from mmgauss.files import atomic
from mmgauss.scenes.classes import key
from mmgauss.scenes.text import report, some

Id = int | str
MAX_BYTES = 8 * 10**9  # Above 3,000 detections on each of AI-TOD's test images.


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
    iscrowd: bool | float | None = None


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

    def labels_among(self, names: Sequence[str]) -> np.ndarray:
        """For each of the file's classes, its index in ``names`` however it is spelt, or -1."""
        index = {key(name): i for i, name in enumerate(names)}
        return np.array([index.get(key(name), -1) for name in self.classes], np.int64)


class Detections(NamedTuple):
    """Columns as in :class:`Coco`, whose images and classes they index."""

    image: np.ndarray
    label: np.ndarray
    boxes: np.ndarray
    score: np.ndarray


def read_coco(path: str | Path, segmentations: bool = False, faults: list[str] | None = None) -> Coco:
    """Read an annotation file. Annotation ids play no part, so they may be 0, repeated or absent.

    Given a list of ``faults``, an annotation with a NaN or an unknown image or class is reported there, not raised. Its
    row stays, with that NaN or an index of -1.
    """
    path = Path(path)
    file = _decode(path, _OutlinedFile if segmentations else _File, "annotations")
    images, categories = (_by_id(path, part, getattr(file, part)) for part in ("images", "categories"))
    entries, class_ids = file.annotations, [category.id for category in categories]
    table = _Entries(entries, f"{path}: annotations", faults)
    image, label, boxes = table.columns([image.id for image in images], class_ids, "the file")
    area = np.array([e.bbox[2] * e.bbox[3] if e.area is None else e.area for e in entries], float)
    table.require(np.isfinite(area) | ~np.isfinite(boxes).all(1), "area", "is not finite")
    crowd = np.array([bool(entry.iscrowd) for entry in entries], bool)
    outlines = [entry.segmentation for entry in entries] if segmentations else []
    return Coco(path, images, [c.name for c in categories], class_ids, image, label, boxes, area, crowd, outlines)


def read_detections(path: str | Path, truth: Coco) -> Detections:
    """Read a list of ``{"image_id", "category_id", "bbox", "score"}`` that refers to ``truth``."""
    table = _Entries(_decode(Path(path), list[_Detection], "detections"), f"{path}: detections")
    image, label, boxes = table.columns([image.id for image in truth.images], truth.class_ids, str(truth.path))
    table.require((boxes[:, 2:] >= 0).all(1), "bbox", "has a negative size: a box is [x, y, width, height]")
    score = np.fromiter(table.values("score"), float, len(boxes))
    table.require(np.isfinite(score), "score", "is not finite")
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
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path}: too large; the limit is {MAX_BYTES / 1e9:.0f} GB")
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


def _by_id(path: Path, part: str, entries: list) -> list:
    first: dict[Id, int] = {}
    for index, entry in enumerate(entries):
        if first.setdefault(entry.id, index) != index:
            raise InputError(f"{path}: {part}[{index}]: id {entry.id!r} is also that of {part}[{first[entry.id]}]")
    return sorted(entries, key=lambda entry: (isinstance(entry.id, str), entry.id))


class _Entries(NamedTuple):
    entries: list
    where: str
    faults: list[str] | None = None

    def values(self, field: str) -> Iterator:
        return map(attrgetter(field), self.entries)

    def columns(self, image_ids: list[Id], class_ids: list[Id], source: str) -> tuple[np.ndarray, ...]:
        boxes = np.fromiter(chain.from_iterable(self.values("bbox")), float, 4 * len(self.entries)).reshape(-1, 4)
        self.require(np.isfinite(boxes).all(1), "bbox", "is not finite")
        image = self.positions("image_id", image_ids, f"image of {source}")
        return image, self.positions("category_id", class_ids, f"class of {source}"), boxes

    def positions(self, field: str, ids: list[Id], kind: str) -> np.ndarray:
        # Exporters disagree on whether a number is quoted.
        index: dict[Id, int] = {int(id): i for i, id in enumerate(ids) if isinstance(id, str) and id.isdecimal()}
        index |= {str(id): i for i, id in enumerate(ids)} | {id: i for i, id in enumerate(ids)}
        found = np.fromiter(map(index.get, self.values(field), repeat(-1)), np.int64, len(self.entries))
        self.require(found >= 0, field, f"is no {kind}, which has {some(ids, 10) or 'none'}")
        return found

    def require(self, good: np.ndarray | np.bool_, field: str, fault: str) -> None:
        bad = np.flatnonzero(~good)
        others = f" ({len(bad) - 1} more like it)" if len(bad) > 1 and self.faults is None else ""
        for row in bad:
            report(f"{self.where}[{row}]: {field} {getattr(self.entries[row], field)!r} {fault}{others}", self.faults)
