"""A camera's pose against a point cloud, by the normalised information distance between their intensities."""

from mmgauss.alignment.calibration import Calibration, read_calibration
from mmgauss.alignment.camera import Camera
from mmgauss.alignment.clouds import read_cloud
from mmgauss.alignment.folder import find_frames, read_frame
from mmgauss.alignment.pose import moved, pose_error
from mmgauss.alignment.solve import Alignment, align
from mmgauss.alignment.view import View

__all__ = [
    "Alignment",
    "Calibration",
    "Camera",
    "View",
    "align",
    "find_frames",
    "moved",
    "pose_error",
    "read_calibration",
    "read_cloud",
    "read_frame",
]
