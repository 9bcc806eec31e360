# 12 epochs of SGD. The learning rate is for 8 images a step (4 GPUs with 2 each), and is scaled to the batch in use.
_base_ = ["mmdet::_base_/schedules/schedule_1x.py", "default_runtime.py"]

default_scope = "mmdet"
train_cfg = dict(val_interval=12)
optim_wrapper = dict(optimizer=dict(lr=0.01))
auto_scale_lr = dict(enable=True, base_batch_size=8)
