"""Finding, checking, reading and writing images."""

import struct
from collections.abc import Collection
from pathlib import Path

import cv2
import numpy as np
from isal import isal_zlib
from PIL import BmpImagePlugin, ExifTags, Image, JpegImagePlugin, PngImagePlugin, TiffImagePlugin, WebPImagePlugin

from mmgauss.errors import InputError
from mmgauss.files import atomic
from mmgauss.scenes.text import files_by_name, some

SUFFIXES = {".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".webp"}
MAX_PIXELS = 2**30  # OpenCV decodes no more.
MAX_SIDE = 1_000_000  # Nor does libpng.
# Image.open would refuse large scenes, unless its limit were lifted for the whole process.
_FORMATS = (
    PngImagePlugin.PngImageFile,
    JpegImagePlugin.JpegImageFile,
    TiffImagePlugin.TiffImageFile,
    BmpImagePlugin.BmpImageFile,
    WebPImagePlugin.WebPImageFile,
)
_CURE = "make an 8-bit copy with the bands and the range you want, e.g. gdal_translate -ot Byte -scale -b 1 -b 2 -b 3"


def image_files(folder: Path) -> dict[str, Path]:
    if not (files := files_by_name(folder, SUFFIXES)):
        raise InputError(f"{folder} holds no images ({', '.join(sorted(SUFFIXES))})")
    return files


def strays(images: Collection[str], labels: Collection[str]) -> list[str]:
    """Messages on the images that have no label file, and the label files that have no image."""
    kinds = {"images without a label file": (images, labels), "label files without an image": (labels, images)}
    alone = {kind: sorted(set(these) - set(those)) for kind, (these, those) in kinds.items()}
    return [f"{kind} ({len(names)}): {some(names)}" for kind, names in alone.items() if names]


def _header(path: Path) -> Image.Image:
    for kind in _FORMATS:
        try:
            return kind(path)
        except (SyntaxError, ValueError, OSError) as error:
            if getattr(error, "errno", None):
                raise
    raise InputError(f"{path} is damaged, or is no grey or RGB image; if it has more bands or bits, {_CURE}")


def image_size(path: Path) -> tuple[int, int]:
    """(width, height), from the header alone. Refuses what `read_image` could not read without loss."""
    with _header(path) as image:
        width, height = image.size
        tags = getattr(image, "tag_v2", {})
        deep = image.format == "PNG" and any(";16" in str(tile[3]) for tile in image.tile)
        if deep or np.max(tags.get(TiffImagePlugin.BITSPERSAMPLE, 8)) > 8:
            raise InputError(f"{path} has more than 8 bits a band: {_CURE}")
        # An extra sample of kind 0 is data, such as near infrared; the other kinds are transparency.
        extra, bands = tags.get(TiffImagePlugin.EXTRASAMPLES, ()), tags.get(TiffImagePlugin.SAMPLESPERPIXEL, 1)
        if 0 in extra or bands > len(image.getbands()):
            raise InputError(f"{path} has bands besides grey or red, green and blue: {_CURE}")
        if "exif" in image.info and image.getexif().get(ExifTags.Base.Orientation) in (5, 6, 7, 8):
            width, height = height, width
    if width * height > MAX_PIXELS or max(width, height) > MAX_SIDE:
        limit = f"{MAX_PIXELS:,} pixels (32,768 × 32,768), and {MAX_SIDE:,} a side"
        raise InputError(f"{path} is {width:,} × {height:,}; the limit is {limit}")
    return width, height


def read_image(path: Path) -> np.ndarray:
    """(H, W, 3) BGR bytes, as MMDetection loads them: grey is repeated, alpha dropped, and a photo turned upright."""
    size = image_size(path)
    # Only from memory does OpenCV notice a truncated JPEG, but a huge file should not be held beside its pixels.
    whole = path.stat().st_size < 2**28
    pixels = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_COLOR) if whole else cv2.imread(str(path))
    if pixels is None or pixels.shape[1::-1] != size:
        raise InputError(f"{path} is damaged: its pixels cannot be decoded")
    return pixels


def _png(pixels: np.ndarray) -> bytes:
    """Compression is most of the cost of splitting, and ISA-L does it several times as fast as OpenCV's zlib."""
    height, width, _ = pixels.shape
    rgb = cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB).reshape(height, -1)
    rows = np.empty((height, 1 + 3 * width), np.uint8)
    rows[:, 0], rows[0, 1:] = 2, rgb[0]  # Filter 2 of the PNG standard: each row less the one above.
    np.subtract(rgb[1:], rgb[:-1], out=rows[1:, 1:])
    header = struct.pack(">2I5B", width, height, 8, 2, 0, 0, 0)
    parts = [b"\x89PNG\r\n\x1a\n"]
    for kind, body in ((b"IHDR", header), (b"IDAT", isal_zlib.compress(rows.data, 1)), (b"IEND", b"")):
        checksum = isal_zlib.crc32(body, isal_zlib.crc32(kind))
        parts += [struct.pack(">I", len(body)), kind, body, struct.pack(">I", checksum)]
    return b"".join(parts)


def write_image(path: str | Path, pixels: np.ndarray) -> None:
    """Write (H, W, 3) BGR bytes atomically, in the format that the suffix names."""
    with atomic(path) as draft:
        draft.write_bytes(_png(pixels) if draft.suffix == ".png" else cv2.imencode(draft.suffix, pixels)[1].tobytes())
