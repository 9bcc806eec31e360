"""Reading the cameras and the starting pose, from KITTI's text files or from YAML."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from mmgauss.alignment.camera import Camera
from mmgauss.alignment.pose import numbers, rigid
from mmgauss.errors import InputError, unknown

_MOST_BYTES = 1 << 20
# As the object, tracking and odometry benchmarks spell them.
_KITTI_NAMES = {"tr_velo_to_cam": "Tr_velo_to_cam", "tr_velo_cam": "Tr_velo_to_cam", "tr": "Tr"}
_KITTI_NAMES |= {"r0_rect": "R0_rect", "r_rect": "R0_rect"} | {f"p{number}": f"P{number}" for number in range(4)}
_MODELS = dict.fromkeys(("pinhole", "plumb_bob", "rational_polynomial", "radtan"), "pinhole")
_MODELS |= dict.fromkeys(("fisheye", "equidistant"), "fisheye")
_CAMERA_KEYS = ("camera_matrix", "distortion_coefficients", "distortion_model", "rig_to_camera")
_SIZE_KEYS = ("image_width", "image_height")
# ROS writes these too. They describe the rectified image, and the images are taken as they come from the camera.
_UNUSED_KEYS = ("camera_name", "rectification_matrix", "projection_matrix")


@dataclass
class Calibration:
    """The cameras by name, the starting ``lidar_to_camera``, and the images' (width, height) where they are stated."""

    cameras: dict[str, Camera]
    start: np.ndarray
    sizes: dict[str, tuple[int, ...]] = field(default_factory=dict)
    kitti: bool = False


def read_calibration(path: str | Path) -> Calibration:
    """Read a ``.yaml``, ``.yml`` or ``.json`` file as YAML, and any other as KITTI's."""
    path = Path(path)
    if not path.is_file():
        raise InputError(f"there is no calibration file {path}: name a KITTI or YAML one with --calib")
    try:
        if path.stat().st_size > _MOST_BYTES:
            raise InputError("it is larger than 1 MiB, so it is no calibration file")
        text = path.read_text(encoding="utf-8-sig")
        if path.suffix.lower() == ".json":  # JSON may be indented with tabs, which YAML forbids
            text = text.expandtabs()
        return _from_yaml(text) if path.suffix.lower() in (".yaml", ".yml", ".json") else _from_kitti(text)
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text: save it as UTF-8") from None
    except (InputError, yaml.YAMLError) as error:
        raise InputError(f"{path}: {' '.join(str(error).split())}") from None


def _from_kitti(text: str) -> Calibration:
    entries: dict[str, np.ndarray] = {}
    for number, line in enumerate(text.splitlines(), 1):
        words = re.findall(r"[^\s:=,;]+", line.partition("#")[0])
        if words and (name := _KITTI_NAMES.get(words[0].lower())):
            values, size = numbers(words[1:], f"line {number}: {name}"), 9 if name == "R0_rect" else 12
            if values.size != size:
                raise InputError(f"line {number}: {name} needs {size} numbers with decimal points, got {values.size}")
            if not np.array_equal(entries.setdefault(name, values.reshape(3, -1)).ravel(), values):
                raise InputError(f"line {number}: {name} is given twice, with different numbers")
    if "Tr" in entries:  # the odometry benchmark's, which includes the rectification
        entries = {"Tr_velo_to_cam": entries["Tr"], "R0_rect": np.eye(3)} | entries
    if missing := [name for name in ("Tr_velo_to_cam", "R0_rect") if name not in entries]:
        raise InputError(f"a KITTI calibration needs a line {missing[0]}; a YAML file's name must end in .yaml")
    rectify = rigid(np.column_stack([entries["R0_rect"], np.zeros(3)]), "R0_rect")
    cameras = {}
    # Data sets that borrow KITTI's format fill the cameras they lack with zeros.
    for key in sorted(key for key in entries if key.startswith("P") and entries[key].any()):
        name, matrix = f"image_{key[1]}", entries[key][:, :3]
        try:
            rectify[:3, 3] = np.linalg.solve(Camera(matrix).matrix, entries[key][:, 3])
        except InputError as error:
            raise InputError(f"{key}: {error}") from None
        cameras[name] = Camera(matrix, rig_to_camera=rectify, name=name)
    if not cameras:
        raise InputError("a KITTI calibration needs a line P0, P1, P2 or P3 that is not all zeros")
    return Calibration(cameras, rigid(entries["Tr_velo_to_cam"], "Tr_velo_to_cam"), kitti=True)


class _Loader(yaml.BaseLoader):
    """Keeps every scalar as text and ignores tags, such as OpenCV's. A key may not repeat."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict:
        keys = [str(key.value).lower() for key, _ in node.value]
        for place, (key, _) in enumerate(node.value):
            if keys.index(keys[place]) < place:
                raise InputError(f"line {key.start_mark.line + 1}: {key.value} is given twice")
        return super().construct_mapping(node, deep)


def _from_yaml(text: str) -> Calibration:
    # OpenCV starts its files with "%YAML:1.0", which is not YAML.
    document = yaml.load(re.sub(r"\A%YAML:.*", "", text), _Loader)
    allowed = (*_CAMERA_KEYS, *_SIZE_KEYS, *_UNUSED_KEYS)
    rig = isinstance(document, dict) and "cameras" in map(str.lower, document)
    top = _entries(document, ("lidar_to_camera", *(["cameras"] if rig else allowed)), ["lidar_to_camera"])
    calibration = Calibration({}, rigid(top.pop("lidar_to_camera"), "lidar_to_camera"))
    cameras = top["cameras"] if rig else {"camera": top}
    if not cameras or not isinstance(cameras, dict):
        raise InputError("cameras must map each camera's name to its settings")
    for name, settings in cameras.items():
        try:
            given = _entries(settings, allowed, ["camera_matrix", *(["rig_to_camera"] if calibration.cameras else [])])
            model = str(given.get("distortion_model", "pinhole"))
            if model.lower() not in _MODELS:
                raise unknown("distortion_model", model, _MODELS)
            lens = given["camera_matrix"], given.get("distortion_coefficients") or (), _MODELS[model.lower()]
            calibration.cameras[name] = Camera(*lens, given.get("rig_to_camera"), name)
            if all(key in given for key in _SIZE_KEYS):
                size = numbers([given[key] for key in _SIZE_KEYS], "image_width and image_height")
                calibration.sizes[name] = tuple(map(int, size.ravel()))
        except InputError as error:
            raise InputError(f"camera {name!r}: {error}" if rig else str(error)) from None
    return calibration


def _entries(mapping: object, allowed: Collection[str], required: Collection[str]) -> dict[str, Any]:
    """A mapping with its keys checked and in lower case, and OpenCV's and ROS's matrices replaced by their data."""
    if not isinstance(mapping, dict):
        raise InputError(f"expected 'key: value' lines, among them {', '.join(required)}")
    entries = {}
    for key, value in mapping.items():
        # A misspelt key must not pass for a lens without distortion.
        if (name := key.lower()) not in allowed:
            raise unknown("key", key, allowed)
        entries[name] = value.get("data", value) if isinstance(value, dict) and name != "cameras" else value
    if missing := [key for key in required if key not in entries]:
        raise InputError(f"{missing[0]} is missing")
    return entries
