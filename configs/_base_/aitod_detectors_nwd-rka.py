# DetectoRS (Qiao et al., 2021) is Cascade R-CNN with switchable atrous convolutions and a second pass of the backbone.
_base_ = "aitod_cascade-rcnn_nwd-rka.py"

switchable = dict(
    type="DetectoRS_ResNet",
    conv_cfg=dict(type="ConvAWS"),
    sac=dict(type="SAC", use_deform=True),
    stage_with_sac=(False, True, True, True),
)
second_pass = dict(switchable, depth=50, frozen_stages=1, rfp_inplanes=256, pretrained="torchvision://resnet50")
model = dict(
    backbone=dict(switchable, output_img=True),
    neck=dict(type="RFP", rfp_steps=2, aspp_out_channels=64, rfp_backbone=second_pass),
)
