"""Losses against their peers.

One forward and backward pass in float32. The losses are called as modules, with a weight for each coordinate as in an
anchor head, and the peer is the faster of MMRotate's two classes. Plain ProbIoU compares the two functions.
A *fused* loss has `fused=True`: it is compiled once, at 64 pairs, and that time does not count. No peer is compiled.
"""

import os

import torch
from mmrotate.models.losses import GDLoss, GDLoss_v1, KFLoss

from benchmarks.harness import race, speedups
from benchmarks.pairs import SIZES, near_pairs, step
from mmgauss.functional import probiou
from mmgauss.plugin.losses.bhattacharyya import ProbIoULoss
from mmgauss.plugin.losses.kfiou import KFIoULoss
from mmgauss.plugin.losses.kld import KLDLoss
from mmgauss.plugin.losses.wasserstein import GWDLoss

LOSSES = {
    "KLD": (KLDLoss(), GDLoss("kld", fun="log1p", tau=1, sqrt=False), GDLoss_v1("kld", fun="log1p", tau=1)),
    "GWD": (GWDLoss(), GDLoss("gwd"), GDLoss_v1("gwd", fun="")),
}
LOSSES["Fused KLD"] = KLDLoss(fused=True), *LOSSES["KLD"][1:]


def against_gd_losses():
    for name, losses in LOSSES.items():
        for label, count in SIZES.items():
            pred, target = near_pairs(count)
            steps = [step(loss, pred, target, torch.ones(count, 5)) for loss in losses]
            steps[0]()  # A fused loss compiles now.
            ours, *peers = race(*steps, budget=0.4)
            yield f"{name}, {label} pairs", ["`GDLoss`", "`GDLoss_v1`"][peers.index(min(peers))], min(peers), ours


def as_a_head_calls_it(rows=294_912, positives=500):
    pred, target = near_pairs(rows)
    weight = torch.zeros(rows, 5)
    weight[torch.randperm(rows, generator=torch.Generator().manual_seed(0))[:positives]] = 1
    for name, losses in LOSSES.items():
        steps = (step(loss, pred, target * weight, weight, avg_factor=positives) for loss in losses)
        ours, *peers = race(*steps, budget=0.4)
        for peer, seconds in zip(["`GDLoss`", "`GDLoss_v1`"], peers, strict=True):
            yield f"{name}, {rows:,} rows, {positives} positive", peer, seconds, ours


def against_kfloss():
    def with_deltas(loss):
        return lambda pred, target, weight: loss(pred, target, weight, pred_decode=pred, targets_decode=target)

    for label, count in SIZES.items():
        pred, target = near_pairs(count)
        losses = with_deltas(KFLoss()), with_deltas(KFIoULoss(fun="none", centre="encoded")), KFIoULoss()
        peer, *ours = race(*(step(loss, pred, target, torch.ones(count, 5)) for loss in losses), budget=0.4)
        for form, seconds in zip(["MMRotate's form", "default form"], ours, strict=True):
            yield f"KFIoU, {form}, {label} pairs", "`KFLoss`", peer, seconds


def against_ultralytics():
    threads = torch.get_num_threads()
    os.environ["YOLO_OFFLINE"] = "true"
    from ultralytics.utils.metrics import probiou as theirs

    torch.set_num_threads(threads)
    fused = ProbIoULoss(fused=True)
    for label, count in SIZES.items():
        pair = near_pairs(count)
        steps = [step(loss, *pair) for loss in (theirs, probiou, fused)]
        steps[2]()
        peer, *ours = race(*steps, budget=0.4)
        for name, seconds in zip(["ProbIoU", "Fused `ProbIoULoss`"], ours, strict=True):
            yield f"{name}, {label} pairs", "Ultralytics", peer, seconds


def run() -> str:
    return speedups([*against_gd_losses(), *as_a_head_calls_it(), *against_kfloss(), *against_ultralytics()])
