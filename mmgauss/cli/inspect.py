"""Name every faulty label with its file and line, and describe the objects: classes, sizes, shapes, and what follows.

It exits with 1 if it finds faults.

examples:
  mmgauss inspect data/ssdd/train --plot shapes.png
  mmgauss inspect annotations.json --images images
"""

import json
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from tabulate import tabulate

from mmgauss.cli._scenes import add_classes, add_output_options, check_plot, classes_of, progress
from mmgauss.scenes.labels import SCENE_LABELS, TILE_LABELS, subfolder
from mmgauss.scenes.survey import ELONGATED, SQUARE, TINY, VERY_TINY, survey_coco, survey_dota


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("data", type=Path, metavar="DATA", help="folder with images/ and labelTxt/, DOTA label files, or a COCO .json")
    add("--images", type=Path, metavar="FOLDER", help="the images to check against (default: DATA/images)")
    add_classes(parser)
    add_output_options(parser, plot="histograms of size and aspect ratio")


def run(args: Namespace) -> int:
    check_plot(args)
    labels = subfolder(args.data, TILE_LABELS, SCENE_LABELS, "labels") or args.data
    reader = survey_coco if labels.suffix.lower() == ".json" else survey_dota
    survey = reader(labels, args.images or subfolder(args.data, "images"), classes_of(args), progress)
    figures = survey.figures()
    print(json.dumps(figures, indent=1) if args.json else _report(figures))
    if args.plot:
        survey.plot(args.plot)
    return int(bool(survey.faults))


def _report(figures: dict[str, Any]) -> str:
    counts = [(name, count, figures["difficult"].get(name, 0)) for name, count in figures["classes"].items()]
    parts = [
        "\n".join(figures["faults"] + figures["notes"]),
        "{objects} objects in {images} images, of which {empty_images} are empty".format(**figures),
        tabulate(counts, ["class", "objects", "difficult"]),
    ]
    if "size" in figures:
        titles = {"size": "size sqrt(wh), pixels", "length": "long side, pixels", "aspect_ratio": "aspect ratio"}
        rows = [(title, *figures[name].values()) for name, title in titles.items()]
        parts += [tabulate(rows, ["", *figures["size"]], floatfmt=".1f"), "\n".join(_conclusions(figures))]
    return "\n\n".join(part for part in [*parts, f"Faults: {len(figures['faults'])}"] if part)


def _conclusions(figures: dict[str, Any]) -> list[str]:
    def share(name: str, advice: str) -> str:
        return f"{figures[f'{name}_share']:.1%}" + (f"; {advice}" if figures[f"{name}_share"] >= 0.2 else "")

    return [
        f"NWD's constant, the mean size: {figures['nwd_constant']:.1f} (scale it as the pipeline resizes the images)",
        f"Tiny, under {TINY} pixels: {share('tiny', 'IoU gives these few positives, so try RankingAssigner')}",
        f"Very tiny, under {VERY_TINY} pixels: {share('very_tiny', 'consider enlarging the images')}",
        f"Square, ratio under {SQUARE}: {share('square', 'their Gaussians have no angle, so try EWDLoss or P2PLoss')}",
        f"Elongated, ratio over {ELONGATED}: {share('elongated', 'angles matter much, so try KLDLoss')}",
        f"Most objects in one image: {figures['most_objects_in_an_image']}; keep test_cfg.max_per_img above that",
        f"Longest object: {figures['length']['max']:.0f} pixels; a --gap as wide puts every object whole in some tile",
    ]
