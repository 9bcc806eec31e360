"""What is wrong with the installed stack, and the cure."""

import sys
from collections.abc import Iterator
from contextlib import redirect_stdout
from importlib import import_module
from typing import NamedTuple

from packaging.version import Version

from .devices import lacks_cuda_operators
from .lines import MAINTAINED, OFFICIAL, installed, official

_OLDEST = {"mmengine": "0.7", "mmcv": "2.0.0rc4", "mmdet": "3.0", "mmrotate": "1.0.0rc1"}
_REBUILD = "pip uninstall -y onedl-mmcv && mmgauss setup"


class Problem(NamedTuple):
    problem: str
    cure: str
    fatal: bool = True


def _switch() -> str:
    everything = [name for module in MAINTAINED for name in installed(module)]
    return f"pip uninstall -y {' '.join(everything)} && mmgauss setup"


def _package_problems() -> Iterator[Problem]:
    if absent := [module for module in ("mmengine", "mmcv", "mmdet") if not installed(module)]:
        yield Problem(f"not installed: {', '.join(absent)}", _switch() if official() else "mmgauss setup")
    for module, oldest in _OLDEST.items():
        found = installed(module)
        if found.keys() & OFFICIAL[module] and found.keys() - OFFICIAL[module]:
            yield Problem(f"{' and '.join(found)} have overwritten each other's files", _switch())
        for name, release in found.items():
            if Version(release) < Version(oldest):
                yield Problem(f"{name} {release} is too old: mmgauss needs {oldest} or later", _switch())


def cure_for(module: str, error: BaseException) -> str:
    """The command that cures a failed import."""
    message = str(error)
    if "Sequence" in message and "collections" in message:
        return f"pip install git+https://github.com/open-mmlab/mmrotate.git@1.x  (or: {_switch()})"
    if "pkg_resources" in message:
        return "pip install 'setuptools<80'"
    if module == "cv2":
        return "pip install --force-reinstall --no-deps opencv-python-headless"
    if "numpy" in message.lower() and official():
        return "pip install 'numpy<2'"
    return _REBUILD if module == "mmcv.ops" and not official() else _switch()


def _import_problems() -> Iterator[Problem]:
    rotated = ["mmrotate.models"] if installed("mmrotate") else []
    for module in ["cv2", "mmengine", "mmcv.ops", "mmdet.models", *rotated, "mmgauss.plugin"]:
        try:
            with redirect_stdout(sys.stderr):
                import_module(module)
        except Exception as error:  # A broken package can raise anything.
            yield Problem(f"import {module} fails: {' '.join(str(error).split())}", cure_for(module, error))
            return
    if lacks_cuda_operators():
        cure = f"install the CUDA toolkit of your PyTorch, then: {_switch() if official() else _REBUILD}"
        yield Problem("there is a GPU, but mmcv was built without CUDA", cure, fatal=False)


def problems() -> list[Problem]:
    """MMRotate is optional, so its absence is no problem."""
    return list(_package_problems()) or list(_import_problems())
