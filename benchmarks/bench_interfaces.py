"""The other interfaces.

What the other sections leave out, each at a small and a large size. Anchors are those of an RPN, and objects are
random boxes of 8 to 128 px. Scattered so, few suppress each other, which is the worst case for the peers' NMS. A coder
has no peer that codes alike, so it stands against MMRotate's own, encoding and then decoding. A data set is built and
checked, without reading an image's pixels; ours also reads each header.
"""

import contextlib
import io
from functools import partial

import torch
import torchvision
from mmcv import ops
from mmdet.datasets import CocoDataset
from mmdet.models.task_modules import BboxOverlaps2D, MaxIoUAssigner
from mmengine.structures import InstanceData
from mmrotate.datasets import DOTADataset as StockDataset
from mmrotate.models.task_modules import DeltaXYWHTRBBoxCoder, FakeRBboxOverlaps2D, RBboxOverlaps2D
from mmrotate.structures.bbox import RotatedBoxes, hbox2rbox

from benchmarks.dense import DenseRanking
from benchmarks.harness import DATA, race, speedups
from benchmarks.pairs import near_pairs
from benchmarks.tiny_data import anchors
from mmgauss import functional as F
from mmgauss.plugin.aitod_dataset import AITODDataset
from mmgauss.plugin.assigners.ranking import RankingAssigner
from mmgauss.plugin.assigners.threshold import ThresholdAssigner
from mmgauss.plugin.box_similarity import BoxSimilarity
from mmgauss.plugin.rotated.dota_dataset import DOTADataset
from mmgauss.plugin.rotated.gaucho.coder import GauChoCoder
from mmgauss.plugin.rotated.lgbb.coder import LGBBCoder
from mmgauss.scenes.coco import read_coco

THRESHOLDS = dict(pos_iou_thr=0.5, neg_iou_thr=0.4, min_pos_iou=0.1)


def row(work, peer, theirs, ours, *arguments):
    return work, peer, *race(partial(theirs, *arguments), partial(ours, *arguments), budget=0.15)


def scenes():
    for count, side in ((3, 128), (40, 448)):
        objects, priors = near_pairs(count)[1] * torch.tensor([side / 1024] * 2 + [1] * 3), anchors(side)
        yield f"{count} × {len(priors):,}", objects, priors


def calculators():
    for size, objects, priors in scenes():
        rotated = RotatedBoxes(objects), RotatedBoxes(hbox2rbox(priors))
        yield row(
            f"`BoxSimilarity`, rotated, {size}", "`RBboxOverlaps2D`", RBboxOverlaps2D(), BoxSimilarity(), *rotated
        )
        pair = FakeRBboxOverlaps2D(), BoxSimilarity(horizontal=True)
        yield row(f"`BoxSimilarity`, on bounds, {size}", "`FakeRBboxOverlaps2D`", *pair, *rotated)
        upright = F.bounds(objects), priors
        yield row(f"`BoxSimilarity`, upright, {size}", "`BboxOverlaps2D`", BboxOverlaps2D(), BoxSimilarity(), *upright)
        pair = torchvision.ops.box_iou, partial(F.pairwise, "iou")
        yield row(f"`pairwise('iou')`, upright, {size}", "torchvision", *pair, *upright)


def assigners():
    for size, objects, priors in scenes():
        truth = InstanceData(bboxes=F.bounds(objects), labels=torch.zeros(len(objects), dtype=torch.long))
        scene = InstanceData(priors=priors), truth
        pair = MaxIoUAssigner(**THRESHOLDS).assign, ThresholdAssigner(**THRESHOLDS).assign
        yield row(f"`ThresholdAssigner`, upright, {size}", "`MaxIoUAssigner`", *pair, *scene)
        yield row(
            f"`RankingAssigner`, {size}",
            "dense",
            DenseRanking().assign,
            RankingAssigner(conflicts="last").assign,
            *scene,
        )


def suppression():
    for count in (60, 6000):
        boxes, scores = near_pairs(count)[1], torch.rand(count, generator=torch.Generator().manual_seed(0))
        yield row(f"`nms`, {count:,} rotated boxes", "mmcv", ops.nms_rotated, F.nms, boxes, scores, 0.1)
        yield row(
            f"`nms`, {count:,} upright boxes", "torchvision", torchvision.ops.nms, F.nms, F.bounds(boxes), scores, 0.5
        )


def coders():
    def there_and_back(coder):
        return lambda priors, boxes: coder.decode(priors, coder.encode(priors, boxes))

    stock = there_and_back(DeltaXYWHTRBBoxCoder(angle_version="le90", edge_swap=True, proj_xy=True))
    for kind in (GauChoCoder, LGBBCoder):
        for count in (100, 200_000):
            pair = map(RotatedBoxes, near_pairs(count))
            yield row(
                f"`{kind.__name__}`, {count:,} boxes", "`DeltaXYWHTRBBoxCoder`", stock, there_and_back(kind()), *pair
            )


def data_sets():
    for part in ("test", "train"):
        files = dict(data_root=str(DATA / "ssdd" / part), ann_file="labelTxt", data_prefix=dict(img_path="images"))
        pair = (
            partial(kind, metainfo=dict(classes=("ship",)), img_suffix="jpg", **files)
            for kind in (StockDataset, DOTADataset)
        )
        yield row(f"`DOTADataset`, SSDD's {part} split", "MMRotate's", *pair)
    labels = DATA / "tiny/annotations.json"
    settings = dict(ann_file=str(labels), metainfo=dict(classes=read_coco(labels).classes), data_prefix=dict(img=""))
    with contextlib.redirect_stdout(io.StringIO()):
        found = row(
            "`AITODDataset`, 8,387 boxes",
            "`CocoDataset`",
            *(partial(kind, **settings) for kind in (CocoDataset, AITODDataset)),
        )
    yield found


def run() -> str:
    return speedups([*calculators(), *assigners(), *suppression(), *coders(), *data_sets()])
