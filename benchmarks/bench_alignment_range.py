"""Camera-lidar alignment: accuracy and range of convergence.

Starts lie exactly the stated angle and distance from KITTI's calibration, in random directions. *Coloured* is one
frame whose points take their grey from its own image at that calibration, before the image is changed; the five frames
take turns. *Reflectance* is all five frames with the lidar's own values. A run is *right* if it converges within 0.1°
and 2 cm (coloured) or 0.5° (reflectance), *refused* if it says that it has not converged, and otherwise *wrong*. The
worst errors are of the runs that converged. The method's settings were chosen on these five frames, from other starts.
"""

from dataclasses import replace

import numpy as np

from benchmarks.harness import DATA, table
from benchmarks.kitti import CHANGES, displaced, load, painted
from mmgauss.alignment import align, pose_error

REFLECTANCE_STARTS = [(3, 0.1), (5, 0.1), (8, 0.1), (12, 0.1), (20, 0.1), (1, 0.3)]


def row(name, cases, truth, start, tolerance, rng):
    results = [align(views, displaced(truth, *start, rng)) for views in cases]
    errors = np.array([pose_error(result.best, truth) for result in results if result.converged]).reshape(-1, 2)
    right = int((errors < tolerance).all(1).sum())
    worst = f"{errors[:, 0].max():.3f}°, {100 * errors[:, 1].max():.2f} cm" if len(errors) else ""
    return name, f"{start[0]}°, {100 * start[1]:.0f} cm", right, len(cases) - len(errors), len(errors) - right, worst


def run():
    (views, truth), rng = load(DATA / "kitti"), np.random.default_rng(7002)
    coloured = {
        name: [[replace(painted(view, truth), image=change(view.image))] for view in views]
        for name, change in CHANGES.items()
    }
    plan = [(f"Coloured, {name}", cases, (2, 0.1), (0.1, 0.02)) for name, cases in coloured.items()]
    plan += [("Coloured, unchanged", coloured["unchanged"], (angle, 0.1), (0.1, 0.02)) for angle in (5, 10, 20)]
    plan += [("Reflectance", [views] * 5, start, (0.5, np.inf)) for start in REFLECTANCE_STARTS]
    plan += [("Reflectance, one frame alone", [[view] for view in views], (1, 0), (0.5, np.inf))]
    rows = [row(name, cases, truth, start, tolerance, rng) for name, cases, start, tolerance in plan]
    return table(["Data", "Start", "Right", "Refused", "Wrong", "Worst error"], rows)
