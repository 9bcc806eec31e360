"""Assigning anchors to tiny objects.

The 159,882 anchors of an RPN at 800 px are rebuilt for every call, and that time counts on both sides. The objects are
real SkyFusion boxes: those of the most crowded images, laid over each other. The dense peer is the published NWD-RKA
algorithm (the whole matrix, `topk`, a loop over the objects), written here with in-place arithmetic. Extra memory is
the rise in the peak resident set of a fresh process during its first call.
"""

import multiprocessing
import re
from functools import partial
from pathlib import Path

import torch
from mmdet.models.task_modules import MaxIoUAssigner
from mmengine.structures import InstanceData

from benchmarks.dense import DenseRanking, dense_nwd
from benchmarks.harness import duration, race, speedups, table
from benchmarks.tiny_data import anchors, labelled_images
from mmgauss.plugin.assigners.ranking import RankingAssigner
from mmgauss.plugin.assigners.threshold import ThresholdAssigner

THRESHOLDS = dict(pos_iou_thr=0.7, neg_iou_thr=0.3, min_pos_iou=0.3)


def crowd(count):
    return torch.cat(sorted(labelled_images(), key=len, reverse=True))[:count]


def assign(assigner, objects):
    truth = InstanceData(bboxes=objects, labels=torch.zeros(len(objects), dtype=torch.long))
    return assigner.assign(InstanceData(priors=anchors()), truth).gt_inds


def extra_megabytes(count):
    def peak():
        return int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) * 1024 / 1e6

    objects = crowd(count)
    Path("/proc/self/clear_refs").write_text("5")  # Linux then counts the peak from the present size.
    before = peak()
    assign(RankingAssigner(), objects)
    return peak() - before


def run():
    rows, stock_nwd = [], MaxIoUAssigner(**THRESHOLDS)
    stock_nwd.iou_calculator = dense_nwd
    for count in (25, 500):
        objects = crowd(count)
        ours = [partial(assign, RankingAssigner(conflicts=rule), objects) for rule in ("best", "last")]
        dense, best, last = race(partial(assign, DenseRanking(), objects), *ours, budget=0.6)
        rows.append((f"Ranking by NWD, {count} objects", "dense", dense, best))
        rows.append(("The same by the published rule", "dense", dense, last))
    for count in (25, 200):
        objects = crowd(count)
        for measure, stock in (("IoU", MaxIoUAssigner(**THRESHOLDS)), ("NWD", stock_nwd)):
            calls = [partial(assign, x, objects) for x in (stock, ThresholdAssigner(**THRESHOLDS, measure=measure))]
            rows.append((f"Thresholds on {measure}, {count} objects", "`MaxIoUAssigner`", *race(*calls, budget=0.4)))
    with multiprocessing.get_context("spawn").Pool(1) as fresh:
        megabytes = fresh.apply(extra_megabytes, [2500])
    (seconds,) = race(partial(assign, RankingAssigner(), crowd(2500)))
    large = [("Ranking by NWD, 2,500 objects", duration(seconds), f"{megabytes:.0f} MB")]
    return f"{speedups(rows)}\n\n{table(['Work', 'Time', 'Extra memory'], large)}"
