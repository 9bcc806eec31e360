"""Draw scenes of rotated objects, train a small detector on them, and score it on scenes that it has not seen.

It needs no download and no GPU, and takes a minute or two. The picture shows the predicted boxes and their Gaussians.
Boats get the recommended recipe, which predicts no angle; for a loss with an angle term, use --objects square.

Example:
  mmgauss demo
  mmgauss demo --cfg-options model.bbox_head.loss_bbox.type=mmgauss.GWDLoss
"""

import argparse
import warnings
from itertools import count
from pathlib import Path
from typing import Any

from mmgauss.cli._running import add_cfg_options, build_runner, read_config, report
from mmgauss.errors import InputError

_ZOOM = 3


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--work-dir", metavar="DIR", help="a new or empty folder (default: work_dirs/demo, numbered)")
    parser.add_argument("--scenes", type=int, default=1200, help="how many to train on (default: %(default)s)")
    parser.add_argument("--objects", choices=["boat", "square"], default="boat", help="what the scenes show")
    add_cfg_options(parser)
    parser.add_argument("--json", action="store_true", help="print the scores as JSON")


def _folder(wanted: str | None) -> Path:
    if wanted is None:
        names = (Path("work_dirs", "demo" if number == 1 else f"demo-{number}") for number in count(1))
        return next(name for name in names if not name.exists())
    if Path(wanted).exists() and any(Path(wanted).iterdir()):
        raise InputError(f"{wanted} is not empty: choose another --work-dir")
    return Path(wanted)


def trained(args: argparse.Namespace) -> Any:
    """Draw the scenes and train; gives the runner."""
    if args.scenes < 1:
        raise InputError("--scenes must be at least 1")
    folder = _folder(args.work_dir)
    # The recommended recipe predicts Gaussians, and that of a square has no angle.
    args.config = "demo/retinanet" if args.objects == "square" else "demo/recommended"
    args.data_root = folder / "scenes"
    config = read_config(args)

    from mmengine.hooks import Hook
    from tqdm import tqdm

    from mmgauss.plugin.configs import check_losses
    from mmgauss.scenes.generated import write_scenes
    from mmgauss.stack.devices import avoid_devices_without_operators

    class Progress(Hook):
        def before_train(self, runner: Any) -> None:
            self.bar = tqdm(total=runner.max_iters, desc="Training", unit="step", disable=None)

        def after_train_iter(self, runner: Any, **_: Any) -> None:
            self.bar.update()

        def after_train(self, runner: Any) -> None:
            self.bar.close()

    check_losses(config)
    avoid_devices_without_operators()
    print(f"Drawing {args.scenes} scenes in {args.data_root}, and training on them.", flush=True)
    write_scenes(args.data_root / "train", args.scenes, 0, args.objects)
    write_scenes(args.data_root / "test", max(8, args.scenes // 6), 1, args.objects)
    for loader in (config.train_dataloader, config.test_dataloader):
        loader.dataset.classes = args.objects
    config.update(work_dir=str(folder), log_level="WARNING", val_dataloader=None, val_cfg=None, val_evaluator=None)
    runner = build_runner(config)
    runner.register_hook(Progress())
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)  # OpenMMLab's own, about nothing that this run could change.
        runner.train()
    return runner


def _picture(runner: Any, path: Path) -> None:
    import cv2
    import numpy as np
    import torch

    from mmgauss.scenes.images import read_image, write_image
    from mmgauss.scenes.pictures import draw

    with torch.no_grad():
        samples = runner.model.eval().test_step(next(iter(runner.test_dataloader)))
    panels = []
    for sample in samples[:8]:
        found = sample.pred_instances[sample.pred_instances.scores > 0.3].cpu()
        boxes = getattr(found.bboxes, "tensor", found.bboxes).numpy() * ([_ZOOM] * 4 + [1])
        panel = cv2.resize(read_image(Path(sample.img_path)), None, fx=_ZOOM, fy=_ZOOM, interpolation=cv2.INTER_CUBIC)
        for x, y, w, h, angle in boxes.tolist():  # One standard deviation, at the variance side² / 4.
            cv2.ellipse(panel, ((x, y), (w, h), float(np.degrees(angle))), (0, 90, 255), 2, cv2.LINE_AA)
        panels.append(np.pad(draw(panel, boxes, scores=found.scores.numpy()), ((2, 2), (2, 2), (0, 0))))
    panels += [np.zeros_like(panels[0])] * (-len(panels) % 4)
    write_image(path, np.vstack([np.hstack(panels[start : start + 4]) for start in range(0, len(panels), 4)]))


def _demo(args: argparse.Namespace) -> dict[str, Any]:
    runner = trained(args)
    scores, picture = runner.test(), Path(runner.work_dir, "demo.png")
    _picture(runner, picture)
    found = {"AP50": scores["dota/AP50"], "AP75": scores["dota/AP75"], "picture": str(picture)}
    scenes = len(runner.test_dataloader.dataset)
    print(f"On {scenes} unseen scenes: AP50 {found['AP50']:.3f}, AP75 {found['AP75']:.3f}\nPicture: {picture}")
    return found


def run(args: argparse.Namespace) -> None:
    report(args, _demo)
