"""Running a detector on images of any size."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import torch
from mmengine.config import Config
from mmengine.dataset import Compose, pseudo_collate
from mmengine.device import get_device
from mmengine.model import revert_sync_batchnorm
from mmengine.registry import DATASETS, MODELS, init_default_scope

from mmgauss.errors import InputError
from mmgauss.plugin.checkpoints import load_weights
from mmgauss.plugin.configs import blaming
from mmgauss.plugin.instances import Boxes, gathered
from mmgauss.scenes.classes import class_list
from mmgauss.scenes.images import image_size, read_image
from mmgauss.scenes.labels import TILE_LABELS
from mmgauss.scenes.merge import merge
from mmgauss.scenes.objects import Objects
from mmgauss.scenes.tiles import Tile, Tiling
from mmgauss.stack.devices import avoid_devices_without_operators

# The images come from memory, and have no labels.
_SKIPPED = ("LoadImageFromFile", "LoadAnnotations", "ConvertBoxType", "FilterAnnotations")
_BATCH_PIXELS = 2 * 1024**2  # With ResNet-50, this leaves room for a 20,000 × 20,000 scene in 4 GB.


def dataset_of(config: Config, *loaders: str) -> Any:
    """The settings of the innermost data set of the first of ``loaders`` that the config has."""
    if not (loader := next((config[name] for name in loaders if config.get(name)), None)):
        raise InputError(f"the config has no {loaders[0]}, whose pipeline says how to prepare an image")
    dataset = loader.dataset
    while inner := dataset.get("dataset") or dataset.get("datasets", [None])[0]:
        dataset = inner
    return dataset


class Predictor:
    """Cuts images as the config's training images were cut, runs the model in batches, and merges the tiles.

    A tile is as large as the pipeline's input unless ``size`` is given, so that objects keep their size in pixels. A
    model trained on tiles gets padded tiles throughout. One trained on whole images gets an image whole, up to twice
    its input size, or up to ``size`` if that is given.
    """

    def __init__(self, config: Config, size: int | None, gap: int | None, rates: Sequence[float]) -> None:
        init_default_scope(config.get("default_scope", "mmdet"))
        self.config, self.dataset = config, dataset_of(config, "test_dataloader", "val_dataloader")
        steps = [step for step in self.dataset.pipeline if not str(step.type).endswith(_SKIPPED)]
        self.pipeline = Compose(steps)
        input_side = next((int(np.max(step.scale)) for step in steps if step.get("scale")), size or Tiling.size)
        side = input_side if size is None else size
        self.batch_size = int(np.clip(_BATCH_PIXELS // input_side**2, 1, 8))
        self.tiling = Tiling(side, side * Tiling.gap // Tiling.size if gap is None else gap, rates)
        trained_on = dataset_of(config, "train_dataloader", "test_dataloader", "val_dataloader")
        tiled = TILE_LABELS in Path(trained_on.get("ann_file") or "").parts
        self.whole_up_to = 0 if tiled or list(rates) != [1] else size or 2 * side

    def load(self, checkpoint: str, device: str | None = None) -> None:
        """Build the model. Its classes are those that the checkpoint was trained on, or else the config's."""
        with blaming(self.config.filename):
            model = revert_sync_batchnorm(MODELS.build(self.config.model))
        meta = load_weights(model, checkpoint).get("meta", {})
        with blaming(self.config.filename):
            classes = meta.get("dataset_meta", {}).get("classes") or meta.get("CLASSES")
            self.classes = class_list(classes or DATASETS.build(dict(self.dataset, lazy_init=True)).metainfo["classes"])
        avoid_devices_without_operators()
        try:
            self.model = model.to(device or get_device()).eval()
        except (RuntimeError, AssertionError) as error:
            raise InputError(f"cannot use the device {device}: {str(error).splitlines()[0]}") from None
        if any(hook.get("type") == "mmgauss.ChannelsLastHook" for hook in self.config.get("custom_hooks") or ()):
            self.model.to(memory_format=torch.channels_last)

    def plan(self, images: Mapping[str, Path]) -> dict[str, list[Tile]]:
        """The tiles of each image, after checking its header. An image that goes whole is one tile of size 0."""
        sizes = {name: image_size(path) for name, path in images.items()}
        # Scenes go by number until they are merged, since an image's own name may be that of a tile.
        return {
            name: self.tiling.tiles(str(number), *size)
            if max(size) > self.whole_up_to
            else [Tile(str(number), 0, 0, 0)]
            for number, (name, size) in enumerate(sizes.items())
        }

    def _inputs(self, path: Path, tiles: Sequence[Tile], faults: list[str]) -> Iterator[tuple[str, dict]]:
        try:
            pixels = read_image(path)
        except InputError as error:
            faults.append(str(error))
            return
        for tile in tiles:
            part, name = (tile.cut(pixels).copy(), tile.name) if tile.size else (pixels, tile.scene)
            shapes = dict.fromkeys(("img_shape", "ori_shape"), part.shape[:2])
            # MMDetection 3.1 packs a sample only if it has all the default keys.
            rest = dict(img_id=name, img_path=None, flip=False, flip_direction=None)
            yield name, self.pipeline(dict(img=part, **shapes, **rest))

    def detect(
        self, images: Mapping[str, Path], plan: Mapping[str, Sequence[Tile]], advance: Callable[[int], object]
    ) -> tuple[Objects, list[str]]:
        """The merged detections, and messages on the images that could not be decoded."""
        found: list[Boxes] = []
        faults: list[str] = []
        inputs = (item for name, tiles in plan.items() for item in self._inputs(images[name], tiles, faults))
        while batch := list(islice(inputs, self.batch_size)):
            names, samples = zip(*batch, strict=True)
            with torch.no_grad():
                results = self.model.test_step(pseudo_collate(samples))
            found += [Boxes.of(name, result.pred_instances) for name, result in zip(names, results, strict=True)]
            advance(len(batch))
        merged = merge(gathered(found, self.classes)).with_images([str(number) for number in range(len(plan))])
        return replace(merged, images=tuple(plan)), faults
