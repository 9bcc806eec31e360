"""The heads of GauCho, LGBB, the structure tensor and G-Rep, against the stock heads and on awkward batches."""

import math

import pytest
import torch

pytest.importorskip("mmrotate")

from mmdet.structures import DetDataSample
from mmengine import ConfigDict, DefaultScope
from mmengine.structures import InstanceData
from mmrotate.registry import MODELS
from mmrotate.structures import RotatedBoxes
from mmrotate.utils import register_all_modules

from mmgauss.errors import InputError
from mmgauss.functional import Gaussian, iou, nms, vote

STRIDES = [8, 16]
BOXES = [[30.0, 28, 40, 12, 0.5], [20.0, 44, 22, 22, 1.0], [40.0, 36, 14, 44, 0.0]]
TEST = dict(nms_pre=20, score_thr=0, nms=dict(type="nms_rotated", iou_threshold=0.1), max_per_img=10)
COMMON = dict(num_classes=2, in_channels=4, feat_channels=4, stacked_convs=1, norm_cfg=None, test_cfg=TEST)
FOCAL = dict(type="mmdet.FocalLoss", use_sigmoid=True)
QUALITY = dict(type="mmdet.QualityFocalLoss", use_sigmoid=True)
FCOS = dict(strides=STRIDES, regress_ranges=((-1, 32), (32, 1e8)), center_sampling=True)
SMOOTH = dict(loss_bbox=dict(type="mmdet.SmoothL1Loss", beta=1 / 9))
OVERLAP = dict(type="RBboxOverlaps2D")
RETINA = dict(
    anchor_generator=dict(type="FakeRotatedAnchorGenerator", scales=[3], ratios=[0.5, 1, 2], strides=STRIDES),
    loss_cls=FOCAL,
    train_cfg=dict(
        assigner=dict(type="mmdet.MaxIoUAssigner", pos_iou_thr=0.4, neg_iou_thr=0.3, iou_calculator=OVERLAP),
        allowed_border=-1,
        pos_weight=-1,
    ),
)


def grep(assigner, **options):
    init, refine = dict(type="mmgauss.GRepPointAssigner", pos_num=2), dict(type=f"mmgauss.GRep{assigner}Assigner")
    stages = dict(init=dict(assigner=init), refine=dict(assigner=refine))
    return dict(type="mmgauss.GRepHead", point_feat_channels=4, point_strides=STRIDES, train_cfg=stages, **options)


HEADS = {
    "gaucho-retina": dict(type="mmgauss.GauChoRetinaHead", **RETINA),
    "gaucho-quality": dict(
        RETINA, type="mmgauss.GauChoRetinaHead", loss_cls=QUALITY, test_cfg=dict(TEST, vote_thr=0.5)
    ),
    "gaucho-fcos": dict(type="mmgauss.GauChoFCOSHead", **FCOS),
    "lgbb": dict(type="mmgauss.LGBBRetinaHead", **RETINA),
    "lgbb-stock": dict(type="mmdet.RetinaHead", bbox_coder=dict(type="mmgauss.LGBBCoder"), **RETINA, **SMOOTH),
    "tensor": dict(type="mmgauss.StructureTensorFCOSHead", norm_on_bbox=True, **FCOS),
    "tensor-kld": dict(
        type="mmgauss.StructureTensorFCOSHead", use_hbbox_loss=False, loss_bbox=dict(type="mmgauss.KLDLoss"), **FCOS
    ),
    "grep-max": grep("Max", loss_bbox_refine=dict(type="mmgauss.GWDLoss")),
    "grep-atss": grep("ATSS", center_init=False),
    "grep-patss": grep("PATSS", loss_bbox_refine=dict(type="mmgauss.BhattacharyyaLoss")),
}
every_head = pytest.mark.parametrize("name", HEADS)


@pytest.fixture(autouse=True)
def scope():
    register_all_modules(init_default_scope=False)
    with DefaultScope.overwrite_default_scope("mmrotate"):
        yield


