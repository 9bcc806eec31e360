"""DOTA: scoring, merging and splitting.

The peers are MMRotate's. The detections are a BBAVectors model's 74,636 on 458 DOTA scenes, and ten copies of them
under new scene names. Ten scenes have their real labels. On the others the detections above 0.5, moved by a pixel or
two, stand in for labels, so that no detection is left out. For merging, each detection is put on one 1024 tile that
holds its centre, with the same noise; "with duplicates" puts it on all of them.

A metric is timed from `process` to its result, AP50 or the zip. Ours also reads the label files, and reads its zip back
to check it. A command is timed as a process, from files to result. The peer's scoring includes starting four workers.

The splitters are timed as processes, with two workers each, on three real scenes and on mosaics of them. The real
scenes are PNG files as OpenCV writes them, for which mmgauss has its own decoder; on so few, starting Python is most
of its time. Pillow's files take the general decoder, and a mosaic's repetition makes them easier than real ones. A
contestant that takes over five seconds runs once. Start-up is the whole time of a command with `--help`, which imports
all that it needs.
"""

import subprocess
import sys
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from itertools import count
from pathlib import Path
from shutil import rmtree
from tempfile import TemporaryDirectory

import cv2
import numpy as np
from PIL import Image

from benchmarks.harness import DATA, duration, race, speedups, table
from mmgauss.scenes.classes import DOTA
from mmgauss.scenes.images import image_files, read_image
from mmgauss.scenes.labels import format_labels, read_labels
from mmgauss.scenes.objects import Objects, rows_by
from mmgauss.scenes.polygons import bounds
from mmgauss.scenes.submission import read_detections, write_detections
from mmgauss.scenes.tiles import PADDING, Tiling

CLASSES = DOTA["dota-v1.0"]
Row = tuple[str, str, float, float]
serial = count()


def python(*arguments: object) -> None:
    subprocess.run([sys.executable, *map(str, arguments)], check=True, capture_output=True)


mmgauss = partial(python, "-m", "mmgauss")


def jittered(objects: Objects) -> Objects:
    return replace(objects, quads=objects.quads + np.tile(np.random.default_rng(0).normal(size=(len(objects), 2)), 4))


def repeated(objects: Objects, times: int) -> Objects:
    image = (objects.image + len(objects.images) * np.arange(times)[:, None]).ravel()
    images = tuple(f"{copy}{name}" for copy in range(times) for name in objects.images)
    return replace(objects[np.tile(np.arange(len(objects)), times)], image=image, images=images)


def labels_for(detections: Objects) -> Objects:
    real = read_labels(DATA / "dota/labels_for_scoring").with_classes(CLASSES)[0].with_images(detections.images)
    made = jittered(detections[(detections.values > 0.5) & ~np.isin(detections.image, real.image)])
    made = replace(made, values=np.zeros(len(made), int))
    columns = (np.concatenate([getattr(real, c), getattr(made, c)]) for c in ("quads", "values", "image", "label"))
    return Objects(*columns, detections.images, CLASSES)


