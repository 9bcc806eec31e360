"""Reading point clouds: KITTI's and nuScenes' ``.bin``, PLY and PCD."""

import struct
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import BinaryIO

import lzf
import numpy as np

from mmgauss.errors import InputError, unknown

SUFFIXES = (".pcd.bin", ".bin", ".ply", ".pcd")
MOST_BYTES = 2 << 30
LUMA = np.array([0.299, 0.587, 0.114], np.float32)
_INTENSITIES = ("intensity", "scalar_intensity", "reflectance", "scalar_reflectance", "reflectivity", "remission", "i")
_PLY_TYPES = dict(char="i1", uchar="u1", short="i2", ushort="u2", int="i4", uint="u4", float="f4", double="f8")
_PLY_ORDERS = {"ascii": "=", "binary_little_endian": "<", "binary_big_endian": ">"}

Fields = dict[str, np.ndarray]


def read_cloud(path: str | Path, field: str | None = None) -> tuple[np.ndarray, np.ndarray]:
    """The points ``(N, 3)`` and their values: ``(N,)`` intensities, or ``(N, 3)`` for the field ``'rgb'``.

    By default the values are the first of the usual intensity fields, or else the colour, that is not constant.
    """
    path = Path(path)
    reader = {".bin": _read_bin, ".ply": _read_ply, ".pcd": _read_pcd}.get(path.suffix.lower())
    try:
        if reader is None:
            raise InputError("a cloud must be a .bin, .ply or .pcd file")
        if path.stat().st_size > MOST_BYTES:
            raise InputError(f"it is larger than {MOST_BYTES >> 30} GiB: crop or thin the cloud")
        with path.open("rb") as file:
            fields = reader(file)
        if not {"x", "y", "z"} <= set(fields):
            raise InputError(f"it needs the fields x, y and z, and has {', '.join(fields) or 'none'}")
        return np.stack([fields.pop(axis) for axis in "xyz"], 1), _values(_with_colour(fields), field)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except (ValueError, TypeError, LookupError, ArithmeticError, struct.error) as error:
        raise InputError(f"{path} is not a valid {path.suffix[1:].upper()} file: {error}") from None


def _values(fields: Fields, field: str | None) -> np.ndarray:
    if field is not None:
        if field.lower() not in fields:
            raise unknown("field", field, fields) if fields else InputError("its points have only x, y and z")
        return fields[field.lower()]
    present = [fields[name] for name in (*_INTENSITIES, "rgb") if name in fields]
    if not present:
        others = f": choose one of {', '.join(fields)} with --field" if fields else ""
        raise InputError(f"its points have neither intensity nor colour{others}")
    varied = (values for values in present if values.size and (np.fmin.reduce(values) < np.fmax.reduce(values)).any())
    return next(varied, present[0])


def _with_colour(fields: Fields) -> Fields:
    for names in (("red", "green", "blue"), ("diffuse_red", "diffuse_green", "diffuse_blue"), ("r", "g", "b")):
        if all(name in fields for name in names):
            return fields | {"rgb": np.stack([fields[name] for name in names], 1)}
    packed = fields.get("rgb", fields.get("rgba"))
    if packed is not None and packed.ndim == 1 and packed.itemsize == 4:
        # PCL packs the bytes blue, green, red and alpha into one number.
        little = packed.astype(packed.dtype.newbyteorder("<"))
        return fields | {"rgb": little.view(np.uint8).reshape(-1, 4)[:, 2::-1]}
    return fields


def _read_bin(file: BinaryIO) -> Fields:
    columns = 5 if file.name.lower().endswith(".pcd.bin") else 4
    content = file.read()
    if len(content) % (4 * columns):
        raise InputError(f"its {len(content)} bytes are not rows of {columns} float32 numbers (x, y, z, intensity)")
    return dict(zip(("x", "y", "z", "intensity"), np.frombuffer(content, "<f4").reshape(-1, columns).T, strict=False))


