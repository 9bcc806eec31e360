# Adapted: the authors' settings are not confirmed.
_base_ = "../_base_/dota_retinanet.py"

model = dict(bbox_head=dict(loss_bbox=dict(_delete_=True, type="mmgauss.MKIoULoss", loss_weight=2.0)))
