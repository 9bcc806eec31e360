"""GauCho, LGBB, the structure tensor and G-Rep.

A step is the forward pass, the losses, the backward pass and the optimiser's update, on the same batch of eight SSDD
images. Each config of `configs/ssdd` runs against the same detector with its stock coder and `KLDLoss`, and G-Rep
against that RetinaNet. The second stage is the head alone, on 1,024 rotated proposals of which a quarter are positive.

The assigners get the 21,824 locations of a 1024 tile and 2,000 objects of 8 to 72 pixels. Memory is the peak of what
PyTorch allocates during the call. MMRotate's own second-stage assigners need a GPU, so only the first stage and the
deformable convolution (forward and backward, 8 × 48 × 40 × 52 features) have a peer here.
"""

from functools import partial

import torch
from mmdet.models.losses import FocalLoss
from mmengine import Config
from mmengine.optim import build_optim_wrapper
from mmengine.runner import Runner
from mmengine.structures import InstanceData
from mmrotate.models.task_modules import ConvexAssigner
from mmrotate.registry import MODELS
from mmrotate.structures.bbox import rbox2qbox
from mmrotate.utils import register_all_modules

from benchmarks.bench_nid import peak_megabytes
from benchmarks.harness import DATA, ROOT, duration, race, speedups, table
from mmgauss.plugin.rotated.grep.assigners import (
    GRepATSSAssigner,
    GRepMaxAssigner,
    GRepPATSSAssigner,
    GRepPointAssigner,
)

STOCK = {
    "retinanet_gaucho": "retinanet_kld",
    "retinanet_lgbb": "retinanet_kld",
    "reppoints_grep": "retinanet_kld",
    "fcos_gaucho": "fcos_kld",
    "fcos_structure_tensor": "fcos_kld",
}


def config(name):
    return Config.fromfile(ROOT / "configs" / "ssdd" / f"{name}.py")


def training_step(name, batch):
    settings = config(name)
    model = MODELS.build(settings.model)
    model.init_weights()
    model.to(memory_format=torch.channels_last)  # As the configs' hook does.
    return partial(model.train_step, batch, build_optim_wrapper(model, settings.optim_wrapper))


def random_boxes(count):
    return torch.rand(count, 5) * torch.tensor([1024, 1024, 64, 24, 3]) + torch.tensor([0, 0, 8, 8, -1.5])


def second_stage(kind, coder):
    head = MODELS.build(
        dict(
            type=kind,
            num_classes=15,
            bbox_coder=coder,
            reg_decoded_bbox=True,
            loss_bbox=dict(type="mmgauss.KLDLoss"),
            loss_cls=dict(type="mmdet.CrossEntropyLoss"),
            cls_predictor_cfg=dict(type="mmdet.Linear"),
            reg_predictor_cfg=dict(type="mmdet.Linear"),
        )
    )
    boxes, features = random_boxes(1024), torch.randn(1024, 256, 7, 7)
    rois, labels = torch.cat([torch.zeros(1024, 1), boxes + 0.1], 1), (torch.arange(1024) % 60).clamp(max=15)

    def step():
        losses = head.loss(*head(features), rois, labels, torch.ones(1024), boxes, torch.ones(1024, 5))
        (losses["loss_cls"] + losses["loss_bbox"]).backward()

    return step


def steps():
    loader = config("retinanet_kld").train_dataloader
    loader.dataset.data_root = str(DATA / "ssdd")
    batch = next(iter(Runner.build_dataloader(loader, seed=0)))
    names = [*dict.fromkeys(STOCK.values()), *STOCK]
    times = dict(zip(names, race(*(training_step(name, batch) for name in names), budget=5), strict=True))
    rows = [(f"`{name}`", times[name], f"`{stock}`", times[stock]) for name, stock in STOCK.items()]
    ours, stock = race(
        second_stage("mmgauss.GauChoBBoxHead", dict(type="mmgauss.GauChoCoder")),
        second_stage("mmdet.Shared2FCBBoxHead", dict(type="DeltaXYWHTRBBoxCoder", edge_swap=True, proj_xy=True)),
        budget=3,
    )
    rows.append(("`GauChoBBoxHead`", ours, "`Shared2FCBBoxHead`", stock))
    rows = [(name, duration(ours), peer, duration(stock), f"{ours / stock:.2f}x") for name, ours, peer, stock in rows]
    return table(["Config", "Step", "Stock", "Its step", "Cost"], rows)


def deformable():
    sizes = dict(in_channels=48, feat_channels=48, point_feat_channels=48)
    head = MODELS.build(dict(type="mmgauss.GRepHead", num_classes=1, **sizes))
    features, taps = (torch.randn(8, channels, 40, 52, requires_grad=True) for channels in (48, 18))
    conv = head.reppoints_cls_conv
    return race(
        lambda: head._deform_by_mmcv(conv, features, taps).square().sum().backward(),
        lambda: head._deform(conv, features, taps).square().sum().backward(),
    )


def assigners():
    strides = (8.0, 16.0, 32.0, 64.0, 128.0)
    grid = torch.cat([torch.cartesian_prod(*[torch.arange(0, 1024, s)] * 2, torch.tensor([s])) for s in strides])
    sets = random_boxes(len(grid))
    sets[:, :2] = grid[:, :2] + 2 * torch.randn(len(grid), 2)
    truth = InstanceData(bboxes=random_boxes(2000), labels=torch.arange(2000) % 15)
    calls = {}
    for kind in GRepPointAssigner, GRepMaxAssigner, GRepATSSAssigner, GRepPATSSAssigner:
        priors = grid if kind is GRepPointAssigner else sets
        pred = InstanceData(priors=priors, strides=grid[:, 2], scores=torch.randn(len(grid), 15))
        calls[kind.__name__] = partial(kind().assign, pred, truth, loss_cls=FocalLoss())
    quads = InstanceData(bboxes=rbox2qbox(truth.bboxes), labels=truth.labels)
    stock, *times = race(partial(ConvexAssigner(pos_num=1).assign, InstanceData(priors=grid), quads), *calls.values())
    rows = [
        (f"`{name}`", duration(seconds), f"{peak_megabytes(call):.0f} MB")
        for (name, call), seconds in zip(calls.items(), times, strict=True)
    ]
    peers = [
        ("First-stage assignment", "`ConvexAssigner`", stock, times[0]),
        ("Deformable convolution", "mmcv's `DeformConv2d`", *deformable()),
    ]
    return f"{table(['Assigner', 'Time', 'Memory'], rows)}\n\n{speedups(peers)}"


def run():
    register_all_modules()
    torch.manual_seed(0)
    return f"{steps()}\n\n{assigners()}"
