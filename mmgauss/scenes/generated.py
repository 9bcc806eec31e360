"""Made-up scenes of rotated objects, for a detector that needs no download."""

from pathlib import Path

import cv2
import numpy as np

from mmgauss.files import atomic
from mmgauss.scenes.images import write_image
from mmgauss.scenes.labels import format_labels
from mmgauss.scenes.polygons import to_quads

SIZE = 128
# For each class, the range of its length in pixels and of its aspect ratio.
KINDS = {"boat": ((26, 56), (2.0, 4.0)), "square": ((18, 36), (1.0, 1.0))}


def generate(random: np.random.Generator, kind: str = "boat") -> tuple[np.ndarray, np.ndarray]:
    """A BGR image of up to six objects on water, and their boxes (N, 5), at uniformly drawn angles."""
    waves = cv2.resize(random.normal(0, 9, (9, 9)), (SIZE, SIZE), interpolation=cv2.INTER_CUBIC)
    image = (np.array([110, 75, 35]) + random.normal(0, 8, 3) + waves[..., None]).clip(0, 255).astype(np.uint8)
    lengths, aspects = KINDS[kind]
    boxes: list[tuple[float, ...]] = []
    for _ in range(24):
        w = random.uniform(*lengths)
        h = w / random.uniform(*aspects)
        reach = np.hypot(w, h) / 2
        x, y = random.uniform(reach, SIZE - reach, 2)
        if len(boxes) < 6 and all(np.hypot(x - u, y - v) > reach + np.hypot(a, b) / 2 for u, v, a, b, _ in boxes):
            boxes.append((x, y, w, h, random.uniform(-np.pi / 2, np.pi / 2)))
    for box in np.array(boxes):
        hull = random.uniform(140, 250, 3)
        for shrink, colour in ((1, hull), (0.5, hull * random.uniform(0.5, 0.9))):
            # OpenCV counts from the centre of the first pixel, here in sixteenths.
            points = (to_quads(box[None] * [1, 1, shrink, shrink, 1]).reshape(4, 2) - 0.5) * 16
            cv2.fillConvexPoly(image, points.round().astype(np.int32), colour.tolist(), cv2.LINE_AA, 4)
    return (image + random.normal(0, 5, (SIZE, SIZE, 1))).clip(0, 255).astype(np.uint8), np.array(boxes)


def write_scenes(folder: Path, count: int, seed: int, kind: str = "boat") -> None:
    """Write ``images/`` and ``labelTxt/`` in DOTA's format."""
    random = np.random.default_rng(seed)
    for number in range(count):
        image, boxes = generate(random, kind)
        write_image(folder / "images" / f"{number:04}.png", image)
        with atomic(folder / "labelTxt" / f"{number:04}.txt") as draft:
            draft.write_text(format_labels(to_quads(boxes), [kind] * len(boxes), [0] * len(boxes)))
