"""Having a data set's pipeline see the pixels that ``split`` and ``predict`` see."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from mmcv.transforms import LoadImageFromFile
from mmengine.dataset import Compose

from mmgauss.errors import InputError
from mmgauss.scenes.images import TIFF_SUFFIXES, check_bands, fades


def _loader(pipeline: Compose) -> LoadImageFromFile | None:
    return next((step for step in pipeline.transforms if isinstance(step, LoadImageFromFile)), None)


def check_images(pipeline: Compose, paths: Iterable[str]) -> None:
    """Refuse images of which the stock loader would drop bits or bands. A subclass, or a flag by number, may not."""
    loader = _loader(pipeline)
    if loader is None or type(loader) is not LoadImageFromFile or not isinstance(loader.color_type, str):
        return
    if loader.imdecode_backend != "tifffile" and (loader.imdecode_backend, loader.color_type) != ("cv2", "unchanged"):
        for path in paths:
            check_bands(Path(path))


def keep_colours(pipeline: Compose, paths: Iterable[str]) -> None:
    """Have ``pipeline`` decode by Pillow if OpenCV would darken one of the images by its fourth band."""
    loader = _loader(pipeline)
    tiffs = (Path(path) for path in paths if path.lower().endswith(TIFF_SUFFIXES))
    with suppress(InputError, OSError):  # What cannot be read is for the loader to report.
        if loader and loader.imdecode_backend == "cv2" and any(map(fades, tiffs)):
            loader.imdecode_backend = "pillow"