def on_tiles(detections: Objects, duplicates: bool) -> Objects:
    centres, tiles, held = detections.quads.reshape(-1, 4, 2).mean(1).clip(0), [], []
    for scene, rows in zip(detections.images, rows_by(detections.image, len(detections.images)), strict=True):
        for tile in Tiling().tiles(scene, *centres[rows].max(0).astype(int) + 1):
            tiles.append(tile)
            held.append(rows[((centres[rows] - (tile.x, tile.y)) // tile.size == 0).all(1)])
    image, rows = np.repeat(np.arange(len(tiles)), list(map(len, held))), np.concatenate(held)
    kept = np.arange(len(rows)) if duplicates else np.unique(rows, return_index=True)[1]
    image, copies = image[kept], detections[rows[kept]]
    quads = copies.quads - np.array([(tile.x, tile.y) * 4 for tile in tiles])[image]
    return jittered(replace(copies, quads=quads, image=image, images=tuple(tile.name for tile in tiles)))


def samples(detections: Objects, truth: Objects | None = None) -> list[dict]:
    """What a test loop hands to a metric."""
    import torch
    from mmrotate.structures.bbox import qbox2rbox

    def instances(objects: Objects) -> list[dict]:
        boxes, labels = qbox2rbox(torch.tensor(objects.quads).float()), torch.tensor(objects.label)
        columns = {"bboxes": boxes, "labels": labels, "scores": torch.tensor(objects.values).float()}
        return [{k: v[rows] for k, v in columns.items()} for rows in rows_by(objects.image, len(objects.images))]

    empty = [{}] * len(detections.images)
    labels = [instances(truth[rows]) for rows in (truth.values == 0, truth.values != 0)] if truth else [empty, empty]
    keys = ("img_id", "pred_instances", "gt_instances", "ignored_instances")
    return [
        dict(zip(keys, row, strict=True)) for row in zip(detections.images, instances(detections), *labels, strict=True)
    ]


def evaluate(kind: type, data: list[dict], folder: Path | None = None, **options: object) -> None:
    metric = kind(outfile_prefix=folder and str(folder / f"out{next(serial)}"), **options)
    metric.dataset_meta = {"classes": CLASSES}
    for sample in data:
        metric.process(None, [sample])
    metric.evaluate(len(data))


def contest(work: str, data: list[dict], theirs: dict, ours: dict, *command: object) -> Iterator[Row]:
    from mmrotate.evaluation import DOTAMetric as Peer

    from mmgauss.plugin.rotated.dota_metric import DOTAMetric

    peer, *times = race(
        partial(evaluate, Peer, data, **theirs), partial(evaluate, DOTAMetric, data, **ours), partial(mmgauss, *command)
    )
    for interface, seconds in zip(("metric", "command"), times, strict=True):
        yield f"{work}: {interface}", "`DOTAMetric`", peer, seconds


def scoring(folder: Path, found: Objects, truth: Objects) -> Iterator[Row]:
    (labels := folder / "labelTxt").mkdir(parents=True)
    for name, rows in zip(truth.images, rows_by(truth.image, len(truth.images)), strict=True):
        text = format_labels(truth.quads[rows], np.array(CLASSES)[truth.label[rows]], truth.values[rows])
        (labels / f"{name}.txt").write_text(text)
    write_detections(found, folder)
    work, ours = f"Score {len(found):,} against {len(truth):,} objects", {"iou_thrs": 0.5, "labels": str(labels)}
    return contest(work, samples(found, truth), {}, ours, "eval", labels, folder, "--iou", 0.5)


def merging(folder: Path, tiles: Objects, remark: str = "") -> Iterator[Row]:
    write_detections(tiles, folder)
    work, ours = f"Merge {len(tiles):,} on {len(tiles.images):,} tiles{remark}", {"folder": folder, "format_only": True}
    command = ("merge", folder, folder / "merged", "--overwrite")
    return contest(work, samples(tiles), ours | {"merge_patches": True}, ours, *command)


def metrics(folder: Path) -> Iterator[Row]:
    from mmengine.logging import MMLogger

    MMLogger.get_instance("quiet", log_level="ERROR")
    real = read_detections(DATA / "dota/detections").with_classes(CLASSES)[0]
    for times in (1, 10):
        yield from scoring(folder / f"scenes{times}", repeated(real, times), repeated(labels_for(real), times))
    for times in (1, 10):
        yield from merging(folder / f"tiles{times}", repeated(on_tiles(real, duplicates=False), times))
    yield from merging(folder / "duplicates", on_tiles(real, duplicates=True), ", with duplicates")


def mosaics(folder: Path, side: int, copies: int) -> Path:
    """Square scenes paved with the real ones and their labels, saved as OpenCV saves them."""
    real = [
        (read_image(p), read_labels(DATA / f"dota/labelTxt/{n}.txt"))
        for n, p in image_files(DATA / "dota/images").items()
    ]
    for part in ("images", "labelTxt"):
        (folder / part).mkdir(parents=True)
    for copy in range(copies):
        pixels, labels = real[copy % len(real)]
        height, width, _ = pixels.shape
        pixels = cv2.copyMakeBorder(pixels, 0, side - height, 0, side - width, cv2.BORDER_WRAP)
        cv2.imwrite(str(folder / f"images/M{copy}.png"), pixels)
        shifts = np.array([(x, y) * 4 for x in range(0, side, width) for y in range(0, side, height)])
        quads = (labels.quads + shifts[:, None]).reshape(-1, 8)
        inside = (bounds(quads) < side).all(1)
        rows = labels[np.tile(np.arange(len(labels)), len(shifts))[inside]]
        text = format_labels(quads[inside], np.array(rows.classes)[rows.label], rows.values)
        (folder / f"labelTxt/M{copy}.txt").write_text(text)
    return folder


def splitters(work: str, scenes: Path, out: Path, gap: int, *rates: float) -> Row:
    script = Path(find_spec("mmrotate").origin).parent / ".mim/tools/data/dota/split/img_split.py"
    theirs, ours = out / "theirs", out / "ours"
    inputs = ("--img-dirs", scenes / "images", "--ann-dirs", scenes / "labelTxt", "--padding-value", *PADDING)
    options = ("--nproc", 2, "--rates", *rates)
    times = race(
        lambda: python(script, *inputs, "--save-dir", theirs / str(next(serial)), "--gaps", gap, *options),
        lambda: mmgauss("split", scenes, ours / str(next(serial)), "--gap", gap, *options),
    )
    sizes = [sum(path.stat().st_size for path in next(side.iterdir()).glob("images/*")) for side in (ours, theirs)]
    rmtree(out)
    return f"Split {work} (tiles take {sizes[0] / sizes[1]:.0%} of the peer's space)", "`img_split.py`", *times


def splitting(folder: Path) -> Iterator[Row]:
    large = mosaics(folder / "mosaics", 4000, 4)
    for work, scenes in (("three real scenes", DATA / "dota"), ("four of 4,000 × 4,000", large)):
        yield splitters(f"{work}, single-scale", scenes, folder / "out", 200, 1)
        yield splitters(f"{work}, multi-scale", scenes, folder / "out", 500, 0.5, 1, 1.5)
    for path in large.glob("images/*"):
        Image.fromarray(read_image(path)[..., ::-1]).save(path, compress_level=1)
    yield splitters("the four saved by Pillow, single-scale", large, folder / "out", 200, 1)


def run() -> str:
    with TemporaryDirectory() as name:
        folder = Path(name)
        rows = [*metrics(folder), *splitting(folder)]
    commands = ("split", "merge", "eval", "convert", "inspect")
    starts = race(*(partial(mmgauss, command, "--help") for command in commands), budget=0.5)
    return f"{speedups(rows)}\n\n{table(['Command', *commands], [['Start-up', *map(duration, starts)]])}"
