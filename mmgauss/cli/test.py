"""Score a checkpoint on a config's test data.

Example:
  mmgauss test configs/ssdd/retinanet_kld.py work_dirs/retinanet_kld/epoch_12.pth --data-root data/ssdd
"""

import argparse
from pathlib import Path
from typing import Any

from mmgauss.cli._running import add_run_arguments, build_runner, prepare, report
from mmgauss.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_run_arguments(parser)
    parser.add_argument("checkpoint", help="a file or a URL; no code in it is run")


def _test(args: argparse.Namespace) -> dict[str, Any]:
    if "://" not in args.checkpoint and not Path(args.checkpoint).is_file():
        raise InputError(f"no checkpoint at {args.checkpoint}")
    config = prepare(args, ["test"])
    config.update(load_from=args.checkpoint, resume=False)
    config.update(dict.fromkeys(["train_dataloader", "train_cfg", "optim_wrapper", "param_scheduler"]))
    if args.amp:
        config.test_cfg.fp16 = True
    runner = build_runner(config)
    from mmgauss.plugin.configs import blaming

    with blaming(args.config):
        runner.test_dataloader.dataset[0]
    return runner.test()


def run(args: argparse.Namespace) -> None:
    report(args, _test)
