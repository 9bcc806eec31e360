"""Having a data set's pipeline see the pixels that ``split`` and ``predict`` see."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from mmcv.transforms import LoadImageFromFile
from mmengine.dataset import Compose

from mmgauss.errors import InputError
from mmgauss.scenes.images import SUFFIXES, fades, image_size


def _loader(pipeline: Compose) -> LoadImageFromFile | None:
    return next((step for step in pipeline.transforms if isinstance(step, LoadImageFromFile)), None)


def check_images(pipeline: Compose, paths: Iterable[str]) -> None:
    """Refuse images of which ``pipeline`` would drop bits or bands. One that loads them unchanged drops none."""
    if (loader := _loader(pipeline)) and loader.color_type != "unchanged":
        for path in map(Path, paths):
            if path.suffix.lower() in SUFFIXES:
                image_size(path)


def keep_colours(pipeline: Compose, paths: Iterable[str]) -> None:
    """Have ``pipeline`` decode by Pillow if OpenCV would darken one of the images by its fourth band."""
    loader = _loader(pipeline)
    tiffs = (Path(path) for path in paths if path.lower().endswith((".tif", ".tiff")))
    with suppress(InputError, OSError):  # What cannot be read is for the loader to report.
        if loader and loader.imdecode_backend == "cv2" and any(map(fades, tiffs)):
            loader.imdecode_backend = "pillow"
