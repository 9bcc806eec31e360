# The detector of `mmgauss demo`: the recommended recipe, on the two levels of retinanet.py.
_base_ = "retinanet.py"

from mmengine import Config

from mmgauss import bundled

model = dict(Config.fromfile(bundled.FOLDER / "ssdd/recommended.py").model, _delete_=True)
model.update(data_preprocessor=_base_.model.data_preprocessor, backbone=_base_.model.backbone, neck=_base_.model.neck)
model["bbox_head"].update(in_channels=32, feat_channels=32, anchor_generator=dict(strides=[8, 16]))
del Config
