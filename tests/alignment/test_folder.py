import numpy as np
import pytest

from mmgauss.alignment import Calibration, find_frames
from mmgauss.errors import InputError
from tests.alignment.world import CAMERA


def find(folder, files, cameras="camera"):
    for name in files.split():
        (folder / name).parent.mkdir(exist_ok=True, parents=True)
        (folder / name).touch()
    calibration = Calibration(dict.fromkeys(cameras.split(), CAMERA), np.eye(4), kitti="image_2" in cameras)
    frames, strays = find_frames(folder, calibration)
    return [(frame.cloud.name, *frame.images) for frame in frames], [path.name for path in strays]


def test_kitti_uses_the_cameras_that_are_there(tmp_path):
    files = "velodyne/1.bin velodyne/2.bin velodyne/3.bin image_2/1.png image_2/2.png image_3/2.png image_3/._2.png"
    expected = [("1.bin", "image_2"), ("2.bin", "image_2", "image_3")], ["3.bin"]
    assert find(tmp_path, files, "image_0 image_2 image_3") == expected


@pytest.mark.parametrize(
    "files",
    [
        "Clouds/a.PLY Images/A.JPG Images/Thumbs.db",
        "a.PLY photo.png",
        "a.PLY photo.png pose.json pose.before.png pose.after.png pose.cost.png",
    ],
)
def test_other_layouts(tmp_path, files):
    assert find(tmp_path, files) == ([("a.PLY", "camera")], [])


@pytest.mark.parametrize(
    ("files", "cameras", "cause"),
    [
        ("a.png", "camera", "no .bin"),
        ("a.pcd b.pcd 1.png 2.png", "camera", "has the name of a cloud"),
        ("a.pcd a.png a.jpg", "camera", "same frame"),
        ("a.pcd images/left/a.png", "left right", "camera 'right'"),
    ],
)
def test_what_cannot_be_paired_is_an_error(tmp_path, files, cameras, cause):
    with pytest.raises(InputError, match=cause):
        find(tmp_path, files, cameras)
