import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from mmcv.ops import batched_nms
from mmdet.models.layers import multiclass_nms
from mmdet.models.task_modules import AnchorGenerator, MaxIoUAssigner
from mmdet.registry import TASK_UTILS
from mmdet.structures.bbox import HorizontalBoxes
from mmengine.structures import InstanceData
from torch.utils._python_dispatch import TorchDispatchMode

import mmgauss.plugin  # noqa: F401
from mmgauss.errors import InputError
from mmgauss.functional import bounds
from mmgauss.functional.assignment import assign_by_rank
from tests.functional.dense import draw, greedy, matrix, rank


def build(name, **options):
    return TASK_UTILS.build({"type": f"mmgauss.{name}Assigner", **options})


def anchors(side):
    generator = AnchorGenerator([4, 8, 16, 32, 64], [0.5, 1, 2], [8])
    return torch.cat(generator.grid_priors([(side // s, side // s) for s, _ in generator.strides], device="cpu"))


def scene(priors, objects, regions=None):
    truth = InstanceData(bboxes=objects, labels=torch.arange(len(objects)) % 3)
    return InstanceData(priors=priors), truth, None if regions is None else InstanceData(bboxes=regions)


settings = st.fixed_dictionaries(
    {
        "pos_iou_thr": st.sampled_from([0.5, 0.7]),
        "neg_iou_thr": st.sampled_from([0.3, 0.5, (0.1, 0.4)]),
        "min_pos_iou": st.sampled_from([0, 0.05, 0.3]),
        "gt_max_assign_all": st.booleans(),
        "match_low_quality": st.booleans(),
    }
)


@given(settings, st.integers(0, 10**6), st.sampled_from([0, 1, 25]), st.sampled_from([-1, 0.55]), st.booleans())
def test_thresholds_on_iou_equal_the_stock_assigner(options, seed, count, ignore, of_priors):
    generator = torch.Generator().manual_seed(seed)
    objects, regions = (draw(generator, n, 4, 128, seed % 2).float() for n in (count, 2))
    options |= {"ignore_iof_thr": ignore, "ignore_wrt_candidates": of_priors}
    inputs = scene(HorizontalBoxes(anchors(128)), HorizontalBoxes(objects), HorizontalBoxes(regions))
    ours = build("Threshold", **options).assign(*inputs)
    stock = MaxIoUAssigner(**options | {"min_pos_iou": options["min_pos_iou"] or 1e-30}).assign(*inputs)
    assert ours.num_gts == stock.num_gts
    for field in ("gt_inds", "labels", "max_overlaps"):
        assert torch.equal(getattr(ours, field), getattr(stock, field)), field


@given(settings, st.integers(0, 10**6))
def test_horizontal_thresholds_equal_the_stock_assigner_on_bounds(options, seed):
    objects = draw(torch.Generator().manual_seed(seed), 15, 5, 80, False).float()
    ours = build("Threshold", horizontal=True, **options).assign(*scene(anchors(64), objects))
    stock = MaxIoUAssigner(**options | {"min_pos_iou": options["min_pos_iou"] or 1e-30})
    assert torch.equal(ours.gt_inds, stock.assign(*scene(anchors(64), bounds(objects))).gt_inds)


@given(settings, st.integers(0, 10**6), st.sampled_from(["nwd", "kld", "gcd", "probiou", "p2p"]), st.booleans())
def test_thresholds_on_any_measure_equal_the_stock_rule(options, seed, measure, rotated):
    priors, objects = anchors(64).double(), draw(torch.Generator().manual_seed(seed), 15, 4 + rotated, 80, seed % 2)
    inputs = scene(priors, objects)
    ours = build("Threshold", measure=measure, **options).assign(*inputs)
    stock = MaxIoUAssigner(**options).assign_wrt_overlaps(matrix(measure, priors, objects), inputs[1].labels)
    assert torch.equal(ours.gt_inds, stock.gt_inds) and torch.equal(ours.labels, stock.labels)


@pytest.mark.parametrize("conflicts", ["best", "last"])
def test_ranking_real_anchors(conflicts):
    priors, objects = anchors(128), draw(torch.Generator().manual_seed(0), 30, 4, 128, coarse=True).float()
    inputs = scene(priors, objects)
    result = build("Ranking", conflicts=conflicts, constant=12.7).assign(*inputs)
    expected = rank(matrix("nwd", priors, objects, constant=12.7), objects, inputs[1].labels, 2, conflicts=conflicts)
    assert torch.equal(result.gt_inds, expected)
    assert torch.equal(result.labels, torch.where(expected > 0, (expected - 1) % 3, -1))


class Largest(TorchDispatchMode):
    size = 0

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        result = function(*args, **kwargs or {})
        self.size = max(self.size, result.numel() if isinstance(result, torch.Tensor) else 0)
        return result


def test_3000_objects_and_261888_anchors():
    priors, objects = anchors(1024), draw(torch.Generator().manual_seed(0), 3000, 4, 1024).float()
    ranking, inputs = build("Ranking"), scene(priors, objects)
    with Largest() as largest:
        assigned = ranking.assign(*inputs).gt_inds
        build("Threshold", pos_iou_thr=0.7, neg_iou_thr=0.3, measure="nwd").assign(*inputs)
    assert len(priors) == 261888 and largest.size < 8 * len(priors)
    assert assigned[assigned > 0].bincount()[1:].tolist() == [2] * 3000
    assert torch.equal(assigned, assign_by_rank(priors, objects, ranking.reach, chunk=50_000)[0])


def test_ranking_with_no_object_few_priors_or_ignore_regions():
    priors, box = torch.tensor([[0.0, 0, 8, 8], [6, 0, 14, 8], [90, 0, 98, 8]]), torch.tensor([[0.0, 0, 8, 8]])

    def assign(*inputs, **options):
        result = build("Ranking", **options).assign(*scene(*inputs))
        return result.gt_inds.tolist(), result.labels.tolist()

    assert assign(priors, box[:0], box, ignore_iof_thr=0.5) == ([0, 0, 0], [-1, -1, -1])
    assert assign(priors[:0], box) == ([], [])
    assert assign(priors.half(), box, topk=9) == ([1, 1, 1], [0, 0, 0])
    assert assign(priors, box, box, topk=1)[0] == [1, -1, 0]
    assert assign(priors, box, box, topk=1, ignore_iof_thr=0.5)[0] == [-1, 1, 0]


def test_an_inherited_key_is_named():
    with pytest.raises(InputError, match="pos_iou_thr.*_delete_=True"):
        build("Ranking", pos_iou_thr=0.7)


@pytest.mark.parametrize("kind", [4, 5])
@pytest.mark.parametrize(
    "extra", [{}, {"split_thr": 0}, {"class_agnostic": True}, {"class_agnostic": True, "split_thr": 0}]
)
def test_nms_from_a_config(kind, extra):
    generator = torch.Generator().manual_seed(0)
    boxes, scores = draw(generator, 150, kind, 60) + 100, torch.rand(150, generator=generator, dtype=torch.float64)
    labels = torch.arange(150) % 3
    config = {"type": "torch.ops.mmgauss.nms", "measure": "nwd", "iou_threshold": 0.6, "constant": 20, **extra}
    expected = greedy(boxes, scores, 0.6, "nwd", None if "class_agnostic" in extra else labels, constant=20)
    found, kept = batched_nms(boxes, scores, labels, config)
    assert kept.tolist() == expected and torch.equal(found[:, -1], scores[kept])
    by_class = torch.zeros(150, 4, dtype=torch.float64).scatter(1, labels[:, None], scores[:, None])
    assert torch.equal(multiclass_nms(boxes, by_class, 0, config, 10, box_dim=kind)[0], found[:10])


@pytest.mark.parametrize(
    ("measure", "threshold", "boxes"),
    [
        ("nwd", 0.5, [[796, 796, 800, 800], [0, 0, 4, 4]]),
        ("nwd", 0.1, [[4, 4, 6, 3, 0.2]] * 2),
        ("kld", 0.1, [[0, 0, 800, 800]] * 2),
        ("iou", 0.1, [[-90, -90, 10, 10]] * 2),
    ],
)
def test_classes_that_mmcvs_shift_leaves_close_do_not_suppress_each_other(measure, threshold, boxes):
    config = {"type": "torch.ops.mmgauss.nms", "measure": measure, "iou_threshold": threshold}
    kept = batched_nms(torch.tensor(boxes).float(), torch.tensor([0.9, 0.8]), torch.arange(2), config)[1]
    assert kept.tolist() == [0, 1]


@pytest.mark.parametrize("split_thr", [0, 10000])
def test_mmcvs_shift_does_not_round_half_precision_boxes(split_thr):
    boxes = torch.tensor([[0, 0, 800, 800], [1, 1, 4, 4], [1, 1, 4, 4], [5, 5, 8, 8]]).half()
    config = {"type": "torch.ops.mmgauss.nms", "iou_threshold": 0.5, "split_thr": split_thr}
    kept = batched_nms(boxes, torch.tensor([0.9, 0.8, 0.7, 0.6]), torch.tensor([0, 50, 50, 50]), config)[1]
    assert kept.tolist() == [0, 1, 3]


def test_the_operator_called_directly_works_across_all_boxes():
    found, kept = torch.ops.mmgauss.nms(torch.tensor([[0.0, 0, 4, 4], [5, 0, 9, 4]]), torch.arange(2.0), 0.5, "nwd")
    assert (found.tolist(), kept.tolist()) == ([[5, 0, 9, 4, 1]], [1])
