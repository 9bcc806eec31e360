"""A whole training step.

Each row is the first step of `mmgauss train` in a fresh process, on one image, with a ResNet-50 at random weights.
The *crowded tile* is the fullest 1024 tile of DOTA's marina P0706, under `kld/retinanet_rbox_dota`. Its stock parts are
`MaxIoUAssigner`, `RBboxOverlaps2D` and `GDLoss`; mmcv's rotated IoU is far slower on a CPU than on a GPU, so this ratio
does not carry over to one. The *2,000 objects* are drawn into an 800 × 800 image with the sizes of SkyFusion's boxes,
under `aitod/faster-rcnn_nwd-rka_v2`. Its peers are the published ranking on the whole matrix, with NWD written as its
formula stands, and then in place. The step's memory is the peak resident set less that of a run which takes no step.
"""

import json
import tempfile
from copy import deepcopy
from pathlib import Path

from benchmarks.harness import duration, peak_gigabytes, table
from benchmarks.workloads import crowded_tile, tiny_objects

STOCK = {
    "model.bbox_head.loss_bbox": dict(
        _delete_=True, type="GDLoss", loss_type="kld", fun="log1p", tau=1, sqrt=False, loss_weight=5.5
    ),
    "model.train_cfg.assigner": dict(type="mmdet.MaxIoUAssigner", iou_calculator=dict(type="RBboxOverlaps2D")),
}


def dense(in_place):
    return {
        "custom_imports": dict(imports=["benchmarks.dense"]),
        "model.train_cfg.rpn.assigner": dict(_delete_=True, type="DenseRanking", in_place=in_place),
    }


def train(config, changes, steps=1):
    """The seconds of the step, and the peak gigabytes of the process."""
    config = deepcopy(config)
    config.merge_from_dict(changes | {"train_cfg.max_epochs": steps})
    with tempfile.TemporaryDirectory() as folder:
        config.dump(path := Path(folder, "step.py"))
        peak = peak_gigabytes("train", path, "--work-dir", folder)
        seconds = sum(json.loads(scalars.read_text())["time"] for scalars in Path(folder).rglob("scalars.json"))
    return seconds, peak


def compare(work, config, peers):
    _, idle = train(config, {}, steps=0)
    results = {name: train(config, changes) for name, changes in ({"mmgauss": {}} | peers).items()}
    our_seconds, our_peak = results["mmgauss"]
    for name, (seconds, peak) in results.items():
        time = f"{duration(seconds)} ({seconds / our_seconds:.1f}x)"
        memory = f"{peak - idle:.2f} GB ({(peak - idle) / (our_peak - idle):.1f}x)"
        yield work, name, time, memory, f"{peak:.2f} GB ({peak / our_peak:.1f}x)"


def run() -> str:
    with tempfile.TemporaryDirectory() as folder:
        rows = [*compare("Crowded tile", crowded_tile(Path(folder)), {"stock": STOCK})]
        config = tiny_objects(Path(folder, "tiny"), "aitod/faster-rcnn_nwd-rka_v2")
        rows += compare("2,000 objects", config, {"dense": dense(False), "dense, in place": dense(True)})
    return table(["Image", "Parts", "Time", "The step's memory", "The process's"], rows)
