"""Refine a camera's pose against a lidar, by the normalised information distance between image and point intensities.

DATA holds clouds (.bin, .ply or .pcd, in metres) in velodyne/ or clouds/, and images of the same names in image_2/,
images/ or a folder per camera. The start should be within about 5 degrees and 10 cm. Beside POSE.json go
POSE.before.png, POSE.after.png and POSE.cost.png. The exit status is 1 if the search has not converged.

examples:
  mmgauss align kitti --out pose.json
  mmgauss align drive --calib rig.yaml --out drive.json

rig.yaml:
  camera_matrix: [[720, 0, 640], [0, 720, 360], [0, 0, 1]]
  distortion_model: pinhole  # or fisheye
  distortion_coefficients: [-0.1, 0.02, 0, 0, 0]
  lidar_to_camera: [[0, -1, 0, 0], [0, 0, -1, -0.08], [1, 0, 0, -0.27]]
"""

import argparse
import json
import sys
from pathlib import Path
from tempfile import TemporaryFile
from typing import TYPE_CHECKING

from tqdm import tqdm

from mmgauss.errors import InputError
from mmgauss.files import atomic, refuse_existing

if TYPE_CHECKING:
    from mmgauss.alignment import Alignment


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", type=Path, metavar="DATA", help="the folder of images and clouds")
    parser.add_argument("--out", type=Path, required=True, metavar="POSE.json", help="where to write the result")
    parser.add_argument("--calib", type=Path, metavar="FILE", help="KITTI or YAML file (default: DATA/calib.txt)")
    parser.add_argument(
        "--frames", type=int, default=20, metavar="N", help="use at most N, evenly spread (default: 20)"
    )
    parser.add_argument("--field", metavar="NAME", help="the clouds' field to compare (default: intensity, else rgb)")
    parser.add_argument("--colour", "--color", action="store_true", help="compare red, green and blue, not grey")
    parser.add_argument("--json", action="store_true", help="print the result as JSON")
    parser.add_argument("--overwrite", action="store_true", help="replace the result and its pictures")


def run(args: argparse.Namespace) -> int:
    # These load PyTorch, which --help does not need.
    from mmgauss.alignment import align, find_frames, read_calibration, read_frame
    from mmgauss.alignment.figures import draw_costs, draw_overlays
    from mmgauss.alignment.folder import FIGURE_SUFFIXES, evenly

    if args.frames < 1:
        raise InputError(f"--frames must be 1 or more, got {args.frames}")
    if not args.data.is_dir():
        raise InputError(f"{args.data} is not a folder")
    source = args.calib or args.data / "calib.txt"
    if args.out.is_dir() or args.out.resolve() == source.resolve():
        raise InputError(f"--out must name a file other than the calibration, such as pose.json, got {args.out}")
    before, after, cost = map(args.out.with_suffix, FIGURE_SUFFIXES)
    if not args.overwrite:
        refuse_existing(args.out, before, after, cost)
    calibration = read_calibration(source)
    frames, strays = find_frames(args.data, calibration)
    if strays:
        print(f"left out {len(strays)} without a partner of the same name, such as {strays[0]}", file=sys.stderr)
    chosen = [frames[index] for index in evenly(len(frames), args.frames)]
    reading = tqdm(chosen, "reading", unit="frame", disable=None, leave=False)
    views = [view for frame in reading for view in read_frame(frame, calibration, args.field, args.colour)]
    args.out.parent.mkdir(parents=True, exist_ok=True)
    TemporaryFile(dir=args.out.parent).close()  # a folder that cannot be written to should not cost a search

    with tqdm(desc="aligning", unit=" steps", disable=None, leave=False) as bar:
        result = align(views, calibration.start, bar.update)
    text = json.dumps(result.report() | {"views": [view.name for view in views]}, indent=2)
    with atomic(args.out) as draft:
        draft.write_text(text + "\n", encoding="utf-8")
    draw_overlays(views, result.start, "before", before)
    draw_overlays(views, result.best, "after" if result.converged else "rejected", after)
    draw_costs(result, cost)

    if args.json:
        print(text)
    else:
        print(f"frames         {len(chosen)} of {len(frames)}", *_summary(result), sep="\n")
        print(f"wrote          {args.out}, {before.name}, {after.name}, {cost.name}")
    if not result.converged:
        print(
            f"mmgauss align: not converged: {result.failure}. {args.out} holds the start. "
            "Try a closer start, more frames, or a scene with more texture",
            file=sys.stderr,
        )
    return 0 if result.converged else 1


def _summary(result: "Alignment") -> list[str]:
    from mmgauss.alignment import pose_error

    lines = [f"points         {', '.join(f'{count:,} {fate}' for fate, count in result.points.items())}"]
    if result.converged:
        degrees, metres = pose_error(result.best, result.start)
        lines += [
            f"converged      {degrees:.2f} degrees and {100 * metres:.1f} cm from the start",
            "cost           {:.5f} -> {:.5f}".format(*result.costs),
            "NID            {:.5f} -> {:.5f}".format(*result.nids),
        ]
    level = ", ".join(result.unconstrained)
    return [*lines, f"unconstrained  {f'{level} (left at the start)' if level else 'none'}"]
