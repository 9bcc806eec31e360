# The published weights, anchors and optimiser. Adapted: the centre term works on decoded boxes.
_base_ = "../_base_/dota_retinanet.py"

model = dict(
    bbox_head=dict(
        anchor_generator=dict(scales_per_octave=1),
        loss_bbox=dict(_delete_=True, type="mmgauss.P2PLoss", loss_weight=1.0),
    )
)
optim_wrapper = dict(optimizer=dict(_delete_=True, type="Adam", lr=1e-4))
