"""Finding, checking, reading and writing images."""

import mmap
import struct
from collections.abc import Collection, Iterable
from contextlib import suppress
from importlib import import_module
from pathlib import Path

import cv2
import numpy as np
from PIL import ExifTags, ImageFile

from mmgauss.errors import InputError
from mmgauss.files import atomic
from mmgauss.scenes import png
from mmgauss.scenes.text import files_by_name, some

TIFF_SUFFIXES = (".tif", ".tiff")
SUFFIXES = {".png", ".jpg", ".jpeg", *TIFF_SUFFIXES, ".bmp", ".webp"}
MAX_PIXELS = 2**30  # OpenCV decodes no more.
MAX_SIDE = 1_000_000  # Nor does libpng.
_APPLIED_ALPHA, _PLAIN_ALPHA = 1, 2  # The TIFF standard's "associated" and "unassociated" kinds of extra sample.
_CURE = "make an 8-bit copy with the bands and the range you want, e.g. gdal_translate -ot Byte -scale -b 1 -b 2 -b 3"


def image_files(folder: Path) -> dict[str, Path]:
    if not (files := files_by_name(folder, SUFFIXES)):
        raise InputError(f"{folder} holds no images ({', '.join(sorted(SUFFIXES))})")
    return files


def images_among(sources: Iterable[Path]) -> dict[str, Path]:
    """Image files, and those in folders, by name."""
    found: dict[str, Path] = {}
    for source in sources:
        if not source.exists():
            raise InputError(f"{source} does not exist")
        for name, path in (image_files(source) if source.is_dir() else {source.stem: source}).items():
            if found.setdefault(name, path) != path:
                raise InputError(f"{found[name]} and {path} have the same name: rename one")
    return found


def strays(images: Collection[str], labels: Collection[str]) -> list[str]:
    """Messages on the images that have no label file, and the label files that have no image."""
    kinds = {"images without a label file": (images, labels), "label files without an image": (labels, images)}
    alone = {kind: sorted(set(these) - set(those)) for kind, (these, those) in kinds.items()}
    return [f"{kind} ({len(names)}): {some(names)}" for kind, names in alone.items() if names]


def _header(path: Path) -> ImageFile.ImageFile:
    # Image.open would refuse large scenes, unless its limit were lifted for the whole process.
    for kind in ("Png", "Jpeg", "Tiff", "Bmp", "WebP"):
        try:
            return getattr(import_module(f"PIL.{kind}ImagePlugin"), f"{kind}ImageFile")(path)
        except (SyntaxError, ValueError, OSError) as error:
            if getattr(error, "errno", None):
                raise
    raise InputError(f"{path} is damaged, or is no grey or RGB image; if it has more bands or bits, {_CURE}")


def _refuse_more_than_colour(image: ImageFile.ImageFile, path: Path) -> None:
    tags = getattr(image, "tag_v2", {})
    deep = image.format == "PNG" and any(";16" in str(tile[3]) for tile in image.tile)
    if deep or np.max(tags.get(ExifTags.Base.BitsPerSample, 8)) > 8:
        raise InputError(f"{path} has more than 8 bits a band: {_CURE}")
    # An extra sample of kind 0 is data, such as near infrared; the other kinds are transparency.
    extra, bands = tags.get(ExifTags.Base.ExtraSamples, ()), tags.get(ExifTags.Base.SamplesPerPixel, 1)
    if 0 in extra or bands > len(image.getbands()):
        raise InputError(f"{path} has bands besides grey or red, green and blue: {_CURE}")


def check_bands(path: Path) -> None:
    """Refuse an image whose header tells of more than 8-bit colour. Any other fault is left to its decoder."""
    try:
        image = _header(path)
    except InputError:
        if path.suffix.lower() in TIFF_SUFFIXES:  # Pillow opens few of the layouts that deep TIFFs have.
            raise
        return
    with image:
        _refuse_more_than_colour(image, path)


def image_size(path: Path) -> tuple[int, int]:
    """(width, height), from the header alone. Refuses what `read_image` could not read without loss."""
    with _header(path) as image:
        width, height = image.size
        _refuse_more_than_colour(image, path)
        with suppress(SyntaxError, struct.error):  # OpenCV, too, passes over broken EXIF data.
            if "exif" in image.info and image.getexif().get(ExifTags.Base.Orientation) in (5, 6, 7, 8):
                width, height = height, width
    if width * height > MAX_PIXELS or max(width, height) > MAX_SIDE:
        limit = f"{MAX_PIXELS:,} pixels (32,768 × 32,768), and {MAX_SIDE:,} a side"
        raise InputError(f"{path} is {width:,} × {height:,}; the limit is {limit}")
    return width, height


def fades(path: Path) -> bool:
    """Whether OpenCV would multiply the colours by a fourth band, as it does in a TIFF that marks it as plain alpha.

    Writers mark any fourth band so by default, near infrared included.
    """
    with path.open("rb") as file:
        if file.read(2) not in (b"II", b"MM"):
            return False
    with _header(path) as image:
        return image.mode == "RGBA" and getattr(image, "tag_v2", {}).get(ExifTags.Base.ExtraSamples) == (_PLAIN_ALPHA,)


def _unfaded(path: Path) -> np.ndarray:
    """The bytes of such a TIFF, in memory only, saying that its colours are multiplied already and so must stay."""
    with _header(path) as image, path.open("rb") as file:
        data = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY)
        directory = image.tag_v2.offset  # type: ignore[attr-defined]
    # An entry of the directory is the tag, the type (3 is 16 bits), the count (64 bits in a BigTIFF) and the value.
    layout = ("<" if data[:2] == b"II" else ">") + ("HHQH" if b"+" in data[2:4] else "HHIH")
    plain, applied = (struct.pack(layout, ExifTags.Base.ExtraSamples, 3, 1, k) for k in (_PLAIN_ALPHA, _APPLIED_ALPHA))
    if (start := data.find(plain, directory)) < 0 or len(data) >= 2**31:  # OpenCV decodes at most 2 GB.
        raise InputError(f"{path} has a fourth band that would darken the others: {_CURE}")
    data[start : start + len(plain)] = applied
    return np.frombuffer(data, np.uint8)


def read_image(path: Path) -> np.ndarray:
    """(H, W, 3) BGR bytes: grey is repeated, alpha dropped, and a photo turned upright."""
    size = image_size(path)
    if (pixels := png.decode(path, *size)) is not None:
        return pixels
    if fades(path):
        pixels = cv2.imdecode(_unfaded(path), cv2.IMREAD_COLOR)
    elif path.suffix.lower() == ".png" or path.stat().st_size > 2**28:
        # From a file, OpenCV needs half the memory, but pads a truncated JPEG with grey and cannot turn a TIFF.
        pixels = cv2.imread(str(path))
    else:
        pixels = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_COLOR)
    if pixels is None or pixels.shape[1::-1] != size:
        raise InputError(f"{path} is damaged: its pixels cannot be decoded")
    return pixels


def write_image(path: str | Path, pixels: np.ndarray) -> None:
    """Write (H, W, 3) BGR bytes atomically, in the format that the suffix names."""
    with atomic(path) as draft, draft.open("wb") as file:
        suffix = draft.suffix.lower()
        file.writelines(png.encode(pixels) if suffix == ".png" else [cv2.imencode(suffix, pixels)[1].tobytes()])
