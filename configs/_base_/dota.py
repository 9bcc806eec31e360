# DOTA-v1.0 in the tiles of `mmgauss split`, with MMRotate's 12-epoch schedule for a total batch of 2.
# Validation scores the scenes that were trained on, as a check; `mmgauss test` writes the submission.
_base_ = [
    "mmrotate::_base_/datasets/dota.py",
    "mmrotate::_base_/schedules/schedule_1x.py",
    "mmrotate::_base_/default_runtime.py",
]

train_dataloader = dict(dataset=dict(type="mmgauss.DOTADataset"))
val_dataloader = dict(dataset=dict(type="mmgauss.DOTADataset", pipeline=_base_.test_pipeline))
test_dataloader = dict(
    dataset=dict(
        type="mmgauss.DOTADataset", ann_file="", data_prefix=dict(img_path="test/images"), pipeline=_base_.test_pipeline
    )
)
val_evaluator = dict(_delete_=True, type="mmgauss.DOTAMetric")
test_evaluator = dict(_delete_=True, type="mmgauss.DOTAMetric", format_only=True, outfile_prefix="work_dirs/submission")
train_cfg = dict(val_interval=12)
auto_scale_lr = dict(enable=False, base_batch_size=2)
