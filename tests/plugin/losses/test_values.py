"""The values of the losses, against worked examples and MMRotate's classes."""

import math
import re

import pytest
import torch
from mmengine.logging import MessageHub
from torch.testing import assert_close

from mmgauss import functional as F
from mmgauss.errors import InputError
from tests.functional.textbook import nudged, random_boxes, tensor
from tests.plugin.losses.test_every_loss import build

PAIR = tensor([1, 2, 6, 3, 0.3]), tensor([0, 0, 8, 2, 0])
CENTRE = 1 / 4 + 2 / 4 - 1 / 9  # Smooth L1 of the offset (1, 2), in units of √(8·2).
ANGLE = 0.3 * math.exp(12 - 3 * 4.25**2) * math.sin(0.6) ** 2


@pytest.mark.parametrize(
    "name, options, expected",
    [
        ("GWD", {}, 0.493627),
        ("KLD", {}, 0.435032),
        ("ProbIoU", {}, 0.768605),
        ("Bhattacharyya", {}, 0.893440),
        ("NWD", {}, 1 - 0.814311),
        ("NWD", dict(constant=3), 1 - math.exp(-(6.913135**0.5) / 3)),
        ("GCD", {}, 1 - math.exp(-(F.gcd_squared(*PAIR).item() ** 0.5))),
        ("KFIoU", {}, 1.621860 + 1.039745),
        ("KFIoU", dict(fun="ln"), 1.621860 + 1.247662),
        ("KFIoU", dict(fun="none"), 1.621860 + 0.712825),
        ("MKIoU", {}, CENTRE + 1 - 0.674676 + ANGLE),
        ("EWD", {}, math.log1p(26.549106**0.5 / (2 * 4.119534))),
        ("EWD", dict(edges="gaussian", fun="none", normalize=False), 29.823659**0.5 / 2),
        ("P2P", {}, CENTRE + 4.5 * 0.1**2 + 0.536384),
        ("P2P", dict(centre_weight=0, perimeter_weight=2, polygon_weight=3), 9 * 0.1**2 + 3 * 0.536384),
        ("SkewIoU", {}, 1 - 0.099748),
        ("SkewIoU", dict(fun="log"), -math.log(0.09974758)),
    ],
)
def test_worked_example(name, options, expected):
    assert build(name, **options)(*PAIR).item() == pytest.approx(expected, abs=2e-6)
    if name in ("EWD", "P2P", "SkewIoU"):
        quadrilaterals = [F.corners(box).flip(1).flatten(1) for box in PAIR]
        assert build(name, **options)(*quadrilaterals).item() == pytest.approx(expected, abs=2e-6)


def documented(root):
    """The rows of the migration table, as (stock class, its options, our class, our options)."""
    text = (root / "docs/migrating.md").read_text(encoding="utf-8")
    rows = re.findall(r"^\| `(\w+)\((.*)\)` +\| `(\w+)Loss\((.*)\)` +\|$", text, re.MULTILINE)
    return [(stock, eval(f"dict({old})"), ours, eval(f"dict({new})")) for stock, old, ours, new in rows]


def test_the_migration_table_gives_the_stock_values(pytestconfig):
    stock_losses = pytest.importorskip("mmrotate.models.losses")
    target = random_boxes(0)
    pred, rows = nudged(target, 0.3), documented(pytestconfig.rootpath)
    assert len(rows) == 21
    for stock, old, ours, new in rows:
        variants = (
            [{}, dict(tau=2.0), dict(fun="sqrt", alpha=0.7), dict(fun="none", tau=1.0)] if stock == "GDLoss" else [{}]
        )
        for shared in variants:
            losses = (
                getattr(stock_losses, stock)(**old | shared, reduction="none"),
                build(ours, **new | shared, reduction="none"),
            )
            arguments, decoded = (pred, target), {}
            if stock == "KFLoss":
                arguments, decoded = (pred / 30, target / 30), dict(pred_decode=pred, targets_decode=target)
            expected, found = (loss(*arguments, torch.ones_like(pred), **decoded).flatten() for loss in losses)
            assert_close(found, expected, rtol=1e-5, atol=1e-5, msg=f"{stock} {old} {shared}")


def test_pearson_inputs_go_through_a_gaussian():
    stock = pytest.importorskip("mmrotate.models.losses").GDLoss("gwd", representation="xy_stddev_pearson")

    def gaussian(rows):
        sx, sy, rho = rows[:, 2:].T
        return F.Gaussian.from_cholesky(rows[:, :2], sx, rho * sy, (1 - rho**2).sqrt() * sy)

    assert_close(build("GWD")(*map(gaussian, PAIR)), stock(*PAIR))


def test_kfiou_in_a_head_that_passes_deltas():
    deltas, decoded = (torch.zeros(1, 5), torch.ones(1, 5)), dict(pred_decode=PAIR[0], targets_decode=PAIR[1])
    assert build("KFIoU")(*deltas, **decoded) == build("KFIoU")(*PAIR)
    assert build("KFIoU", centre="encoded")(*deltas, torch.zeros(1, 5), **decoded) == 0
    with pytest.raises(InputError, match="loss_bbox_type='kfiou'"):
        build("KFIoU", centre="encoded")(*PAIR)


@pytest.mark.parametrize("clock", ["epoch", "iter"])
def test_the_schedule_of_probiou_follows_the_runner(clock):
    hub = MessageHub.get_instance(f"schedule_by_{clock}")
    loss = build("ProbIoU", **{f"switch_{clock}": 6}, early_weight=10, loss_weight=2)
    for done, expected in [(0, 10 * 0.893440), (6, 2 * 0.768605), (5, 10 * 0.893440)]:
        hub.update_info(clock, done)
        assert loss(*PAIR).item() == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize(
    "name, options",
    [("KLD", dict(tau=0.5)), ("KLD", dict(direction="up")), ("GWD", dict(fun="log")), ("NWD", dict(constant=0))],
)
def test_wrong_options_are_named(name, options):
    with pytest.raises(InputError, match=next(iter(options))):
        build(name, **options)
