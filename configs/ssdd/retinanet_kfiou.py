_base_ = "retinanet_kld.py"

model = dict(bbox_head=dict(loss_bbox=dict(_delete_=True, type="mmgauss.KFIoULoss", fun="ln", loss_weight=5.0)))
