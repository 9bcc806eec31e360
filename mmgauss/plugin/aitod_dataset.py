"""AI-TOD, and any other data set of horizontal boxes in COCO's format."""

from collections import Counter
from logging import WARNING
from pathlib import Path
from typing import Any

import numpy as np
from mmdet.datasets import BaseDetDataset
from mmengine.logging import print_log

from mmgauss.errors import InputError, unknown
from mmgauss.plugin.loading import check_images, keep_colours
from mmgauss.registry import DATASETS
from mmgauss.scenes.classes import class_list, describe_strangers, key
from mmgauss.scenes.coco import Coco, read_coco

CLASSES = ("airplane", "bridge", "storage-tank", "ship", "swimming-pool", "vehicle", "person", "wind-mill")


@DATASETS.register_module()
class AITODDataset(BaseDetDataset):
    """Takes ``CocoDataset``'s arguments and, like it, trains on no box that is under 1 px wide or off its image.

    The classes are ``metainfo['classes']``; or else AI-TOD's, if the file names no others; or else the file's own.
    Labels follow the order of the classes, whatever their ids in the file. But for a training set (one with a
    ``filter_cfg``), the metainfo also names the annotation file, which is where :class:`AITODMetric` finds it.
    """

    METAINFO = {"classes": CLASSES, "palette": None}

    def __init__(self, ann_file: str = "", metainfo: dict | None = None, **kwargs: Any) -> None:
        metainfo = dict(metainfo or {})
        classes = metainfo.get("classes")
        if isinstance(classes, str) and not Path(classes).is_file():
            metainfo["classes"] = class_list(classes)
        self._classes_given = classes is not None
        self._missing = ""
        super().__init__(ann_file, metainfo, **{"data_prefix": {"img": ""}} | kwargs)

    def full_init(self) -> None:
        if self._fully_initialized:
            return
        super().full_init()
        paths = [] if self.backend_args else [self.get_data_info(i)["img_path"] for i in range(len(self))]
        keep_colours(self.pipeline, paths)
        if missing := [path for path in paths if not Path(path).is_file()]:
            self._missing = (
                f"{len(missing)} of the {len(paths)} images of {self.ann_file} are missing, as {missing[0]} is"
            )
            print_log(self._missing, "current", WARNING)
        else:
            check_images(self.pipeline, paths)

    def prepare_data(self, idx: int) -> Any:
        # The labels alone are of use without the images; a run is not, and should stop at its first step.
        if self._missing:
            raise InputError(f"{self._missing}: check data_root and data_prefix")
        return super().prepare_data(idx)

    def load_data_list(self) -> list[dict]:
        coco = read_coco(self.ann_file)
        if not self._classes_given and (coco.labels_among(CLASSES) < 0).any():
            # Some exporters list a class twice, once as its own parent.
            self._metainfo["classes"] = tuple({key(name): name for name in coco.classes}.values())
        if self.test_mode or not self.filter_cfg:
            # For AITODMetric. Training sets go without it, as ConcatDataset joins only sets of equal metainfo.
            self._metainfo["ann_file"] = str(self.ann_file)
        label = self._labels(coco)
        corners = np.hstack([coco.boxes[:, :2], coco.boxes[:, :2] + coco.boxes[:, 2:]])
        frame = np.array([(i.width or np.inf, i.height or np.inf) for i in coco.images]).reshape(-1, 2)[coco.image]
        sound = ((coco.boxes[:, 2:] >= 1) & (corners[:, 2:] > 0) & (corners[:, :2] < frame)).all(1) & (coco.area > 0)
        if not self.test_mode and len(bad := np.flatnonzero(~sound)):
            note = f"{len(bad)} boxes under 1 px wide or off their image are left out, from annotations[{bad[0]}] on"
            print_log(f"{self.ann_file}: {note}", "current", WARNING)

        folder = Path(self.data_prefix["img"])
        entries: list[dict] = [
            {
                "img_id": i.id,
                "img_path": str(folder / i.file_name),
                "width": i.width,
                "height": i.height,
                "instances": [],
            }
            for i in coco.images
        ]
        columns = (column[sound & (label >= 0)].tolist() for column in (coco.image, corners, label, coco.crowd))
        for image, box, index, crowd in zip(*columns, strict=True):
            entries[image]["instances"].append({"bbox": box, "bbox_label": index, "ignore_flag": int(crowd)})
        return entries

    def _labels(self, coco: Coco) -> np.ndarray:
        classes = self._metainfo["classes"]
        labels = coco.labels_among(classes)
        if (labels < 0).all():
            raise InputError(f"{self.ann_file}: {unknown('class', classes[0], coco.classes)}")
        if strangers := Counter(coco.classes[label] for label in coco.label[labels[coco.label] < 0]):
            note = f"the objects of unlisted classes are left out: {describe_strangers(strangers, classes)}"
            print_log(f"{self.ann_file}: {note}", "current", WARNING)
        return labels[coco.label]

    def filter_data(self) -> list[dict]:
        rules = {} if self.test_mode else self.filter_cfg or {}
        return [
            entry
            for entry in self.data_list
            if (entry["instances"] or not rules.get("filter_empty_gt"))
            and not 0 < min(entry["width"], entry["height"]) < rules.get("min_size", 0)
        ]
