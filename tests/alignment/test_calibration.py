import json

import cv2
import numpy as np
import pytest
import torch

from mmgauss.alignment import read_calibration
from mmgauss.errors import InputError
from tests.alignment.world import MATRIX, TRUTH

PROJECTION = np.column_stack([MATRIX, (45, 0.2, 0.003)])
RECTIFY = cv2.Rodrigues(np.array([0.01, -0.02, 0.005]))[0]
LINES = {"P2": PROJECTION, "R0_rect": RECTIFY, "Tr_velo_to_cam": TRUTH[:3]}
KITTI = "".join(f"{name}: {' '.join(map(str, values.ravel()))}\n" for name, values in LINES.items())
LENS = f"camera_matrix: {MATRIX.tolist()}"
YAML = f"{LENS}\ndistortion_coefficients: [-1e-1, 0, 0, 0]\nlidar_to_camera: {TRUTH.round(3).tolist()}\n"
RIG = f"lidar_to_camera: {TRUTH.tolist()}\ncameras:\n  a:\n    {LENS}\n  b:\n    {LENS}\n"


def read(folder, name, text):
    (folder / name).write_bytes(text.encode())
    return read_calibration(folder / name)


@pytest.mark.parametrize(
    "text",
    [
        KITTI,
        f"P0: {'0 ' * 12}\n{KITTI}",
        "\ufeffMy rig\r\n\r\n" + KITTI.upper().replace("\n", " # note\r\n"),
        KITTI.replace(" ", ", ").replace(":,", " ="),
        KITTI.replace("R0_rect:", "R_rect").replace("Tr_velo_to_cam:", "Tr_velo_cam"),
    ],
)
def test_kitti_projects_by_its_three_matrices(tmp_path, text):
    calibration, point = read(tmp_path, "calib.txt", text), np.array([[9, 1, -1, 1.0]]).T
    camera = calibration.cameras["image_2"]
    expected = (PROJECTION @ np.vstack([RECTIFY @ TRUTH[:3] @ point, 1])).ravel()
    pixel = camera.project(torch.tensor(camera.rig_to_camera @ calibration.start @ point)[:3])
    np.testing.assert_allclose(torch.cat(pixel), expected[:2] / expected[2])
    np.testing.assert_array_equal(calibration.start, TRUTH)


def test_a_typed_pose_is_made_rigid(tmp_path):
    calibration = read(tmp_path, "rig.YML", YAML)
    np.testing.assert_allclose(calibration.start[:3, :3] @ calibration.start[:3, :3].T, np.eye(3), atol=1e-12)
    np.testing.assert_allclose(calibration.start, TRUTH, atol=1e-3)
    assert calibration.cameras["camera"].distortion.tolist() == [-0.1, 0, 0, 0]


def test_json_indented_with_tabs(tmp_path):
    text = json.dumps({"camera_matrix": MATRIX.tolist(), "lidar_to_camera": TRUTH.tolist()}, indent="\t")
    np.testing.assert_array_equal(read(tmp_path, "rig.json", text).start, TRUTH)


def test_a_file_that_opencv_wrote(tmp_path):
    storage = cv2.FileStorage(str(tmp_path / "rig.yaml"), cv2.FILE_STORAGE_WRITE)
    entries = dict(camera_matrix=MATRIX, distortion_coefficients=np.ones((4, 1)), lidar_to_camera=TRUTH)
    for key, value in (entries | dict(distortion_model="equidistant", image_width=4, image_height=3)).items():
        storage.write(key, value)
    storage.release()
    calibration = read_calibration(tmp_path / "rig.yaml")
    assert (calibration.cameras["camera"].model, calibration.sizes) == ("fisheye", {"camera": (4, 3)})
    np.testing.assert_allclose(calibration.start, TRUTH)


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.txt", KITTI.replace(".", ","), "line 1: P2 needs 12 numbers"),
        ("a.txt", KITTI.replace("45.0", "nan"), "line 1: P2.*not finite"),
        ("a.txt", KITTI.replace("R0_rect", "R0"), "needs a line R0_rect"),
        ("a.txt", KITTI + KITTI.replace("45.0", "46"), "line 4: P2 is given twice"),
        ("a.yaml", YAML.replace("_coefficients", "_coeffs"), "did you mean 'distortion_coefficients'"),
        ("a.yaml", YAML + LENS, "line 4: camera_matrix is given twice"),
        ("a.yaml", f"{LENS}\nlidar_to_camera: {TRUTH.T.tolist()}", "transposed"),
        ("a.yaml", f"{LENS}\nlidar_to_camera: {np.diag([1, 1, -1, 1]).tolist()}", "not a rotation"),
        ("a.yaml", RIG, "camera 'b': rig_to_camera is missing"),
        ("a.yaml", "camera_matrix: [1, 2\nx: 3", "line 2"),
        ("a.yaml", "", "key: value"),
    ],
)
def test_a_fault_names_the_file_and_the_cause(tmp_path, name, text, cause):
    with pytest.raises(InputError, match=f"{name}: .*{cause}"):
        read(tmp_path, name, text)
