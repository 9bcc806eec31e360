"""Install the maintained line of MMEngine, mmcv, MMDetection and MMRotate into this environment.

Whatever is installed stays as it is, PyTorch included. mmcv is built from source, once, and kept in ~/.cache/mmgauss.
Its CUDA operators are built for the GPUs that are visible, or for TORCH_CUDA_ARCH_LIST where there are none.

Example:
  mmgauss setup
  TORCH_CUDA_ARCH_LIST="8.0;9.0" mmgauss setup    # on a cluster's login node
"""

import argparse
import subprocess
import sys

from mmgauss.stack.install import install_missing
from mmgauss.stack.lines import official


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--cpu", action="store_true", help="build mmcv without CUDA, even where there is a GPU")


def run(args: argparse.Namespace) -> int:
    if found := official():
        print(f"The official line is installed ({', '.join(found)}). mmgauss works with it, so nothing is changed.")
    else:
        install_missing(args.cpu)
    sys.stdout.flush()
    # In a new process, as this one may hold modules that pip has just replaced.
    return subprocess.run([sys.executable, "-m", "mmgauss", "doctor"]).returncode
