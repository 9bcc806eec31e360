import json
import re

import numpy as np
import pytest
import yaml
from PIL import Image

from benchmarks import kitti
from mmgauss.alignment import Camera, moved, pose_error, read_calibration
from tests.alignment import world


@pytest.fixture
def rig(tmp_path):
    """Two cameras and a cloud with one point that is NaN; gives the command's arguments."""
    aside = moved(np.eye(4), np.array([0, -0.8, 0, 0.3, 0, 0]))
    cameras = {"front": world.CAMERA, "side": Camera(world.MATRIX, (0.1, 0, 0, 0), "fisheye", aside)}
    for name, camera in cameras.items():
        (tmp_path / name).mkdir()
        Image.fromarray((world.photograph(camera)[..., 0] * 60000).astype(np.uint16)).save(tmp_path / name / "a.png")
    np.vstack([np.column_stack(world.scan()), [np.nan] * 4]).astype("<f4").tofile(tmp_path / "a.bin")
    front = {"camera_matrix": world.MATRIX.tolist(), "image_width": 400, "image_height": 280}
    side = {"distortion_model": "fisheye", "distortion_coefficients": [0.1, 0, 0, 0], "rig_to_camera": aside.tolist()}
    settings = {"lidar_to_camera": world.off(2).tolist(), "cameras": {"front": front, "side": front | side}}
    (tmp_path / "rig.yaml").write_text(yaml.safe_dump(settings))
    return "align", tmp_path, "--calib", tmp_path / "rig.yaml", "--out", tmp_path / "out" / "pose.json"


def test_the_result_names_both_directions_and_is_drawn(cli, rig):
    status, out, _ = cli(*rig, "--json")
    result = json.loads(rig[-1].read_text())
    assert (status, json.loads(out)) == (0, result)
    np.testing.assert_array_less(pose_error(np.array(result["lidar_to_camera"]), world.TRUTH), (0.1, 0.01))
    np.testing.assert_allclose(np.array(result["lidar_to_camera"]) @ result["camera_to_lidar"], np.eye(4), atol=1e-12)
    assert result["cost_after"] < result["cost_before"] and result["nid_after"] < result["nid_before"]
    assert (result["views"], result["points"]["invalid"]) == (["front/a.png", "side/a.png"], 2)
    before, after, cost = (np.array(Image.open(rig[-1].with_suffix(f".{n}.png"))) for n in ("before", "after", "cost"))
    assert before.shape == after.shape and (before != after).mean() > 0.05 and cost.std() > 0


def test_constant_intensity_exits_non_zero(cli, rig):
    np.column_stack([world.scan()[0], np.ones(24_000)]).astype("<f4").tofile(rig[1] / "a.bin")
    status, out, err = cli(*rig)
    assert status == 1 and "not converged: the points in view all have the same intensity" in err
    assert "pitch, yaw, roll, x, y, z (left at the start)" in out


def test_a_start_20_degrees_off_exits_non_zero_and_keeps_the_start(cli, data, tmp_path):
    source = data / "kitti" / "calib.txt"
    start = kitti.displaced(read_calibration(source).start, 20, 0, np.random.default_rng(0))
    line = "Tr_velo_to_cam: " + " ".join(map(str, start[:3].ravel()))
    (tmp_path / "calib.txt").write_text(re.sub("Tr_velo_to_cam.*", line, source.read_text()))
    status, out, err = cli(
        "align", source.parent, "--calib", tmp_path / "calib.txt", "--out", tmp_path / "p.json", "--frames", 2, "--json"
    )
    assert status == 1 and "not converged" in err
    assert not json.loads(out)["converged"]
    np.testing.assert_allclose(json.loads(out)["lidar_to_camera"], start, atol=1e-6)


@pytest.mark.parametrize(
    ("name", "spoil", "cause"),
    [
        ("a.bin", lambda path: np.full((9, 4), -1, "<f4").tofile(path), "no image shows"),
        ("side/a.png", lambda path: path.write_bytes(b""), "cannot be read as an image"),
        ("side/a.png", lambda path: Image.new("L", (200, 140)).save(path), "calibration is for 400 × 280"),
        ("rig.yaml", lambda path: path.unlink(), "no calibration file"),
    ],
)
def test_bad_input_writes_nothing(cli, rig, name, spoil, cause):
    spoil(rig[1] / name)
    status, out, err = cli(*rig)
    assert (status, out) == (2, "") and cause in err
    assert not list(rig[1].glob("out/*"))


def test_nothing_is_overwritten_unasked(cli, rig):
    rig[-1].parent.mkdir()
    rig[-1].with_suffix(".cost.png").write_text("mine")
    assert cli(*rig)[0] == 2 and rig[-1].with_suffix(".cost.png").read_text() == "mine"
    assert "other than the calibration" in cli(*rig[:-1], rig[3], "--overwrite")[2]
