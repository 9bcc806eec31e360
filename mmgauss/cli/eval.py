"""Score detections by the official DOTA protocol, or COCO-format files by AI-TOD's. Without labels, check a submission.

Detections on scenes without labels are left out and counted. The mean is over the classes that have an object that is
not difficult. A check exits with 1 if the submission has faults.

examples:
  mmgauss eval DOTA/val/labelTxt work_dirs/submission/submission.zip --plot curves.png
  mmgauss eval work_dirs/submission/submission.zip
  mmgauss eval annotations.json detections.json --per-class
"""

import json
from argparse import ArgumentParser, Namespace
from pathlib import Path

from mmgauss.cli._scenes import Bar, add_classes, add_output_options, check_plot, classes_of, warn
from mmgauss.errors import InputError
from mmgauss.scenes.labels import SCENE_LABELS, TILE_LABELS, read_labels, subfolder
from mmgauss.scenes.submission import check_submission, read_detections
from mmgauss.scenes.tiles import scene_of
from mmgauss.scoring.dota import PROTOCOL, THRESHOLDS, score


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("labels", type=Path, nargs="?", metavar="LABELS", help="folder of DOTA label files, or a COCO .json file")
    add("detections", type=Path, metavar="DETECTIONS", help="folder or zip of Task1_CLASS.txt, or a COCO .json file")
    add_classes(parser)
    add("--iou", type=float, nargs="+", metavar="T", help="DOTA's IoU thresholds (default: 0.5 0.75)")
    add("--per-class", action="store_true", help="add AI-TOD's figures per class; DOTA's are always there")
    add_output_options(parser, plot="DOTA's precision-recall curves")


def run(args: Namespace) -> int | None:
    if args.labels is None:
        return _check(args)
    if args.labels.suffix.lower() == ".json":
        from mmgauss.cli import _eval_aitod

        if args.classes or args.iou or args.plot:
            raise InputError("--classes, --iou and --plot belong to the DOTA protocol, not to COCO-format files")
        _eval_aitod.run(args)
    else:
        _score(args)
    return None


def _score(args: Namespace) -> None:
    check_plot(args)
    with Bar(3, "step") as bar:
        truth = read_labels(subfolder(args.labels, SCENE_LABELS, TILE_LABELS) or args.labels)
        if not truth.images:
            raise InputError(f"{args.labels} holds no label files (*.txt)")
        bar.update()
        detections = read_detections(args.detections)
        labelled = set(truth.images)
        if tile := next((n for n in detections.images if n not in labelled and scene_of(n) in labelled), None):
            raise InputError(f"the labels are of scenes, but {tile} is a tile: run mmgauss merge first")
        if detections.images and labelled.isdisjoint(detections.images):
            names = f"the labels are of {truth.images[0]!r} and so on, the detections of {detections.images[0]!r}"
            raise InputError(f"no detection is on an image with labels: {names}")
        bar.update()
        scores = score(truth, detections, args.iou or THRESHOLDS, classes_of(args))
    if args.json:
        warn(scores.notes)
        about = {"protocol": PROTOCOL, "unit": scores.unit, "images": scores.images, "left_out": scores.left_out}
        print(json.dumps(scores.figures() | about, indent=1))
    else:
        print(scores.table())
    if args.plot:
        scores.plot(args.plot)


def _check(args: Namespace) -> int:
    if args.iou or args.plot or args.detections.suffix.lower() == ".json":
        raise InputError("scoring takes both LABELS and DETECTIONS")
    detections, faults = check_submission(args.detections, classes_of(args))
    figures = {"detections": len(detections), "images": len(detections.images), "classes": len(detections.classes)}
    summary = "{detections} detections of {classes} classes on {images} images: ".format(**figures)
    verdict = "not ready to submit" if faults else "no fault found"
    print(json.dumps(figures | {"faults": faults}, indent=1) if args.json else "\n".join([*faults, summary + verdict]))
    return int(bool(faults))
