"""Cut scenes into tiles, with the names, pixels and labels that MMRotate's splitter gives them.

OUT gets images/, annfiles/, and labelTxt/ with the scenes' own labels for scoring. After an interruption, run the same
command again and it goes on.

examples:
  mmgauss split DOTA/train DOTA/val data/split_ss_dota/trainval
  mmgauss split DOTA/test data/split_ms_dota/test --gap 500 --rates 0.5 1 1.5
"""

import json
import os
from argparse import ArgumentParser, Namespace
from pathlib import Path

from mmgauss.cli._scenes import Bar, add_output_options, warn
from mmgauss.errors import InputError
from mmgauss.scenes.split import claim, find_scenes, split
from mmgauss.scenes.tiles import Tiling


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("scenes", type=Path, nargs="+", metavar="SCENES", help="folder with images/ and, but for a test set, labelTxt/")
    add("out", type=Path, metavar="OUT", help="folder for the tiles")
    add("--size", type=int, default=Tiling.size, help="side of a tile in pixels (default: %(default)s)")
    add("--gap", type=int, default=Tiling.gap, help="overlap of neighbouring tiles (default: %(default)s)")
    add("--rates", type=float, nargs="+", default=[1.0], metavar="RATE", help="tiles of size / RATE (default: 1)")
    add("--workers", "--nproc", type=int, default=min(os.cpu_count() or 1, 8), help="threads (default: %(default)s)")
    add_output_options(parser)


def run(args: Namespace) -> None:
    if args.workers < 1:
        raise InputError("--workers must be at least 1")
    tiling = Tiling(args.size, args.gap, args.rates)
    scenes, notes = find_scenes(args.scenes, tiling)
    warn(notes)
    claim(args.out, scenes, tiling, args.overwrite)
    tiles = sum(len(scene.tiles) for scene in scenes)
    with Bar(tiles, "tile") as bar:
        outcomes = split(scenes, args.out, args.workers, bar.update)
    if faults := [outcome.fault for outcome in outcomes if outcome.fault]:
        raise InputError("\n".join([*faults, "All other scenes are split."]))
    written, lost = sum(outcome.written for outcome in outcomes), sum(outcome.lost for outcome in outcomes)
    if lost:
        warn([f"objects in no tile, being flat or nowhere 70% inside: {lost}; a wider --gap or a lower rate helps"])
    figures = {"scenes": len(scenes), "tiles": tiles, "written": written, "objects_in_no_tile": lost}
    summary = f"{len(scenes)} scenes are {tiles} tiles in {args.out}; {tiles - written} were there already"
    print(json.dumps(figures | {"notes": notes}, indent=1) if args.json else summary)