def _read_ply(file: BinaryIO) -> Fields:
    header = list(_header(file, "end_header"))
    formats = [words[1] for _, words in header if words[0] == "format"]
    if header[0][1] != ["ply"] or len(formats) != 1 or formats[0] not in _PLY_ORDERS:
        raise InputError(f"it must start with 'ply' and give one format of {', '.join(_PLY_ORDERS)}")
    elements: list[tuple[str, int, list[list[str]]]] = []
    for _, words in header:
        if words[0] == "element":
            elements.append((words[1], int(words[2]), []))
        elif words[0] == "property":
            elements[-1][2].append(words[1:])
    lines = enumerate(file, header[-1][0] + 1) if formats[0] == "ascii" else None
    for name, count, properties in elements:
        if any(words[0] == "list" for words in properties):
            raise InputError(f"its element {name!r} has a list property, which is read only after the vertices")
        layout = [(" ".join(label), _PLY_TYPES.get(kind, kind)) for kind, *label in properties]
        rows = _rows(file, lines, np.dtype(layout).newbyteorder(_PLY_ORDERS[formats[0]]), count)  # type: ignore
        if name == "vertex":
            return rows
    raise InputError("it has no element 'vertex'")


def _read_pcd(file: BinaryIO) -> Fields:
    entries = list(_header(file, "data"))
    header = {words[0]: words[1:] for _, words in entries}
    if missing := [key.upper() for key in ("fields", "size", "type", "points", "data") if not header.get(key)]:
        raise InputError(f"its header lacks {', '.join(missing)}")
    repeats = header.get("count", ["1"] * len(header["fields"]))
    if len({len(repeats), *(len(header[key]) for key in ("fields", "size", "type"))}) > 1:
        raise InputError("its FIELDS, SIZE, TYPE and COUNT differ in length")
    columns = enumerate(zip(header["fields"], header["type"], header["size"], map(int, repeats), strict=True))
    layout = np.dtype(
        [
            (f"_{place}" if name == "_" else name, f"<{kind}{size}", () if repeat == 1 else (repeat,))
            for place, (name, kind, size, repeat) in columns
        ]
    )
    count, encoding = int(header["points"][0]), header["data"][0]
    if encoding in ("ascii", "binary"):
        lines = enumerate(file, entries[-1][0] + 1) if encoding == "ascii" else None
        rows = _rows(file, lines, layout, count)
        if extra := next((number for number, line in lines or () if line.strip()), None):
            raise InputError(f"line {extra} lies beyond the {count} points that its header names")
        return rows
    if encoding != "binary_compressed":
        raise unknown("DATA", encoding, ("ascii", "binary", "binary_compressed"))
    packed, size = struct.unpack("<II", file.read(8))
    content = lzf.decompress(file.read()[:packed], size) if 0 < size <= MOST_BYTES else b""
    if content is None or len(content) != count * layout.itemsize:
        raise InputError(f"its compressed data does not hold the {count} points that its header names")
    # The compressed form stores one field after another.
    return {
        name: np.frombuffer(content, kind, count, at * count) for name, (kind, at, *_) in (layout.fields or {}).items()
    }


def _header(file: BinaryIO, last: str) -> Iterator[tuple[int, list[str]]]:
    """The numbers and lower-case words of the lines up to the one that starts with ``last``."""
    for number, line in enumerate(islice(file, 10_000), 1):
        if words := line.decode("utf-8-sig", "replace").lower().split():
            yield number, words
            if words[0] == last:
                return
    raise InputError(f"its header does not end with a line {last!r}")


def _rows(file: BinaryIO, lines: Iterator[tuple[int, bytes]] | None, layout: np.dtype, count: int) -> Fields:
    """``count`` records from the numbered ``lines`` of a text file, or else from the bytes of ``file``."""
    number = 0

    def text(lines: Iterator[tuple[int, bytes]]) -> Iterator[bytes]:
        nonlocal number
        for number, line in lines:  # noqa: B007
            if line.strip():
                yield line

    if not 0 <= count * layout.itemsize <= MOST_BYTES:
        raise InputError(f"its header names {count} points, and at most {MOST_BYTES >> 30} GiB of them are read")
    if lines is None or not count:
        content = file.read(count * layout.itemsize)
        rows = np.frombuffer(content, layout, len(content) // layout.itemsize)
    else:
        try:
            rows = np.loadtxt(islice(text(lines), count), layout, ndmin=1)
        except ValueError as error:
            cause = str(error).partition(" at row")[0]
            raise InputError(f"line {number} does not fit the fields {' '.join(layout.names or ())}: {cause}") from None
    if len(rows) != count:
        raise InputError(f"it ends after {len(rows)} of the {count} points that its header names")
    return {name: rows[name] for name in layout.names or ()}
