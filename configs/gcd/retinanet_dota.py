# Adapted: GCD is published for horizontal boxes, and the rotated form is ours.
_base_ = "../_base_/dota_retinanet.py"

model = dict(bbox_head=dict(loss_bbox=dict(_delete_=True, type="mmgauss.GCDLoss", loss_weight=5.0)))
