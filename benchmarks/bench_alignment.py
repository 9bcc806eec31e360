"""Camera-lidar alignment.

The whole command `mmgauss align` in a new process, from start-up to the written pictures, on five KITTI frames with
their real reflectance. Each run gets a calibration file whose pose is turned 1° about a random axis. Errors are
against KITTI's calibration. No peer is timed: direct_visual_lidar_calibration needs a C++ and ROS build.
"""

import json
import re
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.harness import DATA, ROOT, table
from benchmarks.kitti import displaced
from mmgauss.alignment import pose_error, read_calibration

KITTI = DATA / "kitti"


def trial(start, truth):
    with TemporaryDirectory() as folder:
        calibration, out = Path(folder, "calib.txt"), Path(folder, "pose.json")
        line = "Tr_velo_to_cam: " + " ".join(map(str, start[:3].ravel()))
        calibration.write_text(re.sub("Tr_velo_to_cam:.*", line, (KITTI / "calib.txt").read_text()))
        began = time.perf_counter()
        command = [sys.executable, "-m", "mmgauss", "align", KITTI, "--calib", calibration, "--out", out]
        status = subprocess.run(command, cwd=ROOT, stdout=subprocess.DEVNULL).returncode
        seconds = time.perf_counter() - began
        return status == 0, *pose_error(np.array(json.loads(out.read_text())["lidar_to_camera"]), truth), seconds


def run():
    truth, rng = read_calibration(KITTI / "calib.txt").start, np.random.default_rng(7001)
    converged, degrees, metres, seconds = np.array([trial(displaced(truth, 1, 0, rng), truth) for _ in range(10)]).T
    row = [
        f"{converged[degrees < 0.5].sum():.0f} of {len(degrees)}",
        f"{np.median(degrees):.2f}°, {degrees.max():.2f}°",
        f"{100 * np.median(metres):.1f} cm, {100 * metres.max():.1f} cm",
        f"{np.median(seconds):.1f} s, {seconds.max():.1f} s",
    ]
    return table(["Converged within 0.5°", *(f"{name}: median, worst" for name in ("Angle", "Shift", "Time"))], [row])
