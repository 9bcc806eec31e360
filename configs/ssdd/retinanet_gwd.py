_base_ = "retinanet_kld.py"

model = dict(bbox_head=dict(loss_bbox=dict(_delete_=True, type="mmgauss.GWDLoss", loss_weight=2.5)))
