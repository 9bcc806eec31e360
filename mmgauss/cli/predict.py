"""Detect objects in images of any size. Large images are cut into tiles, whose detections are merged.

OUT gets a Task1_CLASS.txt for each class and their zip, detections.json, and pictures/. By default a tile is as large
as the config's input, and a model that was trained on whole images gets an image whole, up to twice that size.

example:
  mmgauss predict configs/ssdd/retinanet_kld.py work_dirs/retinanet_kld/epoch_12.pth data/ssdd/test/images --out ships
"""

import json
import sys
from argparse import ArgumentParser, Namespace
from contextlib import redirect_stdout, suppress
from pathlib import Path

import numpy as np

from mmgauss.cli._running import add_config_arguments, read_config
from mmgauss.cli._scenes import Bar, add_output_options, earlier_results, progress, warn
from mmgauss.errors import InputError
from mmgauss.scenes.images import images_among, read_image, write_image
from mmgauss.scenes.labels import subfolder
from mmgauss.scenes.objects import Objects, rows_by
from mmgauss.scenes.pictures import draw
from mmgauss.scenes.submission import ZIP_NAME, file_name, write_json, write_submission

JSON_NAME = "detections.json"


def add_arguments(parser: ArgumentParser) -> None:
    add_config_arguments(parser)
    add = parser.add_argument
    add("checkpoint", help="a file or a URL; no code in it is run")
    add("images", type=Path, nargs="+", metavar="IMAGES", help="image files, or folders of them")
    add("--out", type=Path, default=Path("work_dirs/predictions"), help="folder for the results (default: %(default)s)")
    add("--size", type=int, help="side of a tile in pixels (default: that of the config's input)")
    add("--gap", type=int, help="overlap of neighbouring tiles (default: 200 in 1024)")
    add("--rates", type=float, nargs="+", default=[1.0], metavar="RATE", help="tiles of size / RATE (default: 1)")
    add("--batch-size", type=int, help="tiles at a time (default: 2 of 1024 pixels, up to 8 smaller ones)")
    add("--device", help="such as cpu or cuda:1 (default: a GPU if there is one)")
    add("--show-above", type=float, default=0.3, metavar="SCORE", help="what pictures show (default: %(default)s)")
    add("--no-pictures", action="store_true", help="write only the text files")
    add_output_options(parser)


def _detect(args: Namespace, images: dict[str, Path]) -> tuple[Objects, list[str]]:
    config = read_config(args)
    from mmgauss.plugin.configs import blaming
    from mmgauss.plugin.inference import Predictor

    with blaming(args.config):
        predictor = Predictor(config, args.size, args.gap, args.rates)
    predictor.batch_size = args.batch_size or predictor.batch_size
    plan = predictor.plan(images)
    predictor.load(args.checkpoint, args.device)
    if cut := sum(bool(tiles[0].size) for tiles in plan.values()):
        warn([f"{cut} of {len(plan)} images are cut at --size {predictor.tiling.size} --gap {predictor.tiling.gap}"])
    with Bar(sum(map(len, plan.values())), "tile") as bar:
        return predictor.detect(images, plan, bar.update)


def run(args: Namespace) -> int:
    if "://" not in args.checkpoint and not Path(args.checkpoint).is_file():
        raise InputError(f"no checkpoint at {args.checkpoint}")
    if args.batch_size is not None and args.batch_size < 1:
        raise InputError("--batch-size must be at least 1")
    images = images_among(subfolder(source, "images") or source for source in args.images)
    pictures = {name: args.out / "pictures" / f"{name}.jpg" for name in images if not args.no_pictures}
    outputs = [args.out / ZIP_NAME, args.out / JSON_NAME, *pictures.values()]
    earlier = earlier_results(args.out, args.overwrite, *outputs)
    if any(path.parent.resolve() == (args.out / "pictures").resolve() for path in images.values()):
        raise InputError(f"the pictures would replace the images in {args.out / 'pictures'}: choose another --out")
    args.out.mkdir(parents=True, exist_ok=True)

    with redirect_stdout(sys.stderr):
        found, faults = _detect(args, images)
    write_submission(found, args.out)
    write_json(found, args.out / JSON_NAME)
    for stale in set(earlier) - {*outputs, *(args.out / file_name(name) for name in found.classes)}:
        stale.unlink()
    shown = found[found.values > args.show_above]
    rows = dict(zip(images, rows_by(shown.image, len(images)), strict=True))
    for name, path in progress(pictures.items()):
        with suppress(InputError):  # It is among the faults.
            own = shown[rows[name]]
            write_image(path, draw(read_image(images[name]), own.quads, own.label, own.values, own.classes))
    warn(faults)
    counts = dict(zip(found.classes, np.bincount(shown.label, minlength=len(found.classes)).tolist(), strict=True))
    figures = {"images": len(images), "detections": len(found), "shown": counts, "out": str(args.out), "faults": faults}
    summary = f"{len(found)} detections in {len(images)} images, {len(shown)} above {args.show_above}: see {args.out}"
    print(json.dumps(figures, indent=1) if args.json else summary)
    return 2 if faults else 0
