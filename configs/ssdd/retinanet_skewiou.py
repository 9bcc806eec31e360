_base_ = "retinanet_kld.py"

model = dict(bbox_head=dict(loss_bbox=dict(_delete_=True, type="mmgauss.SkewIoULoss", loss_weight=3.0)))
