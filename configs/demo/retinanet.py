# The small SSDD RetinaNet with two levels, on the generated scenes of `mmgauss demo`, which are 128 × 128.
_base_ = "../ssdd/retinanet_kld.py"

model = dict(
    data_preprocessor=dict(mean=[110, 80, 50]),
    backbone=dict(num_stages=3, strides=(1, 2, 2), dilations=(1, 1, 1), out_indices=(1, 2)),
    neck=dict(in_channels=[32, 64], start_level=0, out_channels=32, num_outs=2),
    bbox_head=dict(
        in_channels=32,
        feat_channels=32,
        anchor_generator=dict(strides=[8, 16]),
        loss_bbox=dict(type="mmgauss.KLDLoss", loss_weight=5.5),
    ),
)

for loader in (_base_.train_dataloader, _base_.val_dataloader, _base_.test_dataloader):
    loader.dataset.update(classes="boat", data_root="work_dirs/demo/scenes")
    next(step for step in loader.dataset.pipeline if step.type == "mmdet.Resize").scale = (128, 128)
del loader

train_cfg = dict(max_epochs=10, val_interval=10)
optim_wrapper = dict(optimizer=dict(lr=0.004))
default_hooks = dict(checkpoint=dict(interval=10))
