"""Turn Task 1 files on tiles into Task 1 files on scenes, and a checked zip for the DOTA evaluation server.

Each object is kept once, and a fragment at a seam gives way to its whole object. Detections on images that were never
split pass through.

example:
  mmgauss merge work_dirs/tile_detections work_dirs/submission
"""

import json
from argparse import ArgumentParser, Namespace
from pathlib import Path

from mmgauss.cli._scenes import Bar, add_classes, add_output_options, classes_of, earlier_results, warn
from mmgauss.errors import InputError
from mmgauss.scenes.classes import describe_strangers, fitting
from mmgauss.scenes.merge import merge
from mmgauss.scenes.submission import ZIP_NAME, file_name, read_detections, write_submission


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("detections", type=Path, metavar="TILE_DETECTIONS", help="folder or zip of Task1_CLASS.txt files")
    add("out", type=Path, metavar="OUT", help=f"folder for the merged files and {ZIP_NAME}")
    add_classes(parser)
    add("--iou", type=float, default=0.1, help="IoU above which two boxes are one object (default: %(default)s)")
    add("--plain-nms", action="store_true", help="the official NMS alone, which keeps fragments at seams")
    add_output_options(parser)


def run(args: Namespace) -> int:
    earlier = earlier_results(args.out, args.overwrite, args.out / ZIP_NAME)
    if args.detections.resolve() in [path.resolve() for path in (args.out, *earlier)]:
        raise InputError(f"the result would replace {args.detections}: choose another OUT")
    with Bar(3, "step") as bar:
        tiles = read_detections(args.detections)
        classes = classes_of(args) or fitting(tiles.classes)
        tiles, strangers = tiles.with_classes(classes)
        if strangers:
            message = f"classes that are not listed: {describe_strangers(strangers, classes)}"
            if not len(tiles):
                raise InputError(f"{args.detections} has only {message}")
            warn([f"left out, {message}"])
        bar.update()
        merged = merge(tiles, args.iou, args.plain_nms)
        bar.update()
        path, faults = write_submission(merged, args.out)
    for stale in set(earlier) - {path, *(args.out / file_name(name) for name in classes)}:
        stale.unlink()
    warn(faults)
    figures = {"read": len(tiles), "kept": len(merged), "scenes": len(merged.images), "zip": str(path)}
    summary = "{read} detections are {kept} on {scenes} scenes; the submission is {zip}".format(**figures)
    print(json.dumps(figures | {"classes": classes, "faults": faults}, indent=1) if args.json else summary)
    return int(bool(faults))
