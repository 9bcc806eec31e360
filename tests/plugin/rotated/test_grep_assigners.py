import math

import pytest
import shapely
import torch
from torch.distributions import MultivariateNormal, kl_divergence

pytest.importorskip("mmrotate")

from mmengine.structures import InstanceData
from mmrotate.models.task_modules import ConvexAssigner
from mmrotate.structures.bbox import rbox2qbox

from mmgauss.errors import InputError
from mmgauss.functional import Gaussian, bhattacharyya, wasserstein_squared
from mmgauss.functional.mixture import low_component
from mmgauss.plugin.rotated.grep import assigners
from mmgauss.plugin.rotated.grep.assigners import (
    GRepATSSAssigner,
    GRepMaxAssigner,
    GRepPATSSAssigner,
    GRepPointAssigner,
)

MEASURES = list(assigners.MEASURES)


@pytest.fixture(autouse=True, params=[1, 1 << 19], ids=["chunks", "whole"])
def chunk(request, monkeypatch):
    monkeypatch.setattr(assigners, "PAIRS", request.param)


def scene():
    """Crowded objects, and at each location a noisy copy of one of the two nearest."""
    torch.manual_seed(0)
    boxes = torch.rand(25, 5).double() * torch.tensor([96, 96, 90, 50, 3]) + torch.tensor([0, 0, 10, 6, 0])
    grids = [torch.cartesian_prod(*[torch.arange(0.0, 96, s)] * 2, torch.tensor([float(s)])) for s in (8, 16, 32)]
    grid = torch.cat(grids).double()
    near = torch.cdist(grid[:, :2], boxes[:, :2]).argsort(1)[torch.arange(len(grid)), torch.arange(len(grid)) % 2]
    noise = torch.randn(len(grid), 5) * torch.rand(len(grid), 1) ** 2 * torch.tensor([6, 6, 1, 1, 0.1])
    pred = InstanceData(priors=boxes[near] + noise, strides=grid[:, 2], scores=torch.rand(len(grid), 1) * 9)
    return grid, pred, InstanceData(bboxes=boxes, labels=torch.arange(25) % 3)


def distances(measure, priors, boxes):
    if measure == "kld":
        p, g = (Gaussian.from_boxes(x, 1 / 36) for x in (priors, boxes[:, None]))
        return kl_divergence(MultivariateNormal(p.mean, p.covariance), MultivariateNormal(g.mean, g.covariance))
    return (bhattacharyya if measure == "bhattacharyya" else wasserstein_squared)(priors, boxes[:, None], scale=1 / 36)


@pytest.mark.parametrize("count", [1, 5])
def test_the_first_stage_is_the_stock_convex_assigner(count):
    grid, pred, truth = scene()
    pred.priors = grid
    ours = GRepPointAssigner(pos_num=count).assign(pred, truth)
    truth.bboxes = rbox2qbox(truth.bboxes)
    stock = ConvexAssigner(pos_num=count).assign(pred, truth)
    assert torch.equal(ours.gt_inds, stock.gt_inds) and torch.equal(ours.labels, stock.labels)


@pytest.mark.parametrize("measure", MEASURES)
def test_fixed_thresholds(measure):
    _, pred, truth = scene()
    d = distances(measure, pred.priors, truth.bboxes)
    if measure == "bhattacharyya":  # With the centre term twice.
        d = 2 * d - distances(measure, *(x * torch.tensor([0, 0, 1, 1, 1]) for x in (pred.priors, truth.bboxes)))
    scores = {"kld": (1 / (2 + d.sqrt())).exp() - 1, "bhattacharyya": 1 / (1 + d**2)}.get(measure, 1 / (2 + d))
    best, owner = scores.max(0)
    expected = torch.where(best >= 0.4, owner + 1, torch.where(best < 0.3, 0, -1))
    for index in scores.amax(1).argsort():
        expected[scores[index].argmax()] = index + 1
    assert expected.min() == -1 and 0 in expected
    assert torch.equal(GRepMaxAssigner(measure=measure).assign(pred, truth).gt_inds, expected)


@pytest.mark.parametrize("measure", MEASURES)
@pytest.mark.parametrize("weighted", [False, True])
def test_atss(measure, weighted):
    _, pred, truth = scene()
    d = distances(measure, pred.priors, truth.bboxes)
    scores = 1 / (1 + d**2) if measure == "bhattacharyya" else 1 / (2 + d)
    aspect = sum(max(w / h, h / w) for w, h in truth.bboxes[:, 2:4].tolist()) / 25
    bids = torch.zeros(26, len(pred)).double()
    for index, box in enumerate(truth.bboxes):
        order = (pred.priors[:, :2] - box[:2]).norm(dim=1).argsort()
        near = torch.cat([order[pred.strides[order] == stride][:9] for stride in (8, 16, 32)])
        own, outline = scores[index, near], shapely.Polygon(rbox2qbox(box).view(4, 2).tolist())
        good = own >= (own.mean() + own.std()) * (math.exp(-aspect / 4) if weighted else 1)
        good &= torch.from_numpy(shapely.contains_xy(outline, pred.priors[near, :2].numpy()))
        bids[index + 1, near[good]] = own[good]
    owners = GRepATSSAssigner(measure=measure, aspect_weighted=weighted).assign(pred, truth).gt_inds
    assert owners.count_nonzero() > 25 and torch.equal(owners, bids.argmax(0))


def test_patss_keeps_the_cheap_positives_of_atss():
    _, pred, truth = scene()
    before = GRepATSSAssigner(aspect_weighted=True).assign(pred, truth).gt_inds
    expected, costs = torch.zeros_like(before), pred.scores[:, 0].double()
    order = costs.argsort()
    for number in before.unique()[1:]:
        own = torch.cat([order[((before == number) & (pred.strides == stride))[order]][:2] for stride in (8, 16, 32)])
        own = own[costs[own].argsort()]
        expected[own[low_component(costs[own][None])[0]]] = number
    ours = GRepPATSSAssigner(keep=2, aspect_weighted=True).assign(pred, truth, loss_cls=lambda scores, *_: scores)
    assert torch.equal(ours.gt_inds, expected) and 20 < expected.count_nonzero() < before.count_nonzero()


@pytest.mark.parametrize("kind", [GRepPointAssigner, GRepMaxAssigner, GRepATSSAssigner, GRepPATSSAssigner])
def test_no_object_no_prior_and_twins_with_one_prior(kind):
    _, pred, truth = scene()
    assert kind().assign(pred, truth[:0]).gt_inds.tolist() == [0] * len(pred)
    assert kind().assign(pred[:0], truth).gt_inds.tolist() == []
    twins = InstanceData(bboxes=pred.priors[[0, 0]], labels=torch.tensor([2, 1]))
    result = kind().assign(pred[:1], twins, loss_cls=lambda scores, *_: scores)
    assert (result.gt_inds.tolist(), result.labels.tolist()) == ([1], [2])


def test_bad_settings_are_named():
    with pytest.raises(InputError, match="did you mean 'kld'"):
        GRepATSSAssigner(measure="KLD")
    with pytest.raises(InputError, match="topk must be positive"):
        GRepPATSSAssigner(topk=0)
    with pytest.raises(InputError, match="must not exceed"):
        GRepMaxAssigner(pos_thr=0.2)
