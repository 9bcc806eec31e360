"""List the bundled configs, or write one out, whole, to edit.

Example:
  mmgauss config
  mmgauss config kld/retinanet_dota --out my_config.py
"""

import argparse
import sys
from contextlib import redirect_stdout

from mmgauss import bundled
from mmgauss.errors import InputError
from mmgauss.files import atomic, refuse_existing


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", nargs="?", help="a bundled config, or a file (default: list the bundled ones)")
    parser.add_argument("--out", metavar="FILE", help="write it here, and not to standard output")
    parser.add_argument("--overwrite", action="store_true", help="replace FILE if it exists")


def run(args: argparse.Namespace) -> None:
    if args.name is None:
        if args.out:
            raise InputError("--out needs the name of a config")
        print(*bundled.names(), sep="\n")
        return
    if args.out and not args.overwrite:
        refuse_existing(args.out)
    path = bundled.find_config(args.name)
    with redirect_stdout(sys.stderr):
        from mmgauss.plugin.configs import load_config

        text = load_config(path).pretty_text
    if args.out:
        with atomic(args.out) as draft:
            draft.write_text(text, encoding="utf-8")
    else:
        print(text, end="")
