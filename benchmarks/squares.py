"""Train the demo's detector on generated squares with several losses, and print its angle error on unseen scenes.

python -m benchmarks.squares
"""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

import torch
from mmrotate.structures.bbox import qbox2rbox

from benchmarks.harness import table
from mmgauss.cli.demo import trained
from mmgauss.functional import pairwise
from mmgauss.scenes.labels import read_labels

LOSSES = {
    "`KLDLoss`": dict(type="mmgauss.KLDLoss"),
    "`KLDLoss(angle_weight=0.3)`": dict(type="mmgauss.KLDLoss", angle_weight=0.3),
    "`MKIoULoss`": dict(type="mmgauss.MKIoULoss", loss_weight=2),
    "`EWDLoss`": dict(type="mmgauss.EWDLoss", loss_weight=5),
    "`P2PLoss`": dict(type="mmgauss.P2PLoss", loss_weight=1),
}


def angle_errors(runner) -> torch.Tensor:
    """For each square, in degrees and modulo 90°, the error of its best detection; 45° if it has none."""
    errors = []
    for batch in runner.test_dataloader:
        with torch.no_grad():
            samples = runner.model.eval().test_step(batch)
        for sample in samples:
            image = Path(sample.img_path)
            quads = read_labels(image.parents[1] / "labelTxt" / f"{image.stem}.txt").quads
            truth, found = qbox2rbox(torch.tensor(quads).float()), sample.pred_instances
            boxes = getattr(found.bboxes, "tensor", found.bboxes)
            for box, overlaps in zip(truth, pairwise("iou", truth, boxes), strict=True):
                scores = found.scores * (overlaps > 0.5)
                turn = torch.rad2deg(boxes[scores.argmax(), 4] - box[4]) if scores.any() else 45
                errors.append(abs((float(turn) + 45) % 90 - 45))
    return torch.tensor(errors)


if __name__ == "__main__":
    rows = []
    for name, loss in LOSSES.items():
        options = [f"model.bbox_head.loss_bbox.{key}={value}" for key, value in loss.items()]
        with TemporaryDirectory() as folder:
            runner = trained(argparse.Namespace(work_dir=folder, scenes=1200, objects="square", cfg_options=options))
            errors, scores = angle_errors(runner), runner.test()
        rows.append([name, f"{errors.median():.1f}°", f"{errors.quantile(0.9):.1f}°", f"{scores['dota/AP75']:.3f}"])
        print(rows[-1], len(errors), "squares", flush=True)
    print(table(["Loss", "Median error", "90th percentile", "AP75"], rows))
