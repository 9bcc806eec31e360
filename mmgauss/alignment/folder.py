"""Finding the images and clouds that belong together in a folder."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from mmgauss.alignment import clouds
from mmgauss.alignment.calibration import Calibration
from mmgauss.alignment.view import View
from mmgauss.errors import InputError

IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".webp", ".pgm", ".ppm")
# What `mmgauss align` draws beside its result, which may lie among the data.
FIGURE_SUFFIXES = (".before.png", ".after.png", ".cost.png")
CLOUD_FOLDERS = ("velodyne", "clouds", "lidar", "points", "")


@dataclass
class Frame:
    """A cloud's file, and the image that each camera took with it."""

    cloud: Path
    images: dict[str, Path]


def find_frames(folder: str | Path, calibration: Calibration) -> tuple[list[Frame], list[Path]]:
    """The frames in the order of their names, and the files that have no partner of the same name."""
    folder = Path(folder)
    scans = _first_filled(folder, CLOUD_FOLDERS, clouds.SUFFIXES)
    if not scans:
        raise InputError(f"{folder} has no .bin, .ply or .pcd file, in itself or in {'/, '.join(CLOUD_FOLDERS)[:-2]}")
    pictures = {name: _first_filled(folder, (name, f"images/{name}"), IMAGE_SUFFIXES) for name in calibration.cameras}
    if not any(pictures.values()) and (len(pictures) == 1 or (calibration.kitti and "image_2" in pictures)):
        only = "image_2" if len(pictures) > 1 else next(iter(pictures))
        pictures = {only: _first_filled(folder, ("images", "image_2", ""), IMAGE_SUFFIXES)}
    # KITTI's files list all four cameras, whichever were downloaded.
    idle = [name for name, files in pictures.items() if not files]
    if idle and (len(idle) == len(pictures) or not calibration.kitti):
        raise InputError(f"{folder} has no images of the camera {idle[0]!r}: put them in {idle[0]}/ or images/")
    if all(len(files) <= 1 for files in (scans, *pictures.values())):  # nothing can be mixed up
        pictures = {name: dict(zip(scans, files.values(), strict=False)) for name, files in pictures.items()}
    frames = [
        Frame(cloud, images)
        for stem, cloud in scans.items()
        if (images := {name: files[stem] for name, files in pictures.items() if stem in files})
    ]
    if not frames:
        raise InputError(f"no image in {folder} has the name of a cloud, as 0001.png has that of 0001.pcd")
    paired = {path for frame in frames for path in (frame.cloud, *frame.images.values())}
    return frames, [path for files in (scans, *pictures.values()) for path in files.values() if path not in paired]


def read_frame(frame: Frame, calibration: Calibration, field: str | None = None, colour: bool = False) -> list[View]:
    """A view for each of the frame's images. Unless ``colour``, both sides are turned to grey."""
    points, values = clouds.read_cloud(frame.cloud, field)
    if not colour and values.shape[1:] == (3,):
        values = values @ clouds.LUMA
    views = []
    for name, path in frame.images.items():
        image = _read_image(path, colour)
        size = image.shape[1], image.shape[0]
        if (stated := calibration.sizes.get(name, size)) != size:
            raise InputError(f"{path} is {size[0]} × {size[1]}, but its calibration is for {stated[0]} × {stated[1]}")
        views.append(
            View(calibration.cameras[name], image, points, values, f"{path.parent.name}/{path.name}").reduced()
        )
    return views


def evenly(count: int, most: int) -> list[int]:
    """The indices of at most ``most`` of ``count`` things, evenly spread."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(int).tolist()


def _read_image(path: Path, colour: bool) -> np.ndarray:
    content = np.fromfile(path, np.uint8)
    try:
        image = cv2.imdecode(content, cv2.IMREAD_ANYDEPTH | cv2.IMREAD_ANYCOLOR)
    except cv2.error:
        image = None
    if image is None:
        raise InputError(f"{path} cannot be read as an image")
    if image.ndim == 2:
        return image
    return image[..., 2::-1] if colour else image[..., 2::-1] @ clouds.LUMA


def _first_filled(root: Path, folders: Sequence[str], suffixes: Sequence[str]) -> dict[str, Path]:
    """The files by stem of the first of ``folders`` that has any with these suffixes. Letter case does not matter."""
    present = {path.relative_to(root).as_posix().lower(): path for path in root.iterdir() if path.is_dir()}
    if "images" in present:
        present |= {f"images/{path.name.lower()}": path for path in present["images"].iterdir() if path.is_dir()}
    present[""] = root
    files: dict[str, Path] = {}
    for folder in (present[name.lower()] for name in folders if name.lower() in present):
        for path in sorted(folder.iterdir()):
            suffix = next((suffix for suffix in suffixes if path.name.lower().endswith(suffix)), None)
            wanted = suffix and not path.name.startswith(".") and not path.name.endswith(FIGURE_SUFFIXES)
            if wanted and (twin := files.setdefault(path.name[: -len(suffix or "")].lower(), path)) != path:
                raise InputError(f"{twin} and {path.name} are the same frame: keep one of them")
        if files:
            break
    return files
