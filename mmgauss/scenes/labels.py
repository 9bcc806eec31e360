"""DOTA label files: a text file per image, with lines ``x1 y1 x2 y2 x3 y3 x4 y4 class difficulty``."""

from collections.abc import Callable, Collection, Iterable, Mapping
from functools import lru_cache
from pathlib import Path

import numpy as np

from mmgauss.errors import InputError
from mmgauss.scenes.classes import token
from mmgauss.scenes.objects import Objects, numbered, stacked
from mmgauss.scenes.polygons import untangled
from mmgauss.scenes.text import CORNERS, decoded, fields, files_by_name, is_number, numbers, parsed, report

MAX_LABELS = 1_000_000
SCENE_LABELS, TILE_LABELS = "labelTxt", "annfiles"
_LAYOUT = f"a label is '{' '.join(CORNERS)} class difficulty'"
Progress = Callable[[Collection], Iterable]


def label_text(path: Path) -> str:
    return decoded(path, path.stat().st_size, path.read_bytes, MAX_LABELS)


def label_files(folder: Path) -> dict[str, Path]:
    """The label files of ``folder`` by image name. Labelling tools leave a ``classes.txt``, which is not one."""
    return {name: path for name, path in files_by_name(folder, {".txt"}).items() if name != "classes"}


def subfolder(root: Path, *names: str) -> Path | None:
    """The first of the folders ``names`` that ``root`` has, in any letter case."""
    folders = {path.name.lower(): path for path in root.iterdir() if path.is_dir()} if root.is_dir() else {}
    return next((folders[name.lower()] for name in names if name.lower() in folders), None)


def _label(line: str) -> tuple[list[float], str, int]:
    words = fields(line)
    if len(words) < 9:
        raise InputError(f"only {len(words)} fields; {_LAYOUT}")
    quad = numbers(words[:8], CORNERS)
    if quad[1] < 1.5 and all(is_number(word) and -0.5 < float(word) < 1.5 for word in words[1:]):
        raise InputError("this looks like YOLO OBB (a class number, then corners from 0 to 1): run mmgauss convert")
    return quad, *_class_and_difficulty(*words[8:])


@lru_cache(4096)
def _class_and_difficulty(*words: str) -> tuple[str, int]:
    """A class may be a number if a difficulty follows, or several words that end in a number: 'Boeing 737'."""
    if is_number(words[0]) and (len(words) != 2 or not words[0].isdigit()):
        raise InputError(f"the number {words[0]} stands where the class should (decimals take a point); {_LAYOUT}")
    difficulty = 0
    if len(words) > 1 and is_number(last := words[-1]) and not (last.isdigit() and float(last) > 9):
        if float(last) not in range(-9, 10):
            raise InputError(f"the difficulty is {last}, not a digit")
        words, difficulty = words[:-1], int(float(last))
    if any(is_number(word) and abs(float(word)) < 3 for word in words[1:]):
        raise InputError(f"more fields follow the difficulty; {_LAYOUT}")
    return " ".join(words), difficulty


def read_rows(
    files: Mapping[str, Path], faults: list[str] | None = None, progress: Progress = iter
) -> tuple[Objects, np.ndarray]:
    """The labels of ``files`` exactly as written, and the line of each. ``faults`` collects errors if it is given."""
    quads, names, difficulties, lines = [], [], [], []
    for path in progress(files.values()):
        try:
            text = label_text(path)
        except InputError as error:
            report(str(error), faults)
            text = ""
        corners = []
        for line, (quad, name, difficulty) in parsed(path, text, _label, faults):
            corners.append(quad)
            names.append(name)
            difficulties.append(difficulty)
            lines.append(line)
        quads.append(np.array(corners).reshape(-1, 8))
    image = np.repeat(np.arange(len(files)), np.array([len(part) for part in quads], dtype=np.int64))
    label, classes = numbered(names)
    objects = Objects(stacked(quads, 8), np.array(difficulties, dtype=np.int64), image, label, tuple(files), classes)
    return objects, np.array(lines, dtype=np.int64)


def read_labels(source: str | Path | Mapping[str, Path], progress: Progress = iter) -> Objects:
    """The labels of a folder, of one file, or of files by image name. Corners that cross are put in order."""
    if not isinstance(source, Mapping):
        source = {path.stem: path} if (path := Path(source)).is_file() else label_files(path)
    objects, _ = read_rows(source, progress=progress)
    objects.quads[:] = untangled(objects.quads)
    return objects


def format_labels(quads: np.ndarray, names: Iterable[str], difficulties: Iterable[int]) -> str:
    """The text of a label file. Corners are written as float32, as MMRotate's splitter writes them."""
    values, index = np.unique(quads.astype(np.float32), return_inverse=True)  # Few differ, and formatting is slow.
    rows = zip(values.astype(str).astype(object)[index.reshape(-1, 8)].tolist(), names, difficulties, strict=True)
    return "".join(f"{' '.join(quad)} {token(name)} {difficulty}\n" for quad, name, difficulty in rows)
