# The published settings.
_base_ = "../_base_/dota_r3det.py"

for head in (_base_.model.bbox_head_init, *_base_.model.bbox_head_refine):
    head.loss_bbox_type = "kfiou"
    head.loss_bbox = dict(type="mmgauss.KFIoULoss", fun="ln", centre="encoded", loss_weight=5.0)
del head
