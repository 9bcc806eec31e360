"""Pictures by which to judge an alignment."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure
from PIL import Image

from mmgauss.alignment.folder import evenly
from mmgauss.alignment.pose import AXES
from mmgauss.alignment.signals import equalised
from mmgauss.alignment.solve import Alignment
from mmgauss.alignment.view import MARGIN, Sight, View
from mmgauss.files import atomic

MOST_VIEWS = 6
MOST_DOTS = 40_000  # more would cover the image


def overlay(view: View, pose: np.ndarray) -> np.ndarray:
    """The grey image as RGB bytes with the visible points on it, from blue for the darkest to red for the brightest."""
    sight = Sight(view, pose)
    grey = cv2.normalize(view.image.mean(2), np.empty(0), 0, 1, cv2.NORM_MINMAX)
    canvas = np.pad((255 * grey.clip(0) ** 0.7).astype(np.uint8), MARGIN)[..., None].repeat(3, 2)
    if len(sight.index):
        colours = colormaps["turbo"](equalised(view.values[sight.index[:MOST_DOTS]].mean(1)), bytes=True)[:, :3]
        for shift in (0, 1, sight.shape[1], sight.shape[1] + 1):
            canvas.reshape(-1, 3)[(sight.cells[:MOST_DOTS] + shift) % (canvas.size // 3)] = colours
    return np.ascontiguousarray(canvas[MARGIN:-MARGIN, MARGIN:-MARGIN])


def draw_overlays(views: Sequence[View], pose: np.ndarray, caption: str, path: Path) -> None:
    """Write the overlays of up to ``MOST_VIEWS`` views, one below the other."""
    shown = [views[index].reduced() for index in evenly(len(views), MOST_VIEWS)]
    width, panels = max(view.image.shape[1] for view in shown), []
    for view in shown:
        panel = np.pad(overlay(view, pose), ((22, 0), (0, width - view.image.shape[1]), (0, 0)))
        cv2.putText(
            panel, f"{caption}: {view.name}", (4, 16), cv2.FONT_HERSHEY_SIMPLEX, 0.5, (255,) * 3, 1, cv2.LINE_AA
        )
        panels.append(panel)
    with atomic(path) as draft:
        Image.fromarray(np.vstack(panels)).save(draft, compress_level=1)


def draw_costs(result: Alignment, path: Path) -> None:
    """Write the cost and the plain NID along each of the six axes through the best pose."""
    figure = Figure(figsize=(11, 7), layout="constrained")
    plots = figure.subplots(2, 2, sharex="col", sharey="row")
    offsets, *curves = result.curves
    for row, (label, values) in enumerate(zip(("cost", "NID of the intensities"), curves, strict=True)):
        for axis, name in enumerate(AXES):
            note = " (unconstrained)" if result.converged and name in result.unconstrained else ""
            plots[row, axis // 3].plot(offsets[axis], values[axis], label=name + note)
        plots[row, 0].set_ylabel(label)
    for column, label in enumerate(("rotation (degrees)", "translation (metres)")):
        plots[1, column].set_xlabel(label)
        plots[0, column].legend()
    for plot in plots.flat:
        plot.axvline(0, color="grey", linewidth=0.5)
        plot.ticklabel_format(useOffset=False)
    figure.suptitle("Around the result" if result.converged else f"Around the rejected pose: {result.failure}")
    with atomic(path) as draft:
        figure.savefig(draft, dpi=100)
