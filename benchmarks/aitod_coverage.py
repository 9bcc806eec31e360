"""The share of SkyFusion's objects that get a positive anchor, by size: `python -m benchmarks.aitod_coverage`."""

import torch
from mmengine.structures import InstanceData

from benchmarks.harness import table
from benchmarks.tiny_data import anchors, labelled_images
from mmgauss.plugin.assigners.ranking import RankingAssigner
from mmgauss.plugin.assigners.threshold import ThresholdAssigner

RULES = {
    "IoU thresholds": ThresholdAssigner(0.7, 0.3, 0.3),
    "NWD thresholds": ThresholdAssigner(0.7, 0.3, 0.3, measure="nwd"),
    "Ranking, published rule": RankingAssigner(conflicts="last"),
    "Ranking, default": RankingAssigner(),
}
SIZES = ("up to 8 px", "8 to 16 px", "16 to 32 px", "over 32 px")


def served(assigner, priors, objects):
    truth = InstanceData(bboxes=objects, labels=torch.zeros(len(objects), dtype=torch.long))
    return torch.isin(torch.arange(len(objects)) + 1, assigner.assign(priors, truth).gt_inds.unique())


if __name__ == "__main__":
    images, priors = labelled_images(), InstanceData(priors=anchors())
    boxes = torch.cat(images)
    size = torch.bucketize((boxes[:, 2:] - boxes[:, :2]).prod(1).sqrt(), torch.tensor([8.0, 16, 32]) + 1e-3)
    groups = [size == k for k in range(len(SIZES))] + [size >= 0]
    rows = [["Objects", *(f"{int(group.sum()):,}" for group in groups)]]
    for name, assigner in RULES.items():
        hit = torch.cat([served(assigner, priors, objects) for objects in images]).float()
        rows.append([name, *(f"{hit[group].mean():.1%}" for group in groups)])
    print(table(["", *SIZES, "All"], rows))
