"""Rotated IoU.

The aligned pairs all overlap. The matrix is that of DOTA's marina P0706 with the anchors of RetinaNet on a 1024 tile,
through `BoxSimilarity`. `powerboxes` takes float64 and degrees, and the conversion is not timed. mmcv is timed once.
"""

import numpy as np
import powerboxes
import torch
from mmcv.ops import box_iou_rotated
from mmrotate.models.task_modules import FakeRotatedAnchorGenerator
from mmrotate.structures.bbox import qbox2rbox

from benchmarks.harness import DATA, race, speedups
from benchmarks.pairs import near_pairs
from mmgauss.functional import iou
from mmgauss.plugin.box_similarity import BoxSimilarity
from mmgauss.scenes.labels import read_labels


def marina():
    objects = qbox2rbox(torch.tensor(read_labels(DATA / "dota/labelTxt/P0706.txt").quads, dtype=torch.float32))
    strides = [8, 16, 32, 64, 128]
    generator = FakeRotatedAnchorGenerator(
        angle_version="le90", octave_base_scale=4, scales_per_octave=3, ratios=[1, 0.5, 2], strides=strides
    )
    levels = generator.grid_priors([(1024 // stride,) * 2 for stride in strides], device="cpu")
    return objects, torch.cat([level.tensor for level in levels])


def run() -> str:
    pair = near_pairs(1_000_000)
    rows = [("1M aligned pairs", "mmcv", *race(lambda: box_iou_rotated(*pair, aligned=True), lambda: iou(*pair)))]
    objects, anchors = marina()
    in_degrees = [boxes.double().numpy() * [1, 1, 1, 1, 180 / np.pi] for boxes in (objects, anchors)]
    ours, *peers = race(
        lambda: BoxSimilarity()(objects, anchors),
        lambda: box_iou_rotated(objects, anchors),
        lambda: powerboxes.rotated_iou_distance(*in_degrees),
    )
    work = f"{len(objects)} objects × {len(anchors):,} anchors"
    return speedups(
        rows + [(work, name, peer, ours) for name, peer in zip(["mmcv", "`powerboxes`"], peers, strict=True)]
    )
