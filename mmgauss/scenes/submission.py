"""DOTA Task 1 files: ``Task1_{class}.txt``, with lines ``image score x1 y1 x2 y2 x3 y3 x4 y4``."""

import json
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path, PurePosixPath

import numpy as np

from mmgauss.errors import InputError
from mmgauss.files import atomic
from mmgauss.scenes.classes import fitting, key, token
from mmgauss.scenes.objects import Objects, numbered, rows_by, stacked
from mmgauss.scenes.text import CORNERS, MAX_COORDINATE, decoded, fields, is_number, numbers, parsed, report, some
from mmgauss.scenes.tiles import tile_of

MAX_DETECTIONS = 20_000_000
ZIP_NAME = "submission.zip"
_FILE = re.compile(r"task1_(.+)\.txt", re.IGNORECASE)
_LAYOUT = f"a detection is 'image score {' '.join(CORNERS)}'"
_LAST_NINE = re.compile(r'[\s,;|"]*(?:[^\s,;|"]+[\s,;|"]+){9}')
_LINE = "%s %r" + " %.2f" * 8 + "\n"  # Scores keep every digit: rounding would tie them, and change the AP.
_CHUNK = 50_000


def file_name(name: str) -> str:
    return f"Task1_{token(name)}.txt"


def _entries(source: Path) -> Iterator[tuple[str, int, Callable[[], bytes]]]:
    """Name, size and reader of each file in a folder or a zip, or of one Task 1 file."""
    if source.is_dir() or _FILE.fullmatch(source.name):
        paths = sorted(source.iterdir()) if source.is_dir() else [source]
        yield from ((path.name, path.stat().st_size, path.read_bytes) for path in paths if _FILE.fullmatch(path.name))
        return

    def unpacked(entry: zipfile.ZipInfo) -> bytes:
        try:
            return archive.read(entry)
        except (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError) as error:
            raise InputError(f"{source}: cannot unpack {entry.filename}: {error}") from None

    try:
        archive = zipfile.ZipFile(source)
    except zipfile.BadZipFile:
        raise InputError(f"{source} is not a folder, a zip or a file called Task1_CLASS.txt") from None
    with archive:
        for entry in archive.infolist():
            yield entry.filename.replace("\\", "/"), entry.file_size, partial(unpacked, entry)


def _detection(line: str) -> tuple[str, list[float]]:
    # Read from the right, since an image's name may hold spaces and commas.
    tail = _LAST_NINE.match(line[::-1])
    if not tail or not (name := line[: -tail.end()].strip(' \t",;|')):
        raise InputError(f"only {len(fields(line))} fields; {_LAYOUT}")
    values = numbers(fields(line)[-9:], ("the score", *CORNERS))
    if spare := [word for word in fields(name)[1:] if is_number(word)]:
        # 'Scene 12' is a name, but not where its number could be the score, or the score could not be one.
        could_be_score = any("." in word and 0 <= float(word) <= 1 for word in spare)
        if could_be_score or not 0 <= values[0] <= 1 or len(spare) > 7:
            raise InputError(f"too many numbers (decimals take a point, thousands no comma); {_LAYOUT}")
    return name, values


def _table(where: str, text: str, faults: list[str] | None) -> tuple[list[str], np.ndarray]:
    """The image names and the (N, 9) numbers of one file."""
    if not text.strip():
        return [], np.empty((0, 9))
    # NumPy reads a file as programs write it many times as fast. All others are read, or refused, line by line.
    if not any(mark in text for mark in '#",;|'):
        with suppress(ValueError):
            table = np.loadtxt(text.splitlines(), [("name", object), ("values", float, (9,))], comments=None, ndmin=1)
            if np.abs(table["values"]).max() <= MAX_COORDINATE:
                return table["name"].tolist(), table["values"]
    rows = [row for _, row in parsed(where, text, _detection, faults)]
    return [name for name, _ in rows], np.array([values for _, values in rows]).reshape(-1, 9)


