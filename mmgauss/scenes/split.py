"""Cutting scenes and their labels into tiles, in parallel, so that an interrupted run can go on."""

import json
import shutil
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import shapely

from mmgauss.errors import InputError
from mmgauss.files import atomic
from mmgauss.scenes.images import image_files, image_size, read_image, strays, write_image
from mmgauss.scenes.labels import SCENE_LABELS, TILE_LABELS, format_labels, label_files, read_labels, subfolder
from mmgauss.scenes.objects import Objects
from mmgauss.scenes.polygons import area, bounds, flat
from mmgauss.scenes.text import some
from mmgauss.scenes.tiles import Tile, Tiling, scene_of

RECORD = "split.json"
LEAST_INSIDE = 0.7
TRUNCATED = 2  # The difficulty of an object that a tile holds only in part.
_LARGE = 50_000_000  # Pixels. Larger scenes are held one at a time, so that memory does not grow with the workers.


@dataclass(frozen=True)
class Scene:
    name: str
    image: Path
    label_file: Path | None
    labels: Objects
    pixels: int
    tiles: list[Tile]

    @property
    def stamp(self) -> list[int]:
        """Changes when the image or the labels do."""
        stats = [path.stat() for path in (self.image, self.label_file) if path]
        return [number for stat in stats for number in (stat.st_size, stat.st_mtime_ns)]


def find_scenes(roots: Sequence[Path], tiling: Tiling) -> tuple[list[Scene], list[str]]:
    """The scenes of folders with ``images`` and perhaps ``labelTxt``, all checked; and notes on what will be lost."""
    scenes: dict[str, Scene] = {}
    notes = []
    for root in roots:
        if not (folder := subfolder(root, "images")):
            raise InputError(f"{root} has no folder images: it should hold images/ and, but for a test set, labelTxt/")
        images, labelled = image_files(folder), subfolder(root, SCENE_LABELS, TILE_LABELS, "labels")
        files = label_files(labelled) if labelled else {}
        if labelled and not files and any(not entry.name.startswith(".") for entry in labelled.iterdir()):
            raise InputError(f"{labelled} holds no label files (*.txt): move them there, or run mmgauss convert")
        if files and files.keys().isdisjoint(images):
            raise InputError(f"no label file in {labelled} has the name of an image: {strays(images, files)[0]}")
        notes += [f"{root}: {note}" for note in (strays(images, files) if files else ["no labels, so a test set"])]
        for name, path in images.items():
            if name in scenes:
                raise InputError(f"{scenes[name].image} and {path} have the same name: rename one")
            labels, (width, height) = read_labels(files.get(name, {})), image_size(path)
            scenes[name] = Scene(name, path, files.get(name), labels, width * height, tiling.tiles(name, width, height))
    return list(scenes.values()), notes


def tile_labels(labels: Objects, tiles: Sequence[Tile]) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """For each tile, the rows of the objects with at least 70% of their area in it, and their difficulties there."""
    quads = labels.quads.astype(np.float32).astype(np.float64)
    boxes, areas = bounds(quads), area(quads)
    outlines = shapely.polygons(quads.reshape(-1, 4, 2))
    outlines[flat(quads)] = None
    tree = shapely.STRtree(outlines)
    for tile in tiles:
        low, high = np.array([tile.x, tile.y]), np.array([tile.x, tile.y]) + tile.size
        window = shapely.box(*low, *high)
        rows = np.sort(tree.query(window))
        cut = ((boxes[rows, :2] < low) | (boxes[rows, 2:] > high)).any(1)
        kept = ~cut
        inside = shapely.area(shapely.intersection(shapely.make_valid(outlines[rows[cut]]), window))
        kept[cut] = inside / areas[rows[cut]] >= LEAST_INSIDE
        yield rows[kept], np.where(cut, TRUNCATED, labels.values[rows])[kept]


