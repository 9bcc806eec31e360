# The published settings: the centre term is on encoded deltas, and images flip three ways.
_base_ = "../_base_/dota_retinanet_hbox.py"

model = dict(
    bbox_head=dict(
        type="RotatedRetinaHead",
        loss_bbox_type="kfiou",
        reg_decoded_bbox=False,
        loss_bbox=dict(_delete_=True, type="mmgauss.KFIoULoss", fun="none", centre="encoded", loss_weight=5.0),
    )
)
train_dataloader = dict(dataset=dict(pipeline=_base_.train_pipeline))
