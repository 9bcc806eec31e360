"""Scoring by the AI-TOD protocol.

The small case is all 18 figures for the 9,013 synthetic detections on SkyFusion's 449 images, from the two files.
`faster-coco-eval` is given AI-TOD's ranges and caps; it computes no oLRP. The large case has the size of AI-TOD's test
set: generated objects and detections, scored once by `mmgauss eval` in a process of its own, start-up included.
"""

import json
import tempfile
import time
from pathlib import Path

import numpy as np
from faster_coco_eval import COCO, COCOeval_faster

from benchmarks.harness import DATA, duration, peak_gigabytes, race, speedups, table
from mmgauss.scenes.coco import Detections, read_coco, read_detections, write_detections
from mmgauss.scoring.aitod import CAPS, SIZES, score_aitod

FILES = DATA / "tiny/annotations.json", DATA / "tiny/detections.json"


def ours():
    truth = read_coco(FILES[0])
    return score_aitod(truth, read_detections(FILES[1], truth))


def peer():
    truth = COCO(str(FILES[0]))
    run = COCOeval_faster(truth, truth.loadRes(str(FILES[1])), "bbox")
    run.params.maxDets, run.params.areaRng, run.params.areaRngLbl = (
        list(CAPS),
        [[0, 1e10], *SIZES.values()],
        ["all", *SIZES],
    )
    run.evaluate()
    run.accumulate()


def generate(folder, images=14000, objects=25, copies=12):
    rng = np.random.default_rng(0)
    image, label = np.arange(images).repeat(objects), rng.choice(8, images * objects, p=[0.02] * 7 + [0.86])
    boxes = rng.uniform([0, 0, 3, 3], [780, 780, 24, 24], (len(image), 4)).round(1)
    rows = zip(image.tolist(), label.tolist(), boxes.tolist(), strict=True)
    content = {
        "images": [{"id": id} for id in range(images)],
        "categories": [{"id": id, "name": str(id)} for id in range(8)],
        "annotations": [{"image_id": i, "category_id": k, "bbox": box} for i, k, box in rows],
    }
    (labels := folder / "labels.json").write_text(json.dumps(content))
    boxes = np.abs(rng.normal(boxes.repeat(copies, 0), 2))
    found = Detections(image.repeat(copies), label.repeat(copies), boxes, rng.random(len(boxes)))
    write_detections(folder / "detections.json", found, read_coco(labels))
    return labels, folder / "detections.json"


def run():
    small = speedups([("SkyFusion, from the files", "faster-coco-eval", *race(peer, ours))])
    with tempfile.TemporaryDirectory() as folder:
        files = generate(Path(folder))
        work = f"14,000 images of 25 objects and 300 detections ({files[1].stat().st_size / 1e6:.0f} MB of JSON)"
        start = time.perf_counter()
        peak = peak_gigabytes("eval", *files)
        row = work, duration(time.perf_counter() - start), f"{peak:.1f} GB"
    return f"{small}\n\n{table(['Work', 'Time', 'Peak memory'], [row])}"
