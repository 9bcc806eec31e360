"""What the commands on scenes and labels share."""

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from tqdm import tqdm

from mmgauss.errors import InputError
from mmgauss.files import refuse_existing
from mmgauss.scenes.classes import class_list

progress = partial(tqdm, delay=1, leave=False, disable=None)
_PLOT_SUFFIXES = (".png", ".jpg", ".pdf", ".svg")


@contextmanager
def steps(*names: str) -> Iterator[Iterator[None]]:
    """A progress bar over named steps. Each ``next`` on the iterator that it gives begins the following one."""
    with progress(total=len(names), desc=names[0], unit="step") as bar:

        def advance() -> Iterator[None]:
            for name in names[1:]:
                bar.set_description(name, refresh=False)
                bar.update()
                yield

        yield advance()


def add_classes(parser: ArgumentParser, default: str = "the first DOTA version that fits, or the names found") -> None:
    help_ = f"class names, or dota-v1.0, dota-v1.5 or dota-v2.0 (default: {default})"
    parser.add_argument("--classes", nargs="+", metavar="NAME", help=help_)


def classes_of(args: Namespace) -> tuple[str, ...] | None:
    return class_list(args.classes) if args.classes else None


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
