# AI-TOD v2: the same images as v1, relabelled.
_base_ = "aitod_v1.py"

data_root = "data/AI-TODv2/"

train_dataloader = dict(dataset=dict(data_root=data_root, ann_file="annotations/small_trainval_v2_2.0.json"))
val_dataloader = test_dataloader = dict(
    dataset=dict(data_root=data_root, ann_file="annotations/small_test_v2_2.0.json")
)
