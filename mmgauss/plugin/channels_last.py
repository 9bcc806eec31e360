"""A faster memory layout for convolutions."""

from typing import Any

import torch
from mmengine.hooks import Hook

from mmgauss.registry import HOOKS


@HOOKS.register_module()
class ChannelsLastHook(Hook):
    """Keeps the model's weights with the channels last, which changes nothing but speed and rounding.

    It suits one-stage detectors. Some of mmcv's operators, such as R3Det's, need the usual layout.
    """

    priority = "HIGHEST"

    def before_run(self, runner: Any) -> None:
        if not runner.distributed:  # A distributed wrapper has fixed the layout of its gradients by now.
            runner.model.to(memory_format=torch.channels_last)
