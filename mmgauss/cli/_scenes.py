"""What the commands on scenes and labels share."""

import sys
import time
from argparse import ArgumentParser, Namespace
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from threading import Lock
from typing import Any

from mmgauss.errors import InputError
from mmgauss.files import refuse_existing
from mmgauss.scenes.classes import class_list

_PLOT_SUFFIXES = (".png", ".jpg", ".pdf", ".svg")


class Bar:
    """A progress bar that appears after a second, as importing tqdm would be much of a short command's time."""

    def __init__(self, total: int, unit: str) -> None:
        self._total, self._unit, self._done = total, unit, 0
        self._due, self._lock = time.monotonic() + 1, Lock()
        self._shown: Any = None

    def __enter__(self) -> "Bar":
        return self

    def __exit__(self, *_: object) -> None:
        if self._shown is not None:
            self._shown.close()

    def update(self, count: int = 1) -> None:
        with self._lock:
            self._done += count
            if self._shown is not None:
                self._shown.update(count)
            elif time.monotonic() > self._due:
                from tqdm import tqdm

                self._shown = tqdm(total=self._total, unit=self._unit, initial=self._done, leave=False, disable=None)


def progress(files: Collection) -> Iterator:
    with Bar(len(files), "file") as bar:
        for file in files:
            yield file
            bar.update()


def add_classes(parser: ArgumentParser, default: str = "the first DOTA version that fits, or the names found") -> None:
    help_ = f"class names, or dota-v1.0, dota-v1.5 or dota-v2.0 (default: {default})"
    parser.add_argument("--classes", nargs="+", metavar="NAME", help=help_)


def classes_of(args: Namespace) -> tuple[str, ...] | None:
    return class_list(",".join(args.classes)) if args.classes else None


def add_output_options(parser: ArgumentParser, plot: str | None = None) -> None:
    if plot:
        parser.add_argument("--plot", type=Path, metavar="FILE", help=f"save {plot} ({', '.join(_PLOT_SUFFIXES)})")
    parser.add_argument("--overwrite", action="store_true", help="replace the results of an earlier run")
    parser.add_argument("--json", action="store_true", help="print the figures as JSON")


def check_plot(args: Namespace) -> None:
    if args.plot and args.plot.suffix.lower() not in _PLOT_SUFFIXES:
        raise InputError(f"--plot takes the name of a file that ends in {', '.join(_PLOT_SUFFIXES)}")
    if args.plot and not args.overwrite:
        refuse_existing(args.plot)


def earlier_results(out: Path, overwrite: bool, *others: Path) -> list[Path]:
    """The Task 1 files in ``out``, and those of ``others`` that exist. Unless ``overwrite``, there must be none."""
    if out.exists() and not out.is_dir():
        raise InputError(f"{out} is a file, not a folder")
    found = [path for path in (*sorted(out.glob("Task1_*.txt")), *others) if path.exists()]
    if not overwrite:
        refuse_existing(*found)
    return found


def warn(messages: Iterable[str]) -> None:
    for message in messages:
        print(message, file=sys.stderr)
