"""``NIDLoss`` for configs. It compares images, not boxes, and the module itself needs no OpenMMLab."""

from mmgauss.functional import NIDLoss
from mmgauss.registry import MODELS

MODELS.register_module(module=NIDLoss)
