"""Anchors and real labels for the benchmarks of tiny objects."""

import torch
from mmdet.models.task_modules import AnchorGenerator

from benchmarks.harness import DATA
from mmgauss.scenes.coco import read_coco

RPN = AnchorGenerator(strides=[4, 8, 16, 32, 64], ratios=[0.5, 1, 2], scales=[8])


def anchors(side=800):
    """As a head builds them at every step: 159,882 for the RPN at 800 px."""
    return torch.cat(RPN.grid_priors([(-(-side // s),) * 2 for s, _ in RPN.strides], device="cpu"))


def labelled_images(side=800):
    """The boxes (x1, y1, x2, y2) of each labelled SkyFusion image, resized as the AI-TOD configs would."""
    truth = read_coco(DATA / "tiny/annotations.json")
    boxes = torch.tensor(truth.boxes).float()
    boxes[:, 2:] += boxes[:, :2]
    return [boxes[truth.image == i] * (side / truth.images[i].width) for i in sorted(set(truth.image))]
