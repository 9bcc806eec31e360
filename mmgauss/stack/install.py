"""Installing the maintained line into the running Python, with mmcv built from source."""

import importlib
import os
import platform
import shlex
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path
from tempfile import TemporaryDirectory

from mmgauss.errors import InputError

from .lines import MAINTAINED, installed, version


def _pip(*arguments: str | Path, env: dict[str, str] | None = None) -> None:
    command = [sys.executable, "-m", "pip", *map(str, arguments)]
    print("+", shlex.join(command), flush=True)
    if subprocess.run(command, env=env).returncode:
        raise InputError(f"`pip {arguments[0]}` failed: its own messages are above")
    importlib.invalidate_caches()


def cuda_architectures() -> str | None:
    """What to build CUDA operators for: the visible GPUs, or TORCH_CUDA_ARCH_LIST on a login node. None for the CPU."""
    import torch
    from torch.utils.cpp_extension import CUDA_HOME

    wanted = os.environ.get("TORCH_CUDA_ARCH_LIST")
    if not wanted and torch.cuda.is_available():
        found = {torch.cuda.get_device_capability(index) for index in range(torch.cuda.device_count())}
        wanted = ";".join(f"{major}.{minor}" for major, minor in sorted(found))
    if wanted and torch.version.cuda and not (CUDA_HOME and shutil.which("nvcc", path=Path(CUDA_HOME, "bin"))):
        absent = f"no CUDA {torch.version.cuda} toolkit is found to build mmcv's CUDA operators"
        if "TORCH_CUDA_ARCH_LIST" in os.environ:
            raise InputError(f"{absent}: install one and set CUDA_HOME, or pass --cpu")
        print(f"There is a GPU, but {absent}. Building for the CPU alone.")
        return None
    return wanted if wanted and torch.version.cuda else None


def wheel_cache(architectures: str | None) -> Path:
    """A built mmcv fits just one Python, PyTorch, CUDA and platform."""
    import torch

    device = f"cuda{torch.version.cuda}-{'+'.join(architectures.replace(';', ' ').split())}" if architectures else "cpu"
    system = [sys.implementation.cache_tag, sysconfig.get_platform(), "".join(platform.libc_ver())]
    key = "-".join([MAINTAINED["mmcv"].replace("==", "-"), *map(str, system), f"torch{torch.__version__}", device])
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "mmgauss", key)


def build_environment(scratch: Path, architectures: str | None) -> dict[str, str]:
    from torch.utils import cpp_extension

    env = dict(os.environ, PATH=os.pathsep.join([sysconfig.get_path("scripts"), os.environ.get("PATH", "")]))
    env.setdefault("MAX_JOBS", str(min(os.cpu_count() or 1, 8)))
    if architectures:
        env.update(FORCE_CUDA="1", TORCH_CUDA_ARCH_LIST=architectures)
    else:
        env.update(FORCE_CUDA="0", CUDA_VISIBLE_DEVICES="")
    if os.name == "posix":
        compiler = shlex.split(env.get("CXX") or "c++")
        if not shutil.which(compiler[0], path=env["PATH"]):
            raise InputError(f"building mmcv needs a C++ compiler, and {compiler[0]} is not found: install g++")
        # mmcv asks for C++17, and the headers of a recent PyTorch need C++20. Of two such flags, the last one holds.
        standard = "-std=c++20" if "-std=c++20" in Path(cpp_extension.__file__).read_text(encoding="utf-8") else ""
        wrapper = scratch / "c++"
        wrapper.write_text(f'#!/bin/sh\nexec {shlex.join(compiler)} "$@" {standard} -g0 -w\n')
        wrapper.chmod(0o755)
        env.update(CXX=str(wrapper), NVCC_APPEND_FLAGS=f"{env.get('NVCC_APPEND_FLAGS', '')} {standard}".strip())
    return env


def _mmcv_wheel(cpu: bool) -> Path:
    architectures = None if cpu else cuda_architectures()
    cache = wheel_cache(architectures)
    if not any(cache.glob("*.whl")):
        cache.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=cache) as scratch:
            env = build_environment(Path(scratch), architectures)
            _pip("install", "setuptools>=80", "wheel", "ninja", "packaging")
            print(f"Building mmcv for {'CUDA ' + architectures if architectures else 'the CPU'}: some minutes, once.")
            # In an isolated build mmcv finds no PyTorch and leaves out its operators; pip's own cache ignores PyTorch.
            flags = ["--no-deps", "--no-build-isolation", "--no-cache-dir", "--no-binary", "onedl-mmcv"]
            _pip("wheel", *flags, "--wheel-dir", scratch, MAINTAINED["mmcv"], env=env)
            for wheel in Path(scratch).glob("*.whl"):
                wheel.replace(cache / wheel.name)
    return next(cache.glob("*.whl"))


def install_missing(cpu: bool) -> None:
    """Install the absent parts of the maintained line. PyTorch and the other parts stay as they are."""
    missing = [module for module in MAINTAINED if not installed(module)]
    if not missing:
        return
    wanted = [_mmcv_wheel(cpu) if module == "mmcv" else MAINTAINED[module] for module in missing]
    kept = [f"{name}=={found}" for module in MAINTAINED for name, found in installed(module).items()]
    _pip("install", *wanted, "torchvision", f"torch=={version('torch')}", *kept)
    # mmcv brings the desktop build of OpenCV, which overwrites the headless one and fails on a server without libGL.
    if subprocess.run([sys.executable, "-c", "import cv2"], capture_output=True).returncode:
        _pip("install", "--force-reinstall", "--no-deps", f"opencv-python-headless=={version('opencv-python')}")