def read_detections(source: str | Path, faults: list[str] | None = None) -> Objects:
    """The detections of a folder, a zip or one file. ``faults`` collects the errors in lines if it is given."""
    source = Path(source)
    names, tables, classes = [], [], {}
    for name, size, read in _entries(source):
        if match := _FILE.fullmatch(PurePosixPath(name).name):
            where = str(source if source.name == name else source / name)
            if key(match[1]) in classes:
                report(f"{where}: a second file for the class {match[1]!r}", faults)
                continue
            classes[key(match[1])] = match[1]
            images, table = _table(where, decoded(where, size, read, MAX_DETECTIONS), faults)
            names += images
            tables.append(table)
    if not classes:
        raise InputError(f"{source} holds no file called Task1_CLASS.txt")
    table, (image, distinct) = stacked(tables, 9), numbered(names)
    label = np.repeat(np.arange(len(tables)), [len(part) for part in tables])
    return Objects(table[:, 1:], table[:, 0], image, label, distinct, tuple(classes.values()))


def check_submission(source: str | Path, classes: Sequence[str] | None = None) -> tuple[Objects, list[str]]:
    """A submission's detections, and all that the evaluation server would stumble over."""
    faults: list[str] = []
    detections = read_detections(source, faults)
    expected = [file_name(name) for name in classes or fitting(detections.classes)]
    names = [name for name, _, _ in _entries(Path(source))]
    found = {PurePosixPath(name).name for name in names if not name.endswith("/")}
    kinds = {
        "a folder inside the zip, which must be flat": sorted({name.split("/")[0] for name in names if "/" in name}),
        "missing files (a class without detections needs an empty one)": [n for n in expected if n not in found],
        "files of no listed class": sorted(found - set(expected)),
        "names of tiles, not of scenes (run mmgauss merge)": [name for name in detections.images if tile_of(name)],
        "image names with a suffix": [n for n in detections.images if re.search(r"\.(png|jpe?g|tiff?|bmp)$", n, re.I)],
    }
    return detections, faults + [f"{source}: {kind}: {some(which, 18)}" for kind, which in kinds.items() if which]


def write_detections(detections: Objects, folder: Path) -> list[Path]:
    """Write a Task 1 file for each class, empty if the class has no detection."""
    if not (np.isfinite(detections.quads).all() and np.isfinite(detections.values).all()):
        raise InputError("some detections are NaN or infinite: the model has diverged")
    paths = [folder / file_name(name) for name in detections.classes]
    images = np.array(detections.images, dtype=object)
    for path, rows in zip(paths, rows_by(detections.label, len(paths)), strict=True):
        with atomic(path) as draft, draft.open("w", encoding="utf-8", newline="\n") as file:
            for start in range(0, len(rows), _CHUNK):
                part = detections[rows[start : start + _CHUNK]]
                cells = np.column_stack([images[part.image], part.values, part.quads])
                file.write(_LINE * len(part) % tuple(cells.ravel().tolist()))
    return paths


def write_json(detections: Objects, path: Path) -> None:
    """Write a JSON list of ``{"image", "class", "score", "corners"}``, an entry a line."""
    columns = detections.image, detections.label, detections.values, detections.quads.round(2)
    with atomic(path) as draft, draft.open("w", encoding="utf-8") as file:
        file.write("[")
        for row, (image, label, score, corners) in enumerate(zip(*columns, strict=True)):
            entry = {"image": detections.images[image], "class": detections.classes[label], "score": score}
            file.write((",\n" if row else "\n") + json.dumps(entry | {"corners": corners.tolist()}))
        file.write("\n]\n")


def write_submission(detections: Objects, folder: Path) -> tuple[Path, list[str]]:
    """Write the Task 1 files and a flat zip of them. Gives the zip, and the faults found on reading it back."""
    paths = write_detections(detections, folder)
    with atomic(folder / ZIP_NAME) as draft, zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as zip_:
        for path in paths:
            zip_.write(path, path.name)
    return folder / ZIP_NAME, check_submission(folder / ZIP_NAME, detections.classes)[1]
