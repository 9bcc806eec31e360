"""8-bit RGB PNG through ISA-L. Splitting is mostly compression, which that does several times as fast as zlib."""

import struct
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

import cv2
import numpy as np
from isal import isal_zlib

_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_RGB = (8, 2, 0, 0, 0)  # The header's last fields: 8 bits, three colours, no interlacing.
_LESS_LEFT, _LESS_ABOVE = 1, 2  # The standard's filters "Sub" and "Up": what is subtracted from each pixel of a row.
_STRIP = 2**18  # Bytes at a time. Larger buffers leave the cache, and cost page faults each time they are made.


def _header(width: int, height: int) -> bytes:
    return struct.pack(">2I5B", width, height, *_RGB)


def _chunk(kind: bytes, body: bytes) -> bytes:
    checksum = isal_zlib.crc32(body, isal_zlib.crc32(kind))
    return b"".join([struct.pack(">I4s", len(body), kind), body, struct.pack(">I", checksum)])


def encode(pixels: np.ndarray) -> Iterator[bytes]:
    """The file of (H, W, 3) BGR bytes, in pieces."""
    height, width, _ = pixels.shape
    yield _SIGNATURE + _chunk(b"IHDR", _header(width, height))
    step, stream = max(1, _STRIP // (3 * width)), isal_zlib.compressobj(1)
    rgb = np.zeros((1 + step, width, 3), np.uint8)  # The row above a strip, then the strip.
    rows, lines = np.full((step, 1 + 3 * width), _LESS_ABOVE, np.uint8), rgb.reshape(1 + step, -1)
    for top in range(0, height, step):
        count = min(step, height - top)
        cv2.cvtColor(pixels[top : top + count], cv2.COLOR_BGR2RGB, rgb[1 : 1 + count])
        np.subtract(lines[1:], lines[:-1], out=rows[:, 1:])
        rgb[0] = rgb[-1]
        yield _chunk(b"IDAT", stream.compress(rows[:count].data))
    yield _chunk(b"IDAT", stream.flush()) + _chunk(b"IEND", b"")


def _inflated(file: BinaryIO) -> Iterator[bytes]:
    """The filtered rows, from the chunks that follow the header, in pieces of bounded size."""
    stream, held, kind = isal_zlib.decompressobj(), b"", b""
    while kind != b"IEND":
        size, kind = struct.unpack(">I4s", file.read(8))
        if kind == b"eXIf" or size > 2**20:
            raise ValueError("OpenCV writes no such chunk")
        body = file.read(size + 4)[:size]
        held += body if kind == b"IDAT" else b""
        if len(held) > _STRIP // 4 or kind == b"IEND":
            while not stream.eof and (piece := stream.decompress(held, _STRIP)):
                held = stream.unconsumed_tail
                yield piece
            held = b""
    if not stream.eof:
        raise ValueError("the pixels are cut short")


def decode(path: Path, width: int, height: int) -> np.ndarray | None:
    """The BGR bytes of a file as OpenCV writes it, every row filtered by "Sub"; None for any other."""
    stride, done, rest = 1 + 3 * width, 0, b""
    with path.open("rb") as file, suppress(ValueError, struct.error, isal_zlib.error):  # type: ignore[arg-type]
        if file.read(33)[12:29] != b"IHDR" + _header(width, height):
            return None
        pixels = np.empty((height, width, 3), np.uint8)
        for piece in _inflated(file):
            if count := len(rest := rest + piece) // stride:
                rows = np.frombuffer(rest, np.uint8, count * stride).reshape(count, stride)
                if done + count > height or (rows[:, 0] != _LESS_LEFT).any():
                    return None
                rgb = np.add.accumulate(rows[:, 1:].reshape(count, width, 3), 1, np.uint8)
                cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR, pixels[done : done + count])
                done, rest = done + count, rest[count * stride :]
        return pixels if done == height else None
    return None
