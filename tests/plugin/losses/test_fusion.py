"""Compiled losses give what the plain ones give, from one graph."""

import copy
import pickle

import pytest
import torch
from mmengine.logging import MessageHub
from torch.testing import assert_close

from mmgauss import functional as F
from mmgauss.errors import InputError
from tests.functional.test_precision import boxes as extreme_boxes
from tests.functional.textbook import nudged, random_boxes
from tests.plugin.losses.test_every_loss import EVERY, build, every_loss, run

MODERN = hasattr(getattr(torch, "compiler", None), "set_stance")
compiles = pytest.mark.skipif(not MODERN, reason="this PyTorch cannot compile")


@pytest.fixture
def graphs():
    """A compiler that traces both passes without building kernels, and counts. Any graph break is an error."""
    from torch._dynamo.testing import CompileCounterWithBackend
    from torch._dynamo.utils import counters

    torch.compiler.reset()
    counters.clear()
    counter = CompileCounterWithBackend("aot_eager")
    with torch.compiler.set_stance(force_backend=counter):
        yield counter
    assert not counters["graph_break"]


def from_a_head(rows, positives, kind=5):
    """The rows of weight 0 hold rubbish, and one prediction has collapsed."""
    target, weight = random_boxes(rows, rows, kind=5 if kind == 8 else kind).float(), torch.zeros(rows, kind)
    target = F.corners(target).flatten(1) if kind == 8 else target
    pred = target + torch.linspace(0.01, 0.3, kind)
    weight[:positives] = torch.linspace(0.5, 1, positives)[:, None]
    pred[positives:], target[positives:] = torch.inf, torch.nan
    if kind == 5:
        pred[0, 2] = 0
    return pred, target, weight


def agree(loss, plain, *arguments, **options):
    assert_close(run(loss, *arguments, **options), run(plain, *arguments, **options), rtol=1e-3, atol=1e-5)


@compiles
@every_loss
def test_one_graph_serves_any_number_of_positives(name, graphs):
    loss, plain = build(name, fused=True), build(name)
    for rows, positives in [(5, 5), (9, 4), (9, 0), (1, 1), (300, 1), (5000, 0), (5000, 1), (5000, 70), (6000, 6000)]:
        agree(loss, plain, *from_a_head(rows, positives), avg_factor=positives + 1)
    agree(loss, plain, *from_a_head(30, 30)[:2])
    agree(loss, plain, *from_a_head(30, 9), reduction_override="none")
    assert graphs.frame_count == 1


@compiles
@pytest.mark.parametrize(
    ("name", "kind"), [*((name, 5) for name in EVERY), ("NWD", 4), ("KLD", 7), ("KLD", 8), ("SkewIoU", 8), ("EWD", 8)]
)
def test_the_whole_module_compiles_too(name, kind, graphs):
    loss = torch.compile(build(name), fullgraph=True)
    for positives in (7, 0, 1, 40):
        agree(loss, build(name), *from_a_head(40, positives, kind), avg_factor=torch.tensor(positives + 1.0))
    assert graphs.frame_count == 1


@compiles
def test_gaussians_and_targets_that_learn(graphs):
    def gradients(loss, rows):
        boxes = [random_boxes(seed, rows).float().requires_grad_() for seed in (0, 1)]
        value = loss(*map(F.Gaussian.from_boxes, boxes), torch.arange(rows) % 3)
        return value, torch.autograd.grad(value, boxes)

    loss = build("ProbIoU", fused=True)
    for rows in (100, 4, 33):
        assert_close(gradients(loss, rows), gradients(build("ProbIoU"), rows))
    assert graphs.frame_count == 1


@compiles
def test_the_schedule_of_probiou_switches(graphs):
    hub, pair = MessageHub.get_instance("fused schedule"), from_a_head(20, 20)
    loss = build("ProbIoU", fused=True, switch_iter=2, early_weight=3)
    for step in range(4):
        hub.update_info("iter", step)
        agree(loss, build("Bhattacharyya", loss_weight=3) if step < 2 else build("ProbIoU"), *pair)
    assert graphs.frame_count == 2


@compiles
def test_many_losses_and_their_copies_are_all_compiled(graphs):
    loss, pair = build("KLD", fused=True), from_a_head(9, 9)
    for gain in range(1, 11):  # PyTorch gives up on a function after eight variants.
        loss = (copy.deepcopy if gain % 2 else lambda loss: pickle.loads(pickle.dumps(loss)))(loss)
        loss.gain = gain
        agree(loss, build("KLD", gain=gain), *pair)
    assert graphs.frame_count == 10


@compiles
def test_deltas_are_refused():
    deltas = torch.linspace(-0.5, 0.5, 50).view(5, 10).mT
    with pytest.raises(InputError, match="reg_decoded_bbox=True"):
        build("KLD", fused=True)(deltas, deltas.flip(0), torch.ones(10))


@compiles
@pytest.mark.parametrize("name", ["KLD", "ProbIoU"])
def test_real_kernels_are_close_to_float64(name):
    target = extreme_boxes((1, 1e5), 1000)
    pred, target, loss = nudged(target, 0.3).float(), target.float(), build(name, reduction="none", fused=True)
    value, gradient = run(loss, pred, target)
    exact, exact_gradient = run(build(name, reduction="none"), pred.double(), target.double())
    assert ((value - exact).abs() / exact).quantile(0.99) < 1e-3
    assert ((gradient - exact_gradient).norm(dim=1) / (exact_gradient.norm(dim=1) + 1e-30)).quantile(0.95) < 1e-2
    assert all(result.isfinite().all() for other in (target, target.roll(1, 0)) for result in run(loss, other, target))
    with torch.compiler.set_stance("fail_on_recompile"):
        for rows, positives in [(9, 4), (5000, 70), (70_000, 70_000)]:
            agree(loss, build(name, reduction="none"), *from_a_head(rows, positives))


def test_an_old_pytorch_is_named(monkeypatch):
    monkeypatch.setattr(torch, "compiler", None, raising=False)
    with pytest.raises(InputError, match="PyTorch 2.3 or later"):
        build("KLD", fused=True)