def build(config, **changes):
    torch.manual_seed(0)
    return MODELS.build(ConfigDict(COMMON | config | changes))


def batch(*images):
    generator = torch.Generator().manual_seed(1)
    features = [torch.randn(len(images), 4, 64 // s, 72 // s, generator=generator) for s in STRIDES]
    meta = dict(img_shape=(64, 72), pad_shape=(64, 72), scale_factor=(0.5, 0.5))
    truths = (InstanceData(bboxes=RotatedBoxes(boxes), labels=torch.arange(len(boxes)) % 2) for boxes in images)
    return features, [DetDataSample(gt_instances=truth, metainfo=meta) for truth in truths]


def losses(head, *images):
    return {key: sum(x) if isinstance(x, list) else x for key, x in head.loss(*batch(*images)).items()}


@every_head
@pytest.mark.parametrize("images", [(BOXES, []), ([], []), ([[30.0, 10, 40, 0, 0]],)], ids=["some", "none", "flat"])
@pytest.mark.parametrize("autocast", [False, True])
def test_every_parameter_gets_a_finite_gradient(name, images, autocast):
    head = build(HEADS[name])
    with torch.autocast("cpu", enabled=autocast):
        total = sum(losses(head, *images).values())
    total.backward()
    assert total.isfinite()
    assert [key for key, p in head.named_parameters() if p.grad is None or not p.grad.isfinite().all()] == []


@pytest.mark.parametrize("name", [name for name in HEADS if name not in ("grep-max", "grep-patss")])
def test_a_head_learns_to_predict_its_labels(name):
    head = build(HEADS[name], feat_channels=32, norm_cfg=dict(type="GN", num_groups=4))
    optimiser = torch.optim.Adam(head.parameters(), 0.01)
    for step in range(100):
        optimiser.param_groups[0]["lr"] = 0.012 * min(step / 30, 1 - step / 100)
        optimiser.zero_grad()
        sum(losses(head, BOXES[:1]).values()).backward()
        optimiser.step()
    (found,) = head.eval().predict(*batch([]), rescale=True)
    assert iou(found.bboxes.tensor[0], torch.tensor([60.0, 56, 80, 24, 0.5])) > 0.8
    if name.startswith("gaucho"):
        assert torch.allclose(math.pi * found.ellipses[:, 2:4].prod(1), found.bboxes.areas)
        assert torch.equal(found.ellipses[:, [0, 1, 4]], found.bboxes.tensor[:, [0, 1, 4]])


@every_head
def test_huge_outputs_give_valid_detections(name):
    features, samples = batch([])
    head = build(HEADS[name], test_cfg=TEST | dict(nms_pre=200)).eval()
    outputs = head([x * 1e6 for x in features])
    (found,) = head.predict_by_feat(*outputs, batch_img_metas=[samples[0].metainfo], with_nms=False)
    assert len(found) and found.bboxes.tensor.isfinite().all() and (found.bboxes.tensor[:, 2:4] > 0).all()


@pytest.mark.parametrize("loss", ["KLDLoss", "GWDLoss", "ProbIoULoss", "BhattacharyyaLoss", "NWDLoss", "SkewIoULoss"])
def test_the_factor_gives_the_loss_of_the_decoded_boxes(loss, monkeypatch):
    settings = dict(loss_bbox=dict(type=f"mmgauss.{loss}"), bbox_coder=dict(type="mmgauss.GauChoCoder"))
    expected = losses(build(RETINA, type="mmdet.RetinaHead", reg_decoded_bbox=True, **settings), BOXES, BOXES[:1])
    if loss != "SkewIoULoss":
        monkeypatch.delattr(Gaussian, "to_boxes")
    torch.testing.assert_close(losses(build(HEADS["gaucho-retina"], **settings), BOXES, BOXES[:1]), expected)


@pytest.mark.parametrize("normalised", [False, True])
def test_fcos_keeps_the_stock_losses_where_the_predictions_are_the_same(normalised):
    settings = dict(norm_on_bbox=normalised, use_hbbox_loss=True, loss_bbox=dict(type="mmdet.GIoULoss"))
    settings |= dict(angle_coder=dict(type="mmgauss.StructureTensorCoder"), loss_angle=dict(type="mmdet.L1Loss"))
    heads = [build(FCOS, type=kind, **settings) for kind in ("mmgauss.StructureTensorFCOSHead", "RotatedFCOSHead")]
    for head in heads:  # Each then predicts a square of two strides about its point.
        head.conv_reg.weight.data.zero_()
        head.conv_reg.bias.data[:] = torch.tensor([0, 0, 1, 1]) * math.log(2) if head is heads[0] else 1
    for scale, stride in zip(heads[1].scales, STRIDES, strict=True):
        scale.scale.data.fill_(1 if normalised else math.log(stride))
    ours, stock = (losses(head, BOXES[::2], BOXES[:1]) for head in heads)
    assert ours.pop("loss_angle") > 2 * stock.pop("loss_angle")  # Sides of several strides against unit sides.
    torch.testing.assert_close(ours, stock)


@pytest.mark.parametrize("version", ["oc", "le90", "le135"])
@pytest.mark.parametrize(
    ("box", "long", "short", "angle"),
    [
        ([21.0, 23, 16, 16, 1.0], 16, 16, 1 - math.pi / 2),
        ([21.0, 23, 8, 24, 1.0], 24, 8, 1 - math.pi / 2),
        # The tensor falls on one side of a convention's boundary, and the label on the other.
        *(
            ([21.0, 23, 60, 12, edge - e], 60, 12, edge + e)
            for edge in (math.pi / 2, -math.pi / 4)
            for e in (-1e-5, 1e-5)
        ),
    ],
)
def test_exact_tensor_outputs_cost_nothing_and_decode_to_the_label(version, box, long, short, angle):
    head = build(HEADS["tensor"], angle_version=version)
    cos, sin, a, b = math.cos(angle), math.sin(angle), long / 8, short / 32
    shape = torch.tensor([1, 3, math.log(long), math.log(short)])  # From the point (20, 20).
    tensor = torch.tensor([a * cos**2 + b * sin**2, a * sin**2 + b * cos**2, (a - b) * sin * cos])
    label = RotatedBoxes([box]).regularize_boxes(version)
    outputs, one = torch.cat([shape, tensor])[None], torch.ones(1)
    costs = head.box_losses(torch.tensor([[20.0, 20, 8]]), outputs, label, one[0], weight=one, avg_factor=one[0])
    assert max(costs.values()) < 1e-4

    maps = [[x.view(1, -1, 1, 1).expand(1, -1, 3, 3)] for x in (torch.zeros(2), shape, tensor, one)]
    head.prior_generator.strides = head.prior_generator.strides[:1]
    (found,) = head.predict_by_feat(*maps, batch_img_metas=[dict(img_shape=(64, 64))], with_nms=False)
    boxes = found.bboxes.tensor
    assert iou(boxes, label).max() > 0.999
    assert long == short or torch.allclose(found.bboxes.regularize_boxes(version), boxes, atol=1e-4)


@pytest.mark.parametrize("agnostic", [False, True])
@pytest.mark.parametrize("proposal", [[10.0, 14, 50, 40], [28.0, 30, 36, 16, 0.4]])
def test_the_second_stage_agrees_with_the_stock_head(agnostic, proposal):
    settings = dict(in_channels=2, fc_out_channels=4, roi_feat_size=1, num_classes=2, reg_class_agnostic=agnostic)
    settings |= dict(bbox_coder=dict(type="mmgauss.GauChoCoder"), loss_bbox=dict(type="mmgauss.ProbIoULoss"))
    settings |= {f"{branch}_predictor_cfg": dict(type="mmdet.Linear") for branch in ("cls", "reg")}
    settings |= dict(loss_cls=dict(type="mmdet.CrossEntropyLoss"), reg_decoded_bbox=True)
    ours, stock = (
        MODELS.build(dict(type=t, **settings)) for t in ("mmgauss.GauChoBBoxHead", "mmdet.Shared2FCBBoxHead")
    )
    rois, labels = torch.tensor([[0, *proposal]] * 3), torch.tensor([1, 2, 0])
    scores, deltas = ours(torch.randn(3, 2, 1, 1))
    targets = (labels, torch.ones(3), torch.tensor(BOXES), (labels < 2).float()[:, None].expand(3, 5))
    torch.testing.assert_close(ours.loss(scores, deltas, rois, *targets), stock.loss(scores, deltas, rois, *targets))
    nothing = ours.loss(scores, deltas, rois, torch.full((3,), 2), *targets[1:])["loss_bbox"]
    assert nothing == 0 and nothing.requires_grad
    (found,) = ours.predict_by_feat([rois], [scores], [deltas], [dict(img_shape=(64, 64))], ConfigDict(TEST))
    assert torch.allclose(math.pi * found.ellipses[:, 2:4].prod(1), found.bboxes[:, 2:4].prod(1))


@pytest.mark.parametrize("path", ["_deform", "_deform_by_mmcv"], ids=["cpu", "gpu"])
def test_grep_agrees_with_the_deformable_convolutions_of_the_stock_head(path):
    ours = build(HEADS["grep-max"], center_init=False).to(memory_format=torch.channels_last)
    ours._deform = getattr(ours, path)
    torch.nn.init.normal_(ours.reppoints_pts_init_out.weight)
    unused = dict(type="mmdet.L1Loss")
    settings = dict(loss_cls=FOCAL, loss_bbox_init=unused, loss_bbox_refine=unused, transform_method="rotrect")
    settings |= dict(point_base_scale=2, gradient_mul=0.3, center_init=False, train_cfg=None)
    stock = build(HEADS["grep-max"], type="RotatedRepPointsHead", **settings)
    stock.load_state_dict(ours.state_dict())
    features, _ = batch([], [])
    scores, first, second = stock(features)
    our_scores, our_first, hidden = ours(features)
    images, at = torch.tensor([0, 1, 1]), torch.tensor([[16.0, 8, 8], [0, 56, 8], [48, 16, 16]])

    def pick(maps):
        return torch.stack([maps[0][0, :, 1, 2], maps[0][1, :, 7, 0], maps[1][1, :, 1, 3]])

    refined = ours._refined(hidden, pick(our_first), images, at)
    torch.testing.assert_close((our_scores, our_first, refined), (scores, first, pick(second)))
    (our_scores[0].square().sum() + refined.square().sum()).backward()
    (scores[0].square().sum() + pick(second).square().sum()).backward()
    gradients = ({key: p.grad for key, p in head.named_parameters()} for head in (ours, stock))
    torch.testing.assert_close(*gradients, atol=1e-4, rtol=1e-3)
    torch.testing.assert_close(ours.eval()(features)[1], [x * s for x, s in zip(second, STRIDES, strict=True)])


@pytest.mark.parametrize("loss", ["KLDLoss", "BhattacharyyaLoss", "GWDLoss"])
@pytest.mark.parametrize("direction", [(0, 0), (1, 0), (0, 1), (1, 1), (30, -70)])
def test_collinear_and_coincident_points_give_a_finite_loss_and_gradient(loss, direction):
    head = build(HEADS["grep-max"], loss_bbox_refine=dict(type=f"mmgauss.{loss}"))
    points = (torch.arange(9.0)[:, None] * torch.tensor(direction) + 0.3).view(1, 18).requires_grad_()
    for stage in head.loss_bbox_init, head.loss_bbox_refine:
        value = head._stage_loss(stage, points, torch.tensor([[24.0, 24, 8]]), torch.tensor(BOXES[:1]))
        assert value.isfinite() and value > 0 and torch.autograd.grad(value, points)[0].isfinite().all()


def test_grep_takes_quadrilateral_labels():
    features, samples = batch([[31.0, 27, 40, 12, 0.5]], [])
    head = build(HEADS["grep-atss"])
    expected = head.loss(features, samples)
    for sample in samples:
        sample.gt_instances.bboxes = sample.gt_instances.bboxes.convert_to("qbox").tensor
    torch.testing.assert_close(head.loss(features, samples), expected, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize(
    ("name", "changes", "message"),
    [
        ("gaucho-retina", dict(bbox_coder=dict(type="DeltaXYWHTRBBoxCoder")), "bbox_coder=.*mmgauss.GauChoCoder"),
        ("gaucho-fcos", dict(loss_angle=dict(type="mmdet.L1Loss")), "predicts no angle"),
        ("gaucho-fcos", dict(bbox_coder=dict(type="mmgauss.GauChoCoder", target_stds=[2] * 5)), "target_stds"),
        ("lgbb", dict(loss_bbox=dict(type="mmdet.L1Loss")), "loss_bbox=.*mmgauss.LGBBLoss"),
        ("tensor", dict(angle_coder=dict(type="PseudoAngleCoder")), "angle_coder=.*mmgauss.StructureTensorCoder"),
        (
            "tensor",
            dict(angle_version="oc", angle_coder=dict(type="mmgauss.StructureTensorCoder", angle_version="le90")),
            "'oc' in the head",
        ),
        ("grep-max", dict(use_grid_points=True), "use_grid_points"),
    ],
)
def test_a_part_that_does_not_fit_is_named(name, changes, message):
    with pytest.raises(InputError, match=message):
        build(HEADS[name], **changes)


def test_the_score_is_taught_the_iou():
    head, box = build(HEADS["gaucho-quality"]), torch.tensor([12.0, 10, 8, 8, 0])
    anchors, boxes = torch.tensor([[[10.0, 10, 8, 8, 0]] * 2]), torch.stack([0 * box, box])[None]
    positive, scores = torch.tensor([[[0.0] * 5, [1] * 5]]), torch.zeros(1, 2, 1, 2, requires_grad=True)
    labels = torch.tensor([[2, 1]]), torch.ones(1, 2)
    loss, _ = head.loss_by_feat_single(scores, torch.zeros(1, 5, 1, 2), anchors, *labels, boxes, positive, 1)
    # Every score is 1/2. Three should be 0, and one the IoU of 48/80.
    assert loss.item() == pytest.approx(math.log(2) * (3 * 0.5**2 + 0.1**2), rel=1e-5)


@pytest.mark.parametrize("name", ["gaucho-retina", "gaucho-fcos"])
@pytest.mark.parametrize("least", [0, 1])
def test_a_head_votes_among_the_boxes_of_its_nms(name, least):
    head, (features, samples) = build(HEADS[name]).eval(), batch([])
    found = {}
    for with_nms in (False, True):
        settings = ConfigDict(TEST, score_thr=least, vote_thr=0.3)
        (found[with_nms],) = head.predict_by_feat(
            *head(features), batch_img_metas=[samples[0].metainfo], cfg=settings, rescale=True, with_nms=with_nms
        )
    voters, voted = found.values()
    assert "place" not in voted and bool(len(voted)) != least
    if len(voted):
        kept = nms(voters.bboxes.tensor, voters.scores, 0.1, labels=voters.labels)[:10]
        expected = vote(voters.bboxes.tensor, voters.scores, kept, 0.3, voters.labels)
        assert torch.equal(voted.scores, voters.scores[kept]) and iou(voted.bboxes.tensor, expected).min() > 0.999
        assert iou(voted.bboxes.tensor, voters.bboxes.tensor[kept]).min() < 0.95
