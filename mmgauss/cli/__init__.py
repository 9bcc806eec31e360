"""The ``mmgauss`` command.

Each command is the module of its name, imported only when it is called. Its docstring is its help, and it defines
``add_arguments(parser)`` and ``run(args)``, which may return an exit status.
"""

import argparse
import io
import sys
from collections.abc import Sequence
from importlib import import_module

from mmgauss import __version__
from mmgauss.errors import InputError

COMMANDS = {
    "setup": "install the OpenMMLab stack into this environment",
    "doctor": "say what is installed, what is wrong and how to cure it",
    "demo": "train a small detector on generated scenes",
    "config": "list the bundled configs, or write one out to edit",
    "train": "train a detector",
    "test": "score a checkpoint",
    "predict": "detect objects in images of any size",
    "inspect": "find faulty labels and describe a data set",
    "convert": "turn YOLO OBB, COCO or SSDD labels into DOTA labels",
    "split": "cut scenes into tiles",
    "merge": "turn detections on tiles into a DOTA submission",
    "eval": "score detections by the DOTA or AI-TOD protocol",
    "align": "find a camera's pose against a point cloud",
}


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status: 2 for bad input, 130 when interrupted."""
    argv = sys.argv[1:] if argv is None else argv
    if isinstance(sys.stdout, io.TextIOWrapper):  # A class name may be beyond the terminal's encoding.
        sys.stdout.reconfigure(errors="backslashreplace")
    parser = argparse.ArgumentParser(prog="mmgauss", description="Boxes as Gaussians for MMRotate and MMDetection.")
    parser.add_argument("--version", action="version", version=f"mmgauss {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, formatter_class=argparse.RawDescriptionHelpFormatter)
        if name in argv[:1]:
            module = import_module(f"{__name__}.{name}")
            command.description = module.__doc__
            module.add_arguments(command)
    if argv and argv[0] in COMMANDS and "--" not in argv:  # So that a flag may stand between two paths.
        args = commands.choices[argv[0]].parse_intermixed_args(argv[1:], argparse.Namespace(command=argv[0]))
    else:
        args = parser.parse_args(argv)
    try:
        return module.run(args) or 0
    except (InputError, OSError) as error:
        print(f"mmgauss {args.command}: {error}", file=sys.stderr)
        return 2
    except ImportError as error:
        print(f"mmgauss {args.command}: {error}. Run `mmgauss doctor` for the cure", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print(f"mmgauss {args.command}: interrupted", file=sys.stderr)
        return 130
