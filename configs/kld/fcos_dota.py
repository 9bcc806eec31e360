# The published loss for each box. The published run took a plain mean, where this one weights by centerness.
_base_ = "../_base_/dota_fcos.py"

model = dict(bbox_head=dict(loss_bbox=dict(_delete_=True, type="mmgauss.KLDLoss", direction="pred_target", gain=2)))
