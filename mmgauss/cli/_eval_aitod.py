"""The part of ``mmgauss eval`` that scores COCO-format files by the AI-TOD protocol."""

import json
from argparse import Namespace

from tqdm import tqdm

from mmgauss.errors import InputError
from mmgauss.scenes.coco import read_coco, read_detections
from mmgauss.scoring.aitod import CAPS, score_aitod


def run(args: Namespace) -> None:
    with tqdm(desc="reading and scoring", total=3, unit="step", delay=1, leave=False, disable=None) as progress:
        truth = read_coco(args.labels)
        if not len(truth.label):
            raise InputError(f"{args.labels} has no annotations to score against")
        progress.update()
        detections = read_detections(args.detections, truth)
        progress.update()
        scores = score_aitod(truth, detections)
    if args.json:
        print(json.dumps(scores.overall | ({"per_class": scores.per_class} if args.per_class else {}), indent=1))
        return
    print(f"{len(detections.score):,} detections, {len(truth.label):,} objects, {len(truth.images):,} images")
    print(f"AI-TOD protocol, in percent: up to {CAPS[-1]:,} detections per image and class; lower oLRP is better")
    print("Sizes in pixels: vt up to 8, t 8 to 16, s 16 to 32, m from 32\n")
    print(scores.table(args.per_class))
