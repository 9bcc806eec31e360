"""Train a detector.

Example:
  mmgauss train configs/ssdd/retinanet_kld.py --data-root data/ssdd
  mmgauss train my_config.py --cfg-options model.bbox_head.loss_bbox.loss_weight=2 --resume
"""

import argparse
from copy import deepcopy
from typing import Any

from mmgauss.cli._running import add_run_arguments, build_runner, prepare, report
from mmgauss.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_run_arguments(parser)
    start = parser.add_mutually_exclusive_group()
    start.add_argument(
        "--resume", nargs="?", const="auto", metavar="CHECKPOINT", help="go on from the last whole checkpoint, or this"
    )
    start.add_argument("--overwrite", action="store_true", help="start afresh in a folder that holds checkpoints")
    parser.add_argument("--auto-scale-lr", action="store_true", help="scale the learning rate by the total batch size")


def _choose_start(config: Any, args: argparse.Namespace) -> None:
    from mmgauss.plugin.runner import last_whole_checkpoint, saved_checkpoints

    if args.overwrite:
        config.update(resume=False, load_from=None if config.get("resume") else config.get("load_from"))
    elif args.resume not in (None, "auto"):
        config.resume, config.load_from = True, args.resume
    elif args.resume or (config.get("resume") and not config.get("load_from")):
        last = last_whole_checkpoint(config.work_dir)
        config.resume = last is not None
        config.load_from = str(last) if last else config.get("load_from")
    elif not config.get("resume") and saved_checkpoints(config.work_dir):
        raise InputError(f"{config.work_dir} holds checkpoints: pass --resume, --overwrite or another --work-dir")


def _check_parts(runner: Any) -> None:
    """Build now what the runner would build only once it has started."""
    from mmgauss.plugin.configs import blaming, sections

    with blaming(runner.cfg.filename):
        classes = getattr(runner.train_dataloader.dataset, "metainfo", {}).get("classes") or ()
        if runner.val_loop is not None:
            runner.val_dataloader.dataset[0]  # Better a missing image now than after the first epochs.
    # On trial only: the runner scales the learning rate between building these two.
    settings = runner.optim_wrapper
    with blaming("optim_wrapper"):
        runner.optim_wrapper = runner.build_optim_wrapper(deepcopy(settings))
    with blaming("param_scheduler"):
        runner.build_param_scheduler(deepcopy(runner.param_schedulers or []))
    runner.optim_wrapper = settings
    for key, head in sections(runner.cfg.model):
        if "bbox_head" in key and head.get("num_classes", len(classes)) < len(classes):
            raise InputError(f"the data has {len(classes)} classes, but {key} has num_classes={head['num_classes']}")


def train(args: argparse.Namespace) -> dict[str, Any]:
    """Train, and return the scores of the last validation."""
    config = prepare(args, ["train", "val"])
    if args.amp and config.optim_wrapper.get("type", "OptimWrapper") == "OptimWrapper":
        config.optim_wrapper.update(type="AmpOptimWrapper", loss_scale="dynamic")
    elif args.amp and config.optim_wrapper.type != "AmpOptimWrapper":
        raise InputError(f"--amp cannot replace this config's {config.optim_wrapper.type}")
    if args.auto_scale_lr:
        if "base_batch_size" not in (config.get("auto_scale_lr") or {}):
            raise InputError("--auto-scale-lr needs auto_scale_lr=dict(base_batch_size=N) in the config")
        config.auto_scale_lr.enable = True
    _choose_start(config, args)
    runner = build_runner(config)
    _check_parts(runner)
    if args.overwrite:
        runner.set_checkpoints_aside()
    runner.train()
    logged = runner.message_hub.log_scalars
    scores = {key.removeprefix("val/"): logged[key].current() for key in logged if key.startswith("val/")}
    return {key: value for key, value in scores.items() if key not in ("time", "data_time")}


def run(args: argparse.Namespace) -> None:
    report(args, train)
