"""Whether mmcv's operators run on the device that MMEngine picks."""


def lacks_cuda_operators() -> bool:
    import torch
    from mmcv.ops import get_compiling_cuda_version

    return torch.cuda.is_available() and get_compiling_cuda_version() == "not available"


def avoid_devices_without_operators() -> None:
    """Have MMEngine use the CPU in place of such a GPU, or of Apple's, for which mmcv has next to none."""
    from mmengine.device import utils

    if utils.DEVICE == "mps" or lacks_cuda_operators():
        utils.DEVICE = "cpu"
