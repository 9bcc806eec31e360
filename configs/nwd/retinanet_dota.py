# Adapted: NWD is published for horizontal boxes. `mmgauss inspect` gives the constant for your data.
_base_ = "../_base_/dota_retinanet.py"

model = dict(bbox_head=dict(loss_bbox=dict(_delete_=True, type="mmgauss.NWDLoss", constant=32, loss_weight=5.0)))
