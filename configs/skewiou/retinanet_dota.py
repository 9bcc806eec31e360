# Adapted: no recipe is published for RetinaNet.
_base_ = "../_base_/dota_retinanet.py"

model = dict(bbox_head=dict(loss_bbox=dict(_delete_=True, type="mmgauss.SkewIoULoss", loss_weight=3.0)))
