"""DOTA labels as a data set: any DOTA version, or a user's own classes, split into tiles or not."""

import logging
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from mmengine.logging import print_log
from mmrotate.datasets import DOTADataset as StockDataset

from mmgauss.errors import InputError
from mmgauss.plugin.loading import keep_colours
from mmgauss.registry import DATASETS
from mmgauss.scenes.classes import class_list, describe_strangers
from mmgauss.scenes.images import image_files, image_size, strays
from mmgauss.scenes.labels import label_files, read_labels
from mmgauss.scenes.objects import rows_by
from mmgauss.scenes.pictures import colour
from mmgauss.scenes.polygons import flat
from mmgauss.scenes.tiles import scene_of


@DATASETS.register_module()
class DOTADataset(StockDataset):
    """Images of any common format in ``data_prefix['img_path']``, with a label file each in the folder ``ann_file``.

    Flat boxes, boxes of unlisted classes, and images or label files without a partner are left out and logged.

    Args:
        classes: 'dota-v1.0' (the default), 'dota-v1.5', 'dota-v2.0', one name or a list of names. It may also be
            given as ``metainfo['classes']``.
        include: A regular expression. Only scenes in whose name it is found are used, with all their tiles.
        exclude: The opposite, so that one pattern parts a folder into a validation and a training set.
        kwargs: Those of MMRotate's ``DOTADataset``. Without ``ann_file`` the images are a test set.
    """

    def __init__(
        self,
        classes: str | Sequence[str] | None = None,
        include: str | None = None,
        exclude: str | None = None,
        metainfo: dict | None = None,
        **kwargs: Any,
    ) -> None:
        metainfo = dict(metainfo or {})
        names = metainfo["classes"] = class_list(classes or metainfo.get("classes", "dota-v1.0"))
        if names != self.METAINFO["classes"]:
            metainfo.setdefault("palette", [colour(label) for label in range(len(names))])
        try:
            self.include, self.exclude = re.compile(include or ""), re.compile(exclude or "(?!)")
        except re.error as error:
            raise InputError(f"include and exclude are regular expressions; {error.pattern!r}: {error}") from None
        kwargs.setdefault("data_prefix", {"img_path": "images"})
        kwargs.pop("img_suffix", None)  # Inherited from MMRotate's configs; images are found without it.
        super().__init__(metainfo=metainfo, **kwargs)

    def _selected(self, files: dict[str, Path]) -> dict[str, Path]:
        return {
            name: path
            for name, path in files.items()
            if self.include.search(scene := scene_of(name)) and not self.exclude.search(scene)
        }

    def _warn(self, message: str) -> None:
        print_log(f"{self.ann_file}: left out {message}", "current", logging.WARNING)

    def load_data_list(self) -> list[dict]:
        folder = Path(self.data_prefix["img_path"])
        if not (images := self._selected(image_files(folder))):
            raise InputError(f"include and exclude leave none of the images in {folder}")
        instances = self._instances(images) if self.ann_file else {name: [] for name in images}
        if self.test_mode and self.ann_file:
            # For DOTAMetric. Training sets go without it, as ConcatDataset joins only sets of equal metainfo.
            self._metainfo["label_folder"] = str(self.ann_file)
        records = []
        for name, objects in instances.items():
            path = images[name]
            width, height = image_size(path)
            paths = {"img_id": name, "file_name": path.name, "img_path": str(path)}
            records.append(paths | {"width": width, "height": height, "instances": objects})
        keep_colours(self.pipeline, map(str, images.values()))
        return records

    def _instances(self, images: dict[str, Path]) -> dict[str, list[dict]]:
        files = self._selected(label_files(Path(self.ann_file)))
        if not (paired := {name: path for name, path in files.items() if name in images}):
            raise InputError(f"no label file in {self.ann_file} has the name of an image: {strays(images, files)[0]}")
        for message in strays(images, files):
            self._warn(message)
        classes = self._metainfo["classes"]
        labels, strangers = read_labels(paired).with_classes(classes)
        if strangers:
            message = f"classes that are not listed: {describe_strangers(strangers, classes)}"
            if not len(labels):
                raise InputError(f"{self.ann_file} has only {message}. Set the data set's classes")
            self._warn(message)
        if (dropped := flat(labels.quads)).any():
            self._warn(f"flat boxes ({dropped.sum()}); mmgauss inspect names them")
        labels = labels[~dropped]
        rows = zip(labels.quads.tolist(), labels.label.tolist(), labels.values.tolist(), strict=True)
        objects = [{"bbox": q, "bbox_label": label, "ignore_flag": int(d > self.diff_thr)} for q, label, d in rows]
        groups = zip(labels.images, rows_by(labels.image, len(labels.images)), strict=True)
        return {name: [objects[row] for row in group.tolist()] for name, group in groups}
