"""Non-maximum suppression.

*Marina* is jittered copies of the 536 boats of DOTA's P0706, where the copies of a boat score alike, as a detector's
do. *Scattered* is random boxes of 8 to 64 px in a 1024 square, with random scores. mmcv's operators run on the CPU.
`powerboxes` runs its R-tree NMS, and is left out where it crashes. NMS by NWD has no peer on a CPU, so it stands
against mmcv's IoU NMS.
"""

import math

import cv2
import numpy as np
import powerboxes
import torch
from mmcv.ops import batched_nms, nms_rotated

import mmgauss.plugin  # noqa: F401
from benchmarks.harness import DATA, race, speedups
from mmgauss.functional import nms
from mmgauss.functional.boxes import bounds
from mmgauss.scenes.labels import read_labels


def marina(copies, rng):
    quads = read_labels(DATA / "dota/labelTxt/P0706.txt").quads.astype(np.float32).reshape(-1, 4, 2)
    boxes = np.repeat([[*at, *size, math.radians(a)] for at, size, a in map(cv2.minAreaRect, quads)], copies, 0)
    noise = rng.normal(0, [2, 2, 0.1, 0.1, 0.05], boxes.shape)
    noise[:, 2:4] *= boxes[:, 2:4]
    return boxes + noise, 0.9 * rng.random(len(quads)).repeat(copies) + 0.1 * rng.random(len(boxes))


def scattered(count, rng):
    return rng.uniform([0, 0, 8, 8, -1.5], [1024, 1024, 64, 32, 1.5], (count, 5)), rng.random(count)


def rotated(name, boxes, scores, threshold, with_mmcv):
    degrees = boxes * [1, 1, 1, 1, 180 / math.pi]
    tensors = torch.tensor(boxes).float(), torch.tensor(scores).float()
    peers = {"mmcv": lambda: nms_rotated(*tensors, threshold)} if with_mmcv else {}
    try:
        powerboxes.rtree_rotated_nms(degrees, scores, threshold, 0.0)
        peers["powerboxes"] = lambda: powerboxes.rtree_rotated_nms(degrees, scores, threshold, 0.0)
    except BaseException as error:  # A Rust panic is no Exception.
        if type(error).__name__ != "PanicException":
            raise
    ours, *theirs = race(lambda: nms(*tensors, threshold), *peers.values(), budget=0.15)
    work = f"{name}, {len(boxes):,} rotated boxes, IoU {threshold}"
    return [(work, peer, seconds, ours) for peer, seconds in zip(peers, theirs, strict=True)]


def run():
    rng, rows = np.random.default_rng(0), []
    for name, make, sizes in (("Marina", marina, (4, 20, 56)), ("Scattered", scattered, (2000, 10000))):
        for size in sizes:
            inputs = make(size, rng)
            # mmcv's time grows with the number of boxes kept, to minutes at the higher threshold.
            rows += rotated(name, *inputs, 0.1, True) + rotated(name, *inputs, 0.5, False)
    boxes, scores = (torch.tensor(x).float() for x in scattered(12000, rng))
    inputs = bounds(boxes), scores, torch.arange(12000) % 4
    configs = [dict(type="nms", iou_threshold=0.7), dict(type="torch.ops.mmgauss.nms", iou_threshold=0.7)]
    configs.append(configs[1] | dict(measure="nwd", iou_threshold=0.85))
    stock, *ours = race(*(lambda config=config: batched_nms(*inputs, config) for config in configs), budget=0.3)
    for measure, seconds in zip(("IoU 0.7", "NWD 0.85"), ours, strict=True):
        rows.append((f"12,000 proposals on 4 levels through `batched_nms`, {measure}", "mmcv, IoU 0.7", stock, seconds))
    return speedups(rows)