def claim(out: Path, scenes: Sequence[Scene], tiling: Tiling, overwrite: bool) -> None:
    """Record in ``out`` what its tiles are cut from, and how. Tiles that would not match are refused or removed."""
    path, settings = out / RECORD, {"size": tiling.size, "gap": tiling.gap, "rates": sorted(tiling.rates)}
    stamps = {scene.name: scene.stamp for scene in scenes}
    if any(out.resolve() == scene.image.parent.parent.resolve() for scene in scenes):
        raise InputError(f"{out} holds the scenes: choose another folder for the tiles")
    if path.exists():
        try:
            record = json.loads(path.read_bytes())
            known, before = dict(record["scenes"]), {name: record[name] for name in settings}
        except (ValueError, KeyError, TypeError):
            raise InputError(f"{path} is damaged: split into a new folder") from None
        stale = {name for name, stamp in known.items() if before != settings or stamps.get(name, stamp) != stamp}
        if stale and not overwrite:
            cause = f"tiles cut with {before}" if before != settings else f"tiles of other files for {some(stale)}"
            raise InputError(f"{out} holds {cause}: choose another folder, or pass --overwrite")
        for file in out.glob("*/*"):
            name = file.stem if file.parent.name == SCENE_LABELS else scene_of(file.stem)
            ours = file.parent.name in ("images", TILE_LABELS, SCENE_LABELS)
            if ours and (name in stale or file.match(".*.partial.*")):
                file.unlink()
        stamps = {name: stamp for name, stamp in known.items() if name not in stale} | stamps
    elif out.exists() and any(not entry.name.startswith(".") for entry in out.iterdir()):
        raise InputError(f"{out} holds files that mmgauss split did not write: choose a new or empty folder")
    with atomic(path) as draft:
        draft.write_text(json.dumps(settings | {"scenes": stamps}), encoding="utf-8")


@dataclass(frozen=True)
class Outcome:
    written: int = 0
    lost: int = 0  # Objects that are in no tile.
    fault: str | None = None


def _write_tile(tile: Tile, pixels: np.ndarray, out: Path, advance: Callable[[int], object]) -> None:
    write_image(out / "images" / f"{tile.name}.png", tile.cut(pixels))
    advance(1)


def _split_scene(scene: Scene, out: Path, advance: Callable[[int], object], each: Callable = map) -> Outcome:
    # Every file appears whole or not at all, so one that is there is done.
    missing = [tile for tile in scene.tiles if not (out / "images" / f"{tile.name}.png").exists()]
    advance(len(scene.tiles) - len(missing))
    if missing:
        try:
            pixels = read_image(scene.image)
        except InputError as error:
            return Outcome(fault=str(error))
        list(each(partial(_write_tile, pixels=pixels, out=out, advance=advance), missing))
    labels, placed = scene.labels, np.zeros(len(scene.labels), bool)
    quads, names = labels.quads.astype(np.float32), np.array(labels.classes, dtype=object)[labels.label]
    for tile, (rows, difficulties) in zip(scene.tiles, tile_labels(labels, scene.tiles), strict=True):
        placed[rows] = True
        if not (path := out / TILE_LABELS / f"{tile.name}.txt").exists():
            text = format_labels(quads[rows] - np.tile([tile.x, tile.y], 4), names[rows], difficulties.tolist())
            with atomic(path) as draft:
                draft.write_bytes(text.encode())
    if scene.label_file and not (path := out / SCENE_LABELS / f"{scene.name}.txt").exists():
        with atomic(path) as draft:
            shutil.copyfile(scene.label_file, draft)
    return Outcome(len(missing), int(np.sum(~placed)))


def split(scenes: Sequence[Scene], out: Path, workers: int, advance: Callable[[int], object]) -> list[Outcome]:
    """Write what ``out`` lacks of the scenes' tiles and labels, calling ``advance`` with the count of tiles done.

    Decoding and compressing release the interpreter's lock, so threads scale, start at once, and share a large scene.
    """
    ordinary = sorted((scene for scene in scenes if scene.pixels <= _LARGE), key=lambda scene: -scene.pixels)
    pool = ThreadPoolExecutor(workers)
    try:
        outcomes = list(pool.map(partial(_split_scene, out=out, advance=advance), ordinary))
        return outcomes + [_split_scene(scene, out, advance, pool.map) for scene in scenes if scene.pixels > _LARGE]
    finally:
        pool.shutdown(cancel_futures=True)
