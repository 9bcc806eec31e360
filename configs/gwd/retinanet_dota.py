# The published settings.
_base_ = "../_base_/dota_retinanet_hbox.py"

model = dict(bbox_head=dict(loss_bbox=dict(_delete_=True, type="mmgauss.GWDLoss", loss_weight=5.0)))
