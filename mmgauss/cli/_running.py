"""What ``train`` and ``test`` share."""

import argparse
import json
import sys
from collections.abc import Callable, Mapping
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

from mmgauss.bundled import run_name
from mmgauss.errors import InputError


def add_cfg_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--cfg-options", nargs="+", action="extend", default=[], metavar="KEY=VALUE", help="override settings"
    )


def add_config_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("config", help="a config file, or the name of a bundled one")
    parser.add_argument("--data-root", metavar="DIR", help="the data's folder, in place of the config's data_root")
    add_cfg_options(parser)


def add_run_arguments(parser: argparse.ArgumentParser) -> None:
    add_config_arguments(parser)
    parser.add_argument("--work-dir", metavar="DIR", help="for logs and checkpoints (default: work_dirs/CONFIG)")
    parser.add_argument("--amp", action="store_true", help="use mixed precision; needs a GPU")
    parser.add_argument("--launcher", choices=["none", "pytorch", "slurm", "mpi"], default="none")
    parser.add_argument("--local-rank", "--local_rank", type=int, help=argparse.SUPPRESS)
    parser.add_argument("--json", action="store_true", help="print the scores as JSON, and the log to standard error")


def read_config(args: argparse.Namespace) -> Any:
    from mmengine import DictAction

    from mmgauss.plugin.configs import blaming, check_voting, load_config

    for option in args.cfg_options:
        if "=" not in option:
            raise InputError(f"--cfg-options takes KEY=VALUE, not {option!r}")
    parsed = argparse.Namespace()
    with blaming("--cfg-options"):
        DictAction([], "options")(None, parsed, args.cfg_options)
    config = load_config(args.config, parsed.options, args.data_root)
    check_voting(config)
    return config


def prepare(args: argparse.Namespace, parts: list[str]) -> Any:
    """The config with the common flags applied, once the data of ``parts`` and the losses have been checked."""
    from mmengine.device import get_device

    if args.amp and get_device() == "cpu":
        raise InputError("--amp needs a GPU, and PyTorch finds none: leave it out")
    config = read_config(args)
    from mmgauss.plugin.configs import check_data, check_losses
    from mmgauss.stack.devices import avoid_devices_without_operators, lacks_cuda_operators

    if not config.get(f"{parts[0]}_dataloader"):
        raise InputError(f"{args.config} has no {parts[0]}_dataloader")
    if lacks_cuda_operators():
        raise InputError(
            "mmcv has no CUDA operators: see `mmgauss doctor`, or set CUDA_VISIBLE_DEVICES= to use the CPU"
        )
    avoid_devices_without_operators()
    check_data(config, parts)
    check_losses(config)
    config.launcher = args.launcher
    config.work_dir = args.work_dir or config.get("work_dir") or str(Path("work_dirs", run_name(config.filename)))
    return config


def build_runner(config: Any) -> Any:
    from mmgauss.plugin.configs import blaming
    from mmgauss.plugin.runner import Runner

    if config.get("runner_type", "Runner") != "Runner":
        raise InputError(f"runner_type={config.runner_type!r} needs the train.py of MMDetection or MMRotate")
    with blaming(config.filename):
        return Runner.from_cfg(config)


def report(args: argparse.Namespace, work: Callable[[argparse.Namespace], Mapping[str, Any]]) -> None:
    """Do the work; under ``--json``, standard output gets its scores alone, from the first rank."""
    with redirect_stdout(sys.stderr if args.json else sys.stdout):
        scores = work(args)
    from mmengine.dist import is_main_process

    if args.json and is_main_process():
        print(json.dumps(dict(scores), default=float))
