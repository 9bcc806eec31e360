"""Say what is installed, what is wrong, and the command that cures it. The exit status is 1 if no detector can run.

Example:
  mmgauss doctor
"""

import argparse
import json
import platform

from mmgauss import __version__
from mmgauss.stack.checks import problems
from mmgauss.stack.lines import MAINTAINED, installed, version


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print the report as JSON")


def _gpus() -> str:
    try:
        import torch
    except (ImportError, OSError):
        return "unknown"
    return ", ".join(torch.cuda.get_device_name(index) for index in range(torch.cuda.device_count())) or "none"


def run(args: argparse.Namespace) -> int:
    found = {"python": platform.python_version(), "mmgauss": __version__}
    found |= {name: version(name) or "not installed" for name in ("torch", "torchvision", "numpy")}
    for module in MAINTAINED:
        found |= installed(module) or {module: "not installed"}
    found["GPUs"] = _gpus()
    wrong = problems()
    if args.json:
        print(json.dumps({"installed": found, "problems": [problem._asdict() for problem in wrong]}))
    else:
        print(*(f"{name:<18} {value}" for name, value in found.items()), sep="\n")
        for problem, cure, _ in wrong:
            print(f"\nProblem: {problem}\nCure:    {cure}")
        if not wrong:
            print("\nAll is well." + ("" if installed("mmrotate") else " Rotated detectors would need MMRotate too."))
    return int(any(problem.fatal for problem in wrong))
