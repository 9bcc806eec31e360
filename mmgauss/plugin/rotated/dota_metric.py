"""The official DOTA score, and the submission, from a validation or test loop."""

from collections.abc import Sequence
from inspect import signature
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
from mmengine.evaluator import BaseMetric
from mmengine.logging import print_log

from mmgauss.errors import InputError, unknown
from mmgauss.plugin.instances import Boxes, gathered
from mmgauss.registry import METRICS
from mmgauss.scenes.classes import class_list
from mmgauss.scenes.labels import SCENE_LABELS, TILE_LABELS, label_files, read_labels, subfolder
from mmgauss.scenes.merge import merge
from mmgauss.scenes.objects import Objects
from mmgauss.scenes.polygons import untangled
from mmgauss.scenes.submission import write_submission
from mmgauss.scenes.tiles import scene_of
from mmgauss.scoring.dota import THRESHOLDS, level_names, score


@METRICS.register_module()
class DOTAMetric(BaseMetric):
    """Merges tiles, and scores whole scenes by the official protocol: 'AP50', 'AP75', 'AP50/ship' and so on, and 'mAP'.

    The objects are read from the label files, so it does not matter what the pipeline does to them. Tiles are scored
    one by one only where their scenes' labels are not at hand, and the log says which it was.

    Args:
        iou_thrs: The thresholds. 'mAP' is the mean over those given; by default it is AP50, DOTA's own figure.
        labels: The folder of the scenes' labels. By default it is ``labelTxt`` beside the tiles' labels, or else the
            data set's own. With no label files at all, the samples' boxes serve, in the original image's pixels.
        outfile_prefix: A folder for the Task 1 files and their zip. If it holds files, a numbered one is used.
        format_only: Write the submission, and do not score.
        iou_thr: The IoU threshold of merging.
        plain_nms: Merge by the official NMS alone, which keeps fragments at seams.
        inherited: ``metric``, ``merge_patches`` and ``predict_box_type``, which a config inherits from MMRotate's
            metric. They have no effect: names tell tiles, and shapes tell boxes.
    """

    default_prefix = "dota"

    def __init__(
        self,
        iou_thrs: float | Sequence[float] | None = None,
        labels: str | None = None,
        outfile_prefix: str | None = None,
        format_only: bool = False,
        iou_thr: float = 0.1,
        plain_nms: bool = False,
        collect_device: str = "cpu",
        prefix: str | None = None,
        **inherited: Any,
    ) -> None:
        for option in inherited.keys() - {"metric", "merge_patches", "predict_box_type"}:
            raise unknown("option of DOTAMetric", option, list(signature(type(self)).parameters)[:-1])
        super().__init__(collect_device=collect_device, prefix=prefix)
        if format_only and not outfile_prefix:
            raise InputError("format_only needs outfile_prefix, the folder for the submission")
        if labels and not label_files(Path(labels)):
            raise InputError(f"{labels} holds no label files")
        self.levels = level_names(THRESHOLDS if iou_thrs is None else np.atleast_1d(iou_thrs).tolist())
        self.averaged = ["AP50"] if iou_thrs is None else list(self.levels)
        self.labels, self.outfile_prefix, self.format_only = labels, outfile_prefix, format_only
        self.iou_thr, self.plain_nms = iou_thr, plain_nms

    def process(self, data_batch: Any, data_samples: Sequence[dict]) -> None:
        has_files = self.labels or "label_folder" in self.dataset_meta
        for sample in data_samples:
            path = sample.get("img_path")
            name = str(sample["img_id"]) if "img_id" in sample else Path(sample["img_path"]).stem
            kinds = enumerate(() if has_files else ("gt_instances", "ignored_instances"))
            truth = [Boxes.of(name, sample[kind], hard) for hard, kind in kinds if "bboxes" in sample.get(kind, ())]
            self.results.append((Boxes.of(name, sample["pred_instances"]), truth, path))

    def compute_metrics(self, results: list) -> dict[str, float]:
        classes = class_list(self.dataset_meta["classes"])
        predictions, packed, paths = zip(*results, strict=True)
        detections = gathered(predictions, classes)
        merged = merge(detections, self.iou_thr, self.plain_nms)
        if self.outfile_prefix:
            self._submit(merged, Path(self.outfile_prefix))
        if self.format_only:
            return {}
        if files := self._label_files(detections.images, paths):
            truth = read_labels(files)
        else:
            truth = gathered([part for parts in packed for part in parts], classes)
            truth.quads[:] = untangled(truth.quads)
        if not len(truth):
            if not self.outfile_prefix:
                raise InputError("these images have no labels to score: for a submission, set outfile_prefix")
            return {}
        on_scenes = not set(truth.images).isdisjoint(merged.images)
        scores = score(truth, merged if on_scenes else detections, list(self.levels.values()), classes)
        print_log(f"\n{scores.table()}", "current")
        figures = scores.figures()
        means = {level: figures[f"m{level}"] for level in self.levels}
        by_class = {f"{level}/{name}": ap for level in self.levels for name, ap in figures[level].items()}
        return {"mAP": float(np.mean([means[level] for level in self.averaged]))} | means | by_class

    def _label_files(self, images: Sequence[str], paths: Sequence[str | None]) -> dict[str, Path]:
        """The label files of the scenes that ``images`` are cut from, or else of the images themselves."""
        scenes = list(dict.fromkeys(map(scene_of, images)))
        choices: list[tuple[Sequence[Path | None], Sequence[str]]]
        if own := self.labels or self.dataset_meta.get("label_folder"):
            choices = [([Path(own)], scenes), ([Path(own)], images)]
            if not self.labels and scenes != list(images):
                choices.insert(1, ([subfolder(Path(own).parent, SCENE_LABELS)], scenes))
        else:
            roots = {Path(path).parent.parent for path in paths if path}
            kinds = ((SCENE_LABELS, scenes), (TILE_LABELS, images))
            choices = [([subfolder(root, kind) for root in roots], names) for kind, names in kinds]
        for folders, names in choices:
            files = {name: path for folder in folders if folder for name, path in label_files(folder).items()}
            if found := {name: files[name] for name in names if name in files}:
                return found
        if own:
            raise InputError(f"{own} has no label file for any of the images, such as {scenes[0]}")
        return {}

    def _submit(self, detections: Objects, wanted: Path) -> None:
        # By now the predictions have cost hours, so neither refuse nor overwrite.
        folders = (wanted if n == 1 else wanted.with_name(f"{wanted.name}-{n}") for n in count(1))
        folder = next(f for f in folders if not f.exists() or (f.is_dir() and not any(f.iterdir())))
        path, faults = write_submission(detections, folder)
        print_log("\n".join([f"The submission is {path}", *faults]), "current")
