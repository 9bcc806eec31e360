"""Draw docs/losses.png: each loss against a shift, a turn and a change of scale, beside 1 - IoU."""

import sys
from pathlib import Path

import torch
from matplotlib import colormaps
from matplotlib.figure import Figure
from mmengine.registry import MODELS

from mmgauss.files import atomic
from mmgauss.functional import iou

LOSSES = ["GWD", "KLD", "ProbIoU", "Bhattacharyya", "KFIoU", "MKIoU", "NWD", "GCD", "EWD", "P2P"]
BOXES = {"Thin box, 120 × 12": (120, 12), "Square, 40 × 40": (40, 40), "Tiny box, 6 × 4": (6, 4)}


def errors(w: float, h: float) -> dict[str, tuple[torch.Tensor, torch.Tensor]]:
    """For each kind of error, its sizes and the boxes that have them."""
    step = torch.linspace(0, 1, 181)
    zero, one, factor = step * 0, step * 0 + 1, 4 ** (2 * step - 1)
    return {
        "Shift across, in heights": (2 * step, torch.stack([zero, 2 * step * h, one * w, one * h, zero], 1)),
        "Turn, in degrees": (90 * step, torch.stack([zero, zero, one * w, one * h, step * torch.pi / 2], 1)),
        "Scale, log₂": (factor.log2(), torch.stack([zero, zero, factor * w, factor * h, zero], 1)),
    }


def draw(path: Path) -> None:
    figure = Figure(figsize=(11, 8.5), layout="constrained")
    for row, (title, (w, h)) in zip(figure.subplots(3, 3, sharey=True), BOXES.items(), strict=True):
        row[0].set(ylabel=title, ylim=(-0.03, 1.5))
        for axes, (label, (sizes, boxes)) in zip(row, errors(w, h).items(), strict=True):
            target = torch.tensor([0.0, 0, w, h, 0]).expand_as(boxes)
            axes.fill_between(sizes, 1 - iou(boxes, target), color="0.87", label="1 − IoU (SkewIoU)")
            for number, name in enumerate(LOSSES):
                loss = MODELS.build(dict(type=f"mmgauss.{name}Loss", reduction="none"))
                style = dict(color=colormaps["tab10"](number), linestyle="-" if number < 5 else "--")
                axes.plot(sizes, loss(boxes, target) - loss(target, target), label=name, **style)
            axes.set_xlabel(label)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=6, frameon=False)
    with atomic(path) as draft:
        figure.savefig(draft, dpi=90)


if __name__ == "__main__":
    draw(Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parents[1] / "docs/losses.png")
