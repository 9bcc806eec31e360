"""The structure tensor coder."""

import math
from collections.abc import Sequence

import torch
from mmdet.models.task_modules import BaseBBoxCoder
from torch import Tensor

from mmgauss.errors import InputError
from mmgauss.functional.structure_tensor import orient, structure_tensor, tensor_direction
from mmgauss.registry import TASK_UTILS

from ..coding import checked_version, precise

# Where each convention's half turn begins. That of 'oc' is centred on its quarter turn, so rounding cannot wrap it.
START = {"le90": -math.pi / 2, "le135": -math.pi / 4, "oc": -3 * math.pi / 4}


@TASK_UTILS.register_module()
class StructureTensorCoder(BaseBBoxCoder):
    """An ``angle_coder`` for FCOS that codes a direction as ``(T₁₁, T₂₂, T₁₂)``, which has no boundary.

    The stock head passes angles alone, and gets the tensor of unit sides. ``StructureTensorFCOSHead`` passes the sides
    too, as published: a long object then weighs more, and a square's direction counts modulo 90°.

    Args:
        angle_version: The convention of decoded angles.
        gains: The eigenvalues are these times the long and the short side.
        square_tolerance: Sides that differ by less make a square. The head measures sides in strides.
    """

    encode_size = 3

    def __init__(
        self, angle_version: str = "le90", gains: Sequence[float] = (1.0, 0.25), square_tolerance: float = 0.01
    ) -> None:
        super().__init__()
        if len(gains) != 2 or not gains[0] >= gains[1] > 0:
            raise InputError(f"gains must be two positive numbers, the long side's not the smaller: got {gains}")
        self.angle_version = checked_version(angle_version)
        self.gains, self.square_tolerance = (gains[0], gains[1]), square_tolerance

    def encode(self, angle_targets: Tensor, sides: Tensor | None = None) -> Tensor:
        """(..., 3) tensors from (..., 1) angles and, if given, their boxes' (..., 2) sides in any convention."""
        angles = precise(angle_targets)
        if sides is not None:
            return structure_tensor(orient(torch.cat([sides, angles], -1), self.square_tolerance), self.gains)
        if self.gains[0] == self.gains[1]:
            raise InputError("equal gains give unit sides no direction: use type='mmgauss.StructureTensorFCOSHead'")
        one = torch.ones_like(angles)
        return structure_tensor(torch.cat([one, one, angles], -1), self.gains)

    def decode(self, angle_preds: Tensor, keepdim: bool = False, sides: Tensor | None = None) -> Tensor:
        """The direction of the larger eigenvalue. Given ``sides``, that of the first of them, long or short."""
        angles, start = tensor_direction(precise(angle_preds)), START[self.angle_version]
        if sides is not None:
            angles = torch.where(sides[..., 0] < sides[..., 1], angles + math.pi / 2, angles)
        angles = (angles - start) % math.pi + start
        return angles[..., None] if keepdim else angles
