# SSDD's radar images of ships, as DOTA labels in data/ssdd/{train,test}/{images,labelTxt}, and a 12-epoch schedule.
default_scope = "mmrotate"
data_root = "data/ssdd"

train_pipeline = [
    dict(type="mmdet.LoadImageFromFile"),
    dict(type="mmdet.LoadAnnotations", with_bbox=True, box_type="qbox"),
    dict(type="ConvertBoxType", box_type_mapping=dict(gt_bboxes="rbox")),
    dict(type="mmdet.Resize", scale=(416, 416), keep_ratio=True),
    dict(type="mmdet.RandomFlip", prob=0.75, direction=["horizontal", "vertical", "diagonal"]),
    dict(type="mmdet.PackDetInputs", meta_keys=["img_id", "img_path", "img_shape", "ori_shape", "scale_factor"]),
]
test_pipeline = [train_pipeline[0], train_pipeline[3], train_pipeline[5]]

train_dataloader = dict(
    batch_size=8,
    num_workers=0,
    sampler=dict(type="DefaultSampler", shuffle=True),
    dataset=dict(
        type="mmgauss.DOTADataset",
        classes="ship",
        data_root=data_root,
        ann_file="train/labelTxt",
        data_prefix=dict(img_path="train/images"),
        pipeline=train_pipeline,
    ),
)
test_dataloader = dict(
    train_dataloader,
    sampler=dict(type="DefaultSampler", shuffle=False),
    dataset=dict(
        train_dataloader["dataset"],
        ann_file="test/labelTxt",
        data_prefix=dict(img_path="test/images"),
        test_mode=True,
        pipeline=test_pipeline,
    ),
)
test_evaluator = dict(type="mmgauss.DOTAMetric")
# The test split is scored once, at the end. Choose settings with `python -m benchmarks.ssdd`, which leaves it alone.
val_dataloader, val_evaluator = test_dataloader, test_evaluator

train_cfg = dict(type="EpochBasedTrainLoop", max_epochs=12, val_interval=12)
val_cfg = dict(type="ValLoop")
test_cfg = dict(type="TestLoop")
optim_wrapper = dict(optimizer=dict(type="AdamW", lr=0.002, weight_decay=0.05), clip_grad=dict(max_norm=35))
param_scheduler = [
    dict(type="LinearLR", start_factor=0.05, by_epoch=False, end=100),
    dict(type="CosineAnnealingLR", convert_to_iter_based=True),
]
auto_scale_lr = dict(enable=False, base_batch_size=8)
randomness = dict(seed=0)
default_hooks = dict(
    logger=dict(type="LoggerHook", interval=50), checkpoint=dict(type="CheckpointHook", interval=1, max_keep_ckpts=2)
)
custom_hooks = [dict(type="mmgauss.ChannelsLastHook")]
