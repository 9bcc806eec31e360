"""What all line-based formats share: finding files, limits, separators, titles and numbers."""

import math
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from pathlib import Path
from typing import TypeVar

from mmgauss.errors import InputError

Row = TypeVar("Row")
MAX_COORDINATE = 1e7
CORNERS = ("x1", "y1", "x2", "y2", "x3", "y3", "x4", "y4")
_CORNER = re.compile(r"\b[xy][1-4]\b")
_BYTES_PER_LINE = 256
_SEPARATORS = str.maketrans(',;|"', "    ")
_HEADER = re.compile(r"\W*(imagesource|gsd|acquisition|x_?1\b|.*\bx_?1\W+y_?1\b)", re.IGNORECASE)


def files_by_name(folder: Path, suffixes: Collection[str]) -> dict[str, Path]:
    """The visible files of ``folder`` with one of ``suffixes``, in any letter case, by their names without it."""
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder")
    found: dict[str, Path] = {}
    for path in sorted(folder.iterdir(), key=str):
        if path.suffix.lower() in suffixes and not path.name.startswith("."):
            if path.stem in found:
                raise InputError(f"{found[path.stem]} and {path.name} have the same name: rename or remove one")
            found[path.stem] = path
    return found


def some(names: Collection[object], most: int = 5) -> str:
    """The first few of ``names``, for a message."""
    return ", ".join(map(str, list(names)[:most])) + (f" and {len(names) - most} more" if len(names) > most else "")


def decoded(where: object, size: int, read: Callable[[], bytes], limit: int) -> str:
    """The text of a file of ``size`` bytes, unless it has more than ``limit`` lines."""
    if size > limit * _BYTES_PER_LINE or (data := read()).count(b"\n") > limit + 10:
        raise InputError(f"{where}: too large; the limit is {limit:,} boxes in a file")
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(f"{where}:{line}: not UTF-8 text; save the file as UTF-8") from None


def fields(line: str) -> list[str]:
    return line.translate(_SEPARATORS).split()


def is_number(field: str) -> bool:
    try:
        float(field)
    except ValueError:
        return False
    return True


def numbers(texts: Sequence[str], names: Sequence[str]) -> list[float]:
    """The values of some fields. An error says which of ``names`` is wrong."""
    try:
        values = list(map(float, texts))
    except ValueError:
        name, text = next((name, text) for name, text in zip(names, texts, strict=True) if not is_number(text))
        raise InputError(f"{name} is {text[:40]!r}, not a number") from None
    if not math.hypot(*values) <= MAX_COORDINATE:
        for name, text, value in zip(names, texts, values, strict=True):
            if not abs(value) <= MAX_COORDINATE:
                cause = f"beyond ±{MAX_COORDINATE:,.0f}" if math.isfinite(value) else "not a finite number"
                raise InputError(f"{name} is {text[:40]}, {cause}")
    return values


def parsed(
    where: object, text: str, parse: Callable[[str], Row], faults: list[str] | None = None
) -> Iterator[tuple[int, Row]]:
    """The number and the parsed form of each line, but for blank lines, comments, and titles above the first row.

    A line that ``parse`` refuses raises an error with file and line, or adds it to ``faults`` if those are given.
    """
    started, title = False, 0
    for number, line in enumerate(text.splitlines(), 1):
        if line.lstrip().startswith("# "):  # Without the space, it may begin an image's name.
            continue
        try:
            yield number, parse(line)
        except InputError as error:
            words = fields(line)
            count = sum(map(is_number, words))
            if (named := _CORNER.findall(line.lower())) != list(CORNERS) and sorted(named) == sorted(CORNERS):
                report(f"{where}:{number}: the corners must come in the order {' '.join(CORNERS)}", faults)
            if not words or words[0].startswith("#") or (count < 4 and _HEADER.match(line)):
                continue
            if not started and count < 4 and not any(map(is_number, words[:1])) and not _is_cut_short(words):
                title = title or number
                continue
            report(f"{where}:{number}: {error}", faults)
        started = True
    if title and not started:
        report(f"{where}:{title}: text, but no box in the whole file; a file without boxes should be empty", faults)


def _is_cut_short(words: list[str]) -> bool:
    """A name with nothing but numbers after it is the start of a detection rather than a title."""
    return len(words) > 1 and all(map(is_number, words[1:])) and any("." in word for word in words[1:])


def report(fault: str, faults: list[str] | None) -> None:
    if faults is None:
        raise InputError(fault) from None
    faults.append(fault)
